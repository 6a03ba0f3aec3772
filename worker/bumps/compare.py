"""What moved between two trees."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from packaging.version import InvalidVersion, Version

from worker.bumps import blind_spots, formats
from worker.bumps.kinds import has_pins, is_export, is_named, is_requirements_lock, reads_as_requirements
from worker.bumps.model import BUILD, Dependency
from worker.bumps.projects import Project, find_projects
from worker.bumps.references import check_includes, identified, readable
from worker.bumps.text import Unreadable
from worker.run import Bump
from worker.trees import Files, Tree

EVERY_PYTHON = ("3.11", "3.12", "3.13", "3.14", "3.15", "3.10", "3.9", "3.8", None)

Mentions = dict[str, list[Dependency]]  # one package's entries, by file


def changed_paths(base: Files, head: Files) -> set[str]:
    if isinstance(base, Tree) and isinstance(head, Tree):
        return set(base.changed_paths(head))
    both = set(base.paths) & set(head.paths)
    return {*base.paths, *head.paths} - {path for path in both if base.read(path) == head.read(path)}


def project_pairs(base: Files, head: Files, changed: set[str]) -> Iterator[tuple[Project, Project]]:
    also = [
        p for p in sorted(changed) if not is_named(p) and any(reads_as_requirements(side, p) for side in (base, head))
    ]
    old, new = find_projects(base, also), find_projects(head, also)
    for folder in sorted({*old, *new}):
        yield old.get(folder) or Project(base, folder), new.get(folder) or Project(head, folder)


def read_bumps(base: Files, head: Files, python: str | None = "3.11") -> list[Bump]:
    """Markers are answered for CPython `python` on Linux. With None, a bump counts wherever it applies."""
    changed, bumps = changed_paths(base, head), []
    for old, new in project_pairs(base, head, changed):
        if changed.isdisjoint(old.paths + new.paths) and changed.isdisjoint(_archives(new)):
            continue
        _check_readable(old, new, changed)
        found: dict[str, Bump] = {}
        for version in [python] if python else EVERY_PYTHON:
            found = _compare(Side.of(old, version), Side.of(new, version), changed) | found
        if not found and not (python and _compare(Side.of(old, None), Side.of(new, None), changed)):
            blind_spots.refuse_computed(old, new)
            blind_spots.refuse_remote(old, new)
        bumps += [found[name] for name in sorted(found)]
    if not bumps:
        blind_spots.refuse_conda(base, head, changed)
    return bumps


def _check_readable(old: Project, new: Project, changed: set[str]) -> None:
    """A file that did not change hides no bump, and neither does prose that only has `requirements` in its name."""
    for project in (new, old):
        for path in sorted(changed.intersection(project.paths)):
            if formats.is_lock(path):
                project.roots(formats.read_lock(project.files, path))
            elif not _is_prose(old.files, new.files, path):
                check_includes(project.files, formats.read(project.files, path))


def _is_prose(base: Files, head: Files, path: str) -> bool:
    is_plain_name = re.search(r"(^|/)(requirements|constraints)\.(txt|in|pip)$", path) and not re.match(r"docs?/", path)
    if is_plain_name or formats.is_manifest(path):
        return False
    return not any(has_pins(files, path) or any(readable(files, [path])) for files in (base, head) if path in files)


@dataclass
class Side:
    project: Project
    mentions: dict[str, Mentions]
    locks: set[str]

    @classmethod
    def of(cls, project: Project, python: str | None) -> "Side":
        mentions: dict[str, Mentions] = defaultdict(dict)
        for path in dict.fromkeys(project.locks + project.paths):
            with suppress(Unreadable):
                for dependency in _entries(project, path, python):
                    mentions[dependency.name].setdefault(path, []).append(dependency)
        own = {"", *(manifest.name for manifest in project.readable(project.manifests))}
        locks = {path for path in project.locks if not is_export(project.files, path)}
        locks |= {path for path in project.requirement_files if is_requirements_lock(project.files, path)}
        return cls(project, {name: found for name, found in mentions.items() if name not in own}, locks)


def _entries(project: Project, path: str, python: str | None) -> list[Dependency]:
    if formats.is_lock(path):
        lock = formats.read_lock(project.files, path)
        locked = (p for p in lock.possible(project.roots(lock), python) if p.dependency.path != project.folder)
        return [replace(p.dependency, detail=p.stray_artifact) if p.stray_artifact else p.dependency for p in locked]
    source = formats.read(project.files, path)
    return [identified(project.files, source, d) for d in source.dependencies if d.applies(python)]


def _archives(project: Project) -> list[str]:
    sources = project.readable(project.manifests + project.requirement_files)
    return [d.path for source in sources for d in source.dependencies if d.path and not d.is_folder]


def _compare(old: Side, new: Side, changed: set[str]) -> dict[str, Bump]:
    bumps = {}
    for name in old.mentions.keys() & new.mentions.keys():
        if versions := _movement(old, new, name, changed):
            bumps[name] = Bump(name=name, old=versions[0], new=versions[1], project=new.project.folder)
    return bumps


def _movement(old: Side, new: Side, name: str, changed: set[str]) -> tuple[str | None, str | None] | None:
    """The old and the new version, or None if the package did not move."""
    before, after = old.mentions[name], new.mentions[name]
    moved = [path for path in before if path in after and _differ(before[path], after[path], changed)]
    locked_before = [d for path in before if path in old.locks for d in before[path]]
    locked_after = [d for path in after if path in new.locks for d in after[path]]
    for path in moved:
        if path in old.locks:
            return _versions(before[path], after[path])
    if locked_before and locked_after:
        if before.keys() & old.locks != after.keys() & new.locks and _replaced(locked_before, locked_after):
            return _versions(locked_before, locked_after)
        for path in moved:
            if _stands_apart(new.project, path, after[path]) and _pins(after[path]) != _pins(locked_after):
                return _versions(before[path], after[path])
        # An export that only catches up with its lock changes nothing.
        news = (
            p for p in moved if formats.is_manifest(p) or not _pins(after[p]) or _pins(after[p]) - _pins(locked_after)
        )
        return _versions(locked_before, locked_after) if any(news) else None
    everything_before = locked_before or _installed(before)
    everything_after = locked_after or _installed(after)
    for path in moved:
        if _pins(before[path]) and _pins(after[path]) and not _is_compiled(path, after):
            return _versions(before[path], after[path])
    has_moved = moved or _replaced(everything_before, everything_after)
    return _versions(everything_before, everything_after) if has_moved else None


def _is_compiled(path: str, mentions: Mentions) -> bool:
    """Whether this is pip-tools' input, which its output outranks."""
    return path.endswith(".in") and f"{path.removesuffix('.in')}.txt" in mentions


