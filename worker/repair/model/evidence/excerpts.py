"""The lines of the repository that a prompt shows, chosen in order of need until the room is used."""

import ast
import re
from collections.abc import Collection, Iterable

from worker.impact.source.modules import FunctionNode
from worker.proof.roles import is_test_file
from worker.repair.model.code import Code, header, read_code, span, without_docstrings
from worker.repair.model.draft import MAX_FILE_BYTES
from worker.repair.model.masking import SECRET_FILE
from worker.trees import Tree

WHOLE_LINES = 60  # a definition up to this long is shown whole
WINDOW_LINES = 12
ALL_IMPORTS_LINES = 14
MAX_LINE_CHARACTERS = 400
MAX_FILLED_CHARACTERS = 40  # a gap this small costs about as much as marking it


class Excerpts:
    def __init__(self, tree: Tree, packages: Collection[str], broken: Collection[str]) -> None:
        """`packages` are the top-level import names of what was bumped, `broken` the files with a broken line."""
        self.tree = tree
        self.shown: dict[str, set[int]] = {}
        self.size = 0
        self._packages = set(packages)
        self._broken = broken

    def code(self, path: str) -> Code:
        readable = path in self.tree and self.tree.entries[path].size <= MAX_FILE_BYTES
        return read_code(self.tree.read(path) if readable and not SECRET_FILE.search(path) else b"")

    def add_context(self, path: str, line: int, room: int) -> bool:
        """The function around a line, or at a module's or a class's own level the statement."""
        code = self.code(path)
        function = next((scope for scope in reversed(code.scopes_at(line)) if isinstance(scope, FunctionNode)), None)
        unit = function or code.top_statement_at(line)
        lines = without_docstrings(unit) if unit else []
        if line not in lines or len(lines) > WHOLE_LINES:
            nearby = range(line - WINDOW_LINES, line + WINDOW_LINES + 1)
            lines = [*(number for number in lines if number in nearby), line] if lines else list(nearby)
        return self.add(path, lines, line, room)

    def add_statement(self, path: str, line: int, room: int) -> bool:
        statement = self.code(path).statement_at(line)
        is_short = statement and len(span(statement)) <= WINDOW_LINES and not hasattr(statement, "body")
        return self.add(path, span(statement) if statement and is_short else [line], line, room)

    def add(self, path: str, lines: Iterable[int], at: int, room: int) -> bool:
        """With the headers of what encloses `at`, and their imports. Nothing is added unless all of it fits."""
        code = self.code(path)
        wanted = {*lines, *(number for scope in code.scopes_at(at) for number in header(scope))}
        wanted.update(self._imports(path, wanted))
        new = {number for number in wanted if 0 < number <= len(code.lines)} - self.shown.get(path, set())
        cost = sum(min(len(code.line(number)), MAX_LINE_CHARACTERS) + 1 for number in new)
        if new and self.size + cost > room:
            return False
        self.shown.setdefault(path, set()).update(new)
        self.size += cost
        return True

    def render(self) -> str:
        return "\n".join(f"## {path}\n{render(self.code(path), lines)}" for path, lines in self.shown.items() if lines)

    def _imports(self, path: str, lines: Iterable[int]) -> list[int]:
        """All of a few where an edit is likely to add one; else the library's, and the short ones that are used."""
        code = self.code(path)
        imports = [node for node in code.module.body if isinstance(node, ast.Import | ast.ImportFrom)]
        may_grow = path in self._broken and not is_test_file(path)
        if not may_grow or sum(len(span(node)) for node in imports) > ALL_IMPORTS_LINES:
            words = set(re.findall(r"\w+", " ".join(map(code.line, lines))))

            def is_needed(node: ast.Import | ast.ImportFrom) -> bool:
                is_used = any((alias.asname or alias.name).partition(".")[0] in words for alias in node.names)
                if _top_names(node) & self._packages:
                    return is_used or path in self._broken
                return is_used and len(span(node)) == 1 and (path in self._broken or not is_test_file(path))

            imports = list(filter(is_needed, imports)) or (imports[-1:] if may_grow else [])
        return [line for node in [*imports, *self._guarded_imports(path)] for line in span(node)]

    def _guarded_imports(self, path: str) -> list[ast.stmt]:
        """Each short `try` or `if` that imports the library, since it may give the name another meaning too."""
        code = self.code(path)
        guards = (code.top_statement_at(node.lineno) for node in code.imports if _top_names(node) & self._packages)
        return [node for node in guards if isinstance(node, ast.Try | ast.If) and len(span(node)) <= 2 * WINDOW_LINES]


def render(code: Code, lines: Collection[int]) -> str:
    """Each run of lines under its first line's number. The lines carry none, so they can be copied as they stand."""
    rows: list[str] = []
    previous = -1
    for number in sorted(lines):
        gap = range(previous + 1, number)
        if previous > 0 and len(gap) <= 3 and sum(len(code.line(each)) for each in gap) <= MAX_FILLED_CHARACTERS:
            rows += map(code.line, gap)
        else:
            rows.append(f"@@ line {number}")
        rows.append(code.line(number)[:MAX_LINE_CHARACTERS])
        previous = number
    return "\n".join(rows)


def _top_names(node: ast.Import | ast.ImportFrom) -> set[str]:
    modules = [node.module or ""] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
    return {module.partition(".")[0] for module in modules}
