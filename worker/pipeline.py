"""The whole job: two commits in, a Run out."""

import time
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import sandbox
from config.engine import EngineSettings
from worker import outcome
from worker.blame import find_culprits
from worker.cache import Cache
from worker.impact import scan
from worker.impact.findings import Finding
from worker.job import Job, Options
from worker.outcome import Outcome
from worker.own_fixes import recall_fix, remember_fix
from worker.releases import blame_releases
from worker.replay import replayed_or
from worker.run import CannotVerify, Notice, Run, Step, Verdict
from worker.session import Session, Uninstallable
from worker.trees import GitError, Store, Tree
from worker.workspace import Change, UsageError, change_between, commit_id, workspace

if TYPE_CHECKING:
    from worker.proof.claims import Proof

SETTLED_SECONDS = 0.05  # by then a run that the cache answers is done
SPARE_AFTER_SECONDS = 5


def fix(repository: Path, base: str, head: str, options: Options) -> Run:
    commits = commit_id(repository, base), commit_id(repository, head)
    return _run(repository, lambda store: change_between(store, repository, *commits), options, patch=None)


def verify(repository: Path, base: str, head: str, options: Options, patch: bytes = b"") -> Run:
    """The proof alone, of the fix in the head and in `patch`."""
    commits = commit_id(repository, base), commit_id(repository, head)
    return _run(repository, lambda store: change_between(store, repository, *commits), options, patch)


def fix_requirement(folder: Path, name: str, version: str, options: Options) -> Run:
    """Make the bump ourselves. The patch then applies to the folder as it lies, and carries bump and fix."""
    from worker.own_bump import change_with_bump

    return _run(None, lambda store: change_with_bump(store, folder, name, version, options), options, patch=None)


def forget(settings: EngineSettings, scope: str) -> None:
    Cache(settings, scope).forget()


def _run(repository: Path | None, make_change: Callable[[Store], Change], options: Options, patch: bytes | None) -> Run:
    began, run = time.monotonic(), Run()
    try:
        with workspace(options.settings, repository) as store:
            change = make_change(store)
            run.base, run.head = change.base_commit, change.head_commit
            offered = None if patch is None else _patched(change.head, patch)
            session = Session(change, options, run)
            if offered is change.head and recall_fix(change, options, run):
                session.emit("proof", "The head is our own fix, whose proof stands")
            else:
                outcomes = {project: _judge(session, project, offered) for project in session.projects()}
                fixed = outcome.record(run, outcomes, change.head)
                run.patch = (change.head if repository else change.before).patch_to(offered or fixed)
                if not offered:
                    remember_fix(change, fixed, options, run)
    except CannotVerify as error:
        run.verdict, run.reason = Verdict.UNVERIFIED, str(error)
        run.logs += filter(None, [error.log])
    run.seconds = round(time.monotonic() - began, 2)
    return run


def _judge(session: Session, project: str, offered: Tree | None) -> Outcome:
    try:
        return _examine(session, session.job(project), offered)
    except CannotVerify as error:
        session.run.logs += filter(None, [error.log])
        return Outcome(Verdict.UNVERIFIED, str(error))
    except Uninstallable as error:
        session.run.logs += filter(None, [error.log])
        if error.dropped_python:
            with suppress(CannotVerify, Uninstallable):
                job = session.job(project, above=error.dropped_python)
                return outcome.on_newer_python(job, _examine(session, job, offered))
            return Outcome(Verdict.BROKEN, f"The bump does not install on this project's Python. {error}")
        return Outcome(Verdict.BROKEN, f"The base installs and the bump does not. {error}")


def _examine(session: Session, job: Job, offered: Tree | None) -> Outcome:
    has_patch = offered not in (None, job.head)
    if not job.moved and not has_patch and job.old.environment == job.new.environment:
        return outcome.nothing_installed(job)
    findings = _test_and_scan(job, will_repair=offered is None)
    if job.suite.before.counts.failed and (earlier := session.as_of_base(job)):
        job, findings = _better_baseline(job, findings, earlier)
    lost = job.suite.confirmed_lost(job.new)
    broken = [finding for finding in findings if finding.blocking]
    outcome.note_baseline(job)
    unharmed = None if lost or broken else outcome.nothing_broke(job, findings)
    if unharmed and not has_patch:
        return unharmed

    job.emit("impact", f"Lost tests: {len(lost)}. Broken lines: {len(broken)}")
    job.run.lost += lost
    job.run.steps.append(Step(label="After the bump", failures=len(lost)))
    return replayed_or(lambda: _repair_and_prove(job, offered, lost, broken, unharmed), job, offered)


def _repair_and_prove(
    job: Job, offered: Tree | None, lost: list[str], broken: list[Finding], unharmed: Outcome | None
) -> Outcome:
    from worker.proof import prove
    from worker.repair.playbooks.library import guidance_for

    job.guidance.update(guidance_for(job))
    fixed, proof = (offered, prove(job, offered)) if offered else _repair(job, lost, broken)
    if len(job.bumps) > 1 and not unharmed and not job.run.blame:
        job.emit("impact", "Finding which package broke it")
        job.run.blame = find_culprits(job, lost, broken)
    return outcome.proven(job, fixed, proof, instead=unharmed if proof.verdict == Verdict.VERIFIED else None)


def _repair(job: Job, lost: list[str], broken: list[Finding]) -> tuple[Tree, "Proof"]:
    """The search for a release that works starts as soon as the repair looks likely to fail."""
    from worker.repair.loop import repair

    with sandbox.Ahead(partial(blame_releases, job, lost, broken)) as blame:
        fixed, proof = repair(job, when_hard=blame.start)
        if proof.verdict == Verdict.BROKEN and not job.run.blame:
            job.emit("impact", "Finding the newest release that works")
            job.run.blame = blame.start().result()
    return fixed, proof


def _test_and_scan(job: Job, will_repair: bool) -> list[Finding]:
    """Most bumps will want their checkers. One that breaks imports leaves time to spare until its baseline ends."""
    job.emit("tests", "Testing before and after the bump, and scanning for broken lines")
    broken: list[Finding] = []
    with (
        sandbox.Ahead(lambda: job.suite.before) as before,
        sandbox.Ahead(lambda: job.suite.bumped) as bumped,
        sandbox.Ahead(job.suite.check_bump) as checkers,
        sandbox.Ahead(lambda: blame_releases(job, [], broken)) as releases,
    ):
        runs = bumped.start(), before.start()
        checkers.start()
        findings = scan(job, job.new)
        broken += (finding for finding in findings if finding.blocking)
        if broken and will_repair and wait(runs, SETTLED_SECONDS).not_done:
            import_module("worker.repair.loop")  # takes half a second, which passes anyway
            if wait(runs, SPARE_AFTER_SECONDS).not_done:
                releases.start()
        for run in runs:
            run.result()
    return findings


def _better_baseline(today: Job, findings: list[Finding], earlier: Job) -> tuple[Job, list[Finding]]:
    found = _test_and_scan(earlier, will_repair=False)
    if len(earlier.suite.before.passed) <= len(today.suite.before.passed):
        return today, findings
    text = "No lock pins the environment and today's releases fail more tests, so we used those of the base's date."
    today.run.notices.append(Notice(text=text))
    return earlier, found


def _patched(head: Tree, patch: bytes) -> Tree:
    try:
        return head.with_patch(patch)
    except GitError as error:
        raise UsageError(f"The patch does not apply to the head: {error}") from error
