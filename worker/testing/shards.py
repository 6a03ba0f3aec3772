"""Splits a slow partial run over the machine's cores. A whole run is never split: its order is the repository's."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from worker.install import Install
from worker.testing.results import SuiteReport, merged
from worker.testing.runner import run_tests

MAX_SHARDS = 4
LEAST_SECONDS = 5  # below this a shard spends most of its time starting


def run_in_shards(install: Install, tests: Sequence[str], durations: Mapping[str, float]) -> SuiteReport:
    cores = min(len(os.sched_getaffinity(0)), MAX_SHARDS)
    with ThreadPoolExecutor() as pool:
        return merged(list(pool.map(lambda shard: run_tests(install, shard), shards(tests, durations, cores))))


def shards(tests: Sequence[str], durations: Mapping[str, float], most: int) -> list[list[str]]:
    """Of about equal length. A file's tests stay together, since they may share state."""

    def seconds(some: Sequence[str]) -> float:
        return sum(durations.get(test, 0) for test in some)

    files = defaultdict(list)
    for test in tests:
        files[test.partition("::")[0]].append(test)
    count = max(1, min(most, len(files), int(seconds(tests) // LEAST_SECONDS)))
    parts: list[list[str]] = [[] for _ in range(count)]
    for file in sorted(files.values(), key=seconds, reverse=True):
        min(parts, key=seconds).extend(file)
    return [part for part in parts if part] or [[]]
