"""Checks on the paired old and new code. They ask for review and never fail a fix."""

from worker.impact.findings import Finding
from worker.proof.doubts import Doubt
from worker.proof.pairing.pairs import Pairs
from worker.proof.review.additions import addition_doubts
from worker.proof.review.arguments import argument_doubts
from worker.proof.review.drops import drop_doubts
from worker.proof.review.keys import key_doubts
from worker.proof.review.leftovers import leftover_doubts
from worker.proof.review.returned import returned_doubts
from worker.proof.review.successors import deprecation_doubts, successor_doubts
from worker.proof.review.undeclared import undeclared_doubts
from worker.proof.review.values import value_doubts
from worker.testing.results import SuiteReport


def review_doubts(pairs: Pairs, report: SuiteReport, findings: list[Finding]) -> list[Doubt]:
    """`report` and `findings` are of the fixed tree."""
    drops = drop_doubts(pairs)
    return [
        *drops,
        *addition_doubts(pairs, drops),
        *argument_doubts(pairs),
        *value_doubts(pairs),
        *successor_doubts(pairs),
        *returned_doubts(pairs, findings),
        *key_doubts(pairs),
        *undeclared_doubts(pairs.fix),
        *leftover_doubts(pairs.fix),
        *deprecation_doubts(pairs.fix, report),
    ]
