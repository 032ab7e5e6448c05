"""What a store holds: the machines, how much each has measured, and the values measured."""

from collections import Counter
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from agent.records import warning_kinds
from harness.analysis.extent import Extent, extent_of
from harness.analysis.question import Question, Topic, open_question
from harness.analysis.searches import read_searches
from harness.benchmark.metric import Metric
from harness.benchmark.objective import Objective
from harness.benchmark.space import Configuration
from harness.designs.search.goal import Goal
from harness.errors import InputError, NotMeasuredError
from harness.store.definitions import Definition
from harness.store.trials import StoredTrials, read_trials
from harness.store.view import View
from harness.text import some
from models.arrays import Codes, Flags, Floats, medians, row_ids
from models.compare.leader import ranked
from models.evidence import Evidence

_UNSTEADY_SPREAD = 0.05
_AT_ONCE = 5000
_COUNTS = ("ok", "failed", "cut_short", "disturbed", "outliers")


class Range(NamedTuple):
    """Of the means of a machine's configurations. `spread` is their typical one."""

    lowest: float
    median: float
    highest: float
    spread: float


class MachineCoverage(NamedTuple):
    """Without the levels that have since been removed."""

    machine: str
    configurations: int
    counts: dict[str, int]
    time: Range
    objective: Range


class Statistics(NamedTuple):
    """`mean` and `spread` are of the trials that count, and the others of all that are ok."""

    median: float
    mean: float
    min: float
    max: float
    spread: float


class ConfigurationSummary(NamedTuple):
    """The repeats of one configuration on one machine."""

    machine: str
    levels: Configuration
    counts: dict[str, int]
    time: Statistics
    objective: Statistics
    is_in_space: bool
    works: bool
    broken_limits: list[str]


class Failure(NamedTuple):
    step: str | None
    error: str
    trials: int


class TrialWarning(NamedTuple):
    warning: str
    """The first of its kind."""
    trials: int


@dataclass(frozen=True)
class Overview:
    name: str
    options: list[str]
    conditions: list[str]
    objective: Objective
    metric: Metric
    extent: Extent
    not_current: int
    specs: dict[str, dict[str, Any]]
    failures: list[Failure]
    trial_warnings: list[TrialWarning]
    coverage: list[MachineCoverage]
    configurations: list[ConfigurationSummary]
    left_out: int
    """How many more configurations there are."""
    warnings: list[str]


def read_overviews(
    question: Question, machines: list[str] | None, most: int | None, few: int
) -> list[Overview]:
    """Of over `most` configurations, only the `few` best and least steady are listed."""
    data, benchmark = question.data, question.benchmark
    with open_question(question, [benchmark] if benchmark else []) as topics:
        overviews = [_overview(topic, machines, most, few) for topic in topics]
    known = {name for overview in overviews for name in overview.specs}
    if unknown := [name for name in machines or () if name not in known]:
        raise InputError(f"{data} has no current trial on {some(unknown)}; leave --machine out")
    return overviews


def _overview(topic: Topic, machines: list[str] | None, most: int | None, few: int) -> Overview:
    if not (view := topic.view):
        raise NotMeasuredError(f"{topic.data} has no trial yet; `harness run` measures it")
    definition = topic.definition
    limited = [limit.name for limit in topic.limits if limit.name in topic.metrics]
    trials = read_trials(view, "time_s", topic.metric.name, *limited, required=topic.required)
    # What other machines measured bears on this one's noise, so they are read all the same.
    specs = {name: own for name, own in trials.specs.items() if not machines or name in machines}
    is_shown = np.array([name in specs for name in trials.specs], dtype=bool)[trials.machine]
    cells = _Cells(topic, view, trials)
    listed = cells.listed(np.flatnonzero(is_shown), most, few)
    failures, warnings = _remarks(view, trials, trials.has_remark & is_shown[trials.cell])
    return Overview(
        name=definition.name,
        options=list(definition.options),
        conditions=definition.conditions,
        objective=topic.objective,
        metric=topic.metric,
        extent=extent_of(definition, trials.configurations),
        not_current=view.count_all() - len(trials.id),
        specs=specs,
        failures=failures,
        trial_warnings=warnings,
        coverage=cells.coverage(is_shown),
        configurations=list(map(cells.summary, listed)),
        left_out=int(is_shown.sum()) - len(listed),
        warnings=topic.warnings,
    )


