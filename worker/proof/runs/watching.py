"""The two observed runs: the old code on the old release, and the fixed code on the new one."""

import ast
from concurrent.futures import ThreadPoolExecutor

from worker.proof.fix import Fix
from worker.proof.runs.behaviour import watched_functions
from worker.proof.runs.coverage import Gate
from worker.proof.runs.observation import Observation
from worker.proof.source.access import access
from worker.proof.source.statements import Step
from worker.testing.results import CHECKER, SETUP, SuiteReport
from worker.trees import Tree

QUICK_SUITE_SECONDS = 5
MAX_TESTS_AT_FIRST = 60


class Watch:
    def __init__(self, fix: Fix, mended: list[Step]) -> None:
        self.fix = fix
        self.before = Observation(fix.job.suite, fix.job.old.with_tree(_old_source(fix)))
        self.after = Observation(fix.job.suite, fix.install)
        self.gate = Gate(fix, mended, self.after)
        self.functions = watched_functions(fix)
        self._only: list[str] | None = None
        for seen, steps in ((self.before, fix.removed), (self.after, fix.added)):
            for step in steps:
                _want_owners(seen, step)
        for (old, was), (new, now) in fix.namesakes:
            self.before.want("calls", old.scope.module, was)
            self.after.want("calls", new.scope.module, now)
        for each in self.functions:
            self.before.want("functions", each.old.module, each.old.node)
            self.after.want("functions", each.new.module, each.new.node)

    def run(self) -> None:
        """Of a slow suite, first only the tests that the bump lost, and on the old side only those that saw the fix."""
        suite = self.fix.job.suite
        if suite.before.seconds < QUICK_SUITE_SECONDS:
            with ThreadPoolExecutor() as pool:
                earlier = pool.submit(self.before.run, None)
                self.after.run(None)
                earlier.result()
            return
        lost = [test for test in suite.lost(suite.bumped) if not test.startswith((CHECKER, SETUP))]
        # What a function does is compared in every test that lost it. An import needs only a few to run.
        chosen = lost if self.functions else lost[:: len(lost) // MAX_TESTS_AT_FIRST + 1]
        if 0 < len(chosen) < len(suite.before.passed):
            self.after.run(chosen)
        if not self.after.passed or self.gate.doubts():
            self.after.run(None)
        self._only = self.after.witnesses()
        if self._only:
            self.before.run(self._only)

    def confirm(self, report: SuiteReport) -> None:
        """Only tests that also pass unobserved are witnesses."""
        self.before.keep(self.fix.job.suite.before.passed)
        self.after.keep(report.passed)

    def repeat_before(self) -> Observation:
        return self.before.repeated(self._only)


def _old_source(fix: Fix) -> Tree:
    job = fix.job
    return job.old.tree if fix.before is job.new.tree else fix.before


def _want_owners(seen: Observation, step: Step) -> None:
    """What each call reaches and what each attribute is taken from, which tells the library's names from others."""
    for call in step.calls:
        seen.want("calls", step.scope.module, call)
    for receiver in (found.receiver for found in map(access, step.nodes) if found):
        if receiver in step.evaluated and not step.dotted(receiver) and not isinstance(receiver, ast.Constant):
            seen.want("values", step.scope.module, receiver)
