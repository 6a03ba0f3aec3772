"""Whether a condition asks which release is installed, and what the answer now is."""

import ast
import operator
import re
import sys
from collections.abc import Callable, Container, Iterator
from enum import Enum

from worker.impact.libraries import Libraries
from worker.impact.probe import Probe
from worker.impact.source.flow import Flow
from worker.impact.source.modules import Module, last_name, string
from worker.impact.source.uses import Question
from worker.impact.source.values import Function, Located, Ref, refs

MAX_DEPTH = 5
OWN_VERSION = re.compile(r"_*version(_info|_tuple)?_*", re.IGNORECASE)
VERSION_LIKE = re.compile(r"(?i:version)|(^|_)(V|PY|GE_|GTE_|LT_)\d|\d_PLUS$|^HAS_")
ASKS_BY_NAME = ("version", "get_distribution", "distribution", "require")
INSPECTORS = ("hasattr", "getattr", "dir", "vars", "signature", "getfullargspec")
COMPARISONS: dict[type, Callable[[tuple[int, ...], tuple[int, ...]], bool]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}


class Outcome(Enum):
    ORDINARY = "it has nothing to do with releases"
    HOLDS = "it is true of what is installed"
    FAILS = "it is false of what is installed"
    UNDECIDED = "it depends on what is installed, in a way that we cannot work out"

    @property
    def opposite(self) -> "Outcome":
        return {Outcome.HOLDS: Outcome.FAILS, Outcome.FAILS: Outcome.HOLDS}.get(self, self)

    def may_rule_out(self, branch: bool) -> bool:
        return self in (Outcome.UNDECIDED, Outcome.FAILS if branch else Outcome.HOLDS)


