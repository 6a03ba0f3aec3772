"""Python's own parser, one thread at a time: some releases of CPython 3.11 and 3.12 raise SystemError otherwise."""

import ast
from threading import RLock

_parsing = RLock()


def parse_module(source: str | bytes) -> ast.Module:
    with _parsing:
        return ast.parse(source)  # noqa: TID251


def parse_expression(source: str) -> ast.expr:
    with _parsing:
        return ast.parse(source, mode="eval").body  # noqa: TID251
