"""Times greenbump beside what users would do instead, and prints the table of targets. Exits 1 on a miss.

    python -m benchmarks.speed CORPUS [CASE ...] [--council CLONE] [--keep FOLDER]

CLONE is chain-ml/council with `main` at ac1e95e, and a branch `bump` whose requirements.txt has anthropic~=1.0.0.
A row is the median over its cases.
"""

import argparse
import os
import shutil
import sys
import tempfile
import tomllib
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from benchmarks.corpus import case_file, repository_of
from benchmarks.speed import sizes
from benchmarks.speed.interfaces import CommandLine, Webhook
from benchmarks.speed.peers import ByHand
from tests.deployment import Deployment
from tests.fake_github import FakeGitHub

HARMLESS_CASES = Path(__file__).parents[1] / "harmless"
SHORT_SUITE_SECONDS = 5
COLD_CASES = 1  # of each kind, since each fetches everything again


@dataclass
class Table:
    rows: dict = field(default_factory=lambda: defaultdict(list))

    def add(self, job, interface, ours, other=None, *, allowed=None, case=""):
        """`other` is what the job is compared with, and `allowed` the most that meets the target."""
        self.rows[job, interface].append((ours, other, allowed))
        print(f"  {case}: {job}, {interface}: {ours:.2f}" + (f" against {other:.2f}" if other else ""), file=sys.stderr)

    def show(self) -> bool:
        print("| Job | Through | Cases | Ours | Compared with | Ratio | Allowed | Target |\n" + "|---" * 8 + "|")
        verdicts = []
        for (job, interface), samples in self.rows.items():
            ours, others, allowed = zip(*samples, strict=True)
            cells = [job, interface, len(ours), f"{median(ours):.1f}", "", "", "", ""]
            if others[0]:
                cells[4:6] = f"{median(others):.1f}", f"{median(a / b for a, b in zip(ours, others, strict=True)):.2f}"
            if allowed[0] is not None:
                within = [a <= b for a, b in zip(ours, allowed, strict=True)]
                verdicts.append(sum(within) * 2 > len(within) if allowed[0] else all(within))
                cells[6:] = f"{median(allowed):.1f}", f"{'met' if verdicts[-1] else 'MISSED'} ({sum(within)} within)"
            print("| " + " | ".join(map(str, cells)) + " |")
        return all(verdicts)


