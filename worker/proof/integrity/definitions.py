"""Names that the fix leaves undefined, and imports that it takes from those who need them."""

import ast
import builtins
import sys
from collections.abc import Iterator

from worker.impact.modules import Module, string
from worker.impact.values import Place
from worker.proof.doubts import Doubt, Name
from worker.proof.fix import Fix
from worker.proof.source.statements import Import, Revision, Side, Step, is_import_fallback

IMPLICIT = {
    *dir(builtins),
    "__file__",
    "__path__",
    "__class__",
    "__builtins__",
    "__annotations__",
    "__module__",
    "__qualname__",
}


def definition_doubts(fix: Fix) -> Iterator[Doubt]:
    for path in fix.python_paths:
        old, new = fix.old.module(path), fix.new.module(path)
        known = _undefined(old) if old else {}
        for name, line in (_undefined(new) if new else {}).items():
            if name not in known:
                yield Doubt(Name.UNDEFINED, path, line, f"`{name}` is not defined.", fault=True)
        if old:
            gone = [
                name
                for name in _exported(old)
                if not new or not (new.bound_in(new.tree, name) or new.bound_in(new.tree, "*"))
            ]
            yield from _orphans(fix, old, gone)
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
    unbound = (
        node for node in loads if node.id not in IMPLICIT and node.id not in captured and not module.bindings(node)
    )
    return {node.id: node.lineno for node in unbound if not module.bound_in(module.tree, node.id)}


def _exported(module: Module) -> list[str]:
    names = [node.id for node in module.nodes(ast.Name)] + [
        node.asname or node.name for node in module.nodes(ast.alias)
    ]
    names += [getattr(node, "name", "") for node in module.tree.body]
    return [name for name in dict.fromkeys(names) if module.bound_in(module.tree, name)]


def _orphans(fix: Fix, old: Module, gone: list[str]) -> Iterator[Doubt]:
    """Names that left a module while others still ask it for them."""
    place = old.path.removesuffix(".py").removesuffix("/__init__")
    listed = {
        string(each) for binding in old.bound_in(old.tree, "__all__") for each in ast.walk(old.statement(binding))
    }
    for name in gone:
        binding = old.bound_in(old.tree, name)[0]
        step = fix.old.step_at(old.path, getattr(binding, "lineno", 1))
        if step and (user := next(_users(fix.new, place, name), None)):
            yield fix.doubt(Name.UNDEFINED, step, f"`{user}` still takes `{name}` from this module.", fault=True)
        elif step and not fix.is_test(old.path):
            is_offered = (
                old.path.endswith("__init__.py") and not old.nodes(ast.FunctionDef) and not old.nodes(ast.ClassDef)
            )
            is_offered = is_offered and not any(node.id == name for node in old.nodes(ast.Name))
            is_constant = isinstance(binding, ast.Name) and name.isupper() and not name.startswith("_")
            if name in listed or is_constant or (is_offered and isinstance(step.node, ast.ImportFrom)):
                yield fix.doubt(Name.DROPPED, step, f"It drops `{name}`, which this module offered to others.")


def _users(side: Side, place: str, name: str) -> Iterator[str]:
    for module in side.modules_with(name):
        for node in module.nodes(ast.ImportFrom):
            is_from_there = side.names.imported(module, node.module or "", node.level) == Place(place)
            if (
                is_from_there
                and any(alias.name == name for alias in node.names)
                and not side.project.has(f"{place}/{name}")
            ):
                yield f"{module.path}:{node.lineno}"
        for each in module.nodes(ast.Attribute):
            if (
                each.attr == name
                and Place(place) in side.names.values(module, each.value)
                and not side.project.has(f"{place}/{name}")
            ):
                yield f"{module.path}:{each.lineno}"


def _import_doubts(fix: Fix, revision: Revision) -> Iterator[Doubt]:
    """An import that binds a name is judged where the name is used. One that is there for its effect is judged here."""
    before, after = _imports(fix.old.steps(revision.path)), _imports(fix.new.steps(revision.path))
    for step in (each for each in (*revision.removed, *revision.added) if isinstance(each.node, Import)):
        is_old = step in revision.removed
        for name, source in _imports([step]).items():
            others = after if is_old else before
            module = step.scope.module
            is_used = any(node.id == name.partition(".")[0] for node in module.nodes(ast.Name))
            is_standard = source.partition(".")[0] in sys.stdlib_module_names
            if fix.is_library(source) or others.get(name) == source or is_import_fallback(module, step.node):
                continue
            if is_old and name in others and source.partition(".")[0] not in fix.dependency_names and not is_standard:
                yield fix.doubt(Name.BEHAVIOUR, step, f"`{name}` was `{source}` and is now `{others[name]}`.")
            elif not is_used and not is_standard and name not in others:
                verb, check = ("drops", Name.DROPPED) if is_old else ("adds", Name.ADDED)
                yield fix.doubt(
                    check, step, f"It {verb} the import of `{source}`, which can only be there for its effect."
                )
    for step in revision.added:
        for name, source in (_imports([step]) if isinstance(step.node, Import) else {}).items():
            is_private = any(part.startswith("_") and not part.endswith("__") for part in source.split(".")[:-1])
            if fix.is_library(source) and is_private and "._" not in before.get(name, ""):
                yield fix.doubt(Name.BEHAVIOUR, step, f"It reaches for `{source}`, which is private to the library.")


def _imports(steps: list[Step]) -> dict[str, str]:
    imports: dict[str, str] = {}
    for node in (step.node for step in steps):
        if isinstance(node, Import):
            home = "." * node.level + f"{node.module or ''}." if isinstance(node, ast.ImportFrom) else ""
            imports |= {alias.asname or alias.name: home + alias.name for alias in node.names}
    return imports
