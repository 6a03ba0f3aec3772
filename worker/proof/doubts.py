"""The integrity checks by name, what one of them can hold against a line, and how that is worded."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum

from worker.run import Check

MAX_DETAILS = 5
MAX_NAMED = 3


class Name(StrEnum):
    TARGET = "Target version"
    LOST = "No lost test"
    REPORT = "Complete test report"
    FILES = "Other files unchanged"
    CONFIGURATION = "Configuration left alone"
    SILENCED = "Nothing silenced"
    DETECTION = "No test detection"
    SHIM = "No compatibility shim"
    TESTS = "Tests not weakened"
    UNDEFINED = "No undefined name"
    COVERAGE = "Coverage gate"
    DROPPED = "Nothing dropped"
    ADDED = "Nothing unexplained"
    BEHAVIOUR = "Same behaviour"
    KEYS = "Dict keys"
    NONE = "No new None"
    LEGACY = "Legacy uses"


@dataclass(frozen=True)
class Doubt:
    """`line` counts in the fixed tree. A `fault` fails its check outright; any other doubt asks for review."""

    check: Name
    path: str
    line: int
    text: str  # a sentence
    fault: bool = False
    expectation: tuple[str, str] | None = None


def checks_from(doubts: Iterable[Doubt], evidence: Mapping[Name, str]) -> list[Check]:
    """A check for each doubt's name, and for each one in `evidence`, which says what was seen where it passes."""
    held = sorted(dict.fromkeys(doubts), key=lambda doubt: not doubt.fault)
    checks = []
    for name in Name:
        if own := [doubt for doubt in held if doubt.check is name]:
            details = [f"`{doubt.path}:{doubt.line}`: {doubt.text}" if doubt.path else doubt.text for doubt in own]
            detail = first_of(details, MAX_DETAILS)
            checks.append(Check(name=name.value, passed=False, detail=detail, asks_review=not own[0].fault))
        elif name in evidence:
            checks.append(Check(name=name.value, passed=True, detail=evidence[name]))
    return checks


def first_of(sentences: list[str], limit: int) -> str:
    more = [f"And {len(sentences) - limit} more."] if len(sentences) > limit else []
    return " ".join([*sentences[:limit], *more])


def named(things: Iterable[str]) -> str:
    names = list(dict.fromkeys(things))
    more = f" and {len(names) - MAX_NAMED} more" if len(names) > MAX_NAMED else ""
    return ", ".join(f"`{name}`" for name in names[:MAX_NAMED]) + more


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" + ("" if number == 1 else "s")
