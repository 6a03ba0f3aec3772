"""What one run of a test suite showed."""

from collections.abc import Sequence
from typing import Literal

from worker.run import Counts, Log, Record

Outcome = Literal["passed", "failed", "skipped"]
SUBTEST = " [subtest "  # follows its test's id
SETUP = "set-up::"  # starts the id of an inferred set-up step
CHECKER = "checker::"  # starts the id of a type checker's or linter's run, and of each of its findings


class Frame(Record):
    """`path` counts from the repository's root, from site-packages, or is absolute, as `place` says."""

    place: Literal["repository", "package", "other"]
    path: str
    line: int
    function: str = ""


class Failure(Record):
    kind: str  # the exception's class name
    message: str
    frames: list[Frame] = []  # outermost first
    text: str = ""  # the traceback as printed, cut to a few thousand characters
    output: str = ""  # the end of what the test itself printed and logged


class RaisedWarning(Record):
    category: str
    message: str
    frame: Frame


class SuiteReport(Record):
    """Ids are stable between runs. A subtest has an id of its own, and a checker's finding counts as a test."""

    outcomes: dict[str, Outcome] = {}
    # By test id. A file that could not be collected is here under its path, a crash at start-up under "".
    failures: dict[str, Failure] = {}
    durations: dict[str, float] = {}  # seconds, by test id
    warnings: list[RaisedWarning] = []
    complete: bool = False  # the runner reported its own end
    hung: str | None = None  # the test that was running at the time limit
    planted_failed: bool | None = None  # whether the test we planted to fail did fail; None if none was planted
    loaded: dict[str, str] = {}  # top-level module -> the file it was imported from, as a path in the sandbox
    loaded_packages: list[str] = []  # installed distributions of which some code ran
    altered: list[str] = []  # files of the tree whose content differed after the run
    opened: list[str] | None = None  # files of the tree; None if the run was cut short
    observed: dict[str, list[str]] = {}  # what an observer saw, by test id, by test file for its import, else under ""
    seconds: float = 0.0
    log: Log
    checker_logs: list[Log] = []

    @property
    def passed(self) -> set[str]:
        return {test for test, outcome in self.outcomes.items() if outcome == "passed"}

    @property
    def counts(self) -> Counts:
        """As runners count: subtests only when they fail, and a file that cannot be collected as one failure."""
        outcomes = [
            outcome
            for test, outcome in self.outcomes.items()
            if not test.startswith((CHECKER, SETUP)) and (outcome == "failed" or SUBTEST not in test)
        ]
        outcomes += ["failed" for key in self.failures if key not in self.outcomes]
        return Counts(
            passed=outcomes.count("passed"), failed=outcomes.count("failed"), skipped=outcomes.count("skipped")
        )

    @property
    def crash(self) -> str:
        """Why the run is not complete."""
        failure = self.failures.get("")
        return f"{failure.kind}: {failure.message[:400]}" if failure else "The runner did not report its end."

    def failure_of(self, test: str) -> Failure | None:
        """Why a test did not pass: its own failure, else its parent's or file's, else the crash at start-up."""
        if test in self.failures:
            return self.failures[test]
        enclosing = [key for key in self.failures if test.startswith((f"{key}::", f"{key}/", f"{key} ")) or not key]
        return self.failures[max(enclosing, key=len)] if enclosing else None


def merged(reports: Sequence[SuiteReport]) -> SuiteReport:
    """Runs that went side by side, as one. What cannot be added up is the first's."""
    first, *others = reports
    if not others:
        return first
    opened = [report.opened for report in reports if report.opened is not None]
    return first.model_copy(
        update={
            "outcomes": {test: outcome for report in reports for test, outcome in report.outcomes.items()},
            "failures": {test: failure for report in reports for test, failure in report.failures.items()},
            "complete": all(report.complete for report in reports),
            "hung": next(filter(None, (report.hung for report in reports)), None),
            "loaded_packages": sorted({name for report in reports for name in report.loaded_packages}),
            "checker_logs": [log for report in reports for log in report.checker_logs],
            "opened": sorted(set().union(*opened)) if len(opened) == len(reports) else None,
        }
    )
