"""A call that now tells of the same failure in another way: by another error, or by an error in place of None."""

import ast
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from worker.impact.source.modules import last_name
from worker.proof.pairing.comparison import Comparison
from worker.proof.pairing.reading import Reading
from worker.proof.pairing.uses import Call


class Recovery(NamedTuple):
    """How the code meets the failure of one call."""

    error: str  # "" where the call gives None
    nodes: list[ast.AST]  # the `try` or the `if`, and a handler that only turns the error into None
    gives_none: bool = False  # and leaves the rest to the code that follows


def recoveries(comparison: Comparison, calls: dict[Call, Call]) -> Iterator[ast.AST]:
    """The old and the new way of meeting it, and the new call, where the callees' code shows that they agree."""
    for old, new in calls.items():
        was, now = _recovery(comparison.before, old), _recovery(comparison.after, new)
        if not was or not now or was.error == now.error:
            continue
        is_replaced = not was.error or (_raises(old, was.error) and not _raises(new, was.error))
        is_exact = not now.error or (_raises(new, now.error) and not comparison.fix.new_release.has_subclass(now.error))
        if is_replaced and is_exact and was.error and now.error:
            yield from (was.nodes[1], now.nodes[1])
        elif is_replaced and is_exact and was.gives_none == now.gives_none:
            yield from (*was.nodes, *now.nodes, new.node)


def _recovery(reading: Reading, call: Call) -> Recovery | None:
    step = call.step
    statement, around = step.node, step.parent(step.node)
    match around:
        case ast.Try([only], [ast.ExceptHandler(type=ast.Name() | ast.Attribute() as error) as handler], [], []):
            if only is not statement or not all(reading.is_library(step, each) for each in step.calls):
                return None
            is_plain = [ast.unparse(each) for each in handler.body] == [_with_none(call)]
            passed_on = [statement] if reading.is_helper(step.scope) and isinstance(statement, ast.Return) else []
            plain = [*handler.body, *passed_on] if is_plain else []
            return Recovery(last_name(error), [around, handler, *plain], is_plain)
    results = [value for values in reading.seen.results(call.node).values() for value in values]
    if None not in results or all(each is None for each in results) or not _with_none(call):
        return None
    block = step.scope.module.block(statement)
    following = next((after for before, after in pairwise(block) if before is statement), None)
    match statement, following:
        case ast.Assign([target]), ast.If(test, _, []) if ast.unparse(test) == f"{ast.unparse(target)} is None":
            if any(each.node is following for each in reading.steps):
                return Recovery("", [following, test])
    return Recovery("", [], gives_none=True)


def _with_none(call: Call) -> str:
    """The statement with None in place of the call, if that is all that it returns or assigns."""
    statement = call.step.node
    is_whole = isinstance(statement, ast.Return | ast.Assign) and statement.value is call.node
    return ast.unparse(statement).removesuffix(ast.unparse(call.node)) + "None" if is_whole else ""


def _raises(call: Call, error: str) -> bool:
    return bool(call.callee and re.search(rf"\braise (\w+\.)*{error}\b", call.callee.text))
