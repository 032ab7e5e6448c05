"""What a search has found on one machine, as records."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean, variance
from typing import NamedTuple

from harness.designs.search.evidence import SearchEvidence
from harness.designs.search.goal import Case, Choice
from harness.designs.search.state import SearchState


@dataclass(frozen=True)
class Measurement:
    """A choice's mean, and with several inputs the geometric mean of theirs."""

    levels: dict[str, str]
    value: float
    low: float | None
    high: float | None
    repeats: int


@dataclass(frozen=True)
class SearchPoint:
    configurations: int
    trials: int
    best: float
    """By all the trials that each choice has today. The best of many is still a lucky figure."""


@dataclass(frozen=True)
class Search:
    machine: str
    metric: str
    maximize: bool
    where: list[str]
    budget: int
    configurations: int
    trials: int
    failed: int
    """Configurations with a trial that failed, or reached the benchmark's timeout."""
    cut_short: int
    progress: list[SearchPoint]
    """A point for each new best, and one for the last trial."""
    is_confirmed: bool = False
    """Whether the search has ended. Its figures then come only from trials after the choice."""
    levels: dict[str, str] | None = None
    """The pick, or the best so far. None if nothing has worked within the limits."""
    value: float | None = None
    low: float | None = None
    high: float | None = None
    repeats: int = 0
    baseline: Measurement | None = None
    ratio: float | None = None
    """The pick's value over the baseline's."""
    ratio_low: float | None = None
    ratio_high: float | None = None
    essential: Measurement | None = None
    """The pick with every setting that is not in `matter` back at the baseline's level."""
    matter: dict[str, str] | None = None
    unproven: list[str] = field(default_factory=list)
    """The options of `matter` whose worth no trial has shown beyond doubt."""
    summary: str = ""


class _Estimate(NamedTuple):
    value: float
    errors: list[tuple[float, int]]
    """A variance for each case, with its degrees of freedom. Of the logarithm, if there is one."""
    repeats: int


def search_result(
    machine: str, state: SearchState, evidence: SearchEvidence, is_final: bool
) -> Search:
    goal, objective = evidence.goal, evidence.goal.objective
    stopped = [
        (each.choice, trial.is_cut_short)
        for each in evidence.tried.values()
        for case in each.values
        for trial in evidence.by_configuration[goal.joined(each.choice, case)]
        if trial.status != "ok"
    ]
    search = Search(
        machine=machine,
        metric=objective.metric,
        maximize=objective.maximize,
        where=list(objective.where),
        budget=state.budget,
        configurations=len(evidence.tried),
        trials=len(evidence.history),
        failed=len({choice for choice, is_cut in stopped if not is_cut}),
        cut_short=len({choice for choice, is_cut in stopped if is_cut}),
        progress=_progress(evidence),
    )
    pick = goal.recalled(state.pick)
    if is_final and pick is not None and (fresh := _fresh(state, evidence, pick)):
        return _confirmed(search, state, evidence, pick, fresh)
    if not evidence.leaders:
        return search
    best = evidence.leaders[0]
    value = evidence.overall([fmean(own) for own in best.values.values()])
    return replace(search, levels=goal.named(best.choice), value=value, repeats=best.repeats)


def _confirmed(
    search: Search, state: SearchState, evidence: SearchEvidence, pick: Choice, fresh: _Estimate
) -> Search:
    goal = evidence.goal

    def measurement(choice: Choice, estimate: _Estimate) -> Measurement:
        ends = _interval(estimate.value, estimate.errors, evidence.is_positive)
        return Measurement(goal.named(choice), estimate.value, *ends, estimate.repeats)

    search = replace(search, is_confirmed=True, **vars(measurement(pick, fresh)))
    if base := _fresh(state, evidence, goal.baseline):
        search = replace(search, baseline=measurement(goal.baseline, base))
        if evidence.is_positive:
            ratio = fresh.value / base.value
            errors = [*fresh.errors, *base.errors]
            low, high = (1.0, 1.0) if pick == goal.baseline else _interval(ratio, errors, True)
            search = replace(search, ratio=ratio, ratio_low=low, ratio_high=high)
    short, unproven = goal.recalled(state.essential), state.unproven
    trimmed = None if short is None else _fresh(state, evidence, short)
    is_gain = (
        search.ratio_low and search.ratio_high and not search.ratio_low <= 1 <= search.ratio_high
    )
    is_refuted = short == goal.baseline and is_gain
    if short is None or not trimmed or is_refuted or not evidence.tried[short].is_eligible:
        short, trimmed, unproven = pick, fresh, list(goal.options)
    first = goal.named(goal.baseline)
    matter = {name: level for name, level in goal.named(short).items() if level != first[name]}
    unproven = [name for name in unproven if name in matter]
    return replace(search, essential=measurement(short, trimmed), matter=matter, unproven=unproven)


def _fresh(state: SearchState, evidence: SearchEvidence, choice: Choice) -> _Estimate | None:
    goal, cells = evidence.goal, {}
    round_ = state.round(goal)
    for case in goal.cases:
        if not (request := round_.get(configuration := goal.joined(choice, case))):
            return None
        trials = evidence.by_configuration.get(configuration, ())
        cells[case] = evidence.values(
            t for t in trials if request.before < t.repeat <= request.total
        )
    return _estimate(evidence, cells) if all(cells.values()) else None


def _estimate(evidence: SearchEvidence, cells: Mapping[Case, list[float]]) -> _Estimate:
    errors = []
    for values in cells.values():
        unit = len(cells) * (fmean(values) if evidence.is_positive else 1)
        spread = variance(values) if values[1:] else math.nan
        errors.append((spread / len(values) / unit**2, len(values) - 1))
    value = evidence.overall([fmean(values) for values in cells.values()])
    return _Estimate(value, errors, min(map(len, cells.values())))


def _interval(
    value: float, errors: Sequence[tuple[float, int]], is_relative: bool
) -> tuple[float | None, float | None]:
    """Welch's 90% interval."""
    if math.isnan(total := sum(error for error, _ in errors)):
        return None, None
    if not total:
        return value, value
    from scipy.special import stdtrit

    freedom = 1 / sum((error / total) ** 2 / count for error, count in errors)
    margin = float(stdtrit(freedom, 0.95)) * math.sqrt(total)
    if is_relative:
        return value * math.exp(-margin), value * math.exp(margin)
    return value - margin, value + margin


def _progress(evidence: SearchEvidence) -> list[SearchPoint]:
    points: list[SearchPoint] = []
    seen, least = set(), math.inf
    for count, choice in enumerate(evidence.history, 1):
        seen.add(choice)
        if (tried := evidence.tried[choice]).is_eligible and tried.loss < least:
            least = tried.loss
            best = evidence.overall([fmean(own) for own in tried.values.values()])
            points.append(SearchPoint(len(seen), count, best))
    if points and points[-1].trials < len(evidence.history):
        points.append(SearchPoint(len(seen), len(evidence.history), points[-1].best))
    return points
