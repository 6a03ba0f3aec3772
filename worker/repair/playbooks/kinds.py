"""Tells of which of a playbook's kinds an expression is, from where its value comes."""

import ast
import sys
from collections.abc import Iterable
from functools import cached_property

from worker.impact.source.flow import Flow
from worker.impact.source.modules import FunctionNode, Module, last_name
from worker.impact.source.values import CALL, DERIVED, EACH, ENTER, INSTANCE, ITEM, Class, Instance, Ref, Value, Values
from worker.repair.playbooks.book import Playbook
from worker.repair.playbooks.notation import compile_globs

STEPS = {CALL: "()", INSTANCE: "()", ITEM: "[]", EACH: "[]", DERIVED: "", ENTER: ""}
DISPLAYS: dict[type, str] = {
    **dict.fromkeys((ast.List, ast.ListComp), "builtins.list()"),
    **dict.fromkeys((ast.Dict, ast.DictComp), "builtins.dict()"),
    **dict.fromkeys((ast.Set, ast.SetComp), "builtins.set()"),
    ast.Tuple: "builtins.tuple()",
    ast.JoinedStr: "builtins.str()",
    ast.Lambda: "types.LambdaType()",
}
ASSIGNMENTS = ast.Assign | ast.AnnAssign | ast.AugAssign
NUMBERS = {"builtins.int()", "builtins.float()"}  # added to an array or the like, they give that
MAX_DEPTH = 8


class Kinds:
    """A value is spelled as its origin and the steps since, as in `acme.connect().rows[]`, or with `$kind` first."""

    def __init__(self, book: Playbook, flow: Flow) -> None:
        self.flow = flow
        self._import_names = book.import_names
        self._patterns = {kind: compile_globs(each) for kind, each in book.kinds.items()}

    def __contains__(self, kind: str) -> bool:
        return kind in self._patterns

    def lists(self, kind: str, spelling: str) -> bool:
        return bool(self._patterns[kind].fullmatch(spelling))

    def is_of(self, module: Module, node: ast.AST, kind: str, or_unknown: bool = False) -> bool:
        """Whether a value that it may hold is of the kind, and none is surely something else."""
        values = self._spellings(module, node)
        others = [each for each in values if f"${kind}" not in each]
        if any(map(_is_known, others)):
            return False
        if len(others) < len(values) or or_unknown:
            return True
        return not values and f"${kind}" in self._hinted(node) and self.is_imported_by(module)

    def lineage(self, value: Value) -> Values:
        """A class and all that it inherits from, nearest first."""
        return self.flow.ancestry(value) if isinstance(value, Class) else (value,)

    @cached_property
    def overridden(self) -> set[str]:
        """The methods that the repository's subclasses of the library's classes define."""
        return {
            method.name
            for module in self.flow.modules
            for node in module.nodes(ast.ClassDef)
            if any(isinstance(base, Ref) and self.is_ours(base.module) for base in self.lineage(Class(module, node)))
            for method in node.body
            if isinstance(method, FunctionNode)
        }

    def is_imported_by(self, module: Module) -> bool:
        imported = [each.module or "" for each in module.nodes(ast.ImportFrom) if not each.level]
        imported += [alias.name for each in module.nodes(ast.Import) for alias in each.names]
        return any(map(self.is_ours, imported))

    def is_ours(self, name: str) -> bool:
        return name.partition(".")[0] in self._import_names

    def _spellings(self, module: Module, node: ast.AST) -> list[set[str]]:
        if literals := self._literals(module, node):
            return [self._with_kinds(each) for each in literals]
        values = (Class(module, node),) if isinstance(node, ast.ClassDef) else self.flow.values(module, node)
        return [self._spelled(value) for value in values if value]

    def _spelled(self, value: Value) -> set[str]:
        if isinstance(value, Ref):
            found = self._with_kinds({value.module})
            for step in value.steps:
                found = self._with_kinds({each + STEPS.get(step, f".{step}") for each in found})
            return found
        lineage = self.lineage(value.of if isinstance(value, Instance) else value)
        bases = [each.then(CALL) if isinstance(value, Instance) else each for each in lineage if isinstance(each, Ref)]
        is_whole = None not in lineage and all(
            each.module.partition(".")[0] in sys.stdlib_module_names for each in bases
        )
        return {"<own>"} if is_whole else set().union(*map(self._spelled, bases))

    def _literals(self, module: Module, node: ast.AST, depth: int = 0) -> list[set[str]]:
        """What the flow of outside values does not follow: strings, numbers and displays, and variables set to them."""
        match node:
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant() as number):
                return self._literals(module, number, depth + 1)
            case ast.Constant(value=value):
                return [{f"builtins.{type(value).__name__}()", *([] if depth else [repr(value)])}]
            case (
                ast.BinOp(left=part, op=ast.Add() | ast.Mod()) | ast.Call(func=ast.Attribute(value=part, attr="format"))
            ):
                return [each for each in self._literals(module, part, depth + 1) if each.isdisjoint(NUMBERS)]
            case ast.Name(ctx=ast.Load()) if depth < MAX_DEPTH:
                statements = [module.parents[binding] for binding in module.bindings(node)]
                values = [each.value if isinstance(each, ASSIGNMENTS) else None for each in statements]
                values = [each for each in values if not (isinstance(each, ast.Constant) and each.value is None)]
                found = [self._literals(module, value, depth + 1) if value else [] for value in values]
                return [each for group in found for each in group or [{"<own>"}]] if any(found) else []
        return [{DISPLAYS[type(node)]}] if type(node) in DISPLAYS else []

    def _hinted(self, node: ast.AST) -> set[str]:
        """`?name` is a variable or attribute of that name and unknown value, in a file that imports the library."""
        if isinstance(node, ast.Call):
            return self._with_kinds({f"{each}()" for each in self._hinted(node.func)})
        if isinstance(node, ast.Subscript):
            return self._with_kinds({f"{each}[]" for each in self._hinted(node.value)})
        inherited = self._hinted(node.value) if isinstance(node, ast.Attribute) else set()
        name = last_name(node)
        return self._with_kinds({f"?{name}", *(f"{each}.{name}" for each in inherited if each.startswith("$"))})

    def _with_kinds(self, spellings: Iterable[str]) -> set[str]:
        found, new = set(), set(spellings)
        while new:
            found |= new
            new = {f"${kind}" for kind in self._patterns if any(self.lists(kind, each) for each in new)} - found
        return found


def _is_known(spellings: set[str]) -> bool:
    """Whether it is the repository's own, or comes straight from the standard library."""
    tops = {each.partition(".")[0] for each in spellings if not each.startswith(("typing.", "builtins.getattr"))}
    return "<own>" in spellings or not tops.isdisjoint(sys.stdlib_module_names)
