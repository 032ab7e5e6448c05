"""How good the model's predictions are, and which measurements would improve them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import bdtr

from harness.analysis.study.base import Study, numbered
from models.accuracy import SMALL_SAMPLE, Accuracy, worst
from models.joint.cases import CaseModel, fit_cases

_FEWEST, _FOLDS = 6, 5
_ENOUGH_IN_ALL, _ENOUGH_ON_EACH = 300, 15
_MOST_TESTED = 500
_MACHINES, _PICKS = 3, 10

Accuracies = dict[str, Accuracy]


@dataclass(frozen=True)
class HeldOut:
    """A check of the intervals, on measurements that were hidden from the model."""

    keys: pd.DataFrame
    """Machine and the options."""
    values: pd.DataFrame
    """For each of those: measured, predicted, low and high."""
    is_inside: "pd.Series[bool]"
    rounds: int
    by_configuration: bool
    """Whether a configuration was hidden on all machines at once."""
    inside: float
    """The share that fell inside their intervals, of the `tested` on machines that lack some."""
    tested: int

    @property
    def is_overconfident(self) -> bool:
        chance_of_so_few = bdtr(round(self.inside * self.tested), self.tested, 0.9)
        return bool(chance_of_so_few < 0.01 and self.inside < 0.8)


@dataclass(frozen=True)
class Step:
    machine: str
    accuracy: Accuracy
    picks: pd.DataFrame
    """What would teach the most there, with its conditions. It may be empty."""


def accuracies(study: Study, shown: Sequence[str]) -> Accuracies:
    """Of the machines that lack something or else of those `shown`, the least well known first."""
    names = [name for name, count in study.lab.unmeasured.items() if count] or shown
    found = {name: study.advisor.model(study.metric).accuracy(name) for name in names}
    return dict(sorted(found.items(), key=lambda each: -np.nan_to_num(each[1].error, nan=np.inf)))


def roughness(study: Study, machine: str) -> Accuracy | None:
    """The accuracy of its least known case among those of the picks, if that is rough."""
    if study.lab.unmeasured.get(machine) == 0 or not study.choices:
        return None
    model = study.advisor.model(study.metric)
    known = [*model.cases(machine), *model.borrowed.cases(machine)]
    own = [case for case in known if dict(case.levels) in study.cases]
    found = worst(map(model.accuracy_of, own or model.cases(machine)))
    return found if found.is_rough else None


def is_small_sample(accuracy: Accuracy) -> bool:
    return 0 < accuracy.measured < SMALL_SAMPLE


def brief_caution(accuracy: Accuracy | None) -> str:
    """What `predict` warns of, to stand beside a predicted number."""
    if not accuracy or not accuracy.is_rough:
        return ""
    error = "error unknown" if np.isnan(accuracy.error) else f"off by about {accuracy.error:.1%}"
    if is_small_sample(accuracy):
        return f"small sample: {accuracy.measured} measured, {error}"
    return f"rough: {error}"


def predict_hidden(study: Study, machines: Sequence[str]) -> HeldOut | None:
    """Each round costs a fit, so they end once enough is tested, in all and on each machine."""
    results, cells, seed = study.results, study.cells, study.focus.seed
    if not study.choices or max(study.lab.measured[name] for name in machines) < _FEWEST:
        return None
    means = cells.means[cells.means["machine"].isin(machines)]
    by_configuration = _lacks_whole_configurations(study)
    units = numbered(
        means, study.choices if by_configuration else list(cells.keys.columns)
    ).to_numpy()
    folds = np.random.default_rng(seed).permutation(units.max() + 1)[units] % _FOLDS
    parts, rounds, tested = [], 0, dict.fromkeys(machines, 0)
    for fold in range(_FOLDS):
        cases, kept = means.groupby(["machine", *results.conditions]).ngroup(), folds != fold
        if (hidden := means[~kept & cases.isin(cases[kept])]).empty:
            continue
        is_seen = np.isin(cells.evidence.trials.cell, means.index[kept])
        table, rounds = cells.trials[is_seen], rounds + 1
        model = fit_cases(table, results.space, results.conditions, metric=study.metric, seed=seed)
        for machine, rows in hidden.groupby("machine"):
            parts.append(model.predict(study.sample(rows, _MOST_TESTED)[results.options], machine))
            tested[str(machine)] += len(parts[-1])
        if sum(tested.values()) >= _ENOUGH_IN_ALL and min(tested.values()) >= _ENOUGH_ON_EACH:
            break
    if not parts:
        return None
    values = pd.concat(parts)
    values.insert(0, "measured", means[study.metric])
    # The interval of a constant metric has no width, and rounding must not empty it.
    slack, keys = 1e-12 * values["measured"].abs(), cells.keys.loc[values.index]
    is_inside = values["measured"].between(values["low"] - slack, values["high"] + slack)
    # A machine that lacks nothing is never predicted, so it must not flatter the others.
    wanting = is_inside[[study.lab.unmeasured[name] > 0 for name in keys["machine"]]]
    hits = wanting if len(wanting) else is_inside
    return HeldOut(keys, values, is_inside, rounds, by_configuration, hits.mean(), len(hits))


def _lacks_whole_configurations(study: Study) -> bool:
    """Whether most of what is left to predict has been measured on no machine at all."""
    means, machines = study.cells.means, len(study.lab.ranking)
    tried = numbered(means, study.results.options).nunique()
    return (study.results.space_size - tried) * machines >= tried * machines - len(means)


def steps(study: Study, known: Accuracies) -> list[Step]:
    """For a few machines: those with advice first, and of them the least well known."""
    found: list[Step] = []
    for name, accuracy in sorted(known.items(), key=lambda each: not each[1].advice):
        count = accuracy.amount if accuracy.remedy == "configurations" else _PICKS
        # What is likely to fail comes last, and `unmeasured` does not count it.
        picks = _picks(
            study.advisor.model(study.metric), accuracy.machine, min(count, accuracy.unmeasured)
        )
        if len(picks) or accuracy.remedy in ("repeats", "quiet"):
            found.append(Step(name, accuracy, picks))
        if len(found) == _MACHINES:
            break
    return found


def first_picks(study: Study) -> pd.DataFrame | None:
    """For a new machine. None if it may as well measure the whole space."""
    # No machine has an empty name.
    return (
        _picks(study.advisor.model(study.metric), "", _PICKS)
        if len(study.case.space) > _PICKS
        else None
    )


def _picks(model: CaseModel, case: str, count: int) -> pd.DataFrame:
    folded = model.folded
    rows = folded.space.iloc[model.joint.suggest(case, count) if count else []]
    return rows.assign(**dict(folded.cases[case].levels) if case in folded.cases else {})
