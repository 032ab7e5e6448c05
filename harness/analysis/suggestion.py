"""What to measure next on a machine."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

import models
from harness.analysis.model_request import (
    ModelRequest,
    check_source,
    split_target,
)
from harness.analysis.question import ask
from harness.analysis.results import Results
from harness.analysis.subspace import under_every_condition, with_settings
from harness.benchmark.objective import Objective
from harness.errors import InputError
from harness.text import counted, some
from models.arrays import Codes, match_rows
from models.cart.cases import source_case
from models.conditions import Folded, without
from models.failures.risks import Prospects
from models.joint.model import JointModel
from models.measurements import clean
from models.progress import Progress


@dataclass(frozen=True)
class Suggestion:
    benchmark: str
    machine: str
    picks: pd.DataFrame
    notes: list[str]
    warnings: list[str]


def suggest(
    asked: ModelRequest,
    count: int,
    optimize: bool = False,
    progress: Progress | None = None,
) -> Suggestion:
    """The picks teach the model the most or, with `optimize`, look for the objective's best."""
    topic = ask(asked, by_plan=True)
    results, notes = under_every_condition(topic.results.without_bisect()), []
    if not results.options or (optimize and results.options == results.conditions):
        raise InputError(f"{results.benchmark} has no options, so there is nothing to choose")
    if optimize and asked.method != "joint":
        raise InputError(f"--optimize has a model of its own; remove --method {asked.method}")
    objective = topic.objective
    machine, given = split_target(results, asked.machine)
    settings = topic.settings | given
    warnings = topic.warnings + ([] if asked.source == machine else check_source(results, asked))
    if len(known := results.machines.index) and machine not in known:
        notes.append(f"{machine} is taken as a new machine; there are trials on {some(known, 12)}")
    space = with_settings(results, settings)[0]
    with topic.advising():
        if optimize:
            picks = _promising(results, space, settings, machine, count, objective, asked.seed)
        else:
            safe, last, passed = _worth_trying(results, space, machine, objective.metric, count)
            warnings += passed
            folded = Folded(results.trials, space, results.conditions)
            picks = _informative(asked, objective.metric, folded, safe, machine, count, progress)
            picks = pd.concat([picks, last])
    return Suggestion(results.benchmark, machine, picks, notes, warnings)


def _worth_trying(
    results: Results, space: pd.DataFrame, machine: str, metric: str, count: int
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """What the machine lacks and would probably run, risky ones to make up the count, warnings."""
    prospects = Prospects(clean(results.trials, space, metric))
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


def _informative(
    asked: ModelRequest,
    metric: str,
    folded: Folded,
    candidates: pd.DataFrame,
    machine: str,
    count: int,
    progress: Progress | None,
) -> pd.DataFrame:
    """Each pick goes to the conditions under which the machine has the fewest configurations."""
    data = clean(folded.table, folded.space, metric)
    parts = dict(folded.split(candidates, machine))
    turns = sorted(
        (len(data.rows(data.machines.code(case.name))) + turn, number, turn)
        for number, (case, rows) in enumerate(parts.items())
        for turn in range(min(count, len(rows)))
    )[:count]
    model = JointModel(data, asked.seed, progress) if asked.method == "joint" and turns else None
    found: dict[int, Codes] = {}
    for number, (case, rows) in enumerate(parts.items()):
        if not (wanted := sum(turn[1] == number for turn in turns)):
            continue
        own = candidates.iloc[rows].drop(columns=folded.conditions).reset_index(drop=True)
        if model:
            among = match_rows(data.encode(own), data.space)
            picks = match_rows(model.suggest(case.name, wanted, among)[:, None], among[:, None])
        else:
            source = source_case(asked.source, folded, data, case)
            picks = models.suggest(
                folded.table, own, case.name, wanted, asked.method, source, metric, asked.seed
            ).index.to_numpy()
        found[number] = rows[picks]
    return candidates.iloc[np.array([found[number][turn] for _, number, turn in turns], dtype=int)]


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
