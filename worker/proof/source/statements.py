"""One tree's Python code as scopes, each a flat list of statements."""

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property

from worker.impact.source.modules import FunctionNode, Module, last_name, spelling, string
from worker.impact.source.names import Names
from worker.impact.source.project import Project
from worker.impact.source.values import Class, Ref
from worker.trees import Tree

MAX_ANCESTORS = 10
BLOCKS = ("body", "handlers", "cases", "orelse", "finalbody")
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
Import = ast.Import | ast.ImportFrom


@dataclass(eq=False)
class Step:
    """A simple statement, or the header of a block. `guards` are the blocks around it."""

    node: ast.AST
    scope: "Scope"
    guards: tuple[str, ...]

    @cached_property
    def parts(self) -> list[ast.AST]:
        blocks = {id(child) for name in BLOCKS for child in getattr(self.node, name, [])}
        return [child for child in ast.iter_child_nodes(self.node) if id(child) not in blocks]

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return [self.node, *(node for part in self.parts for node in ast.walk(part))]

    @cached_property
    def lines(self) -> range:
        spans = [_lines_at(node) for node in self.nodes if hasattr(node, "lineno")]
        if hasattr(self.node, "lineno") and any(hasattr(self.node, name) for name in BLOCKS):
            spans[0] = spans[0][:1]
        return range(min(span.start for span in spans), max(span.stop for span in spans))

    @cached_property
    def meaning(self) -> str:
        """Equal for steps that differ only in layout, or in the module that a name is imported from."""
        bound = [name.rpartition(".")[2] for name in self.outside_names]
        plain = [value for _, value in ast.iter_fields(self.node) if not isinstance(value, ast.AST | list)]
        shared = self.node.names if isinstance(self.node, ast.Global | ast.Nonlocal) else []
        return repr((type(self.node).__name__, plain, shared, [ast.dump(part) for part in self.parts], bound))

    @cached_property
    def outside_names(self) -> list[str]:
        """The dotted name of each imported thing that it uses."""
        names = (self.dotted(node) for node in self.nodes if isinstance(node, ast.Name))
        return [name for name in names if name]

    @cached_property
    def imports(self) -> dict[str, str]:
        """For an import statement, what it takes, by the name under which it does so."""
        node = self.node
        if not isinstance(node, Import):
            return {}
        home = "." * node.level + f"{node.module or ''}." if isinstance(node, ast.ImportFrom) else ""
        return {alias.asname or alias.name: home + alias.name for alias in node.names}

    @cached_property
    def targets(self) -> list[ast.AST]:
        return [node for node in self.nodes if isinstance(getattr(node, "ctx", None), ast.Store)]

    @cached_property
    def lasting_names(self) -> set[str]:
        """What it binds for other functions to use: imports, attributes, and the names of a module or class."""
        lasting = (node for node in self.targets if isinstance(node, ast.Attribute) or not self.scope.is_function)
        return {*(name.partition(".")[0] for name in self.imports), *map(last_name, lasting)} - {""}

    @cached_property
    def evaluated(self) -> list[ast.expr]:
        """The expressions whose value can be watched: not annotations, targets, patterns or pieces of syntax."""
        unwatched = (getattr(node, name, None) for node in self.nodes for name in ("annotation", "returns", "pattern"))
        skipped = {node for part in unwatched if isinstance(part, ast.AST) for node in ast.walk(part)}
        return [
            node
            for node in self.nodes
            if isinstance(node, ast.expr)
            and node not in skipped
            and isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
            and not isinstance(node, ast.Starred | ast.Slice | ast.FormattedValue)
        ]

    @cached_property
    def calls(self) -> list[ast.Call]:
        return [node for node in self.evaluated if isinstance(node, ast.Call)]

    @cached_property
    def source(self) -> bytes:
        return b"\n".join(self.scope.module.source.splitlines()[self.lines.start - 1 : self.lines.stop - 1])

    @property
    def path(self) -> str:
        return self.scope.module.path

    @property
    def text(self) -> str:
        return shorten(self.node)

    def dotted(self, node: ast.AST) -> str:
        return self.scope.side.dotted(self.scope.module, node)

    def parent(self, node: ast.AST) -> ast.AST | None:
        return self.scope.module.parents.get(node)

    def is_called(self, node: ast.AST) -> bool:
        return node is getattr(self.parent(node), "func", None)

    def overlaps(self, lines: range) -> bool:
        return max(self.lines.start, lines.start) < min(self.lines.stop, lines.stop)


@dataclass(eq=False)
class Scope:
    """A module, class or function. The first step of a class or function is its header."""

    side: "Side"
    module: Module
    name: str  # qualified; "" for the module
    node: ast.AST
    steps: list[Step] = field(default_factory=list)

    @property
    def is_function(self) -> bool:
        return isinstance(self.node, FunctionNode)

    @property
    def own_name(self) -> str:
        return getattr(self.node, "name", "")

    def binds(self, name: str) -> bool:
        return bool(self.module.bound_in(self.node, name))

    @cached_property
    def parameters(self) -> list[str]:
        if not isinstance(self.node, FunctionNode):
            return []
        given = self.node.args
        every = [*given.posonlyargs, *given.args, given.vararg, *given.kwonlyargs, given.kwarg]
        return [parameter.arg for parameter in every if parameter]


