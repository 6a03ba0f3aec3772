"""Data that the library now wants in another shape, as `tags=[f"city:{city}"]` and `labels={"city": city}`."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from worker.proof.pairing.adapters import equal_traces
from worker.proof.pairing.comparison import Comparison
from worker.proof.pairing.uses import Call, LibraryUses
from worker.proof.runs.summaries import scalars_in
from worker.proof.source.statements import Step

CONTAINERS = (ast.Dict, ast.List, ast.Tuple, ast.JoinedStr)
DATA = (*CONTAINERS, ast.FormattedValue, ast.Constant, ast.Name, ast.Load)


class Given(NamedTuple):
    """An argument that is made of texts, variables and containers alone."""

    keyword: str
    value: ast.expr
    written: list[ast.AST]  # the argument, and the assignment of a local variable that stands for it


def reshaped_data(comparison: Comparison, calls: dict[Call, Call]) -> Iterator[ast.AST]:
    """The same variables and texts go in, and the library's lists show each of them just as they did before."""
    for old, new in dict.fromkeys((old.step, new.step) for old, new in calls.items()):
        was, now = _given(comparison.old, old), _given(comparison.new, new)
        gone, came = ([own[key] for key in own if key not in other] for own, other in ((was, now), (now, was)))
        before, after = _variables(gone), _variables(came)
        names = sorted(each.id for each in after)
        if not any(isinstance(each.value, CONTAINERS) for each in gone) or names != sorted(each.id for each in before):
            continue
        if not (_texts(gone) <= _texts(came) | _labels(came) and _texts(came) <= _texts(gone) | _labels(gone)):
            continue
        traces = equal_traces(comparison, old.scope, new.scope)
        recorded = [*scalars_in([entries for _, entries in traces])]
        samples = [[*scalars_in([*comparison.after.seen.results(each).values()])] for each in after]
        # A value that also gets there in another way, or that equals its neighbour, shows nothing.
        others = [node for node in new.evaluated if isinstance(node, ast.Name) and node not in after]
        is_telling = len(set(map(repr, samples))) == len(samples) and not any(each.id in names for each in others)
        shown = [*_texts(came), *(value for each in samples for value in each)]
        if samples and all(samples) and is_telling and all(value in recorded for value in shown):
            yield from (node for each in (*gone, *came) for node in each.written)


def _given(uses: LibraryUses, step: Step) -> dict[str, Given]:
    """By their code, so that an argument which stays as it was is the same on both sides."""
    given = {}
    for call in (each.node for each in uses.calls if each.step is step and isinstance(each.node, ast.Call)):
        named = [(each.arg, each.value) for each in call.keywords if each.arg]
        for keyword, argument in (*(("", each) for each in call.args), *named):
            local = _only_assignment(uses, step, argument)
            value = local.value if local else argument
            if not isinstance(value, ast.Constant) and all(map(_is_data, ast.walk(value))):
                given[ast.dump(value)] = Given(keyword, value, [argument, local] if local else [argument])
    return given


def _only_assignment(uses: LibraryUses, step: Step, argument: ast.expr) -> ast.Assign | None:
    """The edited statement that sets a local variable which has no other use."""
    mentions = [node for node in ast.walk(step.scope.node) if isinstance(node, ast.Name)]
    others = [node for node in mentions if node.id == getattr(argument, "id", "") and node is not argument]
    setter = step.parent(others[0]) if len(others) == 1 and step.scope.is_function else None
    is_edited = any(each.node is setter for each in uses.reading.steps)
    return setter if isinstance(setter, ast.Assign) and setter.targets == others and is_edited else None


def _is_data(node: ast.AST) -> bool:
    if isinstance(node, ast.FormattedValue):
        return node.conversion < 0 and not node.format_spec
    return isinstance(node.value, str) if isinstance(node, ast.Constant) else isinstance(node, DATA)


def _nodes(given: list[Given]) -> list[ast.AST]:
    return [node for each in given for node in ast.walk(each.value)]


def _variables(given: list[Given]) -> list[ast.Name]:
    return [node for node in _nodes(given) if isinstance(node, ast.Name)]


def _keys(given: list[Given]) -> list[ast.expr | None]:
    return [key for node in _nodes(given) if isinstance(node, ast.Dict) for key in node.keys]


def _labels(given: list[Given]) -> set[str]:
    keys = (str(key.value) for key in _keys(given) if isinstance(key, ast.Constant))
    return {*keys, *(each.keyword for each in given)}


def _texts(given: list[Given]) -> set[str]:
    """Without the keys, and without the signs that join a label to its value."""
    keys = _keys(given)
    return {
        str(node.value).strip(":= ") for node in _nodes(given) if isinstance(node, ast.Constant) and node not in keys
    }
