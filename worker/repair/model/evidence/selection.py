"""Chooses the repository's code for a request, in order of need."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence

from worker.impact.source.modules import FunctionNode
from worker.impact.source.names import Names
from worker.impact.source.project import Project
from worker.proof.roles import is_test_file
from worker.repair.model.causes import EXPECTATIONS, Place, own_frames
from worker.repair.model.code import Scope, header, keys_read, names_in, span, without_docstrings
from worker.repair.model.evidence.clues import Clues
from worker.repair.model.evidence.excerpts import Excerpts
from worker.repair.model.evidence.library import Library
from worker.trees import Tree

# In characters of the whole excerpt: each kind of code is added only while all that is shown stays below its mark.
BROKEN_ROOM = 16_000
HIDDEN_ROOM = 13_000
SUSPECTS_ROOM = 7_500
# And in characters beyond what is shown by then.
MORE_FOR_SUSPECTS = 5_000
MORE_FOR_HELPERS = 2_500
SHORT_FILE_CHARACTERS = 4_000  # showing one whole costs less than a second request for it
MAX_PLACES = 60
MAX_MENTIONS = 12
MAX_SUSPECTS = 8
HELPER_LINES = 25
DATA_LINES = 4
MAX_DATA_FILES = 250
DIFFERING_LINE = re.compile(r"^ *[-+] ?(\S.{14,}?)\s*$", re.MULTILINE)
DISTINCT_NAME = re.compile(r"[a-z]_[a-z]|[a-z][A-Z]|[A-Z]_[A-Z]|^[a-z]{7,}$")

Definition = tuple[str, ast.stmt]


class Selection:
    def __init__(self, tree: Tree, clues: Sequence[Clues], libraries: Sequence[Library]) -> None:
        imported = [name for library in libraries for name in library.old.package.import_names]
        self.places = list(dict.fromkeys(place for each in clues for place in each.places))[:MAX_PLACES]
        self.excerpts = Excerpts(tree, {name.partition(".")[0] for name in imported}, {path for path, _ in self.places})
        self._clues = clues
        self._libraries = libraries
        self._names = Names(Project(tree, external=imported))
        self._broken = {name.rpartition(".")[2] for each in clues for name in each.broken_names}
        self._choose()

    def library_names(self, path: str, lines: Iterable[int]) -> list[str]:
        """The library's dotted names that these lines use."""
        if not path.endswith(".py") or not (module := self._names.project.module(path)):
            return []
        wanted = set(lines)
        nodes: list[ast.expr] = [*module.nodes(ast.Attribute), *module.nodes(ast.Name)]
        outermost = [n for n in nodes if n.lineno in wanted and not isinstance(module.parents[n], ast.Attribute)]
        names = dict.fromkeys(name for node in outermost for name in sorted(self._names.qualified(module, node)))
        return [name for name in names if "." in name and any(each.holds(name) for each in self._libraries)]

    def _choose(self) -> None:
        uses = [use for place in self.places for use in self._uses_of_import(*place)][:MAX_PLACES]
        # The same break in many places needs its surroundings only in the first few.
        firsts = [*(place for each in self._clues for place in each.places[:3]), *uses[:3]]
        self._show_broken([*self.places, *uses], firsts)
        self._show_suspects(max(SUSPECTS_ROOM, self.excerpts.size + MORE_FOR_SUSPECTS))
        self._show_helpers(firsts, self.excerpts.size + MORE_FOR_HELPERS)
        for path in dict.fromkeys(path for path, _ in firsts if not is_test_file(path)):
            if len((code := self.excerpts.code(path)).text) <= SHORT_FILE_CHARACTERS:
                self.excerpts.add(path, range(1, len(code.lines) + 1), 1, HIDDEN_ROOM)

    def _show_broken(self, places: Sequence[Place], firsts: Sequence[Place]) -> None:
        show = self.excerpts
        for place in places:
            show.add_statement(*place, BROKEN_ROOM)
        for place in firsts:
            show.add_context(*place, BROKEN_ROOM)
        for place in (place for first in firsts for place in self._origins(*first)):
            show.add_statement(*place, BROKEN_ROOM)
        for path, name in filter(None, (clues.first_test for clues in self._clues)):
            if node := show.code(path).definitions.get(name):
                show.add_context(path, node.lineno, BROKEN_ROOM)
        for path, line in places:
            if not is_test_file(path):
                show.add_context(path, line, SUSPECTS_ROOM)
        for path in (path for clues in self._clues for path in clues.unimportable):
            for node in self._hidden(path):
                show.add(path, without_docstrings(node), node.lineno, HIDDEN_ROOM)

    def _show_suspects(self, room: int) -> None:
        for path, node in (each for clues in self._clues for each in self._suspects(clues)):
            self.excerpts.add(path, without_docstrings(node), node.lineno, room)
        for place in self._mentions():
            self.excerpts.add_statement(*place, room)
        for path, line in self._expected_text():
            self.excerpts.add(path, range(line - DATA_LINES, line + DATA_LINES + 1), line, room)

    def _show_helpers(self, places: Sequence[Place], room: int) -> None:
        for place in self._callers():
            self.excerpts.add_context(*place, room)
        for path, node in self._helpers(places):
            lines = without_docstrings(node)
            is_short = len(lines) <= HELPER_LINES or not isinstance(node, Scope)
            if not (is_short and self.excerpts.add(path, lines[:HELPER_LINES], node.lineno, room)):
                self.excerpts.add(path, self._outline(path, node), node.lineno, room)

    def _uses_of_import(self, path: str, line: int) -> list[Place]:
        """A broken import is mended where its names are used, too."""
        code = self.excerpts.code(path)
        if not isinstance(statement := code.statement_at(line), ast.Import | ast.ImportFrom):
            return []
        aliases = [each for each in statement.names if each.name.rpartition(".")[2] in self._broken] or statement.names
        bound = {(alias.asname or alias.name).partition(".")[0] for alias in aliases}
        uses = (node.lineno for node in ast.walk(code.module) if isinstance(node, ast.Name) and node.id in bound)
        return [(path, number) for number in sorted(set(uses))]

    def _origins(self, path: str, line: int) -> list[Place]:
        """Where the variables and the `self` attributes of a broken statement get their values."""
        code = self.excerpts.code(path)
        if not (statement := code.statement_at(line)) or isinstance(statement, Scope) or not code.scopes_at(line):
            return []
        read = {_variable(node) for node in ast.walk(statement) if getattr(node, "lineno", 0) <= line + 5} - {""}
        scopes = code.scopes_at(line)
        lines = [
            node.lineno
            for scope, is_attribute in ((scopes[-1], False), (scopes[0], True))
            for node in ast.walk(scope)
            if isinstance(node, ast.Attribute if is_attribute else ast.Name)
            and isinstance(node, ast.Attribute | ast.Name)
            and isinstance(node.ctx, ast.Store)
            and _variable(node) in read
        ]
        return [(path, number) for number in lines[:MAX_SUSPECTS]]

    def _hidden(self, path: str) -> Iterator[ast.stmt]:
        """What else in a file that cannot be imported builds on something that changed, and would be the next wave."""
        heirs: set[str] = set()
        for node in self.excerpts.code(path).module.body:
            if isinstance(node, ast.ClassDef):
                bases = {name for base in node.bases for name in names_in(base)}
                if bases & heirs or self._uses_a_change(path, header(node)):
                    heirs.add(node.name)
                    yield node
            parts = node.body if isinstance(node, ast.ClassDef) else [node]
            yield from (part for part in parts if self._uses_a_change(path, _without_signature(part)))

    def _uses_a_change(self, path: str, lines: Iterable[int]) -> bool:
        names = self.library_names(path, lines)
        return any(each.holds(name) and each.has_changed(name) for each in self._libraries for name in names)

    def _suspects(self, clues: Clues) -> list[Definition]:
        """Of what a test ran: first what it now passes over or names itself, then what uses the library."""
        frames = own_frames(clues.failures[0], self.excerpts.tree) if clues.failures else []
        scopes = [scope for frame in frames for scope in self.excerpts.code(frame.path).scopes_at(frame.line)[-1:]]
        named = {name for scope in scopes for name in names_in(scope)}
        silent = clues.no_longer_ran
        callers = {name.rpartition(".")[2] for _, name in silent}
        ranked = []
        for path, name in [*silent, *clues.ran[::-1]]:
            if node := self.excerpts.code(path).definitions.get(name):
                signs = (name.rpartition(".")[2] in named, (path, name) in silent[:2], callers & set(names_in(node)))
                ranked.append((2 * sum(map(bool, signs)) + 2 * bool(self.library_names(path, span(node))), path, node))
        ranked.sort(key=lambda row: -row[0])
        return [(path, node) for suspicion, path, node in ranked[:MAX_SUSPECTS] if suspicion or len(ranked) <= 4]

    def _mentions(self) -> list[Place]:
        """Other lines with a broken name, such as a mock of it, which an edit may have to follow."""
        found: list[Place] = []
        for name in sorted(filter(DISTINCT_NAME.search, self._broken)):
            paths = [path for path in self._names.project.paths if name in self.excerpts.code(path).text]
            lines = ((path, *row) for path in paths for row in enumerate(self.excerpts.code(path).lines, 1))
            hits = [(path, number) for path, number, line in lines if re.search(rf"^[^#]*\b{re.escape(name)}\b", line)]
            found += hits if len(hits) <= MAX_MENTIONS else []
        return found

    def _expected_text(self) -> Iterator[Place]:
        """Where the tests' data files hold lines that a failed comparison prints."""
        failures = [each for clues in self._clues for each in clues.failures if each.kind in EXPECTATIONS]
        rows = [row for each in failures for row in DIFFERING_LINE.findall(each.message + "\n" + each.output)[:4]]
        paths = [path for path in self.excerpts.tree.paths if rows and is_test_file(path) and path[-3:] != ".py"]
        for row in rows:
            holders = [path for path in paths[:MAX_DATA_FILES] if row in self.excerpts.code(path).text]
            for path in holders if len(holders) <= 2 else ():
                yield path, self.excerpts.code(path).text.partition(row)[0].count("\n") + 1

    def _callers(self) -> Iterator[Place]:
        """They matter where a value is at fault. A missing name is mended where it stands."""
        for clues in self._clues:
            for failure in () if clues.broken_names else clues.failures[:2]:
                frames = own_frames(failure, self.excerpts.tree)
                yield from ((each.path, each.line) for each in frames[-3:-1][::-1] if each.function[:1] != "<")

    def _helpers(self, places: Sequence[Place]) -> Iterator[Definition]:
        """The repository's own definitions that the broken statements refer to, then those that use the library."""
        paths = list(dict.fromkeys([*(path for path, _ in places), *self.excerpts.shown]))
        for path, line in places:
            statement = self.excerpts.code(path).statement_at(line)
            for name in names_in(statement) if statement and not isinstance(statement, Scope) else ():
                found = [(each, node) for each in paths for node in self._defined(each, name)]
                yield from (found or self._imported(path, name))[:1] if len(found) <= 2 else ()
        for path in dict.fromkeys(path for path, _ in places if self._broken and not is_test_file(path)):
            functions = [node for node in self.excerpts.code(path).module.body if isinstance(node, FunctionNode)]
            short = (node for node in functions if len(span(node)) <= HELPER_LINES // 2)
            yield from [(path, node) for node in short if self.library_names(path, span(node))][:2]

    def _defined(self, path: str, name: str) -> list[ast.stmt]:
        definitions = self.excerpts.code(path).definitions
        return [node for dotted, node in definitions.items() if dotted.rpartition(".")[2] == name]

    def _imported(self, path: str, name: str) -> list[Definition]:
        module = self._names.project.module(path) if path.endswith(".py") else None
        aliases = [each for each in module.nodes(ast.alias) if (each.asname or each.name) == name] if module else []
        homes = [(home.module.path, a.name) for a in aliases if module for home in self._names.definitions(module, a)]
        return [(home, node) for home, original in homes for node in self._defined(home, original)]

    def _outline(self, path: str, node: ast.stmt) -> list[int]:
        """A long definition's header, with a class's fields, or the lines where a function reads keys it is given."""
        if isinstance(node, ast.ClassDef):
            fields = [line for each in node.body if isinstance(each, ast.Assign | ast.AnnAssign) for line in span(each)]
            return [*header(node), *fields[:HELPER_LINES]]
        if not isinstance(node, FunctionNode):
            return []
        keys, code = [key.partition("[")[2][1:-2] for key in keys_read(node)], self.excerpts.code(path)
        return [*header(node), *(line for line in span(node) if any(key in code.line(line) for key in keys))]


def _without_signature(node: ast.stmt) -> list[int]:
    """A name in an annotation is seldom what breaks."""
    signature = range(node.lineno, header(node).stop) if isinstance(node, FunctionNode) else range(0)
    return [line for line in span(node) if line not in signature]


def _variable(node: ast.AST) -> str:
    match node:
        case ast.Name(id=name):
            return name
        case ast.Attribute(ast.Name(id="self" | "cls"), name):
            return f"self.{name}"
    return ""
