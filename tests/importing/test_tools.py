"""The result files of other benchmark tools."""

import json
import re

import pytest

from harness import load
from harness.benchmark.objective import Objective
from harness.errors import InputError


def sweep(*commands, levels="12", time_s=1.0):
    results = [
        {"command": command.replace("{n}", n), "times": [time_s], "parameters": {"n": n}}
        for n in levels
        for command in commands
    ]
    return {"results": results}


def test_a_reference_command_does_not_shift_the_names_of_a_sweep(read):
    document = sweep("a -{n} sha1 {n}{n}", "b '{n}'", levels=["1", "x y"])
    document["results"].insert(0, {"command": "cp", "times": [2]})
    rows, _ = read(document, "command", "n")
    swept = [[command, n] for n in ("1", "x y") for command in ("a -{n} sha1 {n}{n}", "b '{n}'")]
    assert rows == [["cp", ""], *swept]


def test_results_with_one_command_stay_apart(read):
    results = [{"command": "make", "times": [time_s, time_s]} for time_s in (1, 9)]
    rows, (warning,) = read({"results": results}, "command", "repeat", "time_s")
    assert rows == [["make (1)", 1, 1], ["make (1)", 2, 1], ["make (2)", 1, 9], ["make (2)", 2, 9]]
    assert "2 results are called 'make'" in warning


def test_the_nameless_parameter_of_an_old_hyperfine_is_an_option(read):
    results = [{"command": "make", "times": [1], "parameter": level} for level in "18"]
    assert read({"results": results}, "parameter") == ([["1"], ["8"]], [])


def test_a_sweep_of_another_command_needs_another_name_or_level(read):
    read(sweep("quick -{n} f1", levels="1"))
    read(sweep("quick -{n} f1", levels="23"))
    with pytest.raises(InputError, match=r"timed 'tight -\{n\} f1', but m timed 'quick"):
        read(sweep("tight -{n} f1", levels="45"))
    assert "same work" in read(sweep("/opt/quick -{n} f1"), machine="other")[1][0]


def test_revisions_may_have_different_commands(read):
    read(sweep("old/prog {n}"), labels={"revision": "a"})
    rows, warnings = read(sweep("new/prog {n}"), "revision", labels={"revision": "b"})
    assert (rows, warnings) == ([["a"], ["a"], ["b"], ["b"]], [])


def test_dropping_the_option_that_tells_results_apart_gets_a_warning(read):
    assert "count as repeats" in read(sweep("a {n}", "b {n}"), options=["n"])[1][0]


def test_hyperfine_zeros_are_left_out_and_only_its_own_peak_memory_is_kept(read):
    results = [
        {"command": "big", "times": [0.5, 0, 0.25], "memory_usage_byte": [700, 800, 900]},
        {"command": "small", "times": [1], "memory_usage_byte": [900], "exit_codes": [None]},
    ]
    rows, warnings = read(
        {"results": results}, "time_s", "max_rss_bytes", "status", "trial.warning"
    )
    assert rows[:2] == [[0.5, 700, "ok", None], [0.25, 900, "ok", None]]
    assert rows[2] == [1, None, "failed", None]
    assert "an earlier command's" in warnings[0] and "1 run with a time of 0" in warnings[1]


def google(name, real_time, unit="ns", **more):
    return {"name": name, "real_time": real_time, "cpu_time": 1, "time_unit": unit} | more


def test_google_benchmark_gives_repetitions_and_no_statistics(read):
    name = "Fix/Sort<std::less>/8/size:64/repeats:2/threads:2"
    runs = [
        *(
            google(name, n, "us", run_type="iteration", items_per_second=n, label="7")
            for n in (2, 4)
        ),
        google(name + "_mean", 3, run_name=name, run_type="aggregate"),
        {"name": "Fix/Sort_BigO", "run_type": "aggregate", "big_o": "N"},
        google("old_stddev", 3),
        google("trimmed_mean", 5, "ms", run_type="iteration"),
        google("summed_mean", 3, run_name="summed", run_type="aggregate"),
        google("broken", 0, error_occurred=True, error_message="no disk"),
        google("absent", 0, skipped=True, skip_message="no GPU"),
    ]
    document = {"context": {"host_name": "box", "num_cpus": 4}, "benchmarks": runs}
    columns = "name", "arg1", "size", "threads", "time_s", "items_per_second", "trial.error"
    rows, warnings = read(document, *columns, "machine", machine=None)
    assert rows == [
        ["Fix/Sort<std::less>", "8", "64", "2", 2e-6, 2, None, "box"],
        ["Fix/Sort<std::less>", "8", "64", "2", 4e-6, 4, None, "box"],
        ["trimmed_mean", "", "", "", 0.005, None, None, "box"],
        ["summed", "", "", "", 3e-9, None, None, "box"],
        ["broken", "", "", "", None, None, "no disk", "box"],
    ]
    assert "only a summary of summed" in warnings[0] and "left out absent" in warnings[1]


