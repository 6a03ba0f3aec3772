"""Repairs the uses of a name that moved, was renamed or was removed."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import islice

import libcst as cst

from worker.impact.source.modules import FunctionNode, string
from worker.impact.source.values import Class, Function, Located, refs
from worker.repair.derived.editing import Change, edited, on_node, spot_of, with_text
from worker.repair.derived.evidence.templates import Template
from worker.repair.derived.names.gone import Gone, gone_names, prefixes
from worker.repair.derived.names.inlining import Define, Inline
from worker.repair.derived.names.successors import Successor, Successors
from worker.repair.derived.scene import Changes, Fix, Reach, Scene
from worker.repair.rewrite import DropImport, DropType, Rename, Renames, Rewriter, python_files, rewrite_files
from worker.trees import Tree

MAX_SUCCESSORS = 3
MANY_MOVES = 4
MOVES = "moves in"


def fixes(scene: Scene) -> Iterator[Fix]:
    wanted = scene.situation.only_cause
    gones = [gone for gone in gone_names(scene) if wanted in ("", gone.name, f"{MOVES} {gone.package}")]
    searches = [Successors(scene, gone) for gone in gones]
    scene.new.ask(name for search in searches for name in search.leads())
    found = [(search.gone, list(islice(search, MAX_SUCCESSORS))) for search in searches]
    together = _only_moved(found)
    for package, moves in together.items():
        first, count = moves[0], len(moves) - 1
        summary = f"Followed `{first[0].name}` to `{first[1].text}`, and {count} more names that only moved."
        yield Fix(f"{MOVES} {package}", package, summary, partial(_followed, scene, moves))
    for gone, successors in found:
        # One by one only if all at once was refused.
        soonest = Reach.HISTORY if any(gone is each for each, _ in together.get(gone.package, ())) else Reach.INSTALLED
        if not gone.is_member and not gone.optional:
            summary = f"Removed the import of `{gone.name}`, which fails and which nothing uses."
            yield Fix(gone.name, gone.package, summary, partial(_without_import, scene, gone), reach=soonest)
        for successor in successors:
            summary = f"Replaced `{gone.name}` with `{successor.template.text}`, {successor.why}."
            edit, reach = partial(replaced, scene, gone, successor.template), max(soonest, successor.reach)
            yield Fix(gone.name, gone.package, summary, edit, successor.doubt, gone.optional, reach)
        if gone.old.kind == "class" and not gone.optional and all(each.doubt for each in successors):
            summary = f"Took `{gone.name}`, which is gone, from among the types that are caught or tested for."
            doubt = f"What was a `{gone.last}` may now be of another type."
            edit = partial(_without_type, scene, gone)
            yield Fix(gone.name, gone.package, summary, edit, doubt, reach=Reach.LAST_RESORT)


def _only_moved(found: list[tuple[Gone, list[Successor]]]) -> dict[str, list[tuple[Gone, Template]]]:
    """By package, where it reorganised its modules."""
    moves = defaultdict(list)
    whole = {gone.name for gone, successors in found if gone.old.kind == "module" and successors}
    for gone, (best, *_) in (pair for pair in found if pair[1]):
        is_plain = gone.places and not (gone.is_member or gone.optional or gone.old.kind == "module")
        is_plain = is_plain and gone.old_owner.name not in whole
        if is_plain and best.template.name.endswith(f":{gone.last}") and not best.doubt and not best.reach:
            moves[gone.package].append((gone, best.template))
    return {package: each for package, each in moves.items() if len(each) >= MANY_MOVES}


def _followed(scene: Scene, moves: list[tuple[Gone, Template]]) -> Changes:
    renames = Renames([Rename(gone.name, template.name) for gone, template in moves])
    changes = rewrite_files(scene.tree, renames, paths=scene.paths)
    return _tidied(scene, scene.tree, changes, [gone for gone, _ in moves])


def _tidied(scene: Scene, tree: Tree, changes: Changes, gones: list[Gone]) -> Changes:
    """Without each `import a.b` of a lost module that the changes left unused."""
    lost = {name for gone in gones for name in prefixes(gone.name)[:-1] if not gone.is_member and not scene.new[name]}
    for name in sorted(lost, reverse=True):
        paths = [path for path, content in changes.items() if f"import {name}".encode() in (content or b"")]
        if paths:
            changes = changes | rewrite_files(tree.with_changes(changes), DropImport(name), paths=paths)
    return changes


def replaced(scene: Scene, gone: Gone, template: Template, earlier: Changes | None = None) -> Changes:
    """On top of `earlier` changes, if there are any."""
    words = [] if earlier else list(_words(scene, gone, template))
    if template.member and template.parameters is None:
        uses = [each for each in gone.places if isinstance(each.node, ast.Attribute)]
        words += [(each, on_node(lambda node: node.with_changes(attr=cst.Name(template.member)))) for each in uses]
    changes = edited(scene.tree, words)
    return changes | _rewritten(scene, gone, template, earlier or changes)


def _without_import(scene: Scene, gone: Gone) -> Changes:
    paths = {fault.path for fault in gone.faults if fault.path in scene.paths}
    return rewrite_files(scene.tree, DropImport(gone.name), paths=sorted(paths))


def _without_type(scene: Scene, gone: Gone) -> Changes:
    return _tidied(scene, scene.tree, rewrite_files(scene.tree, DropType(gone.name), paths=scene.paths), [gone])


def _rewritten(scene: Scene, gone: Gone, template: Template, earlier: Changes) -> Changes:
    tree = scene.tree.with_changes(earlier)
    # A name that a library loads from a string fails inside that library, far from the string.
    in_strings = not gone.places and not gone.is_member
    paths = [path for path in python_files(tree) if gone.name.encode() in tree.read(path)] if in_strings else []
    changes: Changes = {}
    for path in sorted({*scene.paths, *paths}):
        spots = {
            spot_of(each) for each in gone.places if each.module.path == path and isinstance(each.node, ast.Attribute)
        }
        inline = Inline(template, spots, gone.name)
        attempts: list[Rewriter]
        if gone.is_member:
            attempts = [inline]
        elif not template.name:
            attempts = [Define(template, gone.name), inline]
        else:
            rename, guarded = (Rename(gone.name, template.name, strings=in_strings) for _ in range(2))
            guarded.lines = {fault.line for fault in gone.faults if fault.path == path and fault.blocking}
            attempts = [rename, *([guarded] if guarded.lines else []), *([inline] if spots else [])]
        changes |= next(filter(None, (rewrite_files(tree, each, paths=[path]) for each in attempts)), {})
    return _tidied(scene, tree, changes, [gone])


def _words(scene: Scene, gone: Gone, template: Template) -> Iterator[tuple[Located, Change]]:
    """Where the bare name is written: in `getattr` and `mock.patch`, and on a method that overrides it."""
    owner, _, last = template.name.replace(":", ".").rpartition(".")
    new = (template.member if template.parameters is None else "") or (last if owner == gone.old_owner.name else "")
    if not new:
        return
    for place in gone.places:
        if (text := string(place.node)) and (gone.is_member or not text.startswith(gone.name)):
            parts = [new if part == gone.last else part for part in text.split(".")]
            yield place, with_text(".".join(parts))
    if gone.is_member:
        yield from _overriding(scene, gone, new)


def _overriding(scene: Scene, gone: Gone, new: str) -> Iterator[tuple[Located, Change]]:
    """The library would no longer call a method that keeps the old name. Its own callers follow it."""
    flow = scene.flow_with(gone.last)
    family = {gone.old_owner.name, *gone.old_owner.bases[:1]}
    renamed = []
    for module in flow.modules:
        for holder in module.nodes(ast.ClassDef):
            methods = [each for each in module.bound_in(holder, gone.last) if isinstance(each, FunctionNode)]
            if methods and not module.bound_in(holder, new):
                bases = scene.old.ask(ref.dotted for ref in refs(flow.ancestry(Class(module, holder))))
                if any(family & {base.name, *base.bases} for base in bases):
                    renamed += [Located(module, method) for method in methods]
    yield from ((place, on_node(lambda node: node.with_changes(name=cst.Name(new)))) for place in renamed)
    for module in flow.modules if renamed else ():
        for node in (node for node in module.nodes(ast.Attribute) if node.attr == gone.last):
            functions = (each for each in flow.values(module, node) if isinstance(each, Function))
            if any(Located(each.module, each.node) in renamed for each in functions):
                yield Located(module, node), on_node(lambda node: node.with_changes(attr=cst.Name(new)))
