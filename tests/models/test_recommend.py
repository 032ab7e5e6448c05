import numpy as np
import pandas as pd
import pytest

from models import ModelError
from models.limits import Limit, parse_limits
from models.recommend import Advisor
from models.recommend.picks import undominated
from tests.support.planted import lab, space_of, thinned


def test_the_front_is_what_a_comparison_of_all_pairs_leaves():
    points = np.unique(np.random.default_rng(0).integers(12, size=(40, 2)), axis=0).astype(float)
    beaten = (points[:, None] >= points).all(axis=2).sum(axis=1) > 1
    assert set(undominated(*points.T)) == set(np.flatnonzero(~beaten))


def test_limits_are_parsed_and_never_run():
    limits = parse_limits("a<=2e6 and 'b c' == \"x and y\"", ["a", "b c"])
    assert limits == [Limit("a", "<=", "2e6"), Limit("b c", "=", "x and y")]
    for text in ("", "a < 1 or a > 2", "a < 1 and", "len('a')"):
        with pytest.raises(ModelError, match="cannot read"):
            parse_limits(text, ["a"])


def test_a_configuration_that_only_failed_is_never_picked():
    table = lab().assign(status="ok")
    table.loc[table["size"] == "1", "status"] = "failed"
    assert set(Advisor(table, space_of()).best("old")["size"]) == {"2"}


def test_more_can_be_better():
    best = Advisor(thinned(lab(), new=12), space_of()).best(maximize=["time_s"]).iloc[0]
    assert (best["machine"], best["size"], best["mode"]) == ("new", "8", "c")


def test_a_planted_interaction_is_the_only_one_found():
    def time(_, space):
        return np.where((space["x"] == "1") & (space["mode"] == "c"), 2.0, 1.0)

    advisor = Advisor(lab(noise=0.01, only=time), space_of())
    options, pairs = advisor.importance("only"), advisor.interactions("only")
    assert list(options["option"][:2]) == ["mode", "x"] and options["clear"][:2].all()
    assert options["share"][2:].sum() < 0.001
    assert pairs[pairs["clear"]][["first", "second"]].to_numpy().tolist() == [["mode", "x"]]


def test_a_pick_near_a_limit_is_not_sure():
    advisor = Advisor(lab(noise=0.02, repeats=3), space_of())
    best = advisor.best("old")["time_s"][0]
    assert not advisor.best("old", where=f"time_s < {best * 1.001}")["pick.sure"].any()
    assert advisor.best("old", where=f"time_s < {best * 2}")["pick.sure"].all()


def test_a_metric_with_zeros_is_predicted_too():
    table = thinned(lab(), new=12)
    table = table.assign(faults=(table["size"] == "1") * 5)
    best = Advisor(table, space_of()).best("new", where="faults = 0")
    assert set(best["size"]) == {"2"} and not best["faults.measured"].all()


@pytest.mark.parametrize("noise", ["relative", "absolute"])
def test_intervals_follow_the_noise_of_a_metric_that_reaches_zero(noise):
    truth = np.repeat(np.r_[0, 10 * 1.2 ** np.arange(40)], 3)
    deviation = 0.03 * truth if noise == "relative" else np.ones(len(truth))
    values = truth + deviation * np.random.default_rng(0).normal(size=len(truth))
    levels = np.repeat(np.arange(41), 3).astype(str)
    table = pd.DataFrame({"machine": "m", "k": levels, "rps": values})
    space = table[["k"]].drop_duplicates()
    found = Advisor(table, space).model("rps").predict(space, "m")
    stated = (found["high"] - found["predicted"]).to_numpy()[1:] / (1.86 / np.sqrt(3))
    ratios = stated / deviation[3::3]
    assert [ratios[:10].mean(), ratios[-10:].mean()] == pytest.approx([1, 1], abs=0.25)


def test_a_machine_does_not_win_where_it_fails():
    table = lab(noise=0.001).assign(status="ok")
    fastest = Advisor(table, space_of()).speeds().iloc[0]
    table.loc[(table["machine"] == fastest["machine"]) & (table["mode"] == "c"), "status"] = (
        "failed"
    )
    after = Advisor(table, space_of()).speeds().set_index("machine").loc[fastest["machine"]]
    assert [fastest["wins"], after["wins"], after["unfit_share"]] == pytest.approx(
        [1, 2 / 3, 1 / 3]
    )
