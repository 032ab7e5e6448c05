import json

import pytest

from harness.config.inventory import read_inventory


def doubts(tmp_path, command, **keys):
    benchmark = {"name": "b", "options": {"level": [1]}, "command": command, **keys}
    path = tmp_path / "lab.yaml"
    path.write_text(json.dumps({"machines": ["m"], "benchmarks": [benchmark]}))
    return read_inventory(path).doubts


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("a {level} | b", "'|' is plain text"),
        ("a {level} >out", "'>' is plain text"),
        ("a {level}; b", "';' is plain text"),
        ("a {level}\nb\n", "lines are joined"),
        ("a {level} {lvel}", "did you mean {level}"),
        ("a\u00a0-x {level}", "no-break space"),
    ],
)
def test_a_command_that_would_time_something_else_is_doubted(tmp_path, command, cause):
    (doubt,) = doubts(tmp_path, command)
    assert "lab.yaml:1" in doubt and cause in doubt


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
