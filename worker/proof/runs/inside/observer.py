"""Records what chosen statements do while the tests run.

Files are rewritten as they are compiled, so their text, line numbers and stack depth stay as they were.
This module must not import from `__future__`: `compile` would pass that on to its callers.
"""

import ast
import builtins
import functools
import inspect
import itertools
import json
import os
import re
import sys
import threading
import types
import zlib
from collections import Counter
from contextlib import suppress
from typing import Any, Callable, Dict, List, Optional, Set, Tuple

NAME = "_greenbump_"
SAMPLES = 12  # of one call or function in one test
RESULTS = 4  # of one expression in one test
ITEMS = 25
KINDS = ("steps", "values", "results", "calls", "functions")
STORES = (list, tuple, dict)
MOCK = "<mock>"
PRINTABLE = ("datetime", "decimal", "fractions", "pathlib", "uuid")
_compile, _dumps = compile, json.JSONEncoder().encode

_events: List[str] = []
_counts: "Counter[Tuple[str, str]]" = Counter()
_callees: Dict[str, Any] = {}
_awaited: Dict[Any, Set[str]] = {}
_stores: List[List[str]] = []
_watches: "List[Watch]" = []


def keys_of(path: str, tree: ast.AST) -> Dict[ast.AST, str]:
    """Names nodes by type and rank, which unlike positions are the same on every Python."""
    keys: Dict[ast.AST, str] = {}
    ranks: "Counter[str]" = Counter()
    stack = [tree]
    while stack:
        node = stack.pop()
        kind = type(node).__name__
        ranks[kind] += 1
        keys[node] = f"{path}:{kind}{ranks[kind]}"
        stack.extend(reversed(list(ast.iter_child_nodes(node))))
    return keys


def start(wanted: Dict[str, Dict[str, List[str]]], stores: List[List[str]]) -> None:
    """`wanted` gives the keys of each kind, by file. `stores` are the library's lists and dicts, as module and name."""

    def compile_observed(source: Any, filename: Any, mode: str, flags: int = 0, *rest: Any, **options: Any) -> Any:
        path = os.path.realpath(filename)[len("/src/") :] if isinstance(filename, (str, os.PathLike)) else ""
        if path in wanted and mode == "exec" and isinstance(source, (str, bytes)):
            # pytest parses a test file first, and compiles it once it has rewritten the assertions.
            parses = flags & ast.PyCF_ONLY_AST
            if not parses or sys._getframe(2).f_globals.get("__name__") == "_pytest.assertion.rewrite":
                tree = _compile(source, filename, mode, ast.PyCF_ONLY_AST)
                source = ast.fix_missing_locations(Rewriter(keys_of(path, tree), wanted[path]).visit(tree))
        return _compile(source, filename, mode, flags, *rest, **options)

    _stores.extend(stores)
    sys.dont_write_bytecode = True
    vars(builtins).update({NAME: sys.modules[__name__], "compile": compile_observed})


def drain() -> List[str]:
    events = _events[:]
    del _events[: len(events)]
    _counts.clear()
    return events


class Rewriter(ast.NodeTransformer):
    def __init__(self, keys: Dict[ast.AST, str], wanted: Dict[str, List[str]]) -> None:
        self.keys = keys
        self.wanted = {kind: set(wanted.get(kind, ())) for kind in KINDS}
        self.watching = False

    def visit(self, node: Any) -> Any:
        key, outer = self.keys[node], self.watching
        if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)):
            self.watching = key in self.wanted["functions"]
        self.generic_visit(node)
        if self.watching and isinstance(node, (ast.Return, ast.Yield)) and node.value:
            node.value = _call(NAME + "watch", "gives", node.value)
        self.watching = outer
        if key in self.wanted["functions"]:
            self._watch(node, key)
        if key in self.wanted["calls"]:
            node.func = _call(NAME, "callee", ast.Constant(key), node.func)
            node.args = [ast.Starred(_call(NAME, "positional", ast.Constant(key), *node.args), ast.Load())]
            keywords = _call(NAME, "keywords", ast.Constant(key))
            keywords.keywords, node.keywords = node.keywords, [ast.keyword(None, keywords)]
        for kind, recorder in (("results", "result"), ("values", "value")):
            if key in self.wanted[kind]:
                node = ast.copy_location(_call(NAME, recorder, ast.Constant(key), node), node)
        return self._marked(node, key) if key in self.wanted["steps"] else node

    def _marked(self, node: Any, key: str) -> Any:
        """The mark is reached only if the statement, or a block's header, raised nothing."""
        mark = ast.Expr(_call(NAME, "ran", ast.Constant(key)))
        field = "value" if isinstance(node, ast.Return) else "test" if isinstance(node, (ast.If, ast.While)) else ""
        field = field or next((name for name in ("exc", "iter", "subject") if hasattr(node, name)), "")
        if field and getattr(node, field):
            setattr(node, field, _call(NAME, "ran", ast.Constant(key), getattr(node, field)))
        elif field or isinstance(node, (ast.Break, ast.Continue)) or hasattr(node, "handlers"):
            return [mark, node]
        elif hasattr(node, "body") and not hasattr(node, "decorator_list"):
            node.body.insert(0, mark)
        else:
            return [node, mark]
        return node

    def _watch(self, function: Any, key: str) -> None:
        names = [node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)]
        watch = _call(NAME, "Watch", ast.Constant(key))
        watch.keywords = [ast.keyword(name, ast.Name(name, ast.Load())) for name in names]
        first = 0 if ast.get_docstring(function) is None else 1
        item = ast.withitem(watch, ast.Name(NAME + "watch", ast.Store()))
        function.body[first:] = [ast.With([item], function.body[first:] or [ast.Pass()])]


