"""How a tree stands with the tests and the scan, and whether one standing is better than another."""

from collections import Counter
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property

from worker.impact import from_failures, scan
from worker.impact.findings import Finding
from worker.install import Install
from worker.job import Job
from worker.proof.fix import install_of
from worker.proof.hunks import follow, hunks_between
from worker.repair.proposal import Proposal
from worker.testing.alike import sample, signature
from worker.testing.results import CHECKER, SUBTEST, Failure, Frame
from worker.trees import Tree

# Below this a whole run costs little more than a partial one, and the proof can reuse it.
QUICK_SUITE_SECONDS = 8

Lost = dict[str, Failure | None]


@dataclass(frozen=True)
class Applied:
    proposal: Proposal
    before: Tree
    after: Tree
    has_rival: bool = False  # another proposal for the same break was never tried


@dataclass(frozen=True, eq=False)
class Standing:
    install: Install
    lost: Lost
    findings: list[Finding]
    scanned: list[Finding]  # those of the findings that no traceback was needed for
    parent: "Standing | None" = None
    applied: tuple[Applied, ...] = ()  # what leads here from the parent
    reasons: dict[tuple[str, int], str] = field(default_factory=dict)

    @property
    def tree(self) -> Tree:
        return self.install.tree

    @property
    def chain(self) -> list["Standing"]:
        """Every standing after the first, up to this one."""
        return [*self.parent.chain, self] if self.parent else []

    @property
    def edits(self) -> list[Applied]:
        return [applied for standing in self.chain for applied in standing.applied]

    @cached_property
    def broken(self) -> Counter[object]:
        return Counter((finding.path, finding.cause) for finding in self.scanned if finding.blocking)

    @property
    def is_mended(self) -> bool:
        return not self.lost and not self.broken

    @property
    def score(self) -> tuple[int, int, int]:
        """Lower is better."""
        tests = sum(not test.startswith(CHECKER) for test in self.lost)
        doubts = sum(bool(each.proposal.doubt) for each in self.edits)
        return tests, len(self.lost) - tests + self.broken.total(), doubts

    def moved_to(self, tree: Tree) -> "Standing":
        """The same evidence with its lines counted in a slightly different tree. Nothing is run."""

        def moved(frame: Frame) -> Frame:
            if frame.place != "repository" or frame.path not in changed:
                return frame
            return frame.model_copy(update={"line": follow(self.tree, tree, frame.path, frame.line)})

        changed = set(self.tree.changed_paths(tree))
        findings = [replace(each, line=follow(self.tree, tree, each.path, each.line)) for each in self.findings]
        lost = {
            test: failure and failure.model_copy(update={"frames": [moved(frame) for frame in failure.frames]})
            for test, failure in self.lost.items()
        }
        return replace(self, install=self.install.with_tree(tree), lost=lost, findings=findings, reasons={})


class Examiner:
    """Runs the scan and the tests that matter: all of a quick suite, else the checkers and what was ever lost."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.watched = {*job.suite.lost(job.suite.bumped), *(CHECKER + each for each in job.new.recipe.checkers)}
        self._unrelated: set[str] = set()

    def first(self) -> Standing:
        if self.job.head is self.job.new.tree:
            return self._standing(self.job.new, None)
        standing = self._standing(install_of(self.job, self.job.head), None)
        # What the pull request's other changes lose is not the bump's doing.
        self._unrelated = standing.lost.keys() - self.watched
        return self._standing(standing.install, None)

    def examine(self, parent: Standing, applied: tuple[Applied, ...]) -> Standing:
        install = install_of(self.job, applied[-1].after)
        only = None if self._is_quick or self._share(self.watched) > 0.5 else self.watched
        standing = self._standing(install, only)
        if newly_lost(parent, standing):
            self.job.suite.confirmed_lost(install, only)
            standing = self._standing(install, only)
        return replace(standing, parent=parent, applied=applied)

    def is_worth_examining(self, parent: Standing, tree: Tree) -> bool:
        """Where the lost tests are slow to run, a few for each error say whether anything changed."""
        if self._share(self.watched) * self.job.suite.before.seconds < QUICK_SUITE_SECONDS or not parent.lost:
            return True
        install, chosen = install_of(self.job, tree), sample(parent.lost)
        trial = self._standing(install, chosen)
        before = replace(parent, lost={test: parent.lost[test] for test in chosen})
        return has_progressed(before, trial)

    @property
    def _is_quick(self) -> bool:
        return self.job.suite.before.seconds < QUICK_SUITE_SECONDS

    def _share(self, tests: Collection[str]) -> float:
        return len(tests) / max(len(self.job.suite.before.passed), 1)

    def _standing(self, install: Install, only: Collection[str] | None) -> Standing:
        with ThreadPoolExecutor() as pool:
            scanning = pool.submit(scan, self.job, install)
            lost = lost_in(self.job, install, only)
            scanned = scanning.result()
        lost = {test: failure for test, failure in lost.items() if test not in self._unrelated}
        known = {(finding.path, finding.line, finding.cause) for finding in scanned}
        raised = [
            each for each in from_failures(self.job, install, lost) if (each.path, each.line, each.cause) not in known
        ]
        return Standing(install, lost, scanned + raised, scanned)


def lost_in(job: Job, install: Install, only: Collection[str] | None) -> Lost:
    if only is not None and not only:
        return {}
    report = job.suite.run(install, only=only)
    return {test: report.failure_of(test) for test in job.suite.lost(report, among=only)}


def newly_lost(before: Standing, after: Standing) -> list[str]:
    """Tests only: a checker's new finding is no reason to give up tests that an edit restores."""
    tests = [test for test in after.lost if not test.startswith(CHECKER)]
    return [test for test in tests if test not in before.lost and test.partition(SUBTEST)[0] not in before.lost]


def has_progressed(before: Standing, after: Standing) -> bool:
    """One failure hides the next, so another error counts, as well as none."""
    if before.lost.keys() - after.lost.keys() or before.broken - after.broken:
        return True
    return any(signature(after.lost[test]) != signature(failure) for test, failure in before.lost.items())


def has_worsened(before: Standing, after: Standing) -> bool:
    return bool(after.lost.keys() - before.lost.keys() or after.broken - before.broken)


def fails_on_its_edits(standing: Standing) -> bool:
    """Whether a line that the last step wrote is where a new error arises, which hints at a wrong guess."""
    assert standing.parent
    edited = {(hunk.path, line) for hunk in hunks_between(standing.parent.tree, standing.tree) for line in hunk.new}
    known = {signature(failure) for failure in standing.parent.lost.values()}
    places = [
        (finding.path, finding.line)
        for finding in standing.scanned
        if finding.blocking and (finding.path, finding.cause) not in standing.parent.broken
    ]
    for failure in standing.lost.values():
        if failure and signature(failure) not in known:
            places += [(frame.path, frame.line) for frame in failure.frames if frame.place == "repository"][-1:]
    return not edited.isdisjoint(places)


def is_guess(proposal: Proposal) -> bool:
    return proposal.by == "derived" and bool(proposal.doubt)


def is_failed_guess(applied: Applied, standing: Standing) -> bool:
    """Whether a derived rule doubted its edit, and a line that it wrote is still broken."""
    if not is_guess(applied.proposal):
        return False
    written = {
        (hunk.path, follow(applied.after, standing.tree, hunk.path, line))
        for hunk in hunks_between(applied.before, applied.after)
        for line in hunk.new
    }
    return any((finding.path, finding.line) in written for finding in standing.findings if finding.blocking)
