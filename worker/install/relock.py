"""Moves or adds packages in a project's dependency files, and refreshes its locks to match."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from packaging.utils import canonicalize_name
from packaging.version import Version

from worker.bumps import formats
from worker.bumps.edit import set_version
from worker.bumps.kinds import is_export, is_requirements_lock
from worker.bumps.projects import Project, find_project
from worker.bumps.text import Unreadable, decode
from worker.install.errors import InstallError
from worker.install.lockers import Locker, is_compiled
from worker.install.origins import Origins, check_address
from worker.install.store import PackageStore
from worker.trees import Tree

HASHED = re.compile(rb"(?m)^([\w.-]+)(?:\[.*\])?==([\w.+!-]+)[^\n]*?((?:(\s*\\\r?\n\s*|[ \t]+)--hash=\w+:\w+)+)")
BARE_PIN = re.compile(rb"(?m)^[\w.-]+==[\w.+!-]+(?=\r?$)")
NO_HASH_YET = b" --hash=sha256:0"


@dataclass(frozen=True)
class Relocked:
    changes: dict[str, bytes | None]
    doubt: str = ""  # what a person must still see to


def relock(
    start: Tree,
    project: str,
    store: PackageStore,
    versions: Mapping[str, str],
    along: Mapping[str, str] | None = None,
    beside: Sequence[str] = (),
    declare: bool = False,
) -> Relocked:
    """`along` is what `versions` bring with them. A package that is new is declared next to one of `beside`,
    and with `declare` so is one that is already locked or listed.

    Raises `InstallError` if a lock that only its tool can write could not be refreshed.
    """
    found, python, doubts = find_project(start, project), store.python.minor, []
    tree = start
    compiled = [path for path in found.requirement_files if is_compiled(start, path)]
    for name, version in versions.items():
        is_locked = any(name in formats.read_lock(start, lock).by_name for lock in found.locks)
        is_new = declare or (bool(beside) and not is_locked and not _listing(found, name))
        # `set_version` adds to a plain list only what no other list has.
        is_elsewhere = declare and bool(_listing(found, name))
        lists = [path for path in found.requirement_files if path.endswith(".in") and compiled]
        lists += [path for path in found.requirement_files if is_elsewhere and not _is_complete(start, path)]
        declared = _declared(find_project(tree, project), name, version, beside, lists) if is_new else {}
        if not declared or (found.requirement_files and not found.locks):
            tree = tree.with_changes(set_version(tree, project, name, version, add=bool(beside), python=python))
        tree = tree.with_changes(declared)
    locker, along = Locker(store, project), dict(along or {})
    for lock in found.locks:
        if beside or versions.keys() & formats.read_lock(start, lock).by_name.keys():
            tree = tree.with_changes(locker.refreshed(tree, _pinned(tree, project, versions, python), lock, versions))
            along |= _moved_in(start, tree, lock)
    is_flat = any(_is_complete(start, path) for path in found.requirement_files) and not found.locks
    for name, version in along.items():
        if is_flat or _listing(found, name, pinned=True):
            tree = tree.with_changes(set_version(tree, project, name, version, add=is_flat, python=python))
    for path in [path for path in compiled if start.read(path) != tree.read(path)]:
        try:
            as_it_was = tree.with_changes({path: start.read(path)})
            tree = tree.with_changes(locker.refreshed(as_it_was, as_it_was, path, versions))
        except InstallError as error:
            doubts.append(f"{error} Its pins were moved by hand, so compile it again.")
    for path in found.requirement_files:
        tree = tree.with_changes({path: _rehashed(start, tree, path, store)})
    return Relocked({path: tree.read(path) for path in start.changed_paths(tree)}, " ".join(doubts))


def _is_complete(tree: Tree, path: str) -> bool:
    """Whether it lists every package, and not only those that the project asks for."""
    return is_requirements_lock(tree, path) or is_compiled(tree, path) or is_export(tree, path)


def _listing(project: Project, name: str, pinned: bool = False) -> list[str]:
    files = project.readable([*project.manifests, *project.requirement_files])
    return [file.path for file in files if any(d.name == name and (d.pin or not pinned) for d in file.dependencies)]


def _declared(project: Project, name: str, version: str, beside: Sequence[str], lists: list[str]) -> dict[str, bytes]:
    """In each list of direct requirements that has the library, so that those who install the project get it too."""
    changes = {}
    for library in beside:
        for path in _listing(project, library):
            if formats.is_manifest(path) or path in lists:
                for content in _insertions(project.files.read(path), library, f"{name}>={version}"):
                    if name in _names_in(path, content):
                        changes[path] = content
                        break
        if changes:
            break
    return changes


def _insertions(content: bytes, library: str, requirement: str) -> Iterator[bytes]:
    """The file with the requirement after each thing that looks like the library's entry."""
    spelling, new = "[-_.]+".join(map(re.escape, library.split("-"))).encode(), requirement.encode()
    entry = rb"%s(?![\w.-])(?:\[[\w, -]*\])?[ <>=!~,.*()\w]*" % spelling
    for match in re.finditer(rb"""(?im)^([ \t]*)(["']?)%s\2(,?)[ \t]*(?:#.*?)?(\r?\n)""" % entry, content):
        indent, quote, comma, end = match.groups()
        if quote and not comma:
            yield content[: match.start()] + indent + quote + new + quote + b"," + end + content[match.start() :]
        else:
            yield content[: match.end()] + indent + quote + new + quote + comma + end + content[match.end() :]
    for match in re.finditer(rb"""(?i)(["'])%s\1""" % entry, content):
        yield content[: match.end()] + b", " + match[1] + new + match[1] + content[match.end() :]


