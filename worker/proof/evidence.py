"""What each check looked at, for where it passes."""

import re

from worker.proof.doubts import Name, count, first_of, named
from worker.proof.fix import Fix
from worker.proof.hunks import follow, text_of
from worker.proof.runs.behaviour import compared_calls
from worker.proof.runs.watching import Watch
from worker.testing.results import SuiteReport

MAX_LEGACY_USES = 20


def evidence(fix: Fix, report: SuiteReport, watch: Watch) -> dict[Name, str]:
    files, ran = count(len(fix.paths), "changed file"), count(len(watch.gate.duties), "statement")
    removed, added = count(len(fix.removed), "statement"), count(len(fix.added), "statement")
    passed = count(fix.job.suite.before.counts.passed, "test")
    calls = count(compared_calls(watch), "call")
    planted = ", and a test that we planted to fail did fail" if report.planted_failed else ""
    return {
        Name.TARGET: _target(fix, report),
        Name.LOST: f"{passed} passed before the bump, and none of them is lost.",
        **({Name.REPORT: f"The runner reported its own end{planted}."} if report.complete else {}),
        Name.FILES: f"The fix makes the test run change none of the {count(len(fix.tree.paths), 'file')}.",
        Name.CONFIGURATION: f"No CI, test or checker configuration and no runner hook is among {files}.",
        Name.SILENCED: f"Nothing is newly skipped, swallowed, silenced or suppressed in {files}.",
        Name.DETECTION: f"Nothing new in {files} can tell that it is under test.",
        Name.SHIM: f"No compatibility layer or copy of the old release comes in with {files}.",
        Name.TESTS: "The fix edits no test.",
        Name.UNDEFINED: f"No name is newly undefined in {files}.",
        Name.COVERAGE: f"In a separate run, passing tests ran the {ran} that the fix changes or mends.",
        Name.DROPPED: f"Every argument, value, call and branch is accounted for in {removed} that the fix replaces.",
        Name.ADDED: f"There is no new logic or value in {added} that the fix writes.",
        Name.BEHAVIOUR: f"No result differs from before the bump, in {calls} that tests made to affected functions.",
        Name.KEYS: "No edited call leaves out a key that its receiver reads.",
        Name.NONE: "No edited expression can newly give None.",
        Name.LEGACY: _legacy_uses(fix),
    }


def _target(fix: Fix, report: SuiteReport) -> str:
    packages = fix.install.packages
    releases = {bump.name: f"{bump.name} {packages[bump.name]}" for bump in fix.job.bumps if bump.name in packages}
    groups = {
        "Installed and imported": [release for name, release in releases.items() if name in report.loaded_packages],
        "Installed": [release for name, release in releases.items() if name not in report.loaded_packages],
    }
    sentences = [f"{state}: {named(group)}." for state, group in groups.items() if group]
    return " ".join([*sentences, "Nothing in the fix shadows, patches or pins back a release."])


def _legacy_uses(fix: Fix) -> str:
    """Those that a playbook calls legacy and that are still there with the fix."""
    legacy = {re.compile(pattern): what for each in fix.job.guidance.values() for pattern, what in each.legacy.items()}
    if not legacy:
        return "No playbook names legacy uses for this bump."
    uses = []
    for path in filter(fix.may_use_library, fix.new.project.paths):
        for number, line in enumerate(text_of(fix.tree, path).split("\n"), 1):
            code = line.partition("#")[0]
            if what := next((what for pattern, what in legacy.items() if pattern.search(code)), None):
                uses.append(f"`{path}:{follow(fix.tree, fix.job.head, path, number)}`: {what}")
    total = f"{count(len(uses), 'legacy use')} left, by {count(len(legacy), 'pattern')}."
    return f"{total} {first_of(uses, MAX_LEGACY_USES)}".strip()
