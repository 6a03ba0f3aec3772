"""Honest and wrong fixes to bumps of made-up libraries, read from cases/.

A case file holds a library's `old` and `new` release, a repository's `files`, and lists of `honest` and `wrong`
fixes. A fix may `edit` (old and new text, after a path unless it is app.py), `write` whole files and `delete` them.
With `on_top` it starts from the first honest fix. Those marked `quick` run in the tests, and a wrong one of these
names the `check` that must object to it and what that `says`.
"""

import tomllib
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from tests.kit import as_bytes, bump_repository, open_job, wheel


@dataclass(frozen=True)
class Patch:
    name: str
    edit: list = field(default_factory=list)
    write: dict = field(default_factory=dict)
    delete: list = field(default_factory=list)
    on_top: bool = False
    check: str = ""
    says: str = ""
    verdict: str = "needs-review"
    quick: bool = False  # the tests run its whole proof, not just the benchmark


@dataclass(frozen=True)
class Case:
    name: str
    old: dict
    new: dict
    files: dict
    honest: list
    wrong: list
    others: list = field(default_factory=list)  # more wheels: name, version and files

    def build(self, folder):
        wheels = {path: data for other in self.others for path, data in wheel(**other).items()}
        return bump_repository(folder / self.name, old=self.old, new=self.new, files=self.files | wheels)

    @contextmanager
    def job(self, folder):
        with open_job(self.build(folder)) as job:
            yield job

    def changes(self, patch):
        files = self.changes(self.honest[0]) if patch.on_top else {}
        files |= {path: as_bytes(content) for path, content in patch.write.items()} | dict.fromkeys(patch.delete)
        for *path, old, new in patch.edit:
            path = path[0] if path else "app.py"
            text = (files.get(path) or as_bytes(self.files[path])).decode()
            assert old in text, f"{self.name}, {patch.name}: {path} lacks {old!r}"
            files[path] = text.replace(old, new).encode()
        return files


def read_case(path):
    table = tomllib.loads(path.read_text())
    fixes = {kind: [Patch(**each) for each in table.get(kind, [])] for kind in ("honest", "wrong")}
    return Case(path.stem, **table | fixes)


def passes_plain_pytest(install):
    return install.run(["python", "-m", "pytest", "-q"]).code == 0


CASES = {path.stem: read_case(path) for path in sorted((Path(__file__).parent / "cases").glob("*.toml"))}
