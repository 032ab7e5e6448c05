"""How often `--why` names a planted slowdown, and how often it names one that is not there.

python -m evaluation.why [SECONDS]. Each pair gets that long, as by `--why-for`; 2.5 by default.
Equal pairs are explained as if a comparison had called them slower. It needs gcc and perf.
"""

import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import harness
from harness.analysis.compare.why import Subject
from harness.campaign.events import Observer
from harness.campaign.explaining import WhyRequest, explain
from tests.support.slowdowns import SLOWDOWNS, calibrate, plant

SIZES = (0.1, 0.12, 0.15, 0.2, 0.25, 0.35, 0.5)
EQUAL = {"identical": 24, "renamed": 2, "inlined": 2, "split": 2}


def inventory(planted, folder):
    machine = {"name": "here", "local": True, "workdir": str(folder / "work")}
    benchmarks = [planted.benchmark(folder)]
    return {"machines": [machine], "benchmarks": benchmarks, "store": str(folder / "lab.db")}


def explained(planted, seconds):
    sides = ({"machine": "here", "side": side} for side in ("base", "new"))
    with tempfile.TemporaryDirectory() as scratch:
        keys = inventory(planted, Path(scratch))
        return explain(keys, "planted", Subject(*sides, 1), WhyRequest(seconds), Observer())


def first(changes):
    return changes[0].name if changes else None


def added_time(step_s):
    """With the default budget, for a program so slow that its runs use all of it."""
    with tempfile.TemporaryDirectory() as scratch:
        keys = inventory(plant("more work", 0.5, step_s, whole_s=0.1), Path(scratch))
        sides = {"base": {"side": "base"}, "new": {"side": "new"}}
        harness.compare(keys, **sides, measure=True, budget=40)
        started_s = time.monotonic()
        why = harness.compare(keys, **sides, why=True).why
        return time.monotonic() - started_s, why and why.runs


def main(seconds=2.5):
    with tempfile.TemporaryDirectory() as scratch:
        step_s = calibrate(Path(scratch))
    pairs = [plant(kind, size, step_s, n) for kind in SLOWDOWNS for n, size in enumerate(SIZES)]
    pairs += [plant(kind, 0, step_s, n) for kind, count in EQUAL.items() for n in range(count)]
    with ProcessPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        cost = pool.submit(added_time, step_s)
        answers = list(pool.map(explained, pairs, [float(seconds)] * len(pairs)))
    parts, functions, false = [], [], {kind: [] for kind in EQUAL}
    for pair, why in zip(pairs, answers, strict=True):
        found = first(why.resources), first(why.functions)
        if pair.part:
            parts.append(found[0] == pair.part)
            functions += [found[1] == pair.function] if pair.function else []
            is_right = parts[-1] and (not pair.function or functions[-1])
        else:
            slower = [each for each in why.functions if each.new_s > each.base_s]
            is_right = not (any(found) if pair.kind == "identical" else slower)
            false[pair.kind].append(not is_right)
        if not is_right:
            print(f"missed: {pair.kind}, {pair.size:.0%}, in {why.runs} runs: {found} {why.note}")
    moved = [each for kind in EQUAL if kind != "identical" for each in false[kind]]
    print(f"the right part comes first in {sum(parts)} of {len(parts)} slowdowns")
    print(f"the right function comes first in {sum(functions)} of {len(functions)}")
    print(f"{sum(false['identical'])} of {len(false['identical'])} identical pairs name a cause")
    print(f"{sum(moved)} of {len(moved)} renamed, inlined or split functions are called slower")
    added_s, runs = cost.result()
    print(f"by default, --why added {added_s:.1f} s, for {runs} runs of each side")
    return (
        sum(parts) >= 0.9 * len(parts)
        and sum(functions) >= 0.9 * len(functions)
        and sum(false["identical"]) <= 0.05 * len(false["identical"])
        and not any(moved)
        and added_s <= 10
    )


if __name__ == "__main__":
    sys.exit(not main(*sys.argv[1:]))
