"""How one project installs and tests."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

Runner = Literal["pytest", "unittest", "django", "command"]


@dataclass(frozen=True)
class Service:
    """A server on the sandbox's own loopback. Postgres lets every one of `users` in, with any password."""

    kind: Literal["postgres", "redis"]
    port: int
    users: tuple[str, ...] = ()
    databases: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()  # names besides localhost that must lead to it
    password: str = ""  # Redis only


@dataclass(frozen=True)
class Recipe:
    """Inferred from the base alone. Paths count from the repository's root."""

    project: str
    python: str  # such as "3.11"
    workdir: str = "."
    lock: str | None = None  # a tool-made lock; `requirement_files` are installed beside it
    requirement_files: tuple[str, ...] = ()
    constraint_files: tuple[str, ...] = ()
    install_project: bool = False
    extras: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()  # requirements that CI or tox installs by name
    wanted: tuple[str, ...] = ()  # bumped packages that nothing above pins, taken as each tree declares them
    variables: dict[str, str] = field(default_factory=dict)  # the checkout is at /src
    services: tuple[Service, ...] = ()
    setup: tuple[str, ...] = ()  # shell lines, run in `workdir` before the tests, with no network
    runner: Runner = "pytest"
    # pytest and unittest: their arguments. django: what follows `python`, such as ("manage.py", "test").
    # command: one shell line.
    arguments: tuple[str, ...] = ()
    junit: str | None = None  # where a command writes JUnit XML, from `workdir`
    checkers: tuple[str, ...] = ()  # shell lines: the repository's own type checker and linter
    passed_over: tuple[str, ...] = ()  # what settings or CI ask for that we could not read or provide
    origins: dict[str, str] = field(default_factory=dict)  # field name -> where its value came from

    def with_parts(self, origin: str, **parts: Any) -> "Recipe":
        """This recipe with other parts, which came from `origin`. With no origin, they keep the one they had."""
        return replace(self, **parts, origins=self.origins | (dict.fromkeys(parts, origin) if origin else {}))

    def with_variables(self, origin: str, variables: dict[str, str]) -> "Recipe":
        """As `with_parts`, for variables to which `origin` only added."""
        earlier = self.origins.get("variables") if self.variables else None
        return self.with_parts(f"{earlier}, {origin}" if earlier else origin, variables=variables)


@dataclass(frozen=True)
class InstallPlan:
    """What one tree asks to have installed under a recipe."""

    requirements: tuple[str, ...]  # PEP 508, markers allowed; git and URL ones as `name @ address`
    constraints: tuple[str, ...] = ()
    locked: bool = False  # the requirements are a lock's whole answer: install them as they are
    hashes: dict[str, tuple[str, ...]] = field(default_factory=dict)  # package -> allowed "sha256:..."
    # Folders to install as editable, the project's own among them. Unless `locked`, what their built metadata
    # requires is installed too, with the extras given here.
    local: dict[str, tuple[str, ...]] = field(default_factory=dict)
    index: str | None = None  # replaces the default index
    no_index: bool = False  # the requirements may come from `find_links` only
    extra_indexes: tuple[str, ...] = ()
    find_links: tuple[str, ...] = ()  # addresses, or folders of the repository that hold wheels and sdists
    archives: tuple[str, ...] = ()  # wheels and sdists of the repository that are required by path
