"""Cuts a changelog or a guide, in Markdown or reStructuredText, into passages that know their release."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from packaging.version import InvalidVersion, Version

NUMBER = r"\d{1,4}(?:\.\d{1,4}){1,3}(?:[.-]?(?:a|b|rc|alpha|beta)\.?\d{1,3})?"
ANY_VERSION = re.compile(rf"(?<![\d.])(?<!python )({NUMBER})(?!\d)", re.IGNORECASE)
LEADING_VERSION = re.compile(rf"[\W_]{{0,4}}(?:(?:version|release|v)\.? ?)?({NUMBER})(?!\d)", re.IGNORECASE)
# Plain-text changelogs start a release with a line such as `[0, 18, 0]: 2023-10-23` or `Version 1.2:`.
BARE_RELEASE = re.compile(rf"(?:\[\d+, \d+, \d+\]|(?:Version |v)?{NUMBER})(?::| ?[(\[-].*|: .{{0,30}})?")
RULE = re.compile(r"([=\-~^\"'`#*+.])\1{2,}")
HASHES = re.compile(r"(#{1,6}) +(\S.*)")
BULLET = re.compile(r" {0,8}(?:[-*+] |\.\. change::)")
MARKUP = re.compile(
    r"""
      \ by\ \[?@[\w-]+(?:\]\(\S+\))?(?:\ in\b)? | \(?(?::(?:pr|issue|ticket|gh):`[^`]*`,?\ ?)+\)?
    | \(?\[\#?\w{1,7}\d\]\([^)\s]*\)\)? | \(?`(?:gh-|\#)\d+\ <[^>]*>`_+[:)]? | \[(?P<label>[^][]*)\]\([^)\s]*\)
    | ={4,}
    | \ ?<?https?://[^\s>]+>? | \.\.\ (?:code(?:-block)?|change)::\ ?\w* | :(?:tags|tickets):.* | :\w+(?::\w+)?:(?=`)
    """,
    re.VERBOSE,
)
FENCE = re.compile(r"\s*(?:```|~~~)[^`~]*")


class Passage(NamedTuple):
    url: str
    heading: str
    text: str  # as it stands in the document
    origin: str = ""  # the file of the release in which we read it; empty if we read `url` itself
    recovered: bool = False

    @property
    def plain(self) -> str:
        """On one line, under its heading, without links and credits. For a prompt: it is no longer a quote."""
        title = "" if LEADING_VERSION.match(self.heading) or " " not in self.heading else f"{self.heading}: "
        text = MARKUP.sub(lambda match: match["label"] or "", title + self.text.lstrip("-+ ").removeprefix("* "))
        return " ".join(text.replace("``", "`").split()).rstrip(" ,(")


class Document(NamedTuple):
    url: str
    text: str
    origin: str = ""
    recovered: bool = False


@dataclass(frozen=True)
class Span:
    """The releases that a bump crosses: after `low`, up to `high`."""

    low: Version
    high: Version

    @classmethod
    def between(cls, old: str, new: str) -> "Span":
        return cls(*sorted([Version(old), Version(new)]))

    def admits(self, version: Version | None) -> bool:
        """Text that names no release counts as current. Notes headed 2.0 also describe its release candidates."""
        return version is None or self.low < version <= Version(self.high.base_version)


def version_in(text: str) -> Version | None:
    """The last one, since a guide from 1.4 to 2.0 is about 2.0."""
    return _version(found[-1]) if (found := ANY_VERSION.findall(text)) else None


def split(document: Document, span: Span) -> list[Passage]:
    passages = []
    for headings, lines in _sections(document.text.splitlines()):
        if span.admits(_release(headings, document.origin.partition(" in ")[0])):
            heading = headings[-1][:120] if headings else ""
            passages += [
                Passage(document.url, heading, block, document.origin, document.recovered) for block in _blocks(lines)
            ]
    return passages


def _release(headings: list[str], path: str) -> Version | None:
    """A heading that starts with a version says most; failing that the outermost mention, then the file's name."""
    headings = [re.sub(r"^\[(\d+), (\d+), (\d+)\]", r"\1.\2.\3", heading) for heading in headings]
    leading = (_version(match[1]) for heading in reversed(headings) if (match := LEADING_VERSION.match(heading)))
    return next(filter(None, [*leading, *map(version_in, [*headings, path])]), None)


def _version(text: str) -> Version | None:
    try:
        return Version(text)
    except InvalidVersion:
        return None


def _sections(lines: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    """Each run of lines with the headings above it, outermost first."""
    styles: list[str] = []
    headings: list[str] = []
    body: list[str] = []
    fenced = False
    for index, line in enumerate(lines):
        fenced ^= bool(FENCE.fullmatch(line)) and not _underlines(lines, index)
        if not fenced and (found := _heading(lines, index)):
            yield headings, body
            style, title = found
            depth = next((n for n, outer in enumerate(styles) if _closes(style, outer)), len(styles))
            styles, headings, body = [*styles[:depth], style], [*headings[:depth], title], []
        elif fenced or not RULE.fullmatch(line.rstrip()) or FENCE.fullmatch(line):
            body += [] if _underlines(lines, index) else [line]
    yield headings, body


def _closes(style: str, outer: str) -> bool:
    return style == outer or (style.isdigit() and outer.isdigit() and style < outer)


def _heading(lines: list[str], index: int) -> tuple[str, str] | None:
    """Its style and its title."""
    line = lines[index].rstrip()
    if match := HASHES.fullmatch(line):
        return str(len(match[1])), match[2]
    if index + 1 < len(lines) and _underlines(lines, index + 1):
        overlined = index > 0 and lines[index - 1] == lines[index + 1]
        return lines[index + 1][0] * (1 + overlined), line.strip()
    return ("bare", line) if len(line) < 60 and BARE_RELEASE.fullmatch(line) else None


def _underlines(lines: list[str], index: int) -> bool:
    rule = lines[index].rstrip()
    if not index or not RULE.fullmatch(rule):
        return False
    title = lines[index - 1].strip()
    above = lines[index - 2].strip() if index > 1 else ""
    stands_alone = not above or above == rule or above.startswith(".. ")
    return bool(title) and stands_alone and (len(rule) > 3 or rule[0] in "=-")


def _blocks(lines: list[str]) -> Iterator[str]:
    """A list item or a paragraph, with the code and indented text that follow it."""
    block: list[str] = []
    fenced = False
    for line in lines:
        is_fence = bool(FENCE.fullmatch(line))
        after_gap = bool(block) and not block[-1].strip()
        paragraph = after_gap and line[:1].strip() and not line.startswith(".. code")
        if not fenced and not is_fence and (paragraph or BULLET.match(line)):
            if text := "\n".join(block).strip():
                yield text
            block = []
        fenced ^= is_fence
        block.append(line)
    if text := "\n".join(block).strip():
        yield text
