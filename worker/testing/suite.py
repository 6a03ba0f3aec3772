"""A project's tests and checkers, and which of them a change has lost."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from worker.cache import Cache
from worker.install import Install
from worker.testing.alike import sample
from worker.testing.checkers import run_checker
from worker.testing.memory import Memory
from worker.testing.results import CHECKER, SUBTEST, SuiteReport, merged
from worker.testing.runner import run_tests
from worker.testing.shards import run_in_shards

REPEATS = 4  # on both sides, these miss a test that fails every other time once in 64
MAX_UNSTEADY = 5
MANY_FAILURES = 50
STEADY_ERRORS = {"AttributeError", "Checker", "ImportError", "ModuleNotFoundError", "NameError", "TypeError"}


class Suite:
    def __init__(self, cache: Cache, old: Install, new: Install, *, fresh: bool = False) -> None:
        self.old = old
        self.new = new
        self.flaky: set[str] = set()
        self._memory = Memory(cache, fresh)

    @property
    def before(self) -> SuiteReport:
        """The tests alone. A checker runs on the base only if it objects to a later tree."""
        return self._tests(self.old, None)

    @property
    def bumped(self) -> SuiteReport:
        return self.run(self.new)

    @property
    def opened(self) -> set[str] | None:
        return self._memory.opened

    def run(self, install: Install, *, only: Collection[str] | None = None) -> SuiteReport:
        """Everything, with a test planted to fail, or `only` these ids. Equal requests are answered from the cache.

        Checkers are slow, so they wait until no lost test fails. Until then they could change no verdict.
        """
        tests = None if only is None else sorted(test for test in only if not test.startswith(CHECKER))
        commands = [
            command
            for command in install.recipe.checkers
            if only is None or any(test.startswith(CHECKER + command) for test in only)
        ]
        if tests == [] and commands:
            return self._checked(install, commands)
        report = self._tests(install, tests)
        if not commands or (report.failures and any(map(report.failure_of, self.lost(report, only)))):
            return report
        return merged([report, self._checked(install, commands)])

    def observe(
        self, install: Install, observer: bytes, *, only: Collection[str] | None = None, attempt: int = 0
    ) -> SuiteReport:
        """`observer` is the source of a module that is imported first; what its `drain()` returns is `observed`.

        It can fail a test, so never judge by this run. Each `attempt` is an independent one.
        """
        return self._tests(install, None if only is None else sorted(only), observer, attempt)

    def check_bump(self) -> None:
        """Runs its checkers without waiting for its tests, so that they are in the cache if they are wanted."""
        if commands := self.new.recipe.checkers:
            self._checked(self.new, commands)

    def baseline_of(self, report: SuiteReport) -> SuiteReport:
        """`before`, with the checkers that fail in `report`."""
        failing = [each for each in self.old.recipe.checkers if report.outcomes.get(CHECKER + each) == "failed"]
        return merged([self.before, self._checked(self.old, failing)]) if failing else self.before

    def mends_failures(self, install: Install) -> bool:
        """Whether a test that does not pass before the bump passes in `install`."""
        before = self.before
        failed = sorted(test for test, outcome in before.outcomes.items() if outcome == "failed")
        has_every_id = before.failures.keys() <= before.outcomes.keys()
        tests = failed if has_every_id else None
        return bool(self._tests(install, tests).passed - before.passed)

    def lost(self, report: SuiteReport, among: Collection[str] | None = None) -> list[str]:
        """Tests that passed before and do not in `report`, and new findings of a checker. Flaky ones are left out.

        For a partial run, `among` is what was asked for.
        """
        before = self.baseline_of(report).outcomes
        candidates = [test for test, outcome in before.items() if outcome == "passed"]
        lost = [test for test in candidates if report.outcomes.get(test) != "passed"]
        if among is not None:
            asked = set(among)
            lost = [test for test in lost if test in asked or test.partition(SUBTEST)[0] in asked]
        # Subtests that never ran go without saying once their test is lost.
        whole = {test for test in lost if SUBTEST not in test}
        lost = [t for t in lost if t in whole or t in report.outcomes or t.partition(SUBTEST)[0] not in whole]
        # A subtest or finding that the baseline never had cannot have passed there, yet it is a new failure.
        lost += [
            test
            for test, outcome in report.outcomes.items()
            if outcome == "failed"
            and test not in before
            and (test.startswith(CHECKER) or before.get(test.partition(SUBTEST)[0]) == "passed")
        ]
        return [test for test in lost if test not in self.flaky]

    def lost_by_bump(self, among: Collection[str]) -> set[str]:
        """Those of these tests and findings that the bump alone loses, even if its checkers had to wait."""
        findings = [test for test in among if test.startswith(CHECKER)]
        objections = self.lost(self.run(self.new, only=findings), findings) if findings else []
        return {*self.lost(self.bumped), *objections}.intersection(among)

    def confirmed_lost(self, install: Install, only: Collection[str] | None = None) -> list[str]:
        """As `lost`, after running the failures again on both sides. Tests that then differ join `flaky`.

        Of many failures, two for each error go first, and the rest only if one of those differs.
        """
        report = self.run(install, only=only)
        failed = [test for test in self.lost(report, only) if report.outcomes.get(test) == "failed"]
        failed = [test for test in failed if not test.startswith(CHECKER) and test != report.hung]
        many = len(failed) > MANY_FAILURES
        if failed and (not many or self._wavering(install, sample({test: report.failure_of(test) for test in failed}))):
            self.flaky |= self._wavering(install, failed)
            self.flaky |= self.unsteady(install, report, failed)
        return self.lost(self.run(install, only=only), only)

    def unsteady(self, install: Install, report: SuiteReport, failed: list[str]) -> set[str]:
        """Those of a few failures that come and go when they are run alone, in `install` or on the base."""
        kinds = {failure.kind for test in failed if (failure := report.failures.get(test))}
        if len(failed) > MAX_UNSTEADY or kinds <= STEADY_ERRORS:
            return set()
        seen: dict[tuple[str, int], set[str | None]] = defaultdict(set)
        varying: set[str] = set()
        with ThreadPoolExecutor() as pool:
            for attempt in range(1, REPEATS + 1):
                run_alone = partial(self._tests, only=sorted(failed), attempt=attempt)
                for side, again in enumerate(pool.map(run_alone, (self.old, install))):
                    for test in failed:
                        seen[test, side].add(again.outcomes.get(test))
                varying = {test for (test, _), outcomes in seen.items() if len(outcomes) > 1}
                if len(varying) == len(failed):
                    break
        return varying

    def why_untested(self) -> str | None:
        """Why the baseline can prove nothing, if that is so."""
        before = self.before
        if not before.complete:
            return f"The tests could not run before the bump: {before.crash}"
        if before.planted_failed is False:
            return "A test that we planted to fail was reported as passed, so this suite's results prove nothing."
        if before.counts.failed and not before.counts.passed:
            test, first = next(iter(before.failures.items()), ("", None))
            cause = f" The first error, in `{test}`, is {first.kind}: {first.message[:300]}" if first else ""
            return f"No test passes before the bump.{cause}"
        return None

    def _tests(self, install: Install, only: list[str] | None, observer: bytes = b"", attempt: int = 0) -> SuiteReport:
        def run() -> SuiteReport:
            if only is None or observer or attempt:
                return run_tests(install, only, observer)
            return run_in_shards(install, only, self.before.durations)

        return self._memory.report(install, (only, observer, attempt), run)

    def _checked(self, install: Install, commands: Sequence[str]) -> SuiteReport:
        def check(command: str) -> SuiteReport:
            return self._memory.report(install, command, lambda: run_checker(install, command))

        with ThreadPoolExecutor() as pool:
            return merged(list(pool.map(check, commands)))

    def _wavering(self, install: Install, tests: list[str]) -> set[str]:
        """Those that passed on the base and failed in `install`, and do otherwise the second time."""

        def turned(side: Install, to: str) -> set[str]:
            def among(report: SuiteReport) -> set[str]:
                return {test for test in tests if report.outcomes.get(test) == to}

            # A test may behave otherwise when run alone, so only a second whole run can call it flaky.
            alone = among(self._tests(side, sorted(tests), attempt=1))
            return alone and alone & among(self._tests(side, None, attempt=1))

        with ThreadPoolExecutor() as pool:
            return set().union(*pool.map(turned, (self.old, install), ("failed", "passed")))
