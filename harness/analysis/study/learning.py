"""How many shared configurations a line between two machines needs."""

from dataclasses import dataclass

import pandas as pd

import models
from harness.analysis.study.base import Study
from harness.analysis.study.transfer import Pairing

FEWEST = 5
# The curves bend below ten, and are nearly flat above.
_SIZES = (*range(2, 11), 12, 15, 20, 25, 30)
_MOST_PAIRS = 30
DRAWS = 50


@dataclass(frozen=True)
class LearningCurves:
    """The source's `own` curves to its target, and the `average` over `pairs` of machines."""

    own: pd.DataFrame
    shared: int
    average: pd.DataFrame
    pairs: int


def learning_curves(study: Study, pairing: Pairing) -> LearningCurves | None:
    pairs, own = pairing.correlations.dropna(subset="spearman"), (study.source, pairing.target)
    shared = pairs.set_index(["source", "target"])["shared"][own]
    if shared < FEWEST:
        return None
    sizes = [size for size in _SIZES if size <= shared]

    def curves(chosen: list[tuple[str, str]]) -> pd.DataFrame:
        return models.learning_curves(
            pairing.table,
            study.setting.space,
            pairs=chosen,
            sizes=sizes,
            draws=DRAWS,
            metric=study.metric,
            seed=study.seed,
        )

    # A mean over other pairs at each size would bend the curve.
    chosen = study.sample(pairs[pairs["shared"] >= sizes[-1]], _MOST_PAIRS)
    every = curves(list(zip(chosen["source"], chosen["target"], strict=True)))
    return LearningCurves(curves([own]), shared, models.average_learning_curves(every), len(chosen))
