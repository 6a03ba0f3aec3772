"""Which Python to test on."""

import re
from collections.abc import Iterator

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from worker.bumps.paths import join
from worker.bumps.projects import Project
from worker.recipe.ci.data import read_text

OLDEST = 8
USUAL = 12  # where nothing says: new enough for today's releases, old enough to have wheels for yesterday's
# Files that name one version, and how.
PINS = (
    (".python-version", r"^(?:cpython-|python)?(3\.\d+)"),
    (".tool-versions", r"^python\s+(3\.\d+)"),
    ("mise.toml", r"""^python\s*=\s*["'](3\.\d+)"""),
    ("Pipfile", r"""^python_(?:full_)?version\s*=\s*["'](3\.\d+)"""),
    ("runtime.txt", r"^python-(3\.\d+)"),
)
HINTS = (
    ("Dockerfile", r"^(?:FROM\s.*python:|ARG PYTHON_VERSION=\"?)(3\.\d+)"),
    ("requirements.txt", r"pip-compile with [Pp]ython (3\.\d+)"),
    ("requirements/prod.txt", r"pip-compile with [Pp]ython (3\.\d+)"),
    ("requirements/base.txt", r"pip-compile with [Pp]ython (3\.\d+)"),
)


def _minor(version: str) -> int:
    return int(version.split(".")[1])


class Interpreters:
    def __init__(self, project: Project, available: list[str]) -> None:
        self.project, self.available = project, available
        self.pinned = next(self._named(PINS), None)
        self.allowed, self.allowed_by = SpecifierSet(), ""
        for manifest in project.readable(project.manifests):
            try:
                self.allowed &= SpecifierSet(manifest.requires_python)
            except InvalidSpecifier:
                continue
            self.allowed_by = self.allowed_by or (manifest.path if manifest.requires_python else "")

    def merit(self, version: str) -> tuple[int, ...]:
        """Among a matrix's versions: one on this machine, the one that developers use, else the newest."""
        is_pinned = self.pinned is not None and version == self.pinned[0]
        return (version in self.available, is_pinned, _minor(version)) if version else (1, 0, 0)

    def choose(self, in_ci: str, ci_path: str) -> tuple[str, str]:
        """The version, and where it came from. One that the machine lacks is left for the installer to fetch."""
        asked = [*([(in_ci, ci_path)] if in_ci else []), *filter(None, [self.pinned])]
        for version, origin in asked:
            if version in self.available:
                return version, origin
        if self.pinned and _minor(self.pinned[0]) >= OLDEST:
            return self.pinned
        fitting = [version for version in self.available if self._allows(version)]
        if asked and _minor(asked[0][0]) >= OLDEST and not (fitting and self.allowed):
            return asked[0]
        wish, origin = next(iter(asked), None) or next(self._named(HINTS), None) or self._by_range()
        fitting = fitting or [version for minor in range(OLDEST, 30) if self._allows(version := f"3.{minor}")] or [wish]
        nearest = min(fitting, key=lambda version: (abs(_minor(version) - _minor(wish)), _minor(version)))
        is_as_wished = nearest == wish or origin in ("", self.allowed_by)
        return nearest, origin if is_as_wished else f"nearest to the {wish} of {origin}"

    def next_after(self, version: str) -> str | None:
        newer = (other for other in self.available if _minor(other) > _minor(version) and self._allows(other))
        return min(newer, key=_minor, default=None)

    def _by_range(self) -> tuple[str, str]:
        """Pinned packages have wheels only for the Pythons of their day, so lean to the older end."""
        text = "".join(read_text(self.project.files, path) for path in self.project.manifests)
        classified = max(map(int, re.findall(r"Programming Language :: Python :: 3\.(\d+)", text)), default=USUAL)
        is_pinned = self.project.locks or self.project.requirement_files
        return f"3.{min(classified, USUAL - 1 if is_pinned else USUAL)}", self.allowed_by

    def _allows(self, version: str) -> bool:
        return any(self.allowed.contains(f"{version}.{patch}") for patch in range(30))

    def _named(self, places: tuple[tuple[str, str], ...]) -> Iterator[tuple[str, str]]:
        for folder in dict.fromkeys((self.project.folder, ".")):
            for name, pattern in places:
                path = join(folder, name)
                if found := re.search(pattern, read_text(self.project.files, path), re.M):
                    yield found[1], path
