"""The time and memory of `harness recommend` on two large labs, beside another checkout.

    python -m evaluation.recommend_speed OTHER_CHECKOUT [--case 1] [--shrink 4] [--measured 0.5]

The other checkout imports the trials, so that both can read the store. Each run is a process of
its own, and its time includes starting Python.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).resolve().parents[1]
# configurations, the number of levels of each option, machines
CASES = {1: (200, [2] * 30, 30), 2: (1000, [2, 2, 3, 4] * 15, 100)}


def lab(configurations, sizes, machines, measured, repeats):
    """A few options matter much and most a little. Machines weigh them differently."""
    rng = np.random.default_rng(0)
    codes = rng.integers(sizes, size=(configurations, len(sizes)))
    space = pd.DataFrame(codes, columns=[f"o{at}" for at in range(len(sizes))])
    terms = np.column_stack([codes / (np.array(sizes) - 1), codes[:, 0] * codes[:, 1]])
    shared, parts = rng.laplace(0, 0.05, terms.shape[1]), []
    for machine in range(machines):
        logs = terms @ (shared * rng.normal(1, 0.2, len(shared))) + rng.normal(0, 0.5)
        rows = space.assign(machine=f"m{machine}", time_s=np.exp(logs))
        parts += [rows.sample(frac=measured, random_state=machine)] * repeats
    table = pd.concat(parts, ignore_index=True)
    return table.assign(time_s=table["time_s"] * rng.lognormal(0, 0.02, len(table)))


def harness(checkout, folder, *arguments):
    """Wall seconds, CPU seconds and peak MiB of one command."""
    started = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-c", "from harness.cli.main import main; main()", *arguments],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(checkout)},
        stdout=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"harness {arguments[0]} of {checkout} failed")
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("other", type=Path, help="the checkout to compare with")
    parser.add_argument("--case", type=int, choices=CASES, action="append", help="default: both")
    parser.add_argument("--shrink", type=int, default=1, help="divides the number of machines")
    parser.add_argument("--measured", type=float, default=1, help="each machine's share")
    parser.add_argument("--repeats", type=int, default=1)
    arguments = parser.parse_args()
    other = arguments.other.resolve()
    for case in arguments.case or CASES:
        configurations, sizes, machines = CASES[case]
        machines = max(machines // arguments.shrink, 1)
        print(f"{configurations:,} configurations of {len(sizes)} options on {machines} machines")
        with tempfile.TemporaryDirectory() as folder:
            table = lab(configurations, sizes, machines, arguments.measured, arguments.repeats)
            table.to_csv(Path(folder, "lab.csv"), index=False)
            del table
            harness(other, folder, "import", "lab.csv", "--store", "lab.db", "-b", "lab")
            found = [harness(each, folder, "recommend", "lab.db") for each in (other, HERE)]
        for name, (wall_s, cpu_s, peak_mib) in zip(("other", "this"), found, strict=True):
            print(f"  {name:5} {wall_s:7.1f} s, {cpu_s:7.1f} s of CPU, {peak_mib:5.0f} MiB at most")
        wall, cpu, _ = np.divide(*found)
        print(f"  {wall:.1f} times as fast, and {cpu:.1f} times by CPU", flush=True)


if __name__ == "__main__":
    main()
