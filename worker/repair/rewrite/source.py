"""One parsed file: where its nodes are, and what its names stand for."""

from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from typing import TypeVar

import libcst as cst
from libcst.helpers import get_full_name_for_node
from libcst.metadata import (
    Assignment,
    BaseAssignment,
    BuiltinAssignment,
    CodeRange,
    MetadataWrapper,
    ParentNodeProvider,
    PositionProvider,
    Scope,
    ScopeProvider,
)

from worker.impact.source import project
from worker.impact.source.modules import Module
from worker.repair.rewrite.guards import is_guarded

Node = TypeVar("Node", bound=cst.CSTNode)
MAX_ALIAS_DEPTH = 5


def dotted(node: cst.CSTNode | None) -> str:
    """`a.b.c` as it is spelled, or "" for any other expression."""
    if isinstance(node, cst.Attribute):
        return (head := dotted(node.value)) and f"{head}.{node.attr.value}"
    return node.value if isinstance(node, cst.Name) else ""


def is_within(name: str, prefix: str) -> bool:
    return f"{name}.".startswith(f"{prefix}.")


def bindings(statement: cst.Import | cst.ImportFrom) -> Iterator[tuple[cst.ImportAlias, str, str]]:
    """Each alias, how its target is spelled afterwards, and the target. A relative target keeps its dots."""
    if isinstance(statement.names, cst.ImportStar):
        return
    prefix = ""
    if isinstance(statement, cst.ImportFrom):
        prefix = "." * len(statement.relative) + (f"{dotted(statement.module)}." if statement.module else "")
    for alias in statement.names:
        yield alias, alias.evaluated_alias or alias.evaluated_name, prefix + alias.evaluated_name


