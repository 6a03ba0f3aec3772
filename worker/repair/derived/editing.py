"""Rules choose nodes in Python's own syntax tree. This edits the same nodes in LibCST's, which keeps the layout."""

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import libcst as cst

from worker.impact.source.values import Located
from worker.repair.rewrite import Rewriter, rewrite_files
from worker.trees import Files

# Gets the rewriter, the node as it was, and the node with its children edited.
Change = Callable[[Rewriter, Any, Any], Any]
Spot = tuple[type, int, int]
COUNTERPARTS: dict[type, type] = {
    ast.Attribute: cst.Attribute,
    ast.Call: cst.Call,
    ast.ClassDef: cst.ClassDef,
    ast.Constant: cst.SimpleString,
    ast.Dict: cst.Dict,
    ast.Name: cst.Name,
    ast.Subscript: cst.Subscript,
    ast.Tuple: cst.Tuple,
    ast.FunctionDef: cst.FunctionDef,
    ast.AsyncFunctionDef: cst.FunctionDef,
}
KINDS = set(COUNTERPARTS.values())
ATOMS = (cst.Name, cst.Attribute, cst.Call, cst.Subscript, cst.BaseString, cst.List, cst.Dict, cst.Set, cst.ListComp)


def spot_of(place: Located) -> Spot:
    """A definition is known by its start and an expression by its end, since only those are unique.

    The two trees disagree on whether a tuple's brackets are part of it, so it is known by its last item.
    """
    module, node = place
    if isinstance(node, ast.stmt):
        return COUNTERPARTS[type(node)], *module.position(node)
    assert isinstance(node, ast.expr)
    last = node.elts[-1] if isinstance(node, ast.Tuple) and node.elts else node
    return COUNTERPARTS.get(type(node), type(None)), *module.end(last)


def spot_in(rewriter: Rewriter, node: cst.CSTNode) -> Spot:
    span = rewriter.file.span(node.elements[-1].value if isinstance(node, cst.Tuple) and node.elements else node)
    point = span.start if isinstance(node, cst.BaseCompoundStatement) else span.end
    return type(node), point.line, point.column


class _AtSpots(Rewriter):
    def __init__(self, changes: dict[Spot, list[Change]]) -> None:
        self.changes = changes

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        node = super().on_leave(original_node, updated_node)
        for change in self.changes.get(spot_in(self, original_node), []) if type(original_node) in KINDS else []:
            node = change(self, original_node, node)
        return node


def edited(files: Files, edits: Iterable[tuple[Located, Change]]) -> dict[str, bytes | None]:
    by_path: dict[str, dict[Spot, list[Change]]] = defaultdict(lambda: defaultdict(list))
    for place, change in edits:
        by_path[place.module.path][spot_of(place)].append(change)
    changes: dict[str, bytes | None] = {}
    for path, spots in by_path.items():
        changes |= rewrite_files(files, _AtSpots(spots), paths=[path])
    return changes


def on_node(edit: Callable[[Any], cst.CSTNode]) -> Change:
    return lambda _, __, node: edit(node)


def with_text(text: str) -> Change:
    """Another text, in the same quotes if it needs no escape there."""

    def change(rewriter: Rewriter, original: cst.SimpleString, node: cst.SimpleString) -> cst.SimpleString:
        if isinstance(rewriter.file.parent(original), cst.ConcatenatedString):
            return node  # it is only the last part of the text
        is_plain = text.isprintable() and not {"\\", node.quote[0]} & set(text)
        return node.with_changes(value=f"{node.prefix}{node.quote}{text}{node.quote}" if is_plain else repr(text))

    return change


def with_name(address: str) -> Change:
    """Another dotted name, with the import that it needs."""
    return lambda rewriter, original, _: rewriter.refer(address, original)


def bracketed(node: cst.BaseExpression) -> cst.BaseExpression:
    """Safe to use as an operand."""
    if node.lpar or isinstance(node, ATOMS):
        return node
    return node.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()])


def is_operand(parent: cst.CSTNode | None) -> bool:
    """Whether a looser expression under this parent would need brackets."""
    return isinstance(
        parent, cst.BaseExpression | cst.ComparisonTarget | cst.StarredElement | cst.FormattedStringExpression
    )
