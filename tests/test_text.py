import pytest

from harness.text import number, some


@pytest.mark.parametrize(
    ("names", "style", "text"),
    [
        ("", {"prose": True}, ""),
        ("a", {"prose": True}, "a"),
        ("abc", {}, "a, b, c"),
        ("abc", {"prose": True}, "a, b and c"),
        ("abcde", {"prose": True}, "a, b, c and 2 more"),
        ("abcd", {"comma": ","}, "a,b,c and 1 more"),
    ],
)
def test_a_list_is_shortened(names, style, text):
    assert some(list(names), 3, **style) == text


@pytest.mark.parametrize(
    ("value", "in_prose", "in_a_table"),
    [(12345.6, "12,346", "12346"), (1.5, "1.500", "1.500"), (0.0, "0", "0.000")],
)
def test_a_number_keeps_its_significant_digits(value, in_prose, in_a_table):
    assert number(value, 4) == in_prose
    assert number(value, 4, grouped=False, table=True) == in_a_table
