"""Lenient reading of CI files. They only suggest, so one that is malformed reads as empty."""

import tomllib
from functools import lru_cache
from typing import Any

from worker.bumps.text import text_of
from worker.run import CannotVerify
from worker.trees import Files

MAX_CHARACTERS = 1 << 20


def read_text(files: Files, path: str) -> str:
    try:
        text = text_of(path, files.read(path)) if path in files else ""
    except CannotVerify:
        return ""
    return text.encode(errors="replace").decode() if len(text) < MAX_CHARACTERS else ""


def read_toml(files: Files, path: str) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(files, path))
    except (ValueError, RecursionError):
        return {}


def read_yaml(files: Files, path: str) -> dict[str, Any]:
    return _parse_yaml(read_text(files, path))[0]


def yaml_fault(files: Files, path: str) -> str:
    """Where the file stops being YAML, if it does."""
    line = _parse_yaml(read_text(files, path))[1]
    return f"{path}, which is not valid YAML at line {line}" if line else ""


@lru_cache(maxsize=64)
def _parse_yaml(text: str) -> tuple[dict[str, Any], int]:
    """Every scalar stays text, so that Python 3.10 does not become 3.1."""
    if not text:
        return {}, 0
    import yaml

    try:
        return table(yaml.load(text, yaml.BaseLoader)), 0
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        return {}, mark.line + 1 if mark else 1


def table(value: Any, *keys: str) -> dict[str, Any]:
    """The mapping under these keys, with YAML's merge key applied."""
    for key in keys:
        value = table(value).get(key)
    if not isinstance(value, dict):
        return {}
    merged = {key: item for other in listed(value.get("<<")) if isinstance(other, dict) for key, item in other.items()}
    return {key: item for key, item in (merged | value).items() if key != "<<"}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value in (None, "") else [value]


def text(value: Any) -> str:
    return "" if value is None or isinstance(value, dict | list) else str(value)


def texts(value: Any) -> list[str]:
    return [text(item) for item in listed(value) if text(item)]
