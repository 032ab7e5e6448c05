"""Columns that could pass for options or times, and the flags that settle them."""

import json

import pytest

import harness as api
from tests.support.inline import harness


def imported(folder, lines, *flags, expect=0):
    (folder / "t.csv").write_text("\n".join(lines.split()).replace("~", " "))
    given = "--store", "s.db", "-b", "toy", "--machine", "m", *flags
    return harness("import", "t.csv", *given, cwd=folder, expect=expect)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("mode,time_s,rc a,1.2,0 b,1.3,1", "rc may be an exit code"),
        ("mode,time_s fast,12.5 ,12.6 slow,14.1 ,14.2", "as merged cells are"),
        ("mode,time_s,Memory~(MB) a,1.2,513 b,1.3,498 c,1.5,733", "looks like a measurement"),
        ("mode,time_s,Speedup a,1.2,1.0 b,1.1,1.1 c,0.9,1.4", "looks like a measurement"),
    ],
)
def test_a_doubtful_option_is_refused_until_it_is_named(tmp_path, lines, cause):
    assert cause in imported(tmp_path, lines, expect=2).stderr
    options = [name for name in lines.split()[0].replace("~", " ").split(",") if name != "time_s"]
    imported(tmp_path, lines, "--options", ",".join(options))
    assert api.load(tmp_path / "s.db").options == options


def test_an_exit_code_that_is_named_fails_its_rows(tmp_path):
    imported(tmp_path, "mode,time_s,rc a,1.2,0 b,1.3,1", "--column=trial.exit_code=rc")
    assert list(api.load(tmp_path / "s.db").trials["status"]) == ["ok", "failed"]


def test_an_empty_level_among_others_is_no_merged_cell(tmp_path):
    imported(tmp_path, "flag,time_s -x,1.2 -y,1.3 ,1.4 -x,1.2 -y,1.3 ,1.4")
    assert set(api.load(tmp_path / "s.db").space["flag"]) == {"-x", "-y", ""}


def test_cycles_are_not_taken_for_seconds(tmp_path):
    lines, flags = "mode,Time~(cycles) a,100 b,200", ("--time-column", "Time (cycles)")
    assert "no unit of time" in imported(tmp_path, lines, *flags, expect=2).stderr


def test_looking_at_a_column_of_json_loses_no_row(tmp_path):
    rows = [{"machine": "m", "run": run, "x": x, "time_s": 1.5} for run in range(9) for x in "ab"]
    (tmp_path / "t.json").write_text(json.dumps(rows))
    harness("import", "t.json", "--store", "s.db", "-b", "toy", cwd=tmp_path)
    results = api.load(tmp_path / "s.db")
    assert (len(results.trials), results.options) == (18, ["x"])
