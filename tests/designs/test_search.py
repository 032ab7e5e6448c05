"""The optimize design's decisions, on made-up machines. Random picks stand in for the model's."""

import math
import random
from collections import Counter
from statistics import fmean

import pytest

from harness.benchmark.objective import Objective
from harness.benchmark.space import Space
from tests.support.search import Replay

OPTIONS = {"size": ["1", "2", "3", "4"], **{name: ["off", "on"] for name in "abcdefgh"}}
SPACE = Space(OPTIONS)


def truth(levels):
    """Only `size` and `a` matter."""
    slower = {"big": 3}.get(levels.get("input"), 1)
    return slower * (10 - 2 * int(levels["size"])) * (0.7 if levels["a"] == "on" else 1)


def replay(measure=truth, seed=0):
    return Replay(measure, seed, is_guided=False)


def noisy(seed, noise=0.05):
    generator = random.Random(seed)
    return lambda levels: truth(levels) * generator.gauss(1, noise)


def needed(search):
    return {each.option for each in search.needs if each.verdict == "needed"}


def tried(played):
    return Counter(trial.configuration for trial in played.trials)


def test_it_ends_with_the_gain_and_the_settings_that_matter():
    search = (played := replay()).run(SPACE, 60)
    assert len(tried(played)) == search.configurations == 60
    assert (search.value, search.baseline.value) == pytest.approx((1.4, 8))
    assert search.matter == {"size": "4", "a": "on"}
    assert needed(search) == {"size", "a"} and not search.unproven
    assert "What the pick needs:" in search.summary and "% lower" in search.summary
    assert [each.stage for each in played.rounds].count("confirm") == 1
    best = [point.best for point in search.progress]
    assert best == sorted(best, reverse=True) and best[0] == 8


def test_a_setting_that_was_never_dropped_is_not_said_to_be_needed():
    search = replay().run(SPACE, 3)
    assert search.unproven == list(search.matter) != [] and not needed(search)


@pytest.mark.parametrize("seed", range(8))
def test_a_small_budget_still_tests_the_weightiest_setting(seed):
    space = Space({name: OPTIONS[name] for name in ("size", *"abcd")})
    found = replay(noisy(seed, 0.02), seed).run(space, 16)
    assert {each.option: each.verdict for each in found.needs}["size"] == "needed"


def test_a_setting_that_the_baseline_has_too_can_be_needed():
    options = {"size": OPTIONS["size"], "a": ["on", "off"], "b": OPTIONS["b"]}
    assert needed(replay(noisy(0, 0.01)).run(Space(options), 12)) == {"size", "a"}


def test_the_value_is_from_all_trials_and_the_gain_from_those_after_the_choice():
    measure = noisy(1, 0.02)
    played = replay(lambda x: measure(x) * (1.1 if played.state.stage == "confirm" else 1), 1)
    search = played.run(SPACE, 40)
    own = [t for t in played.trials if SPACE.named(t.configuration) == search.levels]
    assert search.value == pytest.approx(fmean(t.metrics["time_s"] for t in own))
    assert search.low < search.value < search.high and search.repeats == len(own)
    assert search.ratio == pytest.approx(truth(search.levels) / 8, rel=0.03)


def test_one_stalled_trial_does_not_cost_the_best_its_place():
    measure, calls = noisy(0, 0.01), Counter()

    def stalling(levels):
        calls[levels["size"]] += 1
        return measure(levels) * (9 if levels["size"] == "4" and calls["4"] == 4 else 1)

    search = replay(stalling).run(Space({"size": OPTIONS["size"], "a": ["off"]}), 4)
    assert search.levels["size"] == "4" and search.value == pytest.approx(2, rel=0.02)


def test_luck_hardly_reaches_the_reported_figure():
    searches = [replay(noisy(seed), seed).run(SPACE, 30) for seed in range(30)]
    assert abs(fmean(each.value / truth(each.levels) - 1 for each in searches)) < 0.01


