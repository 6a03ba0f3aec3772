"""What names say: how alike two are, and which unit or polarity one carries."""

import re
from difflib import SequenceMatcher
from itertools import product

ALIKE = 0.5  # the likeness above which a reader would take two names for names of one thing
CLEARLY = 0.15  # by how much one likeness must beat another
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
NEGATIONS = re.compile(
    r"no|not|non|never|without|skip|ignore|omit|bypass|disabled?|exclude|deny|forbid|prevent|hide|redact|mask|suppress"
)
UNSAFE = re.compile(
    r"un(safe|verified|checked|validated|escaped)|insecure|trusted|lenient|lax|loose|lossy|noop|dummy|fake|stub|dry"
    r"|(dangerous|quiet|silent)(ly)?"
)
SHIM = re.compile(r"compat(ibility)?|legacy|deprecated|shims?")
ANTONYMS = """
    min/max first/last start/stop start/end start/finish begin/end begin/finish before/after pre/post open/close
    enter/exit setup/teardown startup/shutdown connect/disconnect add/remove create/delete read/write get/set load/dump
    loads/dumps encode/decode encrypt/decrypt floor/ceil any/all up/down asc/desc ascending/descending left/right
    upper/lower width/height input/output request/response success/failure success/error commit/rollback enable/disable
    allow/deny include/exclude credit/debit charge/refund utc/local
"""


def tokens(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]


def plain(name: str) -> str:
    """The same for `FAST_MODE`, `FastMode` and "fast-mode"."""
    return "".join(tokens(name)) if re.fullmatch(r"[\w-]*[A-Za-z][\w-]*", name, re.ASCII) else name


def shared_tokens(one: str, other: str) -> list[str]:
    """The words of one name that the other has too, in full or cut short."""

    def are_same(a: str, b: str) -> bool:
        return a == b or (min(len(a), len(b)) > 2 and (a.startswith(b) or b.startswith(a)))

    return [word for word in tokens(one) if any(are_same(word, each) for each in tokens(other))]


def likeness(one: str, other: str) -> float:
    """From 0 to 1, by their words or else by their letters."""
    first, second = tokens(one), tokens(other)
    if not first or not second:
        return 0
    shared = len(shared_tokens(one, other))
    letters = SequenceMatcher(None, plain(one), plain(other)).ratio()
    by_words = 0.5 + shared / (len(first) + len(second)) if shared else 0
    return max(by_words, letters if letters > 0.8 else letters / 2)


def unit(name: str) -> float | None:
    return next((UNITS[word] for word in reversed(tokens(name)) if word in UNITS), None)


def unit_ratio(old: str, new: str) -> float:
    """By how much a value grows when it moves from one name's unit to the other's."""
    return (unit(new) or 1) / (unit(old) or 1)


def subject(name: str) -> str:
    """What a setting is about: "redirects" for `allow_redirects`, and "timeout" for `timeout_ms`."""
    return next((word for word in reversed(tokens(name)) if word not in UNITS), name)


def are_opposites(one: str, other: str) -> bool:
    """As `verify` and `skip_verify`, or `secure` and `insecure`."""
    first, second = set(tokens(one)), set(tokens(other))
    prefixed = any(a == prefix + b or b == prefix + a for a in first for b in second for prefix in ("in", "un", "dis"))
    are_related = bool(first & second or {"enable", "enabled"} & (first | second))
    negated = are_related and any(map(NEGATIONS.fullmatch, first)) != any(map(NEGATIONS.fullmatch, second))
    return prefixed != negated


def is_antonym(one: str, other: str) -> bool:
    first, second = set(tokens(one)), set(tokens(other))
    gone, came = first - second, second - first
    pairs = (*product(gone, came), *product(came, gone))
    return any(f"{a}/{b}" in ANTONYMS.split() or a == f"un{b}" for a, b in pairs)


def is_private(name: str) -> bool:
    return name.startswith("_") and not name.endswith("__")


def is_shim(name: str) -> bool:
    """Whether a module's name says that it keeps an old interface alive."""
    return any(map(SHIM.fullmatch, tokens(name)))


def is_unsafe(name: str) -> bool:
    """Whether the name admits to checking less, or to doing nothing."""
    return any(map(UNSAFE.fullmatch, tokens(name))) or name.lower() in ("md5", "sha1")
