"""A separate test run in which chosen statements report what they do."""

import ast
import json
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from worker.impact.source.modules import Module
from worker.install import Install
from worker.proof.runs.inside.observer import keys_of
from worker.testing import Suite
from worker.testing.results import SUBTEST

SOURCE = (Path(__file__).parent / "inside/observer.py").read_bytes()
Kind = Literal["steps", "values", "results", "calls", "functions"]
Event = Literal["ran", "value", "result", "entered", "call", "outcome"]
Results = dict[str, list[Any]]  # the first few values of an expression, by test


class Observation:
    """Say what to `want`, `run`, then ask. Only what happened in a passing test is kept."""

    def __init__(self, suite: Suite, install: Install) -> None:
        self._suite = suite
        self._install = install
        self._wanted: dict[str, dict[str, set[str]]] = {}
        self._keys: dict[ast.AST, str] = {}
        self._events: dict[tuple[str, str], dict[str, list[Any]]] = {}
        self._observed: dict[str, list[str]] = {}
        self.passed: set[str] = set()
        self.stores: list[tuple[str, str]] = []  # lists and dicts of the library to look into, as module and name

    def want(self, kind: Kind, module: Module, node: ast.AST) -> None:
        if module.path not in self._wanted:
            self._wanted[module.path] = defaultdict(set)
            self._keys |= keys_of(module.path, module.tree)
        self._wanted[module.path][kind].add(self._keys[node])

    def run(self, only: Collection[str] | None, attempt: int = 0) -> None:
        if not self._wanted:
            return
        wanted = {path: {kind: sorted(keys) for kind, keys in kinds.items()} for path, kinds in self._wanted.items()}
        arguments = json.dumps([wanted, self.stores], sort_keys=True, ensure_ascii=False)
        start = f"\nstart(*{arguments})\n".encode(errors="replace")
        report = self._suite.observe(self._install, SOURCE + start, only=only, attempt=attempt)
        self._observed, self.passed = report.observed, {test for test in report.passed if SUBTEST not in test}
        self._read_events()

    def keep(self, tests: Collection[str]) -> None:
        """Forgets what happened in any other test."""
        if not self.passed.issubset(tests):
            self.passed.intersection_update(tests)
            self._read_events()

    def repeated(self, only: Collection[str] | None, attempt: int = 1) -> "Observation":
        """The same nodes in another, independent run."""
        second = Observation(self._suite, self._install)
        second._wanted, second._keys, second.stores = self._wanted, self._keys, self.stores
        second.run(only, attempt)
        return second

    def by_test(self, event: Event, node: ast.AST) -> dict[str, list[Any]]:
        return self._events.get((event, self._keys.get(node, "")), {})

    def seen(self, event: Event, node: ast.AST) -> list[Any]:
        return [details for every in self.by_test(event, node).values() for details in every]

    def results(self, node: ast.AST) -> Results:
        return {test: [each.get("is") for each in every] for test, every in self.by_test("result", node).items()}

    def witnesses(self) -> list[str]:
        """The passing tests in which something was seen, and one for each file in whose import something was."""
        owners = {owner for by_test in self._events.values() for owner in by_test}
        passed = sorted(self.passed)
        firsts = {next(test for test in passed if test.startswith(owner)) for owner in owners - self.passed}
        return sorted(firsts | (owners & self.passed))

    def _read_events(self) -> None:
        # What runs on import counts for the tests that follow it.
        owners = self.passed | {test.partition("::")[0] for test in self.passed} | ({""} if self.passed else set())
        self._events = defaultdict(lambda: defaultdict(list))
        for owner, lines in self._observed.items():
            for line in lines if owner in owners else ():
                with suppress(ValueError, TypeError):
                    event, key, details = json.loads(line)
                    self._events[event, key][owner].append(dict(details))
