"""Follows library objects through the repository's variables, attributes, parameters and return values."""

import ast
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from worker.impact.source.modules import FunctionNode, Module, last_name, string
from worker.impact.source.names import Names, dotted_string, merged, rivals
from worker.impact.source.project import Project
from worker.impact.source.values import (
    CALL,
    DERIVED,
    EACH,
    ENTER,
    INSTANCE,
    ITEM,
    MAX_STEPS,
    UNKNOWN,
    Class,
    Function,
    Instance,
    Located,
    Place,
    Ref,
    Value,
    Values,
)

PROPERTY = re.compile(r"property|reify")
PLAIN_DECORATORS = re.compile(r"property|reify|staticmethod|classmethod|cache|abstractmethod|override")
EMPTY_BASES = {"builtins.object", "typing.Generic", "typing.Protocol", "abc.ABC"}
IMPORTERS = {"importlib.import_module", "pytest.importorskip"}
QUOTED_NAME = re.compile(r"(?:Optional\[)?([\w.]+)\]?(?: \| None)?")


class Caller(NamedTuple):
    module: Module
    call: ast.Call
    bound: bool


class Flow(Names):
    """Knows the calls made in `paths`, and in the files whose functions those call."""

    def __init__(self, project: Project, paths: Iterable[str]) -> None:
        super().__init__(project)
        self.callers: dict[ast.AST, list[Caller]] = {}
        self._stores: dict[tuple[ast.AST, str], list[ast.AST]] = defaultdict(list)  # `self.x = ...`, by class and name
        self._indexed: set[Module] = set()
        self.modules = [module for path in sorted(paths) if (module := project.module(path))]
        callers: dict[ast.AST, list[Caller]] = defaultdict(list)
        seen = set(self.modules)
        for module in self.modules:
            for call in module.nodes(ast.Call):
                for function in self.callees(module, call):
                    callers[function.node].append(Caller(module, call, function.bound))
                    if function.module not in seen and (call.args or call.keywords):
                        seen.add(function.module)
                        self.modules.append(function.module)
        self.callers = callers
        self._known.clear()

    def callees(self, module: Module, call: ast.Call) -> list[Function]:
        """The repository's own functions that a call may run."""
        values = merged(
            self.attribute(Instance(value), "__init__") if isinstance(value, Class) else (value,)
            for value in self.values(module, call.func)
        )
        return [value for value in values if isinstance(value, Function)]

    def attribute(self, value: Value, name: str) -> Values:
        if isinstance(value, Class | Instance):
            return self._once((value, name), lambda: self._member(value, name))
        return super().attribute(value, name)

    def members(self, value: Class | Instance, name: str) -> list[Located]:
        """The repository's own bindings of an attribute."""
        classes = [each for each in self.ancestry(_class_of(value)) if isinstance(each, Class)]
        classes = classes[1:] if isinstance(value, Instance) and value.above else classes
        bodies = [[Located(each.module, node) for node in each.module.bound_in(each.node, name)] for each in classes]
        stored = [Located(each.module, node) for each in classes for node in self._stored(each, name)]
        return next(filter(None, bodies), []) + stored

    def bindings(self, module: Module, node: ast.AST) -> list[Located]:
        """As `definitions`, and also for an attribute of the repository's own class or object."""
        holders = self.values(module, node.value) if isinstance(node, ast.Attribute) else ()
        owned = [holder for holder in holders if isinstance(holder, Class | Instance)]
        members = [member for holder in owned for member in self.members(holder, last_name(node))]
        return members + self.definitions(module, node)

    def inherited(self, value: Class | Instance, name: str = "") -> Values:
        """The attribute in each base from outside the repository, or with no name, those bases."""
        steps = [DERIVED, *([CALL] if isinstance(value, Instance) else []), *([name] if name else [])]
        bases = [each for each in self.ancestry(_class_of(value)) if not isinstance(each, Class)]
        return rivals(tuple(base.then(*steps) if isinstance(base, Ref) else None for base in bases))

    def ancestry(self, cls: Class) -> Values:
        def work() -> Values:
            nodes = [base.value if isinstance(base, ast.Subscript) else base for base in cls.node.bases]
            bases = merged(self.values(cls.module, node) for node in nodes)
            bases = tuple(base for base in bases if not (isinstance(base, Ref) and base.dotted in EMPTY_BASES))
            return merged([(cls,), *(self.ancestry(base) if isinstance(base, Class) else (base,) for base in bases)])

        return self._once((cls, DERIVED), work)

    def arguments(self, module: Module, parameter: ast.arg) -> Iterator[Located]:
        """What callers pass for a parameter."""
        function = module.scope(parameter)
        assert isinstance(function, FunctionNode | ast.Lambda)
        slots = function.args.posonlyargs + function.args.args
        for caller in self.callers.get(function, []):
            passed = [keyword.value for keyword in caller.call.keywords if keyword.arg == parameter.arg]
            index = slots.index(parameter) - caller.bound if parameter in slots else -1
            leading = caller.call.args[: index + 1]
            if 0 <= index < len(leading) and not any(isinstance(each, ast.Starred) for each in leading):
                passed.append(leading[index])
            yield from (Located(caller.module, node) for node in passed)

    def _evaluate(self, module: Module, node: ast.AST) -> Values:
        match node:
            case ast.Name():  # by far the commonest, so it skips the rest
                pass
            case ast.Attribute(ctx=ast.Store()):
                return self._assigned(module, node)
            case ast.Call():
                return merged(self._result(module, node, value) for value in self.values(module, node.func))
            case ast.Await(value=inner) | ast.NamedExpr(value=inner):
                return self.values(module, inner)
            case ast.IfExp():
                return merged(self.values(module, each) for each in (node.body, node.orelse))
            case ast.BoolOp():
                return merged(self.values(module, each) for each in node.values)
            case ast.Subscript() if not isinstance(node.slice, ast.Slice):
                return self._after(module, node.value, ITEM)
            case ast.arg():
                return self._parameter(module, node)
            case ast.ExceptHandler(type=ast.expr() as caught):
                return self._annotated(module, caught) or UNKNOWN
        return super()._evaluate(module, node)

    def _after(self, module: Module, node: ast.AST, step: str) -> Values:
        return merged([tuple(_then(value, step) for value in self.values(module, node))])

    def _assigned(self, module: Module, target: ast.AST) -> Values:
        match module.parents[target]:
            case ast.AnnAssign(annotation=annotation) if declared := self._annotated(module, annotation):
                return declared
            case ast.withitem(context_expr=manager):
                return self._after(module, manager, ENTER)
            case ast.For(iter=source) | ast.AsyncFor(iter=source) | ast.comprehension(iter=source):
                return self._after(module, source, EACH)
        return super()._assigned(module, target)

    def _result(self, module: Module, call: ast.Call, callee: Value) -> Values:
        if isinstance(callee, Class):
            return (Instance(callee),)
        if isinstance(callee, Function):
            return self._returned(callee)
        if not isinstance(callee, Ref):
            return UNKNOWN
        match callee.dotted, call.args:
            case "typing.cast", [hint, value]:
                return self._annotated(module, hint) or self.values(module, value)
            case "builtins.getattr", [holder, ast.Constant(value=str(name))] if name.isidentifier():
                return merged(self.attribute(value, name) for value in self.values(module, holder))
            case "builtins.super", _:
                cls = next((each for each in module.ancestors(call) if isinstance(each, ast.ClassDef)), None)
                return (Instance(Class(module, cls), above=True),) if cls else UNKNOWN
            case importer, [argument, *_] if importer in IMPORTERS and (dotted := dotted_string(argument)):
                return (self.imported(module, dotted),)
        return (_then(callee, CALL),)

    def _returned(self, function: Function) -> Values:
        def work() -> Values:
            module, node = function.module, function.node
            if node in module.generators:
                return UNKNOWN
            values = (self._annotated(module, node.returns) if node.returns else ()) or merged(
                self.values(module, value) for value in module.returns.get(node, [])
            )
            is_plain = all(PLAIN_DECORATORS.search(last_name(each)) for each in node.decorator_list)
            return merged([values, () if values and is_plain else UNKNOWN])

        return self._once((function.node, CALL), work)

    def _member(self, value: Class | Instance, name: str) -> Values:
        members = self.members(value, name)
        if not members:
            return self.inherited(value, name) or UNKNOWN
        groups = []
        for module, node in members:
            values = self.values(module, node)
            groups += [self._through(value, each) for each in values]
            # A field or descriptor in a class's body is not what instances hold.
            if isinstance(node, ast.Name) and any(isinstance(each, Ref) for each in values):
                is_declared = isinstance(statement := module.parents[node], ast.AnnAssign) and not statement.value
                groups.append(() if is_declared else UNKNOWN)
        return merged(groups) or UNKNOWN

    def _through(self, holder: Class | Instance, member: Value) -> Values:
        if not isinstance(member, Function) or member.bound:
            return (member,)
        decorators = " ".join(map(last_name, member.node.decorator_list))
        if PROPERTY.search(decorators):
            return self._returned(member)
        is_bound = "classmethod" in decorators or (isinstance(holder, Instance) and "staticmethod" not in decorators)
        return () if "setter" in decorators else (replace(member, bound=is_bound),)

    def _stored(self, cls: Class, name: str) -> list[ast.AST]:
        module = cls.module
        if module not in self._indexed:
            self._indexed.add(module)
            for node in module.nodes(ast.Attribute):
                if isinstance(node.ctx, ast.Store) and last_name(node.value) in ("self", "cls"):
                    holder = next((each for each in module.ancestors(node) if isinstance(each, ast.ClassDef)), node)
                    self._stores[holder, node.attr].append(node)
        return self._stores.get((cls.node, name), [])

    def _parameter(self, module: Module, parameter: ast.arg) -> Values:
        function = module.scope(parameter)
        if not isinstance(function, FunctionNode) or parameter in (function.args.vararg, function.args.kwarg):
            return UNKNOWN
        holder, decorators = module.scope(function), set(map(last_name, function.decorator_list))
        is_first = [parameter] == (function.args.posonlyargs + function.args.args)[:1]
        if isinstance(holder, ast.ClassDef) and is_first and "staticmethod" not in decorators:
            cls = Class(module, holder)
            return (cls,) if "classmethod" in decorators or parameter.arg == "cls" else (Instance(cls),)
        declared = self._annotated(module, parameter.annotation) if parameter.annotation else ()
        return declared or merged([*(self.values(*each) for each in self.arguments(module, parameter)), UNKNOWN])

    def _annotated(self, module: Module, hint: ast.AST) -> Values:
        """Instances of what an annotation names. Nothing if it names no class of a library or of the repository."""
        match hint:
            case ast.BinOp():
                return self._annotated_any(module, [hint.left, hint.right])
            case ast.Tuple():
                return self._annotated_any(module, hint.elts)
            case ast.Subscript() if last_name(hint.value) in ("Optional", "Union", "Final", "ClassVar"):
                return self._annotated(module, hint.slice)
            case ast.Subscript(slice=ast.Tuple(elts=[first, *_])) if last_name(hint.value) == "Annotated":
                return self._annotated(module, first)
            case ast.Subscript():
                return self._annotated(module, hint.value)
        quoted = QUOTED_NAME.fullmatch(string(hint) or "")
        classes = self._quoted(module, quoted[1]) if quoted else self.values(module, hint)
        return tuple(
            Instance(each) if isinstance(each, Class) else each.then(INSTANCE)
            for each in classes
            if isinstance(each, Class) or (isinstance(each, Ref) and each.dotted and not _is_standard(each))
        )

    def _annotated_any(self, module: Module, hints: list[ast.expr]) -> Values:
        groups = [self._annotated(module, hint) for hint in hints if self.values(module, hint)]
        return merged(group or UNKNOWN for group in groups) if any(groups) else ()

    def _quoted(self, module: Module, dotted: str) -> Values:
        values: Values = (Place(module.path.removesuffix(".py")),)
        for name in dotted.split("."):
            values = merged(self.attribute(value, name) for value in values)
        return values


def _class_of(value: Class | Instance) -> Class:
    return value.of if isinstance(value, Instance) else value


def _then(value: Value, step: str) -> Value:
    if isinstance(value, Ref) and len(value.steps) < MAX_STEPS and not _is_standard(value):
        return value.then(step)
    return None


def _is_standard(ref: Ref) -> bool:
    return ref.top in sys.stdlib_module_names or ref.top == "typing_extensions"
