"""Removes a name where the code can do without it."""

import libcst as cst

from worker.repair.rewrite.commas import without
from worker.repair.rewrite.imports import Wanted, mentions
from worker.repair.rewrite.rewriter import Rewriter
from worker.repair.rewrite.source import bindings, dotted, is_within


class DropImport(Rewriter):
    """Of `name` or of anything in it. It stays where the file tests for it, or where another may take it from here."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.needles = (name.rpartition(".")[2],)

    def visit_Module(self, node: cst.Module) -> None:
        used = mentions(node)
        statements = self.file.imports
        for statement in filter(self.applies, statements):
            for alias, spelled, target in bindings(statement):
                root = spelled.partition(".")[0]
                if not is_within(target, self.name) or spelled in used or self.is_exported(spelled):
                    continue
                self.remove_import(alias)
                others = [name for each in statements for other, name, _ in bindings(each) if other is not alias]
                if root != spelled and root in used and not any(is_within(name, root) for name in others):
                    self.add_import(Wanted(root), statement)


class DropType(Rewriter):
    """From the types of an `except`, `isinstance` or `issubclass`, where others remain."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.needles = (name.rpartition(".")[2],)

    def leave_Tuple(self, original_node: cst.Tuple, updated_node: cst.Tuple) -> cst.BaseExpression:
        found = [index for index, each in enumerate(original_node.elements) if self.spells(each.value, self.name)]
        if not found or not self._lists_types(original_node) or not self.applies(original_node):
            return updated_node
        match without(updated_node.elements, found[0]):
            case []:
                return updated_node
            case [cst.Element(value=only)] if "#" not in self.file.code(original_node):
                return only
            case left:
                return updated_node.with_changes(elements=left)

    def _lists_types(self, node: cst.Tuple) -> bool:
        call = self.file.enclosing(node, cst.Call)
        if call and dotted(call.func) in ("isinstance", "issubclass"):
            return call.args[-1].value is node
        return isinstance(self.file.parent(node), cst.ExceptHandler)
