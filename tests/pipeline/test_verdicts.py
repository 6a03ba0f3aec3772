import pytest

from tests.kit import bump_repository, commit, requirements, wheel
from worker import blame, pipeline
from worker.install.pythons import available_pythons
from worker.job import Options

GREET = {"acme.py": "def greet(): return 'hello'"}
APP = {
    "app.py": "import acme\n\ndef run():\n    return acme.greet()\n",
    "test_app.py": "import app\n\ndef test_run():\n    assert app.run() == 'hello'\n",
}


def fix(repository):
    return pipeline.fix(repository, "main", "bump", Options())


def test_a_change_that_moves_nothing_installs_nothing(tmp_path):
    commit(tmp_path, APP | requirements("acme==1.0"))
    commit(tmp_path, {"README.md": "Hello"}, branch="bump")
    run = fix(tmp_path)
    assert run.verdict == "no-bump"
    assert [event.stage for event in run.events] == ["bumps"]


def test_a_harmless_bump_stays_harmless_beside_a_feature_that_fails(tmp_path):
    bump_repository(tmp_path, old=GREET, new=GREET, files=APP)
    commit(tmp_path, {"app.py": "raise SystemExit"})
    run = fix(tmp_path)
    assert (run.verdict, run.patch, run.tests.bumped.passed) == ("harmless", "", 1)


def test_a_package_that_no_test_loads_is_not_exercised(tmp_path):
    bump_repository(tmp_path, old=GREET, new=GREET, files={"test_a.py": "def test_a(): pass"})
    assert fix(tmp_path).verdict == "not-exercised"


def test_a_suite_that_cannot_start_is_unverified_with_the_log_and_the_settings(tmp_path):
    bump_repository(tmp_path, old=GREET, new=GREET, files=APP | {"conftest.py": "import os; os.environ['DB_URL']"})
    run = fix(tmp_path)
    assert run.verdict == "unverified"
    assert "DB_URL" in run.reason and "[recipe]" in run.reason
    assert "KeyError" in run.logs[0].excerpt


def test_a_bump_that_cannot_be_installed_is_broken_with_the_conflict(tmp_path):
    wheels = wheel("acme", "1.0", GREET) | wheel("acme", "2.0", GREET) | wheel("bolt", "1.0", {}, requires=["acme<2"])
    commit(tmp_path, wheels | APP | requirements("acme==1.0", "bolt==1.0"))
    commit(tmp_path, requirements("acme==2.0", "bolt==1.0"), branch="bump")
    run = fix(tmp_path)
    assert run.verdict == "broken"
    assert "bolt 1.0 requires acme<2, not 2.0" in run.reason


@pytest.mark.skipif(len(available_pythons()) < 2, reason="needs two Pythons")
def test_a_bump_that_drops_the_projects_python_is_broken_and_still_examined(tmp_path):
    older, newer = available_pythons()[-2:]
    wheels = wheel("acme", "1.0", GREET) | wheel("acme", "2.0", GREET, metadata=f"Requires-Python: >={newer}")
    commit(tmp_path, wheels | APP | requirements("acme==1.0") | {".python-version": older})
    commit(tmp_path, requirements("acme==2.0"), branch="bump")
    run = fix(tmp_path)
    assert (run.verdict, run.tests.bumped.passed) == ("broken", 1)
    assert f"move the project to {newer}" in run.reason


def test_a_pull_request_does_not_choose_its_own_examination(tmp_path):
    bump_repository(tmp_path, old=GREET, new={"acme.py": "def greet(): return 'hi'"}, files=APP)
    commit(tmp_path, {".github/greenbump.toml": "ignore = ['acme']\n[recipe]\ntest = 'true'"})
    run = fix(tmp_path)
    assert (run.verdict, run.lost) == ("broken", ["test_app.py::test_run"])


def test_the_base_can_ignore_a_package(tmp_path):
    bump_repository(tmp_path, old=GREET, new={}, files=APP | {".github/greenbump.toml": "ignore = ['ACME']"})
    run = fix(tmp_path)
    assert (run.verdict, run.reason) == ("no-bump", "The settings ignore `acme`.")


def test_faulty_settings_stop_a_bump_but_not_their_own_mending(tmp_path):
    bump_repository(tmp_path, old=GREET, new=GREET, files=APP | {".github/greenbump.toml": "ignor = []"})
    run = fix(tmp_path)
    assert run.verdict == "unverified" and "`ignor`" in run.reason
    commit(tmp_path, requirements("acme==1.0") | {".github/greenbump.toml": "ignore = []"})
    assert fix(tmp_path).verdict == "no-bump"


