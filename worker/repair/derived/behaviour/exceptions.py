"""Repairs code that catches what a library no longer raises, or raises what it no longer catches."""

import ast
from collections.abc import Iterator
from functools import partial

import libcst as cst

from worker.impact.source.modules import last_name
from worker.impact.source.values import Located
from worker.repair.derived.editing import edited, with_name
from worker.repair.derived.evidence.definitions import definition_of
from worker.repair.derived.evidence.witness import Description
from worker.repair.derived.names.fitness import best_spelling, is_fit
from worker.repair.derived.scene import Fix, Scene
from worker.repair.rewrite import Rewriter
from worker.repair.rewrite.commas import with_item
from worker.testing.results import Failure, Frame

EXPECTING = ("raises", "assertRaises", "assertRaisesRegex")
MAX_CALLERS = 3


def fixes(scene: Scene) -> Iterator[Fix]:
    for failure in (each for each in scene.failures if each.frames):
        rule = _raise_what_it_catches if failure.frames[-1].place == "repository" else _catch_what_it_raises
        yield from rule(scene, failure)


def _catch_what_it_raises(scene: Scene, failure: Failure) -> Iterator[Fix]:
    """The same function raised one type, and now raises another."""
    handlers = [place for frame in failure.frames if frame.place == "repository" for place in _handlers(scene, frame)]
    for old, new in _both(scene, failure.frames[-1:]) if handlers else ():
        was, now = _raised(old), _raised(new)
        if failure.kind not in now - was or not (heir := _exception(scene, new, failure.kind)):
            continue
        address, package = best_spelling(heir), scene.package_of(new.name) or ""
        for module, node in handlers:
            if lost := sorted(_types(node) & (was - now)):
                is_handler = isinstance(module.parents[node], ast.ExceptHandler)
                edit = (Located(module, node), partial(_or_also, address) if is_handler else with_name(address))
                summary = f"Expected `{heir.last}` in {module.path}, which `{new.name}` raises in place of `{lost[0]}`."
                doubt = f"`{failure.kind}` may be raised for other reasons too."
                yield Fix(summary, package, summary, partial(edited, scene.tree, [edit]), doubt)


def _raise_what_it_catches(scene: Scene, failure: Failure) -> Iterator[Fix]:
    """The function that calls ours caught one type, and now catches another."""
    places = [
        Located(module, node.exc.func if isinstance(node.exc, ast.Call) else node.exc)
        for module, node in scene.nodes_at(failure.frames[-1], ast.Raise)
        if isinstance(node, ast.Raise) and node.exc and last_name(node.exc) == failure.kind
    ]
    for old, new in _both(scene, failure.frames[-2 : -2 - MAX_CALLERS : -1]) if places else ():
        was, now = _caught(old), _caught(new)
        if failure.kind in was - now and len(now - was) == 1 and (heir := _exception(scene, new, min(now - was))):
            is_narrower = any(base.endswith(f".{failure.kind}") for base in heir.bases)
            doubt = "" if is_narrower else f"Other callers may still expect `{failure.kind}`."
            where = f"{places[0].module.path}:{failure.frames[-1].function}"
            summary = f"Raised `{heir.last}` in {where}, which `{new.name}` catches in place of `{failure.kind}`."
            edit = partial(edited, scene.tree, [(place, with_name(best_spelling(heir))) for place in places])
            yield Fix(summary, scene.package_of(new.name) or "", summary, edit, doubt)


def _both(scene: Scene, frames: list[Frame]) -> list[tuple[Description, Description]]:
    """Each changed library's function among the frames, as the old and the new release have it."""
    names = [name for name in scene.functions_at(frames) if scene.package_of(name)]
    scene.ask_both(each for name in names for each in scene.former_names(name))
    return [(scene.formerly(name), scene.new[name]) for name in names]


def _handlers(scene: Scene, frame: Frame) -> Iterator[Located]:
    """The types that the code around a line is ready for."""
    for module, node in scene.nodes_at(frame, ast.Try, ast.With):
        assert isinstance(node, ast.Try | ast.With)
        if not node.body[0].lineno <= frame.line <= (node.body[-1].end_lineno or 0):
            continue
        if isinstance(node, ast.Try):
            yield from (Located(module, each.type) for each in node.handlers if each.type)
        for item in node.items if isinstance(node, ast.With) else ():
            match item.context_expr:
                case ast.Call(args=[ast.Name() | ast.Attribute() as kind, *_]) as call if last_name(call) in EXPECTING:
                    yield Located(module, kind)


def _exception(scene: Scene, function: Description, word: str) -> Description | None:
    """The class that a function's source means by a word."""
    addresses = [*function.outside.get(word, ()), *scene.classes_named(scene.new, word), f"builtins.{word}"]
    found = [each for each in scene.new.ask(addresses) if "builtins.Exception" in each.bases[1:]]
    return next((each for each in found if is_fit(scene, each, "")), None)


def _raised(function: Description) -> set[str]:
    nodes = ast.walk(definition_of(function) or ast.Pass())
    return {last_name(each.exc) for each in nodes if isinstance(each, ast.Raise) and each.exc}


def _caught(function: Description) -> set[str]:
    nodes = ast.walk(definition_of(function) or ast.Pass())
    return {name for each in nodes if isinstance(each, ast.ExceptHandler) and each.type for name in _types(each.type)}


def _types(node: ast.AST) -> set[str]:
    return {last_name(each) for each in (node.elts if isinstance(node, ast.Tuple) else [node])}


def _or_also(address: str, rewriter: Rewriter, original: cst.CSTNode, node: cst.BaseExpression) -> cst.Tuple:
    types = node if isinstance(node, cst.Tuple) else cst.Tuple([cst.Element(node)])
    added = cst.Element(rewriter.refer(address, original))
    return types.with_changes(elements=with_item(types.elements, added, len(types.elements)))
