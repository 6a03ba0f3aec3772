"""Nothing is lost to dropped webhooks, GitHub's errors and limits, dead workers or a lost Redis."""

import threading

import pytest

from ghapp.queues import LEDGER
from ghapp.store import key
from tests.app.shop import ENDLESS, HARMLESS, MOVED
from tests.deployment import wait_for

FETCH = r"\.git/info/refs"


def test_a_failed_webhook_is_redelivered_once(app, github, shop, sweep):
    with github.dispatching(github.log_delivery):
        pull = shop.open_pull(shop.commit({"notes.md": ""}))
    sweep("redeliver")
    assert wait_for(lambda: pull.conclusion) == "skipped"
    sweep("redeliver")
    assert sum(line.endswith("/attempts") for line in github.requests) == 1


def test_the_sweep_finds_heads_commands_and_queue_commits_that_no_webhook_announced(github, shop, proposed, sweep):
    with github.dispatching():
        unheard = shop.open_pull(shop.commit({"notes.md": ""}))
        queued = unheard.enter_merge_queue()
        proposed.comment("/approve")
        sweep()
        (follow_up,) = proposed.follow_ups
        assert [unheard.conclusion, shop.checks_on(queued)[0]["conclusion"]] == ["skipped", "skipped"]
        assert follow_up.conclusion == "success"

        proposed.close()
        sweep()
        assert follow_up.title.startswith("[outdated]")


def test_the_sweep_leaves_settled_pull_requests_alone(app, github, own_shop, sweep):
    pull = own_shop.open_pull(own_shop.commit({"notes.md": ""}))
    pull.updated_at = "2020-01-01T00:00:00Z"
    sweep()
    github.requests.clear()
    sweep()
    asked = [line.partition(own_shop.name)[2] for line in github.requests if own_shop.name in line]
    assert asked == ["/pulls", "/git/matching-refs/heads/gh-readonly-queue/"]


def test_every_write_is_safe_to_repeat(app, github, shop, say):
    def bad_gateway():
        return {"message": "Bad Gateway"}, 502

    with (
        github.intercepting("POST .*/issues/.*/comments", bad_gateway, when="after", times=2) as comments,
        github.intercepting("(POST|PATCH) .*/check-runs", bad_gateway, when="after", times=1) as checks,
        github.intercepting("POST .*/pulls$", bad_gateway, when="after", times=1) as pulls,
    ):
        pull = shop.open_pull(shop.commit(MOVED))
        app.wait_until_idle()
        say(pull, "/approve")
    assert [len(met) for met in (comments, checks, pulls)] == [2, 1, 1]
    assert [len(made) for made in (pull.checks, pull.checks[0]["annotations"], pull.follow_ups)] == [1, 1, 1]
    assert len(pull.bot_comments) == 2


def test_a_comment_that_landed_twice_is_deleted_and_a_strangers_copy_is_not_ours(app, github, proposed):
    body = proposed.comments[0]["body"]
    proposed.comment(body, by=github.bot)
    forged = proposed.comment(body, by="stranger")
    app.wait_until_idle()
    assert proposed.comments[1:] == [forged]


@pytest.mark.parametrize(
    ("status", "message", "headers"),
    [
        (429, "slow down", {"retry-after": "900"}),
        (403, "API rate limit exceeded", {"x-ratelimit-remaining": "0", "x-ratelimit-reset": "9999999999"}),
        (403, "You have exceeded a secondary rate limit", {}),
    ],
)
def test_a_rate_limit_holds_up_no_worker_and_no_other_installation(
    app, github, shop, own_shop, status, message, headers
):
    with github.intercepting(own_shop.name, lambda: ({"message": message}, status, headers)) as met:
        limited = [own_shop.open_pull(own_shop.commit({"notes.md": ""}))]
        wait_for(lambda: app.redis.zcount(LEDGER, 1, "+inf") == 1, "the job to be put off")
        limited += [own_shop.open_pull(own_shop.commit({"notes.md": ""})) for _ in range(2)]
        other = shop.open_pull(shop.commit({"notes.md": ""}))
        wait_for(lambda: other.conclusion and app.redis.zcount(LEDGER, 1, "+inf") == 3)
    assert len(met) == 1

    app.redis.delete(*app.redis.keys(key("paused", "*")))  # the time comes
    app.redis.zadd(LEDGER, dict.fromkeys(app.redis.zrangebyscore(LEDGER, 1, "+inf"), 1))
    app.wait_until_idle()
    assert [pull.conclusion for pull in limited] == ["skipped"] * 3


