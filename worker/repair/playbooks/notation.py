"""The two small languages of a playbook: rewrites, which are Python with holes, and the globs of a kind."""

import ast
import builtins
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property

from worker.syntax import parse_module

HOLE = "_hole_"
MODULE_END = "_module_end_"
GLOB_PARTS = {"**": ".*", "*": r"[^.()\[\]]*", "{": "(?:", ",": "|", "}": ")"}


@dataclass(frozen=True)
class Rewrite:
    line: str
    pattern: ast.AST
    template: str | None  # None leaves a match as it is, and keeps later lines from it

    @cached_property
    def words(self) -> frozenset[str]:
        """The attributes and keywords that matching code spells out."""
        nodes = list(ast.walk(self.pattern))
        inner = {node.value for node in nodes if isinstance(node, ast.Attribute) and plain_name(node)}
        found = [node.attr for node in nodes if isinstance(node, ast.Attribute) and node not in inner]
        found += [node.arg for node in nodes if isinstance(node, ast.keyword) and node.arg]
        return frozenset(word for word in found if not word.startswith(HOLE))


def parse_rewrites(text: str) -> list[Rewrite]:
    """One `pattern => template` a line. An indented line continues the one above."""
    lines = [line for line in re.sub(r"\n +", " ", text.strip()).splitlines() if line and not line.startswith("#")]
    return [_rewrite(line) for line in lines]


def _rewrite(line: str) -> Rewrite:
    pattern, arrow, template = re.sub(r"\$(?=[a-z])", HOLE, line).partition(" => ")
    if not arrow:
        raise ValueError(f"`{line}` lacks ` => `")
    if unbound := set(re.findall(rf"{HOLE}(\w+)", template)) - set(re.findall(rf"{HOLE}(\w+)", pattern)):
        raise ValueError(f"the pattern of `{line}` has no hole `${min(unbound)}`")
    template = re.sub(rf"""(?<![\w'"/.-])(?!{HOLE})([A-Za-z][\w.]*):(?=[A-Za-z_])""", rf"\1.{MODULE_END}.", template)
    try:
        parsed, _ = only_node(parse_module(pattern)), parse_module(template)
    except SyntaxError as error:
        raise ValueError(f"`{line}` is not Python with holes") from error
    return Rewrite(line, parsed, None if template == "keep" else template)


def only_node(module: ast.Module) -> ast.expr | ast.stmt:
    statement = module.body[0]
    return statement.value if isinstance(statement, ast.Expr) else statement


def hole_in(word: object) -> str:
    """The hole that a node or an identifier is, or ""."""
    word = word.id if isinstance(word, ast.Name) else word
    return word.removeprefix(HOLE) if isinstance(word, str) and word.startswith(HOLE) else ""


def plain_name(node: ast.AST) -> str:
    """`a.b.c` where it holds no hole, or ""."""
    if isinstance(node, ast.Attribute):
        return "" if hole_in(node.attr) else (head := plain_name(node.value)) and f"{head}.{node.attr}"
    return node.id if isinstance(node, ast.Name) and not hole_in(node) else ""


def qualified(name: str) -> str:
    return f"builtins.{name}" if hasattr(builtins, name.partition(".")[0]) else name


def is_rest(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and node.value is Ellipsis


def compile_globs(globs: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(_translated, globs)), re.DOTALL)


@cache
def _translated(glob: str) -> str:
    parts = re.split(r"(\*\*|[*{,}])", re.sub(r"\s", "", glob))
    return "".join(GLOB_PARTS.get(part) or re.escape(part) for part in parts)
