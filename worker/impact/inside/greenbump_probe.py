"""Answers questions about the installed libraries: JSON in, one line of JSON out for each."""

from __future__ import annotations

import functools
import inspect
import json
import os
import sys
import traceback
import types
import warnings
from typing import Any, NamedTuple

from greenbump_calls import REMOVED, StandIn, deprecation, describe, examine, signature_of
from greenbump_things import UNKNOWN, Thing, assigned, instances, is_class, may_gain, python_function, returned

# Other errors on import more often mean that the library wants configuring first.
BREAKS = (ImportError, AttributeError, TypeError, ValueError, NameError, SyntaxError)
PROTOCOLS = {"[]": ("__getitem__",), "<each>": ("__iter__", "__aiter__"), "<enter>": ("__enter__", "__aenter__")}
OWN_NAMES: set[str] = set()


class Reached(NamedTuple):
    things: list[Thing]
    answer: dict[str, Any]


def found(things: list[Thing], warning: str = "", member: str = "") -> Reached:
    return Reached(things, {"state": "present", "warning": warning, "member": member})


def unknown(state: str = "unknown") -> Reached:
    return Reached(UNKNOWN, {"state": state})


def absent(kind: str, error: str, *, certain: bool = True, modules: list[str] | None = None) -> Reached:
    problem = {"kind": kind, "error": error, "certain": certain}
    return Reached([], {"state": "absent", "problems": [problem], "modules": modules or []})


@functools.lru_cache(maxsize=None)
def load(name: str) -> Reached:
    parent = load(name.rpartition(".")[0]) if "." in name else None
    if parent and parent.answer["state"] != "present":
        return parent
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            __import__(name)
        except BaseException as error:
            return _failed_import(name, error)
    about_it = [each for each in caught if each.filename in (__file__, vars(sys.modules[name]).get("__file__"))]
    return found([Thing(name, sys.modules[name], exact=True)], deprecation(about_it))


def _failed_import(name: str, error: BaseException) -> Reached:
    lacked = (error.name or "") if isinstance(error, ImportError) else ""
    if isinstance(error, ModuleNotFoundError) and lacked == name:
        return absent("module", describe(error))
    if lacked.partition(".")[0] in OWN_NAMES or not (isinstance(error, BREAKS) or REMOVED.search(str(error))):
        problem = {"kind": "raises", "error": describe(error), "certain": False}
        return Reached(UNKNOWN, {"state": "unloadable", "symbol": name, "problems": [problem]})
    frames = [frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)]
    failed = absent("raises", describe(error), modules=[lacked, *reversed(frames)])
    return Reached([], {**failed.answer, "symbol": name})


@functools.lru_cache(maxsize=None)
def reach(module: str, steps: tuple[str, ...]) -> Reached:
    if not steps:
        return load(module)
    before = reach(module, steps[:-1])
    if before.answer["state"] == "unloadable":
        return unknown("unloadable")
    if not before.things:
        return Reached([], {"state": "unreached"})
    holders = before.things[::-1]  # a function's last `return` is most often its main one, which names the symbol
    results = [_step(thing, steps[-1]) for thing in holders]
    best = min(results, key=lambda result: ["present", "unloadable", "unknown", "absent"].index(result.answer["state"]))
    holder = holders[results.index(best)]
    name = "__getitem__" if steps[-1] == "[]" else steps[-1]
    about = {
        "symbol": f"{holder.name}.{name}" if name.isidentifier() else holder.name,
        "exact": holder.exact,
        "member": best.answer.get("member", "") if len(holders) == 1 else "",
        "modules": [*best.answer.get("modules", []), *map(_home, [*best.things, holder])],
    }
    return Reached([thing for result in results[::-1] for thing in result.things][:16], {**best.answer, **about})


def _home(thing: Thing) -> str:
    value = thing.cls or thing.value
    return str(value.__module__) if is_class(value) or type(value) in (types.FunctionType, types.MethodType) else ""


def _step(thing: Thing, step: str) -> Reached:
    if thing.value is None and thing.cls is None:
        return unknown()
    try:
        if step.isidentifier():
            return _member(thing, step) if thing.cls else _attribute(thing, step)
        if step in PROTOCOLS:
            return _protocol(thing, step) if thing.cls else unknown()
        return found(_called(thing) if step == "()" else _as_type(thing, step))
    except Exception:
        return unknown()


def _attribute(thing: Thing, name: str) -> Reached:
    holder = thing.value
    is_module = issubclass(type(holder), types.ModuleType)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            value = getattr(holder, name)
        except Exception as error:
            if is_module and "__path__" in vars(holder):
                inner = load(f"{holder.__name__}.{name}")
                if [problem["kind"] for problem in inner.answer.get("problems", [])] != ["module"]:
                    return inner
            if not isinstance(error, (AttributeError, ImportError)):
                return absent("raises", describe(error)) if REMOVED.search(str(error)) else unknown()
            settled = is_module or (is_class(holder) and not _is_made_by_magic(thing))
            return absent("name" if is_module else "attribute", describe(error), certain=settled)
    return found([thing._replace(name=f"{thing.name}.{name}", value=value, owner=None)], deprecation(caught))


