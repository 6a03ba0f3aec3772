"""Names that the fix replaced in one place and left in another, where the scan may not have seen them."""

import ast
from collections.abc import Iterator

from worker.impact.modules import last_name, string
from worker.proof.doubts import Doubt, Name
from worker.proof.fix import Fix
from worker.proof.pairing.reading import access
from worker.proof.review.receivers import is_written, readers
from worker.proof.source.statements import Step


def suspect_steps(fix: Fix) -> list[Step]:
    """Untouched statements that still read what the fix stopped reading. A test has to show that they work."""
    before, after = (
        {pair for each in fix.edits for step in getattr(each, side) for pair in _reads(step)}
        for side in ("removed", "added")
    )
    gone = {
        (word, is_attribute)
        for word, is_attribute in before - after
        if word in fix.old_release
        and (word not in fix.new_release or (not is_attribute and (word, True) in after))
        and not is_written(fix, word)
    }
    return [step for step in _untouched(fix, {word for word, _ in gone}) if gone & _reads(step)]


def ignored_doubts(fix: Fix) -> Iterator[Doubt]:
    """A keyword or key that is ignored fails no test, so running it shows nothing."""
    before, after = (
        {word for each in fix.edits for step in getattr(each, side) for word in _given(step)}
        for side in ("removed", "added")
    )
    gone = {
        word
        for word in before - after
        if word in fix.old_release and word not in fix.new_release and not fix.new.defines(word)
    }
    gone -= {word for word in gone if any(readers(fix, word))}
    for step in _untouched(fix, gone):
        callees = [node.func for node in step.nodes if isinstance(node, ast.Call)]
        if not callees or any(last_name(each) in fix.new_release or last_name(each) == "dict" for each in callees):
            for word in sorted(gone & _given(step)):
                text = f"`{step.path}:{step.lines.start}` still passes `{word}`, which the new release never reads."
                yield Doubt(Name.KEYS, "", 0, text)


def _untouched(fix: Fix, words: set[str]) -> list[Step]:
    edited = {step for each in fix.edits for step in each.added}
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
