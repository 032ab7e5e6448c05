import subprocess
import sys

import pandas as pd
import pytest

import models
from harness import load
from tests.support.planted import LEVELS, lab, thinned
from tests.support.stores import make_store


def store_of(tmp_path, levels, space=None):
    table = pd.DataFrame({"machine": "m", "a": levels, "time_s": 1.0})
    return make_store(tmp_path / "s.db", "toy", table, space=space and {"a": space})


@pytest.mark.parametrize(
    ("levels", "numbers", "kind"),
    [
        (["-1", "+2", "3.0", "010", "1e3"], [-1, 2, 3, 10, 1000], "i"),
        (["9007199254740992", "9007199254740993"], [2**53, 2**53 + 1], "i"),
        ([".5", "1", "1e-3"], [0.5, 1, 0.001], "f"),
        (["1", "1e30"], [1, 1e30], "f"),
    ],
)
def test_levels_that_are_all_numbers_come_as_numbers(tmp_path, levels, numbers, kind):
    store = store_of(tmp_path, levels)
    results = load(store, numeric=True)
    for frame in (results.trials, results.table, results.space):
        assert frame["a"].tolist() == numbers and frame["a"].dtype.kind == kind
    assert load(store).table["a"].tolist() == levels


@pytest.mark.parametrize(
    "levels",
    [
        *(["1.1", "1.10"], ["010", "10"], ["0", "-0"], ["0.1", "0.10000000000000000001"]),
        *(["1", other] for other in ("auto", "", "nan", "inf", "1e999", "1_000", "0x10", " 2")),
    ],
)
def test_other_levels_stay_text_and_none_merge(tmp_path, levels):
    results = load(store_of(tmp_path, levels), numeric=True)
    assert results.table["a"].tolist() == results.space["a"].tolist() == levels


def test_a_level_that_is_not_measured_counts_too(tmp_path):
    results = load(store_of(tmp_path, ["1", "2"], ["1", "2", "2.0"]), numeric=True)
    assert results.table["a"].tolist() == ["1", "2"]


def test_a_model_predicts_the_same_from_numbers(tmp_path):
    store = make_store(tmp_path / "s.db", "toy", thinned(lab(), new=8), space=LEVELS)
    as_text, as_numbers = (
        models.fit(results.table, results.space).predict(results.space, "new")
        for results in (load(store), load(store, numeric=True))
    )
    pd.testing.assert_frame_equal(as_text, as_numbers)


def test_a_mapping_that_never_ran_has_a_space_and_no_trials(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "toy.yaml").write_text("name: toy\ncommand: echo {n}\noptions: {n: [1, 2]}\n")
    machines = [{"name": "m", "local": True}]
    inventory = {"store": "s.db", "machines": machines, "benchmarks": ["./toy.yaml"]}
    results = load(inventory, numeric=True)
    assert results.space["n"].tolist() == [1, 2] and results.trials.empty


def test_loading_a_store_needs_no_models(tmp_path):
    script = (
        "import sys, harness; sys.modules['models'] = None; harness.load(sys.argv[1], None, True)"
    )
    subprocess.run([sys.executable, "-c", script, store_of(tmp_path, ["1"])], check=True)
