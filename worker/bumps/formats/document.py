"""TOML and JSON files, with every fault traced to a line."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from packaging.utils import canonicalize_name

from worker.bumps.text import Unreadable

Table = dict[str, Any]


class Document:
    def __init__(self, path: str, text: str) -> None:
        self.path, self.text = path, text
        try:
            self.root: Table = json.loads(text) if path.endswith("Pipfile.lock") else tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            place = re.search(r"line (\d+)", str(error))
            cause = re.sub(r" \(at .*\)$|: line \d+ column.*", "", str(error))
            lines = text.split("\n")
            number = int(place[1]) if place else len(text.splitlines())
            # Escaped, so that a character which looks like a space or a quote shows.
            shown = f" in {lines[number - 1].strip()!a}" if place and len(lines[number - 1]) < 200 else ""
            raise Unreadable(path, number, cause + shown) from error

    def table(self, *keys: str) -> Table:
        """The table under these keys, empty if there is none."""
        table = self.root
        for key in keys:
            table = table.get(key, {})
            if not isinstance(table, dict):
                raise Unreadable(self.path, self.line_of(key), f"`{key}` must be a table")
        return table

    def entries(self, table: Table, key: str) -> list[Any]:
        found = table.get(key, [])
        if not isinstance(found, list):
            raise Unreadable(self.path, self.line_of(key), f"`{key}` must be a list")
        return found

    def line_of(self, words: str) -> int:
        found = re.search(re.escape(words).replace(r"\ =", r"[\"']?\s*=").replace(r"=\ ", r"=\s*"), self.text)
        return self.text.count("\n", 0, found.start() + 1) + 1 if found else 1

    @contextmanager
    def near(self, words: object) -> Iterator[None]:
        """Blames a value of the wrong shape on the first line that holds these words."""
        try:
            yield
        except KeyError as error:
            raise Unreadable(self.path, self.line_of(str(words)), f"{error} is missing") from error
        except (TypeError, AttributeError, IndexError) as error:
            raise Unreadable(self.path, self.line_of(str(words)), "a value here has the wrong type") from error
        except ValueError as error:
            raise Unreadable(self.path, self.line_of(str(words)), error) from error

    def packages(self, key: str, proof: str) -> list[Table]:
        """A lock's entries. An emptied or cut-off lock lacks `proof`, and must not pass for one with no packages."""
        if proof not in self.root and key not in self.root:
            raise Unreadable(self.path, 1, f"it has neither `{key}` nor `{proof}`, so it is not a whole lock")
        found = self.entries(self.root, key)
        if not all(isinstance(entry, dict) and "name" in entry for entry in found):
            raise Unreadable(self.path, self.line_of(key), f"every entry of `{key}` needs a name")
        for entry in found:
            with self.near(f'\nname = "{entry["name"]}"'):
                canonicalize_name(entry["name"], validate=True)
                if entry.get("version") == "":
                    raise ValueError(f"`{entry['name']}` has an empty version")
        return found
