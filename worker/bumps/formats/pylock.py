"""pylock.toml, the standard lock of PEP 751."""

import re
from dataclasses import replace

from packaging.utils import canonicalize_name

from worker.bumps.formats.document import Document, Table
from worker.bumps.lock import Lock, Locked
from worker.bumps.markers import checked
from worker.bumps.model import MAIN, Dependency, exactly, extra, group, in_subdirectory, located
from worker.bumps.paths import folder_of, join

SELECTOR = re.compile(r"""["']([\w.-]+)["'] (not )?in (extras|dependency_groups)""")


def read(path: str, text: str) -> Lock:
    document, folder = Document(path, text), folder_of(path)
    lock, roots = Lock(path), []
    with document.near("default-groups"):
        defaults = {group(name) for name in document.root.get("default-groups", ())}
    for table in document.packages("packages", proof="lock-version"):
        with document.near(f'\nname = "{table["name"]}"'):
            package = _package(table, folder)
            lock.packages.append(package)
            marker = table.get("marker", "")
            for section in [MAIN, *(_section(selector) for selector in SELECTOR.finditer(marker))]:
                root = package.dependency.only_if(checked(_marker_in(marker, section)))
                roots.append(replace(root, section=MAIN if section in defaults else section))
            local = (a["path"] for a in table.get("wheels", ()) if "path" in a)
            lock.find_links = sorted({*lock.find_links, *(folder_of(join(folder, wheel)) for wheel in local)})
    lock.roots = roots
    return lock


def _section(selector: re.Match[str]) -> str:
    return extra(selector[1]) if selector[3] == "extras" else group(selector[1])


def _marker_in(marker: str, section: str) -> str:
    """The marker as it reads when this one extra or group is chosen."""
    return SELECTOR.sub(
        lambda s: "os_name != ''" if (_section(s) == section) != bool(s[2]) else "os_name == ''", marker
    )


def _package(table: Table, folder: str) -> Locked:
    artifacts = [*table.get("wheels", ()), *(table[key] for key in ("sdist", "archive") if key in table)]
    hashes = tuple(f"{kind}:{value}" for artifact in artifacts for kind, value in artifact.get("hashes", {}).items())
    found = Dependency(canonicalize_name(table["name"]), exactly(table.get("version", "")), hashes=hashes)
    names = [artifact[key] for artifact in artifacts for key in ("name", "url", "path") if key in artifact]
    if vcs := table.get("vcs"):
        address = f"{vcs['type']}+{vcs.get('url') or vcs['path']}@{vcs['commit-id']}"
        found = replace(found, url=address + in_subdirectory(vcs.get("subdirectory")))
    elif source := table.get("directory") or table.get("archive"):
        found = located(
            found, (source.get("url") or source["path"]) + in_subdirectory(source.get("subdirectory")), folder
        )
    elif not found.pin:
        found = replace(found, specifier=located(found, names[0], folder).specifier)
    return Locked(found, artifacts=names)
