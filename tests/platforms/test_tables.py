import os
from dataclasses import replace

import pandas as pd
import pytest

import harness
from harness.errors import InputError
from harness.platform import lab
from harness.platform.listings import read_sources
from harness.platform.tables import read_metrics, read_runtimes
from tests.support.stores import make_store


def test_run_times_as_a_spreadsheet_saves_them(write):
    text = "\ufeffOur lab;;\r\nProgram;Platform;Seconds\r\n007;NA;1,5\r\n007;b;\r\n;;\r\n"
    assert read_runtimes(write({"t.csv": text}) / "t.csv").values.tolist() == [["007", "NA", 1.5]]


@pytest.mark.parametrize("missing", ["NA", "n/a", "NaN", "#N/A"])
def test_a_missing_number_as_other_tools_write_it(write, missing):
    folder = write(
        {
            "t.csv": f"program,platform,seconds\na,b,{missing}\na,c,2\n",
            "m.csv": f"program,if_count,nodes\na,3,{missing}\n",
        }
    )
    assert read_runtimes(folder / "t.csv").values.tolist() == [["a", "c", 2]]
    row = read_metrics(folder / "m.csv").iloc[0]
    assert row["if_count"] == 3 and pd.isna(row["nodes"])


@pytest.mark.parametrize(
    ("reader", "text", "cause"),
    [
        (read_runtimes, "program,platform,seconds\na,b,0\n", "line 2: seconds is 0"),
        (read_runtimes, "program,platform,seconds\na,b,fast\n", "expected a number"),
        (read_runtimes, "program,machine,seconds\na,b,1\n", "no column 'platform'"),
        (read_metrics, "program,if_count\na,-1\n", "line 2: if_count is -1"),
        (read_metrics, "program,if_count\n", "no functions"),
    ],
)
def test_a_bad_table_is_explained(write, reader, text, cause):
    with pytest.raises(InputError, match=cause):
        reader(write({"t.csv": text}) / "t.csv")


@pytest.mark.parametrize(
    ("rows", "cause"), [("p,gone.c,", "line 2: there is no"), ("p,a.c,x\np,a.c,y", "group x")]
)
def test_a_bad_listing_is_explained(write, rows, cause):
    folder = write({"a.c": "", "s.csv": f"program,file,group\n{rows}\n"})
    with pytest.raises(InputError, match=cause):
        read_sources(folder / "s.csv", folder)


@pytest.fixture
def results(tmp_path):
    trials = [
        *(("a", 1, 1.0, "ok"), ("a", 1, 3.0, "ok"), ("a", 2, 8.0, "ok"), ("a", 3, 1000.0, "ok")),
        *(("b", 1, 1.0, "ok"), ("b", 2, 25.0, "ok"), ("b", 3, 0.1, "failed"), ("c", 1, 7.0, "ok")),
    ]
    frame = pd.DataFrame(trials, columns=["machine", "size", "time_s", "status"])
    return harness.load(make_store(tmp_path / "lab.db", "sort", frame))


@pytest.mark.parametrize(
    ("machines", "seconds"), [(["a", "b"], {"a": 4, "b": 5}), (None, {"a": 2, "b": 1, "c": 7})]
)
def test_a_run_time_is_the_geometric_mean_of_common_configurations(results, machines, seconds):
    times = lab.runtimes([results], machines)
    assert times.set_index("platform")["seconds"].to_dict() == pytest.approx(seconds)


def test_benchmarks_of_one_source_are_one_group(results, write):
    folder = write({"a.c": "", "b.c": ""})
    named = {"small": "a.c", "large": "a.c", "other": "b.c"}
    benchmarks = [replace(results, benchmark=n, sources=[folder / f]) for n, f in named.items()]
    groups = [listed.group for listed in lab.sources([results, *benchmarks], folder)]
    assert groups == ["small", "small", "other"]


def test_source_saved_after_its_last_trial_is_noticed(results, write):
    source = write({"a.c": ""}) / "a.c"
    trials = results.trials.assign(started_at="2001-09-09T01:46:40Z")
    timed = replace(results, sources=[source], trials=trials)
    for saved_at, edited in ((10**9 - 1, []), (10**9 + 1, ["sort"])):
        os.utime(source, (saved_at, saved_at))
        assert lab.edited_since([timed]) == edited
