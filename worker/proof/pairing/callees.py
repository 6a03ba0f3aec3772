"""The function behind a call: as the tests showed it, or else as the repository defines it."""

import ast
import inspect
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from tokenize import TokenError
from typing import Any

from worker.impact.source.modules import FunctionNode, Module
from worker.impact.source.project import parse
from worker.impact.source.values import Function
from worker.proof.runs.observation import Observation
from worker.proof.source.release import Release
from worker.proof.source.statements import Step


@dataclass(frozen=True)
class Callee:
    parameters: list[str]
    defaults: dict[str, Any]
    slots: dict[int | str, str]  # an argument's index or keyword -> its parameter
    values: dict[str, Any]  # by parameter, in the first call
    module: Module | None
    function: FunctionNode | None

    @cached_property
    def text(self) -> str:
        return ast.unparse(self.function) if self.function else ""


def callee_of(step: Step, call: ast.AST, observation: Observation, release: Release) -> Callee | None:
    seen = next((each for each in observation.seen("call", call) if "parameters" in each), None)
    if not seen:
        return _own_function(step, call)
    file, line = seen.get("definition", ("", 0))
    tree, path = step.scope.side.tree, file.removeprefix("/src/")
    module = _function_at(tree.read(path) if path in tree else release.source_of(file), line)
    nodes = ast.walk(module.tree) if module else ()
    function = next((each for each in nodes if isinstance(each, FunctionNode)), None)
    slots = {slot: name for name, (slot, _) in seen["given"].items() if not name.isdigit()}
    values = {name: value for name, (_, value) in seen["given"].items()}
    return Callee(seen["parameters"], seen.get("defaults", {}), slots, values, module, function)


def _own_function(step: Step, call: ast.AST) -> Callee | None:
    meant = step.scope.side.names.values(step.scope.module, call.func) if isinstance(call, ast.Call) else ()
    own = next((value for value in meant if isinstance(value, Function)), None)
    if not own:
        return None
    names = [each.arg for each in (*own.node.args.posonlyargs, *own.node.args.args)]
    return Callee(names, {}, dict(enumerate(names)), {}, own.module, own.node)


@lru_cache(maxsize=256)
def _function_at(source: bytes, line: int) -> Module | None:
    """That function alone, since a library's files are long."""
    with suppress(TokenError, SyntaxError):
        text = "".join(inspect.getblock(source.decode(errors="replace").splitlines(keepends=True)[line - 1 :]))
        return parse("", (f"if True:\n{text}" if text[:1].isspace() else text).encode())
    return None
