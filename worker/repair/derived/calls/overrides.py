"""Repairs methods that override one whose parameters changed."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import libcst as cst

from worker.impact.source.modules import FunctionNode, Module, last_name
from worker.impact.source.values import Class, Instance, Located, refs
from worker.repair.derived.calls.keywords import is_same_parameter
from worker.repair.derived.editing import Change, edited, on_node
from worker.repair.derived.evidence.witness import Description, Parameter
from worker.repair.derived.scene import Fix, Reach, Scene
from worker.repair.rewrite import add_keyword, dotted, drop_argument, rename_keyword
from worker.repair.rewrite.calls import TIGHT_EQUAL
from worker.repair.rewrite.commas import with_item, without
from worker.testing.results import Failure

MISCALLED = re.compile(r"^TypeError: (?:[\w<>]+\.)*(\w+)\(\) (?:got|missing|takes)")
Edits = list[tuple[Located, Change]]


@dataclass
class Override:
    module: Module
    node: FunctionNode
    old: Description
    new: Description

    @property
    def slots(self) -> list[str]:
        """Its positional parameters, after the receiver."""
        return [each.arg for each in (*self.node.args.posonlyargs, *self.node.args.args)][1:]

    @property
    def forwards(self) -> list[ast.Call]:
        """Its calls of the method that it overrides."""
        return [
            each
            for each in ast.walk(self.node)
            if isinstance(each, ast.Call) and isinstance(each.func, ast.Attribute)
            if each.func.attr == self.node.name and last_name(each.func.value) != "self"
        ]

    def own_name(self, parameter: str) -> str | None:
        """What it calls a parameter of the old method."""
        if parameter in (*self.slots, *(each.arg for each in self.node.args.kwonlyargs)):
            return parameter
        return dict(zip(self.old.positions, self.slots, strict=False)).get(parameter)

    def reads(self, name: str) -> list[ast.Name]:
        return [each for each in ast.walk(self.node) if isinstance(each, ast.Name) and each.id == name]

    def only_forwards(self, name: str) -> bool:
        passed = [
            each for call in self.forwards for each in (*call.args, *(keyword.value for keyword in call.keywords))
        ]
        return all(each in passed for each in self.reads(name))


def fixes(scene: Scene) -> Iterator[Fix]:
    by_parent: dict[str, list[Override]] = {}
    for override in _overrides(scene):
        by_parent.setdefault(override.new.name, []).append(override)
    for name, overrides in by_parent.items():
        results = [result for each in overrides if (result := _mirrored(each))]
        edits = [edit for edits, _ in results for edit in edits]
        summary = f"Gave the methods that override `{name}` its new parameters."
        doubt = next((doubt for _, doubt in results if doubt), "")
        yield Fix(f"def {name}", scene.package_of(name) or "", summary, partial(edited, scene.tree, edits), doubt)
    for failure in scene.failures:
        yield from _as_called(scene, failure)


def _as_called(scene: Scene, failure: Failure) -> Iterator[Fix]:
    """For a hook or callback that the library does not declare, the error says how it is called now."""
    match, frame = MISCALLED.match(f"{failure.kind}: {failure.message}"), next(reversed(failure.frames), None)
    package = scene.install.package_of(frame.path) if frame and frame.place == "package" else None
    if not match or not package or package not in scene.libraries.changed:
        return
    if any(each.node.name == match[1] and each.old.parameters != each.new.parameters for each in _overrides(scene)):
        return  # the parent's signature says more than the error
    name, words = match[1], re.findall(r"'(\w+)'", failure.message)
    is_missing = "required positional" in failure.message
    edits: Edits = []
    for module in scene.flow_with(f"def {name}(").modules:
        functions: list[FunctionNode] = [*module.nodes(ast.FunctionDef), *module.nodes(ast.AsyncFunctionDef)]
        for node in functions:
            hook = Override(module, node, Description(name=name), Description(name=name))
            takes = [each.arg for each in node.args.args]
            if node.name != name or not words or name == "__init__":
                continue
            if is_missing and takes[-len(words) :] == words and all(map(hook.only_forwards, words)):
                edits += [edit for word in words for edit in _removed(hook, word)]
            elif "unexpected" in failure.message and not (node.args.kwarg or words[0] in takes or hook.reads(words[0])):
                edits += _added(hook, Parameter(name=words[0], kind="KEYWORD_ONLY"))
    listed = " and ".join(f"`{word}`" for word in words)
    summary = f"Made `{name}` accept {listed}, which {package} now passes."
    doubt = f"`{name}` now accepts {listed} and does nothing with it."
    if is_missing:
        summary, doubt = f"Took {listed} from `{name}`, which did not use it and is no longer given it.", ""
    yield Fix(f"def {name}", package, summary, partial(edited, scene.tree, edits), doubt, reach=Reach.LAST_RESORT)


def _overrides(scene: Scene) -> Iterator[Override]:
    """A library that calls an override wrongly fails in its own code, so the error's words lead to the method."""
    names = {match[1] for fault in scene.faults if (match := MISCALLED.match(fault.error))}
    flagged = [fault for fault in scene.faults if fault.kind == "override" and fault.blocking]
    names |= {fault.symbol.rpartition(".")[2] for fault in flagged}
    names -= {"__init__", "__new__"}  # a subclass may take what it likes
    flow = scene.flow_with(*(f"def {name}(" for name in names))
    suspects = [
        (module, method, ref.spelled)
        for module in flow.modules
        for holder in module.nodes(ast.ClassDef)
        for method in holder.body
        if isinstance(method, FunctionNode) and method.name in names
        for ref in refs(flow.inherited(Instance(Class(module, holder)), method.name))
        if scene.package_of(ref.spelled)
    ]
    scene.ask_both((name for _, _, name in suspects))
    done = set()
    for module, method, name in suspects:
        old, new = scene.formerly(name), scene.new[name]
        if old.parameters is not None and new.parameters is not None and method not in done:
            done.add(method)
            yield Override(module, method, old, new)


