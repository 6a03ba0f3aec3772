"""Repairs code that uses what a library returns in a way that the new type does not allow."""

import ast
import builtins
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import libcst as cst

from worker.impact.findings import Finding
from worker.impact.source.modules import last_name, string
from worker.impact.source.values import Located, refs
from worker.repair.derived.editing import Change, bracketed, edited, on_node
from worker.repair.derived.evidence.advice import advised_names
from worker.repair.derived.scene import Fix, Reach, Scene
from worker.repair.rewrite import Rewriter
from worker.repair.rewrite.commas import with_item

CONVERTED = re.compile(r"'(str)' object has no attribute '(decode)'|'(bytes)' object has no attribute '(encode)'")
REFUSED = re.compile(
    r"'([\w.]+)' object is not (iterable|subscriptable|callable)|object of type '([\w.]+)' has no (len)"
)
PROTOCOLS = {"iterable": "__iter__", "subscriptable": "__getitem__", "len": "__len__"}
CONSUMERS = ("list", "tuple", "set", "sorted", "enumerate", "iter", "sum", "min", "max")
LAZY = r"generator|map|filter|zip|o?dict_(?:keys|values|items)|\w*iterator|itertools\.\w+|\w*(?:Keys|Values|Items)View"
NO_LONGER = {
    "list": re.compile(
        rf"'(?:{LAZY})' (?:object is not (?:subscriptable|reversible)|has no len|and 'list')"
        rf"|'(?:{LAZY}|tuple)' object has no attribute '(?P<member>\w+)'"
        rf"""|can only concatenate list \(not "(?:{LAZY}|tuple)"\)"""
    ),
    "str": re.compile(
        r"'PosixPath' object has no attribute '(?P<member>\w+)'|'PosixPath' and 'str'"
        r"""|can only concatenate str \(not "PosixPath"\)|'PosixPath' object is not subscriptable"""
    ),
}


class Remedy(NamedTuple):
    package: str
    summary: str
    place: Located
    change: Change
    doubt: str = ""


def fixes(scene: Scene) -> Iterator[Fix]:
    rules = (_without_conversion, _without_call, _with_call, _as_attribute, _through_member, _with_get)
    groups: dict[tuple[str, str, str], dict[Located, Change]] = defaultdict(dict)
    for fault in (fault for fault in scene.faults if fault.blocking):
        for remedy in (remedy for rule in (*rules, _converted_back, _with_rest) for remedy in rule(scene, fault)):
            groups[remedy.package, remedy.summary, remedy.doubt][remedy.place] = remedy.change
    for (package, summary, doubt), edits in groups.items():
        reach = Reach.LAST_RESORT if doubt else Reach.INSTALLED
        yield Fix(summary, package, summary, partial(edited, scene.tree, edits.items()), doubt, reach=reach)


def _without_conversion(scene: Scene, fault: Finding) -> Iterator[Remedy]:
    """A function that returned bytes now returns text, or the other way round."""
    if not (match := CONVERTED.search(fault.error)):
        return
    kind, method = filter(None, match.groups())
    for place in scene.nodes_at(fault, ast.Call):
        match place.node:
            case ast.Call(func=ast.Attribute(value=value, attr=attribute)) if attribute == method:
                for ref in refs(scene.flow.values(place.module, value)):
                    if package := scene.package_of(ref.spelled):
                        summary = f"Dropped `.{method}()` on the result of `{ref.spelled}`, which is now `{kind}`."
                        yield Remedy(package, summary, place, on_node(lambda call: call.func.value))


def _without_call(scene: Scene, fault: Finding) -> Iterator[Remedy]:
    """A method became a property."""
    for module, call in scene.nodes_at(fault, ast.Call) if "object is not callable" in fault.error else ():
        assert isinstance(call, ast.Call)
        if (
            not call.args
            and not call.keywords
            and (name := _changed_kind(scene, Located(module, call.func), "property"))
        ):
            summary = f"Read `{name}` without calling it, since it is now a property."
            yield Remedy(scene.package_of(name) or "", summary, Located(module, call), on_node(lambda call: call.func))


