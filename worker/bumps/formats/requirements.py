"""pip's requirements files, which pip-tools, Rye and every exporter also write."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

from packaging.utils import canonicalize_name

from worker.bumps.markers import checked
from worker.bumps.model import (
    ARCHIVE_SUFFIXES,
    CONSTRAINT,
    MAIN,
    Declarations,
    Dependency,
    Include,
    from_pep508,
    located,
)
from worker.bumps.paths import join
from worker.bumps.text import Unreadable

COMMENT = re.compile(r"(^|\s)#.*")
OPTION = re.compile(r"(--[\w-]+|-\w)[\s=]*(.*)")
NAMED_URL = re.compile(r"[\w.-]+\s*(\[[^\]]*\])?\s*@")
LOCATION = re.compile(r"(?P<address>.+?)(\[(?P<extras>[\w\s,.-]*)\])?(\s*;\s*(?P<marker>.*[<>=\s].*))?")
IGNORED_OPTIONS = {
    "--pre", "--prefer-binary", "--require-hashes", "--no-binary", "--only-binary", "--trusted-host", "--use-feature",
    "--all-releases", "--only-final",
}  # fmt: skip


def read(path: str, text: str) -> Declarations:
    found = Declarations(path)
    for number, line in logical_lines(text):
        try:
            if line.startswith("-"):
                for option in re.split(r"\s+(?=--?[a-z])", line):
                    _add_option(found, option, number)
            else:
                found.dependencies.append(parse(line, home_of(path), line=number))
        except ValueError as error:
            raise Unreadable(path, number, f"`{line[:80]}`: {error}") from error
    return found


def home_of(path: str) -> str:
    """Where pip is run from, and so what a path in this file counts from: above any `requirements/` folder."""
    return re.sub(r"(^|/)(requirements|reqs)[^/]*(/.*)?$", "", posixpath.dirname(path)) or "."


def logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Lines with continuations joined and comments dropped, each with the number of its first line."""
    first, pending = 0, ""
    for number, line in enumerate([*text.splitlines(), ""], 1):
        first = first if pending else number
        line = COMMENT.sub("", line).rstrip()
        pending += line.removesuffix("\\")
        if not line.endswith("\\"):
            if pending.strip():
                yield first, pending.replace("\xa0", " ").strip()
            pending = ""


def parse(text: str, folder: str, section: str = MAIN, line: int = 0) -> Dependency:
    """A requirement as pip takes it: by name, by URL or by path, perhaps with hashes."""
    requirement, *options = re.split(r"\s+(?=--[a-z])", re.sub(r"^(-e|--editable)[\s=]*", "", text.strip()))
    hashes = tuple(re.findall(r"--hash[=\s]+(\w+:\w+)", " ".join(options)))
    start = re.split(r"[\s;\[]", requirement)[0]
    is_location = "/" in start or "\\" in start or start.startswith((".", "file:")) or start.endswith(ARCHIVE_SUFFIXES)
    if is_location and not NAMED_URL.match(requirement):
        return replace(_unnamed(requirement, folder), hashes=hashes, section=section, line=line)
    return replace(from_pep508(requirement, folder, section, line), hashes=hashes)


def _unnamed(requirement: str, folder: str) -> Dependency:
    parts = LOCATION.fullmatch(requirement)
    assert parts
    address, _, fragment = parts["address"].partition("#")
    options = parse_qs(fragment)
    named = from_pep508(options["egg"][0], folder) if "egg" in options else Dependency("")
    kept = "&".join(part for part in fragment.split("&") if part and not part.startswith("egg="))
    extras = named.extras | {canonicalize_name(name) for name in re.findall(r"[\w.-]+", parts["extras"] or "")}
    named = replace(named, extras=extras, marker=checked(parts["marker"] or ""))
    found = located(named, f"{address}#{kept}" if kept else address, folder)
    if found.url and not found.name:
        repository = re.split(r"@|/archive/|/tarball/|/zipball/|/-/", urlsplit(address).path)[0]
        name = posixpath.basename(options.get("subdirectory", [repository])[0].rstrip("/")).removesuffix(".git")
        return replace(found, name=canonicalize_name(name))
    return found


def _add_option(found: Declarations, text: str, line: int) -> None:
    option = OPTION.fullmatch(text)
    name, value = (option[1], re.sub(r"^([\"'])(.*)\1$", r"\2", option[2])) if option else (text, "")
    if name == "--no-index":
        found.no_index = True
    elif name in IGNORED_OPTIONS or name in ("--config-settings", "--hash"):
        pass
    elif not value:
        raise ValueError("this is no option of pip's, or it lacks its value")
    elif name in ("-r", "--requirement", "-c", "--constraint"):
        section = CONSTRAINT if name in ("-c", "--constraint") else MAIN
        found.includes.append(Include(value if "://" in value else join(found.folder, value), line, section))
    elif name in ("-e", "--editable"):
        editable = f"./{value}" if re.fullmatch(r"[\w-]+(\[.*\])?", value) else value
        found.dependencies.append(parse(editable, home_of(found.path), line=line))
    elif name in ("-i", "--index-url"):
        found.index = value
    elif name == "--extra-index-url":
        found.extra_indexes.append(value)
    elif name in ("-f", "--find-links"):
        place = located(Dependency(""), value, found.folder)
        found.find_links.append(place.url or place.path)
    else:
        raise ValueError("this is no option of pip's")
