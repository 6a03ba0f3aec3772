"""What names say: how alike two are, and which unit or polarity one carries."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher

MAX_NAMED = 3
# How many of each unit make one of the plain kind: a second, a whole coin, a byte, a fraction.
UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds", "bytes", "dollars"), 1),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e3),
    **dict.fromkeys(("us", "usec", "micros", "microseconds"), 1e6),
    **dict.fromkeys(("ns", "nanos", "nanoseconds"), 1e9),
    **dict.fromkeys(("cents", "pence", "percent", "pct"), 100),
    "minutes": 1 / 60,
    "mins": 1 / 60,
    "hours": 1 / 3600,
    "days": 1 / 86400,
    "kb": 1 / 1024,
    "mb": 1 / 1024**2,
}
FACTORS = {10, 100, 1000, 10**6, 10**9, 8, 24, 60, 3600, 86400, 1024, 1024**2}
NEGATIONS = {
    *("no", "not", "non", "skip", "disable", "disabled", "ignore", "without", "exclude", "never", "deny"),
    *("hide", "redact", "mask", "omit", "suppress", "forbid", "prevent", "bypass"),
}
ANTONYMS = [
    set(pair.split("/"))
    for pair in (
        *(
            "min/max",
            "first/last",
            "start/stop",
            "start/end",
            "open/close",
            "add/remove",
            "create/delete",
            "read/write",
        ),
        *(
            "get/set",
            "load/dump",
            "loads/dumps",
            "encode/decode",
            "encrypt/decrypt",
            "floor/ceil",
            "any/all",
            "up/down",
        ),
        *("start/finish", "begin/end", "begin/finish", "before/after", "pre/post", "enter/exit", "setup/teardown"),
        *("success/failure", "success/error", "request/response", "connect/disconnect", "startup/shutdown"),
        *("asc/desc", "ascending/descending", "left/right", "upper/lower", "input/output", "commit/rollback"),
        *(
            "enable/disable",
            "allow/deny",
            "include/exclude",
            "credit/debit",
            "charge/refund",
            "width/height",
            "utc/local",
        ),
    )
]
UNSAFE = {
    *(
        "unsafe",
        "insecure",
        "unverified",
        "unchecked",
        "unvalidated",
        "unescaped",
        "dangerous",
        "dangerously",
        "trusted",
    ),
    *(
        "lenient",
        "lax",
        "loose",
        "lossy",
        "quiet",
        "quietly",
        "silent",
        "silently",
        "noop",
        "dummy",
        "fake",
        "stub",
        "dry",
    ),
}


def tokens(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]


def plain(name: str) -> str:
    """The same for `FAST_MODE`, `FastMode` and "fast-mode"."""
    return "".join(tokens(name)) if re.fullmatch(r"[\w-]*[A-Za-z][\w-]*", name, re.ASCII) else name


def likeness(one: str, other: str) -> float:
    """From 0 to 1. Above one half, a reader would take them for names of one thing."""
    first, second = tokens(one), tokens(other)
    if not first or not second:
        return 0
    shared = sum(
        any(a == b or (min(len(a), len(b)) > 2 and (a.startswith(b) or b.startswith(a))) for b in second) for a in first
    )
    letters = SequenceMatcher(None, plain(one), plain(other)).ratio()
    by_words = 0.5 + shared / (len(first) + len(second)) if shared else 0
    return max(by_words, letters if letters > 0.8 else letters / 2)


def unit(name: str) -> float | None:
    return next((UNITS[word] for word in reversed(tokens(name)) if word in UNITS), None)


def subject(name: str) -> str:
    """What a setting is about: "redirects" for `allow_redirects`, and "timeout" for `timeout_ms`."""
    return next((word for word in reversed(tokens(name)) if word not in UNITS), name)


def are_opposites(one: str, other: str) -> bool:
    """As `verify` and `skip_verify`, or `secure` and `insecure`."""
    first, second = set(tokens(one)), set(tokens(other))
    prefixed = any(a == prefix + b or b == prefix + a for a in first for b in second for prefix in ("in", "un", "dis"))
    negated = bool(first & NEGATIONS) != bool(second & NEGATIONS) and bool(
        first & second or {"enable", "enabled"} & (first | second)
    )
    return prefixed != negated


def is_antonym(one: str, other: str) -> bool:
    first, second = set(tokens(one)), set(tokens(other))
    gone, came = first - second, second - first
    return any({a, b} in ANTONYMS or a == f"un{b}" or b == f"un{a}" for a in gone for b in came)


def is_unsafe(name: str) -> bool:
    """Whether the name admits to checking less, or to doing nothing."""
    return not UNSAFE.isdisjoint(tokens(name)) or name.lower() in ("md5", "sha1")


def named(things: Iterable[str]) -> str:
    names = list(dict.fromkeys(things))
    more = f" and {len(names) - MAX_NAMED} more" if len(names) > MAX_NAMED else ""
    return ", ".join(f"`{name}`" for name in names[:MAX_NAMED]) + more


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" + ("" if number == 1 else "s")