def _member(thing: Thing, name: str) -> Reached:
    """An attribute of an instance that we do not have."""
    cls, symbol = thing.cls, f"{thing.name}.{name}"
    holder = next((base for base in cls.__mro__ if name in vars(base)), None)
    member = vars(holder)[name] if holder else None
    method = thing._replace(name=symbol, cls=None, owner=thing)
    if type(member) is types.FunctionType:
        return found([method._replace(value=types.MethodType(member, _blank(cls)))], member="method")
    if type(member) in (staticmethod, classmethod):
        return found([method._replace(value=getattr(cls, name))])
    if holder and (issubclass(type(member), property) or "property" in type(member).__name__.lower()):
        given = returned(python_function(member), thing)
        return found(given, member=_kind_of_property(given))
    if (things := assigned(thing, name)) or holder:
        return found(things or UNKNOWN)
    if may_gain(thing, name):
        return unknown()
    if hasattr(cls, "__getattr__"):
        # Only a refusal by name counts: with no state, whatever it forwards to is missing too.
        tried = _attribute(Thing(thing.name, _blank(cls)), name)
        if tried.things:
            return Reached(UNKNOWN, tried.answer if tried.answer.get("warning") else {"state": "unknown"})
        error = tried.answer["problems"][0]["error"]
        refuses = repr(name) in error and cls.__name__ in error and not issubclass(cls, dict)
        return tried if refuses or REMOVED.search(error) else unknown()
    error = f"AttributeError: {cls.__name__!r} object has no attribute {name!r}"
    return absent("attribute", error, certain=not _is_made_by_magic(thing))


def _kind_of_property(given: list[Thing]) -> str:
    """One that gives something callable is used just as a method is."""
    classes = [thing.cls for thing in given]
    if any(cls and "__call__" in dir(cls) for cls in classes):
        return ""
    return "value" if classes and all(classes) else "property"


def _protocol(thing: Thing, step: str) -> Reached:
    name = next((name for name in PROTOCOLS[step] if hasattr(thing.cls, name)), None)
    if name is None:
        lacks = step == "[]" and not may_gain(thing, "__getitem__")
        error = f"TypeError: {thing.cls.__name__!r} object is not subscriptable"
        return absent("attribute", error) if lacks else unknown()
    if thing.cls.__module__ in ("builtins", "collections.abc"):
        index = -1 if step == "[]" else 0
        return found(list(thing.arguments[index]) if thing.arguments and thing.cls is not tuple else UNKNOWN)
    things = returned(python_function(getattr(thing.cls, name)), thing)
    if step == "<each>":
        things = [item for each in things for item in (each.arguments[0] if each.arguments else UNKNOWN)]
    return found(things or UNKNOWN)


def _called(thing: Thing) -> list[Thing]:
    if is_class(thing.value):
        plain = type(thing.value).__call__ is type.__call__ and type(thing.value.__new__) is not types.FunctionType
        return [thing._replace(value=None, cls=thing.value, exact=thing.exact and plain)]
    if thing.cls or inspect.getattr_static(getattr(thing.value, "__func__", thing.value), "__code__", None) is None:
        return UNKNOWN
    function = python_function(thing.value)
    if function and function.__code__.co_flags & (inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR):
        # A decorator around a generator, such as `contextmanager`, gives something else.
        return returned(function, thing.owner) if not hasattr(thing.value, "__wrapped__") else UNKNOWN
    return returned(function, thing.owner) or UNKNOWN


def _as_type(thing: Thing, step: str) -> list[Thing]:
    if step == "<derived>":
        return [thing._replace(derived=True)] if is_class(thing.value) else UNKNOWN
    things = instances(thing.value, "builtins") or UNKNOWN
    return [things[0]._replace(name=thing.name)] if is_class(thing.value) and things[0].cls else things


def _is_made_by_magic(thing: Thing) -> bool:
    """Whether a subclass gets members that neither it nor its bases spell out."""
    cls = thing.cls or thing.value
    bases = [vars(base) for base in cls.__mro__[:-1] if base.__module__ != "typing"]
    hooked = any("__init_subclass__" in own or python_function(own.get("__class_getitem__")) for own in bases)
    return thing.derived and (hooked or type(cls).__module__ not in ("builtins", "abc"))


@functools.lru_cache(maxsize=None)
def _blank(cls: type) -> Any:
    try:
        return (BaseException if issubclass(cls, BaseException) else object).__new__(cls)
    except TypeError:
        return StandIn()


def answer(module: str, steps: list[str], call: list[Any] | None) -> dict[str, Any]:
    things, about = reach(module, tuple(steps))
    thing = things[0] if things else Thing()
    if call:
        is_made = is_class(thing.value) and _is_made_by_magic(thing)
        if about["state"] != "present" or not callable(thing.value) or len(things) > 1 or is_made:
            return {"state": "unknown" if things else "unreached"}
        return {**about, "warning": "", **examine(thing.value, *call)}
    if thing.derived and is_class(thing.value):
        methods = [name for base in thing.value.__mro__ for name, each in vars(base).items() if python_function(each)]
        return {**about, "abstract": sorted(getattr(thing.value, "__abstractmethods__", ())), "methods": methods}
    signature = signature_of(thing.value) if "<derived>" in steps and python_function(thing.value) else None
    if signature:
        listed = [(each.name, int(each.kind), each.default is not each.empty) for each in signature.parameters.values()]
        ancestry = [base.__name__ for base in thing.owner.cls.__mro__] if thing.owner else []
        return {**about, "parameters": listed, "ancestry": ancestry}
    return about


def main() -> None:
    request = json.load(sys.stdin)
    OWN_NAMES.update(request["own"])
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    for descriptor in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    process = os.getpid()
    answers.write("{}\n")  # says that the probe itself started
    for question in request["questions"]:
        try:
            result = answer(*question)
        except Exception:
            result = {"state": "unknown"}
        if os.getpid() != process:
            break
        answers.write(json.dumps(result) + "\n")
    os._exit(0)  # a library's threads and exit handlers may never end


if __name__ == "__main__":
    main()
