"""Installing, suspending and removing the App; organisation defaults; report-only mode."""

import os
import threading

from ghapp.store import key
from tests.app.shop import HARMLESS, MENDED_LINE, MOVED
from tests.deployment import wait_for

SETTINGS = ".github/greenbump.toml"


def test_installing_answers_open_pull_requests_at_low_priority(app, github, source):
    first, second = (github.create_repository(f"late/{name}", source, installed=False) for name in "ab")
    for repository in (first, second):
        pull = repository.open_pull(repository.commit({"notes.md": ""}))
        github.install(repository)
        app.wait_until_idle()
        assert pull.conclusion == "skipped"
        assert app.store.record(pull.checks[0]["external_id"].split()[2]).low_priority


def test_suspension_stops_the_work_until_it_is_lifted(app, github, own_shop):
    gate = threading.Event()
    with github.intercepting(r"\.git/info/refs", lambda: gate.wait() and None) as held:
        try:
            pull = own_shop.open_pull(own_shop.commit(HARMLESS))
            wait_for(lambda: held)
            github.suspend(own_shop.owner)
            app.wait_until_idle()
        finally:
            gate.set()
    assert pull.conclusion is None

    github.suspend(own_shop.owner, suspended=False)
    app.wait_until_idle()
    assert [check["conclusion"] for check in pull.checks] == ["success"]


def test_removal_deletes_that_data_and_no_other(app, github, own_shop, source):
    kept = github.create_repository(f"{own_shop.owner}/kept", source)
    installation = github.installation(own_shop.owner).id
    pulls = own_shop.open_pull(own_shop.commit(HARMLESS)), kept.open_pull(kept.commit({"notes.md": ""}))
    app.wait_until_idle()
    gone_run, kept_run = (pull.checks[0]["external_id"].split()[2] for pull in pulls)
    clone = app.home / f"clones/{installation}/{own_shop.id}"
    assert clone.exists()

    github.remove(own_shop)
    app.wait_until_idle()
    assert app.redis.keys(f"*{gone_run}*") == app.redis.keys(key("installation", installation, own_shop.id, "*")) == []
    assert app.store.record(kept_run)
    wait_for(lambda: not clone.exists(), "the clone to be deleted")

    github.uninstall(own_shop.owner)
    app.wait_until_idle()
    assert app.redis.keys(f"*{kept_run}*") == app.redis.keys(key("installation", installation, "*")) == []


def test_a_worker_clears_out_what_was_long_unused(app):
    stale = app.home / "cache/a-forgotten-repository/reports/entry"
    stale.mkdir(parents=True)
    os.utime(stale, (0, 0))
    (app.home / "pruned").unlink(missing_ok=True)
    wait_for(lambda: not stale.exists(), "the entry to be deleted")


def test_settings_come_from_the_base_over_the_organisations_defaults(app, github, own_shop, source, say):
    defaults = github.create_repository(f"{own_shop.owner}/.github", source)
    defaults.commit(
        {SETTINGS: 'ignore = ["acme"]\n[commands]\nretry = "/again"\naccept = "/org-accept"\n'}, branch="main"
    )
    own_shop.commit({SETTINGS: '[commands]\naccept = "/let-it-be"\n'}, branch="main")
    ignored = own_shop.open_pull(own_shop.commit(MOVED))
    fork = own_shop.open_pull(own_shop.commit(HARMLESS | {SETTINGS: '[commands]\naccept = "/mine"\n'}), fork=True)
    app.wait_until_idle()
    assert ignored.conclusion == "skipped"
    assert "`/again [hint]`" in fork.checks[-1]["output"]["summary"]

    for word in ("/accept", "/org-accept", "/mine"):
        fork.comment(f"{word} because")
    assert "accepted" in say(fork, "/let-it-be because")
    assert len(fork.bot_comments) == 1


def test_report_only_needs_no_write_access_to_code(app, github, own_shop, say):
    github.installation(own_shop.owner).permissions["contents"] = "read"
    pull = own_shop.open_pull(own_shop.commit(MOVED))
    app.wait_until_idle()
    assert f"+{MENDED_LINE}" in pull.comments[0]["body"]
    assert "/approve" not in pull.comments[0]["body"]
    assert "report-only" in say(pull, "/approve")
    assert not own_shop.branches("greenbump/")
