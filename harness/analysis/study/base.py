"""What a report asks of one benchmark, and the machines that its answers are about."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from harness.analysis.extent import extent_of, is_suite
from harness.analysis.question import Topic
from harness.analysis.recommendation import advisor_for
from harness.analysis.results import Results
from harness.analysis.subspace import under_every_condition
from harness.benchmark.columns import MEASUREMENTS
from harness.benchmark.objective import Objective
from harness.benchmark.space_frame import configurations_in
from harness.errors import InputError
from harness.text import some
from models.accuracy import SMALL_SAMPLE
from models.cells import Cells
from models.conditions import without
from models.recommend import Advisor
from models.recommend.carrying import CarryOver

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
class RankedLab:
    speeds: pd.DataFrame
    """The advisor's ranking, indexed by machine."""
    ranking: list[str]
    """The machines that have a value, the best first."""
    everyone: list[str]
    """The ranking, then the machines on which every trial failed."""
    measured: dict[str, int]
    """How many configurations have a value on each of those."""
    covered: dict[str, int]
    """How many of those lie in the space."""
    unmeasured: dict[str, int]
    """How many of the space each of the ranking has not tried. It may be too many for numpy."""

    def has_too_few(self, machine: str) -> bool:
        """Whether the machine's predictions rest on hardly any measurements."""
        return self.measured.get(machine, 0) < SMALL_SAMPLE and self.unmeasured.get(machine, 1) > 0


@dataclass(frozen=True)
class OneCase:
    """For the methods that know no conditions: one level of each. Neither table has them."""

    source: str
    levels: dict[str, str]
    table: pd.DataFrame
    space: pd.DataFrame
    measured: "pd.Series[int]"
    """How many configurations each machine of the ranking has."""


class Study:
    def __init__(self, topic: Topic, focus: Focus) -> None:
        self.focus, self.metrics, results = focus, topic.metrics, topic.results.without_bisect()
        # An imported file may have no times, which are the objective by default.
        known, asked = measured_metrics(results), topic.metric.name
        self.metric = asked if asked in known or not known else known[0]
        self.maximize = self.metrics[self.metric].maximize
        objective = Objective(self.metric, self.maximize, topic.objective.where)
        self.is_suite = is_suite(topic.definition)
        results = results if self.is_suite else under_every_condition(results)
        self.results = replace(results, objective=objective)
        """With the objective of this study, and without the trials of `bisect`."""
        self.cells = Cells(results.trials, results.options, self.metric)
        tried = configurations_in(self.cells.keys, results.options)
        self.extent = extent_of(topic.definition, tried)
        given = results.options if self.is_suite else results.conditions
        self.choices = [name for name in results.options if name not in given]
        seen = pd.concat([results.space, self.cells.keys[results.options]]).nunique()
        self.varied = [name for name in results.options if seen[name] > 1] or results.options
        """The options and conditions that tell configurations apart."""

    @cached_property
    def advisor(self) -> Advisor:
        # Without a value there is no case to answer for, but failures still have their causes.
        searched = None if len(self.cells.means) else self.results.space
        return advisor_for(self.results, self.focus.seed, searched)

    @cached_property
    def cases(self) -> list[dict[str, str]]:
        """Those that the advisor's answers are taken over."""
        return self.advisor.cases(self.results.objective.where)

    @property
    def goal(self) -> dict[str, Any]:
        """The objective, as the advisor takes it."""
        limits = self.results.objective.where
        return {"metric": self.metric, "maximize": self.results.maximized, "where": limits}

    @cached_property
    def carry_over(self) -> CarryOver | None:
        return self.advisor.carry_over(**self.goal)

    @cached_property
    def lab(self) -> RankedLab:
        return _lab(self)

    @cached_property
    def case(self) -> OneCase:
        return _one_case(self)

    def cells_of(self, trials: pd.DataFrame, options: Sequence[str]) -> Cells:
        return Cells(trials, options, self.metric)

    def levels_of(self, option: str) -> list[str]:
        """In the order of the benchmark's definition."""
        definition = self.results.definition
        listed = definition.options[option] if definition else []
        return list(dict.fromkeys([*listed, *self.results.space[option].unique()]))

    def sample(self, rows: pd.DataFrame, most: int) -> pd.DataFrame:
        chosen = np.random.default_rng(self.focus.seed).permutation(len(rows))[:most]
        return rows.iloc[np.sort(chosen)]


