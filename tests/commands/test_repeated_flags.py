import pytest

from tests.support.inline import harness


@pytest.mark.parametrize(
    ("words", "warning"),
    [
        ("export no.db -b a --benchmark=b", "-b/--benchmark is given twice, and only the last"),
        ("platform train no.csv --seed 1 --seed 2 --seed x", "--seed is given 3 times"),
        ("run no.yaml -b a -b b --json --json", None),
        ("export no.db -b -b", None),
    ],
)
def test_a_flag_whose_last_value_wins_is_warned_of(tmp_path, words, warning):
    errors = harness(*words.split(), cwd=tmp_path, expect=2).stderr
    assert errors.count("warning:") == bool(warning)
    assert (warning or "") in errors
