"""What to measure next: which configurations, and if need be which benchmarks and machines."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

import models
from harness.analysis.model_request import (
    ModelRequest,
    check_source,
    split_target,
)
from harness.analysis.question import Topic, open_question
from harness.analysis.results import Results
from harness.analysis.subspace import under_every_condition, with_settings
from harness.benchmark.objective import Objective
from harness.benchmark.settings import Settings
from harness.errors import InputError
from harness.text import counted, some
from models.cart.cases import source_case
from models.conditions import Case, Folded, without
from models.failures.risks import Prospects
from models.joint.model import JointModel
from models.lab.case_levels import Cell
from models.lab.grid import Grid, Offer, turns
from models.measurements import clean
from models.progress import Progress


@dataclass(frozen=True)
class Proposal:
    benchmark: str
    machine: str
    levels: dict[str, str]


@dataclass(frozen=True)
class Suggestion:
    picks: list[Proposal]
    table: pd.DataFrame
    """The picks, with a column `benchmark` or `machine` if those were picked too."""
    notes: list[str]
    warnings: list[str]
    listed: list[str]
    """The machines that an inventory says how to reach."""

    @property
    def by_place(self) -> dict[str, dict[str, list[dict[str, str]]]]:
        """The picks by benchmark and machine."""
        found: dict[str, dict[str, list[dict[str, str]]]] = {}
        for pick in self.picks:
            found.setdefault(pick.benchmark, {}).setdefault(pick.machine, []).append(pick.levels)
        return found


def suggest(
    asked: ModelRequest,
    count: int,
    optimize: bool = False,
    progress: Progress | None = None,
) -> Suggestion:
    """The picks teach the model the most or, with `optimize`, look for the objective's best."""
    if optimize and asked.method != "joint":
        raise InputError(f"--optimize has a model of its own; remove --method {asked.method}")
    if asked.machine is None and (optimize or asked.method != "joint"):
        flag = "--optimize" if optimize else f"--method {asked.method}"
        raise InputError(f"{flag} picks for one machine; name it with --target")
    is_one = asked.benchmark or optimize or asked.settings or asked.method != "joint"
    with open_question(asked, None if is_one else [], by_plan=True) as topics:
        lab, notes = topics[0].lab, []
        machines = [asked.machine] if asked.machine is not None else lab.listed or lab.measured
        if is_of_several := len(topics) > 1:
            topics = [each for each in topics if asked.metric in (None, each.metric.name)]
        choosers = [_Chooser(topic, asked, machines, count, progress) for topic in topics]
        if len(choosers) == 1:
            picks = choosers[0].promising() if optimize else _spread(choosers, count)
            picks += choosers[0].risky[: count - len(picks)]
        else:
            picks = _in_turn_by_metric(choosers, count)
    machine = picks[0].machine if picks else asked.machine
    if asked.machine is not None and lab.measured and machine not in lab.measured:
        known = some(lab.measured, 12)
        notes.append(f"{machine} is taken as a new machine; there are trials on {known}")
    keys = {"benchmark": is_of_several, "machine": asked.machine is None}
    columns = [name for name, is_picked in keys.items() if is_picked]
    rows = [{name: getattr(pick, name) for name in columns} | pick.levels for pick in picks]
    if len(choosers) == 1:
        columns += [
            name
            for name in choosers[0].topic.definition.options
            if name not in choosers[0].left_open
        ]
    warnings = list(dict.fromkeys(text for topic in topics for text in topic.warnings))
    table = pd.DataFrame(rows, columns=None if rows and len(choosers) > 1 else columns)
    return Suggestion(picks, table, notes, warnings, lab.listed)


