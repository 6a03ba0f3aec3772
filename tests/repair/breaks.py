"""Many breaks of made-up libraries in one repository, so that they share an install and a test run."""

import re
from dataclasses import dataclass, field
from textwrap import dedent

from tests.kit import as_bytes, commit, open_job, requirements, sdist, wheel
from worker.repair.derived import Derived
from worker.repair.search import Search


@dataclass
class Break:
    """`before` is a module that runs on `old` and fails on `new`. With no `after`, the rules must hold back.

    A release is the source of the package `acme`, or its files. Each break gets a package name of its own.
    """

    old: str | dict[str, str]
    new: str | dict[str, str]
    before: str
    after: str | None = None
    doubted: bool = False
    between: str | dict[str, str] = field(default_factory=dict)  # a release that the bump skips
    changelog: str = ""  # its entry in the new release's sdist
    is_test: bool = False  # the module is one of the tests
    user: str = ""  # another module, which takes names from this one as `use_acme`


class Survey:
    """What the rules first propose for each break."""

    def __init__(self, folder, breaks):
        self.breaks = breaks
        self._names = {title: f"acme{index}" for index, title in enumerate(breaks)}
        self._commit(folder)
        with open_job(folder, use_playbooks=False, use_model=False) as job:
            derived, search = Derived(job), Search(job, [], None)
            start = search.examiner.first()
            situation = search.situation(start)
            reaches = (derived.from_installed, derived.from_history, derived.last_resort)
            self.first = {}
            for proposal in (proposal for reach in reaches for proposal in reach(situation)):
                for path in proposal.changes:
                    self.first.setdefault(path, proposal)
            assert not job.run.logs, job.run.logs[0].excerpt
            self.lost = set(start.lost)
            repaired = job.head.with_changes({path: each.changes[path] for path, each in self.first.items()})
            self.passing = job.suite.run(job.new.with_tree(repaired)).passed

    def check(self, title):
        case, name = self.breaks[title], self._names[title]
        path, test = f"{self._module(title)}.py", f"test_breaks.py::test_{name}"
        assert test in self.lost, "the bump must break it"
        proposal = self.first.get(path)
        if case.after is None:
            assert proposal is None, proposal.summary
            return
        assert proposal, "nothing was proposed"
        written = proposal.changes[path].decode().replace(name, "acme")
        assert written == dedent(case.after).lstrip("\n"), f"{proposal.summary}\n{written}"
        assert bool(proposal.doubt) == case.doubted, proposal.doubt
        assert test in self.passing

    def _module(self, title):
        return f"use_{self._names[title]}{'_tests' if self.breaks[title].is_test else ''}"

    def _test_modules(self):
        return [self._module(title) for title, case in self.breaks.items() if case.is_test]

    def _commit(self, folder):
        releases, files, tests = {"1.0": {}, "1.5": {}, "2.0": {}}, {}, []
        for title, case in self.breaks.items():
            name = self._names[title]
            for version, release in zip(releases, (case.old, case.between or case.old, case.new), strict=True):
                modules = {"__init__.py": release} if isinstance(release, str) else {"__init__.py": "", **release}
                releases[version] |= {f"{name}/{path}": _for(name, text) for path, text in modules.items()}
            files[f"{self._module(title)}.py"] = _for(name, case.before)
            if case.user:
                files[f"user_{name}.py"] = case.user.replace("acme", name)
            tests.append(f"def test_{name}():\n    import {f'user_{name}' if case.user else self._module(title)}\n")
        files["test_breaks.py"] = "".join(tests)
        files["conftest.py"] = f"import pytest\n\npytest.register_assert_rewrite(*{self._test_modules()})\n"
        for version, modules in releases.items():
            files |= wheel("acme", version, modules)
        entries = [
            _for(self._names[title], f"- {case.changelog}\n") for title, case in self.breaks.items() if case.changelog
        ]
        files |= sdist("acme", "2.0", {"CHANGELOG.md": b"# 2.0\n\n" + b"".join(entries)})
        commit(folder, files | requirements("acme==1.0"))
        commit(folder, requirements("acme==2.0"), branch="bump")


def _for(name, text):
    return re.sub(rb"\bacme\b", name.encode(), as_bytes(text))
