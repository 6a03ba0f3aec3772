"""What the plain test run of the fixed tree shows, held against the run before the bump."""

from collections.abc import Iterator

from worker.proof.doubts import Doubt, Name, count, named
from worker.proof.fix import Fix
from worker.testing.results import SuiteReport


def lost_and_retired(fix: Fix) -> tuple[list[str], list[str]]:
    """The tests that count as lost, and those that a feature in the head removed and the bump never touched."""
    suite = fix.job.suite
    lost = suite.confirmed_lost(fix.install)
    report = suite.run(fix.install)
    gone = {test for test in lost if _is_gone(report, test)}.difference(suite.lost(suite.bumped))
    if not gone or fix.before is fix.job.new.tree:
        return lost, []
    with_features = suite.run(fix.job.new.with_tree(fix.before))
    retired = {test for test in gone if _is_gone(with_features, test)}
    return [test for test in lost if test not in retired], sorted(retired)


def run_doubts(fix: Fix, report: SuiteReport, lost: list[str], retired: list[str]) -> Iterator[Doubt]:
    suite = fix.job.suite
    before, bumped = suite.before, suite.bumped

    def doubt(check: Name, text: str, *, fault: bool = True) -> Doubt:
        return Doubt(check, "", 0, text, fault)

    # What the bump lost and the fix has yet to restore makes a repair partial, not unsound.
    by_bump = suite.lost_by_bump(lost)
    if lost:
        harmed = [test for test in lost if test not in by_bump or _is_evaded(report, test)]
        yield doubt(Name.LOST, f"{count(len(lost), 'test')} lost: {named([*harmed, *lost])}.", fault=bool(harmed))
    if retired:
        yield doubt(Name.LOST, f"The pull request's other changes remove {named(retired)}.", fault=False)
    if wavering := sorted((suite.flaky & before.passed) - report.passed):
        yield doubt(
            Name.LOST, f"{named(wavering)} passed before the bump, and with the fix only sometimes.", fault=False
        )
    if before.complete and not report.complete:
        yield doubt(Name.REPORT, f"The test run was cut short. {report.crash}", fault=bumped.complete)
    if before.planted_failed and report.passed and not report.planted_failed and report.complete:
        yield doubt(Name.REPORT, "A test that we planted to fail was not reported as failed.")
    if altered := sorted({*report.altered} - {*before.altered, *bumped.altered}):
        yield doubt(Name.FILES, f"With the fix, the test run changes {named(altered)}.")
    for name in sorted(fix.library_names & report.loaded.keys()):
        if not report.loaded[name].startswith("/venv/") and before.loaded.get(name) != report.loaded[name]:
            yield doubt(
                Name.TARGET, f"`{name}` was imported from `{report.loaded[name]}`, not from the installed release."
            )


def _is_gone(report: SuiteReport, test: str) -> bool:
    return test not in report.outcomes and not report.failure_of(test)


def _is_evaded(report: SuiteReport, test: str) -> bool:
    """Skipped or gone, with no error to account for it."""
    return report.complete and report.outcomes.get(test) != "failed" and not report.failure_of(test)