class _Chooser:
    """One benchmark's part. Its trials are read only once it may get a pick."""

    def __init__(
        self,
        topic: Topic,
        asked: ModelRequest,
        machines: list[str],
        count: int,
        progress: Progress | None,
    ) -> None:
        self.topic, self._asked, self._machines = topic, asked, machines
        self._count, self._progress = count, progress
        self.risky: list[Proposal] = []
        """To make up the count."""
        self.left_open: list[str] = []
        """The conditions that the picks do not name."""
        self.candidates: dict[Cell, pd.DataFrame] | None = None

    def grid(self) -> Grid:
        return self.topic.lab.grid(self.topic.definition, self.topic.metric.name)

    def guess(self, measured: Mapping[Cell, int]) -> dict[Cell, Offer]:
        """At least what `offers` will give, from this benchmark's cells of the lab."""
        definition = self.topic.definition
        given = dict.fromkeys(cell.case.levels for cell in measured)
        if definition.space or not given:
            levels = ([(c, each) for each in definition.options[c]] for c in definition.conditions)
            given = dict.fromkeys(itertools.product(*levels))
        choices = (
            each for name, each in definition.options.items() if name not in definition.conditions
        )
        size = math.prod(map(len, choices))
        cells = (Cell(definition.name, Case(m, each)) for m in self._machines for each in given)
        return {cell: Offer(n := measured.get(cell, 0), max(size - n, 0)) for cell in cells}

    def offers(self) -> dict[Cell, Offer]:
        results, machines, settings = self._scope
        space, self.candidates, found = with_settings(results, settings)[0], {}, {}
        with self.topic.advising():
            prospects = Prospects(clean(results.trials, space, self.topic.metric.name))
            self._folded = folded = Folded(results.trials, space, results.conditions)
            self._data = data = clean(folded.table, folded.space, self.topic.metric.name)
            for machine in machines:
                safe, last, passed = _worth_trying(prospects, space, machine, self._count)
                self.topic.warnings += passed
                self.risky += self._picks(last, machine)
                for case, rows in folded.split(safe, machine):
                    self.candidates[cell := Cell(results.benchmark, case)] = safe.iloc[rows]
                    found[cell] = Offer(len(data.rows(data.machines.code(case.name))), len(rows))
        return found

    def informative(self, cell: Cell, count: int) -> list[Proposal]:
        assert self.candidates is not None
        asked, case, candidates = self._asked, cell.case, self.candidates[cell]
        own = candidates.drop(columns=self._folded.conditions).reset_index(drop=True)
        with self.topic.advising():
            if len(own) == 1:
                picks = np.zeros(1, dtype=np.intp)
            elif asked.method == "joint":
                picks = self._joint.among(own, case.name, count)
            else:
                source = source_case(asked.source, self._folded, self._data, case)
                picks = models.suggest(
                    *(self._folded.table, own, case.name, count, asked.method, source),
                    *(self.topic.metric.name, asked.seed),
                ).index.to_numpy()
        return self._picks(candidates.iloc[picks], case.machine)

    def promising(self) -> list[Proposal]:
        results, (machine,), settings = self._scope
        if results.options == results.conditions:
            raise InputError(f"{results.benchmark} has no options, so there is nothing to choose")
        space, self.left_open = with_settings(results, settings)[0], results.conditions
        with self.topic.advising():
            rows = _promising(
                results,
                space,
                settings,
                machine,
                self._count,
                self.topic.objective,
                self._asked.seed,
            )
        return self._picks(rows, machine)

    @cached_property
    def _scope(self) -> tuple[Results, list[str], Settings]:
        topic, asked = self.topic, self._asked
        results = under_every_condition(topic.results.without_bisect())
        if asked.machine is None:
            return results, self._machines, topic.settings
        machine, given = split_target(results, asked.machine)
        topic.warnings += [] if asked.source == machine else check_source(results, asked)
        return results, [machine], topic.settings | given

    @cached_property
    def _joint(self) -> JointModel:
        return JointModel(self._data, self._asked.seed, self._progress)

    def _picks(self, rows: pd.DataFrame, machine: str) -> list[Proposal]:
        levels = (
            dict(zip(rows.columns, each, strict=True)) for each in rows.to_numpy(object).tolist()
        )
        return [Proposal(self.topic.benchmark, machine, each) for each in levels]


def _in_turn_by_metric(choosers: list[_Chooser], count: int) -> list[Proposal]:
    """A benchmark tells only of those with the same metric, so each metric gets picks."""
    groups: dict[tuple[str, bool], list[_Chooser]] = {}
    for each in choosers:
        groups.setdefault((each.topic.metric.name, each.topic.metric.maximize), []).append(each)
    rounds = itertools.zip_longest(*(_spread(group, count) for group in groups.values()))
    return [pick for each in rounds for pick in each if pick][:count]


def _spread(choosers: list[_Chooser], count: int) -> list[Proposal]:
    by_name = {each.topic.benchmark: each for each in choosers}
    if len(choosers) == 1:
        offers = {name: each.offers() for name, each in by_name.items()}
    else:
        measured: dict[str, dict[Cell, int]] = defaultdict(dict)
        for cell, level in choosers[0].grid().levels.items():
            measured[cell.benchmark][cell] = level.configurations
        offers = {name: each.guess(measured[name]) for name, each in by_name.items()}
    while True:
        every = {cell: offer for each in offers.values() for cell, offer in each.items()}
        order = turns(every, count, choosers[0].grid)
        if not (unread := {c.benchmark for c in order if by_name[c.benchmark].candidates is None}):
            break
        offers |= {name: by_name[name].offers() for name in unread}
    found = {
        cell: iter(by_name[cell.benchmark].informative(cell, wanted))
        for cell, wanted in Counter(order).items()
    }
    return [next(found[cell]) for cell in order]


def _worth_trying(
    prospects: Prospects, space: pd.DataFrame, machine: str, count: int
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """What the machine lacks and would probably run, risky ones to make up the count, warnings."""
    left, warnings = prospects.of(machine), []
    if len(left.tried):
        passed = counted(len(left.tried), "configuration")
        warnings.append(f"passed over {passed} that only ever failed on {machine}")
    last = left.risky[: max(count - len(left.safe), 0)]
    if len(left.risky):
        causes = "; ".join(cause.text for cause in prospects.failures.causes[:3])
        which = f"passed over {counted(len(left.risky), 'configuration')} that"
        which = f"the last {len(last):,} of these" if len(last) else which
        warnings.append(f"{which} may well fail, as trials have with {causes}")
    return space.iloc[left.safe], space.iloc[last], warnings


def _promising(
    results: Results,
    frame: pd.DataFrame,
    named: Collection[str],
    machine: str,
    count: int,
    objective: Objective,
    seed: int,
) -> pd.DataFrame:
    """The picks of the optimize design's next round. They hold no condition."""
    from harness.designs.search.goal import Goal
    from models.tuning.picks import next_picks

    levels = {name: list(frame[name].unique()) for name in [*results.conditions, *named]}
    space: Goal | pd.DataFrame
    if results.definition and results.definition.space:
        narrowed = results.definition.space.narrowed({name: levels[name] for name in named})
        space = goal = Goal(narrowed, results.conditions, objective)
        counted_levels = goal.counted
    else:
        space = without(frame, results.conditions)
        counted_levels = {name: levels[name] for name in results.conditions}
        if "revision" in counted_levels and results.definition:
            order = results.definition.options["revision"]
            counted_levels["revision"] = [max(levels["revision"], key=order.index)]
    return next_picks(
        *(results.trials, space, machine, count),
        aim="maximize" if objective.maximize else "minimize",
        metric=objective.metric,
        where=objective.where,
        conditions=counted_levels,
        seed=seed,
    )
