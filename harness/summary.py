"""How the repeats of each configuration agree: their spread, and the trials that stand out."""

from collections.abc import Sequence

import pandas as pd

LEAST_OUTLIER = 0.05
TYPICAL_DEVIATIONS = 10


def outliers(trials: pd.DataFrame, options: Sequence[str]) -> "pd.Series[bool]":
    """Whether each trial's time is far from the median of its three or more repeats.

    Far is over 5%, and over ten times the median deviation. Three repeats say little about that,
    so it is at least what is typical of the machine's other configurations.
    """
    times = trials["time_s"].where(trials["status"] == "ok")
    group = trials.groupby(["machine", *options], sort=False, dropna=False, observed=True).ngroup()
    repeats = times.groupby(group)
    deviation = (times / repeats.transform("median") - 1).abs()
    deviation = deviation.where(repeats.transform("count") >= 3)
    own = deviation.groupby(group).transform("median")
    typical = own.groupby(trials["machine"], observed=True).transform("median")
    return deviation > (TYPICAL_DEVIATIONS * own.clip(lower=typical)).clip(lower=LEAST_OUTLIER)


def by_configuration(trials: pd.DataFrame, options: Sequence[str]) -> pd.DataFrame:
    """A row per machine and configuration. `spread` is the standard deviation over the mean."""
    is_ok = trials["status"] == "ok"
    # The dots keep these apart from any option's name.
    facts = {
        "time.ok": trials["time_s"].where(is_ok),
        "trials.failed": ~is_ok,
        "trials.disturbed": trials["trial.disturbed"].fillna(False).astype(bool),
        "trials.outliers": outliers(trials, options),
    }
    keys = [trials[name] for name in ("machine", *options)]
    groups = pd.DataFrame(facts).groupby(keys, sort=False, dropna=False, observed=True)
    times = groups["time.ok"].agg(["count", "median", "mean", "min", "max", "std"])
    table = groups[[name for name in facts if name != "time.ok"]].sum()
    table.insert(0, "trials.ok", times["count"])
    for name in ("median", "mean", "min", "max"):
        table[f"time.{name}_s"] = times[name]
    table["time.spread"] = times["std"] / times["mean"]
    return table.reset_index()