def test_the_last_of_the_quota_is_kept_from_the_sweep(app, github, own_shop, monkeypatch):
    monkeypatch.setattr(github, "quota", 100)
    pull = own_shop.open_pull(own_shop.commit({"notes.md": ""}))
    app.wait_until_idle()
    assert pull.conclusion == "skipped"
    installation = github.installation(own_shop.owner).id
    assert app.redis.keys(key("paused", installation, "*")) == [key("paused", installation, True).encode()]
    app.redis.delete(key("paused", installation, True))


def test_a_killed_workers_run_starts_again(app, github, own_shop):
    gate = threading.Event()
    with github.intercepting(FETCH, lambda: gate.wait() and None, times=1) as held:
        try:
            pull = own_shop.open_pull(own_shop.commit(HARMLESS))
            wait_for(lambda: held)
            app.kill("worker-1")
        finally:
            gate.set()
    app.start("worker-1")
    app.wait_until_idle()
    assert [check["conclusion"] for check in pull.checks] == ["success"]


def test_a_run_that_keeps_killing_its_job_still_finishes_its_check(app, github, own_shop):
    with github.intercepting(FETCH, app.kill_running_jobs) as met:
        pull = own_shop.open_pull(own_shop.commit(HARMLESS))
        app.wait_until_idle()
    assert met
    assert pull.conclusion == "neutral"
    assert "its worker died" in pull.checks[0]["output"]["summary"]


def test_after_redis_is_lost_whole_we_recover_from_github(app, github, own_shop, say):
    done, waiting = (own_shop.open_pull(own_shop.commit(MOVED)) for _ in range(2))
    app.wait_until_idle()
    say(done, "/approve")
    said = len(done.comments)
    with github.dispatching():
        unheard = own_shop.open_pull(own_shop.commit({"notes.md": ""}))
        app.lose_redis()
        wait_for(lambda: unheard.conclusion, "the sweep, which an empty Redis sets off")
        app.wait_until_idle()
    assert [len(done.checks), len(done.comments), len(done.follow_ups), len(waiting.checks)] == [1, said, 1, 1]

    assert "checked afresh" in say(waiting, "/approve")
    assert not waiting.follow_ups
    say(waiting, "/approve")
    assert len(waiting.follow_ups) == 1
    assert sum("greenbump:report" in comment["body"] for comment in waiting.comments) == 1


@pytest.mark.parametrize("part", [(), ("result",)], ids=["record", "result"])
def test_a_record_of_another_format_reads_as_lost(app, proposed, say, part):
    stored = key("run", proposed.checks[0]["external_id"].split()[2], *part)
    app.redis.set(stored, app.redis.get(stored).replace(b'"format":1', b'"format":2'), keepttl=True)
    assert "checked afresh" in say(proposed, "/approve")
    assert not proposed.follow_ups


def test_everything_stored_expires_and_holds_no_token(app, github, proposed, say):
    say(proposed, "/approve")
    lasting = {name.decode() for name in app.redis.keys(key("*")) if app.redis.ttl(name) == -1}
    assert lasting <= {key("counters"), key("workers", "triage"), key("workers", "repair"), LEDGER}

    files = [*app.folder.glob("*.log"), *app.folder.glob("appendonlydir/*"), *app.home.glob("clones/*/*/git/*")]
    written = b"".join(file.read_bytes() for file in files if file.is_file())
    assert b'"kind":"examine"' in written
    for secret in (b"ghs_", b"eC1hY2Nlc3MtdG9rZW46", b"PRIVATE KEY", github.webhook_secret.encode()):
        assert secret not in written