class Side:
    """One tree's Python code."""

    def __init__(self, tree: Tree, project: Project, is_missing: Callable[[str], bool]) -> None:
        self._is_missing = is_missing
        self.defines, self.reads = cache(self._defines), cache(self._reads)
        self.tree = tree
        self.project = project
        self.names = Names(project)
        self._scopes: dict[str, dict[str, Scope]] = {}

    def module(self, path: str) -> Module | None:
        return self.project.module(path) if path in self.tree and path.endswith(".py") else None

    def modules_with(self, word: str) -> Iterator[Module]:
        for path in self.project.paths:
            if word.encode() in self.tree.read(path) and (module := self.project.module(path)):
                yield module

    def _defines(self, attribute: str) -> bool:
        return any(attribute in each.attribute_names for each in self.modules_with(attribute))

    def _reads(self, attribute: str) -> bool:
        return any(
            node.attr == attribute for each in self.modules_with(attribute) for node in each.nodes(ast.Attribute)
        )

    def inherits(self, module: Module, node: ast.ClassDef, is_wanted: Callable[[str], bool], depth: int = 0) -> bool:
        """Whether a class has an ancestor outside the repository whose dotted name is wanted."""
        bases = [base.value if isinstance(base, ast.Subscript) else base for base in node.bases]
        return depth < MAX_ANCESTORS and any(
            self.inherits(value.module, value.node, is_wanted, depth + 1)
            if isinstance(value, Class)
            else isinstance(value, Ref) and is_wanted(value.spelled)
            for base in bases
            for value in self.names.values(module, base)
        )

    def scopes(self, path: str) -> dict[str, Scope]:
        if path not in self._scopes:
            self._scopes[path] = {}
            if module := self.module(path):
                self._open(module, module.tree, "", ())
        return self._scopes[path]

    def steps(self, path: str) -> list[Step]:
        return [step for scope in self.scopes(path).values() for step in scope.steps]

    def steps_in(self, path: str, lines: range) -> list[Step]:
        return [step for step in self.steps(path) if step.overlaps(lines)]

    def step_at(self, path: str, line: int) -> Step | None:
        return next((step for step in self.steps(path) if line in step.lines), None)

    def dotted(self, module: Module, node: ast.AST) -> str:
        """The outside name that an expression is imported as, such as `acme.Client`; "" for anything else."""
        root = node
        while isinstance(root, ast.Attribute):
            root = root.value
        if isinstance(root, ast.Name):
            is_read = isinstance(root.ctx, ast.Load)
            if not is_read or not all(isinstance(each, ast.alias) for each in module.bindings(root)):
                return ""
        elif not isinstance(root, ast.alias):
            return ""
        if isinstance(getattr(node, "ctx", None), ast.Store | ast.Del) and isinstance(node, ast.Attribute):
            return (holder := self.dotted(module, node.value)) and f"{holder}.{node.attr}"
        values = self.names.values(module, node)
        if len(values) > 1:  # an import with a fallback
            present = tuple(each for each in values if not (isinstance(each, Ref) and self._is_missing(each.dotted)))
            values = present or values
        first = next(iter(values), None)
        return first.dotted if isinstance(first, Ref) and first.module != "builtins" else ""

    def _open(self, module: Module, node: ast.AST, name: str, guards: tuple[str, ...]) -> None:
        scopes = self._scopes[module.path]
        while name in scopes:
            name += "'"  # a property's setter, an overload or a redefinition
        scope = scopes[name] = Scope(self, module, name, node)
        if name:
            scope.steps.append(Step(node, scope, guards))
        self._gather(scope, getattr(node, "body", []), ())

    def _gather(self, scope: Scope, block: list[ast.AST], guards: tuple[str, ...]) -> None:
        for node in block:
            if isinstance(node, Definition):
                self._open(scope.module, node, f"{scope.name}.{node.name}".lstrip("."), guards)
            elif not isinstance(node, ast.Pass) and not (isinstance(node, ast.Expr) and string(node.value)):
                scope.steps.append(Step(node, scope, guards))
                for name in BLOCKS:
                    inner = guards if name in ("handlers", "cases") else (*guards, f"{type(node).__name__}.{name}")
                    self._gather(scope, getattr(node, name, []), inner)


def is_import_fallback(module: Module, node: ast.AST) -> bool:
    """Within `try: import a` / `except ImportError: import b`, which leaves nothing to chance."""
    block = next((each for each in (node, *module.ancestors(node)) if isinstance(each, ast.Try)), None)
    if not block or block.orelse or block.finalbody:
        return False
    caught = [each for handler in block.handlers for each in getattr(handler.type, "elts", [handler.type])]
    statements = [*block.body, *(statement for handler in block.handlers for statement in handler.body)]
    return all(each and spelling(each) in ("ImportError", "ModuleNotFoundError") for each in caught) and all(
        isinstance(statement, Import) for statement in statements
    )


def _lines_at(node: ast.AST) -> range:
    first = getattr(node, "lineno", 1)
    return range(first, (getattr(node, "end_lineno", None) or first) + 1)


def shorten(node: ast.AST, limit: int = 70) -> str:
    """Its source on one line, fit to stand between backticks."""
    lines = ast.unparse(node).replace("`", "'").splitlines() or [""]
    text = next((line for line in lines if not line.startswith("@")), lines[0]).strip().removesuffix(":")
    return text if len(text) <= limit else f"{text[: limit - 3]}..."