def _names_in(path: str, content: bytes) -> set[str]:
    try:
        reader = formats.MANIFESTS.get(formats.format_of(path), formats.requirements.read)
        return {each.name for each in reader(path, decode(path, content)).dependencies}
    except Unreadable:
        return set()


def _pinned(tree: Tree, project: str, versions: Mapping[str, str], python: str) -> Tree:
    """The manifests as they would have to be if there were no lock to hold the versions."""
    found = find_project(tree, project)
    bare = start = tree.with_changes(dict.fromkeys([*found.locks, *found.requirement_files]))
    for name, version in versions.items():
        bare = bare.with_changes(set_version(bare, project, name, version, add=True, python=python))
    return tree.with_changes({path: bare.read(path) for path in start.changed_paths(bare) if path in start})


def _moved_in(before: Tree, after: Tree, lock: str) -> dict[str, str]:
    old, new = (
        {(e.dependency.name, e.dependency.pin) for e in formats.read_lock(t, lock).packages} for t in (before, after)
    )
    return {name: pin for name, pin in sorted(new - old, key=str) if pin}


def _rehashed(before: Tree, after: Tree, path: str, store: PackageStore) -> bytes:
    """A pin that was moved by hand still has the old release's hashes."""
    from worker.install.index import list_files

    content = after.read(path)
    stale = {match[3]: match[2] for match in HASHED.finditer(before.read(path))}
    if stale:  # pip wants hashes for every line once one has them
        known = before.read(path).splitlines()
        content = BARE_PIN.sub(lambda pin: pin[0] if pin[0] in known else pin[0] + NO_HASH_YET, content)
        stale[NO_HASH_YET] = b""

    def rehash(match: re.Match[bytes]) -> bytes:
        if stale.get(match[3], match[2]) == match[2]:
            return match[0]
        declared = formats.read(after, path)
        origins = Origins(declared.index, tuple(declared.extra_indexes))
        for address in filter(None, (declared.index, *declared.extra_indexes)):
            check_address(address, store.settings)
        files = list_files(canonicalize_name(match[1].decode()), origins, store.settings)
        release = [file for file in files if Version(file.version or "") == Version(match[2].decode())]
        digests = sorted({file.digests["sha256"] for file in release if "sha256" in file.digests})
        if not digests:
            raise InstallError(f"The index gives no hashes for {match[1].decode()} {match[2].decode()}.")
        return match[0].removesuffix(match[3]) + b"".join(
            match[4] + f"--hash=sha256:{each}".encode() for each in digests
        )

    return HASHED.sub(rehash, content)
