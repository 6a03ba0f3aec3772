"""Runs pytest with the repository's own options, less those that would hide or distort a result."""

from __future__ import annotations

import os
import sys
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Any

import pytest
from greenbump_record import ROOT, Recorder, describe, planted

Wrapper = Generator[None, Any, None]
SEVERITY = ("passed", "skipped", "failed")
NEUTRAL_OPTIONS: dict[str, object] = {
    "maxfail": 0,
    "continue_on_collection_errors": True,
    "stepwise": False,
    "numprocesses": 0,  # one process, so that we see every import and traced line
    "dist": "no",
    "cov_source": [],  # a coverage threshold would fail a partial run
    "randomly_seed": 0,
    "random_order_seed": "0",
    "tbstyle": "line",  # the others parse every file of every traceback, at up to half a second a failure
    "usepdb": False,
}


def neutralise(options: Any) -> None:
    for name, value in NEUTRAL_OPTIONS.items():
        if hasattr(options, name):
            setattr(options, name, value)


@contextmanager
def quick_tracebacks() -> Iterator[None]:
    """For a failed import pytest ignores `tbstyle`, and parses each file to find where a statement ends."""
    module = vars(sys.modules["_pytest._code.code"])
    usual = module.get("getstatementrange_ast")
    module["getstatementrange_ast"] = lambda line, *_, **__: (None, line, line + 1)
    try:
        yield
    finally:
        module["getstatementrange_ast"] = usual


def special_text(report: Any) -> str:
    """What pytest says of a failure that is more than a traceback, such as a doctest's or a missing fixture's."""
    return "" if hasattr(report.longrepr, "reprtraceback") else str(report.longreprtext)


class Plugin:
    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder
        self.prefix = ""
        self.ids: dict[int, str] = {}
        self.current = ""
        self.outcome = "passed"
        self.failure: dict[str, object] | None = None
        self.called = False
        self.error: BaseException | None = None
        files = {test.partition("::")[0] for test in recorder.only or ()}
        self.files = files if all(os.path.isfile(ROOT + file) for file in files) else set()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> Wrapper:
        neutralise(early_config.known_args_namespace)
        result = yield
        if result.excinfo:
            self.recorder.write("error", key="", failure=describe(result.excinfo[1]))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Wrapper:
        neutralise(config.option)
        root = str(getattr(config, "rootpath", None) or config.rootdir) + "/"
        self.prefix = root[len(ROOT) :] if root.startswith(ROOT) else ""
        yield

    def pytest_internalerror(self, excinfo: Any) -> None:
        self.recorder.write("error", key="", failure=describe(excinfo.value))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Wrapper:
        key = self.prefix + collector.nodeid if collector.nodeid not in ("", ".") else self.prefix.rstrip("/")
        is_file = isinstance(collector, pytest.File) and not isinstance(collector, pytest.Package)
        if is_file and self.files and key not in self.files:
            collector.collect = list  # a partial run need not import the other test files
        self.recorder.flush_observations("")
        with quick_tracebacks():
            result = yield
        self.recorder.flush_observations(key if is_file else "")
        report = None if result.excinfo else result.get_result()
        if report is not None and report.failed:
            caught = getattr(getattr(report, "call", None), "excinfo", None)
            error = caught.value if caught else RuntimeError(report.longreprtext)
            self.recorder.write("error", key=key, failure=describe(error, special_text(report)))
        elif report is not None and report.skipped:
            self.recorder.finish(key, "skipped")

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Wrapper:
        self.ids = {id(item): self.recorder.stable_id(self.prefix + item.nodeid) for item in items}
        yield
        for item in items:
            if id(item) not in self.ids:
                self.ids[id(item)] = self.recorder.stable_id(self.prefix + item.nodeid)
        items[:] = [item for item in items if self.recorder.wants(self.ids[id(item)])]
        name = self.recorder.request["planted"]
        module = next(filter(None, (item.getparent(pytest.Module) for item in reversed(items))), None)
        if name and module:
            items.append(pytest.Function.from_parent(module, name=name, callobj=planted))
            self.ids[id(items[-1])] = name

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Wrapper:
        self.current = self.ids.get(id(item)) or self.recorder.stable_id(self.prefix + item.nodeid)
        self.outcome, self.failure, self.called = "passed", None, False
        self.recorder.start(self.current)
        result = yield
        if not result.excinfo:
            self.recorder.flush_observations(self.current)
            never_ran = self.outcome == "passed" and not self.called
            self.recorder.finish(self.current, "skipped" if never_ran else self.outcome, self.failure)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, call: Any) -> Wrapper:
        yield
        self.error = call.excinfo.value if call.excinfo else None

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.outcome not in SEVERITY:
            return  # an attempt that a plugin will repeat
        failure = None
        if report.failed:
            output = "\n".join(text for _, text in report.sections)
            failure = describe(self.error or AssertionError(), special_text(report), output)
        context = getattr(report, "context", None)
        if context is not None and hasattr(context, "kwargs"):
            label = " ".join(filter(None, [str(context.msg or ""), *(f"{k}={v}" for k, v in context.kwargs.items())]))
            subtest = self.recorder.stable_id(f"{self.current} [subtest {label[:200]}]")
            self.recorder.finish(subtest, report.outcome, failure)
            return
        self.called = self.called or report.when == "call"
        self.outcome = max(self.outcome, report.outcome, key=SEVERITY.index)
        self.failure = self.failure or failure

    def pytest_warning_recorded(self, warning_message: Any) -> None:
        warning = warning_message
        self.recorder.warn(warning.category, warning.message, warning.filename, warning.lineno)


def main(recorder: Recorder, arguments: list[str]) -> bool:
    """Whether pytest came to its own end."""
    sys.argv = [os.path.join(os.path.dirname(pytest.__file__), "__main__.py"), *arguments]
    code = pytest.main([*arguments, "-q"], plugins=[Plugin(recorder)])
    return code in (0, 1, 5)
