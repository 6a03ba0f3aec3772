"""Whether each value that reaches the library does so in the same role, unit and sense, and defaults stay."""

import ast
import math
from collections.abc import Iterable, Iterator
from itertools import combinations, takewhile

from worker.impact.source.modules import last_name
from worker.proof.doubts import Doubt, Name
from worker.proof.pairing.amounts import changed_defaults, conversion, has_unclear_sense, is_inverted
from worker.proof.pairing.callees import Callee
from worker.proof.pairing.pairs import Pairs
from worker.proof.pairing.uses import Argument, Call
from worker.proof.source.names import (
    ALIKE,
    CLEARLY,
    likeness,
)


def argument_doubts(pairs: Pairs) -> Iterator[Doubt]:
    for old, new in pairs.arguments.items():
        objections = (check(pairs, old, new) for check in (_other_amount, _other_form, _other_role))
        if pairs.has_same_source(old, new) and (text := next(filter(None, objections), "")):
            yield pairs.fix.doubt(Name.BEHAVIOUR, new.step, text)
    as_written = [(old, pairs.arguments[old]) for old in pairs.old_arguments if old in pairs.arguments]
    for first, second in combinations(as_written, 2):
        if _are_swapped(pairs, *first, *second):
            text = f"It may have swapped `{first[1].text}` and `{second[1].text}`."
            yield pairs.fix.doubt(Name.BEHAVIOUR, first[1].step, text)
        elif _are_chained_backwards(*first, *second):
            text = f"It applies `{second[0].label}` before `{first[0].label}`, and their order may matter."
            yield pairs.fix.doubt(Name.BEHAVIOUR, first[1].step, text)
    yield from _default_doubts(pairs)


def rival_of(old: str, new: str, candidates: Iterable[str]) -> str:
    """A parameter that is clearly more like the old name than the chosen one is."""
    least = max(likeness(old, new) + CLEARLY, ALIKE)
    return next((name for name in candidates if likeness(old, name) > least), "")


def _other_amount(pairs: Pairs, old: Argument, new: Argument) -> str:
    before, after, is_flipped = 1.0, 1.0, old.negated != new.negated
    match old.literal, new.literal:
        case [bool() as was], [bool() as now]:
            is_flipped ^= was != now
        case [int() | float() as before], [int() | float() as after]:
            pass
    if not math.isclose(before * conversion(old, new), after):
        return f"`{new.label}={new.text}` is not `{old.label}={old.text}` in the new unit."
    if has_unclear_sense(old, new):
        return f"Nothing shows whether `{new.label}` says the same as `{old.label}`, or the opposite."
    if is_flipped != is_inverted(old, new):
        return f"`{new.label}={new.text}` says the opposite of `{old.label}={old.text}`."
    return ""


def _other_form(pairs: Pairs, old: Argument, new: Argument) -> str:
    """A conversion, or a new call of the library, that changes the value on its way."""
    was = old.callee.values.get(old.name) if old.callee else None
    if isinstance(new.node, ast.Call) and last_name(new.node) != last_name(old.node):
        if last_name(new.node) in ("list", "tuple") and isinstance(was, str):
            return f"`{new.text}` splits a string into characters."
        if last_name(new.node) == "str" and (isinstance(was, list) or (isinstance(was, dict) and "items" in was)):
            return f"`{new.text}` prints a whole collection."
    inside = set(ast.walk(new.node))
    wrapper = next((call for call in pairs.new.calls if call.node in inside and not pairs.forerunner(call)), None)
    if wrapper and new.callee:
        now = new.callee.values.get(new.name)
        if now != was and not (isinstance(now, dict) and "object" in now):
            return f"It passes `{old.label}` through `{wrapper.name}` first, which changes it."
    return ""


