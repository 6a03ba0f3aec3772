"""Applies one rule to a repository's files."""

import ast
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from worker.impact.source.flow import Flow
from worker.impact.source.project import Project
from worker.repair.playbooks.book import Playbook, Rule
from worker.repair.playbooks.codemods import run_codemod
from worker.repair.playbooks.draft import Draft, Overlay
from worker.repair.playbooks.kinds import Kinds
from worker.repair.playbooks.signatures import extend_signatures, gather_keywords
from worker.repair.playbooks.splicing import finished
from worker.repair.playbooks.templates import apply_rewrites
from worker.repair.playbooks.work import Work
from worker.repair.rewrite import Rename, rewrite_files
from worker.trees import Files

MAX_PASSES = 8
Finished = dict[object, bytes]
Errors = Mapping[str, Mapping[int, str]]  # by path, then line


@dataclass(frozen=True)
class Codebase:
    """The files that a playbook's rules look at. What is inferred about them is shared by the rules."""

    book: Playbook
    files: Files
    external: Collection[str]  # the import names of the dependencies
    errors: Errors = field(default_factory=dict)
    all_errors: str = ""
    used: set[str] = field(default_factory=set)  # the rewrite lines that have matched
    known: Finished = field(default_factory=dict)  # a repair makes the same edit many times, and LibCST is slow

    @cached_property
    def kinds(self) -> Kinds:
        project, names = Project(self.files, self.external), [name.encode() for name in self.book.import_names]
        users = [path for path in project.paths if any(name in self.files.read(path) for name in names)]
        return Kinds(self.book, Flow(project, users))

    def apply(self, rule: Rule, paths: Iterable[str], only_blamed: bool = False) -> dict[str, bytes]:
        """The new content of the files that change. One edit can lead to another, so they are gone over again."""
        changes: dict[str, bytes] = {}
        codebase = self
        for _ in range(1 if only_blamed else MAX_PASSES):
            fresh = {path: new for path in paths if (new := codebase._edited(rule, path, only_blamed))}
            if not fresh:
                break
            changes |= fresh
            paths = list(fresh)
            codebase = replace(self, files=Overlay(self.files, dict(changes)), errors={})
        return changes

    def _edited(self, rule: Rule, path: str, only_blamed: bool) -> bytes | None:
        original = content = self.files.read(path)
        if (only_blamed and path not in self.errors) or not (module := self.kinds.flow.project.module(path)):
            return None
        if (rule.where or rule.unless) and not rule.admits("\n".join(module.lines)):
            return None
        work = Work(rule, self.kinds, Draft(module), self.errors.get(path, {}), self.all_errors, only_blamed)
        self.used.update(apply_rewrites(work, rule.rewrites))
        for step in _steps(rule):
            if not work.draft.edits:
                step(work)
        if work.draft.edits:
            key = (path, original, *work.draft.edits.items(), *work.draft.references)
            content = self.known[key] = self.known.get(key) or finished(work.draft, self.files)
        renames = [Rename(old, new, strings=rule.in_strings) for old, new in rule.names.items() if _spells(work, old)]
        if renames and not only_blamed:
            content = rewrite_files(Overlay(self.files, {path: content}), *renames, paths=[path]).get(path) or content
        return content if content != original else None


def _steps(rule: Rule) -> list[Callable[[Work], None]]:
    steps = [(rule.signature, extend_signatures), (rule.gather, gather_keywords), (rule.codemod, run_codemod)]
    return [*(step for wanted, step in steps if wanted), *filter(None, [rule.transformer])]


def _spells(work: Work, name: str) -> bool:
    """A cheap test, to spare most files a parse by LibCST."""
    if not all(part.encode() in work.module.source for part in name.split(".")):
        return False
    if not work.kinds.is_ours(name) and not work.kinds.is_imported_by(work.module):
        return False  # another library's name changes only beside this one
    module, last = work.module, name.rpartition(".")[2]
    words = [each.attr for each in module.nodes(ast.Attribute) if each.attr == last and work.is_named(each, name)]
    words += [part for each in module.nodes(ast.alias) for part in each.name.split(".")]
    words += [part for each in module.nodes(ast.ImportFrom) for part in (each.module or "").split(".")]
    return last in words or "*" in words or name.encode() in module.source
