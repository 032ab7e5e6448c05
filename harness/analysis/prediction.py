"""What a model expects of a machine."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.analysis.model_request import (
    ModelRequest,
    check_source,
    source_case,
    split_target,
)
from harness.analysis.question import ask
from harness.analysis.results import Results, warned_trials
from harness.analysis.subspace import under_every_condition, with_settings
from harness.text import some
from models import cart
from models.accuracy import Accuracy, worst
from models.conditions import Case, Folded
from models.errors import ModelError
from models.failures.risks import Risks
from models.joint.cases import CaseModel
from models.joint.model import JointModel
from models.measurements import clean, measure_more, only_failed
from models.progress import Progress, stage

_ROWS_AT_ONCE = 10_000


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


def predict(
    asked: ModelRequest,
    top: int | None,
    rank: bool,
    explain: bool = False,
    progress: Progress | None = None,
) -> PredictedSpace:
    """In the order of the space, or with `top` or `rank` the best first."""
    topic = ask(asked)
    results = under_every_condition(topic.measured())
    objective, trials, metric = topic.objective, results.trials, topic.metric.name
    warnings = [*topic.warnings, *warned_trials(results.table), *check_source(results, asked)]
    machine, given = split_target(results, asked.machine)
    chosen, doubts = with_settings(results, topic.settings | given)
    with topic.advising() as complete:
        folded = Folded(trials, results.space, results.conditions)
        parts = dict(folded.split(chosen, machine))
        fitted, refusals = _fit(asked, metric, folded, list(parts), stage(progress, 0, 50))
        chosen = chosen.iloc[np.sort(np.concatenate([parts[case] for case in fitted]))]
        rows = chosen.join(_values(fitted, folded, chosen, machine, stage(progress, 50, 100)))
        own = clean(trials, chosen, metric)
        rows["measured"] = own.lookup(own.space, own.machines.code(machine))
        ranked = rows.sort_values("predicted", ascending=not objective.maximize, kind="stable")
        shown = ranked[:top] if rank or top else rows
        if left_out := next(iter(fitted.values())).left_out:
            doubts.append(left_out_warning(left_out, metric))
        doubts += _failure_doubts(results, shown, machine)
        accuracies = {case: model.accuracy(case.name) for case, model in fitted.items()}
        accuracy = worst(accuracies.values())
        case = folded.cases[accuracy.machine]
        model = fitted[case]
        warnings += [*doubts, *map(complete, [*refusals, *model.warnings(case.name)])]
        is_advised = isinstance(model, JointModel) and not accuracy.is_rough
        told = [model.explain(case.name) for case, model in fitted.items() if explain]
    trees = [model.source for model in fitted.values() if isinstance(model, cart.CartModel)]
    return PredictedSpace(
        *(results.benchmark, metric, objective.maximize, machine),
        *(shown, len(rows), rows["measured"].count()),
        accuracies=accuracies,
        sources=list(dict.fromkeys(trees)),
        advice=complete(accuracy.advice) if is_advised else "",
        explanation="\n\n".join(told),
        warnings=warnings,
    )


def left_out_warning(count: int, metric: str) -> str:
    return f"left out {count:,} trials that failed, timed out or have no {metric}"


def _failure_doubts(results: Results, shown: pd.DataFrame, machine: str) -> list[str]:
    levels = shown[results.options]
    failed = only_failed(results.trials, levels, machine)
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


_Fitted = dict[Case, JointModel | cart.CartModel]


def _fit(
    asked: ModelRequest, metric: str, folded: Folded, cases: list[Case], progress: Progress
) -> tuple[_Fitted, list[str]]:
    """The model of each case that can be predicted, and why the others cannot."""
    data = clean(folded.table, folded.space, metric)
    if asked.method == "joint":
        model = CaseModel(folded, JointModel(data, asked.seed, progress))
        known = model.cases(cases[0].machine)
        lacking = [case.name for case in cases if case not in known]
        problem = f"there is no measurement of {metric} on {some(lacking, 6)}"
        fix = lacking and measure_more(10, lacking[0])
        if len(lacking) == len(cases):
            raise ModelError(f"{problem}; {fix}")
        refusals = [f"{problem}, so those rows are left out; {fix}"] if lacking else []
        return {case: model.joint for case in cases if case in known}, refusals
    fitted: _Fitted = {}
    refusals = []
    for case in cases:
        try:
            tree = cart.fit_measurements(data, source_case(asked, folded, data, case), asked.seed)
            tree.line(case.name)
            fitted[case] = tree
        except ModelError as error:
            refusals.append(str(error))
    if not fitted:
        raise ModelError(refusals[0])
    return fitted, [f"some rows are left out: {each}" for each in refusals]


def _values(
    fitted: _Fitted, folded: Folded, chosen: pd.DataFrame, machine: str, progress: Progress
) -> pd.DataFrame:
    values, done = np.empty((len(chosen), 3)), 0
    for case, rows in folded.split(chosen, machine):
        for batch in np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE)):
            values[batch] = fitted[case].predict(chosen.iloc[batch], case.name)
            progress(done := done + len(batch), len(chosen))
    return pd.DataFrame(values, chosen.index, ["predicted", "low", "high"])
