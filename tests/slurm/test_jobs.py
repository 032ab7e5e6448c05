"""What is asked of Slurm, and where things run."""

import json
import os
import time

from tests.support import projects
from tests.support.cli import harness
from tests.support.lab import every_slot, wait_until
from tests.support.programs import require
from tests.support.slowdowns import SIDES, assert_explained, staged
from tests.support.trial_rules import BENCHMARK, assert_rules_held


def test_a_job_gets_what_the_inventory_asks_for(lab, cluster):
    job = f'scontrol -o show job $SLURM_JOB_ID > "{lab.folder}/job"'
    request = {"partition": "cheap", "constraint": "new", "account": "perf", "time": "1:30:00"}
    lab.plan(
        lab.logged(job, levels=2),
        {**request, "args": "--comment 'two words'"},
        scratch=str(cluster.local / "$SLURM_JOB_ID"),
    )
    assert "Slurm would accept" in lab.do("check")
    assert not cluster.jobs()
    with cluster.one_cpu_on("n2"):
        lab.do()
    granted = (lab.folder / "job").read_text()
    for fact in ("Partition=cheap", "Features=new", "Account=perf", "TimeLimit=01:30:00"):
        assert f" {fact} " in granted
    assert " Comment=two words " in granted and " NumCPUs=2 " in granted
    assert {(row["trial.node"], row["cpus"]) for row in lab.rows()} == {("n2", "1")}
    assert all(line.startswith(f"{cluster.local}/") for line in lab.executions())
    assert not any(cluster.local.iterdir())

    known = cluster.jobs("--states=all")
    lab.do()
    assert cluster.jobs("--states=all") == known and len(lab.executions()) == 2


def test_a_login_host_submits_and_the_node_runs_init(lab, cluster):
    require("sshd")
    home = lab.server("a").home
    (lab.folder / "bin").mkdir()
    (lab.folder / "bin/node-tool").symlink_to(require("true"))
    secret = os.urandom(8).hex()
    init = (
        f"export SLURM_CONF={cluster.env['SLURM_CONF']} FROM_INIT=init{secret}\n"
        f'[ -z "$SLURM_JOB_ID" ] || PATH={lab.folder}/bin:$PATH'
    )
    # The workdir and the scratch folder are searched while the job runs.
    script = (
        f'[ "$FROM_INIT" = "init$TOKEN" ] && [ $SLURM_CPUS_ON_NODE = 1 ] && '
        f'! grep -rq "$TOKEN" {home} ../../../.. && ls {home}/harness-*/stores/*/*/*/*.jsonl'
    )
    machine = {"name": "a", "init": init, "env": {"TOKEN": secret}, "scratch": str(cluster.local)}
    machine["slurm"] = {"nodelist": "n2", "exclusive": False}
    lacking = {"name": "other", "command": "absent-tool", "requires": ["absent-tool"]}
    lab.write([lab.logged(script, 2, requires=["node-tool"]), lacking], [machine], repeats=1)
    assert "other skipped: it needs absent-tool (on node n2)" in lab.do(expect=1)
    assert [(r["status"], r["trial.node"]) for r in lab.rows("-b", "work")] == [("ok", "n2")] * 2
    assert secret.encode() not in b"".join(f.read_bytes() for f in lab.folder.glob("lab.db*"))
    lab.do("clean")
    assert not list(home.glob("harness-*"))


def test_two_nodes_share_a_plan(lab):
    meet = f"touch {lab.folder}/on-$SLURMD_NODENAME; cd {lab.folder}; until ls on-n1 on-n2; do "
    lab.plan(
        lab.logged(meet + "sleep 0.1; done", 20, timeout=60),
        {"nodes": 2, "nodelist": "n[1-2]"},
        repeats=2,
    )
    lab.do()
    assert lab.slots() == every_slot(levels=20, repeats=2) and len(lab.executions()) == 40
    assert {row["trial.node"] for row in lab.rows()} == {"n1", "n2"}


def test_a_run_does_not_wait_for_a_node_that_it_no_longer_needs(lab, cluster):
    other = cluster.occupy("n1")
    lab.plan(lab.logged(), {"nodes": 3})
    lab.do()
    assert sorted(lab.levels_run()) == [1, 2, 3]
    wait_until(lambda: cluster.jobs() == [other])


