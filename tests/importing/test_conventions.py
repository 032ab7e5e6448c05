"""Tables with units, statistics and failures written in other tools' ways."""

import re

import pytest

from harness import load
from harness.errors import InputError
from tests.support import inline


def cells(store, *columns):
    trials = load(store).trials[list(columns)]
    return trials.astype(object).where(trials.notna(), None).values.tolist()


def test_a_comma_in_a_columns_name_does_not_split_it(take, store):
    text = 'Mode,Threads,Samples,time_s,"Error (99,9%)"\nx,1,5,2,0.5\n'
    take(text, machine="m", options=["Mode, Threads"], metrics=["e=Error (99,9%),Samples"])
    assert cells(store, "Threads", "e", "Samples") == [["1", 0.5, 5]]


@pytest.mark.parametrize(
    ("name", "seconds"),
    [
        ("Time (mins)", 120),
        ("time_millis", 0.002),
        ("Time (usecs)", 2e-6),
        ("Time (ms per call)", 0.002),
        ("ns/iter", 2e-9),
        ("time_ms_avg", 0.002),
        ("latency_us_east", 2),
        ("time_per_hour", 2),
    ],
)
def test_other_spellings_of_a_unit(take, store, name, seconds):
    take(f"machine,{name}\na,2\n", columns={"time_s": name})
    assert cells(store, "time_s") == [[pytest.approx(seconds)]]


def test_a_deviation_in_percent_is_a_share_of_its_mean(take, store):
    take("mean_ms,StdDev (%),runs\n200,3,5\n", machine="m", columns={"time_s": "mean_ms"})
    assert load(store).trials["time_s"].std() == pytest.approx(0.006)


def test_a_result_that_is_named_as_an_option_stays_one(take):
    take("result,time_s\nok,1\nerror,2\n", machine="m", options=["result"])
    assert take("result,time_s\nok,3\nerror,4\n", machine="m").options == ["result"]


@pytest.mark.parametrize("name", ["time_ms", "Mean [ms]", "elapsed (ms)", "ms/op"])
def test_a_unit_in_the_columns_name_counts(take, store, name):
    take(f"machine,{name}\na,250\n", columns={"time_s": name})
    assert cells(store, "time_s") == [[0.25]]
    outcome = take(f"machine,{name}\nb,250\n", columns={"time_s": name}, time_unit="s")
    assert "its name says ms" in outcome.warnings[0]


def test_options_that_are_named_like_statistics_stay_options(take):
    text = "machine,system,std,max,unit,mean,stddev,min\na,pg,17,4,MB,1.5,0.1,1.4\n"
    outcome = take(text, columns={"time_s": "mean"})
    assert outcome.options == ["system", "std", "max", "unit"]
    assert "left out stddev, min," in outcome.warnings[0]


@pytest.mark.parametrize(
    ("name", "good", "bad", "status"),
    [
        ("returncode", "0", "-9", "failed"),
        ("trial.exit_code", "0", "1", "failed"),
        ("Success", "True", "False", "failed"),
        ("Result", "PASS", "FAIL", "failed"),
        ("timed_out", "no", "yes", "timeout"),
    ],
)
def test_a_failure_in_another_column_counts(take, store, name, good, bad, status):
    outcome = take(f"machine,time_s,{name}\na,2,{good}\na,-1,{bad}\n")
    assert cells(store, "status", "time_s") == [["ok", 2], [status, None]]
    assert outcome.options == [] and name in outcome.warnings[0]


def settle(tmp_path, store, text, *flags):
    """Import it with the first flags that its refusal names, and give the second ones."""
    (file := tmp_path / "t.csv").write_text(text.replace(" ", "\n"))
    command = "import", file, "--store", store, "-b", "zip", "--machine", "m", *flags
    refusal = inline.harness(*command, expect=2).stderr
    assert not store.exists()
    first, second = (re.findall(r"--\w+=[^\s';]*", each) for each in refusal.split("; if"))
    inline.harness(*command, *first)
    inline.harness(*command, *second, "--store", other := tmp_path / "other.db")
    return load(other)


@pytest.mark.parametrize(
    ("rows", "failed"),
    [
        ("1,1.5,1 2,2.5,1 3,9999,1", ["3"]),
        ("1,1.5,1 2,3600,1 3,3600,1", ["2", "3"]),
        ("1,1.5,1 2,1e20,1", ["2"]),
        ("1,1.5,5 2,2.5,-1", ["2"]),
    ],
)
def test_a_value_that_may_stand_for_a_failure_needs_a_flag(tmp_path, store, rows, failed):
    kept = settle(tmp_path, store, f"x,time_s,size {rows}", "--metrics=size")
    assert [x for x, status in cells(store, "x", "status") if status == "failed"] == failed
    assert load(store).trials["size"].min() > 0 and load(store).trials["time_s"].max() < 3
    assert len(kept.table) == rows.count(" ") + 1


@pytest.mark.parametrize(
    ("levels", "left"), [("1 2 mean", "1 2"), ("a a_mean a_stddev b", "a b"), ("a Total", "a")]
)
def test_rows_that_may_be_statistics_need_a_flag(tmp_path, store, levels, left):
    kept = settle(tmp_path, store, " ".join(["x,time_s", *(f"{x},1.5" for x in levels.split())]))
    assert (list(load(store).trials["x"]), list(kept.trials["x"])) == (left.split(), levels.split())


