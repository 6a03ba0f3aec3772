"""Reads what a name stood for: another name, or one expression."""

import ast
import builtins
import copy
import re
from dataclasses import dataclass, field, replace

from worker.repair.derived.evidence.definitions import RECEIVER, WARNS, definition_of, is_aside, unannotated
from worker.repair.derived.evidence.witness import Description
from worker.syntax import parse_module

HARMLESS_DECORATOR = re.compile(r"deprec|property|(static|class)method|set_module|wraps|export|final", re.IGNORECASE)
PRIVATE_MEMBER = re.compile(r"\._[^_]")
NOT_INLINED = (ast.Yield, ast.YieldFrom, ast.Await, ast.NamedExpr, ast.Lambda, ast.comprehension)
MAX_EXPRESSION_CHARACTERS = 120


@dataclass(frozen=True)
class Template:
    """An expression to write in place of a use. With `parameters` it stands for a call, and else for the name."""

    expression: str
    outside: dict[str, list[str]] = field(default_factory=dict)  # a name in it -> what that may be imported as
    parameters: str | None = None  # as written in a `def`, without the receiver
    is_condensed: bool = False  # from several statements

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
        return replace(self, expression=expression, outside=outside)


def template_of(description: Description) -> Template | None:
    """For an alias, a type alias, a class that adds nothing, or a function that comes to one expression."""
    node = definition_of(description)
    match node:
        case ast.Assign(value=ast.Lambda(args=arguments, body=body)):
            template = _of_function(description, arguments, [ast.Return(body)])
        case ast.Assign() | ast.AnnAssign():
            template = _of_assignment(description, node)
        case ast.ClassDef(bases=[base], body=statements) if all(map(_adds_nothing, statements)):
            template = Template(ast.unparse(base))
        case ast.FunctionDef() if all(HARMLESS_DECORATOR.search(ast.unparse(each)) for each in node.decorator_list):
            template = _of_function(description, node.args, node.body)
        case _:
            return None
    if not template or len(template.expression) > MAX_EXPRESSION_CHARACTERS:
        return None
    known = {name: [f"builtins.{name}"] for name in dir(builtins)} | description.outside | _local_imports(node)
    own = {RECEIVER, *(each.arg for each in ast.walk(node) if isinstance(each, ast.arg))}
    names = _names_in(parse_module(f"lambda {template.parameters or ''}: {template.expression}")) - own
    is_unfit = any(isinstance(each, NOT_INLINED) for each in ast.walk(parse_module(f"({template.expression})")))
    if is_unfit or not names <= known.keys() or PRIVATE_MEMBER.search(template.expression):
        return None
    return replace(template, outside={name: known[name] for name in names})


def _of_assignment(description: Description, node: ast.Assign | ast.AnnAssign) -> Template | None:
    fellows = [each for each in getattr(node, "targets", []) if ast.unparse(each) != description.last]
    expression = fellows[0] if fellows else _aliased(node.value)
    if description.in_class and isinstance(expression, ast.Name) and expression.id not in description.outside:
        return Template(f"{RECEIVER}.{expression.id}")
    if isinstance(expression, ast.Constant):
        return None  # the module may set it again, and `literal` tells what it really held
    if not expression or (description.literal and not isinstance(expression, ast.Name | ast.Attribute)):
        return None
    return Template(ast.unparse(expression))


def _of_function(description: Description, arguments: ast.arguments, body: list[ast.stmt]) -> Template | None:
    steps = _without_asides(body)
    if not (expression := _condensed(steps, {})):
        return None
    arguments, parameters = _without_receiver(arguments), None
    if isinstance(expression, ast.Call) and _passes_all(arguments, expression):
        expression = expression.func
    elif description.kind != "property":
        parameters = ast.unparse(arguments)
    return Template(ast.unparse(expression), parameters=parameters, is_condensed=len(steps) > 1)


def _without_asides(body: list[ast.stmt]) -> list[ast.stmt]:
    """The text of a warning goes too, where it is put together beforehand."""
    steps = [each for each in body if not is_aside(each)]
    only_for_asides = _names_in(*filter(is_aside, body)) - _names_in(*steps)
    return [
        each for each in steps if not (isinstance(each, ast.Assign) and ast.unparse(each.targets[0]) in only_for_asides)
    ]


def _condensed(steps: list[ast.stmt], variables: dict[str, ast.expr]) -> ast.expr | None:
    """Assignments and early returns as one expression, if each call in them still runs just as often."""
    match steps:
        case [ast.Return(value=ast.expr() as value)] | [ast.Expr(value=value)]:
            return _substituted(value, variables)
        case [ast.Assign(targets=[ast.Name(id=name)], value=value), *rest]:
            value = _substituted(value, variables)
            reads = [each for step in rest for each in ast.walk(step) if getattr(each, "id", "") == name]
            has_effect = any(isinstance(each, ast.Call | ast.List | ast.Dict | ast.Set) for each in ast.walk(value))
            if has_effect and (len(reads) != 1 or any(isinstance(step, ast.If) for step in rest)):
                return None
            return _condensed(rest, variables | {name: value})
        case [ast.If(test=test, body=[*_, ast.Return()] as body, orelse=orelse), *rest]:
            then, otherwise = _condensed(body, variables), _condensed([*orelse, *rest], variables)
            return ast.IfExp(_substituted(test, variables), then, otherwise) if then and otherwise else None
    return None


def _substituted(expression: ast.expr, variables: dict[str, ast.expr]) -> ast.expr:
    class Substitute(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return variables.get(node.id, node)

    result: ast.expr = Substitute().visit(copy.deepcopy(expression))
    return result


def _names_in(*nodes: ast.AST) -> set[str]:
    found = (each for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name))
    return {each.id for each in found if isinstance(each.ctx, ast.Load)}


def _aliased(value: ast.expr | None) -> ast.expr | None:
    if isinstance(value, ast.Call):
        called = ast.unparse(value.func)
        wrapped = [each for each in value.args if isinstance(each, ast.Name | ast.Attribute)]
        return wrapped[0] if wrapped and WARNS.search(called) else None
    parts = ast.walk(value) if value else ()
    # An object that is built once cannot be built again at each use.
    is_shared = isinstance(value, ast.List | ast.Dict | ast.Set) or any(isinstance(each, ast.Call) for each in parts)
    return None if is_shared else value


def _adds_nothing(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.FunctionDef):
        body = [ast.unparse(each) for each in statement.body if not is_aside(each)]
        return all(re.match(rf"(return )?super\(.*\)\.{statement.name}\(", line) for line in body)
    return is_aside(statement)


def _without_receiver(arguments: ast.arguments) -> ast.arguments:
    bare = unannotated(arguments)
    bare.args = [each for each in bare.args if each.arg != RECEIVER]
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
