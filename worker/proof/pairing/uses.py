"""The calls that the edited statements of one side make to the library, and the values that they hand it."""

import ast
from dataclasses import dataclass

from worker.impact.source.modules import last_name, string
from worker.proof.pairing.callees import Callee
from worker.proof.pairing.reading import Leaves, Reading
from worker.proof.source.access import access
from worker.proof.source.names import FACTORS, shared_tokens, tokens
from worker.proof.source.statements import Step, is_import_fallback, shorten


@dataclass(eq=False)
class Call:
    step: Step
    node: ast.AST
    callee: Callee | None

    @property
    def name(self) -> str:
        return self.step.dotted(getattr(self.node, "func", self.node)).rpartition(".")[2] or last_name(self.node)

    @property
    def constructs(self) -> bool:
        return self.name[:1].isupper()

    @property
    def takes_arguments(self) -> bool:
        return isinstance(self.node, ast.Call) and bool(self.node.args or self.node.keywords)

    @property
    def is_bare(self) -> bool:
        """Made for its effect alone."""
        parent = self.step.parent(self.node)
        return isinstance(self.step.parent(parent) if isinstance(parent, ast.Await) else parent, ast.Expr)


@dataclass(eq=False)
class Argument:
    """A value that is handed to the library: in a call, inside a container in one, or as a setting."""

    step: Step
    node: ast.AST
    name: str
    call: Call | None
    leaves: Leaves
    factor: float = 1
    negated: bool = False
    container: ast.AST | None = None

    @property
    def label(self) -> str:
        return self.name.strip("*") or self.text

    @property
    def text(self) -> str:
        return shorten(self.node, 40)

    @property
    def callee(self) -> Callee | None:
        return self.call.callee if self.call else None

    def is_said_by(self, call: Call | None) -> bool:
        """Whether it is a constant that the other call has in its name, as `log(WARN)` and `warning()`."""
        words = [str(leaf.value or leaf.text) for leaf in self.leaves if leaf.kind in ("literal", "library")]
        is_constant = len(words) == len(self.leaves) == 1 and words[0].isidentifier()
        is_new_name = call and self.call and call.name != self.call.name
        return bool(call and is_new_name and is_constant and shared_tokens(words[0], call.name) == tokens(words[0]))

    @property
    def literal(self) -> list[object]:
        """Its value, if it is a constant."""
        return [leaf.value for leaf in self.leaves] if [leaf.kind for leaf in self.leaves] == ["literal"] else []


