from collections import Counter

import pytest

from harness.errors import InputError

SMALL = """
    command: p {level} {fast} {fixed}
    options: {level: [010, 1.10, -3], fast: [true, false], fixed: [x]}
    exclude: [{level: -3, fast: false}]
"""


def x264(read, design):
    return read(f"machines: [a]\nbenchmarks: [{{use: x264, design: {design}}}]").benchmarks[0]


def picks(own, text, benchmark=SMALL):
    return own(benchmark, {"picks.csv": text}, "design: {list: picks.csv}").configurations


@pytest.mark.parametrize(
    ("design", "count"),
    [
        ("full", 288),
        ("{random: 30}", 30),
        ("{random: 9999999999}", 288),
        ("{random: 3N}", 33),
        ("{random: 1.5 N_f}", 17),
        ("{transfer: {source: a, sample: 4N, picks: 5}}", 44),
        ("{adaptive: 5%, budget: 60}", 0),
    ],
)
def test_how_many_configurations_a_design_fixes(read, design, count):
    assert len(set(x264(read, design).configurations)) == count


def test_raising_random_keeps_earlier_picks(read):
    assert x264(read, "{random: 3N}").configurations[:9] == x264(read, "{random: 9}").configurations


def test_a_fractional_design_is_balanced(read):
    runs = x264(read, "{fractional: 3}").configurations
    assert len(runs) < 288
    assert len(set(Counter((run[0], run[6]) for run in runs).values())) == 1


@pytest.mark.parametrize(
    "text",
    [
        "level,fast,fixed\n1.10,true,x\n010,false,x\n",
        "\ufefffast,level,predicted\r\ntrue,1.10,3\r\nfalse,010\r\ntrue,1.10,3\r\n",
        "My picks;\n\nLevel;Fast\n1,1;TRUE\n10;FALSE\n;\n",
    ],
)
def test_picks_as_people_save_them(own, text):
    assert picks(own, text) == [("1.10", "true", "x"), ("010", "false", "x")]


def test_picks_of_a_single_option(own):
    benchmark = "command: p {x}\noptions: {x: ['a,b', ' c', '']}"
    assert picks(own, 'x\n"a,b"\n c\n""\n', benchmark) == [("a,b",), (" c",), ("",)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("level,fast\n010,true\n010,ture\n", r"picks.csv, line 3: fast 'ture'.*mean 'true'"),
        ("level,fast\n-3,false\n", r"picks.csv, line 2: 'exclude'.*remove the row"),
        ("level,fast,fixed\n-3,true,y\n", r"picks.csv, line 2: fixed 'y'"),
        ("level,slow\n010,true\n", r"picks.csv has no column 'fast'.*Add a column"),
        ("level,fast\n", r"picks.csv has no rows"),
        ("", r"picks.csv is empty"),
    ],
)
def test_mistakes_in_picks(own, text, message):
    with pytest.raises(InputError, match=rf"lab.yaml:3: .*{message}"):
        picks(own, text)


def test_a_pick_that_could_be_two_levels_is_refused(own):
    with pytest.raises(InputError, match=r"could be 1\.10 or 1\.100"):
        picks(own, "x\n1.1\n", "command: p {x}\noptions: {x: [1.10, 1.100]}")
