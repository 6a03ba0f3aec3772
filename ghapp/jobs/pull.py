"""Bring one pull request up to date, from whatever state it is in. Every event about it comes down to this."""

import time

from ghapp.github.checks import PASSING, Report
from ghapp.github.pulls import can_write, read_pull
from ghapp.jobs import commands, follow_up
from ghapp.jobs.conversation import Conversation
from ghapp.jobs.publish import label_of
from ghapp.jobs.visit import Visit
from ghapp.records import RunRecord
from ghapp.tasks import CheckPull, Rerun

CLOCK_GRAIN_SECONDS = 2  # `updated_at` counts whole seconds, so a fresher one may yet hide a comment


def answer(here: Visit, task: CheckPull) -> None:
    with here.holding(f"pull-{task.number}"):
        read_at = time.time()
        pull = read_pull(here.api, task.number)
        record = here.store.current(here.repository, pull.subject)
        has_moved = record is not None and (record.head, record.base_ref) != (pull.head.sha, pull.base.ref)
        if record and (has_moved or pull.is_open == record.closed):
            record = _leave(here, record, has_moved, pull.is_open)
            follow_up.revisit_all(here, pull)

        talk = Conversation.resume(here, pull, record, has_moved)
        if not pull.is_open:
            talk.checks.cancel(Report("Cancelled", "The pull request was closed."))
            commands.answer_all(talk, task.comment)
            here.store.unwatch(here.repository, pull.subject)
            return
        if has_moved or _needs_run(talk):
            talk.begin()
        elif task.rerun and task.rerun.head == pull.head.sha and (talk.record is None or talk.record.is_over):
            talk.begin(fresh=True)
        talk.publish()
        commands.answer_all(talk, task.comment)
        follow_up.mark_if_outdated(here, pull)
        _restore_others(talk)

        is_quiet = pull.updated_at and read_at - pull.updated_at.timestamp() > CLOCK_GRAIN_SECONDS
        # Where an approval may come, we do not count on a comment changing `updated_at`.
        if is_quiet and (talk.record is None or (talk.record.is_over and not talk.record.awaits_approval)):
            here.store.watch(here.repository, pull.subject, settled_at=pull.stamp)


def rerun(here: Visit, task: Rerun) -> None:
    """The event names no pull request for a fork's commit, but our checks on it do."""
    if can_write(here.api, task.by):
        for number in _pulls_among(here.checks(task.head, subject="").other_subjects):
            here.queues.submit(CheckPull(repository=here.repository, number=number, rerun=task))


def _leave(here: Visit, record: RunRecord, has_moved: bool, is_open: bool) -> RunRecord:
    """After a push, a retargeting, a closing or a reopening: stop the run, and void what it proposed."""
    if not has_moved:
        return here.store.update(record, state="cancelled", closed=not is_open)
    record = here.store.update(record, state="cancelled", proposal=None)
    here.checks(record.head, record.subject).cancel(Report("Cancelled", "The pull request moved on to other commits."))
    return record


def _needs_run(talk: Conversation) -> bool:
    if talk.record:
        return talk.record.state == "cancelled"
    # With the record lost or expired, a finished check still answers for this head and base.
    check = talk.checks.standing
    return not (check and check.is_finished and check.label.base == label_of(talk.draft()).base)


def _restore_others(talk: Conversation) -> None:
    """A check belongs to a commit, so our passing one must not hide the blocking one of another pull request."""
    if talk.checks.has_written and (check := talk.checks.standing) and check.conclusion in PASSING:
        # Listed anew, since the other's may have landed between our reading and our writing.
        for number in _pulls_among(talk.here.checks(talk.pull.head.sha, talk.pull.subject).other_subjects):
            talk.here.revisit(number)


def _pulls_among(subjects: set[str]) -> list[int]:
    return [int(subject.removeprefix("pull-")) for subject in subjects if subject.startswith("pull-")]
