"""Repairers only propose. The loop tries each proposal, and the proof judges the result."""

import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from worker.impact.findings import Finding
from worker.install import Install
from worker.job import Job
from worker.proof.claims import Proof
from worker.run import Author, Log, Notice, Source
from worker.testing.results import Failure

Item = TypeVar("Item")
RULE_FAILED = Notice(text="One of our repair rules failed on this code and was passed over. Its log has the details.")


@dataclass(frozen=True)
class Proposal:
    changes: dict[str, bytes | None]  # whole new contents, against `Situation.install.tree`
    by: Author
    summary: str  # one sentence
    package: str
    sources: tuple[Source, ...] = ()  # if empty, the loop cites official text on the names in `summary`
    doubt: str = ""  # why a person should read it even if the tests pass
    # It mends a documented break or deprecation that neither tests nor scan may show: keep it unless it does harm.
    documented: bool = False
    # It migrates a use that still works. It is tried after the repair, and kept only if the proof is no worse for it.
    optional: bool = False
    # The break that it is for. Proposals for different breaks are first tried together; with none, it is tried alone.
    cause: str = ""


@dataclass(frozen=True)
class Trial:
    """What became of a proposal."""

    proposal: Proposal
    accepted: bool
    reason: str  # one sentence
    lost: dict[str, Failure | None] = field(default_factory=dict)  # all tests still or newly lost with it applied
    findings: list[Finding] = field(default_factory=list)  # all lines still or newly broken with it applied
    harmful: bool = False  # it caused a failure of its own, as opposed to mending nothing


@dataclass(frozen=True)
class Situation:
    """The tree as repaired so far, and what is still wrong with it."""

    job: Job
    install: Install
    lost: dict[str, Failure | None]  # by test id; None where the test is skipped or gone with no error
    findings: list[Finding]  # the scan's and the tracebacks', blocking or not
    trials: list[Trial] = field(default_factory=list)  # of the whole repair, and growing while a proposer is paused
    proof: Proof | None = None  # of this very tree, when it is the proof that objects
    # A proposer's words on why it leaves a line of this tree, by path and line, for the report.
    reasons: dict[tuple[str, int], str] = field(default_factory=dict)
    only_cause: str = ""  # if set, proposals for other causes will be passed over, so they need not be made
    is_migrating: bool = False  # only optional proposals are wanted now; otherwise, only the others
    kept: tuple[Proposal, ...] = ()  # the edits that lead to this tree

    @property
    def is_mended(self) -> bool:
        return not self.lost and not any(finding.blocking for finding in self.findings)


class Proposer(Protocol):
    def __call__(self, situation: Situation) -> Iterator[Proposal]:
        """Likeliest first. Once one is accepted, the loop asks afresh with the new situation.

        A proposal with no `cause` is tried before the next is asked for, so if the iterator is resumed after one,
        it was refused and `situation.trials[-1]` says why.
        """


def surviving(job: Job, work: Callable[[], Iterator[Item]]) -> Iterator[Item]:
    """A rule that trips over a stranger's code costs its own proposals, and not the run. The proof is unaffected."""
    try:
        yield from work()
    except Exception:
        log = Log(title="A repair rule failed", command="", excerpt=traceback.format_exc(limit=-6))
        job.run.notices += [] if RULE_FAILED in job.run.notices else [RULE_FAILED]
        job.run.logs += [] if log in job.run.logs else [log]


def guarded(proposer: Proposer) -> Proposer:
    return lambda situation: surviving(situation.job, lambda: proposer(situation))
