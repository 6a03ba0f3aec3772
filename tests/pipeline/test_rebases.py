import pytest

import sandbox
from tests.kit import bump_repository, commit, git
from worker import pipeline
from worker.job import Options

GREET = "def greet():\n    return 'hello'\n"
PROJECT = {
    "pyproject.toml": "[project]\nname = 'app'\nversion = '1'\nreadme = 'README.md'\n"
    "[tool.setuptools]\npy-modules = ['app']",
    "README.md": "One",
    "NOTES.md": "One",
    "greeting.json": '"hello"',
    "app.py": "from acme import greet\n\n\ndef run():\n    return greet()\n",
    "test_app.py": """
        import json, os, warnings
        import app

        def test_run():
            warnings.warn(os.urandom(8).hex())
            assert app.run() == json.load(open("greeting.json"))
    """,
}
MOVED = {"acme/__init__.py": "", "acme/words.py": GREET}
SAME_FOR_A_REBASE = {"verdict", "reason", "tests", "sites", "checks", "sources", "patch", "lost", "steps", "logs"}


@pytest.fixture
def sandboxes(monkeypatch):
    started, run = [], sandbox.run
    monkeypatch.setattr(
        sandbox, "run", lambda box, command, **rest: started.append(command) or run(box, command, **rest)
    )
    return started


def fix(repository, **options):
    return pipeline.fix(repository, "main", "bump", Options(scope=str(repository), **options))


def verify(repository, patch):
    return pipeline.verify(repository, "main", "bump", Options(scope=str(repository)), patch)


def rebase(repository, files):
    git(repository, "switch", "-q", "main")
    commit(repository, files)
    git(repository, "rebase", "main", "bump")


def is_replayed(run):
    return "they stand" in run.events[-1].message


def test_a_rebase_onto_an_edited_readme_runs_no_test(tmp_path):
    library = {"acme/__init__.py": GREET}
    first = fix(bump_repository(tmp_path, old=library, new=library, files=PROJECT))
    rebase(tmp_path, {"README.md": "Two"})
    again = fix(tmp_path)
    assert (again.verdict, again.logs) == ("harmless", first.logs)
    assert "UserWarning" in first.logs[0].excerpt


def test_a_repair_stands_until_something_that_it_saw_changes(tmp_path, sandboxes):
    first = fix(bump_repository(tmp_path, old={"acme/__init__.py": GREET}, new=MOVED, files=PROJECT))
    assert first.verdict == "verified" and sandboxes

    sandboxes.clear()
    rebase(tmp_path, {"NOTES.md": "Two"})
    again = fix(tmp_path)
    assert is_replayed(again) and not sandboxes
    assert again.model_dump(include=SAME_FOR_A_REBASE) == first.model_dump(include=SAME_FOR_A_REBASE)
    assert not is_replayed(fix(tmp_path, hint="Try again"))

    rebase(tmp_path, {"greeting.json": '"bye"'})
    assert fix(tmp_path).verdict != "verified"


def test_a_proof_is_never_replayed_for_another_patch(tmp_path):
    bump_repository(tmp_path, old={"acme/__init__.py": GREET}, new=MOVED, files=PROJECT)
    patch = fix(tmp_path).patch.encode()
    assert verify(tmp_path, patch).verdict == "verified"
    assert verify(tmp_path, patch.replace(b"words", b"wards")).verdict == "broken"
    assert verify(tmp_path, b"").verdict == "broken"


def test_our_own_fix_is_not_proved_twice_but_any_other_head_is(tmp_path, sandboxes):
    first = fix(bump_repository(tmp_path, old={"acme/__init__.py": GREET}, new=MOVED, files=PROJECT))
    commit(tmp_path, {"app.py": PROJECT["app.py"].replace("acme", "acme.words")})
    sandboxes.clear()
    again = verify(tmp_path, b"")
    assert (again.verdict, again.patch, again.sites, sandboxes) == ("verified", "", first.sites, [])
    assert again.head == git(tmp_path, "rev-parse", "bump")
    commit(tmp_path, {"greeting.json": '"bye"'})
    assert verify(tmp_path, b"").verdict == "broken"
