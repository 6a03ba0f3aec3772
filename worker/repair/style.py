"""Makes edited lines follow the repository's formatter and import order, and touches no other line.

Our own ruff does the work, given only a few plain settings. It stands in for black and isort, and runs nobody's code.
"""

import ast
import configparser
import json
import re
import subprocess
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Any

from ruff import find_ruff_bin

from worker.syntax import parse_module
from worker.trees import Tree

SETTINGS_FILES = ("pyproject.toml", "ruff.toml", ".ruff.toml", "setup.cfg", "tox.ini", ".isort.cfg")
TASK_FILES = (".pre-commit-config.yaml", "tox.ini", "noxfile.py", "Makefile", "justfile", "pyproject.toml")
ISORT_OPTIONS = (
    "known-first-party",
    "known-third-party",
    "force-single-line",
    "force-sort-within-sections",
    "combine-as-imports",
    "order-by-type",
    "lines-after-imports",
    "lines-between-types",
)


@dataclass(frozen=True)
class Style:
    formats: bool
    sorts: bool
    options: tuple[str, ...]  # `key = value`, in ruff's terms


def styled(tree: Tree, changes: Mapping[str, bytes | None]) -> dict[str, bytes | None]:
    return {
        path: _styled(tree, path, content) if content and path.endswith((".py", ".pyi")) else content
        for path, content in changes.items()
    }


def _styled(tree: Tree, path: str, content: bytes) -> bytes:
    style = _style_of(tree, str(PurePosixPath(path).parent))
    old = tree.read(path) if path in tree else b""
    sort = ("check", "--select=I001", "--fix-only")
    # Where ruff would have reordered the imports as they were, it has not understood the repository's order.
    if style.sorts and _ruff(sort, style, path, old) == old:
        content = _ruff(sort, style, path, content)
    return _within_edits(old, content, _ruff(("format",), style, path, content)) if style.formats else content


def _within_edits(old: bytes, new: bytes, formatted: bytes) -> bytes:
    before, lines, ideal = (content.splitlines(keepends=True) for content in (old, new, formatted))
    edits = SequenceMatcher(None, before, lines, autojunk=False).get_opcodes()
    edited = [(start, stop) for tag, _, _, start, stop in edits if tag != "equal"]
    for tag, start, stop, first, last in reversed(SequenceMatcher(None, lines, ideal, autojunk=False).get_opcodes()):
        if tag != "equal" and any(
            max(start, low) < min(stop, high) or low <= start == stop <= high for low, high in edited
        ):
            lines[start:stop] = ideal[first:last]
    # Part of a statement's new layout may be worthless without the rest.
    return result if _is_same_code(result := b"".join(lines), new) else new


def _is_same_code(one: bytes, other: bytes) -> bool:
    try:
        return ast.dump(parse_module(one)) == ast.dump(parse_module(other))
    except (SyntaxError, ValueError, RecursionError):
        return False


@lru_cache(maxsize=256)
def _ruff(command: tuple[str, ...], style: Style, path: str, content: bytes) -> bytes:
    settings = [f"--config={option}" for option in style.options]
    name = f"--stdin-filename={PurePosixPath(path).name}"
    arguments = [find_ruff_bin(), *command, "--isolated", "--no-cache", "--quiet", name, *settings, "-"]
    done = subprocess.run(arguments, input=content, capture_output=True, cwd="/", env={}, timeout=60)
    return content if done.returncode else done.stdout


@lru_cache(maxsize=64)
def _style_of(tree: Tree, folder: str) -> Style:
    folders = [PurePosixPath(folder), *PurePosixPath(folder).parents]
    ruff, black, isort = (_settings(tree, folders, tool) for tool in ("ruff", "black", "isort"))
    tasks = [str(each / name) for each in folders for name in TASK_FILES]
    tasks += [path for path in tree.paths if path.startswith((".github/workflows/", "scripts/"))]
    commands = b"\n".join(tree.read(path) for path in tasks if path in tree)
    uses_black = bool(
        black or re.search(rb"""id: black|psf/black|(?<!profile = )(?<![\w"'=-])black [.\w$-]""", commands)
    )
    uses_ruff = "format" in ruff or bool(re.search(rb"ruff[- ]format", commands))
    lint = _table(ruff, "lint") or ruff
    selected = f"{lint.get('select')} {lint.get('extend-select')}"
    sorts = bool(isort or b"isort" in commands or re.search(r"'(I|I001|ALL)'", selected))
    sorting = _table(lint, "isort") | isort
    options = {f"lint.isort.{name}": sorting.get(name) for name in ISORT_OPTIONS}
    options["lint.isort.known-first-party"] = sorting.get("known-first-party") or _own_modules(tree)
    options["line-length"] = (black if uses_black else ruff).get("line-length") or isort.get("line-length")
    options |= {f"format.{name}": _table(ruff, "format").get(name) for name in ("quote-style", "indent-style")}
    if black.get("skip-string-normalization"):
        options["format.quote-style"] = "preserve"
    written = (f"{key} = {json.dumps(value, default=str)}" for key, value in options.items() if value is not None)
    return Style(uses_black or uses_ruff, sorts, tuple(written))


def _settings(tree: Tree, folders: list[PurePosixPath], tool: str) -> dict[str, Any]:
    """The nearest settings of a tool, with dashes in their keys."""
    for path in (str(folder / name) for folder in folders for name in SETTINGS_FILES):
        if path in tree and (found := _section(PurePosixPath(path).name, tree.read(path), tool)):
            return {key.replace("_", "-"): value for key, value in found.items()}
    return {}


def _section(name: str, content: bytes, tool: str) -> dict[str, Any]:
    try:
        text = content.decode("utf-8-sig")
        if name.endswith(".toml"):
            table = tomllib.loads(text)
            return table if name.endswith(f"{tool}.toml") else _table(_table(table, "tool"), tool)
        parser = configparser.RawConfigParser(strict=False)
        parser.read_string(text)
    except (ValueError, configparser.Error):
        return {}
    section = "settings" if name == f".{tool}.cfg" else tool
    return {key: _ini_value(key, value) for key, value in parser.items(section)} if section in parser else {}


def _ini_value(key: str, value: str) -> object:
    if key.startswith("known"):
        return re.findall(r"[\w.]+", value)
    return int(value) if value.isdigit() else {"true": True, "false": False}.get(value.lower(), value)


def _table(table: Mapping[str, Any], key: str) -> dict[str, Any]:
    return found if isinstance(found := table.get(key), dict) else {}


def _own_modules(tree: Tree) -> list[str]:
    tops = (
        path.removeprefix("src/").partition("/")[0].removesuffix(".py") for path in tree.paths if path.endswith(".py")
    )
    return sorted({top for top in tops if top.isidentifier()})
