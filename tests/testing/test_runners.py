from dataclasses import replace

from worker.recipe.model import Service
from worker.testing.runner import run_tests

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
