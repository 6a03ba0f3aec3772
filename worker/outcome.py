"""Each project's verdict with its reason, and how they add up to the run's."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from packaging.utils import canonicalize_name

from worker.bumps.kinds import is_named
from worker.impact.findings import Finding
from worker.job import Job
from worker.run import CannotVerify, Counts, Notice, Run, Tests, Verdict
from worker.session import mending
from worker.testing.results import SETUP
from worker.trees import Tree

if TYPE_CHECKING:
    from worker.proof.claims import Proof

MAX_NAMED = 8


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    reason: str
    tests: Tests = field(default_factory=Tests)
    fixed: Tree | None = None


def nothing_installed(job: Job) -> Outcome:
    names = _names([bump.name for bump in job.bumps])
    return Outcome(
        Verdict.NOT_EXERCISED,
        f"The tests' environment is the same before and after, so nothing is proven about {names}.",
    )


def nothing_broke(job: Job, findings: list[Finding]) -> Outcome:
    """No test was lost and no line is broken. That means something only if the tests can run and can fail."""
    before, bumped = job.suite.before, job.suite.bumped
    job.run.notices += [Notice(text=finding.message, path=finding.path, line=finding.line) for finding in findings]
    tests = Tests(before=before.counts, bumped=bumped.counts)
    if fault := job.suite.why_untested():
        return Outcome(Verdict.UNVERIFIED, f"{fault} {mending(job.bench.recipe)}", tests)
    if not bumped.complete or bumped.planted_failed is False:
        fault = "passed a test that we planted to fail" if bumped.complete else f"did not end: {bumped.crash}"
        return Outcome(Verdict.UNVERIFIED, f"After the bump the test run {fault}. Run the tests yourself.", tests)
    loaded = set(bumped.loaded_packages) & job.moved.keys() if bumped.passed else set()
    ran = [bump.name for bump in job.bumps if bump.name in loaded]
    idle = [bump.name for bump in job.bumps if bump.name not in loaded]
    passed = f"none of the {before.counts.passed} passing tests was lost, and the scan found no broken line"
    if not idle:
        return Outcome(Verdict.HARMLESS, f"The tests ran {_names(ran)} at the new version, {passed}.", tests)
    rest = f" {_names(ran)} ran at the new version." if ran else ""
    return Outcome(
        Verdict.NOT_EXERCISED, f"No test or check loaded a new version of {_names(idle)}; {passed}.{rest}", tests
    )


def proven(job: Job, fixed: Tree, proof: "Proof", instead: Outcome | None) -> Outcome:
    job.run.sites += proof.sites
    job.run.checks += proof.checks
    job.run.still_lost += proof.still_lost
    if proof.verdict in (Verdict.VERIFIED, Verdict.NEEDS_REVIEW) and not instead:
        _note_old_ranges(job, fixed)
    repaired = proof.report.counts if proof.report else None
    tests = Tests(before=job.suite.before.counts, bumped=job.suite.bumped.counts, repaired=repaired)
    ruling = instead or proof
    return Outcome(ruling.verdict, ruling.reason, tests, fixed)


def on_newer_python(job: Job, found: Outcome) -> Outcome:
    """The project's own CI cannot install this bump, so it is broken whatever we found on another Python."""
    python = job.bench.recipe.python
    reason = f"The bump does not install on the Python that this project tests with: move the project to {python}."
    return replace(found, verdict=Verdict.BROKEN, reason=f"{reason} On Python {python}: {found.reason}")


def note_baseline(job: Job) -> None:
    bumped = job.suite.bumped
    for title, report in (("before the bump", job.suite.baseline_of(bumped)), ("after the bump", bumped)):
        for log in (report.log, *report.checker_logs):
            job.run.logs.append(log.model_copy(update={"title": f"{log.title} {title}"}))
        if report.hung:
            job.run.notices.append(Notice(text=f"`{report.hung}` did not end {title}, and was stopped at a limit."))
    for test, failure in job.suite.before.failures.items():
        if test.startswith(SETUP):
            text = f"We went on after the set-up step `{test.removeprefix(SETUP)}` failed: {failure.message[:200]}"
            job.run.notices.append(Notice(text=text))
    for test in sorted(job.suite.flaky):
        job.run.notices.append(Notice(text=f"`{test}` is flaky: it both passed and failed, so it proves nothing."))


def record(run: Run, outcomes: dict[str, Outcome], head: Tree) -> Tree:
    """Gives the run the gravest verdict, and returns the head with every project's fix."""
    if not outcomes:
        run.verdict = Verdict.NO_BUMP
        ignored = f"The settings ignore {_names([bump.name for bump in run.bumps])}."
        run.reason = ignored if run.bumps else "No Python dependency moved."
        return head
    ranked = sorted(outcomes.items(), key=lambda item: list(Verdict).index(item[1].verdict))
    run.verdict, run.reason = ranked[0][1].verdict, ranked[0][1].reason
    if len(ranked) > 1:
        run.reason = "\n\n".join(f"In `{project}`: {each.reason}" for project, each in ranked)
    for name in Tests.model_fields:
        if counts := [count for each in outcomes.values() if (count := getattr(each.tests, name))]:
            totals = {kind: sum(getattr(count, kind) for count in counts) for kind in Counts.model_fields}
            setattr(run.tests, name, Counts(**totals))
    return _combined([each.fixed for each in outcomes.values() if each.fixed], head)


def _note_old_ranges(job: Job, fixed: Tree) -> None:
    """A lock moves alone, and those who install the project do not get it."""
    from worker.proof.fix import install_of
    from worker.proof.roles import is_test_file

    edited = job.new.tree.changed_paths(fixed)
    if not any(path.endswith(".py") and not is_test_file(path) and not is_named(path) for path in edited):
        return
    install = install_of(job, fixed)
    for need in (need for name in sorted(install.own) for need in install.installed[name].requires()):
        old, new = job.moved.get(name := canonicalize_name(need.name), ("", ""))
        if new and any(bump.name == name for bump in job.bumps) and need.specifier.contains(old, prereleases=True):
            text = f"The project requires `{need}`, which still allows {old}. The fix is proved on {new} only."
            job.run.notices.append(Notice(text=text))


def _combined(fixes: list[Tree], head: Tree) -> Tree:
    if len(distinct := {fix for fix in fixes if fix is not head}) <= 1:
        return next(iter(distinct), head)
    changes: dict[str, bytes | None] = {}
    for fix in distinct:
        for path in head.changed_paths(fix):
            content = fix.read(path) if path in fix else None
            if changes.setdefault(path, content) != content:
                raise CannotVerify(f"Two projects need different edits to `{path}`. Bump them one at a time.")
    return head.with_changes(changes)


def _names(names: list[str]) -> str:
    more = f" and {len(names) - MAX_NAMED} more" if len(names) > MAX_NAMED else ""
    return ", ".join(f"`{name}`" for name in names[:MAX_NAMED]) + more
