import pytest

from tests.kit import bump_repository
from worker import pipeline
from worker.job import Options

GREET = "def greet():\n    return 'hello'\n"
APP = "from acme import greet\n\n\ndef run():\n    return greet()\n"
TEST = "import app\n\ndef test_run():\n    assert app.run() == 'hello'\n"


@pytest.mark.parametrize(("requires", "is_told"), [("'acme>=1'", True), ("", False)])
def test_a_package_that_still_allows_the_old_release_is_told(tmp_path, requires, is_told):
    manifest = f"[project]\nname = 'app'\nversion = '1'\ndependencies = [{requires}]\n"
    manifest += "[tool.setuptools]\npy-modules = ['app']"
    files = {"pyproject.toml": manifest, "app.py": APP, "test_app.py": TEST}
    moved = {"acme/__init__.py": "", "acme/words.py": GREET}
    repository = bump_repository(tmp_path, old={"acme/__init__.py": GREET}, new=moved, files=files)
    run = pipeline.fix(repository, "main", "bump", Options(use_model=False))
    told = "The project requires `acme>=1`, which still allows 1.0. The fix is proved on 2.0 only."
    assert run.verdict == "verified"
    assert [notice.text for notice in run.notices if "still allows" in notice.text] == [told] * is_told
