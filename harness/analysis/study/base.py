"""One benchmark's data, with the analyses that several questions share."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from harness.analysis.recommendation import advisor_for
from harness.analysis.results import Results
from harness.benchmark.columns import MEASUREMENTS
from harness.benchmark.objective import Objective
from harness.errors import InputError
from harness.text import some
from models.accuracy import SMALL_SAMPLE, Accuracy
from models.conditions import without
from models.joint.cases import CaseModel
from models.recommend import Advisor

TIME = "time_s"
REVISION = "revision"


@dataclass(frozen=True)
class Focus:
    """What the user chose."""

    seed: int = 0
    source: str | None = None
    target: str | None = None
    maximize: Sequence[str] = ()
    metric: str | None = None


@dataclass(frozen=True)
class OneCase:
    """The trials under one level of each condition. Neither table has the conditions."""

    levels: dict[str, str]
    table: pd.DataFrame
    space: pd.DataFrame
    measured: "pd.Series[int]"
    """How many configurations each machine of the ranking has."""


class Study:
    def __init__(self, results: Results, focus: Focus) -> None:
        self.bisected = results.trials[results.is_from_bisect]
        """The trials of `bisect`. Everything else here leaves them out."""
        results = results.without_bisect()
        self.results, self.focus, self.seed = results, focus, focus.seed
        self.space, self.options = results.space, results.options
        self.conditions = results.conditions
        self.choices = [name for name in self.options if name not in self.conditions]
        self.keys = ["machine", *self.options]
        objective = results.objective
        self.maximized = results.maximized
        self.metrics = measured_metrics(results)
        self.metric = next(
            (name for name in (objective.metric, *self.metrics) if name in self.metrics),
            objective.metric,
        )
        self.maximize = self.metric in self.maximized
        self.aimed = replace(
            results, objective=Objective(self.metric, self.maximize, objective.where)
        )
        """The results, with the objective of this study."""
        self.table = results.table.dropna(subset=self.metric)
        """The successful trials that have the metric."""
        self.is_positive = bool((self.table[self.metric] > 0).all())
        """Whether ratios of the metric mean anything."""
        self.featured: Collection[str] = ()
        """The machines that stand for a large lab. Set it before `shown` is read."""

    def sample(self, rows: pd.DataFrame, most: int) -> pd.DataFrame:
        chosen = np.random.default_rng(self.seed).permutation(len(rows))[:most]
        return rows.iloc[np.sort(chosen)]

    def numbers(self, rows: pd.DataFrame) -> "pd.Series[int]":
        """A number for each row's configuration."""
        if not self.options:
            return pd.Series(0, index=rows.index)
        return rows.groupby(self.options, sort=False).ngroup()

    @cached_property
    def advisor(self) -> Advisor:
        return advisor_for(self.aimed, self.seed)

    @property
    def goal(self) -> dict[str, Any]:
        """The objective, as the advisor takes it."""
        limits = self.results.objective.where
        return {"metric": self.metric, "maximize": self.maximized, "where": limits}

    @property
    def model(self) -> CaseModel:
        return self.advisor.estimates(self.metric).cases

    @cached_property
    def varied(self) -> list[str]:
        """The options and conditions that tell configurations apart."""
        seen = pd.concat([self.space, self.results.trials[self.options].drop_duplicates()])
        return [name for name in self.options if seen[name].nunique() > 1] or self.options

    @property
    def varied_choices(self) -> list[str]:
        return [name for name in self.varied if name in self.choices] or self.choices

    @cached_property
    def means(self) -> pd.DataFrame:
        """A row per machine and configuration that has a value."""
        return self.table.groupby(self.keys, sort=False)[self.metric].mean().reset_index()

    @cached_property
    def measured(self) -> "pd.Series[int]":
        """How many configurations each machine has."""
        return self.means.groupby("machine", sort=False).size()

    @cached_property
    def tried(self) -> int:
        """How many configurations have a trial on any machine."""
        return self.numbers(self.results.trials).nunique()

    @cached_property
    def failed(self) -> pd.DataFrame:
        """A trial that a search cut short was slow, and is not among these."""
        trials = self.results.trials
        return trials[(trials["status"] != "ok") & ~trials["trial.cut_short"].fillna(False)]

    @cached_property
    def warned(self) -> pd.DataFrame:
        trials = self.results.trials
        return trials[trials["trial.warning"].fillna("") != ""]

    @cached_property
    def disturbed(self) -> int:
        return int(self.results.trials["trial.disturbed"].sum())

    @property
    def has_repeats(self) -> bool:
        return len(self.table) > len(self.means)

    def has_too_few(self, machine: str) -> bool:
        """Whether the machine's predictions rest on hardly any measurements."""
        return bool(self.measured[machine] < SMALL_SAMPLE and self.unmeasured[machine])

    @cached_property
    def unmeasured(self) -> "pd.Series[int]":
        """How many of the space each machine lacks; imported levels may lie outside it."""
        inside = self.means.merge(self.space) if self.options else self.means
        known = inside.groupby("machine").size().reindex(self.measured.index, fill_value=0)
        return self.results.space_size - known

    @cached_property
    def accuracy(self) -> dict[str, Accuracy]:
        """Of the machines that lack something or, if none does, of those that are shown.

        The machine that is known least well is first.
        """
        names = [name for name in self.ranking if self.unmeasured[name]] or self.shown
        found = {name: self.model.accuracy(name) for name in names}
        order = sorted(found, key=lambda name: -np.nan_to_num(found[name].error, nan=np.inf))
        return {name: found[name] for name in order}

    @cached_property
    def speeds(self) -> pd.DataFrame:
        """The advisor's ranking, indexed by machine."""
        return self.advisor.speeds(metric=self.metric, maximize=self.maximized).set_index("machine")

    @cached_property
    def ranking(self) -> list[str]:
        """The machines that have a value, the best first."""
        if self.table.empty:
            return []
        return list(dict.fromkeys([*self.speeds.index, *self.measured.index]))

    @cached_property
    def everyone(self) -> list[str]:
        """The ranking, then the machines on which every trial failed."""
        return list(dict.fromkeys([*self.ranking, *self.results.machines.index]))

    @cached_property
    def shown(self) -> list[str]:
        """The machines that figures tell apart. Tables list all."""
        return [name for name in self.ranking if name in self.featured] or self.ranking[:1]

    @property
    def is_sampled(self) -> bool:
        return len(self.shown) < len(self.ranking)

    @cached_property
    def source(self) -> str:
        """The machine with the most configurations; of equals, the most like the others."""
        if self.focus.source in self.ranking:
            return str(self.focus.source)
        others = [name for name in self.ranking if name != self.focus.target] or self.ranking
        means = self.means[self.means["machine"].isin(others)]
        values = np.log(means[self.metric]) if self.is_positive else means[self.metric]
        values = values - values.groupby(means["machine"]).transform("mean")
        offsets = (values - values.groupby(self.numbers(means)).transform("median")).abs()
        oddness = offsets.groupby(means["machine"]).mean()[others].round(9)
        return others[int(np.lexsort([oddness, -self.measured[others].to_numpy()])[0])]

    @cached_property
    def setting(self) -> OneCase:
        """For the methods that know no conditions: those that the source has measured most.

        Of revisions, it is the newest that the source has.
        """
        table, means, space, levels = self.table, self.means, self.space, dict[str, str]()
        for name in sorted(self.conditions, key=lambda each: each != REVISION):
            counts = means.loc[means["machine"] == self.source, name].value_counts(sort=False)
            known = [each for each in self.levels_of(name) if each in counts] or list(counts.index)
            levels[name] = known[-1] if name == REVISION else max(known, key=counts.__getitem__)
            table, means = (rows[rows[name] == levels[name]] for rows in (table, means))
        if levels:
            table, space = table.drop(columns=list(levels)), without(space, list(levels))
        measured = means.groupby("machine").size().reindex(self.ranking, fill_value=0)
        return OneCase(levels, table, space, measured)

    def levels_of(self, option: str) -> list[str]:
        """In the order of the benchmark's definition."""
        definition = self.results.definition
        listed = definition.options[option] if definition else []
        return list(dict.fromkeys([*listed, *self.space[option].unique()]))