def _with_call(scene: Scene, fault: Finding) -> Iterator[Remedy]:
    """A property became a method."""
    if not re.search(r"'method'|bound method|type method", fault.error):
        return
    for place in scene.nodes_at(fault, ast.Attribute):
        is_called = getattr(place.module.parents[place.node], "func", None) is place.node
        name = None if is_called else _changed_kind(scene, place, "function")
        if name and not any(each.required for each in scene.new[name].parameters or ()):
            summary = f"Called `{name}`, since it is now a method."
            yield Remedy(scene.package_of(name) or "", summary, place, on_node(cst.Call))


def _changed_kind(scene: Scene, place: Located, now: str) -> str | None:
    module, node = place
    if not isinstance(node, ast.Attribute) or not scene.may_be_theirs(Located(module, node.value), node.attr):
        return None
    names = scene.members_named(node.attr)
    scene.ask_both(names)
    kinds = {name: (scene.old[name].kind, scene.new[name].kind) for name in names}
    return next((name for name in names if kinds[name][1] == now and {*kinds[name]} == {"function", "property"}), None)


def _as_attribute(scene: Scene, fault: Finding) -> Iterator[Remedy]:
    """A dict became an object with the same fields."""
    for name in _refusing(scene, fault, "subscriptable"):
        for place in scene.nodes_at(fault, ast.Subscript):
            match place.node:
                case ast.Subscript(value=value, slice=ast.Constant(value=str(key))) if key in scene.new[name].members:
                    if not scene.may_be_theirs(Located(place.module, value)):
                        continue
                    summary = f"Read the fields of `{name}` as attributes, since it cannot be indexed."
                    yield Remedy(scene.package_of(name) or "", summary, place, _attribute(key, of_value=True))


def _through_member(scene: Scene, fault: Finding) -> Iterator[Remedy]:
    """A class stopped being a container, and said which of its attributes is."""
    for use, special in PROTOCOLS.items():
        for name in _refusing(scene, fault, use):
            said = " ".join(each.text for each in scene.said(f"{name}.{special}", []))
            advised = [*advised_names(said, special), *re.findall(r"`(\w+)` (?:property|attribute)", said)]
            member = next((each for each in advised if each in scene.new[name].members), None)
            places = [
                place for place in scene.nodes_at(fault, ast.Name, ast.Attribute, ast.Call) if _is_used_as(place, use)
            ]
            if member and len(places) == 1 and scene.new[f"{name}.{member}"].kind != "function":
                summary = f"Took the items of `{name}` from its `{member}`, as its deprecation notice advises."
                yield Remedy(scene.package_of(name) or "", summary, places[0], _attribute(member))


def _with_get(scene: Scene, fault: Finding) -> Iterator[Remedy]:
    """A mapping gave None for a key that it lacked, and now raises."""
    owner, _, special = fault.symbol.rpartition(".")
    if special != "__getitem__" or not fault.error.startswith("KeyError"):
        return
    old = scene.old[fault.symbol]
    if (
        re.search(r"\bNone\b", old.source + old.doc)
        and "raise " not in old.source
        and "get" in scene.new[owner].members
    ):
        for place in scene.nodes_at(fault, ast.Subscript):
            assert isinstance(place.node, ast.Subscript)
            key = string(place.node.slice)
            if isinstance(place.node.ctx, ast.Load) and key and fault.error.endswith(repr(key)):
                summary = f"Used `get` on `{owner}`, since indexing no longer gives None for a missing key."
                yield Remedy(fault.package, summary, place, on_node(_get))


def _converted_back(scene: Scene, fault: Finding) -> Iterator[Remedy]:
    """A list became an iterator, a view or a tuple, or a string became a path."""
    for kind, pattern in NO_LONGER.items():
        match = pattern.search(fault.error)
        if not match or (match["member"] and not hasattr(getattr(builtins, kind), match["member"])):
            continue
        used = [each for each in scene.nodes_at(fault, ast.Name, ast.Attribute, ast.Call) if _is_operand(each, match)]
        origins = dict(filter(None, (_origin(scene, each) for each in used)))
        for place, name in origins.items() if len(origins) == 1 else ():
            # To change a copy of an attribute would leave the library's own list as it was.
            if kind == "str" or not match["member"] or isinstance(place.node, ast.Call):
                summary = f"Made a `{kind}` of what `{name}` gives, since it no longer is one."
                yield Remedy(scene.package_of(name) or "", summary, place, partial(_wrapped, kind))


