"""Compares what each affected function did in the same tests, before the bump and with the fix."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

from worker.proof.doubts import Doubt, Name
from worker.proof.fix import Fix
from worker.proof.runs.observation import Observation
from worker.proof.runs.steadiness import steady
from worker.proof.runs.summaries import are_equal, in_test, is_object, parts_of, scalars_in, shown
from worker.proof.runs.watching import Watch, Watched
from worker.proof.source.names import FACTORS
from worker.proof.source.statements import Scope

Path = tuple[str, ...]


class Difference(NamedTuple):
    path: Path
    before: Any
    after: Any


class Change(NamedTuple):
    function: Watched
    test: str
    difference: Difference


def behaviour_doubts(watch: Watch) -> Iterator[Doubt]:
    changes = _steady_changes(watch)
    for each in watch.functions:
        tests = [test for test in watch.before.by_test("outcome", each.old.node) if test in watch.after.passed]
        if each.cause and tests and not watch.after.seen("outcome", each.new.node):
            text = f"`{tests[0]}` called `{each.old.name}` before the bump, and nothing calls it now."
            yield watch.fix.doubt(Name.BEHAVIOUR, each.cause, text)
        elif found := next((found for found in changes if found.function == each), None):
            _, test, change = found
            check = Name.NONE if change.after is None and change.path[0] == "gave" else Name.BEHAVIOUR
            text = f"{in_test(test)}, `{each.new.own_name}` {_described(change)}."
            yield watch.fix.doubt(check, each.cause or each.new.steps[0], text)


def compared_calls(watch: Watch) -> int:
    return sum(len(list(call_pairs(each.old, watch.before, each.new, watch.after))) for each in watch.functions)


def call_pairs(old: Scope, before: Observation, new: Scope, after: Observation) -> Iterator[tuple[str, Any, Any]]:
    """Each test with the outcome of one call of the function, on either side."""
    earlier = before.by_test("outcome", old.node)
    for test, outcomes in after.by_test("outcome", new.node).items():
        # With more or fewer calls than before, only those with equal arguments can be told to be the same.
        pairs = zip(earlier.get(test, []), outcomes, strict=False)
        is_aligned = len(earlier.get(test, [])) == len(outcomes)
        yield from ((test, was, now) for was, now in pairs if is_aligned or was.get("took") == now.get("took"))


def _steady_changes(watch: Watch) -> Sequence[Change]:
    def changes(function: Watched, first: Observation, scope: Scope, second: Observation) -> Iterator[Change]:
        for test, was, now in call_pairs(function.old, first, scope, second):
            yield from (Change(function, test, each) for each in _compare_calls(watch.fix, was, now))

    @cache
    def volatile(function: Watched, first: Observation, second: Observation) -> set[tuple[str, Path]]:
        return {(each.test, each.difference.path) for each in changes(function, first, function.old, second)}

    def varies(change: Change, first: Observation, second: Observation) -> bool:
        return (change.test, change.difference.path) in volatile(change.function, first, second)

    found = (change for each in watch.functions for change in changes(each, watch.before, each.new, watch.after))
    return steady(watch, [each for each in found if each.function.cause or each.difference.path[0] != "took"], varies)


def _compare_calls(fix: Fix, was: dict[str, Any], now: dict[str, Any]) -> Iterator[Difference]:
    def arguments(moment: str) -> Iterator[Difference]:
        before, after = parts_of(was.get(moment)), parts_of(now.get(moment))
        for name in sorted(before.keys() & after.keys()):
            yield from _compare(fix, before[name], after[name], (moment, name))

    taken = list(arguments("took"))
    raised: tuple[Any, Any] = was.get("raised"), now.get("raised")
    if unlike := [each for each in taken if not _is_object_field(each)]:
        yield from unlike
    elif bool(raised[0]) != bool(raised[1]) or (all(raised) and _is_other_error(fix, *raised)):
        yield Difference(("raised",), *raised)
    elif not raised[0]:
        yield from _compare(fix, _result(was), _result(now), ("gave",))
        inherited = {each.path[1:] for each in taken}
        yield from (each for each in arguments("left") if each.path[1:] not in inherited)
        yield from _lost_traces(fix, was.get("traces", {}), now.get("traces", {}))


def _lost_traces(fix: Fix, was: dict[str, list[Any]], now: dict[str, list[Any]]) -> Iterator[Difference]:
    """What the old code put into a list or dict of the library, and the new code does not put into its namesake."""
    for name in sorted(was.keys() & now.keys()):
        if was[name] and not now[name]:
            yield Difference(("traces", name), was[name][0], now[name])
            continue
        present = list(scalars_in(now[name]))
        for value in scalars_in(was[name]):
            if (same := next(_in_any_unit(value, present), None)) is not None:
                present.remove(same)
            elif not _may_be_restated(fix, value, present):
                yield Difference(("traces", name, repr(value)), value, now[name])


def _may_be_restated(fix: Fix, value: str | float, present: list[str | float]) -> bool:
    """A release may reword, and may put a number into a text. Of texts, only a label that it still has must stay."""
    if isinstance(value, str):
        return not (fix.old_release.quotes(value) and fix.new_release.quotes(value))
    return any(isinstance(each, str) and str(value) in each for each in present)


def _in_any_unit(value: str | float, present: list[str | float]) -> Iterator[str | float]:
    """The value itself first."""
    yield from (each for each in present if each == value)
    scaled = [] if isinstance(value, str) else [value * factor**power for factor in FACTORS for power in (-1, 1)]
    numbers = (each for each in present if not isinstance(each, str))
    yield from (each for each in numbers if any(math.isclose(each, number) for number in scaled))


def _result(outcome: dict[str, Any]) -> Any:
    """What it returned, or the list of what it yielded."""
    gave = outcome.get("gave") or [None]
    return gave[0] if len(gave) == 1 else gave


def _compare(fix: Fix, was: Any, now: Any, path: Path) -> Iterator[Difference]:
    if is_object(was) or is_object(now):
        is_lost = now is None or (isinstance(was, str | int | float) and len(path) == 1)
        if (is_lost and path[0] == "gave") or (_class_of(now) == "coroutine" != _class_of(was)):
            yield Difference(path, was, now)
        yield from _compare_fields(fix, was, now, path)
    elif isinstance(was, list) and isinstance(now, list) and len(was) == len(now):
        for index, pair in enumerate(zip(was, now, strict=True)):
            yield from _compare(fix, *pair, (*path, f"[{index}]"))
    elif isinstance(was, dict) and isinstance(now, dict) and "items" in was and "items" in now:
        before, after = parts_of(was), parts_of(now)
        for key in sorted(before.keys() & after.keys()):
            yield from _compare(fix, before[key], after[key], (*path, f"[{key!r}]"))
        gone = [key for key in before if key not in after and not fix.is_retired(key)]
        came = [key for key in after if key not in before and not fix.is_introduced(key)]
        if gone or (came and len(after) > len(before)):
            yield Difference(path, was, now)
    elif not are_equal(was, now) and not fix.only_names_releases(was, now):
        yield Difference(path, was, now)


def _compare_fields(fix: Fix, was: Any, now: Any, path: Path) -> Iterator[Difference]:
    """A library may reshape its objects, and what they pass down. The plain values that keep their name must agree."""
    is_foreign = _is_library_object(was) or _is_library_object(now)
    before, after = parts_of(was), parts_of(now)
    for name in sorted(before.keys() & after.keys()):
        old, new = before[name], after[name]
        is_plain = isinstance(old, str | int | float) and type(old) is type(new) and not name.startswith("_")
        is_shown = path[0] == "gave" and is_plain and "version" not in name
        if old != new and (is_shown or (not is_foreign and fix.old.defines(name))):
            yield from _compare(fix, old, new, (*path, f".{name}"))


def _is_other_error(fix: Fix, was: list[str], now: list[str]) -> bool:
    return was[0] != now[0] and not (fix.old_release.holds(was[1]) or fix.new_release.holds(now[1]))


def _class_of(value: Any) -> str:
    return str(value["object"]) if is_object(value) else ""


def _is_library_object(value: Any) -> bool:
    return is_object(value) and str(value.get("origin")).startswith("/venv/")


def _is_object_field(difference: Difference) -> bool:
    return any(part.startswith(".") for part in difference.path)


def _described(change: Difference) -> str:
    moment, part = change.path[0], "".join(change.path[1:])
    if moment == "raised":
        was, now = (f"`{each[0]}`" if each else "nothing" for each in (change.before, change.after))
        return f"raises {now} where it raised {was}"
    was, now = shown(change.before), shown(change.after)
    if moment == "traces":
        return f"no longer puts `{was}` into the library's `{change.path[1]}`"
    if moment == "took":
        return f"gets `{now}` for `{part}` where it got `{was}`"
    if moment == "left":
        return f"leaves `{part}` as `{now}` where it left `{was}`"
    return f"gives `{now}`{f' at `{part}`' if part else ''} where it gave `{was}`"
