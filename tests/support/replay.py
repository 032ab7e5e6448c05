"""Replays a complete table as a lab under the adaptive design."""

import heapq
import json

import numpy as np
import pandas as pd

import models
from models.adaptive import next_round


def load_factors(count, rng):
    """For trials in turn. Load comes for about 3 of every 30 trials, and adds 10 to 50%."""
    factors, factor = [], 1.0
    for _ in range(count):
        if rng.random() < (1 / 27 if factor == 1 else 1 / 3):
            factor = rng.uniform(1.1, 1.5) if factor == 1 else 1.0
        factors.append(factor)
    return np.array(factors)


def replay(lab, target, seed, budget=None, bursts=False):
    """A row for each machine: how it ended, its effort, and its reported and true errors.

    Bursts slow the trials that they hit, and the true error is against the lab without them.
    """
    rng = np.random.default_rng([seed, 2])
    load = {name: load_factors(len(lab.space), rng) for name in lab.times}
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
        if bursts:
            table["time_s"] *= np.concatenate([load[m][: len(measured[m])] for m in measured])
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
            true = true_error(lab, models.fit(table, lab.space, seed=seed), machine, measured)
            ends.append([machine, step.state, len(measured[machine]), step.error, true])
    frame = pd.DataFrame(ends, columns=["machine", "state", "measured", "reported", "true"])
    return frame.astype({"reported": float}).assign(share=frame["measured"] / len(lab.space))


def true_error(lab, model, machine, measured):
    rest = lab.space.drop(measured[machine])
    predicted = model.predict(rest, machine)["predicted"]
    return (predicted / lab.times.loc[rest.index, machine] - 1).abs().mean()
