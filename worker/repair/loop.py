"""The repair of one project: search, prove, and answer the proof until the patch is sound."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from worker import sources
from worker.job import Job
from worker.proof import prove
from worker.proof.claims import Edit, Proof
from worker.proof.hunks import follow, hunks_between
from worker.repair import model, pins, playbooks
from worker.repair.deprecations import with_migrations
from worker.repair.derived import Derived
from worker.repair.proposal import Proposal, Proposer, Situation
from worker.repair.search import Search, key_of
from worker.repair.standing import Applied, Standing
from worker.run import Notice, Site, SiteStatus, Source, Step, Verdict
from worker.trees import Tree

MAX_ROUNDS = 4
MAX_ANSWERS = 2


def repair(job: Job, when_hard: Callable[[], object] = lambda: None) -> tuple[Tree, Proof]:
    """`when_hard` is called whenever the rules that mend most breaks have nothing more to offer."""

    def from_history(situation: Situation) -> Iterator[Proposal]:
        if not situation.is_mended:
            when_hard()
        return derived.from_history(situation)

    derived = Derived(job)
    rules: list[Proposer] = [
        playbooks.proposer(job),
        derived.from_installed,
        pins.proposer(derived.scene),
        from_history,
        derived.last_resort,
    ]
    search = Search(job, rules, model.proposer(job))
    start = search.examiner.first()
    sources.prefetch(job, {finding.package for finding in start.findings if finding.blocking})
    judge = _Judge(job)
    standing, edits, proof = _sound_repair(search, judge, start)
    _record(job, standing, edits, judge)
    if search.limit_met:
        job.run.notices.append(Notice(text=f"The repair stopped at its limit of {search.limit_met}."))
    if not search.model and not standing.is_mended:
        model.note_absence(search.situation(standing))
    return _tree_of(job, edits), _with_reverted(job, proof, edits, search.reverted)


class _Judge:
    """Asks for each proof once, and finds each edit's sources."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self._proofs: dict[object, Proof] = {}

    def prove(self, edits: list[Applied], standing: Standing | None = None) -> Proof:
        tree = _tree_of(self.job, edits)
        reasons = {
            (path, follow(step.tree, tree, path, line)): reason
            for step in _from_start(standing)
            for (path, line), reason in step.reasons.items()
        }
        key = (tree, tuple(reasons.items()))
        if key not in self._proofs:
            self._proofs[key] = prove(self.job, tree, [self._edit(each) for each in edits], reasons)
        return self._proofs[key]

    def faults(self, proof: Proof, standing: Standing) -> list[str]:
        """Integrity checks that our edits fail, and tests that they lose which the loop did not run."""
        failed = [check for check in proof.checks if not check.passed and not check.asks_review]
        unseen = [test for test in proof.still_lost if test not in standing.lost]
        if not standing.edits or not (failed or unseen):
            return []
        at_head = self.prove([])
        excused = {check.name for check in at_head.checks if not check.passed and not check.asks_review}
        return [
            f"It fails the check “{check.name}”: {check.detail}" for check in failed if check.name not in excused
        ] + [f"It made `{test}` fail." for test in unseen if test not in at_head.still_lost]

    def sources(self, proposal: Proposal) -> list[Source]:
        if any(source.quote for source in proposal.sources):
            return list(proposal.sources)
        terms = re.findall(r"`@?([\w.-]+)[^`]*`", proposal.summary)[:1]
        listed = [source.url for source in proposal.sources]
        cited = sources.cite(self.job, proposal.package, terms, listed)
        # A rule that has its own citation gains nothing from a changelog's passing mention of the same word.
        pages = {url.partition("#")[0] for url in listed}
        return [each for each in cited if not pages or each.url.partition("#")[0] in pages] or list(proposal.sources)

    def _edit(self, applied: Applied) -> Edit:
        proposal = applied.proposal
        urls = tuple(dict.fromkeys(source.url for source in self.sources(proposal)))
        return Edit(applied.before, applied.after, proposal.by, proposal.summary, urls, proposal.doubt)


