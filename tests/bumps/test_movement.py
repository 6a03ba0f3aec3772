"""What counts as a bump, beyond the stored cases."""

import pytest

from tests.files import MemoryFiles
from worker.bumps import may_declare_dependencies, read_bumps
from worker.run import CannotVerify

PROJECT = '[project]\nname = "shop"\nversion = "1"\n'
UV_LOCK = """
    version = 1
    requires-python = ">=3.11"
    [[package]]
    name = "shop"
    version = "1"
    source = { virtual = "." }
    dependencies = [{ name = "acme" }, { name = "winonly", marker = "sys_platform == 'win32'" }]
    [[package]]
    name = "acme"
    version = "1.0"
    source = { registry = "https://index.example/simple" }
    wheels = [{ url = "https://index.example/acme-1.0-py3-none-any.whl" }]
    [[package]]
    name = "winonly"
    version = "0.4"
    source = { registry = "https://index.example/simple" }
"""
POETRY_FORKS = """
    [[package]]
    name = "acme"
    version = "1.0"
    python-versions = ">=3.8"
    [[package]]
    name = "acme"
    version = "3.0"
    python-versions = ">=3.12"
    [metadata]
    lock-version = "2.0"
"""


def moved(files, old, new, python="3.11"):
    """The bumps when `old` is replaced by `new` in every file."""
    base = MemoryFiles(files)
    head = MemoryFiles({path: content.replace(old.encode(), new.encode()) for path, content in base.items()})
    assert head != base
    return between(base, head, python)


def between(base, head, python="3.11"):
    return [(b.project, b.name, b.old, b.new) for b in read_bumps(MemoryFiles(base), MemoryFiles(head), python)]


DECLARATIONS = {
    "constraints": {"requirements.txt": "-c pins/all.cfg\nacme", "pins/all.cfg": "acme==1.0"},
    "include cycle": {"requirements.txt": "-r more.txt", "more.txt": "--requirement=requirements.txt\nacme==1.0"},
    "odd name": {"envs/prod.txt": "acme==1.0"},
    "docs folder": {"pyproject.toml": PROJECT, "docs/requirements.txt": "acme==1.0"},
    "included main file": {"requirements.txt": "-r conf/requirements.txt", "conf/requirements.txt": "acme==1.0"},
    "arbitrary equality": {"requirements.txt": "acme===1.0"},
    "latin-1 comment": {"requirements.txt": b"# caf\xe9\nacme==1.0"},
    "vendored wheel": {"requirements.txt": "./vendor/Acme-1.0-py3-none-any.whl"},
    "wheel address": {"requirements.txt": "acme @ https://files.example/acme-1.0-py3-none-any.whl#sha256=ab"},
    "extra": {"pyproject.toml": PROJECT + '[project.optional-dependencies]\nx = ["ACME (==1.0)"]'},
    "group": {"pyproject.toml": '[dependency-groups]\na = ["acme==1.0"]\nb = [{include-group = "a"}]'},
    "build": {"pyproject.toml": '[build-system]\nrequires = ["acme==1.0"]'},
    "uv override": {"pyproject.toml": PROJECT + '[tool.uv]\noverride-dependencies = ["acme==1.0"]'},
    "pdm": {
        "pyproject.toml": PROJECT + '[tool.pdm.dev-dependencies]\nt = ["-e file:///${PROJECT_ROOT}/x", "acme==1.0"]'
    },
    "hatch": {"pyproject.toml": PROJECT + '[tool.hatch.envs.test]\ndependencies = ["acme==1.0"]'},
    "dynamic": {
        "pyproject.toml": '[tool.setuptools.dynamic]\ndependencies = {file = "l/x.list"}',
        "l/x.list": "acme==1.0",
    },
    "poetry list": {
        "pyproject.toml": """
            [tool.poetry.dependencies]
            acme = [{version = "0.9", python = "<3.10"}, {version = "1.0", python = "^3.10"}]
        """
    },
    "pipfile": {"Pipfile": '[packages]\nacme = {version = "==1.0", sys_platform = "== \'linux\'"}'},
    "setup.cfg": {"setup.cfg": "[options]\ninstall_requires =\n    other # why\n    acme==1.0; os_name == 'posix'"},
    "setup.cfg on one line": {"setup.cfg": "[options]\ninstall_requires = other; acme==1.0"},
    "setup.py built up": {"setup.py": "V = '1.0'\nN = ['x']\nN += [f'acme=={V}']\nsetup(**dict(install_requires=N))"},
    "setup.py in a function": {"setup.py": "def main():\n    n = ['acme==1.0']\n    setup(extras_require={'a': n})"},
    "setup.py with a branch": {
        "setup.py": "n = []\nif unknown():\n    n.append('acme==1.0')\nsetup(install_requires=n)"
    },
    "setup.py with %": {"setup.py": "V = '1.0'\nsetup(install_requires=['acme==%s' % V])"},
    "setup.py with format": {"setup.py": "V = '1.0'\nsetup(install_requires=['acme=={}'.format(V)])"},
    "setup.py with a class": {
        "setup.py": "class About:\n    needs = ['acme==1.0']\nsetup(install_requires=About.needs)"
    },
    "setup.py with lines": {"setup.py": "setup(install_requires=[n for n in 'x\\nacme==1.0'.split() if n])"},
    "beside a range of older pip's": {"requirements.txt": "other>=3.*\nacme==1.0"},
    "setup under another name": {"setup.py": "from setuptools import setup as s\ns(install_requires=['acme==1.0'])"},
    "setup.cfg with old Mac line ends": {"setup.cfg": b"[options]\rinstall_requires =\r  acme==1.0\r"},
    "poetry extra": {"poetry.lock": '[[package]]\nname = "acme"\nversion = "1.0"\nmarkers = "extra==\'x\'"'},
    "version with a v": {"requirements.txt": "acme==v1.0"},
    "setup.py reading a file": {
        "setup.py": "setup(install_requires=open('l/x.txt').readlines())",
        "l/x.txt": "acme==1.0",
    },
    "pdm.lock": {
        "pdm.lock": """
            [metadata]
            [[package]]
            name = "acme"
            version = "1.0"
            [[package]]
            name = "acme"
            version = "1.0"
            extras = ["fast"]
            dependencies = ["acme==1.0", "old>=2.5.*"]
        """
    },
    "named pylock": {"pylock.dev.toml": '[[packages]]\nname = "acme"\nversion = "1.0"\nmarker = "\'dev\' in extras"'},
    "workspace": {
        "pyproject.toml": '[tool.uv.workspace]\nmembers = ["libs/*"]',
        "libs/shop/pyproject.toml": PROJECT + 'dependencies = ["acme==1.0"]',
    },
}