def test_a_deleted_tag_does_not_stop_later_fetches(app, own_shop):
    for tag in ("v1", "v1/final"):  # git cannot hold both
        own_shop.git("tag", tag, "main")
        pull = own_shop.open_pull(own_shop.commit(HARMLESS | {"notes.md": tag}))
        assert wait_for(lambda pull=pull: pull.conclusion) == "success"
        own_shop.git("tag", "-d", tag)


def test_a_comparison_that_always_times_out_still_gets_its_check(app, github, shop):
    with github.intercepting("/compare/", lambda: ({"message": "this diff is taking too long"}, 500)):
        pull = shop.open_pull(shop.commit({"notes.md": ""}))
        app.wait_until_idle()
    assert pull.conclusion == "skipped"


def test_a_report_that_github_refuses_still_gets_its_conclusion(app, github, shop, proposed):
    with github.intercepting("POST .*/check-runs", lambda: ({"message": "Validation Failed"}, 422), times=1):
        proposed.push(shop.commit(MOVED))
        app.wait_until_idle()
    assert proposed.conclusion == "action_required"
    assert "Validation Failed" in proposed.checks[-1]["output"]["summary"]


def test_an_approval_counts_though_github_failed_after_posting_the_proposal(app, github, shop):
    def approve_and_fail():
        pull.comment("/approve")
        return {"message": "Bad Gateway"}, 502

    with github.dispatching():
        pull = shop.open_pull(shop.commit(MOVED))
    with github.intercepting("POST .*/issues/.*/comments", approve_and_fail, when="after", times=1):
        pull.announce("opened")
        app.wait_until_idle()
    assert len(pull.follow_ups) == 1


def test_a_reply_that_we_cannot_read_still_gets_its_check(app, github, shop):
    with github.intercepting("/compare/", lambda: {"files": []}):
        pull = shop.open_pull(shop.commit({"notes.md": ""}))
        app.wait_until_idle()
    assert pull.conclusion == "neutral"
    assert "greenbump itself failed" in pull.checks[0]["output"]["summary"]


def test_the_sweep_finds_an_approval_that_left_no_mark_on_its_pull_request(github, proposed, sweep):
    with github.dispatching():
        proposed.updated_at = "2020-01-01T00:00:00Z"
        sweep()
        proposed.comment("/approve")
        proposed.updated_at = "2020-01-01T00:00:00Z"
        sweep()
    assert len(proposed.follow_ups) == 1


def test_an_installation_with_many_repositories_is_swept_less_often(github, own_shop, sweep):
    for number in range(20):
        github.create_repository(f"{own_shop.owner}/more{number}")
    sweep()
    sweep()
    assert github.requests.count(f"GET /api/v3/repos/{own_shop.name}/pulls") == 1


def test_only_githubs_word_cancels_a_merge_queue_check(app, github, own_shop, sweep):
    pull = own_shop.open_pull(own_shop.commit({"notes.md": ""}))
    group = {"head_sha": own_shop.commit(ENDLESS), "base_sha": pull.base_sha, "head_ref": "refs/heads/unlisted"}
    own_shop.send("merge_group", "checks_requested", merge_group=group)
    (check,) = wait_for(lambda: own_shop.checks_on(group["head_sha"]))
    sweep(owed=1)
    assert check["conclusion"] is None
    own_shop.send("merge_group", "destroyed", merge_group=group)
    app.wait_until_idle()
    assert check["conclusion"] == "cancelled"


def test_a_burst_of_events_about_one_pull_request_costs_few_visits(app, github, shop):
    gate = threading.Event()
    with github.intercepting("/access_tokens", lambda: gate.wait() and None):
        try:
            pull = shop.open_pull(shop.commit({"notes.md": ""}))
            for _ in range(30):
                pull.announce("synchronize")
        finally:
            gate.set()
        app.wait_until_idle()
    assert [check["conclusion"] for check in pull.checks] == ["skipped"]
    assert github.requests.count(f"GET /api/v3/repos/{shop.name}/pulls/{pull.number}") < 10
