"""Which dotted name an expression stands for, through imports, aliases and the repository's own re-exports.

names = Names(Project(tree, external=import_names))
module = names.project.module(path)
names.qualified(module, node)  # {"acme.Client"}
"""

import ast
import builtins
import posixpath
from collections.abc import Callable, Iterable
from dataclasses import replace

from worker.impact.source.modules import Module, string
from worker.impact.source.project import Project
from worker.impact.source.values import MAX_STEPS, UNKNOWN, Class, Function, Located, Place, Ref, Value, Values, refs

MAX_DEPTH = 40
MAX_VALUES = 16


class Names:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._known: dict[object, Values] = {}
        self._depth = 0

    def qualified(self, module: Module, node: ast.AST) -> set[str]:
        """The outside names that an expression or an import's `alias` may mean. Builtins are `builtins.NAME`."""
        return {ref.dotted for ref in refs(self.values(module, node))} - {""}

    def values(self, module: Module, node: ast.AST) -> Values:
        known = self._known.get(node)
        return self._once(node, lambda: self._evaluate(module, node)) if known is None else known

    def attribute(self, value: Value, name: str) -> Values:
        if isinstance(value, Ref):
            return (value.then(name),) if len(value.steps) < MAX_STEPS else UNKNOWN
        if isinstance(value, Place):
            return self._once((value, name), lambda: self._exported(value.place, name))
        return UNKNOWN

    def imported(self, module: Module, dotted: str, level: int = 0) -> Ref | Place:
        place = self.project.place(dotted, module.path, level)
        return Ref(dotted) if place is None else Place(place)

    def named(self, module: Module, dotted: str) -> Values:
        """What a string such as `mock.patch`'s target means."""
        first, *rest = dotted.split(".")
        values: Values = (self.imported(module, first),)
        for name in rest:
            values = merged(self.attribute(value, name) for value in values)
        return values

    def definitions(self, module: Module, node: ast.AST) -> list[Located]:
        """The bindings behind a name, an imported name or `module.name`, where they are the repository's own."""
        if isinstance(node, ast.Name):
            return [Located(module, binding) for binding in module.bindings(node)]
        if isinstance(node, ast.Attribute):
            name, holders = node.attr, self.values(module, node.value)
        elif isinstance(node, ast.alias) and isinstance(statement := module.parents[node], ast.ImportFrom):
            name, holders = node.name, (self.imported(module, statement.module or "", statement.level),)
        else:
            return []
        homes = [self.project.module_at(holder.place) for holder in holders if isinstance(holder, Place)]
        return [Located(home, each) for home in homes if home for each in home.final(home.bound_in(home.tree, name))]

    def _once(self, key: object, work: Callable[[], Values]) -> Values:
        """A cycle adds nothing to its own answer."""
        if key not in self._known:
            if self._depth >= MAX_DEPTH:
                return UNKNOWN
            self._known[key] = ()
            self._depth += 1
            self._known[key] = work()
            self._depth -= 1
        return self._known[key]

    def _evaluate(self, module: Module, node: ast.AST) -> Values:
        match node:
            case ast.Name(ctx=ast.Store()):
                return self._assigned(module, node)
            case ast.Name():
                return self._either(module, module.bindings(node)) or self._unbound(module, node.id)
            case ast.Attribute():
                return merged(self.attribute(value, node.attr) for value in self.values(module, node.value))
            case ast.alias():
                return self._alias(module, node)
            case ast.ClassDef():
                return (Class(module, node),)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                return (Function(module, node),)
            case ast.Constant(value=None):
                return ()
        return UNKNOWN

    def _assigned(self, module: Module, target: ast.AST) -> Values:
        statement = module.parents[target]
        if isinstance(statement, ast.Assign | ast.AnnAssign | ast.NamedExpr):
            return self.values(module, statement.value) if statement.value else ()
        return UNKNOWN

    def _either(self, module: Module, bindings: list[ast.AST]) -> Values:
        if len(bindings) == 1 and bindings[0] not in module.fallback_imports:
            return self.values(module, bindings[0]) or UNKNOWN
        values = merged(_ranked(module, binding, self.values(module, binding)) for binding in bindings)
        if len(bindings) > 1 and all(_is_a_name_for_something(module, binding) for binding in bindings):
            return rivals(values)
        return values or (UNKNOWN if bindings else ())

    def _alias(self, module: Module, alias: ast.alias) -> Values:
        statement = module.parents[alias]
        if isinstance(statement, ast.ImportFrom):
            return self.attribute(self.imported(module, statement.module or "", statement.level), alias.name)
        return (self.imported(module, alias.name if alias.asname else alias.name.partition(".")[0]),)

    def _exported(self, place: str, name: str) -> Values:
        module = self.project.module_at(place)
        values = self._either(module, module.final(module.bound_in(module.tree, name))) if module else ()
        if self.project.has(inner := posixpath.join(place, name)) and values in ((), UNKNOWN):
            return (Place(inner),)
        return values or (self._starred(module, name) if module else ()) or UNKNOWN

    def _unbound(self, module: Module, name: str) -> Values:
        return (Ref("builtins", (name,)),) if hasattr(builtins, name) else self._starred(module, name) or UNKNOWN

    def _starred(self, module: Module, name: str) -> Values:
        statements = [module.parents[alias] for alias in module.bound_in(module.tree, "*")]
        sources = [
            self.imported(module, statement.module or "", statement.level)
            for statement in statements
            if isinstance(statement, ast.ImportFrom)
        ]
        values = tuple(filter(None, merged(self.attribute(source, name) for source in sources)))
        return tuple(value for value in values if not isinstance(value, Ref)) or rivals(values)


def merged(groups: Iterable[Values]) -> Values:
    values = sum(groups, ())
    if len(values) < 2:
        return values
    values = tuple(dict.fromkeys(values))
    return values if len(values) <= MAX_VALUES else (*values[:MAX_VALUES], None)


def rivals(values: Values) -> Values:
    return tuple(replace(value, rival=True) if isinstance(value, Ref) else value for value in values)


def _ranked(module: Module, binding: ast.AST, values: Values) -> Values:
    if binding in module.fallback_imports:
        return tuple(replace(value, fallback=True) if isinstance(value, Ref) else value for value in values)
    return values


def dotted_string(node: ast.AST) -> str | None:
    text = string(node)
    return text if text and all(part.isidentifier() for part in text.split(".")) else None


def _is_a_name_for_something(module: Module, binding: ast.AST) -> bool:
    """As in a compatibility layer, which binds one name in several ways of which one runs."""
    return not isinstance(binding, ast.Name | ast.arg) or module.scope(binding) is module.tree