@pytest.mark.parametrize("files", DECLARATIONS.values(), ids=DECLARATIONS)
def test_a_pin_is_seen_wherever_it_is_declared(files):
    assert moved(files, "1.0", "2.0") == [(".", "acme", "1.0", "2.0")]


@pytest.mark.parametrize(
    ("files", "old", "new"),
    [
        ({"requirements.txt": "acme==1.0"}, "1.0", "1.0.0"),
        ({"requirements.txt": "my_lib==1.0"}, "my_lib", "My.Lib[fast]"),
        ({"requirements.txt": "acme==1.0 --hash=sha256:aa"}, ":aa", ":bb"),
        ({"pyproject.toml": '[tool.poetry.dependencies]\nacme = "^1.2"'}, "^1.2", ">=1.2,<2"),
        ({"setup.py": "setup(version='1.0', install_requires=read())"}, "1.0", "2.0"),
        ({"tests/fixtures/app/requirements.txt": "acme==1.0"}, "1.0", "2.0"),
        ({"chart/requirements.lock": "dependencies:\n- name: redis\n  version: 1.0"}, "1.0", "2.0"),
        ({"tests/expected.txt": "acme==1.0"}, "1.0", "2.0"),
        ({"docs/requirements.txt": "You need a computer with 1.0 GB."}, "1.0", "2.0"),
        (
            {"requirements.txt": "-e lib", "lib/pyproject.toml": '[project]\nname = "lib"\nversion = "1.0"'},
            "1.0",
            "2.0",
        ),
    ],
)
def test_these_edits_move_nothing(files, old, new):
    assert moved(files, old, new) == []


@pytest.mark.parametrize(
    "files",
    [
        {"requirements.txt": "git+https://git.example/acme.git@aaa"},
        {"requirements.txt": "-e git+ssh://git@git.example/x.git@aaa#egg=acme[fast]"},
        {"requirements.txt": "https://git.example/org/acme/archive/aaa.zip"},
        {"pyproject.toml": '[tool.poetry.dependencies]\nacme = {git = "git@git.example:x.git", rev = "aaa"}'},
        {"Pipfile.lock": '{"default": {"acme": {"git": "https://git.example/x.git", "ref": "aaa"}}}'},
    ],
)
def test_a_git_reference_that_moves_is_a_bump_with_no_version(files):
    assert moved(files, "aaa", "bbb") == [(".", "acme", None, None)]


def test_a_vendored_wheel_replaced_under_its_own_name_is_a_bump():
    wheel = "acme-1.0-py3-none-any.whl"
    assert moved({"requirements.txt": wheel, wheel: b"aaa"}, "aaa", "bbb") == [(".", "acme", "1.0", "1.0")]


