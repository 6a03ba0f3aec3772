"""GitHub's `${{ }}` expressions, as far as a workflow's own text decides them."""

import ast
import json
import re
from typing import Any

from worker.recipe.ci.data import table
from worker.recipe.ci.shell import UNKNOWN, bounded
from worker.syntax import parse_expression

TOKEN = re.compile(r"'(?:[^']|'')*'|[A-Za-z_][\w.*-]*(?:\['?[\w.-]*'?\])?|&&|\|\||!=|!")
OPERATORS = {"&&": " and ", "||": " or ", "!": " not ", "!=": "!="}
STATUS = {"always": True, "success": True, "failure": False, "cancelled": False}


class Undecided(Exception):
    """The value depends on the run."""


def fill(template: str, context: dict[str, Any]) -> str:
    def value(match: re.Match[str]) -> str:
        try:
            found = evaluate(match[1], context)
        except Undecided:
            return UNKNOWN
        return str(found).lower() if isinstance(found, bool) else found if isinstance(found, str) else UNKNOWN

    return bounded(re.sub(r"\$\{\{(.*?)\}\}", value, template, flags=re.S))


def may_hold(condition: str, context: dict[str, Any]) -> bool:
    try:
        return not condition or _is_true(evaluate(re.sub(r"\$\{\{|\}\}", "", condition), context))
    except Undecided:
        return True


def evaluate(expression: str, context: dict[str, Any]) -> Any:
    def as_python(match: re.Match[str]) -> str:
        token = match[0]
        if token.startswith("'"):
            return repr(token[1:-1].replace("''", "'"))
        is_function = expression[match.end() :].startswith("(")
        return OPERATORS.get(token) or (token.lower() if is_function else f"look_up({token!r})")

    try:
        return _value(parse_expression(f"({TOKEN.sub(as_python, expression)})"), context)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise Undecided from error


def _value(node: ast.expr, context: dict[str, Any]) -> Any:
    match node:
        case ast.Constant():
            return str(node.value)
        case ast.UnaryOp(op=ast.Not()):
            return not _is_true(_value(node.operand, context))
        case ast.BoolOp():
            for operand in node.values:
                if _is_true(found := _value(operand, context)) == isinstance(node.op, ast.Or):
                    break
            return found
        case ast.Compare(ops=[ast.Eq() | ast.NotEq() as operator], comparators=[right]):
            is_equal = str(_value(node.left, context)).lower() == str(_value(right, context)).lower()
            return is_equal == isinstance(operator, ast.Eq)
        case ast.Call(func=ast.Name(id=name)):
            return _call(name, [_value(argument, context) for argument in node.args], context)
    raise Undecided


def _call(name: str, arguments: list[Any], context: dict[str, Any]) -> Any:
    match name, arguments:
        case "look_up", [str(path)]:
            return _look_up(path, context)
        case "contains", [str() | list() as whole, str(part)]:
            return part in whole
        case "startswith" | "endswith", [str(whole), str(part)]:
            return getattr(whole.lower(), name)(part.lower())
        case "fromjson", [str(written)]:
            return json.loads(written, parse_float=str, parse_int=str)
        case "format", [str(template), *parts]:
            return re.sub(r"\{(\d)\}", lambda match: str([*parts, *[""] * 10][int(match[1])]), template)
        case _, [] if name in STATUS:
            return STATUS[name]
    raise Undecided


def _look_up(path: str, context: dict[str, Any]) -> Any:
    if path in ("true", "false", "null"):
        return {"true": True, "false": False, "null": ""}[path]
    *parents, last = re.findall(r"[\w*-]+", path)
    if parents[:1] == ["job"] and last.isdigit():
        return last  # a service's published port; ours listen where they are asked to
    found = table(context, *parents).get(last, "" if parents[:1] in (["matrix"], ["env"], ["inputs"]) else UNKNOWN)
    if found == UNKNOWN:
        raise Undecided
    return found


def _is_true(value: Any) -> bool:
    return bool(value) and value not in ("false", "0")
