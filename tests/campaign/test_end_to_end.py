"""From an inventory to a prediction, over real SSH servers."""

import json
import lzma
import socket
from collections import Counter

import pytest

import harness as api
from tests.support.inline import harness
from tests.support.lab import every_slot
from tests.support.programs import require


def test_two_servers_measure_the_three_programs_and_feed_a_transfer(remote):
    lab = remote
    require("xz"), require("x264")
    lab.server("b")
    small = {"params": {"scale": 0.1}}
    transfer = {"transfer": {"source": "a", "sample": 12, "picks": 5}}
    benchmarks = [
        {"use": "xz", "design": transfer, **small},
        {"use": "x264", "design": {"random": 2}, **small},
        {"use": "sqlite", "design": {"random": 2}, **small},
    ]
    lab.write(benchmarks, ["a", lab.machine("b", transport="openssh")])
    assert "next: " in lab.finish(lab.start())

    rows = lab.rows()
    assert Counter((row["benchmark"], row["machine"]) for row in rows) == {
        **{(name, machine): 6 for name in ("x264", "sqlite") for machine in "ab"},
        ("xz", "a"): 36,
        ("xz", "b"): 15,
    }
    assert Counter(row["repeat"] for row in rows) == {"1": 25, "2": 25, "3": 25}
    for row in rows:
        assert row["status"] == "ok" and float(row["time_s"]) > 0 and int(row["max_rss_bytes"]) > 0
        assert all(row[name] for name in ("cpu_model", "arch", "cpus", "ram_bytes", "spec.version"))
        assert row["benchmark"] == "sqlite" or float(row["size_bytes"]) > 0
    (output,) = lab.root("b").glob("trials/*/*/xz-*/output.xz")
    assert lzma.decompress(output.read_bytes()) == output.with_name("input").read_bytes()

    table = api.load(lab.store, "xz").table
    options = ["preset", "extreme", "sparse", "check"]
    on = {
        name: set(map(tuple, part[options].to_numpy())) for name, part in table.groupby("machine")
    }
    assert on["b"] < on["a"]
    arguments = ("-b", "xz", "--source", "a", "--target", "b", "--method", "cart", "--json")
    predicted = json.loads(harness("predict", lab.inventory, *arguments).stdout)
    assert len(predicted) == 160
    assert all(0 < row["low"] <= row["predicted"] <= row["high"] for row in predicted)
    assert sum(row["measured"] is not None for row in predicted) == 5

    assert "added 0 trials" in lab.do()
    assert lab.rows() == rows


def test_an_adaptive_design_stops_early_and_resumes_like_any_run(remote):
    lab = remote
    lab.server("b")
    benchmark = {
        "name": "nap",
        "options": {"tens": [2, 3, 4, 5], "ones": list(range(10)), "idle": list("pqrs")},
        "command": "env X={idle} sleep 0.0{tens}{ones}",
        "design": {"adaptive": "25%", "budget": 40},
    }
    lab.write(benchmark, "ab", repeats=1)
    assert "further rounds" in lab.do("run", "--detach")
    output = lab.do()
    assert "reached its target" in output and "of the full sweep's 160" in output
    counts = Counter(row["machine"] for row in lab.rows())
    assert all(3 <= counts[machine] <= 40 for machine in "ab")
    assert "added 0 trials" in lab.do()


def test_one_machines_failure_does_not_stop_the_others(remote):
    lab = remote
    lab.server("down").stop()
    lab.write(lab.logged(), ["down", "a", lab.machine("bare", python="/no/python")])
    output = lab.do(expect=1)
    assert "unreachable" in output and "/no/python is missing" in output
    assert lab.slots() == every_slot("a")


def test_a_login_that_hangs_does_not_keep_the_others_from_starting(remote):
    silent = remote.enter(socket.create_server(("127.0.0.1", 0)))
    hanging = remote.machine("silent", host="127.0.0.1", port=silent.getsockname()[1])
    remote.write(remote.logged(), ["a", hanging])
    remote.start()
    login = remote.enter(silent.accept()[0])
    remote.wait_for_executions(9)
    login.setblocking(False)
    with pytest.raises(BlockingIOError):  # the controller has not hung up yet
        while login.recv(4096):
            pass


def test_a_transfer_waits_for_no_source_that_is_down(remote):
    lab = remote
    lab.hosts["a"].stop()
    design = {"transfer": {"source": "a", "sample": 6, "picks": 3}}
    lab.write(lab.logged(levels=8, design=design), "ab", repeats=1)
    assert "its source a has not measured its sample" in lab.do(expect=1)
    lab.hosts["a"].start()
    lab.do("run", "--machine", "a")
    lab.do("run", "--machine", "b")
    assert Counter(row["machine"] for row in lab.rows()) == {"a": 6, "b": 3}


def test_inputs_and_the_agent_are_sent_once(remote):
    lab = remote
    (lab.folder / "data.bin").write_bytes(bytes(range(256)) * 5000)
    benchmark = lab.logged("cmp data.bin " + str(lab.folder / "data.bin"), files=["data.bin"])
    lab.write(benchmark, repeats=1)
    lab.do()

    def sent():
        files = [*lab.root("a").glob("cache/*"), *lab.root("a").glob("agents/*/agent/*.py")]
        return {path: path.stat().st_mtime_ns for path in files}

    before = sent()
    lab.write(benchmark, repeats=2)
    lab.do()
    assert len(before) > 10 and sent() == before
    assert lab.root("a").stat().st_mode & 0o777 == 0o700


def test_init_writes_an_inventory_that_is_valid_and_never_overwrites(tmp_path):
    harness("init", "lab1", "me@lab2:2222", "node[01-03]", cwd=tmp_path)
    plan = json.loads(harness("run", "inventory.yaml", "--dry-run", "--json", cwd=tmp_path).stdout)
    assert {row["machine"] for row in plan} == {
        "lab1",
        "me@lab2:2222",
        "node01",
        "node02",
        "node03",
    }
    assert [path.name for path in tmp_path.iterdir()] == ["inventory.yaml"]
    assert "exists" in harness("init", cwd=tmp_path, expect=2).stderr
    harness("init", "no such; host", "-o", "other.yaml", cwd=tmp_path, expect=2)
    assert not (tmp_path / "other.yaml").exists()


def test_check_shows_specs_and_tools_and_measures_nothing(remote):
    lab = remote
    lacking = {"name": "other", "command": "no-such-tool", "requires": ["no-such-tool"]}
    lab.write([lab.logged(version="echo tool 1.2"), lacking])
    output = lab.do("check", expect=1)
    assert "work is ready (tool 1.2)" in output and "it needs no-such-tool" in output
    assert lab.json("check")[0]["specs"]["ram_bytes"] > 0
    assert not lab.executions() and not lab.store.exists()

    assert "other skipped: it needs no-such-tool" in lab.do(expect=1)
    assert lab.slots() == every_slot()
