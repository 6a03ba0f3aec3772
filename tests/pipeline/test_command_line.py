import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.kit import bump_repository, commit, git

ROOT = Path(__file__).parents[2]
GREENBUMP = Path(sys.executable).parent / "greenbump"
BODY = '(name):\n    """Greets someone by name."""\n    return f"hello {name}"\n'
APP = {
    "app.py": "import acme\n\n\ndef run():\n    return acme.greet('you')\n",
    "test_app.py": "import app\n\n\ndef test_run():\n    assert app.run() == 'hello you'\n",
    "config.py": "raise SystemExit('the project\\'s config.py was imported')",
    "worker.py": "raise SystemExit('the project\\'s worker.py was imported')",
}
REFS = ("--base", "main", "--head", "bump")


@pytest.fixture
def repository(tmp_path):
    old, new = {"acme.py": f"def greet{BODY}"}, {"acme.py": f"def welcome{BODY}"}
    return bump_repository(tmp_path / "shop", old=old, new=new, files=APP)


def greenbump(folder, *arguments, program=GREENBUMP):
    env = os.environ | {"PYTHONPATH": "."}
    return subprocess.run([program, *arguments], cwd=folder, env=env, capture_output=True, text=True)


def test_fix_leaves_the_folder_alone_and_its_patch_verifies(repository, tmp_path):
    done = greenbump(repository, "fix", ".", *REFS, "--json", "--html", tmp_path / "run.html")
    run = json.loads(done.stdout)
    assert (done.returncode, run["schema"], run["verdict"]) == (0, 1, "verified")
    assert "Installing" in done.stderr
    assert "welcome" in (tmp_path / "run.html").read_text()
    assert git(repository, "status", "--porcelain") == ""
    (tmp_path / "fix.patch").write_text(run["patch"])
    assert greenbump(repository, "verify", ".", *REFS).returncode == 1
    assert greenbump(repository, "verify", ".", *REFS, "--patch", tmp_path / "fix.patch").returncode == 0


def test_apply_writes_only_onto_the_head(repository):
    git(repository, "switch", "-q", "main")
    refused = greenbump(repository, "fix", ".", *REFS, "--apply")
    assert (refused.returncode, git(repository, "status", "--porcelain")) == (2, "")
    assert "not checked out" in refused.stderr
    git(repository, "switch", "-q", "bump")
    assert greenbump(repository, "fix", ".", *REFS, "--apply").returncode == 0
    assert "acme.welcome" in (repository / "app.py").read_text()


def test_making_the_bump_in_a_folder_that_is_no_git_root(repository, tmp_path):
    git(repository, "switch", "-q", "main")
    shutil.rmtree(repository / ".git")
    commit(tmp_path, {})
    assert greenbump(tmp_path, "fix", "shop", "acme==2.0", "--apply").returncode == 0
    assert git(tmp_path, "diff", "--name-only").split() == ["shop/app.py", "shop/requirements.txt"]


def test_bumps_prints_two_keys(repository):
    bump = {"name": "acme", "old": "1.0", "new": "2.0", "project": "."}
    assert json.loads(greenbump(repository, "bumps", ".", *REFS, "--json").stdout) == {"schema": 1, "bumps": [bump]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("fix", "."), "either both"),
        (("fix", ".", "acme>=2"), "NAME==VERSION"),
        (("fix", ".", "--base", "main", "--head", "nowhere"), "Cannot find the commit `nowhere`"),
        (("fix", ".", *REFS, "--html", "nowhere/run.html"), "nowhere is not a folder"),
        (("verify", ".", *REFS, "--patch", "app.py"), "does not apply"),
    ],
)
def test_bad_usage_is_named(repository, arguments, message):
    done = greenbump(repository, *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_it_works_installed_outside_the_checkout(repository, tmp_path, origin):
    def uv(*arguments):
        subprocess.run([find_uv_bin(), "-q", *arguments], cwd=tmp_path, check=True)

    source = tmp_path / "source"
    listed = git(ROOT, "ls-files", "--cached", "--others", "--exclude-standard").splitlines()
    commit(source, {path: (ROOT / path).read_bytes() for path in listed if (ROOT / path).is_file()})
    if origin == "wheel":
        uv("build", "--wheel", "--out-dir", "dist", source)
    target = next(tmp_path.glob("dist/*.whl")) if origin == "wheel" else f"git+{source.as_uri()}"
    uv("venv", "--python", sys.executable, "venv")
    uv("pip", "install", "--python", "venv", "--constraints", ROOT / "requirements.lock", target)
    done = greenbump(repository, "fix", ".", *REFS, "--json", program=tmp_path / "venv/bin/greenbump")
    assert json.loads(done.stdout)["verdict"] == "verified", done.stderr


def test_a_home_that_cannot_be_made_is_named(repository, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("GREENBUMP_HOME", "~/file/home")
    done = greenbump(repository, "fix", ".", *REFS, "--json")
    assert done.returncode == 2
    assert f"Cannot write in {tmp_path}/file/home" in done.stderr


def test_a_failure_of_our_own_is_unverified(repository, tmp_path, monkeypatch):
    (tmp_path / "runs").touch()
    monkeypatch.setenv("GREENBUMP_HOME", str(tmp_path))
    done = greenbump(repository, "fix", ".", *REFS, "--json")
    assert done.returncode == 3
    assert "FileExistsError" in json.loads(done.stdout)["reason"]


def test_a_command_clears_out_what_was_long_unused(repository, tmp_path, monkeypatch):
    stale = tmp_path / "home/cache/area/reports/entry"
    stale.mkdir(parents=True)
    os.utime(stale, (0, 0))
    monkeypatch.setenv("GREENBUMP_HOME", str(tmp_path / "home"))
    assert greenbump(repository, "fix", ".", "--base", "main", "--head", "main").returncode == 0
    assert not stale.exists()
