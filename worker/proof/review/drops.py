"""The drop check and its mirror: what the old code did and the new does not, and the other way round."""

import ast
from collections.abc import Iterator
from itertools import combinations

from worker.proof.doubts import Doubt, Name
from worker.proof.pairing.comparison import Comparison, paired
from worker.proof.pairing.facts import Fact
from worker.proof.pairing.reading import Leaf, access
from worker.proof.pairing.uses import Call
from worker.proof.review.arguments import Arguments
from worker.proof.review.returned import kept_copies
from worker.proof.source.names import likeness
from worker.proof.source.statements import Revision, Step, shorten

NOUNS = {
    **dict.fromkeys(("If", "IfExp", "Match", "match_case"), "the branch"),
    **dict.fromkeys(("While", "loop"), "the loop"),
    **dict.fromkeys(("Compare", "BoolOp"), "the condition"),
    **dict.fromkeys(("ExceptHandler", "Try"), "the handler"),
    **{kind: f"the {kind}" for kind in ("call", "parameter", "decorator", "base", "fallback", "assignment")},
}


class Accounts:
    """Matches everything on the old side with something on the new, and names what is left over on each."""

    def __init__(self, comparison: Comparison) -> None:
        self.comparison = comparison
        self.fix = comparison.fix
        old, new = comparison.old, comparison.new
        self.calls = paired(old.calls, new.calls, self._rank_calls, lambda call: comparison.is_shared(call.step))
        self.facts = self._paired_facts()
        # A call of the library may give way to one of the standard library or another package.
        spare = [fact for fact in self._spare_facts() if fact.kind == "call"]
        unanswered = [call for call in old.calls if call not in self.calls]
        for call, fact in paired(unanswered, spare, self._rank_stand_in, lambda _: False).items():
            self.calls[call] = new.adopt(fact)
        self.arguments = Arguments(comparison, self.calls)

    def doubts(self) -> list[Doubt]:
        drops = [*self._dropped_definitions(), *self.arguments.doubts(), *self._dropped_calls()]
        # The first loss in a statement is the one worth naming: the rest follow from it.
        places = {(doubt.path, doubt.line) for doubt in drops if doubt.check is Name.DROPPED}
        for fact, doubt in self._dropped_facts():
            drops += [doubt] if (doubt.path, doubt.line) not in places or isinstance(fact.node, ast.keyword) else []
            places.add((doubt.path, doubt.line))
        additions = {
            (doubt.path, doubt.line): doubt
            for doubt in [*self._added_facts(), *self._added_calls(), *self._added_members()][::-1]
        }
        return [*drops, *(doubt for place, doubt in additions.items() if place not in places), *self._moves()]

    def _paired_facts(self) -> dict[Fact, Fact]:
        old, new = self.comparison.old, self.comparison.new
        return paired(old.own, new.own, self._rank_facts, lambda fact: self.comparison.is_shared(fact.step))

    def _rank_calls(self, old: Call, new: Call) -> float | None:
        comparison = self.comparison
        if not comparison.may_move(old.step, new.step):
            return None
        given = comparison.before.leaves(old.step, old.node), comparison.after.leaves(new.step, new.node)
        overlap = (
            len(given[0] & given[1]) / max(len(given[0] | given[1]), 1) + len(_constants(old) & _constants(new)) / 4
        )
        is_same_kind = (old.constructs == new.constructs) + (old.is_bare == new.is_bare) / 2
        return (
            4 * comparison.is_same_scope(old.step, new.step)
            + 2 * (old.name == new.name)
            + likeness(old.name, new.name)
            + overlap
            + is_same_kind
        )

    def _rank_stand_in(self, old: Call, new: Fact) -> float | None:
        is_outside = any(leaf.kind == "outside" for leaf in new.operands[0])
        is_near = is_outside and self.comparison.may_move(old.step, new.step)
        name = new.label.rpartition(".")[2]
        return likeness(old.name, name) if is_near and self.comparison.is_successor(old.name, name) else None

    def _rank_facts(self, old: Fact, new: Fact) -> float | None:
        comparison = self.comparison
        if not self._is_same_kind(old, new) or len(old.operands) != len(new.operands):
            return None
        operands = list(zip(old.operands, new.operands, strict=True))
        if old.kind == "assignment" and self._inverts_a_key(old.step, new.step):
            operands = [
                (frozenset(leaf for leaf in was if not isinstance(leaf.value, bool)), now) for was, now in operands
            ]
        if old.is_inverted_by(new):
            operands = operands[1:]
        if any(comparison.missing(before, after) for before, after in operands):
            return None
        if old.kind == "annotation":
            aliases = [leaf.text for leaf in old.operands[0] - new.operands[0] if leaf.kind == "library"]
            fresh = [leaf.text for leaf in new.operands[0] - old.operands[0] if leaf.kind != "library"]
            if not all(any(self.fix.old_release.links(alias, word) for alias in aliases) for word in fresh):
                return None
        extra = sum(len(after - before) for before, after in operands)
        return 4 * comparison.is_same_scope(old.step, new.step) + 2 * (old.label == new.label) + 1 / (1 + extra)

    def _inverts_a_key(self, old: Step, new: Step) -> bool:
        before = [fact for fact in self.comparison.old.own if fact.step is old]
        return any(was.is_inverted_by(now) for now in self.comparison.new.own if now.step is new for was in before)

    def _is_same_kind(self, old: Fact, new: Fact) -> bool:
        if old.kind != new.kind or not self.comparison.may_move(old.step, new.step):
            return False
        if old.kind == "key" and old.label != new.label and old.label and new.label:
            # On its way to the library, through a dict or a wrapper's keywords.
            before, after = self.fix.old_release, self.fix.new_release
            is_renamed = (
                old.label not in after or new.label not in before or (old.label, new.label) in self.fix.equivalents
            )
            return old.label in before and new.label in after and is_renamed
        return old.label == new.label

    def _dropped_definitions(self) -> Iterator[Doubt]:
        for fact in self.comparison.old.own:
            if fact.kind == "definition" and fact not in self.facts:
                yield self.fix.doubt(Name.DROPPED, fact.step, f"It drops `{fact.label}` altogether.")

    def _dropped_calls(self) -> Iterator[Doubt]:
        comparison = self.comparison
        for call in comparison.old.calls:
            if call in self.calls or self.arguments.has_carried_over(call):
                continue
            # A method may have become an attribute.
            steps = [step for step in comparison.after.steps if comparison.is_same_scope(call.step, step)]
            members = [
                found.word
                for step in steps
                for node in step.nodes
                if (found := access(node))
                and comparison.after.is_library(step, node)
                and node is not getattr(step.parent(node), "func", None)
            ]
            is_getter = not call.is_bare and not getattr(call.node, "args", 0) and not getattr(call.node, "keywords", 0)
            if not (is_getter and any(comparison.is_successor(call.name, word) for word in members)):
                yield self.fix.doubt(Name.DROPPED, call.step, f"It drops the call `{shorten(call.node)}`.")

    def _dropped_facts(self) -> Iterator[tuple[Fact, Doubt]]:
        spare = self._spare_facts()
        for fact in self.comparison.old.own:
            if fact in self.facts or fact.may_go or self.arguments.is_excused(fact.step, fact.node):
                continue
            text, step = f"It drops {_described(fact)}.", fact.step
            if other := next((each for each in spare if self._is_same_kind(fact, each)), None):
                text, step = self._change(fact, other), other.step
            yield fact, self.fix.doubt(Name.DROPPED, step, text)

    def _change(self, old: Fact, new: Fact) -> str:
        before, after = (frozenset(leaf for leaves in fact.operands for leaf in leaves) for fact in (old, new))
        gone = [leaf for leaf in self.comparison.missing(before, after) if leaf.kind != "literal"]
        if old.kind == "parameter":
            return f"It changes the default of `{shorten(old.node)}`."
        what = f"`{gone[-1].text}`" if gone and gone[-1].text else "a computed value"
        if gone and after and all(leaf.kind == "literal" for leaf in after):
            return f"It replaces {what} by a constant in `{shorten(new.node)}`."
        lead = f"It drops {what}: " if gone else "It changes what the code does: "
        return f"{lead}`{shorten(old.node)}` is now `{shorten(new.node)}`."

    def _spare_facts(self) -> list[Fact]:
        taken = set(self.facts.values())
        return [fact for fact in self.comparison.new.own if fact not in taken]

    def _added_facts(self) -> Iterator[Doubt]:
        copies = set(kept_copies(self.comparison, self.calls))
        for fact in self._spare_facts():
            if fact.may_come or fact.node in copies or self.arguments.is_excused(fact.step, fact.node):
                continue
            if fact.kind == "fallback" and ast.unparse(getattr(access(fact.node), "fallback", fact.node)) == "None":
                yield self.fix.doubt(
                    Name.NONE, fact.step, f"`{shorten(fact.node)}` gives None where the old code raised."
                )
            else:
                yield self.fix.doubt(
                    Name.ADDED, fact.step, f"It adds {_described(fact)}, which the old code did not have."
                )

    def _added_calls(self) -> Iterator[Doubt]:
        """One that builds an object or unpacks a reply is part of a new interface. Any other is a choice."""
        for call in self.comparison.new.calls:
            if call in self.calls.values() or self.arguments.has_carried_over(call):
                continue
            told = (line for line in self.fix.new_release.lines_with(call.name) if "raise " in line or "warn" in line)
            is_decorator = call.node in getattr(call.step.node, "decorator_list", [])
            was_optional = (
                call.name in self.fix.old_release
                and call.name not in self.comparison.after.shared_words
                and not call.constructs
            )
            if is_decorator or ((call.is_bare or was_optional) and not any(told)):
                yield self.fix.doubt(Name.ADDED, call.step, f"It adds the call `{shorten(call.node)}`.")

    def _added_members(self) -> Iterator[Doubt]:
        """As `order` becoming `order.id`. In a new argument it is judged with that argument."""
        before, after = self.comparison.before, self.comparison.after
        known = {found.word for step in before.steps for node in step.nodes if (found := access(node))}
        fresh = [each for each in self.arguments.new if each not in self.arguments.pairs.values()]
        judged = {node for each in fresh for node in ast.walk(each.node)}
        for step in after.steps:
            for node in step.nodes:
                found, is_called = access(node), node is getattr(step.parent(node), "func", None)
                if (
                    found
                    and found.word not in known
                    and node not in judged
                    and not is_called
                    and not step.dotted(node)
                    and Leaf("member", found.word) in after.leaves(step, node)
                ):
                    yield self.fix.doubt(Name.ADDED, step, f"It reads `{shorten(node)}`, which the old code did not.")

    def _moves(self) -> Iterator[Doubt]:
        matched = [(old.step, new.step) for old, new in self.facts.items() if isinstance(old.node, ast.stmt)]
        matched += [(old.step, new.step) for old, new in self.calls.items() if not new.constructs]
        for revision in self.fix.edits:
            edited = [(old, new) for old, new in matched if old.scope is revision.old and new.scope is revision.new]
            if moved := _moved(revision, edited):
                yield self.fix.doubt(
                    Name.ADDED,
                    moved,
                    f"`{moved.text}` now runs in another order or in another block.",
                )


