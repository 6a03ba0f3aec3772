"""The values of a Python file's expressions, as far as constants alone decide them."""

import ast
import re
from collections import defaultdict
from typing import Any

MAX_STEPS = 20_000
MAX_LENGTH = 100_000
PADDING = re.compile(r"%(?!s)")  # a width could ask for any amount of memory


class Computed(Exception):
    """Only running the code would tell."""


class Constants:
    def __init__(self, module: ast.Module) -> None:
        self._writes: dict[str, list[ast.stmt]] = defaultdict(list)
        self._steps = 0
        self._index(module.body)

    def _index(self, body: list[ast.stmt]) -> None:
        """Files each statement under the names it may change. A branch or a loop counts as one statement."""
        for statement in body:
            is_script = isinstance(statement, ast.If) and "__main__" in ast.unparse(statement.test)
            if isinstance(statement, ast.FunctionDef):
                self._writes[statement.name].append(statement)
                is_script = "setup(" in ast.unparse(statement.body)  # type: ignore[arg-type]
            if is_script:
                self._index(getattr(statement, "body", []))
            elif not isinstance(statement, ast.FunctionDef):
                for name in _written(statement):
                    self._writes[name].append(statement)

    def behind(self, node: ast.AST) -> list[ast.AST]:
        """The expression and every statement that its value may depend on."""
        code = [node]
        for part in code:
            for name in (inner.id for inner in ast.walk(part) if isinstance(inner, ast.Name)):
                code += [statement for statement in self._writes.get(name, ()) if statement not in code]
        return code

    def value(self, node: ast.expr) -> Any:
        """Tuples and sets come back as lists."""
        self._steps = 0
        try:
            return self._value(node, {})
        except (TypeError, LookupError, AttributeError, ValueError, RecursionError) as error:
            raise Computed from error

    def _value(self, node: ast.expr, known: dict[str, Any]) -> Any:
        self._steps += 1
        if self._steps > MAX_STEPS:
            raise Computed
        match node:
            case ast.Constant():
                return node.value
            case ast.Name():
                return known[node.id] if node.id in known else self._variable(node.id, known)
            case ast.List() | ast.Tuple() | ast.Set():
                parts = [
                    self._value(e.value, known) if isinstance(e, ast.Starred) else [self._value(e, known)]
                    for e in node.elts
                ]
                return _bounded([item for part in parts for item in part])
            case ast.Dict():
                pairs = zip(node.keys, node.values, strict=True)
                tables = [
                    {self._value(k, known): self._value(v, known)} if k else self._value(v, known) for k, v in pairs
                ]
                return {key: value for table in tables for key, value in table.items()}
            case ast.BinOp(op=ast.Add()):
                return _bounded(self._value(node.left, known) + self._value(node.right, known))
            case ast.BinOp(op=ast.Mod(), left=ast.Constant(value=str(template))) if not PADDING.search(template):
                filling = self._value(node.right, known)
                return _bounded(template % (tuple(filling) if isinstance(filling, list) else filling))
            case ast.Call(func=ast.Attribute(attr="format", value=ast.Constant(value=str(template))), keywords=[]):
                first, *pieces = template.split("{}")
                fillings = (str(self._value(argument, known)) for argument in node.args)
                return _bounded(first + "".join(map("".join, zip(fillings, pieces, strict=True))))
            case ast.Call(func=ast.Name(id="sum"), args=[lists, ast.List(elts=[])]):
                return _bounded([item for part in self._value(lists, known) for item in part])
            case ast.Call(func=ast.Attribute(attr="values", value=table), args=[]):
                return list(self._value(table, known).values())
            case ast.Subscript():
                return self._value(node.value, known)[self._value(node.slice, known)]
            case ast.JoinedStr():
                return _bounded("".join(str(self._value(part, known)) for part in node.values))
            case ast.FormattedValue(format_spec=None):
                return self._value(node.value, known)
            case ast.Call(func=ast.Name(id="dict"), args=[]) if all(keyword.arg for keyword in node.keywords):
                return {keyword.arg: self._value(keyword.value, known) for keyword in node.keywords}
            case ast.Call(func=ast.Name(id="list" | "tuple" | "sorted" | "set"), args=[only]):
                return list(self._value(only, known))
            case ast.Call(func=ast.Attribute(attr="split" | "splitlines" | "strip" as method, value=text)):
                return getattr(str, method)(self._value(text, known), *(self._value(a, known) for a in node.args))
        raise Computed

    def _variable(self, name: str, known: dict[str, Any]) -> Any:
        known = dict(known)
        for statement in self._writes.get(name, ()):
            match statement:
                case ast.Assign(targets=[ast.Name()], value=value) | ast.AnnAssign(value=ast.expr() as value):
                    known[name] = self._value(value, known)
                case ast.Assign(targets=[ast.Subscript(value=ast.Name(), slice=key)], value=value):
                    known[name] = known[name] | {self._value(key, known): self._value(value, known)}
                case ast.AugAssign(target=ast.Name(), op=ast.Add(), value=value) | ast.Expr(
                    ast.Call(func=ast.Attribute(value=ast.Name(), attr="extend"), args=[value])
                ):
                    known[name] = _bounded(known[name] + self._value(value, known))
                case ast.Expr(ast.Call(func=ast.Attribute(value=ast.Name(), attr="append"), args=[value])):
                    known[name] = [*known[name], self._value(value, known)]
                case _:
                    raise Computed
        return known[name]


def _written(statement: ast.stmt) -> set[str]:
    names = {statement.name} if isinstance(statement, ast.ClassDef) else set()
    for node in ast.walk(statement):
        target: ast.AST | None = node if isinstance(getattr(node, "ctx", None), ast.Store) else None
        match node:
            case ast.Call(
                func=ast.Attribute(attr="append" | "extend" | "insert" | "remove" | "update" | "add" | "pop")
            ):
                target = node.func
        while isinstance(target, ast.Subscript | ast.Attribute):
            target = target.value
        if isinstance(target, ast.Name):
            names.add(target.id)
    return names


def _bounded(value: Any) -> Any:
    if len(value) > MAX_LENGTH:
        raise Computed
    return value
