import pytest

from tests.repair.behaviour_breaks import BEHAVIOUR
from tests.repair.breaks import Survey
from tests.repair.call_breaks import CALLS
from tests.repair.inline_breaks import INLINED
from tests.repair.name_breaks import NAMES

BREAKS = NAMES | INLINED | CALLS | BEHAVIOUR


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    return Survey(tmp_path_factory.mktemp("breaks"), BREAKS)


@pytest.mark.parametrize("title", BREAKS)
def test_rule(survey, title):
    survey.check(title)
