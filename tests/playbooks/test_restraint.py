"""Code that a playbook must leave alone, or must change only so far."""

from textwrap import dedent

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from worker.repair.playbooks.book import read_playbook
from worker.repair.playbooks.examples import Texts, rewritten
from worker.repair.playbooks.library import BUILT_IN
from worker.repair.playbooks.rules import Codebase


def through(name, words, source):
    book = read_playbook(BUILT_IN / f"{name}.toml")
    rule = next(rule for rule in book.rules if words in rule.says)
    return rewritten(book, rule, dedent(source).encode()).decode()


LEFT_ALONE = {
    "a setup that unittest never called": (
        "pytest",
        "Methods named `setup`",
        """
        import unittest
        class TestStock(unittest.TestCase):
            def setup(self): ...
            def test_count(self): ...
        """,
    ),
    "a hook that rebinds its path": (
        "pytest",
        "Hooks are given",
        """
        def pytest_collect_file(parent, path):
            path = path.realpath()
        """,
    ),
    "a place beside another extension's processor": (
        "markdown",
        "A registry",
        """
        import markdown
        markdown.Markdown().inlinePatterns.add("mark", None, "<theirs")
        """,
    ),
    "a model's own method": (
        "pydantic",
        "methods now start",
        """
        from pydantic import BaseModel
        class User(BaseModel):
            def dict(self): return {}
        User().dict(), User.parse_obj
        """,
    ),
    "a dataclass's optional field": (
        "pydantic",
        "may be `None`",
        """
        import dataclasses, pydantic
        @dataclasses.dataclass
        class User:
            name: str | None
        """,
    ),
    "a list called df": ("pandas", "from frames and series", "import pandas\ndf = []\ndf.append({})\n"),
    "code for either release": (
        "numpy",
        "`np.NaN`",
        "import numpy as np\ngap = np.NaN if np.__version__ < '2' else np.nan\n",
    ),
    "a plain dict in a reply": (
        "openai",
        "Replies are now objects",
        "import json, openai\njson.loads(openai.ChatCompletion.create().choices[0].message.content)['name']\n",
    ),
    "a driver's connection": (
        "sqlalchemy",
        "only in `text()`",
        "import sqlite3, sqlalchemy\nconnection = sqlite3.connect('a')\nconnection.execute('SELECT 1')\n",
    ),
    "a result that outlives its statement": (
        "sqlalchemy",
        "An engine no longer",
        "from given import engine\ndef rows(query):\n    return engine.execute(query)\n",
    ),
    "a value that may be the marker for none": (
        "anthropic",
        "`temperature`",
        "import anthropic\nanthropic.Anthropic().messages.create(temperature=anthropic.NOT_GIVEN)\n",
    ),
    "a field's own keyword": (
        "marshmallow",
        "`metadata`",
        """
        from marshmallow import fields
        class Money(fields.Field):
            def __init__(self, currency): ...
        Money(currency="EUR")
        """,
    ),
}


@pytest.mark.parametrize("case", LEFT_ALONE)
def test_it_leaves_alone(case):
    name, words, source = LEFT_ALONE[case]
    assert through(name, words, source) == dedent(source)


def test_a_results_method_is_not_taken_for_an_engines_where_an_error_names_the_engine():
    book = read_playbook(BUILT_IN / "sqlalchemy.toml")
    rule = next(rule for rule in book.rules if "An engine no longer" in rule.says)
    files = Texts({"a.py": b"size = engine.execute(query).scalar()\n"})
    codebase = Codebase(book, files, ["sqlalchemy"], {"a.py": {1: "'Engine' object has no attribute 'execute'"}})
    expected = b"with engine.begin() as connection:\n    size = connection.execute(query).scalar()\n"
    assert codebase.apply(rule, ["a.py"]) == {"a.py": expected}


def test_only_the_needed_fixes_of_ruff_are_kept():
    source = "import numpy as np\nnp.NaN, np.row_stack([])\n"
    assert through("numpy", "`np.NaN`", source) == "import numpy as np\nnp.nan, np.row_stack([])\n"


def test_a_line_is_added_after_a_last_line_that_has_no_end():
    source = "from pydantic import BaseSettings\nclass Env(BaseSettings):\n    class Config:\n        env_file = '.env'"
    assert through("pydantic", "Settings now refuse the", source) == f"{source}\n        extra = 'ignore'"


def test_only_the_needed_hunks_of_django_upgrade_are_kept():
    source = """
        import django
        from django.dispatch import Signal

        paid = Signal(providing_args=["order"])

        if django.VERSION < (3, 1):
            sent = Signal(providing_args=["order"])
        """
    expected = dedent(source).replace('paid = Signal(providing_args=["order"])', "paid = Signal()")
    assert through("django", "`providing_args`", source) == expected


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(
    others=st.lists(st.sampled_from(["a=1", "b=f(2, c=3)", "c='missing=4'", "d=[5,\n6]"]), unique=True, max_size=3),
    place=st.integers(0, 3),
    gap=st.sampled_from([", ", ",", ",\n    ", ",  # why\n    "]),
    last=st.sampled_from(["", ",", ",\n"]),
)
def test_renaming_a_keyword_changes_no_other_byte(others, place, gap, last):
    def call(keyword):
        listed = gap.join([*others[:place], f"{keyword}=0", *others[place:]])
        return f"from marshmallow import fields\nfields.Int({listed}{last})\n"

    assert through("marshmallow", "`load_default`", call("missing")) == call("load_default")


@pytest.mark.parametrize(("errors", "is_edited"), [({}, False), ({"a.py": {1: "No module named it"}}, True)])
def test_a_guard_shields_a_use_only_while_its_import_works(errors, is_edited):
    book = read_playbook(BUILT_IN / "setuptools.toml")
    source = b"import pkg_resources\nif hasattr(str, 'x'):\n    pkg_resources.get_distribution('a').version\n"
    codebase = Codebase(book, Texts({"a.py": source}), book.import_names, errors)
    assert bool(codebase.apply(book.rules[0], ["a.py"])) == is_edited
