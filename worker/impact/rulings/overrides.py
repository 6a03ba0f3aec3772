"""Methods that a library calls on the repository's subclasses, where it now calls them otherwise."""

import ast
import re
from collections.abc import Iterator
from difflib import get_close_matches
from inspect import Parameter
from itertools import takewhile
from typing import NamedTuple

from worker.impact.findings import Finding
from worker.impact.libraries import Libraries, sources
from worker.impact.probe import Answer, Sides
from worker.impact.rulings.guards import Guards
from worker.impact.source.flow import Flow
from worker.impact.source.modules import FunctionNode, Module, last_name
from worker.impact.source.project import parse
from worker.impact.source.uses import Question, Shape, Use
from worker.impact.source.values import CALL, DERIVED, Class, Function, Instance, Ref, refs
from worker.install import Install

POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
ADAPTS = re.compile(r"signature|argspec|supports?_|accepts?_|co_argcount|co_varnames|has_(arg|param)", re.IGNORECASE)
CONSTRUCTORS = ("__init__", "__new__", "__init_subclass__")


class Takes(NamedTuple):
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


class Override(NamedTuple):
    function: Function
    question: Question
    heir: Class | None  # None for a function that is assigned over the library's method


class Clash(NamedTuple):
    module: Module
    node: ast.AST
    package: str
    symbol: str
    message: str
    is_sure: bool
    keyword: str = ""
    error: str = ""


class Overrides:
    def __init__(self, flow: Flow, uses: list[Use], libraries: Libraries, probes: Sides) -> None:
        self._flow = flow
        self._libraries = libraries
        self._old, self._new = probes
        classes = [Class(module, node) for module in flow.modules for node in module.nodes(ast.ClassDef)]
        self._bases = {cls: bases for cls in classes if (bases := self._changed(refs(flow.inherited(cls))))}
        self._overrides = [*self._in_classes(), *self._assigned(uses)]

    @property
    def questions(self) -> list[Question]:
        bases = [Question(base) for bases in self._bases.values() for base in bases]
        return bases + [override.question for override in self._overrides]

    def findings(self, guards: Guards) -> Iterator[Finding]:
        clashes = [clash for override in self._overrides for clash in self._of_method(override)]
        clashes += [clash for cls, bases in self._bases.items() for clash in self._unimplemented(cls, bases)]
        for module, node, package, symbol, message, is_sure, keyword, error in clashes:
            guard, (line, column) = guards.of(module, node, ""), module.position(node)
            message, blocking = f"{message} {guard}".strip(), is_sure and not guard
            yield Finding(module.path, line, "override", package, symbol, message, blocking, keyword, error, column)

    def _changed(self, bases: tuple[Ref, ...]) -> list[Ref]:
        return [base for base in bases if base.module.partition(".")[0] in self._libraries.tops]

    def _in_classes(self) -> Iterator[Override]:
        for cls, bases in self._bases.items():
            # A mixin that comes after the library's class overrides nothing.
            leading = takewhile(lambda each: not isinstance(each, Ref), self._flow.ancestry(cls))
            methods = {
                node.name: Function(holder.module, node)
                for holder in reversed(list(leading))
                if isinstance(holder, Class)
                for node in holder.node.body
                if isinstance(node, FunctionNode) and node.name not in CONSTRUCTORS
            }
            for name, method in methods.items():
                yield from (Override(method, Question(base.then(CALL, name)), cls) for base in bases)

    def _assigned(self, uses: list[Use]) -> Iterator[Override]:
        for use in uses:
            value = getattr(use.module.parents[use.node], "value", None) if use.form == "store" else None
            for function in self._flow.values(use.module, value) if value else ():
                for ref in refs(use.values) if isinstance(function, Function) else ():
                    if ref.dotted and len(ref.steps) > 1 and isinstance(function, Function):
                        method = Ref(ref.module, ref.steps[:-1]).then(DERIVED, CALL, ref.steps[-1])
                        yield Override(function, Question(method), None)

    def _of_method(self, override: Override) -> Iterator[Clash]:
        function, question, heir = override
        before, now = self._old.answers[question], self._new.answers[question]
        if before.parameters is None and now.parameters is None:
            return
        package = self._libraries.culprit(question.ref.module, [*now.modules, *before.modules])
        symbol, release = before.symbol or now.symbol, self._libraries.release(package)
        if (
            now.state == "absent"
            and heir
            and any(sources(self._libraries.old, [package], rf"\.{function.node.name}\("))
        ):
            successor = self._successor(override, heir, package)
            message = f"`{symbol}` is not in {release}, so the library no longer calls this override."
            error = f"Did you mean `{successor}`?" if successor else ""
            yield Clash(function.module, function.node, package, symbol, message, bool(successor), error=error)
        elif now.parameters is not None and now.parameters != before.parameters:
            plain = all(
                last_name(each) in ("override", "classmethod", "staticmethod") for each in function.node.decorator_list
            )
            refused = self._refused(function.node, before, now, package) if plain else None
            if refused:
                shape, keyword = refused
                call = ", ".join([*_declared(now).positional[: shape.positional], *(f"{k}=" for k in shape.keywords)])
                message = f"{release} calls `{symbol}` as `{function.node.name}({call})`, which this override refuses."
                yield Clash(function.module, function.node, package, symbol, message, True, keyword)

    def _refused(self, node: FunctionNode, before: Answer, now: Answer, package: str) -> tuple[Shape, str] | None:
        """A call that the new release makes and the override refuses, where the old release made none."""
        own, declared = _written(node), _declared(now)
        if before.parameters is None or not any(own.refusal(shape) is not None for shape in _extremes(declared)):
            return None
        was = _declared(before)
        known = {own.refusal(shape) for shape in _calls(self._libraries.old, package, node.name, before, was)}
        for shape in _calls(self._libraries.new, package, node.name, now, declared):
            if (keyword := own.refusal(shape)) is not None and keyword not in known:
                return shape, keyword or next(iter(declared.positional[len(own.positional) :]), "")
        return None

    def _successor(self, override: Override, heir: Class, package: str) -> str:
        """A new method of like name that the subclass leaves alone: then the hook was renamed under it."""
        name, ref = override.function.node.name, override.question.ref
        base = Question(Ref(ref.module, ref.steps[:-2]))
        gained = set(self._new.answers[base].methods) - set(self._old.answers[base].methods)
        alike = get_close_matches(name, gained, cutoff=0.7)
        is_called = any(last_name(each) == name for m in self._flow.modules for each in m.nodes(ast.Attribute))
        if is_called or any(self._flow.members(heir, each) for each in gained):
            return ""
        return alike[0] if alike and not any(sources(self._libraries.new, [package], rf"[.'\"]{name}\b")) else ""

    def _unimplemented(self, cls: Class, bases: list[Ref]) -> Iterator[Clash]:
        flow = self._flow
        outside = [each for each in flow.ancestry(cls) if not isinstance(each, Class)]
        is_base = any(other != cls and cls in flow.ancestry(other) for other in self._bases)
        if len(outside) > 1 or is_base:
            return
        before, now = self._old.answers[Question(bases[0])], self._new.answers[Question(bases[0])]
        lacked, lacks = ([n for n in a.abstract if not flow.members(Instance(cls), n)] for a in (before, now))
        if before.state == "present" and lacks and not lacked:
            package = self._libraries.culprit(bases[0].module, now.modules)
            for name in lacks:
                symbol, release = f"{before.symbol}.{name}", self._libraries.release(package)
                message = f"`{symbol}` is abstract in {release}, so `{cls.node.name}` can no longer be instantiated."
                yield Clash(cls.module, cls.node, package, symbol, message, True)


