"""Measures in rounds until the model is good enough. docs/adaptive.md describes the rule.

Each pick is predicted before it is measured, and compared after. A fit to the model's own picks
looks better than it is. A forecast that was made before the trial cannot.
"""

import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from models.accuracy import Accuracy, worst
from models.arrays import Codes, match_rows
from models.conditions import Case
from models.designs import feature_count
from models.errors import ModelError, whole_number
from models.joint.cases import CaseModel, fit_cases
from models.joint.model import JointModel
from models.lab.grid import Surroundings
from models.levels import as_text

# The model's own figure counts as this many forecasts that came out as expected.
_BENEFIT = 4.0
# Each round's forecasts count less with every later one, as they are of an older model.
_FADING = 0.7
# One disturbed trial may cost a few rounds, but not the whole budget.
_LARGEST_MISS = 8.0


@dataclass
class Audit:
    """What one machine's rounds remember. Its fields are plain JSON."""

    pending: list[dict[str, Any]] = field(default_factory=list)
    weight: float = 0.0
    misses: float = 0.0
    """The weighted sum of each forecast's error over the error that the model expected of it."""
    failed: int = 0
    noisy_rounds: int = 0
    ended: list[Any] = field(default_factory=list)
    """The state in which it stopped, then the goal and the measurements that it had then."""

    @property
    def factor(self) -> float:
        """How much larger the errors were than the model said."""
        return (_BENEFIT + self.misses) / (_BENEFIT + self.weight)

    def expect(self, model: JointModel, machine: object, picks: pd.DataFrame) -> None:
        rows = picks.to_numpy(dtype=object).tolist()
        self.pending = [{"levels": list(map(as_text, row))} for row in rows]
        if len(picks) and len(model.data.rows(model.data.machines.code(machine))) > 1:
            for entry, log, error in zip(
                self.pending, *model.forecast(picks, machine), strict=True
            ):
                entry.update(log=float(log), error=float(error))

    def settle(self, model: JointModel, machine: object) -> None:
        data, pending, self.pending = model.data, self.pending, []
        names = [option.name for option in data.options]
        if not pending or len(pending[0]["levels"]) != len(names):
            return
        picks = pd.DataFrame([entry["levels"] for entry in pending], columns=names)
        values = data.lookup(data.encode(picks), data.machines.code(machine))
        self.weight *= _FADING
        self.misses *= _FADING
        for entry, scaled in zip(pending, model.scale.forward(values), strict=True):
            if np.isnan(scaled):
                self.failed += 1
            elif "log" in entry:
                miss = abs(scaled - entry["log"]) / entry["error"]
                self.weight += 1
                self.misses += min(float(miss), _LARGEST_MISS)

    def memory(self) -> dict[str, Any]:
        return asdict(self)


_FIRST_ROUND = (8, 30)
_LEAST_ROUND = 5
# The mean of n misses is uncertain by about 1 / sqrt(n) of itself. This many times that is allowed.
_MARGIN = 1.5
# A case goes unmeasured only if its error was checked on this many other machines.
_LEAST_CHECKS = 3

State = Literal["measuring", "reached", "budget", "noise", "exhausted"]
# With conditions, a machine has the first of these that any of its cases has.
_STATES: list[State] = ["measuring", "budget", "noise", "reached", "exhausted"]


@dataclass(frozen=True)
class Round:
    picks: pd.DataFrame
    """Rows of the space, with their index; none unless the state is "measuring"."""
    state: State
    error: float | None
    """The estimated mean relative error of what is unmeasured; None while it is unknown."""
    memory: dict[str, Any]
    """JSON to hand back with the next call for this machine."""
    accuracy: Accuracy | None = None
    """Where `error` is from. With conditions, that of the case which decides the state."""
    passed_over: int = 0
    """How many configurations are left alone because they are likely to fail."""


def default_budget(space: pd.DataFrame) -> int:
    """Ten configurations for each of the paper's N_f features, and at least 100."""
    return max(100, 10 * feature_count(space.nunique(dropna=False)))


