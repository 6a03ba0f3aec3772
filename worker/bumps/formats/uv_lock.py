"""uv.lock. Its roots are the workspace's members, with their extras and groups."""

import re
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

from packaging.utils import canonicalize_name

from worker.bumps.formats.document import Document, Table
from worker.bumps.lock import Lock, Locked
from worker.bumps.markers import checked
from worker.bumps.model import MAIN, Dependency, exactly, extra, git_url, group, in_subdirectory, located
from worker.bumps.paths import folder_of, join

# Where groups exclude each other, uv marks edges with made-up extras. The version on the edge decides for us.
CONFLICT_CLAUSE = re.compile(r"extra [!=]= '(extra|group|project)-\d+-[^']*'")


def read(path: str, text: str) -> Lock:
    document, folder = Document(path, text), folder_of(path)
    lock, roots = Lock(path), []
    members = document.table("manifest").get("members", ())
    for table in document.packages("package", proof="requires-python"):
        with document.near(f'\nname = "{table["name"]}"'):
            package = _package(table, folder)
            lock.packages.append(package)
            if package.dependency.path == folder or table["name"] in members:
                roots += [Dependency(package.dependency.name), *(n for n in package.needs if n.section != MAIN)]
            registry = table.get("source", {}).get("registry", "://")
            if "://" not in registry and join(folder, registry) not in lock.find_links:
                lock.find_links.append(join(folder, registry))
    with document.near("[manifest"):
        for name, edges in document.table("manifest", "dependency-groups").items():
            roots += [_edge(edge, group(name)) for edge in edges]
    lock.roots = roots
    return lock


def _package(table: Table, folder: str) -> Locked:
    source = table.get("source", {})
    artifacts = [*table.get("wheels", ()), *([table["sdist"]] if "sdist" in table else ())]
    version = table["version"] if "registry" in source or not source else table.get("version", "")
    found = Dependency(
        canonicalize_name(table["name"]),
        exactly(version),
        marker=_marker(" or ".join(f"({marker})" for marker in table.get("resolution-markers", ()))),
        hashes=tuple(artifact["hash"] for artifact in artifacts if "hash" in artifact),
    )
    if "git" in source:
        address = urlsplit(source["git"])
        subdirectory = parse_qs(address.query).get("subdirectory", [None])[0]
        found = replace(found, url=git_url(re.split(r"[?#]", source["git"])[0], address.fragment, subdirectory))
    elif place := next((source[k] for k in ("url", "path", "directory", "editable", "virtual") if k in source), None):
        found = located(found, place + in_subdirectory(source.get("subdirectory")), folder)
    sections = {MAIN: table.get("dependencies", ())}
    sections |= {extra(name): edges for name, edges in table.get("optional-dependencies", {}).items()}
    sections |= {group(name): edges for name, edges in table.get("dev-dependencies", {}).items()}
    needs = [_edge(edge, section) for section, edges in sections.items() for edge in edges]
    return Locked(found, needs, [a.get("url") or a.get("path") or a.get("filename", "") for a in artifacts])


def _edge(edge: Table, section: str) -> Dependency:
    extras = frozenset(map(canonicalize_name, edge.get("extra") or edge.get("extras", ())))
    marker = _marker(edge.get("marker", ""))
    return Dependency(
        canonicalize_name(edge["name"]), exactly(edge.get("version", "")), extras, marker, section=section
    )


def _marker(written: str) -> str:
    # A clause that joins two such extras describes a forbidden mix, so it never holds.
    written = re.sub(r"extra == '[^']*' and extra == '[^']*'", "os_name == ''", written)
    return checked(CONFLICT_CLAUSE.sub("os_name != ''", written))
