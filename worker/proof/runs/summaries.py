"""Reads the observer's summaries of values: plain data, or an `object` with its `fields`, or a dict's `items`."""

import json
import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

MAX_SHOWN = 60


def is_object(value: Any) -> bool:
    return isinstance(value, dict) and "object" in value


def are_equal(was: Any, now: Any) -> bool:
    """Another release may round the last digits of a float otherwise, or space its JSON otherwise."""
    if isinstance(was, float) and isinstance(now, float):
        return math.isclose(was, now, abs_tol=1e-12) or (math.isnan(was) and math.isnan(now))
    if isinstance(was, str) and isinstance(now, str) and was.startswith(("{", "[")):
        with suppress(ValueError):
            return json.dumps(json.loads(was)) == json.dumps(json.loads(now))
    return bool(was == now)


def parts_of(value: Any) -> dict[str, Any]:
    parts = value.get("items", value.get("fields")) if isinstance(value, dict) else None
    return parts if isinstance(parts, dict) else {}


def scalars_in(value: Any) -> Iterator[str | float]:
    """Its texts and numbers, at any depth."""
    if isinstance(value, list):
        yield from (each for part in value for each in scalars_in(part))
    elif isinstance(value, dict):
        yield from scalars_in([value.get("text"), *parts_of(value).values()])
    elif value is not None and not isinstance(value, bool):
        yield value


def shown(value: Any) -> str:
    whole = _text(value).replace("`", "'")
    return whole if len(whole) <= MAX_SHOWN else f"{whole[: MAX_SHOWN - 3]}..."


def in_test(test: str) -> str:
    return f"In `{test}`" if "::" in test else "On import"


def _text(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_text, value))}]"
    if not isinstance(value, dict):
        return repr(value)
    items = ", ".join(f"{key!r}: {_text(part)}" for key, part in parts_of(value).items())
    return f"<{value['object']}>" if is_object(value) else str(value.get("text", f"{{{items}}}"))
