"""Remembers test runs by everything that they could have seen."""

from collections.abc import Callable
from threading import Lock

from worker.cache import Cache, code_digest
from worker.install import Install
from worker.reuse import Reusable
from worker.testing.results import SuiteReport
from worker.trees import digest


class Memory:
    def __init__(self, cache: Cache, fresh: bool) -> None:
        self._cache = cache
        self._fresh = fresh
        self._reports: dict[str, SuiteReport] = {}
        self._locks: dict[str, Lock] = {}

    @property
    def opened(self) -> set[str] | None:
        """The files that any run so far has opened. None if one was cut short, since it may go better next time."""
        lists = [report.opened for report in self._reports.values()]
        return None if None in lists else {path for paths in lists for path in paths or ()}

    def report(self, install: Install, request: object, run: Callable[[], SuiteReport]) -> SuiteReport:
        key = digest(install.key, request)
        with self._locks.setdefault(key, Lock()):
            if key not in self._reports:
                self._reports[key] = self._recall_or_run(install, request, run)
        return self._reports[key]

    def _recall_or_run(self, install: Install, request: object, run: Callable[[], SuiteReport]) -> SuiteReport:
        reusable = Reusable(self._cache, "reports", (code_digest(), install.setting, request), install.tree.entries)
        if not self._fresh and (stored := reusable.recall()):
            return SuiteReport.model_validate_json(stored.text).model_copy(update={"opened": stored.opened})
        report = run()
        if report.opened is not None:
            reusable.keep(report.model_dump_json(exclude={"opened"}), report.opened)
        return report
