"""Keywords and dict keys: those that are passed and never read, read and never passed, or wrongly renamed."""

import ast
from collections.abc import Iterator

from worker.impact.source.modules import string
from worker.proof.doubts import Doubt, Name
from worker.proof.fix import Fix
from worker.proof.pairing.callees import Callee
from worker.proof.pairing.facts import Fact
from worker.proof.pairing.pairs import Pairs
from worker.proof.pairing.uses import Argument
from worker.proof.review.arguments import rival_of
from worker.proof.source.access import access
from worker.proof.source.names import (
    ALIKE,
    CLEARLY,
    are_opposites,
    likeness,
    unit_ratio,
)
from worker.proof.source.statements import Step


def key_doubts(pairs: Pairs) -> Iterator[Doubt]:
    yield from _missing(pairs)
    yield from _renamed(pairs)
    for new in pairs.new_arguments:
        if new.name.isidentifier() and _is_ignored(pairs, new) and _is_for_library(pairs, new):
            yield pairs.fix.doubt(Name.KEYS, new.step, f"It passes `{new.name}`, which the new release never reads.")


def is_unread(fix: Fix, key: str) -> bool:
    """The old release knew it, and now neither the library nor the repository asks for it."""
    return fix.is_retired(key) and not any(_readers(fix, key))


def _missing(pairs: Pairs) -> Iterator[Doubt]:
    fix = pairs.fix
    known = {key for step in fix.removed for key in _keys_read(step.nodes)}
    for step in fix.added:
        for call in step.calls:
            if callee := pairs.after.callee(step, call):
                yield from (fix.doubt(Name.KEYS, step, text) for text in _unpassed(step, call, callee))
        for key, is_required in _keys_read(step.nodes).items():
            if key not in known and not is_required and key not in fix.new_release and not is_written(fix, key):
                yield fix.doubt(Name.KEYS, step, f"It reads `{key}`, which nothing sets.")
    for fact in (fact for fact in pairs.old.own if fact.kind == "key" and fact.label):
        if not is_written(fix, fact.label) and (reader := next(_readers(fix, fact.label), None)):
            yield fix.doubt(Name.KEYS, fact.step, f"`{reader}` still reads `{fact.label}`, which is no longer passed.")


def _renamed(pairs: Pairs) -> Iterator[Doubt]:
    """Those that reach the library by way of a wrapper or a dict."""
    keys = {old: new for old, new in pairs.facts.items() if old.kind == "key"}
    renamed = {old: new for old, new in keys.items() if old.label != new.label}
    for old, new in renamed.items():
        if text := _why_not_renamed(pairs, old, new, in_use={each.label for each in keys.values()}):
            yield pairs.fix.doubt(Name.BEHAVIOUR, new.step, text)
    # A key that stands beside a renamed one is meant for the library too.
    steps = {new.step for new in renamed.values()}
    for new in keys.values():
        if new.step in steps and is_unread(pairs.fix, new.label):
            text = f"It still passes `{new.label}`, which the new release never reads."
            yield pairs.fix.doubt(Name.KEYS, new.step, text)


def _why_not_renamed(pairs: Pairs, old: Fact, new: Fact, in_use: set[str]) -> str:
    fix, was, now = pairs.fix, old.label, new.label
    if are_opposites(was, now) and not old.is_inverted_by(new):
        return f"`{now}` says the opposite of `{was}`, and is given the same value."
    if unit_ratio(was, now) != 1:
        return f"`{now}` is in another unit than `{was}`, and is given the same value."
    if (was, now) in fix.equivalents:
        return ""
    known = fix.old_release.parameters_beside(was)
    if now in known and not pairs.is_successor(was, now):
        return f"It renames `{was}` to `{now}`, which was already another parameter."
    rival = rival_of(was, now, sorted(fix.new_release.parameters_beside(now) - known - in_use))
    return rival and f"It renames `{was}` to `{now}`, though there is `{rival}`."


def _is_ignored(pairs: Pairs, new: Argument) -> bool:
    """The release does not know the name, or it lands in a `**` parameter that nothing looks into."""
    callee, name = new.callee, new.name
    if callee and name in callee.parameters:
        return bool(new.container) and not pairs.fix.new_release.uses(name)
    if callee and callee.function and (rest := callee.function.args.kwarg) and name in callee.values:
        if not any(isinstance(node, ast.Name) and node.id == rest.arg for node in ast.walk(callee.function)):
            return True
        old = pairs.forerunner(new.call)
        was_declared = old and old.callee and name in old.callee.parameters
        spare = (each for each in callee.parameters if each not in callee.values)
        if was_declared and name not in callee.text and any(likeness(name, each) > ALIKE + CLEARLY for each in spare):
            return True
    return not pairs.fix.new_release.uses(name)


