"""Tables with units, statistics and failures written in other tools' ways."""

import pytest

from harness import load
from harness.errors import InputError


def cells(store, *columns):
    trials = load(store).trials[list(columns)]
    return trials.astype(object).where(trials.notna(), None).values.tolist()


def test_the_statistics_of_a_hyperfine_csv_are_no_options(take, store):
    text = "command,mean,stddev,median,user,system,min,max,parameter_n\nw,1.5,0,1,1,0,1,2,4\n"
    outcome = take(text, machine="m")
    assert (outcome.options, cells(store, "n", "time_s")) == (["command", "n"], [["4", 1.5]])


def test_a_google_benchmark_csv_has_units_statistics_and_errors(take, store):
    text = (
        "name,iterations,real_time,cpu_time,time_unit,error_occurred,error_message\n"
        "a,9,500,1,ns,,\na_stddev,2,7,1,ns,,\nb,3,12.5,1,ms,,\nc,,,,,true,no disk\n"
    )
    outcome = take(text, machine="m", time_unit="ns")
    rows = [["a", "ok", 5e-7], ["b", "ok", 0.0125], ["c", "failed", None]]
    assert (outcome.options, cells(store, "name", "status", "time_s")) == (["name"], rows)


JMH = (
    'Benchmark,Mode,Threads,Samples,Score,"Score Error (99,9%)",Unit,Param: n\na,x,1,5,2,0.5,{},7\n'
)


def test_a_jmh_csv_is_read_in_its_unit_and_a_throughput_is_no_time(take, store):
    with pytest.raises(InputError, match=r"line 2: Unit is 'ops/s'.*--maximize"):
        take(JMH.format("ops/s"), machine="m")
    assert take(JMH.format("ms/op"), machine="m").options == ["Mode", "Threads", "n"]
    assert cells(store, "time_s") == [[0.002]]


def test_a_comma_in_a_columns_name_does_not_split_it(take, store):
    take(
        JMH.format("s"),
        machine="m",
        options=["Mode, Threads"],
        metrics=["e=Score Error (99,9%),Samples"],
    )
    assert cells(store, "Threads", "e", "Samples") == [["1", 0.5, 5]]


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
        ("timed_out", "no", "yes", "timeout"),
    ],
)
def test_a_failure_in_another_column_counts(take, store, name, good, bad, status):
    outcome = take(f"machine,time_s,{name}\na,2,{good}\na,-1,{bad}\n")
    assert cells(store, "status", "time_s") == [["ok", 2], [status, None]]
    assert outcome.options == [] and name in outcome.warnings[0]


@pytest.mark.parametrize(
    ("rows", "warning"),
    [
        ("1,1.5,1 2,2.5,1 3,9999,1", "time_s is 9999 in 1 row"),
        ("1,1.5,1 2,3600,1 3,3600,1", "time_s is 3600 in 2 rows"),
        ("1,1.5,1 2,1e20,1", "time_s is 1e+20"),
        ("1,1.5,5 2,2.5,-1", "size is -1 in 1 row"),
        ("1,1.5,1 2,2.5,1 mean,2,1", "x has the levels mean"),
        ("a,1.5,1 a_stddev,2.5,1", "x has the levels a_stddev"),
        ("0.123,1,1 0.456,2,1 0.789,3,1", "x is taken as an option"),
        ("mean,1.5,-1 median,2.5,-2 sum,3600,4", None),
    ],
)
def test_what_may_be_no_measurement_gets_a_warning(take, rows, warning):
    text = "x,time_s,size\n" + rows.replace(" ", "\n")
    warnings = take(text, machine="m", metrics=["size"]).warnings
    assert [each.startswith(warning) for each in warnings] == ([True] if warning else [])


@pytest.mark.parametrize(
    ("name", "levels", "warning"),
    [
        ("run", "1 2 3", "looks like a count of repeats"),
        ("rps", "1203 1190 2301", "looks like a measurement"),
        ("x", "1203.2 1190.7 2301.1", "looks like a measurement"),
        ("revision", "a b c", "--conditions revision"),
        ("x", "0.5 1.5 2.5", None),
    ],
)
def test_a_column_that_may_be_no_option_gets_a_warning(take, name, levels, warning):
    text = f"{name},time_s\n" + "".join(f"{each},1.5\n" for each in levels.split())
    warnings = take(text, machine="m").warnings
    assert [warning in each for each in warnings] == ([True] if warning else [])


def test_a_time_named_min_is_doubted(take):
    (warning,) = take("x,time_min\n1,1.5\n", machine="m", columns={"time_s": "time_min"}).warnings
    assert "If it is in minutes" in warning