class Conditions:
    """`failing` holds the nodes that the new release refuses, and all that encloses them."""

    def __init__(self, flow: Flow, libraries: Libraries, probe: Probe, failing: Container[ast.AST]) -> None:
        self._flow = flow
        self._libraries = libraries
        self._probe = probe
        self._failing = failing

    def outcome(self, module: Module, test: ast.AST, depth: int = 0) -> Outcome:
        match test:
            case ast.UnaryOp(op=ast.Not()):
                return self.outcome(module, test.operand, depth).opposite
            case ast.BoolOp(op=ast.And()):
                return _all([self.outcome(module, each, depth) for each in test.values])
            case ast.BoolOp():
                return _all([self.outcome(module, each, depth).opposite for each in test.values]).opposite
            case ast.Compare(ops=[ast.Is() | ast.IsNot() as op], comparators=[ast.Constant(value=None)]):
                is_set = self.outcome(module, test.left, depth)
                return is_set if isinstance(op, ast.IsNot) else is_set.opposite
            case ast.Call(args=[holder, ast.Constant(value=str(name)), *_]) if _inspects(test):
                return self._has(module, holder, name)
            case ast.Name() | ast.Attribute() | ast.alias() if depth < MAX_DEPTH:
                bindings = self._flow.bindings(module, test)
                if len(bindings) > 1:
                    return self._flag(bindings, depth + 1)
                if meanings := self._meanings(module, test):
                    return self.outcome(*meanings[0], depth + 1)
        if (answer := self._compared(module, test)) is not None:
            return Outcome.HOLDS if answer else Outcome.FAILS
        asks = any(self._asks(*part) for part in self._parts(module, test))
        return Outcome.UNDECIDED if asks else Outcome.ORDINARY

    def _has(self, module: Module, holder: ast.AST, name: str) -> Outcome:
        """`hasattr` of a library's module or class. What an object has is more often a matter of data."""
        asked = [ref.then(name) for ref in refs(self._flow.values(module, holder)) if self._is_library(ref)]
        states = {self._probe.answers[q].state if (q := Question(ref)) in self._probe.answers else "" for ref in asked}
        if states in ({"present"}, {"absent"}) and (states == {"absent"} or all(ref.dotted for ref in asked)):
            return Outcome.HOLDS if states == {"present"} else Outcome.FAILS
        return Outcome.UNDECIDED if any(ref.dotted for ref in asked) or states == {"present"} else Outcome.ORDINARY

    def _flag(self, bindings: list[Located], depth: int) -> Outcome:
        """A name that is set one way or another, as `HAS_X` is beside an import that may fail."""
        runs = [self._runs(home, home.statement(binding), depth) for home, binding in bindings]
        if Outcome.UNDECIDED in runs or set(runs) == {Outcome.ORDINARY}:
            return Outcome.UNDECIDED if Outcome.UNDECIDED in runs else Outcome.ORDINARY
        live = [binding for binding, run in zip(bindings, runs, strict=True) if run != Outcome.FAILS]
        statement = live[-1].module.statement(live[-1].node) if live else None
        if isinstance(statement, ast.Assign | ast.AnnAssign) and isinstance(statement.value, ast.Constant):
            return Outcome.HOLDS if statement.value.value else Outcome.FAILS
        return Outcome.HOLDS if isinstance(statement, ast.Import | ast.ImportFrom) else Outcome.UNDECIDED

    def _runs(self, module: Module, statement: ast.AST, depth: int) -> Outcome:
        holder = module.parents[statement]
        if isinstance(holder, ast.If):
            outcome = self.outcome(module, holder.test, depth)
            return outcome if statement in holder.body else outcome.opposite
        if isinstance(holder, ast.ExceptHandler):
            return self.succeeds(module, module.parents[holder]).opposite
        return self.succeeds(module, holder)

    def succeeds(self, module: Module, attempt: ast.AST) -> Outcome:
        body = attempt.body if isinstance(attempt, ast.Try) else []
        if any(statement in self._failing for statement in body):
            return Outcome.FAILS
        aliases = [alias for each in body if isinstance(each, ast.Import | ast.ImportFrom) for alias in each.names]
        imported = [ref for alias in aliases for ref in refs(self._flow.values(module, alias))]
        if any(not self._is_library(ref) and ref.top not in sys.stdlib_module_names for ref in imported):
            return Outcome.FAILS
        if imported and all(map(self._is_library, imported)):
            return Outcome.HOLDS
        return Outcome.UNDECIDED if aliases else Outcome.ORDINARY

    def _meanings(self, module: Module, node: ast.AST) -> list[Located]:
        """The expressions and imports that a name of the repository, or a call of its function, stands for."""
        if isinstance(node, ast.Call):
            is_about_data = any(not isinstance(each, ast.Constant | ast.Tuple) for each in node.args)
            callees = () if is_about_data else self._flow.values(module, node.func)
            functions = [each for each in callees if isinstance(each, Function)]
            return [Located(f.module, value) for f in functions for value in f.module.returns.get(f.node, [])]
        meanings = []
        for home, binding in self._flow.bindings(module, node):
            statement = home.statement(binding)
            if isinstance(binding, ast.alias):
                meanings.append(Located(home, binding))
            elif isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
                meanings.append(Located(home, statement.value))
        return meanings

    def _parts(self, module: Module, node: ast.AST) -> Iterator[Located]:
        seen, layer = {node}, [Located(module, node)]
        for _ in range(MAX_DEPTH):
            parts = [Located(home, part) for home, each in layer for part in ast.walk(each)]
            yield from parts
            layer = [meaning for part in parts for meaning in self._meanings(*part) if meaning.node not in seen]
            seen.update(each.node for each in layer)

    def _asks(self, module: Module, node: ast.AST) -> bool:
        if isinstance(node, ast.Call):
            subjects = self._flow.values(module, node.args[0]) if node.args and _inspects(node) else ()
            is_search = last_name(node) == "find_spec" and any("." in (string(each) or "") for each in node.args)
            return is_search or any(map(self._is_library, refs(subjects))) or self._named_package(node) is not None
        if not isinstance(node, ast.Name | ast.Attribute | ast.alias):
            return False
        named = [ref for ref in refs(self._flow.values(module, node)) if ref.dotted and ref.steps]
        return any(VERSION_LIKE.search(ref.steps[-1]) for ref in named if self._is_library(ref) or ref.module == "sys")

    def _is_library(self, ref: Ref) -> bool:
        return ref.top in self._libraries.all_tops

    def _named_package(self, call: ast.Call) -> str | None:
        name = string(call.args[0]) if call.args else None
        asks = last_name(call) in ASKS_BY_NAME or "version" in last_name(call).lower()
        return self._libraries.package_named(name) if name and asks else None

    def _compared(self, module: Module, test: ast.AST) -> bool | None:
        match test:
            case ast.Compare(left=left, ops=[op], comparators=[right]) if type(op) in COMPARISONS:
                is_turned = not _numbers(right)
                subject, wanted = (right, _numbers(left)) if is_turned else (left, _numbers(right))
            case ast.Call(func=ast.Attribute(attr="startswith", value=subject), args=[prefix]):
                op, is_turned, wanted = ast.Eq(), False, _numbers(prefix)
            case _:
                return None
        installed = self._version(module, subject) if wanted else ()
        if not installed or (len(wanted) == 1 and wanted[0] > 50 * max(installed[0], 1)):  # packed, as in 20103
            return None
        cut = (installed + (0,) * len(wanted))[: len(wanted)]
        if cut == wanted and isinstance(test, ast.Compare) and (is_turned or not isinstance(op, ast.Lt | ast.GtE)):
            return None  # it matters how many digits the other side has
        return COMPARISONS[type(op)](*((wanted, cut) if is_turned else (cut, wanted)))

    def _version(self, module: Module, subject: ast.AST) -> tuple[int, ...]:
        """The installed version that an expression gives from its first digit on, if it is plainly that."""
        libraries, versions = self._libraries, set()
        for home, part in self._parts(module, subject):
            index = part.slice if isinstance(part, ast.Subscript) else None
            is_from_start = not index or _numbers(index) == (0,) or (isinstance(index, ast.Slice) and not index.lower)
            is_unpacked = isinstance(part, ast.Name) and any(
                isinstance(home.parents[binding], ast.Tuple) for binding in home.bindings(part)
            )
            if not is_from_start or is_unpacked or last_name(part) in ("minor", "micro", "patch"):
                return ()
            if isinstance(part, ast.Call) and (package := self._named_package(part)):
                versions.add(libraries.new.packages.get(package, ""))
            elif isinstance(part, ast.Name | ast.Attribute | ast.alias):
                for ref in refs(self._flow.values(home, part)):
                    top, _, rest = ref.dotted.partition(".")
                    if ref.dotted == "sys.version_info":
                        versions.add(libraries.new.python.version)
                    elif top != "packaging" and all(OWN_VERSION.fullmatch(step) for step in rest.split(".")):
                        versions.add(libraries.new.packages.get(libraries.owner(top) or "", ""))
        return _digits(versions.pop()) if len(versions) == 1 else ()


def _all(outcomes: list[Outcome]) -> Outcome:
    return next(
        each for each in (Outcome.FAILS, Outcome.UNDECIDED, Outcome.ORDINARY, Outcome.HOLDS) if each in outcomes
    )


def _inspects(node: ast.AST) -> bool:
    return (
        isinstance(node, ast.Call)
        and last_name(node) in INSPECTORS
        and (last_name(node), len(node.args)) != ("getattr", 2)
    )


def _numbers(node: ast.AST) -> tuple[int, ...]:
    """A version as it is written out: `2`, `(2, 1)`, `"2.1"` or `Version("2.1")`."""
    match node:
        case ast.Constant(value=int(number)):
            return (number,)
        case ast.Constant(value=str(text)):
            return _digits(text)
        case ast.Tuple(elts=items) | ast.List(elts=items) if all(len(_numbers(item)) == 1 for item in items):
            return tuple(_numbers(item)[0] for item in items)
        case ast.Call(args=[ast.Constant(value=str(text))]):
            return _digits(text)
    return ()


def _digits(version: str) -> tuple[int, ...]:
    found = re.match(r"\d{1,9}(\.\d{1,9})*", version)
    return tuple(map(int, found[0].split("."))) if found else ()
