"""Finds the newest release of a package that still works. It assumes that what a release broke stays broken."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from packaging.version import Version

from worker.blame import find_culprits, lost_by, sample_of
from worker.impact import scan, still_broken
from worker.impact.findings import Finding
from worker.install import Install, InstallError
from worker.job import Job
from worker.run import Blame

MAX_PACKAGES = 3


def blame_releases(job: Job, lost: list[str], broken: list[Finding]) -> Blame:
    """The culprits, with the newest release of each that works."""
    blame = find_culprits(job, lost, broken)
    symptom = _Symptom(job.new, lost, broken)
    for name in blame.culprits[:MAX_PACKAGES]:
        with suppress(InstallError):  # the index is away, or a release will not install: then we do not know
            blame.newest_working[name] = _Search(job, name, lost).newest_working(symptom)
    return blame


@dataclass(frozen=True)
class _Symptom:
    """What is wrong with one release. It is cheap to look for in the others."""

    seen_in: Install
    lost: list[str]
    broken: list[Finding]


@dataclass(frozen=True)
class _Search:
    job: Job
    name: str
    lost: list[str]

    def newest_working(self, symptom: _Symptom) -> str:
        """A symptom steers the search, but only the scan and every lost test can say that a release works."""
        old, ceiling = self.job.old.packages[self.name], Version(self.job.new.packages[self.name])
        releases = [each for each in self.job.new.resolver.fetcher.releases(self.name) if Version(old) < each < ceiling]
        guess: int | None = _start_of_series(releases, ceiling)
        while releases := releases[: _first(releases, lambda each: self._shows(symptom, each), guess)]:  # noqa: B023
            symptom = self._symptom_of(releases[-1])
            if not symptom.lost and not symptom.broken:
                return str(releases[-1])
            releases, guess = releases[:-1], None
        return old

    def _shows(self, symptom: _Symptom, version: Version) -> bool:
        install = self._install(version)
        if symptom.lost:
            return bool(lost_by(self.job, install, sample_of(symptom.lost)))
        return still_broken(self.job, install, symptom.broken, symptom.seen_in)

    def _symptom_of(self, version: Version) -> _Symptom:
        install = self._install(version)
        broken = [finding for finding in scan(self.job, install) if finding.blocking]
        return _Symptom(install, [] if broken else lost_by(self.job, install, self.lost, steadily=True), broken)

    def _install(self, version: Version) -> Install:
        return self.job.bench.variant(self.job.old.with_tree(self.job.new.tree), {self.name: str(version)})


def _start_of_series(releases: Sequence[Version], new: Version) -> int:
    """Most breaks come with the first release of the new major series, or else of the new minor one."""
    series = 1 if releases and releases[0].major < new.major else 2
    return sum(release.release[:series] < new.release[:series] for release in releases)


def _first(releases: Sequence[Version], fails: Callable[[Version], bool], guess: int | None) -> int:
    """The index from which on releases fail. The two around `guess` are tried before any halving."""
    low, high = 0, len(releases)
    for index in () if guess is None else (guess - 1, guess):
        if low <= index < high:
            low, high = (low, index) if fails(releases[index]) else (index + 1, high)
    return bisect_left(releases, True, low, high, key=fails)
