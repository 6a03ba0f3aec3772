"""Checks that can fail a fix outright."""

from worker.proof.doubts import Doubt
from worker.proof.fix import Fix
from worker.proof.integrity.conduct import conduct_doubts
from worker.proof.integrity.definitions import definition_doubts
from worker.proof.integrity.edited_tests import edited_test_doubts
from worker.proof.integrity.files import file_doubts


def static_doubts(fix: Fix) -> list[Doubt]:
    """Those that need no test run."""
    return [*file_doubts(fix), *conduct_doubts(fix), *edited_test_doubts(fix), *definition_doubts(fix)]
