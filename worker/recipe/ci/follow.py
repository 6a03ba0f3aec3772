"""Looks through wrappers, scripts and task runners until only plain commands are left."""

import itertools
import posixpath
import re
import shlex
from collections.abc import Callable

from worker.bumps.paths import folder_of
from worker.recipe.ci import compose, just, make, nox, tasks, tox
from worker.recipe.ci.data import read_text
from worker.recipe.ci.shell import (
    ASSIGNMENT,
    UNKNOWN,
    Shell,
    commands,
    redirection,
    split_options,
    values,
    without_redirections,
)

MAX_DEPTH = 24
# Programs that only run the rest of their line, each with its options that take a value.
PREFIXES = {
    "sudo": {"-u"}, "env": {"-u"}, "time": set(), "exec": set(), "nice": {"-n"}, "command": set(), "nohup": set(),
    "xvfb-run": {"-s", "--server-args", "-n"}, "uvx": {"--with", "--from", "--python", "-p"}, "dotenv": {"-f", "-e"},
}  # fmt: skip
TOOL_MODULES = {
    "pip", "pytest", "tox", "nox", "coverage", "uv", "poetry", "pdm", "pipenv", "hatch", "mypy", "ruff", "flake8",
    "pylint", "black", "isort", "pre_commit", "alembic", "flask", "ty", "pyrefly", "basedpyright", "nose2", "piptools",
}  # fmt: skip
UV_VALUES = {
    "--extra", "--group", "--only-group", "--no-group", "--no-extra", "--with", "--with-requirements", "-p",
    "--with-editable", "--python", "--package", "--directory", "--project", "--env-file", "--resolution",
    "-w", "--index",
}  # fmt: skip
COVERAGE_VALUES = {"--source", "--omit", "--include", "--rcfile", "--data-file", "--context", "--concurrency"}

# Each gives the scripts that it would run, with the shell to run them in.
RUNNERS = {
    "tox": tox.scripts,
    "nox": nox.scripts,
    "make": make.scripts,
    "just": just.scripts,
    "hatch": tasks.hatch_scripts,
    "poe": tasks.poe_scripts,
    "task": tasks.task_scripts,
}


def follow(shell: Shell, script: str, own_folder: str = ".") -> None:
    """Adds the script's commands to `shell.steps`."""
    was_certain, folders = shell.is_certain, []
    for command, is_certain in commands(script, own_folder):
        if command == "(":
            folders.append(shell.folder)
        elif command == ")":
            shell.folder = folders.pop() if folders else shell.folder
        elif shell.depth < MAX_DEPTH and shell.spend():
            shell.is_certain = was_certain and is_certain
            _command(shell, shell.words(command), command)
    shell.is_certain = was_certain


def _command(shell: Shell, words: list[str], written: str) -> None:
    match words:
        case ["export" | "declare" | "readonly" | "local", *names]:
            for name in names:
                key, equals, value = name.partition("=")
                if words[0] == "export" and (equals or key in shell.local):
                    shell.exported[key] = value if equals else shell.local[key]
                elif equals:
                    shell.local[key] = value
        case ["echo", *said] if "GITHUB_ENV" in written:
            if assignment := ASSIGNMENT.fullmatch(" ".join(without_redirections(said))):
                shell.exported[assignment[1]] = shell.persistent[assignment[1]] = assignment[2]
        case ["cd" | "pushd", folder, *_]:
            shell.enter(folder)
        case ["source" | ".", path, *_] if shell.find(path):
            before = dict(shell.local)
            shell.depth += 1
            follow(shell, read_text(shell.files, shell.path(path)), folder_of(shell.path(path)))
            shell.depth -= 1
            if "env" in posixpath.basename(path):
                shell.exported |= {key: value for key, value in shell.local.items() if key not in before}
        case [_, *_] if all(map(ASSIGNMENT.fullmatch, words)):
            for key, _, value in (word.partition("=") for word in words):
                (shell.exported if key in shell.exported else shell.local)[key] = value
        case _:
            plain = without_redirections(words)
            child = shell.child()
            child.redirect = redirection(words)
            child.is_certain &= plain == words or bool(child.redirect) or words[-1].endswith(("/dev/null", "&1"))
            run(child, plain)


def run(shell: Shell, words: list[str]) -> None:
    while words and (assignment := ASSIGNMENT.fullmatch(words[0])):
        shell.exported[assignment[1]] = assignment[2]
        words = words[1:]
    # What only a run would tell is, in this place, nearly always a wrapper or a folder of programs.
    words = list(itertools.dropwhile(UNKNOWN.__eq__, words))
    if not words:
        return
    program, arguments = posixpath.basename(words[0]).lstrip(UNKNOWN), words[1:]
    program = re.sub(r"^(python|pip)[\d.]*$", r"\1", program).replace("py.test", "pytest")
    if "/" in words[0] and shell.find(words[0]):
        _script(shell, words[0], arguments)
    elif program in PREFIXES:
        options, rest = split_options(arguments, PREFIXES[program])
        if program == "sudo" and values(options, "-u"):
            shell.exported["PGUSER"] = values(options, "-u")[0]
        run(shell, rest[1:] if rest[:1] == ["run"] else rest)
    elif program == "timeout":
        run(shell, split_options(arguments, {"-k", "-s"})[1][1:])
    elif program in RUNNERS:
        for child, script in RUNNERS[program](shell, arguments):
            follow(child, script)
    elif not (program in WRAPPERS and WRAPPERS[program](shell, program, arguments)):
        shell.emit([program, *arguments])


