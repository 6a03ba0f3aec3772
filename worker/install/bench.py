"""Installs any tree of one project by its recipe."""

import posixpath
import zipfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from config.engine import EngineSettings
from worker.bumps import may_declare_dependencies
from worker.install.build import SCRIPT, SourceTree, build_wheel, pretend_version
from worker.install.errors import InstallError
from worker.install.install import Install
from worker.install.origins import Archive, Origins
from worker.install.package import Package
from worker.install.pythons import find_python
from worker.install.resolver import Choices, Packages, Resolver, conflict, unmet
from worker.install.store import PackageStore
from worker.recipe import install_plan
from worker.recipe.model import InstallPlan, Recipe
from worker.reuse import Reusable
from worker.trees import Tree, digest

BUILD_FILES = ("pyproject.toml", "setup.cfg", "setup.py")


class Bench:
    def __init__(self, recipe: Recipe, settings: EngineSettings, scope: str, own_version: str = "0") -> None:
        self.recipe = recipe
        self.store = PackageStore(settings, scope, find_python(recipe.python))
        self.own_version = own_version
        self.choices = Choices()
        self._installs: dict[tuple[Tree, str], Install] = {}

    def install(self, tree: Tree, choices: Choices | None = None) -> Install:
        """Raises `Conflict` if the tree cannot be installed, and `InstallError` if we could not."""
        choices = choices or self.choices
        key = (tree, repr(choices))
        if key not in self._installs:
            self._installs[key] = self._install(tree, choices)
        return self._installs[key]

    def variant(self, install: Install, versions: Mapping[str, str]) -> Install:
        """`install` with other releases of some packages, and with what those require moved or added to suit."""
        choices = replace(install.resolver.choices, preferred=install.packages)
        resolver = Resolver(self.store, replace(install.resolver.origins, hashes={}), choices)
        pins = [Requirement(f"{name}=={version}") for name, version in versions.items()]
        packages = {**install.installed, **resolver.fetch_exact(pins, {})}
        needs = unmet(packages, pins)
        unsuited = {name for _, name in needs.conflicts} - versions.keys() - install.own
        if unsuited or needs.missing:
            # What moves may need others to move, so all that we did not build is chosen again, staying where it can.
            vendored = {archive.release[0] for archive in resolver.origins.vendored if archive.release}
            built = {name for name, package in packages.items() if package.wheel} - vendored - unsuited
            packages |= resolver.complete({name: packages[name] for name in built | versions.keys()}, pins)
        needs = unmet(packages, [Requirement(name) for name in packages if name not in install.own])
        return replace(install, installed=packages, conflicts=needs.conflicts)

    def _install(self, tree: Tree, choices: Choices) -> Install:
        plan = install_plan(tree, self.recipe, self.store.python.version)
        resolver = Resolver(self.store, Origins.of(plan, tree, self.store.settings), choices)
        wanted = resolver.parse(plan.requirements)
        with ThreadPoolExecutor() as pool:
            building = {folder: pool.submit(self._build_own, tree, folder, plan, resolver) for folder in plan.local}
            archives = [resolver.fetcher.archives([_archive(tree, path)]) for path in plan.archives]
            packages = {package.name: package for package in archives}
            wanted += [Requirement(name) for name in packages]
            packages |= resolver.fetch_exact(wanted, packages)
            built = {folder: future.result() for folder, future in building.items()}
        own = {package.name: package for package, _ in built.values()}
        packages |= own
        if not plan.locked:
            wanted += [
                Requirement(f"{built[folder][0].name}[{','.join(extras)}]") for folder, extras in plan.local.items()
            ]
            packages = resolver.complete(packages, wanted, plan.constraints)
        packages = resolver.complete(packages, self._tools(packages, resolver), plan.constraints)
        # A version that comes from tags is made up for our build, so it conflicts with nothing.
        conflicts = {key: text for key, text in unmet(packages, wanted).conflicts.items() if key[1] not in own}
        if conflicts and not plan.locked:
            raise conflict(conflicts.values())
        generated = tuple(path for _, path in built.values())
        return Install(tree, self.recipe, plan, resolver, packages, frozenset(own), generated, conflicts)

    def _tools(self, packages: Packages, resolver: Resolver) -> list[Requirement]:
        """What the tests run with, where the requirements leave it out."""
        tools = resolver.parse([*self.recipe.tools, *(["pytest"] if self.recipe.runner == "pytest" else [])])
        return [tool for tool in tools if canonicalize_name(tool.name) not in packages]

    def _build_own(self, tree: Tree, folder: str, plan: InstallPlan, resolver: Resolver) -> tuple[Package, Path]:
        """One of the repository's own packages as an editable install, and the files that building it generated."""
        manifest = posixpath.normpath(f"{folder}/pyproject.toml")
        # A lock or requirements file can reach only the wheel's list of requirements, which a locked plan ignores.
        entries = {
            path: entry
            for path, entry in tree.entries.items()
            if not plan.locked or path.endswith(BUILD_FILES) or not may_declare_dependencies(path)
        }
        inputs = SCRIPT, self.store.python, folder, self.own_version
        reusable = Reusable(self.store.own, "build-keys", inputs, entries)
        key = earlier.text if (earlier := reusable.recall()) else digest(inputs, entries)

        def build(output: Path) -> None:
            pyproject = tree.read(manifest) if manifest in tree else b""
            name = "the project" if folder == "." else folder
            source = SourceTree(name, tree.folder, pyproject, folder, pretend_version(self.own_version))
            built = build_wheel(source, self.store, resolver.build_environment, output)
            reusable.keep(key, built.opened | {manifest})

        output = self.store.own.entry("builds", key, build)
        wheel = next(output.glob("*.whl"))
        return resolver.fetcher.archives([Archive(wheel, _contents(wheel))]), output / "generated"


def _archive(tree: Tree, path: str) -> Archive:
    if path not in tree:
        raise InstallError(f"The requirements name {path}, which is not in the repository.")
    return Archive(tree.folder / path, tree.entries[path].blob)


def _contents(wheel: Path) -> str:
    """Equal for wheels that differ only in their dates, so that trees which build alike share an environment."""
    with zipfile.ZipFile(wheel) as archive:
        return repr(sorted((item.filename, item.CRC, item.file_size) for item in archive.infolist()))
