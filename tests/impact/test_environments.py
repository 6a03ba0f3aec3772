"""Breaks that come from what is installed around the library, and libraries that resist the probe."""

import pytest

from tests.impact.library import NEW, OLD, lines
from tests.kit import bump_repository, commit, open_job, requirements, wheel
from worker.impact import scan
from worker.install.pythons import available_pythons
from worker.run import CannotVerify


def scanned(repository):
    with open_job(repository) as job:
        return scan(job, job.new)


def test_other_packages_that_the_bump_breaks_or_takes_away(tmp_path):
    wheels = (
        wheel("acme", "1.0", {"space/acme/__init__.py": "def gone(): ..."}, requires=["helper"])
        | wheel("acme", "2.0", {"space/acme/__init__.py": ""})
        | wheel("helper", "1.0", {"aid.py": ""})
        | wheel("plugin", "1.0", {"plugin.py": "from space.acme import gone"}, requires=["acme"])
        | wheel("borrower", "1.0", {"borrower.py": "import aid"})
        | wheel("neighbour", "1.0", {"space/neighbour.py": ""})
    )
    code = "import aid\nimport plugin\nfrom space import acme, neighbour\nacme.gone()\nimport borrower"
    others = "plugin==1.0", "neighbour==1.0", "borrower==1.0"
    commit(tmp_path, wheels | requirements("acme==1.0", *others) | {"app.py": code})
    commit(tmp_path, requirements("acme==2.0", *others), branch="bump")
    assert [(each.line, each.kind, each.package, each.blocking) for each in scanned(tmp_path)] == [
        (1, "module", "helper", True),
        (2, "raises", "acme", True),
        (4, "name", "acme", True),
        (5, "raises", "helper", True),
    ]


def test_a_module_that_kills_the_interpreter_hides_no_other(tmp_path):
    old = {"acme/__init__.py": "def gone(): ...", "acme/fatal.py": ""}
    new = {"acme/__init__.py": "print('{}')", "acme/fatal.py": "import os\nos._exit(0)"}
    files = {"app.py": "import acme.fatal\nacme.gone()"}
    assert lines(scanned(bump_repository(tmp_path, old=old, new=new, files=files)), "app.py", blocking=True) == {1, 2}


def test_a_probe_that_cannot_start_is_never_read_as_nothing_found(tmp_path):
    new = {"acme.py": "", "acme.pth": "import os; os._exit(0)"}
    with pytest.raises(CannotVerify, match="probe"):
        scanned(bump_repository(tmp_path, old={"acme.py": ""}, new=new, files={"app.py": "import acme"}))


@pytest.mark.parametrize(("python", "syntax"), [("3.8", "pass"), ("3.13", "type Pair[T] = tuple[T, T]")])
def test_other_pythons(tmp_path, python, syntax):
    if python not in available_pythons():
        pytest.skip(f"Python {python} is not installed")
    code = f"import acme\n{syntax}\nacme.Client().messages.send('hello', heat=1)\nacme.reply().body\nacme.kept()"
    new = {path: text.replace("Text | Image", "Text") for path, text in NEW.items()}
    files = {"app.py": code, ".github/greenbump.toml": f'[recipe]\npython = "{python}"'}
    assert lines(scanned(bump_repository(tmp_path, old=OLD, new=new, files=files)), "app.py", blocking=True) == {3, 4}
