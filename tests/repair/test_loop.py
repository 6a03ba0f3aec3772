"""The whole repair, from a bump to a verdict."""

from tests.kit import bump_repository, git
from worker import pipeline
from worker.job import Options
from worker.repair import derived

OLD = """
import warnings

def encode(text, gap=" "):
    return gap.join(text)

def decode(text):
    return text.replace(" ", "")

def tidy(text):
    return text.strip()

spell, read, trim = encode, decode, tidy

def guess(text):
    warnings.warn("guess is deprecated, use rough or exact instead", DeprecationWarning)
    found = 0
    for _ in text:
        found += 1
    return found
"""
NEW = """
import warnings

def encode(text, separator=" "):
    return separator.join(text)

def decode(text):
    return text.replace(" ", "")

def tidy(text):
    return text.strip()

def trim(text):
    warnings.warn("trim is deprecated, use tidy instead", DeprecationWarning, stacklevel=2)
    return tidy(text)

def rough(text):
    return 0

def exact(*, words):
    return len(words)
"""
TEST = "import app\n\ndef test_it():\n    assert app.run()\n"


def fix(folder, app):
    files = {"app.py": app, "test_app.py": TEST}
    bump_repository(folder, old={"acme.py": OLD}, new={"acme.py": NEW}, files=files)
    return pipeline.fix(folder, "main", "bump", Options(use_model=False, use_playbooks=False))


def patched(folder, run):
    (folder / "fix.patch").write_bytes(run.patch.encode())
    git(folder, "apply", "fix.patch")
    return (folder / "app.py").read_bytes()


def test_mends_one_break_behind_another_and_migrates_what_is_deprecated(tmp_path):
    app = "from acme import read, spell, trim\n\n\ndef run():\n    return read(spell(trim(' ab'), gap=' '))  # é\n"
    mended = app.replace("read, spell, trim", "decode, encode, tidy").replace("read(spell(trim", "decode(encode(tidy")

    def as_saved(text):
        return text.replace("\n", "\r\n").encode("utf-8-sig")

    run = fix(tmp_path, as_saved(app))

    assert run.verdict == "verified"
    assert patched(tmp_path, run) == as_saved(mended.replace("gap", "separator"))
    assert {site.by for site in run.sites} == {"derived"}


def test_takes_back_a_guess_that_leaves_its_line_broken(tmp_path):
    run = fix(tmp_path, "import acme\n\n\ndef run():\n    return 1 / acme.guess(acme.read('a b'))\n")

    assert run.verdict == "broken"
    assert run.still_lost == ["test_app.py::test_it"]
    assert b"acme.guess(acme.decode('a b'))" in patched(tmp_path, run)


def test_a_rule_that_fails_costs_only_its_own_proposals(tmp_path, monkeypatch):
    monkeypatch.setattr(derived, "RULES", (lambda scene: 1 / 0, *derived.RULES))

    run = fix(tmp_path, "import acme\n\n\ndef run():\n    return acme.read('a')\n")

    assert run.verdict == "verified"
    assert [log.title for log in run.logs if "ZeroDivisionError" in log.excerpt] == ["A repair rule failed"]
    assert any("passed over" in notice.text for notice in run.notices)
