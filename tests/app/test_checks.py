"""Every head and merge-queue commit gets its check, and only a bump that needs something gets a comment."""

import threading

import pytest

from tests.app.shop import ENDLESS, HARMLESS, HOPELESS, MENDED_LINE, MOVED
from tests.deployment import wait_for

FETCH = r"\.git/info/refs"


def was_fetched(github):
    return any(".git/" in line for line in github.requests)


def test_a_non_bump_gets_its_check_with_no_clone(app, github, shop):
    pull = shop.open_pull(shop.commit({"shop.py": "# gone\n"}), by="maintainer")
    app.wait_until_idle()
    assert [(check["name"], check["conclusion"]) for check in pull.checks] == [("greenbump", "skipped")]
    assert not pull.comments
    assert not was_fetched(github)


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": "[tool.ruff]\nline-length = 100\n"},
        {"requirements.txt": "# tidied\n--find-links wheels\nacme==1.0\n"},
        {f"docs/{number}.md": "" for number in range(310)},
    ],
    ids=["tool settings", "comment in requirements", "more files than a comparison lists"],
)
def test_other_non_bumps_need_no_clone_either(app, github, shop, files):
    pull = shop.open_pull(shop.commit(files), by="maintainer")
    app.wait_until_idle()
    assert pull.conclusion == "skipped"
    assert not was_fetched(github)


def test_a_bump_is_seen_behind_more_files_than_a_comparison_lists(app, shop):
    files = {f"docs/{number}.md": "" for number in range(310)} | HARMLESS
    pull = shop.open_pull(shop.commit(files), by="stranger", fork=True)
    app.wait_until_idle()
    assert "comes from a fork" in pull.checks[-1]["output"]["summary"]


def test_a_harmless_bump_gets_no_comment(app, shop):
    pull = shop.open_pull(shop.commit(HARMLESS))
    app.wait_until_idle()
    (check,) = pull.checks
    assert check["conclusion"] == "success"
    assert "acme 1.0 → 1.1" in check["output"]["title"]
    assert check["details_url"].startswith(f"{app.url}/runs/")
    assert not pull.comments


def test_a_repair_gets_a_blocking_check_one_comment_and_no_branch(proposed, shop):
    (check,), (comment,) = proposed.checks, proposed.comments
    assert [(note["path"], note["start_line"]) for note in check["annotations"]] == [("shop.py", 1)]
    for promised in (f"+{MENDED_LINE}", f"greenbump/pr-{proposed.number}-", "`main`", "secrets"):
        assert promised in comment["body"]
    assert not shop.branches(f"greenbump/pr-{proposed.number}-*")


def test_a_bump_with_no_fix_fails_and_cannot_be_approved(app, shop, say):
    pull = shop.open_pull(shop.commit(HOPELESS))
    app.wait_until_idle()
    assert pull.conclusion == "failure"
    assert "test_bill" in pull.comments[0]["body"]
    assert "no patch to approve" in say(pull, "/approve")


def test_a_rebase_to_equal_trees_reruns_nothing(app, github, shop, proposed):
    github.requests.clear()
    proposed.push(shop.commit(MOVED))
    app.wait_until_idle()
    assert proposed.conclusion == "action_required"
    assert not was_fetched(github)
    (comment,) = proposed.comments
    assert proposed.head[:7] in comment["body"]


def test_a_fix_pushed_by_a_person_passes_and_the_comment_says_so(app, shop, proposed):
    mended = "from acme import sums\n\n\ndef bill(prices):\n    return sums.total(prices)\n"
    proposed.push(shop.commit({"shop.py": mended}, on=proposed.head))
    app.wait_until_idle()
    assert proposed.conclusion == "success"
    (comment,) = proposed.comments
    assert "/approve" not in comment["body"]


@pytest.mark.parametrize(
    ("files", "conclusion"), [({"notes.md": ""}, "skipped"), (HARMLESS, "success"), (MOVED, "failure")]
)
def test_a_merge_queue_commit_gets_its_check_and_no_repair(app, shop, files, conclusion):
    pull = shop.open_pull(shop.commit(files))
    app.wait_until_idle()
    comments = list(pull.comments)
    commit = pull.enter_merge_queue()
    app.wait_until_idle()
    assert [check["conclusion"] for check in shop.checks_on(commit)] == [conclusion]
    assert pull.comments == comments


def test_a_fork_is_not_run_unasked(app, github, shop, say):
    pull = shop.open_pull(shop.commit(MOVED | {"fork.md": ""}), by="stranger", fork=True)
    app.wait_until_idle()
    assert "/retry" in pull.checks[-1]["output"]["summary"]
    assert "needs write access" in say(pull, "/retry", by="stranger")
    assert not was_fetched(github)

    say(pull, "/retry")
    assert f"+{MENDED_LINE}" in pull.bot_comments[-1]["body"]
    assert "fork" in say(pull, "/approve")
    assert not pull.follow_ups

    github.requests.clear()
    pull.push(shop.commit({"conftest.py": "# new code\n"}, on=pull.head))
    app.wait_until_idle()
    assert "comes from a fork" in pull.checks[-1]["output"]["summary"]
    assert not was_fetched(github)