def measured_metrics(results: Results) -> list[str]:
    """Time, then the benchmark's own metrics, then the others that every run records."""
    names = dict.fromkeys([TIME, *results.metrics, *MEASUREMENTS])
    return [name for name in names if results.table[name].notna().any()]


def evenly(names: Sequence[str], count: int) -> list[str]:
    """At most `count`, from the first to the last."""
    places = np.linspace(0, len(names) - 1, min(count, len(names))).round().astype(int)
    return [names[place] for place in places]


def check_focus(focus: Focus, studies: Sequence[Study]) -> None:
    known = list(dict.fromkeys(name for study in studies for name in study.measured.index))
    for flag, name in ("--source", focus.source), ("--target", focus.target):
        if name is not None and name not in known:
            others = f"; there are some on {some(known, 12)}" if known else ""
            raise InputError(f"{flag}: there is no successful trial on '{name}'{others}")
    if focus.source and focus.source == focus.target:
        raise InputError("--source and --target must be different machines")
    metrics = list(dict.fromkeys(name for study in studies for name in study.metrics))
    declared = {name for study in studies for name in study.results.metrics}
    asked = [("--metric", focus.metric), *(("--maximize", name) for name in focus.maximize)]
    for flag, name in asked:
        if name not in (None, *metrics) and (flag == "--metric" or name not in declared):
            others = f"; there are: {some(metrics, 12)}" if metrics else ""
            raise InputError(f"{flag}: no successful trial has the metric '{name}'{others}")
