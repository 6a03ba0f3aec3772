"""Pairs each call, fact and argument of the old code with its counterpart in the new. Checks judge what is left."""

import ast
import math

from worker.proof.pairing.adapters import are_same, argument_adapters, completing_calls, lookups, result_adapters
from worker.proof.pairing.amounts import conversion, is_inverted
from worker.proof.pairing.comparison import Comparison, paired
from worker.proof.pairing.equivalents import equivalent_nodes, fields_become_type_arguments
from worker.proof.pairing.facts import Fact
from worker.proof.pairing.failures import recoveries
from worker.proof.pairing.lifetimes import lifetimes
from worker.proof.pairing.reshaping import reshaped_data
from worker.proof.pairing.uses import Argument, Call
from worker.proof.runs.watching import Watch
from worker.proof.source.names import likeness
from worker.proof.source.statements import Step


class Pairs(Comparison):
    """`calls`, `facts` and `arguments` lead from old to new. `bridges` are nodes that only follow a change of form."""

    def __init__(self, watch: Watch) -> None:
        super().__init__(watch)
        fix = self.fix
        self.calls = paired(self.old.calls, self.new.calls, self._rank_calls, self._is_reusable)
        self.facts = paired(self.old.own, self.new.own, self._rank_facts, self._is_reusable)
        self._adopt_stand_ins()
        self.lifetimes = list(lifetimes(fix, self.old.calls, self.calls))
        self.adapters = {*result_adapters(self), *argument_adapters(self, self.calls)}
        self.recoveries = set(recoveries(self, self.calls))
        self._lookups = set(lookups(self, self.calls))
        self.bridges = self.adapters.union(
            self.recoveries, self._lookups, completing_calls(self), *(each.replaced for each in self.lifetimes)
        )
        # A setting with a listed counterpart is settled. One that may just come or go can still be paired.
        self._excused = {*equivalent_nodes(fix, both_sides=True), *fields_become_type_arguments(fix)}
        self._excused.update(reshaped_data(self, self.calls))
        self.old_arguments = [each for each in self.old.arguments if not self.is_excused(each)]
        self.new_arguments = [each for each in self.new.arguments if not self.is_excused(each)]
        self._excused.update(equivalent_nodes(fix, both_sides=False))
        self.arguments = paired(self.old_arguments, self.new_arguments, self._rank_arguments, self._is_reusable)

    @property
    def spare_facts(self) -> list[Fact]:
        taken = set(self.facts.values())
        return [fact for fact in self.new.own if fact not in taken]

    @property
    def spare_arguments(self) -> list[Argument]:
        taken = set(self.arguments.values())
        return [argument for argument in self.new_arguments if argument not in taken]

    def answer(self, old: Argument) -> Call | None:
        """The new call that stands for the one which took this argument."""
        return self.calls.get(old.call) if old.call else None

    def forerunner(self, new: Call | None) -> Call | None:
        return next((old for old, each in self.calls.items() if each is new), None)

    def is_excused(self, thing: Argument | Fact | Call) -> bool:
        """Whether a playbook or the library's records say that this goes, or comes, with no change of meaning."""
        return not self._excused.isdisjoint([thing.node, *thing.step.scope.module.ancestors(thing.node)])

    def needs_no_counterpart(self, thing: Fact | Call) -> bool:
        if isinstance(thing, Call) and thing.takes_arguments:
            return self._has_carried_over(thing) or thing.node in self._lookups or self.is_excused(thing)
        if isinstance(thing, Call):  # equal values say nothing of what else a call does
            is_getter = thing.node in self.adapters and thing.name not in self.fix.new_release
            return is_getter or thing.node in self.bridges - self.adapters or self.is_excused(thing)
        return self.bridges.issuperset(getattr(thing.node, "elts", None) or [thing.node]) or self.is_excused(thing)

    def _has_carried_over(self, call: Call) -> bool:
        """Whether a call with no counterpart only passes on values that the other side gives the library too."""
        given = [each for each in (*self.old.arguments, *self.new.arguments) if each.call is call]
        matched = {*self.arguments, *self.arguments.values()}
        return bool(given) and all(each in matched or self.is_excused(each) for each in given)

    def has_same_source(self, old: Argument, new: Argument) -> bool:
        match old.literal, new.literal:
            case [bool()], [bool()] if is_inverted(old, new):
                return True
            case ([bool()], _) | (_, [bool()]):
                pass
            case [int() | float() as before], [int() | float() as after]:
                return before == after or math.isclose(before * conversion(old, new), after)
        return not self.missing(old.leaves, new.leaves) and bool(old.leaves) == bool(new.leaves)

    def is_same_kind(self, old: Fact, new: Fact) -> bool:
        if old.kind != new.kind or not self.may_move(old.step, new.step):
            return False
        if old.kind == "key" and old.label != new.label and old.label and new.label:
            # On its way to the library, through a dict or a wrapper's keywords.
            fix, names = self.fix, (old.label, new.label)
            is_renamed = fix.is_retired(old.label) or fix.is_introduced(new.label) or names in fix.equivalents
            return old.label in fix.old_release and new.label in fix.new_release and is_renamed
        return old.label == new.label

    def _is_reusable(self, new: Argument | Fact | Call) -> bool:
        return self.is_shared(new.step)

    def _adopt_stand_ins(self) -> None:
        """A call of the library may give way to one of the standard library or another package."""
        spare = [fact for fact in self.spare_facts if fact.kind == "call"]
        unanswered = [call for call in self.old.calls if call not in self.calls]
        for call, fact in paired(unanswered, spare, self._rank_stand_in).items():
            self.calls[call] = self.new.adopt(fact)

    def _rank_calls(self, old: Call, new: Call) -> float | None:
        if not self.may_move(old.step, new.step):
            return None
        before, after = self.before.leaves(old.step, old.node), self.after.leaves(new.step, new.node)
        return (
            4 * self.is_same_scope(old.step, new.step)
            + 2 * (old.name == new.name)
            + likeness(old.name, new.name)
            + len(before & after) / max(len(before | after), 1)
            + len(_constants(old) & _constants(new)) / 4
            + (old.constructs == new.constructs)
            + (old.is_bare == new.is_bare) / 2
        )

    def _rank_stand_in(self, old: Call, new: Fact) -> float | None:
        is_near = any(leaf.kind == "outside" for leaf in new.operands[0]) and self.may_move(old.step, new.step)
        name = new.label.rpartition(".")[2]
        return likeness(old.name, name) if is_near and self.is_successor(old.name, name) else None

    def _rank_facts(self, old: Fact, new: Fact) -> float | None:
        if not self.is_same_kind(old, new) or len(old.operands) != len(new.operands):
            return None
        operands = list(zip(old.operands, new.operands, strict=True))
        if old.kind == "assignment" and self._inverts_a_key(old.step, new.step):
            operands = [
                (frozenset(leaf for leaf in was if not isinstance(leaf.value, bool)), now) for was, now in operands
            ]
        if old.is_inverted_by(new):
            operands = operands[1:]
        if any(self.missing(before, after) for before, after in operands):
            return None
        if not self._takes_same_item(old, new) or _catches_a_stranger(old, new):
            return None
        if old.kind == "annotation" and not self._only_spells_out_aliases(old, new):
            return None
        extra = sum(len(after - before) for before, after in operands)
        return 4 * self.is_same_scope(old.step, new.step) + 2 * (old.label == new.label) + 1 / (1 + extra)

    def _takes_same_item(self, old: Fact, new: Fact) -> bool:
        if old.place is None or new.place is None or old.place == new.place:
            return True
        was = self.before.seen.results(getattr(old.node, "value", old.node))
        now = self.after.seen.results(getattr(new.node, "value", new.node))
        return are_same(was, old.place, now, new.place)

    def _inverts_a_key(self, old: Step, new: Step) -> bool:
        before = [fact for fact in self.old.own if fact.step is old]
        return any(was.is_inverted_by(now) for now in self.new.own if now.step is new for was in before)

    def _only_spells_out_aliases(self, old: Fact, new: Fact) -> bool:
        aliases = [leaf.text for leaf in old.operands[0] - new.operands[0] if leaf.kind == "library"]
        fresh = [leaf.text for leaf in new.operands[0] - old.operands[0] if leaf.kind != "library"]
        return all(any(self.fix.old_release.links(alias, word) for alias in aliases) for word in fresh)

    def _rank_arguments(self, old: Argument, new: Argument) -> float | None:
        if not self.may_move(old.step, new.step):
            return None
        answer = self.answer(old)
        is_same_call = bool(answer and answer is new.call)
        if answer and not is_same_call and new.call and not new.call.constructs and self.forerunner(new.call):
            return None  # it belongs to another call
        is_same_name = bool(old.name) and (old.name == new.name or (old.name, new.name) in self.fix.equivalents)
        is_same_scope, has_same_source = self.is_same_scope(old.step, new.step), self.has_same_source(old, new)
        if not (has_same_source or (is_same_name and is_same_scope)):
            return None
        # A constant says little of where it came from, so its name counts for more.
        weight = 1.5 if old.literal and old.name else 4
        by_name = 2 * is_same_name + likeness(old.name, new.name)
        return weight * has_same_source + by_name + is_same_call + 2 * is_same_scope


def _catches_a_stranger(old: Fact, new: Fact) -> bool:
    """An error from outside the library may be much broader than its like-named forerunner."""
    if old.kind != "ExceptHandler":
        return False
    known = {leaf.text for leaf in old.operands[0]}
    return any(leaf.kind == "outside" and leaf.text not in known for leaf in new.operands[0])


def _constants(call: Call) -> set[str]:
    return {repr(node.value) for node in ast.walk(call.node) if isinstance(node, ast.Constant)}
