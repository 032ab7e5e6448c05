"""Why a transfer works: machines that rank configurations alike, and trees that split alike."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from models.arrays import Codes
from models.cart.tree import MIN_SAMPLE, Indicators, RegressionTree
from models.errors import whole_number
from models.evaluation.pairs import Pairs, Panel, Size
from models.evaluation.splits import Draw
from models.measurements import clean


def distributions(
    table: pd.DataFrame,
    space: pd.DataFrame,
    *,
    machines: Iterable[object] | None = None,
    reference: object = None,
    metric: str = "time_s",
) -> pd.DataFrame:
    """Each machine's means in one order: machine, rank, configuration, value.

    `rank` is the configuration's place, from 1, on the reference machine, which defaults to the
    one with the most configurations. It is missing for those that the reference has not measured.
    """
    panel = Panel(clean(table, space, metric))
    data = panel.data
    leader = panel.rows(data.most_measured() if reference is None else data.machine_code(reference))
    rank = np.full(panel.size, np.nan)
    rank[panel.configuration[leader]] = rankdata(data.mean[leader], method="ordinal")
    rows = np.flatnonzero(np.isin(data.machine, panel.machines(machines)))
    rows = rows[np.lexsort((data.mean[rows], rank[panel.configuration[rows]], data.machine[rows]))]
    return pd.DataFrame(
        {
            "machine": np.array(panel.names, dtype=object)[data.machine[rows]],
            "rank": pd.array(rank[panel.configuration[rows]], dtype="Int64"),
            "configuration": _labels(panel, rows),
            "value": data.mean[rows],
        }
    )


def rank_correlations(
    table: pd.DataFrame, space: pd.DataFrame, *, pairs: Pairs | None = None, metric: str = "time_s"
) -> pd.DataFrame:
    """Spearman's correlation for each pair: source, target, shared, spearman.

    It is NaN with under three shared configurations, or if a machine's values are all equal.
    """
    panel, rows = Panel(clean(table, space, metric)), []
    known: dict[frozenset[int], tuple[int, float]] = {}
    for source, target in panel.pairs(pairs):
        if (key := frozenset((source, target))) not in known:
            x, y = panel.shared(source, target)
            defined = len(x) >= 3 and np.ptp(x) > 0 and np.ptp(y) > 0
            known[key] = len(x), np.corrcoef(rankdata([x, y], axis=1))[0, 1] if defined else np.nan
        rows.append((panel.names[source], panel.names[target], *known[key]))
    return pd.DataFrame(rows, columns=["source", "target", "shared", "spearman"])


def option_usage(
    table: pd.DataFrame,
    space: pd.DataFrame,
    *,
    machines: Iterable[object] | None = None,
    sample: Size = "3N",
    draws: int = 20,
    metric: str = "time_s",
    seed: int = 0,
) -> pd.DataFrame:
    """What trees on random samples split on: machine, option, used_pct, splits, importance_pct.

    `used_pct` is the share of trees with a split on the option, `splits` their mean number in a
    tree, and `importance_pct` their share of the variance removed. A machine with fewer
    configurations than `sample` gives all it has; one with too few for a tree is left out.
    """
    panel = Panel(clean(table, space, metric))
    data, size, indicators = panel.data, panel.count(sample), Indicators(panel.data.options)
    size = None if size is None else max(size, MIN_SAMPLE)
    chosen = [code for code in panel.machines(machines) if len(panel.rows(code)) >= MIN_SAMPLE]
    totals = np.zeros((len(chosen), len(data.options), 3))
    for number in range(whole_number("draws", draws, least=1)):
        draw = Draw(panel, whole_number("seed", seed), number)
        for total, machine in zip(totals, chosen, strict=True):
            rows = draw.sample(machine, size)
            tree = RegressionTree(indicators, data.codes[rows], data.mean[rows], draw.seed)
            splits, shares = tree.usage()
            total += np.column_stack([100 * (splits > 0), splits, 100 * shares])
    return pd.DataFrame(
        [
            (panel.names[machine], option.name, *(figures / draws))
            for machine, total in zip(chosen, totals, strict=True)
            for option, figures in zip(data.options, total, strict=True)
        ],
        columns=["machine", "option", "used_pct", "splits", "importance_pct"],
    )


def _labels(panel: Panel, rows: Codes) -> list[str]:
    _, first, place = np.unique(panel.configuration[rows], return_index=True, return_inverse=True)
    labels = [
        " ".join(
            f"{option.name}={option.texts[code]}"
            for option, code in zip(panel.data.options, codes, strict=True)
        )
        for codes in panel.data.codes[rows[first]].tolist()
    ]
    return [labels[position] for position in place]
