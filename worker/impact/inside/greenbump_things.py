"""What a library's names, calls and attributes give, learnt without constructing anything."""

from __future__ import annotations

import ast
import dis
import functools
import importlib.util
import inspect
import sys
import textwrap
import types
import typing
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

MAX_DEPTH = 3
WRAPPING_HINTS = ("ClassVar", "Final", "Annotated", "Required", "Awaitable", "Coroutine")


class Thing(NamedTuple):
    """A real `value`, or else some instance of `cls`. With neither, nothing is known of it."""

    name: str = ""
    value: Any = None
    cls: Any = None
    arguments: tuple[Any, ...] = ()  # of a generic class
    exact: bool = False  # no annotation was trusted on the way, and no subclass may stand in
    derived: bool = False
    owner: Any = None  # the thing whose method this is


UNKNOWN = [Thing()]


def is_class(value: object) -> bool:
    """Unlike `isinstance`, this wakes no lazy proxy."""
    return issubclass(type(value), type)


def python_function(value: Any) -> types.FunctionType | None:
    """The function under methods, properties and decorators."""
    for _ in range(20):
        if type(value) in (types.MethodType, staticmethod, classmethod):
            value = value.__func__
            continue
        inner = (inspect.getattr_static(value, name, None) for name in ("__wrapped__", "func"))
        wrapped = value.fget if issubclass(type(value), property) else next(filter(callable, inner), None)
        if wrapped is None:
            break
        value = wrapped
    return value if type(value) is types.FunctionType else None


@functools.lru_cache(maxsize=None)
def body_of(function: types.FunctionType) -> list[ast.stmt]:
    try:
        definition = ast.parse(textwrap.dedent(inspect.getsource(function.__code__))).body[0]
    except (OSError, SyntaxError, IndexError):
        return []
    return definition.body if isinstance(definition, (ast.FunctionDef, ast.AsyncFunctionDef)) else []


class Namespace(dict):  # type: ignore[type-arg]
    """A module's names, with those that it imports only for type checkers or inside functions."""

    def __init__(self, module: str) -> None:
        super().__init__(vars(sys.modules[module]) if module in sys.modules else {})

    def __missing__(self, name: str) -> Any:
        if name in self.get("__builtins__", ()) or "__file__" not in self:
            raise KeyError(name)
        for node in _imports_of(self["__file__"]):
            for alias in node.names:
                if (alias.asname or alias.name) == name:
                    source = importlib.util.resolve_name("." * node.level + (node.module or ""), self["__package__"])
                    return getattr(__import__(source, fromlist=[alias.name]), alias.name)
        raise KeyError(name)

    def evaluate(self, text: str) -> Any:
        try:
            return eval(text, {}, self)
        except Exception:
            return Any


@functools.lru_cache(maxsize=None)
def _imports_of(path: str) -> list[ast.ImportFrom]:
    with open(path, "rb") as file:
        return [node for node in ast.walk(ast.parse(file.read())) if isinstance(node, ast.ImportFrom)]


def instances(hint: Any, module: str, owner: Thing | None = None) -> list[Thing]:
    """What a value annotated with `hint` may be. None is left out, since code checks for it."""
    for _ in range(3):
        hint = getattr(hint, "__forward_arg__", hint)
        hint = Namespace(module).evaluate(hint) if isinstance(hint, str) else hint
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    label = str(getattr(origin or hint, "__name__", None) or getattr(origin or hint, "_name", ""))
    if hint is None or hint is type(None):
        return []
    if label in ("Union", "UnionType"):
        return [thing for argument in arguments for thing in instances(argument, module, owner)]
    if label in WRAPPING_HINTS and arguments:
        return instances(arguments[-1 if label == "Coroutine" else 0], module, owner)
    if owner and label == "Self":
        return [owner]
    if owner and isinstance(hint, typing.TypeVar) and getattr(owner.cls, "__parameters__", ()) == (hint,):
        return list(owner.arguments[0]) if owner.arguments else UNKNOWN
    cls = origin or hint
    if not is_class(cls) or cls in (object, Any) or issubclass(cls, type) or hasattr(cls, "__total__"):
        return UNKNOWN
    held = tuple(instances(argument, module, owner) for argument in arguments)
    return [Thing(f"{cls.__module__}.{cls.__qualname__}", cls=cls, arguments=held)]


def returned(function: types.FunctionType | None, owner: Thing | None, depth: int = 0) -> list[Thing]:
    if function is None:
        return UNKNOWN
    hints = function.__annotations__
    if "return" in hints:
        is_self = owner and hints.get("self") == hints["return"]
        return [owner] if owner and is_self else instances(hints["return"], function.__module__, owner)
    return _given_by(body_of(function), function, owner, depth)


