"""Which functions a test runs on each side of the bump, for failures whose traceback does not lead to the cause."""

from dataclasses import dataclass
from pathlib import Path

from worker.install import Install
from worker.job import Job
from worker.proof.roles import is_test_file
from worker.repair.model.code import read_code
from worker.testing.results import RaisedWarning

OBSERVER = (Path(__file__).parent / "inside/observer.py").read_bytes()


@dataclass(frozen=True)
class Trace:
    own: list[tuple[str, str]]  # path and dotted name, in the order of first call
    library: list[tuple[str, int]]  # path and first line of what those called directly
    warnings: list[RaisedWarning]


def trace(job: Job, install: Install, test: str) -> Trace:
    own, library = [], []
    report = job.suite.observe(install, OBSERVER, only=[test])
    for row in report.observed.get(test, []):
        line, _, file = row.partition(" ")
        path = file.removeprefix("/src/")
        if not line.isdecimal():
            continue
        if path in install.tree and path.endswith(".py") and not is_test_file(path):
            own.append((path, read_code(install.tree.read(path)).name_at(int(line))))
        elif "/site-packages/" in file and "/_pytest/assertion/" not in file:
            library.append((file.partition("/site-packages/")[2], int(line)))
    return Trace(list(dict.fromkeys(own)), library, report.warnings)
