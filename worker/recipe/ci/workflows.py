"""GitHub Actions workflows, as jobs of plain steps."""

import itertools
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from worker.bumps.paths import join
from worker.recipe.ci import compose
from worker.recipe.ci.data import listed, read_text, read_yaml, table, text, texts, yaml_fault
from worker.recipe.ci.expressions import Undecided, evaluate, fill, may_hold
from worker.recipe.ci.follow import follow
from worker.recipe.ci.shell import CHECKOUT, UNKNOWN, Shell, Step
from worker.trees import Files

WORKFLOW = re.compile(r"\.github/workflows/[^/]+\.ya?ml")
RELEVANT = re.compile(r"test|tox|nox|make|just|lint|check|mypy|ruff|pre-commit|prek|\.sh\b|uses: *\./")
MAX_WORKFLOWS = 40
MAX_COMBINATIONS = 256
MAX_VARIANTS = 8
MAX_NESTING = 3
PYTHON_VERSION = re.compile(r"(?:py)?(3)\.(\d{1,2})(?:\.[\dx]+)?")
OTHER_SYSTEM = re.compile(r"windows|macos|win32|darwin", re.I)
EXOTIC = re.compile(
    r"pypy|graal|-dev|nightly|\b3\.\d+t\b|lowest|minim|oldest|\bmain\b|master|upstream|mysql|maria|oracle|mssql|-arm",
    re.I,
)
RUN = {"sha": "a" * 40, "run_id": "1", "run_number": "1", "run_attempt": "1"}  # made up: any run's values will do
CONTEXT = {
    "runner": {"os": "Linux", "temp": "/tmp"},
    "github": {"workspace": CHECKOUT, "event_name": "pull_request", **RUN},
}
SECRET = "placeholder"
Merit = Callable[[str], tuple[int, ...]]  # higher for the Python that we would rather run on


@dataclass
class CiJob:
    """One combination of a job's matrix."""

    path: str
    name: str
    python: str  # empty where the job names none
    steps: list[Step]
    gates_changes: bool  # it runs for pull requests or pushes, not only by the clock or by hand


def read_jobs(files: Files, project: str, python_merit: Merit) -> list[CiJob]:
    """Each job that can run on Linux. A matrix gives its likeliest combinations, the best first."""
    workflows = {path: read_yaml(files, path) for path in _paths(files)}
    calls = [table(job) for workflow in workflows.values() for job in table(workflow, "jobs").values()]
    jobs = []
    for path, workflow in workflows.items():
        triggers = {*table(workflow, "on"), *texts(workflow.get("on"))}
        gates = bool(triggers & {"pull_request", "pull_request_target", "push", "merge_group", "workflow_call"})
        inputs = _defaults(table(workflow, "on", "workflow_dispatch")) | _defaults(
            table(workflow, "on", "workflow_call")
        )
        given = next((table(call, "with") for call in calls if call.get("uses") == f"./{path}"), {})
        inputs |= {key: value for key, value in given.items() if "${{" not in text(value)}
        for name, job in table(workflow, "jobs").items():
            context = CONTEXT | {"inputs": inputs}
            for matrix in _variants(table(job), context, project, python_merit):
                if shell := _follow_job(Shell(files, path), workflow, table(job), context | {"matrix": matrix}):
                    jobs.append(CiJob(path, name, shell.python, shell.steps, gates))
    return jobs


def unreadable_workflows(files: Files) -> list[str]:
    return [fault for path in _paths(files) if (fault := yaml_fault(files, path) or _without_jobs(files, path))]


def _without_jobs(files: Files, path: str) -> str:
    return "" if table(read_yaml(files, path), "jobs") else f"{path}, which has no `jobs`"


def _paths(files: Files) -> list[str]:
    paths = [path for path in files.paths if path.startswith(".github/") and WORKFLOW.fullmatch(path)]
    return [path for path in paths if RELEVANT.search(read_text(files, path))][:MAX_WORKFLOWS]