def test_nodes_of_other_hardware_are_left_out(lab, cluster):
    with cluster.one_cpu_on("n2"):
        lab.plan(lab.gated(at=1), {"nodes": 2})
        run = lab.start()
        wait_until(lambda: "whose hardware differs" in run.output())
        lab.open_gate()
        lab.finish(run)
        ((node, cpus),) = {(row["trial.node"], row["cpus"]) for row in lab.rows("--all")}
        assert sorted(lab.levels_run()) == [1, 2, 3, 4]

        # A new benchmark keeps to that kind too, though only the other node is free.
        other = cluster.occupy(node)
        lab.plan([lab.gated(at=1), {"name": "new", "command": "true"}], {"nodes": 2})
        lab.do("run", "--detach")
        wait_until(lambda: list(lab.root("a").glob("stores/*/*/*/*.misfit")))
        cluster.call("scancel", other)
        lab.do()
        assert [(r["trial.node"], r["cpus"]) for r in lab.rows("-b", "new")] == [(node, cpus)]


def test_slurm_is_asked_rarely_yet_the_end_is_seen_soon(lab, cluster, monkeypatch):
    calls, spy = lab.folder / "calls", lab.folder / "squeue"
    spy.write_text(f'#!/bin/sh\necho >> {calls}\nexec {require("squeue")} "$@"\n')
    spy.chmod(0o755)
    lab.plan(lab.gated(at=1, levels=1), init=f"PATH={lab.folder}:$PATH")
    # A personal default that hides the job must not make it pass for ended.
    monkeypatch.setenv("SQUEUE_STATES", "FAILED")
    run = lab.start()
    monkeypatch.delenv("SQUEUE_STATES")
    lab.wait_for_executions(1)
    time.sleep(1)
    before = len(calls.read_text())
    time.sleep(4)
    during = len(calls.read_text())
    lab.open_gate()
    lab.finish(run)
    assert during - before <= 2 and len(lab.executions()) == 1
    assert len(calls.read_text()) - during <= 1


def test_init_writes_an_inventory_that_runs(cluster, tmp_path):
    def do(*words):
        return harness(*words, cwd=tmp_path, env={"HOME": str(tmp_path)}).stdout

    require("xz")
    do("init", "--slurm")
    inventory = tmp_path / "inventory.yaml"
    text = inventory.read_text().replace("random: 20", "random: 1")
    inventory.write_text(text.replace("repeats: 3", "repeats: 1"))
    do("run", inventory, "-b", "xz")
    rows = map(json.loads, do("export", inventory, "-b", "xz", "--format", "jsonl").splitlines())
    assert {(row["machine"], row["trial.node"]) for row in rows} == {("old", "n1"), ("new", "n2")}


def test_a_job_builds_and_serves_with_its_input(lab, cluster):
    (lab.folder / "text").write_text("in")
    keys = {
        "inputs": {"text": "text"},
        "build": "echo {n} > built",
        "service": {"start": "echo {port}; sleep 99", "ready": {"regex": r"\d"}},
        "check": "test $(cat built input | tr -d '\\n') = {n}in",
    }
    lab.plan(lab.logged(levels=2, **keys), scratch=str(cluster.local / "$SLURM_JOB_ID"))
    lab.do()
    assert [bool(row["trial.service_cpu_s"] and row["trial.build_s"]) for row in lab.rows()] == [
        True
    ] * 2
    assert not any(cluster.local.iterdir())


def test_a_job_builds_each_revision_with_its_submodule(lab, cluster):
    scratch = str(cluster.local / "$SLURM_JOB_ID")
    projects.assert_each_side_runs_its_own_code(lab, projects.cmake, slurm={}, scratch=scratch)


def test_the_rules_of_a_trial_hold_in_a_job(lab):
    lab.plan(BENCHMARK, repeats=2)
    lab.do(expect=1)
    assert_rules_held(lab)


def test_why_profiles_both_sides_in_one_job(lab):
    require("perf")
    lab.plan(staged(lab.folder), repeats=4)
    lab.do("run")
    assert_explained(lab.json("compare", *SIDES, "--why-for", "5")["why"])
    assert len(lab.rows("--all")) == 8
