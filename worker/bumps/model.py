"""What every reader gives, whatever the file's format."""

import posixpath
import re
from dataclasses import dataclass, field, replace
from functools import lru_cache
from urllib.parse import unquote, urlsplit

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from worker.bumps.markers import all_of, applies, checked
from worker.bumps.paths import folder_of, join

MAIN, BUILD, CONSTRAINT, OVERRIDE = "main", "build", "constraint", "override"
ARCHIVE_SUFFIXES = (".whl", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".zip")
ARCHIVE_NAME = re.compile(r"(?P<name>[A-Za-z][\w.-]*?)-(?P<version>\d[\w.!+]*?)(-[^/]+\.whl|\.tar\.\w+|\.tgz|\.zip)")
VCS_SCHEMES = ("git+", "hg+", "svn+", "bzr+")


def extra(name: str) -> str:
    return f"extra:{canonicalize_name(name)}"


def group(name: str) -> str:
    return f"group:{canonicalize_name(name)}"


@dataclass(frozen=True)
class Dependency:
    name: str  # normalised; empty for a folder, which only its own manifest can name
    specifier: SpecifierSet = field(default_factory=SpecifierSet)
    extras: frozenset[str] = frozenset()
    marker: str = ""
    url: str = ""
    path: str = ""  # a folder or an archive, from the repository's root
    hashes: tuple[str, ...] = ()
    section: str = MAIN  # one of the constants above, or what `extra` or `group` gives
    detail: str = ""  # what else tells two entries apart, such as Poetry's `a || b`, which `specifier` only encloses
    line: int = field(default=0, compare=False)

    @property
    def pin(self) -> str | None:
        exact = (s.version for s in self.specifier if s.operator in ("==", "===") and "*" not in s.version)
        return next(exact, "").removeprefix("v") or None

    @property
    def is_folder(self) -> bool:
        return bool(self.path) and not self.path.endswith(ARCHIVE_SUFFIXES)

    def applies(self, python: str | None) -> bool:
        return applies(self.marker, python, self.section.partition("extra:")[2])

    def only_if(self, marker: str) -> "Dependency":
        return replace(self, marker=all_of(self.marker, marker))


@dataclass(frozen=True)
class Include:
    path: str
    line: int
    section: str = MAIN


@dataclass
class Declarations:
    """One file's content. Readers are cached, so nobody changes this once a reader has returned it."""

    path: str
    dependencies: list[Dependency] = field(default_factory=list)
    includes: list[Include] = field(default_factory=list)
    index: str | None = None
    extra_indexes: list[str] = field(default_factory=list)
    find_links: list[str] = field(default_factory=list)
    no_index: bool = False
    name: str = ""
    version: str = ""
    requires_python: str = ""
    installable: bool = False
    members: list[str] = field(default_factory=list)  # patterns for the folders of its workspace
    not_members: list[str] = field(default_factory=list)
    computed: dict[int, str] = field(default_factory=dict)  # line -> code whose result only running it would tell

    @property
    def folder(self) -> str:
        return folder_of(self.path)


@lru_cache(maxsize=4096)
def exactly(version: str) -> SpecifierSet:
    return SpecifierSet(f"=={version}" if version else "")


def from_pep508(text: str, folder: str, section: str = MAIN, line: int = 0) -> Dependency:
    # Older pip took ranges such as `>=1.0.*`, and uv still does.
    parsed = Requirement(re.sub(r"([<>]=? *[\d.]*\d)\.\*", r"\1", text.strip()))
    extras = frozenset(map(canonicalize_name, parsed.extras))
    marker = checked(str(parsed.marker or ""))
    found = Dependency(canonicalize_name(parsed.name), parsed.specifier, extras, marker, section=section, line=line)
    return located(found, parsed.url, folder) if parsed.url else found


def located(dependency: Dependency, address: str, folder: str) -> Dependency:
    """The dependency as taken from a URL or a path. An archive's file name tells its name and version."""
    if "://" in address and not address.startswith("file:"):
        dependency, place = replace(dependency, url=address), unquote(urlsplit(address).path)
    else:
        place = re.sub(r"^file:(//)?(/?(\$\{PROJECT_ROOT\}|\$\{PWD\})/?)?|^\{root:uri\}/?", "", unquote(address))
        dependency = replace(dependency, path=join(folder, place.partition("#")[0]))
    if not address.startswith(VCS_SCHEMES) and (archive := ARCHIVE_NAME.fullmatch(posixpath.basename(place))):
        name = dependency.name or canonicalize_name(archive["name"])
        return replace(dependency, name=name, specifier=dependency.specifier or exactly(archive["version"]))
    return dependency


def git_url(repository: str, reference: str | None, subdirectory: str | None = None) -> str:
    address = re.sub(r"^(\w+@[\w.-]+):", r"ssh://\1/", repository.removeprefix("git+"))
    return f"git+{address}" + (f"@{reference}" if reference else "") + in_subdirectory(subdirectory)


def in_subdirectory(subdirectory: str | None) -> str:
    return f"#subdirectory={subdirectory}" if subdirectory else ""
