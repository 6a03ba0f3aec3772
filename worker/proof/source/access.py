"""The several spellings of reading a member, and of writing a dict."""

import ast
from typing import NamedTuple


class Access(NamedTuple):
    """`a.b`, `a["b"]`, `a.get("b")` or `getattr(a, "b")`."""

    receiver: ast.expr
    word: str
    fallback: ast.expr | None = None  # what it gives instead of raising


def access(node: ast.AST) -> Access | None:
    match node:
        case ast.Attribute():
            return Access(node.value, node.attr)
        case ast.Subscript(slice=ast.Constant(value=str(key))):
            return Access(node.value, key)
        case ast.Call(
            func=ast.Attribute(attr="get", value=receiver), args=[ast.Constant(value=str(key)), *rest], keywords=[]
        ):
            if key.replace("-", "_").isidentifier():  # not a route, as in `client.get("/orders")`
                return Access(receiver, key, rest[0] if rest else ast.Constant(None))
        case ast.Call(func=ast.Name(id="getattr"), args=[receiver, ast.Constant(value=str(key)), *rest]):
            return Access(receiver, key, next(iter(rest), None))
    return None


def is_dict_call(node: ast.AST | None) -> bool:
    """`dict(a=1)`, which is `{"a": 1}` in another spelling."""
    return isinstance(node, ast.Call) and ast.unparse(node.func) == "dict" and bool(node.keywords) and not node.args
