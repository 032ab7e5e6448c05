import csv
import json

import numpy as np
import pandas as pd
import pytest

from harness.analysis.question import Question, ask
from harness.analysis.results import load
from harness.analysis.subspace import with_settings
from harness.cli.output import warn
from harness.errors import InputError
from tests.support import cli
from tests.support.inline import harness
from tests.support.planted import LEVELS, base_time, lab, space_of, thinned
from tests.support.stores import make_store

CART = ("--target", "new", "--method", "cart")


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    table = thinned(lab(repeats=2), new=8).assign(status="ok")
    table["size_bytes"] = 1000 * table["size"].astype(float)
    failure = table.query("machine == 'old'")[:1].assign(machine="new", status="timeout", time_s=99)
    path = tmp_path_factory.mktemp("predict") / "lab.db"
    return make_store(path, "toy", pd.concat([table, failure]), ["size_bytes"], LEVELS)


def test_json_has_every_configuration_and_nothing_else_is_on_standard_output(store):
    done = cli.harness("predict", store, *CART, "--source", "old", "--json", "--explain")
    rows = json.loads(done.stdout)
    assert list(rows[0]) == [*LEVELS, "predicted", "low", "high", "measured"]
    assert [{name: row[name] for name in LEVELS} for row in rows] == space_of().to_dict("records")
    # The first has timed out after 99 s, whatever the line says.
    expected = [99, *3 + 2 * base_time(space_of())[1:]]
    assert [row["predicted"] for row in rows] == pytest.approx(expected)
    known = [row for row in rows if row["measured"] is not None]
    assert [row["measured"] for row in known] == pytest.approx([row["predicted"] for row in known])
    assert len(known) == 8
    assert "Tree of time_s on old" in done.stderr and "= 3 + 2 * time_s on old" in done.stderr
    assert "Expected error" in done.stderr
    assert "left out 1 trials" in done.stderr and "1 of these have only failed" in done.stderr


def test_the_table_starts_with_the_lowest_and_joint_is_the_default(store):
    lines = harness("predict", store, "--target", "new", "--top", 3).stdout.splitlines()
    picks = json.loads(harness("recommend", store, "--target", "new", "-n", 3, "--json").stdout)
    assert [line.split()[:4] for line in lines[1:4]] == [
        list(pick["levels"].values()) for pick in picks["best"]
    ]
    assert lines[4] == "" and "--top 48 shows all" in lines[5]
    assert "by joint; 8 of 48 configurations are measured there" in lines[6]
    assert lines[7].startswith("Expected error: ") and "% from lack of data)." in lines[7]


def test_a_metric_with_settings_goes_to_a_file(store, tmp_path):
    settings = ("--set", "size=4", "--set", "size=8", "--set", "mode=b")
    harness("predict", store, *CART, *settings, "--metric", "size_bytes", "-o", tmp_path / "p.csv")
    rows = pd.read_csv(tmp_path / "p.csv")
    assert len(rows) == 8 and set(rows["mode"]) == {"b"}
    assert list(rows["predicted"]) == pytest.approx(list(1000 * rows["size"]))


def test_a_level_that_is_a_formula_stays_text(tmp_path):
    levels = ["=1+1", "-9", "@x", "a;=b", "010"]
    table = pd.DataFrame({"machine": "new", "a": levels, "time_s": [1.0, 2, 3, 4, 5]})
    done = harness("predict", make_store(tmp_path / "s.db", "toy", table), *CART, "-o", "-")
    cells = [row["a"] for row in csv.DictReader(done.stdout.splitlines())]
    assert cells == ["'=1+1", "-9", "'@x", "a;=b", "010"]


def test_advice_is_a_command_that_runs(tmp_path):
    make_store(tmp_path / "s.db", "toy", thinned(lab(), new=2))
    message = harness("predict", "s.db", *CART, cwd=tmp_path, expect=2).stderr
    assert "a line needs 3" in message
    picks = harness(*message.split("`")[1].split()[1:], "--json", cwd=tmp_path).stdout
    assert len(json.loads(picks)) == 8


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--metric", "size_byte"], "did you mean 'size_bytes'?"),
        (["--metric", "user_s"], "no successful trial of toy has user_s"),
        (["--source", "olb"], "did you mean 'old'?"),
        (["--target", "nobody"], "there are some on new, old"),
        (["-o", "missing/p.csv"], "there is no folder"),
        (["-o", "lab.db"], "is a store"),
    ],
)
def test_mistakes_are_named(store, arguments, message):
    target = [] if "--target" in arguments else ["--target", "new"]
    done = harness("predict", store, *target, *arguments, cwd=store.parent, expect=2)
    assert message in done.stderr and done.stdout == ""


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("size", "expected option=level"),
        ("Size=1", "did you mean 'size'"),
        ("size=3", "choose from 1, 2, 4, 8"),
        ("size=1,x=0", "one level to each --set"),
    ],
)
def test_a_wrong_setting_is_named(store, setting, message):
    with pytest.raises(InputError, match=message):
        ask(Question(store, settings=[setting]))


def test_settings_reach_any_configuration_of_a_space_too_large_to_list(tmp_path):
    levels = {f"o{number}": ["0", "1"] for number in range(30)}
    table = pd.DataFrame(np.eye(30, dtype=int), columns=list(levels))
    store = make_store(
        tmp_path / "s.db", "big", table.assign(machine="m", time_s=1.0), space=levels
    )
    found, _ = with_settings(load(store), {name: ["1"] for name in list(levels)[2:]})
    assert sorted(found.astype(int).sum(axis=1)) == [28, 29, 29, 30]


def test_settings_reach_a_configuration_that_imported_data_lacks(tmp_path, capsys):
    store = make_store(tmp_path / "s.db", "toy", lab().query("size != '8' or mode != 'c'"))
    found, warnings = with_settings(load(store), {"mode": ["c"], "size": ["8"], "x": ["1"]})
    warn(*warnings)
    assert found.to_numpy().tolist() == [["8", "c", "1", "0"], ["8", "c", "1", "1"]]
    assert "may not be a valid one" in capsys.readouterr().err
