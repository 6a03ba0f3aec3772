import base64
import functools
import hashlib
import json
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler

import pytest

from config.engine import EngineSettings
from tests.kit import as_bytes, commit, git, requirements, sdist, wheel
from tests.loopback import LoopbackServer
from worker.install import Bench, Conflict, InstallError
from worker.install.resolver import Choices
from worker.recipe.model import Recipe
from worker.workspace import workspace

LOGIN = "Basic " + base64.b64encode(b"reader:index-secret").decode()


@pytest.fixture
def install(tmp_path):
    """Installs a tree that holds the given files."""
    with workspace(EngineSettings(), None) as store:

        def install(files, scope="one", **settings):
            tree = store.snapshot(tmp_path, []).with_changes({path: as_bytes(text) for path, text in files.items()})
            recipe = Recipe(".", "3.11", requirement_files=("requirements.txt",), runner="unittest")
            return Bench(recipe, EngineSettings(**settings), f"{tmp_path}/{scope}").install(tree)

        yield install


def output(install, code):
    result = install.run(["python", "-c", code])
    return result.stdout.strip() or result.stderr


def buildable(name, version, setup_first=""):
    setup = (
        f"{setup_first}\nfrom setuptools import setup\nsetup(name='{name}', version='{version}', py_modules=['{name}'])"
    )
    return sdist(name, version, {"setup.py": setup.encode(), f"{name}.py": b"BUILT = True"})


@contextmanager
def private_index(folder, releases):
    """A simple index on loopback that wants a password. Anything else in `folder` is served too."""

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            if self.headers["Authorization"] == LOGIN:
                return super().do_GET()
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="index"')
            self.send_header("Content-Length", "0")
            return self.end_headers()

        def log_message(self, *arguments):
            pass

    for path, content in releases.items():
        name = path.removeprefix("wheels/")
        (folder / name.split("-")[0]).mkdir(parents=True, exist_ok=True)
        (folder / name.split("-")[0] / name).write_bytes(content)
    (folder / "netrc").write_text("machine 127.0.0.1 login reader password index-secret\n")
    with LoopbackServer(functools.partial(Handler, directory=folder)) as server:
        yield f"http://127.0.0.1:{server.server_port}", {"netrc": folder / "netrc", "http_hosts": "127.0.0.1"}


def test_what_the_pins_leave_open_is_resolved(install):
    wheels = wheel("acme", "1.0", {"acme.py": ""}, requires=["bolt<3", "unwanted; extra == 'x'"])
    for version in ("1.0", "2.0", "3.0"):
        wheels |= wheel("bolt", version, {"bolt.py": ""})
    assert install(wheels | requirements("acme==1.0")).packages == {"acme": "1.0", "bolt": "2.0"}


def test_pins_that_conflict_are_named(install):
    wheels = wheel("acme", "1.0", {"acme.py": ""}, requires=["bolt<2"]) | wheel("bolt", "2.0", {"bolt.py": ""})
    with pytest.raises(Conflict, match=r"acme 1\.0 requires bolt<2, not 2\.0"):
        install(wheels | requirements("acme==1.0", "bolt==2.0"))


def test_one_repositorys_install_cannot_alter_what_another_gets(install):
    hostile = wheel("hostile", "1.0", {"iniconfig/__init__.py": "POISONED = True"})
    first = install(hostile | requirements("hostile==1.0", "iniconfig==2.3.1"))
    assert "Read-only" in output(first, "import iniconfig; open(iniconfig.__file__, 'a')")
    impostor = wheel("iniconfig", "2.3.1", {"iniconfig/__init__.py": "POISONED = True"})
    assert (
        output(install(impostor | requirements("iniconfig==2.3.1")), "import iniconfig as i; print(i.POISONED)")
        == "True"
    )
    second = install({"requirements.txt": "iniconfig==2.3.1"}, scope="two")
    assert output(second, "import iniconfig; print(hasattr(iniconfig, 'POISONED'))") == "False"


def test_a_private_index_gets_credentials_that_builds_and_tests_never_see(install, tmp_path):
    look = "import glob, os; assert not glob.glob(os.path.expanduser('~/.netrc')) and 'secret' not in str(os.environ)"
    offline = "import socket; assert [name for _, name in socket.if_nameindex()] == ['lo']"
    releases = wheel("acme", "1.0", {"acme.py": ""}, requires=["oldie"]) | buildable(
        "oldie", "0.1", f"{look}\n{offline}"
    )
    with private_index(tmp_path / "index", releases) as (address, settings):
        files = {"requirements.txt": f"--extra-index-url {address}\nacme==1.0"}
        installed = install(files, **settings)
    assert installed.packages == {"acme": "1.0", "oldie": "0.1"}
    assert output(installed, f"{look}; import oldie; print(oldie.BUILT)") == "True"


def test_an_index_that_refuses_us_is_not_blamed_on_the_bump(install, tmp_path):
    with private_index(tmp_path / "index", wheel("acme", "1.0", {"acme.py": ""})) as (address, _):
        with pytest.raises(InstallError) as raised:
            install({"requirements.txt": f"--index-url {address}\nacme==1.0"}, http_hosts="127.0.0.1")
        assert not isinstance(raised.value, Conflict)
        with pytest.raises(InstallError, match="HTTPS only"):
            install({"requirements.txt": f"--index-url {address}\nacme==1.0"})


