"""Detaching, looking, stopping and cleaning."""

import contextlib
import os
import pty
import signal
import subprocess

from tests.support.cli import COMMAND
from tests.support.inline import InlineLab
from tests.support.lab import every_slot, wait_until


def stalling(lab, **keys):
    """A benchmark whose fourth execution never ends."""
    return lab.logged(f"test $(wc -l < {lab.log}) != 4 || sleep 300", **keys)


def test_detach_status_stop_and_resume(remote):
    lab = remote
    lab.write(stalling(lab))
    assert "started" in lab.do("run", "--detach")
    lab.wait_for_executions(4)
    (state,) = lab.json("status")
    assert (state["state"], state["ok"], state["planned"]) == ("measuring", 3, 9)
    lab.do("run", "--detach")
    assert len(lab.runners()) == 1

    assert "stopped" in lab.do("stop")
    assert not lab.processes() and [row["status"] for row in lab.rows()] == ["ok"] * 3

    lab.do("run", "--detach")
    wait_until(lambda: lab.json("status")[0]["state"] == "done")
    assert lab.slots("--all") == every_slot()
    lab.hosts["a"].stop()
    assert "unreachable" in lab.do("status", expect=1)


def test_ctrl_c_stops_the_agents_and_keeps_what_they_finished(remote):
    remote.write(stalling(remote))
    run = remote.start()
    remote.wait_for_executions(4)
    os.killpg(run.pid, signal.SIGINT)
    remote.finish(run, expect=130)
    assert not remote.processes() and len(remote.rows("--all")) == 3


def test_stop_also_ends_a_run_in_another_terminal_even_with_a_broken_benchmark(lab):
    lab.write(stalling(lab))
    run = lab.start()
    lab.wait_for_executions(4)
    lab.write({"name": "work", "comand": "typo"})
    lab.do("stop")
    lab.finish(run, expect=130)
    assert not lab.processes() and len(lab.executions()) == 4


def test_a_running_plan_that_the_inventory_no_longer_matches_is_replaced(lab):
    lab.write(stalling(lab))
    lab.do("run", "--detach")
    lab.wait_for_executions(4)
    lab.write(stalling(lab, levels=4))
    assert "no longer matches" in lab.do()
    assert lab.slots("--all") == every_slot(levels=4) and len(lab.executions()) == 13


def test_clean_collects_first_and_spares_running_work_and_other_files(remote):
    lab = remote
    lab.workdir("a").mkdir()
    (lab.workdir("a") / "mine.txt").write_text("keep")
    lab.write(stalling(lab))
    lab.do("run", "--detach")
    lab.wait_for_executions(4)
    assert "still measuring" in lab.do("clean", expect=1)
    lab.do("stop")
    lab.do("run", "--detach")
    lab.wait_for_executions(10)
    wait_until(lambda: not lab.runners())
    lab.do("clean")
    assert lab.slots("--all") == every_slot()
    assert [path.name for path in lab.workdir("a").iterdir()] == ["mine.txt"]


def test_stop_and_clean_never_touch_another_stores_work(lab):
    lab.write(lab.logged())
    lab.do()
    (lab.folder / "other").mkdir()
    with InlineLab(lab.folder / "other") as other:
        other.write(stalling(other), [lab.machine("a")])
        other.do("run", "--detach")
        other.wait_for_executions(4)
        lab.do("stop")
        assert "others still use" in lab.do("clean")
        assert other.json("status")[0]["state"] == "measuring"
        assert len(other.rows()) == 3


def test_a_terminal_gets_a_live_table_in_which_names_stay_text(lab):
    name = "[bold]x[/bold]"
    lab.write(lab.logged("sleep 0.3; test {n} != 2"), [lab.machine("a") | {"name": name}])
    keyboard, terminal = pty.openpty()
    env = dict(os.environ, TERM="xterm", COLUMNS="100")
    command = [*COMMAND, "run", lab.inventory]
    run = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=env)
    os.close(terminal)
    screen = b""
    with contextlib.suppress(OSError):  # how a terminal ends on Linux
        while data := os.read(keyboard, 65536):
            screen += data
    os.close(keyboard)
    assert b"\x1b" not in run.communicate()[0] and run.returncode == 1
    rows = [line for line in screen.decode().splitlines() if "measuring" in line]
    assert any(line.startswith(name) and "/9" in line for line in rows)
    assert " s left" in screen.decode()


def test_a_plan_in_a_former_workdir_is_ended_and_collected_before_a_new_one_starts(lab):
    benchmark = lab.logged(f"test {{n}} = 1 || test -e {lab.folder}/open || sleep 300", repeats=1)
    lab.write(benchmark | {"design": {"random": 3}})
    lab.do("run", "--detach")
    lab.wait_for_executions(1)
    (old,) = lab.runners()
    (lab.folder / "open").touch()
    lab.write(benchmark, [lab.machine("a", workdir=str(lab.workdir("new")))])
    assert "no longer lists" in lab.do("status")
    assert "former host" in lab.do()
    assert old not in lab.runners() and not lab.root("a").exists()
    assert lab.slots("--all") == every_slot(repeats=1)


def test_stop_reaches_a_machine_that_was_renamed(remote):
    remote.write(remote.logged("sleep 300"))
    remote.do("run", "--detach")
    remote.wait_for_executions(1)
    remote.write(remote.logged("sleep 300"), [{**remote.machine("a"), "name": "b", "host": "a"}])
    assert "a may still be measuring" in remote.do("status")
    assert "still measuring" in remote.do("clean", expect=1)
    remote.do("stop")
    assert not remote.processes()
    assert "may still" not in remote.do("status")


def test_a_removed_machine_that_is_gone_is_named_until_it_is_forgotten(remote):
    remote.write(remote.logged("sleep 300"))
    remote.do("run", "--detach")
    remote.hosts["a"].stop()
    remote.write(remote.logged(), ["b"])
    assert "a: could not collect" in remote.do("stop", expect=1)
    remote.do("clean", "--forget")
    assert "may still" not in remote.do("status")


def test_a_run_does_not_wait_for_a_benchmark_that_it_was_not_asked_for(lab):
    endless = lab.logged("sleep 0.05", name="endless", levels=100, repeats=100)
    lab.write([endless, lab.logged(repeats=1)])
    lab.do("run", "-b", "endless", "--detach")
    assert "goes on measuring endless" in lab.do("run", "-b", "work")
    assert lab.slots("-b", "work") == every_slot(repeats=1)
    assert lab.runners()
