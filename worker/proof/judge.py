"""The proof, from a clean checkout to the verdict."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from worker.impact import from_failures, scan
from worker.impact.findings import Finding
from worker.install import Conflict
from worker.job import Job
from worker.proof.claims import Edit, Proof
from worker.proof.doubts import Name, checks_from, count, named
from worker.proof.evidence import evidence
from worker.proof.features import note_features, rider_doubts, without_the_fix
from worker.proof.fix import Fix
from worker.proof.integrity import static_doubts
from worker.proof.integrity.manifests import unloaded_doubts
from worker.proof.integrity.results import lost_and_retired, run_doubts
from worker.proof.pairing.pairs import Pairs
from worker.proof.review import review_doubts
from worker.proof.review.leftovers import mended_from_afar
from worker.proof.review.necessity import needless_doubts
from worker.proof.runs.behaviour import behaviour_doubts
from worker.proof.runs.watching import Watch
from worker.proof.sites import sites_of
from worker.recipe import InconsistentLock
from worker.run import Check, Site, SiteStatus, Verdict
from worker.trees import Tree


def static_checks(job: Job, tree: Tree) -> list[Check]:
    """The checks that a patch to the head fails, of those that need no test run."""
    return checks_from(static_doubts(Fix(job, job.head, tree)), {})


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
        left = [finding for finding in findings if finding.blocking]
        watch = Watch(fix, mended_from_afar(fix, left))
        watch.run()
        report = testing.result()
    watch.confirm(report)
    lost, retired = lost_and_retired(fix)
    report = job.suite.run(fix.install)  # with the checkers now, if only flaky tests held them up
    left += from_failures(job, fix.install, {test: report.failure_of(test) for test in lost})
    pairs = Pairs(watch)
    doubts = [
        *static_doubts(fix),
        *run_doubts(fix, report, lost, retired),
        *rider_doubts(fix),
        *watch.gate.doubts(),
        *unloaded_doubts(fix, report),
        *behaviour_doubts(watch),
        *review_doubts(pairs, report, findings),
    ]
    if not doubts and not left:
        doubts += needless_doubts(pairs, report)
    note_features(fix)
    sites = sites_of(fix, watch.gate, doubts, left, mended_from_afar(fix, left), edits, reasons)
    checks = checks_from(doubts, evidence(fix, report, watch))
    return Proof(*_verdict(job, lost, left, sites, checks), report, lost, sites, checks)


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
