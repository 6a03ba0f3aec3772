"""What we write on GitHub: the engine's report, with what only the App knows around it."""

from ghapp.records import Result, RunRecord
from worker.report import markdown
from worker.report.gfm import code, escape, fit, join, plain, prose
from worker.report.wording import moves, next_step, plural
from worker.run import Event, Run, Verdict

LIMIT_BYTES = 65_000  # GitHub's is 65,535, and a follow-up keeps room for its "outdated" banner
REPORT_MARKER = "<!-- greenbump:report -->"
REPLY_MARKER = "<!-- greenbump:reply "
SHOWN_EVENTS = 15
UNFOLDED_DIFF_LINES = 60


def reply_marker(comment: int) -> str:
    return f"{REPLY_MARKER}{comment} -->"


def progress(events: list[Event]) -> str:
    lines = [f"- {event.stage}: {prose(event.message[:300])}" for event in events[-SHOWN_EVENTS:]]
    return "\n".join(lines) or "The bump will be installed and tested in a sandbox."


def own_fault(error: Exception) -> str:
    return f"greenbump itself failed with `{type(error).__name__}`; its log has more"


def obstacle(record: RunRecord, result: Result | None, can_write_code: bool) -> str:
    """Why there is nothing to approve; empty if there is."""
    if result is None:
        return f"`{record.head[:7]}` is still being checked, and no fix has been shown for it yet."
    if not result.run.patch:
        return f"There is no patch to approve for `{record.head[:7]}`."
    if result.run.verdict == Verdict.UNVERIFIED:
        return "Part of this bump could not be verified, so its patch cannot be approved."
    if result.fix is None:
        return "This patch has not passed the integrity checks, so it cannot be approved."
    if record.fork:
        return "No follow-up is opened for a fork, whose code would get this repository's secrets. Use `git apply`."
    if not can_write_code:
        return "This installation is report-only and opens no pull request. Apply the patch with `git apply`."
    return ""


def check_summary(record: RunRecord, result: Result, can_write_code: bool) -> str:
    run, offer = result.run, ""
    if run.patch:
        approve = f"Comment `{record.commands.approve}` on the pull request to open a follow-up with the fix."
        offer = obstacle(record, result, can_write_code) or approve
    reused = "The same files were checked earlier, so no test was run again." if record.reused else ""
    closing = [markdown.blame(run), _next_step(run), offer, _other_commands(record, run), reused]
    return fit([markdown.summary(run), *closing], LIMIT_BYTES)


def details(run: Run) -> str:
    sections = [markdown.bumps, markdown.sites, markdown.diff, markdown.sources, markdown.integrity, markdown.notices]
    blocks = [section(run) for section in (*sections, markdown.recipe, markdown.logs)]
    return fit([*blocks, markdown.usage(run) if run.usage.calls else ""], LIMIT_BYTES)


def accepted(record: RunRecord, result: Result | None) -> str:
    assert record.accepted
    by, reason = escape(record.accepted.by), escape(record.accepted.reason)
    return fit([f"**Accepted by {by}:** {reason}", markdown.summary(result.run) if result else ""], LIMIT_BYTES)


def comment(
    record: RunRecord, result: Result | None, can_write_code: bool, url: str, branch: str, opened: int | None
) -> str:
    footer = f"Commit `{record.head[:7]}` · [full report]({url})"
    if result is None:
        return join(REPORT_MARKER, "**Checking the bump again.** What was proposed here before is void.", footer)
    run, offer = result.run, ""
    if opened:
        offer = f"The fix is in #{opened}."
    elif run.patch:
        offer = obstacle(record, result, can_write_code) or _offer(record, result, branch)
    news = [markdown.summary(run), markdown.blame(run), _next_step(run), offer]
    return fit([REPORT_MARKER, *news, *_evidence(run), _other_commands(record, run), footer], LIMIT_BYTES)


def follow_up_title(run: Run) -> str:
    return plain(f"Bump {moves(run)}, with {'part of ' if run.verdict == Verdict.BROKEN else ''}its fix", 200)


def commit_message(record: RunRecord, run: Run, approver: str) -> str:
    subject = plain(f"Adapt to {moves(run)}", 100)
    return f"{subject}\n\nProposed by greenbump in #{record.pull} and approved by {approver}.\n"


def follow_up_body(record: RunRecord, run: Run, approver: str, url: str) -> str:
    origin = (
        f"This carries the bump of #{record.pull} as it was at `{record.head[:7]}`, and one commit that repairs it. "
        f"Approved by {escape(approver)}. Merge this in place of the bump."
    )
    ending = [markdown.notices(run), markdown.usage(run), f"[Full report]({url})"]
    return fit([origin, markdown.summary(run), _next_step(run), *_evidence(run), *ending], LIMIT_BYTES)


def _next_step(run: Run) -> str:
    """For a verified fix, the offer or the follow-up itself is the step."""
    return "" if run.verdict == Verdict.VERIFIED else next_step(run)


def _evidence(run: Run) -> list[str]:
    diff = markdown.diff(run, unfolded=run.patch.count("\n") <= UNFOLDED_DIFF_LINES)
    return [markdown.bumps(run), markdown.sites(run), diff, markdown.sources(run), markdown.integrity(run)]


def _offer(record: RunRecord, result: Result, branch: str) -> str:
    assert result.fix
    kind = "draft pull request" if result.run.verdict == Verdict.BROKEN else "pull request"
    return (
        f"**Comment `{record.commands.approve}` to open a follow-up.** Nothing has been created yet. "
        "That will create:\n\n"
        f"- the branch `{branch}`: this pull request's head, `{record.head[:7]}`, "
        f"plus one commit with the patch below ({plural(len(result.fix.files), 'file')});\n"
        f"- a {kind} from that branch into {code(record.base_ref)}.\n\n"
        "CI on the new branch gets this repository's Actions secrets, which CI on a Dependabot branch does not, "
        "and it will run the new version of the dependency."
    )


def _other_commands(record: RunRecord, run: Run) -> str:
    if not record.is_pull or not (run.patch or run.verdict in (Verdict.BROKEN, Verdict.UNVERIFIED)):
        return ""
    retry, accept = f"`{record.commands.retry} [hint]`", f"`{record.commands.accept} REASON`"
    return f"With write access, you can comment {retry} to run again, or {accept} to let this commit merge as it is."