def _moved(revision: Revision, edited: list[tuple[Step, Step]]) -> Step | None:
    def blocks(step: Step, keep_with: bool) -> list[str]:
        return [guard for guard in step.guards if keep_with or "With" not in guard]

    if not revision.old or not revision.new:
        return None
    withs = [
        sum(isinstance(step.node, ast.With | ast.AsyncWith) for step in scope.steps)
        for scope in (revision.old, revision.new)
    ]
    for old, new in (*revision.kept, *edited):
        if blocks(old, withs[0] == withs[1]) != blocks(new, withs[0] == withs[1]) and not isinstance(
            new.node, ast.Import | ast.ImportFrom
        ):
            return new
    ordered = [pair for pair in revision.kept if not isinstance(pair[1].node, ast.Import | ast.ImportFrom)]
    for (old, new), (other_old, other_new) in (*combinations(edited, 2), *((a, b) for a in edited for b in ordered)):
        if (_position(old) - _position(other_old)) * (_position(new) - _position(other_new)) < 0:
            return new
    return None


def _position(step: Step) -> int:
    return step.lines.start * 1000 + getattr(step.node, "col_offset", 0)


def _constants(call: Call) -> set[str]:
    return {repr(node.value) for node in ast.walk(call.node) if isinstance(node, ast.Constant)}


def _described(fact: Fact) -> str:
    if fact.kind in ("key", "definition") and fact.label:
        return f"`{fact.label}`"
    return f"{NOUNS.get(fact.kind, '')} `{shorten(fact.node)}`".strip()