def _minor_version(written: str) -> str:
    version = PYTHON_VERSION.fullmatch(written.strip())
    return f"{version[1]}.{version[2]}" if version else ""


def _defaults(callee: dict[str, Any]) -> dict[str, Any]:
    return {name: table(spec).get("default", "") for name, spec in table(callee, "inputs").items()}


def _variants(job: dict[str, Any], context: dict[str, Any], project: str, python_merit: Merit) -> list[dict[str, Any]]:
    """Combinations that differ by more than Python and system, each on its best Python."""

    def scalars(combination: dict[str, Any]) -> list[str]:
        return [text(part) for value in combination.values() for part in table(value).values() or [value]]

    def python_of(combination: dict[str, Any]) -> str:
        flat = combination | {
            f"{key}.{inner}": part for key, value in combination.items() for inner, part in table(value).items()
        }
        versions = (_minor_version(text(value)) for key, value in flat.items() if re.search(r"py|^version", key, re.I))
        return next(filter(None, versions), "")

    def merit(combination: dict[str, Any]) -> tuple[object, ...]:
        is_plain = not EXOTIC.search(" ".join(scalars(combination))) and combination.get("experimental") != "true"
        is_ours = any(value and project.endswith(value) for value in scalars(combination))
        return is_ours, is_plain, python_merit(python_of(combination))

    usable = [
        c
        for c in _combinations(table(job, "strategy", "matrix"), context)
        if not OTHER_SYSTEM.search(" ".join(scalars(c)))
    ]
    variants: dict[tuple[str, ...], dict[str, Any]] = {}
    for combination in sorted(usable, key=merit, reverse=True):
        variants.setdefault(tuple(re.sub(r"[\d.]+", "", value) for value in scalars(combination)), combination)
    return list(variants.values())[:MAX_VARIANTS]


def _combinations(matrix: dict[str, Any], context: dict[str, Any]) -> list[dict[str, Any]]:
    axes = {key: _axis(value, context) for key, value in matrix.items() if key not in ("include", "exclude")}
    product = itertools.islice(itertools.product(*axes.values()), MAX_COMBINATIONS)
    found = [dict(zip(axes, choice, strict=True)) for choice in product] if axes else []

    def agrees(combination: dict[str, Any], entry: dict[str, Any]) -> bool:
        return all(text(combination.get(key)) == text(value) for key, value in entry.items() if key in axes)

    excluded = [table(entry) for entry in listed(matrix.get("exclude")) if table(entry)]
    found = [combination for combination in found if not any(agrees(combination, entry) for entry in excluded)]
    added = []
    for entry in map(table, listed(matrix.get("include"))[:MAX_COMBINATIONS]):
        matching = [combination for combination in found if agrees(combination, entry)]
        for combination in matching:
            combination.update({key: value for key, value in entry.items() if key not in axes})
        added += [] if matching else [entry]
    return found + added or [{}]


def _axis(value: Any, context: dict[str, Any]) -> list[Any]:
    if isinstance(value, str):
        with suppress(Undecided):
            return listed(evaluate(value.strip().removeprefix("${{").removesuffix("}}"), context)) or [UNKNOWN]
        return [UNKNOWN]
    return listed(value)


def _follow_job(shell: Shell, workflow: dict[str, Any], job: dict[str, Any], context: dict[str, Any]) -> Shell | None:
    if "steps" not in job or OTHER_SYSTEM.search(fill(" ".join(texts(job.get("runs-on"))), context)):
        return None
    shell.exported = {"CI": "true"}
    for holder in (workflow, job, table(job, "container")):
        shell.exported |= _variables(holder, context | {"env": shell.exported})
    context = context | {"env": shell.exported}
    container = fill(text(table(job, "container").get("image") or job.get("container")), context)
    if image := re.match(r"python:(3\.\d+)", container):
        shell.python = image[1]
    for name, service in table(job, "services").items():
        if image_name := fill(text(table(service).get("image")), context):
            ports = [fill(port, context) for port in texts(table(service).get("ports"))]
            compose.start(
                shell, name, {"image": image_name, "env": _variables(table(service), context), "ports": ports}
            )
    defaults = table(workflow, "defaults", "run") | table(job, "defaults", "run")
    _follow_steps(shell, job, context, text(defaults.get("working-directory")))
    shell.python = shell.python or _minor_version(shell.exported.get("UV_PYTHON", ""))
    return shell