def _call(owner: str, name: str, *arguments: Any) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Name(owner, ast.Load()), name, ast.Load()), list(arguments), [])


def _record(kind: str, key: str, limit: int, details: Callable[[], object]) -> None:
    _counts[kind, key] += 1
    if _counts[kind, key] <= limit:
        with suppress(Exception):
            _events.append(_dumps([kind, key, details()]))


def ran(key: str, result: Any = None) -> Any:
    _record("ran", key, 1, dict)
    return result


def value(key: str, result: Any) -> Any:
    function = _function_in(result)
    is_library = bool(function and function.__code__.co_filename.startswith("/venv/"))
    _record("value", key, 2, lambda: {"lineage": lineage(result), "callable": is_library})
    if function and is_library:
        _awaited.setdefault(function.__code__, set()).add(key)
        threading.setprofile(_on_call)
        sys.setprofile(_on_call)
    return result


def result(key: str, thing: Any) -> Any:
    _record("result", key, RESULTS, lambda: {"is": summary(thing)})
    if key in _callees and not issubclass(type(_callees[key][0]), type):
        _follow(thing, is_new=True)
    return thing


def _on_call(frame: Any, event: str, argument: object) -> None:
    """On only while a library function that was handed around has yet to be called."""
    if event == "call":
        for key in _awaited.pop(frame.f_code, ()):
            _record("entered", key, 1, dict)
        if not _awaited:
            sys.setprofile(None)


def callee(key: str, function: Any) -> Any:
    _callees[key] = function, ()
    if type(function) is types.MethodType:
        _follow(function.__self__, is_new=False)
    return function


def positional(key: str, /, *arguments: Any) -> Tuple[Any, ...]:
    _callees[key] = _callees[key][0], arguments
    return arguments


def keywords(key: str, /, **named: Any) -> Dict[str, Any]:
    _record("call", key, SAMPLES, lambda: _described(_callees[key][0], _callees[key][1], named))
    return named


