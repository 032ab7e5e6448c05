import json

import pytest

from harness.config.inventory import read_inventory
from harness.errors import InputError


def doubts(tmp_path, command, **keys):
    benchmark = {"name": "b", "options": {"level": [1]}, "command": command, **keys}
    path = tmp_path / "lab.yaml"
    path.write_text(json.dumps({"machines": ["m"], "benchmarks": [benchmark]}))
    return read_inventory(path).warnings


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("a {level} | b", "'|' is plain text"),
        ("a {level} >out", "'>' is plain text"),
        ("a {level}; b", "';' is plain text"),
        ("a --x={level}&&b", "'&&' is plain text"),
        ("a {level}|b", "'|' is plain text"),
        ("a --x={level}; b", "';' is plain text"),
        ("a {level} &", "'&' is plain text"),
        ("a {level}\nb\n", "lines would be joined"),
        ("N={level} a", "move that to 'env'"),
        ("a\u00a0-x {level}", "no-break space"),
    ],
)
def test_a_command_that_would_time_something_else_is_refused(tmp_path, command, cause):
    with pytest.raises(InputError) as refusal:
        doubts(tmp_path, command)
    assert "lab.yaml:1" in str(refusal.value) and cause in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PYTHONPATH", "$PWD/src"),
        ("PATH", "venv/bin:$PATH"),
        ("LD_LIBRARY_PATH", "$(pwd)/lib"),
        ("CLASSPATH", "a:~/b"),
        ("CACHE", "${HOME}/cache"),
        ("TOKEN", "${TOKEN}"),
    ],
)
def test_a_value_of_env_that_is_meant_for_a_shell_is_refused(tmp_path, name, value):
    with pytest.raises(InputError, match=f"{name}: its value is literal") as refusal:
        doubts(tmp_path, "a {level}", env={name: value})
    assert value not in str(refusal.value)


def test_other_values_may_hold_a_dollar(tmp_path):
    env = {"LD_LIBRARY_PATH": "lib:$ORIGIN/lib", "PASSWORD": "$ecret", "CLASSPATH": "a$b.jar"}
    assert doubts(tmp_path, "a {level}", env=env) == []


def test_a_mistyped_placeholder_is_doubted(tmp_path):
    (doubt,) = doubts(tmp_path, "a {level} {lvel}")
    assert "did you mean {level}" in doubt


@pytest.mark.parametrize(
    "command",
    [
        "a {level} '|' \"a > b\" \\;",
        "a {level}\n--flag\n  input\n",
        "a {level} \\\nb",
        "awk '{print}' {level} --when=a>b",
        ["a", "{level}", "|"],
    ],
)
def test_a_deliberate_command_is_not(tmp_path, command):
    assert doubts(tmp_path, command) == []


def test_a_shell_may_have_operators(tmp_path):
    assert doubts(tmp_path, "a {level} | b\nc ${leve}", shell=True) == []


@pytest.mark.parametrize(
    "levels",
    [
        *("1-19", "1..19", "1 to 19", "1:19", "range(1, 19)", "{1..19}", ["1-19"], [0, "1-19"]),
        *({"min": 1, "max": 19}, {"from": 1, "to": 19, "step": 2}, [1, 2, "...", 19]),
    ],
    ids=str,
)
def test_a_mistyped_range_points_to_ranges(tmp_path, levels):
    (doubt,) = doubts(tmp_path, "a {level}", options={"level": levels})
    assert "ranges: {level: {from: 1, to: 19}}" in doubt


@pytest.mark.parametrize(
    "levels",
    [["0-3", "0-7"], ["0:0", "1:2"], "1:1", "2024-01-02", "-1", {"min": "-O0", "max": "-O3"}],
    ids=str,
)
def test_deliberate_levels_do_not(tmp_path, levels):
    assert doubts(tmp_path, "a {level}", options={"level": levels}) == []


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"build": "cc -O{lvel}"}, "build: {lvel} is not declared"),
        ({"constraints": "2 % (level - 1) == 0", "options": {"level": [1, 2]}}, "level=1 it div"),
    ],
)
def test_the_other_steps_are_doubted_too(tmp_path, keys, cause):
    (doubt,) = doubts(tmp_path, "a {level}", **keys)
    assert cause in doubt


@pytest.mark.parametrize(
    ("command", "keys", "count"),
    [
        ("a {level} {input}", {}, 1),
        ("a {level}", {"stdin": "{input}"}, 1),
        ("a {level} input", {"check": "cmp {input} out"}, 1),
        ("a {level} input --title {input}", {"check": "cmp {input}.expected out"}, 0),
    ],
)
def test_an_inputs_name_is_not_its_path(tmp_path, command, keys, count):
    (tmp_path / "a.txt").write_text("a")
    found = doubts(tmp_path, command, inputs={"text": "a.txt"}, **keys)
    assert ["the file is called input" in doubt for doubt in found] == [True] * count


def test_the_other_commands_are_refused_too(tmp_path):
    for keys in {"service": {"start": "a {port} > b"}}, {"metrics": {"t": {"time": "a | b"}}}:
        with pytest.raises(InputError, match=r"(start|time): no shell runs it"):
            doubts(tmp_path, "a {level}", **keys)
