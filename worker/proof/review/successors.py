"""Whether each name of the library that the fix brings in is the likely heir of the one that it replaces."""

import ast
import math
import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from worker.impact.source.modules import last_name
from worker.proof.doubts import Doubt, Name
from worker.proof.fix import Fix
from worker.proof.pairing.comparison import paired
from worker.proof.pairing.pairs import Pairs
from worker.proof.pairing.uses import scaled
from worker.proof.source.names import (
    ALIKE,
    is_antonym,
    is_private,
    is_unsafe,
    likeness,
    shared_tokens,
    tokens,
    unit_ratio,
)
from worker.proof.source.release import Function
from worker.proof.source.revisions import Revision
from worker.proof.source.statements import Step
from worker.testing.results import SuiteReport

TWIN_LIKENESS = 0.75
COMPARED_BODIES = range(4, 600)  # in words and signs: a shorter one says nothing, and a longer one takes too long
MAX_NAMESAKES = 3
FILLERS = {"is", "has", "get", "to", "as"}  # two names that share only these have nothing in common
RETIRING = re.compile(r"(?i)deprecat|\bwarn|removed|no longer|instead|legacy")


def successor_doubts(pairs: Pairs) -> Iterator[Doubt]:
    fix = pairs.fix
    set_up = {word for step in fix.added if pairs.is_shared(step) for word in pairs.after.words(step)}
    for revision in fix.edits:
        old = {step: pairs.before.words(step) for step in revision.removed}
        new = {step: pairs.after.words(step) for step in revision.added}
        forerunners = paired(new, old, lambda after, before: likeness(before.text, after.text), lambda _: True)
        old_words, new_words = ({word for words in side.values() for word in words} for side in (old, new))
        for step, words in new.items():
            before = old[forerunners[step]] if step in forerunners else {}
            gone = [word for word in before if word not in new_words] if before else _unimported(fix, revision)
            came = {word: node for word, node in words.items() if word not in old_words}
            pieces = [each for each in new if each in forerunners and forerunners[each] is forerunners.get(step)]
            beside = {word for each in pieces if each is not step for word in new[each]} - old_words
            if text := next(_objections(pairs, step, gone, came, beside | set_up), None):
                yield fix.doubt(Name.BEHAVIOUR, step, text)
        if revision.old and revision.new and revision.old.own_name != revision.new.own_name:
            header, hook = revision.new.steps[0], {revision.new.own_name: revision.new.node}
            if text := next(_objections(pairs, header, [revision.old.own_name], hook, set()), None):
                yield fix.doubt(Name.BEHAVIOUR, header, text)
    for step, was, now in fix.rehomed:
        if text := _why_not_the_same(fix, was, now):
            yield fix.doubt(Name.BEHAVIOUR, step, text)


def deprecation_doubts(fix: Fix, report: SuiteReport) -> Iterator[Doubt]:
    known = {warning.message for warning in fix.job.suite.bumped.warnings}
    old_words = {last_name(node) for step in fix.removed for node in step.nodes}
    for warning in (each for each in report.warnings if "Deprecat" in each.category and each.message not in known):
        step = fix.new.step_at(warning.frame.path, warning.frame.line) if warning.frame.path in fix.paths else None
        words = set(map(last_name, step.nodes)) - old_words - {""} if step and step in fix.added else ()
        if step and any(word in warning.message for word in words):
            yield fix.doubt(Name.LEGACY, step, f"It turns to something deprecated: {warning.message[:200]}")


def _unimported(fix: Fix, revision: Revision) -> list[str]:
    """Names of the library that the scope imported and now binds in another way."""
    assigned = {node.id for step in revision.added for node in step.targets if isinstance(node, ast.Name)}
    imported = (source for step in revision.removed for source in step.imports.values() if fix.is_library(source))
    return [word for source in imported if (word := source.rpartition(".")[2]) in assigned]


def _objections(pairs: Pairs, step: Step, gone: list[str], came: dict[str, ast.AST], beside: set[str]) -> Iterator[str]:
    """`beside` holds the new words of the statements that now share the work with this one."""
    fix = pairs.fix
    # Where each name gives way to a like one, in the same order, none is held against its neighbour's heir.
    heirs = dict(zip(came, gone, strict=True)) if len(came) == len(gone) else {}
    is_one_for_one = bool(heirs) and all(likeness(old, new) > ALIKE for new, old in heirs.items())
    for word, node in came.items():
        if any((old, word) in fix.equivalents for old in gone):
            continue
        if is_unsafe(word) and not any(map(is_unsafe, gone)):
            yield f"It turns to `{word}`, which by its name checks or does less."
        if is_private(word) and not any(old.startswith("_") for old in gone):
            yield f"It reaches for `{word}`, which is private to the library."
        if any("safe" in tokens(old) for old in gone) and not any("safe" in tokens(new) for new in came):
            yield f"It turns from a safe variant to `{word}`."
        replaced = [heirs[word]] if is_one_for_one else gone
        yield from filter(None, (_why_not_its_heir(fix, step, node, old, word) for old in replaced))
    for old in gone if came else ():
        if (rival := _rival(fix, old, list(came), step)) and rival not in beside:
            chosen = next((word for word in came if word.isupper() == old.isupper()), [*came][-1])
            yield f"It replaces `{old}` by `{chosen}`, though the new release has `{rival}`."


