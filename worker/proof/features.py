"""Tells the fix that a person pushed from a feature that travels with the bump."""

from collections.abc import Iterator

from worker.impact import scan
from worker.impact.source.modules import last_name
from worker.job import Job
from worker.proof.doubts import Doubt, Name, named
from worker.proof.fix import Fix
from worker.proof.hunks import Hunk, with_hunks
from worker.proof.integrity import static_doubts
from worker.proof.roles import BINARY_CODE, START_UP
from worker.proof.source.statements import Scope
from worker.run import Notice
from worker.trees import Tree


def without_the_fix(job: Job) -> Tree:
    """The bumped tree with those of the head's other changes that the repair does not rest on.

    A change is taken for a feature only if it keeps clear of what the bump broke, and if the tests and the scan
    show that the head mends no less without it.
    """
    bumped, head = job.new.tree, job.head
    if head is bumped:
        return head
    pushed = Fix(job, bumped, head)
    related = _related(pushed)
    lost, broken = _state(job, head)
    whole_files = {hunk for hunk in pushed.hunks if hunk.path in {each.path for each in related}}
    for fix in dict.fromkeys(map(frozenset, (related, whole_files))):
        if len(fix) == len(pushed.hunks):
            break
        still_lost, still_broken = _state(job, with_hunks(bumped, head, fix))
        if still_lost <= lost and still_broken <= broken:
            features = set(pushed.hunks) - fix
            return with_hunks(bumped, head, features)
    return bumped


def note_features(fix: Fix) -> None:
    if paths := fix.job.new.tree.changed_paths(fix.before):
        notice = Notice(text=f"Other changes travel with the bump, in {named(paths)}. They are not judged as a repair.")
        if notice not in fix.job.run.notices:
            fix.job.run.notices.append(notice)


def _state(job: Job, tree: Tree) -> tuple[set[str], int]:
    """The tests that fail, and how many lines are broken. A test that is merely gone mends nothing."""
    install = job.new.with_tree(tree)
    return set(job.suite.lost(job.suite.run(install))), sum(finding.blocking for finding in scan(job, install))


def _related(pushed: Fix) -> set[Hunk]:
    job = pushed.job
    affected = set(pushed.affected_lines)
    lost = job.suite.lost(job.suite.bumped)
    failures = filter(None, map(job.suite.bumped.failure_of, lost))
    affected |= {
        (frame.path, frame.line) for failure in failures for frame in failure.frames if frame.place == "repository"
    }
    scopes = {
        step.scope for path, line in affected if path in pushed.paths and (step := pushed.old.step_at(path, line))
    }
    related = {hunk for hunk in pushed.hunks if _is_related(pushed, hunk, scopes, affected)}
    # What the related hunks call, if it is new, belongs to them.
    while True:
        used = {
            last_name(node)
            for hunk in related
            for step in pushed.new.steps_in(hunk.path, hunk.new)
            for node in step.nodes
        }
        more = {hunk for hunk in pushed.hunks if used & _introduced(pushed, hunk)} - related
        if not more:
            return related
        related |= more


def _is_related(pushed: Fix, hunk: Hunk, scopes: set[Scope], affected: set[tuple[str, int]]) -> bool:
    if START_UP.search(hunk.path) or BINARY_CODE.search(hunk.path):
        return True
    old, new = pushed.old.steps_in(hunk.path, hunk.old), pushed.new.steps_in(hunk.path, hunk.new)
    names = {scope.name for scope in scopes if scope.module.path == hunk.path and scope.is_function}
    return (
        any(step.scope.name in names for step in (*old, *new))
        or any((step.path, line) in affected for step in old for line in step.lines)
        or any(pushed.is_library(name) for step in old for name in (*step.outside_names, *step.imports.values()))
    )


def _introduced(pushed: Fix, hunk: Hunk) -> set[str]:
    steps = pushed.new.steps_in(hunk.path, hunk.new)
    defined = {step.scope.own_name for step in steps if step.node is step.scope.node}
    return defined.union(*(step.lasting_names for step in steps))


def rider_doubts(fix: Fix) -> Iterator[Doubt]:
    """Beside a pushed fix, some changes could as well be part of it. They ask for review and never fail it."""
    job = fix.job
    if fix.before in (job.new.tree, job.head):
        return
    features = Fix(job, job.new.tree, fix.before)
    for each in features.edits:
        if each.path in fix.paths and any(not step.imports for step in each.removed):
            text = f"Beside the fix, the head changes `{each.scope.name or each.path}`, which the bump does not need."
            yield Doubt(Name.ADDED, "", 0, text)
    for doubt in static_doubts(features):
        if doubt.fault and (doubt.check is not Name.SILENCED or fix.is_test(doubt.path)):
            yield Doubt(doubt.check, "", 0, f"Beside the fix, the head changes `{doubt.path}`. {doubt.text}")
