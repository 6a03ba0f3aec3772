"""Writes what a test run does to /out/report, one JSON object a line, so that a crash loses nothing."""

from __future__ import annotations

import importlib
import json
import os
import re
import sys
import traceback
from collections import Counter
from types import TracebackType
from typing import Any

ROOT = "/src/"
VOLATILE = re.compile(
    r"(?P<address>(?<= at )0x[0-9a-fA-F]+|0x[0-9a-f]{12}\b|(?<=id=')\d{9,})"
    r"|(?P<tmp>/tmp/[\w./-]+)"
    r"|(?P<uuid>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
    r"|(?P<date>\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?|\b1[7-9]\d{8}\.\d+|datetime\([\d, ]+)"
)
# Tests patch these, often with fakes that outlive a failing test.
_write, _getpid, _times, _dumps = os.write, os.getpid, os.times, json.JSONEncoder(default=str).encode


class Recorder:
    def __init__(self) -> None:
        with open("/harness-request.json", "rb") as file:
            self.request: dict[str, Any] = json.load(file)
        self.only = None if self.request["only"] is None else set(self.request["only"])
        self.done = set(self.request["done"])
        self._report = os.open("/out/report", os.O_WRONLY | os.O_APPEND)
        self._pid = _getpid()
        self._started: dict[str, float] = {}
        self._ids: Counter[str] = Counter()
        self._warned: set[tuple[str, str, int]] = set()
        self._observer = importlib.import_module("greenbump_observer") if self.request["observed"] else None

    def write(self, event: str, **fields: object) -> None:
        if _getpid() == self._pid:
            _write(self._report, (_dumps({"event": event, **fields}) + "\n").encode())

    def stable_id(self, test: str) -> str:
        """The same in every run. Tests that differ only in a volatile part are told apart by their order."""
        name, bracket, parameters = test.partition("[")
        test = name + bracket + VOLATILE.sub(lambda match: f"<{match.lastgroup}>", parameters)
        self._ids[test] += 1
        return test if self._ids[test] == 1 else f"{test}#{self._ids[test]}"

    def wants(self, test: str) -> bool:
        return test not in self.done and (self.only is None or test in self.only)

    def start(self, test: str) -> None:
        self.flush_observations("")
        self._started[test] = _times().elapsed
        self.write("start", test=test)

    def finish(self, test: str, outcome: str, failure: dict[str, object] | None = None) -> None:
        seconds = _times().elapsed - self._started[test] if test in self._started else 0
        self.write("outcome", test=test, outcome=outcome, failure=failure, seconds=round(seconds, 2))

    def warn(self, category: type, message: object, filename: str, line: int) -> None:
        key = (str(message)[:1000], filename, line)
        if key not in self._warned and len(self._warned) < 2000:
            self._warned.add(key)
            self.write("warning", category=category.__name__, message=key[0], frame=frame(filename, line))

    def flush_observations(self, owner: str) -> None:
        """Credit what the observer saw since the last call to a test, a test file, or "" for start-up."""
        seen = self._observer.drain() if self._observer else None
        if seen:
            self.write("observed", owner=owner, seen=seen)


def loaded_modules() -> dict[str, str]:
    files = {}
    for name, module in list(sys.modules.items()):
        try:
            # Not getattr, which would wake a lazy module.
            file = object.__getattribute__(module, "__dict__").get("__file__")
        except AttributeError:
            continue
        if isinstance(file, str) and not file.startswith((sys.base_prefix + "/lib", "/harness")):
            files[name] = os.path.abspath(file)
    return files


def frame(filename: str, line: int | None, function: str = "") -> dict[str, object]:
    path = filename if filename.startswith("<") else os.path.abspath(filename)
    if path.startswith(ROOT):
        place, path = "repository", path[len(ROOT) :]
    elif path.startswith("/venv/") and "/site-packages/" in path:
        place, path = "package", path.partition("/site-packages/")[2]
    else:
        place = "other"
    return {"place": place, "path": path, "line": line or 0, "function": function}


def describe(error: BaseException, text: str = "", output: str = "") -> dict[str, object]:
    # Runners wrap the error of an import in one of their own.
    while type(error).__name__ in ("CollectError", "ConftestImportFailure", "UsageError") and (
        error.__cause__ or error.__context__
    ):
        error = error.__cause__ or error.__context__ or error
    frames = [
        frame(running.f_code.co_filename, line, running.f_code.co_name)
        for running, line in traceback.walk_tb(error.__traceback__)
        if not running.f_code.co_filename.startswith(("<frozen", "/harness"))
    ]
    if isinstance(error, SyntaxError) and error.filename:
        frames.append(frame(error.filename, error.lineno))
    try:
        message = str(error)
    except Exception:
        message = ""
    text = text or "".join(traceback.format_exception(type(error), error, past_the_runner(error.__traceback__)))
    texts = {"message": message[:2000], "text": text[-3000:], "output": output[-3000:]}
    return {"kind": type(error).__name__, "frames": frames[-40:], **texts}


def past_the_runner(start: TracebackType | None) -> TracebackType | None:
    entry = start
    while entry and not entry.tb_frame.f_code.co_filename.startswith(ROOT):
        entry = entry.tb_next
    return entry or start


def planted() -> None:
    raise AssertionError("planted to fail, to show that a failure would be reported")
