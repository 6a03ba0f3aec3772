"""Operations that only bridge a change of form: the tests show that they give back what the old code had."""

import ast
import json
import re
from collections.abc import Iterator
from typing import Any

from worker.impact.source.modules import last_name
from worker.proof.pairing.comparison import Comparison
from worker.proof.pairing.reading import Reading
from worker.proof.pairing.uses import Call, scaled
from worker.proof.runs.behaviour import call_pairs
from worker.proof.runs.observation import Results
from worker.proof.runs.summaries import is_object, parts_of, scalars_in
from worker.proof.source.access import access
from worker.proof.source.statements import Scope, Step

CONVERTERS = {"float", "int", "str", "len", "set", "Decimal", "loads", "fromisoformat"}
Item = int | None  # of a tuple, or None for the whole value


def result_adapters(comparison: Comparison) -> Iterator[ast.AST]:
    """The parts of an old and a new expression that both only unpack a result of the library, to equal values."""
    olds, news = list(_unpackings(comparison.before)), list(_unpackings(comparison.after))
    for old_step, old, old_parts in olds:
        was = comparison.before.seen.results(old)
        for new_step, new, new_parts in news:
            now = comparison.after.seen.results(new) if comparison.may_move(old_step, new_step) else {}
            if now and any(are_same(was, item, now, None) for item in (None, *range(_width(was)))):
                yield from (*old_parts, *new_parts)


def argument_adapters(comparison: Comparison, calls: dict[Call, Call]) -> Iterator[ast.AST]:
    """Sums and differences of a call's own arguments, where the library recorded these just as it did before."""
    for old, new in calls.items():
        given = {ast.dump(each.node) for each in comparison.old.arguments if each.call is old}
        for argument in (each for each in comparison.new.arguments if each.call is new):
            match argument.node:
                case ast.BinOp(left, ast.Add() | ast.Sub(), right) if {ast.dump(left), ast.dump(right)} <= given:
                    values = set(scalars_in([*old.callee.values.values()])) if old.callee else set()
                    traces = equal_traces(comparison, old.step.scope, new.step.scope)
                    if values and any(values <= set(scalars_in(entries)) for _, entries in traces):
                        yield argument.node


def completing_calls(comparison: Comparison) -> Iterator[ast.AST]:
    """As a `commit()`: it writes to a list or dict of the library, which then holds just what it did before."""
    for call in comparison.new.calls:
        old = comparison.after.counterparts.get(call.step.scope)
        if (
            old
            and call.callee
            and call.is_bare
            and not call.takes_arguments
            and comparison.fix.is_introduced(call.name)
        ):
            stores = {name for name, entries in equal_traces(comparison, old, call.step.scope) if entries}
            if any(
                re.search(rf"\b{name}( \+=|\.(append|extend|update)\(|\[.*\] =)", call.callee.text) for name in stores
            ):
                yield call.node


def lookups(comparison: Comparison, calls: dict[Call, Call]) -> Iterator[ast.AST]:
    """As `book.get_sheet(name)` becoming `book[name]`, where the method is gone and had no answer for a miss."""
    items = [(step, node) for step in comparison.after.steps for node in step.evaluated]
    for call in (each for each in comparison.old.calls if each not in calls and not each.is_bare):
        is_strict = call.callee and call.callee.function and not re.search(r"None|\.get\(|except", call.callee.text)
        match call.node:
            case ast.Call(ast.Attribute(holder), [key], []) if is_strict and comparison.fix.is_retired(call.name):
                was = comparison.before.leaves(call.step, holder), ast.dump(key)
                for step, node in (each for each in items if comparison.is_same_scope(call.step, each[0])):
                    if isinstance(node, ast.Subscript) and comparison.after.is_from_library(step, node.value):
                        is_same = was == (comparison.after.leaves(step, node.value), ast.dump(node.slice))
                        yield from (call.node, node) if is_same else ()


def are_same(was: Results, old_item: Item, now: Results, new_item: Item) -> bool:
    """Equal in every test that ran both, and not just because all was empty or an item was like its neighbour."""
    tests = sorted(was.keys() & now.keys())
    before, after = (
        [_item(value, item) for test in tests for value in results[test]]
        for results, item in ((was, old_item), (now, new_item))
    )
    is_telling = any(scalars_in(before)) and not any(map(is_object, before))
    are_distinct = all(item is None or _has_distinct_items(each) for each, item in ((was, old_item), (now, new_item)))
    return is_telling and are_distinct and json.dumps(before) == json.dumps(after)


def _unpackings(reading: Reading) -> Iterator[tuple[Step, ast.AST, list[ast.AST]]]:
    for step in reading.steps:
        for node in step.evaluated:
            if (parts := _parts(reading, step, node)) is not None:
                yield step, node, parts


def _parts(reading: Reading, step: Step, node: ast.AST) -> list[ast.AST] | None:
    """The operations between the library's result and this value. Each must have made a difference in some test."""
    results, found = reading.seen.results, access(node)
    if found and (found.fallback or _has_a_double(results(found.receiver), results(node))):
        return None
    if reading.is_library(step, node) or isinstance(node, ast.Name | ast.Await):
        return [node] if reading.is_from_library(step, node) else None
    operands = _operands(node)
    inner = [_parts(reading, step, operand) for operand in operands]
    if not operands or None in inner or any(results(operand) == results(node) for operand in operands):
        return None
    if isinstance(node, ast.Subscript) and not found:
        if not _has_distinct_items(results(node.value)):
            return None
        inner.append(list(ast.walk(node.slice)))
    return [node, *(part for parts in inner for part in parts or ())]


def _operands(node: ast.AST) -> list[ast.expr]:
    """Those of an operation that neither branches nor brings in a value of its own."""
    if found := scaled(node):
        return [found[0]]
    match node:
        case ast.Subscript(value, index) if not any(isinstance(each, ast.Name) for each in ast.walk(index)):
            return [value]
        case ast.BinOp(left, ast.Add() | ast.Sub(), right):
            return [left, right]
        case ast.Attribute(value) | ast.Call(ast.Attribute(value), [], []):
            return [value]
        case ast.Call(_, [value], []) if last_name(node) in CONVERTERS:
            return [value]
    return []


def equal_traces(comparison: Comparison, old: Scope, new: Scope) -> list[tuple[str, list[Any]]]:
    """What the function added to each store of the library, if that was the same on both sides in every call."""
    calls = call_pairs(old, comparison.before.seen, new, comparison.after.seen)
    traces = [(was.get("traces", {}), now.get("traces", {})) for _, was, now in calls]
    is_same = all(now.get(name, []) == entries for was, now in traces for name, entries in was.items())
    return [pair for was, _ in traces for pair in was.items()] if is_same else []


def _item(value: Any, item: Item) -> Any:
    if item is None:
        return value
    return value[item] if isinstance(value, list) and item < len(value) else None


def _width(results: Results) -> int:
    return max((len(value) for values in results.values() for value in values if isinstance(value, list)), default=0)


def _has_a_double(holders: Results, members: Results) -> bool:
    """Whether another member had the same value each time, so that the tests cannot tell which one is meant."""
    samples = [pair for test in members for pair in zip(holders.get(test, []), members[test], strict=False)]
    siblings = [(each if isinstance(each, list) else [*parts_of(each).values()], value) for each, value in samples]
    return bool(siblings) and all(values.count(value) > 1 for values, value in siblings)


def _has_distinct_items(results: Results) -> bool:
    lists = (value for values in results.values() for value in values if isinstance(value, list))
    return any(1 < len(each) == len(set(map(repr, each))) for each in lists)