def test_a_wheel_that_moves_under_an_unchanged_version_is_a_bump():
    assert moved({"uv.lock": UV_LOCK}, "acme-1.0-", "acme-2.0-") == [(".", "acme", "1.0", "1.0")]


def test_markers_are_answered_for_the_python_given_and_none_means_any():
    files = {"requirements.txt": "acme==1.0; python_version >= '3.13'"}
    bump = [(".", "acme", "1.0", "2.0")]
    assert [moved(files, "1.0", "2.0", python) for python in ("3.11", "3.13", None)] == [[], bump, bump]


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("sys.platform == 'win32'", False),
        ("not sys.platform.startswith('win')", True),
        ("os.name != 'nt'", True),
        ("sys.version_info < (3, 11)", False),
        ("sys.version_info > (3, 11)", True),
        ("sys.version_info[:2] > (3, 11)", False),
    ],
)
def test_a_branch_of_setup_py_is_answered_like_a_marker(condition, holds):
    code = f"if {condition}:\n    n = ['yes==1.0']\nelse:\n    n = ['no==1.0']\nsetup(install_requires=n)"
    taken, other = ("yes", "no") if holds else ("no", "yes")
    assert moved({"setup.py": code}, "1.0", "2.0") == [(".", taken, "1.0", "2.0")]
    assert moved({"setup.py": code}, f"{other}==1.0", f"{other}==2.0") == []


def test_a_marker_that_switches_the_version_is_a_bump():
    files = {"requirements.txt": "acme==1.0; python_version < '3.12'\nacme==2.0; python_version >= '3.12'"}
    assert moved(files, "3.12", "3.10", None) == [(".", "acme", "1.0", "2.0")]


def test_a_locked_package_for_another_platform_counts_only_when_any_will_do():
    assert moved({"uv.lock": UV_LOCK}, "0.4", "0.5") == []
    assert moved({"uv.lock": UV_LOCK}, "0.4", "0.5", None) == [(".", "winonly", "0.4", "0.5")]


def test_an_older_poetry_lock_with_two_versions_gives_the_one_for_this_python():
    files = {"poetry.lock": POETRY_FORKS, "pyproject.toml": '[tool.poetry.dependencies]\nacme = "*"'}
    assert moved(files, '"1.0"', '"1.5"') == [(".", "acme", "1.0", "1.5")]
    assert moved(files, '"1.0"', '"1.5"', "3.12") == []


def test_an_export_is_outranked_by_its_lock_and_another_environment_is_not():
    export = {"uv.lock": UV_LOCK, "requirements.txt": "# uv export\nacme==0.9"}
    assert moved(export, "0.9", "2.0") == [(".", "acme", "1.0", "1.0")]
    assert moved(export, "0.9", "1.0") == []
    assert moved({"uv.lock": UV_LOCK, "docs/requirements.txt": "acme==0.9"}, "0.9", "2.0") == [
        (".", "acme", "0.9", "2.0")
    ]


def test_a_pylock_beside_another_lock_is_its_export():
    files = {"uv.lock": UV_LOCK, "pylock.toml": '[[packages]]\nname = "acme"\nversion = "0.9"'}
    assert moved(files, "0.9", "1.0") == []


def test_a_package_that_moves_in_one_pipenv_category_of_two_is_a_bump():
    lock = '{"default": {"acme": {"version": "==1.0"}}, "develop": {"acme": {"version":"==1.0"}}}'
    assert moved({"Pipfile.lock": lock}, ' "==1.0', ' "==2.0') == [(".", "acme", "1.0", "2.0")]


def test_a_service_is_a_project_whatever_it_is_called():
    files = {"services/api/requirements.txt": "other==3", "services/docs/requirements.txt": "acme==1.0"}
    assert moved(files, "1.0", "2.0") == [("services/docs", "acme", "1.0", "2.0")]


def test_a_bare_name_is_seen_among_extras_that_are_summed():
    code = "extras = {'a': ['acme']}\nextras['all'] = sum(extras.values(), [])\nsetup(extras_require=extras)"
    assert moved({"setup.py": code}, "acme", "acme>=2") == [(".", "acme", None, None)]


def test_pip_tools_output_outranks_its_input():
    files = {"requirements.in": "acme == 1.0", "requirements.txt": "acme==1.0"}
    assert moved(files, " 1.0", " 2.0") == [(".", "acme", "1.0", "1.0")]


