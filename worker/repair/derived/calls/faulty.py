"""The calls that a fault may be about, each with its callee as both releases have it."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from worker.impact.findings import Finding
from worker.impact.source.keywords import Keywords
from worker.impact.source.modules import last_name
from worker.impact.source.values import Located, refs
from worker.repair.derived.evidence.advice import only_refuses
from worker.repair.derived.evidence.definitions import RECEIVER
from worker.repair.derived.evidence.witness import Description, Parameter
from worker.repair.derived.scene import Scene


@dataclass
class Call:
    place: Located
    node: ast.Call
    package: str
    old: Description
    new: Description
    keywords: dict[str, set[Located]]  # each that it passes, with where that is written
    is_complete: bool  # no `*` or `**` adds arguments that we cannot name
    is_direct: bool = True  # if not, the library hands the keywords on to this callee
    faults: list[Finding] = field(default_factory=list)

    @property
    def optional(self) -> bool:
        return not any(fault.blocking for fault in self.faults)

    def is_given(self, parameter: str) -> bool:
        return parameter in self.keywords or parameter in self.new.positions[: len(self.node.args)]


def questions(scene: Scene) -> Iterator[str]:
    """What `faulty_calls` will ask both releases."""
    names = (name for fault in scene.faults for _, name, _ in _suspects(scene, fault))
    return (each for name in names for each in scene.former_names(name))


@lru_cache(maxsize=1)
def faulty_calls(scene: Scene) -> list[Call]:
    suspects = [(fault, *suspect) for fault in scene.faults for suspect in _suspects(scene, fault)]
    found: dict[tuple[ast.AST, str], Call] = {}
    for fault, place, name, is_direct in suspects:
        if call := found.get((place.node, name)) or described(scene, place, name, is_direct):
            found[place.node, name] = call
            call.faults.append(fault)
    # No arguments would do for a function that is only left to say that it is gone.
    return [call for call in found.values() if not only_refuses(call.new)]


def described(scene: Scene, place: Located, name: str, is_direct: bool = True) -> Call | None:
    old, new, package = scene.formerly(name), scene.new[name], scene.package_of(name)
    if not (old and new and isinstance(place.node, ast.Call)):
        return None
    if is_direct and _passes_instance(scene, place, old):
        old, new = _with_instance(old), _with_instance(new)
    keys = Keywords(scene.flow).passed(place.module, place.node)
    is_complete = keys.complete and not any(isinstance(each, ast.Starred) for each in place.node.args)
    package = package or scene.package_of(old.name) or ""
    return Call(place, place.node, package, old, new, keys.origins, is_complete, is_direct)


def _passes_instance(scene: Scene, call: Located, callee: Description) -> bool:
    """As in `Base.send(self, text)`."""
    assert isinstance(call.node, ast.Call)
    is_on_class = any(ref.dotted for ref in refs(scene.flow.values(call.module, call.node.func)))
    return is_on_class and (callee.takes_instance or last_name(call.node) == "__init__")


def _with_instance(callee: Description) -> Description:
    if callee.parameters is None:
        return callee
    instance = Parameter(name=RECEIVER, kind="POSITIONAL_ONLY", required=True)
    return callee.model_copy(update={"parameters": [instance, *callee.parameters]})


def _suspects(scene: Scene, fault: Finding) -> Iterator[tuple[Located, str, bool]]:
    places = scene.nodes_at(fault, ast.Call)
    if fault.keyword:  # it may be written in a dict, or in a call of the repository's own wrapper
        for use in (use for uses in scene.uses.values() for use in uses):
            lines = {(each.module.path, getattr(each.node, "lineno", 0)) for each in use.origins.get(fault.keyword, ())}
            places += [Located(use.module, use.node)] if (fault.path, fault.line) in lines else []
    for place in dict.fromkeys(places):
        names = scene.names_of(place, fault)
        yield from ((place, name, True) for name in names)
        if fault.symbol and fault.symbol not in names and (fault.keyword or "keyword argument" in fault.error):
            yield place, fault.symbol, False
