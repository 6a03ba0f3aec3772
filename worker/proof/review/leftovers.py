"""Names that the fix replaced in one place and left in another, where the scan may not have seen them."""

import ast
from collections.abc import Iterator

from worker.impact import scan
from worker.impact.findings import Finding
from worker.impact.source.modules import last_name, string
from worker.proof.doubts import Doubt, Name
from worker.proof.fix import Fix
from worker.proof.hunks import follow
from worker.proof.review.keys import is_unread, is_written
from worker.proof.source.access import access
from worker.proof.source.statements import Step


def mended_from_afar(fix: Fix, left: list[Finding]) -> list[Step]:
    """Statements that the bump broke or may have, that the fix does not edit, and that are not among those `left`."""

    def steps_at(path: str, line: int) -> list[Step]:
        return [] if fix.is_test(path) else fix.new.steps_in(path, range(line, line + 1))

    bumped = fix.job.new
    edited = {(step.path, line) for each in fix.revisions for step in each.removed for line in step.lines}
    steps = [
        step
        for each in scan(fix.job, bumped)
        if each.blocking and (each.path, follow(bumped.tree, fix.before, each.path, each.line)) not in edited
        for step in steps_at(each.path, follow(bumped.tree, fix.tree, each.path, each.line))
    ]
    unmended = {step for each in left for step in steps_at(each.path, each.line)}
    return [step for step in dict.fromkeys([*steps, *_still_reading(fix)]) if step not in unmended]


def leftover_doubts(fix: Fix) -> Iterator[Doubt]:
    """A keyword or key that is ignored fails no test, so running it shows nothing."""
    before, after = ({word for step in steps for word in _given(step)} for steps in (fix.removed, fix.added))
    gone = {word for word in before - after if is_unread(fix, word) and not fix.new.defines(word)}
    for step in _untouched(fix, gone):
        callees = [last_name(call) for call in step.calls]
        if not callees or any(name in fix.new_release or name == "dict" for name in callees):
            for word in sorted(gone & _given(step)):
                text = f"`{step.path}:{step.lines.start}` still passes `{word}`, which the new release never reads."
                yield Doubt(Name.KEYS, "", 0, text)


def _still_reading(fix: Fix) -> list[Step]:
    """Untouched statements that read what the fix stopped reading. A test has to show that they work."""
    before, after = ({pair for step in steps for pair in _reads(step)} for steps in (fix.removed, fix.added))
    gone = {
        (word, is_attribute)
        for word, is_attribute in before - after
        if (fix.is_retired(word) or (word in fix.old_release and (word, True) in after)) and not is_written(fix, word)
    }
    return [step for step in _untouched(fix, {word for word, _ in gone}) if gone & _reads(step)]


def _untouched(fix: Fix, words: set[str]) -> list[Step]:
    edited = set(fix.added)
    modules = {module for word in words for module in fix.new.modules_with(word) if not fix.is_test(module.path)}
    paths = sorted(each.path for each in modules if fix.may_use_library(each.path))
    return [step for path in paths for step in fix.new.steps(path) if step not in edited]


def _reads(step: Step) -> set[tuple[str, bool]]:
    """Each member's name, with whether it is read as an attribute. The scan follows names that are imported."""
    nodes = (node for node in step.nodes if not step.dotted(node))
    return {(found.word, isinstance(node, ast.Attribute)) for node in nodes if (found := access(node))}


def _given(step: Step) -> set[str]:
    keywords = [node.arg for node in step.nodes if isinstance(node, ast.keyword)]
    keys = [string(key) for node in step.nodes if isinstance(node, ast.Dict) for key in node.keys]
    return set(filter(None, (*keywords, *keys)))
