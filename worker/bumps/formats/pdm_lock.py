"""pdm.lock, which lists a package once more for each set of its extras."""

from dataclasses import replace

from packaging.utils import canonicalize_name

from worker.bumps.formats import requirements
from worker.bumps.formats.document import Document, Table
from worker.bumps.lock import Lock, Locked
from worker.bumps.markers import checked
from worker.bumps.model import MAIN, Dependency, exactly, extra, git_url, located
from worker.bumps.paths import folder_of


def read(path: str, text: str) -> Lock:
    document, folder = Document(path, text), folder_of(path)
    packages: dict[tuple[str, str | None], Locked] = {}
    for table in sorted(document.packages("package", proof="metadata"), key=lambda table: "extras" in table):
        with document.near(f'\nname = "{table["name"]}"'):
            found = _dependency(table, folder)
            names = [file.get("file") or file["url"] for file in table.get("files", ())]
            package = packages.setdefault((found.name, found.pin), Locked(found, artifacts=names))
            for section in [extra(name) for name in table.get("extras", ())] or [MAIN]:
                package.needs += [requirements.parse(need, folder, section) for need in table.get("dependencies", ())]
    return Lock(path, list(packages.values()))


def _dependency(table: Table, folder: str) -> Dependency:
    place = table.get("path") or table.get("url")
    found = Dependency(
        canonicalize_name(table["name"]),
        exactly(table.get("version", "") if place or "git" in table else table["version"]),
        marker=checked(table.get("marker", "")),
        hashes=tuple(file["hash"] for file in table.get("files", ())),
    )
    if "git" in table:
        commit = table.get("revision") or table.get("ref")
        return replace(found, url=git_url(table["git"], commit, table.get("subdirectory")))
    return located(found, place, folder) if place else found
