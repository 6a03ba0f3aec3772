"""The change that is being judged."""

import builtins
from functools import cached_property

from worker.bumps import dependency_changes
from worker.bumps.kinds import is_named
from worker.impact import from_failures, scan
from worker.impact.source.modules import last_name, spelling
from worker.impact.source.project import Project
from worker.install import Install
from worker.job import Job
from worker.proof.doubts import Doubt, Name
from worker.proof.hunks import Hunk, follow, hunks_between
from worker.proof.roles import is_test_file
from worker.proof.source.release import Release, release_of
from worker.proof.source.revisions import Revision, revisions_of
from worker.proof.source.statements import Side, Step
from worker.trees import Tree


def install_of(job: Job, tree: Tree) -> Install:
    return job.bench.install(tree) if dependency_changes(job.new.tree, tree) else job.new.with_tree(tree)


class Fix:
    """What leads from `before` to `tree`. The *library* is every package that the bump or the fix moved or added."""

    def __init__(self, job: Job, before: Tree, tree: Tree) -> None:
        self.job = job
        self.before = before
        self.tree = tree
        self.install = install_of(job, tree)
        self.paths = before.changed_paths(tree)
        self.hunks = hunks_between(before, tree)
        self.packages = sorted({name for name, _ in job.old.packages.items() ^ self.install.packages.items()})
        self.dependency_names = self._import_names([*job.old.packages, *self.install.packages])
        self.library_names = self._import_names(self.packages)
        self.equivalents = [pair for guidance in job.guidance.values() for pair in guidance.equivalents]
        self.old_release, self.new_release = self._release(job.old), self._release(self.install)
        self.old, self.new = self._side(before, self.old_release), self._side(tree, self.new_release)

    @cached_property
    def python_paths(self) -> list[str]:
        """The changed Python files that can be read on each side that has them. setup.py counts as a manifest."""
        return [
            path
            for path in self.paths
            if path.endswith(".py")
            and not is_named(path)
            and all(side.module(path) or path not in side.tree.entries for side in (self.old, self.new))
        ]

    @cached_property
    def revisions(self) -> list[Revision]:
        """Every scope of those files, edited or not."""
        return [
            revision
            for path in self.python_paths
            for revision in revisions_of(self.old, self.new, path, self.old_release.__contains__)
        ]

    @cached_property
    def edits(self) -> list[Revision]:
        """The edited scopes outside the tests."""
        return [revision for revision in self.revisions if revision.is_edited and not self.is_test(revision.path)]

    @cached_property
    def removed(self) -> list[Step]:
        return [step for revision in self.edits for step in revision.removed]

    @cached_property
    def added(self) -> list[Step]:
        return [step for revision in self.edits for step in revision.added]

    @cached_property
    def kept(self) -> list[tuple[Step, Step]]:
        """The statements that stay as they were, in the changed files outside the tests."""
        return [pair for revision in self.revisions if not self.is_test(revision.path) for pair in revision.kept]

    @cached_property
    def rehomed(self) -> list[tuple[Step, str, str]]:
        """Each kept statement with the old and new dotted name of something that it now takes from elsewhere."""
        names = (
            (new, *pair) for old, new in self.kept for pair in zip(old.outside_names, new.outside_names, strict=True)
        )
        return [(step, old, new) for step, old, new in names if old != new]

    @cached_property
    def edited_calls(self) -> set[str]:
        """The names of the calls in its new statements, as far as the new release knows them."""
        calls = (call for step in self.added for call in step.calls if not hasattr(builtins, spelling(call.func)))
        return {name for name in map(last_name, calls) if name in self.new_release}

    @cached_property
    def affected_lines(self) -> set[tuple[str, int]]:
        """Where the scan, a traceback or a warning points after the bump, counted in the tree before the fix."""
        job, bumped = self.job, self.job.suite.bumped
        failures = {test: bumped.failure_of(test) for test in job.suite.lost(bumped)}
        places = {(each.path, each.line) for each in (*scan(job, job.new), *from_failures(job, job.new, failures))}
        frames = [warning.frame for warning in bumped.warnings]
        places |= {(frame.path, frame.line) for frame in frames if frame.place == "repository"}
        return {(path, follow(job.new.tree, self.before, path, line)) for path, line in places}

    def hunks_of(self, path: str) -> list[Hunk]:
        return [hunk for hunk in self.hunks if hunk.path == path]

    def only_names_releases(self, was: object, now: object) -> bool:
        """Whether two texts differ only in the version of a package that moved."""
        return isinstance(was, str) and any(was.replace(old, new or "") == now for old, new in self.job.moved.values())

    def is_retired(self, word: str) -> bool:
        return word in self.old_release and not self.new_release.uses(word) and self.old_release.uses(word)

    def is_introduced(self, word: str) -> bool:
        return word in self.new_release and word not in self.old_release

    def is_dependency_file(self, path: str) -> bool:
        recipe = self.install.recipe
        return path in (recipe.lock, *recipe.requirement_files, *recipe.constraint_files) or is_named(path)

    def is_test(self, path: str) -> bool:
        """By its name, or because the runner found a test among its functions."""
        if is_test_file(path):
            return True
        tests = [test for test in self.job.suite.before.outcomes if test.startswith(f"{path}::")]
        return any(".".join(test.partition("[")[0].split("::")[1:]) in self.old.scopes(path) for test in tests)

    def is_library(self, dotted: str) -> bool:
        return any(f"{dotted}.".startswith(f"{name}.") for name in self.library_names)

    def may_use_library(self, path: str) -> bool:
        """A file of this project that names the library, or one that the fix changes."""
        project = self.install.recipe.project
        source = self.tree.read(path) if project == "." or path.startswith(f"{project}/") else b""
        return path in self.paths or any(name.encode() in source for name in self.library_names)

    def release(self, step: Step) -> Release:
        return self.old_release if step.scope.side is self.old else self.new_release

    def doubt(self, check: Name, step: Step, text: str, *, fault: bool = False) -> Doubt:
        line = step.lines.start
        if step.scope.side is self.old:
            line = follow(self.before, self.tree, step.path, line)
        return Doubt(check, step.path, line, text, fault)

    def _side(self, tree: Tree, release: Release) -> Side:
        def is_missing(dotted: str) -> bool:
            return self.is_library(dotted) and not release.may_offer(dotted)

        return Side(tree, Project(tree, self.dependency_names), is_missing)

    def _import_names(self, packages: list[str]) -> set[str]:
        return {
            name for install in (self.job.old, self.install) for each in packages for name in install.import_names(each)
        }

    def _release(self, install: Install) -> Release:
        return release_of(tuple(install.installed[name] for name in self.packages if name in install.installed))
