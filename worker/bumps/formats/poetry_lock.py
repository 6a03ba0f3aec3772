"""poetry.lock, of any lock version."""

import re
from dataclasses import replace

from packaging.utils import canonicalize_name

from worker.bumps.formats import poetry
from worker.bumps.formats.document import Document, Table
from worker.bumps.lock import Lock, Locked
from worker.bumps.markers import all_of, checked
from worker.bumps.model import MAIN, Dependency, exactly, extra, git_url, in_subdirectory, located
from worker.bumps.paths import folder_of

EXTRA_CLAUSE = re.compile(r"""extra\s*[!=]=\s*["'][^"']*["']""")


def read(path: str, text: str) -> Lock:
    document, lock = Document(path, text), Lock(path)
    older_files = {canonicalize_name(name): files for name, files in document.table("metadata", "files").items()}
    tables = document.packages("package", proof="metadata")
    names = [table["name"] for table in tables]
    for table in tables:
        with document.near(f'\nname = "{table["name"]}"'):
            is_forked = names.count(table["name"]) > 1
            files = table.get("files") or ([] if is_forked else older_files.get(canonicalize_name(table["name"]), []))
            found = replace(_dependency(table, folder_of(path), is_forked), hashes=tuple(f["hash"] for f in files))
            lock.packages.append(Locked(found, _needs(table, folder_of(path)), [f["file"] for f in files]))
    return lock


def _dependency(table: Table, folder: str, is_forked: bool) -> Dependency:
    markers = table.get("markers", "")
    if isinstance(markers, dict):
        is_everywhere = set(table.get("groups", ())) - set(markers)
        markers = "" if is_everywhere else " or ".join(f"({marker})" for marker in markers.values())
    # The walk settles which extras are wanted.
    marker = EXTRA_CLAUSE.sub("os_name != ''", markers)
    if is_forked:
        marker = all_of(marker, poetry.python_marker(table.get("python-versions", "*")))
    found = Dependency(canonicalize_name(table["name"]), exactly(table["version"]), marker=checked(marker))
    source = table.get("source", {})
    if source.get("type") == "git":
        commit = source.get("resolved_reference") or source.get("reference")
        return replace(found, url=git_url(source["url"], commit, source.get("subdirectory")))
    if source.get("type") in ("directory", "file", "url"):
        return located(found, source["url"] + in_subdirectory(source.get("subdirectory")), folder)
    return found


def _needs(table: Table, folder: str) -> list[Dependency]:
    extras = {
        extra(name): {canonicalize_name(re.split(r"[^\w.-]", entry)[0]) for entry in entries}
        for name, entries in table.get("extras", {}).items()
    }
    needs = []
    for name, value in table.get("dependencies", {}).items():
        for choice in value if isinstance(value, list) else [value]:
            (need,) = poetry.dependencies(name, _without_range(choice), folder, MAIN)
            if isinstance(choice, dict) and (choice.get("optional") or "extra ==" in need.marker):
                needs += [replace(need, section=section) for section, held in extras.items() if need.name in held]
            else:
                needs.append(need)
    return needs


def _without_range(choice: str | Table) -> str | Table:
    """Old packages publish ranges that no parser takes any more. The lock has settled them, so they may go."""
    try:
        poetry.specifier(choice if isinstance(choice, str) else choice.get("version", "*"))
    except ValueError:
        return "*" if isinstance(choice, str) else choice | {"version": "*"}
    return choice
