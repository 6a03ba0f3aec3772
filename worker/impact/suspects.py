"""Turns pyrefly's complaints into uses that the probe can confirm, since types alone prove little."""

import ast
import re
from typing import NamedTuple

from worker.impact.checker import ABSENT_MEMBERS, ABSENT_NAMES, BAD_CALLS, Diagnostic
from worker.impact.libraries import Libraries
from worker.impact.source.flow import Flow
from worker.impact.source.modules import Module
from worker.impact.source.names import merged, rivals
from worker.impact.source.uses import Use, Uses
from worker.impact.source.values import DERIVED, INSTANCE, ITEM, Class, Instance, Ref, Values

FUNCTION = re.compile(r"function `([\w.]+)`")
LACKING = re.compile(r"(Object of class|Class) `(\w+)` has no (?:class )?attribute `(\w+)`")
UNION = re.compile(r"Object of type `(.*)` has no attribute")
IN_MODULE = re.compile(r"No attribute `(\w+)` in module `([\w.]+)`")
NOT_IMPORTED = re.compile(r"Could not import `(\w+)` from `([\w.]+)`")
NO_MODULE = re.compile(r"module `([\w.]+)`")


class Suspect(NamedTuple):
    diagnostic: Diagnostic
    use: Use | None  # None if it is about no name or call of a library

    @property
    def is_news(self) -> bool:
        return not self.diagnostic.is_reworded and not (self.use and self.use.form == "store")


class Suspects:
    def __init__(self, flow: Flow, uses: Uses, libraries: Libraries) -> None:
        self._flow = flow
        self._uses = uses
        self._libraries = libraries

    def of(self, diagnostic: Diagnostic) -> Suspect:
        module = self._flow.project.module(diagnostic.path)
        use = self._use(module, diagnostic) if module else None
        return Suspect(diagnostic, use if use and self._uses.matter(use.values) else None)

    def _use(self, module: Module, diagnostic: Diagnostic) -> Use | None:
        text = diagnostic.text
        if diagnostic.rule in BAD_CALLS:
            call, named = _enclosing_call(module, diagnostic), FUNCTION.search(diagnostic.headline)
            if not call or not named:
                return None
            if isinstance(call.func, ast.Attribute) and call.func.attr in ("__init__", "__new__"):
                return None
            function = self._function(named[1], is_derived=self._has_subscripted_base(module, call.func))
            return self._uses.call(module, call, function, call.args)
        if diagnostic.rule in ABSENT_NAMES:
            aliases = [each for each in module.nodes(ast.alias) if module.position(each) >= diagnostic.start]
            if aliases and (found := NOT_IMPORTED.match(text)):
                return Use(module, aliases[0], "import", (Ref(found[2], (found[1],)),))
            if aliases and (found := NO_MODULE.search(diagnostic.headline)):
                statement = module.parents[aliases[0]]
                node = statement if isinstance(statement, ast.ImportFrom) else aliases[0]
                return Use(module, node, "import", (Ref(found[1]),))
        if diagnostic.rule in ABSENT_MEMBERS:
            nodes: list[ast.Attribute | ast.Subscript] = [*module.nodes(ast.Attribute), *module.nodes(ast.Subscript)]
            for each in nodes:
                if each.end_lineno == diagnostic.end[0] and module.end(each) == diagnostic.end:
                    return Use(module, each, "store" if isinstance(each.ctx, ast.Store) else "read", self._member(text))
        return None

    def _has_subscripted_base(self, module: Module, node: ast.AST) -> bool:
        """`Base[int]` may make a class with another constructor than the one that pyrefly sees in `Base`."""
        classes = (each for each in self._flow.values(module, node) if isinstance(each, Class))
        ancestors = (each for cls in classes for each in self._flow.ancestry(cls) if isinstance(each, Class))
        return any(isinstance(base, ast.Subscript) for each in ancestors for base in each.node.bases)

    def _function(self, dotted: str, is_derived: bool) -> Values:
        ref = self._libraries.split(dotted)
        if not ref or len(ref.steps) != 2:
            return (ref,)
        cls, method = Ref(ref.module, ref.steps[:1]), ref.steps[1]
        if method not in ("__init__", "__new__"):
            return (cls.then(INSTANCE, method),)
        return (cls.then(DERIVED) if is_derived else cls,)

    def _member(self, text: str) -> Values:
        if found := IN_MODULE.match(text):
            return (Ref(found[2], (found[1],)),)
        lacking = [each for each in LACKING.findall(text) if each[1] != "NoneType"]
        if union := UNION.match(text):
            members = set(re.sub(r"\[.*?\]+", "", union[1]).split(" | ")) - {"None"}
            if len(members) > len(lacking):
                return ()
        return rivals(merged(self._in_class(cls, name, what != "Class") for what, cls, name in lacking))

    def _in_class(self, cls: str, name: str, is_instance: bool) -> Values:
        """pyrefly gives a class's bare name, so every class of that name must agree."""
        steps = (*([INSTANCE] if is_instance else []), ITEM if name == "__getitem__" else name)
        own = [
            Class(module, node)
            for module in self._flow.modules
            for node in module.nodes(ast.ClassDef)
            if node.name == cls
        ]
        inherited = [self._flow.inherited(Instance(each) if is_instance else each, name) for each in own]
        outside = tuple(Ref(home, (cls, *steps)) for home in self._libraries.homes_of(cls))
        return merged([outside, *inherited]) or (None,)


def _enclosing_call(module: Module, diagnostic: Diagnostic) -> ast.Call | None:
    """The innermost call that has the complaint among its arguments, and is not itself what is complained of."""
    calls = [
        call
        for call in module.nodes(ast.Call)
        if call.lineno <= diagnostic.start[0] <= (call.end_lineno or 0)
        and module.end(call.func) <= diagnostic.start
        and diagnostic.end <= module.end(call)
    ]
    return max(calls, key=lambda call: module.end(call.func), default=None)
