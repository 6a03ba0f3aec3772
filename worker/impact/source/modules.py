"""One parsed file: its nodes' parents, its scopes, and which bindings reach a name."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from importlib.util import decode_source
from typing import Any, TypeVar

Node = TypeVar("Node", bound=ast.AST)
FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
EXPRESSION_SCOPES = {ast.Lambda, *COMPREHENSIONS}
DEFINITIONS = {ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef}
BODY = (ast.stmt, ast.arguments)
BINDERS = {ast.Name, ast.alias, ast.arg, ast.ExceptHandler, ast.MatchAs, *DEFINITIONS}
CHILDLESS = {ast.Name, ast.Constant}
EVALUATED_FIRST: dict[type, str] = {
    **dict.fromkeys((ast.Assign, ast.AnnAssign, ast.AugAssign, ast.NamedExpr), "value"),
    **dict.fromkeys((ast.For, ast.AsyncFor, ast.comprehension), "iter"),
    **dict.fromkeys(COMPREHENSIONS, "generators"),
}


class Module:
    """A binding is the node that binds: a stored `Name`, an `alias`, an `arg`, a definition or a handler."""

    def __init__(self, path: str, source: bytes, tree: ast.Module) -> None:
        self.path = path
        self.source = source
        self.tree = tree
        self.parents: dict[ast.AST, ast.AST] = {}
        self._by_type: dict[type, list[ast.AST]] = defaultdict(list)
        self._scopes: dict[ast.AST, ast.AST] = {}
        self._order: dict[ast.AST, int] = {}
        self._bound: dict[tuple[ast.AST, str], list[ast.AST]] = defaultdict(list)
        self._bindings: dict[ast.Name, list[ast.AST]] = {}
        self._index()

    @cached_property
    def lines(self) -> list[str]:
        return decode_source(self.source).split("\n")

    @cached_property
    def returns(self) -> dict[ast.AST, list[ast.expr]]:
        """By function."""
        returns: dict[ast.AST, list[ast.expr]] = {}
        for statement in self.nodes(ast.Return):
            if statement.value:
                returns.setdefault(self._scopes[statement], []).append(statement.value)
        return returns

    @cached_property
    def generators(self) -> set[ast.AST]:
        return {self._scopes[node] for node in (*self.nodes(ast.Yield), *self.nodes(ast.YieldFrom))}

    @cached_property
    def fallback_imports(self) -> set[ast.AST]:
        """The aliases that are imported in an `except` clause."""
        aliases = self.nodes(ast.alias)
        return {each for each in aliases if any(isinstance(node, ast.ExceptHandler) for node in self.ancestors(each))}

    def nodes(self, kind: type[Node]) -> list[Node]:
        return self._by_type.get(kind, [])  # type: ignore[return-value]

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def scope(self, node: ast.AST) -> ast.AST:
        """The module, class, function or comprehension in which the node is evaluated."""
        return self._scopes[node]

    def bound_in(self, scope: ast.AST, name: str) -> list[ast.AST]:
        return self._bound.get((scope, name), [])

    def names_in(self, scope: ast.AST) -> set[str]:
        return {name for owner, name in self._bound if owner is scope}

    @cached_property
    def attribute_names(self) -> set[str]:
        """Those that its classes define, and those that it assigns on any object."""
        stored = {node.attr for node in self.nodes(ast.Attribute) if isinstance(node.ctx, ast.Store)}
        return stored | {name for scope, name in self._bound if isinstance(scope, ast.ClassDef)}

    def bindings(self, name: ast.Name) -> list[ast.AST]:
        """Those whose value the name may hold here. None means a builtin, a star import or an undefined name."""
        if name not in self._bindings:
            self._bindings[name] = self._look_up(name)
        return self._bindings[name]

    def _look_up(self, name: ast.Name) -> list[ast.AST]:
        scope = own = self._scopes[name]
        while True:
            bound = self.bound_in(scope, name.id)
            if len(bound) == 1 and isinstance(scope, FunctionNode):
                return bound
            if bound and scope is own:
                bound = self._reaching(bound, name)
            elif isinstance(scope, ast.ClassDef):
                bound = []
            elif bound and not isinstance(own, COMPREHENSIONS):
                bound = self.final(bound)
            if bound or scope is self.tree:
                return bound
            scope = self._scopes[scope]

    def final(self, bound: list[ast.AST]) -> list[ast.AST]:
        """Of one name's bindings in a scope, those that may hold once the scope's body has run."""
        for index in range(len(bound) - 1, 0, -1):
            if self.parents.get(self.statement(bound[index])) is self._scopes[bound[index]]:
                return bound[index:]
        return bound

    def statement(self, node: ast.AST) -> ast.AST:
        while not isinstance(node, ast.stmt) and node in self.parents:
            node = self.parents[node]
        return node

    def block(self, statement: ast.AST) -> list[ast.stmt]:
        """The statements that stand beside this one."""
        return self._blocks.get(statement, [])

    def position(self, node: ast.AST) -> tuple[int, int]:
        """Line and column, in characters. An attribute stands at its last name."""
        line, offset = getattr(node, "lineno", 1), getattr(node, "col_offset", 0)
        if isinstance(node, ast.Attribute) and node.end_lineno and node.end_col_offset and node.end_lineno != line:
            line, offset = node.end_lineno, node.end_col_offset - len(node.attr.encode())
        return line, self._column(line, offset)

    def end(self, node: ast.expr) -> tuple[int, int]:
        line = node.end_lineno or node.lineno
        return line, self._column(line, node.end_col_offset or 0)

    def _column(self, line: int, offset: int) -> int:
        return len(self.lines[line - 1].encode()[:offset].decode(errors="ignore"))

    @cached_property
    def _blocks(self) -> dict[ast.AST, list[ast.stmt]]:
        holders = {parent for node, parent in self.parents.items() if isinstance(node, ast.stmt)}
        blocks = [getattr(holder, field, []) for holder in holders for field in ("body", "orelse", "finalbody")]
        return {statement: block for block in blocks for statement in block}

    def _reaching(self, bound: list[ast.AST], name: ast.Name) -> list[ast.AST]:
        around = set(self.ancestors(name))
        blocks = {id(self.block(node)) for node in around if isinstance(node, ast.stmt)}
        reaching = []
        for binding in reversed(bound):
            statement = self.statement(binding)
            if self._order[binding] > self._order[name] or self._is_other_branch(statement, around, blocks):
                continue
            reaching.append(binding)
            if id(self.block(statement)) in blocks:
                break
        return reaching[::-1] or ([] if isinstance(self._scopes[name], ast.Module | ast.ClassDef) else bound)

    def _is_other_branch(self, statement: ast.AST, around: set[ast.AST], blocks: set[int]) -> bool:
        for node in (statement, *self.ancestors(statement)):
            block = self.block(node)
            if id(block) in blocks or node in around:
                return False
            parent = self.parents[node]
            if isinstance(parent, ast.If) and (parent in around or isinstance(block[-1], ast.Return | ast.Raise)):
                return True
        return False

    def _index(self) -> None:
        """Visits nodes in the order of evaluation, without recursion, since generated code nests deeply."""
        stack: list[tuple[ast.AST, ast.AST]] = [(self.tree, self.tree)]
        shared: dict[tuple[ast.AST, str], ast.AST] = {}
        while stack:
            node, scope = stack.pop()
            kind = type(node)
            self._scopes[node], self._order[node] = scope, len(self._order)
            self._by_type[kind].append(node)
            if kind in BINDERS and (name := _bound_name(node)):
                self._bound[shared.get((scope, name), scope), name].append(node)
            if kind in CHILDLESS:
                continue
            if isinstance(node, (ast.Global, ast.Nonlocal)):
                outer = self.tree if kind is ast.Global else self._scopes[scope]
                shared |= {(scope, name): outer for name in node.names}
            for child in reversed(_children(node)):
                self.parents[child] = node
                is_inside = kind in EXPRESSION_SCOPES or (kind in DEFINITIONS and isinstance(child, BODY))
                stack.append((child, node if is_inside else scope))


def _bound_name(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return node.id if isinstance(node.ctx, ast.Store) else None
    if isinstance(node, ast.alias):
        return node.asname or node.name.partition(".")[0]
    return node.arg if isinstance(node, ast.arg) else getattr(node, "name", None)


def _children(node: ast.AST) -> list[ast.AST]:
    """In the order of evaluation."""
    kind: type = type(node)
    children = []
    for field in _fields(kind):
        value = getattr(node, field, None)
        if isinstance(value, list):
            children += [each for each in value if isinstance(each, ast.AST)]
        elif isinstance(value, ast.AST):
            children.append(value)
    return children


@cache
def _fields(kind: Any) -> list[str]:
    fields = [field for field in kind._fields if field not in ("ctx", "op", "ops")]
    return sorted(fields, key=lambda field: field != EVALUATED_FIRST.get(kind))


def spelling(node: ast.AST) -> str:
    """`a.b.c` as written, or "" for any other expression."""
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return ".".join([node.id, *reversed(parts)]) if isinstance(node, ast.Name) else ""


def last_name(node: ast.AST) -> str:
    """The `c` of `a.b.c`, of `c` and of `a.c(...)`."""
    node = node.func if isinstance(node, ast.Call) else node
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def string(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None
