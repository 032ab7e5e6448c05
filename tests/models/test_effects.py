import numpy as np
import pandas as pd
import pytest

from models.recommend import Advisor
from tests.support.effect_labs import effect_lab, matched_ratio
from tests.support.planted import lab, space_of, thinned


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
