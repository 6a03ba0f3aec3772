"""Renamed keywords and keys that reach the library by way of a wrapper or a dict."""

from collections.abc import Iterator

from worker.proof.doubts import Doubt, Name
from worker.proof.pairing.comparison import ALIKE, Comparison
from worker.proof.pairing.facts import Fact
from worker.proof.review.arguments import CLEARLY
from worker.proof.review.receivers import readers
from worker.proof.source.names import are_opposites, likeness, unit


def forwarded_doubts(comparison: Comparison, facts: dict[Fact, Fact]) -> Iterator[Doubt]:
    fix = comparison.fix
    keys = {old: new for old, new in facts.items() if old.kind == "key"}
    renamed = {old: new for old, new in keys.items() if old.label != new.label}
    for old, new in renamed.items():
        if text := _objection(comparison, old, new, {each.label for each in keys.values()}):
            yield fix.doubt(Name.BEHAVIOUR, new.step, text)
    # A key that stands beside a renamed one is meant for the library too.
    steps = {new.step for new in renamed.values()}
    for new in (each for each in keys.values() if each.step in steps):
        if new.label in fix.old_release and new.label not in fix.new_release and not any(readers(fix, new.label)):
            yield fix.doubt(Name.KEYS, new.step, f"It still passes `{new.label}`, which the new release never reads.")


def _objection(comparison: Comparison, old: Fact, new: Fact, in_use: set[str]) -> str:
    fix, was, now = comparison.fix, old.label, new.label
    if are_opposites(was, now) and not old.is_inverted_by(new):
        return f"`{now}` says the opposite of `{was}`, and is given the same value."
    if (unit(was) or 1) != (unit(now) or 1):
        return f"`{now}` is in another unit than `{was}`, and is given the same value."
    if (was, now) in fix.equivalents:
        return ""
    known = fix.old_release.parameters_beside(was)
    if now in known and not comparison.is_successor(was, now):
        return f"It renames `{was}` to `{now}`, which was already another parameter."
    least = max(likeness(was, now) + CLEARLY, ALIKE)
    rivals = sorted(fix.new_release.parameters_beside(now) - known - in_use)
    rival = next((name for name in rivals if likeness(was, name) > least), "")
    return rival and f"It renames `{was}` to `{now}`, though there is `{rival}`."
