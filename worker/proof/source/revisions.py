"""Which statements went, came and stayed, in each function, class and module of a changed file."""

import ast
from bisect import insort
from collections.abc import Callable
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from worker.proof.source.statements import Scope, Side, Step

RENAMED_LIKENESS = 0.6


@dataclass(eq=False)
class Revision:
    """One scope before and after. A side is None where the scope is not there."""

    path: str
    old: Scope | None
    new: Scope | None
    removed: list[Step] = field(default_factory=list)
    added: list[Step] = field(default_factory=list)
    kept: list[tuple[Step, Step]] = field(default_factory=list)

    @property
    def scope(self) -> Scope:
        scope = self.new or self.old
        assert scope
        return scope

    @property
    def is_edited(self) -> bool:
        return bool(self.removed or self.added or any(old.guards != new.guards for old, new in self.kept))


def revisions_of(old: Side, new: Side, path: str, is_library_word: Callable[[str], bool]) -> list[Revision]:
    before, after = dict(old.scopes(path)), dict(new.scopes(path))
    pairs: list[tuple[Scope | None, Scope | None]] = []
    for name in [name for name in before if name in after]:
        pairs.append((before.pop(name), after.pop(name)))
    for name, scope in before.items():
        # A hook or an override follows the library's name for it.
        beside = [each for each in after.values() if each.name.rpartition(".")[0] == name.rpartition(".")[0]]
        renamed = max(beside, key=lambda each: _likeness(scope, each), default=None)
        follows = renamed and is_library_word(scope.own_name) and _likeness(scope, renamed) > RENAMED_LIKENESS
        pairs.append((scope, after.pop(renamed.name) if renamed and follows else None))
    pairs += [(None, scope) for scope in after.values()]
    return [_compared(path, *pair) for pair in pairs]


def _likeness(old: Scope, new: Scope) -> float:
    if not (old.is_function and new.is_function):
        return 0
    before, after = (ast.unparse(scope.node).partition("(")[2] for scope in (old, new))
    return SequenceMatcher(None, before, after).ratio()


def _compared(path: str, old: Scope | None, new: Scope | None) -> Revision:
    before, after = old.steps if old else [], new.steps if new else []
    revision = Revision(path, old, new)
    matcher = SequenceMatcher(None, [step.meaning for step in before], [step.meaning for step in after], False)
    for tag, start, stop, new_start, new_stop in matcher.get_opcodes():
        if tag == "equal":
            revision.kept += zip(before[start:stop], after[new_start:new_stop], strict=True)
        else:
            revision.removed += before[start:stop]
            revision.added += after[new_start:new_stop]
    # What a call raises may have changed under an edited handler, so the call counts as edited too.
    edited = {step.node for step in (*revision.removed, *revision.added)}
    for pair in [pair for pair in revision.kept if any(_is_guarded_by(step, edited) for step in pair)]:
        revision.kept.remove(pair)
        insort(revision.removed, pair[0], key=before.index)
        insort(revision.added, pair[1], key=after.index)
    return revision


def _is_guarded_by(step: Step, handlers: set[ast.AST]) -> bool:
    match step.parent(step.node):
        case ast.Try([ast.Assign() | ast.Return() | ast.Expr() as only], [handler]):
            return only is step.node and handler in handlers and bool(step.calls)
    return False
