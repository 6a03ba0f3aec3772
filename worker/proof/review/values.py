"""Whether the code around an edit is handed the same values as before, in the same tests."""

import ast
from collections.abc import Callable, Iterator
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple

from worker.proof.doubts import Doubt, Name
from worker.proof.pairing.amounts import conversion
from worker.proof.pairing.facts import Fact
from worker.proof.pairing.pairs import Pairs
from worker.proof.runs.observation import Observation
from worker.proof.runs.steadiness import steady
from worker.proof.runs.summaries import are_equal, in_test, parts_of, shown
from worker.proof.source.statements import Step, shorten

LOOPS = (ast.For, ast.comprehension)
# What these take may be the library's raw result, in whatever form it now has.
RAW = ("assignment", "index", "loop", "Return", "Await", "fallback")


class Counterparts(NamedTuple):
    old: ast.AST
    new: ast.AST
    step: Step
    differ: Callable[[Any, Any], bool]


class Clash(NamedTuple):
    between: Counterparts
    test: str
    was: Any
    now: Any


def value_doubts(pairs: Pairs) -> Iterator[Doubt]:
    def varies(clash: Clash, first: Observation, second: Observation) -> bool:
        return results(first, clash.between.old).get(clash.test) != results(second, clash.between.old).get(clash.test)

    results = cache(Observation.results)
    found = steady(pairs.watch, [clash for each in _counterparts(pairs) for clash in _clashes(pairs, each)], varies)
    for (_, new, step, _), clashes in groupby(found, lambda clash: clash.between):
        _, test, was, now = next(clashes)
        text = f"{in_test(test)}, `{shorten(new, 40)}` is `{shown(now)}` where it was `{shown(was)}`."
        yield pairs.fix.doubt(Name.BEHAVIOUR, step, text)


def _clashes(pairs: Pairs, between: Counterparts) -> Iterator[Clash]:
    """The first of each test."""
    was, now = pairs.watch.before.results(between.old), pairs.watch.after.results(between.new)
    for test in sorted(test for test in was.keys() & now.keys() if len(was[test]) == len(now[test])):
        for values in zip(was[test], now[test], strict=True):
            if between.differ(*values) and not pairs.fix.only_names_releases(*values):
                yield Clash(between, test, *values)
                break


def _counterparts(pairs: Pairs) -> Iterator[Counterparts]:
    for (_, was), (step, now) in pairs.watch.carried:
        holder = step.parent(now)
        if not (isinstance(holder, ast.Attribute | ast.Subscript) and holder.value is now):  # it takes only a part
            yield Counterparts(was, now, step, _is_other)
    for old, new in pairs.facts.items():
        if isinstance(old.node, LOOPS) and isinstance(new.node, LOOPS):
            yield Counterparts(old.node.iter, new.node.iter, new.step, _is_shorter)
        if old.label == new.label and new.node not in pairs.adapters and pairs.is_same_scope(old.step, new.step):
            for operands in zip(_operands(old), _operands(new), strict=False):
                yield Counterparts(*operands, new.step, _clash if new.kind == "key" or new.may_come else _is_other)
    for given, gives in pairs.arguments.items():
        is_converted = given.factor != gives.factor or conversion(given, gives) != 1 or gives.node in pairs.adapters
        if not is_converted and given.negated == gives.negated and pairs.is_same_scope(given.step, gives.step):
            yield Counterparts(given.node, gives.node, gives.step, _clash)


def _operands(fact: Fact) -> list[ast.AST]:
    match fact.node:
        case ast.Assign([ast.Subscript()], value) | ast.Subscript(_, value, ast.Store()):
            return [value]
        case ast.expr() if fact.kind == "key":
            return [fact.node]
    return [each for each in ast.iter_child_nodes(fact.node) if isinstance(each, ast.expr) and fact.kind not in RAW]


def _is_other(was: Any, now: Any) -> bool:
    """Code that is not the library's also needs a text or a number to stay one, or to become an enum's member."""
    if isinstance(was, str | int | float):
        return not are_equal(was, parts_of(now).get("_value_", now))
    return _clash(was, now)


def _is_shorter(was: Any, now: Any) -> bool:
    return isinstance(was, list) and isinstance(now, list) and len(now) < len(was)


def _clash(was: Any, now: Any) -> bool:
    """Another value in the same form. A release may add to what it gives, and may give it in another form."""
    if type(was) is not type(now):
        return False
    if isinstance(was, list):
        return _is_shorter(was, now) or any(map(_clash, was, now))
    if isinstance(was, dict) and "items" in was and "items" in now:
        before, after = parts_of(was), parts_of(now)
        return any(_clash(before[key], after[key]) for key in before.keys() & after.keys())
    if isinstance(was, dict):
        return "text" in was and "text" in now and was != now
    return not are_equal(was, now)
