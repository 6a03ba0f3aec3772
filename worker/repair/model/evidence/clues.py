"""Where to look for one cause: the lines, the names, and the functions that its failing test ran."""

import re
from dataclasses import dataclass
from functools import cached_property

from worker.proof.hunks import follow
from worker.proof.roles import is_test_file
from worker.repair.model import errors
from worker.repair.model.causes import EXPECTATIONS, Cause, Place, own_frames, places_named
from worker.repair.model.evidence.trace import Trace, trace
from worker.repair.proposal import Situation
from worker.testing.results import CHECKER, Failure, RaisedWarning

MAX_EXAMPLES = 3
MAX_FURTHER_EXAMPLES = 6
MAX_UNREACHED = 2
Function = tuple[str, str]  # path and dotted name


@dataclass
class Clues:
    situation: Situation
    cause: Cause

    @cached_property
    def examples(self) -> dict[str, Failure | None]:
        return dict(list(self.cause.examples.items())[:MAX_EXAMPLES])

    @property
    def further_examples(self) -> dict[str, Failure]:
        """Those that get one line each, so that one answer can mend them too."""
        rest = list(self.cause.examples.items())[MAX_EXAMPLES:][:MAX_FURTHER_EXAMPLES]
        return {test: failure for test, failure in rest if failure}

    @property
    def first_test(self) -> Function | None:
        """A long traceback may not show it, and a test that is gone has none."""
        if self.unimportable or not self.examples:
            return None
        path, _, name = next(iter(self.examples)).partition("[")[0].partition("::")
        return path, name.replace("::", ".")

    @property
    def failures(self) -> list[Failure]:
        return list(filter(None, self.examples.values()))

    @cached_property
    def places(self) -> list[Place]:
        """An error that the code caught and printed, as a web framework does, counts as one that it raised."""
        tree = self.situation.install.tree
        raised = [(frame.path, frame.line) for failure in self.failures for frame in own_frames(failure, tree)[-1:]]
        return list(dict.fromkeys([*self._printed, *raised, *self._warned, *self.cause.places]))

    @cached_property
    def broken_names(self) -> list[str]:
        symbols = [finding.symbol for finding in self.cause.findings if finding.symbol]
        told = [name for failure in self.failures for name in errors.names_broken(failure.message)]
        lasts = {symbol.rpartition(".")[2] for symbol in symbols}
        return list(dict.fromkeys([*symbols, *(name for name in told if name.rpartition(".")[2] not in lasts)]))

    @cached_property
    def unimportable(self) -> list[str]:
        """Files whose import stops here, so that whatever else is broken in them cannot show."""
        lasts = [frames for failure in self.failures if (frames := own_frames(failure, self.situation.install.tree))]
        return list(dict.fromkeys(frames[-1].path for frames in lasts if any(f.function == "<module>" for f in frames)))

    @property
    def ran(self) -> list[Function]:
        return self._traces[1].own if self._traces else []

    @property
    def warnings(self) -> list[RaisedWarning]:
        """What the new release warned of in that test, such as a setting that it now ignores."""
        return self._traces[1].warnings if self._traces else []

    @property
    def called(self) -> list[Place]:
        """The library's functions that those called, latest first."""
        return self._traces[1].library[::-1] if self._traces else []

    @cached_property
    def no_longer_ran(self) -> list[Function]:
        """What the test now passes over. Of what it no longer reaches, having failed, only the first few tell."""
        if not self._traces:
            return []
        before, now = self._traces[0].own, set(self.ran)
        reached = max((index + 1 for index, each in enumerate(before) if each in now), default=0)
        further = MAX_UNREACHED if self.failures[0].kind in EXPECTATIONS else 0
        return [each for each in before[: reached + further] if each not in now]

    @property
    def _warned(self) -> list[Place]:
        """Where the old release gave as a warning what the new one gives as an error."""
        said = " ".join(failure.message + failure.output for failure in self.failures)
        job, tree = self.situation.job, self.situation.install.tree
        return [
            (frame.path, follow(job.old.tree, tree, frame.path, frame.line))
            for warning in job.suite.before.warnings
            if (frame := warning.frame).place == "repository" and frame.path in tree and warning.message[:60] in said
        ][:MAX_EXAMPLES]

    @cached_property
    def _printed(self) -> list[Place]:
        tree = self.situation.install.tree
        printed = (errors.printed_error(failure) for failure in self.failures)
        return [place for text in printed for place in places_named(text, tree)[-1:]]

    @cached_property
    def _traces(self) -> tuple[Trace, Trace] | None:
        """Before and now, where the error names nothing: the line that fails is then seldom the one at fault."""
        job, install = self.situation.job, self.situation.install
        if self.unimportable or not self.failures:
            return None
        if re.findall(r'File "(/src/)?', errors.printed_error(self.failures[0]))[-1:] == ["/src/"]:
            return None
        test, failure = next((test, failure) for test, failure in self.examples.items() if failure)
        if test.startswith(CHECKER):
            return None
        frames = own_frames(failure, install.tree)
        in_test = not frames or is_test_file(frames[-1].path) or frames[-1].function.startswith("test")
        is_named = any(name.partition(".")[0] in install.import_names(self.cause.package) for name in self.broken_names)
        if (in_test and not is_named) or failure.kind in EXPECTATIONS:
            return trace(job, job.old, test), trace(job, install, test)
        return None
