"""A file being edited by replacing the text of its nodes, so that all else stays byte for byte."""

import ast
import io
import re
import tokenize
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

from worker.impact.source.modules import Module
from worker.impact.source.project import parse
from worker.trees import Files

Span = tuple[int, int]
LINE_END = re.compile(r"\r\n|\r|\n")
MARK = "_greenbump_"  # stands for a dotted name until the imports are seen to
ATOMS = ast.Name | ast.Constant | ast.Call | ast.Attribute | ast.Subscript | ast.JoinedStr | ast.List | ast.Dict
BRACKETED = ast.Set | ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
OPERATIONS = ast.BinOp | ast.UnaryOp | ast.Await | ast.Starred
# Loosest first: an operand needs brackets unless it binds more tightly than what holds it.
LOOSE = (ast.Tuple, ast.NamedExpr, ast.Yield, ast.Lambda, ast.IfExp, ast.BoolOp, ast.Compare)


@dataclass(frozen=True)
class Overlay:
    """`files` with some of them rewritten."""

    files: Files
    changes: Mapping[str, bytes] = field(default_factory=dict)

    @property
    def paths(self) -> list[str]:
        return self.files.paths

    def read(self, path: str) -> bytes:
        return self.changes[path] if path in self.changes else self.files.read(path)

    def __contains__(self, path: str) -> bool:
        return path in self.files


class Draft:
    """Edit inner nodes first: `text` shows the edits so far, and an edit supersedes those inside it."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self.references: list[str] = []
        self.edits: dict[Span, str] = {}

    @cached_property
    def encoding(self) -> str:
        return tokenize.detect_encoding(io.BytesIO(self.module.source).readline)[0]

    @cached_property
    def original(self) -> str:
        return self.module.source.decode(self.encoding)

    @property
    def newline(self) -> str:
        return "\r\n" if "\r\n" in self.original else "\n"

    @cached_property
    def quote(self) -> str:
        """The one that the file prefers."""
        single, double = (len(re.findall(rf"[ (\[]{mark}(?!{mark})", self.original)) for mark in "'\"")
        return "'" if single > double else '"'

    def line_start(self, line: int) -> int:
        return self._starts[line - 1] if line <= len(self._starts) else len(self.original)

    def span(self, node: ast.AST) -> Span:
        where = vars(node)
        start = self._offset(where["lineno"], where["col_offset"])
        return start, self._offset(where["end_lineno"], where["end_col_offset"])

    def whole_lines(self, node: ast.AST) -> Span:
        lines = line_range(node)
        return self.line_start(lines.start), self.line_start(lines.stop)

    def indent(self, node: ast.AST) -> str:
        line = self.module.lines[line_range(node).start - 1]
        return line.removesuffix(line.lstrip(" \t"))

    def stands_alone(self, statement: ast.stmt) -> bool:
        """Whether it shares its lines with no other code."""
        (start, end), (_, last) = self.span(statement), self.whole_lines(statement)
        before = self.original[self.line_start(statement.lineno) : start]
        return not before.strip() and self.original[end:last].strip()[:1] in ("", "#")

    def text(self, place: ast.AST | Span) -> str:
        position, end = self._span_of(place)
        parts = []
        for (start, stop), text in sorted(self._inside((position, end)).items()):
            parts += [self.original[position:start], text]
            position = stop
        return "".join([*parts, self.original[position:end]])

    def replace(self, place: ast.AST | Span, text: str) -> None:
        span = self._span_of(place)
        for inner in self._inside(span):
            del self.edits[inner]
        self.edits[span] = LINE_END.sub(self.newline, text)

    def rename(self, function: ast.FunctionDef, name: str) -> None:
        start = self.original.index(function.name, self.span(function)[0] + len("def"))
        self.replace((start, start + len(function.name)), name)

    def insert(self, offset: int, text: str) -> None:
        if offset == len(self.original) and text.endswith("\n") and not self.original.endswith(("\n", "\r")):
            text = f"\n{text[:-1]}"  # lines that follow a last line with no end
        self.edits[offset, offset] = self.edits.get((offset, offset), "") + LINE_END.sub(self.newline, text)

    def is_edited(self, node: ast.AST) -> bool:
        """Whether an edit replaces this very node, or one around it."""
        start, end = self.span(node)
        return any(first <= start and end <= last for first, last in self.edits)

    def refer(self, name: str) -> str:
        """Text that will spell a dotted name, with the import that it needs."""
        self.references.append(name)
        number = len(self.references) - 1
        module, _, last = name.replace(":", ".").rpartition(".")
        by_itself = last[:1].isupper() or re.search(rf"\bfrom +{re.escape(module)}[\w.]* +import\b", self.original)
        return f"{MARK}{number}" if by_itself else f"{MARK}.n{number}"

    def content(self) -> bytes | None:
        """None unless the result is Python, in an encoding that gives the rest back unchanged."""
        try:
            text = self.edits.get((0, 0), "") + self.text((0, len(self.original)))
            content = (text + self.edits.get((len(self.original),) * 2, "")).encode(self.encoding)
        except UnicodeError:
            return None
        is_faithful = self.original.encode(self.encoding) == self.module.source
        return content if is_faithful and parse(self.module.path, content) else None

    def _inside(self, span: Span) -> dict[Span, str]:
        """An insertion at either edge lies outside."""
        start, end = span
        return {
            (first, last): text
            for (first, last), text in self.edits.items()
            if start <= first <= last <= end and (first < last or start < first < end)
        }

    def _span_of(self, place: ast.AST | Span) -> Span:
        return self.span(place) if isinstance(place, ast.AST) else place

    def _offset(self, line: int, utf8_column: int) -> int:
        return self.line_start(line) + len(self.module.lines[line - 1].encode()[:utf8_column].decode(errors="ignore"))

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *(match.end() for match in LINE_END.finditer(self.original))]


def line_range(node: ast.AST) -> range:
    first = min(vars(each)["lineno"] for each in (node, *getattr(node, "decorator_list", ())))
    return range(first, vars(node)["end_lineno"] + 1)


def bracketed(text: str, node: ast.AST, place: ast.AST, module: Module) -> str:
    """`text`, which reads as `node`, made fit to stand at `place`."""
    parent = module.parents.get(place)
    if isinstance(node, ATOMS | BRACKETED) or not isinstance(node, ast.expr):
        return text
    if isinstance(node, ast.Tuple):
        return text if text.startswith("(") and text.endswith(")") else f"({text})"
    is_receiver = isinstance(parent, ast.Attribute | ast.Subscript) and parent.value is place
    is_operand = isinstance(parent, OPERATIONS) or (isinstance(parent, ast.Call) and parent.func is place)
    if isinstance(parent, ast.IfExp | ast.BoolOp | ast.Compare) and isinstance(node, LOOSE):
        is_operand = LOOSE.index(type(node)) <= LOOSE.index(type(parent))
    is_operand |= isinstance(parent, ast.comprehension | ast.FormattedValue) and isinstance(node, LOOSE[:5])
    is_operand |= isinstance(node, ast.NamedExpr | ast.Yield)
    return f"({text})" if is_receiver or is_operand else text


def arguments(call: ast.Call) -> list[ast.expr | ast.keyword]:
    """In the order in which they are written."""
    found: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]
    return sorted(found, key=lambda each: (each.lineno, each.col_offset))


def keywords(call: ast.Call) -> dict[str | None, ast.expr]:
    return {each.arg: each.value for each in call.keywords}


def is_constant(node: ast.AST | None, value: object) -> bool:
    return isinstance(node, ast.Constant) and node.value is value
