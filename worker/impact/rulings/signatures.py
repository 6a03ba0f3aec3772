"""What a method accepts, and how a library's own code calls it."""

import ast
import re
from inspect import Parameter
from typing import NamedTuple

from worker.impact.libraries import sources
from worker.impact.probe import Answer
from worker.impact.source.modules import FunctionNode, Module, last_name
from worker.impact.source.project import parse
from worker.impact.source.uses import Shape
from worker.install import Install

POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
ADAPTS = re.compile(r"signature|argspec|supports?_|accepts?_|co_argcount|co_varnames|has_(arg|param)", re.IGNORECASE)


class Parameters(NamedTuple):
    """A method's parameters, without its receiver."""

    positional: list[str]
    keywords: list[str]
    required: set[str]
    any_positional: bool
    any_keyword: bool

    def refusal(self, shape: Shape) -> str | None:
        """The parameter at fault, "" if there are too many arguments, or None if it accepts the call."""
        for keyword in shape.keywords:
            if keyword in self.positional[: shape.positional] or not (keyword in self.keywords or self.any_keyword):
                return keyword
        if shape.positional > len(self.positional) and not self.any_positional:
            return ""
        lacking = self.required - {*self.positional[: shape.positional], *shape.keywords}
        return min(lacking) if lacking and shape.complete else None


def written_parameters(node: FunctionNode) -> Parameters:
    arguments = node.args
    is_static = any(last_name(each) == "staticmethod" for each in node.decorator_list)
    slots = [each.arg for each in (*arguments.posonlyargs, *arguments.args)]
    required = slots[: len(slots) - len(arguments.defaults)][not is_static :]
    required += [
        each.arg for each, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True) if not default
    ]
    keywords = [each.arg for each in (*arguments.args, *arguments.kwonlyargs)]
    return Parameters(slots[not is_static :], keywords, set(required), bool(arguments.vararg), bool(arguments.kwarg))


def declared_parameters(answer: Answer) -> Parameters:
    parameters = answer.parameters or []
    kinds = {kind for _, kind, _ in parameters}
    named = [
        (name, kind, default) for name, kind, default in parameters if kind in (*POSITIONAL, Parameter.KEYWORD_ONLY)
    ]
    return Parameters(
        [name for name, kind, _ in named if kind in POSITIONAL],
        [name for name, kind, _ in named if kind != Parameter.POSITIONAL_ONLY],
        {name for name, _, default in named if not default},
        Parameter.VAR_POSITIONAL in kinds,
        Parameter.VAR_KEYWORD in kinds,
    )


def _least(parameters: Parameters) -> Shape:
    by_position = parameters.required.intersection(parameters.positional)
    return Shape(len(by_position), tuple(sorted(parameters.required - by_position)))


def extreme_calls(parameters: Parameters) -> list[Shape]:
    return [
        _least(parameters),
        Shape(len(parameters.positional), (), False),
        Shape(0, tuple(parameters.keywords), False),
    ]


def library_calls(install: Install, package: str, name: str, answer: Answer, declared: Parameters) -> list[Shape]:
    """How a library calls its method: by name, or else through a variable in the module that defines it."""
    direct, indirect = [], []
    homes = {module.replace(".", "/") for module in answer.modules}
    for path, source in sources(install, [package], rf"\.{name}\(|def {name}\("):
        is_home = path.removesuffix(".py").removesuffix("/__init__") in homes
        module = parse(path, source) if is_home or f".{name}(".encode() in source else None
        for call in module.nodes(ast.Call) if module else ():
            starred = [isinstance(each, ast.Starred) for each in call.args]
            keywords = tuple(each.arg for each in call.keywords if each.arg)
            shape = Shape(starred.count(False), keywords, not any(starred) and len(keywords) == len(call.keywords))
            if not module or declared.refusal(shape) is not None:
                continue
            if isinstance(call.func, ast.Attribute) and call.func.attr == name:
                if _may_reach(module, call, answer, declared):
                    direct.append(None if _adapts(module, call) else shape)
            elif is_home and keywords and _is_through_a_variable(module, call) and not _adapts(module, call):
                indirect.append(shape)
    return [shape for shape in direct or [*indirect, _least(declared)] if shape]


def _may_reach(module: Module, call: ast.Call, answer: Answer, declared: Parameters) -> bool:
    """Whether a call of a method by this name may land on a subclass of the class that `answer` is about."""
    receiver = last_name(getattr(call.func, "value", call))
    if receiver in ("self", "cls"):
        holders = (each.name for each in module.ancestors(call) if isinstance(each, ast.ClassDef))
        return next(holders, "") in answer.ancestry
    is_upward = receiver == "super" or [last_name(each) for each in call.args[:1]] == ["self"]
    return not is_upward and all(each.arg in (None, *declared.keywords) for each in call.keywords)


def _is_through_a_variable(module: Module, call: ast.Call) -> bool:
    return isinstance(call.func, ast.Name) and any(isinstance(each, ast.Name) for each in module.bindings(call.func))


def _adapts(module: Module, call: ast.Call) -> bool:
    """Whether the library first finds out what the override takes."""
    for parent in module.ancestors(call):
        if isinstance(parent, ast.Try) and any("TypeError" in ast.unparse(h.type) for h in parent.handlers if h.type):
            return True
        if isinstance(parent, FunctionNode):
            return any(ADAPTS.search(last_name(each)) for each in ast.walk(parent))
    return False
