"""The follow-up pull request: one commit on the tested head, aimed at the bump's own base."""

import base64
import hashlib
import re

from ghapp import metrics
from ghapp.github.client import Client, Refused, Unavailable
from ghapp.github.pulls import Pull, read_pull
from ghapp.jobs import wording
from ghapp.jobs.visit import Visit
from ghapp.records import Fix, Result, RunRecord
from worker.report.gfm import escape
from worker.run import Run, Verdict

OUTDATED = "[outdated] "
_BRANCH = re.compile(r"greenbump/pr-(\d+)-([0-9a-f]{7})-[0-9a-f]{12}")
_BANNER = re.compile(r"\A> \[!WARNING\]\r?\n> Outdated: .*(\r?\n)*")
_PASSING_FAULTS = ("Tree SHA does not exist", "Reference update failed", "already exists")


class CannotOpen(Exception):
    """The message is the reply to the approval."""


def digest_of(record: RunRecord, run: Run) -> str:
    """Names a proposal: the head's first digits, then a hash of base branch, head and patch."""
    content = "\n".join((record.base_ref, record.head, run.patch))
    return f"{record.head[:7]}-{hashlib.sha256(content.encode()).hexdigest()[:12]}"


def branch_name(bump: int, digest: str) -> str:
    return f"greenbump/pr-{bump}-{digest}"


def origin_of(pull: Pull) -> tuple[int, str] | None:
    """The bump that a follow-up's branch is named after, and the start of the head that was tested."""
    found = _BRANCH.fullmatch(pull.head.ref)
    return (int(found[1]), found[2]) if found and not pull.is_from_fork else None


def is_ours(here: Visit, pull: Pull) -> bool:
    return origin_of(pull) is not None and pull.user is not None and pull.user.login == here.bot


def opened(here: Visit, bump: Pull) -> dict[str, int]:
    """The bump's follow-ups by digest, as far as Redis remembers."""
    return {digest: int(number) for digest, number in here.store.table(_table(here, bump)).items()}


def revisit_all(here: Visit, bump: Pull) -> None:
    for number in opened(here, bump).values():
        here.revisit(number)


def open_once(here: Visit, bump: Pull, record: RunRecord, result: Result, approver: str) -> int:
    """The branch, named after the digest, is the lock: however often this runs, one pull request comes of it."""
    assert result.fix and record.proposal
    digest = record.proposal.digest
    branch = branch_name(bump.number, digest)
    try:
        rows = here.api.get("/pulls", head=f"{here.repository.owner}:{branch}", state="all")
        existing = next((pull for pull in map(Pull.model_validate, rows) if pull.head.ref == branch), None)
        if not (existing and is_ours(here, existing)):
            _ensure_branch(here.api, branch, bump, record, result, approver)
        number = existing.number if existing else _create_pull(here, branch, record, result, approver)
    except Refused as refusal:
        if any(fault in refusal.message for fault in _PASSING_FAULTS):
            raise Unavailable(str(refusal)) from None
        raise CannotOpen(_explain(refusal, result.fix)) from None
    here.store.put(_table(here, bump), digest, number)
    return number


def staleness(follow_up: Pull, bump: Pull) -> str:
    """Why the follow-up is outdated; empty if it is not. A bump that was merged needs its fix more than ever."""
    origin = origin_of(follow_up)
    if origin and not bump.head.sha.startswith(origin[1]):
        return f"#{bump.number} has moved on from the commit that this fix was proved on."
    return "" if bump.is_open or bump.merged_at else f"#{bump.number}, the bump that this repairs, was closed."


def mark_if_outdated(here: Visit, pull: Pull) -> None:
    origin = origin_of(pull)
    if origin is None or not is_ours(here, pull):
        return
    reason = staleness(pull, read_pull(here.api, origin[0]))
    title, body = pull.title.removeprefix(OUTDATED), _BANNER.sub("", pull.body or "")
    if reason:
        title, body = OUTDATED + title, f"> [!WARNING]\n> Outdated: {reason}\n\n{body}"
    if title != pull.title:
        here.api.write("PATCH", f"/pulls/{pull.number}", title=title[:256], body=body[:65_536])


def _table(here: Visit, bump: Pull) -> str:
    return here.store.key_of(here.repository, "follow-ups", bump.number)


def _ensure_branch(api: Client, branch: str, bump: Pull, record: RunRecord, result: Result, approver: str) -> None:
    assert result.fix
    ref = api.find(f"/git/ref/heads/{branch}")
    if ref:
        commit = api.get(f"/git/commits/{ref['object']['sha']}")
        if (commit["tree"]["sha"], [parent["sha"] for parent in commit["parents"]]) != (result.fix.tree, [record.head]):
            raise CannotOpen(f"The branch `{branch}` holds something other than this fix. Delete it and approve again.")
    else:
        # With no author and no committer given, GitHub signs the commit as the App.
        message = wording.commit_message(record, result.run, approver)
        commit = api.write("POST", "/git/commits", message=message, tree=_tree(api, result.fix), parents=[record.head])
    now = read_pull(api, bump.number)
    if not now.is_open or (now.head.sha, now.base.ref) != (record.head, record.base_ref):
        raise CannotOpen("The pull request changed a moment ago, so this approval is void.")
    if not ref:
        api.write("POST", "/git/refs", ref=f"refs/heads/{branch}", sha=commit["sha"])


def _tree(api: Client, fix: Fix) -> str:
    entries: list[dict[str, object]] = []
    for file in fix.files:
        entry: dict[str, object] = {"path": file.path, "mode": file.mode, "type": "blob", "sha": None}
        if file.content is not None:
            content = base64.b64encode(file.content).decode()
            entry["sha"] = api.write("POST", "/git/blobs", content=content, encoding="base64")["sha"]
        entries.append(entry)
    tree: str = api.write("POST", "/git/trees", base_tree=fix.head_tree, tree=entries)["sha"]
    if tree != fix.tree:
        raise CannotOpen("GitHub built a different tree from the one that was proved, so nothing was opened.")
    return tree


def _create_pull(here: Visit, branch: str, record: RunRecord, result: Result, approver: str) -> int:
    run = result.run
    body = wording.follow_up_body(record, run, approver, here.run_url(record.id))
    fields = {"title": wording.follow_up_title(run), "body": body, "head": branch, "base": record.base_ref}
    number: int = here.api.write("POST", "/pulls", draft=run.verdict == Verdict.BROKEN, **fields)["number"]
    metrics.count(here.store.redis, "follow_ups")
    here.revisit(number)
    return number


def _explain(refusal: Refused, fix: Fix) -> str:
    advice = "Apply the patch by hand, or let the App create `greenbump/` branches and approve again."
    if any(file.path.startswith(".github/workflows/") for file in fix.files):
        advice = "The fix changes a workflow, which the App has no permission to do. Apply the patch by hand."
    return f"GitHub refused the follow-up: {escape(refusal.message[:500])}\n\n{advice}"
