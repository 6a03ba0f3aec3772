"""The scan: follow the repository's uses of its libraries, then ask both environments about each."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple

from worker.impact.checker import Diagnostic, diagnostics, newly
from worker.impact.findings import Finding
from worker.impact.libraries import Libraries
from worker.impact.memory import Memory, visible
from worker.impact.parsing import project_of
from worker.impact.probe import Probe, Sides
from worker.impact.rulings.baseline import Baseline, is_new_line
from worker.impact.rulings.faults import Fault, Rulings
from worker.impact.rulings.guards import Guards
from worker.impact.rulings.overrides import Overrides
from worker.impact.selection import Selection
from worker.impact.source.flow import Flow
from worker.impact.source.project import Project
from worker.impact.source.uses import Use, Uses
from worker.impact.source.values import Located
from worker.impact.suspects import Suspect, Suspects
from worker.install import Install
from worker.job import Job

MAX_TYPE_NOTICES = 20


def scan(job: Job, install: Install) -> list[Finding]:
    """What is affected in `install`'s tree and environment, set against the base. Raises `CannotVerify` if it fails."""
    memory = Memory(job)
    # Of an edited tree, the head tells which lines a patch added.
    head = install.tree is job.new.tree or visible(install.with_tree(job.head))
    key = "findings", visible(job.old), visible(install), head
    rows = memory.value(key, lambda: [astuple(each) for each in _Scan(job, install, memory).findings()])
    return [Finding(*row) for row in rows]


def still_broken(job: Job, install: Install, findings: Iterable[Finding], seen_in: Install) -> bool:
    """Whether the files of these findings, from a scan of `seen_in`, have a broken line on another release.

    Much cheaper than `scan`, but blind to other files, so only `scan` can say that a release works.
    """
    lines = {(each.path, each.line) for each in findings if each.blocking}
    paths, memory = sorted({path for path, _ in lines}), Memory(job)

    def broken(install: Install, *, with_checker: bool) -> set[tuple[str, int]]:
        found = _Scan(job, install, memory, paths).findings(with_checker=with_checker)
        return {(each.path, each.line) for each in found if each.blocking}

    return bool(broken(install, with_checker=not lines <= broken(seen_in, with_checker=False)))


