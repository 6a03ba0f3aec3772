"""noxfile.py, read as a syntax tree."""

import ast
import shlex
from collections.abc import Iterator
from typing import Any

from worker.bumps.formats.constants import Computed, Constants
from worker.bumps.formats.setup_py import parse_python
from worker.bumps.text import Unreadable
from worker.recipe.ci.data import read_text, table, text
from worker.recipe.ci.shell import UNKNOWN, Scripts, Shell, all_options, values

SESSION_OPTIONS = ("-s", "-e", "--session", "--sessions")


def scripts(shell: Shell, arguments: list[str]) -> Scripts:
    own = arguments[: arguments.index("--")] if "--" in arguments else arguments
    options, others = all_options(own, {*SESSION_OPTIONS, "-f", "--noxfile", "-p", "--python", "-db", "-t", "-k"})
    if not (path := shell.find(*values(options, "-f", "--noxfile"), "noxfile.py")):
        return
    try:
        module = parse_python(path, read_text(shell.files, path))
    except Unreadable:
        return
    functions = {node.name: node for node in module.body if isinstance(node, ast.FunctionDef)}
    sessions = {
        _name(node): node for node in functions.values() if "session" in "".join(map(ast.unparse, node.decorator_list))
    }
    asked = [*values(options, *SESSION_OPTIONS), *others] or shell.exported.get("NOXSESSION", "").split()
    asked = [name.partition("(")[0] for name in asked]
    chosen = [name for name in sessions if any(word == name or word.startswith(f"{name}-3") for word in asked)]
    for name in chosen if asked and UNKNOWN not in "".join(asked) else sessions:
        child = shell.child(f"{path} ({name})", f"nox {name}")
        yield child, "\n".join(_lines(module, sessions[name], functions))


def _name(function: ast.FunctionDef) -> str:
    keywords = (k for node in function.decorator_list if isinstance(node, ast.Call) for k in node.keywords)
    return next(
        (str(k.value.value) for k in keywords if k.arg == "name" and isinstance(k.value, ast.Constant)), function.name
    )


def _lines(
    module: ast.Module, function: ast.FunctionDef, helpers: dict[str, ast.FunctionDef], is_helper: bool = False
) -> Iterator[str]:
    constants = Constants(
        ast.Module([*(s for s in module.body if not isinstance(s, ast.FunctionDef)), *function.body], [])
    )
    calls = sorted((node for node in ast.walk(function) if isinstance(node, ast.Call)), key=lambda node: node.lineno)
    for call in calls:
        match call.func:
            case ast.Name(id=name) if name in helpers and not is_helper:
                yield from _lines(module, helpers[name], helpers, is_helper=True)
            case ast.Attribute(attr="install" | "run" | "run_install" | "run_always" | "chdir" | "cd" as method):
                words = [word for argument in call.args for word in _words(constants, argument)]
                given: Any = next(
                    (_value(constants, keyword.value) for keyword in call.keywords if keyword.arg == "env"), {}
                )
                variables = [f"{key}={text(value)}" for key, value in table(given).items()]
                program = {"install": ["pip", "install"], "chdir": ["cd"], "cd": ["cd"]}.get(method, [])
                yield shlex.join([*variables, *program, *words])


def _words(constants: Constants, node: ast.expr) -> list[str]:
    match node:
        case ast.Starred(value=ast.Call(func=ast.Attribute(attr="dependency_groups"), args=[_, *groups])):
            return [f"--group={_value(constants, group)}" for group in groups]
        case ast.Starred(value=ast.BoolOp(values=[*_, inner])) | ast.Starred(value=inner):
            found = _value(constants, inner)
            return [text(word) for word in found] if isinstance(found, list) else []
    return [text(_value(constants, node))]


def _value(constants: Constants, node: ast.expr) -> Any:
    try:
        return constants.value(node)
    except Computed:
        return UNKNOWN
