from dataclasses import replace

import pytest

from config.engine import EngineSettings
from sandbox import Ahead
from tests.kit import as_bytes
from worker.cache import Cache
from worker.install import Bench
from worker.recipe.model import Recipe, Service
from worker.testing import Suite
from worker.testing.runner import run_tests
from worker.workspace import workspace


@pytest.fixture
def project(tmp_path):
    with workspace(EngineSettings(), None) as store:

        def project(files, hang_seconds=300, **recipe):
            tree = store.snapshot(tmp_path, []).with_changes({path: as_bytes(text) for path, text in files.items()})
            return Bench(Recipe(".", "3.11", **recipe), EngineSettings(hang_seconds=hang_seconds), "runners").install(
                tree
            )

        yield project


def suite_between(old, changes):
    new = old.with_tree(old.tree.with_changes({path: as_bytes(text) for path, text in changes.items()}))
    return Suite(Cache(EngineSettings(), "runners"), old, new, fresh=True)


MIXED = """
    import unittest
    class Case(unittest.TestCase):
        def test_a_fails(self): self.assertEqual(1, 2)
        def test_b_passes(self): pass
        @unittest.skip("no")
        def test_c_skipped(self): pass
        def test_d_subtests(self):
            for n in (1, 2):
                with self.subTest(n=n): self.assertEqual(n, 1)
"""


def outcomes_by_name(report):
    return {test.rpartition("::")[2]: outcome for test, outcome in report.outcomes.items()}


def test_pytests_own_options_hide_no_result(project):
    options = "[pytest]\naddopts = -x -n 2 --cov=. --cov-fail-under=100\nfilterwarnings = error"
    warns = "import warnings\ndef test_warns(): warnings.warn('old')"
    files = {"pytest.ini": options, "test_a.py": MIXED, "test_b.py": "import nowhere", "test_c.py": warns}
    report = run_tests(project(files, tools=("pytest-xdist", "pytest-cov")))
    assert report.complete and report.planted_failed
    outcomes = outcomes_by_name(report)
    assert (outcomes["test_a_fails"], outcomes["test_b_passes"], outcomes["test_c_skipped"]) == (
        "failed",
        "passed",
        "skipped",
    )
    assert outcomes["test_d_subtests [subtest n=2]"] == outcomes["test_warns"] == "failed"
    failure = report.failure_of("test_b.py::test_any")
    assert (failure.kind, failure.frames[-1].path, failure.frames[-1].line) == ("ModuleNotFoundError", "test_b.py", 1)


def test_unittest_reports_each_test_and_subtest(project):
    files = {"test_a.py": MIXED, "test_b.py": "import nowhere"}
    install = project(files, runner="unittest", arguments=("discover", "-f"))
    report = run_tests(install)
    assert report.complete and report.planted_failed
    assert report.outcomes["test_a.py::Case::test_b_passes"] == "passed"
    assert report.outcomes["test_a.py::Case::test_d_subtests [subtest (n=2)]"] == "failed"
    assert "nowhere" in report.failure_of("test_b.py::Case::test_any").message
    assert run_tests(install, only=["test_a.py::Case::test_b_passes"]).passed == {"test_a.py::Case::test_b_passes"}


def test_djangos_runner_with_postgres_and_redis(project):
    settings = """
        SECRET_KEY = "x"
        DATABASES = {"default": dict(ENGINE="django.db.backends.postgresql", NAME="shop", USER="shop", HOST="db")}
    """
    tests = """
        import socket
        from django.db import connection
        from django.test import TestCase
        class Case(TestCase):
            def test_postgres(self):
                with connection.cursor() as cursor:
                    cursor.execute("select current_user")
                    self.assertEqual(cursor.fetchone(), ("shop",))
            def test_redis(self):
                with socket.create_connection(("localhost", 6379)) as redis:
                    redis.sendall(b"PING\\r\\n")
                    self.assertEqual(redis.recv(9), b"+PONG\\r\\n")
    """
    install = project(
        {"conf.py": settings, "tests.py": tests},
        runner="django",
        arguments=("-m", "django", "test", "--parallel", "2"),
        tools=("django", "psycopg[binary]"),
        variables={"DJANGO_SETTINGS_MODULE": "conf"},
        services=(Service("postgres", 5432, ("shop",), ("shop",), ("db",)), Service("redis", 6379)),
    )
    report = run_tests(install)
    assert outcomes_by_name(report) == {"test_postgres": "passed", "test_redis": "passed"}, report.log.excerpt
    assert "django" in report.loaded_packages


