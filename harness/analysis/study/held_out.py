"""A check of the model's intervals, on measurements that were hidden from it."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import bdtr

from harness.analysis.study.base import Study
from models.joint.cases import fit_cases

FEWEST = 6
_FOLDS = 5
_ENOUGH_IN_ALL, _ENOUGH_ON_EACH = 300, 15
_MOST_TESTED = 500
# The dot keeps it apart from any option's name.
_INSIDE = "test.inside"


@dataclass(frozen=True)
class HeldOut:
    rows: pd.DataFrame
    """Machine, the options, measured, predicted, low and high."""
    rounds: int
    by_configuration: bool
    """Whether a configuration was hidden on all machines at once."""


@dataclass(frozen=True)
class IntervalCheck:
    inside: float
    """The share of the values that fell inside their intervals."""
    tested: int
    is_overconfident: bool


def predict_hidden(study: Study) -> HeldOut | None:
    if not study.choices or study.measured[study.shown].max() < FEWEST:
        return None
    by_configuration = _lacks_whole_configurations(study)
    folds = _folds(study, by_configuration)
    if not folds:
        return None
    rows = pd.concat(folds, ignore_index=True)
    # The interval of a constant metric has no width, and rounding must not empty it.
    slack = 1e-12 * rows["measured"].abs()
    rows[_INSIDE] = rows["measured"].between(rows["low"] - slack, rows["high"] + slack)
    return HeldOut(rows, len(folds), by_configuration)


def _folds(study: Study, by_configuration: bool) -> list[pd.DataFrame]:
    """Each costs a fit, so they end once enough is tested, in all and on each machine."""
    table = study.table.loc[study.table["machine"].isin(study.shown), [*study.keys, study.metric]]
    keys = study.choices if by_configuration else study.keys
    units = table.groupby(keys, sort=False).ngroup().to_numpy()
    folds = np.random.default_rng(study.seed).permutation(units.max() + 1)[units] % _FOLDS
    found: list[pd.DataFrame] = []
    tested = Counter[object]()
    for fold in range(_FOLDS):
        kept = table[folds != fold]
        if len(kept) in (0, len(table)):
            continue
        model = fit_cases(kept, study.space, study.conditions, metric=study.metric, seed=study.seed)
        hidden = table[folds == fold].merge(kept[["machine", *study.conditions]].drop_duplicates())
        means = hidden.groupby(study.keys)[study.metric].mean().rename("measured")
        parts = []
        for machine, rows in means.reset_index().groupby("machine"):
            rows = study.sample(rows, _MOST_TESTED)
            parts.append(rows.join(model.predict(rows[study.options], machine)))
            tested[machine] += len(rows)
        found += [pd.concat(parts)] if parts else []
        fewest = min(tested[name] for name in study.shown)
        if tested.total() >= _ENOUGH_IN_ALL and fewest >= _ENOUGH_ON_EACH:
            break
    return found


def _lacks_whole_configurations(study: Study) -> bool:
    """Whether most of what is left to predict has been measured on no machine at all."""
    tried, machines = study.numbers(study.means).nunique(), len(study.ranking)
    return (study.results.space_size - tried) * machines >= tried * machines - len(study.means)


def check_intervals(study: Study, rows: pd.DataFrame) -> IntervalCheck:
    # A machine that lacks nothing is never predicted, so it must not flatter the others.
    wanting = rows[study.unmeasured[rows["machine"]].to_numpy() > 0]
    hits = (wanting if len(wanting) else rows)[_INSIDE]
    # The chance of so few hits, were the intervals right.
    is_narrow = bdtr(hits.sum(), len(hits), 0.9) < 0.01 and hits.mean() < 0.8
    return IntervalCheck(float(hits.mean()), len(hits), bool(is_narrow))


def errors_pct(rows: pd.DataFrame) -> pd.DataFrame:
    return 100 * (rows[["predicted", "low", "high"]].div(rows["measured"], axis=0) - 1)


def by_machine(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.groupby("machine").agg(tested=(_INSIDE, "size"), inside=(_INSIDE, "mean"))
