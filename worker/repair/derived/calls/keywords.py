"""Repairs calls that pass a keyword which was renamed or removed."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

import libcst as cst

from worker.impact.source.modules import last_name, string
from worker.impact.source.values import Located
from worker.repair.derived.calls.faulty import Call, faulty_calls
from worker.repair.derived.editing import Change, edited, on_node, with_text
from worker.repair.derived.evidence.advice import RETIRED, advised_keywords, advised_names, likeness, plain
from worker.repair.derived.evidence.definitions import constructor_or_function, keyword_successors, kinds_of
from worker.repair.derived.evidence.witness import Description
from worker.repair.derived.names.fitness import UNSAFE
from worker.repair.derived.scene import Fix, Reach, Scene
from worker.repair.rewrite import add_keyword, drop_keyword, rename_keyword
from worker.repair.rewrite.commas import without

REFUSES = re.compile(
    r"(?i)(unexpected|unknown|unrecogni[sz]ed|invalid|unsupported|extra|additional) (key|arg|opt|par|kw)"
)
PASSED_ON = re.compile(r"self\._?… = …|[^…]*…=…[^…]*")
ALIKE_NAMES = 0.7
Edits = Iterator[tuple[Located, Change]]


class Heir(NamedTuple):
    name: str
    why: str
    doubt: str = ""
    value: str = ""  # if it wants this one, whatever the old keyword had


def fixes(scene: Scene) -> Iterator[Fix]:
    refused: dict[tuple[str, str], list[Call]] = defaultdict(list)
    for call in faulty_calls(scene):
        for keyword in call.keywords:
            if _is_refused(call, keyword):
                refused[call.new.name, keyword].append(call)

    @cache
    def heirs_of(name: str, keyword: str) -> list[Heir]:
        return list(_heirs(scene, refused[name, keyword], keyword))

    for (name, keyword), calls in refused.items():
        cause, first = f"{name}({keyword}=)", calls[0]
        if scene.situation.only_cause not in ("", cause):
            continue
        fix = partial(Fix, cause, first.package, optional=all(call.optional for call in calls))
        heirs = list({heir.name: heir for heir in reversed(heirs_of(name, keyword))}.values())[::-1]
        # One parameter that is advised for several lost keywords holds them, and is not the new name of any.
        others = [other for callee, other in refused if callee == name and other != keyword]
        shared = {heir.name for other in others for heir in heirs_of(name, other) if heir.doubt}
        for heir in sorted((h for h in heirs if not h.doubt or h.name not in shared), key=lambda h: bool(h.doubt)):
            free = [call for call in calls if not call.is_given(heir.name)]
            edits = [edit for call in free for edit in (_as_setting if heir.value else _renamed)(call, keyword, heir)]
            summary = f"Renamed the keyword `{keyword}` of `{name}` to `{heir.name}`, {heir.why}."
            if heir.value:
                summary = f"Replaced `{keyword}=True` with `{heir.name}={heir.value}` in calls of `{name}`, {heir.why}."
            yield fix(summary, partial(edited, scene.tree, edits), heir.doubt)
        # Where something took its place, dropping it would lose what it did.
        open_calls = [call for call in calls if not heirs or any(call.is_given(heir.name) for heir in heirs)]
        edits = [edit for call in open_calls for edit in _dropped(call, keyword)]
        summary = f"Dropped the keyword `{keyword}`, which `{name}` no longer takes."
        doubt = f"Whatever `{keyword}` did is no longer asked for."
        yield fix(summary, partial(edited, scene.tree, edits), doubt, reach=Reach.LAST_RESORT)


def is_same_parameter(old: Description, new: Description, before: str, after: str) -> bool:
    """By their names, or because the new body does with the one what the old body did with the other."""
    if plain(before) == plain(after):
        return True
    defaults = {old.parameter(before).default, new.parameter(after).default}
    if defaults == {"True", "False"} or (re.search(r"^(no|not|un|dis|ex|skip)_?", before) and after in before):
        return False
    if likeness(before, after) >= ALIKE_NAMES and len(defaults) == 1 and _is_one_word_more(before, after):
        return True
    if len(defaults) > 1 and _is_only_passed_on(old, before):
        return False
    was, now = _lines_with(old, before), _lines_with(new, after)
    return bool(was) and len(was & now) * 2 >= len(was)


def _is_only_passed_on(description: Description, parameter: str) -> bool:
    """Any parameter is stored or handed on in the same way, so such lines say little of which one it is."""
    return all(PASSED_ON.fullmatch(line) for line in _lines_with(description, parameter))


def _is_one_word_more(before: str, after: str) -> bool:
    """As in `timeout` and `timeouts`. A unit or a negation would change the meaning, as in `timeout_ms`."""
    differing = set(before.split("_")) ^ set(after.split("_"))
    changes_meaning = {"ms", "millis", "s", "sec", "secs", "seconds", "kb", "mb", "bytes", "no", "not", "min", "max"}
    return differing.isdisjoint(changes_meaning) and (plain(before) in plain(after) or plain(after) in plain(before))


def _lines_with(description: Description, parameter: str) -> set[str]:
    function = constructor_or_function(description)
    body = function.body[bool(ast.get_docstring(function)) :] if function else []
    word = re.compile(rf"(?<![A-Za-z0-9]){parameter}\b")
    return {word.sub("…", line).strip() for each in body for line in ast.unparse(each).split("\n") if word.search(line)}


def _is_refused(call: Call, keyword: str) -> bool:
    if any(each.name == keyword and each.kind == "POSITIONAL_ONLY" for each in call.new.parameters or ()):
        return False
    mention = re.compile(rf"(?<![\w.]){re.escape(keyword)}(?![\w(])")
    about = [fault for fault in call.faults if fault.keyword == keyword or mention.search(fault.error)]
    if any(fault.keyword == keyword and fault.kind in ("keyword", "deprecated") for fault in about):
        return True
    if keyword in call.new.keywords:
        return any(re.search(r"(?i)deprecat|renamed", fault.error) and "default" not in fault.error for fault in about)
    if any(REFUSES.search(fault.error) or RETIRED.search(fault.error) for fault in about):
        return True
    # Python names only the first keyword that it refuses.
    return not call.new.takes_any_keyword and call.is_direct and keyword in call.old.keywords and not call.optional


def _heirs(scene: Scene, calls: list[Call], keyword: str) -> Iterator[Heir]:
    old, new = calls[0].old, calls[0].new

    def is_taken(name: str) -> bool:
        return name != keyword and new.reads_keyword(name) and not UNSAFE.search(name)

    for past in scene.history(old.name, keyword):
        names = filter(is_taken, keyword_successors(past, keyword))
        yield from (Heir(name, "to which the old release handed it on") for name in names)
    for said in scene.said(old.name, [fault for call in calls for fault in call.faults], keyword):
        for name, value in advised_keywords(said.text):
            if is_taken(name) and old.parameter(keyword).default == "False" and value not in ("True", "False"):
                yield Heir(name, f"as {said.where} advises", value=value)
        for name in filter(is_taken, advised_names(said.text, keyword)):
            yield Heir(name, f"as {said.where} advises", _doubt(old, new, keyword, name, said.text))
    for name in new.keywords:
        if name not in old.keywords and keyword in old.keywords and is_same_parameter(old, new, keyword, name):
            is_guess = _is_only_passed_on(old, keyword) and likeness(keyword, name) < ALIKE_NAMES
            doubt = f"`{name}` may want another value than `{keyword}` did." if is_guess else ""
            yield Heir(name, "which has taken its place in the signature", doubt)


def _doubt(old: Description, new: Description, before: str, after: str, advice: str) -> str:
    """Advice says where a value goes now, but not always that the same value will do."""
    was, now = kinds_of(old, before), kinds_of(new, after)
    is_opposite = {old.parameter(before).default, new.parameter(after).default} == {"True", "False"}
    is_wrapped = bool(re.search(rf"{after} ?= ?[\w.]+\(", advice))
    is_renamed = bool(re.search(r"(?i)\b(renamed|alias)\b", advice))
    is_swapped = not re.search(rf"{after} ?= ?\S|\bor\b", advice)
    fits = was <= now if was and now else likeness(before, after) > 0.5
    is_same = (is_renamed or (is_swapped and fits)) and not is_opposite and not is_wrapped
    return "" if is_same else f"`{after}` may want another value than `{before}` did."


def _as_setting(call: Call, keyword: str, heir: Heir) -> Edits:
    """A switch that was on becomes the setting that the library advises."""

    def swap(node: cst.Call) -> cst.Call:
        return add_keyword(drop_keyword(node, keyword), heir.name, cst.parse_expression(heir.value))

    if any(each.arg == keyword and ast.unparse(each.value) == "True" for each in call.node.keywords):
        yield call.place, on_node(swap)


def _renamed(call: Call, before: str, heir: Heir) -> Edits:
    for module, node in call.keywords[before]:
        if isinstance(node, ast.keyword) and node.arg:
            yield Located(module, module.parents[node]), on_node(partial(rename_keyword, old=before, new=heir.name))
        elif string(node):
            yield Located(module, node), with_text(heir.name)


def _dropped(call: Call, keyword: str) -> Edits:
    def without_key(table: cst.Dict) -> cst.Dict:
        keys = [getattr(getattr(each, "key", None), "raw_value", None) for each in table.elements]
        if keys == [keyword] and "#" not in cst.Module([]).code_for_node(table):
            return cst.Dict([], lpar=table.lpar, rpar=table.rpar)
        return table.with_changes(elements=without(table.elements, keys.index(keyword))) if keyword in keys else table

    for module, node in () if _is_read_on_the_way(call, keyword) else call.keywords[keyword]:
        holder = Located(module, module.parents[node])
        if isinstance(node, ast.keyword) and node.arg:
            yield holder, on_node(partial(drop_keyword, name=keyword))
        elif isinstance(holder.node, ast.Dict) and not _serves_another(holder):
            yield holder, on_node(without_key)


def _serves_another(table: Located) -> bool:
    """Whether the dict is spread into calls of several names, of which another may want the key."""
    module, node = table
    targets = getattr(module.parents[node], "targets", ())
    spreads = (each for each in module.nodes(ast.keyword) if not each.arg)
    users = {
        last_name(module.parents[each])
        for each in spreads
        if isinstance(each.value, ast.Name) and any(target in module.bindings(each.value) for target in targets)
    }
    return len(users) > 1


def _is_read_on_the_way(call: Call, keyword: str) -> bool:
    """Code that forwards its keywords may also use one itself."""
    source = "\n".join(call.place.module.lines)
    looked_in = re.findall(rf"""(\w+)(?:\.get\(|\.pop\(|\[)\s*["']{re.escape(keyword)}["'](?!\] *=[^=])""", source)
    return any(f"**{name})" in source for name in looked_in)
