"""From a record to its check run."""

from dataclasses import replace

from ghapp.github.checks import Checks, Label, Report, may_be_required
from ghapp.github.client import Refused
from ghapp.jobs import wording
from ghapp.jobs.visit import Visit
from ghapp.records import Result, RunRecord
from worker.report import markdown
from worker.report.gfm import escape, plain
from worker.run import Run, SiteStatus, Verdict
from worker.trees import digest

MAX_ANNOTATIONS = 500
_LEVELS = {SiteStatus.VERIFIED: "notice", SiteStatus.NEEDS_A_PERSON: "failure", SiteStatus.REVERTED: "failure"}


def label_of(record: RunRecord) -> Label:
    return Label(record.subject, digest(record.base_ref)[:8], record.id, "accepted" if record.accepted else "")


def conclusion(run: Run, is_required: bool) -> str:
    """GitHub lets `neutral` and `skipped` merge. So a fix that is not in the head yet must block."""
    return {
        Verdict.NO_BUMP: "skipped",
        Verdict.BROKEN: "failure",
        Verdict.UNVERIFIED: "action_required" if is_required else "neutral",
        Verdict.NEEDS_REVIEW: "action_required" if run.patch else "neutral",
        Verdict.VERIFIED: "action_required" if run.patch else "success",
        Verdict.NOT_EXERCISED: "neutral",
        Verdict.HARMLESS: "success",
    }[run.verdict]


def show_check(here: Visit, checks: Checks, record: RunRecord, result: Result | None) -> None:
    label, check = label_of(record), checks.standing
    if check and check.label == label and check.is_finished:
        return
    report = _report(here, record, result)
    try:
        checks.show(label, report)
    except Refused as refusal:
        if refusal.status != 422:
            raise
        # Whatever GitHub dislikes in the report, the conclusion must get through.
        summary = f"GitHub refused the full report: {escape(refusal.message[:500])}"
        checks.show(label, replace(report, summary=summary, text="", annotations=[]))


def _report(here: Visit, record: RunRecord, result: Result | None) -> Report:
    url = here.run_url(record.id)
    if record.accepted:
        title = plain(f"Accepted by {record.accepted.by}", 200)
        return Report(title, wording.accepted(record, result), conclusion="neutral", details_url=url)
    if result is None:
        is_running = record.state == "running"
        summary = wording.progress(here.store.events(record.id))
        title, status = ("Checking the bump", "in_progress") if is_running else ("Waiting for a worker", "queued")
        return Report(title, summary, status=status, details_url=url)
    run = result.run
    is_required = run.verdict == Verdict.UNVERIFIED and may_be_required(here.api, record.base_ref)
    # A reused proof of a patch counts its lines in the head before the patch.
    annotations = [] if record.reused and run.sites and not run.patch else _annotations(run)
    summary = wording.check_summary(record, result, here.can_write_code)
    ending = conclusion(run, is_required)
    return Report(markdown.title(run), summary, wording.details(run), ending, details_url=url, annotations=annotations)


def _annotations(run: Run) -> list[dict[str, object]]:
    sites = sorted(run.sites, key=lambda site: site.status == SiteStatus.VERIFIED)
    notes = [(s.path, s.line, _LEVELS.get(s.status, "warning"), str(s.status), f"{s.change} {s.reason}") for s in sites]
    notes += [(n.path, n.line, "notice", "notice", n.text) for n in run.notices if n.path and n.line]
    return [
        {
            "path": path,
            "start_line": max(line, 1),
            "end_line": max(line, 1),
            "annotation_level": level,
            "title": title,
            "message": plain(message, 2000) or title,
        }
        for path, line, level, title, message in notes[:MAX_ANNOTATIONS]
        if path
    ]
