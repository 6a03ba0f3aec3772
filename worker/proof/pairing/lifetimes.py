"""An object that the old code opened and closed by hand, and that a new `with` now manages."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from worker.proof.fix import Fix
from worker.proof.pairing.uses import Call
from worker.proof.source.statements import Step

BY_METHOD = {
    "enter": re.compile(r"open|connect|start|begin|acquire"),
    "exit": re.compile(r"a?close|disconnect|stop|end|finish|release|shutdown|quit|dispose|cleanup"),
}


class Lifetime(NamedTuple):
    block: Step  # the new `with`
    lines: range  # in which the object was open, in the old code
    replaced: list[ast.AST]  # the calls that opened and closed it, and a `try` that was there only for that


def lifetimes(fix: Fix, old_calls: list[Call], calls: dict[Call, Call]) -> Iterator[Lifetime]:
    makers = {new.node: old.step for old, new in calls.items()}
    for revision in fix.edits:
        own = [call for call in old_calls if call.step.scope is revision.old]
        for block in revision.added:
            for item in getattr(block.node, "items", []):
                maker = makers.get(item.context_expr)
                holder = ast.unparse(maker.targets[0] if maker and maker.targets else item.context_expr)
                methods = [call for call in own if _is_bare_method(call, holder)]
                openers, closers = (
                    [each for each in methods if _is_done_on(fix, each, moment)] for moment in BY_METHOD
                )
                first = openers[0].step if openers else maker
                if first and closers:
                    last = closers[-1].step
                    replaced = [*(call.node for call in (*openers, *closers)), *_only_for(last)]
                    yield Lifetime(block, range(first.lines.start, last.lines.stop), replaced)


def _only_for(closer: Step) -> list[ast.Try]:
    around = closer.parent(closer.node)
    return [around] if isinstance(around, ast.Try) and around.finalbody == [closer.node] and not around.handlers else []


def _is_bare_method(call: Call, holder: str) -> bool:
    return call.is_bare and ast.unparse(call.node) == f"{holder}.{call.name}()"


def _is_done_on(fix: Fix, call: Call, moment: str) -> bool:
    """The new release makes this call on entering or leaving, or no longer has a method that by its name did that."""
    bodies = (text for name in (f"__{moment}__", f"__a{moment}__") for text in fix.new_release.definitions(name))
    make_it = [f".{call.name}(" in text for text in bodies]
    if BY_METHOD[moment].fullmatch(call.name):
        return any(make_it) or not fix.new_release.definitions(call.name)
    # Another call, such as a commit, may be made by one kind of block and not by the chosen one.
    return bool(make_it) and all(make_it)
