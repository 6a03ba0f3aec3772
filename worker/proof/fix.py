"""The change that is being judged."""

from functools import cached_property

from worker.bumps import dependency_changes
from worker.bumps.kinds import is_named
from worker.impact.project import Project
from worker.install import Install
from worker.job import Job
from worker.proof.doubts import Doubt, Name
from worker.proof.hunks import follow, hunks_between
from worker.proof.roles import is_test_file
from worker.proof.source.release import Release, release_of
from worker.proof.source.statements import Revision, Side, Step, revisions_of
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
        self.old = Side(
            before, Project(before, self.dependency_names), lambda name: self._lacks(self.old_release, name)
        )
        self.new = Side(tree, Project(tree, self.dependency_names), lambda name: self._lacks(self.new_release, name))
        self.equivalents = [pair for guidance in job.guidance.values() for pair in guidance.equivalents]
        self.old_release = self._release(job.old)
        self.new_release = self._release(self.install)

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

    def _lacks(self, release: Release, dotted: str) -> bool:
        return self.is_library(dotted) and not release.may_offer(dotted)

    def _import_names(self, packages: list[str]) -> set[str]:
        return {
            name for install in (self.job.old, self.install) for each in packages for name in install.import_names(each)
        }

    def _release(self, install: Install) -> Release:
        return release_of(tuple(install.installed[name] for name in self.packages if name in install.installed))
