import numpy as np
import pandas as pd
import pytest

import models
from models.evaluation import scoring
from models.evaluation.pairs import Panel
from models.evaluation.splits import Draw
from models.measurements import clean
from tests.support.planted import FEATURES, LEVELS, lab, space_of, thinned

SPACE = space_of()
PAIR = [("old", "new")]
TIMES = ["fit_ms", "fit_sd_ms"]


def grid(table, method="cart", **arguments):
    return models.evaluate(table, SPACE, method, **{"pairs": PAIR, "draws": 5, **arguments})


def test_the_grid_has_a_row_for_every_cell():
    cells = grid(lab(noise=0.01), pairs=None, samples=["2N", 30], picks=[5, 10])
    assert len(cells.drop_duplicates(["source", "target", "sample", "picks"])) == len(cells) == 8
    assert set(cells["sample_size"]) == {2 * FEATURES, 30}
    assert list(cells["tested"]) == list(5 * (len(SPACE) - cells["sample_size"]))
    assert list(cells["picks_used"]) == list(cells["picks"].astype(float))
    assert cells["mre_pct"].between(cells["ci_low_pct"], cells["ci_high_pct"]).all()
    assert (cells[["sd_pct", "added_pct", "fit_ms"]] > 0).all(axis=None)


def test_the_figures_are_those_of_the_public_model_on_the_same_split():
    table = lab(noise=0.05)
    panel = Panel(clean(table, SPACE))
    draw, data = Draw(panel, seed=0, number=0), panel.data
    (split,) = draw.holdout(
        draw.sample(data.machines.code("old"), 27), data.machines.code("new"), 10
    )
    rows = data.decode(data.codes).assign(time_s=data.mean)
    rows["machine"] = np.array(panel.names)[data.machine]
    test = rows.iloc[split.test]

    def errors(training, source):
        model = models.fit(rows.iloc[training], SPACE, "cart", source, seed=draw.seed)
        return 100 * (model.predict(test, "new")["predicted"] / test["time_s"] - 1).abs()

    transferred = errors([*split.sample, *split.picks], "old")
    native = errors(panel.on(data.machines.code("new"), split.sample), "new")
    expected = transferred.mean(), transferred.std(ddof=0), (transferred - native).abs().mean()
    cell = grid(table, draws=1).iloc[0]
    assert tuple(cell[["mre_pct", "sd_pct", "added_pct"]]) == pytest.approx(expected)


def test_a_ratio_between_machines_adds_no_error():
    cell = grid(lab(old=lambda t, s: t, new=lambda t, s: 4 * t)).iloc[0]
    assert cell["mre_pct"] > 1
    assert cell["added_pct"] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("seed", range(10))
def test_no_test_configuration_is_in_any_training_set_of_ragged_data(seed):
    panel = Panel(clean(lab().sample(frac=0.6, random_state=seed), SPACE))
    draw, configuration = Draw(panel, seed, 0), panel.configuration
    for target in (0, 1):
        sample = draw.sample(0, 12)
        splits = [*draw.holdout(sample, target, 10), *draw.leave_one_out(sample, target, 10, 99)]
        assert len(splits) > 10
        for split in splits:
            trained = {*configuration[split.sample], *configuration[split.picks]}
            assert trained.isdisjoint(configuration[split.test])
            assert set(panel.data.machine[[*split.test, *split.picks]]) == {target}


@pytest.mark.parametrize("validation", ["holdout", "loo"])
def test_no_repeat_of_a_test_row_reaches_the_joint_model(validation, monkeypatch):
    overlaps = []

    def watched_fit(table, *arguments, **named):
        model = models.fit(table, *arguments, **named)
        predict, calls = model.predict, []

        def watched_predict(configurations, machine):
            # The first call only finishes the fitting, on a training row.
            if calls:
                overlaps.append(len(configurations.merge(table, on=list(LEVELS))))
            calls.append(machine)
            return predict(configurations, machine)

        model.predict = watched_predict
        return model

    monkeypatch.setattr(scoring, "fit", watched_fit)
    grid(lab(0.02, repeats=3), "joint", samples=6, picks=4, draws=1, validation=validation, jobs=1)
    assert overlaps and not any(overlaps)


@pytest.mark.parametrize("validation", ["holdout", "loo"])
def test_times_that_are_pure_noise_cannot_be_predicted(validation):
    noise = np.random.default_rng(0).uniform(1, 3, len(SPACE))
    table = lab(repeats=3, old=lambda t, s: noise, new=lambda t, s: 2 * noise)
    # A tree that had seen a test row would get it exactly.
    assert grid(table, validation=validation)["mre_pct"].item() > 25


def test_methods_share_their_draws():
    table = lab(noise=0.01)
    both = grid(table, ["cart", "joint"], draws=2).set_index("method").drop(columns=TIMES)
    for method in both.index:
        alone = grid(table, method, draws=2).set_index("method").drop(columns=TIMES)
        pd.testing.assert_frame_equal(both.loc[[method]], alone)
    assert both["tested"].nunique() == 1


def test_results_follow_the_seed_but_not_the_workers_or_the_order_of_rows():
    table, reports = lab(noise=0.01), []
    first = grid(table, progress=lambda *done: reports.append(done)).drop(columns=TIMES)
    pd.testing.assert_frame_equal(first, grid(table[::-1], jobs=2).drop(columns=TIMES))
    assert grid(table, seed=1)["mre_pct"].item() != first["mre_pct"].item()
    assert reports == [(done, 5) for done in range(1, 6)]


def test_a_cell_that_ragged_data_cannot_fill_says_why():
    cells = grid(thinned(lab(), new=20), pairs=None).set_index("source")
    assert cells.loc["old", "draws"] == 5
    assert (cells.loc["new", "draws"], cells.loc["new", "note"]) == (
        0,
        "new has only 20 of 27 configurations",
    )


def test_leave_one_out_needs_no_spare_measurements():
    table = thinned(lab(), old=27, new=10)
    assert grid(table)["draws"].item() == 0
    assert grid(table, validation="loo", samples="all", draws=1)["tested"].item() == 10


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"samples": "3x"}, "not a sample size"),
        ({"picks": 0}, "not a sample size"),
        ({"draws": 0}, "1 or more"),
        ({"validation": "kfold"}, "use holdout or loo"),
        ({"pairs": ["old", "new"]}, "list of .source, target."),
        ({"method": []}, "at least one method"),
    ],
)
def test_a_wrong_argument_is_named(arguments, message):
    with pytest.raises(models.ModelError, match=message):
        grid(lab(), **arguments)


def test_the_published_errors_of_sqlite_are_reproduced(data_dir):
    table = pd.read_csv(data_dir / "icpe2017" / "tidy" / "sqlite.csv")
    published = pd.read_csv(data_dir / "icpe2017" / "paper_tables.csv").query(
        "benchmark == 'sqlite' and coefficient == 3 and transfer_size == 10"
    )
    space = table.drop(columns=["machine", "time_s"]).drop_duplicates()
    pairs = zip(published["source"], published["target"], strict=True)
    cells = models.evaluate(table, space, "cart", pairs=pairs, draws=100)
    assert np.abs(cells["mre_pct"].to_numpy() - published["mre"].to_numpy()).mean() < 0.4
