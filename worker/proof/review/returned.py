"""What a call of the new release gives back: a None, or a copy, coroutine or context manager that must be used."""

import ast
import re
from collections.abc import Iterator

from worker.impact.findings import Finding
from worker.impact.source.modules import last_name
from worker.proof.doubts import Doubt, Name
from worker.proof.pairing.callees import Callee
from worker.proof.pairing.pairs import Pairs
from worker.proof.pairing.uses import Call
from worker.proof.source.names import (
    ALIKE,
    likeness,
)
from worker.proof.source.release import Release
from worker.proof.source.statements import Step, shorten

COPIERS = ("copy", "deepcopy", "clone", "replace", "evolve", "__class__")
OTHER_KIND = re.compile(r"Argument `(list|dict|str|bytes)\b[^`|]*` is not .* type `(?!\1)(list|dict|str|bytes)\b")


def returned_doubts(pairs: Pairs, findings: list[Finding]) -> Iterator[Doubt]:
    """`findings` are the scan's of the fixed tree."""
    fix = pairs.fix
    for call in pairs.new.calls:
        if text := _why_wasted(pairs, call):
            yield fix.doubt(Name.BEHAVIOUR, call.step, f"`{shorten(call.node)}` {text}.")
    for old, new in pairs.calls.items():
        is_unmet = not new.is_bare and new.node not in pairs.recoveries
        if old.callee and new.callee and is_unmet and _may_give_none(new.callee) > _may_give_none(old.callee):
            yield fix.doubt(Name.NONE, new.step, f"`{new.name}` can give None, and `{old.name}` could not.")
    for finding in (each for each in findings if not each.blocking and each.kind in ("type", "attribute")):
        if (step := fix.new.step_at(finding.path, finding.line)) and step in fix.added:
            if "None" in finding.message.partition(" is not assignable to ")[0]:  # in what is given, not what is wanted
                yield fix.doubt(Name.NONE, step, finding.message)
            elif OTHER_KIND.search(finding.message):
                yield fix.doubt(Name.BEHAVIOUR, step, finding.message)
    for revision in fix.edits:
        for step in revision.added:
            yield from (
                fix.doubt(Name.BEHAVIOUR, step, text) for text in _field_objections(pairs, revision.removed, step)
            )


def kept_copies(pairs: Pairs) -> Iterator[ast.AST]:
    """`a = a.b()` for a method that worked in place, where the function made `a` itself, so no one else holds it."""
    for old, new in pairs.calls.items():
        match new.step.node:
            case ast.Assign([ast.Name(name)], ast.Call(ast.Attribute(ast.Name() as own)) as call) if own.id == name:
                if call is new.node and old.is_bare and _is_unshared(new.step, own) and _now_copies(pairs, old, new):
                    yield new.step.node


def _is_unshared(step: Step, name: ast.Name) -> bool:
    module = step.scope.module
    sources = [getattr(module.parents[each], "value", None) for each in module.bindings(name)]
    is_made_here = step.scope.is_function and all(isinstance(each, ast.Call) for each in sources)
    earlier = (node for each in step.scope.steps if each.lines.start < step.lines.start for node in each.evaluated)
    uses = (node for node in earlier if isinstance(node, ast.Name) and node.id == name.id)
    return is_made_here and all(isinstance(step.parent(node), ast.Attribute) for node in uses)


def _why_wasted(pairs: Pairs, call: Call) -> str:
    old, callee = pairs.forerunner(call), call.callee
    if not (callee and callee.module):
        return ""
    is_lazy = isinstance(callee.function, ast.AsyncFunctionDef) or callee.function in callee.module.generators
    if is_lazy and isinstance(call.step.parent(call.node), ast.Expr):
        return "does its work only when awaited or consumed, and it never is"
    if old and call.is_bare and _now_copies(pairs, old, call):
        return "gives a copy, which is thrown away"
    if (
        not old
        and not call.constructs
        and _gives_context_manager(pairs.fix.new_release, call)
        and not _is_entered(call)
    ):
        return "gives a context manager, and no `with` ends it"
    return ""


