import numpy as np
import pytest
from scipy.stats import spearmanr

import models
from tests.support.planted import base_time, lab, space_of, thinned

SPACE = space_of()
PAIR = [("old", "new")]


def test_distributions_follow_the_order_of_the_reference():
    table = lab(noise=1e-6, old=lambda t, s: t, new=lambda t, s: 100 - t)
    found = models.distributions(thinned(table, old=40), SPACE, reference="old")
    old, new = (found[found["machine"] == name] for name in ("old", "new"))
    assert list(old["rank"]) == list(range(1, 41))
    assert old["value"].is_monotonic_increasing
    assert list(new["configuration"][:40]) == list(old["configuration"])
    assert new["value"][:40].to_numpy() == pytest.approx(100 - old["value"].to_numpy(), rel=1e-4)
    assert new["rank"].isna().sum() == 8
    assert old["configuration"].iloc[0].startswith("size=1 mode=a x=0 y=")


def test_rank_correlations_are_spearmans_on_what_is_shared():
    table = thinned(lab(noise=0.2), new=20)
    both = table.pivot(index=list(SPACE), columns="machine", values="time_s").dropna()
    found = models.rank_correlations(table, SPACE)
    assert list(found["shared"]) == [20, 20]
    assert list(found["spearman"]) == pytest.approx([spearmanr(both).statistic] * 2)
    assert models.rank_correlations(thinned(table, new=2), SPACE)["spearman"].isna().all()


def test_option_usage_tells_each_machines_options_apart():
    table = lab(old=lambda t, s: t, new=lambda t, s: 1.0 + (s["y"] == "1"))
    usage = models.option_usage(table, SPACE, sample="all").set_index(["machine", "option"])
    assert usage.loc["old", "importance_pct"].idxmax() == "size"
    assert usage.loc["old", "importance_pct"]["y"] == pytest.approx(0, abs=1e-6)
    assert usage.loc["new", "used_pct"].to_dict() == {"size": 0, "mode": 0, "x": 0, "y": 100}
    assert tuple(usage.loc["new", "y"][["splits", "importance_pct"]]) == (1, 100)


def test_a_planted_parabola_needs_degree_two():
    table = lab(old=lambda t, s: t, new=lambda t, s: 5 - t + 0.5 * t**2)
    fits = models.transfer_fits(table, SPACE, pairs=PAIR).set_index("degree")
    assert fits.loc[1, "mre_pct"] > 5
    for degree in (2, 3):
        found = fits.loc[degree, ["c0", "c1", "c2", "c3", "r2", "loo_mre_pct"]]
        assert list(found) == pytest.approx([5, -1, 0.5, 0, 1, 0], abs=1e-8)


def test_the_left_out_error_of_a_fit_equals_refitting():
    table = lab(noise=0.05)
    x, y = (table[table["machine"] == name]["time_s"].to_numpy() for name in ("old", "new"))
    errors = [
        np.polyval(np.polyfit(np.delete(x, held), np.delete(y, held), 3), x[held]) / y[held] - 1
        for held in range(len(x))
    ]
    found = models.transfer_fits(table, SPACE, pairs=PAIR)["loo_mre_pct"].iloc[-1]
    assert found == pytest.approx(100 * np.abs(errors).mean())


def test_learning_curves_end_at_the_line_through_everything():
    table = lab(noise=0.05)
    curves = models.learning_curves(table, SPACE, pairs=PAIR, sizes=[3, 8, 48, 49])
    mse = curves.pivot(index="size", columns="sampling", values="mse")
    x, y = (table[table["machine"] == name]["time_s"] for name in ("old", "new"))
    least = np.mean((np.polyval(np.polyfit(x, y, 1), x) - y) ** 2)
    assert list(mse.index) == [3, 8, 48]
    assert mse.loc[48].to_dict() == pytest.approx(
        {"random": least, "sobol": least, "stratified": least}
    )
    assert (mse.diff().dropna() < 0).all(axis=None)
    assert mse.loc[3].idxmax() == "random"


def test_the_average_curve_is_the_mean_over_pairs():
    curves = models.learning_curves(lab(noise=0.05), SPACE, sizes=[5], draws=10)
    averaged = models.average_learning_curves(curves).set_index("sampling")
    assert list(averaged["pairs"]) == [2, 2, 2]
    assert averaged.loc["sobol", "mse"] == curves.query("sampling == 'sobol'")["mse"].mean()


def test_machines_with_nothing_in_common_have_no_fits_or_curves():
    table = SPACE.assign(machine=["old", "new"] * 24, time_s=base_time(SPACE))
    assert models.transfer_fits(table, SPACE).empty
    assert models.learning_curves(table, SPACE).empty