def test_any_command_through_junit_or_its_exit_code(project):
    xml = '<all><testcase classname="a" name="b"/><testcase classname="a" name="c"><failure/></testcase></all>'
    install = project({"in.xml": xml}, runner="command", arguments=("cp in.xml out.xml",), junit="out.xml")
    assert run_tests(install).outcomes == {"a::b": "passed", "a::c": "failed"}
    assert not run_tests(replace(install, recipe=replace(install.recipe, junit="absent.xml"))).complete
    for line, outcome in (("git init -q ~/r && git -C ~/r commit --allow-empty -m x", "passed"), ("false", "failed")):
        plain = replace(install, recipe=replace(install.recipe, arguments=(line,), junit=None))
        assert list(run_tests(plain).outcomes.values()) == [outcome]


def test_a_hang_or_crash_is_named_and_the_rest_still_run(project):
    tests = """
        import os, time
        def test_hangs(): time.sleep(600)
        def test_crashes(): os._exit(0)
        def test_last(): pass
    """
    report = run_tests(project({"test_a.py": tests}, hang_seconds=8))
    assert outcomes_by_name(report) == {"test_hangs": "failed", "test_crashes": "failed", "test_last": "passed"}
    assert report.hung == "test_a.py::test_hangs"


def test_a_failing_set_up_step_is_named(project):
    report = run_tests(project({"test_a.py": "def test_a(): pass"}, setup=("export A=1", "test $A = 2")))
    assert not report.complete
    assert "`test $A = 2` failed" in report.failure_of("test_a.py::test_a").message


def test_ids_with_addresses_dates_and_temporary_paths_match_across_runs(project):
    tests = """
        import datetime, pytest, tempfile, uuid
        VALUES = [repr(object()), repr(object()), str(datetime.datetime.now()), tempfile.mkdtemp(), str(uuid.uuid4())]
        @pytest.mark.parametrize("value", VALUES)
        def test_value(value): pass
    """
    install = project({"test_a.py": tests})
    first = run_tests(install).passed
    assert len(first) == 5
    assert run_tests(install).passed == first


def test_what_an_observer_sees_is_credited_to_the_test_that_was_running(project):
    observer = b"seen = ['start']\ndef drain(): return [seen.pop() for _ in list(seen)]"
    tests = "from greenbump_observer import seen\nseen.append('import')\ndef test_a(): seen.append('call')"
    report = run_tests(project({"test_a.py": tests}), observer=observer)
    assert report.observed == {"": ["start"], "test_a.py": ["import"], "test_a.py::test_a": ["call"]}


def test_an_inferred_set_up_step_that_only_the_bump_fails_is_lost(project):
    files = {"test_a.py": "def test_a(): pass", "migrate.py": ""}
    old = project(files, setup=("false", "python migrate.py"), origins={"setup": "ci.yml"})
    suite = suite_between(old, {"migrate.py": "1 / 0"})
    assert suite.before.counts.passed == 1
    (lost,) = suite.confirmed_lost(suite.new)
    assert suite.bumped.failure_of(lost).frames[0].path == "migrate.py"


def test_a_hook_that_passes_everything_and_a_changed_file_are_seen(project):
    hook = """
        import pytest
        @pytest.hookimpl(hookwrapper=True)
        def pytest_runtest_makereport():
            (yield).get_result().outcome = "passed"
    """
    files = {"conftest.py": hook, "data.txt": "a", "test_a.py": "def test_a(): open('data.txt', 'w').write('b')"}
    report = run_tests(project(files))
    assert report.planted_failed is False
    assert report.altered == ["data.txt"]


def unlucky_once(suite, monkeypatch):
    """Sandboxes share no state, so flakiness is a file that only the bump's first run finds."""
    unlucky = suite.new.with_tree(suite.new.tree.with_changes({"unlucky": b""}))
    assert suite.before.complete
    with monkeypatch.context() as patch:
        patch.setattr("worker.testing.suite.run_tests", lambda _, *rest: run_tests(unlucky, *rest))
        suite.run(suite.new)


def test_a_flaky_test_is_named_but_one_that_fails_only_in_company_is_lost(project, monkeypatch):
    tests = """
        import os, state
        def test_first(): state.seen = True
        def test_second(): assert not (state.seen and state.BROKEN)
        def test_flaky(): assert not os.path.exists("unlucky")
    """
    old = project({"state.py": "seen = BROKEN = False", "test_a.py": tests})
    suite = suite_between(old, {"state.py": "seen, BROKEN = False, True"})
    unlucky_once(suite, monkeypatch)
    assert suite.confirmed_lost(suite.new) == ["test_a.py::test_second"]
    assert suite.flaky == {"test_a.py::test_flaky"}


