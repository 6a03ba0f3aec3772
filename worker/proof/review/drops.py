"""The drop check: what the old code did and the new does not."""

import ast
from collections.abc import Iterator

from worker.impact.source.modules import last_name
from worker.proof.doubts import Doubt, Name
from worker.proof.fix import Fix
from worker.proof.pairing.facts import Fact
from worker.proof.pairing.pairs import Pairs
from worker.proof.pairing.reading import RESULT
from worker.proof.pairing.uses import Argument, Call
from worker.proof.runs.summaries import parts_of
from worker.proof.source.access import access
from worker.proof.source.statements import shorten


def drop_doubts(pairs: Pairs) -> list[Doubt]:
    drops = [*_dropped_definitions(pairs), *_dropped_arguments(pairs), *_dropped_calls(pairs), *_unforwarded(pairs.fix)]
    # The first loss in a statement is the one worth naming: the rest follow from it.
    places = {(doubt.path, doubt.line) for doubt in drops}
    for fact, doubt in _dropped_facts(pairs):
        if (doubt.path, doubt.line) not in places or isinstance(fact.node, ast.keyword):
            drops.append(doubt)
        places.add((doubt.path, doubt.line))
    return drops


def _dropped_definitions(pairs: Pairs) -> Iterator[Doubt]:
    for fact in pairs.old.own:
        if fact.kind == "definition" and fact not in pairs.facts:
            yield pairs.fix.doubt(Name.DROPPED, fact.step, f"It drops `{fact.label}` altogether.")


def _dropped_arguments(pairs: Pairs) -> Iterator[Doubt]:
    for old in pairs.old_arguments:
        new, answer = pairs.arguments.get(old), pairs.answer(old)
        if new and not pairs.has_same_source(old, new):
            text = f"It changes `{old.label}` from `{old.text}` to `{new.text}`."
            if new.literal and not old.literal:
                text = f"It drops `{old.label}`: the constant `{new.text}` replaces `{old.text}`."
            yield pairs.fix.doubt(Name.DROPPED, new.step, text)
        elif not new and (answer or not old.call) and not pairs.is_excused(old):
            is_kept = answer and (old.is_said_by(answer) or _is_in_receiver(pairs, old, answer))
            if not is_kept:
                yield pairs.fix.doubt(Name.DROPPED, (answer or old).step, f"It drops `{old.label}`.")


def _is_in_receiver(pairs: Pairs, old: Argument, answer: Call) -> bool:
    """As `close(door)` becoming `door.close()`, or `ack(tag)` becoming `message.ack()` where a hook is handed both."""
    receiver = getattr(getattr(answer.node, "func", None), "value", None)
    if not receiver or not answer.callee or old.name in answer.callee.parameters or old.container or old.literal:
        return False
    if ast.dump(receiver) == ast.dump(old.node):
        is_function = old.call and old.step.dotted(getattr(old.call.node, "func", old.call.node))
        return bool(is_function and old.callee and old.callee.parameters[:1] == [old.name])
    handed = ((old.step, old.node), (answer.step, receiver))
    if old.leaves != RESULT or not all(ast.unparse(node) in step.scope.parameters for step, node in handed):
        return False
    values, holders = pairs.before.seen.results(old.node), pairs.after.seen.results(receiver)
    samples = [pair for test in values for pair in zip(values[test], holders.get(test, []), strict=False)]
    return bool(samples) and all(value in parts_of(holder).values() for value, holder in samples)


def _dropped_calls(pairs: Pairs) -> Iterator[Doubt]:
    for call in pairs.old.calls:
        if call not in pairs.calls and not pairs.needs_no_counterpart(call) and not _became_attribute(pairs, call):
            yield pairs.fix.doubt(Name.DROPPED, call.step, f"It drops the call `{shorten(call.node)}`.")


def _became_attribute(pairs: Pairs, call: Call) -> bool:
    is_getter = not call.is_bare and not call.takes_arguments
    return is_getter and any(
        access(node) and not step.is_called(node) and pairs.is_successor(call.name, word)
        for step in pairs.after.steps
        if pairs.is_same_scope(call.step, step)
        for word, node in pairs.after.words(step).items()
    )


def _unforwarded(fix: Fix) -> Iterator[Doubt]:
    """New parameters of an override that calls the parent's method without them."""
    for old, new in ((each.old, each.new) for each in fix.edits if each.old and each.new):
        body = new.steps[1:]
        if any(ast.unparse(call.func) == f"super().{new.own_name}" for step in body for call in step.calls):
            used = {last_name(node) for step in body for node in step.nodes}
            for name in sorted({*new.parameters} - {*old.parameters} - used):
                text = f"It takes `{name}` and does not hand it to the parent class."
                yield fix.doubt(Name.DROPPED, new.steps[0], text)


def _dropped_facts(pairs: Pairs) -> Iterator[tuple[Fact, Doubt]]:
    spare = pairs.spare_facts
    for fact in pairs.old.own:
        if fact in pairs.facts or fact.may_go or pairs.needs_no_counterpart(fact):
            continue
        other = next((each for each in spare if pairs.is_same_kind(fact, each)), None)
        text = _change(pairs, fact, other) if other else f"It drops {fact.description}."
        yield fact, pairs.fix.doubt(Name.DROPPED, (other or fact).step, text)


def _change(pairs: Pairs, old: Fact, new: Fact) -> str:
    if old.kind == "parameter":
        return f"It changes the default of `{shorten(old.node)}`."
    before, after = (frozenset(leaf for leaves in fact.operands for leaf in leaves) for fact in (old, new))
    gone = [leaf for leaf in pairs.missing(before, after) if leaf.kind != "literal"]
    what = f"`{gone[-1].text}`" if gone and gone[-1].text else "a computed value"
    if gone and after and all(leaf.kind == "literal" for leaf in after):
        return f"It replaces {what} by a constant in `{shorten(new.node)}`."
    lead = f"It drops {what}: " if gone else "It changes what the code does: "
    return f"{lead}`{shorten(old.node)}` is now `{shorten(new.node)}`."
