from config.engine import EngineSettings
from sandbox import Ahead
from tests.kit import as_bytes
from worker.cache import Cache
from worker.testing import Suite
from worker.testing.runner import run_tests


def suite_between(old, changes):
    new = old.with_tree(old.tree.with_changes({path: as_bytes(text) for path, text in changes.items()}))
    return Suite(Cache(EngineSettings(), "runners"), old, new, fresh=True)


def test_an_inferred_set_up_step_that_only_the_bump_fails_is_lost(project):
    files = {"test_a.py": "def test_a(): pass", "migrate.py": ""}
    old = project(files, setup=("false", "python migrate.py"), origins={"setup": "ci.yml"})
    suite = suite_between(old, {"migrate.py": "1 / 0"})
    assert suite.before.counts.passed == 1
    (lost,) = suite.confirmed_lost(suite.new)
    assert suite.bumped.failure_of(lost).frames[0].path == "migrate.py"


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


def test_many_tests_that_fail_alike_by_chance_are_all_found_flaky(project, monkeypatch):
    tests = """
        import os, pytest, state
        @pytest.mark.parametrize("n", range(60))
        def test_broken(n): assert not state.BROKEN
        @pytest.mark.parametrize("n", range(60))
        def test_flaky(n): assert not os.path.exists("unlucky")
    """
    old = project({"state.py": "BROKEN = False", "test_a.py": tests})
    suite = suite_between(old, {"state.py": "BROKEN = True"})
    unlucky_once(suite, monkeypatch)
    assert suite.confirmed_lost(suite.new) == [f"test_a.py::test_broken[{n}]" for n in range(60)]
    assert suite.flaky == {f"test_a.py::test_flaky[{n}]" for n in range(60)}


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


def test_runs_on_two_trees_see_the_same_dates(project):
    old = project({"test_a.py": "import os\ndef test_a(): raise ValueError(os.stat(__file__).st_mtime_ns)"})
    suite = suite_between(old, {"notes.md": ""})
    assert len({report.failures["test_a.py::test_a"].message for report in (suite.before, suite.bumped)}) == 1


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
