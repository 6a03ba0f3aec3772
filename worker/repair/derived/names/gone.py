"""Finds the names that the old release had, and that the new one lacks, refuses or warns of."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from worker.impact.findings import Finding
from worker.impact.source.values import Located, refs
from worker.repair.derived.evidence.advice import RETIRED, is_retired
from worker.repair.derived.evidence.witness import Description
from worker.repair.derived.scene import Scene
from worker.repair.rewrite.source import is_within

NAMING = (ast.alias, ast.Name, ast.Attribute, ast.Constant)
ABOUT_A_PART = re.compile(r"(?i)\b(parameter|argument|keyword|option|passing|calling|default|value|with)s?\b")


@dataclass
class Gone:
    name: str
    package: str
    old: Description  # false for an attribute that only instances have
    old_owner: Description
    new_owner: Description
    faults: list[Finding] = field(default_factory=list)
    places: list[Located] = field(default_factory=list)
    wanted: set[str] = field(default_factory=set)  # of a module, the names that the repository takes from it

    @property
    def last(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def is_member(self) -> bool:
        return self.old_owner.kind == "class"

    @property
    def optional(self) -> bool:
        return not any(fault.blocking for fault in self.faults)


def questions(scene: Scene) -> Iterator[str]:
    """What `gone_names` will ask both releases."""
    return (prefix for fault in scene.faults for name, _, _ in _suspects(scene, fault) for prefix in prefixes(name))


@lru_cache(maxsize=1)
def gone_names(scene: Scene) -> list[Gone]:
    """Modules come before what is in them."""
    suspects = [suspect for fault in scene.faults for suspect in _suspects(scene, fault)]
    found: dict[str, Gone] = {}
    for name, fault, place in suspects:
        for gone in _judged(scene, name, fault, place):
            gone = found.setdefault(gone.name, gone)
            gone.faults += [] if fault in gone.faults else [fault]
            gone.places += [place] if place and gone.name == name and place not in gone.places else []
    scene.evidence.of_interest.update(found)
    for gone in found.values():
        if gone.old.kind != "module" and gone.old_owner.name in found:
            found[gone.old_owner.name].wanted.add(gone.last)
    # Where a file only takes names from a module, each of those finds its own best address.
    owners = {gone.old_owner.name for gone in found.values()}
    wanted = [gone for gone in found.values() if gone.places or gone.name not in owners]
    return sorted(wanted, key=lambda gone: gone.old.kind != "module")


def prefixes(name: str) -> list[str]:
    parts = name.split(".")
    return [".".join(parts[:count]) for count in range(1, len(parts) + 1)]


def _suspects(scene: Scene, fault: Finding) -> Iterator[tuple[str, Finding, Located | None]]:
    if fault.kind in ("keyword", "arguments", "type") or (fault.keyword and fault.kind != "override"):
        return
    if fault.symbol and scene.package_of(fault.symbol):
        yield fault.symbol, fault, None
    for place in scene.nodes_at(fault, *NAMING):
        names = scene.names_of(place, fault)
        if isinstance(place.node, ast.Name):
            names += filter(scene.package_of, scene.flow.qualified(*place))
        yield from ((name, fault, place) for name in names)
        if isinstance(place.node, ast.alias):
            yield from ((name, fault, inner) for module in names for name, inner in _used_from(scene, place, module))


def _used_from(scene: Scene, imported: Located, module: str) -> Iterator[tuple[str, Located]]:
    """A module that fails to import hides which of its names the file wants."""
    for node in imported.module.nodes(ast.Attribute):
        for ref in (ref for use in scene.uses.get(node, []) for ref in refs(use.values)):
            if ref.dotted.endswith(f".{node.attr}") and is_within(ref.dotted, module):
                yield ref.dotted, Located(imported.module, node)


def _judged(scene: Scene, name: str, fault: Finding, place: Located | None) -> Iterator[Gone]:
    """The first part of the name that is at fault, and where that is a module, the next too."""
    for prefix in prefixes(name):
        owner, _, last = prefix.rpartition(".")
        old, new, old_owner, new_owner = scene.old[prefix], scene.new[prefix], scene.old[owner], scene.new[owner]
        is_member = old_owner.kind == "class"
        if not old and not (is_member and last in old_owner.members):
            return
        if is_member and not new_owner:
            namesakes = scene.new.ask(scene.classes_named(scene.new, old_owner.last))
            new_owner = next(filter(None, namesakes), new_owner)
        if new or (is_member and last in new_owner.members):
            if not _is_refused(new, last, fault, place):
                continue
        elif not is_member and (new_owner or not owner) and not _is_about_it(new.error, prefix):
            return
        if package := scene.package_of(prefix):
            yield Gone(prefix, package, old, old_owner, new_owner)
        if old.kind != "module":
            return


def _is_about_it(error: str, name: str) -> bool:
    """As opposed to a library that cannot be imported for want of another."""
    missing = re.search(r"No module named '([\w.]+)'", error)
    return is_within(name, missing[1]) if missing else name.rpartition(".")[2] in error or bool(RETIRED.search(error))


def _is_refused(new: Description, last: str, fault: Finding, place: Located | None) -> bool:
    """It is still there, but raises or warns, and not because of an argument."""
    if not RETIRED.search(fault.error) and fault.kind != "deprecated":
        return False
    call = place.module.parents[place.node] if place else None
    passed = [each.arg for each in getattr(call, "keywords", ()) if each.arg]
    if any(re.search(rf"(?<!\w){keyword}(?![\w=])", fault.error) for keyword in passed):
        return False
    subject = RETIRED.split(fault.error.partition("Warning: ")[2] or fault.error)[0]
    is_named = bool(re.search(rf"(?<!\w){last}(?!\w|\.\w)", subject)) and not ABOUT_A_PART.search(subject)
    return is_retired(new) or (is_named and (new.kind != "module" or fault.symbol == new.name))