def _may_give_none(callee: Callee) -> bool:
    function = callee.function
    if not function or not callee.module or function.name == "__init__":
        return False
    if function.returns:
        options = ast.unparse(function.returns).strip("'")
        return options.startswith(("Optional[", "typing.Optional[", "None |")) or options.endswith("| None")
    values = callee.module.returns.get(function, [])
    branches = [
        each for value in values for each in ([value.body, value.orelse] if isinstance(value, ast.IfExp) else [value])
    ]
    return any(
        ast.unparse(each) == "None" or (last_name(each) == "get" and len(getattr(each, "args", ())) == 1)
        for each in branches
    )


def _now_copies(pairs: Pairs, old: Call, new: Call) -> bool:
    return _gives_copy(pairs.fix.new_release, new) and not _gives_copy(pairs.fix.old_release, old)


def _gives_copy(release: Release, call: Call) -> bool:
    return any(
        name in COPIERS or any(f"def {call.name}(self" in text for text in _classes(release, name))
        for name in _makers(call)
    )


def _gives_context_manager(release: Release, call: Call) -> bool:
    function = call.callee.function if call.callee else None
    if not function:
        return False
    names = [*_makers(call), *([ast.unparse(function.returns).strip("'")] if function.returns else [])]
    return any("contextmanager" in last_name(each) for each in function.decorator_list) or any(
        "enter__(self" in text for name in names for text in _classes(release, name)
    )


def _makers(call: Call) -> list[str]:
    """The names of the calls whose results the callee returns, at once or through a variable."""
    if not (call.callee and call.callee.function and call.callee.module):
        return []
    module, values = call.callee.module, call.callee.module.returns.get(call.callee.function, [])
    bindings = [each for value in values if isinstance(value, ast.Name) for each in module.bindings(value)]
    sources = [*values, *(getattr(module.parents[each], "value", None) for each in bindings)]
    return [last_name(each) for each in sources if isinstance(each, ast.Call)]


def _classes(release: Release, name: str) -> list[str]:
    return release.definitions(name) if name[:1].isupper() else []


def _is_entered(call: Call) -> bool:
    parent = call.step.parent(call.node)
    if isinstance(parent, ast.Assign):
        items = (node for step in call.step.scope.steps for node in step.nodes if isinstance(node, ast.withitem))
        return any(ast.unparse(item.context_expr) == ast.unparse(parent.targets[0]) for item in items)
    # As an argument it is for the receiver to enter.
    return not isinstance(parent, ast.Attribute | ast.Expr | ast.AnnAssign)


def _field_objections(pairs: Pairs, removed: list[Step], step: Step) -> Iterator[str]:
    """For a value that was taken from a tuple by its place, and is now read by name."""
    places = dict(pair for each in removed for pair in _places(each))
    used = {place for name, place in places.items() if not name.startswith("_")} | _indexes(removed)
    read_before = {node.attr for each in removed for node in each.nodes if isinstance(node, ast.Attribute)}
    for node in step.nodes if used else ():
        is_unproven = isinstance(node, ast.Attribute) and node.attr not in read_before and node not in pairs.adapters
        if isinstance(node, ast.Attribute) and is_unproven and pairs.after.is_library(step, node):
            known, parent = pairs.fix.new_release.tuple_places(node.attr), step.parent(node)
            name = last_name(parent.targets[0]) if isinstance(parent, ast.Assign) else ""
            if name in places and places[name] not in known and likeness(name, node.attr) <= ALIKE:
                yield f"Nothing shows that `{node.attr}` is the item that `{name}` was taken from."
            elif name not in places and known and known.isdisjoint(used):
                yield f"`{node.attr}` is another item than the old code took."


def _indexes(steps: list[Step]) -> set[int]:
    indexes = (node.slice for step in steps for node in step.nodes if isinstance(node, ast.Subscript))
    return {each.value for each in indexes if isinstance(each, ast.Constant) and isinstance(each.value, int)}


def _places(step: Step) -> list[tuple[str, int]]:
    match step.node:
        case ast.Assign(
            targets=[ast.Tuple(elts=targets)], value=ast.Call() | ast.Name() | ast.Attribute() | ast.Await()
        ):
            return [(last_name(each), place) for place, each in enumerate(targets)]
        case ast.Assign(targets=[target], value=ast.Subscript(slice=ast.Constant(value=int(place)))):
            return [(last_name(target), place)]
    return []
