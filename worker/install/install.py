"""A tree with an environment, ready to run things in the sandbox."""

import hashlib
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import sandbox
from config.engine import EngineSettings
from worker.install.build import COPY_SOURCE
from worker.install.origins import limits
from worker.install.package import Package
from worker.install.pythons import Python
from worker.install.resolver import Resolver
from worker.recipe.model import InstallPlan, Recipe
from worker.trees import Tree, digest

VARIABLES = {
    "PATH": "/venv/bin:/usr/local/bin:/usr/bin:/bin",
    "VIRTUAL_ENV": "/venv",
    "PYTHONHASHSEED": "0",
}


@dataclass(frozen=True)
class Install:
    """In the sandbox the environment is at /venv, read-only, and a throwaway copy of the tree at /src."""

    tree: Tree
    recipe: Recipe
    plan: InstallPlan
    resolver: Resolver
    installed: Mapping[str, Package]  # by normalised name, the repository's own packages included
    own: frozenset[str]  # the names of those
    generated: tuple[Path, ...] = ()
    conflicts: Mapping[tuple[str, str], str] = field(default_factory=dict)  # that a lock holds, by who asks for what
    hang_seconds: int | None = None  # a shorter limit for one test than the settings have

    @property
    def python(self) -> Python:
        return self.resolver.store.python

    @property
    def settings(self) -> EngineSettings:
        return self.resolver.store.settings

    @cached_property
    def packages(self) -> dict[str, str]:
        """The version of each dependency, read from what was really installed."""
        return {name: package.version for name, package in self.installed.items() if name not in self.own}

    @cached_property
    def environment(self) -> Path:
        return self.resolver.store.environment(self.installed.values())

    @property
    def site_packages(self) -> Path:
        """On the host. It holds no links, so it is safe to read, though never to import."""
        return self.environment / self.python.site_packages

    @cached_property
    def setting(self) -> str:
        """Covers everything but the tree that a run in this install can see."""
        generated = [hashlib.sha256(path.read_bytes()).hexdigest() for path in self.generated]
        limits = self.settings.model_dump(include={"test_seconds", "hang_seconds", "memory_mb", "disk_mb"})
        return digest(self.environment.name, generated, replace(self.recipe, origins={}), limits)

    @property
    def key(self) -> str:
        return digest(self.tree.id, self.setting)

    def import_names(self, package: str) -> list[str]:
        return self.installed[package].import_names if package in self.installed else []

    def package_of(self, path: str) -> str | None:
        """The distribution that holds a file, given from site-packages."""
        return self._owners.get(path)

    def with_tree(self, tree: Tree) -> "Install":
        """Other source in the same environment, at no cost. If dependency files differ, use `Bench.install`."""
        return replace(self, tree=tree)

    def run(
        self,
        command: Sequence[str],
        *,
        seconds: float = 300,
        stdin: bytes = b"",
        read_only: Mapping[str, Path] | None = None,
        writable: Mapping[str, Path] | None = None,
        contents: Mapping[str, bytes] | None = None,
        variables: Mapping[str, str] | None = None,
        source: bool = True,
        watch: Callable[[], str | None] = lambda: None,
    ) -> sandbox.Result:
        """Run in the recipe's working folder. Without `source`, /src is empty and the command starts in /tmp."""
        mounts = {"/venv": self.environment, **self.python.mounts, **(read_only or {})}
        steps = []
        if source:
            archives = {f"/generated/{index}": path for index, path in enumerate(self.generated)}
            mounts |= {"/in": self.tree.folder, **archives}
            # What a build generated goes first, so that it never hides a file of the tree.
            steps += [f"tar -xf {archive} -C /src" for archive in archives]
            steps += [COPY_SOURCE, f"cd {shlex.quote('/src/' + self.recipe.workdir)}"]
        box = sandbox.Box(
            read_only=mounts,
            writable=writable or {},
            contents=contents or {},
            scratch=("/src",),
            variables={**VARIABLES, **self.recipe.variables, **(variables or {})},
            hosts=tuple(host for service in self.recipe.services for host in service.hosts),
            limits=limits(self.settings, seconds),
        )
        script = " && ".join([*steps, 'exec "$@"'])
        return sandbox.run(box, ["sh", "-c", script, "sh", *command], stdin=stdin, watch=watch)

    @cached_property
    def _owners(self) -> dict[str, str]:
        return {path: name for name, package in self.installed.items() for path in package.paths}
