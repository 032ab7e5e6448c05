"""How well one machine's times carry over to another, by the transfer paper's method."""

from dataclasses import dataclass

import pandas as pd
from numpy.polynomial import Polynomial

import models
from harness.analysis.study.base import Study, evenly
from models.cart.tree import MIN_SAMPLE
from models.designs import feature_count

FEWEST_SHARED = 3
DRAWS = 10
_MOST_MAPPED = 16


@dataclass(frozen=True)
class Pairing:
    """The machines that are compared in pairs, their trials, and the source's partner."""

    machines: list[str]
    table: pd.DataFrame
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
    usual_pct: float
    alone_pct: float
    """Of the median tree on its own machine."""
    unlike_pct: "pd.Series[float]"
    """Of the machines that are hard to predict even from their best source."""


def pair_up(study: Study) -> Pairing | None:
    """None if the source shares too little with any target."""
    names = mapped(study)
    table = study.setting.table[study.setting.table["machine"].isin(names)]
    correlations = models.rank_correlations(table, study.setting.space, metric=study.metric)
    target = _target(study, correlations.dropna(subset="spearman"))
    return None if target is None else Pairing(names, table, correlations, target)


def mapped(study: Study) -> list[str]:
    wanted = [study.source, study.focus.target, *study.shown]
    known = [name for name in study.ranking if study.setting.measured[name]]
    chosen = list(dict.fromkeys(name for name in wanted if name in known))
    rest = [name for name in known if name not in chosen]
    chosen += evenly(rest, _MOST_MAPPED - len(chosen))
    return [name for name in study.ranking if name in chosen]


def _target(study: Study, usable: pd.DataFrame) -> str | None:
    """The one asked for, else a typical one: of those that share the most, the median in rank."""
    rows = usable[usable["source"] == study.source]
    if study.focus.target in study.ranking:
        rows = rows[rows["target"] == study.focus.target]
    elif rows["target"].isin(study.shown).any():
        rows = rows[rows["target"].isin(study.shown)]
    rows = rows[rows["shared"] >= rows["shared"].max() / 2].sort_values("spearman", kind="stable")
    return str(rows["target"].iloc[len(rows) // 2]) if len(rows) else None


def sorted_times(study: Study, table: pd.DataFrame, machines: list[str]) -> pd.DataFrame:
    """Measured means, with their rank on the source."""
    rows = models.distributions(
        table, study.setting.space, machines=machines, reference=study.source, metric=study.metric
    )
    return rows.dropna(subset="rank")


def shared_times(study: Study, pairing: Pairing) -> pd.DataFrame:
    rows = sorted_times(study, pairing.table, [study.source, pairing.target])
    both = rows.pivot(index="rank", columns="machine", values="value").dropna()
    return pd.DataFrame(
        {
            f"source_{study.metric}": both[study.source],
            f"target_{study.metric}": both[pairing.target],
        }
    )


def fits(study: Study, pairing: Pairing) -> pd.DataFrame:
    """A row for each degree. Its `curve` gives the target's time from the source's."""
    rows = models.transfer_fits(
        pairing.table,
        study.setting.space,
        pairs=[(study.source, pairing.target)],
        metric=study.metric,
    )
    curves = [Polynomial([row[f"c{n}"] for n in range(4)]) for row in rows.to_dict("records")]
    return rows.assign(curve=pd.Series(curves, rows.index, dtype=object))


def error_grid(study: Study, pairing: Pairing) -> ErrorGrid | None:
    names = pairing.machines
    # Some of what each machine has must be left over to test on.
    features = feature_count(study.setting.space[option].nunique() for option in study.choices)
    sample = min(max(3 * features, MIN_SAMPLE), int(study.setting.measured[names].max()) * 3 // 4)
    picks = min(10, sample, max(FEWEST_SHARED, int(study.setting.measured[names].median()) // 2))
    if sample < MIN_SAMPLE:
        return None
    grid = models.evaluate(
        *(pairing.table, study.setting.space, "cart"),
        pairs=[(source, target) for source in names for target in names],
        samples=sample,
        picks=picks,
        draws=DRAWS,
        metric=study.metric,
        seed=study.seed,
        jobs=1,
    ).drop(columns=["fit_ms", "fit_sd_ms"])
    tested = grid[grid["draws"] > 0]
    is_own = tested["source"] == tested["target"]
    rows, alone = tested[~is_own], tested.loc[is_own, "mre_pct"].median()
    if rows.empty:
        return None
    usual = rows["mre_pct"].median()
    best = rows.groupby("target")["mre_pct"].min().sort_values(ascending=False)
    unlike = best[best > max(1.5 * usual, 5)]
    return ErrorGrid(grid, sample, picks, rows.merge(pairing.correlations), usual, alone, unlike)