def test_a_monorepo_gets_its_gravest_verdict(tmp_path):
    def project(folder, files):
        return {f"{folder}/{path}": content for path, content in files.items()}

    old = wheel("acme", "1.0", GREET) | wheel("acme", "2.0", {"acme.py": "def greet(): return 'hi'"})
    old |= requirements("acme==1.0")
    commit(tmp_path, project("api", old | APP) | project("web", old | {"test_a.py": "import acme\ndef test_a(): pass"}))
    commit(
        tmp_path, project("api", requirements("acme==2.0")) | project("web", requirements("acme==2.0")), branch="bump"
    )
    run = fix(tmp_path)
    assert (run.verdict, run.lost, run.tests.before.passed) == ("broken", ["api/test_app.py::test_run"], 2)


@pytest.mark.parametrize("culprits", [["kit6"], ["kit1", "kit9"]])
def test_a_ten_package_bump_names_its_culprits_and_their_newest_working_release(tmp_path, culprits):
    names = [f"kit{number}" for number in range(10)]
    wheels = {}
    for name in names:
        for version in (1, 2, 3, 4) if name in culprits else (1, 4):
            wheels |= wheel(name, f"{version}.0", {f"{name}.py": f"OK = {name not in culprits or version < 3}"})
    test = f"import {', '.join(names)}\ndef test_all(): assert all([{', '.join(f'{name}.OK' for name in names)}])"
    commit(tmp_path, wheels | {"test_a.py": test} | requirements(*(f"{name}==1.0" for name in names)))
    commit(tmp_path, requirements(*(f"{name}==4.0" for name in names)), branch="bump")
    found = fix(tmp_path).blame
    assert found.culprits == culprits
    assert found.safe == [name for name in names if name not in culprits]
    assert found.newest_working == dict.fromkeys(culprits, "2.0")
    assert found.runs <= 6 * len(culprits)


def test_a_release_that_hangs_does_not_hold_up_the_search_for_a_working_one(tmp_path, monkeypatch):
    monkeypatch.setattr(blame, "GRACE_SECONDS", 1)
    endless = wheel("acme", "1.5", {"acme.py": "import time\ndef greet(): time.sleep(3600)"})
    bump_repository(tmp_path, old=GREET, new={"acme.py": "def greet(): return 'hi'"}, files=APP | endless)
    run = fix(tmp_path)
    assert run.blame.newest_working == {"acme": "1.0"}
    assert run.seconds < Options().settings.hang_seconds


def test_without_a_lock_a_failing_base_is_resolved_as_of_its_date(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_DATE", "2024-01-01T00:00:00Z")
    test = "import idna, six\ndef test_a(): assert idna.__version__ == '3.6'"
    commit(tmp_path, {"requirements.txt": "idna\nsix==1.15.0", "test_a.py": test})
    commit(tmp_path, {"requirements.txt": "idna\nsix==1.16.0"}, branch="bump")
    run = fix(tmp_path)
    assert (run.verdict, run.tests.bumped.passed) == ("harmless", 1)
    assert "base's date" in run.notices[0].text


def test_the_newest_working_release_keeps_lines_that_no_test_reaches(tmp_path):
    whole = {"acme.py": GREET["acme.py"] + "\ndef wave(): pass"}
    wheels = {}
    for minor in range(1, 9):
        wheels |= wheel("acme", f"1.{minor}", whole if minor < 4 else GREET)
    untested = {"extra.py": "import acme\n\ndef part():\n    acme.wave()\n"}
    bump_repository(tmp_path, old=whole, new={"acme.py": "def greet(): return 'hi'"}, files=APP | untested | wheels)
    assert fix(tmp_path).blame.newest_working == {"acme": "1.3"}


def test_a_test_that_needs_the_rest_of_the_suite_blames_no_release(tmp_path):
    tests = """
        import acme
        seen = []
        def test_first(): seen.append(1)
        def test_second(): assert seen and acme.greet() == "hello"
        def test_third(): assert acme.greet() == "hello"
    """
    files = {"test_a.py": tests} | wheel("acme", "1.5", GREET)
    bump_repository(tmp_path, old=GREET, new={"acme.py": "def greet(): return 'hi'"}, files=files)
    assert fix(tmp_path).blame.newest_working == {"acme": "1.5"}


def test_the_newest_working_release_passes_tests_outside_the_sample(tmp_path):
    def library(failing):
        return {"acme.py": f"def is_ok(number): return number not in {failing}"}

    wheels = wheel("acme", "1.1", library([])) | wheel("acme", "1.2", library([1])) | wheel("acme", "1.3", library([1]))
    tests = "import acme\n" + "".join(f"def test_{number}(): assert acme.is_ok({number})\n" for number in range(20))
    bump_repository(tmp_path, old=library([]), new=library(range(20)), files={"test_a.py": tests} | wheels)
    assert fix(tmp_path).blame.newest_working == {"acme": "1.1"}
