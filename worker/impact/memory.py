"""Keeps what the scan learnt, by the content that it depends on."""

import json
import posixpath
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

from worker.cache import Cache, code_digest
from worker.install import Install
from worker.job import Job
from worker.trees import digest

KIND = "impact"
PINS = re.compile(r"(^|/)(requirements\.txt|uv\.lock|poetry\.lock|pdm\.lock|Pipfile\.lock)$")
IMPORTABLE = (".py", ".pyi", ".pyc", ".pyx", ".pyd", ".so", "py.typed")


class Memory:
    """A fresh run reuses only what it learnt itself."""

    def __init__(self, job: Job) -> None:
        self._cache = Cache(job.options.settings, job.options.scope)
        self._salt = code_digest(), job.options.fresh and job.head.store.folder

    def value(self, key: object, make: Callable[[], Any]) -> Any:
        """What `make` gives, after a trip through JSON."""
        return json.loads(self._cache.text(KIND, (self._salt, key), lambda: json.dumps(make())))

    def table(
        self, key: object, rows: Collection[str], make: Callable[[list[str]], Mapping[str, Any]]
    ) -> dict[str, Any]:
        """Some rows of a table that grows. `make` is given the names of those that are not yet there."""
        kept = json.loads(self._cache.get(KIND, (self._salt, key)) or "{}")
        if lacking := sorted(set(rows) - kept.keys()):
            kept |= make(lacking)
            self._cache.put(KIND, (self._salt, key), json.dumps(kept))
        return {row: kept[row] for row in rows}


def visible(install: Install) -> str:
    """All that the scan can see of an install. Of documents and data, that is only the folders that they make."""
    tree = install.tree
    read = [
        (path, entry)
        for path, entry in tree.entries.items()
        if path.endswith(IMPORTABLE) or path not in tree or PINS.search(path)
    ]
    return digest(install.setting, read, sorted(set(map(posixpath.dirname, tree.entries))))