def next_round(
    table: pd.DataFrame,
    space: pd.DataFrame,
    *,
    machine: object,
    target: float,
    budget: int | None = None,
    seed: int = 0,
    memory: dict[str, Any] | None = None,
    metric: str = "time_s",
    conditions: Sequence[str] = (),
    lab: Surroundings | None = None,
) -> Round:
    """`target` is a mean relative error, and `budget` a number of configurations.

    `conditions` names columns of the space. The target and the budget hold under each.
    """
    if not 0 < target < np.inf:
        raise ModelError(f"the target must be an error above zero, such as 0.05, not {target!r}")
    cases = fit_cases(table, space, conditions, metric=metric, seed=seed, lab=lab)
    model, choices, memory = cases.joint, cases.folded.space, memory or {}
    budget = default_budget(choices) if budget is None else whole_number("budget", budget, 1)
    first = int(np.clip(feature_count(choices.nunique(dropna=False)) // 2, *_FIRST_ROUND))
    kept = dict(memory.get("cases", {}))
    # Positions in the model's space, which has no conditions.
    positions = match_rows(model.data.encode(space), model.data.space)
    picked, picks, passed = positions[:0], [positions[:0]], 0
    ends: list[tuple[State, Accuracy | None]] = []
    parts = dict(cases.folded.split(space, machine))
    spared, waiting = _left_to_the_lab(cases, list(parts), target)
    ends += [("reached", cases.accuracy_of(case, target)) for case in spared]
    for case, rows in parts.items():
        if case in spared or case in waiting:
            continue
        audit = Audit(**(kept.get(case.name, {}) if conditions else memory))
        rule = _Rule(model, case.name, audit, positions[rows], first)
        state, accuracy = rule.decide(target, budget)
        own = rule.pick(budget, picked) if state == "measuring" else picked[:0]
        audit.expect(model, case.name, choices.iloc[own])
        picks.append(rows[match_rows(own[:, None], positions[rows, None])])
        picked = np.append(picked, own[~np.isin(own, picked)])
        kept[case.name] = audit.memory()
        ends.append((state, accuracy))
        passed += rule.passed_over
    state = min((state for state, _ in ends), key=_STATES.index, default="exhausted")
    known = [accuracy for each, accuracy in ends if accuracy and each == state]
    accuracy = worst(known) if known else None
    memory = {"cases": kept} if conditions else next(iter(kept.values()), memory)
    error = accuracy.error if accuracy else None
    return Round(space.iloc[np.concatenate(picks)], state, error, memory, accuracy, passed)


def _left_to_the_lab(
    model: CaseModel, cases: list[Case], target: float
) -> tuple[set[Case], set[Case]]:
    """Of the cases without a trial: those that are known well enough, and those that can wait.

    A revision is always measured, since nothing else could show that it has changed.
    """
    if "revision" in model.conditions:
        return set(), set()
    spared = set()
    for case in filter(model.is_borrowed, cases):
        grounds = model.borrowed.grounds([case])
        checks = grounds.checked_on
        if checks >= _LEAST_CHECKS and grounds.error * (1 + _MARGIN / np.sqrt(checks)) < target:
            spared.add(case)
    gaps = [case for case in cases if case not in spared and model.borrowed.is_lacking(case)]
    count = max(_LEAST_ROUND, (len(cases) - len(gaps) - len(spared)) // 2)
    first = model.borrowed.telling(gaps, count) if len(gaps) > count else gaps
    return spared, set(gaps).difference(first)


class _Rule:
    """One round of one case."""

    def __init__(
        self, model: JointModel, name: str, audit: Audit, valid: Codes, first: int
    ) -> None:
        self._model, self._name, self._audit, self._first = model, name, audit, first
        audit.settle(model, name)
        self._values = model.data.mean[model.data.rows(model.data.machines.code(name))]
        left = model.prospects.of(name)
        self._free = np.intersect1d(left.safe, valid)
        self.passed_over = int(np.isin(left.risky, valid).sum())
        self._spent = len(self._values) + audit.failed

    def decide(self, target: float, budget: int) -> tuple[State, Accuracy | None]:
        audit, count = self._audit, len(self._values)
        if not len(self._free):
            return "exhausted", None
        is_checked = audit.weight and count >= _LEAST_ROUND
        accuracy = self._model.accuracy(self._name, target) if is_checked else None
        standing = [target, budget, count, float(self._values.sum())]
        # What other cases measure later must not set a finished one going again.
        is_over = accuracy is None or accuracy.error >= target
        if audit.ended[1:] == standing and not (audit.ended[0] == "reached" and is_over):
            return audit.ended[0], accuracy
        is_reached = is_noisy = False
        patience = 3 * self._first
        if accuracy:
            # Forecasts that missed by more than the model said count against it.
            most = accuracy.error * max(audit.factor, 1) * (1 + _MARGIN / np.sqrt(count))
            is_reached = most < target and count >= self._first + _LEAST_ROUND
            is_noisy = accuracy.is_noisy and accuracy.noise > 0.9 * target
            # More configurations average noise out, so they help while the fit itself is off.
            if accuracy.error**2 - accuracy.noise**2 >= target**2:
                patience *= 2
        audit.noisy_rounds = audit.noisy_rounds + 1 if is_noisy else 0
        state: State = "measuring"
        if is_reached:
            state = "reached"
        elif audit.noisy_rounds >= 2 and count >= patience:
            state = "noise"
        elif self._spent >= budget:
            state = "budget"
        audit.ended = [] if state == "measuring" else [state, *standing]
        return state, accuracy

    def pick(self, budget: int, others: Codes) -> Codes:
        """Those of the other cases come first, so that cases can be compared directly."""
        model, spent, free = self._model, self._spent, self._free
        size = min(max(self._first - spent, _LEAST_ROUND, spent // 4), budget - spent, len(free))
        shared = others[np.isin(others, free)][:size]
        size, free = size - len(shared), np.setdiff1d(free, shared)
        # Random picks look where the model is sure of itself, and may be wrong.
        chosen = model.suggest(self._name, size - (size // 3 if len(self._values) else 0), free)
        rng = np.random.default_rng([model.seed, spent, zlib.crc32(self._name.encode())])
        blind = rng.permutation(np.setdiff1d(free, chosen))[: size - len(chosen)]
        return np.concatenate([shared, chosen, blind])
