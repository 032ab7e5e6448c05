"""What a pick needs, from made-up trials."""

import itertools

import numpy as np
import pandas as pd
import pytest

from harness.benchmark.needs_text import needs_lines
from models.compare.leader import ranked
from models.compare.needs import needs
from models.evidence import Evidence, Observations
from models.recommend import Advisor


def found(truth, rows, noise=0.01, repeats=4, seed=0, maximize=False, is_within=None):
    """`rows` are words with a letter for each of the options a, b, c and so on."""
    cell = np.repeat(np.arange(len(rows)), repeats)
    value = np.array([truth(row) for row in rows])[cell]
    value = value * np.random.default_rng(seed).normal(1, noise, len(cell))
    evidence = Evidence(Observations(cell, value, 0 * cell, cell < 0), np.zeros(len(rows), int))
    cells = np.arange(len(rows))[:, None]
    usable = np.flatnonzero(evidence.works & (True if is_within is None else is_within))
    pick = usable[ranked(evidence, cells[usable], maximize)[0]]
    levels = dict(zip("abcdefgh", zip(*rows, strict=True), strict=False))
    return {n.option: n for n in needs(evidence, levels, cells, pick, maximize, is_within)}


def every(count):
    return ["".join(row) for row in itertools.product("01", repeat=count)]


@pytest.mark.parametrize("way", [1, -1])
def test_settings_that_help_only_together_are_both_needed(way):
    result = found(lambda row: (1 if row[:2] == "11" else 1.5) ** way, every(3), maximize=way < 0)
    assert [result[name].verdict for name in "abc"] == ["needed", "needed", "not needed"]
    assert result["a"].other == "0" and result["a"].ratio == pytest.approx(1.5**way, rel=0.03)
    assert "a=1: with 0 instead, the result is" in "".join(needs_lines([*result.values()]))


def test_the_luckiest_of_many_equals_needs_nothing():
    results = [found(lambda row: 1.0, every(7), 0.08, 5, seed) for seed in range(15)]
    assert sum(each.verdict == "needed" for own in results for each in own.values()) <= 1


def test_a_setting_that_never_changed_alone_is_untested():
    result = found(lambda row: 2.0 - 0.5 * row.count("1"), ["00", "11"])
    assert {each.verdict for each in result.values()} == {"untested"}


def test_a_choice_that_is_as_good_stands_in_for_the_pick():
    result = found({"111": 1.0, "100": 1.01, "000": 2.0}.get, ["111", "100", "000"], 0.001)
    assert [result[name].verdict for name in "abc"] == ["needed", "not needed", "not needed"]


def test_a_setting_is_needed_if_the_pick_fails_or_breaks_a_limit_without_it():
    values = {"11": 1.0, "01": np.nan, "10": 0.5}
    result = found(values.get, [*values], is_within=np.array([True, True, False]))
    assert (result["a"].fault, result["b"].fault) == ("fails", "breaks a limit")


@pytest.mark.parametrize(
    ("own", "standing_in", "verdict"),
    [(np.nan, 1.01, "needed"), (1.5, 1.01, "needed"), (1.01, 1.5, "not needed")],
)
def test_the_neighbour_of_the_pick_outranks_that_of_a_stand_in(own, standing_in, verdict):
    values = {"11": 1.0, "01": own, "10": 1.01, "00": standing_in}
    assert found(values.get, [*values], 0.001, [6, 3, 6, 6])["a"].verdict == verdict


def test_a_level_that_fails_does_not_decide_while_another_may_be_as_good():
    values = {"0": 1.0, "1": 1.1, "2": np.nan}
    assert found(values.get, [*values], repeats=1)["a"].verdict == "unclear"


def test_one_trial_is_enough_for_a_metric_that_repeats_exactly():
    values = {"000": 100, "100": 150, "010": 101, "111": 200}
    result = found(values.get, [*values], 0, [1, 1, 1, 2])
    assert [result[name].verdict for name in "abc"] == ["needed", "not needed", "untested"]
    assert result["a"].low == result["a"].high == pytest.approx(1.5)


def grid_of_trials():
    rng, rows = np.random.default_rng(0), list(itertools.product("123", "xy", "z")) * 4
    table = pd.DataFrame(rows, columns=["a", "b", "c"]).assign(machine="m", status="ok")
    time_s = table["a"].astype(int) * np.where(table["b"] == "x", 1, 1.5)
    return table.assign(time_s=time_s * rng.normal(1, 0.002, len(table)))


def advised(table, searched=None, **asked):
    space = table[["a", "b", "c"]].drop_duplicates()
    advisor = Advisor(table, space, searched=searched and space.query(searched))
    return {n.option: n for n in advisor.needs(advisor.picks("m", **asked)[0], **asked)}


def test_a_better_level_that_is_ruled_out_does_not_make_a_setting_needless():
    assert list(advised(grid_of_trials(), "a == '3'")) == ["b"]
    assert advised(grid_of_trials(), where="a >= 3")["a"].fault == "breaks a limit"


@pytest.mark.parametrize(("reached", "verdict"), [(4.0, "needed"), (1.5, "untested")])
def test_a_neighbour_that_was_cut_short_far_behind_is_worse(reached, verdict):
    table = grid_of_trials()
    table["trial.cut_short"] = table["b"] == "y"
    table.loc[table["b"] == "y", ["status", "time_s"]] = "timeout", reached
    assert advised(table)["b"].verdict == verdict


def test_a_level_that_is_always_cut_short_has_an_average_effect_too():
    table = grid_of_trials()
    table["trial.cut_short"] = table["b"] == "y"
    table.loc[table["b"] == "y", ["status", "time_s"]] = "timeout", 20.0
    effect = Advisor(table, table[["a", "b", "c"]].drop_duplicates()).effects("m").options()[0]
    assert (effect.option, effect.highest, effect.clear) == ("b", "y", True)
    assert effect.ratio == pytest.approx(20 / 6 ** (1 / 3), rel=0.02)


@pytest.mark.parametrize(
    ("slower", "run", "verdict"), [(1.5, 0, "needed"), (1.5, 1, "unclear"), (3, 1, "needed")]
)
def test_a_noisy_neighbour_of_another_run_must_be_twice_as_bad(slower, run, verdict):
    cell = np.repeat([0, 1], 6)
    value = np.where(cell, slower, 1) * np.random.default_rng(0).normal(1, 0.04, len(cell))
    evidence = Evidence(Observations(cell, value, run * cell, cell < 0), np.zeros(2, int))
    (need,) = needs(evidence, {"a": ["0", "1"]}, np.array([[0], [1]]), 0, False)
    assert need.verdict == verdict
