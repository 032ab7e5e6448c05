"""predict, suggest, evaluate and the designs, with inputs, an objective and failures."""

import json

import pandas as pd
import pytest

import harness as api
import models
from harness.benchmark.space import Space
from harness.designs.listed import PickList
from models.adaptive import next_round
from tests.support.inline import harness
from tests.support.planted import LEVELS, base_time, lab, space_of, thinned
from tests.support.stores import make_store

SPACE = space_of()
INPUTS = pd.concat([SPACE.assign(input=name) for name in ("old", "new")], ignore_index=True)


def by_input(**counts):
    return thinned(lab(0.003), **counts).rename(columns={"machine": "input"}).assign(machine="m")


def imported(folder, table, *flags):
    table.to_csv(folder / "t.csv", index=False)
    harness("import", folder / "t.csv", "--store", folder / "s.db", "-b", "toy", *flags)
    return folder / "s.db"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    table = by_input(old=40, new=8)
    table = table.assign(rate=100 / table["time_s"]).drop(columns="time_s")
    flags = "--conditions", "input", "--maximize", "rate"
    return imported(tmp_path_factory.mktemp("inputs"), table, *flags)


def test_an_input_with_few_trials_is_predicted_from_the_others(store):
    done = harness("predict", store, "--target", "m", "--set", "input=new", "--json")
    rows = pd.DataFrame(json.loads(done.stdout))
    assert len(rows) >= 40 and rows["measured"].count() == 8
    assert (rows["predicted"] * (3 + 2 * base_time(rows)) / 100 - 1).abs().mean() < 0.05
    assert "rate on m" in done.stderr and "Expected error with input=new: " in done.stderr
    assert "input=old" not in done.stderr


def test_the_best_is_the_highest_where_the_objective_says_so(store):
    top = json.loads(harness("predict", store, "--target", "m", "--top", 1, "--json").stdout)
    assert (top[0]["size"], top[0]["mode"], top[0]["input"]) == ("1", "a", "old")


@pytest.mark.parametrize("method", ["joint", "cart"])
def test_suggestions_go_to_the_input_with_few_trials(store, method):
    done = harness("suggest", store, "--target", "m", "-n", 6, "--json", "--method", method)
    picks = pd.DataFrame(json.loads(done.stdout))
    assert list(picks["input"]) == ["new"] * 6 and not picks.duplicated().any()
    assert picks.merge(api.load(store).table).empty


def test_a_machine_and_an_input_may_be_named_at_once_as_advice_does(store):
    done = harness("suggest", store, "--target", "next (input=old)", "-n", 2, "--json")
    assert [pick["input"] for pick in json.loads(done.stdout)] == ["old"] * 2


def test_optimize_looks_where_the_objective_is_best(tmp_path):
    table = thinned(lab(0.003), old=48, new=12).rename(columns={"time_s": "rate"})
    store = imported(tmp_path, table, "--maximize", "rate")
    done = harness("suggest", store, "--target", "new", "--optimize", "-n", 3, "--json")
    assert base_time(pd.DataFrame(json.loads(done.stdout))).max() > base_time(SPACE).quantile(0.8)


def test_an_input_is_held_out_as_a_machine_is(store):
    flags = "--source", "input=old", "--target", "new", "--sample", 20, "--picks", 4, "--draws", 1
    (row,) = json.loads(harness("evaluate", store, *flags, "--json").stdout)
    assert (row["source"], row["target"]) == ("m (input=old)", "m (input=new)")
    assert row["tested"] > 0 and row["mre_pct"] < 15
    assert "did you mean" in harness("evaluate", store, "--target", "input=nwe", expect=2).stderr


def test_a_list_that_names_an_input_is_measured_only_there(tmp_path):
    space, path = Space({"a": ["1", "2"], "input": ["x", "y"]}), tmp_path / "picks.csv"
    path.write_text("a,input\n1,y\n")
    assert PickList(path).choose(space, ["input"], 1, 0) == [("1", "y")]
    path.write_text("a\n1\n")
    assert PickList(path).choose(space, ["input"], 1, 0) == [("1", "x"), ("1", "y")]


