"""Asks an environment's own interpreter what its libraries have and accept."""

import json
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import ValidationError

import sandbox
from worker.impact.findings import Kind
from worker.impact.memory import Memory
from worker.impact.source.uses import Question
from worker.install import Install
from worker.run import CannotVerify, Log, Record

SCRIPTS = {f"/scan/{path.name}": path.read_bytes() for path in sorted(Path(__file__).parent.glob("inside/*.py"))}
MAX_CRASHES = 8


class Problem(Record):
    kind: Kind
    error: str
    keyword: str = ""
    certain: bool = True  # it holds whatever the program has set up by then


class Answer(Record):
    """`unreached`: an earlier step is absent. `unloadable`: the module wants configuring before it is imported."""

    state: Literal["present", "absent", "unknown", "unreached", "unloadable"]
    symbol: str = ""
    exact: bool = True
    member: Literal["method", "property", "value", ""] = ""  # "value": a property that gives nothing callable
    problems: list[Problem] = []
    warning: str = ""
    warned_of: str = ""  # the keyword that the warning is about
    loose: list[str] = []  # keywords that the signature does not name
    modules: list[str] = []  # where the object or its error comes from, innermost first
    parameters: list[tuple[str, int, bool]] | None = None  # name, `inspect` kind, whether it has a default
    abstract: list[str] = []
    methods: list[str] = []  # of a base class
    ancestry: list[str] = []  # the names of a method's class and of its bases


class Probe:
    """Remembers its answers, which depend on the environment alone."""

    def __init__(self, install: Install, own_names: Collection[str], memory: Memory) -> None:
        self.answers: dict[Question, Answer] = {}
        self._install = install
        self._own_names = sorted(own_names)
        self._memory = memory
        self._key = "answers", install.environment.name, sorted(install.recipe.variables.items()), self._own_names

    def ask(self, questions: Iterable[Question]) -> None:
        wanted = {question.label: question for question in questions if question not in self.answers}

        def make(labels: list[str]) -> dict[str, Any]:
            self._ask(wanted[label] for label in labels)
            return {label: self.answers[wanted[label]].model_dump(exclude_defaults=True) for label in labels}

        if wanted:
            kept = self._memory.table(self._key, wanted, make)
            self.answers |= {question: Answer(**kept[label]) for label, question in wanted.items()}

    def _ask(self, questions: Iterable[Question]) -> None:
        # Modules load first and calls come last, since a tried call may disturb its library.
        pending = sorted(
            questions,
            key=lambda each: (bool(each.call), bool(each.ref.steps), each.ref, each.call or ()),
        )
        crashes = 0
        while pending:
            result = self._run(pending)
            answers = _answers(result)
            self.answers.update(zip(pending, answers, strict=False))
            if pending := pending[len(answers) :]:
                crashes += 1
                if crashes > MAX_CRASHES:
                    raise failure("probe of the libraries' names", result)
                self._note_crash(pending[0], pending[1:], result.code)
                pending = [question for question in pending if question not in self.answers]

    def _note_crash(self, culprit: Question, others: list[Question], code: int) -> None:
        if culprit.call or culprit.ref.steps:
            self.answers[culprit] = Answer(state="unknown")
            return
        problem = Problem(kind="raises", error=f"Importing it ends the interpreter with status {code}.")
        self.answers[culprit] = Answer(state="absent", problems=[problem])
        for other in others:
            if f"{other.ref.module}.".startswith(f"{culprit.ref.module}."):
                is_import = not other.call and not other.ref.steps
                self.answers[other] = self.answers[culprit] if is_import else Answer(state="unreached")

    def _run(self, questions: list[Question]) -> sandbox.Result:
        listed = [(each.ref.module, each.ref.steps, each.call) for each in questions]
        return run_script(self._install, "probe", {"own": self._own_names, "questions": listed})


class Sides(NamedTuple):
    old: Probe
    new: Probe


def run_script(install: Install, name: str, request: Any, read_only: dict[str, Path] | None = None) -> sandbox.Result:
    command = ["python", f"/scan/greenbump_{name}.py"]
    stdin = json.dumps(request).encode()
    return install.run(command, stdin=stdin, contents=SCRIPTS, read_only=read_only, source=False)


def failure(what: str, result: sandbox.Result) -> CannotVerify:
    ending = f"was stopped at {result.stopped}" if result.stopped else f"ended with status {result.code}"
    message = f"The {what} {ending}, so lines that no test reaches are unchecked. Read its log, then run again."
    return CannotVerify(message, Log(title="Impact scan", command=what, excerpt=result.tail()))


def _answers(result: sandbox.Result) -> list[Answer]:
    _, started, lines = result.stdout.partition("{}\n")
    try:
        if started and not result.stopped:
            return [Answer.model_validate_json(line) for line in lines.split("\n")[:-1]]
    except ValidationError:
        pass
    raise failure("probe of the libraries' names", result)
