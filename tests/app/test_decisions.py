"""The parts that need neither GitHub nor a worker."""

import json
import logging
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from config.engine import EngineSettings
from config.repository import Commands
from config.service import Credentials, ServiceSettings
from ghapp import logs
from ghapp.github.checks import Checks, Label, Report
from ghapp.github.client import App, Client, Unavailable
from ghapp.github.pulls import Comment, User
from ghapp.jobs import commands, reuse, wording
from ghapp.jobs.publish import conclusion
from ghapp.queues import fairest, owners
from ghapp.records import FileChange, Fix, Proposal, Repository, Result, RunRecord
from worker.run import Check, Run, Site, SiteStatus, Verdict

NOON = datetime(2027, 1, 1, 12, tzinfo=UTC)
FIX = Fix(head_tree="", tree="", files=[FileChange(path="a.py", mode="100644", content=b"\xff")])
VERIFIED = Run(verdict=Verdict.VERIFIED, patch="patch")
RECORD = RunRecord(
    repository=Repository(installation=1, id=2, name="acme/shop"),
    subject="pull-3",
    pull=3,
    base_ref="main",
    base="b" * 40,
    head="a" * 40,
    proposal=Proposal(digest="d", shown_at=NOON, last_comment=10),
)


def comment(body, number=11, at=NOON):
    return Comment(id=number, body=body, user=User(login="maintainer"), created_at=at, updated_at=at)


@pytest.mark.parametrize(
    ("verdict", "patch", "expected"),
    [
        ("no-bump", "", "skipped"),
        ("broken", "", "failure"),
        ("broken", "patch", "failure"),
        ("needs-review", "patch", "action_required"),
        ("needs-review", "", "neutral"),
        ("verified", "patch", "action_required"),
        ("verified", "", "success"),
        ("not-exercised", "", "neutral"),
        ("harmless", "", "success"),
    ],
)
def test_only_a_head_that_needs_nothing_more_can_merge(verdict, patch, expected):
    assert conclusion(Run(verdict=verdict, patch=patch), is_required=False) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("/approve", ("approve", "")),
        ("  /Approve \r\nThanks!", ("approve", "")),
        ("/retry use the\nnew client", ("retry", "use the\nnew client")),
        ("/\u2060retry", ("retry", "")),
        ("> /approve", None),
        ("`/approve`", None),
        ("/approve-all", None),
        ("", None),
    ],
)
def test_a_command_begins_its_comment(body, expected):
    command = commands.parse(comment(body), Commands())
    assert (command and (command.name, command.argument)) == expected


@settings(derandomize=True, max_examples=200, database=None, deadline=None)
@given(st.text(), st.sampled_from(["", "/approve", " /approve "]), st.text())
def test_nothing_but_the_word_alone_on_the_first_line_approves(before, word, after):
    body = before + word + after
    command = commands.parse(comment(body), Commands())
    is_approval = bool(command and command.name == "approve" and not command.argument)
    assert is_approval == (body.strip().partition("\n")[0].strip().lower() == "/approve")


@pytest.mark.parametrize(
    ("number", "seconds", "counts"), [(11, 0, True), (11, 5, True), (10, 0, False), (9, 0, False), (11, -1, False)]
)
def test_within_one_second_the_order_of_comments_decides(number, seconds, counts):
    approval = commands.parse(comment("/approve", number, NOON + timedelta(seconds=seconds)), Commands())
    reason = commands.refusal(approval, RECORD, Result(run=VERIFIED, fix=FIX), can_write_code=True)
    assert (reason is None) == counts


def test_a_patch_that_fails_an_integrity_check_cannot_be_approved():
    approval = commands.parse(comment("/approve"), Commands())
    assert "integrity" in commands.refusal(approval, RECORD, Result(run=VERIFIED), can_write_code=True)


def test_a_sound_patch_beside_a_project_that_could_not_be_verified_is_refused_for_that_reason():
    run = Run(verdict=Verdict.UNVERIFIED, patch="patch", checks=[Check(name="a", passed=True, detail="")])
    assert "could not be verified" in wording.obstacle(RECORD, Result(run=run), can_write_code=True)


def test_an_edited_playbook_ends_the_reuse_of_results(tmp_path):
    settings = ServiceSettings(engine=EngineSettings(playbooks=tmp_path))
    before = reuse.inputs(settings, "tree")
    (tmp_path / "acme.toml").write_text("# new rules")
    assert reuse.inputs(settings, "tree") != before


