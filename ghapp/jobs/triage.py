"""Begin the examination of a commit. What can be answered without the engine is answered here, at once."""

import logging
from contextlib import suppress

from redis import RedisError

from config.repository import SETTINGS_PATH, Commands, SettingsError, load_settings
from ghapp import metrics
from ghapp.github.changes import Comparison, NeedsClone, RemoteTree, compare, list_only, tree_of
from ghapp.github.client import GitHubError, Refused, Unavailable
from ghapp.github.pulls import RepositoryFacts
from ghapp.jobs import reuse, wording
from ghapp.jobs.visit import Visit
from ghapp.records import Result, RunRecord
from ghapp.tasks import Examine
from worker.bumps import may_declare_dependencies, read_bumps
from worker.run import CannotVerify, Run, Verdict

COMPARE_ATTEMPTS = 3
log = logging.getLogger(__name__)


def begin(here: Visit, draft: RunRecord, facts: RepositoryFacts, by_bot: bool = False) -> RunRecord:
    """Complete the draft and store it: finished, or else queued for the engine."""
    draft.private, draft.clone_url, draft.low_priority = facts.private, facts.clone_url, here.low_priority
    try:
        result = _answer_at_once(here, draft, facts, by_bot)
    except Refused as refusal:
        result = _result(Verdict.UNVERIFIED, f"GitHub answered `{refusal}`. Check the App's permissions.")
    except (GitHubError, RedisError):
        raise
    except Exception as error:  # it would happen again on every attempt, and leave the commit without a check
        log.exception("unexpected error")
        result = _result(Verdict.UNVERIFIED, f"{wording.own_fault(error)}.")
    if result:
        result.run.base, result.run.head = draft.base, draft.head
        metrics.count(here.store.redis, "runs", result.run.verdict)
    record = here.store.add(draft, result)
    ensure_queued(here, record)
    return record


def ensure_queued(here: Visit, record: RunRecord) -> None:
    if not record.is_over:
        task = Examine(repository=record.repository, run=record.id, low_priority=record.low_priority)
        here.queues.submit_unless_owed(task)


def command_words(here: Visit, base: str) -> Commands:
    return _words(here.api.file(SETTINGS_PATH, ref=base), here.organisation_settings())


def _answer_at_once(here: Visit, draft: RunRecord, facts: RepositoryFacts, by_bot: bool) -> Result | None:
    if draft.accepted:
        return _result(Verdict.UNVERIFIED, "Not run, because its pull request was accepted as it is.")
    change = _compare(here, draft)
    draft.base = change.base or draft.base
    if change.paths is not None and not any(map(may_declare_dependencies, change.paths)):
        return _result(Verdict.NO_BUMP, "No file that declares Python dependencies changed.")

    own_settings = here.api.file(SETTINGS_PATH, ref=draft.base)
    draft.organisation_settings = here.organisation_settings()
    draft.commands = _words(own_settings, draft.organisation_settings)
    before = ""
    with suppress(Refused):  # these only open short cuts
        if change.merge_base:
            before, draft.head_tree = tree_of(here.api, change.merge_base), tree_of(here.api, draft.head)
            draft.inputs = reuse.inputs(here.service.settings, before, own_settings, draft.organisation_settings)
    if result := reuse.find(here.store, draft):
        draft.reused = True
        return result
    # A bot that touches these files nearly always bumps something, so looking first would only spend requests.
    if before and not by_bot and _moves_nothing(here, before, draft.head_tree):
        return _result(Verdict.NO_BUMP, "The dependency files changed, but no package moved.")
    if draft.fork and not draft.fresh:
        reason = "This comes from a fork, so its code has not been run. Someone with write access can comment"
        return _result(Verdict.UNVERIFIED, f"{reason} `{draft.commands.retry}` to run this commit in the sandbox.")
    if facts.size > (limit := here.service.settings.repository_mb) * 1024:
        reason = f"The repository is over the limit of {limit:,} MB. Raise `GREENBUMP_REPOSITORY_MB`, or test by hand."
        return _result(Verdict.UNVERIFIED, reason)
    return None


def _compare(here: Visit, draft: RunRecord) -> Comparison:
    base, pull = (draft.base_ref, draft.pull) if draft.is_pull else (draft.base, None)
    try:
        return compare(here.api, base, draft.head, pull)
    except Unavailable:
        if here.failures < COMPARE_ATTEMPTS:
            raise
        return list_only(here.api, draft.head, pull)  # a huge comparison times out every time


def _moves_nothing(here: Visit, before: str, head: str) -> bool:
    blobs: dict[str, bytes] = {}
    with suppress(NeedsClone, CannotVerify, Refused, RecursionError):
        return not read_bumps(RemoteTree(here.api, before, blobs), RemoteTree(here.api, head, blobs), python=None)
    return False


def _words(own: bytes | None, organisation: bytes | None) -> Commands:
    try:
        return load_settings(own, organisation).commands
    except SettingsError:
        return Commands()  # the engine reports the fault


def _result(verdict: Verdict, reason: str) -> Result:
    return Result(run=Run(verdict=verdict, reason=reason))
