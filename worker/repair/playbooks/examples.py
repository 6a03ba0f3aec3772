"""Checks that a rule does to its example what the example shows, and nothing else. No release is installed."""

import difflib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from worker.repair.playbooks.book import Playbook, Rule
from worker.repair.playbooks.rules import Codebase

STRANGER = "lookalike_"


@dataclass(frozen=True)
class Texts:
    contents: Mapping[str, bytes]

    @property
    def paths(self) -> list[str]:
        return sorted(self.contents)

    def read(self, path: str) -> bytes:
        return self.contents[path]

    def __contains__(self, path: str) -> bool:
        return path in self.contents


def rewritten(book: Playbook, rule: Rule, source: bytes, used: set[str] | None = None) -> bytes:
    """One file through one rule. Its comments stand in for the errors, which a few transforms read."""
    path = rule.example_path
    files = Texts({"given.py": book.given.encode(), path: source})
    comments = b"\n".join(re.findall(rb"#.*", source)).decode(errors="replace")
    codebase = Codebase(book, files, book.import_names, {}, comments, set() if used is None else used)
    return codebase.apply(rule, [path]).get(path, source)


def rewrite_faults(book: Playbook, rule: Rule) -> Iterator[str]:
    before, after, used = rule.example_side("-"), rule.example_side("+"), set[str]()
    if before == after:
        yield "Its example has no line marked `-` or `+`."
    if (written := rewritten(book, rule, before.encode(), used).decode()) != after:
        yield f"It does not write what its example shows:\n{_difference(after, written)}"
    elif (again := rewritten(book, rule, after.encode()).decode()) != after:
        yield f"A second pass changes the code again:\n{_difference(after, again)}"
    for line in (each.line for each in rule.rewrites if each.template and each.line not in used):
        yield f"Its example never uses `{line}`."
    if rule.by_convention:
        return
    foreign = book.model_copy(update={"given": _estranged(book, book.given)})
    elsewhere = rule.model_copy(update={"example_path": "other.py"})
    lookalike = _estranged(book, before)
    if (touched := rewritten(foreign, elsewhere, lookalike.encode()).decode()) != lookalike:
        yield f"It changes the same code where another library is meant:\n{_difference(lookalike, touched)}"


def _estranged(book: Playbook, source: str) -> str:
    """The same spellings, imported from elsewhere."""
    names = "|".join(map(re.escape, book.import_names))
    source = re.sub(rf"\bimport ({names})$", rf"import {STRANGER}\1 as \1", source, flags=re.MULTILINE)
    return re.sub(rf"""(\bfrom |^import |["'])({names})""", rf"\1{STRANGER}\2", source, flags=re.MULTILINE)


def _difference(expected: str, found: str) -> str:
    return "".join(list(difflib.unified_diff(expected.splitlines(True), found.splitlines(True), n=0))[2:])
