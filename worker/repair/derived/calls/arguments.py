"""Repairs calls whose arguments no longer line up with the parameters."""

import ast
import re
from collections.abc import Iterator

import libcst as cst

from worker.impact.source.modules import FunctionNode
from worker.impact.source.values import Located
from worker.repair.derived.calls.faulty import Call, faulty_calls
from worker.repair.derived.calls.remedies import Remedy, grouped, passing
from worker.repair.derived.editing import on_node
from worker.repair.derived.evidence.definitions import fallback_of
from worker.repair.derived.names.fitness import best_spelling, has_safe_sibling, is_fit
from worker.repair.derived.scene import Fix, Reach, Scene
from worker.repair.rewrite import drop_argument, find_keyword, keyword_argument
from worker.repair.rewrite.commas import with_item

ONE_BY_ONE = re.compile(r"(?i)\b(as|series of) (separate|individual|multiple|variadic|positional) (\w+ )?(arg|element)")


def fixes(scene: Scene) -> Iterator[Fix]:
    calls = [call for call in faulty_calls(scene) if None not in (call.old.parameters, call.new.parameters)]
    calls = [call for call in calls if call.is_direct]
    return grouped(scene, calls, _by_keyword, _by_position, _unpacked, _supplied)


def _by_keyword(scene: Scene, call: Call) -> Iterator[Remedy]:
    """Parameters became keyword-only, changed places, or went."""
    if any(isinstance(each, ast.Starred) for each in call.node.args):
        return
    meant = [each.name for each in call.old.parameters or () if each.by_position or each.by_keyword]
    has_rest = any(each.kind == "VAR_POSITIONAL" for side in (call.old, call.new) for each in side.parameters or ())
    meant, slots = (call.old.positions if has_rest else meant)[: len(call.node.args)], call.new.positions
    if len(meant) < len(call.node.args):
        return

    def is_in_place(index: int) -> bool:
        if index >= len(slots):
            return False
        is_renamed = meant[index] not in call.new.keywords and slots[index] not in call.old.keywords
        return slots[index] == meant[index] or is_renamed

    first = next((index for index in range(len(meant)) if not is_in_place(index)), None)
    if first is None:
        return
    gone = [name for name in meant[first:] if not call.new.reads_keyword(name)]
    kept = [name for name in meant if name not in gone]
    named = [] if kept == slots[: len(kept)] else [name for name in meant[first:] if name not in gone]

    def change(node: cst.Call) -> cst.Call:
        arguments = [
            keyword_argument(each, name) if name in named else each
            for each, name in zip(node.args, meant, strict=False)
        ]
        node = node.with_changes(args=[*arguments, *node.args[len(arguments) :]]) if named else node
        for name in reversed(gone):
            node = drop_argument(node, meant.index(name))
        return node

    if not gone:
        summary = (
            f"Passed {_listed(named)} to `{call.new.name}` by keyword, since its parameters changed places or kind."
        )
        yield Remedy("positions", summary, on_node(change))
    elif not named or meant.index(gone[-1]) < meant.index(named[0]):
        summary = f"Dropped the argument for {_listed(gone)}, which `{call.new.name}` no longer takes."
        doubt = f"Whatever {_listed(gone)} did is no longer asked for."
        yield Remedy("positions", summary, on_node(change), doubt, Reach.LAST_RESORT)


def _by_position(scene: Scene, call: Call) -> Iterator[Remedy]:
    """Parameters became positional-only, perhaps under another name."""
    only = [each.name for each in call.new.parameters or () if each.kind == "POSITIONAL_ONLY"]
    wanted = call.old.positions[len(call.node.args) : len(only)]
    written = [each.arg for each in call.node.keywords]
    names = [name for name in wanted if name in written]
    if not names or names != wanted[: len(names)] or not call.is_complete:
        return

    def change(node: cst.Call) -> cst.Call:
        for index, name in enumerate(names, len(call.node.args)):
            if argument := find_keyword(node, name):
                bare = argument.with_changes(keyword=None, equal=cst.MaybeSentinel.DEFAULT)
                arguments = list(node.args)
                if (place := arguments.index(argument)) == index:
                    arguments[index] = bare
                else:
                    arguments = with_item(drop_argument(node, place).args, cst.Arg(bare.value), index)
                node = node.with_changes(args=arguments)
        return node

    yield Remedy(
        "positions", f"Passed {_listed(names)} to `{call.new.name}` by position, as it now requires.", on_node(change)
    )


