"""The `bumped` tree: the base, with the head's dependencies and nothing else of the head's."""

import posixpath
import re
from contextlib import suppress

from worker.bumps import formats
from worker.bumps.compare import changed_paths, project_pairs
from worker.bumps.formats.document import Document, Table
from worker.bumps.model import ARCHIVE_SUFFIXES
from worker.bumps.paths import is_within
from worker.bumps.projects import Project
from worker.bumps.references import identified
from worker.bumps.text import Unreadable, decode
from worker.trees import Files

PACKAGING_TOOLS = {"uv", "poetry", "pdm", "hatch", "flit", "rye", "setuptools", "setuptools_scm", "maturin"}
PACKAGING_SECTION = re.compile(r"\[(metadata|options(?!\.entry_points)[\w.]*)\]")


def dependency_changes(base: Files, head: Files) -> dict[str, bytes | None]:
    """The files to write into the base, with None for those to delete."""
    changed = changed_paths(base, head)
    taken: set[str] = set()
    for old, new in project_pairs(base, head, changed):
        if old.paths:
            taken |= changed.intersection(old.paths + new.paths) | _vendored(old, new, changed)
    changes = {path: _content(base, head, path) for path in sorted(taken)}
    return {path: content for path, content in changes.items() if content != _read(base, path)}


def _vendored(old: Project, new: Project, changed: set[str]) -> set[str]:
    """Changed archives that the project installs from, and folders that it newly depends on."""
    before, after = _places(old, changed), _places(new, changed)
    archives = {
        p for p in changed if p.endswith(ARCHIVE_SUFFIXES) and any(is_within(p, place) for place in before | after)
    }
    fresh = [place for place in after - before if not any(is_within(path, place) for path in old.files.paths)]
    return archives | {path for path in changed if any(is_within(path, place) for place in fresh)}


def _places(project: Project, changed: set[str]) -> set[str]:
    places = set()
    for source in project.readable(project.manifests + project.requirement_files):
        places |= {*source.find_links, *(identified(project.files, source, d).path for d in source.dependencies)}
    for path in changed.intersection(project.locks):
        lock = formats.read_lock(project.files, path)
        places |= {*lock.find_links, *(package.dependency.path for package in lock.packages)}
    return places - {""}


def _read(files: Files, path: str) -> bytes | None:
    return files.read(path) if path in files else None


def _content(base: Files, head: Files, path: str) -> bytes | None:
    old, new = _read(base, path), _read(head, path)
    name = posixpath.basename(path)
    if name == "setup.py" and old and new:
        before, after = formats.read(base, path), formats.read(head, path)
        has_same_code = list(before.computed.values()) == list(after.computed.values())
        return old if before.dependencies == after.dependencies and has_same_code else new
    if name in ("pyproject.toml", "setup.cfg"):
        merge = _merge_pyproject if name == "pyproject.toml" else _merge_setup_cfg
        with suppress(Unreadable):
            merged = merge(path, decode(path, old or b""), decode(path, new or b""))
            return new if merged is None else merged.encode(errors="surrogateescape")
    return new


def _examination(document: Document) -> dict[tuple[str, str], Table]:
    """The tables that decide how the project is tested and checked. Entry points can load pytest plugins."""
    tables = {("tool", name): table for name, table in document.table("tool").items() if name not in PACKAGING_TOOLS}
    if entry_points := document.table("project", "entry-points"):
        tables["project", "entry-points"] = entry_points
    return tables


def _merge_pyproject(path: str, old: str, new: str) -> str | None:
    """None where the head's file will do as it is."""
    before, after = _examination(Document(path, old)), _examination(Document(path, new))
    if before == after:
        return None
    import tomlkit

    merged = Document(path, new).root
    for parent, key in after:
        del merged[parent][key]
    for (parent, key), table in before.items():
        merged.setdefault(parent, {})[key] = table
    return tomlkit.dumps(merged)


def _merge_setup_cfg(path: str, old: str, new: str) -> str | None:
    def sections(text: str, packaging: bool) -> list[str]:
        parts = re.split(r"^(?=\[)", text, flags=re.M)[1:]
        return [part.strip() for part in parts if bool(PACKAGING_SECTION.match(part)) == packaging]

    if sections(old, packaging=False) == sections(new, packaging=False):
        return None
    return "\n\n".join(sections(new, packaging=True) + sections(old, packaging=False)) + "\n"
