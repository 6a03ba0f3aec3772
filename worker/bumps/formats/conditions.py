"""The `if` statements of a setup.py that test the platform or the Python, restated as markers."""

import ast
from collections.abc import Iterator

from worker.bumps.markers import all_of

VARIABLES = {"sys.platform": "sys_platform", "os.name": "os_name", "platform.system()": "platform_system"}
OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", ">=": "<", ">": "<=", "<=": ">"}
OPERATORS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.GtE: ">=", ast.Gt: ">", ast.LtE: "<="}


def strings_in(code: ast.AST) -> Iterator[tuple[str, int, str]]:
    """Each string, its line, and the marker under which it is reached. A condition that we cannot read may hold."""
    pending = [(code, "")]
    for node, marker in pending:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value, node.lineno, marker
        elif isinstance(node, ast.If | ast.IfExp):
            for branch, holds in ((node.body, True), (node.orelse, False)):
                inner = all_of(marker, _marker(node.test, holds))
                pending += [(part, inner) for part in (branch if isinstance(branch, list) else [branch])]
            pending.append((node.test, marker))
        else:
            pending += [(child, marker) for child in ast.iter_child_nodes(node)]


def _marker(test: ast.expr, holds: bool) -> str:
    match test:
        case ast.UnaryOp(op=ast.Not()):
            return _marker(test.operand, not holds)
        case ast.Call(func=ast.Attribute(attr="startswith", value=subject), args=[ast.Constant(value=str(start))]):
            if (variable := VARIABLES.get(ast.unparse(subject))) and start.isalnum():
                return f"'{start}' {'in' if holds else 'not in'} {variable}"
        case ast.Compare(ops=[comparison], comparators=[other]) if type(comparison) in OPERATORS:
            operator = OPERATORS[type(comparison)]
            return _comparison(ast.unparse(test.left), operator if holds else OPPOSITES[operator], other)
    return ""


def _comparison(subject: str, operator: str, other: ast.expr) -> str:
    match other:
        case ast.Constant(value=str(name)) if subject in VARIABLES and name.isalnum() and operator in ("==", "!="):
            return f"{VARIABLES[subject]} {operator} '{name}'"
        case ast.Tuple(elts=[ast.Constant(value=int(major)), ast.Constant(value=int(minor))]):
            if subject == "sys.version_info[:2]":
                return f"python_version {operator} '{major}.{minor}'"
            if subject == "sys.version_info" and operator not in ("==", "!="):
                # The whole tuple is longer, so it is greater than its own first two parts.
                return f"python_version {'<' if '<' in operator else '>='} '{major}.{minor}'"
    return ""