@pytest.mark.parametrize(
    ("name", "levels", "metrics"),
    [
        ("iteration", "1 2 3", []),
        ("rps", "1203 1190 2301", ["rps"]),
        ("x", "1203.2 1190.7 2301.1", ["x"]),
        ("x", "0.123 0.456 0.789", ["x"]),
        ("size_bytes", "70211 65987 61003", ["size_bytes"]),
        pytest.param(
            "x", " ".join(f"0.{1001 + n // 3}" for n in range(180)), ["x"], id="recurring"
        ),
    ],
)
def test_a_column_that_may_be_no_option_needs_a_flag(tmp_path, store, name, levels, metrics):
    rows = [f"k,{name},time_s", *(f"a,{each},1.5" for each in levels.split())]
    assert settle(tmp_path, store, " ".join(rows)).options == ["k", name]
    assert (load(store).options, load(store).metrics) == (["k"], metrics)


@pytest.mark.parametrize(
    "rows",
    [
        "mean,1.5,-1 median,2.5,-2 sum,3600,4",
        "0.001,1,1 0.005,2,1 0.025,3,1",
        "1,9.5,1 2,10,1 3,10,1",
    ],
)
def test_an_ordinary_table_just_goes_in(take, rows):
    outcome = take("x,time_s,size\n" + rows.replace(" ", "\n"), machine="m", metrics=["size"])
    assert (outcome.added, outcome.warnings) == (3, [])


def test_round_sizes_are_levels(take):
    text = "k,size,time_s\na,1024,1\na,65536,2\na,100000,3\n"
    assert take(text, machine="m").options == ["k", "size"]


@pytest.mark.parametrize("name", ["run", "Rep", "trial_id"])
def test_a_count_of_repeats_is_no_option_unless_it_is_named_as_one(take, store, name):
    text = f"x,{name},time_s\na,0,1.5\n,,\na,1.0,2.5\n"
    assert take(text, machine="m").options == ["x"]
    assert cells(store, "repeat") == [[1], [2]]
    take(text, machine="m", benchmark="named", options=[f"x,{name}"])
    assert take(text, machine="n", benchmark="named").options == ["x", name]


def test_a_time_named_min_needs_its_unit(take, store):
    keys = {"machine": "m", "columns": {"time_s": "time_min"}}
    with pytest.raises(InputError, match="--time-unit"):
        take("x,time_min\n1,1.5\n", **keys)
    take("x,time_min\n1,1.5\n", time_unit="min", **keys)
    assert cells(store, "time_s") == [[90]]


def test_too_many_options_are_refused(take):
    text = "time_s," + ",".join(f"o{n}" for n in range(201)) + "\n1" + ",0" * 201
    with pytest.raises(InputError, match="201 options, and the limit is 200"):
        take(text, machine="m")


@pytest.mark.parametrize("count", [2, 3, 10, 11, 400])
def test_a_summary_has_the_mean_and_the_standard_error_of_its_trials(take, store, count):
    text = f"x,mean_ms,sd_us,runs,size\na,200,30000,{count},7\n"
    assert take(text, machine="m", columns={"time_s": "mean_ms"}, metrics=["size"]).options == ["x"]
    trials = load(store).trials
    assert (len(trials), trials["size"].count()) == (min(count, 100), 1)
    assert trials["time_s"].agg(["mean", "sem"]).tolist() == pytest.approx([0.2, 0.03 / count**0.5])
    assert take(text, machine="m", columns={"time_s": "mean_ms"}, metrics=["size"]).added == 0


def test_summaries_of_one_configuration_weigh_by_their_counts(take, store):
    for text in "1,0.1,20", "1.1,0.1,80":
        take(f"time_s,stddev,runs\n{text}\n", machine="m")
    assert load(store).trials["time_s"].mean() == pytest.approx(1.08)


def test_a_wide_summary_gives_no_time_below_zero(take, store):
    take("mean,stddev,rounds\n1,14,1600\n", machine="m", columns={"time_s": "mean"})
    times = load(store).trials["time_s"]
    assert times.min() >= 0.5 and [times.mean(), times.sem()] == pytest.approx([1, 14 / 40])


def test_a_count_that_tells_rows_apart_is_an_option_and_an_n_is_in_doubt(take):
    keys = {"machine": "m", "columns": {"time_s": "mean"}}
    assert take("rounds,mean,stddev\n8,1,0.1\n9,2,0.1\n", **keys).options == ["rounds"]
    text = "x,mean,stddev,n\na,1,0.1,5\nb,2,0.1,5\n"
    with pytest.raises(InputError, match="--column count=n"):
        take(text, benchmark="other", **keys)
    keys["columns"]["count"] = "n"
    assert take(text, benchmark="other", **keys).added == 10


@pytest.mark.parametrize(
    ("name", "levels", "options"),
    [
        ("run", ("run-1", "run-2"), []),
        ("run", ("cold", "warm"), ["run"]),
        ("Git SHA", ("3f9a1c2", "77be01d"), ["revision"]),
        ("commit_id", ("1", "2"), ["commit_id"]),
        ("commit", ("on", "off"), ["commit"]),
    ],
)
def test_the_cells_tell_repeats_and_commits_from_options(take, name, levels, options):
    text = f"{name},time_s\n" + "".join(f"{level},1\n" for level in levels)
    assert take(text, machine="m").options == options
