"""Compares what each affected function did in the same tests, before the bump and with the fix."""

import ast
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from worker.impact.source.modules import last_name
from worker.proof.doubts import Doubt, Name
from worker.proof.fix import Fix
from worker.proof.runs.observation import Observation
from worker.proof.source.statements import Scope, Step

Path = tuple[str, ...]


class Watched(NamedTuple):
    old: Scope
    new: Scope
    cause: Step  # the edit that may have changed it


class Difference(NamedTuple):
    path: Path
    before: Any
    after: Any


def watched_functions(fix: Fix) -> list[Watched]:
    """Those that were edited, and those that use an edited import, constant or part of their class."""
    watched = []
    for each in fix.revisions:
        if not (each.old and each.new and each.new.is_function) or fix.is_test(each.path):
            continue
        owner = fix.new.scopes(each.path).get(each.new.name.rpartition(".")[0])
        header = owner.steps[:1] if owner and isinstance(owner.node, ast.ClassDef) else []
        used = {last_name(node) for step in (*header, *each.new.steps) for node in step.nodes}
        in_file = (step for step in fix.added if step.path == each.path)
        around = [step for step in in_file if used & step.lasting_names or step in header]
        own = sorted(each.added, key=lambda step: not isinstance(step.node, ast.Return))
        if cause := next(iter([*own, *(each.new.steps if each.is_edited else around)]), None):
            watched.append(Watched(each.old, each.new, cause))
    return watched


def behaviour_doubts(
    fix: Fix, watched: list[Watched], before: Observation, after: Observation, repeat: Callable[[], Observation]
) -> Iterator[Doubt]:
    """What also differs between two runs of the old code, such as a time or a random id, does not count."""
    for each in watched:
        tests = [test for test in before.by_test("outcome", each.old.node) if test in after.passed]
        if tests and not after.seen("outcome", each.new.node):
            text = f"`{tests[0]}` called `{each.old.name}` before the bump, and nothing calls it now."
            yield fix.doubt(Name.BEHAVIOUR, each.cause, text)
    found = [(each, list(_differences(fix, each.old, before, each.new, after))) for each in watched]
    if not any(differences for _, differences in found):
        return
    again = repeat()
    for each, differences in found:
        volatile = {(test, change.path) for test, change in _differences(fix, each.old, before, each.old, again)}
        for test, change in differences:
            if (test, change.path) not in volatile:
                check = Name.NONE if change.after is None and change.path[0] == "gave" else Name.BEHAVIOUR
                yield fix.doubt(check, each.cause, _described(each.new.own_name, test, change))
                break


def compared_calls(watched: list[Watched], before: Observation, after: Observation) -> int:
    return sum(len(list(_call_pairs(each.old, before, each.new, after))) for each in watched)


def _call_pairs(old: Scope, before: Observation, new: Scope, after: Observation) -> Iterator[tuple[str, Any, Any]]:
    earlier = before.by_test("outcome", old.node)
    for test, outcomes in after.by_test("outcome", new.node).items():
        # With more or fewer calls than before, only those with equal arguments can be told to be the same.
        pairs = zip(earlier.get(test, []), outcomes, strict=False)
        is_aligned = len(earlier.get(test, [])) == len(outcomes)
        yield from ((test, was, now) for was, now in pairs if is_aligned or was.get("took") == now.get("took"))


def _differences(
    fix: Fix, old: Scope, before: Observation, new: Scope, after: Observation
) -> Iterator[tuple[str, Difference]]:
    for test, was, now in _call_pairs(old, before, new, after):
        yield from ((test, difference) for difference in _compare_calls(fix, was, now))


def _compare_calls(fix: Fix, was: dict[str, Any], now: dict[str, Any]) -> Iterator[Difference]:
    def arguments(moment: str) -> Iterator[Difference]:
        before, after = _parts(was.get(moment)), _parts(now.get(moment))
        for name in sorted(before.keys() & after.keys()):
            yield from _compare(fix, before[name], after[name], (moment, name))

    taken = list(arguments("took"))
    raised = was.get("raised"), now.get("raised")
    if unlike := [each for each in taken if not _is_object_field(each)]:
        yield from unlike
    elif bool(raised[0]) != bool(raised[1]) or (all(raised) and _is_other_error(fix, *raised)):
        yield Difference(("raised",), *raised)
    elif not raised[0]:
        yield from _compare(fix, _result(was), _result(now), ("gave",))
        inherited = {each.path[1:] for each in taken}
        yield from (each for each in arguments("left") if each.path[1:] not in inherited)


