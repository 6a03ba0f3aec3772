from hypothesis import given
from hypothesis import strategies as st

from tests.kit import bump_repository, open_job
from worker.testing import shards

TEST_IDS = st.builds("test_{}.py::test_{}".format, st.integers(0, 6), st.integers(0, 5))


@given(st.dictionaries(TEST_IDS, st.floats(0, 20)), st.integers(1, 4))
def test_every_test_is_in_one_shard_with_the_rest_of_its_file(durations, most):
    parts = shards.shards(list(durations), durations, most)
    assert 1 <= len(parts) <= most
    assert sorted(test for part in parts for test in part) == sorted(durations)
    files = [file for part in parts for file in {test.partition("::")[0] for test in part}]
    assert len(files) == len(set(files))


def test_quick_tests_are_not_split():
    durations = {"test_a.py::test_a": 3, "test_b.py::test_b": 3}
    assert shards.shards(list(durations), durations, 4) == [list(durations)]


def test_a_failure_in_either_shard_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(shards, "LEAST_SECONDS", 0.05)
    monkeypatch.setattr(shards.os, "sched_getaffinity", lambda _: {0, 1})
    test = (
        "import acme, time\ndef test_it():\n    time.sleep(0.1)\n    assert acme.OK, acme.FIRST.setdefault(0, __name__)"
    )
    old, new = ({"acme.py": f"OK, FIRST = {ok}, {{}}"} for ok in (True, False))
    with open_job(bump_repository(tmp_path, old=old, new=new, files={"test_a.py": test, "test_b.py": test})) as job:
        report = job.suite.run(job.new, only=job.suite.before.passed)
    assert sorted(failure.message.split()[0] for failure in report.failures.values()) == ["test_a", "test_b"]
