"""The lab by the transfer paper's method: a tree on one machine, and a line to another."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import pandas as pd

import models
from harness.analysis.study.base import Study, evenly
from models.cart.model import CartModel
from models.cart.tree import MIN_SAMPLE
from models.designs import feature_count

FEWEST_SHARED, FEWEST_FOR_CURVES, FEWEST_FOR_TREE = 3, 5, MIN_SAMPLE
GRID_DRAWS, CURVE_DRAWS, TREE_DRAWS = 10, 50, 20
_MOST_MAPPED, _MOST_PAIRS = 16, 30
# The curves bend below ten, and are nearly flat above.
_SIZES = (*range(2, 11), 12, 15, 20, 25, 30)


@dataclass(frozen=True)
class Pairing:
    """The machines that are compared in pairs, and the source's partner."""

    machines: list[str]
    correlations: pd.DataFrame
    target: str


@dataclass(frozen=True)
class ErrorGrid:
    """The errors of a tree from `sample` configurations and a line from `picks`."""

    grid: pd.DataFrame
    sample: int
    picks: int
    pairs: pd.DataFrame
    """The tested pairs of two machines, with their correlations."""
    alone_pct: float
    """Of the median tree on its own machine."""


@dataclass(frozen=True)
class LearningCurves:
    """The source's `own` curves to its target, and the `average` over `pairs` of machines."""

    own: pd.DataFrame
    shared: int
    average: pd.DataFrame
    pairs: int


def _data(study: Study, machines: Sequence[str]) -> dict[str, Any]:
    """What every method takes."""
    table = study.case.table[study.case.table["machine"].isin(machines)]
    return {"table": table, "space": study.case.space, "metric": study.metric}


def mapped(study: Study, shown: Sequence[str]) -> list[str]:
    wanted = [study.case.source, study.focus.target, *shown]
    known = [name for name in study.lab.ranking if study.case.measured[name]]
    chosen = list(dict.fromkeys(name for name in wanted if name in known))
    chosen += evenly([name for name in known if name not in chosen], _MOST_MAPPED - len(chosen))
    return [name for name in known if name in chosen]


def pair_up(study: Study, shown: Sequence[str]) -> Pairing | None:
    """The target that was asked for or else, of those that share the most, the median in rank."""
    names = mapped(study, shown)
    correlations = models.rank_correlations(**_data(study, names))
    rows = correlations[correlations["source"] == study.case.source].dropna(subset="spearman")
    if study.focus.target in study.lab.ranking:
        rows = rows[rows["target"] == study.focus.target]
    elif rows["target"].isin(shown).any():
        rows = rows[rows["target"].isin(shown)]
    rows = rows[rows["shared"] >= rows["shared"].max() / 2].sort_values("spearman", kind="stable")
    return Pairing(names, correlations, rows["target"].iloc[len(rows) // 2]) if len(rows) else None


def sorted_values(study: Study, machines: list[str]) -> pd.DataFrame:
    """Measured means, with their rank on the source."""
    rows = models.distributions(**_data(study, machines), reference=study.case.source)
    return rows.dropna(subset="rank")


def fits(study: Study, target: str) -> pd.DataFrame:
    """A row for each degree."""
    pair = study.case.source, target
    return models.transfer_fits(**_data(study, pair), pairs=[pair])


def error_grid(study: Study, pairing: Pairing) -> ErrorGrid | None:
    names, measured = pairing.machines, study.case.measured[pairing.machines]
    # Some of what each machine has must be left over to test on.
    features = feature_count(study.case.space[option].nunique() for option in study.choices)
    sample = min(max(3 * features, MIN_SAMPLE), int(measured.max()) * 3 // 4)
    picks = min(10, sample, max(FEWEST_SHARED, int(measured.median()) // 2))
    if sample < MIN_SAMPLE:
        return None
    grid = models.evaluate(
        **_data(study, names),
        method="cart",
        pairs=[(source, target) for source in names for target in names],
        samples=sample,
        picks=picks,
        draws=GRID_DRAWS,
        seed=study.focus.seed,
        jobs=1,
    ).drop(columns=["fit_ms", "fit_sd_ms"])
    tested = grid[grid["draws"] > 0]
    is_own = tested["source"] == tested["target"]
    pairs, alone = tested[~is_own].merge(pairing.correlations), tested["mre_pct"][is_own].median()
    return ErrorGrid(grid, sample, picks, pairs, alone) if len(pairs) else None


def learning_curves(study: Study, pairing: Pairing) -> LearningCurves | None:
    pairs = pairing.correlations.dropna(subset="spearman").set_index(["source", "target"])
    own, seed = (study.case.source, pairing.target), study.focus.seed
    if (shared := pairs["shared"][own]) < FEWEST_FOR_CURVES:
        return None
    sizes = [size for size in _SIZES if size <= shared]
    # A mean over other pairs at each size would bend the curve.
    chosen = list(study.sample(pairs[pairs["shared"] >= sizes[-1]], _MOST_PAIRS).index)
    asked = _data(study, pairing.machines)
    mine, every = (
        models.learning_curves(**asked, pairs=each, sizes=sizes, draws=CURVE_DRAWS, seed=seed)
        for each in ([own], chosen)
    )
    return LearningCurves(mine, shared, models.average_learning_curves(every), len(chosen))


def source_tree(study: Study) -> pd.DataFrame | None:
    """A row for each node."""
    case = study.case
    if case.measured[case.source] < FEWEST_FOR_TREE:
        return None
    model = models.fit(case.table, case.space, "cart", case.source, study.metric, study.focus.seed)
    return cast(CartModel, model).nodes()


def option_usage(study: Study, machines: Sequence[str]) -> pd.DataFrame:
    names = [name for name in machines if study.case.measured[name]]
    asked = _data(study, study.lab.ranking)
    return models.option_usage(**asked, machines=names, draws=TREE_DRAWS, seed=study.focus.seed)
