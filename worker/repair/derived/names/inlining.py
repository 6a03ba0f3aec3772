"""Writes an expression in place of each use of a name, with the use's own receiver and arguments in it."""

import ast
from collections.abc import Collection
from typing import Any

import libcst as cst

from worker.repair.derived.editing import Spot, bracketed, is_operand, spot_in
from worker.repair.derived.evidence.definitions import RECEIVER, defaults_of
from worker.repair.derived.evidence.templates import Template
from worker.repair.rewrite import Rewriter, dotted
from worker.repair.rewrite.imports import import_in
from worker.repair.rewrite.source import bindings
from worker.syntax import parse_module

Bound = dict[str, cst.BaseExpression | list[cst.Arg]]


class Inline(Rewriter):
    """The uses are the nodes at `spots`, and those that resolve to `name`. One that does not fit is left alone."""

    def __init__(self, template: Template, spots: Collection[Spot], name: str) -> None:
        self.template, self.spots, self.name = template, spots, name
        self.needles = (name.rpartition(".")[2],)

    def leave_Call(self, original_node: cst.Call, updated_node: cst.Call) -> cst.BaseExpression:
        if self.template.parameters is None or not self._is_use(original_node.func):
            return updated_node
        bound = _bind(self.template.parameters, updated_node)
        return updated_node if bound is None else self._filled(original_node, updated_node, updated_node.func, bound)

    def leave_Name(self, original_node: cst.Name, updated_node: cst.Name) -> cst.BaseExpression:
        return self._reference(original_node, updated_node)

    def leave_Attribute(self, original_node: cst.Attribute, updated_node: cst.Attribute) -> cst.BaseExpression:
        return self._reference(original_node, updated_node)

    def _reference(self, original: cst.BaseExpression, updated: cst.BaseExpression) -> cst.BaseExpression:
        if self.template.parameters is not None or not self._is_use(original):
            return updated
        is_target = isinstance(self.file.parent(original), cst.AssignTarget | cst.Del)
        return updated if is_target and not self.template.member else self._filled(original, updated, updated, {})

    def _is_use(self, node: cst.CSTNode) -> bool:
        if isinstance(node, cst.Attribute) and node.attr.value in self.needles and spot_in(self, node) in self.spots:
            return True
        if not self.spells(node, self.name) or self.file.enclosing(node, cst.ImportFrom):
            return False
        # A guard around the use is no help where the name's own import has none.
        imports = self.file.imports_of(node) if isinstance(node, cst.Name) else []
        return any(map(self.applies, (node, *imports)))

    def _filled(
        self, original: cst.BaseExpression, updated: cst.BaseExpression, use: cst.BaseExpression, bound: Bound
    ) -> cst.BaseExpression:
        if self.template.member and self.template.parameters is None and isinstance(use, cst.Attribute):
            return use.with_changes(attr=cst.Name(self.template.member))  # a chain keeps its line breaks
        words = [node.id for node in ast.walk(parse_module(self.template.expression)) if isinstance(node, ast.Name)]
        if RECEIVER in words:
            if not isinstance(use, cst.Attribute):
                return updated
            bound[RECEIVER] = use.value
        # An argument with an effect must run once, as it did.
        if any(words.count(word) != 1 and not _is_plain(value) for word, value in bound.items()):
            return updated
        at = original.func if isinstance(original, cst.Call) else original
        bound |= {word: self.refer(name, at) for word, (name,) in self.template.outside.items() if word in words}
        result = _fill(cst.parse_expression(self.template.expression), bound)
        result = result.with_changes(lpar=original.lpar, rpar=original.rpar) if original.lpar else result
        return bracketed(result) if is_operand(self.file.parent(original)) else result


