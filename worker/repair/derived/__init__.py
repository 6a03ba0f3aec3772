"""Rules that are derived from the releases of a library, whichever it is."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

from worker.job import Job
from worker.repair.derived.behaviour import exceptions, expectations, results
from worker.repair.derived.calls import abstract, arguments, faulty, keywords, options, overrides
from worker.repair.derived.evidence.releases import Evidence
from worker.repair.derived.names import gone, replacing
from worker.repair.derived.scene import Fix, Reach, Scene
from worker.repair.proposal import Proposal, Situation, surviving

RULES: tuple[Callable[[Scene], Iterator[Fix]], ...] = tuple(
    rule.fixes
    for rule in (replacing, keywords, arguments, overrides, abstract, results, exceptions, options, expectations)
)
QUESTIONS = (gone.questions, faulty.questions)


class Derived:
    """Three proposers, from the cheapest evidence to the weakest."""

    def __init__(self, job: Job) -> None:
        self.evidence = Evidence(job)
        self._scene: Scene | None = None

    def from_installed(self, situation: Situation) -> Iterator[Proposal]:
        return self._propose(situation, Reach.INSTALLED)

    def from_history(self, situation: Situation) -> Iterator[Proposal]:
        return self._propose(situation, Reach.HISTORY)

    def last_resort(self, situation: Situation) -> Iterator[Proposal]:
        return self._propose(situation, Reach.LAST_RESORT)

    def scene(self, situation: Situation, reach: Reach = Reach.INSTALLED) -> Scene:
        if not self._scene or self._scene.situation.findings is not situation.findings:
            self._scene = Scene(self.evidence, situation)
            asked = (surviving(situation.job, partial(questions, self._scene)) for questions in QUESTIONS)
            self._scene.ask_both(chain.from_iterable(asked))
        self._scene.situation, self._scene.reach = situation, reach
        return self._scene

    def _propose(self, situation: Situation, reach: Reach) -> Iterator[Proposal]:
        can_migrate = situation.is_migrating and any(finding.kind == "deprecated" for finding in situation.findings)
        if situation.is_mended and (reach or not can_migrate):
            return
        scene = self.scene(situation, reach)
        # An earlier reach has just had these refused.
        refused = {trial.proposal.summary for trial in situation.trials if reach and not trial.accepted}
        for fix in [fix for rule in RULES for fix in surviving(situation.job, partial(rule, scene))]:
            is_due = fix.reach == reach or (fix.reach < reach and fix.summary not in refused)
            is_wanted = fix.optional == situation.is_migrating and situation.only_cause in ("", fix.cause)
            if is_due and is_wanted and not (fix.optional and fix.doubt):
                yield from surviving(situation.job, partial(_proposed, fix))


def _proposed(fix: Fix) -> Iterator[Proposal]:
    if changes := fix.edit():
        yield Proposal(
            changes, "derived", fix.summary, fix.package, doubt=fix.doubt, optional=fix.optional, cause=fix.cause
        )