def _installed(mentions: Mentions) -> list[Dependency]:
    return [entry for path, entries in mentions.items() if not _is_compiled(path, mentions) for entry in entries]


def _stands_apart(project: Project, path: str, entries: list[Dependency]) -> bool:
    """Whether these entries describe an environment that the lock does not, such as the docs' or the build's."""
    if formats.is_manifest(path):
        return all(entry.section == BUILD for entry in entries)
    return bool(_pins(entries)) and not is_export(project.files, path)


def _identities(entries: list[Dependency]) -> set[object]:
    """A folder is the repository's own code, so its version may change without a bump."""
    return {d.path if d.is_folder else (frozenset(d.specifier), d.detail, d.url, d.path) for d in entries}


def _differ(before: list[Dependency], after: list[Dependency], changed: set[str]) -> bool:
    if any(d.path in changed and not d.is_folder for d in after):
        return True
    old, new = (
        {s: _identities([d for d in side if d.section == s]) for s in {d.section for d in side}}
        for side in (before, after)
    )
    if any(old[section] != new[section] for section in old.keys() & new.keys()):
        return True
    return bool(_identities(before) - _identities(after) and _identities(after) - _identities(before))


def _replaced(before: list[Dependency], after: list[Dependency]) -> bool:
    """Across files: whether the version changed as entries came and went. One more mention of it is no change."""
    if any(d.is_folder for d in before + after):
        return False
    old, new = _pins(before), _pins(after)
    if old and new:
        return bool(old - new and new - old)
    old_ranges, new_ranges = (_identities([d for d in side if d.specifier or d.url]) for side in (before, after))
    return bool(old or new or new_ranges - old_ranges)


def _pins(entries: list[Dependency]) -> set[Version]:
    return {_ordered(d.pin) for d in entries if d.pin}


def _ordered(version: str) -> Version:
    try:
        return Version(version)
    except InvalidVersion:
        return Version(f"0+{version.encode().hex()}")


def _versions(before: list[Dependency], after: list[Dependency]) -> tuple[str | None, str | None]:
    """Where a side pins several versions, the newest of those that the other side lacks."""

    def telling(side: list[Dependency], other: list[Dependency]) -> str | None:
        pins = [d.pin for d in side if d.pin]
        return max(pins, key=lambda pin: (_ordered(pin) not in _pins(other), _ordered(pin)), default=None)

    return telling(before, after), telling(after, before)
