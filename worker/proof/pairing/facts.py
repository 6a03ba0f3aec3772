"""What the edited statements of one side do, with the library's spelling left out."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from worker.impact.source.modules import FunctionNode, last_name, string
from worker.proof.pairing.reading import Leaves, Reading
from worker.proof.pairing.uses import Call, LibraryUses, scaled
from worker.proof.source.access import access, is_dict_call
from worker.proof.source.names import are_opposites, unit
from worker.proof.source.statements import Step, shorten

# They change how a value is held, not what it says.
CONVERSIONS = {"list", "tuple", "dict", "str", "bytes", "encode", "decode", "Path", "fspath", "timedelta", "join"}
OPERATORS = (ast.operator, ast.boolop, ast.unaryop, ast.cmpop)
WITH_OPERANDS = (
    *(ast.If, ast.While, ast.Return, ast.Raise, ast.Assert, ast.Delete, ast.AugAssign, ast.Match),
    *(ast.BinOp, ast.BoolOp, ast.UnaryOp, ast.Compare, ast.IfExp, ast.Yield, ast.YieldFrom),
    *(ast.Set, ast.JoinedStr, ast.Lambda),
)
PLAIN_KEYWORDS = {("timedelta", "seconds"), ("encode", "encoding"), ("decode", "encoding")}
BARE = (ast.Try, ast.TryStar, ast.Break, ast.Continue, ast.Global, ast.Nonlocal, ast.With, ast.AsyncWith)
NOUNS = {
    **dict.fromkeys(("If", "IfExp", "Match", "match_case"), "the branch"),
    **dict.fromkeys(("While", "loop"), "the loop"),
    **dict.fromkeys(("Compare", "BoolOp"), "the condition"),
    **dict.fromkeys(("ExceptHandler", "Try"), "the handler"),
    **{kind: f"the {kind}" for kind in ("call", "parameter", "decorator", "base", "fallback", "assignment")},
}


@dataclass(eq=False)
class Fact:
    """Something that the repository's own code does: a branch, an operation, an assignment, a call."""

    step: Step
    node: ast.AST
    kind: str
    label: str = ""
    operands: tuple[Leaves, ...] = ()
    may_come: bool = False  # with no counterpart in the old code
    may_go: bool = False  # with none in the new
    place: int | None = None  # in the tuple that an assignment unpacks

    @property
    def description(self) -> str:
        if self.kind in ("key", "definition") and self.label:
            return f"`{self.label}`"
        return f"{NOUNS.get(self.kind, '')} `{shorten(self.node)}`".strip()

    def is_inverted_by(self, other: "Fact") -> bool:
        """As the keys in `{"verify": True}` and `{"skip_verify": False}`."""
        values = [leaf.text for each in (self, other) if each.kind == "key" for leaf in each.operands[0]]
        return (
            sorted(values) == ["False", "True"]
            and len(self.operands[0]) == 1
            and are_opposites(self.label, other.label)
        )


