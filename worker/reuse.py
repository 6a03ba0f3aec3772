"""Results that still hold when a tree changes only in data files that nothing opened, as after most rebases."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from worker.cache import Cache
from worker.trees import Entry, digest

CODE_SUFFIXES = (".py", ".pyi")


class Recalled(NamedTuple):
    text: str
    opened: list[str]


class Reusable:
    """One result, known by `inputs`, every path and Python file in `entries`, and the data files opened for it."""

    def __init__(self, cache: Cache, kind: str, inputs: object, entries: Mapping[str, Entry]) -> None:
        self._cache = cache
        self._kind = kind
        self._data = {
            path: entry.blob for path, entry in entries.items() if entry.is_file and not path.endswith(CODE_SUFFIXES)
        }
        outline = [(path, entry.mode, path in self._data or entry.blob) for path, entry in entries.items()]
        self._family = digest(kind, inputs, outline)

    def recall(self) -> Recalled | None:
        listed = self._cache.get("opened", self._family)
        opened = [path for path in (listed or "").split("\0") if path]
        text = None if listed is None else self._cache.get(self._kind, self._key(opened))
        return None if text is None else Recalled(text, opened)

    def keep(self, text: str, opened: Iterable[str]) -> None:
        data = sorted(self._data.keys() & set(opened))
        self._cache.put(self._kind, self._key(data), text)
        self._cache.put("opened", self._family, "\0".join(data))

    def _key(self, opened: list[str]) -> object:
        return self._family, [(path, self._data[path]) for path in opened]
