"""Counts the uses that a playbook calls legacy and that are still there with the fix."""

import re

from worker.proof.fix import Fix
from worker.proof.hunks import follow, text_of
from worker.proof.source.names import count

MAX_LISTED = 20


def legacy_evidence(fix: Fix) -> str:
    patterns = {
        re.compile(pattern): what for guidance in fix.job.guidance.values() for pattern, what in guidance.legacy.items()
    }
    if not patterns:
        return "No playbook names legacy uses for this bump."
    uses = []
    for path in (path for path in fix.new.project.paths if fix.may_use_library(path)):
        for number, line in enumerate(text_of(fix.tree, path).split("\n"), 1):
            if what := next(
                (what for pattern, what in patterns.items() if pattern.search(line.partition("#")[0])), None
            ):
                uses.append(f"`{path}:{follow(fix.tree, fix.job.head, path, number)}`: {what}")
    more = [f"And {len(uses) - MAX_LISTED} more."] if len(uses) > MAX_LISTED else []
    return " ".join(
        [f"{count(len(uses), 'legacy use')} left, by {count(len(patterns), 'pattern')}.", *uses[:MAX_LISTED], *more]
    )