def _described(function: Any, arguments: Tuple[Any, ...], named: Dict[str, Any]) -> Dict[str, Any]:
    """`given` holds each argument under its parameter, with its place in the call: an index or a keyword."""
    given = {str(slot): [slot, summary(each)] for slot, each in [*enumerate(arguments), *named.items()]}
    call: Dict[str, Any] = {"origin": origin(function), "given": given}
    with suppress(Exception):
        signature = inspect.signature(function)
        slots = signature.bind(*range(len(arguments)), **{name: name for name in named}).arguments
        declared = [p for p in signature.parameters.values() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        for parameter in declared:
            if parameter.name in slots:
                given[parameter.name] = given.pop(str(slots[parameter.name]))
        call["parameters"] = [p.name for p in declared]
        call["defaults"] = {p.name: summary(p.default, 1) for p in declared if p.default is not p.empty}
        code = inspect.unwrap(
            inspect.getattr_static(function, "__init__") if isinstance(function, type) else function
        ).__code__
        call["definition"] = [code.co_filename, code.co_firstlineno]
    return call


class Watch:
    """What one call of a function took, gave, and left in its arguments and in the library's lists and dicts."""

    def __init__(self, key: str, /, **arguments: Any) -> None:
        self.key = key
        self.arguments = arguments
        self.is_sample = _counts["outcome", key] < SAMPLES
        self.took = summary(arguments) if self.is_sample else None
        self.gave: List[Any] = []
        self.sizes: Dict[Tuple[int, str], Tuple[Dict[str, Any], int]] = {}

    def __enter__(self) -> "Watch":
        if self.is_sample:
            _watches.append(self)
            for module, name in _stores:
                self.follow(getattr(sys.modules.get(module), "__dict__", {}), name, is_new=False)
        return self

    def follow(self, fields: Dict[str, Any], name: str, is_new: bool) -> None:
        if type(fields.get(name)) in STORES and not name.startswith("_") and len(self.sizes) < ITEMS**2:
            self.sizes.setdefault((id(fields), name), (fields, 0 if is_new else len(fields[name])))

    def traces(self) -> Dict[str, List[Any]]:
        """The entries that each list and dict gained, by its name."""
        traces: Dict[str, List[Any]] = {}
        for (_, name), (fields, size) in self.sizes.items():
            store = fields[name] if type(fields.get(name)) in STORES else ()
            entries = itertools.islice(store.items() if type(store) is dict else store, size, size + ITEMS)
            traces.setdefault(name, []).extend(summary(each, 3) for each in entries)
        return traces

    def gives(self, result: Any) -> Any:
        if self.is_sample and len(self.gave) < ITEMS:
            self.gave.append(summary(result))
        return result

    def __exit__(self, kind: Optional[type], error: object, traceback: object) -> None:
        def outcome() -> Dict[str, Any]:
            raised = [kind.__name__, origin(kind)] if kind and kind is not GeneratorExit else None
            left, traces = summary(self.arguments), self.traces()
            return {"took": self.took, "gave": self.gave, "raised": raised, "left": left, "traces": traces}

        if self.is_sample:
            _watches.remove(self)
            _record("outcome", self.key, SAMPLES, outcome)


def _follow(thing: Any, is_new: bool) -> None:
    """Has the running functions look at what happens to an object of a dependency."""
    with suppress(Exception):
        if _watches and origin(type(thing)).startswith("/venv/"):
            fields = object.__getattribute__(thing, "__dict__")
            for watch, name in itertools.product(_watches, fields):
                watch.follow(fields, name, is_new)


def _function_in(thing: Any) -> Optional[types.FunctionType]:
    while type(thing) in (functools.partial, types.MethodType):
        thing = thing.func if type(thing) is functools.partial else thing.__func__
    return thing if type(thing) is types.FunctionType else None


def origin(thing: Any) -> str:
    """The file that defines it. Only types are asked, since an attribute of a lazy object may do anything."""
    kind, function = type(thing), _function_in(thing)
    if kind is types.SimpleNamespace or any(base.__module__.endswith("mock") for base in kind.__mro__):
        return MOCK
    if function and "assert_called" in vars(function):
        return MOCK
    if function and function.__code__.co_filename.startswith(("/src/", "/venv/")):
        return os.path.normpath(function.__code__.co_filename)
    if issubclass(kind, types.ModuleType):
        return str(vars(thing).get("__file__", ""))
    has_own_home = issubclass(kind, (type, types.BuiltinFunctionType, type(functools.lru_cache()(len))))
    home = function or (thing if has_own_home else kind)
    name = home.__module__ or type(getattr(home, "__self__", None)).__module__
    return str(getattr(sys.modules.get(name), "__dict__", {}).get("__file__") or "")


def lineage(thing: Any) -> List[str]:
    """The files that may give it its attributes. Built-in types have none."""
    kind = type(thing)
    classes = thing.__thisclass__.__mro__[1:] if kind is super else (thing if issubclass(kind, type) else kind).__mro__
    return sorted({origin(thing), *(origin(each) for each in classes)} - {""})


def summary(thing: Any, depth: int = 4) -> Any:
    """Plain data as JSON. Any other object shows its class and its fields, a library's only the plain ones."""
    with suppress(Exception):
        return _summary(thing, type(thing), depth)
    return {"object": "", "origin": ""}


def _summary(thing: Any, kind: type, depth: int) -> Any:
    if thing is None or kind in (bool, int, float):
        return thing
    if kind is str:
        text = re.sub(r"0x[0-9a-f]{8,}", "0x", thing)
        return text if len(text) < 300 else f"{text[:200]}...{zlib.crc32(text.encode(errors='replace'))}"
    if kind is bytes or kind.__module__.partition(".")[0] in PRINTABLE:
        return {"text": summary(repr(thing))}
    if depth and issubclass(kind, dict):
        pairs = itertools.islice(dict.items(thing), ITEMS)
        return {"items": {str(summary(name, 0)): summary(each, depth - 1) for name, each in pairs}}
    if depth and (kind in (list, set, frozenset) or issubclass(kind, tuple)):
        items = [summary(each, depth - 1) for each in itertools.islice(thing, ITEMS)]
        items += [f"of {len(thing)}"] * (len(thing) > ITEMS)
        return sorted(items, key=repr) if kind in (set, frozenset) else items
    described = {"object": kind.__name__, "origin": origin(kind)}
    is_own = described["origin"].startswith("/src/")
    if depth and kind.__dictoffset__ and (is_own or described["origin"].startswith("/venv/")):
        fields = object.__getattribute__(thing, "__dict__")
        return {**described, "fields": summary(dict(fields), depth if is_own else 1)["items"]}
    return described
