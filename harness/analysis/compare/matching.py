"""Matches the trials of the two sides, like with like."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.analysis.compare.question import Contrast
from models.arrays import Codes, Flags
from models.compare.pairs import Sides
from models.outcomes import marked, runs_of


@dataclass(frozen=True)
class Matched:
    keys: pd.DataFrame
    """A row for each pair: the options that are not compared, and last `machine`."""
    factors: Codes
    """The same, as codes."""
    sides: Sides
    one_sided: int
    """How many configurations have trials on one side only."""
    missing: pd.DataFrame
    """Like `keys`, for those that work in the base and have no trial on the new side."""
    broken: pd.DataFrame
    """Like `keys`, for those that only the new side has, and that fail there."""
    hopeless: pd.DataFrame
    """Like `keys`, for those that fail on both sides."""


def having(table: pd.DataFrame, levels: Mapping[str, Sequence[str] | str]) -> Flags:
    """Which rows have these levels, as far as the table has their columns."""
    found = np.ones(len(table), dtype=bool)
    for name, each in levels.items():
        if name in table:
            found &= table[name].isin([each] if isinstance(each, str) else each).to_numpy()
    return found


def match(trials: pd.DataFrame, contrast: Contrast) -> Matched:
    is_ok, is_cut = trials["status"] == "ok", trials["trial.cut_short"].astype(bool)
    is_bound = is_cut & (contrast.metric == "time_s")
    value = trials[contrast.metric].astype(float).where(is_ok | is_bound).to_numpy()
    value = np.where(np.isfinite(value), value, np.nan)
    tells = ~np.isnan(value) | (~is_ok & ~is_cut).to_numpy()
    is_new = having(trials, contrast.new)
    kept = (is_new | having(trials, contrast.base)) & having(trials, contrast.within) & tells

    keys = trials.loc[kept, [*contrast.options, "machine"]]
    if "machine" in contrast.new:
        keys = keys.assign(machine=contrast.new["machine"])
    order = {"machine": [contrast.new.get("machine", "")]} | contrast.within
    codes = pd.DataFrame(
        {name: pd.Categorical(keys[name], order[name]).codes for name in keys.columns}
    )
    pair = codes.groupby(["machine", *contrast.options]).ngroup().to_numpy().astype(np.intp)
    run, is_disturbed = runs_of(trials)[kept], marked(trials, "trial.disturbed")[kept]
    sides = Sides(
        pair, is_new[kept], run, value[kept].astype(float), is_bound.to_numpy()[kept], is_disturbed
    )

    first = np.unique(pair, return_index=True)[1]
    counts = np.bincount(sides.cell, minlength=2 * len(first)).reshape(-1, 2)
    is_paired = counts.all(axis=1)
    has_value = np.bincount(pair, ~np.isnan(sides.value), len(first)) > 0
    usable = is_paired & has_value
    return Matched(
        keys=keys.iloc[first[usable]].reset_index(drop=True),
        factors=codes.to_numpy().astype(np.intp)[first[usable]],
        sides=sides._replace(pair=(np.cumsum(usable) - 1)[pair]).only(usable[pair]),
        one_sided=int((~is_paired).sum()),
        missing=keys.iloc[first[has_value & (counts[:, 1] == 0)]],
        broken=keys.iloc[first[~has_value & (counts[:, 0] == 0)]],
        hopeless=keys.iloc[first[is_paired & ~has_value]],
    )
