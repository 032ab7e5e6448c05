"""Awkward accounts work, or get a message that names the cause."""

import sys

import pytest

from tests.support.lab import every_slot
from tests.support.programs import require

pytestmark = pytest.mark.usefixtures("remote")


@pytest.mark.parametrize("shell", ["bash", "tcsh", "fish"])
def test_a_talkative_login_in_any_shell_without_sftp(lab, shell):
    talk = """echo '{"ready": false}'; printf 'no newline'; sh -c 'yes noise | head -30000 >&2'"""
    lab.server("odd", shell=None if shell == "bash" else require(shell), login_script=talk)
    machine = lab.machine("odd", init="echo hello; export FROM_INIT='a b'")
    lab.write(lab.logged('test "$FROM_INIT" = "a b"'), [machine])
    lab.do()
    assert lab.slots() == every_slot(["odd"])


def test_spaces_and_quotes_in_paths_and_names(lab):
    folder = lab.folder / "work-my disk's"
    folder.mkdir()
    (folder / "the python").symlink_to(sys.executable)
    (lab.folder / "in put.txt").write_text("x")
    machine = lab.machine("läb 1", host="a", workdir=str(folder / "w d"), scratch=str(folder / "s"))
    benchmark = {
        "name": "my ../work",
        "files": ["in put.txt"],
        "options": {"text": ["a b", "$(touch pwned);'"]},
        "command": [
            "{python}",
            "-c",
            "import sys; open('in put.txt'); print(len(sys.argv[1]))",
            "{text}",
        ],
        "metrics": {"length": {"regex": r"(\d+)"}},
    }
    lab.write(benchmark, [machine | {"python": str(folder / "the python")}], repeats=1)
    lab.do()
    assert {row["text"]: float(row["length"]) for row in lab.rows()} == {
        "a b": 3,
        "$(touch pwned);'": 16,
    }
    assert list((folder / "s").rglob("in put.txt")) and not list(lab.folder.rglob("pwned"))


def test_an_old_python_first_on_the_path_and_modules_in_the_home_are_passed_over(lab):
    home = lab.hosts["a"].home
    (home / "python3").write_text("#!/bin/sh\nexit 1\n")
    (home / "python3").chmod(0o755)
    (home / "json.py").write_text("raise SystemExit('shadowed')")
    lab.write(lab.logged(), [lab.machine("a", init='cd; PATH="$HOME:$PATH"')])
    lab.do()


def test_the_trial_sees_the_logins_locale_and_the_layers_of_env(lab):
    machine = lab.machine("a", init="export A=init B=init C=init", env={"B": "m", "C": "m"})
    script = 'test "$A $B $C ${LC_ALL-unset} ${HARNESS_INIT-unset}" = "init m b unset unset"'
    lab.write(lab.logged(script, env={"C": "b"}), [machine], repeats=1)
    lab.do()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            {"init": "echo no such module >&2; false"},
            "'init' or a login script failed: no such mod",
        ),
        ({"python": "/bin/false"}, "/bin/false is missing or older than Python 3.6"),
        ({"workdir": "/proc/nowhere"}, "cannot use the workdir /proc/nowhere"),
        ({"cpus": "9000"}, "cannot pin to CPUs [9000]"),
    ],
)
def test_a_setting_that_cannot_work_is_named(lab, keys, message):
    lab.write(lab.logged(), [lab.machine("a", **keys)])
    assert message in lab.do(expect=1)


def test_an_account_without_a_shell_shows_what_it_said(lab):
    lab.server("closed", ["ForceCommand echo This account is currently not available."])
    lab.write(lab.logged(), ["closed"])
    assert "This account is currently not available" in lab.do(expect=1)


def test_a_noexec_tmpfs_workdir_runs_the_agent_and_is_named(lab, mounting):
    words = " ".join(f"'{word}'" for word in mounting(lab.workdir("b"), "noexec"))
    lab.server("b", [f"ForceCommand {words} sh"])
    (lab.folder / "own.sh").write_text("#!/bin/sh\n")
    (lab.folder / "own.sh").chmod(0o755)
    own = {"name": "own", "files": ["own.sh"], "command": "./own.sh"}
    lab.write([lab.logged(disk=True), own], "b", repeats=1)
    assert lab.json("check")[0]["noise"].keys() >= {"noexec", "tmpfs"}
    output = lab.do(expect=1)
    assert "is mounted noexec; set 'scratch:'" in output and "in memory (tmpfs)" in output
    assert lab.slots("-b", "work") == every_slot("b", repeats=1)

    lab.write(own, [lab.machine("b", scratch=str(lab.workdir("c")))], repeats=1)
    lab.do("run", "--retry-failed")
