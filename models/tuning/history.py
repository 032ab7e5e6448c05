"""What a table says of each configuration, on the machine being tuned and elsewhere."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from models.arrays import Codes, Flags, Floats, row_ids, stacked
from models.errors import ModelError
from models.evidence import MOST_FAILED, Evidence, Observations
from models.levels import Levels, distinct
from models.limits import Limit
from models.outcomes import marked, numbers_in, row_outcomes, runs_of
from models.spaces import Lattice


@dataclass(frozen=True)
class Experience:
    """One row for each configuration tried on one machine, under the conditions that count."""

    codes: Codes
    loss: Floats  # lower is better; NaN if it failed
    failed: Floats  # the share of its trials, under the condition where that is largest
    excess: Floats  # (rows, limits) above 0 if a limit is broken under any condition; may be NaN

    @property
    def valued(self) -> Flags:
        return ~np.isnan(self.loss)

    def ranked(self) -> Codes:
        """The configurations that have a loss, the best within the limits first."""
        order = np.lexsort([self.loss, self.broken_by()])
        return self.codes[order[self.valued[order]]]

    def broken_by(self) -> Floats:
        """How far each row is outside the limits. One that does not work is outside too."""
        outside = np.where(np.isnan(self.excess), np.inf, np.maximum(self.excess, 0))
        return np.asarray(outside.sum(axis=1) + (self.failed > MOST_FAILED))


@dataclass(frozen=True)
class TuningHistory:
    own: Experience
    others: list[Experience]  # other machines, and this one under conditions that do not count


def read_history(
    table: pd.DataFrame,
    lattice: Lattice,
    machine: object,
    metric: str,
    maximize: bool,
    limits: Sequence[Limit],
    conditions: Mapping[str, Sequence[object] | None],
) -> TuningHistory:
    """An option that has one level in the space and more in the table is a condition too."""
    outcomes = row_outcomes(table, lattice.names, metric)
    is_positive, sign = not (outcomes.value <= 0).any(), -1 if maximize else 1
    # A timeout bounds the time from below, and says only "bad" of any other objective.
    is_bounded = metric == "time_s" and not maximize
    runs, is_disturbed = runs_of(table), marked(table, "trial.disturbed")
    limited = [np.where(outcomes.failed, np.nan, numbers_in(table, limit.name)) for limit in limits]

    def loss(values: Floats) -> Floats:
        return sign * (np.log(values) if is_positive else values)

    codes = lattice.encode(table)
    given: dict[str, Sequence[object] | None] = {"machine": [machine], **conditions}
    for column, (option, choices) in enumerate(zip(lattice.options, lattice.choices, strict=True)):
        if len(choices) == 1 and len(option) > 1:
            given[option.name] = [option.texts[choices[0]]]
            codes[:, column] = choices[0]
    places, cases = _settings(table, given)

    def experience(rows: Flags) -> Experience:
        _, first, group = np.unique(row_ids(codes[rows]), return_index=True, return_inverse=True)
        case = np.unique(cases[rows], return_inverse=True)[1]
        shape = (len(first), int(case.max(initial=0)) + 1)
        cell = group * shape[1] + case
        stopped, machine = outcomes.timed_out[rows], np.zeros(shape[0] * shape[1], dtype=np.intp)

        def read(values: Floats, kept: Flags = ~stopped) -> Evidence:
            trials = Observations(cell, values[rows], runs[rows], is_disturbed[rows])
            return Evidence(trials.only(kept), machine)

        ended, cut = read(outcomes.value), read(outcomes.value, stopped)
        finished = loss(ended.mean).reshape(shape)
        bound = np.where(is_bounded & (cut.count > 0), loss(cut.mean), np.inf)
        bound = np.where(cut.ok + cut.failed > 0, bound, np.nan).reshape(shape)
        trials = np.bincount(cell, minlength=len(machine))
        failed = (ended.failed / np.maximum(trials, 1)).reshape(shape).max(axis=1)
        overall = np.where(failed < 1, _overall(np.fmax(finished, bound)), np.nan)
        # One that never finished is slow, however early it was stopped.
        unfinished = (np.isnan(finished) & ~np.isnan(bound)).any(axis=1) & (failed < 1)
        if len(whole := overall[np.isfinite(overall) & ~unfinished]):
            overall[unfinished] = np.maximum(overall[unfinished], np.quantile(whole, 0.9))
        finite = overall[np.isfinite(overall)]
        overall[np.isinf(overall)] = finite.max() + (np.ptp(finite) or 1) / 10 if len(finite) else 0
        metrics, case_of_cell = [], np.tile(np.arange(shape[1]), shape[0])
        for limit, means in zip(limits, (read(each).mean for each in limited), strict=True):
            excess = _excess(limit, means, limit.best(means, ended.works, case_of_cell))
            metrics.append(np.fmax.reduce(excess.reshape(shape), axis=1))
        values = np.array(metrics).T.reshape(len(first), len(limits))
        return Experience(codes[rows][first], overall, failed, values)

    others = [experience(places == place) for place in np.unique(places[places >= 0])]
    return TuningHistory(experience(places < 0), others)


def _settings(
    table: pd.DataFrame, given: Mapping[str, Sequence[object] | None]
) -> tuple[Codes, Codes]:
    """For each row, its place (-1 for the one being tuned) and its combination of conditions."""
    exact, pooled = [], []
    for name, wanted in given.items():
        levels = Levels(name, [*distinct(table[name])[1], *(wanted or [])])
        codes = levels.encode(table[name])
        if name == "machine" and (nameless := codes == levels.code("")).any():
            raise ModelError(f"row {table.index[nameless][0]} of the table names no machine")
        counts = np.isin(codes, [levels.code(each) for each in wanted or levels.texts])
        exact.append(codes)
        pooled.append(np.where(counts, -1, codes))
    apart = stacked(pooled, len(table))
    places = np.where((apart < 0).all(axis=1), -1, row_ids(apart))
    return places, row_ids(stacked(exact, len(table)))


def _overall(cells: Floats) -> Floats:
    """The mean of each row, as if every row had been measured in every column."""
    known = np.isfinite(cells)
    values = np.where(known, cells, 0)
    offsets = np.zeros(cells.shape[1])
    means = values.sum(axis=1) / np.maximum(known.sum(axis=1), 1)
    for _ in range(0 if cells.shape[1] == 1 or known.all() else 30):
        offsets = ((values - means[:, None]) * known).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
        offsets -= offsets.mean()
        means = ((values - offsets) * known).sum(axis=1) / np.maximum(known.sum(axis=1), 1)
    return np.where(np.isinf(cells).any(axis=1), np.inf, np.where(known.any(axis=1), means, np.nan))


def _excess(limit: Limit, values: Floats, best: Floats) -> Floats:
    """How far each value is on the wrong side of the limit; below 0 on the right side."""
    holds = limit.holds(values, best)
    scaled = np.array(np.broadcast_arrays(values, limit.bound(best)))
    scaled = scaled if (scaled <= 0).any() else np.log(scaled)
    distance = np.abs(scaled[0] - scaled[1])
    if limit.sign in ("=", "!="):
        distance = distance * 0 + 1
    return np.asarray(np.where(holds, -1, 1) * np.maximum(distance, 1e-12))
