"""Scripts kept by name: by Hatch, PDM, Pipenv, Rye, Poe, taskipy and Task, and pre-commit's local hooks."""

import re
import shlex
from typing import Any

from worker.recipe.ci.compose import read_env_file
from worker.recipe.ci.data import listed, read_toml, read_yaml, table, text, texts
from worker.recipe.ci.shell import UNKNOWN, Scripts, Shell, bounded, split_options, values

PRE_COMMIT = ".pre-commit-config.yaml"


def named_scripts(shell: Shell, tool: str, command: list[str]) -> Scripts:
    path = shell.path("Pipfile" if tool == "pipenv" else "pyproject.toml")
    scripts = table(read_toml(shell.files, path), *(() if tool == "pipenv" else ("tool", tool)), "scripts")
    if tool != "poetry" and command and command[0] in scripts and f"{path} ({command[0]})" != shell.origin:
        child = shell.child(f"{path} ({command[0]})", variables=_variables(shell, table(scripts, "_")))
        yield from _task(child, scripts[command[0]], command[1:], f"{tool} run")


def poe_scripts(shell: Shell, arguments: list[str]) -> Scripts:
    path = shell.path("pyproject.toml")
    tools = table(read_toml(shell.files, path), "tool")
    known = table(tools, "taskipy", "tasks") | table(tools, "poe", "tasks")
    if arguments and arguments[0] in known:
        child = shell.child(f"{path} ({arguments[0]})", variables=_variables(shell, table(tools, "poe")))
        yield from _task(child, known[arguments[0]], arguments[1:], "poe")


def task_scripts(shell: Shell, arguments: list[str]) -> Scripts:
    """Both Task and taskipy call their program `task`."""
    if not (path := shell.find("Taskfile.yml", "Taskfile.yaml", "taskfile.yml", "taskfile.yaml")):
        yield from poe_scripts(shell, arguments)
        return
    root = read_yaml(shell.files, path)
    split = arguments.index("--") if "--" in arguments else len(arguments)
    for name in arguments[:split] or ["default"]:
        task = table(root, "tasks").get(name)
        known = table(root, "vars") | table(task, "vars") | {"CLI_ARGS": shlex.join(arguments[split + 1 :])}
        variables = table(root, "env") | table(task, "env")
        child = shell.child(f"{path} ({name})", variables={k: _filled(v, known) for k, v in variables.items()})
        child.enter(text(table(task).get("dir")) or ".")
        for need in listed(table(task).get("deps")):
            yield shell.child(), f"task {table(need).get('task') or text(need)}"
        for step in listed(table(task).get("cmds") or table(task).get("cmd")) if table(task) else listed(task):
            called = table(step).get("task")
            yield child.child(), f"task {called}" if called else _filled(table(step).get("cmd") or step, known)


def _filled(template: Any, known: dict[str, Any]) -> str:
    def value(match: re.Match[str]) -> str:
        found = known.get(match[1])
        return found if isinstance(found, str) and "{{" not in found else UNKNOWN

    return bounded(re.sub(r"\{\{\s*\.?(.*?)\s*\}\}", value, template)) if isinstance(template, str) else UNKNOWN


def _task(shell: Shell, task: Any, arguments: list[str], call: str) -> Scripts:
    shell.exported |= _variables(shell, table(task))
    body = table(task).get("cmd") or table(task).get("shell") or text(task)
    if body:
        yield shell, _with_arguments(shlex.join(texts(body)) if isinstance(body, list) else text(body), arguments)
    nested = [part for key in ("composite", "sequence", "chain") for part in listed(table(task).get(key))]
    for part in task if isinstance(task, list) else nested:
        yield from _task(shell.child(), part if isinstance(part, dict) else f"{call} {text(part)}", [], call)


def _variables(shell: Shell, task: dict[str, Any]) -> dict[str, str]:
    path = text(task.get("env_file") or task.get("envfile"))
    return read_env_file(shell.files, shell.path(path)) | {
        key: text(value) for key, value in table(task, "env").items()
    }


def _with_arguments(script: str, arguments: list[str]) -> str:
    given = shlex.join(arguments)
    filled, count = re.subn(r"\{args(?::([^}]*))?\}", lambda match: given or match[1] or "", script)
    return filled if count else f"{script.rstrip()} {given}"


def hatch_scripts(shell: Shell, arguments: list[str]) -> Scripts:
    options, rest = split_options(arguments, {"-e", "--env"})
    if rest[:1] == ["test"]:
        name, command = "hatch-test", ["pytest"]
    elif rest[:1] == ["run"] and (command := [word for word in rest[1:] if not word.startswith("+")]):
        name, _, command[0] = command[0].rpartition(":")
        name = (
            name.partition(".")[0] or [*values(options, "-e", "--env"), shell.exported.get("HATCH_ENV", "default")][0]
        )
    else:
        return
    path = shell.find("hatch.toml") or shell.path("pyproject.toml")
    root = read_toml(shell.files, path)
    envs = table(root, "envs") or table(root, "tool", "hatch", "envs")
    inherits = name != "hatch-test" and not table(envs, name).get("detached")
    parent = table(envs, text(table(envs, name).get("template", "default"))) if inherits else {}
    env = parent | table(envs, name)
    variables = {key: text(value) for key, value in table(env, "env-vars").items()}
    child = shell.child(f"{path} ({name})", f"hatch {name}", variables)
    project = [] if env.get("skip-install") or env.get("detached") else [f".[{','.join(texts(env.get('features')))}]"]
    groups = [f"--group={group}" for group in texts(env.get("dependency-groups"))]
    child.emit(
        ["pip", "install", *project, *groups, *texts(env.get("dependencies")), *texts(env.get("extra-dependencies"))]
    )
    scripts = table(parent, "scripts") | table(envs, name, "scripts")
    yield from _hatch_lines(child, scripts, shlex.join(command))


def _hatch_lines(shell: Shell, scripts: dict[str, Any], line: str) -> Scripts:
    """A line may begin with the name of a script, and so may each line of that script."""
    name, _, arguments = line.partition(" ")
    if name not in scripts or not shell.spend():
        yield shell.child(), line
        return
    others = {other: script for other, script in scripts.items() if other != name}
    for inner in texts(scripts[name]):
        yield from _hatch_lines(shell, others, _with_arguments(inner.removeprefix("- "), shell.words(arguments)))


def hook_scripts(shell: Shell) -> Scripts:
    """Only local hooks run in the project's own environment."""
    for repository in listed(read_yaml(shell.files, PRE_COMMIT).get("repos")):
        is_local = table(repository).get("repo") == "local"
        for hook in map(table, listed(table(repository).get("hooks")) if is_local else ()):
            child = shell.child(PRE_COMMIT)
            child.folder, child.is_certain = ".", False
            script = f"{text(hook.get('entry'))} {shlex.join(texts(hook.get('args')))}"
            if not re.search(r"\b(pytest|unittest|test)\b", script):
                yield child, script + ("" if hook.get("pass_filenames") == "false" else " .")
