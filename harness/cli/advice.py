"""Puts the question of `harness recommend` to the advisor."""

from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from harness.cli.model_inputs import advising, check_machine, check_metric, load_measured
from harness.cli.settings import with_settings
from harness.columns import MEASUREMENTS
from harness.errors import InputError
from harness.results import Results
from models.recommend import Advisor


@dataclass(frozen=True)
class Question:
    data: Path
    benchmark: str | None
    machine: str | None
    metric: str
    against: str | None
    """The second metric of a front."""
    maximize: list[str]
    where: list[str]
    settings: list[str]
    count: int
    seed: int


@dataclass(frozen=True)
class Check:
    """A prediction, and what measuring it gave; None if the trial failed or did not run."""

    machine: str
    levels: dict[str, str]
    metric: str
    predicted: float
    low: float
    high: float
    measured: float | None


@dataclass(frozen=True)
class Advice:
    benchmark: str
    options: list[str]
    picks: pd.DataFrame
    """The best configurations, or the front."""
    machines: pd.DataFrame | None
    subject: str | None
    """The machine that the effects are of."""
    effects: pd.DataFrame | None
    interactions: pd.DataFrame | None
    warnings: list[str]
    advisor: Advisor
    checks: list[Check] = field(default_factory=list)

    @property
    def metrics(self) -> list[str]:
        """Those that are ranked or limited."""
        return [str(name) for name in self.picks if f"{name}.measured" in self.picks]


def advise(question: Question) -> Advice:
    metric, machine, where = question.metric, question.machine, question.where
    results = load_measured(question.data, question.benchmark, metric)
    ranked = [metric] if question.against is None else [metric, question.against]
    for name in [*ranked, *question.maximize]:
        check_metric(results, name)
        if name not in ranked:
            raise InputError(f"--maximize {name}: it is not ranked; add --metric {name}")
    if machine is not None:
        check_machine(results, machine)
    space = with_settings(question.data, results, question.settings)
    columns = ["machine", *results.options, "status", *MEASUREMENTS, *results.metrics]
    advisor, maximize = Advisor(results.trials[columns], space, question.seed), question.maximize

    with advising(question.data, results, metric) as complete:
        if question.against is None:
            picks = advisor.best(
                machine, metric=metric, maximize=maximize, where=where, count=question.count
            )
        else:
            picks = advisor.front(metric, question.against, machine, maximize=maximize, where=where)
        machines = effects = interactions = None
        if machine is None and question.against is None and len(results.machines) > 1:
            machines = advisor.machines(metric=metric, maximize=maximize, where=where)
        subject = picks["machine"].iloc[0] if len(picks) else machine
        estimates, doubts = advisor.estimates(metric), []
        if not estimates.predictable:
            doubts.append(f"{metric} has values of zero or less, so only measured ones are ranked")
        elif subject is not None:
            doubts += map(complete, estimates.model.warnings(subject))
            if len(space) > 1:
                effects = advisor.importance(subject, metric=metric)
                interactions = advisor.interactions(subject, metric=metric)
    doubts += _failing_levels(results, picks)
    if results.left_out:
        doubts.append(f"left out {results.left_out:,} trials that failed or timed out")
    return Advice(
        benchmark=results.benchmark,
        options=results.options,
        picks=picks,
        machines=machines,
        subject=subject,
        effects=effects,
        interactions=interactions,
        warnings=doubts,
        advisor=advisor,
    )


def _failing_levels(results: Results, picks: pd.DataFrame) -> list[str]:
    """The model knows nothing of failures, so it may pick a level that has never worked."""
    doubts = []
    for machine, own in picks.groupby("machine"):
        trials = results.trials[results.trials["machine"] == machine]
        for option in results.options:
            worked = (trials["status"] == "ok").groupby(trials[option]).any()
            doubts += [
                f"every trial with {option}={level} on {machine} failed, so picks with it may "
                "fail too; --where can leave that level out"
                for level in worked.index[~worked].intersection(own[option].tolist())
            ]
    return doubts
