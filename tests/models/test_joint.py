import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime

import models
from models.joint.block import Block
from models.joint.cases import CaseModel
from models.joint.prior import Prior
from models.joint.sample import Sample
from models.measurements import clean
from tests.support import joint_labs, joint_scores
from tests.support.planted import base_time, lab, space_of, thinned

SPACE = space_of()
NEW = 3 + 2 * base_time(SPACE)


def error(model, truth=NEW, machine="new"):
    return (model.predict(SPACE, machine)["predicted"] / truth - 1).abs().mean()


def test_machines_need_no_configuration_in_common():
    table = lab(noise=0.003)
    few = table.index % 48 % 7 == 0
    table = table[few == (table["machine"] == "new")]
    together = error(models.fit(table, SPACE))
    assert together < 0.02
    assert together < error(models.fit(table[table["machine"] == "new"], SPACE))


def test_an_option_may_matter_on_one_machine_only():
    def new(time, space):
        return time * np.where(space["y"] == "1", 1.5, 1)

    model = models.fit(thinned(lab(0.003, old=lambda t, s: t, new=new), new=12), SPACE)
    assert error(model, new(base_time(SPACE), SPACE)) < 0.02
    assert error(model, base_time(SPACE), "old") < 0.01


def test_a_second_input_that_follows_no_line_is_not_taken_for_noise():
    errors, widths = [], []
    for seed in range(8):
        inputs = joint_labs.load(None, "inputs", seed)
        rng = np.random.default_rng(seed)
        first, second = (rng.permutation(len(inputs.space))[:count] for count in (24, 12))
        model = models.fit(inputs.table({"m0": first, "m1": second}), inputs.space)
        found = model.predict(inputs.space, "m1")
        errors.append((found["predicted"] / inputs.times["m1"] - 1).drop(second).abs().mean())
        widths.append(np.log(found["high"] / found["low"])[second].mean())
    assert np.mean(errors) < 0.07
    # The noise is 1%, so a measured configuration is known closely.
    assert max(widths) < 0.1


def test_a_machine_with_one_row_does_not_make_the_others_look_alike():
    def new(time, space):
        return time * np.where(space["y"] == "1", 2.2, 2)

    def width(stray):
        table = lab(0.01, old=lambda t, s: t, new=new, stray=lambda t, s: 3 * t)
        rows = models.fit(thinned(table, new=5, stray=stray), SPACE).predict(SPACE, "new")
        return np.log(rows["high"] / rows["low"]).mean()

    assert width(stray=1) == pytest.approx(width(stray=0), rel=0.1)


def test_the_result_depends_on_neither_row_order_nor_unit():
    table = thinned(lab(noise=0.01), new=8)
    first = models.fit(table, SPACE).predict(SPACE, "new")
    assert first.equals(models.fit(table[::-1], SPACE).predict(SPACE, "new"))
    scaled = models.fit(table.assign(bytes=table["time_s"] * 1e9), SPACE, metric="bytes")
    np.testing.assert_allclose(scaled.predict(SPACE, "new") / 1e9, first, rtol=0.005)


def test_numeric_levels_are_ordered_and_others_must_be_known():
    model = models.fit(lab(), SPACE)
    between = SPACE[:1].assign(size="3")
    assert model.predict(between, "old")["predicted"][0] == pytest.approx(5, rel=0.05)
    with pytest.raises(models.ModelError, match="mode has no level 'z'"):
        model.predict(SPACE.assign(mode="z"), "old")


@pytest.mark.parametrize(
    "table",
    [lab()[:1], lab()[:2], thinned(lab(), new=1), lab()[::48]],
    ids=["one row", "two rows", "one row on a machine", "one row each"],
)
def test_thin_tables_give_finite_intervals(table):
    found = models.fit(table, SPACE).predict(SPACE, table["machine"].iloc[-1])
    assert np.isfinite(found).all(axis=None)
    assert (found["low"] < found["predicted"]).all() and (found["predicted"] < found["high"]).all()


def test_a_benchmark_without_options_is_its_mean():
    table, space = pd.DataFrame({"machine": "a", "time_s": [1.0, 3.0]}), pd.DataFrame(index=[0])
    assert models.fit(table, space).predict(space, "a")["predicted"][0] == pytest.approx(2)


