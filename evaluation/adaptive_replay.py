"""Replays complete tables as a lab under the adaptive design, and checks what it reports.

    python -m evaluation.adaptive_replay DATA/icpe2017/tidy [--targets 2,5] [--noise 0,3]

All machines start at once from an empty table and go at their own speed. Each asks `next_round`
for more when it has finished its picks, and sees the trials that the others have finished by then.
A machine's true error is that of a model of the trials that existed when it stopped, which is what
its report speaks of; the error after the whole run is shown too.
"""

import argparse
import heapq
import json
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from evaluation import joint_labs
from models import joint
from models.adaptive import next_round


def replay(lab, target, seed, budget=None):
    """A row for each machine: how it ended, its effort, and its reported and true errors."""
    trials = []  # (when it ends, machine, row of the space)
    memories, ends = dict.fromkeys(lab.times), []
    idle = [(0.0, machine) for machine in lab.times]
    while idle:
        now, machine = heapq.heappop(idle)
        measured = {name: [] for name in lab.times}
        for end, name, row in trials:
            if end <= now:
                measured[name].append(row)
        table = lab.table(measured)
        step = next_round(
            table,
            lab.space,
            machine=machine,
            target=target,
            budget=budget,
            seed=seed,
            memory=memories[machine],
        )
        memories[machine] = json.loads(json.dumps(step.memory))
        if step.state == "measuring":
            for row in step.picks.index:
                now += lab.times.at[row, machine]
                trials.append((now, machine, row))
            heapq.heappush(idle, (now, machine))
        else:
            true = true_error(lab, joint.fit(table, lab.space, seed=seed), machine, measured)
            ends.append([machine, step.state, len(measured[machine]), step.error, true])
    model = joint.fit(table, lab.space, seed=seed)
    frame = pd.DataFrame(ends, columns=["machine", "state", "measured", "reported", "true"])
    frame["final"] = [true_error(lab, model, machine, measured) for machine in frame["machine"]]
    return frame.astype({"reported": float}).assign(share=frame["measured"] / len(lab.space))


def true_error(lab, model, machine, measured):
    rest = lab.space.drop(measured[machine])
    predicted = model.predict(rest, machine)["predicted"]
    return (predicted / lab.times.loc[rest.index, machine] - 1).abs().mean()


def summary(ends, target):
    # A machine that measured everything has nothing left to get wrong.
    return {
        "trials %": 100 * ends["share"].mean(),
        "under target %": 100 * (ends["true"].fillna(0) < target).mean(),
        "after the run %": 100 * (ends["final"].fillna(0) < target).mean(),
        "reported %": 100 * ends["reported"].mean(),
        "true %": 100 * ends["true"].mean(),
        "reported/true": np.exp(np.log(ends["reported"] / ends["true"]).mean()),
        "ends": " ".join(f"{n} {state}" for state, n in ends["state"].value_counts().items()),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder of the tidy tables")
    parser.add_argument("--labs", default=",".join(joint_labs.PUBLISHED))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--targets", default="2,5,10", help="in percent")
    parser.add_argument("--noise", default="0,3", help="added to every value, in percent")
    parser.add_argument("--budget", type=int)
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    rows = []
    for name, noise, target in product(
        args.labs.split(","), map(float, args.noise.split(",")), map(float, args.targets.split(","))
    ):
        lab = joint_labs.load(args.data, name)
        ends = Parallel(args.jobs)(
            delayed(replay)(lab.with_noise(noise / 100, seed), target / 100, seed, args.budget)
            for seed in range(args.seeds)
        )
        figures = summary(pd.concat(ends), target / 100)
        rows.append({"lab": name, "noise %": noise, "target %": target, **figures})
        print(pd.DataFrame(rows[-1:]).round(2).to_csv(index=False, header=len(rows) == 1), end="")


if __name__ == "__main__":
    main()
