"""Reads the source of a library's definition."""

import ast
import copy
import re
from functools import lru_cache

from worker.impact.source.modules import FunctionNode
from worker.repair.derived.evidence.witness import Description
from worker.syntax import parse_module

WARNS = re.compile(r"warn|deprec", re.IGNORECASE)
TRIVIAL_BODY = re.compile(r"\s*(pass|\.\.\.|raise NotImplemented.*|return( \w+)?)")
RECEIVER = "self"


def definition_of(description: Description) -> ast.stmt | None:
    source = description.source
    return _first_statement(re.sub(r"\bcls\b", RECEIVER, source) if description.in_class else source)


def returns_of(description: Description) -> str:
    """Its annotation, without the modules."""
    returns = getattr(definition_of(description), "returns", None)
    text = re.sub(r"""\w+\.|["']""", "", ast.unparse(returns)) if returns else ""
    return "" if text == "Any" else text


def gives_nothing(description: Description) -> bool | None:
    """Whether it is a function that only acts or checks. None if its source does not tell."""
    node = definition_of(description)
    if not isinstance(node, FunctionNode) or not fingerprint(node):
        return None
    return not any(isinstance(each, ast.Return | ast.Yield | ast.YieldFrom) and each.value for each in ast.walk(node))


def kinds_of(description: Description, parameter: str) -> set[str]:
    """The types that a parameter's annotation names, besides None."""
    arguments = (
        each for each in ast.walk(constructor_or_function(description) or ast.Pass()) if isinstance(each, ast.arg)
    )
    hint = next((each.annotation for each in arguments if each.arg == parameter), None)
    words = re.findall(r"\w+\b(?!\.)", ast.unparse(hint).lower()) if hint else []
    return set(words) - {"none", "optional", "union", "any"}


def keyword_successors(description: Description, keyword: str) -> list[str]:
    """Parameters to which the body hands this one's value, as in `new = old` or `new = kwargs.pop("old")`."""
    taken = re.compile(rf"""{keyword}|\w+\.(pop|get)\('{keyword}'(, \w+)?\)|\w+\['{keyword}'\]""")
    return [
        re.sub(r"^self\._?|^\w+\['|'\]$", "", ast.unparse(node.targets[0]))
        for node in ast.walk(constructor_or_function(description) or ast.Pass())
        if isinstance(node, ast.Assign) and taken.fullmatch(ast.unparse(node.value))
    ]


def fallback_of(description: Description, parameter: str) -> ast.expr | None:
    """What a call got for a parameter that it left out: its default, or what the body put in place of None."""
    function = constructor_or_function(description)
    if not function:
        return None
    for node in ast.walk(function):
        if isinstance(node, ast.If) and ast.unparse(node.test) in (f"{parameter} is None", f"not {parameter}"):
            for each in node.body:
                if isinstance(each, ast.Assign) and ast.unparse(each.targets[0]) == parameter:
                    return each.value
    return defaults_of(function.args).get(parameter)


def defaults_of(arguments: ast.arguments) -> dict[str, ast.expr]:
    positional = [*arguments.posonlyargs, *arguments.args]
    pairs = [
        *zip(reversed(positional), reversed(arguments.defaults), strict=False),
        *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
    ]
    return {argument.arg: default for argument, default in pairs if default}


def unannotated(arguments: ast.arguments) -> ast.arguments:
    bare = copy.deepcopy(arguments)
    for each in ast.walk(bare):
        if isinstance(each, ast.arg):
            each.annotation = None
    return bare


def constructor_or_function(description: Description) -> FunctionNode | None:
    node = definition_of(description)
    if isinstance(node, ast.ClassDef):
        node = next((each for each in reversed(node.body) if getattr(each, "name", "") == "__init__"), None)
    return node if isinstance(node, FunctionNode) else None


def fingerprint(node: ast.AST) -> str:
    """Equal for definitions that differ only in name, docstring, annotations and warnings. Empty for trivial ones."""
    if not isinstance(node, FunctionNode | ast.ClassDef):
        return ""
    node = copy.deepcopy(node)
    for each in ast.walk(node):
        if isinstance(each, FunctionNode | ast.ClassDef):
            each.body = [statement for statement in each.body if not is_aside(statement)] or [ast.Pass()]
        for name in ("annotation", "returns") if isinstance(each, FunctionNode | ast.arg) else ():
            setattr(each, name, None)
    node.decorator_list = []
    text = re.sub(rf"\b{node.name}\b", "", ast.unparse(node))
    return "" if TRIVIAL_BODY.fullmatch(text.partition("\n")[2]) else text


@lru_cache(maxsize=512)
def _first_statement(source: str) -> ast.stmt | None:
    try:
        # A string in a method may reach the margin, so that the method cannot be dedented.
        body = parse_module(f"if 1:\n{source}").body[0].body if source[:1].isspace() else parse_module(source).body  # type: ignore[attr-defined]
    except (SyntaxError, ValueError, RecursionError):
        return None
    return body[0] if body else None


def is_aside(statement: ast.stmt) -> bool:
    """A docstring, a warning or an import."""
    if isinstance(statement, ast.If):
        return all(map(is_aside, (*statement.body, *statement.orelse)))
    if isinstance(statement, ast.Expr):
        value = statement.value
        return isinstance(value, ast.Constant) or (
            isinstance(value, ast.Call) and bool(WARNS.search(ast.unparse(value.func)))
        )
    return isinstance(statement, ast.Pass | ast.Import | ast.ImportFrom)
