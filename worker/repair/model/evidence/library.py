"""How two releases of a library differ at a name, in as few words as tell it."""

import ast
import re
from difflib import SequenceMatcher, unified_diff

from worker.impact.source.modules import FunctionNode
from worker.install.package import Package
from worker.repair.model.code import Scope
from worker.repair.model.evidence.release import (
    MAX_ANNOTATED_CHARACTERS,
    MAX_BODY_LINES,
    MAX_MEMBERS,
    Definition,
    Release,
)

NEAR, VERY_NEAR = 0.7, 0.85


class Library:
    """`new` is None where the bump removed the package."""

    def __init__(self, old: Package, new: Package | None) -> None:
        self.old = Release(old)
        self.new = Release(new) if new else None

    def holds(self, dotted: str) -> bool:
        return any(f"{dotted}.".startswith(f"{name}.") for name in self.old.package.import_names)

    def has_changed(self, dotted: str) -> bool:
        """Whether its signature or its members have, as opposed to its workings."""
        if not (old := self.old.find(dotted)):
            return False
        new = self.new.find(dotted) if self.new else None
        lost_members = {name for name in old.members if name[0] != "_"} - set(new.members if new else ())
        return not new or old.parameters != new.parameters or bool(lost_members)

    def change_to(self, dotted: str, *, is_broken: bool) -> str:
        """Where the name is known to be broken, what stands in its place too."""
        old, new = self.old.find(dotted), self.new.find(dotted) if self.new else None
        if old and new:
            moved = f"{new.name} is now in {new.path}" if old.path != new.path else f"new: {new.signature}"
            return difference(old, new) or (moved if is_broken else "")
        if not is_broken:
            return ""
        parts = [f"old {dotted} ({old.path}):\n{old.brief()}"] if old else []
        if new:
            parts.append(f"new {new.name} ({new.path}):\n{new.brief()}")
        elif self.new:
            parts += self._alike(self.new, dotted)
        return "\n".join(parts)

    def change_at(self, path: str, line: int) -> str:
        """How the function at this line of the new release differs from the old one's."""
        if not self.new or not (new := self.new.in_file(path, name := self.new.code(path).name_at(line))):
            return ""
        old = self.old.in_file(path, name) or self.old.find(name)
        return difference(old, new) if old else ""

    def _alike(self, new: Release, dotted: str) -> list[str]:
        owner, names = new.names_beside(dotted)
        known = set(self.old.names_beside(f"{owner}.x")[1])
        missing = dotted.removeprefix(f"{owner}.").partition(".")[0].lower()

        def likeness(name: str) -> float:
            return SequenceMatcher(None, missing, name.lower()).ratio() + (0 if name in known else 0.2)

        nearest = sorted(names, key=likeness, reverse=True)
        if len(names) > MAX_MEMBERS:
            nearest = [name for name in nearest[:10] if likeness(name) >= NEAR]
        lines = [f"new {owner} has{'' if len(nearest) == len(names) else ', among others'}: {', '.join(nearest)}"]
        found = (new.find(f"{owner}.{name}") for name in nearest[:2] if likeness(name) >= VERY_NEAR)
        return [*lines, *(each.brief(whole=False) for each in found if each)] if nearest else []


def difference(old: Definition, new: Definition) -> str:
    place = new.path if old.path == new.path else f"{old.path} -> {new.path}"
    if isinstance(old.node, ast.ClassDef) and isinstance(new.node, ast.ClassDef):
        lines = _class_changes(old, new)
    elif not isinstance(old.node, Scope) and not isinstance(new.node, Scope):
        was, now = (side.source[0].partition(" = ")[2] for side in (old, new))
        lines = [f"old: {was}", f"new: {now}"] if was != now else []
    else:
        lines = _function_changes(old, new)
    return "\n".join([f"{new.name} ({place}):", *lines]) if lines else ""


def _function_changes(old: Definition, new: Definition) -> list[str]:
    returns = [
        ast.unparse(s.node.returns) if isinstance(s.node, FunctionNode) and s.node.returns else "" for s in (old, new)
    ]
    if old.source == new.source and (returns[0] == returns[1] or not all(returns)):
        return []
    was, now = ([line for line in side.source if not re.match("(async )?def ", line)] for side in (old, new))
    diff = [line for line in list(unified_diff(was, now, n=1, lineterm=""))[2:] if line[:2] != "@@"]
    is_short = len(diff) <= MAX_BODY_LINES and sum(map(len, diff)) <= 50 * MAX_BODY_LINES
    return [*_signatures(old, new), *new.remarks, *(diff if is_short else ())]


def _signatures(old: Definition, new: Definition) -> list[str]:
    if old.signature == new.signature:
        return [new.signature]
    if len(old.signature + new.signature) <= 2 * MAX_ANNOTATED_CHARACTERS:
        return [f"old: {old.signature}", f"new: {new.signature}"]
    gone = [name for name in old.parameters if name not in new.parameters]
    return [*([f"no longer takes: {', '.join(gone)}"] if gone else []), f"new: {new.signature}"]


def _class_changes(old: Definition, new: Definition) -> list[str]:
    """A class that only gained members broke nothing."""
    lost, gained = (
        ", ".join([name for name in these.members if name not in those.members and name[0] != "_"][:MAX_MEMBERS])
        for these, those in ((old, new), (new, old))
    )
    lines = [f"no longer defines: {lost}", f"newly defines: {gained or 'nothing'}"] if lost else []
    before, after = old.member("__init__"), new.member("__init__")
    if before and after and before.parameters != after.parameters:
        lines += _signatures(before, after)
    return [*_signatures(old, new), *lines] if lines else []
