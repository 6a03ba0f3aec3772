"""A fix's edits to dependency files: the bump must stand, and each other pin must earn its place."""

import ast
import posixpath
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from packaging.version import InvalidVersion, Version

from worker.bumps import read_bumps
from worker.bumps.kinds import is_named
from worker.proof.doubts import Doubt, Name
from worker.proof.fix import Fix
from worker.proof.hunks import text_of
from worker.testing.results import SuiteReport

DEPENDENCY_KEYS = {
    "dependencies",
    "optional-dependencies",
    "dependency-groups",
    "dev-dependencies",
    "packages",
    "dev-packages",
}
DEPENDENCY_OPTIONS = re.compile(
    r"^(\[options\.extras_require\]\n(?:(?!\[).*\n)*|(?:install_requires|tests_require) *=.*\n(?:[ \t].*\n)*)", re.M
)
STEERING = re.compile(
    r"pytest|coverage|mypy|ruff|flake8|pyright|pyrefly|pylint|tox|isort|black|\bty\b|entry.points|\benvs\b"
)


def is_dependency_file(fix: Fix, path: str) -> bool:
    recipe = fix.install.recipe
    return path in (recipe.lock, *recipe.requirement_files, *recipe.constraint_files) or is_named(path)


def manifest_doubts(fix: Fix) -> Iterator[Doubt]:
    paths = [path for path in fix.paths if is_dependency_file(fix, path)]
    for bump in fix.job.bumps if paths else ():
        wanted, installed = fix.job.new.packages.get(bump.name), fix.install.packages.get(bump.name)
        if wanted != installed:
            text = f"It installs `{bump.name}` {installed or 'not at all'} where the bump asks for {wanted}."
            yield _about(fix, bump.name, Name.TARGET, text, fault=True)
        elif wanted and fix.install.installed[bump.name] != fix.job.new.installed[bump.name]:
            yield _about(
                fix, bump.name, Name.TARGET, f"It installs another build of `{bump.name}` {wanted}.", fault=True
            )
    bumped = {bump.name for bump in fix.job.bumps}
    for moved in read_bumps(fix.before, fix.tree, fix.install.recipe.python) if paths else ():
        if moved.name in bumped and _is_older(moved.new, moved.old):
            yield _about(fix, moved.name, Name.TARGET, f"It pins `{moved.name}` back to {moved.new}.", fault=True)
    yield from _package_doubts(fix, bumped) if paths else ()
    for path in paths:
        if changed := _other_settings(fix, path):
            line = next(hunk.new.start for hunk in fix.hunks if hunk.path == path)
            steers = next((each for each in changed if STEERING.search(each)), None)
            text = f"It changes `{steers or changed[0]}`, which is no dependency."
            yield Doubt(Name.CONFIGURATION if steers else Name.ADDED, path, line, text, fault=bool(steers))


def moved_by_fix(fix: Fix) -> list[str]:
    before, after = fix.job.new.packages, fix.install.packages
    return sorted(name for name in after if before.get(name) != after[name])


def unloaded_doubts(fix: Fix, report: SuiteReport) -> Iterator[Doubt]:
    """The coverage gate for a pin: passing tests loaded the package, or one that brought it along."""
    moved = moved_by_fix(fix)
    carried = {each.name.lower().replace("_", "-") for name in moved for each in fix.install.installed[name].requires()}
    for name in moved:
        if name not in carried and name not in report.loaded_packages and _all_extras_miss(fix, name, moved):
            yield _about(fix, name, Name.COVERAGE, f"No test loads `{name}` {fix.install.packages[name]}.")
    for path in (path for path in fix.paths if is_dependency_file(fix, path) and not moved):
        for hunk in (hunk for hunk in fix.hunks if hunk.path == path):
            added = re.sub(r"#.*", "", text_of(fix.tree, path, hunk.new)).lower().replace("_", "-")
            is_blank = not added.strip() and not re.sub(r"#.*", "", text_of(fix.before, path, hunk.old)).strip()
            if not is_blank and not any(name in added for name in report.loaded_packages):
                yield Doubt(Name.COVERAGE, path, hunk.new.start, "It changes nothing that the tests install and load.")


