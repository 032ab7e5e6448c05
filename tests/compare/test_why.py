"""`--why`, through the real commands."""

import json
import re
import shutil
import sys

import pytest

import harness
from tests.support.cli import harness as run
from tests.support.inline import InlineLab
from tests.support.programs import require
from tests.support.repos import Repo
from tests.support.slowdowns import SIDES, STAGES, assert_explained, staged

SERVER = """
import os, socket, sys, time
def answer():
    end = time.process_time() + float(sys.argv[2])
    while time.process_time() < end: pass
server = socket.create_server(("127.0.0.1", int(sys.argv[1])))
while True:
    with server.accept()[0] as client:
        if client.recv(1): answer()
"""
CLIENT = """
import socket, sys
client = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
client.send(b"x"); client.recv(1)
"""
QUICK = ("--measure", "--budget", "20", "--why-for", "3")


@pytest.fixture
def lab(tmp_path):
    with InlineLab(tmp_path) as made:
        yield made


def sleeper(**keys):
    return {"name": "nap", "options": {"side": {"base": "0.01", "new": "0.15"}}, **keys} | {
        "command": "sleep {side}"
    }


def test_over_ssh_it_names_the_function_with_the_builds_of_the_trials_and_stores_nothing(lab):
    require("perf")
    lab.server("a")
    lab.write(staged(lab.folder, f"echo >> {lab.log}; "), repeats=4)
    lab.do("run")
    rows, folder, page = lab.rows("--all"), lab.folder / "stacks", lab.folder / "page.md"
    found = lab.json("compare", *SIDES, "--why-for", "4", "--stacks", folder, "--markdown", page)
    assert_explained(found["why"])
    assert lab.rows("--all") == rows and len(lab.executions()) == 2
    assert "| second |" in page.read_text()
    for side in ("base", "new"):
        lines = (folder / f"{side}.folded").read_text().splitlines()
        assert lines and all(re.fullmatch(r"\S.* \d+", line) for line in lines)
    assert not lab.processes()


def test_bisect_and_history_explain_the_commit_that_they_find(lab):
    require("perf")
    repo = Repo(lab.folder / "repo")
    commits = [
        repo.commit({"p.c": f"// {n}\n#define N {n // 2 * 9 + 1}\n{STAGES}"}) for n in range(4)
    ]
    keys = {"revisions": {"repo": str(repo.folder), "list": ["HEAD"]}, "build": "gcc -O1 p.c"}
    every = {"repo": str(repo.folder), "list": [f"{commits[0]}..HEAD"]}
    lab.write({"name": "p", "command": "./a.out", **keys})
    found = lab.json("bisect", f"{commits[0]}..HEAD", "--threshold", "50%", "--why-for", "4")
    assert_explained(found["why"])
    assert [found["why"][side]["revision"] for side in ("base", "new")] == commits[1:3]
    lab.write({"name": "p", "command": "./a.out", **keys} | {"revisions": every})
    flags = "--measure", "--budget", "24", "--threshold", "50%", "--why-for", "4"
    why = lab.json("history", *flags)["why"]
    assert_explained(why)
    assert why["new"]["revision"] == commits[2]


def test_time_tells_waiting_and_what_would_give_functions(lab):
    (tools := lab.folder / "tools").mkdir()
    for name in ("sh", "sleep", "grep", "tr"):
        (tools / name).symlink_to(shutil.which(name))
    commands = "sleep 0.01", "sleep 0.15"
    text = run("time", *commands, "-r", "4", "--why-for", "2", env={"PATH": str(tools)}).stdout
    assert "Waiting grew by" in text and "install perf" in text


def test_a_program_without_symbols_gets_its_resources_and_advice(lab):
    require("perf")
    benchmark = staged(lab.folder)
    lab.write(benchmark | {"build": benchmark["build"] + " -s -static"})
    why = lab.json("compare", *SIDES, *QUICK)["why"]
    assert why["resources"][0]["name"] == "user_s" and why["functions"] == []
    assert "without symbols, in a.out" in why["note"]


def test_a_profile_gives_the_functions_masked_and_escaped_and_outdates_no_trial(lab):
    secret, page = "s3cr3t-value", lab.folder / "page.md"
    lab.write(sleeper(env={"TOKEN": secret}), repeats=4)
    lab.do("run")
    profile = 'echo noise; {command}; echo "main;<b>|*$TOKEN $(echo {side} | tr -d .)00"'
    lab.write(sleeper(env={"TOKEN": secret}, profile=profile), repeats=4)
    flags = "--why-for", "2", "--markdown", page, "--stacks", lab.folder
    why = lab.json("compare", *SIDES, *flags)["why"]
    assert why["functions"][0]["name"] == "<b>|*${TOKEN}" and len(lab.rows()) == 8
    assert r"| &lt;b&gt;\|\*\${TOKEN} |" in page.read_text()
    assert secret not in json.dumps(why) + (lab.folder / "new.folded").read_text()


