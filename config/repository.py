"""A repository's `.github/greenbump.toml`, laid over its organisation's defaults."""

import difflib
import json
import posixpath
import re
import tomllib
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

SETTINGS_PATH = ".github/greenbump.toml"
MAX_SETTINGS_BYTES = 100_000
# Pydantic's complaints, in TOML's words.
SHAPES = {
    "model_type": "must be a table",
    "dict_type": "must be a table",
    "list_type": 'must be a list, such as ["one", "two"]',
    "string_type": "must be text in quotes",
    "bool_parsing": "must be true or false",
}


class SettingsError(ValueError):
    """The message names the file, and the key or line."""


def _python(value: object) -> str:
    # Unquoted, TOML reads 3.10 as the number 3.1.
    if not isinstance(value, str) or not (version := re.fullmatch(r"(3\.[0-9]{1,2})(\.[0-9]+)?", value.strip())):
        raise ValueError('must be a version in quotes, such as "3.12"')
    return version[1]


def _path(value: str) -> str:
    path = posixpath.normpath(value.strip().replace("\\", "/"))
    if path.startswith("/") or path.split("/")[0] == "..":
        raise ValueError("must be a path inside the repository, counted from its root")
    return path


def _text(value: object) -> object:
    return json.dumps(value) if isinstance(value, int) else value


def _requirement(value: str) -> str:
    from packaging.requirements import Requirement

    return str(Requirement(value))


def _matching(pattern: str, complaint: str) -> AfterValidator:
    def check(value: str) -> str:
        value = value.replace("\xa0", " ").strip()  # text copied from a web page may hold spaces that no shell knows
        if not re.fullmatch(pattern, value, re.ASCII):
            raise ValueError(complaint)
        return value

    return AfterValidator(check)


RepositoryPath = Annotated[str, AfterValidator(_path)]
Name = Annotated[str, _matching(r"[\w.-]+", "must be a plain name, with no version or pattern")]
ShellLine = Annotated[str, _matching(r"[^\0]+", "must be a command")]
VariableName = Annotated[str, _matching(r"[A-Za-z_]\w*", "must be named with letters, digits and underscores")]
VariableValue = Annotated[str, BeforeValidator(_text), Field(pattern=r"^[^\x00]*$")]
CommandWord = Annotated[str, _matching(r"/[\w-]+( [\w-]+)?", 'must begin with a slash, such as "/ship"')]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class RecipeOverrides(Section):
    """A part left unset is inferred."""

    python: Annotated[str, BeforeValidator(_python)] | None = None
    workdir: RepositoryPath | None = None
    requirements: list[RepositoryPath] | None = None
    install: bool | None = None
    extras: list[Name] | None = None
    groups: list[Name] | None = None
    tools: list[Annotated[str, AfterValidator(_requirement)]] | None = None
    variables: dict[VariableName, VariableValue] = {}
    services: list[Literal["postgres", "redis"]] | None = None
    setup: list[ShellLine] | None = None
    test: ShellLine | None = None
    junit: RepositoryPath | None = None
    checkers: list[ShellLine] | None = None


class Commands(Section):
    approve: CommandWord = "/approve"
    retry: CommandWord = "/retry"
    accept: CommandWord = "/accept"

    @model_validator(mode="after")
    def _differ(self) -> Self:
        if len({self.approve.lower(), self.retry.lower(), self.accept.lower()}) < 3:
            raise ValueError("must give each command a word of its own")
        return self


class Caps(Section):
    """A repository can lower the operator's caps on the model, never raise them."""

    turns: int | None = Field(default=None, ge=0)
    tokens: int | None = Field(default=None, ge=0)
    seconds: int | None = Field(default=None, ge=0)
    dollars: float | None = Field(default=None, ge=0)


class RepositorySettings(Section):
    ignore: list[Name] = []
    model: bool = True
    commands: Commands = Field(default_factory=Commands)
    caps: Caps = Field(default_factory=Caps)
    recipe: RecipeOverrides = Field(default_factory=RecipeOverrides)
    projects: dict[RepositoryPath, RecipeOverrides] = {}

    def overrides_for(self, project: str) -> RecipeOverrides:
        if project not in self.projects:
            return self.recipe
        shared, own = (table.model_dump(exclude_unset=True) for table in (self.recipe, self.projects[project]))
        return RecipeOverrides.model_validate(_overlay(shared, own))


def load_settings(own: bytes | None, organisation: bytes | None = None) -> RepositorySettings:
    merged: dict[str, Any] = {}
    for name, content in ((f"the organisation's {SETTINGS_PATH}", organisation or b""), (SETTINGS_PATH, own or b"")):
        if len(content) > MAX_SETTINGS_BYTES:
            raise SettingsError(f"Cannot read {name}: it is over the limit of {MAX_SETTINGS_BYTES:,} bytes.")
        try:
            table = tomllib.loads(content.decode(json.detect_encoding(content)))
        except (ValueError, RecursionError) as error:
            raise SettingsError(f"Cannot read {name}: {error}.") from error
        try:
            merged = _overlay(merged, table)
            settings = RepositorySettings.model_validate(merged)
        except ValidationError as error:
            raise SettingsError(
                f"In {name}, {'; '.join(_complaint(dict(fault)) for fault in error.errors())}."
            ) from error
    return settings


def _complaint(fault: dict[str, Any]) -> str:
    *parents, last = [part for part in fault["loc"] if isinstance(part, str) and part != "[key]"]
    key = ".".join([*parents, last])
    if fault["type"] == "value_error":
        return f"`{key}`: {str(fault['ctx']['error']).splitlines()[0]}"
    if fault["type"] != "extra_forbidden":
        return f"`{key}`: {SHAPES.get(fault['type'], fault['msg'])}"
    tables: dict[str, type[Section]] = {
        "": RepositorySettings,
        f"{'.'.join(parents)}." if parents[:1] == ["projects"] else "recipe.": RecipeOverrides,
        "commands.": Commands,
        "caps.": Caps,
    }
    known = {name: prefix + name for prefix, table in tables.items() for name in table.model_fields}
    guess = difflib.get_close_matches(last.lower(), known, n=1)
    return f"`{key}` is not a setting" + (f" (the nearest is `{known[guess[0]]}`)" if guess else "")


def _overlay(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    tables = (key for key, value in over.items() if isinstance(value, dict) and isinstance(under.get(key), dict))
    return under | over | {key: _overlay(under[key], over[key]) for key in tables}
