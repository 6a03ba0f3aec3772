"""What the plain test run of the fixed tree shows, held against the run before the bump."""

from collections.abc import Iterator

from worker.proof.doubts import Doubt, Name
from worker.proof.fix import Fix
from worker.proof.source.names import count, named
from worker.testing.results import SuiteReport


def run_doubts(fix: Fix, report: SuiteReport, lost: list[str], retired: list[str]) -> Iterator[Doubt]:
    """`retired` are tests that the pull request's other changes removed."""
    suite = fix.job.suite
    before, bumped = suite.before, suite.bumped

    def doubt(check: Name, text: str, fault: bool = True) -> Doubt:
        return Doubt(check, "", 0, text, fault)

    # What the bump lost and the fix has yet to restore makes a repair partial, not unsound.
    by_bump = set(suite.lost(bumped))
    if lost:
        harmed = [test for test in lost if test not in by_bump or _is_evaded(report, test)]
        yield doubt(Name.LOST, f"{count(len(lost), 'test')} lost: {named([*harmed, *lost])}.", bool(harmed))
    if retired:
        yield doubt(Name.LOST, f"The pull request's other changes remove {named(retired)}.", False)
    if wavering := sorted((suite.flaky & before.passed) - report.passed):
        yield doubt(Name.LOST, f"{named(wavering)} passed before the bump, and with the fix only sometimes.", False)
    if before.complete and not report.complete:
        yield doubt(Name.REPORT, f"The test run was cut short. {report.crash}", bumped.complete)
    if before.planted_failed and report.passed and not report.planted_failed and report.complete:
        yield doubt(Name.REPORT, "A test that we planted to fail was not reported as failed.")
    if altered := sorted({*report.altered} - {*before.altered, *bumped.altered}):
        yield doubt(Name.FILES, f"With the fix, the test run changes {named(altered)}.")
    for name in sorted(fix.library_names & report.loaded.keys()):
        if not report.loaded[name].startswith("/venv/") and before.loaded.get(name) != report.loaded[name]:
            yield doubt(
                Name.TARGET, f"`{name}` was imported from `{report.loaded[name]}`, not from the installed release."
            )


def run_evidence(fix: Fix, report: SuiteReport) -> dict[Name, str]:
    before, packages = fix.job.suite.before, fix.install.packages
    bumped = [bump.name for bump in fix.job.bumps if bump.name in packages]
    imported = [f"{name} {packages[name]}" for name in bumped if name in report.loaded_packages]
    idle = [f"{name} {packages[name]}" for name in bumped if name not in report.loaded_packages]
    target = [f"Installed and imported: {named(imported)}."] * bool(imported) + [f"Installed: {named(idle)}."] * bool(
        idle
    )
    planted = ", and a test that we planted to fail did fail" if report.planted_failed else ""
    evidence = {
        Name.TARGET: " ".join([*target, "Nothing in the fix shadows, patches or pins back a release."]),
        Name.LOST: f"{count(before.counts.passed, 'test')} passed before the bump, and none of them is lost.",
        Name.FILES: f"The fix makes the test run change none of the {count(len(fix.tree.paths), 'file')}.",
    }
    return evidence | ({Name.REPORT: f"The runner reported its own end{planted}."} if report.complete else {})


def _is_evaded(report: SuiteReport, test: str) -> bool:
    """Skipped or gone, with no error to account for it."""
    return report.complete and report.outcomes.get(test) != "failed" and not report.failure_of(test)
