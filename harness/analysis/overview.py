"""What a store holds: the machines, how much each has measured, and the values measured."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from harness.analysis.question import Question, Topic, open_question
from harness.analysis.remarks import Remarks
from harness.analysis.repeats import COUNTS, summarise
from harness.benchmark.columns import MEASUREMENTS
from harness.benchmark.objective import Objective
from harness.benchmark.space import Configuration
from harness.errors import InputError, NotMeasuredError
from harness.store.definitions import Definition
from harness.store.table import parse_metrics
from harness.store.view import DISTURBED, NOT_OK, WARNED, View
from harness.text import some

_UNSTEADY_SPREAD = 0.05
_TRIAL = np.dtype(
    [("group", "i8"), ("time_s", "f8"), ("value", "f8"), ("flags", "u1"), ("cut_short", "?")]
)
_STATISTICS = ["median_s", "mean_s", "min_s", "max_s", "spread"]


class Range(NamedTuple):
    """Of the medians of a machine's configurations. `spread` is their typical one."""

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


@dataclass(frozen=True)
class Overview:
    name: str
    options: list[str]
    conditions: list[str]
    objective: Objective
    space_size: int
    not_current: int
    specs: dict[str, dict[str, Any]]
    remarks: Remarks
    coverage: list[MachineCoverage]
    configurations: list[ConfigurationSummary]
    warnings: list[str]
    left_out: int
    """How many more configurations there are."""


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


class _Trials:
    """A benchmark's current trials. A `group` is a machine's code and a configuration's in one."""

    def __init__(self, view: View, metric: str, machines: list[str] | None) -> None:
        self.codes: dict[Configuration, int] = {}
        self.specs: dict[str, dict[str, Any]] = {}
        self.remarks, self.current = Remarks(), 0
        codes = self.codes
        code_of = {k: codes.setdefault(each, len(codes)) for k, each in view.configurations.items()}
        field = metric if metric in MEASUREMENTS else "metrics"
        parts = [np.empty(0, _TRIAL)]
        for context, batch in view.scan("flags", *{"time_s", field}):
            self.current += len(batch["id"])
            if machines and context.machine not in machines:
                continue
            self.specs.setdefault(context.machine, {}).update(context.specs)
            parts.append(part := np.zeros(len(batch["id"]), _TRIAL))
            part["group"] = list(map(code_of.__getitem__, batch["configuration"]))
            part["group"] += list(self.specs).index(context.machine) * len(codes)
            part["time_s"], part["flags"] = batch["time_s"], batch["flags"]
            if metric in context.outdated_metrics(view.definition):
                part["value"] = np.nan
            elif field == "metrics":
                part["value"] = [each.get(metric) for each in parse_metrics(batch)]
            else:
                part["value"] = part["time_s"] if field == "time_s" else batch[field]
            if len(places := np.flatnonzero(part["flags"] & (NOT_OK | WARNED))):
                part["cut_short"][places] = self._note(view, np.array(batch["id"])[places].tolist())
        self.frame = frame = pd.DataFrame(np.concatenate(parts))
        frame["machine"] = frame["group"] // max(len(codes), 1)
        frame["ok"] = frame["flags"] & NOT_OK == 0
        frame["disturbed"] = frame["flags"] & DISTURBED > 0

    def _note(self, view: View, ids: list[int]) -> list[bool]:
        """Takes these trials' remarks, and says which were cut short."""
        rows = view.details(ids, "status", "step", "error", "warning", "is_cut_short")
        for status, step, error, warning, is_cut_short in rows:
            if status != "ok" and not is_cut_short:
                self.remarks.add_failure(step, error or status)
            if warning:
                self.remarks.add_warnings(warning)
        return [bool(is_cut_short) for *_, is_cut_short in rows]


def _overview(topic: Topic, machines: list[str] | None, most: int | None, few: int) -> Overview:
    if not (view := topic.view):
        raise NotMeasuredError(f"{topic.data} has no trial yet; `harness run` measures it")
    objective = topic.objective
    definition, trials = view.definition, _Trials(view, objective.metric, machines)
    rows = times = summarise(trials.frame)
    if objective.metric != "time_s":
        times = summarise(trials.frame.assign(value=trials.frame["time_s"]))
    rows = rows.assign(**{f"time.{name}": times[name] for name in _STATISTICS})
    space, levels = definition.space, list(trials.codes)
    machine, code = np.divmod(rows.index.to_numpy(), max(len(levels), 1))
    rows["machine"] = pd.Categorical.from_codes(machine, pd.Index(trials.specs))
    rows["code"], rows["case"] = code, _cases(definition, levels)[code]
    rows["is_in_space"] = np.array([not space or each in space for each in levels], bool)[code]
    listed = _chosen(rows, objective.maximize, most, few)
    return Overview(
        name=definition.name,
        options=list(definition.options),
        conditions=definition.conditions,
        objective=objective,
        space_size=space.size if space else len(levels),
        not_current=view.count_all() - trials.current,
        specs=trials.specs,
        remarks=trials.remarks,
        coverage=_coverage(rows[rows["is_in_space"]]),
        configurations=[
            ConfigurationSummary(
                machine=row["machine"],
                levels=levels[row["code"]],
                counts={name: row[name] for name in COUNTS},
                time=Statistics(*(row[f"time.{name}"] for name in _STATISTICS)),
                objective=Statistics(*(row[name] for name in _STATISTICS)),
                is_in_space=row["is_in_space"],
            )
            for row in listed.to_dict("records")
        ],
        warnings=topic.warnings,
        left_out=len(rows) - len(listed),
    )


def _cases(definition: Definition, configurations: list[Configuration]) -> np.ndarray:
    """A number for each configuration's levels of the conditions, in the order of those levels."""
    cases = np.zeros(len(configurations), np.int64)
    for index, (name, levels) in enumerate(definition.options.items()):
        if name in definition.conditions:
            met = [each[index] for each in configurations]
            places = {level: place for place, level in enumerate(dict.fromkeys([*levels, *met]))}
            cases = cases * len(places) + np.array([places[level] for level in met], np.int64)
    return cases


def _coverage(rows: pd.DataFrame) -> list[MachineCoverage]:
    def range_of(own: pd.DataFrame, prefix: str) -> Range:
        medians, spreads = (own[prefix + name].dropna() for name in ("median_s", "spread"))
        return Range(medians.min(), medians.median(), medians.max(), spreads.median())

    return [
        MachineCoverage(
            machine=str(machine),
            configurations=int((own["ok"] > 0).sum()),
            counts={name: int(own[name].sum()) for name in COUNTS},
            time=range_of(own, "time."),
            objective=range_of(own, ""),
        )
        for machine, own in rows.groupby("machine", observed=True)
    ]


def _chosen(rows: pd.DataFrame, maximize: bool, most: int | None, few: int) -> pd.DataFrame:
    """All, or else the best of each machine and condition, and those whose repeats agree least."""
    rows = rows.sort_values(["machine", "case", "median_s"], ascending=[True, True, not maximize])
    if most is None or len(rows) <= most:
        return rows
    groups = rows.groupby(["machine", "case"], observed=True)
    best = groups.head(max(1, few // groups.ngroups)).index[:most]
    unsteady = rows[(rows["outliers"] > 0) | (rows["spread"] > _UNSTEADY_SPREAD)]
    worst = unsteady.nlargest(few, ["outliers", "spread"])
    return rows[rows.index.isin([*best, *worst.index])]
