"""Turns requirements into packages. Exact pins are taken as they are; uv chooses only what they leave open."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import date
from functools import partial
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

import sandbox
from worker.install.errors import Conflict, InstallError
from worker.install.fetcher import Fetcher
from worker.install.origins import Origins, run_fetch
from worker.install.package import Package
from worker.install.store import NeedsBuild, PackageStore, uv_error

FETCHES_AT_ONCE = 6
MAX_BUILD_DEPTH = 4
Packages = dict[str, Package]


@dataclass(frozen=True)
class Choices:
    """How to choose where the requirements leave room."""

    as_of: str | None = None  # ignore releases uploaded after this time
    preferred: Mapping[str, str] = field(default_factory=dict)


@dataclass
class Needs:
    """Which of a set of packages are needed, what it still lacks, and where it contradicts itself."""

    reached: set[str] = field(default_factory=set)
    missing: list[Requirement] = field(default_factory=list)
    conflicts: dict[tuple[str, str], str] = field(default_factory=dict)  # by who asks, and for what


class Resolver:
    def __init__(self, store: PackageStore, origins: Origins, choices: Choices, depth: int = 0) -> None:
        self.store = store
        self.origins = origins
        self.choices = choices
        self.depth = depth
        self.fetcher = Fetcher(store, origins, self.build_environment)

    def parse(self, lines: Iterable[str]) -> list[Requirement]:
        """The requirements that apply to this Python."""
        try:
            parsed = [Requirement(line) for line in lines]
        except InvalidRequirement as error:
            raise InstallError(f"Cannot read a requirement: {error}") from error
        markers = self.store.python.markers | {"extra": ""}
        return [item for item in parsed if not item.marker or item.marker.evaluate(markers)]

    def fetch_exact(self, requirements: Iterable[Requirement], have: Mapping[str, Package]) -> Packages:
        """The packages that requirements pin to one version or address."""
        fetches: dict[str, Callable[[], Package]] = {}
        for requirement in requirements:
            name = canonicalize_name(requirement.name)
            if name in have:
                continue
            if requirement.url:
                fetches[name] = partial(self.fetcher.address, requirement.url)
            elif version := _exact_version(requirement):
                fetches.setdefault(name, partial(self.fetcher.release, name, version))
        with ThreadPoolExecutor(FETCHES_AT_ONCE) as pool:
            return dict(zip(fetches, pool.map(lambda fetch: fetch(), fetches.values()), strict=True))

    def complete(self, packages: Packages, wanted: Sequence[Requirement], constraints: Sequence[str] = ()) -> Packages:
        """`packages`, with whatever else `wanted` needs."""
        packages = dict(packages)
        while missing := unmet(packages, wanted).missing:
            by_address = [requirement for requirement in missing if requirement.url]
            found = self.fetch_exact(by_address or self._resolve(missing, packages, constraints), packages)
            if not found:
                raise InstallError(f"Could not find {missing[0]}.")
            packages |= found
        return packages

    def build_environment(self, lines: Sequence[str]) -> Path:
        if self.depth == MAX_BUILD_DEPTH:
            raise InstallError(f"Build requirements go round in a circle at {', '.join(lines)}.")
        # A shared package must not be built with tools that one repository supplied.
        origins = Origins() if self.origins.is_public else replace(self.origins, hashes={})
        inner = Resolver(self.store, origins, Choices(), self.depth + 1)
        return self.store.environment(inner.complete({}, inner.parse(lines)).values())

    def _resolve(self, missing: Sequence[Requirement], have: Packages, constraints: Sequence[str]) -> list[Requirement]:
        lines = sorted({str(requirement) for requirement in missing})
        pins = sorted([*constraints, *(f"{name}=={package.version}" for name, package in have.items())])
        local = [archive.identity for archive in self.origins.vendored], sorted(p.entry.name for p in have.values())
        key = (lines, pins, local, self.origins.addresses, self.store.python, self.choices, date.today())
        is_anyones = self.origins.is_public and not have and not self.origins.vendored
        cache = self.store.shared if is_anyones else self.store.own
        answer = cache.text("resolutions", key, lambda: self._ask_uv(lines, pins, have))
        return self.parse(answer.splitlines())

    def _ask_uv(self, lines: Sequence[str], pins: Sequence[str], have: Packages) -> str:
        """uv may not build here, so each release that has no wheel is built offline and offered to it as one."""
        wheels = [archive.path for archive in self.origins.vendored if archive.is_wheel]
        wheels += filter(None, (package.wheel for package in have.values()))
        # What a repository vendors comes before an index's package of the same name, which may be a stranger's.
        if self.origins.vendored and (result := self._compile(lines, pins, wheels, " --no-index")).ok:
            return result.stdout
        while not (result := self._compile(lines, pins, wheels)).ok:
            error = uv_error("The requirements cannot be resolved.", "uv pip compile", result)
            wheel = self._build_wanted(result.stderr, [*lines, *pins]) if isinstance(error, NeedsBuild) else None
            if not wheel or wheel in wheels:
                raise error
            wheels.append(wheel)
        return result.stdout

    def _compile(
        self, lines: Sequence[str], pins: Sequence[str], wheels: Sequence[Path], more: str = ""
    ) -> sandbox.Result:
        flags = "--no-config --no-build --no-header --no-annotate -c /tmp/pins.txt -o /tmp/preferred.txt" + more
        flags += " --find-links /wheels" if wheels else ""
        variables = self.origins.uv_variables | {
            "PREFERRED": "\n".join(f"{name}=={version}" for name, version in self.choices.preferred.items()),
            "PINS": "\n".join(pins),
            "UV_CACHE_DIR": "/cache",
        }
        variables |= {"UV_EXCLUDE_NEWER": self.choices.as_of} if self.choices.as_of else {}
        script = f'echo "$PINS" >pins.txt && echo "$PREFERRED" >preferred.txt && exec uv pip compile - {flags}'
        cache = self.store.shared if self.origins.is_public else self.store.own
        return run_fetch(
            self.store.settings,
            self.store.python,
            ["sh", "-c", script],
            read_only={f"/wheels/{wheel.name}": wheel for wheel in wheels},
            writable={"/cache": cache.entry("uv", date.today().month, sandbox.hand_over)},
            variables=variables,
            stdin="\n".join(lines).encode(),
        )

    def _build_wanted(self, complaint: str, lines: Sequence[str]) -> Path | None:
        """Builds the newest allowed release of the package that uv says has no wheel."""
        said = " ".join(complaint.split())
        named = re.search(r"Wheels are required for `([\w.-]+)`|([\w.-]+)[=<>]\S+ has no (?:usable )?wheels", said)
        if not named:
            return None
        name = canonicalize_name(named[1] or named[2])
        asked = re.findall(rf"depends? on {re.escape(name)}([<>=!~]\S*\w)", said)[:1]
        asked += [str(item.specifier) for item in self.parse(lines) if canonicalize_name(item.name) == name]
        releases = self.fetcher.releases(name, self.choices.as_of)
        allowed = list(SpecifierSet(",".join(filter(None, asked))).filter(releases))
        return self.fetcher.release(name, str(allowed[-1])).wheel if allowed else None


def unmet(packages: Mapping[str, Package], wanted: Iterable[Requirement]) -> Needs:
    needs = Needs()
    pending = [("the project", requirement) for requirement in wanted]
    seen: set[tuple[str, str]] = set()
    while pending:
        asker, requirement = pending.pop()
        name = canonicalize_name(requirement.name)
        if not (package := packages.get(name)):
            needs.missing.append(requirement)
            continue
        needs.reached.add(name)
        if not requirement.specifier.contains(package.version, prereleases=True):
            who = f"{asker} {packages[asker].version}" if asker in packages else asker
            needs.conflicts[asker, name] = f"{who} requires {name}{requirement.specifier}, not {package.version}"
        if floor := package.newer_python_needed:
            needs.conflicts["python", name] = f"{name} {package.version} requires Python>={floor}"
        for extra in {"", *requirement.extras}:
            if (name, extra) not in seen:
                seen.add((name, extra))
                pending += [(name, needed) for needed in package.requires(extra)]
    return needs


def conflict(conflicts: Iterable[str]) -> Conflict:
    return Conflict(f"The requirements conflict: {'; '.join(sorted(conflicts))}.")


def _exact_version(requirement: Requirement) -> str | None:
    exact = (
        item.version for item in requirement.specifier if item.operator in ("==", "===") and "*" not in item.version
    )
    return next(exact, None)
