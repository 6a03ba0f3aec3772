"""Finds by experiment which packages of a bump broke it."""

from bisect import bisect_left
from collections.abc import Collection
from dataclasses import replace

from packaging.requirements import Requirement

from worker.impact.findings import Finding
from worker.install import Install
from worker.install.resolver import unmet
from worker.job import Job
from worker.run import Blame

GRACE_SECONDS = 10
SAMPLED_TESTS = 8


def find_culprits(job: Job, lost: list[str], broken: list[Finding]) -> Blame:
    """Halves the moved packages until one is left, then shows that the rest pass without it."""
    moved = [name for name, (_, new) in job.moved.items() if new]
    if len(moved) < 2:
        return Blame(culprits=moved)
    tried: dict[frozenset[str], bool] = {frozenset(moved): bool(lost), frozenset(): False}

    def breaks(names: Collection[str]) -> bool:
        together = _with_dependants(job, names)
        if together not in tried:
            tried[together] = bool(lost_by(job, _moving(job, together), lost))
        return tried[together]

    in_tracebacks = _in_tracebacks(job, lost)
    # A package comes before those that cannot move without it, so that it is the one named.
    rest = sorted(moved, key=lambda name: (len(_with_dependants(job, [name])), name not in in_tracebacks, name))
    culprits = []
    while rest and breaks(rest):
        prefixes = [rest[:count] for count in range(1, len(rest))]
        culprit = rest[bisect_left(prefixes, True, key=breaks)]
        culprits.append(culprit)
        rest = [name for name in rest if culprit not in _with_dependants(job, [name])]
    culprits = sorted({*culprits, *(finding.package for finding in broken if finding.package in moved)})
    safe = [name for name in rest if not _with_dependants(job, [name]).intersection(culprits)]
    experiments = list(tried.values())[2:] if lost else []
    runs = len(experiments) + any(experiments)  # a failure is checked once against the base
    return Blame(culprits=culprits, safe=sorted(safe), runs=runs)


def lost_by(job: Job, install: Install, tests: list[str], *, steadily: bool = False) -> list[str]:
    """Some of `tests` that `install` loses. One that needs the rest of the suite also fails on the base, and is not.

    `steadily` spends more runs on leaving out flaky ones.
    """
    if not tests:
        return []
    report = job.suite.run(_impatient(job, install), only=tests)
    failing = job.suite.lost(report, tests)
    if steadily:
        flaky = job.suite.unsteady(_impatient(job, install), report, [test for test in failing if test != report.hung])
        failing = [test for test in failing if test not in flaky]
    for some in filter(None, (sample_of(failing), failing)):
        on_base = job.suite.lost(job.suite.run(job.old, only=some), some)
        if lost := [test for test in some if test not in on_base]:
            return lost
    return []


def sample_of(tests: list[str]) -> list[str]:
    return tests[:: len(tests) // SAMPLED_TESTS + 1]


def _impatient(job: Job, install: Install) -> Install:
    """An experiment must not hold up the check, so it waits for one test little longer than the whole suite took."""
    patience = min(install.settings.hang_seconds, GRACE_SECONDS + 2 * round(job.suite.before.seconds))
    return replace(install, hang_seconds=patience)


def _moving(job: Job, names: Collection[str]) -> Install:
    """The new environment with every other package held at its old release."""
    held = {name: package for name, package in job.old.installed.items() if name in job.moved and name not in names}
    return replace(job.new, installed={**job.new.installed, **held})


def _with_dependants(job: Job, names: Collection[str]) -> frozenset[str]:
    """`names`, and the moved packages that their requirements force to move with them."""
    together = set(names)
    while True:
        packages = _moving(job, together).installed
        conflicts = unmet(packages, [Requirement(name) for name in packages if name not in job.new.own]).conflicts
        arisen = conflicts.keys() - job.old.conflicts.keys()
        forced = {name for pair in arisen if together.intersection(pair) for name in pair} & job.moved.keys()
        if forced <= together:
            return frozenset(name for name in together if job.moved[name][1])
        together |= forced


def _in_tracebacks(job: Job, lost: list[str]) -> set[str | None]:
    failures = filter(None, (job.suite.bumped.failure_of(test) for test in lost))
    return {job.new.package_of(frame.path) for failure in failures for frame in failure.frames}
