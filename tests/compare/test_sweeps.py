"""hyperfine's flags on `harness time`."""

import json
import subprocess

import pytest

from tests.support import programs
from tests.support.inline import harness


def timed(*arguments, **options):
    return json.loads(harness("time", "-r", "2", *arguments, "--json", **options).stdout)


@pytest.mark.parametrize(
    "flags",
    [
        ["-L", "a", "1,2", "-L", "b", r"x\,y,{a},z\\", "true '{a} {b}' {c}", "echo {a} '{b}'"],
        ["-P", "n", "-1", "1", "true {n}"],
        ["-P", "n", "0.3", "0.8", "-D", "0.2", "true {n}"],
        ["--parameter-scan", "n", "1", "2", "--parameter-step-size", "0.5", "true {n}"],
    ],
)
def test_parameters_give_the_commands_that_hyperfine_runs(flags, tmp_path):
    command = [programs.require("hyperfine"), "-N", "-r1", "--export-json", "its.json", *flags]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    theirs = json.loads((tmp_path / "its.json").read_text())["results"]
    assert [each["command"] for each in timed(*flags)["commands"]] == [x["command"] for x in theirs]


def test_prepare_has_the_value_of_its_command(tmp_path):
    found = timed("-L", "n", "a,b", "-p", "echo {n} > f", "grep -q {n} f", "cat f", cwd=tmp_path)
    names = ["grep -q a f", "cat f (n = a)", "grep -q b f", "cat f (n = b)"]
    assert [each["command"] for each in found["commands"]] == names


def test_a_status_can_be_ignored_but_not_a_missing_program(tmp_path):
    found = timed("-i", "-w", "1", "--shell", "false; echo >> log; exit 3", cwd=tmp_path)
    assert (tmp_path / "log").read_text() == "\n" * 3
    assert any("failed in 2 runs" in each for each in found["warnings"])
    assert "failed" in harness("time", "-i", "no-such-program", expect=1).stderr
    assert "failed" in harness("time", "-i", "-p", "false", "true", expect=1).stderr


def test_a_command_may_start_with_variables(tmp_path):
    timed("A='x y' B=2 sh -c 'echo $A $B > set'", "sh -c 'echo $A > unset'", cwd=tmp_path)
    assert [(tmp_path / name).read_text() for name in ("set", "unset")] == ["x y 2\n", "\n"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("-P n 1 2.5", "needs a step"),
        ("-P n 3 1", "empty"),
        ("-P n 1 3 -D 0", "empty"),
        ("-P n a b", "numbers"),
        ("-P n 1 1e12", "at most 1,000"),
        ("-D 2", "step of a range"),
        ("-L a 1 -L a 2", "twice"),
        ("-L a", "a name and its values"),
    ],
)
def test_bad_parameters_are_refused(flags, cause):
    assert cause in harness("time", "true {n}", *flags.split(), expect=2).stderr
