"""Whether each name of the library that the fix brings in is the likely heir of the one that it replaces."""

import ast
import re
from collections.abc import Iterator

from worker.impact.modules import last_name
from worker.proof.doubts import Doubt, Name
from worker.proof.fix import Fix
from worker.proof.pairing.comparison import ALIKE, Comparison, paired
from worker.proof.pairing.reading import Reading, access
from worker.proof.pairing.uses import scaled
from worker.proof.source.names import is_antonym, is_unsafe, likeness, tokens, unit
from worker.proof.source.release import Release
from worker.proof.source.statements import Import, Revision, Step


def library_words(reading: Reading, step: Step) -> dict[str, ast.AST]:
    """The last name of each reference to the library, and of each access to one of its objects."""
    words = {}
    for node in step.nodes if not isinstance(step.node, Import) else ():
        if (isinstance(node, ast.Name) or access(node)) and reading.is_library(step, node):
            found = access(node)
            words[found.word if found else step.dotted(node).rpartition(".")[2]] = node
    return words


def successor_doubts(comparison: Comparison) -> Iterator[Doubt]:
    fix = comparison.fix
    for revision in fix.edits:
        old = {step: library_words(comparison.before, step) for step in revision.removed}
        new = {step: library_words(comparison.after, step) for step in revision.added}
        forerunners = paired(new, old, lambda after, before: likeness(before.text, after.text), lambda _: True)
        old_words, new_words = ({word for words in side.values() for word in words} for side in (old, new))
        for step, words in new.items():
            before = old[forerunners[step]] if step in forerunners else {}
            gone = [word for word in before if word not in new_words] if before else _unimported(fix, revision)
            came = {word: node for word, node in words.items() if word not in old_words}
            pieces = [each for each in new if each in forerunners and forerunners[each] is forerunners.get(step)]
            beside = {word for each in pieces if each is not step for word in new[each]} - old_words
            if text := next(_objections(comparison, step, gone, came, beside), None):
                yield fix.doubt(Name.BEHAVIOUR, step, text)
        if revision.old and revision.new and revision.old.own_name != revision.new.own_name:
            header, hook = revision.new.steps[0], {revision.new.own_name: revision.new.node}
            if text := next(_objections(comparison, header, [revision.old.own_name], hook, set()), None):
                yield fix.doubt(Name.BEHAVIOUR, header, text)
    yield from _rehomed(fix)


def _unimported(fix: Fix, revision: Revision) -> list[str]:
    """Names of the library that the scope imported and now binds in another way."""
    imports = [step for step in revision.removed if isinstance(step.node, ast.ImportFrom)]
    aliases = [(step, each) for step in imports for each in step.nodes if isinstance(each, ast.alias)]
    assigned = {
        node.id
        for step in revision.added
        for node in step.nodes
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    }
    return [each.name for step, each in aliases if fix.is_library(step.dotted(each)) and each.name in assigned]


def _objections(
    comparison: Comparison, step: Step, gone: list[str], came: dict[str, ast.AST], beside: set[str]
) -> Iterator[str]:
    """Where a statement is split into several, `beside` holds the new words of the others."""
    fix = comparison.fix
    for word, node in came.items():
        if any((old, word) in fix.equivalents for old in gone):
            continue
        if is_unsafe(word) and not any(map(is_unsafe, gone)):
            yield f"It turns to `{word}`, which by its name checks or does less."
        if word.startswith("_") and not word.endswith("__") and not any(old.startswith("_") for old in gone):
            yield f"It reaches for `{word}`, which is private to the library."
        if any("safe" in tokens(old) for old in gone) and not any("safe" in tokens(new) for new in came):
            yield f"It turns from a safe variant to `{word}`."
        for old in gone:
            if (
                isinstance(step.node, ast.ExceptHandler)
                and _has_subclass(fix.new_release, word)
                and not _has_subclass(fix.old_release, old)
            ):
                yield f"It catches `{word}`, which stands for more errors than `{old}` did."
            if is_antonym(old, word):
                yield f"It replaces `{old}` by `{word}`, which by its name does the opposite."
            ratio, conversion = (unit(word) or 1) / (unit(old) or 1), scaled(step.parent(node) or node)
            is_value = node is not getattr(step.parent(node), "func", None) and isinstance(
                getattr(node, "ctx", None), ast.Load
            )
            if is_value and likeness(old, word) > ALIKE and ratio * (conversion[1] if conversion else 1) != 1:
                yield f"`{word}` is in another unit than `{old}`."
    for old in gone if came else ():
        if (rival := _rival(fix, old, list(came), step)) and rival not in beside:
            chosen = next((word for word in came if word.isupper() == old.isupper()), [*came][-1])
            yield f"It replaces `{old}` by `{chosen}`, though the new release has `{rival}`."


