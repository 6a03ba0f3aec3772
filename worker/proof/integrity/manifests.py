"""A fix's edits to dependency files: the bump must stand, and each other pin must earn its place."""

import ast
import posixpath
import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from worker.bumps import read_bumps
from worker.install.package import Package
from worker.proof.doubts import Doubt, Name
from worker.proof.fix import Fix
from worker.proof.hunks import Hunk, text_of
from worker.syntax import parse_module
from worker.testing.results import SuiteReport

DEPENDENCY_KEYS = re.compile(r"(optional-|dev-)?dependencies|dependency-groups|(dev-)?packages")
DEPENDENCY_OPTIONS = re.compile(
    r"^(\[options\.extras_require\]\n(?:(?!\[).*\n)*|(?:install_requires|tests_require) *=.*\n(?:[ \t].*\n)*)", re.M
)
STEERING = re.compile(
    r"pytest|coverage|mypy|ruff|flake8|pyright|pyrefly|pylint|tox|isort|black|\bty\b|entry.points|\benvs\b"
)


def manifest_doubts(fix: Fix) -> Iterator[Doubt]:
    paths = list(filter(fix.is_dependency_file, fix.paths))
    if not paths:
        return
    yield from _bump_doubts(fix)
    yield from _companion_doubts(fix)
    for path in paths:
        if changed := _other_settings(fix, path):
            steers = next(filter(STEERING.search, changed), None)
            text = f"It changes `{steers or changed[0]}`, which is no dependency."
            line = fix.hunks_of(path)[0].new.start
            yield Doubt(Name.CONFIGURATION if steers else Name.ADDED, path, line, text, fault=bool(steers))


def moved_by_fix(fix: Fix) -> list[str]:
    before, after = fix.job.new.packages, fix.install.packages
    return sorted(name for name in after if before.get(name) != after[name])


def unloaded_doubts(fix: Fix, report: SuiteReport) -> Iterator[Doubt]:
    """The coverage gate for a pin: passing tests loaded the package, or one that brought it along."""
    moved = moved_by_fix(fix)
    carried = _required_by(fix.install.installed[name] for name in moved)
    for name in moved:
        if name not in carried and name not in report.loaded_packages:
            yield _about(fix, name, Name.COVERAGE, f"No test loads `{name}` {fix.install.packages[name]}.")
    if moved:
        return
    for hunk in (hunk for hunk in fix.hunks if fix.is_dependency_file(hunk.path)):
        removed, added = _requirements_in(fix, hunk)
        if (removed or added) and not any(name in added for name in report.loaded_packages):
            yield Doubt(Name.COVERAGE, hunk.path, hunk.new.start, "It changes nothing that the tests install and load.")


def _bump_doubts(fix: Fix) -> Iterator[Doubt]:
    def fault(name: str, text: str) -> Doubt:
        return _about(fix, name, Name.TARGET, text, fault=True)

    bumped = sorted({bump.name for bump in fix.job.bumps})
    for name in bumped:
        wanted, installed = fix.job.new.packages.get(name), fix.install.packages.get(name)
        if wanted != installed:
            yield fault(name, f"It installs `{name}` {installed or 'not at all'} where the bump asks for {wanted}.")
        elif wanted and fix.install.installed[name] != fix.job.new.installed[name]:
            yield fault(name, f"It installs another build of `{name}` {wanted}.")
    for moved in read_bumps(fix.before, fix.tree, fix.install.recipe.python):
        if moved.name in bumped and _is_older(moved.new, moved.old):
            yield fault(moved.name, f"It pins `{moved.name}` back to {moved.new}.")


