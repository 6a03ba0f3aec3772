"""Describes dotted names as this environment has them: a JSON list on standard input, one object a line out."""

from __future__ import annotations

import ast
import contextlib
import enum
import functools
import importlib
import importlib.machinery
import inspect
import json
import os
import re
import sys
import textwrap
import warnings
from typing import Any

MAX_TEXT = 12_000
MAX_SHIM_LINES = 150
MAX_ALIASES = 12
PLAIN = (bool, int, str, bytes, tuple, frozenset, type(None))
said_on_import: dict[str, list[str]] = {}


def find(name: str) -> tuple[Any, Any, str, list[str]]:
    """The object, its owner, the module to import for it, and the warnings on the way."""
    parts = name.split(".")
    found, owner, module, said = load(parts[0]), None, parts[0], []
    for count, part in enumerate(parts[1:], 2):
        owner, prefix = found, ".".join(parts[:count])
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            found = member(owner, part, prefix)
        said = [str(each.message) for each in caught]
        if inspect.ismodule(found) and sys.modules.get(prefix) is found:
            module = prefix
    return found, owner, module, said + [text for text in said_on_import.get(module, []) if is_about(text, module)]


def is_about(text: str, module: str) -> bool:
    return module.rpartition(".")[2] in text and "deprecat" in text.lower()


def load(module: str) -> Any:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        loaded = importlib.import_module(module)
    said_on_import.setdefault(module, [str(each.message) for each in caught])
    return loaded


def member(owner: Any, name: str, dotted: str) -> Any:
    if inspect.isclass(owner):
        static = inspect.getattr_static(owner, name, None)
        if static is not None and not isinstance(static, (classmethod, staticmethod)) and not callable(static):
            return static if hasattr(static, "__get__") else getattr(owner, name)
    # A package's `__getattr__` may offer something else under the name of one of its modules.
    folders = vars(owner).get("__path__", ()) if inspect.ismodule(owner) and name not in vars(owner) else ()
    if importlib.machinery.PathFinder.find_spec(name, list(folders)):
        return load(dotted)
    try:
        return getattr(owner, name)
    except (AttributeError, ImportError) as error:
        if not hasattr(owner, "__path__"):
            raise
        try:
            return load(dotted)
        except ModuleNotFoundError as missing:
            raise error if missing.name == dotted else missing from None


def kind_of(found: Any, owner: Any) -> str:
    if inspect.ismodule(found):
        return "module"
    if inspect.isclass(found):
        return "class"
    if callable(found) and type(found).__module__ != "typing":
        return "function"
    return "property" if inspect.isclass(owner) and hasattr(found, "__get__") else "value"


@functools.lru_cache(maxsize=None)
def holders(modules_loaded: int) -> dict[int, list[tuple[str, str]]]:
    index: dict[int, list[tuple[str, str]]] = {}
    for name, module in list(sys.modules.items()):
        if inspect.ismodule(module):
            for attribute, value in list(object.__getattribute__(module, "__dict__").items()):
                index.setdefault(id(value), []).append((name, attribute))
    return index


def aliases(found: Any, name: str, owner: Any = None) -> list[str]:
    """Other names of this very object, in its library or in the one that it comes from."""
    if inspect.ismodule(found):
        return [found.__name__]
    if type(found) in PLAIN:
        return []
    if inspect.isclass(owner):
        prefix, static = name.rpartition(".")[0], inspect.getattr_static(owner, name.rpartition(".")[2], found)
        return [f"{prefix}.{each}" for each in dir(owner) if inspect.getattr_static(owner, each, None) is static]
    home, own = str(getattr(found, "__module__", "")), getattr(found, "__name__", None) or getattr(found, "_name", None)
    named = [
        (module, attribute)
        for module, attribute in holders(len(sys.modules)).get(id(found), [])
        if top(module) == top(name) or (attribute in (own, name.rpartition(".")[2]) and top(module) == top(home))
        if offers(module, attribute, home)
    ]
    named.sort(key=lambda pair: (pair[1] != own, top(pair[0]) != top(home), pair[0].count("."), pair))
    listed = [f"{home}.{type(found).__qualname__}.{found.name}"] if isinstance(found, enum.Enum) else []
    return listed + [f"{module}.{attribute}" for module, attribute in named][:MAX_ALIASES]


def offers(module: str, attribute: str, home: str) -> bool:
    """As opposed to importing it for its own use."""
    held = vars(sys.modules[module])
    if module.replace("_", ".").strip(".") == home.replace("_", ".").strip(".") or attribute in held.get("__all__", ()):
        return True
    return (top(module) == top(home) and "__path__" in held) or bool(binder(parsed(module)[1], attribute, module))


def top(name: str) -> str:
    return name.partition(".")[0].lstrip("_")


@functools.lru_cache(maxsize=None)
def parsed(module: str) -> tuple[list[str], ast.Module]:
    """From the source beside it, even where the module is compiled."""
    try:
        folder, file = os.path.split(sys.modules[module].__file__ or "")
        with open(os.path.join(folder, file.partition(".")[0] + ".py"), "rb") as source:
            content = source.read()
        return content.decode(errors="replace").split("\n"), ast.parse(content)
    except (KeyError, AttributeError, OSError, SyntaxError, ValueError):
        return [], ast.parse("")


def binder(scope: Any, name: str, module: str) -> Any:
    """The last statement of a module or class that defines the name, overloads and setters aside."""
    found: Any = None
    for node in taken(scope, module):
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            is_setter = any(getattr(each, "attr", "") in ("setter", "deleter") for each in node.decorator_list)
            found = node if node.name == name and not is_setter else found
        elif isinstance(node, (ast.Assign, ast.AnnAssign)) and node.value:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            found = node if any(getattr(each, "id", "") == name for each in targets) else found
        elif isinstance(node, (ast.If, ast.Try)):
            found = binder(node, name, module) or found
    return found


