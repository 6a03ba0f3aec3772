"""The cases in tests/data/bumps: a repository before and after a change, with a model-labelled answer."""

import codecs
import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from config.repository import RepositorySettings
from tests.files import MemoryFiles
from worker.bumps import dependency_changes, may_declare_dependencies, read_bumps
from worker.bumps.text import decode
from worker.recipe import infer_recipe, install_plan
from worker.run import CannotVerify

CASES = sorted(path.parent for path in (Path(__file__).parents[1] / "data/bumps").glob("*/expected.json"))
SAVED_AS = {
    "given": None,
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\r\n", "\n").replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
}
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


def sides(case):
    return MemoryFiles.of_folder(case / "before"), MemoryFiles.of_folder(case / "after")


def expected(case):
    return json.loads((case / "expected.json").read_text())["bumps"]


@each_case
@pytest.mark.parametrize("saved", SAVED_AS)
def test_each_case_gives_its_answer_however_the_files_were_saved(case, saved):
    base, head = sides(case)
    if save := SAVED_AS[saved]:
        head = MemoryFiles({path: save(decode(path, content)) for path, content in head.items()})
    assert [bump.model_dump() for bump in read_bumps(base, head)] == expected(case)


@each_case
def test_a_revert_is_the_same_bump_backwards(case):
    base, head = sides(case)
    backwards = [bump | {"old": bump["new"], "new": bump["old"]} for bump in expected(case)]
    assert [bump.model_dump() for bump in read_bumps(head, base)] == backwards


@pytest.mark.parametrize("case", [case for case in CASES if expected(case)], ids=lambda case: case.name)
def test_a_pure_bump_is_seen_by_name_and_carried_over_whole(case):
    base, head = sides(case)
    changes = dependency_changes(base, head)
    assert base.changed(changes) == head
    assert all(map(may_declare_dependencies, changes))


DAMAGE = [
    b"",
    b"\n",
    b"[",
    b"]",
    b'"',
    b"=",
    b"{}",
    b"[]",
    b"1",
    b"true",
    b"\\",
    b";",
    b"@",
    b"-",
    b"\0",
    b"\xff",
    b"#",
]


@settings(derandomize=True, max_examples=600, deadline=None)
@given(st.data())
def test_a_damaged_file_gives_an_answer_or_a_clear_refusal_and_never_a_crash(data):
    base, head = sides(data.draw(st.sampled_from(CASES)))
    path = data.draw(st.sampled_from(head.paths))
    pieces = re.findall(rb'"[^"\n]*"|\w+|.', head[path], re.S)
    pieces[data.draw(st.integers(0, len(pieces) - 1))] = data.draw(st.sampled_from(DAMAGE))
    head = head.changed({path: b"".join(pieces)})
    try:
        for bump in read_bumps(base, head, None):
            install_plan(
                base.changed(dependency_changes(base, head)),
                infer_recipe(base, bump.project, RepositorySettings(), ["3.11"]),
            )
    except CannotVerify as refusal:
        assert re.search(r"line \d|lists the file|depends on", str(refusal))
