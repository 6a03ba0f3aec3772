"""The two sides of a fix, read alike, with the questions that every comparison of them asks."""

import ast
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TypeVar

from worker.proof.pairing.facts import Facts
from worker.proof.pairing.reading import Leaf, Leaves, Reading
from worker.proof.runs.watching import Watch
from worker.proof.source.access import access
from worker.proof.source.names import ALIKE, likeness, plain, tokens
from worker.proof.source.release import Release
from worker.proof.source.statements import Step
from worker.syntax import parse_expression

Old = TypeVar("Old")
New = TypeVar("New")


class Comparison:
    def __init__(self, watch: Watch) -> None:
        self.watch = watch
        self.fix = fix = watch.fix
        self.before = Reading(fix, fix.old, watch.before)
        self.after = Reading(fix, fix.new, watch.after)
        self.before.shared_words, self.after.shared_words = _members(self.after), _members(self.before)
        self.old, self.new = Facts(self.before), Facts(self.after)
        self._shared = set(filter(self._can_be_shared, self.after.steps))

    def is_same_scope(self, old: Step, new: Step) -> bool:
        return self.before.counterparts.get(old.scope) is new.scope

    def may_move(self, old: Step, new: Step) -> bool:
        """Whether what one did may now be done by the other: in place, or through a helper or a temporary."""
        is_dissolved = not self.before.counterparts.get(old.scope) and old.path == new.path
        return self.is_same_scope(old, new) or is_dissolved or old in self.old.global_settings or self.is_shared(new)

    def is_shared(self, new: Step) -> bool:
        """Whether the statement can serve several places."""
        return new in self._shared

    def _can_be_shared(self, new: Step) -> bool:
        is_lasting = bool(new.lasting_names) and any(self.after.temporary(new, each) for each in new.targets)
        return is_lasting or self.after.is_helper(new.scope)

    def missing(self, old: Leaves, new: Leaves) -> list[Leaf]:
        """The sources of an old value that the new one does without."""
        return sorted((leaf for leaf in old if not any(self._stands_for(leaf, each) for each in new)), key=repr)

    def is_successor(self, old: str, new: str) -> bool:
        """Whether the names, a playbook or the library's own code say that one took the other's place."""
        if old == new or (old, new) in self.fix.equivalents or likeness(old, new) > ALIKE:
            return True
        return self.fix.old_release.links(old, new) or self.fix.new_release.links(old, new)

    def _stands_for(self, old: Leaf, new: Leaf) -> bool:
        match old.kind, new.kind:
            case "literal", "literal":
                return old.value == new.value and isinstance(old.value, bool) == isinstance(new.value, bool)
            case "library", "library":
                values = _value(self.fix.old_release, old.text), _value(self.fix.new_release, new.text)
                words = sorted((set(tokens(old.text)), set(tokens(new.text))), key=len)
                return words[0] <= words[1] or not all(values) or values[0] == values[1]
            case "library", "literal":
                return _value(self.fix.old_release, old.text) == [new.value] or plain(old.text) == plain(str(new.value))
            case "literal", "library":
                return _value(self.fix.new_release, new.text) == [old.value] or plain(new.text) == plain(str(old.value))
            case "library", "outside":
                return self.is_successor(old.text, new.text)
            case "library", "result":
                return not _value(self.fix.old_release, old.text)
            case "result", "library":
                return True
        return old == new


def paired(
    olds: Iterable[Old],
    news: Iterable[New],
    rank: Callable[[Old, New], float | None],
    is_reusable: Callable[[New], bool] = lambda new: False,
) -> dict[Old, New]:
    """The best matches first; of equal ones, the earliest. A rank of None means that two do not match."""
    news = list(news)
    ranked = [(score, old, new) for old in olds for new in news if (score := rank(old, new)) is not None]
    pairs: dict[Old, New] = {}
    taken: set[New] = set()
    for _, old, new in sorted(ranked, key=lambda each: -each[0]):
        if old not in pairs and (new not in taken or is_reusable(new)):
            pairs[old] = new
            taken.add(new)
    return pairs


def _members(reading: Reading) -> set[str]:
    nodes = ((step, node) for step in reading.steps for node in step.nodes)
    return {found.word for step, node in nodes if (found := access(node)) and reading.is_library(step, node)}


def _value(release: Release, word: str) -> list[object]:
    with suppress(ValueError, SyntaxError, TypeError):
        return [ast.literal_eval(parse_expression(release.constant(word)))]
    return []
