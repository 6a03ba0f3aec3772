"""What the rules read of the releases that a bump skips."""

from tests.kit import commit, open_job, requirements, wheel
from worker.repair.derived.evidence.releases import Evidence

PLAIN = "def total(prices):\n    return 1\n"
WARNING = "import warnings\ndef count(items):\n    warnings.warn('Use size.')\n"


def test_a_skipped_release_is_run_only_where_its_text_shows_something_new(tmp_path, monkeypatch):
    files = wheel("acme", "1.0", {"acme/__init__.py": PLAIN, "acme/more.py": "def count(items): ...\nLIMIT = 1\n"})
    files |= wheel("acme", "1.5", {"acme/__init__.py": PLAIN, "acme/more.py": WARNING})
    files |= wheel("acme", "2.0", {"acme/__init__.py": ""})
    commit(tmp_path, files | requirements("acme==1.0") | {"test_it.py": "def test_it(): ...\n"})
    commit(tmp_path, requirements("acme==2.0"), branch="bump")
    with open_job(tmp_path) as job:
        installed, variant, evidence = [], job.bench.variant, Evidence(job)
        monkeypatch.setattr(job.bench, "variant", lambda base, pins: installed.append(pins) or variant(base, pins))

        assert evidence.last_with("acme", "2.0", "acme.total") is None
        assert evidence.last_with("acme", "2.0", "acme.more.LIMIT") is None
        assert installed == []
        assert "Use size." in evidence.last_with("acme", "2.0", "acme.more.count").source
        assert installed == [{"acme": "1.5"}]
