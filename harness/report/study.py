"""One benchmark's data, with the analyses that several sections share."""

import shlex
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from harness.report.palette import OTHERS, Look
from harness.report.wording import Unit, called, counted
from harness.results import Results
from models.joint import JointModel
from models.recommend import Advisor

TIME = "time_s"
_ENOUGH_COMMON = 5
_SURVEYED = 300
_FEWEST_TO_TRUST = 5


@dataclass(frozen=True)
class Request:
    data: str
    """The name of the store or inventory, without its folder."""
    seed: int = 0
    source: str | None = None
    target: str | None = None
    maximize: list[str] = field(default_factory=list)
    arguments: list[str] = field(default_factory=list)
    """What makes the same report again, after DATA."""


@dataclass(frozen=True)
class Standing:
    """What is known of one machine."""

    times: pd.DataFrame
    """Estimates for the configurations on which machines are compared."""
    error: float
    """To expect of its unmeasured configurations; NaN if unknown, or if there are none."""
    warnings: list[str]


class Study:
    def __init__(self, results: Results, request: Request) -> None:
        self.results, self.request = results, request
        self.table, self.space, self.options = results.table, results.space, results.options
        self.seed = request.seed
        self.unit = Unit.of(TIME, self.table[TIME])
        self.advisor = Advisor(results.trials, results.space, request.seed)
        self.looks: dict[str, Look] = {}
        """Set once all the benchmarks of the page are ranked."""

    def look(self, machine: str) -> Look:
        return self.looks.get(machine, OTHERS)

    def command(self, name: str, *arguments: str) -> str:
        words = ["harness", name, self.request.data, "-b", self.results.benchmark, *arguments]
        return shlex.join(words)

    def sample(self, rows: pd.DataFrame, most: int) -> pd.DataFrame:
        chosen = np.random.default_rng(self.seed).permutation(len(rows))[:most]
        return rows.iloc[np.sort(chosen)]

    def numbers(self, rows: pd.DataFrame) -> "pd.Series[int]":
        """A number for each row's configuration."""
        if not self.options:
            return pd.Series(0, index=rows.index)
        return rows.groupby(self.options, sort=False).ngroup()

    @property
    def model(self) -> JointModel:
        return self.advisor.estimates(TIME).model

    @cached_property
    def varied(self) -> list[str]:
        """The options that tell configurations apart."""
        seen = pd.concat([self.space, self.results.trials[self.options].drop_duplicates()])
        return [name for name in self.options if seen[name].nunique() > 1] or self.options

    @cached_property
    def means(self) -> pd.DataFrame:
        """A row per machine and configuration that has a time."""
        groups = self.table.groupby(["machine", *self.options], sort=False)
        return groups[TIME].mean().reset_index()

    @cached_property
    def spread(self) -> float:
        """The median standard deviation over mean of repeats; NaN if there are none."""
        groups = self.table.groupby(["machine", *self.options], sort=False)[TIME]
        spreads = (groups.std() / groups.mean()).dropna()
        return float(spreads.median()) if len(spreads) else np.nan

    @cached_property
    def measured(self) -> "pd.Series[int]":
        """How many configurations each machine has."""
        return self.means.groupby("machine", sort=False).size()

    def caution(self, machine: str) -> str:
        """A sentence for an answer that rests on a machine with hardly any measurements."""
        count = int(self.measured[machine])
        if count >= _FEWEST_TO_TRUST or not self.unmeasured[machine]:
            return ""
        few = counted(count, "configuration")
        return f"This rests on only {few} measured on {called(machine)}."

    @cached_property
    def unmeasured(self) -> "pd.Series[int]":
        """How many of the space each machine lacks; imported levels may lie outside it."""
        inside = self.means.merge(self.space) if self.options else self.means
        known = inside.groupby("machine").size().reindex(self.measured.index, fill_value=0)
        return self.results.space_size - known

    @cached_property
    def compared(self) -> pd.DataFrame:
        """The configurations that all machines have or, if those are few, some of the space."""
        numbers = self.numbers(self.means)
        everywhere = numbers.map(numbers.value_counts()) == len(self.measured)
        common = self.means.loc[everywhere & ~numbers.duplicated(), self.options]
        if len(common) >= min(_ENOUGH_COMMON, numbers.nunique()):
            return common.reset_index(drop=True)
        return self.sample(self.space, _SURVEYED).reset_index(drop=True)

    @cached_property
    def standings(self) -> dict[str, Standing]:
        """In one pass, since the model keeps only its latest machines at hand."""
        found = {}
        for machine in self.measured.index:
            times = self.advisor.estimates(TIME).of(self.compared, machine)
            if self.unmeasured[machine]:
                model = self.model
                found[machine] = Standing(times, model.error(machine), model.warnings(machine))
            else:
                found[machine] = Standing(times, np.nan, [])
        return found

    @cached_property
    def ranking(self) -> list[str]:
        """The machines that have a time, by their geometric mean, the fastest first."""
        return sorted(
            self.standings, key=lambda name: np.log(self.standings[name].times[TIME]).mean()
        )

    @cached_property
    def everyone(self) -> list[str]:
        """The ranking, then the machines on which every trial failed."""
        return list(dict.fromkeys([*self.ranking, *self.results.machines.index]))

    @cached_property
    def shown(self) -> list[str]:
        """The machines that figures tell apart."""
        return [name for name in self.ranking if name in self.looks] or self.ranking[:1]

    @property
    def sampling_note(self) -> str:
        if len(self.shown) == len(self.ranking):
            return ""
        return f" {len(self.shown)} of the {len(self.ranking):,} machines are shown."

    @cached_property
    def source(self) -> str:
        """The machine with the most configurations; of equals, the most like the others."""
        if self.request.source in self.standings:
            return str(self.request.source)
        others = [name for name in self.ranking if name != self.request.target] or self.ranking
        logs = np.log([self.standings[name].times[TIME] for name in others])
        logs -= logs.mean(axis=1, keepdims=True)
        oddness = np.abs(logs - np.median(logs, axis=0)).mean(axis=1).round(9)
        return others[int(np.lexsort([oddness, -self.measured[others].to_numpy()])[0])]