def taken(scope: Any, module: str) -> list[Any]:
    """Its statements. Of an `if`, those of the branch that ran, since the other is often for another Python."""
    if isinstance(scope, ast.If):
        with contextlib.suppress(Exception):
            test = compile(ast.Expression(scope.test), module, "eval")
            return scope.body if eval(test, vars(sys.modules[module])) else scope.orelse
    return list(ast.iter_child_nodes(scope))


def definition(found: Any, owner: Any, name: str) -> tuple[str, str]:
    """The source that binds the name, decorators and all, and its module."""
    last = name.rpartition(".")[2]
    if inspect.isclass(owner):
        places = [
            (each.__module__, [*each.__qualname__.split("."), last]) for each in owner.__mro__ if last in vars(each)
        ]
    else:
        homes = [str(getattr(found, "__module__", "")), getattr(owner, "__name__", "")]
        homes += [module for module, attribute in holders(len(sys.modules)).get(id(found), []) if attribute == last]
        places = [(module, [last]) for module in homes if top(module) == top(name) or module == homes[0]]
        places.append((homes[0], str(getattr(found, "__qualname__", "")).split(".")))
    for module, path in places:
        lines, node = parsed(module)
        for part in path:
            node = node and binder(node, part, module)
        if node:
            statement: Any = node
            start = min(each.lineno for each in [statement, *getattr(statement, "decorator_list", [])])
            return textwrap.dedent("\n".join(lines[start - 1 : statement.end_lineno])), module
    return "", ""


def outside_names(source: str, module: str) -> dict[str, list[str]]:
    """For a short definition, the names under which each global that it mentions can be had."""
    known = vars(sys.modules[module]) if source and source.count("\n") < MAX_SHIM_LINES else {}
    return {
        word: [*aliases(known[word], f"{module}.{word}"), f"{module}.{word}"]
        for word in set(re.findall(r"(?<![\w.])[A-Za-z_]\w*", source)) & known.keys()
    }


def literal(value: Any) -> str:
    try:
        text = repr(value)
        same = ast.literal_eval(text) == value and type(value).__module__ == "builtins"
        return text if same and len(text) <= 200 else ""
    except Exception:
        return ""


def takes_instance(found: Any, owner: Any, name: str) -> bool:
    if not inspect.isclass(owner) or inspect.ismethod(found) or inspect.isclass(found):
        return False
    return not isinstance(inspect.getattr_static(owner, name.rpartition(".")[2], None), staticmethod)


def parameters(found: Any, owner: Any, name: str) -> list[dict[str, Any]] | None:
    try:
        listed = list(inspect.signature(found).parameters.values())
    except (TypeError, ValueError):
        return None
    if inspect.isclass(found) and all(each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD) for each in listed):
        return parameters(found.__init__, found, "__init__")  # a metaclass or `__new__` stands in front
    if takes_instance(found, owner, name) and listed and listed[0].kind != listed[0].VAR_POSITIONAL:
        listed = listed[1:]
    return [
        {
            "name": each.name,
            "kind": each.kind.name,
            "required": each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD),
            "default": literal(each.default),
        }
        for each in listed
    ]


def members(found: Any) -> list[str]:
    if not inspect.isclass(found):
        return dir(found) if inspect.ismodule(found) else []
    sources = [definition(each, None, f"{each.__module__}.{each.__name__}")[0] for each in found.__mro__[:-1]]
    declared = [name for text in sources for name in re.findall(r"^    (\w+): ", text, re.MULTILINE)]
    return sorted(
        {*dir(found), *declared, *(name for text in sources for name in re.findall(r"self\.(\w+)(?::.*)? = ", text))}
    )


def exported(module: Any) -> list[str]:
    """What `import *` takes from it, without what it took from other libraries."""
    own = [
        name
        for name, value in vars(module).items()
        if not name.startswith("_") and not inspect.ismodule(value)
        if top(str(getattr(value, "__module__", module.__name__))) == top(module.__name__)
    ]
    return list(vars(module).get("__all__", own))


def describe(name: str) -> dict[str, Any]:
    found, owner, module, said = find(name)
    kind = kind_of(found, owner)
    source, home = ("", "") if kind == "module" else definition(found, owner, name)
    said += [text for text in [getattr(found, "__dict__", {}).get("__deprecated__")] if isinstance(text, str)]
    return {
        "kind": kind,
        "module": module,
        "in_class": inspect.isclass(owner),
        "takes_instance": kind == "function" and takes_instance(found, owner, name),
        "warnings": said,
        "aliases": aliases(found, name, owner),
        "literal": literal(found),
        "doc": "" if kind == "value" else str(found.__doc__ or "")[:MAX_TEXT],
        "source": source[: MAX_TEXT * 5],
        "outside": outside_names(source, home),
        "parameters": parameters(found, owner, name) if kind in ("function", "class") else None,
        "members": members(found),
        "exported": exported(found) if kind == "module" else [],
        "bases": [f"{each.__module__}.{each.__qualname__}" for each in found.__mro__] if kind == "class" else [],
    }


def main() -> None:
    report = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # libraries print
    for name in json.load(sys.stdin):
        try:
            answer = describe(name)
        except BaseException as error:
            answer = {"error": str(error)[:2000]}
        print(json.dumps({"name": name, **answer}), file=report, flush=True)
    os._exit(0)  # or a library's threads would keep us


if __name__ == "__main__":
    main()
