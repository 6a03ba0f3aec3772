"""The proof, from a clean checkout to the verdict."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from worker.impact import from_failures, scan
from worker.impact.findings import Finding
from worker.install import Conflict
from worker.job import Job
from worker.proof.claims import Edit, Proof
from worker.proof.doubts import Doubt, Name, checks_from
from worker.proof.evidence import legacy_evidence
from worker.proof.features import rider_doubts, without_the_fix
from worker.proof.fix import Fix
from worker.proof.hunks import follow
from worker.proof.integrity.conduct import conduct_doubts
from worker.proof.integrity.definitions import definition_doubts
from worker.proof.integrity.edited_tests import edited_test_doubts
from worker.proof.integrity.files import file_doubts
from worker.proof.integrity.manifests import unloaded_doubts
from worker.proof.integrity.results import run_doubts, run_evidence
from worker.proof.pairing.comparison import Comparison
from worker.proof.review.defaults import default_doubts
from worker.proof.review.drops import Accounts
from worker.proof.review.forwarded import forwarded_doubts
from worker.proof.review.leftovers import ignored_doubts, suspect_steps
from worker.proof.review.necessity import needless_doubts
from worker.proof.review.receivers import idle_doubts, key_doubts, none_doubts
from worker.proof.review.returned import returned_doubts
from worker.proof.review.successors import successor_doubts
from worker.proof.runs.behaviour import behaviour_doubts, compared_calls
from worker.proof.runs.watching import Watch
from worker.proof.sites import sites_of
from worker.proof.source.names import count, named
from worker.proof.source.statements import Step
from worker.recipe import InconsistentLock
from worker.run import Check, Notice, Site, SiteStatus, Verdict
from worker.testing.results import SuiteReport
from worker.trees import Tree


def static_checks(job: Job, tree: Tree) -> list[Check]:
    """The checks that a patch to the head fails, of those that need no test run."""
    return checks_from(_read(Fix(job, job.head, tree)), {})


def prove(job: Job, tree: Tree, edits: Sequence[Edit] = (), reasons: Mapping[tuple[str, int], str] = {}) -> Proof:
    job.emit("proof", "Proving the fix from a clean checkout")
    try:
        fix = Fix(job, without_the_fix(job), tree)
    except (Conflict, InconsistentLock) as error:
        check = Check(name=Name.TARGET.value, passed=False, detail=f"With the fix it does not install. {error}")
        return Proof(Verdict.BROKEN, check.detail, still_lost=job.suite.lost(job.suite.bumped), checks=[check])
    with ThreadPoolExecutor() as pool:
        testing = pool.submit(job.suite.run, fix.install)
        findings = scan(job, fix.install)
        report = testing.result()
    lost, retired = _lost(fix, report)
    left = [finding for finding in findings if finding.blocking]
    left += from_failures(job, fix.install, {test: report.failure_of(test) for test in lost})
    mended = _mended_from_afar(fix, left)
    watch = Watch(fix, mended)
    watch.run(report)
    accounts = Accounts(Comparison(fix, watch.before, watch.after))
    doubts = [
        *_read(fix),
        *run_doubts(fix, report, lost, retired),
        *watch.gate.doubts(),
        *unloaded_doubts(fix, report),
        *accounts.doubts(),
        *behaviour_doubts(fix, watch.functions, watch.before, watch.after, watch.repeat_before),
        *successor_doubts(accounts.comparison),
        *default_doubts(accounts.comparison, accounts.calls),
        *forwarded_doubts(accounts.comparison, accounts.facts),
        *returned_doubts(accounts.comparison, accounts.calls),
        *key_doubts(accounts.comparison),
        *ignored_doubts(fix),
        *rider_doubts(fix, _read),
        *none_doubts(accounts, findings),
        *idle_doubts(accounts.comparison, report),
    ]
    if not doubts and not left:
        doubts += needless_doubts(accounts, report, scan(job, job.new))
    _note_features(fix)
    sites = sites_of(fix, watch.gate, doubts, left, mended, edits, reasons)
    checks = checks_from(doubts, run_evidence(fix, report) | _evidence(fix, watch))
    return Proof(*_verdict(job, lost, left, sites, checks), report, lost, sites, checks)


def _read(fix: Fix) -> list[Doubt]:
    return [*file_doubts(fix), *conduct_doubts(fix), *edited_test_doubts(fix), *definition_doubts(fix)]


def _lost(fix: Fix, report: SuiteReport) -> tuple[list[str], list[str]]:
    """The tests that count as lost, and those that a feature in the head removed and the bump never touched."""
    suite = fix.job.suite
    lost = suite.confirmed_lost(fix.install, report)
    gone = {test for test in lost if test not in report.outcomes and not report.failure_of(test)} - {
        *suite.lost(suite.bumped)
    }
    if gone and fix.before is not fix.job.new.tree:
        featured = suite.run(fix.job.new.with_tree(fix.before))
        retired = {test for test in gone if test not in featured.outcomes and not featured.failure_of(test)}
        return [test for test in lost if test not in retired], sorted(retired)
    return lost, []


def _note_features(fix: Fix) -> None:
    if paths := fix.job.new.tree.changed_paths(fix.before):
        notice = Notice(text=f"Other changes travel with the bump, in {named(paths)}. They are not judged as a repair.")
        fix.job.run.notices += [notice] if notice not in fix.job.run.notices else []


def _evidence(fix: Fix, watch: Watch) -> dict[Name, str]:
    """What each check looked at, for where it passes."""
    files, ran = count(len(fix.paths), "changed file"), count(len(watch.gate.duties), "statement")
    removed, added = (
        count(sum(len(getattr(each, side)) for each in fix.edits), "statement") for side in ("removed", "added")
    )
    calls = count(compared_calls(watch.functions, watch.before, watch.after), "call")
    return {
        Name.CONFIGURATION: f"No CI, test or checker configuration and no runner hook is among {files}.",
        Name.SILENCED: f"Nothing is newly skipped, swallowed, silenced or suppressed in {files}.",
        Name.DETECTION: f"Nothing new in {files} can tell that it is under test.",
        Name.SHIM: f"No compatibility layer or copy of the old release comes in with {files}.",
        Name.TESTS: "The fix edits no test.",
        Name.UNDEFINED: f"No name is newly undefined in {files}.",
        Name.COVERAGE: f"In a separate run, passing tests ran the {ran} that the fix changes or mends.",
        Name.DROPPED: f"Every argument, value, call and branch is accounted for in {removed} that the fix replaces.",
        Name.ADDED: f"There is no new logic or value in {added} that the fix writes.",
        Name.BEHAVIOUR: f"No result differs from before the bump, in {calls} that tests made to affected functions.",
        Name.KEYS: "No edited call leaves out a key that its receiver reads.",
        Name.NONE: "No edited expression can newly give None.",
        Name.LEGACY: legacy_evidence(fix),
    }


def _mended_from_afar(fix: Fix, left: list[Finding]) -> list[Step]:
    """Statements that the bump broke, that the fix does not edit, and in which the scan now finds nothing."""

    def steps_at(path: str, line: int) -> list[Step]:
        return [] if fix.is_test(path) else [step for step in fix.new.steps(path) if line in step.lines]

    start = fix.job.new.tree
    edited = {(step.path, line) for each in fix.revisions for step in each.removed for line in step.lines}
    steps = [
        step
        for each in scan(fix.job, fix.job.new)
        if each.blocking and (each.path, follow(start, fix.before, each.path, each.line)) not in edited
        for step in steps_at(each.path, follow(start, fix.tree, each.path, each.line))
    ]
    unmended = {step for each in left for step in steps_at(each.path, each.line)}
    return [step for step in dict.fromkeys([*steps, *suspect_steps(fix)]) if step not in unmended]


def _verdict(
    job: Job, lost: list[str], left: list[Finding], sites: list[Site], checks: list[Check]
) -> tuple[Verdict, str]:
    failed = [check for check in checks if not check.passed]
    faults = [check for check in failed if not check.asks_review and check.name != Name.LOST]
    lines = [f"{path}:{line}" for path, line in dict.fromkeys((each.path, each.line) for each in left)]
    broken = [f"Still lost: {count(len(lost), 'test')} ({named(lost)})."] if lost else []
    broken += [f"Still broken: {count(len(lines), 'line')} ({named(lines)})."] if lines else []
    broken += [f"The fix fails the check “{check.name}”: {check.detail}" for check in faults[:1]]
    if broken:
        return Verdict.BROKEN, " ".join(broken)
    if fault := job.suite.why_untested():
        return Verdict.UNVERIFIED, f"{fault} Mend the tests on the base branch, or test the fix yourself."
    if unsure := next((check for check in failed if check.name == Name.LOST), None):
        return Verdict.NEEDS_REVIEW, unsure.detail
    if unproven := [site for site in sites if site.status != SiteStatus.VERIFIED]:
        first = unproven[0]
        share = f"{len(unproven)} of {count(len(sites), 'site')} {'is' if len(unproven) == 1 else 'are'} unproven"
        return Verdict.NEEDS_REVIEW, f"No test is lost, but {share}. `{first.path}:{first.line}`: {first.reason}"
    if failed or not sites:
        detail = failed[0].detail if failed else "Nothing was changed that would account for it."
        return Verdict.NEEDS_REVIEW, f"No test is lost. {detail}"
    return Verdict.VERIFIED, "No test is lost, passing tests run every changed line, and every integrity check passes."