def _all_extras_miss(fix: Fix, name: str, moved: list[str]) -> bool:
    packages = (fix.install.installed[each] for each in moved)
    return not any(
        name == wanted.name
        for package in packages
        for extra in package.metadata.get("provides_extra", [])
        for wanted in package.requires(extra)
    )


def _package_doubts(fix: Fix, bumped: set[str]) -> Iterator[Doubt]:
    before, after = fix.job.new, fix.install
    owners = {name: package for package in fix.job.moved for name in before.import_names(package)}
    for name in (name for name in moved_by_fix(fix) if name not in bumped):
        package, was = after.installed[name], before.packages.get(name)
        if taken := [
            each
            for each in package.import_names
            if owners.get(each, name) != name and {*package.paths} & {*before.installed[owners[each]].paths}
        ]:
            yield _about(
                fix, name, Name.TARGET, f"`{name}` installs its own `{taken[0]}` over the new release.", fault=True
            )
        elif not was and any(path.endswith(".pth") for path in package.paths) and name != "setuptools":
            yield _about(fix, name, Name.TARGET, f"`{name}` runs code whenever Python starts.")
        elif not was and any(each.group == "pytest11" for each in package.distribution.entry_points):
            yield _about(fix, name, Name.CONFIGURATION, f"`{name}` is a plugin for the test runner.")
        elif _is_older(package.version, was):
            yield _about(
                fix,
                name,
                Name.TARGET,
                f"It moves `{name}` back from {was} to {package.version}.",
                fault=name in fix.job.moved,
            )
    needed = {
        each.name.lower().replace("_", "-")
        for name in moved_by_fix(fix)
        if name in before.installed
        for each in before.installed[name].requires()
    }
    for name in sorted(before.packages.keys() - after.packages.keys() - needed - bumped):
        yield _about(fix, name, Name.DROPPED, f"It drops the dependency `{name}`.")
    sources = [
        (plan.index, plan.extra_indexes, plan.find_links, plan.no_index, [*plan.local])
        for plan in (before.plan, after.plan)
    ]
    addresses = [each for each in after.plan.requirements if "@" in each and each not in before.plan.requirements]
    if sources[0] != sources[1] or addresses:
        yield _about(fix, "", Name.TARGET, "It changes where packages come from.")


def _about(fix: Fix, package: str, check: Name, text: str, *, fault: bool = False) -> Doubt:
    """At the edit that names the package."""
    hunks = [hunk for hunk in fix.hunks if is_dependency_file(fix, hunk.path)] or fix.hunks

    def names_it(path: str, old: range, new: range) -> bool:
        return package in (text_of(fix.before, path, old) + text_of(fix.tree, path, new)).lower().replace("_", "-")

    hunk = next((each for each in hunks if names_it(each.path, each.old, each.new)), hunks[0])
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
            if key not in DEPENDENCY_KEYS:
                yield from flat(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]

    return dict(flat(tomllib.loads(text), ""))


def _ini_settings(text: str) -> dict[str, Any]:
    sections = re.split(r"^(?=\[)", DEPENDENCY_OPTIONS.sub("", text + "\n"), flags=re.M)
    return {each.partition("\n")[0]: each.split() for each in sections}


def _script_settings(text: str) -> dict[str, Any]:
    """The script with every requirement that is written in a list left out."""
    tree = ast.parse(text)
    for node in (each for each in ast.walk(tree) if isinstance(each, ast.List | ast.Tuple)):
        node.elts = [
            each for each in node.elts if not re.fullmatch(r"'[\w.\[\],-]+ *([<>=!~].*|;.*)?'", ast.unparse(each))
        ]
    return {"setup.py": ast.dump(tree)}
