"""`show`, `export` and a rerun with nothing to do, on 100,000 and on a million stored trials.

python -m evaluation.large_store [--machines 10]
"""

import argparse
import contextlib
import multiprocessing
import random
import sqlite3
import sys
import tempfile

from evaluation.costs import cost, harness_cost
from tests.support.lab import Lab

REPEATS = 4
# The yardstick for this machine's speed: Python reads every trial, and does nothing with it.
READ = "import sqlite3, sys; all(sqlite3.connect(sys.argv[1]).execute('SELECT * FROM trials'))"


def fill(path):
    """Complete the store with made-up trials, in the contexts that a real run has opened."""
    from harness.config.inventory import read_inventory
    from harness.store import rows
    from harness.store.database import Store

    inventory, generator = read_inventory(path), random.Random(0)
    (benchmark,) = inventory.benchmarks
    workload = benchmark.workload
    with Store(inventory.store) as store, store.transaction() as connection:
        connection.execute("DELETE FROM trials")
        keys = [
            rows.configuration_id(
                store,
                benchmark.name,
                workload.fingerprint(workload.render(each)),
                benchmark.space.named(each),
                workload.digest,
            )
            for each in benchmark.configurations
        ]
        for (context,) in store.query("SELECT id FROM contexts"):
            origin = rows.origin_id(store, f"made-up-{context}")
            slots = (
                (key, r + 1) for r in range(REPEATS) for key in generator.sample(keys, len(keys))
            )
            trials = (
                rows.Trial(
                    *(origin, position, context, key, repeat, "ok"),
                    *(generator.uniform(1, 1.1), generator.random(), generator.random(), 5_000_000),
                    *(
                        f'{{"size_bytes": {key}}}',
                        f"2026-01-01T00:00:00.{position:06}Z",
                        0,
                        None,
                        "",
                    ),
                )
                for position, (key, repeat) in enumerate(slots)
            )
            rows.add_trials(store, trials)


def costs(trials, machines):
    options = {name: list(range(5)) for name in "abcd"}
    options["e"] = list(range(trials // machines // REPEATS // 5**4))
    benchmark = {
        "name": "work",
        "options": options,
        "command": "echo {a} {b} {c} {d} {e}",
        "metrics": {"size_bytes": {"regex": r"(\d+)"}},
    }
    names = [f"m{number}" for number in range(machines)]
    with tempfile.TemporaryDirectory() as folder, Lab(folder) as lab:
        lab.write(benchmark | {"design": {"random": 1}}, names, repeats=REPEATS)
        lab.do()
        lab.write(benchmark, names, repeats=REPEATS)
        # A process of its own, since a child's peak memory starts from its parent's.
        filler = multiprocessing.Process(target=fill, args=[lab.inventory])
        filler.start()
        filler.join()
        plan = lab.json("run", "--dry-run")
        assert sum(row["stored"] for row in plan) == trials == sum(row["planned"] for row in plan)
        found = {name: harness_cost(name, lab.inventory) for name in ("show", "export", "run")}
        with contextlib.closing(sqlite3.connect(lab.store)) as connection:
            connection.executescript("UPDATE seal SET crc = NULL")
        found["unsealed"] = harness_cost("show", lab.inventory)
        return found | {"read": cost([sys.executable, "-c", READ, lab.folder / "lab.db"])}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--machines", type=int, default=10, choices=[1, 2, 4, 10, 20, 40])
    machines = parser.parse_args().machines
    small, large = costs(100_000, machines), costs(1_000_000, machines)
    for name in small:
        a, b = small[name], large[name]
        print(
            f"{name:8} 100,000: {a.wall_s:4.1f} s {a.peak_mb:4.0f} MB   "
            f"1,000,000: {b.wall_s:4.1f} s {b.peak_mb:4.0f} MB   "
            f"growth {b.wall_s / a.wall_s:.1f} and {b.peak_mb / a.peak_mb:.1f}   "
            f"{b.wall_s / large['read'].wall_s:.2f} times the bare read, "
            f"{b.cpu_s / large['read'].cpu_s:.2f} in CPU time"
        )


if __name__ == "__main__":
    main()