def _is_for_library(pairs: Pairs, new: Argument) -> bool:
    """A name that the library must know, unlike a field of the repository's model or a key of its data."""
    is_renamed = any(each is new and old.name != new.name for old, each in pairs.arguments.items())
    is_given = not new.call or pairs.after.is_library(new.call.step, new.call.node)
    is_own = pairs.fix.new.defines(new.name) and (new.call or pairs.fix.old.defines(new.name))
    return is_given and not is_own and (is_renamed or new.name in pairs.fix.old_release)


def _unpassed(step: Step, call: ast.Call, callee: Callee) -> Iterator[str]:
    function = callee.function
    if not function:
        return
    given = {callee.slots.get(index, ""): value for index, value in enumerate(call.args)}
    given |= {each.arg or "": each.value for each in call.keywords}
    passed = {name: _keys_of(step, value) for name, value in given.items()}
    if function.args.kwarg and "" not in given:
        passed[function.args.kwarg.arg] = {name for name in given if name not in callee.parameters}
    body = list(ast.walk(function)) if any(passed.values()) else []
    for parameter, keys in ((parameter, keys) for parameter, keys in passed.items() if keys):
        uses = [node for node in body if isinstance(node, ast.Name) and node.id == parameter]
        nodes = [node for node in body if (found := _key_access(node)) and found[0] in uses]
        read = _keys_read(nodes)
        tested = {string(node.left) for node in body if isinstance(node, ast.Compare)}
        is_closed = len(nodes) == len(uses)  # it hands the dict to no one else
        unread = sorted(keys - read.keys()) if is_closed else []
        for key in sorted(read.keys() - keys - tested):
            if (read[key] and is_closed) or unread:
                instead = f", while `{unread[0]}` is passed and never read" if unread else ""
                yield f"`{function.name}` reads `{key}`, which is not passed{instead}."
                break


def _keys_of(step: Step, node: ast.expr) -> set[str] | None:
    """Of a dict that is written out in the call, or in the one other place where its name appears."""
    module = step.scope.module
    if isinstance(node, ast.Name) and len(bindings := module.bindings(node)) == 1:
        mentions = [
            each for each in ast.walk(module.scope(bindings[0])) if isinstance(each, ast.Name) and each.id == node.id
        ]
        node = getattr(module.parents[bindings[0]], "value", node) if len(mentions) == 2 else node
    keys = [string(key) for key in node.keys] if isinstance(node, ast.Dict) else [None]
    return None if None in keys else {key for key in keys if key}


def _key_access(node: ast.AST) -> tuple[ast.expr, str, bool] | None:
    """The dict, the key, and whether it is required."""
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr == "pop" and node.args:
        return (node.func.value, key, len(node.args) == 1) if (key := string(node.args[0])) else None
    is_read = isinstance(node, ast.Call) or (isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Store))
    found = access(node) if is_read else None
    return (found.receiver, found.word, not found.fallback) if found else None


def _keys_read(nodes: list[ast.AST]) -> dict[str, bool]:
    """With whether each is required."""
    return {found[1]: found[2] for node in nodes if (found := _key_access(node))}


def is_written(fix: Fix, key: str) -> bool:
    for module in (each for each in fix.new.modules_with(key) if not fix.is_test(each.path)):
        stored = [node.slice for node in module.nodes(ast.Subscript) if isinstance(node.ctx, ast.Store)]
        keys = [*stored, *(each for node in module.nodes(ast.Dict) for each in node.keys)]
        if key in {*map(string, keys), *(node.arg for node in module.nodes(ast.keyword)), *module.attribute_names}:
            return True
    return False


def _readers(fix: Fix, key: str) -> Iterator[str]:
    for module in (each for each in fix.new.modules_with(key) if not fix.is_test(each.path)):
        for node in (*module.nodes(ast.Subscript), *module.nodes(ast.Call)):
            if key in _keys_read([node]):
                yield f"{module.path}:{node.lineno}"
