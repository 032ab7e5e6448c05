import json
import statistics

import pandas as pd
import pytest

from harness import compare
from harness.text import timing
from tests.support.inline import harness
from tests.support.stores import make_store

TIMES = {"a": [1.0, 1.01, 1.02], "b": [2.0, 2.01, 3.5], "c": [3.0, 3.02, 3.05]}


def trials(times):
    rows = [("m", level, time, "ok") for level, each in times.items() for time in each]
    return pd.DataFrame(rows, columns=["machine", "level", "time_s", "status"])


def test_show_gives_the_spread_of_each_configuration_and_marks_outliers(tmp_path):
    frame = trials(TIMES)
    frame.loc[len(frame)] = ["m", "c", 99.0, "timeout"]
    store = make_store(tmp_path / "s.db", "work", frame, space={"level": "abcd"})
    (shown,) = json.loads(harness("show", store, "--json").stdout)["benchmarks"]
    assert shown["space_size"] == 4
    assert [shown["coverage"][0][key] for key in ("configurations", "ok", "failed")] == [3, 9, 1]
    for row in shown["configurations"]:
        times = TIMES[row["level"]]
        assert row["time.median_s"] == statistics.median(times)
        times = sorted(times)[: len(times) - row["trials.outliers"]]
        assert row["time.spread"] == pytest.approx(statistics.stdev(times) / statistics.mean(times))
        assert row["trials.outliers"] == (row["level"] == "b")
    marked = [line for line in harness("show", store).stdout.splitlines() if "1 outlier" in line]
    assert [line.split()[1] for line in marked] == ["b"]


def test_a_long_list_keeps_the_fastest_and_the_outliers(tmp_path):
    times = {f"x{n}": [n, n * 1.001, n * (3 if n == 70 else 1.002)] for n in range(1, 101)}
    store = make_store(tmp_path / "s.db", "work", trials(times))
    short = harness("show", store).stdout
    assert " x1 " in short and " x70 " in short and " x50 " not in short and "--all" in short
    assert " x50 " in harness("show", store, "--all").stdout
    assert "nobody" in harness("show", store, "--machine", "nobody", expect=2).stderr


def shown_rows(store, *flags):
    (shown,) = json.loads(harness("show", store, "--json", *flags).stdout)["benchmarks"]
    return shown["configurations"]


def test_ordinary_scatter_is_no_outlier(tmp_path):
    store = make_store(tmp_path / "s.db", "work", trials({"a": [1.0, 1.1, 1.25, 1.4]}))
    assert shown_rows(store)[0]["trials.outliers"] == 0


@pytest.mark.parametrize(("stray", "mark"), [([9.0], ""), ([2.0, 2.1, 2.2, 2.3, 2.4], "load")])
def test_show_and_compare_give_the_mean_of_the_trials_that_count(tmp_path, stray, mark):
    quiet = [0.97, 1.0, 1.01, 1.06]
    frame = trials({"slow": [1.2, 1.21, 1.23, 1.2], "fast": quiet + stray})
    frame["trial.disturbance"] = [""] * 8 + [mark] * len(stray)
    store = make_store(tmp_path / "s.db", "work", frame)
    first, second = shown_rows(store)
    assert (first["level"], first["objective.mean"]) == ("fast", pytest.approx(1.01))
    assert (first["objective.max"], first["trials.ok"]) == (max(stray), 4 + len(stray))
    (row,) = compare(store, base="level=fast", new="level=slow").rows
    assert (row.base_mean, row.new_mean) == (first["time.mean_s"], second["time.mean_s"])
    assert (row.ratio, row.verdict) == (pytest.approx(1.21 / 1.01), "worse")


def test_a_lucky_single_trial_does_not_lead(tmp_path):
    times = {"lucky": [0.94], "sure": [0.95, 1.05] * 10, "slow": [1.5]}
    store = make_store(tmp_path / "s.db", "work", trials(times))
    assert [row["level"] for row in shown_rows(store)] == ["sure", "lucky", "slow"]


def test_what_breaks_a_limit_or_fails_too_often_comes_last(lab):
    script = "echo v {k}; test {k} != 2 || exit 1; test {k} = 3 || echo size $((10 - {k}))"
    metrics = {name: {"regex": rf"{name} (\d+)"} for name in ("v", "size")}
    benchmark = {"name": "w", "options": {"k": [1, 2, 3, 4, 5, 6]}, "command": script}
    objective = {"minimize": "v", "where": "size < 9 and k != 4"}
    lab.write(benchmark | {"shell": True, "metrics": metrics, "objective": objective}, repeats=1)
    lab.do(expect=1)
    rows = shown_rows(lab.inventory)
    assert [(row["k"], row["objective.broken_limits"]) for row in rows[:4]] == [
        *(("5", []), ("6", []), ("1", ["size < 9"]), ("4", ["k != 4"]))
    ]
    assert {row["k"] for row in rows if not row["trials.work"]} == {"2", "3"}


def test_show_ranks_by_the_objective_under_each_condition(tmp_path):
    rows = [
        f"m,{file},{n},{n * rate},{n}" for file, rate in (("a", 10), ("b", 1000)) for n in (1, 2)
    ]
    (file := tmp_path / "t.csv").write_text("\n".join(["machine,file,n,rps,time_s", *rows]))
    flags = "-b", "w", "--maximize", "rps", "--conditions", "file"
    harness("import", file, "--store", store := tmp_path / "s.db", *flags)
    text = harness("show", store).stdout
    assert "Each file is ranked by itself" in text
    assert "rps, higher is better" in text and "2,000   510.0  10.00" in text
    lines = [line.split()[1:5] for line in text.splitlines()[-5:-1]]
    assert [(line[0], line[3]) for line in lines] == [
        *(("a", "20.00"), ("a", "10.00"), ("b", "2,000"), ("b", "1,000"))
    ]
    (shown,) = json.loads(harness("show", store, "--json").stdout)["benchmarks"]
    first = shown["configurations"][0]
    assert (first["objective.median"], first["time.median_s"]) == (20, 2)
    assert "fastest" in harness("show", store, "--metric", "time_s").stdout
    assert "did you mean 'rps'" in harness("show", store, "--metric", "rpss", expect=2).stderr


def test_show_gives_failures_by_step_and_each_kind_of_warning_once(tmp_path):
    frame = pd.DataFrame(
        [
            *[("failed", "build", "no cc", None, False)] * 2,
            ("failed", "check", "differs", None, False),
            ("timeout", "command", None, None, True),
            ("ok", None, None, "prepare: wrote 1\ncommand: left x", False),
            ("ok", None, None, "prepare: wrote 2", False),
        ],
        columns=["status", "trial.step", "trial.error", "trial.warning", "trial.cut_short"],
    )
    store = make_store(tmp_path / "s.db", "work", frame.assign(machine="m", time_s=1.0))
    lines = harness("show", store).stdout.splitlines()
    assert [line for line in lines if " trial" in line and ":" in line] == [
        "2 trials failed in build: no cc",
        "1 trial failed in check: differs",
        "warning in 2 trials: prepare: wrote 1",
        "warning in 1 trial: command: left x",
    ]
    assert lines[-1].endswith("3 failed, 1 cut short")


def test_a_time_is_written_in_the_unit_that_fits():
    times = 2.96e-10, 4.46e-8, 9.9999e-7, 2.5e-4, 0.0125, 0.99999, 120
    texts = "0.296 ns", "44.6 ns", "1 µs", "250 µs", "12.5 ms", "1.000 s", "120.0 s"
    assert tuple(map(timing, times)) == texts
