"""A lock as a graph, and the walk that picks one environment out of it."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import unquote, urlsplit

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_version

from worker.bumps.markers import applies
from worker.bumps.model import ARCHIVE_NAME, MAIN, Dependency, extra


@dataclass(eq=False)
class Locked:
    dependency: Dependency  # its marker says where this version is the one to use
    needs: list[Dependency] = field(default_factory=list)  # each in section `main`, or that of an extra
    artifacts: list[str] = field(default_factory=list)  # names or addresses of its wheels and sdist

    @cached_property
    def stray_artifact(self) -> str:
        """The name of a file of some other version than the entry claims, if it lists one."""
        version = self.dependency.pin
        doubtful = (a for a in self.artifacts if version and f"-{version}-" not in a and f"-{version}.tar" not in a)
        for name in (posixpath.basename(unquote(urlsplit(artifact).path)) for artifact in doubtful):
            if ARCHIVE_NAME.fullmatch(name) and _release(version or "") not in map(_release, _versions_in(name)):
                return name
        return ""


def _release(version: str) -> str:
    return canonicalize_version(version.partition("+")[0].replace("_", "-"))


def _versions_in(name: str) -> list[str]:
    """An sdist's name and version may both hold hyphens, so any tail of it may be the version."""
    parts = re.sub(r"\.(zip|tgz|tar\.\w+)$", "", name).split("-")
    return parts[1:2] if name.endswith(".whl") else ["-".join(parts[start:]) for start in range(1, len(parts))]


@dataclass
class Selection:
    packages: list[Locked]
    missing: list[Dependency]  # needed here, yet not in the lock


@dataclass
class Lock:
    path: str
    packages: list[Locked] = field(default_factory=list)
    roots: list[Dependency] | None = None  # None where the lock leaves it to the manifest to say what is wanted
    index: str | None = None
    extra_indexes: list[str] = field(default_factory=list)
    find_links: list[str] = field(default_factory=list)

    @cached_property
    def by_name(self) -> dict[str, list[Locked]]:
        named = defaultdict(list)
        for package in self.packages:
            named[package.dependency.name].append(package)
        return dict(named)

    def select(self, roots: Iterable[Dependency], python: str) -> Selection:
        """What these roots lead to, with one version of each package."""
        roots = list(roots)
        limits: dict[str, SpecifierSet] = defaultdict(SpecifierSet)
        while True:
            before = dict(limits)
            selection = self._walk(roots, python, limits)
            if before == limits:
                return selection

    def possible(self, roots: Iterable[Dependency], python: str | None) -> list[Locked]:
        """The entries that some choice of groups and extras installs. One that nothing leads to is counted in."""
        if python is None:
            return self.packages
        roots = list(roots)
        led_to = {root.name for root in roots}
        pending = list(led_to)
        for name in pending:
            further = {need.name for package in self.by_name.get(name, ()) for need in package.needs}
            pending += further - led_to
            led_to |= further
        strays = [p.dependency for p in self.packages if p.dependency.name not in led_to]
        reached = self.select(roots + strays, python).packages
        # Groups that exclude each other may hold different versions of one package.
        forks = [
            root for root in roots if root.pin and root.applies(python) and len(self.by_name.get(root.name, ())) > 1
        ]
        forked = [p for root in forks for p in self._candidates(root.name, python) if p.dependency.pin == root.pin]
        return list(dict.fromkeys(reached + forked))

    def _walk(self, roots: list[Dependency], python: str, limits: dict[str, SpecifierSet]) -> Selection:
        """Narrows `limits` by what it meets, so that the next walk chooses better among a package's versions."""
        chosen: dict[str, Locked] = {}
        missing: dict[str, Dependency] = {}
        opened: set[tuple[str, str]] = set()
        pending = list(roots)
        for need in pending:
            if not need.applies(python):
                continue
            if need.name not in self.by_name:
                missing.setdefault(need.name, need)
            if not (candidates := self._candidates(need.name, python)):
                continue
            if len(candidates) > 1 and _fitting(candidates, limits[need.name] & need.specifier):
                limits[need.name] &= need.specifier
            if need.name not in chosen:
                chosen[need.name] = (
                    candidates[0] if len(candidates) == 1 else _fitting(candidates, limits[need.name])[-1]
                )
            for section in (MAIN, *map(extra, sorted(need.extras))):
                if (need.name, section) not in opened:
                    opened.add((need.name, section))
                    pending += [further for further in chosen[need.name].needs if further.section == section]
        return Selection(list(chosen.values()), list(missing.values()))

    def _candidates(self, name: str, python: str) -> list[Locked]:
        return [package for package in self.by_name.get(name, ()) if applies(package.dependency.marker, python)]


def _fitting(candidates: list[Locked], limit: SpecifierSet) -> list[Locked]:
    return [c for c in candidates if not c.dependency.pin or limit.contains(c.dependency.pin, prereleases=True)]
