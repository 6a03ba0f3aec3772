"""The tools of the second stage. Reading and editing touch git trees in memory; running happens in the sandbox."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import ClassVar, Literal

from pydantic import BaseModel, ValidationError

from worker import sources
from worker.install import Install
from worker.repair.model import errors
from worker.repair.model.answers import Edit
from worker.repair.model.code import Code, read_code, span, without_docstrings
from worker.repair.model.draft import Draft, Refused, normalised
from worker.repair.model.endpoint import Message, ToolCall
from worker.repair.model.evidence.excerpts import render
from worker.repair.model.evidence.library import Library
from worker.repair.model.evidence.release import Release
from worker.repair.model.evidence.request import Evidence
from worker.run import CannotVerify

READ_LINES = 600
LONG_DEFINITION_LINES = 125  # of a longer one, such as a class, the docstrings are left out
OUTPUT_CHARACTERS = 3500
MAX_HITS = 40
PYTHON_SECONDS = 60
Side = Literal["repository", "old", "new"]


class Read(BaseModel):
    """Show `path`, `path:10-90`, or a function or class by name; `where` picks the library's old or new release."""

    tool: ClassVar = "read"
    what: str
    where: Side = "repository"


class Search(BaseModel):
    """Find lines that hold a literal text; separate alternatives with |."""

    tool: ClassVar = "search"
    text: str
    where: Side = "repository"


class Replace(BaseModel):
    """Replace text that occurs once in a file, or all occurrences. An empty `search` creates the file."""

    tool: ClassVar = "edit"
    path: str
    search: str
    replace: str
    all: bool = False


class RunTests(BaseModel):
    """Run the lost tests whose id holds `matching`, with your edits."""

    tool: ClassVar = "run_tests"
    matching: str = ""


class RunPython(BaseModel):
    """Run Python in a throwaway copy: with your edits on the new release, or without them on the old."""

    tool: ClassVar = "run_python"
    code: str
    release: Literal["new", "old"] = "new"


class SearchDocs(BaseModel):
    """Search the library's changelog and migration guides for a few words."""

    tool: ClassVar = "search_docs"
    words: str


Request = Read | Search | Replace | RunTests | RunPython | SearchDocs
REQUESTS: dict[str, type[Request]] = {
    kind.tool: kind for kind in (Read, Search, Replace, RunTests, RunPython, SearchDocs)
}


def declarations() -> list[Message]:
    tools = []
    for name, kind in REQUESTS.items():
        schema = kind.model_json_schema()
        fields = {
            field: {key: value for key, value in about.items() if key in ("type", "enum")}
            for field, about in schema["properties"].items()
        }
        parameters = {"type": "object", "properties": fields, "required": schema.get("required", [])}
        tools.append(
            {"type": "function", "function": {"name": name, "description": kind.__doc__, "parameters": parameters}}
        )
    return tools