class Define(Rewriter):
    """Where other files take the name from this one, its import becomes a definition, and they stay as they are."""

    def __init__(self, template: Template, name: str) -> None:
        self.template, self.name = template, name
        self.needles = (name.rpartition(".")[2],)

    def leave_Module(self, original_node: cst.Module, updated_node: cst.Module) -> cst.Module:
        lines, statements = list(updated_node.body), list(map(import_in, original_node.body))
        for index, statement in enumerate(statements):
            for alias, spelled, target in bindings(statement) if statement else ():
                if statement and target == self.name and self.is_exported(spelled):
                    self.remove_import(alias)
                    after_imports = next((at for at in range(index, len(lines)) if not statements[at]), len(lines))
                    lines.insert(after_imports, self._definition(spelled, statement))
                    return updated_node.with_changes(body=lines)
        return updated_node

    def _definition(self, name: str, at: cst.CSTNode) -> cst.SimpleStatementLine | cst.BaseCompoundStatement:
        outside: Bound = {word: self.refer(address, at) for word, (address,) in self.template.outside.items()}
        code = self.file.code(_fill(cst.parse_expression(self.template.expression), outside))
        if self.template.parameters is None:
            source, gap = f"{name} = {code}", 1
        else:
            source, gap = f"def {name}({self.template.parameters}):\n    return {code}", 2
        return cst.parse_statement(source).with_changes(leading_lines=[cst.EmptyLine()] * gap)


def _bind(parameters: str, call: cst.Call) -> Bound | None:
    """Each parameter's argument, or None if the call does not fit."""
    function = parse_module(f"def _({parameters}): pass").body[0]
    assert isinstance(function, ast.FunctionDef)
    takes = function.args
    slots = [each.arg for each in (*takes.posonlyargs, *takes.args)]
    names = [*slots, *(each.arg for each in takes.kwonlyargs)]
    bound: Bound = {}
    rest: dict[bool, list[cst.Arg]] = {False: [], True: []}
    for index, argument in enumerate(call.args):
        name = argument.keyword.value if argument.keyword else "".join(slots[index : index + 1])
        if argument.star and names:
            return None
        if name in names:
            bound[name] = argument.value
        else:
            rest[bool(argument.keyword) or argument.star == "**"].append(argument)
    for holder, arguments in ((takes.vararg, rest[False]), (takes.kwarg, rest[True])):
        if holder:
            bound[holder.arg] = arguments
        elif arguments:
            return None
    defaults = {name: cst.parse_expression(ast.unparse(value)) for name, value in defaults_of(takes).items()}
    return {**defaults, **bound} if {*names} <= defaults.keys() | bound.keys() else None


def _is_plain(value: cst.BaseExpression | list[cst.Arg]) -> bool:
    if isinstance(value, list):
        return not value
    return bool(dotted(value)) or isinstance(value, cst.SimpleString | cst.BaseNumber)


def _fill(node: Any, bound: Bound, parent: cst.CSTNode | None = None) -> Any:
    if isinstance(node, cst.Name) and isinstance(value := bound.get(node.value), cst.BaseExpression):
        return bracketed(value) if is_operand(parent) else value
    if isinstance(node, cst.Attribute | cst.Arg):
        return node.with_changes(value=_fill(node.value, bound, node))
    if isinstance(node, cst.Call):
        arguments: list[cst.Arg] = []
        for argument in node.args:
            passed = bound.get(dotted(argument.value))
            arguments += passed if isinstance(passed, list) else [_fill(argument, bound)]
        plain = [
            each.with_changes(comma=cst.MaybeSentinel.DEFAULT, whitespace_after_arg=cst.SimpleWhitespace(""))
            for each in arguments
        ]
        return node.with_changes(func=_fill(node.func, bound, node), args=plain)
    return node.visit(_Children(node, bound))


class _Children(cst.CSTTransformer):
    def __init__(self, parent: cst.CSTNode, bound: Bound) -> None:
        self.parent, self.bound = parent, bound

    def on_visit(self, node: cst.CSTNode) -> bool:
        return node is self.parent

    def on_leave(self, original_node: Any, updated_node: Any) -> Any:
        return updated_node if original_node is self.parent else _fill(original_node, self.bound, self.parent)
