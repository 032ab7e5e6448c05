"""Files as people save them give the clean file's result, or a message with the cause."""

import pytest

import harness
from harness.errors import InputError

CLEAN = "machine,ratio,time_s\na,0.5,1.25\na,0.5,1.25\nb,,1234.5\n"
ROWS = [["a", "0.5", 1, 1.25], ["a", "0.5", 2, 1.25], ["b", "", 1, 1234.5]]


def rows(store):
    return harness.load(store).trials[["machine", "ratio", "repeat", "time_s"]].values.tolist()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", ";"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
        CLEAN.replace("1234.5", '"1,234.5"'),
        CLEAN.replace("machine", "Machine").replace("time_s", "TIME_S"),
        "Timings, second try,,\n,,\n" + CLEAN + ",,\n\n",
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("b,", "\ufeffmachine,ratio,time_s\n# moved\nb,"),
        ",machine,ratio,time_s\n0,a,0.5,1.25\n1,a,0.5,1.25\n2,b,,1234.5\n",
    ],
)
def test_a_saved_copy_gives_the_same_trials_and_adds_nothing_to_them(take, store, text):
    take(text)
    assert rows(store) == ROWS
    assert take(CLEAN).added == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "c,1,fast\n", "line 5: time_s is 'fast'"),
        (CLEAN + "c,1,\n", "line 5: time_s is empty"),
        (CLEAN + "c,1,nan\n", "line 5"),
        (CLEAN + "c,1,1e999\n", "line 5"),
        (CLEAN + "c,1,1_0\n", "line 5"),
        (CLEAN + "c,1,-2\n", "line 5.*above zero"),
        (CLEAN + "c,1,0\n", "line 5.*above zero"),
        (CLEAN + "c,1,1,5\n", "line 5: has 4 cells"),
        (CLEAN + "c,1\n", "line 5: has 2 cells"),
        (CLEAN + 'c,"1,2\nd,1,2\n', "line 5.*quotes"),
        (CLEAN + ",1,2\n", "line 5: the machine is empty"),
        (CLEAN + "Total,1,1237\n", "line 5.*summary"),
        ('title\nmachine,x,time_s\na,"1\n2",1\na,1,x\n', "line 5"),
        ('machine,time_s\na,"1,234"\n', "could mean 1.234 or 1234"),
        ("machine;time_s\na;987\na;1,234\n", "could mean 1.234 or 1234"),
        ("machine;time_s\na;1.234\n", "could mean 1.234 or 1234"),
        ("machine;time_s\na;1.5\na;2,5\na;1,234\n", "line 4.*could mean"),
        ("machine,status,time_s\na,good,1\n", "line 2: status"),
        ("machine,repeat,time_s\na,1.5,1\n", "whole number"),
        ("machine,x,x,time_s\na,1,2,1\n", "two columns named 'x'"),
        ("machine,time_s,time_s\na,1,2\n", "both named"),
        ("host,time_s\na,1\n", "--machine-column"),
        ("machine,seconds\na,1\n", "--time-column"),
        ("machine,cpus,time_s\na,1,2\na,2,1\n", "NEW_NAME=cpus"),
        ("machine,time_s\n", "no rows"),
        ("", "empty"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause_and_leaves_no_trial(take, store, text, message):
    take(CLEAN, benchmark="other")
    before = store.read_bytes()
    with pytest.raises(InputError, match=message):
        take(text)
    assert store.read_bytes() == before


def test_a_bad_row_late_in_a_long_file_makes_no_store(take, store):
    with pytest.raises(InputError, match="line 12002"):
        take("machine,time_s\n" + "a,1\n" * 12000 + "a,?\n")
    assert not store.exists()


def test_lists_among_decimal_commas_stay_as_typed(take, store):
    take("machine;pin;time_s\na;0,1;1,5\na;0,1,2;2,5\n")
    assert list(harness.load(store).space["pin"]) == ["0,1", "0,1,2"]


def test_flags_settle_what_the_file_leaves_open(take, store):
    text = "cpus;ms;kB;Größe\n2;1.500;2048;7\n".encode("cp1252")
    take(
        text,
        machine="a",
        options=["threads=cpus"],
        metrics=["größe"],
        columns={"time_s": "ms", "ram_kib": "kB"},
        time_unit="ms",
        decimal=",",
        encoding="cp1252",
    )
    row = harness.load(store).trials.iloc[0]
    assert list(row[["threads", "time_s", "größe", "ram_bytes"]]) == ["2", 1.5, 7, 2**21]


def test_a_column_of_job_numbers_that_is_taken_as_an_option_gets_a_warning(take):
    text = "machine,job,x,time_s\n" + "".join(f"{'ab'[n % 2]},{n // 4},1,2\n" for n in range(500))
    assert "usually has: job." in take(text).warnings[0]
    assert not take(text, benchmark="named", options=["x"]).warnings


def test_names_that_differ_only_in_spelling_stay_apart_with_a_warning(take):
    outcome = take("machine,x,time_s\nlab,1,1\nLab,1.0,2\nSum,2,1\n", renames={"Sum": "Sum"})
    assert outcome.machines == ["lab", "Lab", "Sum"]
    assert [each.split(" count")[0] for each in outcome.warnings] == ["1 and 1.0", "lab and Lab"]
