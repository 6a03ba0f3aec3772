"""The drop check's mirror: what the new code does and the old did not, or did in another order."""

import ast
import re
from collections.abc import Iterator
from itertools import chain, combinations, islice, product

from worker.impact.source.modules import last_name
from worker.proof.doubts import Doubt, Name
from worker.proof.fix import Fix
from worker.proof.pairing.amounts import old_defaults
from worker.proof.pairing.callees import Callee
from worker.proof.pairing.facts import Fact, is_optional_field
from worker.proof.pairing.pairs import Pairs
from worker.proof.pairing.reading import Leaf
from worker.proof.pairing.uses import Argument
from worker.proof.review.returned import kept_copies
from worker.proof.source.access import access
from worker.proof.source.names import (
    ALIKE,
    is_unsafe,
    likeness,
    tokens,
)
from worker.proof.source.revisions import Revision
from worker.proof.source.statements import Step, shorten

PLAIN_LABELS = ("user", "text")  # what a bare string is labelled when an interface comes to want a record


def addition_doubts(pairs: Pairs, drops: list[Doubt]) -> Iterator[Doubt]:
    """One for each statement, and none where a drop already tells of the change."""
    for new in pairs.spare_arguments:
        if not _is_explained(pairs, new):
            given = f"{new.name}={new.text}" if new.name.strip("*") else new.text
            yield pairs.fix.doubt(Name.ADDED, new.step, f"It passes `{given}`, which the old code did not.")
    places = {(doubt.path, doubt.line) for doubt in drops}
    for doubt in (*_added_facts(pairs), *_added_calls(pairs), *_added_members(pairs)):
        if (doubt.path, doubt.line) not in places:
            places.add((doubt.path, doubt.line))
            yield doubt
    for step in _moved(pairs):
        yield pairs.fix.doubt(Name.ADDED, step, f"`{step.text}` now runs in another order or in another block.")


def _is_explained(pairs: Pairs, new: Argument) -> bool:
    """Whether a value that the old code did not give is one that the new release leaves no choice about."""
    forerunner = pairs.forerunner(new.call)
    before = forerunner.callee if forerunner else None
    # A global setting may now be given to each client.
    if any(not old.call and old.name == new.name and pairs.has_same_source(old, new) for old in pairs.arguments):
        return True
    if (
        pairs.is_excused(new)
        or new.is_said_by(forerunner)
        or (new.literal == [None] and is_optional_field(pairs.after, new.step))
    ):
        return True
    if forerunner and ast.unparse(forerunner.node) == f"{new.text}.{forerunner.name}()":
        return True  # a method became a function
    if new.literal and not new.container and new.literal == _default(pairs.fix, before, new):
        return True
    if new.literal and isinstance(new.container, ast.Dict) and new.literal[0] in PLAIN_LABELS:
        return any(each.container is new.container for each in pairs.arguments.values())
    never_ran = new.call and new.step.scope.is_function and not pairs.after.seen.seen("call", new.call.node)
    if never_ran and new.name == last_name(new.node):
        return True  # whether it is required shows only when it runs, and the coverage gate says that it did not
    return _is_the_obvious_choice(pairs, before, new)


def _default(fix: Fix, before: Callee | None, new: Argument) -> list[object]:
    """What the parameter was left to, if that is known."""
    inherited = old_defaults(fix, before, new.callee) if before and new.callee else {}
    tables = (inherited, *(callee.defaults for callee in (before, new.callee) if callee))
    return [table[new.name] for table in tables if new.name in table][:1]


def _is_the_obvious_choice(pairs: Pairs, before: Callee | None, new: Argument) -> bool:
    """For a required parameter: the variable of its name, what the old release chose by itself, or the safe variant."""
    is_required = bool(new.callee and new.name in new.callee.parameters and new.name not in new.callee.defaults)
    words = [str(leaf.value) if leaf.kind == "literal" else leaf.text for leaf in new.leaves if leaf.kind != "result"]
    if not words:
        return bool(new.leaves) and (is_required or pairs.after.is_hook(new.step.scope))
    if not is_required or any(is_unsafe(word) or word.lower() == "none" for word in words):
        return False
    if new.text == "__name__" or any(leaf.kind in ("variable", "member") for leaf in new.leaves):
        return likeness(last_name(new.node), new.name) > ALIKE
    body = before.text if before else ""
    chosen = " ".join([body, *map(pairs.fix.old_release.constant, set(re.findall(r"\b[A-Z_]{3,}\b", body)))])
    lead = rf"\b{new.name} ?= ?" if new.literal and not isinstance(new.literal[0], str) else ""
    is_as_before = all(word and re.search(rf"{lead}(?<!\w){re.escape(word)}(?![\w.])", chosen) for word in words)
    return is_as_before or (not new.literal and any("safe" in tokens(word) for word in words))


def _added_facts(pairs: Pairs) -> Iterator[Doubt]:
    copies = set(kept_copies(pairs))
    for fact in pairs.spare_facts:
        if fact.may_come or fact.node in copies or pairs.needs_no_counterpart(fact) or _gave_none_before(pairs, fact):
            continue
        if fact.kind == "fallback" and [leaf.text for leaf in fact.operands[0]] == ["None"]:
            yield pairs.fix.doubt(Name.NONE, fact.step, f"`{shorten(fact.node)}` gives None where the old code raised.")
        elif fact.kind == "ExceptHandler":
            yield pairs.fix.doubt(Name.SILENCED, fact.step, f"It newly catches an error, in `{fact.step.text}`.")
        else:
            yield pairs.fix.doubt(
                Name.ADDED, fact.step, f"It adds {fact.description}, which the old code did not have."
            )


