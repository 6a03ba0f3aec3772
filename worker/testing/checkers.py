"""The repository's own type checker and linter, with each finding as a failed test."""

import posixpath
import re
import shlex
from collections import Counter

from worker.install import Install
from worker.run import Log
from worker.testing.events import Events
from worker.testing.harness import run_recorded
from worker.testing.results import CHECKER, Failure, Frame, SuiteReport

FINDING = re.compile(r"^\s*(?:/src/|\./)?([^\s:]+\.pyi?):(\d+)(?::\d+)*:? +(?:- +)?(?!note:)(.+)$", re.MULTILINE)
RULE = re.compile(r"\[([\w-]+)\]$|^([A-Z]+\d+)\b|\((report\w+)\)$")
VARIABLES = {
    "RUFF_OUTPUT_FORMAT": "concise",
    "TY_OUTPUT_FORMAT": "concise",
    "MYPY_CACHE_DIR": "/dev/null",
    "NO_COLOR": "1",
}


def run_checker(install: Install, command: str) -> SuiteReport:
    events = Events()
    line = f"bash -ec {shlex.quote(command)}"
    result = run_recorded(install, [line], events, seconds=install.settings.test_seconds, variables=VARIABLES)
    ok = events.exit_code == 0
    whole = f"{CHECKER}{command}"
    log = Log(title="Checker", command=command, excerpt=result.tail())
    report = SuiteReport(complete=True, log=log, checker_logs=[log])
    report.outcomes[whole] = "passed" if ok else "failed"
    report.opened = None if events.exit_code is None else sorted(events.opened)
    seen: Counter[str] = Counter()
    for printed, line, message in [] if ok else FINDING.findall(result.stdout + result.stderr):
        below_workdir = posixpath.normpath(f"{install.recipe.workdir}/{printed}")
        path = below_workdir if below_workdir in install.tree else printed
        # Line numbers and wording shift between runs, so a finding is known by its file and rule.
        rule = RULE.search(message)
        finding = f"{whole}::{path} {rule[rule.lastindex or 0] if rule else re.sub(r'[0-9]+', 'N', message)}"
        seen[finding] += 1
        test = f"{finding}#{seen[finding]}"
        frames = [Frame(place="repository", path=path, line=int(line))] if path in install.tree else []
        report.outcomes[test] = "failed"
        report.failures[test] = Failure(
            kind="Checker", message=message, frames=frames, text=f"{path}:{line}: {message}"
        )
    if not ok:
        report.failures[whole] = Failure(kind="Checker", message=f"`{command}` fails.", text=result.tail(3000))
    if ok or seen:
        report.loaded_packages = _exercised(install, command)
    return report


def _exercised(install: Install, command: str) -> list[str]:
    """The checker itself, and the stubs and plugins that it loads by their name."""
    tools = set(re.findall(r"[\w-]+", command)) & install.packages.keys()
    reads_stubs = bool(tools & {"mypy", "pyright", "basedpyright", "pyrefly", "ty"})
    return [
        name
        for name in install.packages
        if name in tools
        or name.partition("-")[0] in tools
        or (reads_stubs and (name.startswith("types-") or name.endswith("-stubs")))
    ]