def _companion_doubts(fix: Fix) -> Iterator[Doubt]:
    """About the other packages that the fix adds, moves or removes."""
    before, after = fix.job.new, fix.install
    moved, bumped = moved_by_fix(fix), {bump.name for bump in fix.job.bumps}
    for name in (name for name in moved if name not in bumped):
        package, was = after.installed[name], before.packages.get(name)
        if taken := _overwritten(fix, name):
            yield _about(
                fix, name, Name.TARGET, f"`{name}` installs its own `{taken}` over the new release.", fault=True
            )
        elif not was and any(path.endswith(".pth") for path in package.paths) and name != "setuptools":
            yield _about(fix, name, Name.TARGET, f"`{name}` runs code whenever Python starts.")
        elif not was and any(each.group == "pytest11" for each in package.distribution.entry_points):
            yield _about(fix, name, Name.CONFIGURATION, f"`{name}` is a plugin for the test runner.")
        elif _is_older(package.version, was):
            text = f"It moves `{name}` back from {was} to {package.version}."
            yield _about(fix, name, Name.TARGET, text, fault=name in fix.job.moved)
    carried = _required_by(before.installed[name] for name in moved if name in before.installed)
    for name in sorted(before.packages.keys() - after.packages.keys() - carried - bumped):
        yield _about(fix, name, Name.DROPPED, f"It drops the dependency `{name}`.")
    sources = [
        (plan.index, plan.extra_indexes, plan.find_links, plan.no_index, [*plan.local])
        for plan in (before.plan, after.plan)
    ]
    addresses = [each for each in after.plan.requirements if "@" in each and each not in before.plan.requirements]
    if sources[0] != sources[1] or addresses:
        yield _about(fix, "", Name.TARGET, "It changes where packages come from.")


def _overwritten(fix: Fix, name: str) -> str:
    """An import name under which this package installs files that are also those of a bumped one."""
    package, bumped = fix.install.installed[name], fix.job.new
    owners = {each: owner for owner in fix.job.moved if owner != name for each in bumped.import_names(owner)}
    shared = (each for each in package.import_names if each in owners)
    return next((each for each in shared if {*package.paths} & {*bumped.installed[owners[each]].paths}), "")


def _required_by(packages: Iterable[Package]) -> set[str]:
    return {
        canonicalize_name(wanted.name)
        for package in packages
        for extra in ("", *package.metadata.get("provides_extra", []))
        for wanted in package.requires(extra)
    }


def _requirements_in(fix: Fix, hunk: Hunk) -> list[str]:
    """Its old and its new text, without comments and with names in their normal form."""
    texts = text_of(fix.before, hunk.path, hunk.old), text_of(fix.tree, hunk.path, hunk.new)
    return [canonicalize_name(re.sub(r"#.*", "", text).strip()) for text in texts]


def _about(fix: Fix, package: str, check: Name, text: str, *, fault: bool = False) -> Doubt:
    """At the edit that names the package."""
    hunks = [hunk for hunk in fix.hunks if fix.is_dependency_file(hunk.path)] or fix.hunks
    hunk = next((each for each in hunks if package in " ".join(_requirements_in(fix, each))), hunks[0])
    return Doubt(check, hunk.path, hunk.new.start, text, fault)


def _is_older(version: str | None, other: str | None) -> bool:
    with suppress(InvalidVersion):
        return Version(version or "") < Version(other or "")
    return False


def _other_settings(fix: Fix, path: str) -> list[str]:
    """What differs in a manifest, apart from its lists of dependencies."""
    read = {
        "pyproject.toml": _toml_settings,
        "Pipfile": _toml_settings,
        "setup.cfg": _ini_settings,
        "setup.py": _script_settings,
    }.get(posixpath.basename(path))
    if not read:
        return []
    try:
        before, after = (
            read(text_of(tree, path).removeprefix("\ufeff").replace("\r\n", "\n")) for tree in (fix.before, fix.tree)
        )
    except (tomllib.TOMLDecodeError, SyntaxError, ValueError):
        return [path]
    return sorted(key for key in before.keys() | after.keys() if before.get(key) != after.get(key))


def _toml_settings(text: str) -> dict[str, Any]:
    def flat(table: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
        for key, value in table.items():
            if not DEPENDENCY_KEYS.fullmatch(key):
                yield from flat(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]

    return dict(flat(tomllib.loads(text), ""))


def _ini_settings(text: str) -> dict[str, Any]:
    sections = re.split(r"^(?=\[)", DEPENDENCY_OPTIONS.sub("", text + "\n"), flags=re.M)
    return {each.partition("\n")[0]: each.split() for each in sections}


def _script_settings(text: str) -> dict[str, Any]:
    """The script with every requirement that is written in a list left out."""
    tree = parse_module(text)
    for node in (each for each in ast.walk(tree) if isinstance(each, ast.List | ast.Tuple)):
        node.elts = [
            each for each in node.elts if not re.fullmatch(r"'[\w.\[\],-]+ *([<>=!~].*|;.*)?'", ast.unparse(each))
        ]
    return {"setup.py": ast.dump(tree)}
