"""Repairs from each library's official guide, kept as data. Rewriting tools load only when a rule runs."""

from collections.abc import Iterator

from worker.job import Job
from worker.repair.playbooks.library import Crossing, crossings
from worker.repair.proposal import Proposal, Proposer, Situation


def proposer(job: Job) -> Proposer:
    crossed: dict[object, list[Crossing]] = {}
    known: dict[object, bytes] = {}

    def propose(situation: Situation) -> Iterator[Proposal]:
        if not job.options.use_playbooks:
            return
        packages = situation.install.packages  # a repair may move a companion, whose playbook then counts too
        if (key := frozenset(packages.items())) not in crossed:
            crossed[key] = crossings(job, packages)
        for crossing in crossed[key]:
            from worker.repair.playbooks.proposing import Offer

            yield from Offer(crossing, situation, known).proposals()

    return propose
