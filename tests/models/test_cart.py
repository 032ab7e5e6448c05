import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

import models
from tests.support.planted import base_time, lab, space_of, thinned

SPACE = space_of()


def cart(table, space=SPACE, **arguments):
    return models.fit(table, space, method="cart", **arguments)


def warned(model, words, machine="new"):
    return any(words in warning for warning in model.warnings(machine))


def test_a_planted_line_is_recovered():
    model = cart(thinned(lab(), new=6))
    line = model.line("new")
    assert (line.intercept, line.slope) == pytest.approx((3, 2))
    predicted = model.predict(SPACE, "new")["predicted"]
    assert predicted.to_numpy() == pytest.approx(3 + 2 * base_time(SPACE))
    assert "time_s on new = 3 + 2 * time_s on old" in model.explain("new")
    assert model.warnings("new") == []


def test_an_unknown_level_gets_an_interval_as_wide_as_the_source():
    model, times = cart(thinned(lab(), new=6)), base_time(SPACE)
    row = model.predict(SPACE[:1].assign(**{SPACE.columns[0]: "typo"}), "new").iloc[0]
    assert row["high"] / row["predicted"] >= 0.999 * times.max() / times.min()


def test_the_tree_is_scikit_learns_on_indicator_columns():
    levels = {"a": list("0123456789AB"), "b": ["0", "1"]}
    space = space_of(levels)
    # Each level outweighs all the smaller ones, so the tree is a chain that meets the depth limit.
    times = 3.0 ** space["a"].map(levels["a"].index) * (1 + 0.01 * space["b"].astype(int))
    columns = pd.get_dummies(space).drop(columns="b_0")
    expected = DecisionTreeRegressor(max_depth=10).fit(columns, times).predict(columns)
    model = cart(space.assign(machine="m", time_s=times), space)
    assert list(model.predict(space, "m")["predicted"]) == list(times)
    found = model.model_of(*model.cases("m")).predict(space, "m")["predicted"]
    assert found.to_numpy() == pytest.approx(expected)
    assert found.to_numpy() != pytest.approx(times.to_numpy())


def test_the_source_defaults_to_the_machine_with_most_configurations_not_most_trials():
    repeated = pd.concat([thinned(lab(), old=0, new=6)] * 20)
    assert cart(pd.concat([thinned(lab(), new=0), repeated])).source == "old"
    assert cart(thinned(lab(), new=6), source="new").source == "new"


def test_predictions_keep_the_index_and_take_levels_as_numbers_or_text():
    model = cart(thinned(lab(noise=0.02), old=30, new=8))
    asked = SPACE.iloc[[7, 3, 3]].set_axis(["p", "q", "q"])
    found = model.predict(asked.astype({"size": float, "x": int}), "new")
    assert list(found.columns) == ["predicted", "low", "high"]
    pd.testing.assert_frame_equal(found, model.predict(asked, "new"))
    assert list(found.index) == ["p", "q", "q"]
    assert (found["low"] < found["predicted"]).all() and (found["predicted"] < found["high"]).all()


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_the_unit_does_not_matter(unit):
    table = thinned(lab(), new=6)
    found = cart(table.assign(time_s=table["time_s"] * unit)).predict(SPACE, "new")["predicted"]
    assert found.to_numpy() / unit == pytest.approx(3 + 2 * base_time(SPACE))


def test_a_line_that_would_go_negative_gives_way_to_the_ratio():
    table = lab(old=lambda t, s: t, new=lambda t, s: 5 * t - 40)
    model = cart(table[table["time_s"] > 0])
    assert (model.predict(SPACE, "new") > 0).all(axis=None)
    assert warned(model, "mean ratio")


@pytest.mark.parametrize("seed", range(25))
def test_no_prediction_is_zero_or_negative_whatever_the_times(seed):
    random = np.random.default_rng(seed)
    table = thinned(lab(), old=random.integers(5, 20), new=random.integers(3, 6))
    times = np.exp(random.normal(0, 4, len(table))) if seed else 1.0
    found = cart(table.assign(time_s=times), source="old").predict(SPACE, "new")
    assert np.isfinite(found).all(axis=None) and (found > 0).all(axis=None)