def test_a_profile_that_fails_leaves_the_resources_and_the_gates_status(lab):
    lab.write(sleeper(profile="no-such-profiler {command}"))
    text = lab.do("compare", *SIDES, *QUICK, "--fail-if-worse", expect=4)
    assert "Waiting grew" in text and "no-such-profiler: not found" in text


def test_a_profile_must_run_the_command(lab):
    lab.write(sleeper(profile="py-spy record"))
    assert "must run {command}" in lab.do("check", expect=2)


@pytest.mark.parametrize("profiler", ["perf", "profile"])
def test_a_service_is_profiled_too(lab, profiler):
    benchmark = {
        "name": "served",
        "options": {"side": {"base": "0.02", "new": "0.2"}},
        "service": {"start": [sys.executable, "-S", "-c", SERVER, "{port}", "{side}"]},
        "command": [sys.executable, "-S", "-c", CLIENT, "{port}"],
    }
    if profiler == "profile":
        # It suits only the server, and prints once that has ended.
        benchmark["profile"] = (
            'set -- {command}; [ $# = 6 ] || exit 1; "$@"; '
            'echo "serve;answer $(awk "BEGIN { print $6 * 10000 }")"'
        )
    else:
        require("perf")
    lab.write(benchmark)
    why = lab.json("compare", *SIDES, "--measure", "--budget", "12", "--why-for", "5")["why"]
    names = [each["name"] for each in why["resources"]]
    assert names[0] in ("user_s", "system_s") and "service_cpu_s" in names
    assert why["functions"][0]["new_s"] > 3 * why["functions"][0]["base_s"]
    assert profiler == "perf" or why["functions"][0]["name"] == "answer"
    assert not lab.processes()


def test_the_sides_may_be_machines(lab):
    machines = [lab.machine(name, env={"NAP": nap}) for name, nap in (("a", "0.01"), ("b", "0.2"))]
    lab.write({"name": "nap", "shell": True, "command": "sleep $NAP"}, machines)
    sides = {"base": {"machine": "a"}, "new": {"machine": "b"}}
    why = harness.compare(lab.inventory, **sides, measure=True, budget=12, why_for=2).why
    assert (why.machine, why.resources[0].name) == ("b", "waiting_s")


def test_without_a_change_or_without_the_inventory_nothing_runs(lab):
    lab.write(sleeper(prepare=f"echo >> {lab.log}"), repeats=4)
    lab.do("run")
    sides = {"base": {"side": "base"}, "new": {"side": "new"}, "why": True}
    assert harness.compare(lab.inventory, **sides, threshold="10000%").why is None
    assert "give the inventory" in harness.compare(lab.store, **sides).why.note
    assert len(lab.executions()) == 8


def test_after_an_upgrade_it_outdates_no_trial_and_explains_no_other_program(lab):
    (version := lab.folder / "version").write_text("1")
    lab.write(sleeper(version=f"cat {version}"), repeats=4)
    lab.do("run")
    version.write_text("2")
    why = lab.json("compare", *SIDES, "--why-for", "0.1")["why"]
    assert "the version was '1' and is '2'" in why["note"] and not why["runs"]
    assert len(lab.rows()) == 8


def test_it_runs_setup_and_outdates_no_trial_by_what_that_makes(lab):
    (source := lab.folder / "source").write_text("1")
    keys = {"setup": f"cp {source} made", "version": "cat made", "prepare": "test -f made"}
    lab.write(sleeper(**keys), repeats=4)
    lab.do("run")
    source.write_text("2")
    shutil.rmtree(lab.workdir("a"))
    assert lab.json("compare", *SIDES, "--why-for", "0.1")["why"]["runs"]
    assert len(lab.rows()) == 8


def test_neither_the_stacks_folder_nor_another_benchmark_costs_the_answer(lab):
    lab.write(sleeper(profile="{command}"), repeats=4)
    lab.do("run")
    other = {"name": "other", "files": ["gone.txt"], "command": "true"}
    lab.write([sleeper(profile="{command}"), other], repeats=4)
    (stale := lab.folder / "base.folded").write_text("main 1\n")
    (lab.folder / "new.folded").mkdir()
    flags = "-b", "nap", "--fail-if-worse", "--why-for", "0.1", "--stacks", lab.folder
    text = " ".join(lab.do("compare", *SIDES, *flags, expect=4).split())
    assert "more run" in text and "could not be written" in text and not stale.exists()
