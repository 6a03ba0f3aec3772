import pytest

from worker.proof.runs.summaries import are_equal


@pytest.mark.parametrize(("was", "now"), [('{"a": [1, 2]}', '{"a":[1,2]}'), (0.1 + 0.2, 0.3), ("[draft", "[draft")])
def test_spacing_of_json_and_the_last_digits_of_a_float_are_no_difference(was, now):
    assert are_equal(was, now)


@pytest.mark.parametrize(
    ("was", "now"),
    [
        ('{"a": "b c"}', '{"a":"bc"}'),
        ('{"a": 1, "b": 2}', '{"b": 2, "a": 1}'),
        ("[1]", "[1.0]"),
        ("a b", "ab"),
        (1.23, 1.24),
    ],
)
def test_any_other_change_is_one(was, now):
    assert not are_equal(was, now)
