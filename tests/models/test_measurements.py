import numpy as np
import pandas as pd
import pytest

import models
from models.arrays import UNKNOWN, match_rows
from models.levels import Levels
from models.measurements import clean, only_failed
from tests.support.planted import lab, space_of


def table_of(*rows):
    return pd.DataFrame(rows, columns=["machine", "a", "status", "time_s"])


SPACE = pd.DataFrame({"a": ["1", "2", "3"]})


def test_repeats_are_averaged_and_failures_counted():
    table = table_of(
        ("m", 1, "ok", 1.0),
        ("m", 1.0, "ok", 3.0),
        ("m", 1, "timeout", 60.0),
        ("m", 2, "ok", np.nan),
        ("other", 3, "ok", 7.0),
    )
    assert clean(table, SPACE).left_out == 2
    data = clean(table, SPACE)
    np.testing.assert_array_equal(data.lookup(data.space, 0), [2, np.nan, np.nan])


def test_text_is_kept_as_typed_and_numbers_join_it():
    levels = Levels("a", ["10", "9", "1.10", "1.1"])
    assert levels.texts == ("1.1", "1.10", "9", "10")
    assert [levels.code(value) for value in ("1.10", 9.0, 10, "09")] == [1, 2, 3, UNKNOWN]
    with pytest.raises(models.ModelError, match="give it as text"):
        Levels("a", ["1.10", "1.100"]).code(1.1)


def test_what_a_csv_reader_made_of_a_level_is_recognised():
    levels = Levels("a", ["", "TRUE", "false"])
    assert [levels.texts[levels.code(v)] for v in (np.nan, True, np.False_)] == list(levels.texts)


def test_rows_match_across_more_options_than_fit_in_one_integer():
    known = np.eye(100, dtype=np.intp)
    wanted = np.vstack([known[[99, 0]], np.ones(100, dtype=np.intp)])
    assert list(match_rows(wanted, known)) == [99, 0, UNKNOWN]


@pytest.mark.parametrize("value", [-np.inf, np.inf, "fast"])
def test_a_bad_value_names_its_row(value):
    with pytest.raises(models.ModelError, match=r"in row 1 \(machine m\)"):
        clean(table_of(("m", 1, "ok", 1.0), ("m", 2, "ok", value)), SPACE)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"method": "forest"}, "no method 'forest'; use joint or cart"),
        ({"metric": "watts"}, "no column 'watts' in the table"),
        ({"seed": -1}, "seed must be a whole number"),
        ({"source": "nobody"}, "on 'nobody'; there are some on new, old"),
        ({"space": lab()}, "may hold only options"),
        ({"table": []}, "must be a DataFrame"),
    ],
)
def test_a_wrong_argument_is_named(change, message):
    with pytest.raises(models.ModelError, match=message):
        models.fit(**{"table": lab(), "space": space_of(), "method": "cart", **change})


def test_only_failed_means_tried_on_that_machine_and_never_ok():
    trials = [("m", "1", "failed"), ("m", "2", "timeout"), ("m", "2", "ok"), ("k", "1", "ok")]
    table = pd.DataFrame([*trials, ("k", "3", "failed")], columns=["machine", "a", "status"])
    asked = pd.DataFrame({"a": [1, 2, 3]})
    assert only_failed(table, asked, "m").tolist() == [True, False, False]
    assert not only_failed(table, asked, "new").any()
    assert not only_failed(table[:0], asked, "m").any()
