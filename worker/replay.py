"""Replays a repair and its proof when nothing that they saw has changed, so that a rebase costs no time or tokens."""

from collections.abc import Callable
from datetime import date

from config.model import load_model_settings, load_source_settings
from worker.bumps import may_declare_dependencies
from worker.cache import Cache, code_digest, folder_digest
from worker.job import Job, Options
from worker.outcome import Outcome
from worker.reuse import Reusable
from worker.run import Run, Verdict
from worker.trees import Tree

ADDED_TO_RUN = ("sites", "checks", "still_lost", "sources", "notices", "steps", "logs", "transcript")


def replayed_or(work: Callable[[], Outcome], job: Job, offered: Tree | None) -> Outcome:
    cache, inputs = Cache(job.options.settings, job.options.scope), _inputs(job, offered)
    repaired = Reusable(cache, "outcomes", inputs, job.head.entries)
    # Tomorrow an index may have the release that mends it.
    unrepaired = Reusable(cache, "outcomes", (inputs, date.today()), job.head.entries)
    if not job.options.fresh and (stored := repaired.recall() or unrepaired.recall()):
        return _replay(job, Run.model_validate_json(stored.text))

    lengths = {name: len(getattr(job.run, name)) for name in ADDED_TO_RUN}
    outcome = work()
    opened = _opened(job)
    if opened is not None and not _may_go_better(job, outcome, offered):
        added = {name: getattr(job.run, name)[length:] for name, length in lengths.items()}
        patch = job.head.patch_to(outcome.fixed or job.head)
        past = Run(verdict=outcome.verdict, reason=outcome.reason, tests=outcome.tests, patch=patch, **added)
        past.blame = job.run.blame
        (unrepaired if outcome.verdict == Verdict.BROKEN else repaired).keep(past.model_dump_json(), opened)
    return outcome


def engine_key(options: Options) -> object:
    """Our own code, and what the operator has set."""
    playbooks = options.settings.playbooks and folder_digest(options.settings.playbooks)
    return code_digest(), options.settings, playbooks


def _inputs(job: Job, offered: Tree | None) -> object:
    """All that could change the answer, but for the head's own files."""
    options, head = job.options, job.head.entries.items()
    trees = [tree and sorted(tree.entries.items() ^ head) for tree in (job.old.tree, job.new.tree, offered)]
    installs = [(install.setting, install.resolver.origins.addresses) for install in (job.old, job.new)]
    settings = job.repository_settings, load_model_settings(), load_source_settings()
    wishes = options.use_model, options.use_playbooks, options.hint
    so_far = job.bumps, job.run.lost, job.run.sources, job.run.blame, sorted(job.suite.flaky)
    return engine_key(options), settings, wishes, trees, installs, job.bench.choices, so_far


def _opened(job: Job) -> set[str] | None:
    """By the tests, or by our own code."""
    if job.suite.opened is None:
        return None
    return job.suite.opened | job.head.paths_read | set(filter(may_declare_dependencies, job.head.paths))


def _may_go_better(job: Job, outcome: Outcome, offered: Tree | None) -> bool:
    """An index or a model that was away just now may be back for the next run."""
    asks_model = offered is None and job.options.use_model and bool(load_model_settings().models)
    if outcome.verdict == Verdict.BROKEN:
        return asks_model or job.bench.store.has_failed
    return outcome.verdict == Verdict.UNVERIFIED


def _replay(job: Job, past: Run) -> Outcome:
    job.emit("proof", "Nothing that the last repair and proof saw has changed, so they stand")
    for name in ADDED_TO_RUN:
        getattr(job.run, name).extend(getattr(past, name))
    job.run.blame = past.blame
    return Outcome(past.verdict, past.reason, past.tests, job.head.with_patch(past.patch.encode()))
