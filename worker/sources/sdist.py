"""The changelogs and guides inside a source archive. They are read in memory and nothing is unpacked."""

import posixpath
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from worker.sources.links import ABOUT_CHANGES, Links
from worker.sources.passage import Document, Span, version_in

MAX_FILE_BYTES = 2 << 20
MAX_TEXT_BYTES = 16 << 20
MAX_ARCHIVE_BYTES = 1 << 30
MAX_MEMBERS = 100_000
# zipfile raises RuntimeError for a member that is encrypted, or compressed in a way that it does not know.
DAMAGE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError)
TEXT_SUFFIXES = ("", ".md", ".rst", ".txt", ".markdown")
# What a package bundles has changelogs too, but they speak of other software.
FOREIGN = re.compile(r"(^|/)(\.[^/]*|_?vendor[^/]*|third.?party|extern(al)?|subprojects|deps|node_modules|tests?)/")
NOT_FOR_USERS = re.compile(r"releasing|exchange|reporting|supporting|importing|exporting|contribut|(^|/)dev/", re.I)
GUIDE = re.compile(r"migrat|upgrad|deprecat|porting", re.IGNORECASE)


def documents(archive: Path, links: Links, span: Span, fallback_url: str) -> list[Document]:
    found, size = [], 0
    with suppress(*DAMAGE):  # keep what came before
        for path, content in _members(archive, lambda path: _is_guidance(path, span)):
            if (size := size + len(content)) > MAX_TEXT_BYTES:
                break
            url = (links.docs if GUIDE.search(path) else links.changes) or fallback_url
            found.append(Document(url, content.decode("utf-8-sig", errors="replace"), f"{path} in {archive.name}"))
    return sorted(found, key=lambda document: (not GUIDE.search(document.origin), document.origin))


def _is_guidance(path: str, span: Span) -> bool:
    in_place = "/" not in path or path.lower().startswith(("doc", "change", "release"))
    return (
        in_place
        and posixpath.splitext(path)[1].lower() in TEXT_SUFFIXES
        and bool(ABOUT_CHANGES.search(path))
        and not FOREIGN.search(path)
        and not NOT_FOR_USERS.search(path)
        and span.admits(version_in(path))
    )


def _members(archive: Path, wanted: Callable[[str], bool]) -> Iterator[tuple[str, bytes]]:
    """Paths count from the archive's single top folder."""
    if archive.suffix == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            for item in zipped.infolist()[:MAX_MEMBERS]:
                path = item.filename.partition("/")[2]
                if item.file_size <= MAX_FILE_BYTES and wanted(path):
                    yield path, zipped.read(item)
        return
    with tarfile.open(archive) as tar:
        for count, member in enumerate(tar):
            if count > MAX_MEMBERS or member.offset_data + member.size > MAX_ARCHIVE_BYTES:
                return
            path = member.name.partition("/")[2]
            if member.isfile() and member.size <= MAX_FILE_BYTES and wanted(path) and (file := tar.extractfile(member)):
                yield path, file.read()
