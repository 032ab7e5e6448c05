"""No finished trial is lost or stored twice, whatever breaks. Machines are behind real sshds."""

import shutil
import sqlite3
import subprocess

import pytest

from harness.config.inventory import read_inventory
from harness.errors import LinkError
from harness.remote.session import Session
from harness.remote.transports.connector import Connector
from tests.support.cli import COMMAND
from tests.support.inline import InlineLab
from tests.support.lab import every_slot, wait_until
from tests.support.relay import Relay


class Hold:
    """Keeps the fourth execution running until it is released."""

    def __init__(self, lab, then="sleep 0.02"):
        self._lab, self._released = lab, lab.folder / "released"
        self.script = (
            f"if test $(wc -l < {lab.log}) = 4; then "
            f"until test -e {self._released}; do {then}; done; fi"
        )

    def wait(self):
        self._lab.wait_for_executions(4)

    def release(self):
        self._released.touch()


@pytest.fixture
def hold(remote):
    held = Hold(remote)
    remote.write(remote.logged(held.script))
    return held


def test_machines_finish_alone_when_the_controller_is_killed(remote, hold):
    run = remote.start()
    hold.wait()
    run.kill()
    hold.release()
    remote.wait_for_executions(9)
    wait_until(lambda: not remote.runners())
    remote.do()
    assert remote.slots("--all") == every_slot() and len(remote.executions()) == 9


def test_the_next_run_attaches_to_a_plan_that_still_runs(remote, hold):
    first = remote.start()
    hold.wait()
    first.kill()
    second = remote.start()
    wait_until(lambda: "collecting its trials" in second.output())
    assert len(remote.rows()) == 3
    hold.release()
    remote.finish(second)
    assert remote.slots("--all") == every_slot() and len(remote.executions()) == 9


@pytest.mark.parametrize("transport", ["paramiko", "openssh"])
def test_a_server_that_goes_away_is_waited_for(remote, hold, transport):
    remote.write(remote.logged(hold.script), [remote.machine("a", transport=transport)])
    run = remote.start()
    hold.wait()
    remote.hosts["a"].stop()
    wait_until(lambda: "reconnecting" in run.output())
    hold.release()
    remote.wait_for_executions(9)
    remote.hosts["a"].start()
    remote.finish(run)
    assert remote.slots("--all") == every_slot() and len(remote.executions()) == 9


def test_a_machine_that_stays_away_is_given_up_with_status_1(remote, hold):
    remote.write(remote.logged(hold.script), reconnect_for=1)
    run = remote.start()
    hold.wait()
    remote.hosts["a"].stop()
    assert "but it may still be measuring" in remote.finish(run, expect=1)


def test_a_silent_link_is_noticed_and_replaced(remote, hold):
    relay = remote.hosts["a"] = remote.enter(Relay(remote.hosts["a"]))
    remote.write(remote.logged(hold.script))
    run = remote.start()
    hold.wait()
    relay.forget()
    hold.release()
    assert "reconnecting" in remote.finish(run)
    assert relay.accepted == 2
    assert remote.slots("--all") == every_slot() and len(remote.executions()) == 9


def test_a_killed_agents_trial_is_ended_before_the_next_one(remote):
    marker = remote.folder / "stray"
    stray = f"setsid sh -c 'echo $$ > {marker}; exec sleep 300' & sleep 300"
    alive = f"grep -qs '^State:.[^Z]' /proc/$(cat {marker} || echo 0)/status"
    remote.write(remote.logged(f"{Hold(remote, stray).script}; ! {alive}"))
    run = remote.start()
    wait_until(lambda: marker.exists() and marker.read_text())
    (runner,) = remote.runners()
    runner.kill()
    assert "ended early" in remote.finish(run)
    assert remote.slots("--all") == every_slot() and len(remote.executions()) == 10
    assert not remote.processes()


def test_a_reboot_that_cuts_the_journal_costs_only_the_cut_trial(remote, hold):
    remote.do("run", "--detach")
    hold.wait()
    remote.hosts["a"].stop()
    for process in [*remote.runners(), *remote.processes()]:
        subprocess.run(["kill", "-9", str(process.pid)], capture_output=True)
    wait_until(lambda: not remote.processes())
    collected = len(remote.rows())
    (journal,) = remote.journals("a")
    journal.write_bytes(journal.read_bytes()[:-40] + b"\0" * 100)
    remote.hosts["a"].start()
    remote.do()
    assert remote.slots("--all") == every_slot()
    assert len(remote.executions()) == 10 + (collected < 3)


def test_a_wiped_workdir_is_set_up_again(remote, hold):
    (remote.folder / "input").write_text("x")
    remote.write(
        remote.logged(f"{hold.script}; cat input made", files=["input"], setup="touch made")
    )
    run = remote.start()
    hold.wait()
    shutil.rmtree(remote.workdir("a"))
    remote.finish(run)
    assert remote.slots("--all") == every_slot()
    assert {row["status"] for row in remote.rows()} == {"ok"}
    assert not remote.processes()


def test_a_trial_that_kills_the_agent_each_time_ends_in_an_error(remote):
    remote.write(remote.logged("kill -9 $PPID; sleep 100"))
    assert "ended 5 times without a trial" in remote.do(expect=1)
    assert not remote.processes()


