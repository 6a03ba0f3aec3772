"""Finds edits that ride along: where nothing shows that the bump needs one, the tests are run without it."""

import ast
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from worker.impact import scan
from worker.proof.doubts import Doubt, Name, named
from worker.proof.fix import Fix
from worker.proof.hunks import Hunk, lines_of, text_of
from worker.proof.integrity.manifests import moved_by_fix
from worker.proof.pairing.amounts import changed_defaults
from worker.proof.pairing.pairs import Pairs
from worker.proof.source.revisions import Revision
from worker.proof.source.statements import Step
from worker.testing.results import SuiteReport
from worker.trees import Tree

MAX_EXPERIMENTS = 6
EXPERIMENTS_AT_ONCE = 2


def needless_doubts(pairs: Pairs, report: SuiteReport) -> Iterator[Doubt]:
    fix = pairs.fix
    findings = scan(fix.job, fix.job.new)
    refused = {each.symbol for each in findings if each.blocking and each.kind in ("module", "name")} - {""}
    suspects = [
        step
        for revision in fix.edits
        for step in revision.removed
        if refused.isdisjoint(map(step.dotted, step.nodes)) and not _is_explained(pairs, revision, step)
    ][:MAX_EXPERIMENTS]
    with ThreadPoolExecutor(EXPERIMENTS_AT_ONCE) as pool:
        trials = pool.map(fix.job.suite.run, [fix.install.with_tree(_without(fix, step)) for step in suspects])
    for step, trial in zip(suspects, trials, strict=True):
        if _is_as_good(fix, trial, report):
            text = f"The tests pass without this edit to `{step.scope.own_name or step.text}`."
            yield fix.doubt(Name.ADDED, step, text)
    yield from _needless_pins(fix, report)


def _needless_pins(fix: Fix, report: SuiteReport) -> Iterator[Doubt]:
    job, moved = fix.job, moved_by_fix(fix)
    used = {name.partition(".")[0] for each in fix.edits for step in each.scope.steps for name in step.outside_names}
    added = (name for package in moved if package not in job.new.packages for name in fix.install.import_names(package))
    if not moved or any(name.partition(".")[0] in used for name in added):
        return
    if _is_as_good(fix, job.suite.run(job.new.with_tree(fix.tree)), report):
        hunk = next(each for each in fix.hunks if fix.is_dependency_file(each.path))
        text = f"The bump does not need {named(moved)} to move: the tests pass without that."
        yield Doubt(Name.ADDED, hunk.path, hunk.new.start, text)


def _is_explained(pairs: Pairs, revision: Revision, step: Step) -> bool:
    fix = pairs.fix
    is_rewritten = any(_rewrites(hunk, step) for hunk in fix.hunks)
    if step.imports or isinstance(step.node, ast.ClassDef) or not revision.new or not is_rewritten:
        return True
    if any((step.path, line) in fix.affected_lines for line in step.lines):
        return True
    source = text_of(fix.before, step.path, step.lines)
    if any(re.search(pattern, source, re.M) for guidance in fix.job.guidance.values() for pattern in guidance.legacy):
        return True
    kept = {word for each in revision.added for word in pairs.after.words(each)}
    gone = pairs.before.words(step).keys() - kept
    gone |= {old.name for old, new in pairs.arguments.items() if old.step is step and old.name != new.name}
    gone |= {old.label for old, new in pairs.facts.items() if old.step is step and old.label != new.label}
    if gone:
        listed = {old for old, _ in fix.equivalents}
        return all(word in listed or word not in fix.new_release for word in gone)
    if any(old.step is step and changed_defaults(fix, old, new) for old, new in pairs.calls.items()):
        return True
    # The same words as before: a change of form, unless it reads something more.
    before = {word for each in revision.removed for word in pairs.before.words(each)}
    return kept <= before or isinstance(step.node, ast.FunctionDef | ast.AsyncFunctionDef)


def _without(fix: Fix, step: Step) -> Tree:
    """The fixed tree with this statement as it was. A hunk that rewrites line by line is undone in part."""
    old, lines = lines_of(fix.before, step.path), lines_of(fix.tree, step.path)
    for hunk in (each for each in reversed(fix.hunks) if _rewrites(each, step)):
        restored, now = old[hunk.old.start - 1 : hunk.old.stop - 1], lines[hunk.new.start - 1 : hunk.new.stop - 1]
        if len(hunk.old) == len(hunk.new):
            restored = [
                was if line in step.lines else kept for line, was, kept in zip(hunk.old, restored, now, strict=True)
            ]
        lines[hunk.new.start - 1 : hunk.new.stop - 1] = restored
    return fix.tree.with_changes({step.path: b"".join(lines)})


def _rewrites(hunk: Hunk, step: Step) -> bool:
    return hunk.path == step.path and step.overlaps(hunk.old or range(hunk.old.start, hunk.old.start + 1))


def _is_as_good(fix: Fix, trial: SuiteReport, report: SuiteReport) -> bool:
    warnings = [{each.message for each in run.warnings} for run in (trial, report)]
    return not fix.job.suite.lost(trial) and warnings[0] <= warnings[1]