def _sound_repair(search: Search, judge: _Judge, start: Standing) -> tuple[Standing, list[Applied], Proof]:
    standing, answers, rounds = search.run(start), 0, 0
    while True:
        edits, proof = with_migrations(search, standing, lambda edits: judge.prove(edits, standing))  # noqa: B023
        faults = judge.faults(proof, standing)
        objects = faults or (standing.is_mended and proof.verdict == Verdict.BROKEN)
        if objects and answers < MAX_ANSWERS:
            answers += 1
            if answer := search.answer(standing, judge.prove(standing.edits, standing)):
                standing = answer
                continue
            proof = judge.prove(edits, standing)  # the model may have left its reasons
        if not faults:
            return standing, edits, proof
        search.examiner.watched.update(proof.still_lost)
        guilty = _first_unsound(judge, standing)
        assert guilty.parent
        if len(guilty.applied) == 1:
            search.reverted.append((guilty.applied[0], faults[0]))
        search.banned.add(key_of(_culprit(judge, guilty).proposal))
        rounds += 1
        standing = search.run(guilty.parent) if rounds < MAX_ROUNDS else guilty.parent


def _first_unsound(judge: _Judge, standing: Standing) -> Standing:
    steps = standing.chain
    return steps[bisect_left(steps[:-1], True, key=lambda step: bool(judge.faults(judge.prove(step.edits), step)))]


def _culprit(judge: _Judge, step: Standing) -> Applied:
    """Of edits that were tried together, the first with which the proof finds fault."""
    assert step.parent
    earlier, excused = step.parent.edits, replace(step, lost=step.lost | step.parent.lost)

    def is_unsound(count: int) -> bool:
        return bool(judge.faults(judge.prove([*earlier, *step.applied[: count + 1]]), excused))

    return step.applied[bisect_left(range(len(step.applied) - 1), True, key=is_unsound)]


def _from_start(standing: Standing | None) -> list[Standing]:
    return [*_from_start(standing.parent), standing] if standing else []


def _tree_of(job: Job, edits: list[Applied]) -> Tree:
    return edits[-1].after if edits else job.head


def _record(job: Job, standing: Standing, edits: list[Applied], judge: _Judge) -> None:
    for step in standing.chain:
        more = f" And {len(step.applied) - 1} more." if len(step.applied) > 1 else ""
        job.run.steps.append(Step(label=step.applied[0].proposal.summary + more, failures=len(step.lost)))
    known = {(source.url, source.quote) for source in job.run.sources}
    cited = {(source.url, source.quote): source for each in edits for source in judge.sources(each.proposal)}
    job.run.sources += [source for key, source in cited.items() if key not in known]


def _with_reverted(job: Job, proof: Proof, edits: list[Applied], reverted: Iterable[tuple[Applied, str]]) -> Proof:
    """An edit that was taken back is a site where the break is still open, and otherwise only worth a notice."""
    sites = list(proof.sites)
    mended = {each.proposal.cause for each in edits} - {""}
    for applied, why in reverted:
        proposal, hunks = applied.proposal, hunks_between(applied.before, applied.after)
        if proposal.cause in mended or not hunks:
            continue
        places = [
            (hunk.path, follow(applied.before, job.head, hunk.path, line))
            for hunk in hunks
            for line in hunk.old or [hunk.old.start]
        ]
        taken = {(site.path, site.line): site for site in sites}
        still_open = [taken[place] for place in places if place in taken and not taken[place].by]
        if proof.verdict != Verdict.BROKEN:
            if proposal.documented:
                text = f"Tried and taken back: {proposal.summary} {why}"
                job.run.notices.append(Notice(text=text, path=places[0][0], line=places[0][1]))
        elif still_open or taken.keys().isdisjoint(places):
            path, line = (still_open[0].path, still_open[0].line) if still_open else places[-1]
            sites = [site for site in sites if site not in still_open[:1]]
            status, reason = SiteStatus.REVERTED, f"Reverted. {why}"
            sites.append(
                Site(path=path, line=line, status=status, reason=reason, by=proposal.by, change=proposal.summary)
            )
    return replace(proof, sites=sites)
