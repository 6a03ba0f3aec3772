"""One run of a repository's tests in the sandbox."""

import json
import re
import secrets
import shlex
from collections.abc import Collection
from contextlib import suppress
from xml.etree.ElementTree import ParseError

import sandbox
from config.repository import SETTINGS_PATH
from worker.install import Install
from worker.recipe.model import Recipe
from worker.run import Log
from worker.testing import services
from worker.testing.events import Events
from worker.testing.harness import run_recorded
from worker.testing.results import SETUP, SUBTEST, Failure, SuiteReport
from worker.testing.tracebacks import printed_failure

MAX_RESTARTS = 3
WHOLE_COMMAND = "the test command"
SETUP_FAILED = "SetupFailed"


def run_tests(install: Install, only: Collection[str] | None = None, observer: bytes = b"") -> SuiteReport:
    """A test that hangs or kills the interpreter fails, and the run goes on from the next."""
    recipe = install.recipe
    planted = f"test_{secrets.token_hex(6)}" if only is None and recipe.runner != "command" else None
    request = {
        "runner": "pytest" if recipe.runner == "pytest" else "unittest",
        "arguments": _arguments(recipe),
        "only": None if only is None else sorted({test.partition(SUBTEST)[0] for test in only}),
        "observed": bool(observer),
        "planted": planted,
    }
    events, hung, seconds = Events(), None, 0.0
    for attempts in range(1, MAX_RESTARTS + 2):  # noqa: B007
        result = _attempt(install, request | {"done": list(events.outcomes)}, events, observer)
        seconds += result.seconds
        if events.ended or not events.running:
            break
        hung = hung or (events.running if result.stopped else None)
        how = f"was stopped at {result.stopped}" if result.stopped else "ended the test process"
        events.record(events.running, "failed", Failure(kind="Stopped", message=f"It {how}.", text=result.tail(3000)))
        if seconds > install.settings.test_seconds:
            break
    if not events.ended and "" not in events.failures:
        events.failures[""] = _crash(result)
    planted_outcome = events.outcomes.pop(planted or "", None)
    events.failures.pop(planted or "?", None)
    in_packages = (file.partition("/site-packages/")[2] for file in events.modules.values())
    return SuiteReport(
        outcomes=events.outcomes,
        failures=events.failures,
        durations=events.durations,
        warnings=events.warnings,
        complete=events.ended and events.exit_code is not None,
        hung=hung,
        planted_failed=None if planted_outcome in (None, "skipped") else planted_outcome == "failed",
        loaded={name: file for name, file in events.modules.items() if "." not in name},
        loaded_packages=sorted({name for path in in_packages if (name := install.package_of(path))}),
        altered=events.altered,
        opened=sorted(events.opened) if events.exit_code is not None and attempts == 1 else None,
        observed=events.observed,
        seconds=seconds,
        log=Log(title="Tests", command=command_line(recipe), excerpt=_excerpt(result, planted)),
    )


def command_line(recipe: Recipe) -> str:
    if recipe.runner == "command":
        return recipe.arguments[0]
    return shlex.join(["python", *(["-m", "pytest"] if recipe.runner == "pytest" else []), *_arguments(recipe)])


def _arguments(recipe: Recipe) -> list[str]:
    if recipe.runner == "unittest":
        return ["-m", "unittest", *recipe.arguments]
    if recipe.runner == "django":
        # One process, so that we see every result.
        return shlex.split(re.sub(r" --parallel(?:[ =](?:\d+|auto))?(?= |$)", "", shlex.join(recipe.arguments)))
    return list(recipe.arguments)


def _attempt(install: Install, request: dict[str, object], events: Events, observer: bytes) -> sandbox.Result:
    recipe, settings = install.recipe, install.settings
    result = run_recorded(
        install,
        _script(recipe),
        events,
        seconds=settings.test_seconds,
        hang_seconds=None if recipe.runner == "command" else install.hang_seconds or settings.hang_seconds,
        request=request,
        observer=observer,
    )
    if recipe.runner == "command" and events.exit_code is not None:
        _read_command(recipe, result, events)
    return result


def _script(recipe: Recipe) -> list[str]:
    """A step that we only inferred may have wanted the network, so it counts as a test instead of ending the run."""
    inferred = recipe.origins.get("setup", SETTINGS_PATH) != SETTINGS_PATH
    lines = [_required(line) for service in recipe.services for line in services.start_lines(service)]
    lines += [_recorded(step) if inferred else _required(step) for step in recipe.setup]
    if recipe.runner == "command":
        lines.append(f"PYTHONPATH=/harness${{PYTHONPATH:+:$PYTHONPATH}} bash -ec {shlex.quote(recipe.arguments[0])}")
    else:
        lines.append("python /harness/greenbump_launch.py")
    return lines


def _required(step: str) -> str:
    complaint = shlex.quote(f"{SETUP_FAILED}: {step}")
    return f'here=$PWD; eval {shlex.quote(step)} || {{ echo {complaint} >&2; exit 1; }}; cd "$here"'


def _recorded(step: str) -> str:
    event = shlex.quote('{"event": "step", "test": %s, "code": %d, "errors": "%s"}\\n')
    fields = f'{shlex.quote(json.dumps(SETUP + step))} $? "$(tail -c 9000 /tmp/.errors | base64 -w0)"'
    return f'here=$PWD; eval {shlex.quote(step)} 2>/tmp/.errors; printf {event} {fields} >>/out/report; cd "$here"'


def _read_command(recipe: Recipe, result: sandbox.Result, events: Events) -> None:
    if recipe.junit:
        with suppress(ParseError):
            events.take_junit()
            events.ended = True
    else:
        events.record(WHOLE_COMMAND, *(("failed", _crash(result)) if events.exit_code else ("passed", None)))
        events.ended = True


def _crash(result: sandbox.Result) -> Failure:
    text = result.tail(20_000)
    failure = printed_failure(text)
    if step := re.search(rf"^{SETUP_FAILED}: (.*)", text, re.MULTILINE):
        failure.message = f"The set-up step `{step[1]}` failed. {failure.message if failure.frames else ''}".strip()
    return failure


def _excerpt(result: sandbox.Result, planted: str | None) -> str:
    note = f"\n({planted} is planted by greenbump and must fail. The counts leave it out.)" if planted else ""
    return result.tail() + note
