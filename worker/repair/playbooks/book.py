"""A playbook file, as docs/playbooks.md describes it."""

import re
import tomllib
from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal, Self

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from worker.repair.playbooks.notation import Rewrite, parse_rewrites
from worker.run import CannotVerify

Release = Annotated[str, AfterValidator(lambda text: str(Version(text)))]
Releases = Annotated[str, AfterValidator(lambda text: str(SpecifierSet(text)))]
PackageName = Annotated[str, AfterValidator(lambda name: canonicalize_name(name, validate=True))]
DottedName = Annotated[str, Field(pattern=r"^\w+([.:]\w+)*:?$")]


class Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Change(Entry):
    """One thing that a release changed."""

    says: str
    breaks: Release | None = None  # the first release in which the old way fails or acts differently
    deprecated: Release | None = None  # the first in which it works but is on its way out
    only: Releases = ""  # the new releases that this is right for
    legacy: re.Pattern[str] | None = None  # finds the old way in a line

    @model_validator(mode="after")
    def _names_a_release(self) -> Self:
        if not self.breaks and not self.deprecated:
            raise ValueError("give `breaks` or `deprecated`")
        return self

    def bears_on(self, old: Version, new: Version) -> bool:
        return self.is_broken_by(old, new) or self.is_deprecated_in(new)

    def is_broken_by(self, old: Version, new: Version) -> bool:
        return self._suits(new) and bool(self.breaks and old < Version(self.breaks) <= new)

    def is_deprecated_in(self, new: Version) -> bool:
        still_works = not self.breaks or new < Version(self.breaks)
        return self._suits(new) and still_works and bool(self.deprecated and Version(self.deprecated) <= new)

    def _suits(self, new: Version) -> bool:
        return SpecifierSet(self.only).contains(new, prereleases=True)


class Signature(Entry):
    of: str  # a kind, which a function's decorator or the method that it overrides must be of
    add: str  # a parameter, as it is written


class Gather(Entry):
    """Moves keyword arguments into one dict."""

    of: str  # a kind of callable
    into: str  # the keyword that takes the dict
    only: str = ""  # a kind that lists the keywords to move
    but: str = ""  # or one that lists those to leave


class Codemod(Entry):
    tool: Literal["ruff", "django-upgrade"]
    select: str
    words: tuple[str, ...] = Field(min_length=1)  # only code that holds one of these is handed over or changed


class Rule(Change):
    cite: str
    example: str
    example_path: Annotated[str, Field(pattern=r"^[\w/]+\.py$")] = "example.py"  # some codemods go by it
    reach: Literal["everywhere", "on-symptom", "failing-lines"] = "everywhere"
    symptom: re.Pattern[str] | None = None  # finds this change in an error
    where: re.Pattern[str] | None = None  # only a file in which this is found may change
    unless: re.Pattern[str] | None = None  # a file in which this is found is left alone
    by_convention: bool = False  # the library finds this code by its name, so it need import nothing
    doubt: str = ""
    equivalents: tuple[tuple[str, str], ...] = ()  # settings that mean the same, old then new, for the proof
    adds: PackageName | None = None
    names: dict[DottedName, DottedName] = {}
    in_strings: bool = False
    rewrite: str = ""
    inside: str = ""  # a kind of class, to whose body `rewrite` keeps
    signature: Signature | None = None
    gather: Gather | None = None
    codemod: Codemod | None = None
    transform: Annotated[str, Field(pattern=r"^\w+\.\w+$")] | None = None

    @cached_property
    def rewrites(self) -> list[Rewrite]:
        return parse_rewrites(self.rewrite)

    @property
    def named_kinds(self) -> set[str]:
        gathered = [self.gather.of, self.gather.only, self.gather.but] if self.gather else []
        return {self.inside, self.signature.of if self.signature else "", *gathered} - {""}

    @property
    def transformer(self) -> Callable[..., None] | None:
        module, _, function = (self.transform or "").partition(".")
        name = f"{__package__}.transforms.{module}"
        return getattr(import_module(name), function, None) if module and find_spec(name) else None

    @model_validator(mode="after")
    def _can_act(self) -> Self:
        if not (self.names or self.rewrite or self.signature or self.gather or self.codemod or self.transform):
            raise ValueError("give `names`, `rewrite`, `signature`, `gather`, `codemod` or `transform`")
        if self.reach != "everywhere" and not self.symptom:
            raise ValueError("this `reach` needs a `symptom`")
        return self

    def admits(self, text: str) -> bool:
        return not (self.unless and self.unless.search(text)) and bool(not self.where or self.where.search(text))

    def example_side(self, mark: Literal["-", "+"]) -> str:
        """The example before the rule, with "-", or after it, with "+"."""
        return "".join(f"{line[1:]}\n" for line in self.example.splitlines() if line[:1] in (mark, " ", ""))


class Playbook(Entry):
    package: PackageName
    sources: tuple[str, ...] = Field(min_length=1)
    imports: tuple[DottedName, ...] = ()  # its import names, where they are not the package's
    shims: tuple[DottedName, ...] = ()
    companions: tuple[PackageName, ...] = ()  # that a fix may add, besides those that the rules add
    kinds: dict[str, tuple[str, ...]] = {}
    releases: dict[Release, tuple[str, ...]] = {}  # that the examples run on, each with what else to install
    python: str = "3.11"  # that they run on
    given: str = ""  # the module `given`, which the examples may import
    rules: tuple[Rule, ...] = Field((), alias="rule")
    by_hand: tuple[Change, ...] = ()  # changes that no rule can mend

    @property
    def import_names(self) -> tuple[str, ...]:
        return self.imports or (self.package.replace("-", "_"),)

    def is_crossed(self, old: Version, new: Version) -> bool:
        marks = [mark for each in (*self.rules, *self.by_hand) for mark in (each.breaks, each.deprecated) if mark]
        return any(old < Version(mark) <= new for mark in marks)

    def address(self, rule: Rule) -> str:
        return self.sources[0] + rule.cite if rule.cite.startswith("#") else rule.cite


def read_playbook(path: Path) -> Playbook:
    """Rewrites are parsed on first use; `check_rewrites` does it now."""
    try:
        return Playbook.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        first = error.errors()[0]
        place = " ".join(str(part + 1) if isinstance(part, int) else part for part in first["loc"])
        raise _invalid(path, f"{place}: {first['msg']}") from error
    except (ValueError, OSError) as error:
        raise _invalid(path, str(error)) from error


def check_rewrites(path: Path, book: Playbook) -> None:
    for number, rule in enumerate(book.rules, 1):
        try:
            parse_rewrites(rule.rewrite)
        except ValueError as error:
            raise _invalid(path, f"rule {number}: {error}") from error
        if unknown := rule.named_kinds - book.kinds.keys():
            raise _invalid(path, f"rule {number}: `kinds` has no `{min(unknown)}`")
        if rule.transform and not rule.transformer:
            raise _invalid(path, f"rule {number}: there is no transform `{rule.transform}`")


def _invalid(path: Path, problem: str) -> CannotVerify:
    return CannotVerify(f"The operator must mend the playbook `{path.name}`: {problem}.")
