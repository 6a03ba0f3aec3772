"""Moves one package to a version, changing no byte that need not change."""

import codecs
import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from worker.bumps import formats
from worker.bumps.formats import poetry, setup_py
from worker.bumps.kinds import is_requirements_lock
from worker.bumps.markers import applies
from worker.bumps.model import BUILD, MAIN
from worker.bumps.paths import join
from worker.bumps.projects import Project, find_project
from worker.bumps.text import decode
from worker.run import CannotVerify
from worker.trees import Files

CLAUSE = r"(?:===?|~=|!=|<=?|>=?)[ \t]*[\w.*+!-]+"
Rewrite = Callable[[str], str]  # a range as written -> what to write in its place


def set_version(
    files: Files, project: str, name: str, version: str, *, add: bool = False, python: str = "3.11"
) -> dict[str, bytes]:
    """Moves pins and widens ranges that forbid `version`. Where nothing pins the package, its range becomes a pin.

    One that no file mentions is pinned only if `add`. Tool-made locks and hashes are left alone.
    """
    found, name = find_project(files, project), canonicalize_name(name)
    try:
        Version(version)
    except InvalidVersion as error:
        raise CannotVerify(f"`{version}` is not a version. Write it as in {name}==2.0.1.") from error
    sources = [formats.read(files, path) for path in found.manifests] + list(found.readable(found.requirement_files))
    entries = {
        s.path: [d for d in s.dependencies if d.name == name and d.section != BUILD and d.applies(python)]
        for s in sources
    }
    entries = {path: held for path, held in entries.items() if held}
    if any(d.url or d.path for held in entries.values() for d in held):
        raise CannotVerify(
            f"`{name}` is taken from an address or a path. Commit the bump, then give --base and --head."
        )
    is_locked = any(name in formats.read_lock(files, path).by_name for path in found.locks)
    to_pin = [] if is_locked or any(d.pin for held in entries.values() for d in held) else _best_to_pin(list(entries))
    texts = {}
    for path in entries:
        rewrite = _rewriter(version, pin=path in to_pin)
        texts[path] = _edit(path, decode(path, files.read(path)), name, rewrite, python)
    if add and (not entries or _unlisted_in(found, entries)) and not is_locked:
        path = _home_for_new_pin(found)
        texts[path] = _added(
            path, texts.get(path) or (decode(path, files.read(path)) if path in files else ""), f"{name}=={version}"
        )
    changes = {path: _encoded(text, files.read(path) if path in files else b"") for path, text in texts.items()}
    return {path: content for path, content in changes.items() if path not in files or content != files.read(path)}


def _best_to_pin(paths: list[str]) -> list[str]:
    return [path for path in paths if not formats.is_manifest(path)] or paths


def _rewriter(version: str, pin: bool) -> Rewrite:
    def rewrite(written: str) -> str:
        allowed = poetry.specifier(written)
        if exact := re.fullmatch(r"(\s*(?:===?\s*)?)\d[\w.+!-]*(\s*)", written):
            return f"{exact[1]}{version}{exact[2]}"
        if pin:
            return f"=={version}"
        if allowed.contains(version, prereleases=True):
            return written
        try:
            SpecifierSet(written)
        except InvalidSpecifier:
            return f"{'~' if written.startswith('~') else '^'}{version}"
        return re.sub(CLAUSE, lambda clause: _widened(clause[0], Version(version)), written)

    return rewrite


def _widened(clause: str, version: Version) -> str:
    if SpecifierSet(clause).contains(version, prereleases=True):
        return clause
    operator, space, bound = re.split(r"(?<=[=<>])(\s*)(?=\w)", clause, maxsplit=1)
    if operator == "<":
        ceiling = f"{version.major + 1}" if version.major else f"0.{version.minor + 1}"
        return f"<{space}{ceiling}"
    if operator == "~=" or bound.endswith("*"):
        depth = bound.removesuffix(".*").count(".") + 1
        release = ".".join(map(str, (*version.release, 0, 0)[:depth]))
        return (
            f"{operator}{space}{release}{'.*' if bound.endswith('*') else ''}" if operator != "!=" else f">={version}"
        )
    return f"{'<=' if operator == '<=' else '>='}{space}{version}"


def _edit(path: str, text: str, name: str, rewrite: Rewrite, python: str) -> str:
    if path.endswith(("pyproject.toml", "Pipfile")):
        return _edit_toml(path, text, name, rewrite, python)
    if path.endswith("setup.py"):
        return _edit_setup_py(path, text, name, rewrite, python)
    lead = r"^[ \t]*(?:\w+[ \t]*=[ \t]*(?!=))?" if path.endswith("setup.cfg") else r"^[ \t]*"
    return _substitute(lead, r"(?=[ \t]*(?:[;#\\]|--|\r?$))", text, name, rewrite, python)


