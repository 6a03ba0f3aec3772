"""Decides which rules to offer in a situation, and how far each may reach."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from worker.proof.roles import is_test_file
from worker.repair import pins
from worker.repair.playbooks.book import Rule
from worker.repair.playbooks.library import Crossing
from worker.repair.playbooks.rules import Codebase, Finished
from worker.repair.proposal import Proposal, Situation
from worker.run import Source


class Offer:
    def __init__(self, crossing: Crossing, situation: Situation, known: Finished) -> None:
        self.crossing, self.book, self.situation = crossing, crossing.book, situation
        install = situation.install
        installs = (situation.job.old, install)
        external = {name for each in installs for package in each.packages for name in each.import_names(package)}
        errors = _errors_by_line(situation)
        said = {f"{each.kind}: {each.message}\n{each.text}" for each in situation.lost.values() if each}
        said |= {text for lines in errors.values() for text in lines.values()}
        self.codebase = Codebase(self.book, install.tree, external, errors, "\n".join(said), known=known)

    def proposals(self) -> Iterator[Proposal]:
        self._explain_what_needs_a_person()
        old, new = self.crossing.old, self.crossing.new
        for rule in sorted(self.crossing.relevant(self.book.rules), key=lambda rule: not rule.is_broken_by(old, new)):
            for proposal in self._for_rule(rule):
                if complete := self._with_package(rule, proposal):
                    yield complete

    def _for_rule(self, rule: Rule) -> Iterator[Proposal]:
        is_seen = bool(rule.symptom and rule.symptom.search(self.codebase.all_errors))
        if rule.reach != "everywhere" and not is_seen:
            return
        is_broken = rule.is_broken_by(self.crossing.old, self.crossing.new)
        code = [path for path in self._paths if not is_test_file(path)]
        # A use that still works is migrated only once nothing fails.
        waits = not is_broken and not is_seen and bool(self.codebase.errors or self.situation.lost)
        is_narrow = waits or rule.reach == "failing-lines"
        everywhere = {} if is_narrow else self.codebase.apply(rule, code)
        blamed = self.codebase.apply(rule, code, only_blamed=True) if everywhere or is_narrow else {}
        narrow = self._proposal(rule, blamed, " Changed only where it fails.")
        wide, fallback = self._proposal(rule, everywhere), [narrow] if blamed != everywhere else []
        if rule.reach == "everywhere" and is_broken:
            options = [replace(wide, documented=True), *fallback]
        elif rule.reach == "everywhere" and not is_seen:
            options = [narrow, replace(wide, optional=True)]
        else:
            options = [wide, *fallback]
        yield from (option for option in options if option.changes)

        # A test is edited only where it is itself at fault, since every such edit needs a review.
        at_fault = [path for path in self._paths if is_test_file(path) and path in self.codebase.errors]
        only_blamed = rule.reach == "failing-lines" or not (is_broken or is_seen)
        if in_tests := self.codebase.apply(rule, at_fault, only_blamed):
            yield replace(self._proposal(rule, in_tests), cause=f"in tests: {rule.says}")

    def _proposal(self, rule: Rule, changes: dict[str, bytes], remark: str = "") -> Proposal:
        cited = (Source(url=self.book.address(rule)),)
        summary = rule.says + (remark if rule.reach != "failing-lines" else "")
        return Proposal(dict(changes), "playbook", summary, self.book.package, cited, rule.doubt, cause=rule.says)

    def _with_package(self, rule: Rule, proposal: Proposal) -> Proposal | None:
        if not rule.adds or pins.is_shipped(self.situation, rule.adds):
            return proposal
        if not (added := pins.with_package(self.situation, rule.adds)):
            return None
        return replace(proposal, changes={**added.changes, **proposal.changes}, doubt=proposal.doubt or added.doubt)

    def _explain_what_needs_a_person(self) -> None:
        project = self.codebase.kinds.flow.project
        for change in self.crossing.relevant(self.book.by_hand):
            for finding in self.situation.findings:
                module = project.module(finding.path) if finding.path in self._paths else None
                line = "".join(module.lines[finding.line - 1 : finding.line]) if module else ""
                if finding.blocking and change.legacy and change.legacy.search(line):
                    self.situation.reasons.setdefault((finding.path, finding.line), change.says)

    @cached_property
    def _paths(self) -> list[str]:
        folder = self.situation.job.bumps[0].project if self.situation.job.bumps else "."
        paths = self.codebase.kinds.flow.project.paths
        return [
            path for path in paths if folder == "." or path.startswith(f"{folder}/") or path in self.codebase.errors
        ]


def _errors_by_line(situation: Situation) -> dict[str, dict[int, str]]:
    said = {(each.path, each.line, f"{each.message} {each.error}") for each in situation.findings if each.blocking}
    for failure in filter(None, situation.lost.values()):
        frames = [frame for frame in failure.frames if frame.place == "repository"]
        said |= {(frame.path, frame.line, f"{failure.kind}: {failure.message}") for frame in frames[-1:]}
    errors: dict[str, dict[int, str]] = {}
    for path, line, text in sorted(said):
        lines = errors.setdefault(path, {})
        lines[line] = f"{lines.get(line, '')}{text}\n"
    return errors