def _mirrored(override: Override) -> tuple[Edits, str] | None:
    """The edits and a doubt, or None if the body relies on a parameter that has no counterpart."""
    old, new = (
        [each for each in side.parameters or () if "VAR" not in each.kind] for side in (override.old, override.new)
    )
    own = [*override.slots, *(each.arg for each in override.node.args.kwonlyargs)]
    added = [each for each in new if each.name not in _names(old) and each.name not in own]
    edits: Edits = []
    for parameter in (each for each in old if each.name not in _names(new)):
        heir = next(
            (each for each in added if is_same_parameter(override.old, override.new, parameter.name, each.name)), None
        )
        if not (name := override.own_name(parameter.name)):
            continue
        if heir and not override.reads(heir.name):
            added.remove(heir)
            edits += _renamed(override, name, heir.name) if name == parameter.name else []
        elif override.only_forwards(name):
            edits += _removed(override, name)
        else:
            return None
    takes = override.node.args
    added = [
        each for each in added if not (takes.kwarg and (takes.vararg or not each.required or not each.by_position))
    ]
    if any(override.reads(each.name) for each in added):
        return None
    for parameter in added:
        edits += _added(override, parameter)
    ignored = "" if override.forwards else ", ".join(f"`{each.name}`" for each in added)
    return edits, ignored and f"`{override.node.name}` now accepts {ignored} and does nothing with it."


def _renamed(override: Override, before: str, after: str) -> Edits:
    def in_signature(function: cst.FunctionDef) -> cst.FunctionDef:
        listed = (*function.params.params, *function.params.kwonly_params)
        return function.with_deep_changes(next(each.name for each in listed if each.name.value == before), value=after)

    place = partial(Located, override.module)
    return [
        (place(override.node), on_node(in_signature)),
        *((place(each), on_node(lambda name: name.with_changes(value=after))) for each in override.reads(before)),
        *((place(each), on_node(partial(rename_keyword, old=before, new=after))) for each in override.forwards),
    ]


def _removed(override: Override, name: str) -> Edits:
    def from_signature(function: cst.FunctionDef) -> cst.FunctionDef:
        takes = function.params
        for field in ("params", "kwonly_params"):
            if name in (names := [each.name.value for each in getattr(takes, field)]):
                left = without(getattr(takes, field), names.index(name))
                is_star_idle = not left and isinstance(takes.star_arg, cst.ParamStar)
                star = cst.MaybeSentinel.DEFAULT if is_star_idle else takes.star_arg
                takes = takes.with_changes(**{field: left}, star_arg=star)
        return function.with_changes(params=takes)

    def from_call(call: cst.Call) -> cst.Call:
        passed = [dotted(each.value) for each in call.args]
        return drop_argument(call, passed.index(name)) if name in passed else call

    place = partial(Located, override.module)
    return [
        (place(override.node), on_node(from_signature)),
        *((place(each), on_node(from_call)) for each in override.forwards),
    ]


def _added(override: Override, parameter: Parameter) -> Edits:
    name, slots = parameter.name, override.new.positions
    index = slots.index(name) if name in slots else len(slots)

    def to_signature(function: cst.FunctionDef) -> cst.FunctionDef:
        takes = function.params
        by_position = parameter.by_position and index < len(takes.params)
        listed = takes.params if by_position else takes.kwonly_params
        place = index + 1 if by_position else len(listed)
        follows_default = by_position and any(each.default for each in listed[:place])
        new = cst.Param(cst.Name(name))
        if not parameter.required or follows_default:
            new = new.with_changes(default=cst.parse_expression(parameter.default or "None"), equal=TIGHT_EQUAL)
        extended = with_item(listed, new, place, function.whitespace_before_params)
        return function.with_changes(
            params=takes.with_changes(**{"params" if by_position else "kwonly_params": extended})
        )

    def to_call(call: cst.Call) -> cst.Call:
        offset = int(bool(call.args) and dotted(call.args[0].value) in ("self", "cls"))
        given = [each for each in call.args if not each.keyword and not each.star]
        if parameter.by_position and index + offset <= len(given):
            return call.with_changes(
                args=with_item(call.args, cst.Arg(cst.Name(name)), index + offset, call.whitespace_before_args)
            )
        return add_keyword(call, name, cst.Name(name))

    place = partial(Located, override.module)
    return [
        (place(override.node), on_node(to_signature)),
        *((place(each), on_node(to_call)) for each in override.forwards),
    ]


def _names(parameters: list[Parameter]) -> list[str]:
    return [each.name for each in parameters]
