"""The objective, conditions, large spaces, failures and luck."""

import json
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from harness import HarnessError, recommend
from harness.benchmark.objective import Objective
from harness.benchmark.space import Space
from harness.store.database import Store
from harness.store.definitions import read_definitions, write_definition
from models.recommend import Advisor
from models.recommend.advisor import Confirmed
from tests.support.inline import InlineLab, harness
from tests.support.planted import space_of
from tests.support.stores import make_store

LEVELS = {"n": ["1", "2", "3"], "input": ["text", "video"], "revision": ["old", "new"]}
TIMES = {"text": [1, 1.2, 4], "video": [40, 20, 10]}


def store_of(folder, table, metrics=(), space=None, **fields):
    path = make_store(folder / "s.db", "toy", table, metrics, space)
    with Store(path) as store:
        write_definition(store, replace(read_definitions(store)["toy"], **fields))
    return path


@pytest.fixture(scope="module", params=[LEVELS, None], ids=["run", "imported"])
def inputs(request, tmp_path_factory):
    table = space_of(LEVELS).assign(machine="m")
    table["time_s"] = [
        TIMES[given][int(n) - 1] if revision == "new" else int(n) / 100
        for n, given, revision, _ in table.to_numpy()
    ]
    table["size"] = table["n"].astype(int) * np.where(table["input"] == "text", 1, 10)
    folder, conditions = tmp_path_factory.mktemp("s"), ["input", "revision"]
    return store_of(folder, pd.concat([table] * 2), ["size"], request.param, conditions=conditions)


def test_the_answer_is_for_the_newest_revision_overall_and_for_each_input(inputs):
    advice = recommend(inputs)
    assert advice.best[0].levels == {"n": "2"}
    assert advice.best[0].metrics["time_s"].value == pytest.approx(24**0.5)
    assert [(each.conditions, each.levels, each.overall_cost) for each in advice.by_condition] == [
        ({"input": "text"}, {"n": "1"}, pytest.approx(0.2)),
        ({"input": "video"}, {"n": "3"}, pytest.approx(1)),
    ]
    assert [effect.option for effect in advice.effects] == ["n"]
    text = harness("recommend", inputs).stdout
    assert "revision=new" in text and "20% worse" in text


def test_a_condition_can_be_set_and_a_limit_holds_on_every_input(inputs):
    assert recommend(inputs, settings="input=video").best[0].levels == {"n": "3"}
    assert recommend(inputs, where="input = text").best[0].levels == {"n": "1"}
    assert recommend(inputs, settings="revision=old").best[0].levels == {"n": "1"}
    assert [pick.levels for pick in recommend(inputs, where="size < 15").best] == [{"n": "1"}]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    table = pd.DataFrame(
        {"machine": "m", "f": ["1", "2", "3", "4"], "b": ["true", "false"] * 2}
        | {"time_s": [1, 2, 3, 4], "served": [10, 30, 20, 40], "memory": [5, 6, 1, 9]}
    )
    objective = Objective("served", True, ["memory < 8"])
    folder = tmp_path_factory.mktemp("s")
    return store_of(folder, pd.concat([table] * 2), ["served", "memory"], objective=objective)


@pytest.mark.parametrize(
    ("flags", "first"),
    [
        ([], "2"),
        (["--no-limits"], "4"),
        (["--where", "memory < 10"], "4"),
        (["--where", "f != 2"], "3"),
        (["--minimize", "served"], "1"),
        (["--metric", "memory"], "3"),
    ],
)
def test_the_objective_is_the_default(server, flags, first):
    found = json.loads(harness("recommend", server, "--json", *flags).stdout)
    assert found["best"][0]["levels"]["f"] == first


def test_a_third_metric_keeps_what_is_best_only_in_it(server):
    def front(names):
        return [pick.levels["f"] for pick in recommend(server, front=names, where=[]).front]

    assert front("time_s,served") == ["1", "2", "4"]
    assert front("time_s,served,memory") == ["1", "2", "3", "4"]


def test_python_values_stand_for_levels(server):
    (pick,) = recommend(server, machine=["m"], settings={"b": True, "f": 1.0}).best
    assert pick.levels == {"f": "1", "b": "true"}


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ({"settings": {"f": []}}, "f is given no level"),
        ({"machine": ["m", "n"]}, "one machine"),
        ({"top": 0}, "top must be"),
    ],
)
def test_mistakes_in_python_are_named(server, mistake, cause):
    with pytest.raises(HarnessError, match=cause):
        recommend(server, **mistake)


def test_imported_data_has_no_command(server):
    assert "does not say how" in harness("recommend", server, "--command", expect=2).stderr


def test_a_huge_space_is_searched_itself_within_rules_and_limits():
    space = Space({name: list("01234") for name in "abcdefghij"}, [{"a": ["0"], "b": ["0"]}])
    rows = pd.DataFrame(space.sample(80, 0), columns=list(space.options))
    numbers = rows.astype(int)
    table = rows.assign(machine="m", time_s=10 + numbers.sum(axis=1) + numbers["a"])
    advisor = Advisor(table, rows, searched=space)
    assert "".join(advisor.best().loc[0, list(rows)]) == "0100000000"
    assert "".join(advisor.best(where="c >= 2").loc[0, list(rows)]) == "0120000000"
    assert advisor.best()["time_s"][0] == pytest.approx(11)
    assert advisor.importance("m")["option"][0] == "a"


