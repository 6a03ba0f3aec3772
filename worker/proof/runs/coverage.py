"""The coverage gate: a passing test ran each changed statement to its end, with every changed part of it."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field

from worker.impact.source.modules import COMPREHENSIONS, FunctionNode
from worker.proof.doubts import Doubt, Name
from worker.proof.fix import Fix
from worker.proof.roles import is_test_file
from worker.proof.runs.inside.observer import MOCK
from worker.proof.runs.observation import Observation
from worker.proof.source.statements import Step, is_import_fallback, shorten


@dataclass
class Duty:
    """What must have run for one statement to count as covered."""

    step: Step
    parts: list[ast.AST] = field(default_factory=list)  # that the statement can run without
    calls: list[ast.Call] = field(default_factory=list)  # which a mock may answer
    handed: list[ast.AST] = field(default_factory=list)  # names of the library that are passed on, not called
    body: Step | None = None  # of a function whose header changed


class Gate:
    def __init__(self, fix: Fix, broken: list[Step], seen: Observation) -> None:
        """`broken` are the statements that the bump broke and the fix left as they were."""
        self.fix = fix
        self.seen = seen
        self.duties: list[Duty] = []
        for revision in fix.edits:
            known = {ast.dump(node) for step in revision.removed for node in step.nodes if isinstance(node, ast.expr)}
            # The same text can mean something else, when an import binds another thing to its name.
            texts = {ast.dump(step.node) for step in revision.removed}
            moved = [new for old, new in revision.kept if old.guards != new.guards]
            for step in (*revision.added, *moved):
                self._require(step, set() if ast.dump(step.node) in texts else known)
        for step, _, name in fix.rehomed:
            if self._is_stranger(name):
                self._require(step, set())
        for step in broken:
            self._require(step, set())

    def doubts(self) -> list[Doubt]:
        gaps = ((duty.step, next(self._gaps(duty), "")) for duty in self.duties)
        return [self.fix.doubt(Name.COVERAGE, step, gap) for step, gap in gaps if gap]

    def witness(self, steps: list[Step]) -> str:
        """A passing test that ran one of them, or "" if they ran on import."""
        tests = (test for step in steps for test in self.seen.by_test("ran", step.node))
        return next((test for test in tests if test and not test.endswith(".py")), "")

    def _is_stranger(self, dotted: str) -> bool:
        """A name that now comes from another package, which the old release did not take it from."""
        package, word = dotted.partition(".")[0], dotted.rpartition(".")[2]
        return not self.fix.is_library(dotted) and not any(
            package in line for line in self.fix.old_release.lines_with(word)
        )

    def _require(self, step: Step, known: set[str]) -> None:
        module = step.scope.module
        is_future = isinstance(step.node, ast.ImportFrom) and step.node.module == "__future__"
        if is_future or isinstance(step.node, ast.Global | ast.Nonlocal) or is_import_fallback(module, step.node):
            if isinstance(step.node, ast.Try) and step.scope.steps[-1] is not step:
                self._want(Duty(step))
            return
        fresh = [node for node in step.evaluated if ast.dump(node) not in known]
        duty = Duty(step)
        duty.parts = [node for node in fresh if _is_optional(step, node) and not isinstance(node, ast.Constant)]
        duty.calls = [node for node in fresh if isinstance(node, ast.Call)]
        duty.handed = [node for node in fresh if self.fix.is_library(step.dotted(node)) and _is_handed_on(step, node)]
        if isinstance(step.node, FunctionNode) and len(step.scope.steps) > 1:
            duty.body = step.scope.steps[1]
        self._want(duty)

    def _want(self, duty: Duty) -> None:
        module = duty.step.scope.module
        self.duties.append(duty)
        self.seen.want("steps", module, duty.step.node)
        for node in (*duty.parts, *duty.handed):
            self.seen.want("values", module, node)
        for call in duty.calls:
            self.seen.want("calls", module, call)
        if duty.body:
            self.seen.want("functions", module, duty.step.node)

    def _gaps(self, duty: Duty) -> Iterator[str]:
        seen, step = self.seen.seen, duty.step
        if not seen("ran", step.node):
            began = any(seen("call", call) for call in duty.calls)
            yield f"No passing test runs `{step.text}`{' without an error' if began else ''}."
        if duty.body and not seen("outcome", step.node):
            yield f"No passing test calls `{step.scope.own_name}`."
        for part in duty.parts:
            if not seen("value", part):
                yield f"The line runs, but no passing test reaches its part `{shorten(part)}`."
        for call in duty.calls:
            origins = {str(each.get("origin")) for each in seen("call", call)}
            if origins and all(_is_stand_in(origin) for origin in origins) and self._may_be_library(step, call):
                yield f"The tests run `{shorten(call.func)}` only against a mock, never against the new release."
        for name in duty.handed:
            if any(each.get("callable") for each in seen("value", name)) and not seen("entered", name):
                yield f"`{shorten(name)}` is passed on, but no passing test calls it."

    def _may_be_library(self, step: Step, call: ast.Call) -> bool:
        if dotted := step.dotted(call.func):
            return self.fix.is_library(dotted)
        return isinstance(call.func, ast.Attribute) and call.func.attr in self.fix.new_release


def _is_optional(step: Step, node: ast.AST) -> bool:
    match parent := step.parent(node):
        case ast.IfExp():
            return node is not parent.test
        case ast.BoolOp():
            return node is not parent.values[0]
        case ast.Compare():
            return node in parent.comparators[1:]
        case ast.Assert():
            return node is parent.msg
        case ast.comprehension():
            holder = step.parent(parent)
            return isinstance(holder, COMPREHENSIONS) and node is not holder.generators[0].iter
    return isinstance(parent, (ast.Lambda, *COMPREHENSIONS))


def _is_handed_on(step: Step, node: ast.AST) -> bool:
    parent = step.parent(node)
    is_called = step.is_called(node) or node in getattr(parent, "decorator_list", [])
    return not is_called and not isinstance(parent, ast.Attribute)


def _is_stand_in(origin: str) -> bool:
    return origin == MOCK or (origin.startswith("/src/") and is_test_file(origin.removeprefix("/src/")))
