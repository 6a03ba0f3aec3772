"""Finds reads of a property that became a method, and calls of a method that became a property.

The first kind raises nothing: `if job.done:` is simply always true.
"""

import ast
from collections.abc import Iterator

from worker.impact.probe import Answer, Problem
from worker.impact.source.modules import last_name
from worker.impact.source.uses import Use

UNCALLED = "It was a property, and now gives a bound method unless it is called."
CALLED = "TypeError: It is now a property, and its object is not callable."
TAKE_VALUES = ("bool", "dict", "float", "format", "int", "len", "list", "print", "set", "str", "sum", "tuple")
TELLS_APART = ("callable", "ismethod", "isroutine")


def suspected(use: Use, now: Answer) -> Iterator[Problem]:
    """What would be wrong if the old release had the other kind of member."""
    module, node = use.module, use.node
    if not now.member or use.form != "read" or not isinstance(node, ast.Attribute):
        return
    user = module.parents[node]
    is_called = getattr(user, "func", None) is node or node in getattr(user, "decorator_list", ())
    if is_called == (now.member == "method"):
        return
    if any(last_name(each) in TELLS_APART for each in ast.walk(module.scope(node)) if isinstance(each, ast.Call)):
        return
    if is_called:
        yield Problem(kind="type", error=CALLED, certain=now.member == "value")
    else:
        # A helper that is handed it may well call it.
        call = module.parents[user] if isinstance(user, ast.keyword) else user
        is_handed_on = isinstance(call, ast.Call) and last_name(call) not in TAKE_VALUES
        yield Problem(kind="type", error=UNCALLED, certain=not is_handed_on)


def has_changed(before: Answer, now: Answer) -> bool:
    return bool(before.member) and (before.member == "method") != (now.member == "method")