def _edit_setup_py(path: str, text: str, name: str, rewrite: Rewrite, python: str) -> str:
    lead, end = r"(?:(?<=[\"'])|^[ \t]*)", r"(?=[ \t]*(?:[;\"']|\r?$))"
    lines = text.split("\n")
    for number in setup_py.requirement_lines(path, text):
        lines[number - 1] = _substitute(lead, end, lines[number - 1], name, rewrite, python)
    return "\n".join(lines)


def _substitute(lead: str, end: str, text: str, name: str, rewrite: Rewrite, python: str) -> str:
    spelling = "[-_.]+".join(map(re.escape, name.split("-")))
    ranges = rf"(?:(?P<open>[ \t]*\(?)(?P<range>{CLAUSE}(?:[ \t]*,[ \t]*{CLAUSE})*)(?P<close>\)?))?"
    pattern = rf"(?P<name>{lead}{spelling}(?:[ \t]*\[[^\]\n]*\])?){ranges}{end}(?=(?:[ \t]*;(?P<marker>[^#\\\r\n]*))?)"

    def replacement(match: re.Match[str]) -> str:
        if not _applies(match["marker"] or "", python):
            return match[0]
        return f"{match['name']}{match['open'] or ''}{rewrite(match['range'] or '')}{match['close'] or ''}"

    return re.sub(pattern, replacement, text, flags=re.I | re.M)


def _applies(rest: str, python: str) -> bool:
    """`rest` runs from the semicolon to the line's end, so it may trail off into options or a closing quote."""
    for end in range(len(rest), 0, -1):
        try:
            return applies(rest[:end], python)
        except ValueError:
            continue
    return True


def _edit_toml(path: str, text: str, name: str, rewrite: Rewrite, python: str) -> str:
    import tomlkit

    document = tomlkit.parse(text)

    def put(holder: Any, key: Any, value: str) -> None:
        if value != holder[key]:
            holder[key] = tomlkit.string(value, literal=holder[key].as_string().startswith("'"))

    for keys, holder in _containers(document, ()):
        if isinstance(holder, list) and re.search(r"dependenc|requires", ".".join(keys)) and keys[0] != "build-system":
            for position, entry in enumerate(holder):
                if isinstance(entry, str):
                    put(holder, position, _substitute("^", r"(?=\s*(;|$))", entry, name, rewrite, python))
        elif isinstance(holder, dict) and _is_version_table(path, keys):
            for key in [key for key in holder if canonicalize_name(key) == name]:
                if isinstance(holder[key], str):
                    put(holder, key, rewrite(holder[key]))
                    continue
                for table in holder[key] if isinstance(holder[key], list) else [holder[key]]:
                    if "version" in table and poetry.dependencies(name, table.unwrap(), ".", MAIN)[0].applies(python):
                        put(table, "version", rewrite(table["version"]))
    return tomlkit.dumps(document)


def _is_version_table(path: str, keys: tuple[str, ...]) -> bool:
    if path.endswith("Pipfile"):
        return len(keys) == 1 and keys != ("scripts",)
    return keys[:2] == ("tool", "poetry") and keys[-1] in ("dependencies", "dev-dependencies")


def _containers(holder: Any, keys: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    yield keys, holder
    if isinstance(holder, dict):
        for key in list(holder):
            yield from _containers(holder[key], (*keys, key))


def _own_locks(project: Project) -> list[str]:
    return [path for path in project.requirement_files if is_requirements_lock(project.files, path)]


def _unlisted_in(project: Project, entries: dict[str, Any]) -> bool:
    return bool(_own_locks(project)) and not entries.keys() & set(_own_locks(project))


def _home_for_new_pin(project: Project) -> str:
    usual = [join(project.folder, f"requirements{tail}.txt") for tail in ("", "/base", "/prod", "/main")]
    standard = [
        m.path
        for m in project.readable(project.manifests)
        if m.path.endswith(("pyproject.toml", "Pipfile")) and m.dependencies
    ]
    if project.locks:
        return [*standard, usual[0]][0]
    return [*_own_locks(project), *(path for path in usual if path in project.files), *standard, usual[0]][0]


def _added(path: str, text: str, pin: str) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    if formats.is_manifest(path):
        import tomlkit

        document: Any = tomlkit.parse(text)
        name, _, version = pin.partition("==")
        if path.endswith("Pipfile"):
            document.setdefault("packages", {})[name] = f"=={version}"
        elif "poetry" in document.get("tool", {}) and "dependencies" not in document.get("project", {}):
            document["tool"]["poetry"].setdefault("dependencies", {})[name] = version
        else:
            document.setdefault("project", {}).setdefault("dependencies", []).append(pin)
        return re.sub(r"\r?\n", newline, tomlkit.dumps(document))
    return text + (newline if text and not text.endswith("\n") else "") + pin + newline


def _encoded(text: str, original: bytes) -> bytes:
    if original.startswith(codecs.BOM_UTF16_BE):
        return codecs.BOM_UTF16_BE + text.encode("utf-16-be")
    return text.encode(json.detect_encoding(original), "surrogateescape")