class LibraryUses:
    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.calls: list[Call] = []
        self.arguments: list[Argument] = []
        self.global_settings: set[Step] = set()
        self._handed: set[ast.AST] = set()  # nodes that are accounted for here
        self._steps = [
            step for step in reading.steps if not step.imports and not is_import_fallback(step.scope.module, step.node)
        ]
        for step in self._steps:
            self._read_library_uses(step)

    def _read_library_uses(self, step: Step) -> None:
        reading, node = self.reading, step.node
        decorators = getattr(node, "decorator_list", [])
        for each in step.nodes:
            is_call = (isinstance(each, ast.Call) and not access(each)) or (each in decorators)
            if is_call and reading.is_library(step, each):
                self._read_call(step, each)
        if isinstance(node, ast.Assign | ast.AnnAssign):
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            if self._is_setting(step, target):
                self._handed.add(node)
                found = access(target)
                self.global_settings |= {step} if found else set()
                value = node.value if isinstance(node, ast.Assign) else node.value or node.annotation
                self._read_value(step, value, found.word if found else last_name(target), None)

    def _is_setting(self, step: Step, target: ast.expr) -> bool:
        reading, scope = self.reading, step.scope
        if not isinstance(target, ast.Name):
            return reading.is_library(step, target)
        other = reading.counterparts.get(scope)
        is_in_class = isinstance(scope.node, ast.ClassDef) and not (other and other.binds(target.id))
        return is_in_class and target.id in reading.release and reading.extends_library(scope, scope.node)

    def _read_call(self, step: Step, node: ast.AST) -> Call:
        call = Call(step, node, self.reading.callee(step, node))
        self.calls.append(call)
        self._handed.add(node)
        slots = call.callee.slots if call.callee else {}
        for index, value in enumerate(getattr(node, "args", [])):
            self._read_value(step, value, "*" if isinstance(value, ast.Starred) else slots.get(index, ""), call)
        for keyword in getattr(node, "keywords", []):
            self._handed.add(keyword)
            self._read_value(step, keyword.value, keyword.arg or "**", call)
        return call

    def _read_value(
        self, step: Step, node: ast.AST, name: str, call: Call | None, container: ast.AST | None = None
    ) -> None:
        if (forwarded := self.reading.forwarded(step, node)) is not None:
            for caller, keyword in forwarded:
                self._read_value(caller, keyword.value, keyword.arg or "**", call, None if name == "**" else node)
            return
        home, inner = self._resolved(step, node)
        if entries := self._entries(inner):
            self._handed |= {inner, *(each for each in ast.iter_child_nodes(inner) if isinstance(each, ast.keyword))}
            for key, value in entries:
                self._read_value(home, value, key or name, call, inner)
            return
        has_arguments = isinstance(inner, ast.Call) and (inner.args or inner.keywords)
        if has_arguments and last_name(inner)[:1].isupper() and self.reading.is_library(home, inner):
            return  # its own arguments are read with it
        factor, negated = 1.0, False
        if found := self._converted(inner):
            inner, factor = found
        elif isinstance(inner, ast.UnaryOp) and isinstance(inner.op, ast.Not):
            self._handed.add(inner)
            inner, negated = inner.operand, True
        self.arguments.append(
            Argument(step, node, name, call, self.reading.leaves(home, inner), factor, negated, container)
        )

    def _converted(self, node: ast.AST) -> tuple[ast.expr, float] | None:
        """The value and factor of a change of unit, which may be rounded, or be all that a helper does."""
        found = scaled(node)
        if isinstance(node, ast.Call) and node.args:
            helper = self.reading.helper_called(node)
            if last_name(node) in ("int", "round"):
                found = self._converted(node.args[0])
            elif helper and len(helper.steps) == 2 and len(helper.parameters) == 1:
                body = helper.steps[1].node
                inner = self._converted(body.value) if isinstance(body, ast.Return) and body.value else None
                found = (node.args[0], inner[1]) if inner and ast.unparse(inner[0]) == helper.parameters[0] else None
        self._handed |= {node} if found else set()
        return found

    def _resolved(self, step: Step, node: ast.AST) -> tuple[Step, ast.AST]:
        sources = self.reading.temporary(step, node) or []
        is_whole = len(sources) == 1 and isinstance(sources[0][0].parent(sources[0][1]), ast.Assign | ast.AnnAssign)
        return sources[0] if is_whole else (step, node)

    def _entries(self, node: ast.AST) -> list[tuple[str, ast.expr]]:
        match node:
            case ast.Dict() if all(key is None or string(key) for key in node.keys):
                return [(string(key) or "**", value) for key, value in zip(node.keys, node.values, strict=True)]
            case ast.Call(func=ast.Name(id="dict"), args=[]):
                return [(each.arg or "**", each.value) for each in node.keywords]
            case ast.List() | ast.Tuple() | ast.Set():
                return [("", each) for each in node.elts]
        return []


def scaled(node: ast.AST) -> tuple[ast.expr, float] | None:
    """`x * 1000` as `x` and 1000, for the factors that lie between units."""
    match node:
        case ast.BinOp(value, ast.Mult(), ast.Constant(int() | float() as factor)) | ast.BinOp(
            ast.Constant(int() | float() as factor), ast.Mult(), value
        ) if factor in FACTORS:
            return value, factor
        case ast.BinOp(value, ast.Div(), ast.Constant(int() | float() as factor)) if factor in FACTORS:
            return value, 1 / factor
    return None
