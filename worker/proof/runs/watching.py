"""The two observed runs: the old code on the old release, and the fixed code on the new one."""

import ast
from concurrent.futures import ThreadPoolExecutor

from worker.proof.fix import Fix
from worker.proof.pairing.reading import access
from worker.proof.review.defaults import namesakes
from worker.proof.runs.behaviour import watched_functions
from worker.proof.runs.coverage import Gate, evaluated
from worker.proof.runs.observation import Observation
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
        for revision in fix.edits:
            for seen, steps in ((self.before, revision.removed), (self.after, revision.added)):
                for step in steps:
                    _want_owners(seen, step)
        for (old, was), (new, now) in namesakes(fix):
            self.before.want("calls", old.scope.module, was)
            self.after.want("calls", new.scope.module, now)
        for each in self.functions:
            self.before.want("functions", each.old.module, each.old.node)
            self.after.want("functions", each.new.module, each.new.node)

    def run(self, report: SuiteReport) -> None:
        """Of a slow suite, first only the tests that the bump lost, and on the old side only those that saw the fix."""
        suite = self.fix.job.suite
        if suite.before.seconds < QUICK_SUITE_SECONDS:
            with ThreadPoolExecutor() as pool:
                earlier = pool.submit(self.before.run, suite.before.passed, None)
                self.after.run(report.passed, None)
                earlier.result()
            return
        lost = [
            test for test in suite.lost(suite.bumped) if test in report.passed and not test.startswith((CHECKER, SETUP))
        ]
        # What a function does is compared in every test that lost it. An import needs only a few to run.
        chosen = lost if self.functions else lost[:: len(lost) // MAX_TESTS_AT_FIRST + 1]
        if chosen and len(chosen) < len(report.passed):
            self.after.run(report.passed, chosen)
        if not self.after.report or self.gate.doubts():
            self.after.run(report.passed, None)
        self._only = self.after.witnesses()
        if self._only:
            self.before.run(suite.before.passed, self._only)

    def repeat_before(self) -> Observation:
        return self.before.repeated(self.fix.job.suite.before.passed, self._only)


def _old_source(fix: Fix) -> Tree:
    job = fix.job
    return job.old.tree if fix.before is job.new.tree else fix.before


def _want_owners(seen: Observation, step: Step) -> None:
    """What each call reaches and what each attribute is taken from, which tells the library's names from others."""
    for node in evaluated(step):
        if isinstance(node, ast.Call):
            seen.want("calls", step.scope.module, node)
    watchable = set(evaluated(step))
    for found in filter(None, map(access, step.nodes)):
        if (
            found.receiver in watchable
            and not step.dotted(found.receiver)
            and not isinstance(found.receiver, ast.Constant)
        ):
            seen.want("values", step.scope.module, found.receiver)
