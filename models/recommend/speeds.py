"""Ranks machines on the same configurations: measured where they are, and predicted elsewhere."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from models.arrays import UNKNOWN, Codes, Flags
from models.errors import ModelError
from models.failures.risks import Risks
from models.joint.cases import CaseModel
from models.joint.contrasts import MatchedMean
from models.joint.matching import Matcher

_COMPARED = 300


def machine_speeds(
    model: CaseModel,
    matcher: Matcher,
    risks: Risks,
    maximize: bool,
    progress: Callable[[int, int], None],
) -> pd.DataFrame:
    compared = _compared(model, matcher)
    # Machines are compared in the cases that all of them have. If there is none, some drop out.
    covers = {name: model.response(name).covers(compared) for name in model.data.machines.texts}
    common, machines = np.ones(len(compared), dtype=bool), []
    for name in sorted(covers, key=lambda name: -covers[name].sum()):
        if (common & covers[name]).any():
            common &= covers[name]
            machines.append(name)
    if not machines:
        raise ModelError(f"no machine has a measurement of {model.metric} in this space")
    compared = compared[common]
    levels = model.data.decode(compared)
    is_unfit = {name: _is_unfit(model, risks, levels, name) for name in machines}
    runs = ~np.all(list(is_unfit.values()), axis=0)
    shares = {name: (own & runs).sum() / max(runs.sum(), 1) for name, own in is_unfit.items()}
    # Predictions alone cannot rank a machine that fails most of what others run.
    machines = [name for name in machines if shares[name] <= 0.5] or machines
    rows, costs = [], []
    for machine in machines:
        response, own, share = model.response(machine), is_unfit[machine], shares[machine]
        mean = MatchedMean(response, compared[:, None], np.ones(1), True, len(compared))
        width = mean.margin()
        if not response.has_repeats and mean.basis == "measured":
            # A mean is as sure as its parts, of which the rest of the lab may tell.
            width = np.fmin(width, model.scatter(levels, machine).mean())
        rows.append((machine, mean.value, width, mean.basis, mean.measured_share, share))
        costs.append(np.where(own, np.inf, response.values(compared) * (-1 if maximize else 1)))
        progress(len(rows), len(machines))
    columns = ["machine", "log", "margin", "basis", "measured_share", "unfit_share"]
    table = pd.DataFrame(rows, columns=columns)
    winners = np.argmin(costs, axis=0)[np.isfinite(costs).any(axis=0)]
    table["wins"] = np.bincount(winners, minlength=len(table)) / len(compared)
    table = table.sort_values("log", ascending=not maximize, kind="stable", ignore_index=True)
    log, margin = table.pop("log"), table.pop("margin")
    gap, reach = log - log[0], np.hypot(margin, margin[0]) * (table.index > 0)
    for prefix, sign in ("value", 0), ("low", -1), ("high", 1):
        table[prefix] = response.back((log + sign * margin).to_numpy())
        name = f"relative_{prefix}".removesuffix("_value")
        table[name] = np.exp(gap + sign * reach) if response.is_log else np.nan
    return table.assign(tied=(gap.abs() <= reach) & (table.index > 0), configurations=len(compared))


def _is_unfit(model: CaseModel, risks: Risks, levels: pd.DataFrame, machine: str) -> Flags:
    """Which have no value, and are likely to give none. A timeout does bound a time."""
    none = np.zeros(len(levels), dtype=bool)
    is_time = model.metric == "time_s"
    is_so = risks.broken(levels, machine) if is_time else risks.unfit(levels, machine, none)
    if not is_so.any():
        return none
    return np.asarray(is_so & (model.response(machine).find(model.data.encode(levels)) == UNKNOWN))


def _compared(model: CaseModel, matcher: Matcher) -> Codes:
    """The space or, of a large one, what the most machines have measured."""
    data = model.data
    inside = data.codes[matcher.has(data.codes)]
    every = np.concatenate([inside, matcher.space[:_COMPARED]])
    keys = matcher.hasher(every)
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    machines = np.bincount(group[: len(inside)], minlength=len(first))
    count = max(_COMPARED, int((machines == len(data.machines)).sum()))
    compared: Codes = every[first[np.sort(np.argsort(-machines, kind="stable")[:count])]]
    return compared