@dataclass
class Bench:
    app: Deployment
    scratch: Path
    table: Table = field(default_factory=Table)

    def subjects(self, repository):
        yield CommandLine(repository, self.app.home, self.scratch)
        yield Webhook(repository, self.app)

    def warm(self, repository):
        """Fills the package cache, and shows what greenbump makes of the bump."""
        return CommandLine(repository, self.app.home, self.scratch).bump().run

    def harmless(self, repository, facts):
        hand = ByHand(self.scratch / "by-hand", facts["python"])
        if self.warm(repository)["verdict"] not in ("harmless", "not-exercised"):
            return
        self._warm_pip(hand, repository, "bump")
        ci, bare = hand.ci(repository, "bump"), hand.test()
        for subject in self.subjects(repository):
            subject.test_the_base()
            first, where = subject.bump(), {"interface": subject.name, "case": repository.name}
            if bare < SHORT_SUITE_SECONDS:
                self.table.add("Harmless bump against CI, s", ours=first.seconds, other=ci, allowed=ci / 2, **where)
            floor = {"other": bare, "allowed": 1.2 * bare + 2}
            self.table.add("Harmless bump against a bare run, s", ours=first.seconds, **floor, **where)
            self._repeat("Rebase of a harmless bump", subject.rebase(), first, where)
            self.table.add("No bump, s", ours=subject.non_bump().seconds, allowed=1, **where)
        self._cold("Harmless bump", repository, lambda: hand.ci(repository, "bump", "--no-cache-dir"))

    def repair(self, repository, facts):
        hand, run = ByHand(self.scratch / "by-hand", facts["python"]), self.warm(repository)
        if run["verdict"] not in ("verified", "needs-review"):
            return
        self._warm_pip(hand, repository, "main", "bump")
        by_hand = hand.repair(repository, facts["dependency"], run["patch"])
        for subject in self.subjects(repository):
            first, where = subject.bump(), {"interface": subject.name, "case": repository.name}
            comparison = {"other": by_hand, "allowed": by_hand / 2}
            self.table.add("Rule repair against by hand, s", ours=first.seconds, **comparison, **where)
            self._repeat("Rebase of a repaired bump", subject.rebase(), first, where)
            self._repeat("Our follow-up", subject.follow_up(), first, where)
        uncached = (repository, facts["dependency"], run["patch"], "--no-cache-dir")
        self._cold("Rule repair", repository, lambda: hand.repair(*uncached))

    def council(self, repository):
        self.warm(repository)
        timings = {subject.name: subject.bump() for subject in self.subjects(repository)}
        python = next(part["value"] for part in timings[CommandLine.name].run["recipe"] if part["name"] == "Python")
        hand = ByHand(self.scratch / "by-hand", python, ("-r", "dev-requirements.txt"), ("tests/unit",))
        hand.check_out(repository, "main")
        hand.install()
        bare = hand.test()
        for interface, timing in timings.items():
            self.table.add("council against a bare run, s", interface, timing.seconds, bare, allowed=3 * bare + 20)

    def growth(self):
        usual = {}
        for measure in ("", *sizes.USUAL):
            size = {name: number * 10 if name == measure else number for name, number in sizes.USUAL.items()}
            repository = sizes.build(self.scratch / f"size-{measure.replace(' ', '-')}", size)
            for subject in self.subjects(repository):
                timing = subject.bump()
                assert not timing.run or timing.run["verdict"] == "verified"
                base, job = usual.setdefault(subject.name, timing), f"Ten times the {measure}"
                if measure:
                    self.table.add(f"{job}, s", subject.name, timing.seconds, base.seconds, allowed=10 * base.seconds)
                if measure and timing.megabytes:
                    allowed = min(500, 10 * base.megabytes)
                    self.table.add(f"{job}, MB", subject.name, timing.megabytes, base.megabytes, allowed=allowed)

    def _repeat(self, job, again, first, where):
        self.table.add(f"{job}, s", ours=again.seconds, other=first.seconds, allowed=2, **where)
        self.table.add(f"{job}, test runs", ours=again.test_runs, allowed=0, **where)

    def _warm_pip(self, hand, repository, *branches):
        for branch in branches:
            hand.check_out(repository, branch)
            hand.fill_cache()

    def _cold(self, kind, repository, peer):
        job = f"{kind}, every cache empty, s"
        if len(self.table.rows.get((job, CommandLine.name), ())) < COLD_CASES:
            ours = CommandLine(repository, self.scratch / "cold", self.scratch).bump().seconds
            shutil.rmtree(self.scratch / "cold")
            self.table.add(job, CommandLine.name, ours, peer(), case=repository.name)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--council", type=Path)
    parser.add_argument("--keep", type=Path, help="keep the cases' repositories and greenbump's home here")
    options = parser.parse_args()
    cases = options.cases or sorted(map(str, [*HARMLESS_CASES.glob("*.toml"), *options.corpus.glob("cases/*.toml")]))
    with tempfile.TemporaryDirectory() as temporary:
        scratch, kept = Path(temporary), (options.keep or Path(temporary)).absolute()
        os.environ["GREENBUMP_HOME"] = str(kept / "home")
        for area in kept.glob("home/cache/*"):
            if area.name != "shared":  # or the App would remember an earlier benchmark's repositories
                shutil.rmtree(area)
        with (
            FakeGitHub(scratch / "github") as github,
            Deployment(github, scratch / "app", GREENBUMP_MODELS=None) as app,
        ):
            app.start_all()
            bench = Bench(app, scratch)
            if options.council:
                bench.council(options.council.absolute())
            bench.growth()
            for case in cases:
                facts = tomllib.loads(case_file(options.corpus, case).read_text())
                measure = bench.harmless if "harmless" in facts["kinds"] else bench.repair
                measure(repository_of(options.corpus, case, kept), facts)
    return bench.table.show()


if __name__ == "__main__":
    sys.exit(not main())
