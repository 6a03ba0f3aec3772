"""Why a use that the new release refuses may still never fail."""

import ast
import builtins
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise

from worker.impact.libraries import Libraries
from worker.impact.probe import Probe
from worker.impact.rulings.conditions import Conditions, Outcome
from worker.impact.source.flow import Flow
from worker.impact.source.imports import module_parts
from worker.impact.source.modules import FunctionNode, Module, last_name, spelling, string
from worker.impact.source.uses import Use
from worker.impact.source.values import Located, refs

BROAD = {"Exception", "BaseException"}
IMPORT_ERRORS = {"ImportError", "ModuleNotFoundError"}
FALLBACK_ERRORS = {*IMPORT_ERRORS, "AttributeError", "TypeError"}
EXPECTING = ("suppress", "raises", "assertRaises", "assertRaisesRegex")
MAX_DEPTH = 3

CAUGHT = "The error is caught."
FALLBACK = "It is a fallback that does not run."
CHECKED = "A version or feature check guards it."
NARROWED = "A test of its type may keep the library's object from this line."
TYPED = "Only type checkers read it."


class Guards:
    """`failing` are the nodes that the new release refuses, guarded or not."""

    def __init__(self, flow: Flow, libraries: Libraries, probe: Probe, failing: Collection[Located]) -> None:
        self._flow = flow
        self._libraries = libraries
        enclosing = {each for module, node in failing for each in (node, *module.ancestors(node))}
        self._conditions = Conditions(flow, libraries, probe, enclosing)

    def of(self, module: Module, node: ast.AST, error: str, name: str = "", depth: int = 0) -> str:
        """A sentence, or "" if nothing guards it. `error` names the exception's class, `name` what is missing."""
        child, is_deferred = node, False
        for parent in module.ancestors(node):
            if reason := self._by_condition(module, parent, child, name) or _by_annotation(module, parent, child):
                return reason
            if not is_deferred and (reason := self._by_handler(module, parent, child, node, error)):
                return reason
            if isinstance(parent, FunctionNode | ast.ClassDef) and self._is_skipped(module, parent.decorator_list):
                return CHECKED
            if isinstance(parent, FunctionNode) and isinstance(child, ast.stmt):
                if reason := self._of_all(self._references(parent), error, name, depth):
                    return reason
                is_deferred = True
            child = parent
        return self._of_all(self._importers(module), "" if is_deferred else error, name, depth)

    def by_type(self, use: Use) -> str:
        """A variable may hold several things, of which `isinstance` lets only some through."""
        written = spelling(use.node.func if isinstance(use.node, ast.Call) else use.node)
        chain = [use.node, *use.module.ancestors(use.node)] if len(use.values) > 1 else []
        for child, parent in pairwise(chain):
            for test, branch in _conditions(use.module, parent, child):
                for call, holds in _type_tests(test, branch):
                    if f"{written}.".startswith(f"{spelling(call.args[0])}."):
                        is_libraries = self._uses_library(use.module, call.args[1:])
                        if holds != is_libraries:
                            return NARROWED
        return ""

    def _of_all(self, places: Iterator[Located], error: str, name: str, depth: int) -> str:
        """A function or module is guarded if every way into it is. To catch its error is not enough."""
        reason = ""
        for module, node in places if depth < MAX_DEPTH else ():
            handlers = getattr(module.parents[module.statement(node)], "handlers", [])
            has_other_import = any(isinstance(each.body[0], ast.Import | ast.ImportFrom) for each in handlers)
            reason = self.of(module, node, error if has_other_import else "", name, depth + 1)
            if reason in ("", TYPED):
                return ""
        return reason

    def _references(self, function: FunctionNode) -> Iterator[Located]:
        if function.name.startswith("_") and not function.name.endswith("__") and not function.decorator_list:
            for module in self._flow.modules:
                if function.name.encode() in module.source:
                    nodes: list[ast.AST] = [*module.nodes(ast.Name), *module.nodes(ast.Attribute)]
                    yield from (Located(module, node) for node in nodes if last_name(node) == function.name)

    def _importers(self, imported: Module) -> Iterator[Located]:
        name = module_parts(imported.path)[-1]
        for module in self._flow.modules:
            for alias in module.nodes(ast.alias) if module is not imported and name.encode() in module.source else ():
                if name in f"{getattr(module.parents[alias], 'module', '')}.{alias.name}".split("."):
                    yield Located(module, alias)

    def _by_condition(self, module: Module, parent: ast.AST, child: ast.AST, name: str) -> str:
        for test, branch in _conditions(module, parent, child):
            if branch and last_name(test) in ("TYPE_CHECKING", "MYPY"):
                return TYPED
            is_tested = any(
                isinstance(each, ast.Call)
                and last_name(each) in ("hasattr", "getattr")
                and name in map(string, each.args)
                for each in ast.walk(test)
            )
            if is_tested or self._conditions.outcome(module, test).may_rule_out(branch):
                return CHECKED
        return ""

    def _is_skipped(self, module: Module, decorators: list[ast.expr]) -> bool:
        for decorator in decorators:
            if isinstance(decorator, ast.Call) and decorator.args and "skip" in last_name(decorator):
                runs_if = last_name(decorator) == "skipUnless"
                if self._conditions.outcome(module, decorator.args[0]).may_rule_out(runs_if):
                    return True
        return False

    def _by_handler(self, module: Module, parent: ast.AST, child: ast.AST, node: ast.AST, error: str) -> str:
        if isinstance(parent, ast.With) and child in parent.body:
            calls = [item.context_expr for item in parent.items if last_name(item.context_expr) in EXPECTING]
            named = {name for call in calls for each in getattr(call, "args", []) for name in _caught(each)}
            is_caught = named & _ancestry(error) or (error and named & BROAD and _is_a_look(module, node))
            return CAUGHT if is_caught else ""
        if not isinstance(parent, ast.Try):
            return ""
        if child in parent.body:
            return CAUGHT if error and any(self._recovers(module, h, node, error) for h in parent.handlers) else ""
        body_fails = self._conditions.succeeds(module, parent) == Outcome.FAILS
        if isinstance(child, ast.ExceptHandler):
            imports = any(isinstance(each, ast.Import | ast.ImportFrom) for each in parent.body)
            uses_library = imports or self._uses_library(module, parent.body)
            expected = IMPORT_ERRORS | (FALLBACK_ERRORS if uses_library else set()) | (BROAD if imports else set())
            is_in_type = child.type in (node, *module.ancestors(node))
            return FALLBACK if _caught(child.type) & expected and not body_fails and not is_in_type else ""
        return FALLBACK if child in parent.orelse and body_fails else ""

    def _recovers(self, module: Module, handler: ast.ExceptHandler, node: ast.AST, error: str) -> bool:
        """`except Exception` around real work only hides that the work now always fails."""
        last = handler.body[-1]
        if isinstance(last, ast.Raise) or (isinstance(last, ast.Expr) and last_name(last.value) == "exit"):
            return False
        caught = _caught(handler.type)
        if caught & _ancestry(error):
            return True
        return bool(caught & BROAD) and (_is_a_look(module, node) or self._uses_library(module, handler.body))

    def _uses_library(self, module: Module, statements: Sequence[ast.AST]) -> bool:
        nodes = (each for statement in statements for each in ast.walk(statement))
        named = (each for each in nodes if isinstance(each, ast.Name | ast.Attribute | ast.alias))
        tops = {ref.top for each in named for ref in refs(self._flow.values(module, each))}
        return not tops.isdisjoint(self._libraries.changed_tops)


