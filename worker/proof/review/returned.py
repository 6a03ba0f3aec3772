"""What a call of the new release gives back and the fix must make use of: a copy, a context manager, a record."""

import ast
from collections.abc import Iterator

from worker.impact.modules import last_name
from worker.proof.doubts import Doubt, Name
from worker.proof.pairing.comparison import ALIKE, Comparison
from worker.proof.pairing.uses import Call
from worker.proof.source.names import likeness
from worker.proof.source.release import Release
from worker.proof.source.statements import Step, shorten

COPIERS = ("copy", "deepcopy", "clone", "replace", "evolve", "__class__")


def returned_doubts(comparison: Comparison, calls: dict[Call, Call]) -> Iterator[Doubt]:
    fix = comparison.fix
    for old, new in calls.items():
        if new.is_bare and _now_copies(comparison, old, new):
            yield fix.doubt(Name.BEHAVIOUR, new.step, f"`{shorten(new.node)}` gives a copy, which is thrown away.")
    for call in comparison.new.calls:
        is_added = call not in calls.values() and not call.constructs
        if is_added and _gives_context_manager(fix.new_release, call) and not _is_entered(call):
            text = f"`{shorten(call.node)}` gives a context manager, and no `with` ends it."
            yield fix.doubt(Name.BEHAVIOUR, call.step, text)
    for revision in fix.edits:
        for step in revision.added:
            for text in _field_objections(comparison, revision.removed, step):
                yield fix.doubt(Name.BEHAVIOUR, step, text)


def kept_copies(comparison: Comparison, calls: dict[Call, Call]) -> Iterator[ast.AST]:
    """`a = a.b()` for a method that worked in place, where the function made `a` itself, so no one else holds it."""
    for old, new in calls.items():
        match new.step.node:
            case ast.Assign(
                targets=[ast.Name() as target], value=ast.Call(func=ast.Attribute(value=ast.Name() as own))
            ):
                if own.id != target.id or new.step.node.value is not new.node or not new.step.scope.is_function:
                    continue
                module = new.step.scope.module
                sources = [getattr(module.parents[each], "value", None) for each in module.bindings(own)]
                is_made_here = all(isinstance(each, ast.Call) for each in sources)
                earlier = (step for step in new.step.scope.steps if step.lines.start < new.step.lines.start)
                is_handed_on = any(
                    isinstance(node, ast.Name)
                    and node.id == own.id
                    and isinstance(node.ctx, ast.Load)
                    and not isinstance(step.parent(node), ast.Attribute)
                    for step in earlier
                    for node in step.nodes
                )
                if old.is_bare and is_made_here and not is_handed_on and _now_copies(comparison, old, new):
                    yield new.step.node


def _now_copies(comparison: Comparison, old: Call, new: Call) -> bool:
    return _gives_copy(comparison.fix.new_release, new) and not _gives_copy(comparison.fix.old_release, old)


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


def _field_objections(comparison: Comparison, removed: list[Step], step: Step) -> Iterator[str]:
    """For a value that was taken from a tuple by its place, and is now read by name."""
    places = dict(pair for each in removed for pair in _places(each))
    used = {place for name, place in places.items() if not name.startswith("_")} | _indexes(removed)
    read_before = {node.attr for each in removed for node in each.nodes if isinstance(node, ast.Attribute)}
    for node in step.nodes if used else ():
        if isinstance(node, ast.Attribute) and node.attr not in read_before and comparison.after.is_library(step, node):
            known, parent = comparison.fix.new_release.tuple_places(node.attr), step.parent(node)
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
