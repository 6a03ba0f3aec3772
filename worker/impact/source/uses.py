"""Every place where the repository touches something outside itself."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import CoroutineType
from typing import Literal, NamedTuple

from worker.impact.source.flow import IMPORTERS, Flow
from worker.impact.source.keywords import Keywords
from worker.impact.source.modules import FunctionNode, Module, last_name, spelling, string
from worker.impact.source.names import dotted_string, merged
from worker.impact.source.values import ITEM, UNKNOWN, Class, Instance, Located, Ref, Value, Values, refs

# import, read, call: as they say. store: an assignment to it. test: `hasattr` and the like, which cannot fail.
Form = Literal["import", "read", "call", "store", "test"]
# "awaited", or "plain" where the result is dropped or looked into as no coroutine could be. "" if we cannot tell.
Result = Literal["awaited", "plain", ""]
# They call their first argument with the rest.
CALLERS = {Ref("functools", ("partial",)), Ref("asyncio", ("to_thread",))}
ONLY_LOOKING = ("isinstance", "issubclass", "callable", "hasattr", "getattr", "wraps", "signature", "object")
PATCHERS = ("patch", "object", "multiple", "setattr", "delattr", "spy")
PATCH_OPTIONS = ("target", "spec", "spec_set", "autospec", "new_callable")
BY_NAME = {*PATCHERS, "getattr", "hasattr"}


class Shape(NamedTuple):
    """A call's arguments. `complete` is false if `*` or `**` may add some that we cannot name."""

    positional: int
    keywords: tuple[str, ...]
    complete: bool = True
    result: Result = ""


class Question(NamedTuple):
    ref: Ref
    call: Shape | None = None

    @property
    def label(self) -> str:
        """Equal for equal questions, and fit for JSON."""
        return repr((self.ref.module, self.ref.steps, self.call))


@dataclass(frozen=True, eq=False)
class Use:
    module: Module
    node: ast.AST
    form: Form
    values: Values  # each thing that may be meant
    call: Shape | None = None
    origins: dict[str, set[Located]] = field(default_factory=dict)  # where each keyword is written

    @property
    def questions(self) -> list[Question]:
        return [Question(ref, self.call) for ref in refs(self.values)]


