"""Reads the harness's events. Code under test could write them too, so none is taken on trust."""

import base64
import json
import re
from contextlib import suppress
from typing import Any
from xml.etree import ElementTree

from worker.testing.results import Failure, Outcome, RaisedWarning
from worker.testing.tracebacks import printed_failure

OUTCOMES: tuple[Outcome, ...] = ("passed", "skipped", "failed")
# As JSON escapes them. Tests of bad input put these in ids and messages, and UTF-8 cannot hold them.
LONE_SURROGATE = re.compile(rb"(?<!\\)\\ud[89ab]..(?!\\ud[c-f])|(?<!\\)(?<!\\ud[89ab]..)\\ud[c-f]..")


class Events:
    """What one or more attempts at a suite recorded."""

    def __init__(self) -> None:
        self.outcomes: dict[str, Outcome] = {}
        self.failures: dict[str, Failure] = {}
        self.durations: dict[str, float] = {}
        self.warnings: list[RaisedWarning] = []
        self.modules: dict[str, str] = {}
        self.altered: list[str] = []
        self.opened: set[str] = set()
        self.junit = b""
        self.running: str | None = None
        self.ended = False
        self.exit_code: int | None = None
        self.observed: dict[str, list[str]] = {}

    def read(self, report: bytes, junit: bytes) -> None:
        self.running, self.ended, self.exit_code, self.junit = None, False, None, junit
        for line in report.splitlines():
            with suppress(ValueError, KeyError, TypeError, AttributeError):
                self._take(json.loads(LONE_SURROGATE.sub(b"?", line)))

    def take_junit(self) -> None:
        for case in ElementTree.fromstring(self.junit).iter("testcase"):
            test = f"{case.get('classname', '')}::{case.get('name', '')}"
            fault = next((child for child in case if child.tag in ("failure", "error")), None)
            if fault is None:
                self.record(test, "passed" if case.find("skipped") is None else "skipped")
            else:
                kind, message = fault.get("type", "Failure"), fault.get("message", "")
                self.record(test, "failed", Failure(kind=kind, message=message, text=(fault.text or "")[-3000:]))

    def record(self, test: str, outcome: Outcome, failure: Failure | None = None) -> None:
        """Of two outcomes for one test, the worse stands."""
        self.outcomes[test] = max(self.outcomes.get(test, "passed"), outcome, key=OUTCOMES.index)
        if failure:
            self.failures.setdefault(test, failure)

    def _take(self, event: dict[str, Any]) -> None:
        match event["event"]:
            case "start":
                self.running = str(event["test"])
            case "outcome":
                failure = Failure.model_validate(event["failure"]) if event["failure"] else None
                self.record(str(event["test"]), event["outcome"], failure)
                self.durations[str(event["test"])] = float(event["seconds"])
                self.running = None if event["test"] == self.running else self.running
            case "error":
                self.failures.setdefault(str(event["key"]), Failure.model_validate(event["failure"]))
            case "warning":
                self.warnings.append(RaisedWarning.model_validate(event))
            case "observed":
                self.observed.setdefault(str(event["owner"]), []).extend(map(str, event["seen"]))
            case "step" if event["code"]:
                text = base64.b64decode(event["errors"]).decode(errors="replace")
                self.record(str(event["test"]), "failed", printed_failure(text))
            case "step":
                self.record(str(event["test"]), "passed")
            case "modules":
                self.modules |= {str(name): str(file) for name, file in event["files"].items()}
            case "end":
                self.ended = event["complete"] is True
            case "finished":
                self.exit_code = int(event["code"])
                self.opened.update(map(str, event["opened"]))
                self.altered = sorted({*self.altered, *map(str, event["altered"])})
