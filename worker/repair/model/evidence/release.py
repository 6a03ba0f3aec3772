"""What one release of a library defines, read from its source. Nothing is imported."""

import ast
import copy
import posixpath
import re
from dataclasses import dataclass
from functools import cached_property

from worker.impact.source.modules import FunctionNode, last_name, string
from worker.install.package import Package
from worker.repair.model.code import Code, Scope, keys_read, read_code

MAX_HOPS = 8
MAX_FILES_PARSED = 6
MAX_BODY_LINES = 24
MAX_MEMBERS = 24
MAX_LINE_CHARACTERS = 700
MAX_ANNOTATED_CHARACTERS = 260
DEPRECATION = re.compile(r"\.\. (?:deprecated|versionchanged)::.*(?:\n+ .*\S){0,3}|^.*\b[Dd]eprecated\b.*", re.M)
LEGACY_COPY = re.compile(r"/(v\d|_?vendor\w*|beta)/")


@dataclass(frozen=True)
class Definition:
    path: str
    name: str  # dotted, within the file
    node: ast.stmt
    code: Code

    @cached_property
    def source(self) -> list[str]:
        """Without layout, docstrings and annotations of functions, so that what differs is what it does."""
        return [line[:MAX_LINE_CHARACTERS] for line in ast.unparse(_bare(self.node)).splitlines() if line]

    @property
    def signature(self) -> str:
        """On one line. Annotations go only where they would crowd out the names."""
        node = self.node
        if isinstance(node, ast.ClassDef):
            return f"class {node.name}({', '.join(map(ast.unparse, node.bases))})"
        if not isinstance(node, FunctionNode):
            return self.source[0]
        if len(parameters := ast.unparse(node.args)) > MAX_ANNOTATED_CHARACTERS:
            parameters = ast.unparse(_bare(node.args))[:MAX_LINE_CHARACTERS]
        returns = f" -> {ast.unparse(node.returns)[:100]}" if node.returns else ""
        keyword = "async def" if isinstance(node, ast.AsyncFunctionDef) else "def"
        return f"{keyword} {node.name}({parameters}){returns}"

    @property
    def parameters(self) -> list[str]:
        if not isinstance(self.node, FunctionNode):
            return []
        given = self.node.args
        rest = [star + each.arg for star, each in (("*", given.vararg), ("**", given.kwarg)) if each]
        return [*(each.arg for each in (*given.posonlyargs, *given.args, *given.kwonlyargs)), *rest]

    @property
    def members(self) -> list[str]:
        prefix = f"{self.name}."
        names = (name.removeprefix(prefix) for name in self.code.definitions if name.startswith(prefix))
        return [name for name in names if "." not in name]

    def member(self, name: str) -> "Definition | None":
        node = self.code.definitions.get(dotted := f"{self.name}.{name}")
        return Definition(self.path, dotted, node, self.code) if node else None

    @property
    def remarks(self) -> list[str]:
        """What its callers must know beyond the signature."""
        docstring = ast.get_docstring(self.node) if isinstance(self.node, Scope) else None
        remarks = [f"# {' '.join(note.split())[:240]}" for note in DEPRECATION.findall(docstring or "")[-1:]]
        if isinstance(self.node, FunctionNode) and (keys := keys_read(self.node)):
            remarks.append(f"# reads {', '.join(keys[:MAX_MEMBERS])}")
        return remarks

    def brief(self, whole: bool = True) -> str:
        if whole and len(self.source) <= MAX_BODY_LINES:
            first = next((line for line in self.source if re.match("(async )?def ", line)), None)
            return "\n".join(f"{self.signature}:" if line is first else line for line in self.source)
        lines = [self.signature, *self.remarks]
        if isinstance(self.node, ast.ClassDef):
            lines += [f"    {constructor.signature}"] if (constructor := self.member("__init__")) else []
            public = [name for name in self.members if not name.startswith("_")]
            lines += [f"# members: {', '.join(public[: 2 * MAX_MEMBERS])}"] if public else []
        return "\n".join(lines)


