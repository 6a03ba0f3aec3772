"""Which of a repository's files can get hold of what another defines. Imports are read by pattern, without parsing."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from worker.trees import Files

EVERYTHING = "*"
TO_LINE_END = r"(?:\\\r?\n|[^\n#])*"
FROM_IMPORT = re.compile(rf"\bfrom[ \t]+([\w.]+)[ \t\\\r\n]*\bimport[ \t]*(\((?:#.*|[^)#])*|{TO_LINE_END})")
BY_NAME = "patch|multiple|attr|import_module|importorskip|__import__"
MODULE_IMPORT = re.compile(rf"""import[ \t]({TO_LINE_END})|(?:{BY_NAME})\(\s*(?:target=)?["']([\w.]+)""")
IMPORTED_NAME = re.compile(r"#.*|(\w+|\*)(?:[\s\\]+as[\s\\]+(\w+))?")
QUOTED_NAME = re.compile(r"""["']\w+["']""")
WORD = re.compile(r"\w+")


class Import(NamedTuple):
    module: str  # the last part of its name, so modules that share that are taken for one another
    name: str = EVERYTHING
    alias: str = ""


class FileImports(NamedTuple):
    imports: set[Import]
    words: set[str]  # all that its imports mention
    handed_on: set[str]  # the names that a package imports only for others


class ImportGraph:
    def __init__(self, files: Files, paths: Iterable[str]) -> None:
        self._files = {path: _read(path, files.read(path)) for path in paths}
        self._importers: dict[str, list[tuple[str, Import]]] = defaultdict(list)
        for path, file in self._files.items():
            for each in file.imports:
                self._importers[each.module].append((path, each))

    def naming(self, modules: set[str]) -> set[str]:
        return {path for path, file in self._files.items() if not modules.isdisjoint(file.words)}

    def importing(self, paths: Iterable[str]) -> set[str]:
        """These files, and those that import from them at any remove.

        A package that hands on names from many files links each name's users to that name's file alone.
        """
        pending = set(paths)
        unrelated: dict[str, set[str]] = {path: set() for path in pending}  # by each file found
        while pending:
            path = pending.pop()
            for importer, alias in self._takers(path, unrelated[path]):
                if importer not in unrelated or alias in unrelated[importer]:
                    unrelated[importer] = unrelated.get(importer, self._files[importer].handed_on) - {alias}
                    pending.add(importer)
        return unrelated.keys() & self._files.keys()

    def _takers(self, path: str, unrelated: set[str]) -> list[tuple[str, str]]:
        """Each file that imports a related name from this one, or a package around it, and what it calls that."""
        *packages, module = module_parts(path)
        taken = [(importer, each) for importer, each in self._importers[module] if each.name not in unrelated]
        taken += [(i, each) for package in packages for i, each in self._importers[package] if each.name == EVERYTHING]
        return [(importer, each.alias) for importer, each in taken]


def module_parts(path: str) -> list[str]:
    """`a/b/__init__.py` and `a/b.py` are both `["a", "b"]`."""
    return path.removesuffix(".py").removesuffix("__init__").removesuffix("/").split("/")


@lru_cache(maxsize=20_000)
def _read(path: str, source: bytes) -> FileImports:
    text = source.decode(errors="replace")
    imports, words = set(), set()
    for dotted, listed in FROM_IMPORT.findall(text):
        module = dotted.rpartition(".")[2] or "".join(path.split("/")[: -len(dotted)][-1:])
        words.update(WORD.findall(dotted))
        for name, alias in IMPORTED_NAME.findall(listed):
            if name:
                imports |= {Import(module, name, alias or name), Import(name, alias=alias or name)}
                words.add(name)
    bound = {each.alias for each in imports}
    rest = FROM_IMPORT.sub("", text)
    whole = {word for groups in MODULE_IMPORT.findall(rest) for word in WORD.findall(" ".join(groups))}
    is_plain_package = path.endswith("__init__.py") and EVERYTHING not in bound
    handed_on = bound.difference(WORD.findall(QUOTED_NAME.sub("", rest))) if is_plain_package else set()
    return FileImports(imports | set(map(Import, whole)), words | whole, handed_on)
