"""Whether each value that the library was given still reaches it, in the same role, unit and sense."""

import ast
import math
import re
from collections.abc import Iterator
from itertools import combinations

from worker.impact.modules import last_name
from worker.proof.doubts import Doubt, Name
from worker.proof.pairing.comparison import ALIKE, Comparison, paired
from worker.proof.pairing.equivalents import equivalent_nodes, fields_become_type_arguments
from worker.proof.pairing.facts import is_optional_field
from worker.proof.pairing.reading import Callee
from worker.proof.pairing.uses import Argument, Call
from worker.proof.review.defaults import old_defaults
from worker.proof.source.names import are_opposites, is_unsafe, likeness, tokens, unit
from worker.proof.source.statements import Step, shorten

CLEARLY = 0.15  # by how much one reading of two names must beat another
PLAIN_LABELS = ("user", "text")  # what a bare string is labelled when an interface comes to want a record


class Arguments:
    def __init__(self, comparison: Comparison, calls: dict[Call, Call]) -> None:
        self.comparison = comparison
        self.fix = comparison.fix
        self.calls = calls
        # A setting with a listed counterpart is settled. One that may just come or go can still be matched.
        self._excused = {*equivalent_nodes(self.fix, both_sides=True), *fields_become_type_arguments(self.fix)}
        self.old, self.new = (
            [each for each in side.arguments if not self.is_excused(each.step, each.node)]
            for side in (comparison.old, comparison.new)
        )
        self._excused.update(equivalent_nodes(self.fix, both_sides=False))
        self.pairs = paired(self.old, self.new, self._rank, lambda new: comparison.is_shared(new.step))

    def is_excused(self, step: Step, node: ast.AST) -> bool:
        """Whether a playbook says that this setting goes, or comes, with no change of meaning."""
        return not self._excused.isdisjoint([node, *step.scope.module.ancestors(node)])

    def has_carried_over(self, call: Call) -> bool:
        """Whether a call with no counterpart only passes on values that the other side gives the library too."""
        given = [each for each in (*self.comparison.old.arguments, *self.comparison.new.arguments) if each.call is call]
        matched = {*self.pairs, *self.pairs.values()}
        return bool(given) and all(each in matched or self.is_excused(each.step, each.node) for each in given)

    def doubts(self) -> Iterator[Doubt]:
        for old in self.old:
            if not (new := self.pairs.get(old)):
                answer = self.calls.get(old.call) if old.call else None
                if (answer or not old.call) and not self.is_excused(old.step, old.node):
                    yield self.fix.doubt(Name.DROPPED, answer.step if answer else old.step, f"It drops `{old.label}`.")
            elif text := self._changed_value(old, new):
                yield self.fix.doubt(Name.DROPPED, new.step, text)
            elif text := self._changed_role(old, new):
                yield self.fix.doubt(Name.BEHAVIOUR, new.step, text)
        yield from self._swaps()
        for new in self.new:
            if new not in self.pairs.values() and not self._is_explained(new):
                given = f"`{new.name}={shorten(new.node, 40)}`" if new.name.strip("*") else f"`{new.label}`"
                yield self.fix.doubt(Name.ADDED, new.step, f"It passes {given}, which the old code did not.")
            elif new.name.isidentifier() and self._is_ignored(new) and self._is_for_library(new):
                yield self.fix.doubt(Name.KEYS, new.step, f"It passes `{new.name}`, which the new release never reads.")

    def _rank(self, old: Argument, new: Argument) -> float | None:
        comparison = self.comparison
        if not comparison.may_move(old.step, new.step):
            return None
        answer = self.calls.get(old.call) if old.call else None
        is_same_call = bool(answer and answer is new.call)
        is_foreign = bool(
            answer and new.call in self.calls.values() and not is_same_call and not (new.call and new.call.constructs)
        )
        is_same_name = bool(old.name) and (old.name == new.name or (old.name, new.name) in self.fix.equivalents)
        has_same_value = self._has_same_source(old, new)
        if is_foreign or not (has_same_value or (is_same_name and comparison.is_same_scope(old.step, new.step))):
            return None
        # A constant says little of where it came from, so its name counts for more.
        weight = 1.5 if old.literal and old.name else 4
        return (
            weight * has_same_value
            + 2 * is_same_name
            + likeness(old.name, new.name)
            + is_same_call
            + 2 * comparison.is_same_scope(old.step, new.step)
        )

    def _has_same_source(self, old: Argument, new: Argument) -> bool:
        match old.literal, new.literal:
            case [bool()], [bool()] if are_opposites(old.name, new.name):
                return True
            case [int() | float() as before], [int() | float() as after] if not isinstance(
                before, bool
            ) and not isinstance(after, bool):
                return math.isclose(before * old.factor * self._ratio(old, new), after * new.factor) or before == after
        return not self.comparison.missing(old.leaves, new.leaves) and bool(old.leaves) == bool(new.leaves)

    def _changed_value(self, old: Argument, new: Argument) -> str:
        if self._has_same_source(old, new):
            return ""
        if new.literal and not old.literal:
            return f"It drops `{old.label}`: the constant `{shorten(new.node, 40)}` replaces `{shorten(old.node, 40)}`."
        return f"It changes `{old.label}` from `{shorten(old.node, 40)}` to `{shorten(new.node, 40)}`."

    def _changed_role(self, old: Argument, new: Argument) -> str:
        value, before, after = shorten(new.node, 40), old.call and old.call.callee, new.call and new.call.callee
        numbers = [each for each in (*old.literal, *new.literal) if isinstance(each, int | float)]
        are_flags = len(numbers) == 2 and all(isinstance(each, bool) for each in numbers)
        amounts = numbers if len(numbers) == 2 and not are_flags else [1, 1]
        if not are_flags and not math.isclose(amounts[0] * old.factor * self._ratio(old, new), amounts[1] * new.factor):
            return f"`{new.label}={value}` is not `{old.label}={shorten(old.node, 40)}` in the new unit."
        was = before.values.get(old.name) if before else None
        conversion = (
            last_name(new.node) if isinstance(new.node, ast.Call) and last_name(new.node) != last_name(old.node) else ""
        )
        is_split = conversion in ("list", "tuple") and isinstance(was, str)
        is_printed = conversion == "str" and (isinstance(was, list) or (isinstance(was, dict) and "items" in was))
        if is_split or is_printed:
            return f"`{value}` {'splits a string into characters' if is_split else 'prints a whole collection'}."
        is_flipped = (old.negated != new.negated) != (are_flags and numbers[0] != numbers[1])
        if is_flipped != are_opposites(old.name, new.name):
            return f"`{new.label}={value}` says the opposite of `{old.label}={shorten(old.node, 40)}`."
        calls = [node for node in ast.walk(new.node) if any(node is call.node for call in self.comparison.new.calls)]
        if after and (
            wrappers := [call for call in calls if all(call is not each.node for each in self.calls.values())]
        ):
            given = after.values.get(new.name)
            if not (isinstance(given, dict) and "object" in given) and given != (
                before.values.get(old.name) if before else None
            ):
                return f"It passes `{old.label}` through `{last_name(wrappers[0])}` first, which changes it."
        if not old.name or not new.name or old.name == new.name or (old.name, new.name) in self.fix.equivalents:
            return ""
        if (
            not old.call
            and not new.call
            and old.name in self.fix.new_release
            and not self.comparison.is_successor(old.name, new.name)
        ):
            return f"It renames `{old.name}` to `{new.name}`, though the new release still knows `{old.name}`."
        if (
            not after
            or new.container
            or (
                self.fix.new_release.links(old.name, new.name)
                and old.name in after.parameters
                and "eprecat" in after.text
            )
        ):
            return ""
        is_direct = bool(old.call and self.calls.get(old.call) is new.call and not old.container)
        if not is_direct and self._sets_only_a_part(old, new, after):
            return f"It passes `{value}` as `{new.name}`, which may be only a part of what `{old.name}` set."
        known = before.parameters if before and is_direct else []
        unused = [name for name in after.parameters if name not in after.values and name not in known]
        rivals = [
            name for name in unused if likeness(old.name, name) > max(likeness(old.name, new.name) + CLEARLY, ALIKE)
        ]
        if (
            (is_direct and old.name in after.parameters)
            or rivals
            or (new.name in known and not self.comparison.is_successor(old.name, new.name))
        ):
            return f"It passes `{value}` as `{new.name}`, where it was `{old.name}`" + (
                f", though there is `{rivals[0]}`." if rivals else "."
            )
        return ""

    def _sets_only_a_part(self, old: Argument, new: Argument, callee: Callee) -> bool:
        """As `limit=5` becoming `Limit(idle=5)`: an object for the whole setting takes the whole first."""
        if not new.call or not new.call.constructs or self.comparison.is_successor(old.name, new.name):
            return False
        holder = getattr(new.call.step.parent(new.call.node), "arg", "")
        is_for_setting = holder == old.name or likeness(old.name, new.call.name) > ALIKE
        return is_for_setting and new.name in callee.parameters[1:]

    def _swaps(self) -> Iterator[Doubt]:
        def fit(old: Argument, new: Argument) -> float:
            return max(likeness(old.name, new.name), likeness(last_name(old.node), new.name) - CLEARLY)

        def place(argument: Argument, every: list[Argument]) -> int:
            parameters = argument.call.callee.parameters if argument.call and argument.call.callee else []
            return (
                parameters.index(argument.name)
                if argument.name in parameters
                else len(parameters) + every.index(argument)
            )

        for (old, new), (other_old, other_new) in combinations(self.pairs.items(), 2):
            if (
                not old.call
                or old.call is not other_old.call
                or new.call is not other_new.call
                or old.leaves == other_old.leaves
            ):
                continue
            lead = fit(old, new) + fit(other_old, other_new) - fit(old, other_new) - fit(other_old, new)
            crosses = (place(old, self.old) < place(other_old, self.old)) != (
                place(new, self.new) < place(other_new, self.new)
            )
            if old.name and old.name == other_old.name and new.name == other_new.name:
                crosses = (self.old.index(old) < self.old.index(other_old)) != (
                    self.new.index(new) < self.new.index(other_new)
                )
            is_listed = (old.name, new.name) in self.fix.equivalents or (
                other_old.name,
                other_new.name,
            ) in self.fix.equivalents
            if not is_listed and (lead < -CLEARLY or (crosses and lead < CLEARLY)):
                text = f"It may have swapped `{shorten(new.node, 40)}` and `{shorten(other_new.node, 40)}`."
                yield self.fix.doubt(Name.BEHAVIOUR, new.step, text)

    def _is_explained(self, new: Argument) -> bool:
        """Whether a value that the old code did not give is one that the new release leaves no choice about."""
        comparison, after = self.comparison, new.call and new.call.callee
        before = next((old.callee for old, each in self.calls.items() if each is new.call), None)
        # A global setting may now be given to each client.
        if any(not old.call and old.name == new.name and self._has_same_source(old, new) for old in self.pairs):
            return True
        if self.is_excused(new.step, new.node) or (
            new.literal == [None] and is_optional_field(comparison.after, new.step)
        ):
            return True
        if new.literal and not new.container:
            inherited = old_defaults(self.fix, before, after) if before and after else {}
            defaults = [inherited[new.name]] if new.name in inherited else []
            defaults += [
                callee.defaults[new.name] for callee in (before, after) if callee and new.name in callee.defaults
            ]
            if defaults and new.literal == defaults[:1]:
                return True
        if new.literal and isinstance(new.container, ast.Dict) and new.literal[0] in PLAIN_LABELS:
            return any(each.container is new.container for each in self.pairs.values())
        words = [
            str(leaf.value) if leaf.kind == "literal" else leaf.text for leaf in new.leaves if leaf.kind != "result"
        ]
        is_required = bool(after and new.name in after.parameters and new.name not in after.defaults)
        if (
            new.call
            and new.name == last_name(new.node)
            and not comparison.after.seen.seen("call", new.call.node)
            and new.step.scope.is_function
        ):
            return True  # whether it is required shows only when it runs, and the coverage gate says that it did not
        if not words:
            return bool(new.leaves) and (is_required or comparison.after.is_hook(new.step.scope))
        if not is_required or any(is_unsafe(word) or word.lower() == "none" for word in words):
            return False
        if any(leaf.kind in ("variable", "member") for leaf in new.leaves):
            return likeness(last_name(new.node), new.name) > ALIKE
        # What the old release chose by itself, now spelled out.
        old_text = before.text if before else ""
        constants = [self.fix.old_release.constant(name) for name in set(re.findall(r"\b[A-Z_]{3,}\b", old_text))]
        lead = "" if not new.literal or isinstance(new.literal[0], str) else rf"\b{new.name} ?= ?"
        chosen = " ".join([old_text, *constants])
        is_as_before = all(word and re.search(rf"{lead}(?<!\w){re.escape(word)}(?![\w.])", chosen) for word in words)
        return is_as_before or (not new.literal and any("safe" in tokens(word) for word in words))

    def _is_ignored(self, argument: Argument) -> bool:
        """The release does not know the name, or it lands in a `**` parameter that nothing looks into."""
        callee = argument.call.callee if argument.call else None
        if callee and argument.name in callee.parameters and not argument.container:
            return False
        if callee and callee.function and (rest := callee.function.args.kwarg) and argument.name in callee.values:
            is_unread = not any(
                isinstance(node, ast.Name) and node.id == rest.arg for node in ast.walk(callee.function)
            )
            spare = (name for name in callee.parameters if name not in callee.values)
            has_heir = argument.name not in callee.text and any(
                likeness(argument.name, name) > ALIKE + CLEARLY for name in spare
            )
            was_declared = any(
                old.callee and argument.name in old.callee.parameters
                for old, new in self.calls.items()
                if new is argument.call
            )
            if argument.name not in callee.parameters and (is_unread or (has_heir and was_declared)):
                return True
        return argument.name not in self.fix.new_release

    def _is_for_library(self, argument: Argument) -> bool:
        """A name that the library must know, unlike a field of the repository's model or a key of its data."""
        call = argument.call
        is_renamed = any(new is argument and old.name != new.name for old, new in self.pairs.items())
        was_known = argument.name in self.fix.old_release
        is_library = not call or self.comparison.after.is_library(call.step, call.node)
        return is_library and (was_known or is_renamed) and not self.fix.new.defines(argument.name)

    def _ratio(self, old: Argument, new: Argument) -> float:
        return (_unit_of(new) or 1) / (_unit_of(old) or 1)


def _unit_of(argument: Argument) -> float | None:
    """From its name, or else from a sentence about it in the function's docstring."""
    function = argument.call.callee.function if argument.call and argument.call.callee else None
    docstring = (ast.get_docstring(function) or "") if function else ""
    lines = [
        line
        for line in re.split(r"\n|[.;,] ", docstring)
        if argument.name and re.search(rf"\b{re.escape(argument.name)}\b", line)
    ]
    said = [word for line in lines for word in re.findall(r"\bin ([a-z]+)", line)]
    return unit(argument.name) or next(filter(None, map(unit, said)), None)
