"""Reads what a release did under a name: passed the call on, stood for an expression, or renamed a keyword."""

import ast
import builtins
import copy
import re
from dataclasses import dataclass, field
from functools import lru_cache

from worker.repair.derived.evidence.witness import Description

Function = ast.FunctionDef | ast.AsyncFunctionDef
WARNS = re.compile(r"warn|deprec", re.IGNORECASE)
HARMLESS_DECORATOR = re.compile(r"deprec|property|(static|class)method|set_module|wraps|export|final", re.IGNORECASE)
MAX_EXPRESSION_CHARACTERS = 120
RECEIVER = "self"


@dataclass(frozen=True)
class Template:
    """An expression to write in place of a use. With `parameters` it stands for a call, and else for the name."""

    expression: str
    outside: dict[str, list[str]] = field(default_factory=dict)  # a name in it -> what that may be imported as
    parameters: str | None = None  # as written in a `def`, without the receiver

    @property
    def name(self) -> str:
        """As `module:name`, if it is no more than another name."""
        return self.outside[self.expression][0] if self.parameters is None and self.expression in self.outside else ""

    @property
    def member(self) -> str:
        """The receiver's attribute, if it is no more than that."""
        return match[1] if (match := re.fullmatch(rf"{RECEIVER}\.(\w+)", self.expression)) else ""

    @property
    def text(self) -> str:
        """For people."""

        def written(match: re.Match[str]) -> str:
            address = self.outside.get(match[0], [match[0]])[0]
            return address.removeprefix("builtins:").replace(":", ".").rstrip(".")

        return re.sub(r"""(?<![\w."'])\w+(?![\w=])""", written, self.expression).removeprefix(f"{RECEIVER}.")

    def tail_of(self, word: str) -> str:
        """The attributes that every mention of an outside name reads from it, such as `.parse.quote`."""
        tails = set(re.findall(rf"""(?<![\w."']){word}((?:\.\w+)*)(?![\w=])""", self.expression))
        return tails.pop() if len(tails) == 1 else ""

    def flattened(self, outside: dict[str, list[str]]) -> "Template":
        """Given addresses that include each name's tail."""
        expression = self.expression
        for word in outside:
            expression = re.sub(rf"(?<![\w.]){re.escape(word + self.tail_of(word))}\b", word, expression)
        return Template(expression, outside, self.parameters)


def definition_of(description: Description) -> ast.stmt | None:
    source = description.source
    return _first_statement(re.sub(r"\bcls\b", RECEIVER, source) if description.in_class else source)


def template_of(description: Description) -> Template | None:
    """For an alias, a type alias, a class that adds nothing, or a function that is one expression."""
    node, parameters = definition_of(description), None
    expression: ast.expr | None
    if isinstance(node, ast.Assign | ast.AnnAssign):
        last = description.name.rpartition(".")[2]
        fellows = [each for each in getattr(node, "targets", []) if ast.unparse(each) != last]
        expression = fellows[0] if fellows else _aliased(node.value)
        if description.in_class and isinstance(expression, ast.Name) and expression.id not in description.outside:
            expression = ast.Attribute(ast.Name(RECEIVER), expression.id)
        elif description.literal and not isinstance(expression, ast.Name | ast.Attribute):
            return None
    elif isinstance(node, ast.ClassDef):
        expression = node.bases[0] if len(node.bases) == 1 and all(map(_adds_nothing, node.body)) else None
    elif isinstance(node, ast.FunctionDef) and (expression := _only_expression(node)):
        arguments = _without_receiver(node.args)
        if isinstance(expression, ast.Call) and _passes_all(arguments, expression):
            expression = expression.func
        elif description.kind != "property":
            parameters = ast.unparse(arguments)
    else:
        return None
    if not expression or len(text := ast.unparse(expression)) > MAX_EXPRESSION_CHARACTERS:
        return None
    known = {name: [f"builtins.{name}"] for name in dir(builtins)} | description.outside | _local_imports(node)
    own = {RECEIVER, *(each.arg for each in ast.walk(node) if isinstance(each, ast.arg))}
    used = ast.parse(f"lambda {parameters or ''}: {text}")
    names = {each.id for each in ast.walk(used) if isinstance(each, ast.Name)} - own
    unfit = (ast.Yield, ast.YieldFrom, ast.Await, ast.NamedExpr, ast.Lambda, ast.comprehension)
    if (
        not names <= known.keys()
        or re.search(r"\._[^_]", text)
        or any(isinstance(n, unfit) for n in ast.walk(expression))
    ):
        return None
    return Template(text, {name: known[name] for name in names}, parameters)


def returns_of(description: Description) -> str:
    """Its annotation, without the modules."""
    returns = getattr(definition_of(description), "returns", None)
    text = re.sub(r"""\w+\.|["']""", "", ast.unparse(returns)) if returns else ""
    return "" if text == "Any" else text


