"""A file as text and as an outline, whether it is the repository's or a library's. Nothing here runs it."""

import ast
import io
import tokenize
import warnings
from collections.abc import Iterator
from functools import cached_property, lru_cache

from worker.impact.source.modules import FunctionNode
from worker.syntax import parse_module

Scope = FunctionNode | ast.ClassDef
SHORT_DOCSTRING_LINES = 3


class Code:
    def __init__(self, text: str) -> None:
        self.text = text
        self.lines = [line.rstrip("\r\n") for line in io.StringIO(text, newline="")]

    @cached_property
    def _parsed(self) -> ast.Module | Exception:
        try:
            with warnings.catch_warnings(action="ignore"):
                return parse_module(self.text)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            return error

    @property
    def fault(self) -> Exception | None:
        return self._parsed if isinstance(self._parsed, Exception) else None

    @property
    def module(self) -> ast.Module:
        """Empty unless the text is Python."""
        return self._parsed if isinstance(self._parsed, ast.Module) else ast.Module([], [])

    def line(self, number: int) -> str:
        return self.lines[number - 1] if 0 < number <= len(self.lines) else ""

    @cached_property
    def definitions(self) -> dict[str, ast.stmt]:
        """Classes, functions and the variables outside functions, by dotted name. Of overloads, the last."""
        return dict(_definitions(self.module, "", in_function=False))

    @cached_property
    def imports(self) -> list[ast.Import | ast.ImportFrom]:
        """The module's own, those under an `if` or a `try` included."""
        return list(_imports(self.module))

    def keywords_at(self, line: int) -> list[str]:
        """The names of the keyword arguments that a line passes."""
        nodes = ast.walk(statement) if (statement := self.statement_at(line)) else ()
        return [node.arg for node in nodes if isinstance(node, ast.keyword) and node.arg and node.lineno == line]

    def scopes_at(self, line: int) -> list[Scope]:
        """The classes and functions around a line, outermost first."""
        return [node for node in self._around(line) if isinstance(node, Scope)]

    def name_at(self, line: int) -> str:
        return ".".join(scope.name for scope in self.scopes_at(line))

    def statement_at(self, line: int) -> ast.stmt | None:
        return next(reversed(self._around(line)), None)

    def top_statement_at(self, line: int) -> ast.stmt | None:
        """The outermost statement around a line, within the innermost class or function."""
        around = self._around(line)
        start = max((index + 1 for index, node in enumerate(around) if isinstance(node, Scope)), default=0)
        return around[min(start, len(around) - 1)] if around else None

    def _around(self, line: int) -> list[ast.stmt]:
        chain: list[ast.stmt] = []
        node: ast.AST = self.module
        while inner := next((each for each in _statements(node) if line in span(each)), None):
            chain.append(node := inner)
        return chain


@lru_cache(maxsize=256)
def read_code(content: bytes) -> Code:
    return Code(content.decode(encoding_of(content), errors="replace"))


def encoding_of(content: bytes) -> str:
    """As Python would read it."""
    try:
        return tokenize.detect_encoding(io.BytesIO(content).readline)[0]
    except SyntaxError:
        return "utf-8"


def span(node: ast.stmt) -> range:
    decorators = [each.lineno for each in node.decorator_list] if isinstance(node, Scope) else []
    return range(min([node.lineno, *decorators]), (node.end_lineno or node.lineno) + 1)


def header(node: Scope) -> range:
    """Its decorators and signature."""
    return range(span(node).start, max(node.lineno + 1, span(node.body[0]).start))


def without_docstrings(node: ast.stmt, longer_than: int = SHORT_DOCSTRING_LINES) -> list[int]:
    skipped: set[int] = set()
    for scope in ast.walk(node):
        if isinstance(scope, Scope) and ast.get_docstring(scope) and len(span(scope.body[0])) > longer_than:
            skipped.update(set(span(scope.body[0])) - {scope.lineno})
    return [line for line in span(node) if line not in skipped]


def names_in(node: ast.AST) -> list[str]:
    """Every variable and attribute that it mentions, in order of first mention."""
    found = [each for each in ast.walk(node) if isinstance(each, ast.Name | ast.Attribute)]
    found.sort(key=lambda each: (each.end_lineno or 0, each.end_col_offset or 0))
    return list(dict.fromkeys(each.id if isinstance(each, ast.Name) else each.attr for each in found))


def keys_read(function: FunctionNode) -> list[str]:
    """The constant keys that it looks up in its parameters, such as `options["retries"]`."""
    parameters = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
    keys = []
    for node in ast.walk(function):
        match node:
            case (
                ast.Subscript(value=ast.Name(id=name), slice=ast.Constant(value=str(key)), ctx=ast.Load())
                | ast.Call(func=ast.Attribute(ast.Name(id=name), "get" | "pop"), args=[ast.Constant(str(key)), *_])
            ) if name in parameters:
                keys.append(f"{name}[{key!r}]")
    return list(dict.fromkeys(keys))


def _statements(node: ast.AST) -> Iterator[ast.stmt]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt):
            yield child
        elif isinstance(child, ast.ExceptHandler | ast.match_case):
            yield from _statements(child)


def _imports(node: ast.AST) -> Iterator[ast.Import | ast.ImportFrom]:
    for statement in _statements(node):
        if isinstance(statement, ast.Import | ast.ImportFrom):
            yield statement
        elif not isinstance(statement, Scope):
            yield from _imports(statement)


def _definitions(node: ast.AST, prefix: str, in_function: bool) -> Iterator[tuple[str, ast.stmt]]:
    for statement in _statements(node):
        if isinstance(statement, Scope):
            yield prefix + statement.name, statement
            yield from _definitions(statement, f"{prefix}{statement.name}.", isinstance(statement, FunctionNode))
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            if not in_function:
                yield from ((prefix + target.id, statement) for target in targets if isinstance(target, ast.Name))
        else:
            yield from _definitions(statement, prefix, in_function)
