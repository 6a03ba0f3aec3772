"""Reads one side of a fix: which parts of an expression are the library's, and what its value is made from."""

import ast
import builtins
from functools import cached_property
from typing import Any, Literal, NamedTuple

from worker.impact.source.modules import FunctionNode, Module, last_name
from worker.proof.fix import Fix
from worker.proof.pairing.callees import Callee, callee_of
from worker.proof.runs.inside.observer import MOCK
from worker.proof.runs.observation import Observation
from worker.proof.source.access import Access, access, is_dict_call
from worker.proof.source.statements import Scope, Side, Step

BUILTIN_METHODS = {name for kind in (str, bytes, list, dict, set, int, float) for name in dir(kind)}
MAX_DEPTH = 8


class Leaf(NamedTuple):
    """One source of a value. A `result` is whatever a call or the library gives."""

    kind: Literal["variable", "member", "literal", "library", "outside", "result"]
    text: str = ""
    value: Any = None


Leaves = frozenset[Leaf]
RESULT = frozenset([Leaf("result")])


class Reading:
    """A *temporary* is a name that only this side has, so that its value can be read in its place."""

    def __init__(self, fix: Fix, side: Side, seen: Observation) -> None:
        self.fix = fix
        self.side = side
        self.seen = seen
        self.is_old = side is fix.old
        self.release = fix.old_release if self.is_old else fix.new_release
        self.other_release = fix.new_release if self.is_old else fix.old_release
        self.steps = fix.removed if self.is_old else fix.added
        self.shared_words: set[str] = set()  # that the other side uses as the library's
        pairs = [(each.old, each.new) if self.is_old else (each.new, each.old) for each in fix.revisions]
        self.counterparts = {own: other for own, other in pairs if own}
        self._known: dict[tuple[ast.AST | None, int], Leaves] = {}
        self._callbacks: dict[Scope, bool] = {}
        self._scopes = {scope.node: scope for scope in self.counterparts}

    def is_library(self, step: Step, node: ast.AST) -> bool:
        """Whether the last name of a reference, an access or a call belongs to the library."""
        if dotted := step.dotted(node):
            return self.fix.is_library(dotted)
        if found := access(node):
            return self._is_library_member(step, found, isinstance(node, ast.Attribute))
        if isinstance(node, ast.Call):
            origins = (str(each.get("origin")) for each in self.seen.seen("call", node))
            return self.is_library(step, node.func) or any(map(self.release.holds, origins))
        return False

    def is_from_library(self, step: Step, node: ast.AST, depth: int = 0) -> bool:
        """Whether the value is one that the library gave, or a part of one."""
        if depth > MAX_DEPTH:
            return False
        if isinstance(node, ast.Name) and not step.dotted(node):
            module = step.scope.module
            sources = [_source_of(module, binding) for binding in module.bindings(node)]
            return any(self.is_from_library(step, each, depth + 1) for each in sources if each)
        inner = node.func if isinstance(node, ast.Call) else getattr(node, "value", None)
        if self.is_library(step, node):
            return True
        return isinstance(inner, ast.AST) and self.is_from_library(step, inner, depth + 1)

    def is_hook(self, scope: Scope) -> bool:
        """Whether the library decides this function's parameters: it is handed it, or calls it on a subclass."""
        if not isinstance(scope.node, FunctionNode):
            return False
        header = scope.steps[0]
        if self._is_callback(scope):
            return True
        decorated = any(self.is_library(header, each) for each in scope.node.decorator_list)
        return decorated or (
            scope.own_name in self.release and self.extends_library(scope, scope.node) and scope.own_name != "__init__"
        )

    def extends_library(self, scope: Scope, node: ast.AST) -> bool:
        classes = [each for each in (node, *scope.module.ancestors(node)) if isinstance(each, ast.ClassDef)]
        return any(self.side.inherits(scope.module, each, self.fix.is_library) for each in classes)

    def is_helper(self, scope: Scope) -> bool:
        """A plain function that only this side has, and that its edited statements call."""
        return self._helpers.get(scope.own_name) is scope

    def temporary(self, step: Step, node: ast.AST) -> list[tuple[Step, ast.AST]] | None:
        """Where the value comes from, if the name or `self.name` is a temporary."""
        if isinstance(node, ast.Attribute) and last_name(node.value) == "self":
            is_own = not (self.fix.new.reads if self.is_old else self.fix.old.defines)(node.attr)
            stores = [(each, target) for each, target in self._stores if getattr(target, "attr", "") == node.attr]
            return self._assigned(stores) if is_own else None
        if not isinstance(node, ast.Name) or step.dotted(node):
            return None
        module = step.scope.module
        bindings: list[ast.AST] = [node] if isinstance(node.ctx, ast.Store) else module.bindings(node)
        if bindings and isinstance(bindings[0], ast.alias):
            homes = self.side.names.definitions(module, bindings[0])
            module, bindings = homes[0].module if homes else module, [home.node for home in homes]
        if not bindings:
            return None
        home = module.scope(bindings[0])
        scope = self._scopes.get(home)
        other = self.counterparts.get(scope) if scope else None
        if isinstance(home, ast.ClassDef) or (
            other and other.binds(node.id) and not self._is_rewritten(other, node.id)
        ):
            return None
        if isinstance(bindings[0], ast.arg):
            return self._passed(scope, node.id) if scope and self.is_helper(scope) else None
        every = module.bound_in(home, node.id)
        if all(isinstance(module.parents[each], ast.withitem) for each in every):
            every = bindings  # each block has its own
        stores = [(each, target) for each, target in self._stores if target in every]
        return self._assigned(stores) if len(every) == 1 or not scope else None

    def forwarded(self, step: Step, node: ast.AST) -> list[tuple[Step, ast.keyword]] | None:
        """The keywords that its callers put into a helper's `**` parameter, if this is the one use of it."""
        scope = step.scope
        if not (isinstance(node, ast.Name) and isinstance(scope.node, FunctionNode) and self.is_helper(scope)):
            return None
        uses = [each for each in ast.walk(scope.node) if isinstance(each, ast.Name) and each.id == node.id]
        if not scope.node.args.kwarg or scope.node.args.kwarg.arg != node.id or len(uses) > 1:
            return None
        calls = self._calls_of(scope.own_name)
        return [(caller, each) for caller, call in calls for each in call.keywords if each.arg not in scope.parameters]

    def leaves(self, step: Step, node: ast.AST | None, depth: int = 0) -> Leaves:
        if (node, depth) not in self._known:
            self._known[node, depth] = self._leaves(step, node, depth)
        return self._known[node, depth]

    def _leaves(self, step: Step, node: ast.AST | None, depth: int) -> Leaves:
        def of(*nodes: ast.AST) -> Leaves:
            return frozenset(leaf for each in nodes for leaf in self.leaves(step, each, depth))

        def expanded(sources: list[tuple[Step, ast.AST]]) -> Leaves:
            return frozenset(leaf for each in sources for leaf in self.leaves(*each, depth + 1))

        if node is None or depth > MAX_DEPTH:
            return frozenset()
        if isinstance(node, ast.Constant):
            return frozenset([Leaf("literal", repr(node.value), node.value)])
        if dotted := step.dotted(node):
            return frozenset([Leaf("library" if self.fix.is_library(dotted) else "outside", dotted.rpartition(".")[2])])
        if (sources := self.temporary(step, node)) is not None:
            return expanded(sources)
        if isinstance(node, ast.Name):
            return self._name_leaves(step, node)
        if found := access(node):
            is_free = found.word in self.shared_words or self.is_library(step, node)
            return of(found.receiver) | (RESULT if is_free else {Leaf("member", found.word)})
        if is_dict_call(node):
            return of(*getattr(node, "keywords", []))
        if isinstance(node, ast.Call):
            # Constants and the callee's name are compared with the call itself.
            inner = of(*node.args, *node.keywords)
            if helper := self.helper_called(node):
                inner |= expanded([(each, each.node) for each in helper.steps if isinstance(each.node, ast.Return)])
            if isinstance(node.func, ast.Attribute):
                inner |= of(node.func.value)
            elif isinstance(node.func, ast.Name) and not helper:
                inner |= of(node.func)
            return RESULT | {leaf for leaf in inner if leaf.kind in ("variable", "member")}
        if isinstance(node, ast.Subscript):
            is_item = isinstance(node.slice, ast.Constant | ast.Name) and self.is_from_library(step, node)
            if is_item or of(node.value) >= RESULT:
                return of(node.value) | RESULT | (of(node.slice) if isinstance(node.slice, ast.Name) else set())
        return of(*(node.values if isinstance(node, ast.Dict) else ast.iter_child_nodes(node)))

    def helper_called(self, call: ast.Call) -> Scope | None:
        return self._helpers.get(last_name(call))

    def callee(self, step: Step, call: ast.AST) -> Callee | None:
        return callee_of(step, call, self.seen, self.release)

    def words(self, step: Step) -> dict[str, ast.AST]:
        """The last name of each reference to the library, and of each access to one of its objects."""
        words = {}
        for node in step.nodes:
            found = access(node)
            if (found or isinstance(node, ast.Name)) and self.is_library(step, node):
                words[found.word if found else step.dotted(node).rpartition(".")[2]] = node
        return words

    def _is_rewritten(self, scope: Scope, name: str) -> bool:
        """A module's constant that only edited statements set and use, so that it may take another form."""
        if scope.name or not name.isupper() or len(list(self.fix.new.modules_with(name))) > 1:
            return False
        kept = (new for _, new in self.fix.kept if name.encode() in new.source)
        return not any(kept) and sum(last_name(node) == name for step in self.fix.added for node in step.nodes) > 1

    def _is_callback(self, scope: Scope) -> bool:
        """Its own file does nothing with it but hand it to the library."""
        if scope not in self._callbacks:
            uses = [
                (step, node)
                for step in self.side.steps(scope.module.path)
                if scope.own_name.encode() in step.source
                for node in step.evaluated
                if not isinstance(node, ast.Call) and last_name(node) == scope.own_name
            ]
            self._callbacks[scope] = bool(uses) and all(self._is_handed_to_library(*use) for use in uses)
        return self._callbacks[scope]

    def _is_handed_to_library(self, step: Step, node: ast.AST) -> bool:
        holder = step.parent(node)
        call = step.parent(holder) if isinstance(holder, ast.keyword) else holder
        return isinstance(call, ast.Call) and node is not call.func and self.is_library(step, call)

    def _name_leaves(self, step: Step, name: ast.Name) -> Leaves:
        bindings = step.scope.module.bindings(name) if isinstance(name.ctx, ast.Load) else [name]
        if not bindings and hasattr(builtins, name.id):
            return frozenset([Leaf("outside", name.id)])
        other = self.counterparts.get(step.scope)
        if other and name.id in step.scope.parameters and name.id not in other.parameters and self.is_hook(step.scope):
            return RESULT
        return frozenset([Leaf("variable", name.id)])

    def _is_library_member(self, step: Step, found: Access, is_attribute: bool) -> bool:
        sightings = self.seen.seen("value", found.receiver)
        lineage = {file for each in sightings for file in each.get("lineage", ()) if file != MOCK}
        is_its_object = any(map(self.release.holds, lineage))
        if is_its_object and not any(file.startswith("/src/") for file in lineage):
            return found.word not in BUILTIN_METHODS or found.word in self.release
        if found.word not in self.release:
            return False
        is_own_word = self.side.defines(found.word) and found.word in self.other_release
        if is_its_object:
            return not is_own_word or any(found.word in pair for pair in self.fix.equivalents)
        if lineage or (is_attribute and found.word in BUILTIN_METHODS):
            return False
        if is_attribute and not is_own_word and not sightings:
            return True  # no test ran it, so the word is all that there is to go by
        return found.word not in self.other_release or self.is_from_library(step, found.receiver)

    @cached_property
    def _helpers(self) -> dict[str, Scope]:
        lone = (scope for scope, other in self.counterparts.items() if not other)
        plain = (scope for scope in lone if isinstance(scope.node, FunctionNode) and not scope.node.decorator_list)
        return {scope.own_name: scope for scope in plain if self._calls_of(scope.own_name)}

    @cached_property
    def _stores(self) -> list[tuple[Step, ast.AST]]:
        return [(step, target) for step in self.steps for target in step.targets]

    def _assigned(self, stores: list[tuple[Step, ast.AST]]) -> list[tuple[Step, ast.AST]] | None:
        if len(stores) != 1:
            return None
        step, target = stores[0]
        source = _source_of(step.scope.module, target)
        return [(step, source)] if source else None

    def _calls_of(self, name: str) -> list[tuple[Step, ast.Call]]:
        calls = ((step, node) for step in self.steps for node in step.nodes if isinstance(node, ast.Call))
        return [(step, call) for step, call in calls if last_name(call) == name and step.scope.own_name != name]

    def _passed(self, helper: Scope, parameter: str) -> list[tuple[Step, ast.AST]] | None:
        names = [name for name in helper.parameters if name not in ("self", "cls")]
        passed: list[tuple[Step, ast.AST]] = []
        for step, call in self._calls_of(helper.own_name):
            given = dict(zip(names, call.args, strict=False))
            given |= {each.arg: each.value for each in call.keywords if each.arg}
            passed += [(step, given[parameter])] if parameter in given else []
        return passed or None


def _source_of(module: Module, target: ast.AST) -> ast.AST | None:
    """What is assigned to the target, looped over or entered."""
    holder = next(each for each in module.ancestors(target) if not isinstance(each, ast.Tuple | ast.List | ast.Starred))
    return next(filter(None, (getattr(holder, name, None) for name in ("value", "iter", "context_expr"))), None)
