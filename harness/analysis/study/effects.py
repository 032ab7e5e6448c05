"""Which options matter on each machine, and which interact."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.analysis.study.base import Study
from models.joint.effects import Interaction, LevelEffect, OptionEffect
from models.recommend.advisor import as_table

_FEWEST = 2
_MATTERS, _INTERACTS = 0.05, 0.005


@dataclass(frozen=True)
class OptionEffects:
    options: pd.DataFrame
    levels: pd.DataFrame
    pairs: pd.DataFrame
    shares: "pd.Series[float]"
    """Each option's mean share of the variation, the largest first."""
    clear: list[str]
    """The options whose effect is beyond doubt on at least half of the machines."""
    machines: int


@dataclass(frozen=True)
class Leaders:
    """The options that matter most. From `lowest` to `machines`, it is about the first."""

    options: list[str]
    share: float
    lowest: str
    highest: str
    ratio: float
    machines: int
    interaction: dict[tuple[str, str], float]
    """The strongest pair with its share, if that matters."""


def option_effects(study: Study) -> OptionEffects | None:
    names = [name for name in study.ranking if study.measured[name] >= _FEWEST]
    if not names or len(study.setting.space) < _FEWEST:
        return None
    effects = {name: study.advisor.effects(name, metric=study.metric) for name in names}
    options = _by_machine({name: each.options() for name, each in effects.items()}, OptionEffect)
    levels = _by_machine({name: each.levels() for name, each in effects.items()}, LevelEffect)
    pairs = _by_machine({name: each.pairs() for name, each in effects.items()}, Interaction)
    order = options.groupby("option")["share"].mean().sort_values(ascending=False, kind="stable")
    clear = order[options.groupby("option")["clear"].mean()[order.index] >= 0.5]
    levels = levels.merge(options[["machine", "option", "clear"]])
    pairs = pairs[pairs["clear"] & (pairs["share"] >= _INTERACTS)]
    return OptionEffects(
        options, levels, pairs, order, list(clear.index), options["machine"].nunique()
    )


def _by_machine(records: Mapping[str, Sequence[object]], kind: type) -> pd.DataFrame:
    tables = {name: as_table(each, kind) for name, each in records.items()}
    return pd.concat(tables, names=["machine"]).reset_index("machine").reset_index(drop=True)


def leaders(effects: OptionEffects) -> Leaders:
    """It needs a clear option."""
    clear = effects.shares[effects.clear]
    leading = clear[: int(np.clip((clear >= _MATTERS).sum(), 1, 3))]
    rows = effects.options[effects.options["option"] == leading.index[0]]
    # The machines need not agree on the highest and lowest levels; the commonest pair is told.
    rows = max((group for _, group in rows.groupby(["lowest", "highest"])), key=len)
    lowest, highest = rows[["lowest", "highest"]].iloc[0]
    pair = effects.pairs.groupby(["first", "second"])["share"].sum().nlargest(1) / effects.machines
    names, share, ratio = list(leading.index), min(leading.sum(), 1), rows["ratio"].median()
    return Leaders(names, share, lowest, highest, ratio, len(rows), dict(pair[pair >= _MATTERS]))
