"""Units and senses: what a value must become when it moves from one name to another."""

import ast
import re

from worker.proof.fix import Fix
from worker.proof.pairing.callees import Callee
from worker.proof.pairing.comparison import paired
from worker.proof.pairing.uses import Argument, Call
from worker.proof.source.names import ALIKE, are_opposites, likeness, subject, tokens, unit, unit_ratio

MIN_DESCRIPTION_WORDS = 5  # fewer may be just a type, as in `flag (bool): optional`


def conversion(old: Argument, new: Argument) -> float:
    """The factor that is still needed, after what the code itself multiplies or divides by."""
    return old.factor * (_unit_of(new) or 1) / (_unit_of(old) or 1) / new.factor


def is_inverted(old: Argument, new: Argument) -> bool:
    """Whether one flag says the opposite of the other: by their names or, if those are unlike, by their defaults."""
    was, now = _default_of(old), _default_of(new)
    by_defaults = isinstance(was, bool) and isinstance(now, bool) and was != now
    by_names = are_opposites(old.name, new.name) and not _are_described_alike(old, new)
    return by_names or (by_defaults and likeness(old.name, new.name) <= ALIKE)


def has_unclear_sense(old: Argument, new: Argument) -> bool:
    """As `no_ack` and `auto_ack`: more than a negation sets the names apart, and the default did not turn round."""
    before, after = set(tokens(old.name)), set(tokens(new.name))
    is_reworded = bool(before & after and before - after and after - before)
    return is_reworded and is_inverted(old, new) and _have_same_default(old, new)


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

    heirs = paired(before.defaults, after.defaults, rank)
    return {new: _restated(before.defaults[old], old, new) for old, new in heirs.items() if old not in before.values}


def _restated(value: object, old: str, new: str) -> object:
    if isinstance(value, bool):
        return value != are_opposites(old, new)
    ratio = unit_ratio(old, new)
    return round(value * ratio, 9) if isinstance(value, int | float) and ratio != 1 else value


def _default_of(argument: Argument) -> object:
    return argument.callee.defaults.get(argument.name) if argument.callee else None


def _have_same_default(old: Argument, new: Argument) -> bool:
    return isinstance(_default_of(old), bool) and _default_of(old) is _default_of(new)


def _are_described_alike(old: Argument, new: Argument) -> bool:
    """The same default, and the same words in the docstring about what the flag does."""
    was, now = ([clause.replace(each.name, "") for clause in _clauses_about(each)] for each in (old, new))
    return was == now and len(" ".join(was).split()) >= MIN_DESCRIPTION_WORDS and _have_same_default(old, new)


def _clauses_about(argument: Argument) -> list[str]:
    function = argument.callee and argument.callee.function
    docstring = (ast.get_docstring(function) or "") if function else ""
    mention = re.compile(rf"\b{re.escape(argument.name)}\b")
    return list(filter(mention.search, re.split(r"\n|[.;,] ", docstring)))


def _unit_of(argument: Argument) -> float | None:
    """From its name, or else from a sentence about it in the function's docstring."""
    if not argument.name:
        return None
    said = [word for clause in _clauses_about(argument) for word in re.findall(r"\bin ([a-z]+)", clause)]
    return next(filter(None, map(unit, [argument.name, *said])), None)
