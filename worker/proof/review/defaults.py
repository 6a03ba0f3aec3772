"""Defaults that the new release changed, under the same name or a like one."""

import ast
from collections.abc import Iterator

from worker.impact.modules import last_name
from worker.proof.doubts import Doubt, Name
from worker.proof.fix import Fix
from worker.proof.pairing.comparison import Comparison, paired
from worker.proof.pairing.reading import Callee
from worker.proof.pairing.uses import Call
from worker.proof.runs.coverage import evaluated
from worker.proof.source.names import are_opposites, likeness, subject, unit
from worker.proof.source.statements import Step

Place = tuple[Step, ast.AST]


def default_doubts(comparison: Comparison, calls: dict[Call, Call]) -> Iterator[Doubt]:
    fix, before, after = comparison.fix, comparison.before, comparison.after
    untouched = [
        (Call(*old, before.callee(*old)), Call(*new, after.callee(*new)))
        for old, new in namesakes(fix)
        if after.is_library(*new)
    ]
    for old_call, call in (*calls.items(), *untouched):
        for name, (was, now) in changed_defaults(fix, old_call, call).items():
            if call.callee and name not in call.callee.values:
                text = f"It leaves `{name}` to its default, which was `{was!r}` and is now `{now!r}`."
                yield fix.doubt(Name.BEHAVIOUR, call.step, text)


def namesakes(fix: Fix) -> Iterator[tuple[Place, Place]]:
    """The calls, before and after, that the changed files leave alone although the fix edits one of the same name."""
    edited = {last_name(node) for each in fix.edits for step in each.added for node in _calls(step)}
    for revision in (each for each in fix.revisions if not fix.is_test(each.path)):
        for old, new in revision.kept:
            for was, now in zip(_calls(old), _calls(new), strict=False):
                if last_name(now) in edited and last_name(now) in fix.new_release:
                    yield (old, was), (new, now)


def changed_defaults(fix: Fix, old: Call, new: Call) -> dict[str, tuple[object, object]]:
    """Of those that the old call relied on."""
    if not old.callee or not new.callee:
        return {}
    both = {name: (was, new.callee.defaults[name]) for name, was in old_defaults(fix, old.callee, new.callee).items()}
    plain = {name: pair for name, pair in both.items() if all(isinstance(each, int | float | str) for each in pair)}
    return {name: (was, now) for name, (was, now) in plain.items() if was != now}


def old_defaults(fix: Fix, before: Callee, after: Callee) -> dict[str, object]:
    """What the old call left to a default, by the new parameter's name and in its sense and unit."""

    def rank(old: str, new: str) -> float | None:
        if old == new or (old, new) in fix.equivalents:
            return 2 + (old == new)
        is_renamed = old not in after.parameters and new not in before.parameters
        is_same_type = type(before.defaults[old]) is type(after.defaults[new])
        return likeness(old, new) if is_renamed and is_same_type and subject(old) == subject(new) else None

    heirs = paired(before.defaults, after.defaults, rank, lambda _: False)
    return {new: _restated(before.defaults[old], old, new) for old, new in heirs.items() if old not in before.values}


def _restated(value: object, old: str, new: str) -> object:
    if isinstance(value, bool):
        return value != are_opposites(old, new)
    ratio = (unit(new) or 1) / (unit(old) or 1)
    return round(value * ratio, 9) if isinstance(value, int | float) and ratio != 1 else value


def _calls(step: Step) -> list[ast.Call]:
    return [node for node in evaluated(step) if isinstance(node, ast.Call)]
