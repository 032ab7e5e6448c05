"""200 loopback machines with 30 s of sleeping trials each, beside one such machine.

python -m evaluation.many_machines [--machines 200]
"""

import argparse
import itertools
import tempfile
from datetime import datetime

from evaluation.costs import harness_cost
from tests.support.lab import Lab, every_slot

LEVELS, REPEATS = 10, 3
BENCHMARK = {
    "name": "nap",
    "options": {"n": list(range(1, LEVELS + 1))},
    "command": "sleep 1 0e{n}",
}


def run(count, through_gateway):
    """One sshd with its default limits stands for all the machines, and another for the gateway."""
    with tempfile.TemporaryDirectory() as folder, Lab(folder) as lab:
        lab.server("node"), lab.server("gateway")
        names = [f"m{number:03}" for number in range(count)]
        route = {"jump": "gateway"} if through_gateway else {}
        lab.write(BENCHMARK, [lab.machine(name, host="node", **route) for name in names])
        cost = harness_cost("run", lab.inventory)
        starts = {name: [] for name in names}
        for row in lab.rows():
            starts[row["machine"]].append(datetime.fromisoformat(row["started_at"]))
        turns = [turn for each in starts.values() for turn in ((min(each), 1), (max(each), -1))]
        at_once = max(itertools.accumulate(step for _, step in sorted(turns)))
        is_whole = lab.slots("--all") == every_slot(names, LEVELS, REPEATS)
    return cost, at_once, is_whole


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--machines", type=int, default=200)
    count = parser.parse_args().machines
    one = run(1, False)[0]
    print(f"1 machine: {one.wall_s:.1f} s, {one.peak_mb:.0f} MB")
    for through_gateway in (False, True):
        cost, at_once, is_whole = run(count, through_gateway)
        print(
            f"{count} machines{' behind a gateway' * through_gateway}: {cost.wall_s:.1f} s "
            f"({cost.wall_s / one.wall_s:.2f} times), {cost.peak_mb:.0f} MB; "
            f"{at_once} measured at once; every trial stored once: {is_whole}"
        )


if __name__ == "__main__":
    main()
