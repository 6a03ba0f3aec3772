"""Asks an installed environment about dotted names. The library's code runs, so this happens in the sandbox."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property, lru_cache
from importlib.resources import files
from typing import Literal

from pydantic import ValidationError

from worker.cache import Cache
from worker.install import Install
from worker.install.package import Package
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
    takes_instance: bool = False  # a method that is neither static nor the class's
    warnings: list[str] = []  # raised by merely naming it
    aliases: list[str] = []
    literal: str = ""
    doc: str = ""
    source: str = ""
    outside: dict[str, list[str]] = {}  # a global of `source` -> its dotted names
    parameters: list[Parameter] | None = None  # without `self`
    members: list[str] = []
    exported: list[str] = []  # what `import *` takes from a module
    bases: list[str] = []

    def __bool__(self) -> bool:
        return bool(self.kind)

    @property
    def last(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def spelled(self) -> str:
        """As `Rename` and `refer` take it."""
        module = self.module if f"{self.name}.".startswith(f"{self.module}.") else self.name.partition(".")[0]
        return f"{module}:{self.name.removeprefix(module).lstrip('.')}"

    def parameter(self, name: str) -> Parameter:
        """One that is not listed counts as optional."""
        listed = (each for each in self.parameters or () if each.name == name)
        return next(listed, None) or Parameter(name=name, kind="VAR_KEYWORD")

    def reads_keyword(self, name: str) -> bool:
        """By a parameter of that name, or from its `**` as far as its source and docstring show."""
        is_named = re.search(rf"""['"]{name}['"]|\b{name} ?[:=]""", self.source + self.doc)
        return name in self.keywords or (self.takes_any_keyword and bool(is_named))

    @property
    def takes_any_keyword(self) -> bool:
        return self.parameters is None or any(each.kind == "VAR_KEYWORD" for each in self.parameters)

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
        return source_texts(self.install.installed[package]) if package in self.install.installed else {}

    def package_of(self, name: str) -> str | None:
        """The distribution that a dotted name lies in."""
        parts = name.split(".")
        prefixes = (".".join(parts[:count]) for count in range(len(parts), 0, -1))
        return next((self._owners[prefix] for prefix in prefixes if prefix in self._owners), None)

    @cached_property
    def _owners(self) -> dict[str, str]:
        return {module: package for package in self.install.packages for module in self.install.import_names(package)}

    def _run(self, names: list[str]) -> str:
        key = (SCRIPT, self.install.environment.name, names)
        if (known := self._cache.get("descriptions", key)) is not None:
            return known
        command, script, request = ["python", "/describe.py"], {"/describe.py": SCRIPT}, json.dumps(names).encode()
        result = self.install.run(command, stdin=request, contents=script, source=False, seconds=SECONDS)
        if result.ok:  # half an answer would be taken for names that are missing, in every later run too
            self._cache.text("descriptions", key, lambda: result.stdout)
        return result.stdout


def module_name(path: str) -> str:
    return re.sub(r"(/__init__)?\.[^/]*$", "", path).replace("/", ".")


def _may_ask(name: str) -> bool:
    return bool(DOTTED.fullmatch(name)) and "__main__" not in name


@lru_cache(maxsize=16)
def source_texts(package: Package) -> dict[str, str]:
    """By path, without its tests. Its own record lists the paths, so it may list what is not its to name."""
    own = (path for path in package.paths if re.fullmatch(r"(\w+/)*\w+\.pyi?", path))
    wanted = {path: package.site_packages / path for path in own if not re.search(r"\btests?/", path)}
    return {path: file.read_text("utf-8", errors="replace") for path, file in wanted.items() if file.is_file()}
