import json
import statistics

import pandas as pd
import pytest

from harness.summary import outliers
from tests.support.cli import harness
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


def test_on_a_noisy_machine_ordinary_scatter_is_no_outlier():
    times = {str(n): [1.0, 1.1, 1.25] for n in range(5)} | {"close": [1.0, 1.0, 1.3]}
    assert not outliers(trials(times), ["level"]).any()