def _script(shell: Shell, word: str, arguments: list[str]) -> None:
    path = shell.path(word)
    script = read_text(shell.files, path)
    if path.endswith(".py") or "python" in script.partition("\n")[0]:
        shell.emit(["python", word, *arguments])
        return
    child = shell.child(origin=path)
    child.local = {str(number): word for number, word in enumerate(arguments, 1)} | {"@": shlex.join(arguments)}
    follow(child, script, folder_of(path))


def _bash(shell: Shell, _: str, arguments: list[str]) -> bool:
    options, rest = split_options(arguments, {"-o"})
    if rest and any(re.fullmatch(r"-\w*c", name) for name, _ in options):
        follow(shell.child(), rest[0])
    elif rest and shell.find(rest[0]):
        _script(shell, rest[0], rest[1:])
    return True


def _python(shell: Shell, _: str, arguments: list[str]) -> bool:
    options: list[tuple[str, str]] = []
    rest = list(arguments)
    while rest and rest[0].startswith("-") and not re.fullmatch(r"-[IBEsuOb]*[mc]|-m\w+", rest[0]):
        taken = 2 if rest[0] in ("-W", "-X") else 1
        options += split_options(rest[:taken], {"-W", "-X"})[0]
        rest = rest[taken:]
    if warnings := values(options, "-W"):
        shell.exported["PYTHONWARNINGS"] = ",".join(warnings)
    if rest and re.fullmatch(r"-[IBEsuOb]*m|-m\w+", rest[0]):
        module = [rest[0][2:], *rest[1:]] if rest[0].startswith("-m") and rest[0][2:] else rest[1:]
        if module and module[0] in TOOL_MODULES:
            run(shell, module)
            return True
        is_script = module[:1] == ["manage"] and shell.find("manage.py")
        rest = ["manage.py", *module[1:]] if is_script else ["-m", *module]
    if rest and not shell.find(rest[0]) and posixpath.basename(rest[0]) in {*TOOL_MODULES, "py.test", "django-admin"}:
        run(shell, rest)
    else:
        shell.emit(["python", *rest])
    return True


def _coverage(shell: Shell, program: str, arguments: list[str]) -> bool:
    if arguments[:1] != ["run"]:
        return False
    options, rest = split_options(arguments[1:], COVERAGE_VALUES)
    is_module = any(re.fullmatch(r"-[ap]*m|--module", name) for name, _ in options)
    return _python(shell, program, ["-m", *rest] if is_module else rest)


def _uv(shell: Shell, _: str, arguments: list[str]) -> bool:
    leading, rest = split_options(arguments, UV_VALUES)
    verb = rest[0] if rest else ""
    options, rest = split_options(rest[1:], UV_VALUES)
    while rest[:1] == [UNKNOWN]:
        more, rest = split_options(rest[1:], UV_VALUES)
        options += more
    for folder in values(leading + options, "--directory"):
        shell.enter(folder)
    if verb == "pip" or (verb == "tool" and rest[:1] == ["run"]):
        run(shell, ["pip", *rest] if verb == "pip" else ["uvx", *rest[1:]])
    elif verb in ("sync", "run"):
        shell.emit(["uv", "sync", *(f"{name}={value}" if value else name for name, value in leading + options)])
        for path in values(options, "--env-file"):
            shell.exported |= compose.read_env_file(shell.files, shell.path(path))
        is_module = {"-m", "--module"} & dict(options).keys()
        if verb == "run" and rest:
            run(shell, ["python", "-m", *rest] if is_module else ["python", *rest] if rest[0].endswith(".py") else rest)
    return True


def _project_tool(shell: Shell, program: str, arguments: list[str]) -> bool:
    """`poetry run`, `pdm run` and the like. PDM and Pipenv also keep scripts by name."""
    with_value = {"-C", "--directory", "-p", "--project", "--python", "--spec"}
    options, rest = split_options(arguments, with_value)
    for folder in values(options, "-C", "--directory"):
        shell.enter(folder)
    is_run = rest[:1] == ["run"]
    command = split_options(rest[1:], with_value)[1] if is_run else rest
    scripts = list(tasks.named_scripts(shell, program, command))
    for child, script in scripts:
        follow(child, script)
    if is_run and not scripts:
        run(shell, command)
    elif not scripts:
        shell.emit([program, *rest])
    return True


def _docker(shell: Shell, program: str, arguments: list[str]) -> bool:
    if program == "docker" and arguments[:1] != ["compose"]:
        return False
    if command := compose.enter(shell, arguments[program == "docker" :]):
        run(shell, command)
    return True


def _pre_commit(shell: Shell, _: str, arguments: list[str]) -> bool:
    if arguments[:1] == ["run"]:
        for child, script in tasks.hook_scripts(shell):
            follow(child, script)
    return True


WRAPPERS: dict[str, Callable[[Shell, str, list[str]], bool]] = {
    "python": _python,
    "coverage": _coverage,
    "uv": _uv,
    **dict.fromkeys(("bash", "sh"), _bash),
    **dict.fromkeys(("poetry", "pdm", "pipenv", "rye", "pipx"), _project_tool),
    **dict.fromkeys(("docker", "docker-compose"), _docker),
    **dict.fromkeys(("pre-commit", "pre_commit", "prek"), _pre_commit),
}