def _unpacked(scene: Scene, call: Call) -> Iterator[Remedy]:
    """A parameter that took a list became `*items`."""
    index = len(call.new.positions)
    rest = next((each.name for each in call.new.parameters or () if each.kind == "VAR_POSITIONAL"), None)
    if not rest or len(call.node.args) != index + 1 or isinstance(call.node.args[index], ast.Starred):
        return
    is_list = isinstance(call.node.args[index], ast.List | ast.ListComp | ast.Tuple)
    was_one = call.old.positions[index:][:1] == [rest] or (is_list and call.old.positions[index:] and rest != "args")
    if not was_one and not any(ONE_BY_ONE.search(each.text) for each in scene.said(call.old.name, call.faults)):
        return

    def change(node: cst.Call) -> cst.Call:
        argument = node.args[index]
        items = argument.value.elements if isinstance(argument.value, cst.List | cst.Tuple) else ()
        new = [argument.with_changes(star="*")]
        if (
            items
            and all(isinstance(each, cst.Element) for each in items)
            and "\n" not in cst.Module([]).code_for_node(argument.value)
        ):
            new = [*(cst.Arg(each.value) for each in items[:-1]), argument.with_changes(value=items[-1].value)]
        return node.with_changes(args=[*node.args[:index], *new, *node.args[index + 1 :]])

    yield Remedy(
        rest, f"Passed the items of `{rest}` to `{call.new.name}` one by one, as it now takes them.", on_node(change)
    )


def _supplied(scene: Scene, call: Call) -> Iterator[Remedy]:
    """A parameter is new and required, or has lost its default."""
    complains = any(fault.kind == "arguments" or "required" in fault.error for fault in call.faults)
    for parameter in call.new.parameters or () if call.is_complete or complains else ():
        name, was = parameter.name, call.old.parameter(parameter.name)
        if not parameter.required or not parameter.by_keyword or call.is_given(name) or was.required:
            continue
        if any(each not in call.new.keywords for each in call.keywords) and name not in call.old.keywords:
            continue  # a keyword that it passes may be this one's old name
        lead = f"Passed `{name}` to `{call.new.name}`, which now requires it"
        yield from _as_before(scene, call, name, lead)
        if code := _in_scope(scene, call.place, name):
            yield Remedy(name, f"{lead}: the caller has it under that name.", passing(name, code))


def _as_before(scene: Scene, call: Call, name: str, lead: str) -> Iterator[Remedy]:
    """What the old release chose. Where the library marks one choice as safe, that one and no other."""
    fallback = fallback_of(call.old, name) if name in call.old.keywords else None
    if isinstance(fallback, ast.Name) and fallback.id in call.old.outside:
        owner = call.new.name.rpartition(".")[0]
        addresses = [*call.old.outside[fallback.id], f"{owner}.Safe{name}", f"{owner}.Safe{fallback.id}"]
        found = [each for each in scene.new.ask(addresses) if is_fit(scene, each, "")]
        safe = [each for each in found if each.last.startswith("Safe")]
        for new in (safe or [each for each in found if not has_safe_sibling(scene, each)])[:1]:
            why = "the library's safe choice" if safe else "the old default"
            address = best_spelling(new, owner)
            summary = f"{lead}: `{address.replace(':', '.')}` is {why}."
            yield Remedy(name, summary, passing(name, address, is_address=True))
    elif isinstance(fallback, ast.Constant) and not (fallback.value is None and _in_scope(scene, call.place, name)):
        code = ast.unparse(fallback)
        yield Remedy(name, f"{lead}: `{code}` was its default.", passing(name, code))


def _in_scope(scene: Scene, place: Located, name: str) -> str:
    module, node = place
    functions = [each for each in module.ancestors(node) if isinstance(each, FunctionNode | ast.Lambda)]
    start = module.position(module.statement(node))
    for function in functions:
        if any(module.position(each) < start for each in module.bound_in(function, name)):
            return name
    holder = next((each for each in module.ancestors(node) if isinstance(each, ast.ClassDef)), None)
    if holder and any(module.bound_in(function, "self") for function in functions):
        written = {ast.unparse(each) for each in ast.walk(holder) if isinstance(each, ast.Attribute)}
        return next((code for code in (f"self.{name}", f"self._{name}") if code in written), "")
    return ""


def _listed(names: list[str]) -> str:
    return " and ".join(f"`{name}`" for name in names)
