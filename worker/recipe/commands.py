"""Tells tests, checkers and set-up apart among plain commands."""

import posixpath
import re
import shlex
from dataclasses import dataclass

from worker.bumps.paths import join
from worker.recipe.ci.data import read_text
from worker.recipe.ci.shell import UNKNOWN, Step, from_root, inside
from worker.recipe.model import Runner
from worker.trees import Files

# Options about reports, coverage, parallelism and stopping early. We see to all of those ourselves.
PYTEST_NOISE = re.compile(
    r"-[qvxsl]+|-r\w+|-n\w*|--(cov|no-cov|junit|html|self-contained|color|tb|durations|verbos|quiet|exitfirst|maxfail"
    r"|dist|numprocesses|maxprocesses|failed-first|new-first|last-failed|ff|nf|lf|basetemp|showlocals|capture|report"
    r"|splits|group|splitting|shard|num-shards|codspeed|json-report|md-report|emoji|instafail|pretty|alluredir)"
    r"[\w-]*(=.*)?"
)
PYTEST_NOISE_WITH_VALUE = re.compile(
    r"-[nr]|--(cov-(report|config|fail-under|context)|junit-?xml|junit-prefix|html|color|tb|durations(-min)?|maxfail"
    r"|dist|numprocesses|maxprocesses|basetemp|capture|verbosity|splits|group|splitting-algorithm|shard-id|num-shards"
    r"|report-log|alluredir)"
)
RUNS_NO_TESTS = {"--version", "--collect-only", "--co", "--help", "--codspeed"}
TAKES_VALUE = {"-k", "-m", "-p", "-c", "-o", "-W", "--ignore", "--deselect", "--settings", "--timeout", "--ds", "--tag"}
OTHER_RUNNERS = {"nose2", "nosetests", "trial", "behave", "green", "stestr", "ward", "zope-testrunner", "robot"}
TEST_SCRIPT = re.compile(r"(run_?|all_?)?tests?(_?(all|runner|suite))?\.py|test_\w+\.py")
JUNIT = re.compile(r"--(?:junit-?xml|junit-xml-path|xunit-file|junit|xunit|output-file)[ =]\"?([^\s\"]+\.xml)")

# tool -> the verb that makes it check. Those in `ALWAYS` are quick or see dependencies; the rest run when bumped.
CHECKERS = {
    "mypy": "",
    "ty": "check",
    "pyrefly": "check",
    "basedpyright": "",
    "ruff": "check",
    "flake8": "",
    "pylint": "",
    "black": "--check",
    "isort": "--check",
}
ALWAYS = {"mypy", "ty", "pyrefly", "basedpyright", "ruff", "flake8"}
CHECKER_NOISE = re.compile(
    r"--(fix|unsafe-fixes|exit-non-zero-on-\w+|show-fixes|install-types|non-interactive|pretty"
    r"|(output-)?format=.*|[\w-]+-report=.*)"
)
DJANGO_SETUP = {"migrate", "collectstatic", "compilemessages", "createcachetable", "loaddata", "compress"}
NOT_SETUP = re.compile(
    r"lint|check|cover|doc|release|publish|version|format|bench|download|fetch|install|setup\.py|wait"
    r"|serve|upload|test_|valid|verif"
)


@dataclass(frozen=True)
class TestCommand:
    runner: Runner
    arguments: tuple[str, ...]
    junit: str | None = None


def as_test(files: Files, step: Step) -> TestCommand | None:
    match step.words:
        case ("pytest", *arguments) if RUNS_NO_TESTS.isdisjoint(arguments):
            return TestCommand("pytest", _pytest_arguments(files, step.folder, arguments))
        case ("python", "-m", "unittest" | "xmlrunner", *arguments):
            return TestCommand("unittest", _known(arguments))
        case ("django-admin" | "django-admin.py", "test", *arguments) | ("python", "-m", "django", "test", *arguments):
            return TestCommand("django", ("-m", "django", "test", *_known(arguments)))
        case ("python", script, "test", *arguments) if "manage" in script:
            return TestCommand("django", (script, "test", *_known(arguments)))
        case ("python", script, *arguments) if TEST_SCRIPT.fullmatch(posixpath.basename(script)):
            source = read_text(files, from_root(step.folder, script))
            if "django" in source and "pytest" not in source:
                return TestCommand("django", (script, *_known(arguments)))
            return any_command(shlex.join(_known(list(step.words)))) if source else None
        case (program, *_) if program in OTHER_RUNNERS:
            return any_command(shlex.join(_known(list(step.words))))
    return None


def any_command(line: str) -> TestCommand:
    report = JUNIT.search(line)
    return TestCommand("command", (line,), report[1] if report else None)


