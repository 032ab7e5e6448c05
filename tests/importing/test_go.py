"""Go's benchmark format, and what go test mixes into it."""

import json

import pytest

from harness import load
from harness.analysis.question import Question, ask
from harness.errors import InputError
from tests.importing.test_sources import exported
from tests.support import inline

GO = """goos: linux
goarch: amd64
pkg: x/a
cpu: Some CPU
BenchmarkSort
BenchmarkSort/quick/n=10-8   \t 100\t 2000 ns/op\t 5.5 MB/s\t 16 B/op
BenchmarkSort/quick/n=10-8   \tseed: 17
seed: 18
     100\t 4000 ns/op
--- FAIL: BenchmarkSort/slow/n=10
    a_test.go:9: boom
--- FAIL: BenchmarkSort
pkg: x/b
BenchmarkSort/quick/n=10-8   \t 100\t 8000 ns/op
PASS
"""


@pytest.mark.parametrize("as_json", [False, True])
def test_go_text_keeps_packages_apart_and_survives_output(read, as_json):
    events = [
        {"Action": "output", "Package": "x", "Output": GO[n : n + 9]} for n in range(0, 999, 9)
    ]
    text = "\n".join(map(json.dumps, events)) if as_json else GO
    columns = "pkg", "name", "n", "gomaxprocs", "status", "time_s", "mb_per_s", "bytes_per_op"
    assert read(text, *columns)[0] == [
        ["x/a", "Sort/quick", "10", "8", "ok", 2e-6, 5.5, 16],
        ["x/a", "Sort/quick", "10", "8", "ok", 4e-6, None, None],
        ["x/a", "Sort/slow", "10", "8", "failed", None, None, None],
        ["x/b", "Sort/quick", "10", "8", "ok", 8e-6, None, None],
    ]


def test_a_table_of_go_names_is_still_a_table(read):
    text = "name\tn\ttime_s\tdisk\nBenchmarkA\t8\t1.5\tssd\n"
    assert read(text, "n", "time_s", "disk") == ([["8", 1.5, "ssd"]], [])


def test_a_go_name_ends_in_gomaxprocs_only_where_go_put_it(read):
    text = "".join(f"Benchmark{name} 1 5 ns/op\n" for name in ("A", "A-4", "Sha-256", "Sha-256-4"))
    rows, _ = read(text, "name", "gomaxprocs")
    assert rows == [["A", "1"], ["A", "4"], ["Sha-256", "1"], ["Sha-256", "4"]]


def test_a_suite_may_gain_and_lose_parameters_between_revisions(read):
    read("BenchmarkA 1 5 ns/op\nBenchmarkB/x=1 1 5 ns/op\n", labels={"revision": "1"})
    text = "BenchmarkA 1 6 ns/op\nBenchmarkC/y=2 1 6 ns/op\n"
    rows, _ = read(text, "revision", "name", "x", "y", labels={"revision": "2"})
    assert rows == [
        ["1", "A", "", ""],
        ["1", "B", "1", ""],
        ["2", "A", "", ""],
        ["2", "C", "", "2"],
    ]
    with pytest.raises(InputError, match="--set revision=LEVEL"):
        read(text)


def head(package):
    return f"goos: linux\ngoarch: arm64\npkg: {package}\n"


def test_what_benchmarks_print_is_neither_a_setting_nor_a_loss(read):
    text = "".join(
        f"{head('p')}BenchmarkA-2 \t 9\t 1 ns/op\n--- BENCH: BenchmarkA-2\n"
        f"    a_test.go:4: cache:\n        hits: {n}\n    a_test.go:5: 7\t 8 ns/op\n"
        f"seed: {n}\nat 3BenchmarkB-2   \tat 3       9\t 2 ns/op\n"
        "BenchmarkC-2   \tBenchmarking 5 things\n10 5 things\n       9\t 3 ns/op\n"
        "BenchmarkD-2   \t       0\t NaN ns/op\nPASS\nok  \tp\t1s\n"
        for n in (1, 2)
    )
    rows, (warning,) = read(text, "name", "time_s")
    assert rows == [[name, n / 1e9] for n, name in enumerate("ABC", 1) for _ in range(2)]
    assert "left out BenchmarkD-2" in warning


STACK = "panic: no\n\ngoroutine 5 [running]:\nq.helper(...)\nq.BenchmarkX.func1(0x1?)\n"
PASSED = "BenchmarkOk-2 \t 9\t 1 ns/op\n"