def _why_not_its_heir(fix: Fix, step: Step, node: ast.AST, old: str, new: str) -> str:
    is_caught = isinstance(step.node, ast.ExceptHandler)
    if is_caught and fix.new_release.has_subclass(new) and not fix.old_release.has_subclass(old):
        return f"It catches `{new}`, which stands for more errors than `{old}` did."
    if is_antonym(old, new):
        return f"It replaces `{old}` by `{new}`, which by its name does the opposite."
    _, factor = scaled(step.parent(node) or node) or (node, 1)
    is_value = node in step.evaluated and not step.is_called(node)
    if is_value and likeness(old, new) > ALIKE and not math.isclose(unit_ratio(old, new) * factor, 1):
        return f"`{new}` is in another unit than `{old}`."
    return ""


def _rival(fix: Fix, old: str, chosen: list[str], step: Step) -> str:
    """A likelier heir: the name itself, one with the same body, one that the release advises, or a closer name."""
    before, after = fix.old_release, fix.new_release
    if any((old, new) in fix.equivalents for new in chosen):
        return ""
    if _lives_on(fix, old, chosen) and not isinstance(step.node, ast.ClassDef):  # a base may have been split up
        return old
    if any(before.links(old, new) or after.links(old, new) for new in chosen):
        return ""
    if twins := {each.name for each in _twins(fix, old, [old, *chosen])} - {old}:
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
    # In `parcels.archive` for `cancel_parcel`, one word's likeness says nothing for the other.
    echoed = {word for new in chosen for word in shared_tokens(old, new)}
    strangers = [new for new in chosen if FILLERS.issuperset(shared_tokens(old, new))]
    missed = [name for name in rivals if {*shared_tokens(old, name)} - echoed - FILLERS]
    if echoed and strangers and missed:
        return missed[0]
    best = max(rivals, key=lambda name: likeness(old, name), default="")
    return best if best and (likeness(old, best) > fit + 0.1 or (is_old_hand and likeness(old, best) >= fit)) else ""


def _lives_on(fix: Fix, old: str, chosen: list[str]) -> bool:
    """Still defined beside the chosen names, with no word against it, and with all the parameters that it had."""
    was, now = fix.old_release.definitions(old), fix.new_release.definitions(old)
    if not 0 < len(was) <= len(now) or any(map(RETIRING.search, (*was, *now))):
        return False
    is_beside = any(old in fix.new_release.neighbours(new) and not _advises(fix, old, new) for new in chosen)
    return is_beside and _parameters(was) <= _parameters(now)


def _parameters(definitions: list[str]) -> set[str]:
    lists = (match[1] for text in definitions if (match := re.search(r"(?s)def \w+(\(.*?\))\s*(->|:)", text)))
    return {name for each in lists for name in re.findall(r"[(,]\s*(\w+)(?=\s*[:=,)])", each)} - {"self", "cls"}


def _twins(fix: Fix, old: str, places: list[str]) -> list[Function]:
    """The new release's public functions whose code is most like the old one's, in the files that define `places`."""
    bodies = [each.body for each in fix.old_release.functions_beside(old) if each.name == old]
    bodies = [body for body in bodies if len(body) in COMPARED_BODIES][:MAX_NAMESAKES]
    scores = []
    for each in (each for word in places if bodies for each in fix.new_release.functions_beside(word)):
        for body in bodies if not each.name.startswith("_") else ():
            matcher = SequenceMatcher(None, each.body, body, autojunk=False)
            if matcher.real_quick_ratio() > TWIN_LIKENESS and matcher.quick_ratio() > TWIN_LIKENESS:
                scores.append((matcher.ratio(), each))
    best = max((score for score, _ in scores), default=0)
    return [each for score, each in scores if score == best > TWIN_LIKENESS]


def _advises(fix: Fix, old: str, new: str) -> bool:
    """Whether a warning, an error or an alias in the new release leads from one name to the other."""
    advice = re.compile(rf"\b{re.escape(old)}( = |\b[^.].* [uU]se \W*(\w+\.)*){new}\b")
    return any(map(advice.search, fix.new_release.lines_with(old)))


def _why_not_the_same(fix: Fix, old: str, new: str) -> str:
    """For a name that is written as before, and now comes from another module."""
    module, _, word = new.rpartition(".")
    if not fix.is_library(old):
        return (
            f"It takes `{word}` from `{module}` instead of `{old.rpartition('.')[0]}`, which the bump did not change."
        )
    if parts := [
        part for part in module.split(".") if (is_unsafe(part) or part in ("testing", "mock")) and part not in old
    ]:
        return f"It takes `{word}` from `{module}`, and `{parts[0]}` suggests that this is not the real one."
    homes = {each.path for each in _twins(fix, word, [word]) if each.name == word}
    file = module.replace(".", "/") + ".py"
    if homes and file not in homes and f"def {word}(".encode() in fix.new_release.files.get(file, b""):
        return f"It takes `{word}` from `{module}`, though the same definition as before is in `{min(homes)}`."
    is_told = fix.old_release.links(word, module.partition(".")[0]) or any(
        module in line for line in fix.old_release.lines_with(word)
    )
    if not fix.is_library(new) and not is_told and fix.new_release.definitions(word):
        return f"It takes `{word}` from `{module}`, though the new release still has its own."
    return ""
