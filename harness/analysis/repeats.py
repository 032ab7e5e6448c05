"""How the repeats of each configuration agree: their spread, and the trials that stand out."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

LEAST_OUTLIER = 0.05
TYPICAL_DEVIATIONS = 10

COUNTS = ("ok", "failed", "cut_short", "disturbed", "outliers")
DOTTED = {
    **{name: f"trials.{name}" for name in COUNTS},
    **{name: f"time.{name}" for name in ("median_s", "mean_s", "min_s", "max_s", "spread")},
}
"""The columns of a summary, and the names that keep them apart from any option's."""


def outliers(
    trials: pd.DataFrame, options: Sequence[str], metric: str = "time_s"
) -> "pd.Series[bool]":
    """Whether each trial's value is far from the median of its three or more repeats.

    Far is over 5%, and over ten times the median deviation. Three repeats say little about that,
    so it is at least what is typical of the machine's other configurations.
    """
    times = trials[metric].where(trials["status"] == "ok")
    return _stand_out(times, _groups(trials, options), trials["machine"])


def by_configuration(
    trials: pd.DataFrame, options: Sequence[str], metric: str = "time_s"
) -> pd.DataFrame:
    """A row per machine and configuration, with the columns in `DOTTED`, which are of `metric`."""
    facts = trials[["machine"]].assign(
        group=_groups(trials, options),
        value=trials[metric],
        ok=trials["status"] == "ok",
        cut_short=trials["trial.cut_short"].fillna(False).astype(bool),
        disturbed=trials["trial.disturbed"].fillna(False).astype(bool),
    )
    keys = trials.loc[~facts["group"].duplicated(), ["machine", *options]]
    return keys.reset_index(drop=True).join(summarise(facts).rename(columns=DOTTED))


def summarise(trials: pd.DataFrame) -> pd.DataFrame:
    """A row per `group` of trials, which also have `machine` and the `value` to sum up.

    They have the flags `ok`, `cut_short` and `disturbed`. One that was cut short has not failed.
    `spread` is the standard deviation over the mean.
    """
    codes, groups = pd.factorize(trials["group"])
    # Grouping by categories saves pandas from numbering the groups again each time.
    group = pd.Series(pd.Categorical.from_codes(codes, pd.RangeIndex(len(groups))), trials.index)
    times = trials["value"].where(trials["ok"])
    flags = {
        "ok": trials["ok"],
        "failed": ~trials["ok"] & ~trials["cut_short"],
        "cut_short": trials["cut_short"],
        "disturbed": trials["disturbed"],
        "outliers": _stand_out(times, group, trials["machine"]),
    }
    repeats = times.groupby(group, observed=False)
    table = pd.DataFrame(
        {name: np.bincount(codes[flag], minlength=len(groups)) for name, flag in flags.items()}
        | {f"{name}_s": repeats.agg(name).to_numpy() for name in ("median", "mean", "min", "max")},
        index=groups,
    )
    return table.assign(spread=repeats.std().to_numpy() / table["mean_s"].abs())


def _groups(trials: pd.DataFrame, options: Sequence[str]) -> "pd.Series[int]":
    return trials.groupby(["machine", *options], sort=False, dropna=False, observed=True).ngroup()


def _stand_out(times: pd.Series, group: pd.Series, machine: pd.Series) -> "pd.Series[bool]":
    repeats = times.groupby(group, observed=False)
    deviation = (times / repeats.transform("median") - 1).abs()
    deviation = deviation.where(repeats.transform("count") >= 3)
    own = deviation.groupby(group, observed=False).transform("median")
    typical = own.groupby(machine, observed=True).transform("median")
    far = TYPICAL_DEVIATIONS * own.where(own > typical, typical)
    return (deviation > far) & (deviation > LEAST_OUTLIER)