def test_a_timeout_ends_children_that_ignore_term_or_leave_the_session(remote):
    script = "test {n} = 1 && exit; trap '' TERM; (setsid sleep 300 &); sleep 300 & exec yes >&2"
    remote.write(remote.logged(script, levels=2, timeout=0.7), repeats=1)
    assert "timed out" in remote.do(expect=1)
    assert {row["n"]: row["status"] for row in remote.rows()} == {"1": "ok", "2": "timeout"}
    assert not remote.processes() and remote.store.stat().st_size < 200_000


def test_a_full_disk_on_the_machine_is_an_error_and_not_a_failed_trial(remote, mounting):
    words = " ".join(f"'{word}'" for word in mounting(remote.workdir("a"), "size=2m"))
    remote.server("small", [f"ForceCommand {words} sh"])
    fill = f"test $(wc -l < {remote.log}) -lt 4 || cat /dev/zero > big"
    remote.write(remote.logged(fill), [remote.machine("a", host="small")])
    output = remote.do(expect=3)
    assert "No space left" in output and "free some space" in output
    assert [row["status"] for row in remote.rows()] == ["ok"] * 3


def test_a_full_disk_under_the_store_harms_nothing(remote, mounting):
    small = remote.folder / "small"
    remote.write(remote.logged(levels=1), store="small/lab.db", repeats=1)
    remote.inventory.rename(remote.folder / "first.yaml")
    remote.write(remote.logged(levels=300), store="small/lab.db", repeats=1)
    script = (
        f'"$@" run first.yaml && ! cat /dev/zero > small/big && truncate -s -40k small/big && '
        f'{{ "$@" run lab.yaml; echo status $?; rm small/big; "$@" run lab.yaml; }} && '
        f"cp small/lab.db {remote.store}"
    )
    command = [*mounting(small, "size=2m"), "sh", "-c", script, "sh", *COMMAND]
    done = subprocess.run(command, cwd=remote.folder, capture_output=True, text=True)
    assert done.returncode == 0 and "status 3" in done.stdout, done.stdout + done.stderr
    assert "disk is full" in done.stderr and "Traceback" not in done.stderr
    remote.write(remote.logged(levels=300))
    assert remote.slots("--all") == every_slot(levels=300, repeats=1)
    assert len(remote.executions()) == 300


@pytest.mark.parametrize("harm", ["newer", "damaged", "cut", "foreign"])
def test_a_store_that_cannot_be_trusted_is_refused_and_left_alone(remote, harm):
    remote.write(remote.logged(levels=30), repeats=1)
    remote.do()
    content = remote.store.read_bytes()
    if harm == "newer":
        sqlite3.connect(remote.store).execute("PRAGMA user_version = 99").connection.close()
    else:
        damaged = content[:-9000] + b"\xff" * 9000
        remote.store.write_bytes(
            {"damaged": damaged, "cut": content[:-9000]}.get(harm, b"a,b\n" * 99)
        )
    before = remote.store.read_bytes()
    remote.write(remote.logged(levels=31), repeats=1)
    assert ("newer" if harm == "newer" else "damaged") in remote.do(expect=3)
    assert remote.store.read_bytes() == before and len(remote.executions()) == 30


def test_two_stores_and_two_entries_on_one_workdir_take_turns(remote):
    busy = remote.folder / "busy"
    benchmark = remote.logged(f"mkdir {busy} && sleep 0.05 && rmdir {busy}", levels=2)
    machines = [
        remote.machine("a"),
        remote.machine("b", host="a", workdir=str(remote.workdir("a"))),
    ]
    remote.write(benchmark, machines)
    (remote.folder / "other").mkdir()
    with InlineLab(remote.folder / "other") as other:
        other.write(benchmark, machines, ssh_config=str(remote.folder / "ssh_config"))
        runs = [remote.start(), other.start()]
        for lab, run in zip((remote, other), runs, strict=True):
            lab.finish(run)
            assert lab.slots("--all") == every_slot("ab", levels=2)


def test_two_runs_of_one_store_measure_each_trial_once(remote, hold):
    first = remote.start()
    hold.wait()
    second = remote.start()
    wait_until(lambda: "another run" in second.output())
    hold.release()
    remote.finish(first), remote.finish(second)
    assert remote.slots("--all") == every_slot() and len(remote.executions()) == 9


def test_hosts_that_share_a_workdir_measure_side_by_side(remote, mounting):
    for name in "bc":
        remote.server(name, [f"ForceCommand unshare --uts sh -c 'hostname {name} && exec sh'"])
    meet = f"until test $(cut -d' ' -f1 {remote.log} | sort -u | wc -l) = 2; do sleep 0.02; done"
    shared = str(remote.workdir("shared"))
    machines = [remote.machine(name, workdir=shared) for name in "bc"]
    remote.write(remote.logged(meet, timeout=30), machines)
    remote.do()
    assert remote.slots("--all") == every_slot("bc")


def test_a_request_delayed_on_a_lost_link_starts_nothing(remote):
    remote.write(remote.logged())
    inventory = read_inventory(remote.inventory)
    (machine,) = inventory.machines
    connector = Connector(inventory.ssh_config, False, lambda prompt: None)
    try:
        old, new = (Session(connector.start(machine.address, "sh"), machine, "s") for _ in "12")
        old.call("take_over"), new.call("take_over")
        with pytest.raises(LinkError):
            old.call("start", plan={"id": "late"}, env={}, batch=None)
        assert new.call("poll", positions={}, wait_s=0)["plans"] == {}
    finally:
        connector.close()