@pytest.mark.parametrize(
    "middle",
    [
        f"--- FAIL: BenchmarkX\n    q_test.go:3: no\n{head('q')}{PASSED}FAIL\n",
        "--- FAIL: BenchmarkX\nFAIL\n",
        f"{head('q')}{PASSED}BenchmarkX-2 \t--- FAIL: BenchmarkX-2\nFAIL\n",
        f"{head('q')}{PASSED}BenchmarkX-2 \t{STACK}",
        f"{head('q')}{PASSED}{STACK}",
        STACK,
        f"{head('q')}BenchmarkX-2 \t",
        f"{head('q')}BenchmarkX\n",
    ],
)
def test_a_benchmark_that_fails_panics_or_exits_is_a_failed_trial_of_its_package(read, middle):
    text = f"{head('p')}{PASSED}PASS\nok  \tp\t1s\n{middle}exit status 2\nFAIL\tq\t1s\n"
    rows, _ = read(text + head("r") + PASSED, "status", "pkg", "name", "gomaxprocs")
    assert [row[1:] for row in rows if row[0] == "failed"] == [["q", "X", "2"]]


def test_a_file_of_only_a_failure_matches_the_stored_row(read):
    read(head("q") + "BenchmarkX-8 \t 9\t 1 ns/op\n", labels={"revision": "a"})
    text = "--- FAIL: BenchmarkX\nFAIL\nexit status 1\nFAIL\tq\t1s\n"
    rows, _ = read(text, "pkg", "name", "gomaxprocs", "status", labels={"revision": "b"})
    assert rows == [["q", "X", "8", "ok"], ["q", "X", "8", "failed"]]


@pytest.mark.parametrize(
    ("names", "procs"),
    [
        ("F/n-16 F/n-16-2 F/n-64 F/n-64-2", "1 2 1 2"),
        ("F/n-16-4 F/n-64-4", "4 4"),
        ("F/n-16 F/n-64 G/n-8", "1 1 1"),
        ("F/sha F/sha-256 G", "1 1 1"),
        ("F-2 F-4", "2 4"),
    ],
)
def test_a_number_of_the_names_own_is_no_gomaxprocs(read, names, procs):
    text = "".join(f"Benchmark{name} 1 5 ns/op\n" for name in names.split())
    assert read(text, "gomaxprocs")[0] == [[each] for each in procs.split()]


def test_units_keep_their_direction_and_exactness_also_through_an_export(take, store, tmp_path):
    text = "Unit hits better=higher assume=exact\nUnit x/s better=lower\n"
    take(text + "BenchmarkA 1 5 hits 2 x/s 3 99%ile\n", machine="m")
    take(exported(store), into=(copy := tmp_path / "copy.db"))
    for metrics in (ask(Question(each)).metrics for each in (store, copy)):
        hits, rate = metrics["hits"], metrics["x_per_s"]
        assert (hits.higher_is_better, hits.is_exact) == (True, True)
        assert (rate.higher_is_better, rate.is_exact) == (False, False)
    assert load(store).objective.maximize and load(store).trials["metric_99_pctile"][0] == 3


def test_commit_lines_give_revisions_in_the_order_of_their_times(read, store):
    text = "".join(
        f"commit: {name}\ncommit-time: 2026-01-0{day}T10:00:00-0500\nBenchmarkA 1 {day} ns/op\n"
        for name, day in (("bbb", 2), ("aaa", 1))
    )
    rows, _ = read(text, "revision", "trial.commit", "started_at")
    assert rows[1] == ["aaa", "aaa", "2026-01-01T15:00:00.000000Z"]
    assert load(store).definition.options["revision"] == ["aaa", "bbb"]
    assert load(store).conditions == ["name", "revision"]


def test_a_test_is_never_given_the_parameters_of_another(take, store, tmp_path):
    times = {"Sort/algo=quick": 1, "Sort/algo=heap": 2, "Hash/buf=1": 9, "Hash/buf=64": 5}
    take("".join(f"Benchmark{n} 9 {t} ns/op\n" for n, t in times.items()), machine="m")
    take(exported(store), into=(copy := tmp_path / "copy.db"))
    for data in store, copy:
        picks = json.loads(inline.harness("recommend", data, "--json").stdout)["by_condition"]
        found = [(each["levels"]["algo"], each["levels"]["buf"]) for each in picks]
        assert found == [("quick", ""), ("", "64")]
