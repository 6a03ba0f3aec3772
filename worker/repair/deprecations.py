"""Once a repair holds, migrates the deprecated uses for which the proof holds too."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from worker.proof.claims import Proof
from worker.repair.proposal import Proposal, Proposer, Situation
from worker.repair.search import Key, Search, key_of
from worker.repair.standing import Applied, Standing
from worker.run import Notice, SiteStatus, Verdict

MAX_PROOFS = 3
Prove = Callable[[list[Applied]], Proof]


def with_migrations(search: Search, standing: Standing, prove: Prove) -> tuple[list[Applied], Proof]:
    """The repair's edits and those migrations. Each file of a migration stands or falls by itself."""
    left: dict[tuple[Key, str], str] = {}
    proposer = _optional_only(search, left)
    offered = list(proposer(search.situation(standing))) if standing.is_mended and standing.edits else []
    best: tuple[list[Applied], Proof] | None = None
    for _ in range(MAX_PROOFS):
        stack = search.together(standing, proposer, _without(offered, left))
        if not stack:
            break
        proof = prove([*standing.edits, *stack])
        if proof.verdict == Verdict.VERIFIED or not (unproven := _unproven(stack, proof, prove(standing.edits))):
            best = [*standing.edits, *stack], proof
            break
        left |= unproven
    for proposal in offered:
        for path in proposal.changes:
            if why := left.get((key_of(proposal), path), "" if best else "the proof did not hold with it"):
                text = f"A deprecated use is left as it is, since {why}. To migrate it: {proposal.summary}"
                search.job.run.notices.append(Notice(text=text, path=path))
    return best or (standing.edits, prove(standing.edits))


def _optional_only(search: Search, left: dict[tuple[Key, str], str]) -> Proposer:
    def propose(situation: Situation) -> Iterator[Proposal]:
        causes, situation = set(), replace(situation, is_migrating=True)
        for proposal in (proposal for rule in search.rules for proposal in rule(situation)):
            if proposal.optional and (proposal.cause or proposal.summary) not in causes:
                causes.add(proposal.cause or proposal.summary)
                yield from _without([proposal], left)

    return propose


def _without(proposals: list[Proposal], left: dict[tuple[Key, str], str]) -> Iterator[Proposal]:
    for proposal in proposals:
        if changes := {path: new for path, new in proposal.changes.items() if (key_of(proposal), path) not in left}:
            yield replace(proposal, changes=changes)


def _unproven(stack: list[Applied], proof: Proof, plain: Proof) -> dict[tuple[Key, str], str]:
    """The migrations to leave out, with why, so that `proof` becomes no worse than that of the repair alone."""

    def faults(judged: Proof) -> set[str]:
        return {check.name for check in judged.checks if not check.passed} | set(judged.still_lost)

    known = {(site.path, site.line, site.status) for site in plain.sites}
    sites = [s for s in proof.sites if s.status != SiteStatus.VERIFIED and (s.path, s.line, s.status) not in known]
    ranks = list(Verdict)
    if not sites and faults(proof) <= faults(plain) and ranks.index(proof.verdict) >= ranks.index(plain.verdict):
        return {}
    parts = [(each.proposal, path) for each in stack for path in each.proposal.changes]
    named = {
        (key_of(proposal), path): "no test runs it" if site.status == SiteStatus.NOT_COVERED else "it is not proven"
        for site in sites
        for proposal, path in parts
        if path == site.path and proposal.summary in site.change
    }
    near = [(proposal, path) for proposal, path in parts if any(site.path == path for site in sites)]
    return named or {(key_of(proposal), path): "the proof did not hold with it" for proposal, path in near or parts}