class Uses:
    """With `tops`, only the uses of modules by those top-level names."""

    def __init__(self, flow: Flow, tops: set[str] | None = None) -> None:
        self._flow = flow
        self._tops = tops
        self._keywords = Keywords(flow)
        self._leads_out: dict[Value, bool] = {}

    def __iter__(self) -> Iterator[Use]:
        for module in self._flow.modules:
            found = (*self.imports(module), *self._attributes(module), *self._calls(module), *self._handed_on(module))
            yield from (use for use in found if self.matter(use.values))

    def matter(self, values: Values) -> bool:
        for value in values:
            if isinstance(value, Ref) and (value.top != "builtins" if self._tops is None else value.top in self._tops):
                return True
        return False

    def imports(self, module: Module) -> Iterator[Use]:
        flow = self._flow
        for statement in module.nodes(ast.Import):
            for alias in statement.names:
                yield Use(module, alias, "import", (flow.imported(module, alias.name),))
        for node in module.nodes(ast.ImportFrom):
            source = flow.imported(module, node.module or "", node.level)
            if isinstance(source, Ref):
                yield Use(module, node, "import", (source,))
                names = [alias for alias in node.names if alias.name != "*"]
                yield from (Use(module, alias, "import", (source.then(alias.name),)) for alias in names)
        if stars := module.bound_in(module.tree, "*"):
            others = UNKNOWN if len(stars) > 1 else ()
            for name in module.nodes(ast.Name):
                if isinstance(name.ctx, ast.Load) and not module.bindings(name):
                    yield Use(module, name, "read", flow.values(module, name) + others)

    def call(self, module: Module, call: ast.Call, callees: Values, arguments: list[ast.expr]) -> Use:
        """`arguments` are fewer than the call's own where it only prepares another, as `partial` does."""
        keys = self._keywords.at(module, call)
        starred = [isinstance(argument, ast.Starred) for argument in arguments]
        complete = keys.complete and not any(starred) and len(arguments) == len(call.args)
        result = _result(module.parents[call]) if len(arguments) == len(call.args) else ""
        shape = Shape(starred.count(False), tuple(sorted(keys.origins)), complete, result)
        return Use(module, call, "call", callees, shape, keys.origins)

    def _attributes(self, module: Module) -> Iterator[Use]:
        for node in module.nodes(ast.Attribute):
            form: Form = "store" if isinstance(node.ctx, ast.Store) else "read"
            if self._may_lead_out(holders := self._flow.values(module, node.value)):
                yield Use(module, node, form, self._outside(holders, node.attr))
        for item in module.nodes(ast.Subscript):
            holders = self._flow.values(module, item.value)
            if isinstance(item.ctx, ast.Load) and any(not ref.dotted for ref in refs(holders)):
                yield Use(module, item, "read", tuple(h.then(ITEM) if isinstance(h, Ref) else None for h in holders))

    def _may_lead_out(self, values: Values) -> bool:
        """Whether these are a library's objects or inherit from its classes. Most are neither."""
        for value in values:
            if value not in self._leads_out:
                bases = self._flow.inherited(value) if isinstance(value, Class | Instance) else (value,)
                self._leads_out[value] = self.matter(bases)
            if self._leads_out[value]:
                return True
        return False

    def _outside(self, holders: Values, name: str) -> Values:
        """The attribute, where a library must supply it."""

        def of(holder: object) -> Values:
            if isinstance(holder, Class | Instance) and not self._flow.members(holder, name):
                return self._flow.inherited(holder, name)
            return (holder.then(name),) if isinstance(holder, Ref) else (None,)

        return merged(map(of, holders))

    def _calls(self, module: Module) -> Iterator[Use]:
        for call in module.nodes(ast.Call):
            yield from self._named_in_strings(module, call)
            dotted = dotted_string(call.args[0]) if call.args else None
            if dotted and self._imports_by_name(module, call):
                yield Use(module, call.args[0], "import", (self._flow.imported(module, dotted),))
            is_partial = call.args and not CALLERS.isdisjoint(self._flow.values(module, call.func))
            target, arguments = (call.args[0], call.args[1:]) if is_partial else (call.func, call.args)
            named = self._flow.values(module, target)
            if self._may_lead_out(named) and self.matter(callees := merged(map(self._constructor, named))):
                yield self.call(module, call, callees, arguments)
        definitions: list[FunctionNode | ast.ClassDef] = [
            *module.nodes(ast.FunctionDef),
            *module.nodes(ast.AsyncFunctionDef),
            *module.nodes(ast.ClassDef),
        ]
        for node in definitions:
            for decorator in node.decorator_list:
                if spelling(decorator):
                    yield Use(module, decorator, "call", self._flow.values(module, decorator), Shape(1, ()))

    def _imports_by_name(self, module: Module, call: ast.Call) -> bool:
        names = self._flow.qualified(module, call.func)
        is_relative = len(call.args) > 4 or any(keyword.arg == "level" for keyword in call.keywords)
        return bool(names & IMPORTERS) or ("builtins.__import__" in names and not is_relative)

    def _handed_on(self, module: Module) -> Iterator[Use]:
        """A function that is passed or put in a table will be called, with arguments that we do not know."""
        nodes = [value for table in module.nodes(ast.Dict) for value in table.values]
        for call in module.nodes(ast.Call):
            if last_name(call) not in ONLY_LOOKING:
                nodes += [*call.args, *(keyword.value for keyword in call.keywords)]
        for node in nodes:
            if last_name(node).islower() and spelling(node) and self.matter(values := self._flow.values(module, node)):
                named = tuple(ref for ref in refs(values) if ref.dotted and ref.steps)
                yield Use(module, node, "call", named, Shape(0, (), complete=False))

    def _constructor(self, callee: object) -> Values:
        if isinstance(callee, Class):
            is_own = any(self._flow.members(callee, name) for name in ("__init__", "__new__"))
            is_decorated = any(isinstance(c, Class) and c.node.decorator_list for c in self._flow.ancestry(callee))
            return (None,) if is_own or is_decorated else self._flow.inherited(callee)
        return (callee if isinstance(callee, Ref) else None,)

    def _named_in_strings(self, module: Module, call: ast.Call) -> Iterator[Use]:
        """`getattr`, and the targets of `mock.patch` and of pytest's `monkeypatch`."""
        flow, name = self._flow, last_name(call)
        if name not in BY_NAME:
            return
        written = spelling(call.func)
        arguments = call.args or [keyword.value for keyword in call.keywords if keyword.arg == "target"]
        if not arguments or any(keyword.arg in ("create", "raising") for keyword in call.keywords):
            return
        first, *others = arguments
        target = dotted_string(first)
        patches = name in PATCHERS and ("patch" in written or "mocker" in written)
        if patches and name == "multiple":
            holders = flow.named(module, target) if target else flow.values(module, first)
            for keyword in call.keywords:
                if keyword.arg and keyword.arg not in PATCH_OPTIONS:
                    yield Use(module, keyword, "read", self._outside(holders, keyword.arg))
        elif patches and target and "." in target:
            holder, *steps = target.split(".")
            for step in steps:
                yield Use(module, first, "read", self._outside(flow.named(module, holder), step))
                holder += f".{step}"
        elif others and (attribute := string(others[0]) or "").isidentifier():
            forms: dict[str, Form] = {"hasattr": "test", "setattr": "store"}
            forms["getattr"] = "read" if len(others) == 1 else "test"
            if form := "read" if patches else forms.get(written):
                yield Use(module, others[0], form, self._outside(flow.values(module, first), attribute))


def _result(user: ast.AST) -> Result:
    if isinstance(user, ast.Await):
        return "awaited"
    is_looked_into = isinstance(user, ast.Attribute) and not hasattr(CoroutineType, user.attr)
    return "plain" if is_looked_into or isinstance(user, ast.Expr | ast.Subscript) else ""
