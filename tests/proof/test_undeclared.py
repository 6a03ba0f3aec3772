"""A fix may import only what the project has outside its tests."""

import pytest

from tests.kit import bump_repository, commit, git, open_job, requirements, wheel
from worker import pipeline
from worker.job import Options
from worker.proof import prove

OLD = {"acme.py": "def tidy(name):\n    return name.lower()\n"}
NEW = {"acme.py": ""}
APP = "from acme import tidy\n\n\ndef key(name):\n    return tidy(name)\n"
FILES = {"app.py": APP, "test_app.py": "import app\n\ndef test_key():\n    assert app.key('A') == 'a'\n"}
PLAYBOOK = '''
package = "acme"
sources = ["https://docs.example/acme"]
releases = { "1.0" = [], "2.0" = [] }

[[rule]]
says = "`tidy` moved to a package of its own."
cite = "#tidy"
breaks = "2.0"
adds = "tidying"
names = { "acme.tidy" = "tidying:tidy" }
example = """
-from acme import tidy
+from tidying import tidy
"""
'''


def repository_with(folder, files):
    helpers = wheel("tidying", "1.0", {"tidying.py": OLD["acme.py"]}) | wheel("tool", "1.0", {}, requires=["tidying"])
    return bump_repository(folder / "shop", old=OLD, new=NEW, files=FILES | helpers | files)


@pytest.mark.parametrize(
    ("listed_in", "verdict"), [("requirements-dev.txt", "needs-review"), ("requirements.txt", "verified")]
)
def test_a_package_that_comes_with_another_counts_where_that_one_does(tmp_path, listed_in, verdict):
    repository = repository_with(tmp_path, {"requirements-dev.txt": "-r requirements.txt\ntool==1.0\n"})
    if listed_in == "requirements.txt":
        git(repository, "switch", "-q", "main")
        commit(repository, requirements("acme==1.0", "tool==1.0"))
        git(repository, "branch", "-qD", "bump")
        commit(repository, requirements("acme==2.0", "tool==1.0"), branch="bump")
    with open_job(repository) as job:
        proof = prove(job, job.head.with_changes({"app.py": APP.replace("acme", "tidying").encode()}))
    assert proof.verdict == verdict
    assert ("`tidying`, which the project requires for development" in proof.reason) == (verdict != "verified")


@pytest.mark.parametrize(("tools", "added"), [("tool==1.0", "+tidying==1.0"), ("tidying==1.0", "+tidying>=1.0")])
def test_a_playbook_requires_the_package_that_only_the_tests_had(tmp_path, monkeypatch, tools, added):
    (tmp_path / "playbooks").mkdir()
    (tmp_path / "playbooks/acme.toml").write_text(PLAYBOOK)
    monkeypatch.setenv("GREENBUMP_PLAYBOOKS", str(tmp_path / "playbooks"))
    repository = repository_with(tmp_path, {"requirements-dev.txt": f"-r requirements.txt\n{tools}\n"})
    run = pipeline.fix(repository, "main", "bump", Options(use_model=False))
    assert run.verdict == "verified", run.reason
    assert "+++ b/requirements.txt" in run.patch
    assert added in run.patch
