"""Runs that fill every section of a report."""

from worker.report import gfm, markdown
from worker.run import Run

PATCH = """\
diff --git a/shop/models.py b/shop/models.py
index 1111111..2222222 100644
--- a/shop/models.py
+++ b/shop/models.py
@@ -10,4 +10,4 @@ class Order(Model):
     total: int
-    @check("total")
+    @field_check("total")
     def positive(cls, value):
         return value
"""


def repaired_run(**changes):
    guide = "https://acme.example/migrate#checks"
    fields = {
        "bumps": [{"name": "acme", "old": "1.4", "new": "2.0"}],
        "verdict": "needs-review",
        "reason": "No test is lost, but the repair edits a test.",
        "tests": {"before": {"passed": 24}, "bumped": {"passed": 3, "failed": 21}, "repaired": {"passed": 24}},
        "sites": [
            {
                "path": "shop/models.py",
                "line": 11,
                "status": "verified",
                "reason": "A passing test ran this line.",
                "by": "playbook",
                "change": "Renames `check` to `field_check`.",
                "sources": [guide],
            },
            {"path": "shop/tax.py", "line": 41, "status": "not-covered", "reason": "No test ran it.", "by": "derived"},
            {
                "path": "tests/test_shop.py",
                "line": 7,
                "status": "needs-review",
                "reason": "It changes what a test expects.",
                "by": "model",
                "in_tests": True,
                "expectation": ("'value_error.missing'", "'missing'"),
            },
        ],
        "checks": [
            {"name": "No lost test", "passed": True, "detail": "All 24 tests pass again."},
            {"name": "Nothing dropped", "passed": False, "asks_review": True, "detail": "Drops `strict`."},
        ],
        "sources": [{"url": guide, "quote": "`check` is now `field_check`.", "recovered": True}],
        "patch": PATCH,
        "usage": {
            "calls": 1,
            "input_tokens": 1800,
            "output_tokens": 90,
            "estimated_dollars": 0.0021,
            "ledger": [{"model": "small", "purpose": "repair", "input_tokens": 1800, "output_tokens": 90}],
        },
        "head": "4f2a9c1" + "0" * 33,
        "lost": [f"tests/test_shop.py::test_{number}" for number in range(21)],
        "notices": [{"text": "`Model.dict` is deprecated.", "path": "shop/api.py", "line": 3}],
        "blame": {"culprits": ["acme"], "safe": ["tidy"], "newest_working": {"acme": "1.9"}, "runs": 3},
        "recipe": [{"project": ".", "name": "python", "value": "3.11", "origin": ".python-version"}],
        "steps": [
            {"label": "Bump", "failures": 21},
            {"label": "Rename", "failures": 4},
            {"label": "Test", "failures": 0},
        ],
        "logs": [{"title": "Tests after the bump", "command": "pytest", "excerpt": "21 failed, 3 passed"}],
        "events": [{"stage": "tests", "message": "Running the tests", "seconds": 1.5}],
        "seconds": 12.3,
    }
    return Run.model_validate(fields | changes)


def run_saying(text):
    """A broken run in which every string that comes from outside is `text`."""
    run = repaired_run(verdict="broken", still_lost=["x"], sources=[{"url": "x", "quote": "x"}])
    run.reason, run.still_lost = text, [text]
    run.patch = f"diff --git a/x b/x\n@@ -1 +1 @@\n+{text.replace(chr(10), ' ')}\r\n"
    run.blame.culprits = run.blame.safe = [text]
    run.blame.newest_working = {text: text}
    run.sites[-1].expectation = (text, text)
    run.bumps *= 3
    lists = (run.bumps, run.sites, run.checks, run.notices, run.recipe, run.steps, run.logs, run.events)
    for record in (record for records in (*lists, run.usage.ledger) for record in records):
        for name, value in record:
            if type(value) is str and name not in ("by", "stage"):
                setattr(record, name, text)
    run.sources[0].url = f"x{text}"
    run.sources[0].quote = run.sources[0].origin = text
    return run


def whole_document(run, limit=65_535):
    names = ("summary", "bumps", "sites", "diff", "sources", "integrity", "blame", "recipe", "notices")
    return gfm.fit([getattr(markdown, name)(run) for name in (*names, "usage", "logs")], limit)
