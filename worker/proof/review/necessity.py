"""Finds edits that ride along: where nothing shows that the bump needs one, the tests are run without it."""

import ast
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from worker.impact import from_failures
from worker.impact.findings import Finding
from worker.proof.doubts import Doubt, Name
from worker.proof.fix import Fix
from worker.proof.hunks import Hunk, follow, lines_of, text_of
from worker.proof.integrity.manifests import is_dependency_file, moved_by_fix
from worker.proof.review.defaults import changed_defaults
from worker.proof.review.drops import Accounts
from worker.proof.review.successors import library_words
from worker.proof.source.names import named
from worker.proof.source.statements import Import, Revision, Step
from worker.testing.results import SuiteReport
from worker.trees import Tree

MAX_EXPERIMENTS = 6
EXPERIMENTS_AT_ONCE = 2


def needless_doubts(accounts: Accounts, report: SuiteReport, findings: list[Finding]) -> Iterator[Doubt]:
    """`findings` are the scan's of the bumped tree."""
    fix, suite = accounts.fix, accounts.fix.job.suite
    affected = affected_lines(fix, findings)
    refused = {each.symbol for each in findings if each.blocking and each.kind in ("module", "name")} - {""}
    suspects = [
        (each, step)
        for each in fix.edits
        for step in each.removed
        if refused.isdisjoint(map(step.dotted, step.nodes)) and not _is_explained(accounts, each, step, affected)
    ][:MAX_EXPERIMENTS]
    with ThreadPoolExecutor(EXPERIMENTS_AT_ONCE) as pool:
        trials = pool.map(suite.run, [fix.install.with_tree(_without(fix, step)) for _, step in suspects])
    for (revision, step), trial in zip(suspects, trials, strict=True):
        if _is_as_good(fix, trial, report):
            yield fix.doubt(
                Name.ADDED,
                step,
                f"The tests pass without this edit to `{revision.scope.own_name or step.text}`.",
            )
    imported = {
        name.partition(".")[0] for revision in fix.edits for step in revision.scope.steps for name in step.imported
    }
    moved = moved_by_fix(fix)
    is_imported = any(
        name.partition(".")[0] in imported
        for package in moved
        for name in fix.install.import_names(package)
        if package not in fix.job.new.packages
    )
    if moved and not is_imported and _is_as_good(fix, suite.run(fix.job.new.with_tree(fix.tree)), report):
        hunk = next(each for each in fix.hunks if is_dependency_file(fix, each.path))
        yield Doubt(
            Name.ADDED,
            hunk.path,
            hunk.new.start,
            f"The bump does not need {named(moved)} to move: the tests pass without that.",
        )


def affected_lines(fix: Fix, findings: list[Finding]) -> set[tuple[str, int]]:
    """Where the scan, a traceback or a warning points after the bump, counted in the tree before the fix."""
    job = fix.job
    bumped = job.suite.bumped
    failures = {test: bumped.failure_of(test) for test in job.suite.lost(bumped)}
    places = {(each.path, each.line) for each in (*findings, *from_failures(job, job.new, failures))}
    frames = [warning.frame for warning in bumped.warnings]
    places |= {(frame.path, frame.line) for frame in frames if frame.place == "repository"}
    return {(path, follow(job.new.tree, fix.before, path, line)) for path, line in places}


def _is_explained(accounts: Accounts, revision: Revision, step: Step, affected: set[tuple[str, int]]) -> bool:
    fix, comparison = accounts.fix, accounts.comparison
    is_rewritten = any(hunk.path == step.path and _overlaps(hunk, step) for hunk in fix.hunks)
    if (
        isinstance(step.node, Import | ast.ClassDef)
        or not revision.new
        or not is_rewritten
        or any((step.path, line) in affected for line in step.lines)
    ):
        return True
    source = text_of(fix.before, step.path, step.lines)
    if any(re.search(pattern, source, re.M) for guidance in fix.job.guidance.values() for pattern in guidance.legacy):
        return True
    kept = {word for each in revision.added for word in library_words(comparison.after, each)}
    gone = library_words(comparison.before, step).keys() - kept
    gone |= {old.name for old, new in accounts.arguments.pairs.items() if old.step is step and old.name != new.name}
    gone |= {old.label for old, new in accounts.facts.items() if old.step is step and old.label != new.label}
    listed = {old for old, _ in fix.equivalents}
    if gone:
        return all(word in listed or word not in fix.new_release for word in gone)
    if any(old.step is step and changed_defaults(fix, old, new) for old, new in accounts.calls.items()):
        return True
    # The same words as before: a change of form, unless it reads something more.
    before = {word for each in revision.removed for word in library_words(comparison.before, each)}
    return kept <= before or isinstance(step.node, ast.FunctionDef | ast.AsyncFunctionDef)


def _without(fix: Fix, step: Step) -> Tree:
    """The fixed tree with this statement as it was. A hunk that rewrites line by line is undone in part."""
    old, lines = lines_of(fix.before, step.path), lines_of(fix.tree, step.path)
    for hunk in (each for each in reversed(fix.hunks) if each.path == step.path and _overlaps(each, step)):
        restored, now = old[hunk.old.start - 1 : hunk.old.stop - 1], lines[hunk.new.start - 1 : hunk.new.stop - 1]
        if len(hunk.old) == len(hunk.new):
            restored = [
                was if line in step.lines else kept for line, was, kept in zip(hunk.old, restored, now, strict=True)
            ]
        lines[hunk.new.start - 1 : hunk.new.stop - 1] = restored
    return fix.tree.with_changes({step.path: b"".join(lines)})


def _overlaps(hunk: Hunk, step: Step) -> bool:
    return hunk.old.start < step.lines.stop and step.lines.start < max(hunk.old.stop, hunk.old.start + 1)


def _is_as_good(fix: Fix, trial: SuiteReport, report: SuiteReport) -> bool:
    warnings = [{each.message for each in run.warnings} for run in (trial, report)]
    return not fix.job.suite.lost(trial) and warnings[0] <= warnings[1]
