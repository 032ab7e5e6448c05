"""predict, recommend, suggest, report and designs, where a machine never ran the benchmark."""

import json

import numpy as np
import pandas as pd
import pytest

from models.adaptive import next_round
from tests.support.inline import InlineLab, harness
from tests.support.labs import made_up

SPEEDS = {"a": 2.0, "b": 3.0, "c": 5.0, "d": 7.0, "new": 1.0}


def imported(folder, table, *flags):
    table.to_csv(folder / "t.csv", index=False)
    harness("import", folder / "t.csv", "--store", folder / "s.db", *flags)
    return folder / "s.db"


def answer(*arguments):
    return json.loads(harness(*arguments, "--json").stdout)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """`new` is the fastest, and has run only p and q. `far` has run only what no other has."""
    folder = tmp_path_factory.mktemp("lab")
    plain = [(m, b, s * (at + 1)) for m, s in SPEEDS.items() for at, b in enumerate("pqr")]
    table = pd.DataFrame([*plain[:-1], ("far", "z", 1)], columns=["machine", "benchmark", "time_s"])
    imported(folder, table)
    tuned = [(m, n, SPEEDS[m] * n, 10 * n) for m in "abcd" for n in range(1, 7)]
    table = pd.DataFrame(tuned, columns=["machine", "n", "time_s", "size"])
    return imported(folder, table, "-b", "tuned", "--metrics", "size")


def test_predict_answers_from_other_benchmarks_and_says_which(store):
    done = harness("predict", store, "-b", "tuned", "--target", "new", "--json")
    rows = pd.DataFrame(json.loads(done.stdout))
    assert np.allclose(rows["predicted"], rows["n"].astype(int), rtol=0.03)
    assert set(rows["basis"]) == {"other benchmarks"} and rows["measured"].isna().all()
    grounds = rows["rests_on"][0]
    assert (grounds["benchmarks"], grounds["machines"]) == (["p", "q"], list("abcd"))
    assert grounds["checked_on"] and "rests on what new did in p, q" in done.stderr


def test_a_machine_that_nothing_links_is_refused_with_what_to_measure(store):
    for command in "predict", "recommend":
        done = harness(command, store, "-b", "tuned", "--target", "far", expect=2)
        assert "no benchmark links it" in done.stderr and "harness suggest" in done.stderr


@pytest.mark.parametrize("flags", [(), ("--target", "new")])
def test_recommend_ranks_such_a_machine_with_the_value_that_predict_gives(store, flags):
    found = answer("recommend", store, "-b", "tuned", *flags)
    first, value = found["best"][0], found["best"][0]["metrics"]["time_s"]
    assert (first["machine"], first["levels"]) == ("new", {"n": "1"})
    assert (value["basis"], value["measured"]) == ("other benchmarks", False)
    assert [each["machine"] for each in found["rests_on"]] == ["new"]
    (row,) = answer("predict", store, "-b", "tuned", "--target", "new", "--top", 1)
    assert (row["predicted"], row["low"]) == pytest.approx((value["value"], value["low"]))
    assert "other benchmarks" in harness("recommend", store, "-b", "tuned", *flags).stdout


def test_a_limit_that_no_other_benchmark_tells_of_leaves_the_machine_out(store):
    found = answer("recommend", store, "-b", "tuned", "--where", "size < 35")
    assert found["best"][0]["machine"] == "a"
    assert any("left out new" in each and "size" in each for each in found["warnings"])


def test_the_nearest_miss_is_on_a_machine_that_ran_the_benchmark(store):
    (miss,) = answer("recommend", store, "-b", "tuned", "--where", "time_s < 0.1")["nearest_misses"]
    assert (miss["machine"], miss["metrics"]["time_s"]["basis"]) == ("a", "measured")


def test_the_reports_map_names_each_case_whole(tmp_path):
    rows = [(m, i, "v1.9.4", SPEEDS[m]) for m in "ab" for i in ("binary", "bitmap")]
    table = pd.DataFrame(rows, columns=["machine", "input", "revision", "time_s"])
    for name in "lz4", "zstd":
        store = imported(tmp_path, table, "-b", name, "--conditions", "input,revision")
    answer("report", store, "-o", tmp_path / "r.html")
    figure = (tmp_path / "r.html").read_text().partition('id="whole-lab-figure-lab"')[2]
    assert "lz4 input=bitmap," in (drawn := figure.partition("</svg>")[0]) and "…" not in drawn


def test_suggest_picks_benchmarks_or_machines(store):
    picks = answer("suggest", store, "--target", "new", "-n", 4)
    assert {each["benchmark"] for each in picks[:3]} == {"r", "z", "tuned"}
    assert picks[3]["benchmark"] == "tuned" and len({each["n"] for each in picks}) == 3
    assert {each["machine"] for each in answer("suggest", store, "-b", "r")} == {"new", "far"}
    (pick,) = answer("suggest", store, "--target", "new", "--metric", "size", "-n", 1)
    assert pick["benchmark"] == "tuned"
    assert "inventory" in harness("suggest", store, "--measure", expect=2).stderr


def test_the_report_tells_measured_from_predicted(store, tmp_path):
    found = answer("report", store, "-o", tmp_path / "r.html")
    bases = {(each["benchmark"], each["machine"]): each["basis"] for each in found["lab"]["cells"]}
    kinds = bases["p", "new"], bases["r", "new"], bases["r", "far"]
    assert kinds == ("measured", "other benchmarks", "unknown")
    best = found["benchmarks"]["tuned"]["best_configuration"]
    assert (best["machine"], best["basis"]) == ("new", "other benchmarks")
    page = (tmp_path / "r.html").read_text()
    assert "Machines against benchmarks" in page and " ~</td>" in page
    assert "One with a cross has no value" in page
    assert "rests on what new did in p, q" in page


