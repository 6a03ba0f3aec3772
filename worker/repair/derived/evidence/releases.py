"""What the releases of a library can tell: the old one, the new one, those between, and the changelog."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from packaging.version import Version

from worker import sources
from worker.install import Install, InstallError
from worker.install.package import Package
from worker.job import Job
from worker.repair.derived.evidence.advice import Said, sentences_on
from worker.repair.derived.evidence.witness import Description, Witness, source_texts

MAX_RELEASES_READ = 4
MAX_PASSAGES = 4
NOTICE = re.compile(r"(?i)deprecat|warn")
NOTICE_LINES_BEFORE, NOTICE_LINES_AFTER = 8, 80  # a decorator stands above a name, and a warning below its docstring


class Traces(NamedTuple):
    """What the text of a release has of one word."""

    is_mentioned: bool
    definitions: set[tuple[str, str]]  # by path, the lines that may define it
    notices: set[tuple[str, str]]  # and those near a mention that may retire it


class Evidence:
    """Kept for a whole repair, so that nothing is asked twice."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.predecessors: dict[str, str] = {}  # a name that we proposed -> the one that it replaces
        self.broke: set[str] = set()  # the packages that needed a repair
        self.of_interest: set[str] = set()  # names that a skipped release is asked for all at once
        self._releases: dict[tuple[str, str], Install] = {}
        self._witnesses: dict[str, Witness] = {}
        self.old = self.witness(job.old)

    def witness(self, install: Install) -> Witness:
        return self._witnesses.setdefault(install.environment.name, Witness(self.job, install))

    def last_with(self, package: str, newest: str, name: str, parameter: str = "") -> Description | None:
        """From the last skipped release that had the name or its parameter. A bump often skips the one that warned.

        To run a release costs far more than to read it, so one is run only where its text shows something new.
        """
        word, fetcher, found = parameter or name.rpartition(".")[2], self.job.old.resolver.fetcher, None
        with suppress(InstallError):
            series, known = self._skipped(package, newest), _traces(self.job.old.installed[package], word)
            low, high, index = 0, len(series), len(series) - 1
            for _ in range(MAX_RELEASES_READ):
                if low >= high:
                    break
                traces = _traces(fetcher.release(package, series[index]), word)
                if known.is_mentioned and not traces.is_mentioned:
                    high = index
                elif known.definitions and known.definitions <= traces.definitions and traces.notices <= known.notices:
                    low = index + 1
                elif described := self._described_in(package, series[index], name, parameter):
                    found, low = described, index + 1
                else:
                    high = index
                index = (low + high) // 2
        return found

    def changelog(self, package: str, name: str, context: str = "") -> Iterator[Said]:
        """What official text says of a name. With `context`, only where that is named too."""
        for passage in sources.passages(self.job, package, [name], limit=MAX_PASSAGES):
            if context in passage.text and (text := sentences_on(passage.text, name.rpartition(".")[2])):
                yield Said(text, "its changelog")

    def _described_in(self, package: str, version: str, name: str, parameter: str) -> Description | None:
        if (package, version) not in self._releases:
            self._releases[package, version] = self.job.bench.variant(self.job.old, {package: version})
        witness = self.witness(self._releases[package, version])
        described, *_ = witness.ask([name, *(each for each in self.of_interest if witness.package_of(each) == package)])
        has_it = described and (not parameter or re.search(rf"\b{parameter}\b", described.source + described.doc))
        return described if has_it else None

    def _skipped(self, package: str, newest: str) -> list[str]:
        """The last release of each minor series between the two."""
        low, high = Version(self.job.old.packages[package]), Version(newest)
        between = [each for each in self.job.old.resolver.fetcher.releases(package) if low < each < high]
        return list({each.release[:2]: str(each) for each in between if each.release[:2] != high.release[:2]}.values())


@lru_cache(maxsize=256)
def _traces(release: Package, word: str) -> Traces:
    mention, definition = re.compile(rf"\b{word}\b"), re.compile(rf"\b(def|class) {word}\b|^\s*(self\.)?{word} *[:=]")
    texts = {path: text for path, text in source_texts(release).items() if word in text or word in path}
    definitions, notices = set(), set()
    for path, text in texts.items():
        lines = text.split("\n")
        for index in (index for index, line in enumerate(lines) if word in line and mention.search(line)):
            near = lines[max(index - NOTICE_LINES_BEFORE, 0) : index + NOTICE_LINES_AFTER]
            notices |= {(path, line) for line in near if NOTICE.search(line)}
            if definition.search(lines[index]):
                definitions.add((path, lines[index]))
    return Traces(bool(texts), definitions, notices)