def test_a_shared_file_moves_in_every_project_that_includes_it():
    files = {f"{name}/requirements.txt": "-c ../constraints.txt" for name in "ab"} | {"constraints.txt": "acme==1.0"}
    assert moved(files, "1.0", "2.0") == [("a", "acme", "1.0", "2.0"), ("b", "acme", "1.0", "2.0")]


def test_a_bump_survives_a_change_of_tool_and_a_second_mention_is_none():
    old = {"requirements.txt": "acme==0.9"}
    assert between(old, {"uv.lock": UV_LOCK}) == [(".", "acme", "0.9", "1.0")]
    assert between(old, old | {"requirements-docs.txt": "acme>=0.5"}) == []


@pytest.mark.parametrize(
    ("path", "good", "bad", "line"),
    [
        ("requirements.txt", "acme==1.0", "x==1\n<<<<<<< HEAD\nacme==2.0", 2),
        ("requirements.txt", "acme==1.0", "x==1 \\\n  --hash=sha256:aa\nacme=2.0", 3),
        ("requirements.txt", "acme==1.0", "acme==1.0\n-r gone.txt", 2),
        ("requirements.txt", "acme==1.0", "acme==1.0\n".encode("utf-16") + b"x", 2),
        ("prod.txt", "acme==1.0", "=======\nacme==2.0", 1),
        ("pyproject.toml", PROJECT, PROJECT + 'dependencies = [\n"acme=>2"]', 5),
        ("pyproject.toml", PROJECT, PROJECT + 'dependencies = "acme"', 4),
        ("pyproject.toml", PROJECT, PROJECT + "version = ", 4),
        ("pyproject.toml", PROJECT, '[tool.poetry.dependencies]\nx = "*"\nacme = "two"', 3),
        ("pyproject.toml", PROJECT, '[dependency-groups]\na = [{include-group = "a"}]', 2),
        ("setup.py", "setup()", "x = 1\nsetup(", 2),
        ("setup.cfg", "[options]", "[options]\ninstall_requires =\nacme", 3),
        ("pyproject.toml", PROJECT, '[tool.poetry.dependencies]\nx="*"\n"acme"="two"', 3),
        ("pdm.lock", "[metadata]", '[[package]]\nname="acme"\nversion=""', 2),
        ("pylock.toml", 'lock-version = "1"', '[[packages]]\nname = ""\nversion = "2"', 2),
        ("uv.lock", UV_LOCK, "", 1),
        ("poetry.lock", POETRY_FORKS, '[metadata]\n[[package]]\nname = "acme"', 3),
        ("Pipfile.lock", '{"default": {}}', '{\n"default": {,}}', 2),
    ],
)
def test_a_file_that_cannot_be_read_is_named_with_its_line(path, good, bad, line):
    with pytest.raises(CannotVerify, match=rf"Cannot read {path}, line {line}:"):
        between({path: good}, {path: bad})


def test_a_password_in_an_unreadable_line_is_not_repeated():
    with pytest.raises(CannotVerify) as refusal:
        moved({"requirements.txt": "-i https://me:hunter2@index.example"}, "-i", "--idx")
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("folder", "code", "project"),
    [
        ("requirements-service", "requirements-service/app.py", "requirements-service"),
        ("requirements-dev", "app.py", "."),
        ("requirements", "requirements/compile.py", "."),
    ],
)
def test_a_folder_that_is_only_named_like_requirements_is_a_project(folder, code, project):
    files = {f"{folder}/requirements.txt": "acme==1.0", code: ""}
    assert moved(files, "1.0", "2.0") == [(project, "acme", "1.0", "2.0")]


def test_an_unreadable_file_that_did_not_change_stops_nothing():
    files = {"requirements.txt": "acme==1.0", "requirements-old.txt": "x==3\n???"}
    assert moved(files, "1.0", "2.0") == [(".", "acme", "1.0", "2.0")]


@pytest.mark.parametrize(
    ("path", "content"),
    [
        ("setup.py", "setup(install_requires=[pinned('acme', '1.0')])"),
        ("requirements.txt", "-c https://files.example/constraints-1.0.txt"),
        ("environment.yml", "dependencies:\n  - acme=1.0"),
    ],
)
def test_a_change_that_we_cannot_see_into_is_never_no_bump(path, content):
    with pytest.raises(CannotVerify, match=rf"{path}, line \d"):
        moved({path: content}, "1.0", "2.0")


def test_code_and_other_ecosystems_cannot_declare_dependencies():
    others = ["app/constraints.py", "README.md", "package.json", "yarn.lock", "Dockerfile", ".github/workflows/ci.yml"]
    assert not any(map(may_declare_dependencies, others))
    assert all(map(may_declare_dependencies, ["a/b.txt", "requirements/base", "requirements-dev.lock", "w/a-1.whl"]))