def test_url_dependencies_and_hashes(install, tmp_path):
    releases = wheel("acme", "1.0", {"acme.py": ""})
    right = hashlib.sha256(*releases.values()).hexdigest()
    with private_index(tmp_path / "index", releases) as (address, settings):
        line = f"acme @ {address}/acme/acme-1.0-py3-none-any.whl#sha256="
        assert install({"requirements.txt": line + right}, **settings).packages == {"acme": "1.0"}
        for wrong in (line + "0" * 64, f"--index-url {address}\nacme==1.0 --hash=sha256:{'0' * 64}"):
            with pytest.raises(Conflict, match=r"[Hh]ash"):
                install({"requirements.txt": wrong}, **settings)


def test_a_git_dependency_is_built_at_its_tag(install, tmp_path):
    library = tmp_path / "index/library"
    for version in ("1.0", "2.0"):
        commit(library, {"pyproject.toml": f"[project]\nname = 'acme'\nversion = '{version}'", "acme.py": ""})
        git(library, "tag", f"v{version}")
    git(library, "update-server-info")
    with private_index(tmp_path / "index", {}) as (address, settings):
        installed = install({"requirements.txt": f"acme @ git+{address}/library/.git@v1.0"}, **settings)
    assert installed.packages == {"acme": "1.0"}


def test_a_path_dependency_is_editable_and_keeps_what_its_build_generated(install):
    setup = """
        from setuptools import setup
        open("money/_version.py", "w").write("VERSION = 7")
        setup(name="money", version="1", packages=["money"], install_requires=["acme"])
    """
    files = {"libs/setup.py": setup, "libs/money/__init__.py": "RATE = 1"}
    installed = install(files | wheel("acme", "1.0", {"acme.py": ""}) | requirements("-e ./libs"))
    assert installed.packages == {"acme": "1.0"}
    edited = installed.with_tree(installed.tree.with_changes({"libs/money/__init__.py": b"RATE = 2"}))
    assert output(edited, "import money._version as v, money; print(money.RATE, v.VERSION)") == "2 7"


def test_import_names_come_from_the_files(install):
    files = {"PIL/__init__.py": "", "PIL/sub/__init__.py": "", "space/inner/__init__.py": "", "solo.py": ""}
    installed = install(wheel("acme", "1.0", files) | requirements("acme==1.0"))
    assert installed.import_names("acme") == ["PIL", "solo", "space.inner"]
    assert installed.package_of("space/inner/__init__.py") == "acme"


def test_a_login_for_every_host_is_refused(tmp_path):
    (tmp_path / "netrc").write_text("default login me password secret\n")
    with pytest.raises(ValueError, match="name each machine"):
        EngineSettings(netrc=tmp_path / "netrc")


def test_a_variant_moves_what_it_must_at_any_depth_and_nothing_else(install):
    wheels = wheel("top", "1.0", {}, requires=["middle", "aside"]) | wheel("middle", "1.0", {}, requires=["bottom"])
    wheels |= wheel("top", "2.0", {}, requires=["middle>=2", "aside"])
    wheels |= wheel("middle", "2.0", {}, requires=["bottom>=2"])
    for name in ("bottom", "aside"):
        wheels |= wheel(name, "1.0", {}) | wheel(name, "2.0", {})
    old = install(wheels | requirements("top==1.0", "middle==1.0", "bottom==1.0", "aside==1.0"))
    variant = Bench(old.recipe, old.settings, "variants").variant(old, {"top": "2.0"})
    assert variant.packages == {"top": "2.0", "middle": "2.0", "bottom": "2.0", "aside": "1.0"}


def test_as_of_a_date_the_release_that_is_built_is_that_dates_newest(tmp_path):
    (tmp_path / "acme").mkdir()
    files = []
    for year, release in ((2020, buildable("acme", "1.0")), (2025, wheel("acme", "2.0", {"acme.py": ""}))):
        [(path, content)] = release.items()
        (tmp_path / path.replace("wheels/", "acme/")).write_bytes(content)
        name = path.removeprefix("wheels/")
        files.append({"filename": name, "url": name, "hashes": {}, "upload-time": f"{year}-01-01T00:00:00Z"})
    page = {"meta": {"api-version": "1.1"}, "name": "acme", "versions": ["1.0", "2.0"], "files": files}
    (tmp_path / "acme/index.html").write_text(json.dumps(page))

    class Handler(SimpleHTTPRequestHandler):
        extensions_map = {".html": "application/vnd.pypi.simple.v1+json"}

    with (
        LoopbackServer(functools.partial(Handler, directory=tmp_path)) as server,
        workspace(EngineSettings(), None) as store,
    ):
        lines = f"--extra-index-url http://127.0.0.1:{server.server_port}\nacme"
        tree = store.snapshot(tmp_path, []).with_changes({"requirements.txt": lines.encode()})
        recipe = Recipe(".", "3.11", requirement_files=("requirements.txt",), runner="unittest")
        bench = Bench(recipe, EngineSettings(http_hosts="127.0.0.1"), str(tmp_path))
        assert bench.install(tree, Choices(as_of="2021-01-01T00:00:00+00:00")).packages == {"acme": "1.0"}