def test_a_pick_far_beyond_the_measurements_gets_a_warning(tmp_path):
    levels = {name: list("01") for name in "abcd"}
    table = space_of(levels)
    table = table.assign(machine="m", time_s=2 ** table.astype(int).sum(axis=1))[1:]
    advice = recommend(store_of(tmp_path, pd.concat([table] * 2), space=levels))
    assert advice.best[0].predicted and "far beyond any measured" in str(advice.warnings)


def switches():
    space = space_of({"O": list("0123"), **{name: ["off", "on"] for name in ("fast", *"abcd")}})
    time = (4 - space["O"].astype(int)) * np.where(space["fast"] == "on", 0.5, 1)
    return space, space.assign(machine="m", time_s=time, status="ok").sample(60, random_state=0)


def test_no_pick_is_a_likely_failure_and_the_warning_names_the_cause(tmp_path):
    space, table = switches()
    table.loc[(table["fast"] == "on") & (table["O"] != "0"), "status"] = "failed"
    advice = recommend(store_of(tmp_path, table, space={n: space[n].unique() for n in space}))
    assert {(pick.levels["O"], pick.levels["fast"]) for pick in advice.best} == {("3", "off")}
    assert "fast=on and O other than 0 failed" in str(advice.warnings)


def test_what_was_cut_short_is_slow_and_not_broken():
    space, table = switches()
    is_slow = table["a"] == "on"
    table.loc[is_slow, ["status", "time_s"]] = "timeout", 9.0
    advisor = Advisor(table.assign(**{"trial.cut_short": is_slow}), space)
    assert advisor.risks.failures is None
    assert set(advisor.best(count=20)["a"]) == {"off"}
    assert advisor.best(where="a = on")["time_s"][0] == 9


def raced(*singles):
    """The level 0 has 20 trials around 1. Each of the others has one."""
    times = [*(1 + 0.05 * np.resize([-1, 1], 20)), *singles]
    levels = ["0"] * 20 + [f"{at + 1}" for at in range(len(singles))]
    return pd.DataFrame({"machine": "m", "x": levels, "time_s": times})


@pytest.mark.parametrize(("singles", "first"), [([0.9, 1.02, 1.1, 1], "0"), ([0.7, 1.1], "1")])
def test_one_trial_outranks_many_only_beyond_luck(singles, first):
    table = raced(*singles)
    assert Advisor(table, table[["x"]]).best()["x"][0] == first


def test_a_confirmed_pick_leads_until_it_is_clearly_beaten():
    table = raced(1.01, 1.02)
    confirmed = {"m": Confirmed({"x": "2"}, "time_s", False, [])}
    advisor = Advisor(table, table[["x"]], confirmed=confirmed)
    assert tuple(advisor.best().loc[0, ["x", "time_s", "pick.confirmed"]]) == ("2", 1.02, True)
    assert not advisor.best(maximize=["time_s"])["pick.confirmed"].any()


def test_verify_measures_every_input_and_the_command_runs_from_the_store_alone(tmp_path):
    (tmp_path / "one").write_text("x")
    (tmp_path / "two").write_text("xx")
    with InlineLab(tmp_path) as real:
        benchmark = {
            "name": "count",
            "options": {"n": list(range(1, 31)), "word": ["it's $HOME"]},
            "inputs": {"one": str(tmp_path / "one"), "two": str(tmp_path / "two")},
            "env": {"N": "{n}", "TOKEN": "hidden-value"},
            "build": "{ echo {word}; seq $N; } > made",
            "command": "cat made -",
            "stdin": "input",
            "stdout": "out",
            "metrics": {"size": {"file_size": "out"}},
            "objective": {"minimize": "size"},
            "design": {"random": 5},
        }
        real.write(benchmark, repeats=1)
        real.do()
        before = {row["n"] for row in real.rows()}
        found = real.json("recommend", "-n", "2", "--verify")
        added = [row for row in real.rows() if row["n"] not in before]
        overall = [check for check in found["verified"] if not check["conditions"]]
        assert overall
        for check in overall:
            sizes = [float(row["size"]) for row in added if row["n"] == check["levels"]["n"]]
            assert len(sizes) == 2 and check["measured"] == pytest.approx(np.prod(sizes) ** 0.5)
    (store,) = tmp_path.rglob("*.db")
    printed = harness("recommend", store, "--command", "--set", "n=2")
    assert b"hidden-value" not in store.read_bytes() and "TOKEN" in printed.stderr
    (tmp_path / "input").write_text("mine")
    subprocess.run(["sh", "-c", printed.stdout], cwd=tmp_path, check=True)
    assert (tmp_path / "out").read_text() == "it's $HOME\n1\n2\nmine"
