import numpy as np
import pandas as pd
import pytest

from harness.benchmark.space import Space
from models.recommend import Advisor
from tests.support.effect_labs import effect_lab, matched_ratio, searched_lab, true_effects
from tests.support.planted import base_time, lab, space_of, thinned


def effects_of(advisor, machine, **asked):
    return advisor.importance(machine, **asked).set_index("option")


def test_two_measured_commands_give_their_measured_ratio():
    times = np.repeat([0.052, 0.151], 20) * np.random.default_rng(0).lognormal(0, 0.01, 40)
    table = pd.DataFrame({"machine": "m", "s": np.repeat(["0.05", "0.15"], 20), "time_s": times})
    effect = effects_of(Advisor(table, table[["s"]]), "m").loc["s"]
    assert effect["ratio"] == pytest.approx(times[20:].mean() / times[:20].mean())
    assert effect["clear"] and (effect["basis"], effect["pairs"]) == ("measured", 1)
    assert 1.005 < effect["high"] / effect["low"] < 1.02


@pytest.mark.parametrize("seed", range(3))
def test_gaps_leak_no_effect_into_another_option(seed):
    planted = effect_lab(seed)
    effects = effects_of(Advisor(planted.table, planted.space), "m0")
    for name, row in effects.iterrows():
        ratio, count = matched_ratio(planted.table, planted.space, name, row.lowest, row.highest)
        assert (row.ratio, row.pairs) == (pytest.approx(ratio), count)
    assert not effects["clear"][planted.idle].any()


def test_the_model_fills_in_the_pairs_that_are_not_measured():
    table = thinned(lab(noise=0.005, repeats=2), new=20)
    advisor = Advisor(table, space_of())
    size = effects_of(advisor, "new").loc["size"]
    truth, _ = matched_ratio(lab().query("machine == 'new'"), space_of(), "size", "1", "8")
    assert size["basis"] == "mixed" and size["low"] < truth < size["high"] < 1.03 * truth
    speeds = advisor.speeds()
    assert list(speeds["machine"]) == ["old", "new"]
    assert list(speeds["basis"]) == ["measured", "mixed"]
    means = np.log(lab().set_index("machine")["time_s"]).groupby("machine").mean()
    assert speeds["relative"][1] == pytest.approx(np.exp(means["new"] - means["old"]), rel=0.01)
    assert not speeds["tied"].any()


def test_options_that_exclude_each_other_have_no_interaction():
    table = lab(noise=0.005, repeats=2).query("x == '0' or y == '0'")
    pairs = Advisor(table, table[list(space_of())]).interactions("old")
    assert len(pairs) == 5 and not ((pairs["first"] == "x") & (pairs["second"] == "y")).any()


def test_a_metric_with_both_signs_has_differences():
    table = lab(repeats=2).assign(gain=lambda rows: 3 * rows["x"].astype(int) - 1)
    effect = effects_of(Advisor(table, space_of()), "old", metric="gain").loc["x"]
    assert effect["difference"] == pytest.approx(3) and np.isnan(effect["ratio"])


def imported(rows, times, noise=0.01):
    """The effects in a table that is all that is known of its space."""
    times = times * np.random.default_rng(0).lognormal(0, noise, len(rows))
    return effects_of(Advisor(rows.assign(machine="m", time_s=times), rows), "m")


def test_an_effect_is_clear_exactly_if_its_interval_rules_out_none():
    rows, found = space_of(), []
    for noise in 0, 0.01:
        for size in np.geomspace(1e-4, 0.03, 8):
            times = base_time(rows) * (1 + size * rows["y"].astype(int))
            found.append(imported(pd.concat([rows] * 2), np.tile(times, 2), noise).loc["y"])
    found = pd.DataFrame(found)
    assert found["clear"].nunique() == 2 and found["clear"].eq(found["low"] > 1).all()


def test_options_that_always_go_together_are_entangled():
    rows = space_of().query("(mode == 'c') == (y == '1')")
    effects = imported(rows, base_time(rows))
    assert effects["entangled"].to_dict() == {"size": [], "x": [], "mode": ["y"], "y": ["mode"]}
    mode, y = effects.loc["mode"], effects.loc["y"]
    assert mode["low"] < 1.45 < mode["high"] and y["low"] < 1 < y["high"]
    assert set(effects.index[effects["clear"]]) == {"size", "x"}


def test_options_that_a_rule_ties_in_a_huge_space_are_entangled():
    space = Space({f"o{at}": ["0", "1"] for at in range(20)}, constraints=["o0 == o1"])
    rows = pd.DataFrame(space.sample(40, 0), columns=list(space.options))
    table = rows.assign(machine="m", time_s=1.0 + rows["o0"].astype(int))
    effects = effects_of(Advisor(table, rows, searched=space), "m")
    assert effects["entangled"][["o0", "o1", "o2"]].tolist() == [["o1"], ["o0"], []]


def test_a_few_rows_part_options_that_mostly_go_together():
    rows = space_of()
    rows = rows[((rows["mode"] == "c") == (rows["y"] == "1")) | (rows.index % 7 == 0)]
    effects = imported(rows, base_time(rows))
    assert not effects["entangled"].any() and effects["ratio"]["y"] < 1.02
    assert effects["ratio"]["mode"] == pytest.approx(1.44, rel=0.03)


@pytest.mark.parametrize("seed", range(3))
def test_the_chance_pairs_of_a_thin_sample_do_not_speak_for_the_space(seed):
    grid = space_of({name: list("012") for name in "abcdefg"})
    codes = grid.astype(int)
    # `b` matters only in a corner of the space.
    logs = 0.3 * codes["a"] + 0.2 * codes["b"] * (codes["c"] + codes["d"] == 0)
    logs += np.random.default_rng(seed).normal(0, 0.1, len(grid))
    rows = grid.sample(80, random_state=seed)
    shares, _ = true_effects(grid.assign(time_s=np.exp(logs)), list(grid))
    effects = imported(rows, np.exp(logs[rows.index]), noise=0)
    assert effects["share"].sub(shares, fill_value=0).abs().max() < 0.1
    assert len(effects) == 7 and "measured" not in set(effects["basis"])


def test_a_level_without_a_matched_pair_is_not_missing():
    grid = space_of({name: list("012") for name in "abcd"})
    is_even = grid[["b", "c", "d"]].astype(int).sum(axis=1) % 2 == 0
    rows = grid[(grid["a"] == "2") == is_even]
    effect = imported(rows, rows["a"].map({"0": 1, "1": 1.1, "2": 2})).loc["a"]
    assert effect["highest"] == "2" and effect["ratio"] == pytest.approx(2, rel=0.03)


def test_large_effects_show_in_the_trials_of_a_search():
    clear = []
    for planted in map(searched_lab, range(8)):
        shares, _ = true_effects(planted.truth, list(planted.space))
        effects = effects_of(Advisor(planted.table, planted.space), "m0")
        clear += list(effects["clear"][shares > 0.25])
        assert not effects["clear"][planted.idle].any()
    assert np.mean(clear) > 0.6