def _variables(holder: dict[str, Any], context: dict[str, Any]) -> dict[str, str]:
    """A secret becomes a placeholder, since code often refuses to start without one."""
    found = {}
    for key, value in table(holder, "env").items():
        filled = fill(text(value), context)
        if (
            filled == UNKNOWN
            and "secrets." in text(value)
            and not re.search(r"URL|URI|DSN|PORT|HOST|CODECOV|COVERALLS", key)
        ):
            fallback = re.search(r"\|\|\s*'([^']*)'", text(value))
            filled = fallback[1] if fallback else SECRET
        found[key] = filled.lower() if filled in ("True", "False", "TRUE", "FALSE") else filled
    return found


def _follow_steps(shell: Shell, holder: dict[str, Any], context: dict[str, Any], folder: str, nesting: int = 0) -> None:
    for step in map(table, listed(holder.get("steps"))):
        variables = shell.exported | shell.persistent
        variables |= _variables(step, context | {"env": variables})
        here = context | {"env": variables}
        if not shell.spend() or not may_hold(text(step.get("if")), here):
            continue
        child = shell.child(variables=variables)
        inputs = {key: fill(text(value), here) for key, value in table(step, "with").items()}
        shell.python = child.python = _python(shell, inputs, fill(text(step.get("run")), here)) or shell.python
        action = text(step.get("uses"))
        if action.startswith("./") and nesting < MAX_NESTING:
            path = shell.find(join(action, "action.yml"), join(action, "action.yaml")) or ""
            composite = read_yaml(shell.files, path)
            child.origin = path
            _follow_steps(
                child, table(composite, "runs"), here | {"inputs": _defaults(composite) | inputs}, "", nesting + 1
            )
            shell.python = child.python
        elif "run" in step and text(step.get("shell") or "sh").split()[0].endswith("sh"):
            child.enter(fill(text(step.get("working-directory")) or folder, here) or ".")
            follow(child, fill(text(step["run"]), here))
        else:
            for script in _action_scripts(child, action, inputs):
                follow(child, script)


def _python(shell: Shell, inputs: dict[str, str], script: str) -> str:
    inputs = {key.replace("_", "-"): value for key, value in inputs.items()}
    written = (
        inputs.get("python-version") or read_text(shell.files, join(".", inputs.get("python-version-file", "")))[:20]
    )
    asked = re.search(r"\buv (?:python (?:install|pin)|(?:sync|run|venv)\b.*? (?:--python|-p))[ =]\"?(3\.\d+)", script)
    return _minor_version(asked[1] if asked else "".join(written.split()[-1:]))


def _action_scripts(shell: Shell, action: str, inputs: dict[str, str]) -> Iterator[str]:
    """What a published action does, where its name or its inputs make that plain."""
    name = action.partition("@")[0].lower()
    if server := re.search(r"postgres|redis|valkey", name):
        settings = {
            key.lower().replace("-", " ").split()[-1]: value for key, value in inputs.items() if key.strip(" -")
        }
        variables = {
            "POSTGRES_USER": settings.get("user") or settings.get("username"),
            "POSTGRES_DB": settings.get("db") or settings.get("database"),
        }
        command = f"--requirepass {settings['password']}" if settings.get("password") else ""
        compose.start(shell, server[0], {"ports": settings.get("port"), "env": variables, "command": command})
    elif re.search(r"pre-commit|prek", name) and "lite" not in name:
        yield "pre-commit run"
    elif "compose" in name:
        yield f"docker compose -f {inputs['compose-file']} up" if "compose-file" in inputs else "docker compose up"
    else:
        yield inputs.get("run") or inputs.get("command") or ""