def test_what_is_too_long_for_github_is_cut_visibly_and_the_offer_stays():
    patch = "diff --git a/a.py b/a.py\n--- a/a.py\n+++ b/a.py\n@@ -0,0 +1,30000 @@\n" + "+ünïcödé\n" * 30_000
    sites = [Site(path="a.py", line=n, status=SiteStatus.NOT_COVERED, reason="é" * 99) for n in range(2000)]
    run = Run(verdict=Verdict.BROKEN, patch=patch, sites=sites, checks=[Check(name="a", passed=True, detail="")])
    said = wording.comment(RECORD, Result(run=run, fix=FIX), True, "", "the-branch", None)
    for text in (said, wording.details(run), wording.follow_up_body(RECORD, run, "maintainer", "")):
        assert len(text.encode()) <= 65_535
        assert "Cut here" in text
        assert "Integrity report" in text
    assert "a draft pull request" in said


def test_one_busy_repository_or_installation_starves_no_other():
    waiting = [f"1-1-{n}" for n in range(100)] + [f"1-{n}-x" for n in range(2, 50)] + ["2-50-a", "2-50-b"]
    served, order = {}, []
    for turn in range(1, 8):
        job = fairest(waiting, served)
        waiting.remove(job)
        served |= dict.fromkeys(owners(job), turn)
        order.append(job)
    assert order == ["1-1-0", "2-50-a", "1-2-x", "2-50-b", "1-3-x", "1-4-x", "1-5-x"]


@pytest.mark.parametrize(
    "template",
    [
        "token ghs_4711_{0}.{0}",
        "Authorization: Basic {0}",
        "Bearer {0}",
        "eyJhbGciOi.{0}.signature",
        "redis://:{0}@host:6379",
        "https://x-access-token:{0}@github.com/a/b",
        "-----BEGIN RSA PRIVATE KEY-----\n{0}\n-----END RSA PRIVATE KEY-----",
        "GET /setup?token={0}",
        "the webhook secret is configured-secret",
    ],
)
def test_logs_are_json_with_secrets_redacted(template):
    text = template.format("Zm9vYmFyU2VjcmV0VmFsdWU")
    error = ValueError(text)
    record = logging.LogRecord("ghapp", logging.ERROR, "", 0, "%s", (text,), (ValueError, error, None))
    line = logs.JsonLines(["configured-secret"]).format(record)
    assert "Zm9v" not in line
    assert "configured-secret" not in line
    assert logs.REDACTED in json.loads(line)["message"]


@pytest.fixture
def api(github, own_shop):
    credentials = Credentials(app_id=github.app_id, private_key=github.private_key, webhook_secret="unused")
    token = App(github.api_url, credentials).token(github.installation(own_shop.owner).id, repository_ids=[own_shop.id])
    return Client(github.api_url, token.secret, f"/repos/{own_shop.name}")


def test_annotations_go_fifty_at_a_time_and_once_each(github, own_shop, api):
    note = {"path": "shop.py", "annotation_level": "notice", "message": "here"}
    notes = [note | {"start_line": line, "end_line": line} for line in range(1, 131)]
    report, head = Report("Title", "Summary", conclusion="failure", annotations=notes), own_shop.resolve("main")

    def show():
        Checks(api, github.app_id, head, "pull-1").show(Label("pull-1", "base", "run"), report)

    with github.intercepting("PATCH", lambda: ({}, 502), when="after", times=1), pytest.raises(Unavailable):
        show()
    show()
    (check,) = own_shop.checks
    assert (check["conclusion"], check["annotations"]) == ("failure", notes)


def test_listings_are_read_to_their_last_page(github, own_shop, api):
    with github.dispatching():
        pull = own_shop.open_pull("main", fork=True)
        written = [pull.comment(str(number))["id"] for number in range(250)]
    assert [row["id"] for row in api.each(f"/issues/{pull.number}/comments")] == written


def test_a_days_spend_is_shared_within_an_installation(app):
    for dollars in (0.25, 0.5):
        app.store.spend(-1).add(dollars)
    assert (app.store.spend(-1).dollars(), app.store.spend(-2).dollars()) == (0.75, 0)
