from pathlib import Path

import pytest

from harness.config.inventory import read_inventory, store_of
from harness.errors import InputError
from harness.remote.transports.base import Address

EXAMPLES = sorted((Path(__file__).parents[2] / "inventories").glob("*.yaml"))


def machines(read, text, files=None):
    return {each.name: each for each in read(f"benchmarks: [xz]\n{text}", files).machines}


def test_every_key_of_a_machine(read, tmp_path):
    text = """
machines:
  - lab1
  - me@lab2:2200
  - node[09-10]
  - {name: here, local: true, workdir: work}
  - name: pi4
    host: pi4.example.org
    user: pi
    port: 2222
    key: keys/lab
    jump: gateway
    python: /opt/python/bin/python3
    workdir: /scratch/bench
    cpus: 2-3
    init: module load x264
    env: {TMPDIR: /scratch}
    transport: openssh
  - name: epyc
    host: login.example.org
    slurm: {partition: cpu, constraint: epyc, time: 1:30:00, args: --qos=long -C 'a b'}
    scratch: /local/tmp
defaults: {user: bench, env: {A: 010}}
"""
    found = machines(read, text, {"keys/lab": ""})
    assert list(found) == ["lab1", "me@lab2:2200", "node09", "node10", "here", "pi4", "epyc"]
    assert found["lab1"].address == Address("paramiko", "lab1", "bench")
    assert found["me@lab2:2200"].address == Address("paramiko", "lab2", "me", 2200)
    assert found["here"].address == Address("local")
    assert found["here"].workdir == str(tmp_path / "work")
    pi, epyc = found["pi4"], found["epyc"]
    key = tmp_path / "keys/lab"
    assert pi.address == Address("openssh", "pi4.example.org", "pi", 2222, key, "gateway")
    assert (pi.python, pi.workdir) == ("/opt/python/bin/python3", "/scratch/bench")
    assert (pi.cpus, pi.init) == ([2, 3], "module load x264")
    assert pi.env == {"A": "010", "TMPDIR": "/scratch"}
    assert (epyc.scheduler.partition, epyc.scheduler.constraint) == ("cpu", "epyc")
    assert (epyc.scheduler.time, epyc.scheduler.args) == ("1:30:00", ["--qos=long", "-C", "a b"])
    assert epyc.scratch == "/local/tmp"


@pytest.mark.parametrize(
    ("entry", "hosts"),
    [
        ("r[1-2]n[08-09,12]", ["r1n08", "r1n09", "r1n12", "r2n08", "r2n09", "r2n12"]),
        ("10.0.0.[9-10]", ["10.0.0.9", "10.0.0.10"]),
        ("'[::1]:2222'", ["::1"]),
        ("me@fe80::1", ["fe80::1"]),
        ("{name: 'n[1-2]', host: 'h[5-6]'}", ["h5", "h6"]),
        ("{name: lab1, user: null}", ["lab1"]),
    ],
)
def test_ways_to_name_hosts(read, entry, hosts):
    assert [m.address.host for m in machines(read, f"machines:\n- {entry}").values()] == hosts


def test_a_local_machine_ignores_the_default_login(read):
    text = "defaults: {host: login, user: me}\nmachines: [{local: true}]"
    assert machines(read, text)["local"].address == Address("local")


def test_slurm_defaults_are_merged_by_key(read):
    text = "defaults: {slurm: {account: a, time: 5}}\nmachines: [{host: h, slurm: {time: 9}}]"
    slurm = machines(read, text)["h"].scheduler
    assert (slurm.account, slurm.time, slurm.exclusive) == ("a", "9", True)


def test_defaults_of_the_campaign(read, tmp_path):
    inventory = read("machines: a\nbenchmarks: xz")
    repeats = inventory.benchmarks[0].repeats
    assert (inventory.seed, inventory.ssh_config, repeats.min, repeats.max) == (0, None, 3, 3)
    assert inventory.store == store_of(inventory.path) == tmp_path / "lab.db"


def test_every_key_of_the_campaign(read, tmp_path):
    text = """
        machines: [a]
        benchmarks: [xz, {use: x264, repeats: 1, vary: []}]
        repeats: {min: 4, max: 8, spread: 1.5%}
        vary: [environment_size, aslr]
        seed: 7
        store: out/results.db
        ssh_config: ./ssh_config
        reconnect_for: 30
    """
    inventory = read(text, {"ssh_config": ""})
    xz, x264 = inventory.benchmarks
    assert (xz.repeats.min, xz.repeats.max, xz.repeats.spread) == (4, 8, 0.015)
    assert (xz.vary, x264.vary, x264.repeats.max) == (["aslr", "environment_size"], [], 1)
    assert (inventory.seed, inventory.reconnect_for_s) == (7, 30)
    assert inventory.store == tmp_path / "out/results.db"
    assert inventory.ssh_config == tmp_path / "ssh_config"


def test_selecting_machines_and_benchmarks(read):
    inventory = read("machines: [lab1, lab2, pi]\nbenchmarks: [xz, x264]")
    chosen = inventory.select(["pi,lab1"], ["x264"])
    assert [each.name for each in chosen.machines + chosen.benchmarks] == ["lab1", "pi", "x264"]
    with pytest.raises(InputError, match="did you mean 'x264'"):
        inventory.select(benchmarks=["x265"])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(tmp_path, encoding):
    text = "machines:\r\n- {name: é, host: a}\r\nbenchmarks: [xz]\r\n"
    (tmp_path / "lab.yaml").write_bytes(text.encode(encoding))
    assert read_inventory(tmp_path / "lab.yaml").machines[0].name == "é"


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_the_examples_are_valid(path):
    assert all(benchmark.space.size > 1 for benchmark in read_inventory(path).benchmarks)
