"""What a model expects of a machine."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.analysis.model_request import (
    ModelRequest,
    check_source,
    split_target,
)
from harness.analysis.question import GivenLevels, ask
from harness.analysis.recommendation import advisor_for
from harness.analysis.results import Results, warned_trials
from harness.analysis.subspace import under_every_condition, with_settings
from harness.config.locate import Data
from harness.errors import InputError
from harness.text import some
from models.accuracy import Accuracy, worst
from models.arrays import UNKNOWN
from models.cart import CartModel
from models.conditions import Case
from models.errors import Doubt, ModelError, whole_number
from models.failures.risks import Risks
from models.joint.cases import CaseModel
from models.lab.grid import OTHER_BENCHMARKS, Grounds
from models.measurements import only_failed
from models.methods import method_module
from models.progress import Progress


@dataclass(frozen=True)
class PredictedSpace:
    benchmark: str
    metric: str
    maximize: bool
    machine: str
    rows: pd.DataFrame
    """The options, `predicted`, `low`, `high` and `measured`."""
    total: int
    measured: int
    """Like `total`, this counts the rows that `top` leaves out too."""
    accuracies: dict[Case, Accuracy]
    sources: list[str]
    """The machines of cart's trees."""
    advice: str
    """Empty if there is none, or if a warning gives it."""
    explanation: str
    warnings: list[str]
    rests_on: Grounds | None
    """If the machine never ran some of the cases. The rows then have a `basis`."""


def predict(
    data: Data,
    benchmark: str | None = None,
    machine: str | None = None,
    *,
    target: str | None = None,
    metric: str | None = None,
    settings: GivenLevels = None,
    top: int | None = None,
    method: str = "joint",
    source: str | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """The rows of `harness predict`, with its `warnings` and `expected_error` in `attrs`.

    `target` is another name for `machine`, as it is on the command line.
    """
    if len(names := {str(each) for each in (machine, target) if each is not None}) != 1:
        raise InputError("name the one machine to predict for, as in machine='pi4'")
    try:
        top, seed = None if top is None else whole_number("top", top, 1), whole_number("seed", seed)
    except ModelError as error:
        raise InputError(str(error)) from None
    asked = ModelRequest(
        *(data, benchmark),
        machine=names.pop(),
        metric=metric,
        settings=settings,
        seed=seed,
        method=method,
        source=None if source is None else str(source),
    )
    found = predicted_space(asked, top, rank=False)
    rows = found.rows.reset_index(drop=True)
    rows.attrs = {
        "warnings": found.warnings,
        "expected_error": worst(found.accuracies.values()).error,
    }
    return rows


def predicted_space(
    asked: ModelRequest,
    top: int | None,
    rank: bool,
    explain: bool = False,
    progress: Progress | None = None,
) -> PredictedSpace:
    """In the order of the space, or with `top` or `rank` the best first."""
    topic = ask(asked)
    results = under_every_condition(topic.measured())
    metric, maximize = topic.metric.name, topic.metric.maximize
    warnings = [*topic.warnings, *warned_trials(results.table), *check_source(results, asked)]
    machine, given = split_target(results, str(asked.machine))
    chosen, doubts = with_settings(results, topic.settings | given)
    with topic.advising():
        model: CaseModel = method_module(asked.method).Model(
            *(results.trials, results.space, results.conditions),
            metric=metric,
            seed=asked.seed,
            source=asked.source,
            progress=progress,
            lab=results.lab,
        )
        parts = dict(model.folded.split(chosen, machine))
        cases, refusals = _predictable(model, list(parts))
        chosen = chosen.iloc[np.sort(np.concatenate([parts[case] for case in cases]))]
        values, cells = model.estimate(chosen, machine)
        rows = chosen.join(pd.DataFrame(values, chosen.index, ["predicted", "low", "high"]))
        shown = rows = rows.assign(measured=np.where(cells == UNKNOWN, np.nan, values[:, 0]))
        if grounds := model.grounds(chosen, machine):
            kinds = [cells != UNKNOWN, model.are_borrowed(chosen, machine)]
            words = np.select(kinds, ["measured", OTHER_BENCHMARKS], "predicted")
            rows["basis.predicted" if "basis" in rows else "basis"] = words
        if rank or top:
            advisor = advisor_for(results, asked.seed, chosen, models=[model])
            limits = [each for each in topic.limits if results.table[each.name].notna().any()]
            order = advisor.order(machine, chosen, metric, maximize, limits)
            shown = rows.iloc[order[:top]]
        if model.left_out:
            doubts.append(left_out_warning(model.left_out, metric))
        doubts += _failure_doubts(results, shown, machine)
        accuracies = {case: model.accuracy_of(case) for case in cases}
        accuracy = worst(accuracies.values())
        warnings += [*doubts, *map(topic.worded, [*refusals, *model.doubts(accuracy)])]
        methods = [model.model_of(case) for case in cases]
        told = [model.model_of(case).explain(case.name) for case in cases if explain]
    trees = [each.source for each in methods if isinstance(each, CartModel)]
    return PredictedSpace(
        *(results.benchmark, metric, maximize, machine),
        *(shown, len(rows), rows["measured"].count()),
        accuracies=accuracies,
        sources=list(dict.fromkeys(trees)),
        advice="" if trees or accuracy.is_rough else topic.worded(accuracy.fix),
        explanation="\n\n".join(told),
        warnings=warnings,
        rests_on=grounds,
    )


def left_out_warning(count: int, metric: str) -> str:
    return f"left out {count:,} trials that failed, timed out or have no {metric}"


def _failure_doubts(results: Results, shown: pd.DataFrame, machine: str) -> list[str]:
    levels = shown[results.options]
    failed = only_failed(results.trials[~results.trials["trial.cut_short"]], levels, machine)
    untried = levels[~failed & shown["measured"].isna().to_numpy()]
    risks = Risks(results.trials, results.options, results.conditions)
    counts = {
        "have only failed": failed.sum(),
        "are like others that failed": risks.broken(untried, machine).sum() if len(untried) else 0,
    }
    return [
        f"{count:,} of these {what} on {machine}; they are predicted as if they ran"
        for what, count in counts.items()
        if count
    ]


def _predictable(model: CaseModel, asked: list[Case]) -> tuple[list[Case], list[Doubt]]:
    """The cases that can be predicted, and why the others cannot."""
    model.cases(asked[0].machine)
    cases, refusals = [], []
    for case in asked:
        try:
            model.model_of(case)
            cases.append(case)
        except ModelError as error:
            refusals.append(error.doubt)
    if not cases:
        raise ModelError(refusals[0].problem, refusals[0].remedy)
    lacking = some([case.name for case in asked if case not in cases], 6)
    return cases, [
        Doubt(f"the rows of {lacking} are left out: {each.problem}", each.remedy)
        for each in refusals[:1]
    ]
