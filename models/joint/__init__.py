"""One Gaussian process of all the machines of a benchmark. docs/joint.md describes it."""

import pandas as pd

from models.errors import ModelError
from models.joint.model import JointModel
from models.measurements import clean

__all__ = ["JointModel", "fit", "suggest"]


def fit(
    table: pd.DataFrame,
    space: pd.DataFrame,
    *,
    source: object = None,
    metric: str = "time_s",
    seed: int = 0,
) -> JointModel:
    """Learn from every machine's rows. There is no source, so `source` is ignored."""
    data = clean(table, space, metric)
    if len(data.mean) == 0:
        raise ModelError(
            f"there is no successful measurement of {metric} to learn from; "
            "`harness suggest` says what to measure first"
        )
    return JointModel(data, seed)


def suggest(
    table: pd.DataFrame,
    space: pd.DataFrame,
    *,
    machine: object,
    count: int,
    source: object = None,
    metric: str = "time_s",
    seed: int = 0,
) -> pd.DataFrame:
    """The rows of `space` that would teach the most about a machine, the best first."""
    return space.iloc[JointModel(clean(table, space, metric), seed).suggest(machine, count)]
