"""Pipfile and Pipfile.lock. Every category but the main one is taken as a group."""

from dataclasses import replace
from typing import Any

from worker.bumps.formats import poetry
from worker.bumps.formats.document import Document
from worker.bumps.lock import Lock, Locked
from worker.bumps.markers import checked
from worker.bumps.model import MAIN, Declarations, Dependency, group
from worker.bumps.paths import folder_of
from worker.bumps.text import Unreadable

SECTIONS = {"packages": MAIN, "default": MAIN, "dev-packages": group("dev"), "develop": group("dev")}
NOT_CATEGORIES = ("_meta", "source", "requires", "scripts", "pipenv")
MARKER_KEYS = ("sys_platform", "platform_system", "platform_machine", "os_name", "python_version")


def read(path: str, text: str) -> Declarations:
    document = Document(path, text)
    found = Declarations(path, _dependencies(document))
    if python := document.table("requires").get("python_version"):
        found.requires_python = f"=={python}.*"
    with document.near("source"):
        found.index, *found.extra_indexes = [source["url"] for source in document.root.get("source", ())] or [None]
    return found


def read_lock(path: str, text: str) -> Lock:
    document = Document(path, text)
    if not isinstance(document.root, dict) or not {"_meta", "default"} & set(document.root):
        raise Unreadable(path, 1, "it has neither `_meta` nor `default`, so it is not a whole lock")
    roots = _dependencies(document)
    lock = Lock(path, [Locked(replace(root, marker="")) for root in roots], roots)
    with document.near("sources"):
        lock.index, *lock.extra_indexes = [s["url"] for s in document.table("_meta").get("sources", ())] or [None]
    return lock


def _dependencies(document: Document) -> list[Dependency]:
    found = []
    for category in document.root:
        if category in NOT_CATEGORIES:
            continue
        for name, value in document.table(category).items():
            with document.near(name):
                found.append(
                    _dependency(name, value, folder_of(document.path), SECTIONS.get(category) or group(category))
                )
    return found


def _dependency(name: str, value: Any, folder: str, section: str) -> Dependency:
    # Pipenv's tables are a subset of Poetry's, but for markers that are keys of their own.
    (found,) = poetry.dependencies(name, value, folder, section)
    table = value if isinstance(value, dict) else {}
    for key in MARKER_KEYS:
        if key in table:
            found = found.only_if(checked(f"{key} {table[key]}"))
    return replace(found, hashes=tuple(table.get("hashes", ())))
