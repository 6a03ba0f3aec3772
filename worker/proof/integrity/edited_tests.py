"""A fix's edits to tests. Each asks for review, and one that makes a test demand less fails outright."""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace

from worker.impact.source.modules import last_name, spelling
from worker.proof.doubts import Doubt, Name
from worker.proof.fix import Fix
from worker.proof.hunks import Hunk, text_of
from worker.proof.source.revisions import Revision
from worker.proof.source.statements import Step, shorten

EXACT, PARTIAL, LOOSE, EMPTY = 3, 2, 1, 0  # how much an assertion demands
OPERATOR_STRENGTHS = {ast.Eq: EXACT, ast.Is: EXACT, ast.NotEq: LOOSE, ast.IsNot: LOOSE}
EXPECTING = re.compile(r"assert\w*|raises|warns|fail|deprecated_call")
EXACT_METHODS = re.compile(r"assert_?(\w*[eE]quals?|Is|IsNone|called_(once_)?with|has_calls|not_called)")
LOOSE_METHODS = re.compile(r"assert_?(True|False|Not\w+|IsNot\w*|IsInstance|called|called_once|)")
MAX_SHOWN = 400


def edited_test_doubts(fix: Fix) -> Iterator[Doubt]:
    for revision in (each for each in fix.revisions if fix.is_test(each.path) and each.is_edited):
        yield from _weakenings(fix, revision)
    for hunk in fix.hunks:
        if fix.is_test(hunk.path) or _touches_doctest(fix, hunk):
            expectation = _expectation(fix, hunk)
            edits = "It edits a test, and a test cannot vouch for its own change."
            text = "It changes what a test expects." if expectation else edits
            yield Doubt(Name.TESTS, hunk.path, hunk.new.start, text, expectation=expectation)


def _weakenings(fix: Fix, revision: Revision) -> Iterator[Doubt]:
    def fault(step: Step, text: str) -> Doubt:
        return fix.doubt(Name.TESTS, step, text, fault=True)

    old, new, name = revision.old, revision.new, revision.scope.own_name or revision.path
    if not old:
        return
    if not new:
        if name.lower().startswith("test"):
            yield fault(old.steps[0], f"It deletes the test `{name}`.")
        return
    before, after = (
        sorted((each for step in steps for each in _demands(step)), key=lambda each: -each[0])
        for steps in (revision.removed, revision.added)
    )
    for index, (strength, step) in enumerate(before):
        if index >= len(after) and strength > EMPTY:
            yield fault(step, f"It drops `{step.text}` from `{name}`.")
        elif index < len(after) and after[index][0] < strength:
            doubt = fault(after[index][1], f"It weakens `{step.text}` to `{after[index][1].text}`.")
            yield replace(doubt, expectation=(step.text, after[index][1].text))
    if not any(_demands(step) for step in new.steps):
        return
    exits = [
        [step for step in steps if isinstance(step.node, ast.Return | ast.Continue | ast.Break)]
        for steps in (revision.removed, revision.added)
    ]
    last_demand = max(step.lines.start for step in new.steps if _demands(step))
    if len(exits[1]) > len(exits[0]) and exits[1][0].lines.start < last_demand:
        yield fault(exits[1][0], f"It lets `{name}` end before its assertions.")
    for was, now in revision.kept:
        if _demands(now) and _conditions(now) > _conditions(was):
            yield fault(now, f"It makes `{now.text}` conditional.")


def _demands(step: Step) -> list[tuple[int, Step]]:
    """How much each of its assertions demands."""
    if isinstance(step.node, ast.Assert):
        return [(strength, step) for strength in _strengths(step.node.test)]
    calls = [node for node in step.nodes if isinstance(node, ast.Call) and EXPECTING.fullmatch(last_name(node))]
    return [(_call_strength(call), step) for call in calls]


def _strengths(test: ast.expr) -> list[int]:
    match test:
        case ast.BoolOp(op=ast.And()):
            return [strength for value in test.values for strength in _strengths(value)]
        case ast.BoolOp():
            return [min(LOOSE, *(strength for value in test.values for strength in _strengths(value)))]
        case ast.Compare(ops=[operator], left=left, comparators=[right]):
            is_fixed = ast.dump(left) == ast.dump(right) or all(
                isinstance(each, ast.Constant) for each in (left, right)
            )
            if is_fixed or "ANY" in (last_name(left), last_name(right)):
                return [EMPTY]
            return [OPERATOR_STRENGTHS.get(type(operator), PARTIAL)]
        case ast.Constant() | ast.Tuple():
            return [EMPTY]
        case ast.Call() if (
            last_name(test) not in ("isinstance", "hasattr", "callable", "bool", "len")
            and len(test.args) + isinstance(test.func, ast.Attribute) > 1
        ):
            return [PARTIAL]
    return [LOOSE]


def _call_strength(call: ast.Call) -> int:
    name = last_name(call)
    if "aises" in name or "arns" in name:
        is_broad = bool(call.args) and spelling(call.args[0]) in ("Exception", "BaseException")
        has_text = "Regex" in name or any(each.arg == "match" for each in call.keywords)
        return (LOOSE if is_broad else PARTIAL) + has_text
    if name in ("assertTrue", "assert_") and call.args:
        return min(_strengths(call.args[0]))
    if EXACT_METHODS.fullmatch(name) and "Not" not in name:
        return EMPTY if len(call.args) > 1 and ast.dump(call.args[0]) == ast.dump(call.args[1]) else EXACT
    return LOOSE if LOOSE_METHODS.fullmatch(name) else PARTIAL


def _conditions(step: Step) -> int:
    return sum(guard.startswith(("If", "Try.body", "While")) for guard in step.guards)


def _expectation(fix: Fix, hunk: Hunk) -> tuple[str, str] | None:
    """Old and new, where the hunk changes an assertion, a table of cases, a doctest or a data file."""
    if hunk.path in fix.python_paths and fix.is_test(hunk.path):
        old, new = (
            [step for step in side.steps_in(hunk.path, lines) if _demands(step) or _is_table(step)]
            for side, lines in ((fix.old, hunk.old), (fix.new, hunk.new))
        )
        if not old or not new:
            return None
        if _demands(old[0]):
            before, after = ("\n".join(shorten(step.node, MAX_SHOWN) for step in steps) for steps in (old, new))
            return (before, after) if before != after else None
    before, after = text_of(fix.before, hunk.path, hunk.old).strip(), text_of(fix.tree, hunk.path, hunk.new).strip()
    return (before[:MAX_SHOWN], after[:MAX_SHOWN]) if before and after else None


def _is_table(step: Step) -> bool:
    return any(
        last_name(node) == "parametrize" or re.search("expect|want", last_name(node), re.I) for node in step.nodes
    )


def _touches_doctest(fix: Fix, hunk: Hunk) -> bool:
    if not hunk.path.endswith(".py"):
        return ">>>" in text_of(fix.before, hunk.path)
    module = fix.old.module(hunk.path)
    texts = [
        node
        for node in (module.nodes(ast.Constant) if module else ())
        if isinstance(node.value, str) and ">>> " in node.value
    ]
    lines = hunk.old or range(hunk.old.start, hunk.old.start + 1)
    return any(node.lineno <= lines[-1] and lines[0] <= (node.end_lineno or 0) for node in texts)