def test_pytest_benchmark_without_rounds_gives_means_and_stable_levels(read):
    params = {"f": "UNSERIALIZABLE[<function f at 0x7f>]", "name": "x", "n": 1.10}
    test = {"fullname": "t.py::t[f-x]", "param": "f-x", "params": params, "stats": {"mean": 0.5}}
    document = {"machine_info": {"node": "box"}, "benchmarks": [test]}
    rows, (warning,) = read(document, "machine", "name", "parameter_name", "param", "time_s")
    assert rows == [["m", "t.py::t", "x", "f-x", 0.5]]
    assert "--benchmark-save-data" in warning


def jmh(mode, unit, **raw):
    primary = {"score": 99, "scoreError": "NaN", "scoreUnit": unit, **raw}
    return {"benchmark": "a.B", "mode": mode, "threads": 2, "primaryMetric": primary}


def test_a_jmh_throughput_is_maximised_and_known_when_it_comes_again(read, store):
    document = [jmh("thrpt", "ops/ms", rawData=[[1, 2], [4]]) | {"params": {"mode": "x"}}]
    rows = [["x", None, rate] for rate in (1000, 2000, 4000)]
    for _ in range(2):
        assert read(document, "parameter_mode", "time_s", "ops_per_s") == (rows, [])
    assert load(store).objective == Objective("ops_per_s", maximize=True)
    assert len(read([jmh("thrpt", "ops/s", rawData=[[5, 6, 7]])], "ops_per_s")[0]) == 6


def test_jmh_modes_share_one_objective(read, store):
    rate = {"·gc.alloc.rate.norm": {"score": 8, "scoreUnit": "B/op", "rawData": [[8]]}}
    document = [
        jmh("thrpt", "ops/s", rawData=[[8]]),
        jmh("avgt", "ms/op", rawData=[[250]]) | {"secondaryMetrics": rate},
        jmh("sample", "s/op", rawDataHistogram=[[[[1, 3], [5, 1]]]]),
    ]
    rows, _ = read(document, "mode", "time_s", "gc_alloc_rate_norm_bytes_per_op")
    assert rows == [["thrpt", 0.25, None], ["avgt", 0.25, 8], ["sample", 2, None]]
    assert load(store).objective == Objective()


def test_pyperf_memory_is_no_time(read, store):
    runs = [{"warmups": [[1, 5]]}, {"warmups": [[1, 6]], "values": [7, 8]}]
    document = {"version": "1.0", "metadata": {"name": "x", "unit": "byte"}}
    rows, _ = read(document | {"benchmarks": [{"runs": runs}]}, "time_s", "memory_bytes")
    assert rows == [[None, 7], [None, 8]]
    assert load(store).objective == Objective("memory_bytes")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("BenchmarkA 1 5 ns/op\nBenchmarkA 1 5", "line 2: expected a unit"),
        ("goos: linux\ngoarch: arm\nPASS\n", "holds no measurement"),
        ('{"results": [{"command": "a", "times": [0]}]}', "holds no measurement.*time of 0"),
        ('{"results": [{"command": "a", "times": ["x"]}]}', "hyperfine's JSON: results.0.times.0"),
        ('{"results": []}{"results": []}', "joins several"),
        ('{"context": {}, "benchmarks": [{"name": "a"', "cut short"),
        ('{"version": 9, "benchmarks": [{"runs": []}]}', "pyperf's JSON: version"),
        (json.dumps([jmh("x", "furlongs")]), "unknown unit 'furlongs'"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def values_in(name, text):
    if name.startswith("go-"):
        return [float(each) / 1e9 for each in re.findall(r"(\S+) ns/op", text)]
    document = json.loads(text)
    if name == "jmh.json":
        return document[0]["primaryMetric"]["rawData"][0]
    values = {
        "google-benchmark.json": lambda each: [each["real_time"] / 1e9],
        "pytest-benchmark.json": lambda each: each["stats"]["data"],
        "pyperf.json": lambda each: [v for run in each["runs"] for v in run.get("values", ())],
    }[name]
    return [value for each in document["benchmarks"] for value in values(each)]


@pytest.mark.parametrize(
    ("name", "options", "size"),
    [
        ("go-old.txt", "name pkg gomaxprocs poly size align", 36),
        ("go-new.txt", "name pkg gomaxprocs poly size align", 36),
        ("google-benchmark.json", "name", 2),
        ("jmh.json", "name mode threads", 1),
        ("pyperf.json", "name", 3),
        ("pytest-benchmark.json", "name size", 2),
    ],
)
def test_real_files_give_their_own_values(read, store, data_dir, name, options, size):
    text = (data_dir / "formats" / name).read_text()
    assert read(text)[1] == []
    results = load(store)
    assert (results.options, results.space_size) == (options.split(), size)
    assert list(results.table[results.objective.metric]) == values_in(name, text)
