"""Code that already allows for either release, and that a rule therefore leaves alone unless it fails."""

import ast
import re
from functools import lru_cache

from worker.impact.source.modules import Module

MISSING_NAME = re.compile(r"\b(ImportError|ModuleNotFoundError|AttributeError)\b")
VERSION_TEST = re.compile(r"\bhasattr\(|__version__|\bVERSION\b|_VERSION\b|\b[Vv]ersion\(")
Position = tuple[int, int]


def is_guarded(module: Module, position: Position) -> bool:
    return any(start <= position < end for start, end in _guards(module))


@lru_cache(maxsize=256)
def _guards(module: Module) -> list[tuple[Position, Position]]:
    tries = [
        node
        for node in module.nodes(ast.Try)
        if any(each.type and MISSING_NAME.search(ast.unparse(each.type)) for each in node.handlers)
    ]
    branches: list[ast.If | ast.IfExp] = [*module.nodes(ast.If), *module.nodes(ast.IfExp)]
    tests = [node for node in branches if VERSION_TEST.search(ast.unparse(node.test))]
    return [(module.position(node), _end(module, node)) for node in (*tries, *tests)]


def _end(module: Module, node: ast.stmt | ast.expr) -> Position:
    return module.end(node) if isinstance(node, ast.expr) else ((node.end_lineno or node.lineno) + 1, 0)
