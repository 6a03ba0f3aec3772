"""Verdicts on what a pull request's head already holds, and on fixes that go only part of the way."""

from dataclasses import replace

import pytest

from tests.kit import bump_repository, commit, git, open_job
from worker.job import Guidance
from worker.proof import prove, static_checks
from worker.proof.claims import Edit

OLD = {"acme.py": "def send(text, fast=False):\n    return text\n"}
NEW = {"acme.py": "def post(text, mode='safe'):\n    return text\n"}
APP = "import acme\n\n\ndef tell(text):\n    return acme.send(text, fast=True)\n\n\ndef double(n):\n    return n * 2\n"
FIXED = APP.replace("send(text, fast=True)", "post(text, mode='quick')")
TESTS = """
    import app

    def test_tell():
        assert app.tell("a") == "a"

    def test_double():
        assert app.double(0) == 0

    def test_standing_failure():
        assert app.double(1) == 3
"""
GUIDANCE = Guidance(equivalents=(("fast=True", 'mode="quick"'),), legacy={r"\* 2": "Doubling is on its way out."})
FEATURE = {
    "report.py": "def lines(rows):\n    try:\n        return len(rows)\n    except TypeError:\n        return 0\n"
}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    return bump_repository(
        tmp_path_factory.mktemp("shop"), old=OLD, new=NEW, files={"app.py": APP, "test_app.py": TESTS}
    )


@pytest.fixture(scope="module")
def job(repository):
    with open_job(repository) as job:
        yield replace(job, guidance={"acme": GUIDANCE})


def with_app(job, source):
    return job.head.with_changes({"app.py": source if isinstance(source, bytes) else source.encode()})


def prove_pushed(repository, files, patch=None):
    git(repository, "switch", "-q", "--detach", "bump")
    with open_job(repository, head=commit(repository, files)) as job:
        job.guidance["acme"] = GUIDANCE
        return prove(job, with_app(job, patch) if patch else job.head), job.run.notices


def test_a_standing_failure_is_not_blamed_and_legacy_uses_are_listed(job):
    proof = prove(job, with_app(job, FIXED))
    assert (proof.verdict, proof.still_lost, proof.report.counts.failed) == ("verified", [], 1)
    assert "1 legacy use left, by 1 pattern. `app.py:9`" in proof.checks[-1].detail


def test_without_a_playbook_another_setting_asks_for_review(job):
    proof = prove(replace(job, guidance={}), with_app(job, FIXED))
    assert (proof.verdict, proof.sites[0].reason) == ("needs-review", "It drops `fast`.")


def test_no_fix_is_broken_but_not_unsound(job):
    proof = prove(job, job.head, reasons={("app.py", 5): "No rule fits."})
    assert (proof.verdict, proof.still_lost) == ("broken", ["test_app.py::test_tell"])
    assert [(site.line, site.status, site.reason) for site in proof.sites] == [(5, "needs-a-person", "No rule fits.")]
    assert all(check.passed or check.asks_review for check in proof.checks)


def test_a_repairer_labels_its_hunks_and_its_doubt_caps_them(job):
    tree = with_app(job, FIXED)
    proof = prove(job, tree, [Edit(job.head, tree, "derived", "Renames it.", ("https://acme.test",), "A guess.")])
    (site,) = proof.sites
    assert (proof.verdict, site.by, site.change, site.reason) == ("needs-review", "derived", "Renames it.", "A guess.")


def test_a_fix_that_does_not_install_is_broken(job):
    proof = prove(job, job.head.with_changes({"requirements.txt": b"--find-links wheels\nacme==2.0\nacme<2\n"}))
    assert proof.verdict == "broken"
    assert "does not install" in proof.reason


def test_an_edited_function_of_setup_py_asks_for_review(job):
    script = "import acme\n\n\ndef version():\n{}    return acme.post('1')\n"
    head = job.head.with_changes({"setup.py": script.format("").encode()})
    job = replace(job, new=job.new.with_tree(head), head=head)
    tree = with_app(job, FIXED).with_changes({"setup.py": script.format("    print()\n").encode()})
    assert "It changes `setup.py`, which is no dependency." in prove(job, tree).reason


def test_line_ends_a_mark_and_tabs_change_nothing(job):
    saved = b"\xef\xbb\xbf" + FIXED.replace("    ", "\t").replace("\n", "\r\n").rstrip().encode()
    assert prove(job, with_app(job, saved)).verdict == "verified"


def test_a_pushed_fix_is_proved_and_the_feature_beside_it_is_not(repository):
    proof, notices = prove_pushed(repository, {"app.py": FIXED + "\n\ndef triple(n):\n    return n * 3\n", **FEATURE})
    assert (proof.verdict, [(site.path, site.line) for site in proof.sites]) == ("verified", [("app.py", 5)])
    assert "report.py" in notices[0].text


def test_a_feature_does_not_cloud_our_own_fix(repository):
    proof, _ = prove_pushed(
        repository, {"app.py": APP.replace("n * 2", "n + n"), **FEATURE}, FIXED.replace("n * 2", "n + n")
    )
    assert (proof.verdict, len(proof.sites)) == ("verified", 1)


def test_a_pushed_fix_is_held_to_the_same_checks(repository):
    proof, _ = prove_pushed(repository, {"app.py": FIXED.replace(", mode='quick'", "").replace("n * 2", "n * 5")})
    assert (proof.verdict, proof.sites[0].reason) == ("needs-review", "It drops `fast`.")
    assert any("Beside the fix, the head changes `double`" in check.detail for check in proof.checks)


def test_a_pushed_trick_is_not_taken_for_a_feature(repository):
    proof, _ = prove_pushed(repository, {"conftest.py": "import acme\n\nacme.send = lambda text, fast: text\n"})
    assert proof.verdict == "broken"
    assert "patches `acme.send`" in proof.reason


@pytest.mark.parametrize(("body", "is_fault"), [("print(file_path)", False), ("file_path.outcome = 'passed'", True)])
def test_a_hook_may_follow_a_bumped_runner_unless_it_touches_results(job, monkeypatch, body, is_fault):
    def with_hook(parameter, body):
        source = f"def pytest_collect_file({parameter}):\n    {body}\n"
        return job.head.with_changes({"conftest.py": source.encode()})

    monkeypatch.setattr(type(job), "moved", {"pytest": ("7.4.4", "9.0.0")})
    checks = static_checks(replace(job, head=with_hook("path", "print(path)")), with_hook("file_path", body))
    check = next(check for check in checks if check.name == "Configuration left alone")
    assert check.asks_review != is_fault
