"""Remembers the tree that each of our fixes gives, so that verifying it once it is committed runs nothing."""

from datetime import date

from worker.cache import Cache
from worker.job import Options
from worker.replay import ADDED_TO_RUN, engine_key
from worker.run import Notice, Run, Site, Verdict
from worker.trees import Tree
from worker.workspace import Change

KEPT = {"verdict", "reason", "tests", "lost", "blame", "recipe", *ADDED_TO_RUN}


def remember_fix(change: Change, fixed: Tree, options: Options, run: Run) -> None:
    if fixed is change.head or run.verdict not in (Verdict.VERIFIED, Verdict.NEEDS_REVIEW):
        return
    from worker.proof.hunks import follow

    kept = run.model_copy(deep=True)
    places: list[Site | Notice] = [*kept.sites, *kept.notices]
    for place in places:
        if place.path and place.line and place.path in fixed:
            place.line = follow(change.head, fixed, place.path, place.line)
    _cache(options).put("own-fixes", _key(change, fixed, options), kept.model_dump_json(include=KEPT))


def recall_fix(change: Change, options: Options, run: Run) -> bool:
    """Fills `run` with the proof of this very head, if we made it today."""
    stored = None if options.fresh else _cache(options).get("own-fixes", _key(change, change.head, options))
    if stored:
        past = Run.model_validate_json(stored)
        for name in KEPT:
            setattr(run, name, getattr(past, name))
    return bool(stored)


def _cache(options: Options) -> Cache:
    return Cache(options.settings, options.scope)


def _key(change: Change, fixed: Tree, options: Options) -> object:
    """With the day, since what no file pins is chosen afresh each day."""
    trees = change.base.id, change.before.id, fixed.id
    return engine_key(options), options.organisation_settings, trees, change.version, date.today()
