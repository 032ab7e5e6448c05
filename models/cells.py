"""A table of trials as evidence. A cell is one configuration on one machine."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from models.arrays import Flags
from models.evidence import Evidence, Observations
from models.outcomes import marked, numbers_in, runs_of, statuses


class Cells:
    def __init__(self, trials: pd.DataFrame, options: Sequence[str], metric: str) -> None:
        keys, is_ok = ["machine", *options], statuses(trials, options)[0]
        self.keys = trials[keys].drop_duplicates(ignore_index=True)
        """A row for each cell that has a trial."""
        cell = np.asarray(trials.groupby(keys, sort=False, dropna=False).ngroup(), np.intp)
        reached, is_cut_short = numbers_in(trials, metric), marked(trials, "trial.cut_short")
        value = np.where(is_ok, reached, np.nan)
        seen = Observations(cell, value, runs_of(trials), marked(trials, "trial.disturbed"))
        # A trial that was cut short has not failed, and nor has one that is older than the metric.
        tells = np.where(is_ok, ~np.isnan(value), ~is_cut_short)
        self.evidence = Evidence(seen.only(tells), pd.factorize(self.keys["machine"])[0])
        self.reached = np.zeros(len(self.keys))
        """The most that a trial had reached when it was cut short, or 0."""
        np.fmax.at(self.reached, cell[is_cut_short], reached[is_cut_short])
        self.trials = trials[tells]
        """A row for each of the evidence's trials."""
        self.failed = trials[tells & ~is_ok]
        self.means = self.keys.assign(**{metric: self.evidence.mean})[self.evidence.count > 0]
        """The cells that have a value, with their numbers as the index."""
        self.has_repeats = bool((self.evidence.ok > 1).any())

    @cached_property
    def _failing(self) -> dict[object, pd.DataFrame]:
        keys = self.keys[(self.evidence.failed > 0) & ~self.evidence.works]
        return dict(iter(keys.groupby("machine")))

    def fail(self, configurations: pd.DataFrame, machine: str) -> Flags:
        """Which of these were tried on the machine, and do not work there."""
        if (own := self._failing.get(machine)) is None:
            return np.zeros(len(configurations), dtype=bool)
        known, asked = map(pd.MultiIndex.from_frame, (own[list(configurations)], configurations))
        return np.asarray(asked.isin(known))