def test_the_report_does_not_call_an_average_measured_that_rests_on_one_configuration(tmp_path):
    rows = [(m, n, SPEEDS[m] * n) for m in "ab" for n in (1, 10, 100)] + [("new", 1, 1)]
    table = pd.DataFrame(rows, columns=["machine", "n", "time_s"])
    imported(tmp_path, table, "-b", "tuned")
    store = imported(tmp_path, table[table["n"] == 1].drop(columns="n"), "-b", "plain")
    cells = answer("report", store, "-o", tmp_path / "r.html")["lab"]["cells"]
    doubted = [
        (c["benchmark"], c["machine"], c["basis"]) for c in cells if c["basis"] != "measured"
    ]
    assert doubted == [("tuned", "new", "partly measured")]
    assert " *</td>" in (tmp_path / "r.html").read_text()


def test_many_programs_may_be_the_cases_of_one_benchmark(tmp_path):
    table = made_up(10, 12).rename(columns={"benchmark": "name"})
    own = table[table["machine"] == "m0"]
    flags = "-b", "suite", "--conditions", "name"
    store = imported(tmp_path, table.drop(own.index), *flags)
    picks = [each["name"] for each in answer("suggest", store, "--target", "m0", "-n", 4)]
    imported(tmp_path, own[own["name"].isin(picks)], *flags)
    rows = pd.DataFrame(answer("predict", store, "--target", "m0")).merge(own)
    assert (rows["basis"] == "other benchmarks").sum() == 8
    assert (rows["predicted"] / rows["time_s"] - 1).abs().mean() < 0.06
    assert len(answer("recommend", store)["machines"]) == 10


@pytest.mark.parametrize(("condition", "most"), [("input", 15), ("revision", 30)])
def test_an_adaptive_design_spares_known_inputs_but_no_revision(condition, most):
    table = made_up(12, 30, noise=0.01).rename(columns={"benchmark": condition})
    is_own, space = table["machine"] == "m0", table[[condition]].drop_duplicates()
    is_shown, memory = ~is_own, None
    while True:
        asked = {"machine": "m0", "target": 0.05, "memory": memory, "conditions": [condition]}
        found = next_round(table[is_shown], space, **asked)
        if found.state != "measuring":
            break
        is_shown, memory = is_shown | table[condition].isin(found.picks[condition]), found.memory
    measured = (is_shown & is_own).sum()
    assert measured == most if condition == "revision" else 5 <= measured <= most


def test_an_adaptive_design_spares_a_known_benchmark_but_not_after_fresh(tmp_path):
    with InlineLab(tmp_path) as real:
        made_up(12, 8, traits=0, noise=0.001)[1:].to_csv(tmp_path / "t.csv", index=False)
        harness("import", tmp_path / "t.csv", "--store", real.store)
        benchmark = {"name": "b0", "command": f"touch {real.log}", "design": {"adaptive": "9%"}}
        real.write(benchmark, ["m0"], repeats=1)
        real.do()
        assert not real.log.exists()
        real.do("run", "--fresh")
        assert real.log.exists()


def test_a_new_machine_joins_over_ssh_with_one_command(tmp_path):
    with InlineLab(tmp_path) as real:
        real.server("new")
        plain = [{"name": f"nap{n}", "command": f"sleep 0.0{n}"} for n in (1, 2, 3)]
        tuned = {"name": "count", "options": {"n": [1, 2, 3]}, "command": "sleep 0.0{n}"}
        real.write([*plain, tuned], ["a", "b"], repeats=1)
        real.do()
        real.write([*plain, tuned], ["a", "b", "new"], repeats=1)
        picks = real.json("suggest", "--target", "new", "-n", "2", "--measure")
        measured = {each["benchmark"] for each in picks}
        assert len(measured) == 2
        for name in "nap1", "nap2", "nap3", "count":
            rows = answer("predict", real.inventory, "-b", name, "--target", "new")
            assert all(0.002 < row["predicted"] < 1 for row in rows)
            assert sum(row["measured"] is not None for row in rows) == (name in measured)
        name = min({"nap1", "nap2", "nap3"} - measured)
        (check,) = real.json("recommend", "-b", name, "--verify")["verified"]
        assert check["machine"] == "new" and check["measured"] > 0.01


def test_only_current_trials_of_the_other_benchmarks_count(tmp_path):
    def ask(expect):
        arguments = "-b", "r", "--target", "new", "--json"
        return harness("predict", real.inventory, *arguments, expect=expect).stdout

    with InlineLab(tmp_path) as real:
        p, q, r = ({"name": name, "command": "true"} for name in "pqr")
        real.write([p, q, r], ["a"], repeats=1)
        real.do()
        real.write([p, q], ["new"], repeats=1)
        real.do()
        edited, broken = q | {"command": "sleep 0"}, {"name": "s", "command": "echo {lost}"}
        real.write([p, edited, r, broken], ["a", "new"], repeats=1)
        assert json.loads(ask(0))[0]["rests_on"]["benchmarks"] == ["p"]
        real.write([p | {"command": "sleep 0"}, edited, r], ["a", "new"], repeats=1)
        ask(2)

        real.write([p, q, r], ["a", real.machine("new", env={"MODE": "slow"})], repeats=1)
        real.do("run", "-b", "q")
        (row,) = answer("predict", real.store, "-b", "r", "--target", "new")
        assert row["rests_on"]["benchmarks"] == ["q"]
