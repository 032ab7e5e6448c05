"""Tools' files that hold summaries, and their CSV."""

import json

import pytest

from harness import load
from harness.analysis.results import benchmark_names
from harness.benchmark.objective import Objective
from tests.support import inline


def summed(store, column="time_s", by="name"):
    """The count, the mean and the deviation of each test."""
    found = load(store).table.groupby(by)[column].agg(["count", "mean", "std"])
    return {name: pytest.approx(list(row)) for name, row in found.iterrows()}


def test_hyperfines_csv_names_its_commands_as_its_json_does(read):
    rows = "".join(f"{c} {n},{n}.5,0,1,0.25,0,1,2,{n}\n" for n in (1, 2) for c in "ab")
    header = "command,mean,stddev,median,user,system,min,max,parameter_n\n"
    found, _ = read(header + rows, "command", "n", "time_s", "user_s")
    assert found[1:3] == [["b {n}", "1", 1.5, 0.25], ["a {n}", "2", 2.5, 0.25]]


def test_hyperfine_2s_csv_has_a_unit_for_each_measurement(read):
    names = "memory_peak_resident", "time_wall_clock", "instructions"
    header = ",".join(f"{name}_{each}" for name in names for each in ("unit", "mean", "stddev"))
    text = f"command,{header}\nxz,MiB,1.5,0,ms,250,1,B,2,0\n"
    rows, _ = read(text, "command", "max_rss_bytes", "time_s", "instructions")
    assert rows == [["xz", 1.5 * 2**20, 0.25, 2e9]]


def test_hyperfine_2s_json_has_every_run(read):
    def run(time_s, code):
        quantities = {"time_wall_clock": time_s, "time_user": time_s / 2}
        return {name: {"value": v, "unit": "second"} for name, v in quantities.items()} | {
            "memory_peak_resident": {"value": 4096.0, "unit": "byte"},
            "exit_code": code,
        }

    results = [
        {"command": "x", "measurements": [run(n, 0), run(9, 1)], "parameters": {"n": {"value": n}}}
        for n in (1, 2)
    ]
    metadata = {"start_time": "2026-03-04T05:06:07Z"}
    document = {"schema_version": 2, "metadata": metadata, "results": results}
    rows, _ = read(document, "n", "status", "time_s", "user_s", "max_rss_bytes", "started_at")
    assert rows[2] == ["2", "ok", 2, 1, 4096, "2026-03-04T05:06:07.000000Z"]
    assert [row[1] for row in rows] == ["ok", "failed"] * 2


GOOGLE = """Running ./bench
name,iterations,real_time,cpu_time,time_unit,bytes_per_second,label,error_occurred,error_message,"rows"
"a/8",90,500,1,ns,7,,,,1e+06
"a/8_mean",2,500,1,ns,7,,,,1e+06
"a/8_stddev",2,7,1,ns,7,,,,1
"a/8_max",2,7,1,ns,7,,,,1
"a_BigO",,5,4,(1),,,,,
"trimmed_mean",3,12.5,1,ms,,fast,,,
"b_mean",4,2,1,s,,,,,
"b_stddev",4,0.1,0,s,,,,,
"b_cv",4,0.05,0,,,,,,
"c",,,,,,,true,"no disk"
"d",,,,,,,false,"no GPU"
"""


def test_google_benchmarks_csv_has_counters_statistics_and_errors(read, store):
    rows, warnings = read(GOOGLE, "name", "arg1", "status", "time_s", "rows")
    assert rows[:2] == [["a", "8", "ok", 5e-7, 1e6], ["trimmed_mean", "", "ok", 0.0125, None]]
    assert rows[6:] == [["c", "", "failed", None, None]]
    assert summed(store)["b"] == [4, 2, 0.1]
    assert load(store).options == ["name", "arg1"] and "left out d" in warnings[1]


# With 5 samples, the 99.9% interval reaches 8.610 standard errors from the mean.
JMH = """Benchmark;Mode;Threads;Samples;Score;"Score Error (99,9%)";Unit;Param: n
x.A;{0};1;5;20,0;8,610302;{1};7
x.A:gc.alloc.rate;{0};1;5;700,0;NaN;MB/sec;7
x.A:A·p0.50;{0};1;1;3,0;NaN;{1};7
x.B;{0};1;1;4,0;NaN;{1};7
"""


def test_jmhs_csv_has_summaries_and_the_rows_of_profilers(read, store):
    rows, _ = read(JMH.format("avgt", "ms/op"), "name", "n", "gc_alloc_rate_mb_per_sec")
    assert (rows[0], rows[5:]) == (["x.A", "7", 700], [["x.B", "7", None]])
    assert summed(store)["x.A"] == [5, 0.02, 0.001 * 5**0.5]
    assert load(store).metrics == ["gc_alloc_rate_mb_per_sec"]


def test_without_a_name_for_the_suite_each_test_of_jmhs_csv_is_a_benchmark(take, store):
    take(JMH.format("thrpt", "ops/ms"), benchmark=None, machine="m")
    assert benchmark_names(store) == ["x.A", "x.B"]
    assert load(store, "x.B").objective == Objective("ops_per_s", maximize=True)
    assert list(load(store, "x.B").trials["ops_per_s"]) == [4000]


def test_pytest_benchmarks_csv_and_json_give_the_same_trials(take, store):
    text = "name,param:n,param:p,mean,stddev,ops,rounds,iterations\nt.py::t[4-big],4,/a,2,0.1,9,6,1"
    test = {"fullname": "t.py::t[4-big]", "param": "4-big", "params": {"n": 4, "p": "/b"}}
    test["stats"] = {"mean": 2, "stddev": 0.1, "rounds": 6}
    assert take(text, machine="m").options == ["name", "n", "param"]
    assert summed(store) == {"t.py::t": [6, 2, 0.1]}
    assert take(json.dumps({"machine_info": {"node": "m"}, "benchmarks": [test]})).added == 0


@pytest.mark.parametrize(("mean", "status"), [(1.3, 4), (1.015, 0)])
def test_a_gate_judges_summaries_and_still_allows_for_drift(take, store, mean, status):
    for revision, first in ("old", 1), ("new", mean):
        text = f"x,time_s,stddev,rounds\na,{first},0.01,90000\nb,2,0.02,90000\n"
        take(text, machine="m", labels={"revision": revision})
    inline.harness("compare", store, "--threshold=1%", "--fail-if-worse", expect=status)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("n,Name,Iterations,Real Time,Time Unit,rows\n4,a,9,2,s,7\n", ["name", "n"]),
        ("rows,time_unit,real_time,iterations,name\n7,s,2,9,a\n", ["name"]),
    ],
)
def test_a_tools_csv_survives_a_spreadsheet(read, store, text, options):
    assert (read(text, "time_s", "rows")[0], load(store).options) == ([[2, 7]], options)