def _pytest_arguments(files: Files, folder: str, arguments: list[str]) -> tuple[str, ...]:
    kept, rest = [], list(arguments)
    while rest:
        word = rest.pop(0)
        # The value of `--cov` is optional, so a folder of tests after it is no value.
        covers = word == "--cov" and rest and not rest[0].startswith("-") and "test" not in rest[0].split("/")[0]
        if covers or PYTEST_NOISE_WITH_VALUE.fullmatch(word):
            rest = rest[1:]
        elif word in TAKES_VALUE and rest:
            kept += [word, rest.pop(0)]
        elif "*" in word and not word.startswith("-"):
            kept += _matching(files, folder, word)
        elif not PYTEST_NOISE.fullmatch(word):
            kept.append(word)
    return _known(kept)


def _matching(files: Files, folder: str, pattern: str) -> list[str]:
    expression = re.compile(re.escape(from_root(folder, pattern)).replace(r"\*", "[^/]*") + "(?=/|$)")
    return sorted({posixpath.relpath(match[0], folder) for path in files.paths if (match := expression.match(path))})


def _known(arguments: list[str]) -> tuple[str, ...]:
    """Without the words that only a run would tell, nor the options that they are the values of."""
    kept: list[str] = []
    for word in arguments:
        if UNKNOWN not in word:
            kept.append(word)
        elif kept and kept[-1] in TAKES_VALUE:
            kept.pop()
    return tuple(kept)


def as_checker(step: Step, workdir: str) -> tuple[str, str] | None:
    """The tool, and a shell line that runs it and changes nothing."""
    tool, *arguments = step.words
    if tool not in CHECKERS or not any(word.startswith(CHECKERS[tool]) for word in [*arguments, ""]):
        return None
    if {"--version", "--exit-zero"} & {*arguments}:
        return None
    line = re.sub(r" --(output-format|format|[\w-]+-report|junit-xml) \S+", "", shlex.join(step.words))
    words = [word for word in _known(shlex.split(line)) if not CHECKER_NOISE.fullmatch(word)]
    return tool, _in_folder(step, workdir, words)


def as_setup(files: Files, step: Step, workdir: str) -> str | None:
    """A shell line, if this step prepares files or a database and can do so with no network."""
    # `test -f .env || cp sample .env` is certain to copy in a fresh checkout.
    makes_env_file = step.words[0] == "cp" and from_root(step.folder, step.words[-1]) == join(step.folder, ".env")
    is_certain = step.is_certain or (makes_env_file and join(step.folder, ".env") not in files)
    if not is_certain or UNKNOWN in "".join(step.words):
        return None
    line = _in_folder(step, workdir, list(step.words))
    if step.redirect:
        operator, path = step.redirect
        is_tracked = from_root(step.folder, path) in files
        is_new_data = _is_writable(path) and not is_tracked and not path.endswith(".py")
        if step.words[0] in ("echo", "printf", "cat") and operator != "<" and is_new_data:
            return f"{line} {operator} {path}"
        if step.words[0] != "psql" or operator != "<" or not is_tracked:
            return None
        line += f" < {path}"
    match step.words:
        case ("psql" | "createdb" | "createuser", *_):
            # The role or database may be there already, from the service's own description.
            return f"(export PGUSER={shlex.quote(step.variables.get('PGUSER', 'postgres'))}; {line}) || true"
        case ("cp" | "mv" | "ln", *_, source, target):
            return line if _is_tracked(files, from_root(step.folder, source)) and _is_writable(target) else None
        case ("mkdir" | "touch", *_, target) if _is_writable(target):
            return line
        case ("alembic", *words) | ("flask", *words) if "upgrade" in words:
            return line
        case ("pybabel", "compile", *_) | ("git", "config", "--global", *_):
            return line
        case ("python", script, verb, *_) if "manage" in script:
            is_own = any(path.endswith(f"/management/commands/{verb}.py") for path in files.paths)
            prepares = verb in DJANGO_SETUP or (is_own and not NOT_SETUP.search(verb))
            return line if prepares and "--check" not in step.words else None
        case ("django-admin", verb, *_) | ("python", "-m", "django", verb, *_):
            return line if verb in DJANGO_SETUP else None
        case ("python", "-m", module, *_) if not NOT_SETUP.search(module.rpartition(".")[2]):
            path = module.replace(".", "/")
            places = (from_root(step.folder, f"{root}{path}.py") for root in ("", "src/"))
            return line if any(place in files for place in places) else None
        case ("python", script, *_) if from_root(step.folder, script) in files and not NOT_SETUP.search(script):
            return line
    return None


def _is_tracked(files: Files, path: str) -> bool:
    return path in files or any(other.startswith(f"{path}/") for other in files.paths)


def _is_writable(target: str) -> bool:
    return not target.startswith(("/", "~")) or target.startswith(("/src/", "/tmp/"))


def _in_folder(step: Step, workdir: str, words: list[str]) -> str:
    # A pattern must reach the shell unquoted.
    line = " ".join(word if re.fullmatch(r"[\w./*-]+", word) else shlex.quote(word) for word in words)
    return line if step.folder == workdir else f"cd {shlex.quote(inside(step.folder))} && {line}"
