"""Methods that a library calls on the repository's subclasses, where it now calls them otherwise."""

import ast
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import takewhile
from typing import NamedTuple

from worker.impact.findings import Finding
from worker.impact.libraries import Libraries, sources
from worker.impact.probe import Answer, Sides
from worker.impact.rulings.guards import Guards
from worker.impact.rulings.signatures import (
    declared_parameters,
    extreme_calls,
    library_calls,
    written_parameters,
)
from worker.impact.source.flow import Flow
from worker.impact.source.modules import FunctionNode, Module, last_name
from worker.impact.source.uses import Question, Shape, Use
from worker.impact.source.values import CALL, DERIVED, Class, Function, Instance, Ref, refs

CONSTRUCTORS = ("__init__", "__new__", "__init_subclass__")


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
        return [base for base in bases if base.top in self._libraries.tops]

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
                for ref in refs(use.values):
                    if isinstance(function, Function) and ref.dotted and len(ref.steps) > 1:
                        method = Ref(ref.module, ref.steps[:-1]).then(DERIVED, CALL, ref.steps[-1])
                        yield Override(function, Question(method), None)

    def _of_method(self, override: Override) -> Iterator[Clash]:
        function, question, heir = override
        before, now = self._old.answers[question], self._new.answers[question]
        if before.parameters is None and now.parameters is None:
            return
        package = self._libraries.culprit(question.ref.module, [*now.modules, *before.modules])
        symbol, release = before.symbol or now.symbol, self._libraries.release(package)
        call_of_it = rf"\.{function.node.name}\("
        if now.state == "absent" and heir and any(sources(self._libraries.old, [package], call_of_it)):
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
                call = ", ".join(
                    [*declared_parameters(now).positional[: shape.positional], *(f"{k}=" for k in shape.keywords)]
                )
                message = f"{release} calls `{symbol}` as `{function.node.name}({call})`, which this override refuses."
                yield Clash(function.module, function.node, package, symbol, message, True, keyword)

    def _refused(self, node: FunctionNode, before: Answer, now: Answer, package: str) -> tuple[Shape, str] | None:
        """A call that the new release makes and the override refuses, where the old release made none."""
        own, declared = written_parameters(node), declared_parameters(now)
        if before.parameters is None or not any(own.refusal(shape) is not None for shape in extreme_calls(declared)):
            return None
        was = declared_parameters(before)
        known = {own.refusal(shape) for shape in library_calls(self._libraries.old, package, node.name, before, was)}
        for shape in library_calls(self._libraries.new, package, node.name, now, declared):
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