def _other_role(pairs: Pairs, old: Argument, new: Argument) -> str:
    fix, after = pairs.fix, new.callee
    if not old.name or not new.name or old.name == new.name or (old.name, new.name) in fix.equivalents:
        return ""
    is_heir = pairs.is_successor(old.name, new.name)
    if not old.call and not new.call and old.name in fix.new_release and not is_heir:
        return f"It renames `{old.name}` to `{new.name}`, though the new release still knows `{old.name}`."
    if not after or new.container:
        return ""
    if old.name in after.parameters and "eprecat" in after.text and fix.new_release.links(old.name, new.name):
        return ""
    is_direct = pairs.answer(old) is new.call and not old.container
    if not is_direct and not is_heir and _sets_only_a_part(old, new, after):
        return f"It passes `{new.text}` as `{new.name}`, which may be only a part of what `{old.name}` set."
    known = old.callee.parameters if old.callee and is_direct else []
    renamed = f"It passes `{new.text}` as `{new.name}`, where it was `{old.name}`"
    unused = [name for name in after.parameters if name not in (*after.values, *known)]
    if rival := rival_of(old.name, new.name, unused) or ("" if is_heir else _passed_over(after, new.name, unused)):
        return f"{renamed}, though there is `{rival}`."
    is_misplaced = (is_direct and old.name in after.parameters) or (new.name in known and not is_heir)
    return f"{renamed}." if is_misplaced else ""


def _passed_over(callee: Callee, chosen: str, unused: list[str]) -> str:
    """Where nothing names the heir, the likeliest is the first new parameter that could take the value."""
    earlier = takewhile(lambda name: name != chosen, callee.parameters) if chosen in callee.parameters else ()
    kinds = (type(None), type(callee.values.get(chosen)))
    return next((name for name in earlier if name in unused and type(callee.defaults.get(name)) in kinds), "")


def _sets_only_a_part(old: Argument, new: Argument, callee: Callee) -> bool:
    """As `limit=5` becoming `Limit(idle=5)`: an object for the whole setting takes the whole first."""
    if not new.call or not new.call.constructs:
        return False
    holder = getattr(new.call.step.parent(new.call.node), "arg", "")
    is_for_setting = holder == old.name or likeness(old.name, new.call.name) > ALIKE
    return is_for_setting and new.name in callee.parameters[1:]


def _are_swapped(pairs: Pairs, old: Argument, new: Argument, other_old: Argument, other_new: Argument) -> bool:
    """The names fit better crosswise, or the two changed places and the names do not say why."""

    def fit(before: Argument, after: Argument) -> float:
        return max(likeness(before.name, after.name), likeness(last_name(before.node), after.name) - CLEARLY)

    def place(argument: Argument, every: list[Argument]) -> tuple[int, int]:
        parameters = argument.callee.parameters if argument.callee else []
        return [*parameters, argument.name].index(argument.name), every.index(argument)

    are_together = old.call and old.call is other_old.call and new.call is other_new.call
    if not are_together or old.leaves == other_old.leaves:
        return False
    if {(old.name, new.name), (other_old.name, other_new.name)}.intersection(pairs.fix.equivalents):
        return False
    lead = fit(old, new) + fit(other_old, other_new) - fit(old, other_new) - fit(other_old, new)
    was_first = place(old, pairs.old_arguments) < place(other_old, pairs.old_arguments)
    is_first = place(new, pairs.new_arguments) < place(other_new, pairs.new_arguments)
    return lead < -CLEARLY or (was_first != is_first and lead < CLEARLY)


def _are_chained_backwards(old: Argument, new: Argument, later_old: Argument, later_new: Argument) -> bool:
    """Two arguments of one call go to a chain of methods, against the order of both that call and its signature."""
    if not (old.callee and old.call is later_old.call and new.call and later_new.call) or later_new.call.constructs:
        return False
    declared = [name for name in old.callee.parameters if name in (old.name, later_old.name)]
    earlier = list(ast.walk(new.call.node.func)) if isinstance(new.call.node, ast.Call) else []
    is_step = isinstance(later_new.call.node, ast.Call) and not later_new.step.dotted(later_new.call.node.func)
    return declared == [old.name, later_old.name] and is_step and later_new.call.node in earlier


def _default_doubts(pairs: Pairs) -> Iterator[Doubt]:
    untouched = [
        (Call(*old, pairs.before.callee(*old)), Call(*new, pairs.after.callee(*new)))
        for old, new in pairs.watch.namesakes
        if pairs.after.is_library(*new)
    ]
    for old, new in (*pairs.calls.items(), *untouched):
        for name, (was, now) in changed_defaults(pairs.fix, old, new).items():
            if new.callee and name not in new.callee.values:
                text = f"It leaves `{name}` to its default, which was `{was!r}` and is now `{now!r}`."
                yield pairs.fix.doubt(Name.BEHAVIOUR, new.step, text)