def _result(outcome: dict[str, Any]) -> Any:
    """What it returned, or the list of what it yielded."""
    gave = outcome.get("gave") or [None]
    return gave[0] if len(gave) == 1 else gave


def _compare(fix: Fix, was: Any, now: Any, path: Path) -> Iterator[Difference]:
    if _is_object(was) or _is_object(now):
        is_lost = now is None or (isinstance(was, str | int | float) and len(path) == 1)
        if (is_lost and path[0] == "gave") or (_class_of(now) == "coroutine" != _class_of(was)):
            yield Difference(path, was, now)
        is_foreign = _is_library_object(was) or _is_library_object(now)
        # A library may reshape its objects. What it shows of them under the same name should still agree.
        for name in sorted(_parts(was).keys() & _parts(now).keys()) if path[0] == "gave" or not is_foreign else ():
            values = _parts(was)[name], _parts(now)[name]
            is_plain = all(isinstance(each, str | int | float) for each in values) and not name.startswith("_")
            if not is_foreign or (is_plain and type(values[0]) is type(values[1]) and "version" not in name):
                yield from _compare(fix, *values, (*path, f".{name}"))
    elif isinstance(was, list) and isinstance(now, list) and len(was) == len(now):
        for index, pair in enumerate(zip(was, now, strict=True)):
            yield from _compare(fix, *pair, (*path, f"[{index}]"))
    elif isinstance(was, dict) and isinstance(now, dict) and "items" in was and "items" in now:
        before, after = _parts(was), _parts(now)
        for key in sorted(before.keys() & after.keys()):
            yield from _compare(fix, before[key], after[key], (*path, f"[{key!r}]"))
        gone = [key for key in before if key not in after and not fix.is_retired(key)]
        came = [key for key in after if key not in before and not fix.is_introduced(key)]
        if gone or (came and len(after) > len(before)):
            yield Difference(path, was, now)
    elif was != now:
        yield Difference(path, was, now)


def _is_other_error(fix: Fix, was: list[str], now: list[str]) -> bool:
    return was[0] != now[0] and not (fix.old_release.holds(was[1]) or fix.new_release.holds(now[1]))


def _is_object(value: Any) -> bool:
    return isinstance(value, dict) and "object" in value


def _class_of(value: Any) -> str:
    return str(value["object"]) if _is_object(value) else ""


def _is_library_object(value: Any) -> bool:
    return _is_object(value) and str(value.get("origin")).startswith("/venv/")


def _is_object_field(difference: Difference) -> bool:
    return any(part.startswith(".") for part in difference.path)


def _parts(value: Any) -> dict[str, Any]:
    parts = value.get("items", value.get("fields")) if isinstance(value, dict) else None
    return parts if isinstance(parts, dict) else {}


def _described(function: str, test: str, change: Difference) -> str:
    where = f"In `{test}`" if "::" in test else "On import"
    if change.path[0] == "raised":
        was, now = (f"`{each[0]}`" if each else "nothing" for each in (change.before, change.after))
        return f"{where}, `{function}` raises {now} where it raised {was}."
    part = "".join(change.path[1:])
    was, now = _shown(change.before), _shown(change.after)
    if change.path[0] == "took":
        return f"{where}, `{function}` gets `{now}` for `{part}` where it got `{was}`."
    if change.path[0] == "left":
        return f"{where}, `{function}` leaves `{part}` as `{now}` where it left `{was}`."
    return f"{where}, `{function}` gives `{now}`{f' at `{part}`' if part else ''} where it gave `{was}`."


def _shown(value: Any) -> str:
    def text(each: Any) -> str:
        if isinstance(each, list):
            return f"[{', '.join(map(text, each))}]"
        if not isinstance(each, dict):
            return repr(each)
        items = ", ".join(f"{key!r}: {text(part)}" for key, part in _parts(each).items())
        return f"<{each['object']}>" if _is_object(each) else str(each.get("text", f"{{{items}}}"))

    whole = text(value).replace("`", "'")
    return whole if len(whole) <= 60 else f"{whole[:57]}..."
