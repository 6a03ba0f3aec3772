"""Findings from failed tests: the repository's last line before each error, and what the error says is wrong."""

import ast
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

from worker.impact.findings import Finding, Kind
from worker.impact.libraries import Libraries
from worker.impact.scanner import scan
from worker.impact.source.flow import Flow
from worker.impact.source.modules import Module, last_name
from worker.impact.source.project import Project
from worker.impact.source.values import refs
from worker.install import Install
from worker.job import Job
from worker.testing.results import Failure, Frame

NOT_ERRORS = ("AssertionError", "Failed", "Checker")  # these mark where a wrong result was seen, not where it arose
QUOTED = r"""['"`](?P<keyword>\w+)['"`]"""
CALLED = r"(?P<symbol>[\w.]+)\(\) "
ERRORS: list[tuple[Kind, str]] = [
    ("module", r"No module named '(?P<symbol>[\w.]+)'"),
    ("name", r"cannot import name '(?P<name>\w+)' from '(?P<symbol>[\w.]+)'"),
    ("name", r"module '(?P<symbol>[\w.]+)' has no attribute '(?P<name>\w+)'"),
    ("attribute", r"'(?P<symbol>[\w.]+)' (object )?has no attribute '(?P<name>\w+)'"),
    ("keyword", rf"{CALLED}got an unexpected keyword argument {QUOTED}"),
    ("arguments", rf"{CALLED}(missing \d+ required [\w -]+:|got multiple values for argument) {QUOTED}"),
    ("arguments", rf"{CALLED}takes .* given"),
]


def from_failures(job: Job, install: Install, failures: Mapping[str, Failure | None]) -> list[Finding]:
    """Where the scan already names the fault, its own finding is given, so that the two fold into one cause."""
    reader = _Reader(job, install)
    found: dict[object, Finding] = {}
    for failure in filter(None, failures.values()):
        own = [frame for frame in failure.frames if frame.place == "repository" and frame.path in install.tree]
        if own and failure.kind.rpartition(".")[2] not in NOT_ERRORS:
            place = own[-1].path, own[-1].line, failure.kind
            found[place] = found.get(place) or reader.finding(failure, own[-1])
    return list(dict.fromkeys(found.values()))


class _Reader:
    def __init__(self, job: Job, install: Install) -> None:
        self._job = job
        self._install = install

    @cached_property
    def _scanned(self) -> list[Finding]:
        return [each for each in scan(self._job, self._install) if each.blocking]

    @cached_property
    def _libraries(self) -> Libraries:
        return Libraries(self._job.old, self._install)

    @cached_property
    def _flow(self) -> Flow:
        return Flow(Project(self._install.tree, self._libraries.import_names), ())

    def finding(self, failure: Failure, frame: Frame) -> Finding:
        error = f"{failure.kind}: {' '.join(failure.message.split())}"[:600]
        module = self._flow.project.module(frame.path)
        nodes = _nodes_at(module, frame.line) if module else []
        lines = {frame.line, *(module.position(node)[0] for node in nodes if module)}
        for each in self._scanned:
            if each.path == frame.path and each.line in lines and _explains(each, error):
                return each
        inside = failure.frames[len(failure.frames) - failure.frames[::-1].index(frame) :]
        through = [each.path.removesuffix(".py").replace("/", ".") for each in inside[::-1] if each.place == "package"]
        named = [ref for node in nodes if module for ref in refs(self._flow.values(module, node))]
        involved = [*through, *self._libraries.named_in(error), *(ref.module for ref in named)]
        package = self._libraries.culprit("", involved) if self._libraries.changed else ""
        finding = Finding(frame.path, frame.line, "raises", package, "", error, True, error=error)
        kind, said = next(((k, m.groupdict()) for k, text in ERRORS if (m := re.search(text, error))), (None, {}))
        # An error deep inside a library is about the library's own line, not about ours.
        if not kind or len(inside) > (kind in ("keyword", "arguments")):
            return finding
        symbol = ".".join(filter(None, (said["symbol"].removesuffix(".__init__"), said.get("name"))))
        if kind not in ("module", "name"):
            ending = f".{symbol.rpartition('.')[2]}"
            symbol = next((ref.spelled for ref in named if ref.spelled.endswith(ending)), symbol)
        return replace(finding, kind=kind, symbol=symbol, keyword=said.get("keyword", ""))


def _nodes_at(module: Module, line: int) -> list[ast.AST]:
    """The parts of the expressions and imports that start on a line, however far they run on."""
    starts = [node for node in module.parents if getattr(node, "lineno", 0) == line]
    whole = [node for node in starts if isinstance(node, ast.expr | ast.Import | ast.ImportFrom)]
    parts = (part for node in whole for part in ast.walk(node))
    return [part for part in dict.fromkeys(parts) if last_name(part) or isinstance(part, ast.alias | ast.keyword)]


def _explains(finding: Finding, error: str) -> bool:
    word = finding.keyword or finding.symbol.rpartition(".")[2]
    return finding.error[:80] == error[:80] or bool(word and re.search(rf"\b{re.escape(word)}\b", error))