def _lab(study: Study) -> RankedLab:
    results, means, speeds = study.results, study.cells.means, pd.DataFrame()
    if len(means):
        speeds = study.advisor.speeds(metric=study.metric, maximize=results.maximized)
        speeds = speeds.set_index("machine")
    ranking = list(dict.fromkeys([*speeds.index, *means["machine"]]))
    everyone = list(dict.fromkeys([*ranking, *results.machines.index]))
    # Imported levels may lie outside the space.
    inside = (x.merge(results.space) if results.options else x for x in (means, study.cells.keys))
    measured, covered, known = (rows["machine"].value_counts() for rows in (means, *inside))
    return RankedLab(
        *(speeds, ranking, everyone),
        measured={name: int(measured.get(name, 0)) for name in everyone},
        covered={name: int(covered.get(name, 0)) for name in everyone},
        unmeasured={name: results.space_size - int(known.get(name, 0)) for name in ranking},
    )


def _source(study: Study) -> str:
    """The machine with the most configurations; of equals, the most like the others."""
    lab, focus, means = study.lab, study.focus, study.cells.means
    if focus.source in lab.ranking:
        return str(focus.source)
    others = [name for name in lab.ranking if name != focus.target] or lab.ranking
    means = means[means["machine"].isin(others)]
    values = (
        np.log(means[study.metric]) if study.cells.evidence.is_positive else means[study.metric]
    )
    values = values - values.groupby(means["machine"]).transform("mean")
    offsets = values - values.groupby(numbered(means, study.results.options)).transform("median")
    oddness = offsets.abs().groupby(means["machine"]).mean().round(9)
    return min(others, key=lambda name: (-lab.measured[name], oddness[name]))


def _one_case(study: Study) -> OneCase:
    """The newest revision that the source has, and the input that it has measured most."""
    source, means, levels = _source(study), study.cells.means, dict[str, str]()
    table, space = study.cells.trials, study.results.space
    for name in sorted(study.results.conditions, key=lambda each: each != REVISION):
        counts = means.loc[means["machine"] == source, name].value_counts(sort=False)
        known = [each for each in study.levels_of(name) if each in counts] or list(counts.index)
        levels[name] = known[-1] if name == REVISION else max(known, key=counts.__getitem__)
        table, means = (rows[rows[name] == levels[name]] for rows in (table, means))
    if levels:
        table, space = table.drop(columns=list(levels)), without(space, list(levels))
    measured = means["machine"].value_counts().reindex(study.lab.ranking, fill_value=0)
    return OneCase(source, levels, table[table["status"] == "ok"], space, measured)


def numbered(rows: pd.DataFrame, options: list[str]) -> "pd.Series[int]":
    """A number for each row's configuration."""
    return rows.groupby(options, sort=False).ngroup() if options else pd.Series(0, rows.index)


def measured_metrics(results: Results) -> list[str]:
    """Time, then the benchmark's own metrics, then the others that every run records."""
    names = dict.fromkeys([TIME, *results.metrics, *MEASUREMENTS])
    return [name for name in names if results.table[name].notna().any()]


def evenly(names: Sequence[str], count: int) -> list[str]:
    """At most `count`, from the first to the last."""
    places = np.linspace(0, len(names) - 1, min(count, len(names))).round().astype(int)
    return [names[place] for place in places]


def check_focus(focus: Focus, studies: Sequence[Study]) -> None:
    known = list(dict.fromkeys(name for study in studies for name in study.lab.ranking))
    for flag, name in ("--source", focus.source), ("--target", focus.target):
        if name is not None and name not in known:
            others = f"; there are some on {some(known, 12)}" if known else ""
            raise InputError(f"{flag}: there is no successful trial on '{name}'{others}")
    if focus.source and focus.source == focus.target:
        raise InputError("--source and --target must be different machines")
    metrics = list(
        dict.fromkeys(name for study in studies for name in measured_metrics(study.results))
    )
    if focus.metric not in (None, *metrics):
        others = f"; there are: {some(metrics, 12)}" if metrics else ""
        raise InputError(f"--metric: no successful trial has the metric '{focus.metric}'{others}")