def assigned(thing: Thing, name: str) -> list[Thing] | None:
    """What the class's annotations or methods put in an instance's attribute. None if nothing does."""
    for cls in thing.cls.__mro__:
        if name in (hints := getattr(cls, "__annotations__", None) or {}):
            return instances(hints[name], cls.__module__, thing) or UNKNOWN
    methods = [function for function in _methods(thing.cls) if _stores(function.__code__, name)]
    found = []
    for method in methods:
        for node in (node for statement in body_of(method) for node in ast.walk(statement)):
            if isinstance(node, (ast.Assign, ast.AnnAssign)) and node.value:
                targets = node.targets if isinstance(node, ast.Assign) else [node.target]
                if any(dotted(target) == f"self.{name}" for target in targets):
                    found += _built(node.value, body_of(method), method, thing, 0)
    return (found or UNKNOWN) if methods else None


def may_gain(thing: Thing, name: str) -> bool:
    """Whether an instance may have the attribute although its class does not show it."""
    cls = thing.cls
    if cls.__module__ == "builtins":
        return False
    if cls.__module__ in ("collections.abc", "typing", "types") or getattr(cls, "_is_protocol", False):
        return True
    for base in cls.__mro__:
        own = vars(base)
        compiled = type(own.get("__init__", may_gain)) is types.WrapperDescriptorType and cls.__dictoffset__
        if base.__module__ != "builtins" and (compiled or type(own.get("__getattribute__")) is types.FunctionType):
            return True
    fills = {"setattr", "__dict__", "vars", "__setattr__"}
    if any(fills & set(f.__code__.co_names) and _may_name(f, name) for f in _methods(cls)):
        return True
    return not thing.exact and not thing.derived and any(_shows(heir, name) for heir in _heirs(cls))


def dotted(node: ast.AST) -> str:
    if isinstance(node, ast.Attribute):
        return f"{dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else "?"


def _may_name(function: types.FunctionType, name: str) -> bool:
    constants = function.__code__.co_consts
    named = name in constants or any(isinstance(constant, tuple) and name in constant for constant in constants)
    return named or (function.__name__ == "__init__" and "setattr" in function.__code__.co_names)


def _shows(cls: type, name: str) -> bool:
    declared = name in vars(cls) or name in vars(cls).get("__annotations__", ())
    return declared or hasattr(cls, name) or any(_stores(method.__code__, name) for method in _methods(cls))


def _heirs(cls: type) -> Iterator[type]:
    heirs: list[type] = type.__subclasses__(cls)
    for heir in heirs:
        yield heir
        yield from _heirs(heir)


def _given_by(body: list[ast.stmt], function: types.FunctionType, owner: Thing | None, depth: int) -> list[Thing]:
    nodes = list(_in_scope(body))
    if any(isinstance(node, (ast.Yield, ast.YieldFrom)) for node in nodes):
        return UNKNOWN
    values = [node.value for node in nodes if isinstance(node, ast.Return) and node.value]
    return [thing for value in values for thing in _built(value, body, function, owner, depth)] or UNKNOWN


def _in_scope(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    for node in nodes:
        yield node
        if not isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)):
            yield from _in_scope(ast.iter_child_nodes(node))


def _built(
    value: ast.expr, body: list[ast.stmt], function: types.FunctionType, owner: Thing | None, depth: int
) -> list[Thing]:
    """What an expression in an unannotated function gives."""
    if isinstance(value, ast.Constant) and value.value is None:
        return []
    if owner and dotted(value) == "self":
        return [owner]
    name = dotted(value.func if isinstance(value, ast.Call) else value)
    nodes = list(_in_scope(body)) if depth < MAX_DEPTH else []
    if isinstance(value, ast.Name) and name not in inspect.getargs(function.__code__).args:
        stores = [each for each in nodes if dotted(each) == name and isinstance(getattr(each, "ctx", None), ast.Store)]
        plain = [each.value for each in nodes if isinstance(each, ast.Assign) and each.targets[0] in stores]
        if plain and len(plain) == len(stores):
            return [thing for each in plain for thing in _built(each, body, function, owner, depth + 1)]
    if not isinstance(value, ast.Call) or not nodes:
        return UNKNOWN
    for inner in nodes:
        if isinstance(inner, ast.FunctionDef) and inner.name == name and not inner.decorator_list:
            return _given_by(inner.body, function, owner, depth + 1)
    if owner and name.startswith("self."):
        method = inspect.getattr_static(owner.cls, name[len("self.") :], None)
        return returned(method, owner, depth + 1) if _is_plain(method) else UNKNOWN
    is_local = name.partition(".")[0] in function.__code__.co_varnames
    callee = None if is_local else Namespace(function.__module__).evaluate(name)
    if is_class(callee):
        return instances(callee, function.__module__)
    return returned(callee, None, depth + 1) if _is_plain(callee) else UNKNOWN


def _is_plain(value: Any) -> bool:
    return type(value) is types.FunctionType and not hasattr(value, "__wrapped__")


@functools.lru_cache(maxsize=None)
def _methods(cls: type) -> list[types.FunctionType]:
    members = [member for base in cls.__mro__[:-1] for member in list(vars(base).values())]
    return [function for function in map(python_function, members) if function]


def _stores(code: types.CodeType, name: str) -> bool:
    return name in code.co_names and any(
        step.opname == "STORE_ATTR" and step.argval == name for step in dis.get_instructions(code)
    )
