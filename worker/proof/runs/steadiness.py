"""Leaves out a difference that also shows between two runs of the old code, such as a time or a random id."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Protocol, TypeVar

from worker.proof.runs.observation import Observation
from worker.proof.runs.watching import Watch

WORTH_SAVING_SECONDS = 1


class InTest(Protocol):
    @property
    def test(self) -> str: ...


Found = TypeVar("Found", bound=InTest)


def steady(
    watch: Watch, found: Sequence[Found], varies: Callable[[Found, Observation, Observation], bool]
) -> Sequence[Found]:
    repeats = _repeats(watch, {each.test for each in found})
    while found and (runs := next(repeats, None)):
        found = [each for each in found if not varies(each, *runs)]
    return found


def _repeats(watch: Watch, tests: set[str]) -> Iterator[tuple[Observation, Observation]]:
    """The cheapest first. Part of a suite is never compared with the whole: a test may depend on those before it."""
    before, durations = watch.before, watch.fix.job.suite.before.durations
    saved = sum(durations.get(test, 0) for test in before.passed - tests)
    if tests <= before.passed and saved >= WORTH_SAVING_SECONDS:
        repeat = partial(before.repeated, tests)
        with ThreadPoolExecutor() as pool:
            first, second = pool.map(repeat, (1, 2))
        yield first, second
        yield first, repeat(3)  # by now a clock that counts whole seconds has likely moved
    yield before, watch.again
