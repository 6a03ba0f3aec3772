"""setup.py, read as a syntax tree. Lists built from constants are followed; anything else is marked as computed."""

import ast
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from packaging.utils import canonicalize_name

from worker.bumps.formats.conditions import strings_in
from worker.bumps.formats.constants import Computed, Constants
from worker.bumps.formats.requirements import logical_lines
from worker.bumps.formats.setup_cfg import LISTS
from worker.bumps.markers import checked
from worker.bumps.model import MAIN, Declarations, Include, extra, from_pep508
from worker.bumps.paths import join
from worker.bumps.text import Unreadable
from worker.syntax import parse_module

REQUIREMENTS_PATH = re.compile(r"[\w./-]+\.(txt|in|pip)")


def parse_python(path: str, text: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return parse_module(text.encode(errors="replace").decode())
    except (SyntaxError, ValueError, RecursionError) as error:
        raise Unreadable(path, getattr(error, "lineno", None) or 1, getattr(error, "msg", error)) from error


def read(path: str, text: str) -> Declarations:
    module, found = parse_python(path, text), Declarations(path)
    constants = Constants(module)
    found.installable = bool(re.search(r"\b(setuptools|distutils|skbuild)\b", text))
    for key, node in _keywords(module):
        if key in ("name", "version", "python_requires"):
            with suppress(Computed):
                value = str(constants.value(node))
                setattr(found, "requires_python" if key == "python_requires" else key, value)
        elif key in LISTS:
            _add(found, constants, node, LISTS[key])
        elif key == "extras_require":
            _add_extras(found, constants, node)
    found.name = canonicalize_name(found.name)
    return found


def requirement_lines(path: str, text: str) -> set[int]:
    """The lines of the strings that requirements are made from."""
    module = parse_python(path, text)
    constants = Constants(module)
    code = (constants.behind(node) for key, node in _keywords(module) if key in (*LISTS, "extras_require"))
    strings = (node for parts in code for part in parts for node in ast.walk(part) if isinstance(node, ast.Constant))
    return {line for node in strings for line in range(node.lineno, (node.end_lineno or node.lineno) + 1)}


def _keywords(module: ast.Module) -> Iterator[tuple[str, ast.expr]]:
    """The arguments of `setup`, under any name, whether written in the call or gathered in a dictionary first."""
    for node in ast.walk(module):
        match node:
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if node.keywords:
                given = {keyword.arg: keyword.value for keyword in node.keywords if keyword.arg}
                if name in ("setup", "dict", "update") or given.keys() & {*LISTS, "extras_require"}:
                    yield from given.items()
            case ast.Dict():
                pairs = zip(node.keys, node.values, strict=True)
                yield from ((str(key.value), value) for key, value in pairs if isinstance(key, ast.Constant))
            case ast.Assign(targets=[ast.Subscript(slice=ast.Constant(value=str(key)))]):
                yield key, node.value


def _add_extras(found: Declarations, constants: Constants, node: ast.expr) -> None:
    try:
        extras = dict(constants.value(node))
    except (Computed, TypeError, ValueError):
        if isinstance(node, ast.Dict) and all(isinstance(key, ast.Constant) for key in node.keys):
            for key, value in zip(node.keys, node.values, strict=True):
                _add(found, constants, value, extra(str(getattr(key, "value", ""))))
        else:
            _add_computed(found, constants, node, extra("computed"))
        return
    for key, entries in extras.items():
        name, _, marker = str(key).partition(":")
        _add_entries(found, entries, node, extra(name) if name else MAIN, marker)


def _add(found: Declarations, constants: Constants, node: ast.expr, section: str) -> None:
    try:
        _add_entries(found, constants.value(node), node, section)
    except Computed:
        _add_computed(found, constants, node, section)


def _add_entries(found: Declarations, entries: Any, node: ast.expr, section: str, marker: str = "") -> None:
    lines = entries if isinstance(entries, list) else [entries or ""]
    for _, entry in logical_lines("\n".join(map(str, lines))):
        try:
            found.dependencies.append(from_pep508(entry, found.folder, section, node.lineno).only_if(checked(marker)))
        except ValueError as error:
            raise Unreadable(found.path, node.lineno, f"`{entry}`: {error}") from error


def _add_computed(found: Declarations, constants: Constants, node: ast.expr, section: str) -> None:
    """Takes what the code behind a value plainly mentions: requirements with a range, and requirements files."""
    code = constants.behind(node)
    found.computed[node.lineno] = "\n".join(map(ast.unparse, code))
    for text, line, marker in (string for statement in code for string in strings_in(statement)):
        if REQUIREMENTS_PATH.fullmatch(text):
            found.includes.append(Include(join(found.folder, text), line, section))
        for _, entry in logical_lines(text):
            with suppress(ValueError):
                dependency = from_pep508(entry, found.folder, section, line)
                if dependency.specifier or dependency.url:
                    found.dependencies.append(dependency.only_if(checked(marker)))
