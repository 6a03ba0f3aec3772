"""In a slow suite, only the tests that saw a difference are repeated to tell chance from change."""

import pytest

from tests.kit import bump_repository, open_job
from worker.proof import prove

OLD = {"acme.py": "def send(number):\n    return number\n"}
NEW = {"acme.py": "def post(number):\n    return number\n\n\ndef push(number):\n    return number + 100\n"}
APP = """\
import itertools
import uuid

import acme

numbers = itertools.count(1)


def receipt():
    return {"number": acme.send(next(numbers)), "id": uuid.uuid4().hex}
"""
TESTS = """
    import time
    import app

    def test_slow_and_first():
        time.sleep(1.1)
        assert next(app.numbers)

    def test_receipt():
        assert app.receipt()
"""


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    files = {"app.py": APP, "test_app.py": TESTS}
    with open_job(bump_repository(tmp_path_factory.mktemp("till"), old=OLD, new=NEW, files=files)) as job:
        yield job


def proof_with(job, successor):
    return prove(job, job.head.with_changes({"app.py": APP.replace("send", successor).encode()}))


def test_a_random_id_is_no_change_and_costs_no_whole_run(job, monkeypatch):
    monkeypatch.delattr("worker.proof.runs.watching.Watch.again")
    assert proof_with(job, "post").verdict == "verified"


def test_a_value_that_depends_on_earlier_tests_is_not_taken_for_chance(job):
    proof = proof_with(job, "push")
    assert proof.verdict == "needs-review"
    assert any("`102` at `['number']` where it gave `2`" in check.detail for check in proof.checks)
