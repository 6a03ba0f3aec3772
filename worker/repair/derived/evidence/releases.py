"""What the releases of a library can tell: the old one, the new one, those between, and the changelog."""

import re
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from packaging.version import Version

from worker import sources
from worker.install import Install, InstallError
from worker.job import Job
from worker.repair.derived.evidence.advice import Said, sentences_on
from worker.repair.derived.evidence.witness import Description, Witness

MAX_RELEASES_ASKED = 4
MAX_PASSAGES = 4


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

    def ask_both(self, new: Witness, names: Iterable[str]) -> None:
        names = list(names)
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda witness: witness.ask(names), (self.old, new)))

    def last_with(self, package: str, newest: str, name: str, parameter: str = "") -> Description | None:
        """From the last skipped release that had the name or its parameter. A bump often skips the one that warned."""
        found = None
        try:
            series = self._skipped(package, newest)
            low, high, index = 0, len(series), len(series) - 1
            for _ in range(MAX_RELEASES_ASKED):
                if low >= high:
                    break
                witness = self.witness(self._skipped_release(package, series[index]))
                described = witness.ask(
                    [name, *(each for each in self.of_interest if witness.package_of(each) == package)]
                )[0]
                if described and (not parameter or re.search(rf"\b{parameter}\b", described.source + described.doc)):
                    found, low = described, index + 1
                else:
                    high = index
                index = (low + high) // 2
        except InstallError:
            pass
        return found

    def changelog(self, package: str, name: str, context: str = "") -> Iterator[Said]:
        """What official text says of a name. With `context`, only where that is named too."""
        for passage in sources.passages(self.job, package, [name], limit=MAX_PASSAGES):
            if context in passage.text and (text := sentences_on(passage.text, name.rpartition(".")[2])):
                yield Said(text, "its changelog")

    def _skipped_release(self, package: str, version: str) -> Install:
        if (package, version) not in self._releases:
            self._releases[package, version] = self.job.bench.variant(self.job.old, {package: version})
        return self._releases[package, version]

    def _skipped(self, package: str, newest: str) -> list[str]:
        """The last release of each minor series between the two."""
        low, high = Version(self.job.old.packages[package]), Version(newest)
        between = [each for each in self.job.old.resolver.fetcher.releases(package) if low < each < high]
        return list({each.release[:2]: str(each) for each in between if each.release[:2] != high.release[:2]}.values())
