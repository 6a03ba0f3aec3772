"""Finds the playbooks that a bump crosses: ours, and those in the operator's folder."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from packaging.version import InvalidVersion, Version

from worker.job import Guidance, Job
from worker.repair.playbooks.book import Change, Playbook, check_rewrites, read_playbook
from worker.run import CannotVerify

BUILT_IN = Path(__file__).parent / "data"
Some = TypeVar("Some", bound=Change)


@dataclass(frozen=True)
class Crossing:
    book: Playbook
    old: Version
    new: Version

    def relevant(self, changes: tuple[Some, ...]) -> list[Some]:
        return [each for each in changes if each.bears_on(self.old, self.new)]


def crossings(job: Job, packages: Mapping[str, str]) -> list[Crossing]:
    """From the old environment to these packages. The operator's first, so that their rules are preferred."""
    moved = {name for name, version in packages.items() if job.old.packages.get(name, version) != version}
    built_in = [read_playbook(path) for path in files_in(BUILT_IN) if path.stem in moved]
    found = []
    for book in (*operators_playbooks(job.options.settings.playbooks), *built_in):
        old, new = job.old.packages.get(book.package, ""), packages.get(book.package, "")
        try:
            crossing = Crossing(book, Version(old), Version(new))
        except InvalidVersion:
            continue  # it is not in both
        if book.is_crossed(crossing.old, crossing.new):
            found.append(crossing)
    return found


def guidance_for(job: Job) -> dict[str, Guidance]:
    found: dict[str, Guidance] = {}
    for crossing in crossings(job, job.new.packages):
        book, known = crossing.book, found.get(crossing.book.package, Guidance())
        changes = (*crossing.relevant(book.rules), *crossing.relevant(book.by_hand))
        legacy = {change.legacy.pattern: change.says for change in changes if change.legacy}
        rules = crossing.relevant(book.rules)
        found[book.package] = Guidance(
            sources=known.sources + book.sources,
            shims=known.shims + book.shims,
            legacy=legacy | known.legacy,
            equivalents=(*known.equivalents, *(pair for rule in rules for pair in rule.equivalents)),
            companions=(*known.companions, *book.companions, *(rule.adds for rule in rules if rule.adds)),
        )
    return found


def operators_playbooks(folder: Path | None) -> Iterator[Playbook]:
    if folder and not folder.is_dir():
        raise CannotVerify("`GREENBUMP_PLAYBOOKS` names no folder. The operator must correct or unset it.")
    for path in files_in(folder) if folder else ():
        book = read_playbook(path)
        check_rewrites(path, book)
        yield book


def files_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*.toml"))
