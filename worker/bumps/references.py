"""Where a file's includes and path dependencies lead."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from worker.bumps import formats
from worker.bumps.formats.requirements import home_of
from worker.bumps.model import MAIN, Declarations, Dependency, Include, exactly
from worker.bumps.paths import join, upwards
from worker.bumps.text import Unreadable
from worker.trees import Files


def readable(files: Files, paths: Iterable[str]) -> Iterator[Declarations]:
    for path in paths:
        with suppress(Unreadable):
            yield formats.read(files, path)


def included_by(files: Files, path: str) -> list[str]:
    found = [path]
    for current in found:
        with suppress(Unreadable):
            source = formats.read(files, current)
            targets = (_target_of(files, source, include) for include in source.includes)
            found += [target for target in dict.fromkeys(targets) if target and target not in found]
    return found[1:]


def _target_of(files: Files, source: Declarations, include: Include) -> str | None:
    if include.path in files:
        return include.path
    # setup.py often joins a folder's name to the file's as it runs.
    guess = join(source.folder, "requirements", posixpath.basename(include.path))
    return guess if source.computed and guess in files else None


def check_includes(files: Files, source: Declarations) -> None:
    for include in source.includes:
        if not source.computed and "://" not in include.path and include.path not in files:
            raise Unreadable(
                source.path, include.line, f"it includes {include.path}, which is not a file of the repository"
            )


def with_includes(files: Files, path: str) -> list[tuple[Declarations, str]]:
    """A file and all that it includes, each with the section that its inclusion puts it in."""
    found = [(path, MAIN)]
    for current, section in found:
        source = formats.read(files, current)
        check_includes(files, source)
        for include in source.includes:
            entry = (_target_of(files, source, include) or "", section if include.section == MAIN else include.section)
            if entry[0] and entry not in found:
                found.append(entry)
    return [(formats.read(files, current), section) for current, section in found]


def flatten(files: Files, path: str) -> Iterator[tuple[Declarations, Dependency]]:
    for source, section in with_includes(files, path):
        for dependency in source.dependencies:
            placed = dependency if section == MAIN else replace(dependency, section=section)
            yield source, identified(files, source, placed)


def manifests_in(files: Files, folder: str) -> list[Declarations]:
    paths = (join(folder, name) for name in formats.MANIFESTS)
    return list(readable(files, (path for path in paths if path in files)))


def identified(files: Files, source: Declarations, dependency: Dependency) -> Dependency:
    """Settles what a path leads to. pip counts it from where it is run, so we try each folder above the file."""
    if not dependency.path:
        return dependency
    # Rooted a few folders deep, so that a path which leaves the repository keeps its `..`.
    written = posixpath.relpath(f"/r/r/r/{dependency.path}", f"/r/r/r/{home_of(source.path)}")
    places = [dependency.path, *(join(folder, written) for folder in upwards(source.folder))]
    path = next((place for place in places if place in files or manifests_in(files, place)), dependency.path)
    manifest = next((m for m in manifests_in(files, path) if m.name), None)
    if not manifest:
        return replace(dependency, path=path)
    is_static = re.fullmatch(r"\d+(\.\d+)*", manifest.version)
    return replace(dependency, path=path, name=manifest.name, specifier=exactly(manifest.version if is_static else ""))
