"""The two observed runs: the old code on the old release, and the fixed code on the new one."""

import ast
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import NamedTuple

from worker.impact.source.modules import last_name
from worker.proof.fix import Fix
from worker.proof.runs.bystanders import Use, bystanders
from worker.proof.runs.coverage import Gate
from worker.proof.runs.observation import Kind, Observation
from worker.proof.source.access import access
from worker.proof.source.statements import Scope, Step
from worker.testing.results import CHECKER, SETUP, SuiteReport
from worker.trees import Tree

QUICK_SUITE_SECONDS = 5
MAX_TESTS_AT_FIRST = 60
WITH_RESULTS = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.Await, ast.BinOp)


class Watched(NamedTuple):
    old: Scope
    new: Scope
    cause: Step | None  # the edit that may have changed it


class Watch:
    def __init__(self, fix: Fix, mended: list[Step]) -> None:
        self.fix = fix
        self.before = Observation(fix.job.suite, fix.job.old.with_tree(_old_source(fix)))
        self.after = Observation(fix.job.suite, fix.install)
        self.gate = Gate(fix, mended, self.after)
        self._only: list[str] | None = None
        for seen, steps in ((self.before, fix.removed), (self.after, fix.added)):
            for step in steps:
                _want_details(seen, step)

        affected, others = _affected_functions(fix), bystanders(fix)
        known = {each.new for each in affected}
        self.functions = affected + [Watched(each.old, each.new, None) for each in others if each.new not in known]
        for each in self.functions:
            self._want("functions", (each.old.steps[0], each.old.node), (each.new.steps[0], each.new.node))
        if self.functions:
            self.before.stores, self.after.stores = fix.old_release.stores, fix.new_release.stores

        untouched = [pair for each in others for pair in each.calls]
        # Expressions that stay as they were, and calls that stay although the fix edits one of the same name.
        self.carried = _carried_variables(fix) + untouched
        self.namesakes = _namesakes(fix, untouched)
        for pair in self.carried:
            self._want("results", *pair)
        for pair in self.namesakes:
            self._want("calls", *pair)

    def run(self) -> None:
        """If the chosen tests do not reach the fix, all run, and on the old side those that saw it."""
        chosen = self._only = self._chosen()
        if chosen != []:
            with ThreadPoolExecutor() as pool:
                list(pool.map(lambda side: side.run(chosen), (self.before, self.after)))
        if chosen is not None and (not self.after.passed or self.gate.doubts()):
            self.after.run(None)
            self._only = self.after.witnesses()
            if self._only:
                self.before.run(self._only)

    def confirm(self, report: SuiteReport) -> None:
        """Only tests that also pass unobserved are witnesses."""
        self.before.keep(self.fix.job.suite.before.passed)
        self.after.keep(report.passed)

    @cached_property
    def again(self) -> Observation:
        """The old code once more, which shows what varies by itself."""
        return self.before.repeated(self._only)

    def _chosen(self) -> list[str] | None:
        """All of a quick suite, else the tests that the bump lost."""
        suite = self.fix.job.suite
        if suite.before.seconds < QUICK_SUITE_SECONDS:
            return None
        lost = [test for test in suite.lost(suite.bumped) if not test.startswith((CHECKER, SETUP))]
        # What a function does is compared in every test that lost it. An import needs only a few to run.
        chosen = lost if any(each.cause for each in self.functions) else lost[:: len(lost) // MAX_TESTS_AT_FIRST + 1]
        return chosen if len(chosen) < len(suite.before.passed) else None

    def _want(self, kind: Kind, old: Use, new: Use) -> None:
        for seen, (step, node) in ((self.before, old), (self.after, new)):
            seen.want(kind, step.scope.module, node)


def _affected_functions(fix: Fix) -> list[Watched]:
    """Those that were edited, and those that use an edited import, constant, decorator or part of their class."""
    watched = []
    for each in fix.revisions:
        if not (each.old and each.new and each.new.is_function) or fix.is_test(each.path):
            continue
        owner = fix.new.scopes(each.path).get(each.new.name.rpartition(".")[0])
        header = owner.steps[:1] if owner and isinstance(owner.node, ast.ClassDef) else []
        used = {last_name(node) for step in (*header, *each.new.steps) for node in step.nodes}
        in_file = (step for step in fix.added if step.path == each.path)
        around = [step for step in in_file if used & (step.lasting_names | _decorated(step)) or step in header]
        own = sorted(each.added, key=lambda step: not isinstance(step.node, ast.Return))
        if cause := next(iter([*own, *(each.new.steps if each.is_edited else around)]), None):
            watched.append(Watched(each.old, each.new, cause))
    return watched


def _decorated(step: Step) -> set[str]:
    """What a decorator does shows only from outside the function."""
    return {step.scope.own_name} if step.scope.is_function and getattr(step.node, "decorator_list", None) else set()


def _carried_variables(fix: Fix) -> list[tuple[Use, Use]]:
    """Where a statement that stays as it was reads a variable that an edited one sets, before and after."""
    uses: list[tuple[Use, Use]] = []
    for revision in fix.edits:
        assigned = {node.id for step in revision.added for node in step.targets if isinstance(node, ast.Name)}
        for old, new in revision.kept:
            for was, now in zip(old.evaluated, new.evaluated, strict=True):
                if isinstance(now, ast.Name) and now.id in assigned and not new.is_called(now):
                    uses.append(((old, was), (new, now)))
    return uses


def _namesakes(fix: Fix, untouched: list[tuple[Use, Use]]) -> list[tuple[Use, Use]]:
    kept = [((old, was), (new, now)) for old, new in fix.kept for was, now in zip(old.calls, new.calls, strict=True)]
    return [(old, new) for old, new in dict.fromkeys([*kept, *untouched]) if last_name(new[1]) in fix.edited_calls]


def _old_source(fix: Fix) -> Tree:
    job = fix.job
    return job.old.tree if fix.before is job.new.tree else fix.before


def _want_details(seen: Observation, step: Step) -> None:
    """Its values, and what each call reaches and each member is taken from, which tells the library's from others."""
    for node in step.evaluated:
        if isinstance(node, WITH_RESULTS) and not step.is_called(node) and not step.dotted(node):
            seen.want("results", step.scope.module, node)
    for call in step.calls:
        seen.want("calls", step.scope.module, call)
    for receiver in (found.receiver for found in map(access, step.nodes) if found):
        if receiver in step.evaluated and not step.dotted(receiver) and not isinstance(receiver, ast.Constant):
            seen.want("values", step.scope.module, receiver)
