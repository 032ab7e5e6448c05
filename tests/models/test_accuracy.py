import numpy as np
import pandas as pd
import pytest

import models
from models.joint.block import Block
from models.joint.kernel import locate
from models.joint.overfit import Misses, blind_misses
from models.joint.prior import Prior
from models.joint.sample import Sample
from models.measurements import clean
from tests.support import joint_tables
from tests.support.planted import base_time, lab, space_of, thinned

SPACE = space_of()


def noisy(repeats, noise=0.2):
    table = pd.concat([SPACE.assign(machine="m", time_s=base_time(SPACE))[:40]] * repeats)
    factors = np.random.default_rng(0).lognormal(0, noise, len(table))
    return table.assign(time_s=table["time_s"] * factors)


def test_noise_calls_for_repeats_or_for_quiet_and_not_for_configurations():
    found = models.fit(noisy(2), SPACE).accuracy("m")
    assert found.remedy == "repeats" and found.amount > 2 and "raise repeats" in found.advice
    assert found.noise == pytest.approx(0.2 / np.sqrt(2) * np.sqrt(2 / np.pi), rel=0.25)
    disturbed = noisy(2).assign(**{"trial.disturbed": True})
    assert models.fit(disturbed, SPACE).accuracy("m").remedy == "quiet"


def test_a_rough_response_with_exact_repeats_calls_for_configurations():
    model = models.fit(pd.concat([noisy(1)] * 3), SPACE)
    found = model.accuracy("m")
    assert (found.remedy, found.amount) == ("configurations", 8)
    assert found.noise < 0.01 < 0.1 < found.lack_of_data and found.error == model.error("m")
    assert [each for each in model.warnings("m") if "measure 8 more" in each] == [
        str(found.doubts[0])
    ]


def test_a_burst_of_load_moves_the_stated_error_but_hardly_the_predictions():
    table = noisy(1, 0.01)
    table.loc[[3, 10, 21, 28, 38], "time_s"] *= 1.4
    model = models.fit(pd.concat([lab(0.01, old=lambda t, s: t), table]), SPACE)
    assert (model.joint.values(SPACE, "m") / base_time(SPACE) - 1).abs().mean() < 0.015
    assert model.error("m") > 0.03


def test_a_good_model_needs_nothing():
    found = models.fit(noisy(2, 0.003), SPACE).accuracy("m")
    assert (found.remedy, found.advice, found.doubts) == ("nothing", "", [])


@pytest.mark.parametrize(
    "change",
    [lambda t: t - t.median(), lambda t: -t, lambda t: np.maximum(t - t.quantile(0.2), 0)],
    ids=["both signs", "negative", "zeros"],
)
def test_a_metric_need_not_be_positive(change):
    truth = change(base_time(SPACE))
    table = SPACE.assign(machine="m", gain=truth).sample(32, random_state=0)
    model = models.fit(table, SPACE, metric="gain")
    found = model.predict(SPACE, "m")
    assert (found["predicted"] - truth).abs().mean() < 0.05 * truth.abs().mean()
    assert truth.between(found["low"], found["high"]).mean() > 0.8 and model.error("m") < 0.2
    assert truth.min() < 0 or found["low"].min() >= 0
    assert "nan" not in model.explain("m")
    with pytest.raises(models.ModelError, match="the method joint can"):
        models.fit(table, SPACE, "cart", metric="gain")


@pytest.mark.parametrize("value", [0.0, -2.5, 0.1])
def test_a_constant_is_predicted_as_constant(value):
    model = models.fit(thinned(lab(), old=4, new=1).assign(size_b=value), SPACE, metric="size_b")
    assert (model.predict(SPACE, "new") == value).all(axis=None) and model.error("new") == 0


def test_the_derivatives_of_the_covariance_give_the_gradient():
    rng = np.random.default_rng(0)
    sample = Sample.of(clean(thinned(lab(0.02), old=12, new=6), SPACE), rng)
    block, prior = Block(sample, np.arange(18), sample.machine), Prior(sample.axes, 2, 0.3)
    raw = prior.mean + rng.normal(0, 0.5, len(prior.mean))
    settings = prior.settings(raw)
    inverse = block.white(settings).T @ block.white(settings)
    pull, found = np.outer(inverse @ block.value, inverse @ block.value) - inverse, 0 * raw
    for at, derivative in block.derivatives(prior, raw, settings):
        found[at] = (pull * derivative).sum() / 2
    np.testing.assert_allclose(found, block.log_likelihood(prior, raw, settings)[1], atol=1e-6)


def test_blind_misses_are_near_those_of_learning_again_without_the_row():
    values = np.random.default_rng(0).normal(size=60)
    inverse = np.eye(60) / np.mean(values**2)
    plain = Misses.plain(inverse.diagonal(), inverse @ values)
    blind = blind_misses(inverse, inverse @ values, [(0, np.linalg.inv(inverse))], 99 * np.eye(1))
    again = values / np.sqrt((values @ values - values**2) / 59)
    worst = np.abs(values).argmax()
    assert abs(plain.standard[worst]) < abs(again[worst]) < 1.01 * abs(blind.standard[worst])


def test_the_stated_error_is_honest_on_a_small_sample_of_a_large_space(data_dir):
    draws = [joint_tables.draw(data_dir, "large/javagc", "alone", 40, seed) for seed in range(8)]
    scores = pd.DataFrame(row for draw in draws for row in joint_tables.score(*draw, 0)).mean()
    assert 0.85 < scores["held"] < 0.94 and 0.8 < scores["stated"] / scores["error"] < 1.3


@pytest.mark.parametrize("is_exact", [True, False])
def test_the_quick_mean_is_the_prediction(monkeypatch, is_exact):
    monkeypatch.setattr("models.joint.lab._BASIS", 500 if is_exact else 10)
    table = lab(0.02, a=lambda t, s: t, b=lambda t, s: 1 + t, c=lambda t, s: t**1.2)
    steps = []
    data = clean(thinned(table, a=30, b=20, c=8), SPACE)
    model = models.joint.JointModel(data, 0, lambda done, total: steps.append(done / total))
    target, places = model.target(2), locate(data, SPACE)
    assert model.lab.exact == is_exact and steps == sorted(steps) and steps[-1] == 1
    np.testing.assert_allclose(target.mean(places), target.predict(places)[0], atol=1e-6)
