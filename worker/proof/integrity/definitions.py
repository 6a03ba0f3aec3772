"""Names that the fix leaves undefined, and imports that it takes from those who need them."""

import ast
import builtins
import re
import sys
from collections.abc import Iterator

from worker.impact.source.modules import Module, string
from worker.impact.source.values import Place
from worker.proof.doubts import Doubt, Name
from worker.proof.fix import Fix
from worker.proof.source.names import is_private, subject, unit_ratio
from worker.proof.source.revisions import Revision
from worker.proof.source.statements import Side, Step, is_import_fallback

FOR_ITS_EFFECT = "which can only be there for its effect."
IMPLICIT = re.compile(r"__(file|path|class|builtins|annotations|module|qualname)__")


def definition_doubts(fix: Fix) -> Iterator[Doubt]:
    for path in fix.python_paths:
        old, new = fix.old.module(path), fix.new.module(path)
        known = _undefined(old) if old else {}
        for name, line in (_undefined(new) if new else {}).items():
            if name not in known:
                yield Doubt(Name.UNDEFINED, path, line, f"`{name}` is not defined.", fault=True)
        if old and not (new and new.bound_in(new.tree, "*")):
            gone = old.names_in(old.tree) - (new.names_in(new.tree) if new else set())
            yield from _orphans(fix, old, sorted(gone))
    for revision in fix.edits:
        yield from _import_doubts(fix, revision)


def _undefined(module: Module) -> dict[str, int]:
    if module.bound_in(module.tree, "*"):
        return {}
    captured = {
        getattr(node, field)
        for kind, field in ((ast.MatchStar, "name"), (ast.MatchMapping, "rest"))
        for node in module.nodes(kind)
    }
    captured |= {node.target.id for node in module.nodes(ast.NamedExpr)}
    loads = (node for node in reversed(module.nodes(ast.Name)) if isinstance(node.ctx, ast.Load))
    plain = (node for node in loads if not hasattr(builtins, node.id) and not IMPLICIT.fullmatch(node.id))
    unbound = (node for node in plain if node.id not in captured and not module.bindings(node))
    return {node.id: node.lineno for node in unbound if not module.bound_in(module.tree, node.id)}


def _orphans(fix: Fix, old: Module, gone: list[str]) -> Iterator[Doubt]:
    """Names that left a module while others still ask it for them."""
    place = old.path.removesuffix(".py").removesuffix("/__init__")
    for name in gone:
        step = fix.old.step_at(old.path, getattr(old.bound_in(old.tree, name)[0], "lineno", 1))
        if step and (user := next(_users(fix.new, place, name), None)):
            yield fix.doubt(Name.UNDEFINED, step, f"`{user}` still takes `{name}` from this module.", fault=True)
        elif step and not fix.is_test(old.path) and _is_offered(step, name) and not _changes_unit(fix, step, name):
            yield fix.doubt(Name.DROPPED, step, f"It drops `{name}`, which this module offered to others.")


def _is_offered(step: Step, name: str) -> bool:
    """Listed in `__all__`, a public constant, or imported by an `__init__.py` that does nothing with it."""
    module = step.scope.module
    listings = (module.statement(binding) for binding in module.bound_in(module.tree, "__all__"))
    if any(string(node) == name for listing in listings for node in ast.walk(listing)):
        return True
    if not isinstance(step.node, ast.ImportFrom):
        return bool(step.targets) and name.isupper() and not name.startswith("_")
    has_code = bool(module.nodes(ast.FunctionDef)) or bool(module.nodes(ast.ClassDef))
    return module.path.endswith("__init__.py") and not has_code and not _is_used(module, name)


def _changes_unit(fix: Fix, step: Step, name: str) -> bool:
    """As `WAIT_SECONDS` giving way to `WAIT_MS`. Under the old name, the new value would mislead."""
    heirs = (each for added in fix.added if added.path == step.path for each in added.lasting_names)
    return any(subject(each) == subject(name) and unit_ratio(name, each) != 1 for each in heirs)


def _is_used(module: Module, name: str) -> bool:
    return any(node.id == name.partition(".")[0] for node in module.nodes(ast.Name))


def _users(side: Side, place: str, name: str) -> Iterator[str]:
    if side.project.has(f"{place}/{name}"):
        return  # a submodule answers for it
    for module in side.modules_with(name):
        for node in module.nodes(ast.ImportFrom):
            is_from_there = side.names.imported(module, node.module or "", node.level) == Place(place)
            if is_from_there and any(alias.name == name for alias in node.names):
                yield f"{module.path}:{node.lineno}"
        for each in module.nodes(ast.Attribute):
            if each.attr == name and Place(place) in side.names.values(module, each.value):
                yield f"{module.path}:{each.lineno}"


def _import_doubts(fix: Fix, revision: Revision) -> Iterator[Doubt]:
    """An import that binds a name is judged where the name is used. One that is there for its effect is judged here."""
    before, after = (
        {name: source for step in side.steps(revision.path) for name, source in step.imports.items()}
        for side in (fix.old, fix.new)
    )
    for step, name, source in _imports(revision.removed):
        if fix.is_library(source) or after.get(name) == source or _needs_no_reason(step, source):
            continue
        if name in after and source.partition(".")[0] not in fix.dependency_names:
            yield fix.doubt(Name.BEHAVIOUR, step, f"`{name}` was `{source}` and is now `{after[name]}`.")
        elif name not in after and not _is_used(step.scope.module, name):
            yield fix.doubt(Name.DROPPED, step, f"It drops the import of `{source}`, {FOR_ITS_EFFECT}")
    for step, name, source in _imports(revision.added):
        if fix.is_library(source):
            if any(map(is_private, source.split(".")[:-1])) and "._" not in before.get(name, ""):
                yield fix.doubt(Name.BEHAVIOUR, step, f"It reaches for `{source}`, which is private to the library.")
        elif name not in before and not _is_used(step.scope.module, name) and not _needs_no_reason(step, source):
            yield fix.doubt(Name.ADDED, step, f"It adds the import of `{source}`, {FOR_ITS_EFFECT}")


def _imports(steps: list[Step]) -> list[tuple[Step, str, str]]:
    return [(step, name, source) for step in steps for name, source in step.imports.items()]


def _needs_no_reason(step: Step, source: str) -> bool:
    return source.partition(".")[0] in sys.stdlib_module_names or is_import_fallback(step.scope.module, step.node)