class Facts(LibraryUses):
    def __init__(self, reading: Reading) -> None:
        super().__init__(reading)
        nodes = ((step, node) for step in self._steps for node in step.nodes if node not in self._handed)
        self.own = [fact for step, node in nodes for fact in self._facts(step, node)]

    def adopt(self, fact: Fact) -> Call:
        """Takes a call of the repository's own for one that stands in for the library's."""
        self.own = [each for each in self.own if each is not fact and fact.step.parent(each.node) is not fact.node]
        return self._read_call(fact.step, fact.node)

    def _facts(self, step: Step, node: ast.AST) -> Iterator[Fact]:
        reading, kind = self.reading, type(node).__name__

        def fact(kind: str, label: str, *operands: ast.AST | None, come: bool = False, go: bool = False) -> Fact:
            return Fact(step, node, kind, label, tuple(reading.leaves(step, each) for each in operands), come, go)

        parts = step.parts if node is step.node else list(ast.iter_child_nodes(node))
        children = [each for each in parts if isinstance(each, ast.expr)]
        operators = " ".join(type(each).__name__ for each in parts if isinstance(each, OPERATORS))
        if self._is_annotation(step, node) and not isinstance(node, ast.Call):
            return
        if (found := access(node)) and found.fallback:
            yield fact("fallback", "", found.fallback, go=self._becomes_attribute(step, found.word, found.fallback))
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                yield from self._header_facts(step, node)
            case ast.Assign() | ast.AnnAssign():
                yield from self._assignment_facts(step, node)
            case ast.withitem(source, ast.Name() as target) if reading.temporary(step, target) is None:
                yield Fact(step, step.node, "assignment", target.id, (reading.leaves(step, source),))
            case ast.Tuple() if _is_spread(step.parent(node)):
                pass
            case ast.Call(args=[work]) if step.dotted(node.func) == "asyncio.run" and reading.is_library(step, work):
                pass  # as an `await`
            case ast.Return() if reading.is_helper(step.scope) and all("With" in guard for guard in step.guards):
                pass
            case ast.For() | ast.AsyncFor():
                yield fact("loop", "", node.target, node.iter)
            case ast.ExceptHandler():
                yield fact(kind, str(len(getattr(node.type, "elts", [0]))), node.type)
            case ast.match_case():
                yield fact(kind, "", node.pattern, node.guard)
            case ast.MatchSingleton():
                yield fact(kind, repr(node.value))
            case _ if isinstance(node, BARE):
                yield fact(kind, " ".join(getattr(node, "names", [])), come=isinstance(node, ast.With | ast.AsyncWith))
            case ast.Call() if is_dict_call(node):
                pass
            case ast.keyword() if is_dict_call(step.parent(node)):
                yield fact("key", node.arg or "", node.value, None)
            case ast.Call() if not found and not reading.helper_called(node):
                is_plain = _only_converts(node) and self._touches_library(step)
                receiver = node.func.value if isinstance(node.func, ast.Attribute) else node.func
                name = step.dotted(node.func) or last_name(node)
                yield fact("call", name, receiver, *node.args, come=is_plain, go=is_plain and name != "join")
            case ast.keyword() if not self._is_plain_keyword(step, node):
                yield fact("key", node.arg or "**", node.value)
            case ast.Dict():
                for key, value in zip(node.keys, node.values, strict=True):
                    operands = (reading.leaves(step, value), reading.leaves(step, None if string(key) else key))
                    yield Fact(step, value, "key", string(key) or "", operands)
                if not node.keys:
                    yield fact(kind, "")
            case ast.Subscript() if not found and not reading.fix.is_library(step.dotted(node.value)):
                is_first = ast.unparse(node.slice) == "0" and reading.is_library(step, node.value)
                yield fact("index", "", node.value, node.slice, come=is_first, go=is_first)
            case ast.Slice():
                yield fact(kind, "", node.lower, node.upper, node.step)
            case ast.BinOp() if (inner := scaled(node)) and unit(last_name(inner[0])) == 1 / inner[1]:
                pass  # back to the plain unit, from the one that the library's name gives
            case ast.comprehension():
                maps = not node.ifs and reading.is_library(step, node.iter)
                yield fact("loop", "", node.iter, *node.ifs, come=maps)
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                yield fact(kind, "", *children, come=reading.is_library(step, node.generators[0].iter))
            case ast.List(ctx=ast.Load()) | ast.Tuple(ctx=ast.Load()):
                yield fact(kind, "", *children)
            case ast.FormattedValue():
                yield fact(kind, str(node.conversion))
            case ast.Await() if not reading.is_library(step, node.value):
                yield fact(kind, "", node.value)
            case ast.NamedExpr() if reading.temporary(step, node.target) is None:
                yield fact("assignment", node.target.id, node.value)
            case _ if isinstance(node, WITH_OPERANDS):
                yield fact(kind, operators, *children)

    def _header_facts(self, step: Step, node: FunctionNode | ast.ClassDef) -> Iterator[Fact]:
        reading, scope = self.reading, step.scope

        def fact(at: ast.AST, kind: str, label: str, value: ast.AST | None = None, is_free: bool = False) -> Fact:
            return Fact(step, at, kind, label, (reading.leaves(step, value),), is_free, is_free)

        other, is_hook = reading.counterparts.get(scope), reading.is_hook(scope)
        if not other:
            holds_settings = all(each.node in self._handed for each in scope.steps[1:]) and "." in scope.name
            if not reading.is_helper(scope) and not (holds_settings and isinstance(node, ast.ClassDef)):
                yield fact(node, "definition", scope.name)
            return
        for decorator in node.decorator_list:
            if decorator not in self._handed and not isinstance(decorator, ast.Call):
                name = last_name(decorator)
                yield fact(decorator, "decorator", name, is_free=is_hook and name == "classmethod")
        if isinstance(node, ast.ClassDef):
            yield from (fact(base, "base", "", base) for base in node.bases)
            return
        if isinstance(node, ast.AsyncFunctionDef):
            yield fact(node, "async", "", is_free=is_hook)
        given = node.args
        positional = [*given.posonlyargs, *given.args]
        defaults = dict(zip(given.kwonlyargs, given.kw_defaults, strict=True))
        defaults |= zip(positional[::-1], given.defaults[::-1], strict=False)
        shared = [name for name in scope.parameters if name in other.parameters]
        for each in (each for each in step.nodes if isinstance(each, ast.arg) and each.arg in scope.parameters):
            if each.arg in shared:
                label = each.arg if is_hook else f"{each.arg} {shared.index(each.arg)} {bool(defaults.get(each))}"
                yield fact(each, "parameter", label, defaults.get(each))
                if node.decorator_list:  # which may act on annotations
                    yield fact(each, "annotation", each.arg, each.annotation)
            elif not is_hook:
                yield Fact(step, each, "parameter", each.arg, may_come=each.arg in reading.release)

    def _assignment_facts(self, step: Step, node: ast.Assign | ast.AnnAssign) -> Iterator[Fact]:
        reading = self.reading
        value = reading.leaves(step, node.value)
        is_field = isinstance(node, ast.AnnAssign) and isinstance(step.scope.node, ast.ClassDef)
        if isinstance(node, ast.AnnAssign) and is_field:
            yield Fact(
                step, node.annotation, "annotation", last_name(node.target), (reading.leaves(step, node.annotation),)
            )
        for whole in (node.targets if isinstance(node, ast.Assign) else [node.target]) if node.value else []:
            targets = getattr(whole, "elts", [whole])
            if all(reading.temporary(step, each) for each in targets) and any(map(self._is_read, targets)):
                continue
            if found := access(whole) if isinstance(whole, ast.Subscript) else None:
                yield Fact(step, node, "key", found.word, (value, reading.leaves(step, found.receiver)))
                continue
            kept = [each for each in targets if reading.temporary(step, each) is None] or targets
            yield from (
                self._assignment(step, node, each, targets.index(each) if each is not whole else None) for each in kept
            )

    def _assignment(self, step: Step, node: ast.Assign | ast.AnnAssign, target: ast.expr, place: int | None) -> Fact:
        reading, label, value = self.reading, ast.unparse(target), node.value or node
        if isinstance(target, ast.Subscript):  # the index is a fact of its own
            label = f"{ast.unparse(target.value)}[]"
        if place is not None and isinstance(value, ast.Tuple) and _is_spread(node):
            value, place = value.elts[place], None
        unwraps = (
            isinstance(value, ast.Attribute) and ast.unparse(value.value) == label and reading.is_library(step, value)
        )
        is_implied = ast.unparse(value) == "None" and is_optional_field(reading, step)
        other = reading.counterparts.get(step.scope)
        was_parameter = other and label in {*other.parameters} - {*step.scope.parameters}
        is_unpacked = bool(was_parameter and reading.is_hook(step.scope) and reading.is_library(step, value))
        operands = (reading.leaves(step, value),)
        return Fact(
            step, node, "assignment", label, operands, may_come=unwraps or is_implied or is_unpacked, place=place
        )

    def _is_read(self, target: ast.AST) -> bool:
        uses = (
            node for step in self.reading.steps for node in step.nodes if isinstance(node, ast.Name | ast.Attribute)
        )
        return any(isinstance(node.ctx, ast.Load) and last_name(node) == last_name(target) for node in uses)

    def _touches_library(self, step: Step) -> bool:
        return any(self.reading.is_library(step, node) for node in step.nodes)

    def _is_plain_keyword(self, step: Step, keyword: ast.keyword) -> bool:
        call = step.parent(keyword) or keyword
        is_helper = isinstance(call, ast.Call) and self.reading.helper_called(call)
        return bool(is_helper) or (last_name(call), keyword.arg) in PLAIN_KEYWORDS

    def _becomes_attribute(self, step: Step, word: str, fallback: ast.expr) -> bool:
        """`values.get("flat")` in a hook, where the class declares `flat`: the attribute is always there."""
        return ast.unparse(fallback) == "None" and self.reading.is_hook(step.scope) and self.reading.side.defines(word)

    def _is_annotation(self, step: Step, node: ast.AST) -> bool:
        chain = [node, *step.scope.module.ancestors(node)]
        return any(
            child in (getattr(parent, "annotation", 0), getattr(parent, "returns", 0))
            for child, parent in pairwise(chain)
        )


def _is_spread(node: ast.AST | None) -> bool:
    """`a, b = x, y`, which is two assignments."""
    match node:
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)):
            return len(targets) == len(values) and not any(
                isinstance(each, ast.Starred) for each in (*targets, *values)
            )
    return False


def _only_converts(call: ast.Call) -> bool:
    given = (*call.args, getattr(call.func, "value", None))
    constants = [str(each.value).lower() for each in given if isinstance(each, ast.Constant)]
    return last_name(call) in CONVERSIONS and len(call.args) < 2 and set(constants) <= {"", "utf-8", "utf8"}


def is_optional_field(reading: Reading, step: Step) -> bool:
    """A field of one of the library's classes whose type already says that it may be None."""
    if not isinstance(step.node, ast.AnnAssign) or not isinstance(step.scope.node, ast.ClassDef):
        return False
    words = {
        ast.unparse(node).rpartition(".")[2] for node in ast.walk(step.node.annotation) if isinstance(node, ast.expr)
    }
    return bool(words & {"None", "Optional", "Any"}) and reading.extends_library(step.scope, step.scope.node)
