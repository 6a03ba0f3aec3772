"""Asks an installed environment about dotted names. The library's code runs, so this happens in the sandbox."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from worker.cache import Cache
from worker.install import Install
from worker.job import Job
from worker.run import Record

SCRIPT = (files(__package__) / "inside/greenbump_describe.py").read_bytes()
DOTTED = re.compile(r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*", re.ASCII)
NAMES_AT_ONCE = 400
SECONDS = 120


class Parameter(Record):
    name: str
    kind: Literal["POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD", "VAR_POSITIONAL", "KEYWORD_ONLY", "VAR_KEYWORD"]
    required: bool = False
    default: str = ""  # as a literal, where it is one

    @property
    def by_position(self) -> bool:
        return self.kind.startswith("POSITIONAL")

    @property
    def by_keyword(self) -> bool:
        return self.kind in ("POSITIONAL_OR_KEYWORD", "KEYWORD_ONLY")


class Description(Record):
    """False if the name is not there."""

    name: str
    kind: Literal["", "module", "class", "function", "property", "value"] = ""
    error: str = ""
    module: str = ""  # what to import in order to reach it
    in_class: bool = False
    warnings: list[str] = []  # raised by merely naming it
    aliases: list[str] = []
    literal: str = ""
    doc: str = ""
    source: str = ""
    outside: dict[str, list[str]] = {}  # a global of `source` -> its dotted names
    parameters: list[Parameter] | None = None  # without `self`
    members: list[str] = []
    bases: list[str] = []

    def __bool__(self) -> bool:
        return bool(self.kind)

    @property
    def spelled(self) -> str:
        """As `Rename` and `refer` take it."""
        module = self.module if f"{self.name}.".startswith(f"{self.module}.") else self.name.partition(".")[0]
        return f"{module}:{self.name.removeprefix(module).lstrip('.')}"

    def parameter(self, name: str) -> Parameter:
        """One that is not listed counts as optional."""
        listed = (each for each in self.parameters or () if each.name == name)
        return next(listed, None) or Parameter(name=name, kind="VAR_KEYWORD")

    @property
    def keywords(self) -> list[str]:
        return [parameter.name for parameter in self.parameters or () if parameter.by_keyword]

    @property
    def positions(self) -> list[str]:
        return [parameter.name for parameter in self.parameters or () if parameter.by_position]


class Witness:
    def __init__(self, job: Job, install: Install) -> None:
        self.install = install
        self._cache = Cache(job.options.settings, job.options.scope)
        self._known: dict[str, Description] = {}
        self._texts: dict[str, dict[str, str]] = {}

    def __getitem__(self, name: str) -> Description:
        return self.ask([name])[0]

    def ask(self, names: Iterable[str]) -> list[Description]:
        """Starting the interpreter is the cost, so ask for many names at once."""
        names = list(names)
        unknown = sorted({name for name in names if name not in self._known and _may_ask(name)})
        for start in range(0, len(unknown), NAMES_AT_ONCE):
            for line in self._run(unknown[start : start + NAMES_AT_ONCE]).splitlines():
                with suppress(ValidationError):
                    description = Description.model_validate_json(line)
                    self._known[description.name] = description
        return [self._known.setdefault(name, Description(name=name)) for name in names]

    def modules_with(self, package: str, pattern: str, needle: str) -> dict[str, str]:
        """The source of each of a package's modules in which the pattern, which holds `needle`, is found."""
        compiled, texts = re.compile(pattern, re.MULTILINE), self._sources(package)
        found = ((path, text) for path, text in texts.items() if needle in text and compiled.search(text))
        return {module_name(path): text for path, text in sorted(found, reverse=True)}

    def modules_named(self, package: str, last: str) -> list[str]:
        names = dict.fromkeys(map(module_name, self._sources(package)))
        return [name for name in names if name.rpartition(".")[2].strip("_") == last.strip("_")]

    def source_of(self, path: str) -> str:
        """A path from site-packages."""
        return self._sources(self.install.package_of(path) or "").get(path, "")

    def _sources(self, package: str) -> dict[str, str]:
        if package not in self._texts:
            paths = self.install.installed[package].paths if package in self.install.installed else []
            self._texts[package] = _read(self.install.site_packages, paths)
        return self._texts[package]

    def package_of(self, name: str) -> str | None:
        """The distribution that a dotted name lies in."""
        parts = name.split(".")
        prefixes = (".".join(parts[:count]) for count in range(len(parts), 0, -1))
        return next((self._owners[prefix] for prefix in prefixes if prefix in self._owners), None)

    @cached_property
    def _owners(self) -> dict[str, str]:
        return {module: package for package in self.install.packages for module in self.install.import_names(package)}

    def _run(self, names: list[str]) -> str:
        def run() -> str:
            command, script = ["python", "/describe.py"], {"/describe.py": SCRIPT}
            request = json.dumps(names).encode()
            return self.install.run(command, stdin=request, contents=script, source=False, seconds=SECONDS).stdout

        return self._cache.text("descriptions", (SCRIPT, self.install.environment.name, names), run)


def module_name(path: str) -> str:
    return re.sub(r"(/__init__)?\.[^/]*$", "", path).replace("/", ".")


def _may_ask(name: str) -> bool:
    return bool(DOTTED.fullmatch(name)) and "__main__" not in name


def _read(root: Path, paths: list[str]) -> dict[str, str]:
    """A package's own record lists these paths, so it may list what is not its to name."""
    wanted = (path for path in paths if re.fullmatch(r"(\w+/)*\w+\.pyi?", path) and not re.search(r"\btests?/", path))
    return {path: (root / path).read_text("utf-8", errors="replace") for path in wanted if (root / path).is_file()}
