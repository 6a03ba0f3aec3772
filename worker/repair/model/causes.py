"""Folds lost tests and broken lines into causes, and causes into the batches that one request asks about."""

import posixpath
import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

from worker.impact.findings import Finding
from worker.proof.roles import is_test_file
from worker.repair.proposal import Situation
from worker.testing.alike import signature
from worker.testing.results import CHECKER, Failure, Frame
from worker.trees import Tree

MAX_BATCH = 6
EXPECTATIONS = ("AssertionError", "Failed")

Place = tuple[str, int]


@dataclass
class Cause:
    """`identity` stays the same while edits move its lines."""

    identity: Hashable
    package: str
    findings: list[Finding] = field(default_factory=list)
    tests: dict[str, Failure | None] = field(default_factory=dict)
    places: list[Place] = field(default_factory=list)
    objection: str = ""  # the proof's

    @property
    def paths(self) -> set[str]:
        return {path for path, _ in self.places}

    @property
    def ties(self) -> set[Hashable]:
        """Causes that share one of these rest on the same code, or are likely one break that shows in two places."""
        folders = {posixpath.dirname(each.path) for each in self.findings if each.symbol} - {""}
        failures = filter(None, self.examples.values())
        errors = {(self.package, "" if each.kind in EXPECTATIONS else each.message[:200]) for each in failures}
        return {*self.paths, *folders, *errors}

    @property
    def examples(self) -> dict[str, Failure | None]:
        """One test for each distinct error."""
        firsts = {signature(failure): test for test, failure in reversed(self.tests.items())}
        chosen = set(firsts.values())
        return {test: failure for test, failure in self.tests.items() if test in chosen}

    @property
    def title(self) -> str:
        if symbol := next((finding.keyword or finding.symbol for finding in self.findings), ""):
            return symbol
        failure = next(filter(None, self.tests.values()), None)
        where = f" in {self.places[0][0]}" if self.places else ""
        return f"{failure.kind if failure else 'a lost test' if self.tests else 'a broken line'}{where}"


def causes_of(situation: Situation) -> list[Cause]:
    """What stops most tests comes first, since it hides the rest; then source before the tests that call it."""
    tree, causes = situation.install.tree, dict[Hashable, Cause]()
    for finding in situation.findings:
        if finding.blocking and finding.path in tree:
            cause = causes.setdefault(finding.cause, Cause(finding.cause, finding.package))
            cause.findings.append(finding)
            cause.places.append((finding.path, finding.line))
    by_place = {place: cause for cause in causes.values() for place in cause.places}
    for test, failure in situation.lost.items():
        if test.startswith(CHECKER) and any(other.startswith(f"{test}::") for other in situation.lost):
            continue  # the checker's findings say more than that it fails
        places = [(frame.path, frame.line) for frame in own_frames(failure, tree)[-1:]]
        known = next((by_place[place] for place in places if place in by_place), None)
        identity = _identity(test, failure, tree)
        cause = known or causes.setdefault(identity, Cause(identity, _package(situation, failure)))
        cause.tests[test] = failure
        cause.places += [place for place in places if place not in cause.places]
    ordered = sorted(causes.values(), key=lambda cause: (-len(cause.tests), all(map(is_test_file, cause.paths))))
    return [*_objections(situation), *ordered]


def batch_from(causes: list[Cause]) -> list[Cause]:
    """The first cause and those tied to it. Asking apart would send their code, or find their fix, twice."""
    first, *others = causes
    ties = first.ties
    return [first, *(each for each in others if each.ties & ties)][:MAX_BATCH]


def own_frames(failure: Failure | None, tree: Tree) -> list[Frame]:
    return [
        frame for frame in (failure.frames if failure else []) if frame.place == "repository" and frame.path in tree
    ]


def places_named(text: str, tree: Tree) -> list[Place]:
    """In a message or a printed traceback, as `path:12` or `"/src/path", line 12`."""
    found = re.findall(r"(?:/src/|(?<![\w./-]))([\w.-][\w./-]*\.\w+)`?(?::|\", line | line )(\d{1,7})", text)
    return list(dict.fromkeys((path, int(line)) for path, line in found if path in tree))


def _identity(test: str, failure: Failure | None, tree: Tree) -> Hashable:
    frames = own_frames(failure, tree)
    if failure and not (failure.kind in EXPECTATIONS and all(is_test_file(frame.path) for frame in frames)):
        return signature(failure)
    return "expectations", test.partition("::")[0]  # unmet ones in one file mostly have one cause


def _package(situation: Situation, failure: Failure | None) -> str:
    job = situation.job
    frames = reversed(failure.frames) if failure else []
    owners = (situation.install.package_of(frame.path) for frame in frames if frame.place == "package")
    suspects: Iterable[str | None] = [*owners, *(bump.name for bump in job.bumps), *job.moved]
    return next((name for name in suspects if name and name in job.moved), "")


def _objections(situation: Situation) -> list[Cause]:
    if not (proof := situation.proof):
        return []
    said = [f"{check.name}: {check.detail}" for check in proof.checks if not check.passed and not check.asks_review]
    package, tree = _package(situation, None), situation.install.tree
    causes = [Cause(("proof", text), package, places=places_named(text, tree), objection=text) for text in said]
    unseen = {test: proof.report.failure_of(test) for test in proof.still_lost if proof.report}
    if unseen := {test: failure for test, failure in unseen.items() if test not in situation.lost}:
        frames = [frame for failure in unseen.values() for frame in own_frames(failure, tree)[-1:]]
        places = list(dict.fromkeys((frame.path, frame.line) for frame in frames))
        causes.append(Cause(("proof", *unseen), package, tests=unseen, places=places))
    return causes
