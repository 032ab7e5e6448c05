"""One Gaussian process of all the machines of a benchmark. docs/joint.md describes it."""

import pandas as pd

from models.joint.cases import CaseModel as Model
from models.joint.model import JointModel
from models.measurements import clean

__all__ = ["JointModel", "Model", "suggest"]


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
