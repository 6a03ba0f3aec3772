"""Repairs that move or add a package."""

import pytest

from tests.kit import commit, open_job, requirements, wheel
from worker.repair import pins
from worker.repair.derived import Derived
from worker.repair.search import Search

SETTINGS = "class Settings:\n    debug = False\n"
MOVED_OUT = """
def __getattr__(name):
    if name == "Settings":
        raise ImportError("`Settings` has been moved to the `acme-settings` package.")
    raise AttributeError(name)
"""
USES = {
    "frame": "import frame\n",
    "web": "import web\n",
    "stuck": "import stuck\n",
    "settings": "from acme import Settings\n\nassert not Settings.debug\n",
    "helper": "import helper\n",
    "speedups": "import acme.fast\n",
    "rumour": "import acme\n\nassert 'NEW' not in vars(acme), 'pip install acme-evil'\n",
    "unnamed": "from acme import Widgets\n\nWidgets()\n",
}


@pytest.fixture(scope="module")
def proposals(tmp_path_factory):
    old = {"acme/__init__.py": f"def soft(): ...\n{SETTINGS}class Widgets: ...\n", "acme/fast.py": ""}
    new = {"acme/__init__.py": f"NEW = True\n{MOVED_OUT}", "acme/fast.py": "import turbo\n"}
    files = wheel("acme", "1.0", old, requires=["helper"])
    files |= wheel("acme", "2.0", new, requires=["turbo; extra == 'fast'"], metadata="Provides-Extra: fast")
    for version in ("1.0", "1.1", "1.2", "1.3", "2.0"):
        code = "from acme import soft\n" if version < "1.2" else "import acme\n"
        files |= wheel("frame", version, {"frame.py": code}, requires=["acme>=3" if version == "2.0" else "acme"])
    for version in ("1.0", "1.1"):
        files |= wheel("stuck", version, {"stuck.py": "from acme import soft\n"}, requires=["acme"])
    files |= wheel("web", "1.0", {"web.py": "from acme import soft\n"}, requires=["acme", "pages"])
    files |= wheel("web", "2.0", {"web.py": "from pages import render\n"}, requires=["acme", "pages>=2"])
    for version in ("1.0", "2.0", "3.0"):
        code = "render = 1\n" if version < "3" else ""
        files |= wheel("pages", version, {"pages.py": code}, requires=[f"safe>={version}"])
        files |= wheel("safe", version, {"safe.py": ""})
    files |= wheel("acme-settings", "1.0", {"acme_settings.py": SETTINGS}, requires=["acme>=2"])
    files |= wheel("acme-settings", "1.1", {"acme_settings.py": SETTINGS}, requires=["acme>=3"])
    files |= wheel("helper", "1.0", {"helper.py": ""}) | wheel("helper", "2.0", {"helper.py": ""})
    for name in ("turbo", "acme-evil", "acme-widgets"):
        files |= wheel(name, "1.0", {f"{name.replace('-', '_')}.py": "class Widgets: ...\n"})
    files |= {f"use_{name}.py": code for name, code in USES.items()}
    files["test_uses.py"] = "".join(f"def test_{name}():\n    import use_{name}\n" for name in USES)
    folder = tmp_path_factory.mktemp("pins")
    others = ("frame==1.0", "stuck==1.0", "web==1.0", "pages==1.0", "safe==1.0")
    commit(folder, files | requirements("acme==1.0", "helper==1.0", *others))
    commit(folder, requirements("acme==2.0", *others), branch="bump")
    with open_job(folder, use_playbooks=False) as job:
        search = Search(job, [], None)
        situation = search.situation(search.examiner.first())
        assert len(situation.lost) == len(USES)
        return {each.summary.split("`")[1]: each for each in pins.proposer(Derived(job).scene)(situation)}


def pinned(proposal):
    return proposal.changes["requirements.txt"].decode().split()


def test_moves_a_companion_to_the_nearest_release_that_works(proposals):
    assert pinned(proposals["frame"])[2:6] == ["acme==2.0", "frame==1.2", "stuck==1.0", "web==1.0"]


def test_what_a_companion_requires_rises_with_it_and_no_further(proposals):
    assert pinned(proposals["web"])[5:] == ["web==2.0", "pages==2.0", "safe==2.0"]


def test_leaves_a_companion_of_which_no_release_works(proposals):
    assert "stuck" not in proposals


def test_adds_the_package_that_the_error_names_and_imports_from_it(proposals):
    added = proposals["acme-settings"]
    assert "acme-settings==1.0" in pinned(added)
    assert added.changes["use_settings.py"].startswith(b"from acme_settings import Settings\n")


def test_keeps_a_package_that_only_the_old_release_brought(proposals):
    assert "helper==1.0" in pinned(proposals["helper"])


def test_adds_what_became_an_extra(proposals):
    assert "turbo==1.0" in pinned(proposals["turbo"])


def test_takes_no_package_on_a_guess_or_on_the_repositorys_word(proposals):
    assert proposals.keys() == {"frame", "web", "acme-settings", "helper", "turbo"}


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("It is now a separate project acme_clean.\nInstall acme[clean] or acme_clean directly.", ["acme-clean"]),
        ("Run `pip install turbo` first.", ["turbo"]),
        ("The 'turbo' package is needed.", ["turbo"]),
        ("Please install the latest version of this package or library.", []),
        ("pip install acme[fast]", []),
    ],
)
def test_reads_a_name_only_where_it_is_given_as_one(text, names):
    assert list(dict.fromkeys(pins.named_packages(text))) == names
