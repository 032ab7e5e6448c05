"""The time and memory that the joint model takes, from a pair of machines to a large lab.

    python -m evaluation.joint_speed DATA/icpe2017/tidy

Each case runs in a process of its own, after its imports. The last line doubles the rows and the
space, which would make four times the memory if it grew with their square.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd

import models
from models import joint
from models.recommend import Advisor
from tests.support import joint_labs


def pair(data):
    lab = joint_labs.load(data, "xz")
    rows = np.random.default_rng(0).permutation(len(lab.space))
    source, target = lab.times.columns[:2]
    return lab.table({source: rows[: 3 * lab.features], target: rows[-10:]}), lab.space


def whole(data):
    lab = joint_labs.load(data, "x264")
    return lab.table(dict.fromkeys(lab.times, lab.space.index)), lab.space


def large(machines, size):
    """Each machine has its own 300 configurations, of five options with ten levels."""
    rng = np.random.default_rng(0)
    levels = np.transpose(np.unravel_index(rng.permutation(100_000)[:size], [10] * 5)) + 1
    space, parts = pd.DataFrame(levels, columns=list("abcde")), []
    for machine in range(machines):
        rows = space.sample(300, random_state=machine)
        a, b, c, d, _ = rows.to_numpy().T
        phases = rng.lognormal(0, 0.3, 3) @ [a * b / 10, 20 / c, np.sqrt(d)]
        parts.append(
            rows.assign(machine=f"m{machine}", time_s=phases * rng.lognormal(0, 0.01, 300))
        )
    return pd.concat(parts, ignore_index=True), space


def predict(table, space, machine):
    models.fit(table, space).predict(space, machine)


def search(table, space, machine):
    Advisor(table, space).best(machine)


def suggest(table, space, machine):
    joint.suggest(table, space, machine=machine, count=10)


def measure(work, make, *arguments):
    table, space = make(*arguments)
    started_s, cpu_s = time.perf_counter(), time.process_time()
    work(table, space, table["machine"].iloc[-1])
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return time.perf_counter() - started_s, time.process_time() - cpu_s, peak_mb


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder of the tidy tables")
    data = parser.parse_args().data
    cases = {
        "a pair of xz": (predict, pair, data),
        "all of x264": (predict, whole, data),
        "200 machines, space 100,000": (predict, large, 200, 100_000),
        "the same, the best five": (search, large, 200, 100_000),
        "the same, ten suggestions": (suggest, large, 200, 100_000),
        "100 machines, space 50,000": (predict, large, 100, 50_000),
    }
    print(f"{'':30} wall s   CPU s  peak MiB")
    found = []
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for name, case in cases.items():
            found.append(pool.submit(measure, *case).result())
            print(f"{name:30} {{:6.2f}} {{:7.2f}} {{:9.0f}}".format(*found[-1]), flush=True)
    _, cpu, memory = np.divide(found[2], found[-1])
    print(f"twice the rows and the space: {cpu:.2f} times the CPU, {memory:.2f} times the memory")


if __name__ == "__main__":
    main()
