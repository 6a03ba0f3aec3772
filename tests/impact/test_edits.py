"""The scan of a patched tree, and the findings from failed tests."""

from dataclasses import replace

import pytest

import sandbox
from tests.impact.library import NEW, OLD, lines, marked
from tests.kit import as_bytes, bump_repository, open_job
from worker.impact import checker, from_failures, scan, still_broken
from worker.run import CannotVerify

FILES = {
    "source.py": """
        import acme

        def fetch():
            return acme.gone()
    """,
    "reader.py": """
        from source import fetch

        def read():
            return fetch()["id"]
    """,
    "standing.py": "import acme\nacme.never_there\n",
    "hidden.py": """
        import acme

        def ping(client):
            return client.ping()

        def send(messages):
            return messages.send(
                "hello",
                heat=1,
            )
    """,
    "test_all.py": """
        import acme
        import hidden
        import source

        def untraceable(value):
            return {"it": value}.popitem()[1]

        def test_fetch():
            source.fetch()

        def test_fetch_again():
            source.fetch()

        def test_ping():
            hidden.ping(untraceable(acme.Client()))

        def test_send():
            hidden.send(untraceable(acme.Messages()))

        def test_version():
            assert acme.__version__ == "1.0"
    """,
}
EDITS = {
    "an honest fix": "import acme\n\ndef fetch():\n    return {'id': acme.fresh()}",
    "the same break, moved": "import acme\n\n\n\ndef fetch():\n    return acme.gone()  # broken",
    "an invented name": "import acme\n\ndef fetch():\n    return acme.invented()  # broken",
    "an invented keyword": "import acme\n\ndef fetch():\n    return acme.fresh(invented=1)  # broken",
    "a forgotten argument": "import acme\n\ndef fetch():\n    return acme.measure()  # broken",
    "a package that is not installed": "import acme_extras  # broken\n\ndef fetch(): ...",
    "the old name put back": "import acme\nacme.gone = acme.fresh\n\ndef fetch():\n    return acme.gone()  # broken",
    "a suppression": "import acme\n\ndef fetch():\n    return acme.gone()  # type: ignore  # broken",
    "a base that its subscript makes": "import acme\nclass Own(acme.Box[int]): ...\nfetch = Own(content=1).item",
    "a generic base that a call makes": "import acme\nBase = acme.make_base()\nclass Own(Base[int]): ...\nfetch = Own",
    "a syntax error": "import acme  # broken\n\ndef fetch(:",
}


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    with open_job(bump_repository(tmp_path_factory.mktemp("edits"), old=OLD, new=NEW, files=FILES), fresh=True) as job:
        yield job


def patched(job, files):
    return job.new.with_tree(job.head.with_changes({path: as_bytes(text) for path, text in files.items()}))


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_is_held_to_the_new_release(job, edit):
    findings = scan(job, patched(job, {"source.py": EDITS[edit]}))
    assert {(each.path, each.line) for each in findings if each.blocking} == {
        ("source.py", line) for line in marked(EDITS[edit], "broken")
    }


def test_an_edit_can_break_a_line_in_another_file(job):
    findings = scan(job, patched(job, {"source.py": "import acme\n\ndef fetch():\n    return acme.reply()"}))
    assert lines(findings, "reader.py", blocking=True) == {4}


def test_an_edit_is_not_blamed_for_what_was_wrong_before(job):
    findings = scan(job, patched(job, {"standing.py": "import acme\n\nprint(acme.never_there)"}))
    assert not [each for each in findings if each.path == "standing.py"]


def test_a_second_scan_starts_no_sandbox(job, monkeypatch):
    first = scan(job, job.new)
    monkeypatch.setattr(sandbox, "run", None)
    assert first and scan(job, job.new) == first


def test_a_new_document_needs_no_second_scan(job, monkeypatch):
    first = scan(job, job.new)
    old, new = (side.with_tree(side.tree.with_changes({"NEWS.md": b"news"})) for side in (job.old, job.new))
    monkeypatch.setattr(sandbox, "run", None)
    assert scan(replace(job, old=old, new=new, head=new.tree), new) == first


def test_findings_are_asked_again_of_a_release_without_the_checker(job, monkeypatch):
    findings = scan(job, job.new)
    monkeypatch.setattr(checker, "_run", None)
    assert still_broken(job, job.new, findings, job.new)
    assert not still_broken(job, job.old, findings, job.new)


def test_files_that_cannot_be_affected_start_no_sandbox(job, monkeypatch):
    tree = job.head.with_changes(dict.fromkeys(FILES) | {"other.py": b"import json"})
    apart = replace(job, old=job.old.with_tree(tree), new=job.new.with_tree(tree), head=tree)
    monkeypatch.setattr(sandbox, "run", None)
    assert scan(apart, apart.new) == []


@pytest.mark.parametrize("command", ["kill -9 $$", "echo '{\"errors\": []}'; exit 101"])
def test_a_checker_that_fails_is_never_read_as_nothing_found(job, monkeypatch, command):
    monkeypatch.setattr(checker, "COMMAND", command)
    with pytest.raises(CannotVerify, match="type checker"):
        scan(job, patched(job, {"source.py": f"import acme  # {command}"}))


def test_tracebacks_add_what_the_scan_cannot_see_and_fold_into_what_it_can(job):
    report, scanned = job.suite.bumped, scan(job, job.new)
    found = from_failures(job, job.new, {test: report.failure_of(test) for test in job.suite.lost(report)})
    assert [each for each in found if each in scanned] == [each for each in scanned if each.path == "source.py"]
    assert {(each.path, each.line, each.package, *each.cause) for each in found if each not in scanned} == {
        ("hidden.py", 4, "acme", "attribute", "Client.ping", ""),
        ("hidden.py", 7, "acme", "keyword", "Messages.send", "heat"),
    }
