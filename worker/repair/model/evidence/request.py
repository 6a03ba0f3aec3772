"""One focused request: the errors, the code at fault, what the library changed, and what its makers say."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from packaging.utils import canonicalize_name

from worker import sources
from worker.repair.model import errors, prompts
from worker.repair.model.causes import Cause, Place
from worker.repair.model.evidence.clues import Clues
from worker.repair.model.evidence.library import Library
from worker.repair.model.evidence.selection import MAX_PLACES, Selection
from worker.repair.proposal import Situation

LIBRARY_CHARACTERS = 2_600
CHECKLIST_CHARACTERS = 1_200
MAX_EARLIER_EDITS = 10
MAX_BROKEN_NAMES = 10
MAX_CALLED = 8


class Evidence:
    def __init__(self, situation: Situation, causes: Sequence[Cause], libraries: Mapping[str, Library]) -> None:
        self.situation = situation
        self.causes = causes
        self.package = causes[0].package
        self._job = situation.job
        self._packages = list(dict.fromkeys(cause.package for cause in causes))
        self._libraries = [libraries[name] for name in self._packages if name in libraries]
        self._clues = [Clues(situation, cause) for cause in causes]
        self._selection = Selection(situation.install.tree, self._clues, self._libraries)
        self.excerpts = self._selection.excerpts

    def request(self) -> str:
        said: set[str] = set()
        problems = [f"{number}. {self._problem(clues, said)}" for number, clues in enumerate(self._clues, 1)]
        hides = any(clues.unimportable for clues in self._clues)
        sections = {
            "Bump": self._bump(),
            "The maintainer's hint": self._job.options.hint[:1000],
            "Edits made so far": self._earlier_edits(),
            "Problems": "\n".join([*problems, *([prompts.HIDES_MORE] if hides else [])]),
            "Code": self.excerpts.render(),
            "The library, old and new": _within(LIBRARY_CHARACTERS, self._library_changes()),
            "Checklist, from the library's makers": _within(CHECKLIST_CHARACTERS, self._checklist()),
        }
        return "\n\n".join(f"# {title}\n{body}" for title, body in sections.items() if body)

    @cached_property
    def terms(self) -> list[str]:
        """The names to look up in official text."""
        return list(dict.fromkeys(term for clues in self._clues for term in self._terms_of(clues)))

    def _terms_of(self, clues: Clues) -> list[str]:
        keywords = [finding.keyword for finding in clues.cause.findings if finding.keyword]
        if certain := [*keywords, *clues.broken_names]:
            return certain
        mentioned = [name for failure in clues.failures for name in errors.names_mentioned(failure.message[:300])]
        mentioned = [name for name in mentioned if canonicalize_name(name) != clues.cause.package]
        passed = [name for path, line in clues.places[:2] for name in self.excerpts.code(path).keywords_at(line)]
        hooks = [name.rpartition(".")[2] for _, name in clues.no_longer_ran[:2]]
        used = self._used_names(clues) if clues.ran or not mentioned else []
        return [*mentioned[:3], *hooks, *passed[:3], *used[:4]]

    def _bump(self) -> str:
        job = self._job
        moved = {name: job.moved[name] for name in self._packages if name in job.moved}
        moves = ", ".join(f"{name} {old} -> {new or 'removed'}" for name, (old, new) in moved.items())
        shims = [shim for name in self._packages if name in job.guidance for shim in job.guidance[name].shims]
        forbidden = f" Forbidden shims: {', '.join(shims)}." if shims else ""
        return f"{moves}, on Python {job.new.python.version}.{forbidden}"

    def _earlier_edits(self) -> str:
        """Where there are many, the latest of those to the files that are shown."""
        edits = sorted(self.situation.kept, key=lambda edit: not edit.changes.keys().isdisjoint(self.excerpts.shown))
        summaries = list(dict.fromkeys(edit.summary for edit in edits))
        return "\n".join(f"- {summary}" for summary in summaries[-MAX_EARLIER_EDITS:])

    def _problem(self, clues: Clues, said: set[str]) -> str:
        cause, lines = clues.cause, []
        if cause.objection:
            lines.append(f"The repair so far fails an integrity check. {errors.shortened(cause.objection, 800)}")
        if scanned := [finding for finding in cause.findings if finding.kind != "raises" or not cause.tests]:
            known = " ".join([scanned[0].message, *(failure.message for failure in clues.failures)])
            error = "" if scanned[0].error[-60:] in known else scanned[0].error[:400]
            lines.append(f"{scanned[0].message} {error}")
        if scanned or len(clues.places) > len(clues.examples):
            lines.append(f"At {_listed(cause.places[:MAX_PLACES])}")
        if len(cause.tests) > len(clues.examples):
            lines.append(f"{len(cause.tests)} tests are lost, such as")
        for test, failure in clues.examples.items():
            name = "On import" if clues.unimportable else test[:200]
            lines.append(f"{name}: {errors.describe(failure, self.situation.install, said)}")
        lines += [f"{test[:200]}: {errors.headline(failure)}" for test, failure in clues.further_examples.items()]
        if silent := clues.no_longer_ran:
            lines.append(f"Before the bump the first test also ran: {', '.join(name for _, name in silent[:6])}")
        return "\n".join(map(str.rstrip, lines))

    def _used_names(self, clues: Clues) -> list[str]:
        """The library's names on the broken lines, then in the functions that the failing test ran."""
        ranges: list[tuple[str, Iterable[int]]] = [(path, [line]) for path, line in clues.places[:8]]
        for path, lines in self.excerpts.shown.items() if clues.ran else ():
            code = self.excerpts.code(path)
            ranges.append((path, [line for line in lines if not code.line(line).startswith("class ")]))
        return list(dict.fromkeys(name for each in ranges for name in self._selection.library_names(*each)))

    def _library_changes(self) -> Iterator[str]:
        broken = list(dict.fromkeys(name for clues in self._clues for name in clues.broken_names))
        for library in self._libraries:
            yield from (library.change_to(name, is_broken=True) for name in broken[:MAX_BROKEN_NAMES])
            for clues in self._clues:
                yield from self._suspected_changes(library, clues)

    def _suspected_changes(self, library: Library, clues: Clues) -> Iterator[str]:
        """Where it raised. With no name at fault, also where the call went in, and what else the code uses."""
        frames = [(frame.path, frame.line) for each in clues.failures for frame in errors.library_frames(each)]
        places = frames[-1:] if clues.broken_names else [*reversed(frames), *clues.called[:MAX_CALLED]]
        yield from (library.change_at(*place) for place in places if not _is_lookup(library, place))
        if not clues.broken_names:
            yield from (library.change_to(name, is_broken=False) for name in self._used_names(clues)[:4])

    def _checklist(self) -> Iterator[str]:
        lasts = {term.rpartition(".")[2] for term in self.terms}
        shown = self.excerpts.shown
        now = [warning for clues in self._clues for warning in clues.warnings]
        for side, warnings in (("new", now), ("old", self._job.suite.before.warnings)):
            for warning in warnings:
                frame, named = warning.frame, errors.names_mentioned(warning.message)
                is_here = frame.place == "repository" and frame.line in shown.get(frame.path, ())
                is_its_own = side == "new" and self.situation.install.package_of(frame.path) == self.package
                is_its_own &= "Deprecat" not in warning.category
                if is_here or is_its_own or lasts & {name.rpartition(".")[2] for name in named}:
                    yield f"- The {side} release warned: {' '.join(warning.message.split())[:300]}"
        for passage in sources.passages(self._job, self.package, self.terms, limit=1 + min(4, len(self.terms))):
            yield f"- {passage.plain}"


def _is_lookup(library: Library, place: Place) -> bool:
    """A `__getattr__` raises for every missing name, and its error has said all that it knows."""
    return bool(library.new and "getattr" in library.new.code(place[0]).name_at(place[1]))


def _within(room: int, parts: Iterable[str]) -> str:
    kept: list[str] = []
    for part in parts:
        if part and part not in kept and len(part) <= room:
            kept.append(part)
            room -= len(part)
    return "\n".join(kept)


def _listed(places: Iterable[Place]) -> str:
    lines: dict[str, list[str]] = {}
    for path, line in sorted(set(places)):
        lines.setdefault(path, []).append(str(line))
    return "; ".join(f"{path}:{','.join(numbers)}" for path, numbers in lines.items())