def test_suggestions_cover_every_level_from_an_empty_table():
    picks = models.suggest(lab()[:0], SPACE, "new", 8)
    assert picks.index.is_unique and picks.equals(SPACE.loc[picks.index])
    assert picks.nunique().equals(SPACE.nunique())


def test_the_gradient_is_that_of_the_likelihood():
    rng = np.random.default_rng(0)
    sample = Sample.of(clean(thinned(lab(0.02), old=12, new=6), SPACE), rng)
    block = Block(sample, np.arange(18), sample.machine)
    prior = Prior(sample.axes, 2, sample.variance)

    def likelihood(raw):
        return block.log_likelihood(prior, raw, prior.settings(raw))

    raw = prior.mean + rng.normal(0, 0.5, len(prior.mean))
    numeric = approx_fprime(raw, lambda at: likelihood(at)[0], 1e-5)
    np.testing.assert_allclose(likelihood(raw)[1], numeric, atol=2e-3)


@pytest.mark.parametrize("noise", [0, 0.1])
def test_intervals_between_two_machines_hold_about_nine_in_ten(noise):
    scores = [
        joint_scores.score(
            joint_scores.joint_random,
            joint_labs.load(None, name, seed).with_noise(noise, seed),
            *("m0", "m1", seed),
        )
        for name in ("modes", "quiet", "threads", "inputs")
        for seed in range(4)
    ]
    assert 0.86 < pd.DataFrame(scores)["held"].mean() < 0.94


def test_the_published_data_is_predicted_far_better_than_by_the_tree(data_dir):
    xz = joint_labs.load(data_dir / "icpe2017" / "tidy", "xz")
    pairs = list(zip(xz.times.columns[:4], xz.times.columns[3:], strict=True))
    joint, cart = (
        np.mean([joint_scores.score(row, xz, *pair, 0)["error"] for pair in pairs])
        for row in (joint_scores.joint_random, joint_scores.cart)
    )
    assert joint < 0.03 and joint < cart / 3


def test_many_different_configurations_are_learnt_in_bounded_memory():
    space = space_of(dict.fromkeys("abcd", range(1, 13)))
    truth = space["a"] * space["b"] + 50 / space["c"]
    table = space.assign(time_s=truth).sample(1200, random_state=0)
    table["machine"] = np.arange(1200) % 12
    tracemalloc.start()
    try:
        found = models.fit(table, space).predict(space, 0)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (found["predicted"] / truth - 1).abs().mean() < 0.01
    assert peak < 8 * len(space) ** 2 / 10


def test_machines_that_agree_exactly_say_nothing_more_of_what_none_has_measured():
    """As with the size of an output, where all machines ran the same sample."""
    held, stated = [], []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        truth = SPACE.assign(time_s=base_time(SPACE) * rng.lognormal(0, 0.1, len(SPACE)))
        sample = truth.sample(12, random_state=seed)
        model = models.fit(pd.concat(sample.assign(machine=each) for each in "abcdef"), SPACE)
        rest = truth.drop(sample.index)
        found = model.predict(rest, "a")
        held.append(rest["time_s"].between(found["low"], found["high"]).mean())
        stated.append(model.error("a") / (found["predicted"] / rest["time_s"] - 1).abs().mean())
    assert np.mean(held) > 0.75 and 0.6 < np.mean(stated) < 2


def test_a_borrowed_cases_errors_go_together_on_the_scale_of_its_intervals():
    """Also where those are widened, since every machine has the same few configurations."""
    rng = np.random.default_rng(0)
    sample = SPACE.assign(time_s=base_time(SPACE) * rng.lognormal(0, 0.1, len(SPACE))).head(12)
    cases = [(machine, file) for machine in "abc" for file in "xy"][:-1]
    table = pd.concat(sample.assign(machine=machine, input=file) for machine, file in cases)
    space = pd.concat(SPACE.assign(input=file) for file in "xy")
    model, asked = CaseModel(table, space, ["input"]), SPACE.tail(5).assign(input="y")
    found = model.predict(asked, "c")
    margin = np.log(found["high"] / found["predicted"])
    assert np.allclose(np.sqrt(model.covariance(asked, "c", 1).diagonal()), margin)
