"""What one more trial costs: of `true` beside hyperfine, and in a folder of 20,000 files.

python -m evaluation.trial_cost [OTHER]

OTHER is another installation's `harness`, such as an earlier release's, to measure in turns.
"""

import json
import statistics
import sys
import tempfile
from pathlib import Path

import pandas as pd

import harness
from evaluation.costs import compile_source, cost
from tests.support.cli import COMMAND

ROUNDS, TRIALS, FILES = 3, 400, 20_000
MAKE_FILES = (
    f"for d in $(seq {FILES // 20}); do mkdir $d; for f in $(seq 20); do : >$d/$f; done; done"
)


def trial_ms(program, repeats, **keys):
    """The median time from one trial's start to the next's."""
    with tempfile.TemporaryDirectory() as folder:
        machine = {"name": "a", "local": True, "workdir": f"{folder}/work"}
        inventory = {"machines": [machine], "benchmarks": [{"name": "b", **keys}]}
        Path(folder, "lab.yaml").write_text(json.dumps({**inventory, "repeats": repeats}))
        cost([*program, "run", "lab.yaml"], cwd=folder)
        starts = pd.to_datetime(harness.load(f"{folder}/lab.db").trials["started_at"])
    return 1000 * starts.sort_values().diff().dt.total_seconds().median()


def main():
    compile_source()
    programs = {"harness": COMMAND, **{path: [path] for path in sys.argv[1:]}}
    found = {name: [] for name in [*programs, "hyperfine -N"]}
    for _ in range(ROUNDS):
        for name, program in programs.items():
            found[name].append(trial_ms(program, TRIALS, command="true"))
        wall_s = cost(["hyperfine", "-N", "-r", str(TRIALS), "true"]).wall_s
        found["hyperfine -N"].append(1000 * wall_s / TRIALS)
    ours = statistics.median(found["harness"])
    for name, values in found.items():
        each = statistics.median(values)
        print(f"one more `true` in {name}: {each:.2f} ms; harness takes {ours / each:.2f} of that")

    builds = {"options": {"n": [1, 2]}, "build": ": {n}"}
    for what, keys in ("one folder", {}), ("two builds in turns", builds):
        extra = trial_ms(COMMAND, 30, setup=MAKE_FILES, command="touch new", **keys) - ours
        print(f"{FILES:,} files, {what}: {extra:.1f} ms more for a trial that adds one")


if __name__ == "__main__":
    main()
