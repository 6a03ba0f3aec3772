"""Tells which failures are the same error, so that a few tests can stand for many."""

import re
from collections.abc import Mapping

from worker.testing.results import Failure

SAMPLES_PER_ERROR = 2
VOLATILE = re.compile(r"0x[0-9a-f]+|/tmp/\S+|\d+")


def signature(failure: Failure | None) -> object:
    """Equal for the same error in the same function, whatever edits did to line numbers."""
    if not failure:
        return None
    own = [(frame.path, frame.function) for frame in failure.frames if frame.place == "repository"]
    return failure.kind, VOLATILE.sub("", failure.message[:300]), tuple(own[-1:])


def sample(lost: Mapping[str, Failure | None]) -> list[str]:
    by_error: dict[object, list[str]] = {}
    for test, failure in lost.items():
        by_error.setdefault(signature(failure), []).append(test)
    return [test for tests in by_error.values() for test in tests[:: -(-len(tests) // SAMPLES_PER_ERROR)]]