def test_clear_losers_get_one_trial_or_are_cut_short():
    measure = noisy(2, 0.02)
    (played := replay(lambda levels: measure(levels) ** 2)).run(SPACE, 60)
    baseline = played.trials[0].configuration
    losers = [n for c, n in tried(played).items() if c[0] in "12" and c != baseline]
    assert Counter(losers)[1] >= 0.8 * len(losers) > 0
    cut = {trial.configuration for trial in played.trials if trial.is_cut_short}
    assert cut and baseline not in cut
    assert all(truth(SPACE.named(each)) > 1.8 * 1.4 for each in cut)


@pytest.mark.parametrize(
    ("objective", "size", "a"),
    [
        (Objective("time_s", maximize=True), "1", "off"),
        (Objective("score", maximize=True), "4", "on"),
        (Objective("score", True, ["bytes <= 30", "a = off"]), "3", "off"),
    ],
)
def test_direction_and_limits(objective, size, a):
    def measure(levels):
        return {
            "time_s": truth(levels),
            "score": 2 - truth(levels),
            "bytes": 10 * int(levels["size"]),
        }

    search = (played := replay(measure)).run(SPACE, 60, objective=objective)
    assert (search.levels["size"], search.levels["a"]) == (size, a)
    assert not any(trial.is_cut_short for trial in played.trials)


def test_limits_that_nothing_meets_give_no_pick():
    search = replay().run(SPACE, 10, objective=Objective(where=["time_s < 1"]))
    assert search.levels is None and "none met time_s < 1" in search.summary


def test_a_pick_that_fails_when_it_is_confirmed_gives_way():
    def measure(levels):
        is_late = played.state.stage == "confirm"
        return None if is_late and levels["size"] == "4" else truth(levels)

    search = (played := replay(measure)).run(Space({"size": OPTIONS["size"], "a": ["on"]}), 9)
    assert search.is_confirmed and search.levels["size"] == "3"


def test_a_raised_budget_goes_on_and_a_new_level_costs_nothing():
    (played := replay()).run(SPACE, 20)
    before = list(played.trials)
    wider = SPACE.narrowed({"size": [*OPTIONS["size"], "0"]})
    assert "never tried: size=0" in played.run(wider, 20).summary and played.trials == before
    assert played.run(wider, 30).configurations == len(tried(played)) == 30


def test_an_added_input_is_measured_for_what_was_tried():
    options = {"size": OPTIONS["size"], "a": OPTIONS["a"]}
    played = replay(
        lambda levels: truth(levels) * (1 + 9 * (levels["input"] + levels["a"] == "bigon")) / 100
    )
    assert played.run(Space(options | {"input": ["small"]}), 8, ["input"]).levels["a"] == "on"
    search = played.run(Space(options | {"input": ["small", "big"]}), 8, ["input"])
    assert search.levels == {"size": "4", "a": "off"} and search.configurations == 8
    assert search.value == pytest.approx(math.sqrt(0.02 * 0.06))


def test_a_new_revision_begins_with_the_leaders_of_the_last():
    first = (played := replay()).run(Space(OPTIONS | {"revision": ["v1"]}), 30, ["revision"])
    count = len(played.trials)
    played.run(Space(OPTIONS | {"revision": ["v1", "v2"]}), 5, ["revision"])
    new = played.trials[count:]
    assert truth(SPACE.named(new[1].configuration[:-1])) == pytest.approx(first.value)
    assert len({trial.configuration for trial in new if "v1" in trial.configuration}) == 2


def test_rules_bind_the_baseline_and_hold_for_every_input():
    rules = [{"size": ["4"], "input": ["big"]}]
    space = Space(OPTIONS | {"input": ["small", "big"]}, rules, ["size > 1 or b"])
    search = Replay(truth).run(space, 20, ["input"])
    assert search.levels["size"] == "3" and search.configurations == 20
    assert "first level of every option, but b=on" in search.summary


def test_a_baseline_that_breaks_a_limit_is_said_to():
    found = replay().run(SPACE, 20, objective=Objective(where=["time_s < 5"]))
    assert " s, which breaks a limit;" in found.summary
