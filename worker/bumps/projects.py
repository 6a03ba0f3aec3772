"""Which project each dependency file belongs to."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatch

from worker.bumps import formats
from worker.bumps.formats.requirements import home_of
from worker.bumps.kinds import LIKELY_NAME, LIST_SUFFIXES, is_named, reads_as_requirements
from worker.bumps.lock import Lock
from worker.bumps.model import BUILD, CONSTRAINT, OVERRIDE, Declarations, Dependency
from worker.bumps.paths import folder_of, is_within, join, upwards
from worker.bumps.references import flatten, included_by, readable
from worker.trees import Files

# Folders that serve the project above them, and are not projects of their own.
AUXILIARY = re.compile(r"(^|/)(docs?|tests?|testing|\.?ci|\.github|\.?binder|deps|dependencies|constraints)(/.*)?$")
ONLY_NAMED_SO = re.compile(r"(^|/)(requirements|reqs)[^/]+$")


@dataclass
class Project:
    files: Files
    folder: str
    paths: list[str] = field(default_factory=list)

    @property
    def manifests(self) -> list[str]:
        """Its own, then those of its workspace's members."""
        return sorted(filter(formats.is_manifest, self.paths), key=lambda path: folder_of(path) != self.folder)

    @property
    def locks(self) -> list[str]:
        preference = list(formats.LOCKS)
        return sorted(
            filter(formats.is_lock, self.paths), key=lambda p: (preference.index(formats.format_of(p)), len(p))
        )

    @property
    def requirement_files(self) -> list[str]:
        return [path for path in self.paths if not formats.is_manifest(path) and not formats.is_lock(path)]

    def readable(self, paths: Iterable[str]) -> Iterator[Declarations]:
        return readable(self.files, paths)

    def roots(self, lock: Lock) -> list[Dependency]:
        """What the project asks of this lock, in all of its sections."""
        if lock.roots is not None:
            return lock.roots
        declared = (d for manifest in self.manifests for _, d in flatten(self.files, manifest))
        return [d for d in declared if d.section not in (BUILD, CONSTRAINT, OVERRIDE)]


def find_projects(files: Files, also: Iterable[str] = ()) -> dict[str, Project]:
    """`also` are requirements files with no telling name. Those belong to the nearest project above them."""
    named = list(filter(is_named, files.paths))
    likely = (path for path in files.paths if path.endswith(LIST_SUFFIXES) and LIKELY_NAME.search(path))
    named += [path for path in likely if path not in named and reads_as_requirements(files, path)]
    paths = list(dict.fromkeys([*named, *(path for path in also if path in files)]))
    included = {path: included_by(files, path) for path in paths if not formats.is_lock(path)}
    fragments = {target for path in included for target in included[path] if path not in included.get(target, ())}
    fragments = {path for path in fragments if not _stands_alone(files, path)}
    homes = {_home(files, path) for path in named if path not in fragments and _makes_a_project(files, path)}
    owned: dict[str, dict[str, None]] = defaultdict(dict)
    for path in paths:
        if path not in fragments:
            owned[_owner(files, path, homes)].update(dict.fromkeys([path, *included.get(path, ())]))
    return {folder: Project(files, folder, list(paths)) for folder, paths in owned.items()}


def find_project(files: Files, folder: str) -> Project:
    return find_projects(files).get(folder) or Project(files, folder)


def _home(files: Files, path: str) -> str:
    """A folder such as `requirements-service/` is no mere place for lists, if it has code beside its main file."""
    folder = folder_of(path)
    if formats.is_manifest(path) or formats.is_lock(path):
        return folder
    main = join(folder, "requirements.txt")
    return folder if ONLY_NAMED_SO.search(folder) and main in files and _stands_alone(files, main) else home_of(path)


def _makes_a_project(files: Files, path: str) -> bool:
    """Not a module that happens to be called setup.py, nor a file that only configures tools."""
    if not formats.is_manifest(path):
        return formats.is_lock(path) or not AUXILIARY.search(folder_of(path))
    return all(manifest.name or manifest.installable or manifest.dependencies for manifest in readable(files, [path]))


def _stands_alone(files: Files, path: str) -> bool:
    """An included file belongs to those that include it, unless it is also the main file of a folder with code."""
    folder = folder_of(path)
    has_code = (other.endswith((".py", "pyproject.toml")) and is_within(other, folder) for other in files.paths)
    return path == join(folder, "requirements.txt") and any(has_code)


def _owner(files: Files, path: str, homes: set[str]) -> str:
    own = _home(files, path)
    otherwise = AUXILIARY.sub("", own) if is_named(path) else ""
    if any(folder_of(home) == otherwise for home in homes):
        otherwise = own  # as `services/docs` is a project, beside `services/api`
    folder = next((parent for parent in upwards(own) if parent in homes), otherwise or ".")
    if join(folder, "uv.lock") in files:
        return folder
    return next((parent for parent in upwards(folder)[1:] if _has_member(files, parent, folder)), folder)


def _has_member(files: Files, root: str, folder: str) -> bool:
    path = join(root, "pyproject.toml")
    if path not in files or join(folder, "pyproject.toml") not in files:
        return False
    manifest = next(readable(files, [path]), Declarations(path))

    def matches(patterns: list[str]) -> bool:
        globs = (join(root, pattern) for pattern in patterns)
        return any(fnmatch(folder, glob) and ("**" in glob or glob.count("/") == folder.count("/")) for glob in globs)

    return matches(manifest.members) and not matches(manifest.not_members)