def _gave_none_before(pairs: Pairs, fact: Fact) -> bool:
    """`a.get("b")` for `a["b"]`, where the old release's object itself answered None."""
    found = access(fact.node)
    if not found or not found.fallback or ast.unparse(found.fallback) != "None" or pairs.fix.is_retired(found.word):
        return False
    text = f"{ast.unparse(found.receiver)}[{found.word!r}]"
    steps = (step for step in pairs.fix.removed if pairs.is_same_scope(step, fact.step))
    olds = [(step, node) for step in steps for node in step.evaluated if ast.unparse(node) == text]
    return any(
        pairs.before.is_from_library(step, node) and None in values
        for step, node in olds
        for values in pairs.before.seen.results(node).values()
    )


def _added_calls(pairs: Pairs) -> Iterator[Doubt]:
    """One that builds an object or unpacks a reply is part of a new interface. Any other is a choice."""
    fix = pairs.fix
    for call in pairs.new.calls:
        if pairs.forerunner(call) or pairs.needs_no_counterpart(call):
            continue
        is_demanded = any("raise " in line or "warn" in line for line in fix.new_release.lines_with(call.name))
        is_decorator = call.node in getattr(call.step.node, "decorator_list", [])
        was_optional = (
            call.name in fix.old_release and call.name not in pairs.after.shared_words and not call.constructs
        )
        if is_decorator or ((call.is_bare or was_optional) and not is_demanded):
            yield fix.doubt(Name.ADDED, call.step, f"It adds the call `{shorten(call.node)}`.")


def _added_members(pairs: Pairs) -> Iterator[Doubt]:
    """As `order` becoming `order.id`. In a new argument it is judged with that argument."""
    known = {found.word for step in pairs.before.steps for found in map(access, step.nodes) if found}
    judged = pairs.adapters | {node for each in pairs.spare_arguments for node in ast.walk(each.node)}
    for step in pairs.after.steps:
        for node in (node for node in step.nodes if node not in judged and not step.is_called(node)):
            found = access(node)
            if found and found.word not in known and Leaf("member", found.word) in pairs.after.leaves(step, node):
                yield pairs.fix.doubt(Name.ADDED, step, f"It reads `{shorten(node)}`, which the old code did not.")


def _moved(pairs: Pairs) -> Iterator[Step]:
    """In each scope, the first statement that changed its block or its place among the others."""
    matched = [(old.step, new.step) for old, new in pairs.facts.items() if isinstance(old.node, ast.stmt)]
    matched += [(old.step, new.step) for old, new in pairs.calls.items() if not new.constructs]
    for revision in pairs.fix.edits:
        edited = [(old, new) for old, new in matched if old.scope is revision.old and new.scope is revision.new]
        kept = [(old, new) for old, new in revision.kept if not new.imports]
        rehoused = (new for old, new in (*kept, *edited) if _is_rehoused(pairs, revision, old, new))
        reordered = (
            new
            for (old, new), (other_old, other_new) in chain(combinations(edited, 2), product(edited, kept))
            if _order(old, other_old) * _order(new, other_new) < 0 and not _are_independent(new, other_new)
        )
        yield from islice(chain(rehoused, reordered), 1)


def _is_rehoused(pairs: Pairs, revision: Revision, old: Step, new: Step) -> bool:
    """A `with` that the fix adds or removes does not count, unless it must cover what an old `close` did."""
    gone, came = (
        sum(isinstance(each.node, ast.With | ast.AsyncWith) for each in steps)
        for steps in (revision.removed, revision.added)
    )
    for each in (each for each in pairs.lifetimes if each.block.scope is new.scope):
        is_inside = each.block.node in (new.node, *new.scope.module.ancestors(new.node))
        if new.calls and old.overlaps(each.lines) != is_inside:
            return True
    before, after = (
        [each for each in _blocks(pairs, step) if gone == came or "With" not in each] for step in (old, new)
    )
    return before != after


def _blocks(pairs: Pairs, step: Step) -> list[str]:
    """Those around it. A `try` that is a bridge is none, and such a handler or `if` is where a failure is met."""
    blocks = list(step.guards)
    around = list(step.scope.module.ancestors(step.node))
    is_in_handler = any(isinstance(node, ast.ExceptHandler) for node in around)
    for node in filter(pairs.bridges.__contains__, around):
        guard = f"{type(node).__name__}.body"
        if guard in blocks and not isinstance(node, ast.Try):
            blocks[blocks.index(guard)] = "ExceptHandler.body"
        elif guard in blocks and not is_in_handler:
            blocks.remove(guard)
    return blocks


def _are_independent(one: Step, other: Step) -> bool:
    """One only gives a local variable a constant, and the other has nothing to do with that variable."""

    def is_aloof(step: Step, beside: Step) -> bool:
        is_plain = isinstance(step.node, ast.Assign) and not any(map(last_name, step.evaluated))
        names = set(map(last_name, step.targets))
        return (
            is_plain
            and step.scope.is_function
            and bool(beside.calls)
            and names.isdisjoint(map(last_name, beside.nodes))
        )

    return is_aloof(one, other) or is_aloof(other, one)


def _order(one: Step, other: Step) -> int:
    first, second = ((step.lines.start, getattr(step.node, "col_offset", 0)) for step in (one, other))
    return (first > second) - (first < second)
