"""The parts of comparing.py that run programs."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import harness
from models.compare.gate import CANNOT_TELL, FAILED
from tests.support.comparisons import make_repository

WORK = "i=0; while [ $i -lt $1 ]; do i=$((i + 1)); done"
BURSTS = """
import random, time
while True:
    time.sleep(random.expovariate(1 / 0.25))
    end = time.monotonic() + random.expovariate(1 / 0.1)
    while time.monotonic() < end:
        pass
"""


def gates(rounds=40):
    """One program is both revisions. It shares its CPU with a load that comes in bursts."""
    failed = undecided = 0
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        benchmark = {
            "name": "loop",
            "revisions": {
                "repo": scratch + "/repo",
                "list": make_repository(folder / "repo", [WORK] * 2),
            },
            "options": {"count": [2000, 4000, 6000]},
            "command": "sh prog.sh {count}",
        }
        machine = {"local": True, "cpus": "0", "workdir": str(folder / "work")}
        load = subprocess.Popen(["taskset", "-c", "0", sys.executable, "-c", BURSTS])
        try:
            for seed in range(rounds):
                store = str(folder / f"{seed}.db")
                keys = {"machines": [machine], "benchmarks": [benchmark], "store": store}
                found = harness.compare(
                    keys | {"seed": seed}, measure=True, budget=72, fail_if_worse=True
                )
                failed += found.status == FAILED
                undecided += found.status == CANNOT_TELL
        finally:
            load.kill()
            load.wait()
    print(f"gates: {failed} of {rounds} failed, and {undecided} could not tell")
    return failed <= 0.1 * rounds


def timed(*arguments):
    command = [sys.executable, "-m", "harness", "time", "--json", *arguments]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def against_hyperfine(rounds=5):
    """hyperfine runs in each `--prepare`, so the two take turns and drift falls on both alike."""
    is_met = True
    with tempfile.TemporaryDirectory() as scratch:
        turn, mark, script = (Path(scratch) / name for name in ("turn", "mark", "work"))
        script.write_text(WORK)
        for name, command in {"sleep": "sleep 0.03", "loop": f"sh {script} 10000"}.items():
            report = Path(scratch) / name
            peer = f"hyperfine -N -w 1 -r 2 --export-json {turn} '{command}' >&2"
            flags = "--runs", str(30 * rounds), "--prepare", f"{peer} && paste -s {turn} >>{report}"
            ours = timed(*flags, command)["commands"][0]["mean_s"]
            turns = map(json.loads, report.read_text().splitlines())
            gap = ours / statistics.mean(each["results"][0]["mean"] for each in turns) - 1
            print(f"time, {name}: {gap:+.1%} against hyperfine -N")
            is_met &= abs(gap) <= 0.02
        delays = []
        for _ in range(rounds):
            started = time.time()
            timed("--runs", "1", f"touch {mark}")
            delays.append(mark.stat().st_mtime - started)
    print(f"time: the first trial runs after {statistics.median(delays):.2f} s")
    return is_met and statistics.median(delays) <= 1
