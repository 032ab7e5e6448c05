"""A limit relative to `best` means the same in every command."""

import json

import numpy as np
import pytest

import harness
from models.errors import ModelError
from models.limits import parse_limits
from tests.support import inline
from tests.support.lab import Lab

# By input: each level's size. Level 4 would be the smallest, but it fails its check.
SIZES = {"small": [200, 104, 100, 1], "large": [1010, 1030, 1000, 1]}
COMMAND = "read a b c d < input; set -- $a $b $c $d; shift $(({n} - 1)); echo size $1 cost {n}"


def measured(folder, where, design="full"):
    for name, sizes in SIZES.items():
        (folder / name).write_text(" ".join(map(str, sizes)) + "\n")
    benchmark = {
        "name": "toy",
        "options": {"n": [1, 2, 3, 4]},
        "inputs": {name: name for name in SIZES},
        "shell": True,
        "command": COMMAND,
        "check": "test {n} != 4",
        "metrics": {name: {"regex": rf"{name} (\d+)"} for name in ("cost", "size")},
        "objective": {"minimize": "cost", "where": where},
        "design": design,
    }
    with Lab(folder) as lab:
        lab.write(benchmark)
        return lab.inventory, harness.run(lab.inventory)[0].benchmarks["toy"].search


def said(*words):
    return json.loads(inline.harness(*words, "--json", expect=None).stdout)


def test_every_command_takes_the_best_of_each_case(tmp_path):
    inventory, search = measured(tmp_path, ["size < 1.05 * best"], {"optimize": 4})
    line = "limit size < 1.05 * best (105.0): size is 104.0 with input=small"
    assert search.levels == {"n": "2"} and line in search.summary
    assert line in inline.harness("recommend", inventory).stdout
    advice = harness.recommend(inventory)
    assert [pick.levels["n"] for pick in advice.best] == ["2", "3"]
    own = {pick.conditions["input"]: pick.levels["n"] for pick in advice.by_condition}
    assert own == {"small": "2", "large": "1"}
    assert not harness.recommend(inventory, settings={"n": 1}).best
    rows = said("show", inventory)["benchmarks"][0]["configurations"]
    assert [(x["input"], x["n"]) for x in rows if x["objective.broken_limits"]] == [("small", "1")]
    top = harness.predict(inventory, machine=search.machine, settings={"input": "small"}, top=1)
    assert list(top["n"]) == ["2"]
    sides = "--base", "input=large", "--new", "input=small"
    rows = said("compare", inventory, *sides, "--set", "n=1", "--set", "n=2")["rows"]
    assert {x["levels"]["n"]: x["verdict"] for x in rows} == {"1": "worse", "2": "same"}


def test_what_misses_the_limits_by_the_least_is_shown(tmp_path):
    inventory, search = measured(tmp_path, ["size < 500"], {"optimize": 4})
    line = "imit size < 500: size is 1,000 with input=large"
    assert "nearest miss: n=3" in search.summary and line in search.summary
    card = harness.report(inventory, tmp_path / "page.html")
    assert "None within the limits n=3" in repr(card)
    assert "size is 1,000" in card.benchmarks["toy"]["best_configuration"]["detail"]


@pytest.mark.parametrize(
    ("text", "values", "holds"),
    [
        ("x > best*0.9", [100, 91, 89], [True, True, False]),
        ("x <= best and x < 9", [2, 3], [True, False]),
        ("x < 1.1 * best", [-100, -91, -89], [True, True, False]),
        ("x < 1.1 * best", [0, 1], [True, False]),
    ],
)
def test_a_margin_leads_away_from_the_best(text, values, holds):
    limit, values = parse_limits(text, None)[0], np.array(values, dtype=float)
    best = limit.best(values, np.ones(len(values), dtype=bool), np.zeros(len(values), dtype=int))
    assert list(limit.holds(values, best)) == holds


@pytest.mark.parametrize("text", ["x < 0.9 * best", "x > 1.05 * best", "x < best"])
def test_a_limit_that_nothing_could_meet_is_refused(text):
    with pytest.raises(ModelError, match="not even the best"):
        parse_limits(text, None)


def test_a_level_may_be_called_best():
    assert [(x.value, x.factor) for x in parse_limits("q = best and r != bestest", None)] == [
        ("best", None),
        ("bestest", None),
    ]
