"""One sweep of 72 xz trials a machine, by this product and by three others, over loopback SSH.

pip install rebench ansible-core   # and hyperfine and GNU time, all on PATH
python -m evaluation.peers [--machines 2]

Trial time is what each tool itself reports, on the machine with most. The others find their input
in place and share one SSH connection a machine; this product starts with nothing on the machine.
"""

import argparse
import csv
import itertools
import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import Counter

import yaml

from evaluation.costs import cost, harness_cost
from tests.support.lab import Lab

OPTIONS = {
    "preset": ["-1", "-3", "-6"],
    "mode": ["--extreme", "--compress"],
    "check": ["-Cnone", "-Ccrc32", "-Ccrc64", "-Csha256"],
}
FLAGS = [" ".join(levels) for levels in itertools.product(*OPTIONS.values())]
REPEATS, ROUNDS = 3, 3


def xz(flags):
    """Every tool writes the output to a file of the machine's own."""
    return f"xz -T1 --keep --force {flags} input"


def ssh(lab, name, command):
    remote = f"cd {shlex.quote(str(lab.workdir(name)))} && {command}"
    return shlex.join(["ssh", *ssh_options(lab), name, remote])


def ssh_options(lab):
    shared = ["ControlMaster=auto", "ControlPersist=2", f"ControlPath={lab.folder}/%n.socket"]
    return ["-F", str(lab.folder / "ssh_config"), *(f"-o{option}" for option in shared)]


def on_all(lab, script):
    return cost(["sh", "-c", "".join(f"({script(name)}) & " for name in lab.hosts) + "wait"]).wall_s


def harness(lab):
    wall_s = harness_cost("run", lab.inventory).wall_s
    return wall_s, [(row["machine"], float(row["time_s"])) for row in lab.rows()]


def hyperfine(lab):
    def loop(name):
        timer = f"{shutil.which('hyperfine')} -N -r {REPEATS} --export-json times >&2"
        calls = (f"{timer} {shlex.quote(xz(flags))} && paste -s times" for flags in FLAGS)
        return "; ".join(f"{ssh(lab, name, call)} >>{lab.folder / name}" for call in calls)

    wall_s = on_all(lab, loop)
    lines = ((n, line) for n in lab.hosts for line in (lab.folder / n).read_text().splitlines())
    return wall_s, [(n, t) for n, line in lines for t in json.loads(line)["results"][0]["times"]]


def rebench(lab):
    suite = {
        "gauge_adapter": "Time",
        "command": xz("").removeprefix("xz "),
        "benchmarks": [{f"b{n}": {"extra_args": flags}} for n, flags in enumerate(FLAGS)],
    }
    settings = {
        "default_experiment": "sweep",
        "default_data_file": "rebench.data",
        "runs": {"invocations": REPEATS, "min_iteration_time": 0},
        "benchmark_suites": {"xz": suite},
        "executors": {"xz": {"executable": "xz"}},
        "experiments": {"sweep": {"suites": ["xz"], "executions": ["xz"]}},
    }
    for name in lab.hosts:
        (lab.workdir(name) / "sweep.conf").write_text(yaml.safe_dump(settings))
    call = f"{shutil.which('rebench')} --no-denoise -R sweep.conf >&2 && cat rebench.data"
    wall_s = on_all(lab, lambda name: f"{ssh(lab, name, call)} >{lab.folder / name}")
    trials = []
    for name in lab.hosts:
        lines = [x for x in (lab.folder / name).read_text().splitlines() if not x.startswith("#")]
        rows = csv.DictReader(lines, delimiter="\t")
        trials += [(name, float(r["value"]) / 1e3) for r in rows if r["criterion"] == "total"]
    return wall_s, trials


def ansible(lab):
    settings = {
        "ansible_python_interpreter": sys.executable,
        "ansible_ssh_args": shlex.join(ssh_options(lab)),
        "ansible_pipelining": True,
    }
    hosts = {name: settings | {"folder": str(lab.workdir(name))} for name in lab.hosts}
    sweep = {"command": {"cmd": xz("{{ item }}"), "chdir": "{{ folder }}"}}
    deltas = "{{ sweep.results | map(attribute='delta') | join(' ') }}"
    save = {"copy": {"content": deltas, "dest": f"{lab.folder}/{{{{ inventory_hostname }}}}"}}
    tasks = [sweep | {"loop": FLAGS * REPEATS, "register": "sweep"}, save]
    (lab.folder / "hosts.yaml").write_text(yaml.safe_dump({"all": {"hosts": hosts}}))
    play = {"hosts": "all", "gather_facts": False, "strategy": "free", "tasks": tasks}
    (lab.folder / "play.yaml").write_text(yaml.safe_dump([play]))
    own = [f"ANSIBLE_HOME={lab.folder}/ansible", f"ANSIBLE_REMOTE_TEMP={lab.folder}/remote"]
    command = ["env", *own, "ansible-playbook", "-i", "hosts.yaml", "play.yaml"]
    wall_s = cost(command, lab.folder).wall_s
    words = ((n, word) for n in lab.hosts for word in (lab.folder / n).read_text().split())
    return wall_s, [(name, float(word.rpartition(":")[2])) for name, word in words]


def sweep(tool, machines, text):
    with tempfile.TemporaryDirectory() as folder, Lab(folder) as lab:
        (lab.folder / "input").write_bytes(text)
        for name in (f"m{number}" for number in range(machines)):
            lab.server(name)
            lab.workdir(name).mkdir()
            (lab.workdir(name) / "input").write_bytes(text)
        command = xz(" ".join(f"{{{option}}}" for option in OPTIONS))
        benchmark = {"name": "sweep", "files": ["input"], "options": OPTIONS, "command": command}
        lab.write(benchmark, list(lab.hosts), repeats=REPEATS)
        wall_s, trials = tool(lab)
    assert len(trials) == machines * len(FLAGS) * REPEATS, f"{tool.__name__} lost trials"
    seconds = Counter()
    for name, time_s in trials:
        seconds[name] += time_s
    return wall_s, max(seconds.values())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--machines", type=int, default=1, help="at most one a core")
    machines = parser.parse_args().machines
    for program in ("hyperfine", "rebench", "ansible-playbook"):
        if not shutil.which(program):
            sys.exit(f"{program} is not on PATH")
    generator = os.path.join(os.path.dirname(__file__), "../benchmarks/xz/make_text.py")
    text = subprocess.check_output([sys.executable, generator, "1"])
    runs = {tool: [] for tool in (harness, hyperfine, rebench, ansible)}
    for _ in range(ROUNDS):
        for tool, results in runs.items():
            results.append(sweep(tool, machines, text))
    print(f"{'':10}{'wall':>9}{'trials':>9}{'ratio':>7}   (medians of {ROUNDS})")
    for tool, results in runs.items():
        wall_s, trials_s = map(statistics.median, zip(*results, strict=True))
        ratio = statistics.median(wall / trials for wall, trials in results)
        print(f"{tool.__name__:10}{wall_s:7.1f} s{trials_s:7.1f} s{ratio:7.2f}")


if __name__ == "__main__":
    main()