def test_adaptive_rounds_share_picks_and_leave_a_finished_input_alone():
    def step(table):
        return next_round(table, INPUTS, machine="m", target=0.05, conditions=["input"])

    first = step(pd.DataFrame()).picks
    assert list(first.groupby(list(LEVELS)).size()) == [2] * 8
    assert set(step(by_input(new=2)).picks["input"]) == {"new"}


def with_failures(status):
    table = lab(0.003).query("machine == 'new'").sample(24, random_state=0).assign(status="ok")
    table.loc[table["mode"] == "c", "status"] = status
    return table


def test_picks_keep_away_from_what_fails_but_not_from_what_is_slow(tmp_path):
    def modes(status):
        table = with_failures(status)
        picks = next_round(table, SPACE, machine="new", target=0.001).picks
        assert picks.merge(table).empty
        return set(picks["mode"])

    assert modes("failed") == {"a", "b"} and "c" in modes("timeout")
    store = make_store(tmp_path / "s.db", "toy", with_failures("failed"), space=LEVELS)
    done = harness("suggest", store, "--target", "new", "--json")
    assert {pick["mode"] for pick in json.loads(done.stdout)} == {"a", "b"}
    assert "may well fail, as trials have with mode=c" in done.stderr


@pytest.mark.parametrize(
    "design", [{"adaptive": "5%"}, {"transfer": {"source": "a", "sample": 6, "picks": 3}}]
)
def test_designs_follow_the_objective_under_every_condition(tmp_path, design):
    (tmp_path / "toy.yaml").write_text(
        "name: toy\ncommand: expr {n} '*' {load} + 10\nconditions: [load]\n"
        "options: {load: [2, 3]}\nranges: {n: {from: 1, to: 30}}\n"
        "metrics: {rate: {regex: '(\\d+)'}}\nobjective: {maximize: rate}\n"
    )
    machines = [{"name": name, "local": True} for name in ("a", "b")[: 1 + ("transfer" in design)]]
    benchmark = {"use": str(tmp_path / "toy.yaml"), "design": design, "repeats": 1, "warmup": 0}
    store = tmp_path / "s.db"
    api.run({"store": str(store), "machines": machines, "benchmarks": [benchmark]})
    table = api.load(store).table
    counts = table[table["machine"] == machines[-1]["name"]].groupby("load").size()
    assert list(counts) == ([3, 3] if "transfer" in design else [20, 20])


@pytest.mark.parametrize("method", ["joint", "cart"])
def test_fit_takes_a_marked_condition_for_a_case_as_predict_does(tmp_path, method):
    table = by_input(old=40, new=8).rename(columns={"input": "video"})
    store = imported(tmp_path, table, "--conditions", "video")
    done = harness("predict", store, "--target", "m", "--method", method, "--json")
    rows, results = pd.DataFrame(json.loads(done.stdout)), api.load(store)
    model = models.fit(results.table, rows[results.options], method)
    assert list(model.predict(rows, "m")["predicted"]) == pytest.approx(list(rows["predicted"]))
    assert [case.given for case in model.accuracies("m")] == ["video=old", "video=new"]


def test_fit_never_takes_two_inputs_for_repeats():
    table = by_input(old=40, new=8)
    with pytest.raises(models.ModelError, match="add input to the space"):
        models.fit(table, SPACE)
    assert len(models.fit(table, INPUTS).accuracies("m")) == 2
    assert len(models.fit(table, INPUTS, conditions=[]).accuracies("m")) == 1
    assert len(models.fit(table.query("input == 'old'"), SPACE).accuracies("m")) == 1


def test_an_input_that_cannot_meet_a_limit_is_named_beside_the_others_picks(tmp_path):
    rows = [("few", 1, 1.0, 40), ("few", 2, 2.0, 20), ("many", 1, 3.0, 90), ("many", 2, 5.0, 70)]
    table = pd.DataFrame(rows, columns=["input", "effort", "time_s", "kb"]).assign(machine="m")
    store = imported(tmp_path, table, "--conditions", "input", "--metrics", "kb")
    advice = api.recommend(store, where="kb < 30")
    assert not advice.best
    for picks, name in (advice.by_condition, "few"), (advice.nearest_misses, "many"):
        assert [each.conditions | each.levels for each in picks] == [{"input": name, "effort": "2"}]
    assert "with input=many" in harness("recommend", store, "--where", "kb < 30").stdout
