"""Runs shell lines in the sandbox with the harness beside them, and collects what it records."""

import json
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import sandbox
from worker.install import Install
from worker.install.build import FINISH, RUN_FINISH
from worker.testing import services
from worker.testing.events import Events

HARNESS = FINISH | {f"/harness/{file.name}": file.read_bytes() for file in Path(__file__).parent.glob("inside/*.py")}
MAX_REPORT_BYTES = 200 << 20


def run_recorded(
    install: Install,
    lines: Sequence[str],
    events: Events,
    *,
    seconds: int,
    hang_seconds: int | None = None,
    request: Mapping[str, object] | None = None,
    observer: bytes = b"",
    variables: Mapping[str, str] | None = None,
) -> sandbox.Result:
    """The last line's exit status becomes `events.exit_code`. The recipe's JUnit file, if any, is `events.junit`."""
    recipe = install.recipe
    script = [*lines, f"{RUN_FINISH} >>/out/report", 'cat -- "$0" >/out/junit']
    extras = {"/harness-request.json": json.dumps(request).encode(), "/harness/greenbump_observer.py": observer}
    with tempfile.TemporaryDirectory(dir=install.tree.store.folder) as scratch:
        report, junit = Path(scratch, "report"), Path(scratch, "junit")
        for file in (report, junit):
            file.touch()
            sandbox.hand_over(file)
        result = install.run(
            ["bash", "-c", "\n".join(script), recipe.junit or "/dev/null"],
            seconds=seconds,
            read_only={name: path for service in recipe.services for name, path in services.mounts(service).items()},
            writable={"/out/report": report, "/out/junit": junit},
            contents=HARNESS | extras,
            variables=variables,
            watch=_watcher(report, hang_seconds),
        )
        events.read(_head(report), _head(junit))
    return result


def _watcher(report: Path, hang_seconds: int | None) -> Callable[[], str | None]:
    def watch() -> str | None:
        status = report.stat()
        if status.st_size > MAX_REPORT_BYTES:
            return f"the report limit of {MAX_REPORT_BYTES >> 20} MB"
        if hang_seconds and time.time() - status.st_mtime > hang_seconds:
            return f"the limit of {hang_seconds} s for one test"
        return None

    return watch


def _head(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(MAX_REPORT_BYTES)
