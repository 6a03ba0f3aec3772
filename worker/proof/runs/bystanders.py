"""Functions that call the library and that the fix leaves alone. The bump may have changed what they do, unnoticed."""

import ast
from typing import NamedTuple

from worker.impact.source.modules import last_name
from worker.proof.fix import Fix
from worker.proof.source.statements import Scope, Step

MAX_FILES = 8
MAX_FUNCTIONS = 12
Use = tuple[Step, ast.AST]


class Bystander(NamedTuple):
    old: Scope
    new: Scope
    calls: list[tuple[Use, Use]]  # of the library, before and after


def bystanders(fix: Fix) -> list[Bystander]:
    """The nearest to the fix: first those that make a call which it edits elsewhere, then those of its files."""
    if not fix.edits:
        return []
    edited = {scope for each in fix.edits for scope in (each.old, each.new)}
    found = []
    for path in _files(fix):
        for name, new in fix.new.scopes(path).items():
            old = fix.old.scopes(path).get(name)
            if old and new.is_function and edited.isdisjoint([old, new]):
                calls = _library_calls(fix, old, new)
                found += [Bystander(old, new, calls)] if calls else []
    found.sort(key=lambda each: fix.edited_calls.isdisjoint(last_name(call) for _, (_, call) in each.calls))
    return found[:MAX_FUNCTIONS]


def _files(fix: Fix) -> list[str]:
    def distance(path: str) -> tuple[bool, bool]:
        return path not in fix.paths, not any(name.encode() in fix.tree.read(path) for name in fix.edited_calls)

    paths = (path for path in fix.new.project.paths if fix.may_use_library(path) and not fix.is_test(path))
    compared = (path for path in paths if path in fix.python_paths or path not in fix.paths)
    return sorted(compared, key=distance)[:MAX_FILES]


def _library_calls(fix: Fix, old: Scope, new: Scope) -> list[tuple[Use, Use]]:
    calls = [[(step, call) for step in scope.steps[1:] for call in step.calls] for scope in (old, new)]
    return [(was, now) for was, now in zip(*calls, strict=True) if _is_library(fix, *now)]


def _is_library(fix: Fix, step: Step, call: ast.Call) -> bool:
    return fix.is_library(step.dotted(call.func)) or last_name(call) in fix.edited_calls
