"""What a refused edit broke, and which of its hunks did it."""

from functools import cached_property

from worker.impact.findings import Finding
from worker.impact.source.modules import FunctionNode
from worker.proof.hunks import Hunk, hunks_between, with_hunks
from worker.repair.model.causes import Place, own_frames, places_named
from worker.repair.model.code import read_code, span
from worker.repair.model.errors import distinct_errors
from worker.repair.proposal import Situation
from worker.trees import Tree

MAX_LINES = 8


class Fallout:
    """Of the last trial, which tried `tree`."""

    def __init__(self, situation: Situation, tree: Tree) -> None:
        self.reason = situation.trials[-1].reason
        self._situation = situation
        self._tree = tree
        trial = situation.trials[-1]
        known = {(finding.path, finding.cause) for finding in situation.findings}
        self._harmed = {test: failure for test, failure in trial.lost.items() if test not in situation.lost}
        self._found: list[Finding] = [
            each
            for each in trial.findings
            if each.blocking and each.kind != "raises" and (each.path, each.cause) not in known
        ]

    @property
    def report(self) -> str:
        lines = [f"{each.path}:{each.line}: {each.message}" for each in self._found[:MAX_LINES]]
        errors = distinct_errors(self._harmed, self._situation.install.with_tree(self._tree), limit=2)
        edits = ", ".join(f"{hunk.path}:{hunk.new.start}" for hunk in self._guilty[:MAX_LINES])
        return "\n".join(filter(None, [self.reason, *lines, errors, edits and f"It traces to your edit at {edits}."]))

    @property
    def remainder(self) -> Tree | None:
        """The edit without the hunks at fault, if some were found and others are left."""
        base = self._situation.install.tree
        innocent = [hunk for hunk in hunks_between(base, self._tree) if hunk not in self._guilty]
        return with_hunks(base, self._tree, innocent) if innocent and self._guilty else None

    @cached_property
    def _guilty(self) -> list[Hunk]:
        """Those in a function, or at a line outside functions, that a new failure passes through or calls."""
        frames = [frame for failure in self._harmed.values() for frame in own_frames(failure, self._tree)]
        places = {(each.path, each.line) for each in self._found} | {(each.path, each.line) for each in frames}
        places.update(places_named(self.reason, self._tree))  # a failed check names its lines
        return [hunk for hunk in hunks_between(self._situation.install.tree, self._tree) if self._reaches(places, hunk)]

    def _reaches(self, places: set[Place], hunk: Hunk) -> bool:
        if hunk.path not in self._tree:
            return False
        scopes = read_code(self._tree.read(hunk.path)).scopes_at(hunk.new.start)
        function = next((scope for scope in scopes if isinstance(scope, FunctionNode)), None)
        lines = span(function) if function else hunk.new
        return any(
            (path == hunk.path and line in lines)
            or (function and path in self._tree and f"{function.name}(" in read_code(self._tree.read(path)).line(line))
            for path, line in places
        )