class Toolbox:
    def __init__(
        self, evidence: Evidence, draft: Draft, libraries: Mapping[str, Library], install: Callable[[], Install]
    ) -> None:
        self._situation = evidence.situation
        self._job = evidence.situation.job
        self._package = evidence.package
        self._library = libraries.get(evidence.package)
        self._shown = evidence.excerpts.shown
        self._draft = draft
        self._install = install

    def answer(self, call: ToolCall) -> str:
        if not (kind := REQUESTS.get(call.function.name)):
            return f"There is no such tool. Use one of: {', '.join(REQUESTS)}."
        try:
            return self._do(kind.model_validate_json(call.function.arguments or "{}"))
        except ValidationError as error:
            return "Bad arguments. " + "; ".join(f"{'.'.join(map(str, e['loc']))} {e['msg']}" for e in error.errors())
        except (Refused, CannotVerify) as error:
            return str(error)

    def show(self, what: str) -> str:
        """From wherever it is found first."""
        side, _, rest = what.partition(" ")
        sides: tuple[Side, ...] = ("old",) if side == "old" and rest else ("repository", "new", "old")
        for where in sides:
            with suppress(Refused):
                return self._read(rest if side in ("old", "new") and rest else what, where)
        return f"Nothing is called {what[:100]}."

    def _do(self, request: Request) -> str:
        match request:
            case Read(where="repository"):
                return self.show(request.what)
            case Read():
                return self._read(request.what, request.where)
            case Search():
                return self._search(request)
            case Replace():
                self._draft.apply(Edit(request.path, request.search, request.replace, request.all))
                return "\n".join(["Done.", *self._draft.syntax_errors()])
            case RunTests():
                return self._run_tests(request.matching)
            case RunPython():
                install = self._job.old if request.release == "old" else self._install()
                result = install.run(["python", "-"], stdin=request.code.encode(), seconds=PYTHON_SECONDS)
                return result.tail(OUTPUT_CHARACTERS) or f"It printed nothing, and ended with status {result.code}."
            case SearchDocs():
                found = sources.passages(self._job, self._package, request.words.split(), limit=4, is_prose=True)
                return "\n".join(f"- {each.plain}" for each in found) or "Nothing found."

    def _read(self, what: str, where: Side) -> str:
        target = re.fullmatch(r"(.*?)(?::(\d{1,7})(?:-(\d{1,7}))?)?", what.strip(), re.DOTALL)
        assert target
        path, code, lines = self._locate(target[1], where)
        if target[2]:
            lines = list(range(int(target[2]), min(len(code.lines), int(target[3] or int(target[2]) + 60)) + 1))
        label = "" if where == "repository" else f" in the {where} release"
        if where == "repository" and (known := self._still_as_shown(path).intersection(lines)):
            lines, label = [line for line in lines if line not in known], ", less the lines that you have above"
        more = f"\n(It goes on from line {lines[READ_LINES]}.)" if len(lines) > READ_LINES else ""
        return f"## {path}{label}\n{render(code, lines[:READ_LINES])}{more}"

    def _still_as_shown(self, path: str) -> set[int]:
        is_unedited = self._draft.tree.entries.get(path) == self._draft.base.entries.get(path)
        return self._shown.get(path, set()) if is_unedited else set()

    def _locate(self, what: str, where: Side) -> tuple[str, Code, list[int]]:
        if where != "repository":
            release = self._release(where)
            if (path := release.module(what) or what) in release.sources:
                code = release.code(path)
                return path, code, [line for node in code.module.body for line in without_docstrings(node)]
            if found := release.find(what):
                is_long = len(span(found.node)) > LONG_DEFINITION_LINES
                return found.path, found.code, without_docstrings(found.node, 3 if is_long else 60)
        elif (path := normalised(what, self._draft.tree)) in self._draft.tree:
            code = read_code(self._draft.read(path))
            return path, code, list(range(1, len(code.lines) + 1))
        elif not (self._library and self._library.holds(what)):
            for path, code in self._files(where, ".py", what.rpartition(".")[2]):
                dotted = path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
                for name, node in code.definitions.items():
                    if f".{dotted}.{name}".endswith(f".{what}") or what.endswith(f".{name}"):
                        return path, code, without_docstrings(node)
        raise Refused(f"Nothing is called {what[:100]} there.")

    def _search(self, request: Search) -> str:
        texts = [text for text in request.text.split("|") if text.strip()]
        hits = [
            (not path.endswith(".py"), f"{path}:{number}: {line.strip()[:160]}")
            for path, code in self._files(request.where, "", *texts)
            for number, line in enumerate(code.lines, 1)
            if any(text in line for text in texts)
        ]
        rows = [row for _, row in sorted(hits, key=lambda hit: hit[0])]
        more = [f"(and {len(rows) - MAX_HITS} more)"] if len(rows) > MAX_HITS else []
        return "\n".join(rows[:MAX_HITS] + more) or "Nothing found."

    def _files(self, where: Side, suffix: str, *holding: str) -> Iterator[tuple[str, Code]]:
        own = where == "repository"
        for path in self._draft.tree.paths if own else self._release(where).sources:
            with suppress(Refused):
                if path.endswith(suffix):
                    content = self._draft.read(path) if own else self._release(where).sources[path]
                    if any(text.encode() in content for text in holding):
                        yield path, read_code(content)

    def _release(self, where: Side) -> Release:
        if not self._library or not (release := self._library.old if where == "old" else self._library.new):
            raise Refused(f"The library has no {where} release.")
        return release

    def _run_tests(self, matching: str) -> str:
        lost = [test for test in self._situation.lost if matching in test]
        if not (tests := lost or [test for test in sorted(self._job.suite.before.passed) if matching in test]):
            return "No test that passed before the bump has such an id."
        install = self._install()
        report = self._job.suite.run(install, only=tests)
        failing = {test: report.failure_of(test) for test in self._job.suite.lost(report, among=tests)}
        return f"{len(failing)} of these {len(tests)} tests fail.\n{errors.distinct_errors(failing, install)}".strip()
