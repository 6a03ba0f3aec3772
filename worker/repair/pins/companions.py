"""Finds the pinned packages that a bump broke, and the nearest release of each that works with it."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator
from functools import cache
from itertools import takewhile

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from worker.install import Install, InstallError
from worker.install.errors import Conflict
from worker.repair.derived.scene import Scene
from worker.repair.standing import lost_in
from worker.testing.alike import sample
from worker.testing.results import Failure

MODULE_AT_FAULT = re.compile(r"(?:from|module|named) '([\w.]+)'")


def suspects(scene: Scene) -> list[str]:
    found = [name for failure in scene.failures for name in blamed(scene, scene.install, failure)]
    found += _unimportable(scene)
    return list(dict.fromkeys(found))


def blamed(scene: Scene, install: Install, failure: Failure) -> Iterator[str]:
    """The package whose code failed on the bumped one, or that the bumped one found too old."""
    bumped = scene.situation.job.moved.keys()
    inner = takewhile(lambda frame: frame.place != "repository", reversed(failure.frames))
    packages = [(install.package_of(frame.path), frame) for frame in inner if frame.place == "package"]
    tops = "|".join(sorted(scene.libraries.changed_tops))
    for package, frame in packages:
        if package and package not in bumped and package not in install.own:
            source = scene.evidence.witness(install).source_of(frame.path)
            needs = {canonicalize_name(each.name) for each in install.installed[package].requires()}
            if needs & bumped or re.search(rf"(?m)^\s*(from|import) ({tops})\b", source):
                yield package
                return
    if packages and packages[0][0] in bumped and (named := MODULE_AT_FAULT.search(failure.message)):
        package = scene.new.package_of(named[1])
        if package and package not in bumped:
            yield package


def nearest_working(scene: Scene, package: str) -> Install | None:
    job, install, lost = scene.situation.job, scene.install, scene.situation.lost
    tests = sample({test: each for test, each in lost.items() if each and package in blamed(scene, install, each)})
    names = _unimportable(scene).get(package, [])
    later = [each for each in install.resolver.fetcher.releases(package) if each > Version(install.packages[package])]

    @cache
    def attempt(index: int) -> tuple[bool, Install | None]:
        """Whether the release is new enough, and its environment if it also suits the rest."""
        try:
            versions = _with_requirements(install, package, str(later[index]), job.moved.keys())
            variant = job.bench.variant(install, versions)
        except _Unsuited as error:
            return error.is_too_new, None
        except InstallError as error:
            return isinstance(error, Conflict), None
        if not suits(scene, variant):
            return True, None
        failures = filter(None, lost_in(job, variant, tests).values())
        works = not any(package in blamed(scene, variant, failure) for failure in failures)
        return (True, variant) if works and all(scene.evidence.witness(variant).ask(names)) else (False, None)

    # In growing strides from the near end, since a far release may fail for reasons of its own.
    low, high = 0, 0
    while high < len(later) and not attempt(high)[0]:
        low, high = high + 1, max(min(2 * high + 1, len(later) - 1), high + 1)
    index = bisect_left(range(len(later)), True, low, high, key=lambda index: attempt(index)[0])
    return attempt(index)[1] if index < len(later) else None


class _Unsuited(Exception):
    """A release requires another one of a package that we may not move."""

    def __init__(self, need: Requirement, have: str) -> None:
        self.is_too_new = all(each.contains(have, True) for each in need.specifier if "<" in each.operator)


def _with_requirements(install: Install, package: str, version: str, bumped: Collection[str]) -> dict[str, str]:
    """The release, and each package that must rise with it, in the nearest series. Its newest may be too new."""
    fetcher, versions, pending = install.resolver.fetcher, {package: version}, [package]
    while pending:
        asker = pending.pop()
        for need in fetcher.release(asker, versions[asker]).requires():
            name = canonicalize_name(need.name)
            have = versions.get(name) or install.packages.get(name)
            if not have or need.specifier.contains(have, prereleases=True):
                continue
            if name in bumped:
                raise _Unsuited(need, have)
            if allowed := [each for each in need.specifier.filter(fetcher.releases(name)) if each > Version(have)]:
                versions[name] = str(max(each for each in allowed if each.release[:2] == allowed[0].release[:2]))
                pending.append(name)
    return versions


def suits(scene: Scene, variant: Install) -> bool:
    """It keeps the bump, and no package's requirements are newly unmet."""
    before = scene.install
    keeps_bump = all(
        variant.packages.get(name) == before.packages.get(name)
        for name, (_, new) in scene.situation.job.moved.items()
        if new
    )
    return keeps_bump and variant.conflicts.keys() <= before.conflicts.keys()


def _unimportable(scene: Scene) -> dict[str, list[str]]:
    """By package that did not move, the names which the scan found that it can no longer supply."""
    found: dict[str, list[str]] = {}
    for fault in scene.situation.findings:
        package = scene.new.package_of(fault.symbol) if fault.blocking and fault.kind == "raises" else None
        if (
            package
            and package not in scene.situation.job.moved
            and scene.old[fault.symbol]
            and not scene.new[fault.symbol]
        ):
            found.setdefault(package, []).append(fault.symbol)
    return found