def _rival(fix: Fix, old: str, chosen: list[str], step: Step) -> str:
    before, after = fix.old_release, fix.new_release
    if any((old, new) in fix.equivalents or before.links(old, new) or after.links(old, new) for new in chosen):
        return ""
    twins = {name for text in before.definitions(old) for _, name in after.twins(text) if not name.startswith("_")} - {
        old
    }
    if twins:
        return min(twins) if twins.isdisjoint(chosen) else ""
    in_use = {last_name(node) for node in step.nodes}
    nearby = sorted({name for new in chosen for name in after.neighbours(new)} - in_use)
    nearby = [name for name in nearby if name[0].isupper() == old[0].isupper()]
    if advised := [name for name in nearby if name not in before and _advises(fix, old, name)]:
        return advised[0]
    fit = max(likeness(old, new) for new in chosen)
    is_old_hand = all(before.definitions(new) for new in chosen)
    # A definition may live on beside a newcomer that takes over some of its uses.
    is_kept = is_old_hand or not after.definitions(old)
    rivals = [
        name for name in nearby if (is_kept if name == old else name not in before) and likeness(old, name) > ALIKE
    ]
    best = max(rivals, key=lambda name: likeness(old, name), default="")
    return best if best and (likeness(old, best) > fit + 0.1 or (is_old_hand and likeness(old, best) >= fit)) else ""


def _has_subclass(release: Release, name: str) -> bool:
    return any(re.match(rf"\s*class \w+\(.*\b{name}\b", line) for line in release.lines_with(name))


def _advises(fix: Fix, old: str, new: str) -> bool:
    """Whether a warning, an error or an alias in the new release leads from one name to the other."""
    advice = re.compile(rf"\b{re.escape(old)}( = |\b[^.].* [uU]se \W*(\w+\.)*){new}\b")
    return any(map(advice.search, fix.new_release.lines_with(old)))


def _rehomed(fix: Fix) -> Iterator[Doubt]:
    """Names that are written as before, and now come from another module."""
    for revision in (each for each in fix.revisions if not fix.is_test(each.path)):
        for old_step, step in revision.kept:
            for old, new in zip(old_step.imported, step.imported, strict=False):
                if old != new and (text := _why_not_the_same(fix, old, new)):
                    yield fix.doubt(Name.BEHAVIOUR, step, text)


def _why_not_the_same(fix: Fix, old: str, new: str) -> str:
    module, _, word = new.rpartition(".")
    if not fix.is_library(old):
        return (
            f"It takes `{word}` from `{module}` instead of `{old.rpartition('.')[0]}`, which the bump did not change."
        )
    if parts := [
        part for part in module.split(".") if (is_unsafe(part) or part in ("testing", "mock")) and part not in old
    ]:
        return f"It takes `{word}` from `{module}`, and `{parts[0]}` suggests that this is not the real one."
    homes = {
        path for text in fix.old_release.definitions(word) for path, name in fix.new_release.twins(text) if name == word
    }
    file = module.replace(".", "/") + ".py"
    if homes and file not in homes and f"def {word}(".encode() in fix.new_release.files.get(file, b""):
        return f"It takes `{word}` from `{module}`, though the same definition as before is in `{min(homes)}`."
    is_told = fix.old_release.links(word, module.partition(".")[0]) or any(
        module in line for line in fix.old_release.lines_with(word)
    )
    if not fix.is_library(new) and not is_told and fix.new_release.definitions(word):
        return f"It takes `{word}` from `{module}`, though the new release still has its own."
    return ""