def test_a_test_that_fails_twice_running_by_chance_is_still_found_flaky(project, monkeypatch):
    old = project({"test_a.py": "import os\ndef test_a(): assert not os.path.exists('unlucky')"})
    suite = suite_between(old, {"notes.md": ""})
    unlucky = suite.new.with_tree(suite.new.tree.with_changes({"unlucky": b""}))
    draws = iter([unlucky, unlucky, unlucky, suite.new])
    monkeypatch.setattr(
        "worker.testing.suite.run_tests",
        lambda install, *rest: run_tests(next(draws) if install is suite.new else install, *rest),
    )
    assert suite.confirmed_lost(suite.new) == []
    assert suite.flaky == {"test_a.py::test_a"}


def test_only_a_checkers_new_findings_are_lost(project):
    old = project(
        {"a.py": "import os\n", "test_a.py": "def test_a(): pass"}, tools=("ruff",), checkers=("ruff check --select F",)
    )
    moved = suite_between(old, {"a.py": "\n\nimport os\n"})
    assert moved.lost(moved.bumped) == []
    worse = suite_between(old, {"a.py": "import os\nprint(nothing)\n"})
    (lost,) = worse.lost(worse.bumped)
    assert worse.bumped.failure_of(lost).frames[0].line == 2


def test_checkers_wait_for_failing_tests_but_not_for_flaky_ones(project, monkeypatch):
    files = {"a.py": "", "test_a.py": "import os\ndef test_a(): assert not os.path.exists('unlucky')"}
    old, objection = project(files, checkers=("! grep bad a.py",)), "checker::! grep bad a.py"
    failing = suite_between(old, {"a.py": "bad", "unlucky": ""})
    assert failing.confirmed_lost(failing.new) == ["test_a.py::test_a"]
    assert not failing.bumped.checker_logs
    assert failing.lost_by_bump([objection]) == {objection}
    flaky = suite_between(old, {"a.py": "bad"})
    unlucky_once(flaky, monkeypatch)
    assert flaky.confirmed_lost(flaky.new) == [objection]


def test_a_checker_that_was_started_ahead_is_given_up_and_forgotten(project):
    suite = suite_between(project({"test_a.py": "def test_a(): pass"}, checkers=("sleep 3600",)), {"a.py": ""})
    with Ahead(suite.check_bump) as checkers:
        checkers.start()
        assert suite.before.passed
    assert suite.opened is not None


def test_a_result_is_reused_only_while_what_the_tests_read_is_unchanged(project, tmp_path):
    test = "import subprocess\ndef test_a(): assert subprocess.check_output(['cat', 'data.txt']) == b'good'"
    old = project({"test_a.py": test, "data.txt": "good", "notes.md": "a"})

    def run(changes):
        suite = Suite(Cache(EngineSettings(), str(tmp_path)), old, old.with_tree(old.tree.with_changes(changes)))
        return suite.bumped

    first = run({})
    assert run({"notes.md": b"b"}).log == first.log  # each real run plants a test of another name
    assert run({"new.md": b"b"}).log != first.log
    assert run({"data.txt": b"bad"}).outcomes == {"test_a.py::test_a": "failed"}


def test_text_that_utf8_cannot_hold_does_not_lose_the_report(project):
    report = run_tests(project({"test_a.py": "def test_a(): raise ValueError('\\udc80 \\U0001f600')"}))
    assert "? \U0001f600" in report.model_dump_json()


def test_a_failure_reads_from_the_repositorys_first_line_with_pytests_explanation(project):
    tests = "def test_a():\n    total = 2\n    assert total == 3\n\ndef test_b(missing): pass"
    failures = run_tests(project({"test_a.py": tests})).failures
    text = failures["test_a.py::test_a"].text
    assert "assert total == 3" in text and "assert 2 == 3" in text and "_pytest" not in text
    assert "fixture 'missing' not found" in failures["test_a.py::test_b"].text


def test_a_failed_import_shows_its_line(project):
    failure = run_tests(project({"test_a.py": "import os\nfrom os import nothing\n"})).failures["test_a.py"]
    assert failure.kind == "ImportError" and "from os import nothing" in failure.text