@pytest.mark.parametrize(
    ("counts", "message"),
    [
        ({"old": 4, "new": 4}, "a tree needs 5 configurations, and old has 4; measure 23 more"),
        ({"new": 2}, "a line needs 3 .* there are 2; measure 8 more on new"),
        ({"new": 0}, "there are 0 .there are measurements on old.; measure 10 more on new"),
        ({"old": 0, "new": 0}, "no successful measurement"),
    ],
)
def test_too_little_data_says_what_to_measure(counts, message):
    with pytest.raises(models.ModelError, match=message):
        cart(thinned(lab(), **counts), source="old").predict(SPACE, "new")


def test_small_samples_get_a_warning():
    assert warned(cart(thinned(lab(), old=5, new=5), source="old"), "5 configurations on old")
    assert warned(cart(thinned(lab(), new=3)), "only 3 configurations are measured on both")
    assert not warned(cart(thinned(lab(), old=27, new=5)), "small sample")


def test_a_level_that_the_source_lacks_is_named():
    table = lab()
    assert warned(cart(table[table["mode"] != "c"], source="old"), "no measurement with mode=c")


def test_a_line_that_does_not_fit_is_told_from_noise():
    unlike = lab(0.005, 3, old=lambda t, s: t, new=lambda t, s: t * (1 + (s["y"] == "1") / 2))
    assert warned(cart(thinned(unlike, new=10)), "options seem to act differently")
    assert warned(cart(thinned(lab(0.2, 3), new=10)), "measure more repeats")
    assert not warned(cart(thinned(lab(0.02, 3), new=10)), "does not fit")


@pytest.mark.parametrize(("target", "expected"), [(81, True), (88, False), (103, False)])
def test_the_papers_x264_gets_the_warning_only_on_machine_81(data_dir, target, expected):
    table = pd.read_csv(data_dir / "icpe2017" / "tidy" / "x264.csv")
    space = table.drop(columns=["machine", "time_s"]).drop_duplicates()
    sample = table[table["machine"] == 75].sample(33, random_state=0)
    picks = models.suggest(sample, space, target, 10, method="cart")
    known = pd.concat([sample, picks.merge(table[table["machine"] == target])])
    assert warned(cart(known, space), "does not fit", target) is expected


def test_the_stated_error_and_interval_match_unseen_configurations():
    truth = lab(noise=0.03).query("machine == 'new'").reset_index(drop=True)
    stated, errors, inside = [], [], []
    for seed in range(20):
        sample = lab(noise=0.03).query("machine == 'old'").sample(27, random_state=seed)
        picks = models.suggest(sample, SPACE, "new", 10, method="cart", seed=seed)
        model = cart(pd.concat([sample, truth.loc[picks.index]]))
        unseen = truth.drop(sample.index)
        found = model.predict(unseen, "new")
        stated.append(model.error("new"))
        errors.append((found["predicted"] / unseen["time_s"] - 1).abs().mean())
        inside.append(unseen["time_s"].between(found["low"], found["high"]).mean())
    assert 1 / 1.3 < np.mean(stated) / np.mean(errors) < 1.5
    assert 0.85 < np.mean(inside) < 0.99


def test_picks_come_from_the_sources_sample_and_spread_over_its_times():
    table = thinned(lab(noise=0.01), old=32, new=0)
    picks = models.suggest(table, SPACE, "new", 8, method="cart")
    ranks = picks.merge(table.assign(rank=table["time_s"].rank() - 1))["rank"]
    assert sorted(ranks // 4) == list(range(8))
    pd.testing.assert_frame_equal(picks, SPACE.loc[picks.index])


def test_picks_in_rounds_add_up_to_the_picks_made_at_once():
    table = thinned(lab(), old=30, new=0)
    first = models.suggest(table, SPACE, "new", 4, method="cart")
    later = pd.concat([table, first.assign(machine="new", time_s=1.0)])
    second = models.suggest(later, SPACE, "new", 6, method="cart")
    whole = models.suggest(table, SPACE, "new", 10, method="cart")
    assert [*first.index, *second.index] == list(whole.index)


def test_an_empty_table_gets_a_seeded_random_sample():
    def picks(seed, count=12):
        return list(models.suggest(pd.DataFrame(), SPACE, "m", count, "cart", seed=seed).index)

    assert picks(0) == picks(0) != picks(1)
    assert sorted(picks(0, count=1000)) == list(SPACE.index)