def _conditions(module: Module, parent: ast.AST, child: ast.AST) -> Iterator[tuple[ast.expr, bool]]:
    """Each test that stands between parent and child, with the answer that leads to the child."""
    if isinstance(parent, ast.If) and child is not parent.test:
        yield parent.test, child in parent.body
    elif isinstance(parent, ast.IfExp) and child is not parent.test:
        yield parent.test, child is parent.body
    elif isinstance(parent, ast.Match) and isinstance(child, ast.match_case):
        if isinstance(child.pattern, ast.MatchValue):
            yield ast.Compare(parent.subject, [ast.Eq()], [child.pattern.value]), True
    elif isinstance(parent, ast.BoolOp) and isinstance(child, ast.expr):
        yield from ((each, isinstance(parent.op, ast.And)) for each in parent.values[: parent.values.index(child)])
    for statement in module.block(child):
        if statement is child:
            break
        if isinstance(statement, ast.If):
            last = statement.body[-1]
            if isinstance(last, ast.Return | ast.Continue | ast.Break) or (
                isinstance(last, ast.Expr) and last_name(last.value) in ("skip", "skipTest")
            ):
                yield statement.test, False


def _type_tests(test: ast.expr, holds: bool) -> Iterator[tuple[ast.Call, bool]]:
    if isinstance(test, ast.UnaryOp):
        yield from _type_tests(test.operand, not holds)
    elif isinstance(test, ast.BoolOp):
        for each in test.values:
            yield from _type_tests(each, holds)
    elif isinstance(test, ast.Call) and test.args and last_name(test) in ("isinstance", "issubclass"):
        yield test, holds


def _by_annotation(module: Module, parent: ast.AST, child: ast.AST) -> str:
    if child not in (getattr(parent, "annotation", None), getattr(parent, "returns", None)):
        return ""
    is_local = isinstance(parent, ast.AnnAssign) and isinstance(module.scope(parent), FunctionNode)
    futures = [node for node in module.nodes(ast.ImportFrom) if node.module == "__future__"]
    return TYPED if is_local or any(a.name == "annotations" for node in futures for a in node.names) else ""


def _is_a_look(module: Module, node: ast.AST) -> bool:
    """An import, or a statement that only fetches a value."""
    statement = module.statement(node)
    return isinstance(statement, ast.Import | ast.ImportFrom) or not any(
        isinstance(each, ast.Call) and last_name(each) not in ("import_module", "getattr", "str")
        for each in ast.walk(statement)
    )


def _caught(kinds: ast.AST | None) -> set[str]:
    if kinds is None:
        return BROAD
    return {last_name(each) for each in (kinds.elts if isinstance(kinds, ast.Tuple) else [kinds])}


def _ancestry(error: str) -> set[str]:
    bases = getattr(getattr(builtins, error, None), "__mro__", ())
    return {error, *(base.__name__ for base in bases)} - BROAD - {""}
