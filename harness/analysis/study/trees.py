"""The regression tree of the source machine, and the options that each machine's trees use."""

from typing import cast

import pandas as pd

import models
from harness.analysis.study.base import Study
from models.cart.model import CartModel
from models.cart.tree import MIN_SAMPLE

FEWEST = MIN_SAMPLE
DRAWS = 20


def source_tree(study: Study) -> pd.DataFrame | None:
    """A row for each node."""
    if study.setting.measured[study.source] < FEWEST:
        return None
    table, space = study.setting.table, study.setting.space
    model = models.fit(table, space, "cart", study.source, study.metric, study.seed)
    return cast(CartModel, model).nodes()


def option_usage(study: Study) -> pd.DataFrame:
    setting = study.setting
    names = [name for name in study.shown if setting.measured[name]]
    return models.option_usage(
        setting.table,
        setting.space,
        machines=names,
        draws=DRAWS,
        metric=study.metric,
        seed=study.seed,
    )
