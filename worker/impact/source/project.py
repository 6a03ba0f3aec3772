"""A repository's Python files, and which of them an import means."""

import posixpath
import sys
import warnings
from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import lru_cache

from worker.impact.source.modules import Module
from worker.syntax import parse_module
from worker.trees import Files

warnings.filterwarnings("ignore", module="<unknown>")  # what the parser thinks of other people's escape sequences


class Project:
    """A *place* is a module's path without `.py`, or a package's folder.

    `external` are the dependencies' import names: no file of the repository is taken for one of them.
    `parsed` gives the files whose syntax is newer than our own interpreter's.
    """

    def __init__(
        self, files: Files, external: Collection[str] = (), parsed: Mapping[str, Module] | None = None
    ) -> None:
        self.files = files
        self.paths = [path for path in files.paths if path.endswith(".py")]
        self._external = {*external, *sys.stdlib_module_names}
        self._namespaces = {name.partition(".")[0] for name in external}
        self._modules: dict[str, Module | None] = dict(parsed or {})
        self._places: set[str] = set()
        for path in self.paths:
            place = path.removesuffix(".py")
            while place and place not in self._places:
                self._places.add(place)
                place = posixpath.dirname(place)
        self._tops: dict[str, list[str]] = defaultdict(list)
        for place in sorted(self._places):
            folder, name = posixpath.split(place)
            if not folder or f"{folder}/__init__.py" not in files:
                self._tops[name].append(place)

    @property
    def top_names(self) -> list[str]:
        """What the repository's own modules may be imported as."""
        return [name for name in self._tops if name not in self._external and name not in self._namespaces]

    def module(self, path: str) -> Module | None:
        """None if it cannot be parsed."""
        if path not in self._modules:
            self._modules[path] = parse(path, self.files.read(path))
        return self._modules[path]

    def module_at(self, place: str) -> Module | None:
        paths = (posixpath.join(place, "__init__.py"), f"{place}.py")
        return next((self.module(path) for path in paths if path in self.files), None)

    def has(self, place: str) -> bool:
        return place in self._places

    def place(self, dotted: str, importer: str, level: int = 0) -> str | None:
        """Where an import leads, whether or not a file is there. None if it leads out of the repository."""
        parts = dotted.split(".") if dotted else []
        if level:
            return "/".join([*importer.split("/")[:-level], *parts])
        if any(".".join(parts[:length]) in self._external for length in range(1, len(parts) + 1)):
            return None
        places = ["/".join([top, *parts[1:]]) for top in self._tops.get(parts[0], [])]
        if parts[0] in self._namespaces:
            places = [place for place in places if self.has(place) and len(parts) > 1]
        return max(
            places, key=lambda place: (self.has(place), len(posixpath.commonprefix([place, importer]))), default=None
        )


@lru_cache(maxsize=4096)
def parse(path: str, source: bytes) -> Module | None:
    """Edited trees share most of their files, so each is parsed once."""
    try:
        return Module(path, source, parse_module(source))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