class SourceFile:
    def __init__(self, module: cst.Module) -> None:
        self.module = module
        self._wrapper = MetadataWrapper(module, unsafe_skip_copy=True)

    def span(self, node: cst.CSTNode) -> CodeRange:
        return self._positions[node]

    def lines(self, node: cst.CSTNode) -> range:
        return range(self.span(node).start.line, self.span(node).end.line + 1)

    def code(self, node: cst.CSTNode) -> str:
        return self.module.code_for_node(node)

    def parent(self, node: cst.CSTNode) -> cst.CSTNode | None:
        return self._parents.get(node)

    def ancestors(self, node: cst.CSTNode) -> Iterator[cst.CSTNode]:
        while (parent := self.parent(node)) is not None:
            yield (node := parent)

    def enclosing(self, node: cst.CSTNode, kind: type[Node]) -> Node | None:
        return next((ancestor for ancestor in self.ancestors(node) if isinstance(ancestor, kind)), None)

    def nodes(self, kind: type[Node]) -> list[Node]:
        return [node for node in self._parents if isinstance(node, kind)]

    @property
    def imports(self) -> list[cst.Import | cst.ImportFrom]:
        return [node for node in self._parents if isinstance(node, cst.Import | cst.ImportFrom)]

    def scope(self, node: cst.CSTNode) -> Scope:
        scopes = (self._scopes.get(each) for each in (node, *self.ancestors(node)))
        return next(scope for scope in scopes if scope)

    def assignments(self, name: str, at: cst.CSTNode) -> set[BaseAssignment]:
        """Whatever binds `name` as seen from `at`, built-ins included."""
        return set(self.scope(at)[name])

    def is_free(self, name: str, at: cst.CSTNode) -> bool:
        return all(isinstance(each, BuiltinAssignment) for each in self.assignments(name, at))

    def is_reference(self, name: cst.Name) -> bool:
        """Whether it reads a variable, as opposed to binding one or naming a keyword or an attribute."""
        return name in self._references

    def names(self, node: cst.CSTNode, depth: int = 0) -> set[str]:
        """The dotted names that an expression may stand for, through imports and plain aliases.

        A call adds `()`, so with `client = acme.Client()`, `client.send` gives `acme.Client().send`. So do a
        parameter annotated with the class, a `with` target, and `self.client` where a method assigns it.
        """
        if depth > MAX_ALIAS_DEPTH:
            return set()
        if isinstance(node, cst.Call):
            return {f"{name}()" for name in self.names(node.func, depth)}
        if isinstance(node, cst.Await):
            return self.names(node.expression, depth)
        if isinstance(node, cst.Attribute):
            found = {f"{name}.{node.attr.value}" for name in self.names(node.value, depth)}
            return found.union(*(self.names(value, depth + 1) for value in self._stored(node)))
        if not isinstance(node, cst.Name) or not self.is_reference(node):
            return set()
        bound = self.assignments(node.value, node)
        if not bound:
            return {f"{module}.{node.value}" for module in self._star_imports}
        return set().union(*(self._bound_to(each, node.value, depth) for each in bound))

    def imports_of(self, node: cst.CSTNode) -> list[cst.Import | cst.ImportFrom]:
        """The statements that import the name with which `node` starts."""
        root = (get_full_name_for_node(node) or "").partition(".")[0]
        binders = [each.node for each in self.assignments(root, node) if isinstance(each, Assignment)]
        imports = [binder for binder in binders if isinstance(binder, cst.Import | cst.ImportFrom)]
        return sorted(imports, key=lambda statement: self.lines(statement).start)

    def is_guarded(self, node: cst.CSTNode) -> bool:
        """Where the syntax is too new for Python's own parser, all of a file counts as guarded."""
        start = self.span(node).start
        return not self._analysed or is_guarded(self._analysed, (start.line, start.column))

    def _bound_to(self, assignment: BaseAssignment, name: str, depth: int) -> set[str]:
        if not isinstance(assignment, Assignment):
            return {f"builtins.{name}"}
        binder = assignment.node
        if isinstance(binder, cst.Import | cst.ImportFrom):
            return {
                target if spelled == name else name
                for _, spelled, target in bindings(binder)
                if is_within(spelled, name)
            }
        if isinstance(binder, cst.Param) and binder.annotation:
            return {f"{kind}()" for kind in self.names(binder.annotation.annotation, depth + 1)}
        value = self._value_of(binder)
        return self.names(value, depth + 1) if value else set()

    def _value_of(self, target: cst.CSTNode) -> cst.BaseExpression | None:
        parent = self.parent(target)
        owner = self.parent(parent) if isinstance(parent, cst.AssignTarget | cst.AsName) else parent
        if isinstance(owner, cst.Assign) and isinstance(parent, cst.AssignTarget):
            return owner.value
        if isinstance(owner, cst.AnnAssign | cst.NamedExpr) and owner.target is target:
            return owner.value
        return owner.item if isinstance(owner, cst.WithItem) and isinstance(parent, cst.AsName) else None

    def _stored(self, node: cst.Attribute) -> list[cst.BaseExpression]:
        if dotted(node.value) != "self":
            return []
        return self._fields.get((self.enclosing(node, cst.ClassDef), node.attr.value), [])

    @cached_property
    def _analysed(self) -> Module | None:
        return project.parse("", self.module.bytes)

    @cached_property
    def _fields(self) -> dict[tuple[cst.ClassDef | None, str], list[cst.BaseExpression]]:
        fields: dict[tuple[cst.ClassDef | None, str], list[cst.BaseExpression]] = {}
        for node in self.nodes(cst.Attribute):
            if dotted(node.value) == "self" and (value := self._value_of(node)):
                fields.setdefault((self.enclosing(node, cst.ClassDef), node.attr.value), []).append(value)
        return fields

    @cached_property
    def _star_imports(self) -> list[str]:
        stars = [node for node in self.nodes(cst.ImportFrom) if isinstance(node.names, cst.ImportStar)]
        return [dotted(star.module) for star in stars if not star.relative]

    @cached_property
    def _references(self) -> set[cst.CSTNode]:
        scopes = {scope for scope in self._scopes.values() if scope}
        found: set[cst.CSTNode] = set()
        for access in (access for scope in scopes for access in scope.accesses):
            node: cst.CSTNode = access.node
            while isinstance(node, cst.Attribute):
                node = node.value
            found.add(node)
        return found

    @cached_property
    def _positions(self) -> Mapping[cst.CSTNode, CodeRange]:
        return self._wrapper.resolve(PositionProvider)

    @cached_property
    def _parents(self) -> Mapping[cst.CSTNode, cst.CSTNode]:
        return self._wrapper.resolve(ParentNodeProvider)

    @cached_property
    def _scopes(self) -> Mapping[cst.CSTNode, Scope | None]:
        return self._wrapper.resolve(ScopeProvider)


@lru_cache(maxsize=64)
def parse(content: bytes) -> SourceFile | None:
    """None unless the file parses, and would be written back byte for byte."""
    try:
        module = cst.parse_module(content)
        return SourceFile(module) if module.bytes == content else None
    except (cst.ParserSyntaxError, SyntaxError, UnicodeError, RecursionError):
        return None
