"""`/approve`, `/retry` and `/accept`. Each gets one reply, which is also the lasting sign that it was carried out."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from config.repository import Commands
from ghapp.github.client import Refused
from ghapp.github.pulls import Comment, Pull, can_write
from ghapp.jobs import follow_up, triage, wording
from ghapp.jobs.conversation import Conversation
from ghapp.records import Acceptance, Result, RunRecord
from worker.report.gfm import JOINER, escape
from worker.run import Verdict

Name = Literal["approve", "retry", "accept"]
NAMES: tuple[Name, ...] = ("approve", "retry", "accept")
MAX_ARGUMENT = 2000
MAX_DENIALS = 5  # on one pull request, so that strangers cannot spend our rate limit on replies
DENIAL = "needs write access to this repository."
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Command:
    name: Name
    word: str
    argument: str
    comment: Comment

    @property
    def by(self) -> str:
        return self.comment.user.login if self.comment.user else ""


def parse(comment: Comment, words: Commands) -> Command | None:
    """A command begins the comment, so one that is quoted or discussed is none."""
    if comment.is_edited or comment.user is None or comment.user.type == "Bot":
        return None
    text = comment.body.replace(JOINER, "").strip()  # a word copied from a report may carry one
    for name in sorted(NAMES, key=lambda name: -len(getattr(words, name))):
        word: str = getattr(words, name)
        start, rest = text[: len(word)], text[len(word) :]
        if start.lower() == word.lower() and not rest[:1].strip():
            argument = rest.partition("\n")[0] if name == "approve" else rest
            return Command(name, word, argument.strip()[:MAX_ARGUMENT], comment)
    return None


def refusal(approval: Command, record: RunRecord, result: Result | None, can_write_code: bool) -> str | None:
    """Say why this approval cannot open a pull request, or None if it can."""
    again = f"Comment `{approval.word}` again"
    if approval.argument:
        return f"`{approval.word}` takes no words after it. {again}, alone on its line."
    if obstacle := wording.obstacle(record, result, can_write_code):
        return obstacle
    proposal, written = record.proposal, approval.comment
    if proposal is None or written.created_at < proposal.shown_at or written.id <= proposal.last_comment:
        return f"That was written before the fix for `{record.head[:7]}` was shown. {again} once you have read it."
    return None


def answer_all(talk: Conversation, announced: int | None) -> None:
    """Carry out every command that has no reply yet, whether or not its webhook ever came."""
    check, store = talk.checks.standing, talk.here.store
    is_no_bump = talk.record.verdict == Verdict.NO_BUMP if talk.record else check and check.conclusion == "skipped"
    if is_no_bump or not (talk.record or check):
        return  # the same words may be meant for another bot
    done = store.comments_read(talk.here.repository, talk.pull.number)
    unread = [c for c in talk.comments if c.id not in done and c.user and c.user.type != "Bot"]
    if not unread:
        return
    words = talk.record.commands if talk.record else triage.command_words(talk.here, talk.pull.base.ref)
    for comment in unread:
        command = parse(comment, words)
        if command and not talk.ours(wording.reply_marker(comment.id)):
            if comment.id != announced and _is_from_before_our_time(talk, comment):
                continue
            _reply(talk, command, _carry_out(talk, command))
        store.mark_read(talk.here.repository, talk.pull.number, comment.id)


def _is_from_before_our_time(talk: Conversation, comment: Comment) -> bool:
    has_spoken = any(ours.id < comment.id for ours in talk.ours(wording.REPORT_MARKER))
    return not has_spoken and _predates_head(talk, comment)


def _predates_head(talk: Conversation, comment: Comment) -> bool:
    """A comment names no commit. One older than our check on this head may have been meant for another."""
    return talk.head_seen_at is None or comment.created_at < talk.head_seen_at


def _carry_out(talk: Conversation, command: Command) -> str:
    """The reply, or nothing where silence is right."""
    if command.name == "approve" and follow_up.is_ours(talk.here, talk.pull):
        return ""
    if not can_write(talk.here.api, command.by):
        denials = [reply for reply in talk.ours(wording.REPLY_MARKER) if reply.body.rstrip().endswith(DENIAL)]
        return f"Using `{command.word}` {DENIAL}" if len(denials) < MAX_DENIALS else ""
    if not talk.pull.is_open:
        return "This pull request is closed, so nothing was done."
    log.info("%s by %s", command.name, command.by)
    reply = {"approve": _approve, "retry": _retry, "accept": _accept}[command.name](talk, command)
    talk.publish()
    return reply


def _reply(talk: Conversation, command: Command, text: str) -> None:
    if text:
        with suppress(Refused):  # a locked conversation
            talk.say(f"{wording.reply_marker(command.comment.id)}\n{text}")


def _approve(talk: Conversation, command: Command) -> str:
    if talk.record is None:
        talk.begin()
        again = f"Comment `{command.word}` again once the new result is shown."
        return f"The result that this approves is no longer held, so the bump is being checked afresh. {again}"
    result = talk.result
    if reason := refusal(command, talk.record, result, talk.here.can_write_code):
        return reason
    assert result
    try:
        number = follow_up.open_once(talk.here, talk.pull, talk.record, result, command.by)
    except follow_up.CannotOpen as error:
        return str(error)
    talk.update(follow_up=number)
    return f"The fix is in #{number}."


def _retry(talk: Conversation, command: Command) -> str:
    if talk.pull.is_from_fork and _predates_head(talk, command.comment):
        return _too_early(command, talk.pull)
    talk.begin(fresh=True, hint=command.argument)
    return f"Running `{talk.pull.head.sha[:7]}` again{', with your hint' if command.argument else ''}."


def _accept(talk: Conversation, command: Command) -> str:
    if not command.argument:
        return f"Please give a reason, for the record: `{command.word} REASON`."
    if _predates_head(talk, command.comment):
        return _too_early(command, talk.pull)
    record = talk.record or talk.begin()
    accepted = record.accepted or Acceptance(by=command.by, reason=command.argument)
    talk.update(accepted=accepted)
    head = talk.pull.head.sha[:7]
    return f"{escape(accepted.by)} accepted `{head}`, so its check no longer blocks: {escape(accepted.reason)}"


def _too_early(command: Command, pull: Pull) -> str:
    head = f"`{pull.head.sha[:7]}`"
    return f"That was written before {head} had its check. If you mean {head}, comment `{command.word}` again."