class Release:
    def __init__(self, package: Package) -> None:
        self.package = package

    @cached_property
    def sources(self) -> dict[str, bytes]:
        """Its Python files by path. The list comes from the package, so each path is held to its folder."""
        root = self.package.site_packages.resolve()
        paths = (path for path in self.package.paths if path.endswith((".py", ".pyi")) and "/tests/" not in path)
        files = {path: (root / path).resolve() for path in paths}
        return {path: file.read_bytes() for path, file in files.items() if file.is_relative_to(root) and file.is_file()}

    def code(self, path: str) -> Code:
        return read_code(self.sources.get(path, b""))

    def in_file(self, path: str, name: str) -> Definition | None:
        node = self.code(path).definitions.get(name)
        return Definition(path, name, node, self.code(path)) if node else None

    def module(self, dotted: str) -> str | None:
        stem = dotted.replace(".", "/")
        return next((path for path in (f"{stem}.py", f"{stem}/__init__.py") if path in self.sources), None)

    def find(self, dotted: str) -> Definition | None:
        """Through its re-exports; else, since names move and errors give no module, as the only one of its name."""
        parts = dotted.split(".")
        cut = max((n for n in range(1, len(parts) + 1) if self.module(".".join(parts[:n]))), default=0)
        if cut == len(parts):
            return None
        path = self.module(".".join(parts[:cut]))
        found = (self._exported(path, parts[cut], set()) if path else None) or self._only(parts[cut])
        for name in parts[cut + 1 :]:
            found = found and self._member(found, name)
        return found

    def names_beside(self, dotted: str) -> tuple[str, list[str]]:
        """The nearest class or module that would hold this name, and what it holds."""
        owner = dotted.rpartition(".")[0]
        if path := self.module(owner):
            code, folder = self.code(path), owner.replace(".", "/") + "/"
            imports = [node for node in code.imports if isinstance(node, ast.ImportFrom) and "__init__" in path]
            inner = (path.removeprefix(folder) for path in self.sources if path.startswith(folder))
            names = [*code.definitions, *(alias.asname or alias.name for node in imports for alias in node.names)]
            names += [re.split(r"[/.]", path)[0] for path in inner]
            return owner, [name for name in dict.fromkeys(names) if name.isidentifier() and name[0] != "_"]
        if owner and (found := self.find(owner)):
            return owner, [name for name in found.members if not name.startswith("_")]
        return self.names_beside(owner) if "." in owner else ("", [])

    def _exported(self, path: str, name: str, seen: set[tuple[str, str]]) -> Definition | None:
        if (path, name) in seen or len(seen) > MAX_HOPS**2:
            return None
        seen.add((path, name))
        if own := self.in_file(path, name):
            return self._behind_alias(own, seen) or own
        imports = [node for node in self.code(path).imports if isinstance(node, ast.ImportFrom)]
        aliases = [(node, alias) for node in imports for alias in node.names]
        named = [(node, alias.name) for node, alias in aliases if (alias.asname or alias.name) == name]
        for node, original in named or [(node, name) for node, alias in aliases if alias.name == "*"]:
            home = self.module(posixpath.join(*path.split("/")[: -node.level], node.module or "").strip("/"))
            text = self.sources.get(home or "", b"")
            may_hold = original.encode() in text or b"import *" in text
            if home and may_hold and (found := self._exported(home, original, seen)):
                return found
        return None

    def _behind_alias(self, alias: Definition, seen: set[tuple[str, str]]) -> Definition | None:
        """What `a = b` or `send = _shared.send` stands for."""
        match alias.node:
            case ast.Assign(value=ast.Name(id=name)):
                return self._exported(alias.path, name, seen)
            case ast.Assign(value=ast.Attribute(ast.Name(id=name), member)):
                holder = self._exported(alias.path, name, seen)
                if holder and isinstance(holder.node, ast.Assign) and isinstance(holder.node.value, ast.Call):
                    holder = self._exported(holder.path, last_name(holder.node.value.func), seen)
                return holder and self._member(holder, member)
        return None

    def _member(self, owner: Definition, name: str, depth: int = 0) -> Definition | None:
        if not isinstance(owner.node, ast.ClassDef) or depth > MAX_HOPS:
            return None
        if own := owner.member(name):
            return own
        for base in owner.node.bases:
            base_name = last_name(base.value if isinstance(base, ast.Subscript) else base)
            parent = self._exported(owner.path, base_name, set()) or self._only(base_name)
            if parent and parent.node is not owner.node and (inherited := self._member(parent, name, depth + 1)):
                return inherited
        return None

    def _only(self, name: str) -> Definition | None:
        if not name.isidentifier() or name.startswith("__"):
            return None
        word = name.encode()
        defines = re.compile(rb"^(?:(?:(?:async )?def|class) %b\b|%b ?(?::|=(?! ?[\w.]*%b$)))" % ((word,) * 3), re.M)
        paths = [path for path, text in self.sources.items() if word in text and defines.search(text)]
        stubs = {f"{path}i" for path in paths}
        paths = [path for path in paths if path not in stubs and not LEGACY_COPY.search(path)]
        found = [each for path in paths[:MAX_FILES_PARSED] if (each := self.in_file(path, name))]
        return found[0] if len(found) == 1 else None


class _Unannotated(ast.NodeTransformer):
    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.stmt:
        return ast.copy_location(ast.Assign([node.target], node.value) if node.value else ast.Pass(), node)


def _bare(node: ast.AST) -> ast.AST:
    node = copy.deepcopy(node)
    for each in ast.walk(node):
        if isinstance(each, ast.arg):
            each.annotation = None
        if isinstance(each, FunctionNode):
            each.returns = None
            _Unannotated().generic_visit(each)
        if isinstance(each, Scope):
            prose = [line for line in each.body if isinstance(line, ast.Expr) and string(line.value) is not None]
            each.body = [line for line in each.body if line not in prose] or [ast.Pass()]
    return node