def _with_rest(scene: Scene, fault: Finding) -> Iterator[Remedy]:
    """A tuple has more items than it had."""
    count = re.search(r"too many values to unpack \(expected (\d+)", fault.error)
    for module, target in scene.nodes_at(fault, ast.Tuple) if count else ():
        assert count and isinstance(target, ast.Tuple)
        holder = module.parents[target]
        source = getattr(holder, "iter", None) or getattr(holder, "value", None)
        is_unpacking = isinstance(target.ctx, ast.Store) and len(target.elts) == int(count[1])
        if is_unpacking and source and (origin := _origin(scene, Located(module, source))):
            is_taken = any(each.id == "_" and isinstance(each.ctx, ast.Load) for each in module.nodes(ast.Name))
            summary = f"Passed over the further items that `{origin[1]}` now gives."
            change = on_node(partial(_starred, "_rest" if is_taken else "_"))
            doubt = "The new items may not be the last ones."
            yield Remedy(scene.package_of(origin[1]) or "", summary, Located(module, target), change, doubt)


def _origin(scene: Scene, place: Located) -> tuple[Located, str] | None:
    """The library's call or attribute that an expression is, or that its variable was set to, and the name of that."""
    module, node = place
    if isinstance(node, ast.Name) and len(bindings := module.bindings(node)) == 1:
        statement = module.parents[bindings[0]]
        node = statement.value if isinstance(statement, ast.Assign) else node
    values = scene.flow.values(module, node) if isinstance(node, ast.Call | ast.Attribute) else ()
    names = [ref.spelled for ref in refs(values) if scene.package_of(ref.spelled)]
    return (Located(module, node), names[0]) if names else None


def _is_operand(place: Located, error: re.Match[str]) -> bool:
    """Whether the error can be about this expression."""
    parent = place.module.parents[place.node]
    if error["member"]:
        return isinstance(parent, ast.Attribute) and parent.attr == error["member"]
    if use := re.search(r"subscriptable|len|revers", error[0]):
        return _is_used_as(place, use[0].replace("revers", "reversed"))
    return isinstance(parent, ast.BinOp | ast.AugAssign)


def _wrapped(kind: str, rewriter: Rewriter, original: cst.BaseExpression, node: cst.BaseExpression) -> cst.Call:
    return cst.Call(rewriter.refer(f"builtins:{kind}", original), [cst.Arg(node)])


def _starred(name: str, target: cst.Tuple) -> cst.Tuple:
    rest = cst.StarredElement(cst.Name(name))
    return target.with_changes(elements=with_item(target.elements, rest, len(target.elements)))


def _refusing(scene: Scene, fault: Finding, use: str) -> list[str]:
    """The new release's classes of which the error says that they cannot be used so."""
    match = REFUSED.search(fault.error)
    name, refused = filter(None, match.groups()) if match else ("", "")
    found = scene.classes_named(scene.new, name.rpartition(".")[2]) if refused == use else []
    return [each.name for each in scene.new.ask(found) if each][:1]


def _is_used_as(place: Located, use: str) -> bool:
    match place.module.parents[place.node]:
        case ast.For(iter=source) | ast.comprehension(iter=source):
            return use == "iterable" and source is place.node
        case ast.Subscript(value=source):
            return use == "subscriptable" and source is place.node
        case ast.Call(args=[source, *_]) as call if source is place.node:
            return last_name(call) in (CONSUMERS if use == "iterable" else (use,))
    return False


def _attribute(name: str, of_value: bool = False) -> Change:
    return on_node(lambda node: cst.Attribute(node.value if of_value else bracketed(node), cst.Name(name)))


def _get(item: cst.Subscript) -> cst.Call:
    key = cst.ensure_type(item.slice[0].slice, cst.Index).value
    return cst.Call(cst.Attribute(item.value, cst.Name("get")), [cst.Arg(key)], lpar=item.lpar, rpar=item.rpar)