def _written(node: FunctionNode) -> Takes:
    arguments = node.args
    is_static = any(last_name(each) == "staticmethod" for each in node.decorator_list)
    slots = [each.arg for each in (*arguments.posonlyargs, *arguments.args)]
    required = slots[: len(slots) - len(arguments.defaults)][not is_static :]
    required += [
        each.arg for each, default in zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True) if not default
    ]
    keywords = [each.arg for each in (*arguments.args, *arguments.kwonlyargs)]
    return Takes(slots[not is_static :], keywords, set(required), bool(arguments.vararg), bool(arguments.kwarg))


def _declared(answer: Answer) -> Takes:
    parameters = answer.parameters or []
    kinds = {kind for _, kind, _ in parameters}
    named = [
        (name, kind, default) for name, kind, default in parameters if kind in (*POSITIONAL, Parameter.KEYWORD_ONLY)
    ]
    return Takes(
        [name for name, kind, _ in named if kind in POSITIONAL],
        [name for name, kind, _ in named if kind != Parameter.POSITIONAL_ONLY],
        {name for name, _, default in named if not default},
        Parameter.VAR_POSITIONAL in kinds,
        Parameter.VAR_KEYWORD in kinds,
    )


def _least(takes: Takes) -> Shape:
    by_position = takes.required.intersection(takes.positional)
    return Shape(len(by_position), tuple(sorted(takes.required - by_position)))


def _extremes(takes: Takes) -> list[Shape]:
    return [_least(takes), Shape(len(takes.positional), (), False), Shape(0, tuple(takes.keywords), False)]


def _calls(install: Install, package: str, name: str, answer: Answer, declared: Takes) -> list[Shape]:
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


def _may_reach(module: Module, call: ast.Call, answer: Answer, declared: Takes) -> bool:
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