def test_a_retry_meant_for_an_earlier_head_does_not_run_a_fork(app, github, shop):
    pull = shop.open_pull(shop.commit(HARMLESS | {"fork.md": "1"}), by="stranger", fork=True)
    app.wait_until_idle()
    with github.dispatching():
        comment = pull.comment("/retry")
        pull.push(shop.commit({"conftest.py": "# swapped in\n"}, on=pull.head))
    pull.announce_comment("created", comment)
    app.wait_until_idle()
    assert "written before" in pull.replies_to(comment)[0]
    assert not was_fetched(github)


@pytest.mark.parametrize(
    ("setting", "conclusion"),
    [("nothing", "neutral"), ("required_checks", "action_required"), ("ruleset_checks", "action_required")],
)
def test_unverified_blocks_only_where_the_check_is_required(app, own_shop, setting, conclusion):
    setattr(own_shop, setting, ["greenbump"])
    own_shop.size = 6_000_000
    pull = own_shop.open_pull(own_shop.commit(HARMLESS))
    app.wait_until_idle()
    assert pull.conclusion == conclusion
    assert "over the limit" in pull.checks[-1]["output"]["summary"]


def test_unverified_blocks_where_we_cannot_tell(app, github, own_shop):
    with github.intercepting("/rules/branches/", lambda: ({"message": "Upgrade to GitHub Pro"}, 403)):
        pull = own_shop.open_pull(own_shop.commit(HARMLESS), by="stranger", fork=True)
        app.wait_until_idle()
    assert pull.conclusion == "action_required"


def test_a_new_push_cancels_the_old_run(app, shop):
    pull = shop.open_pull(shop.commit(ENDLESS))
    wait_for(lambda: pull.checks and pull.checks[0]["status"] == "in_progress", "progress on the check")
    (old,) = pull.checks
    assert "tests" in old["output"]["summary"] or "install" in old["output"]["summary"]
    pull.push(shop.commit(HARMLESS))
    app.wait_until_idle()  # which the endless test would never let it be
    assert (old["conclusion"], pull.conclusion) == ("cancelled", "success")


def test_a_non_bump_and_an_approval_do_not_wait_behind_repairs(app, github, shop, proposed):
    gate = threading.Event()
    with github.intercepting(FETCH, lambda: gate.wait() and None):
        try:
            busy = [shop.open_pull(shop.commit(ENDLESS)) for _ in range(3)]
            wait_for(
                lambda: [record.state for record in app.store.records(3)].count("running") == 2,
                "both repair workers to be busy",
            )
            other = shop.open_pull(shop.commit({"notes.md": ""}))
            proposed.comment("/approve")
            wait_for(lambda: other.conclusion and proposed.follow_ups and proposed.follow_ups[0].conclusion)
            assert not any(pull.conclusion for pull in busy)
            for pull in busy:
                pull.close()
            app.wait_until_idle()
        finally:
            gate.set()
    assert {pull.conclusion for pull in busy} == {"cancelled"}


def test_retargeting_examines_the_pull_request_again(app, shop):
    shop.commit(MOVED, branch="already-bumped")
    pull = shop.open_pull(shop.commit({}, on="already-bumped"), base="already-bumped")
    app.wait_until_idle()
    assert pull.conclusion == "skipped"
    pull.retarget("main")
    app.wait_until_idle()
    assert pull.conclusion == "action_required"


def test_a_second_pull_request_cannot_pass_a_blocked_commit(app, shop, proposed):
    shop.open_pull(proposed.head, base=proposed.branch, by="stranger")
    app.wait_until_idle()
    assert [check["conclusion"] for check in proposed.checks] == ["action_required", "skipped", "action_required"]


def test_nor_can_one_that_is_answered_at_the_same_moment(app, github, own_shop):
    own_shop.required_checks = ["greenbump"]
    head = own_shop.commit(MOVED, branch="already-bumped")

    def block_it_meanwhile():
        blocked = own_shop.open_pull(head, by="stranger", fork=True)
        wait_for(lambda: blocked.conclusion)

    with github.intercepting("POST .*/check-runs", block_it_meanwhile, times=1):
        passing = own_shop.open_pull(head, base="already-bumped", by="stranger", fork=True)
        app.wait_until_idle()
    assert [check["conclusion"] for check in passing.checks] == ["action_required", "skipped", "action_required"]


def test_the_rerun_button_works_for_writers_only(app, shop):
    pull = shop.open_pull(shop.commit({"notes.md": ""}))
    for event, sender, checks in (
        ("check_run", "reader", 1),
        ("check_run", "maintainer", 2),
        ("check_suite", "maintainer", 3),
    ):
        app.wait_until_idle()
        shop.send(event, "rerequested", sender, **{event: {"head_sha": pull.head, "pull_requests": []}})
        app.wait_until_idle()
        assert len(pull.checks) == checks


def test_a_locked_conversation_does_not_hold_up_the_check(app, github, shop):
    with github.intercepting("POST .*/comments", lambda: ({"message": "issue is locked"}, 403)):
        pull = shop.open_pull(shop.commit(MOVED))
        app.wait_until_idle()
    assert (pull.conclusion, pull.comments) == ("action_required", [])
