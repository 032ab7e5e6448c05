"""The search of a space under a score, and the model of where configurations fail."""

import numpy as np
import pandas as pd
import pytest

from harness.benchmark.space import Space
from models.failures.causes import FailureModel
from models.spaces import climb, lattice_of
from tests.support import tuning_spaces

SWITCHES = {f"s{at}": ["off", "on"] for at in range(24)}
FLAGS = Space({"O": list("0123"), "unroll": [str(n) for n in range(1, 17)], **SWITCHES})


def test_it_climbs_to_the_best_of_a_trillion():
    problem = tuning_spaces.additive(0)
    lattice, rng = lattice_of(problem.space), np.random.default_rng(0)

    def score(codes):
        return np.asarray(problem.cost(lattice.frame(codes)), dtype=float)

    assert sorted(climb(lattice, score, lattice.sample(1000, rng), rng, 6)[1])[:3] == [12, 13, 13]


def flag_table(fails, count=100, machine="m", seed=0):
    rows = pd.DataFrame(FLAGS.sample(count, seed), columns=list(FLAGS.options))
    return rows.assign(machine=machine, time_s=1.0, status=np.where(fails(rows), "failed", "ok"))


def causes(table, **arguments):
    return [each.text for each in FailureModel(table, list(FLAGS.options), **arguments).causes]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("s3 == 'on'", ["s3=on"]),
        ("s3 == 'on' and O != '0'", ["s3=on and O other than 0"]),
        ("unroll in ['12', '13', '14', '15', '16']", ["unroll from 12 up"]),
        ("O == '2' or (s1 == 'on' and s2 == 'off')", ["O=2", "s1=on and s2=off"]),
    ],
)
def test_the_causes_name_the_guilty_levels_and_no_others(rule, expected, seed):
    table = flag_table(lambda rows: rows.eval(rule), seed=seed)
    assert sorted(causes(table)) == expected
    unseen = flag_table(lambda rows: rows.eval(rule), seed=99)
    chance = FailureModel(table, list(FLAGS.options)).chance(unseen, "new")
    assert list(chance > 0.5) == list(unseen["status"] == "failed")


@pytest.mark.parametrize("share", [0.03, 0.2, 0.5, 1])
def test_failures_by_chance_blame_no_level(share):
    for seed in range(5):
        lots = np.random.default_rng(seed).random(100)
        assert causes(flag_table(lambda _, lots=lots: lots < share, seed=seed)) == []


def test_levels_that_explain_the_failures_equally_are_all_named():
    table = flag_table(lambda rows: rows["s1"] == "on").assign(s7=lambda rows: rows["s1"])
    assert causes(table) == ["s1=on, or s7=on (the trials cannot tell which)"]


def test_a_failure_of_one_machine_is_not_expected_of_another():
    old = flag_table(lambda rows: rows["s0"] == "on", machine="old")
    table = pd.concat([old, flag_table(lambda _: False, machine="new", seed=1)])
    assert causes(table) == ["s0=on and machine=old"]
    model = FailureModel(table, list(FLAGS.options))
    assert model.chance(old.query("s0 == 'on'"), "new").max() < 0.1


def test_a_timeout_is_no_failure_unless_asked():
    table = flag_table(lambda rows: rows["O"] == "0").replace({"failed": "timeout"})
    assert causes(table) == []
    assert causes(table, timeouts=True) == ["O=0"]