def gives_nothing(description: Description) -> bool | None:
    """Whether it is a function that only acts or checks. None if its source does not tell."""
    node = definition_of(description)
    if not isinstance(node, Function) or not fingerprint(node):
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


def constructor_or_function(description: Description) -> Function | None:
    node = definition_of(description)
    if isinstance(node, ast.ClassDef):
        node = next((each for each in reversed(node.body) if getattr(each, "name", "") == "__init__"), None)
    return node if isinstance(node, Function) else None


def fingerprint(node: ast.AST) -> str:
    """Equal for definitions that differ only in name, docstring, annotations and warnings. Empty for trivial ones."""
    if not isinstance(node, Function | ast.ClassDef):
        return ""
    node = copy.deepcopy(node)
    for each in ast.walk(node):
        if isinstance(each, Function | ast.ClassDef):
            each.body = [statement for statement in each.body if not _is_aside(statement)] or [ast.Pass()]
        for name in ("annotation", "returns") if isinstance(each, Function | ast.arg) else ():
            setattr(each, name, None)
    node.decorator_list = []
    text = re.sub(rf"\b{node.name}\b", "", ast.unparse(node))
    return (
        "" if re.fullmatch(r"\s*(pass|\.\.\.|raise NotImplemented.*|return( \w+)?)", text.partition("\n")[2]) else text
    )


@lru_cache(maxsize=512)
def _first_statement(source: str) -> ast.stmt | None:
    try:
        # A string in a method may reach the margin, so that the method cannot be dedented.
        body = ast.parse(f"if 1:\n{source}").body[0].body if source[:1].isspace() else ast.parse(source).body  # type: ignore[attr-defined]
    except (SyntaxError, ValueError, RecursionError):
        return None
    return body[0] if body else None


def _aliased(value: ast.expr | None) -> ast.expr | None:
    if isinstance(value, ast.Call):
        called = ast.unparse(value.func)
        wrapped = [each for each in value.args if isinstance(each, ast.Name | ast.Attribute)]
        return wrapped[0] if wrapped and WARNS.search(called) else None
    parts = ast.walk(value) if value else ()
    # An object that is built once cannot be built again at each use.
    is_shared = isinstance(value, ast.List | ast.Dict | ast.Set) or any(isinstance(each, ast.Call) for each in parts)
    return None if is_shared else value


def _is_aside(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Expr):
        value = statement.value
        return isinstance(value, ast.Constant) or (
            isinstance(value, ast.Call) and bool(WARNS.search(ast.unparse(value.func)))
        )
    return isinstance(statement, ast.Pass | ast.Import | ast.ImportFrom)


def _only_expression(node: ast.FunctionDef) -> ast.expr | None:
    body = [statement for statement in node.body if not _is_aside(statement)]
    if len(body) != 1 or not all(HARMLESS_DECORATOR.search(ast.unparse(each)) for each in node.decorator_list):
        return None
    return body[0].value if isinstance(body[0], ast.Return | ast.Expr) else None


def _adds_nothing(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.FunctionDef):
        body = [ast.unparse(each) for each in statement.body if not _is_aside(each)]
        return all(re.match(rf"(return )?super\(.*\)\.{statement.name}\(", line) for line in body)
    return _is_aside(statement)


def _without_receiver(arguments: ast.arguments) -> ast.arguments:
    bare = copy.deepcopy(arguments)
    bare.args = [each for each in bare.args if each.arg != RECEIVER]
    for each in ast.walk(bare):
        if isinstance(each, ast.arg):
            each.annotation = None
    return bare


def _passes_all(arguments: ast.arguments, call: ast.Call) -> bool:
    """Whether every parameter goes on as it came, and in order."""
    expected = [each.arg for each in (*arguments.posonlyargs, *arguments.args)]
    expected += [f"*{arguments.vararg.arg}"] if arguments.vararg else []
    expected += [each.arg for each in arguments.kwonlyargs] + ([f"**{arguments.kwarg.arg}"] if arguments.kwarg else [])
    passed = [re.sub(r"^(\w+)=\1$", r"\1", ast.unparse(each)) for each in (*call.args, *call.keywords)]
    receivers = {each.id for each in ast.walk(call.func) if isinstance(each, ast.Name)}
    return passed == expected and receivers.isdisjoint(expected)


def _local_imports(node: ast.stmt) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for each in ast.walk(node):
        if isinstance(each, ast.ImportFrom) and not each.level:
            found |= {alias.asname or alias.name: [f"{each.module}.{alias.name}"] for alias in each.names}
        elif isinstance(each, ast.Import):
            found |= {alias.asname or alias.name: [alias.name] for alias in each.names}
    return found