class _Scan:
    """Of every file that the bump can affect, or of `paths` alone."""

    def __init__(self, job: Job, install: Install, memory: Memory, paths: list[str] | None = None) -> None:
        self._job = job
        self._install = install
        self._memory = memory
        self._libraries = Libraries(job.old, install)
        self._selection = Selection(install, self._libraries)
        self._paths = [path for path in self._selection.affected if paths is None or path in paths]

    def findings(self, *, with_checker: bool = True) -> list[Finding]:
        libraries, paths = self._libraries, self._paths
        if not libraries.changed or not paths:
            return []
        # pyrefly and the old side's probe run while we follow the source and ask the new side.
        with ThreadPoolExecutor() as pool:
            checking = pool.submit(lambda: self._diagnostics() if with_checker else [])
            project = project_of(self._install, libraries, paths)
            flow = Flow(project, paths)
            finder = Uses(flow, libraries.tops)
            uses = list(finder)
            probes = Sides(*(Probe(each, project.top_names, self._memory) for each in (self._job.old, self._install)))
            overrides = Overrides(flow, uses, libraries, probes)
            asked = [*uses, *self._patched_in(project, finder)]
            inheriting = pool.submit(probes.old.ask, overrides.questions)
            probes.new.ask([*overrides.questions, *(question for use in asked for question in use.questions)])
            suspects = list(map(Suspects(flow, finder, libraries).of, checking.result()))
            inheriting.result()

        rulings = Rulings(flow, libraries, probes, Baseline(libraries, uses, self._memory))
        faults = [fault for use in asked for fault in rulings.faults(use)]
        faults += _confirmed(suspects, uses, rulings, probes.new)
        # The old side is asked only about what the new side refuses, which on most bumps is nothing.
        probes.old.ask(fault.question for fault in faults)
        failing = [Located(fault.use.module, fault.use.node) for fault in faults if fault.raises]
        guards = Guards(flow, libraries, probes.new, failing)
        found = [*rulings.findings(faults, guards, checking.result()), *overrides.findings(guards)]
        found += self._unreadable(project)
        return _folded(found, [self._notice(suspect) for suspect in suspects if suspect.is_news])

    def _diagnostics(self) -> list[Diagnostic]:
        """After an edit, only the files that it can affect are checked again."""
        job, install, paths = self._job, self._install, set(self._paths)
        now = []
        if self._libraries.edited and install.environment == job.new.environment:
            paths = self._selection.importing(self._libraries.edited)
            earlier = diagnostics(job.new, Selection(job.new, Libraries(job.old, job.new)).affected, self._memory)
            now = [each for each in earlier if each.path not in paths and each.path in install.tree]
        now += diagnostics(install, paths, self._memory)
        doubted = {each.path for each in now if each.path in job.old.tree}
        return newly(now, install, diagnostics(job.old, doubted, self._memory), job.old)

    def _patched_in(self, project: Project, finder: Uses) -> Iterator[Use]:
        """Imports of other packages and of the standard library that a patch adds, and that may not be there."""
        head, tree = self._job.head, self._install.tree
        for path in self._libraries.edited:
            if path in self._paths and head.entries.get(path) != tree.entries[path]:
                module = project.module(path)
                imports = finder.imports(module) if module else ()
                yield from (use for use in imports if not finder.matter(use.values) and is_new_line(use, head))

    def _unreadable(self, project: Project) -> Iterator[Finding]:
        """Python cannot run such a file either. It blocks only if it could before an edit."""
        libraries, old = self._libraries, self._job.old
        for path in self._selection.direct:
            if path in self._paths and project.module(path) is None:
                was_sound = (
                    path in libraries.edited and path in old.tree and project_of(old, libraries, [path]).module(path)
                )
                message = f"`{path}` is not valid Python {self._install.python.minor}, so it was not scanned."
                yield Finding(path, 1, "raises", libraries.changed[0], "", message, bool(was_sound))

    def _notice(self, suspect: Suspect) -> Finding:
        diagnostic, libraries = suspect.diagnostic, self._libraries
        questions = suspect.use.questions if suspect.use else []
        package = libraries.culprit(questions[0].ref.module if questions else "", libraries.named_in(diagnostic.text))
        line, column = diagnostic.start
        if diagnostic.rule == "deprecated":
            said = " ".join(diagnostic.text.replace("\n", ": ", 1).split())
            symbol = "".join(diagnostic.text.split("`")[1:2])
            return Finding(diagnostic.path, line, "deprecated", package, symbol, said, False, "", said, column)
        message = f"It is typed differently with {libraries.release(package)}: {diagnostic.headline[:300]}"
        return Finding(diagnostic.path, line, "type", package, "", message, False, column=column)


def _confirmed(suspects: list[Suspect], uses: list[Use], rulings: Rulings, probe: Probe) -> list[Fault]:
    """What the probe has already seen at work needs no second look."""
    seen = {
        (use.node, use.form)
        for use in uses
        if all(probe.answers[question].state == "present" for question in use.questions)
    }
    doubted = [(use, diagnostic) for diagnostic, use in suspects if use and (use.node, use.form) not in seen]
    probe.ask(question for use, _ in doubted for question in use.questions)
    return [fault for use, diagnostic in doubted for fault in rulings.faults(use, diagnostic)]


def _folded(found: Iterable[Finding], notices: Iterable[Finding]) -> list[Finding]:
    """One finding for each thing that is wrong on a line, and pyrefly's word only where we have no better."""
    kept: dict[object, Finding] = {}
    for finding in sorted(found, key=lambda each: (not each.blocking, each.kind == "deprecated")):
        kept.setdefault((finding.path, finding.line, finding.symbol.rpartition(".")[2], finding.keyword), finding)
    taken = {(each.path, each.line) for each in kept.values()}
    rest = {(each.path, each.line): each for each in notices if (each.path, each.line) not in taken}
    typed = [each for each in rest.values() if each.kind == "type"][:MAX_TYPE_NOTICES]
    findings = [*kept.values(), *typed, *(each for each in rest.values() if each.kind != "type")]
    return sorted(findings, key=lambda each: (each.path, each.line, each.column or 0, each.keyword))
