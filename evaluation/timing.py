"""Compares times with hyperfine's and peak memory with GNU time's: timing.py [--runs N].

The other tool runs in each trial's `prepare`, so the two alternate within one `harness run` and
drift falls on both alike. hyperfine times two runs a turn, after a warm-up. The gap between the
medians of its first and second runs shows what noise alone produces.

Exits with 1 if a figure misses its target.
"""

import argparse
import json
import random
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml

TIME_TOLERANCE, MEMORY_TOLERANCE = 0.02, 0.20
MEMORY_RUNS = 9
MEMORY_COMMANDS = {
    "2 MB": "dd if=/dev/zero of=/dev/null bs=256K count=1",
    "200 MB": "dd if=/dev/zero of=/dev/null bs=200MB count=1",
}


def harness(*arguments):
    command = [sys.executable, "-m", "harness", *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def compression_of_30_ms(folder):
    """xz on random bytes, as many as take about 30 ms here."""
    path, size = folder / "input", 100_000
    command = ["xz", "-T1", "-0", "-c", str(path)]
    for _ in range(10):
        path.write_bytes(random.Random(0).randbytes(size))
        started = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        size = int(size * (0.03 / (time.perf_counter() - started)) ** 0.5)
    return shlex.join(command)


def beside(folder, name, command, repeats, peer):
    """A benchmark whose `prepare` appends the peer's output to the file of its name."""
    prepare = f"{peer} >>{shlex.quote(str(folder / name))}"
    return {"name": name, "command": command, "repeats": repeats, "prepare": prepare}


def measure(folder, timed, runs):
    hyperfine = "hyperfine -N --warmup 1 --runs 2 --export-json h {} >&2 && paste -s h"
    gnu_time = "env time --output=t --format=%M {} && cat t"
    benchmarks = [
        beside(folder, name, command, runs, hyperfine.format(shlex.quote(command)))
        for name, command in timed.items()
    ] + [
        beside(folder, name, command, MEMORY_RUNS, gnu_time.format(command))
        for name, command in MEMORY_COMMANDS.items()
    ]
    machine = {"name": "here", "local": True, "workdir": "workdir"}
    inventory = folder / "timing.yaml"
    inventory.write_text(yaml.safe_dump({"machines": [machine], "benchmarks": benchmarks}))
    harness("run", inventory)
    return inventory


def our_median(inventory, name, column):
    lines = harness("export", inventory, "-b", name, "--format", "jsonl").splitlines()
    return statistics.median(json.loads(line)[column] for line in lines)


def compare(folder, runs):
    timed = {"sleep": "sleep 0.03", "xz": compression_of_30_ms(folder)}
    inventory, is_met = measure(folder, timed, runs), True
    for name in timed:
        ours = our_median(inventory, name, "time_s")
        lines = (folder / name).read_text().splitlines()
        first, second = zip(*(json.loads(x)["results"][0]["times"] for x in lines), strict=True)
        theirs = statistics.median(first + second)
        noise = statistics.median(second) / statistics.median(first) - 1
        is_met &= abs(ours / theirs - 1) <= TIME_TOLERANCE
        print(
            f"{name}: harness {ours * 1e3:.2f} ms, hyperfine {theirs * 1e3:.2f} ms, "
            f"{ours / theirs - 1:+.1%}; hyperfine against itself {noise:+.1%}"
        )
    for name in MEMORY_COMMANDS:
        ours = our_median(inventory, name, "max_rss_bytes")
        theirs = 1024 * statistics.median(map(int, (folder / name).read_text().split()))
        is_met &= abs(ours / theirs - 1) <= MEMORY_TOLERANCE
        print(
            f"{name}: harness {ours / 1e6:.2f} MB, GNU time {theirs / 1e6:.2f} MB, "
            f"{ours / theirs - 1:+.1%}"
        )
    targets = f"time within {TIME_TOLERANCE:.0%}, memory within {MEMORY_TOLERANCE:.0%}"
    print(f"{'Met' if is_met else 'MISSED'}: {targets}")
    return is_met


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200, help="trials of each timed command")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if compare(Path(scratch), arguments.runs) else 1)
