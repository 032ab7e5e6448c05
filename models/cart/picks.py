"""What the paper measures: a random sample on the source, and Sobol picks of it on a target."""

import numpy as np
import pandas as pd

from models.arrays import UNKNOWN, match_rows
from models.designs import sobol_ranks
from models.levels import as_text
from models.measurements import clean


def suggest(
    table: pd.DataFrame,
    space: pd.DataFrame,
    *,
    machine: object,
    count: int,
    source: object,
    metric: str,
    seed: int,
) -> pd.DataFrame:
    data = clean(table, space, metric)
    target = data.machines.code(machine)
    if source is None or not len(data.mean):
        origin = data.most_measured()
    else:
        origin = target if as_text(source) == as_text(machine) else data.machine_code(source)

    # One order for every machine and round, so that random picks are shared and add up.
    turn = np.random.default_rng(seed).permutation(len(space))
    wanted = data.unmeasured(target)
    wanted = wanted[np.argsort(turn[wanted])]
    if origin != target:
        rows = data.rows(origin)
        rows = rows[match_rows(data.codes[rows], data.space) != UNKNOWN]
        rows = rows[np.argsort(data.mean[rows], kind="stable")]
        rows = rows[sobol_ranks(len(rows), len(rows), seed)]
        picks = match_rows(data.codes[rows], data.space[wanted])
        picks = picks[picks != UNKNOWN]
        wanted = np.concatenate([wanted[picks], np.delete(wanted, picks)])
    return space.iloc[wanted[:count]].copy()
