"""greenbump.toml: what it overrides, and what it says of mistakes."""

import re
import tomllib
from pathlib import Path

import pytest

from config.repository import (
    SETTINGS_PATH,
    Caps,
    Commands,
    RecipeOverrides,
    RepositorySettings,
    SettingsError,
    load_settings,
)
from tests.files import MemoryFiles
from worker.recipe import describe, infer_recipe, settings_hint
from worker.recipe.model import Service
from worker.run import CannotVerify

FILES = {
    "pyproject.toml": '[project]\nname = "shop"\noptional-dependencies = {pg = ["x"]}\n[dependency-groups]\nqa = ["y"]',
    "pins.cfg": "a==1",
    "app/manage.py": "",
    "Makefile": "test:\n\tA=1 pytest unit\nboth:\n\t./prepare\n\tpytest",
}
EVERYTHING = """
[recipe]
python = "3.10.4"
workdir = "app/"
requirements = ["pins.cfg"]
install = true
extras = ["pg"]
groups = ["qa"]
tools = ["freezegun<2"]
variables = { PORT = 80, DEBUG = true, DATABASE_URL = "postgres://me@localhost:6000/x" }
services = ["postgres", "redis"]
setup = ["./prepare"]
test = "python manage.py test"
checkers = ["mypy ."]
"""


def infer(text):
    return infer_recipe(MemoryFiles(FILES), ".", load_settings(text.encode()), ["3.11"])


def test_every_part_can_be_overridden():
    recipe = infer(EVERYTHING)
    assert (recipe.python, recipe.workdir, recipe.runner) == ("3.10", "app", "django")
    assert recipe.services == (Service("postgres", 6000, ("me",), ("x",)), Service("redis", 6379))
    assert (recipe.variables["PORT"], recipe.variables["DEBUG"]) == ("80", "true")
    assert len(describe(recipe)) == 12
    assert all(SETTINGS_PATH in part.origin for part in describe(recipe))


def test_a_part_left_unset_is_still_inferred():
    recipe = infer('[recipe]\nvariables = { B = "2" }')
    assert (recipe.arguments, recipe.variables) == (("unit",), {"A": "1", "B": "2"})


def test_no_services_means_none_even_if_a_variable_names_one():
    assert infer('[recipe]\nservices = []\nvariables = { U = "redis://localhost" }').services == ()


@pytest.mark.parametrize(
    ("line", "runner"),
    [
        ("make test", "pytest"),
        ("make\xa0test", "pytest"),
        ("make both", "command"),
        ("pytest && ./more", "command"),
        ("pytest $X", "command"),
    ],
)
def test_a_test_line_is_run_as_written_unless_it_is_only_a_known_runner(line, runner):
    recipe = infer(f'[recipe]\ntest = "{line}"')
    assert recipe.runner == runner
    assert runner == "pytest" or recipe.arguments == (line,)


@pytest.mark.parametrize("text", ["", EVERYTHING])
def test_the_hint_is_valid_settings_that_give_the_same_recipe(text):
    recipe = infer(text)
    again = infer(settings_hint(recipe))
    parts = ("python", "workdir", "requirement_files", "extras", "groups", "tools", "setup", "runner", "arguments")
    assert [getattr(again, part) for part in parts] == [getattr(recipe, part) for part in parts]


def test_a_project_lies_over_the_repository_and_that_over_the_organisation():
    organisation = b'model = false\n[recipe]\npython = "3.9"\nvariables = { A = "org", B = "org" }'
    own = b'[recipe]\npython = "3.10"\n[projects."./api/"]\nvariables = { B = "api" }'
    settings = load_settings(own, organisation)
    api = settings.overrides_for("api")
    assert (settings.model, api.python, api.variables) == (False, "3.10", {"A": "org", "B": "api"})
    assert settings.overrides_for(".").variables["B"] == "org"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_settings_saved_on_windows_read_the_same(encoding):
    assert load_settings(EVERYTHING.replace("\n", "\r\n").encode(encoding)) == load_settings(EVERYTHING.encode())


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[recipe]\npyhton = '3.11'", "`recipe.pyhton` is not a setting (the nearest is `recipe.python`)"),
        ("python = '3.11'", "`python` is not a setting (the nearest is `recipe.python`)"),
        ("[projects.a]\ntests = 'x'", "`projects.a.tests` is not a setting (the nearest is `projects.a.test`)"),
        ("[recipe]\nsetup = 'make'", "`recipe.setup`: must be a list"),
        ("[recipe]\npython = 3.10", "`recipe.python`: must be a version in quotes"),
        ("[recipe]\nworkdir = '../x'", "`recipe.workdir`: must be a path inside"),
        ("[recipe]\nservices = ['mysql']", "`recipe.services`: Input should be 'postgres' or 'redis'"),
        ("[recipe]\nvariables = {'A B' = 'x'}", "`recipe.variables.A B`: must be named"),
        ("[commands]\napprove = '/retry'", "a word of its own"),
        ("ignore = ['boto*']", "`ignore`: must be a plain name"),
        ("\n[recipe", "line 2"),
        ("#" * 200_000, "over the limit"),
    ],
    ids=range(12),
)
def test_a_mistake_is_named(text, complaint):
    with pytest.raises(SettingsError, match=re.escape(complaint)):
        load_settings((text + "\n").encode())


def test_a_mistake_in_the_organisations_file_is_blamed_on_that_file():
    with pytest.raises(SettingsError, match="organisation's"):
        load_settings(b"model = true", b"modle = true")


@pytest.mark.parametrize(
    "line", ['workdir = "nope"', 'requirements = ["nope"]', 'extras = ["nope"]', 'groups = ["nope"]']
)
def test_a_name_that_the_repository_lacks_is_refused(line):
    with pytest.raises(CannotVerify, match="nope"):
        infer(f"[recipe]\n{line}")


def test_a_second_lock_is_refused_rather_than_ignored():
    files = MemoryFiles(FILES | {"uv.lock": "requires-python = '>=3'", "poetry.lock": "[metadata]"})
    with pytest.raises(CannotVerify, match="more than one lock"):
        infer_recipe(files, ".", load_settings(b'[recipe]\nrequirements = ["uv.lock", "poetry.lock"]'), ["3.11"])


def test_settings_that_apply_to_nothing_are_named_in_the_recipe():
    files = MemoryFiles(FILES | {"greenbump.toml": ""})
    table, file = infer_recipe(files, ".", load_settings(b"[projects.apii]\n[projects.'.']"), ["3.11"]).passed_over
    assert table.startswith('[projects."apii"]') and file.startswith("greenbump.toml")


def test_the_manual_has_every_key_and_its_examples_load():
    manual = (Path(__file__).parents[2] / "docs/settings.md").read_text()
    for table in (RepositorySettings, RecipeOverrides, Commands, Caps):
        assert [key for key in table.model_fields if not re.search(rf"`\[?(\w+\.)?{key}\b", manual)] == []
    for example in re.findall(r"```toml\n(.*?)```", manual, re.S):
        assert load_settings(example.encode()).model_fields_set == tomllib.loads(example).keys()
