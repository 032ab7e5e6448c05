import json

import numpy as np
import pandas as pd
import pytest

import models
from models.adaptive import next_round
from tests.support import joint_labs
from tests.support.planted import lab, space_of, thinned
from tests.support.replay import replay

SPACE = space_of({"a": range(1, 9), "b": range(1, 7), "c": "xyz"})


def smooth(noise):
    time = (SPACE["a"] + 10 / SPACE["b"]) * SPACE["c"].map({"x": 1, "y": 1.3, "z": 2})
    times = pd.DataFrame({"old": time, "new": 2 + time / 2})
    return joint_labs.Lab("smooth", SPACE, times).with_noise(noise, 0)


def test_the_effort_follows_the_target_and_the_target_is_met():
    loose, tight = (replay(smooth(0.003), target, 0) for target in (0.1, 0.01))
    assert set(loose["state"]) == set(tight["state"]) == {"reached"}
    assert (loose["true"] < 0.1).all() and (tight["true"] < 0.01).all()
    assert loose["measured"].sum() < tight["measured"].sum() < len(SPACE)


def test_noise_that_puts_the_target_out_of_reach_is_named():
    ends = pd.concat(replay(smooth(0.1), 0.02, seed) for seed in range(4))
    assert set(ends["state"]) == {"noise"} and (ends["measured"] < 70).all()
    assert 1 / 1.5 < (ends["reported"] / ends["true"]).mean() < 1.5


def test_noise_does_not_end_a_machine_early_while_its_fit_is_poor():
    ends = pd.concat(replay(smooth(0.03), 0.03, seed, bursts=True) for seed in range(1, 5))
    # A machine that no burst hits may reach the target.
    assert (ends["state"] == "noise").sum() >= 6 and (ends["true"] < 0.05).all()


def test_the_budget_is_kept_exactly():
    ends = replay(smooth(0), 1e-6, 0, budget=11)
    assert set(ends["state"]) == {"budget"} and set(ends["measured"]) == {11}


def test_failed_picks_count_against_the_budget():
    space, memory = SPACE, None
    for _ in range(10):
        step = next_round(pd.DataFrame(), space, machine="a", target=0.05, budget=20, memory=memory)
        space, memory = space.drop(step.picks.index), step.memory
    assert step.state == "budget" and len(SPACE) - len(space) == 20


def test_a_measured_space_is_exhausted():
    step = next_round(lab(), space_of(), machine="new", target=0.05)
    assert (step.state, step.error, len(step.picks)) == ("exhausted", None, 0)


def test_a_good_fit_alone_ends_nothing_and_nor_does_one_whose_forecasts_missed():
    table, space = thinned(lab(0.01), new=20), space_of()
    first = next_round(table, space, machine="new", target=0.05)
    assert first.state == "measuring" and first.error is None
    table = pd.concat([table, first.picks.merge(lab(0.01).query("machine == 'new'"))])
    memory = json.loads(json.dumps(first.memory))
    honest = next_round(table, space, machine="new", target=0.05, memory=memory)
    for forecast in memory["pending"]:
        forecast["log"] += np.log(2)
    wrong = next_round(table, space, machine="new", target=0.05, memory=memory)
    assert honest.state == "reached" and wrong.state == "measuring"
    assert honest.error == models.fit(table, space).error("new")


@pytest.mark.parametrize("keys", [{"target": 0}, {"target": 0.05, "budget": 0}])
def test_an_impossible_goal_is_refused(keys):
    with pytest.raises(models.ModelError, match=list(keys)[-1]):
        next_round(lab(), space_of(), machine="new", **keys)