class _Cells:
    """Each array has an entry, or a row, for each machine and configuration."""

    def __init__(self, topic: Topic, view: View, trials: StoredTrials) -> None:
        definition, name, size = topic.definition, topic.metric.name, len(trials.machine)
        self._trials, self._names, self._maximize = (
            trials,
            list(trials.specs),
            topic.metric.maximize,
        )
        self._evidence = evidence = trials.evidence(name)
        self._values = self._times = _statistics(trials, name, evidence)
        if name != "time_s":
            self._times = _statistics(trials, "time_s", trials.evidence("time_s"))
        is_failed = ~trials.is_ok & ~trials.is_cut_short
        flags = trials.is_ok, is_failed, trials.is_cut_short, trials.is_disturbed
        counts = [np.bincount(trials.cell[each], minlength=size) for each in flags]
        self._counts = np.column_stack([*counts, evidence.tally(evidence.outlier != 0)])
        code, known = trials.configuration, trials.configurations
        space, options = definition.space, list(definition.options)
        self._is_in_space = np.array([not space or each in space for each in known], bool)[code]
        self._case = _cases(definition, known)[code]
        places = row_ids(np.column_stack([trials.machine, self._case]))
        self._breaks: dict[str, Flags] = {}
        for limit in topic.limits:
            if limit.name in options:
                at = options.index(limit.name)
                levels = [*(each[at] for each in known), *definition.options[limit.name]]
                holds = limit.allows(pd.Series(levels, name=limit.name))[code]
            else:
                means, runs = trials.evidence(limit.name).mean, evidence.works & self._is_in_space
                holds = limit.holds(means, limit.best(means, runs, places))
            self._breaks[str(limit)] = ~holds & (evidence.count > 0)
        faults = [~evidence.works, ~self._is_in_space, *self._breaks.values()]
        self._is_eligible = ~np.any(faults, axis=0)
        self._held = _held(topic, view)

    def listed(self, cells: Codes, most: int | None, few: int) -> list[int]:
        """All, or else the best of each machine and case, and those whose repeats agree least."""
        machine, case, works = self._trials.machine, self._case, self._evidence.works
        cost = self._evidence.mean * (-1 if self._maximize else 1)
        cells = cells[
            np.lexsort([k[cells] for k in (cost, ~self._is_eligible, ~works, case, machine)])
        ]
        starts = np.flatnonzero(np.diff(machine[cells]) | np.diff(case[cells])) + 1
        groups = np.split(cells, starts)
        if most is None or len(cells) <= most:
            return [cell for group in groups for cell in self._leader_first(group)]
        each = max(1, few // len(groups))
        best = [cell for own in islice(groups, most) for cell in self._leader_first(own)[:each]]
        outliers, spread = self._counts[cells, -1], self._values[cells, -1]
        worst = np.lexsort([-spread, -outliers])[:few]
        worst = worst[(outliers[worst] > 0) | (spread[worst] > _UNSTEADY_SPREAD)]
        kept = dict.fromkeys([*best, *cells[np.sort(worst)].tolist()])
        return sorted(kept, key=lambda cell: (machine[cell], case[cell]))

    def _leader_first(self, group: Codes) -> list[int]:
        """`group` is one machine's cells in one case."""
        among = np.sort(group[self._is_eligible[group]])
        if len(among) > 1:
            keys = map(self._key, among.tolist() if self._held else ())
            held = next((at for at, key in enumerate(keys) if key in self._held), None)
            among = among[ranked(self._evidence, among[:, None], self._maximize, held)]
        return [*among.tolist(), *group[~self._is_eligible[group]].tolist()]

    def _key(self, cell: int) -> tuple[str, Configuration]:
        trials = self._trials
        return self._names[trials.machine[cell]], trials.configurations[trials.configuration[cell]]

    def summary(self, cell: int) -> ConfigurationSummary:
        return ConfigurationSummary(
            *self._key(cell),
            counts=dict(zip(_COUNTS, self._counts[cell].tolist(), strict=True)),
            time=Statistics(*self._times[cell].tolist()),
            objective=Statistics(*self._values[cell].tolist()),
            is_in_space=bool(self._is_in_space[cell]),
            works=bool(self._evidence.works[cell]),
            broken_limits=[text for text, breaks in self._breaks.items() if breaks[cell]],
        )

    def coverage(self, is_shown: Flags) -> list[MachineCoverage]:
        def range_of(statistics: Floats) -> Range:
            means, spreads = (pd.Series(statistics[:, at]).dropna() for at in (1, -1))
            return Range(means.min(), means.median(), means.max(), spreads.median())

        cells = np.flatnonzero(is_shown & self._is_in_space)
        groups = np.split(cells, np.flatnonzero(np.diff(self._trials.machine[cells])) + 1)
        return [
            MachineCoverage(
                machine=self._names[self._trials.machine[own[0]]],
                configurations=int((self._counts[own, 0] > 0).sum()),
                counts=dict(zip(_COUNTS, self._counts[own].sum(axis=0).tolist(), strict=True)),
                time=range_of(self._times[own]),
                objective=range_of(self._values[own]),
            )
            for own in groups
            if len(own)
        ]


def _statistics(trials: StoredTrials, metric: str, evidence: Evidence) -> Floats:
    """A row for each cell, and a column for each field of `Statistics`."""
    kept, mean = trials.is_ok & np.isfinite(trials.values[metric]), evidence.mean
    cell, values = trials.cell[kept], trials.values[metric][kept]
    least, most = np.full((2, len(mean)), np.nan)
    np.fmin.at(least, cell, values)
    np.fmax.at(most, cell, values)
    with np.errstate(divide="ignore", invalid="ignore"):
        spread = np.sqrt(evidence.spread) * evidence.size / abs(mean)
    return np.column_stack([medians(cell, values, len(mean)), mean, least, most, spread])


def _cases(definition: Definition, configurations: list[Configuration]) -> Codes:
    """A number for each configuration's levels of the conditions, in the order of those levels."""
    cases = np.zeros(len(configurations), np.int64)
    for index, (name, levels) in enumerate(definition.options.items()):
        if name in definition.conditions:
            met = [each[index] for each in configurations]
            places = {level: place for place, level in enumerate(dict.fromkeys([*levels, *met]))}
            cases = cases * len(places) + np.array([places[level] for level in met], np.int64)
    return cases


def _held(topic: Topic, view: View) -> set[tuple[str, Configuration]]:
    """The confirmed picks of the searches for this objective. One for several cases leads none."""
    definition, held = topic.definition, set()
    for machine, found in read_searches(view).items():
        if found.is_confirmed and found.levels is not None and definition.space:
            goal = Goal(definition.space, definition.conditions, definition.objective)
            if topic.objective == goal.objective and len(goal.cases) == 1:
                choice = tuple(found.levels[name] for name in goal.options)
                held.add((machine, goal.joined(choice, goal.cases[0])))
    return held


def _remarks(
    view: View, trials: StoredTrials, which: Flags
) -> tuple[list[Failure], list[TrialWarning]]:
    """The errors by step, and the warnings by kind, the commonest first."""
    errors, warned, examples = Counter[tuple[str | None, str]](), Counter[str](), dict[str, str]()
    at = np.flatnonzero(which)
    for part in np.split(at, range(_AT_ONCE, len(at), _AT_ONCE)):
        rows = view.details(trials.id[part].tolist(), "status", "step", "error", "warning")
        are_failed = ~trials.is_ok[part] & ~trials.is_cut_short[part]
        for is_failed, (status, step, error, warning) in zip(are_failed, rows, strict=True):
            if is_failed:
                errors[step, error or status] += 1
            for kind, line in warning_kinds(warning).items():
                warned[kind] += 1
                examples.setdefault(kind, line)
    return (
        [Failure(step, error, count) for (step, error), count in errors.most_common()],
        [TrialWarning(examples[kind], count) for kind, count in warned.most_common()],
    )
