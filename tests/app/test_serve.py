"""`greenbump serve`, and what the three commands refuse to start with."""

import os
import signal
import stat

import pytest

from config.environment import ConfigurationError
from config.service import ServiceSettings, load_service_settings
from tests.deployment import Deployment, children_of, wait_for
from tests.fake_github import FakeGitHub


@pytest.fixture
def github(tmp_path):
    with FakeGitHub(tmp_path / "github") as started:
        yield started


def test_serve_runs_everything_restarts_it_and_stops_cleanly(github, source, tmp_path):
    with Deployment(github, tmp_path, REDIS_URL=None, GREENBUMP_HOME=tmp_path / ("long" * 30)) as app:
        for name in ("config.py", "worker.py", "gunicorn.conf.py"):
            (tmp_path / name).write_text("raise SystemExit('imported from the current folder')")
        app.serve()
        assert stat.S_IMODE(app.home.stat().st_mode) == 0o700
        assert list(app.home.glob("redis/appendonlydir/*.aof"))
        app.start("serve-again", PORT="1")
        assert app.processes["serve-again"].wait() == 2
        assert "Another `greenbump serve`" in app.output("serve-again")

        serve = app.processes["serve"]
        first = children_of(serve.pid)
        for child in first:
            os.kill(child, signal.SIGKILL)
        wait_for(lambda: len(set(children_of(serve.pid)) - set(first)) == len(first), "all to be started again")
        app.wait_until_up()
        shop = github.create_repository("acme/shop", source)
        pull = shop.open_pull(shop.commit({"notes.md": ""}))
        assert wait_for(lambda: pull.conclusion) == "skipped"

        children = children_of(serve.pid)
        serve.terminate()
        assert serve.wait() == 0
        assert not [child for child in children if os.path.exists(f"/proc/{child}")]
        assert len(app.log()) == len(app.output("serve").splitlines())  # every line is structured


@pytest.mark.parametrize("command", ["serve", "web", "worker"])
def test_an_empty_secret_refuses_to_start(github, tmp_path, command):
    with Deployment(github, tmp_path, GITHUB_WEBHOOK_SECRET="") as app:
        app.start(command)
        assert app.processes[command].wait() == 2
        assert "GITHUB_WEBHOOK_SECRET" in app.output(command)


@pytest.fixture
def configure(github, monkeypatch):
    def configure(**variables):
        for name, value in (github.environment | variables).items():
            monkeypatch.setenv(name, str(value))
        return load_service_settings()

    return configure


def test_the_key_is_read_as_people_store_it(github, configure, tmp_path):
    file = tmp_path / "app.pem"
    file.write_bytes(b"\xef\xbb\xbf" + github.private_key.replace("\n", "\r\n").encode())
    on_one_line = configure(GITHUB_PRIVATE_KEY=github.private_key.replace("\n", "\\n"))
    from_windows = configure(GITHUB_PRIVATE_KEY="", GITHUB_PRIVATE_KEY_FILE=file)
    for settings in (on_one_line, from_windows):
        assert settings.credentials().signing_key().public_key() == github.public_key
        assert "PRIVATE KEY" not in repr((settings, settings.credentials()))


@pytest.mark.parametrize(
    "variables",
    [
        {"GITHUB_APP_ID": "hunter2"},
        {"GITHUB_PRIVATE_KEY": "hunter2"},
        {"GITHUB_PRIVATE_KEY_FILE": "/no/hunter2", "GITHUB_PRIVATE_KEY": ""},
        {"GITHUB_API_URL": "hunter2.example.org"},
        {"REDIS_URL": "hunter2@localhost"},
        {"REDIS_URL": "redis://user:hunter2/x@localhost"},
        {"GREENBUMP_PUBLIC_URL": "https://example.org/hunter2"},
        {"GREENBUMP_SWEEP_SECONDS": "inf"},
        {"GREENBUMP_WORKERS": "-1"},
        {"GREENBUMP_MEMORY_MB": "hunter2"},
    ],
    ids=lambda variables: next(iter(variables)),
)
def test_a_bad_setting_is_named_and_its_value_is_not(configure, variables):
    with pytest.raises(ConfigurationError, match=next(iter(variables))) as raised:
        configure(**variables).credentials().signing_key()
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("api", "web"),
    [
        ("https://api.github.com", "https://github.com"),
        ("https://api.acme.ghe.com/", "https://acme.ghe.com"),
        ("https://git.acme.example/api/v3/", "https://git.acme.example"),
    ],
)
def test_enterprise_addresses(api, web):
    assert ServiceSettings(GITHUB_API_URL=api).web_url == web
