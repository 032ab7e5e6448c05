"""Which configuration and machine are best: puts that question to the advisor."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from harness.analysis.advice import (
    Advice,
    ConditionPick,
    ExpectedError,
    MetricValue,
    Pick,
    Verification,
)
from harness.analysis.commands import command_needs, pick_commands
from harness.analysis.pick_doubts import extrapolation, lacking_cases, trial_doubts
from harness.analysis.question import Question, Topic, ask, check_machine
from harness.analysis.results import Results
from harness.analysis.subspace import searched_space
from harness.benchmark.columns import MEASUREMENTS
from harness.benchmark.space import Space
from harness.config.locate import Data
from harness.errors import InputError
from models.accuracy import worst
from models.arrays import as_list
from models.errors import ModelError, whole_number
from models.recommend import Advisor
from models.recommend.advisor import Stages, unreported
from models.recommend.leaders import Confirmed

Texts = str | Iterable[str] | None


def recommend(
    data: Data,
    benchmark: str | None = None,
    *,
    machine: str | None = None,
    metric: str | None = None,
    maximize: Texts = None,
    minimize: Texts = None,
    where: Texts = None,
    settings: Texts | Mapping[str, object] = None,
    front: Texts = None,
    top: int = 5,
    seed: int = 0,
) -> Advice:
    """The best configurations and machines, as `harness recommend` finds them.

    `settings` is its `--set`: `option=level` texts, or a level or several for each option.
    `where=[]` drops the objective's limits.
    """
    machines = _texts(machine)
    if machine is not None and len(set(machines)) != 1:
        raise InputError("machine names one machine; leave it out to ask about the whole lab")
    try:
        top, seed = whole_number("top", top, 1), whole_number("seed", seed)
    except ModelError as error:
        raise InputError(str(error)) from None
    limits = _texts(where)
    question = Question(
        data=data,
        benchmark=benchmark,
        machine=machines[0] if machines else None,
        metric=None if metric is None else str(metric),
        front=",".join(_texts(front)) or None,
        maximize=_texts(maximize),
        minimize=_texts(minimize),
        where=limits,
        keeps_limits=where is None or bool(limits),
        settings=settings if isinstance(settings, Mapping) else _texts(settings),
        count=top,
        seed=seed,
    )
    return advise(question)


def advisor_for(
    results: Results,
    seed: int = 0,
    searched: pd.DataFrame | Space | None = None,
    progress: Stages = unreported,
) -> Advisor:
    """By default for the benchmark's whole space, in its newest revision."""
    overall = searched is None
    if searched is None:
        searched = searched_space(results, {}, results.objective.metric, None)[0]
    confirmed = {
        machine: Confirmed(
            *(found.levels, found.metric, found.maximize, found.where, found.value),
            low=found.value if found.low is None else found.low,
            high=found.value if found.high is None else found.high,
        )
        for machine, found in results.searches.items()
        if found.is_confirmed and found.levels is not None and found.value is not None
        if overall or _has_every_case(results, searched)
    }
    kept = ["status", "trial.disturbed", "trial.cut_short", *MEASUREMENTS, *results.metrics]
    return Advisor(
        results.trials[["machine", *results.options, *kept]],
        results.space,
        seed,
        conditions=results.conditions,
        searched=searched,
        confirmed=confirmed,
        progress=progress,
    )


def advise(
    question: Question, earlier: Sequence[Pick] = (), progress: Stages = unreported
) -> Advice:
    """The predictions in the `earlier` picks are held against what is measured now."""
    progress("reading the trials", 0, 1)
    topic, machine = ask(question), question.machine
    aim, results, warnings = _aim_of(topic), topic.measured(), topic.warnings
    if machine is not None:
        check_machine(results, machine)
    metric, is_front = aim.metrics[0], len(aim.metrics) > 1
    searched, space_warnings = searched_space(results, topic.settings, metric, machine)
    goal: dict[str, Any] = {"maximize": aim.maximize, "where": aim.where}

    with topic.advising() as complete:
        advisor = advisor_for(results, question.seed, searched, progress)
        options, machines = advisor.scope.options, pd.DataFrame()
        if is_front:
            rows = advisor.front(metric, aim.metrics[1], machine, more=aim.metrics[2:], **goal)
        else:
            rows = advisor.best(machine, metric=metric, count=question.count, **goal)
            if machine is None and len(results.machines) > 1:
                machines = advisor.machines(metric=metric, **goal)
        picks = [Pick(**_pick(row, options)) for row in _records(rows)]
        cases = advisor.cases(aim.where)
        by_condition = (
            _by_condition(advisor, picks[0], aim, cases) if picks and not is_front else []
        )
        subject = picks[0].machine if picks else machine
        effects, interactions, accuracy, doubts = [], [], None, list[str]()
        if subject is not None:
            progress("comparing options", 0, 2)
            effects = advisor.effects(subject, metric=metric).options()
            progress("comparing options", 1, 2)
            interactions = advisor.effects(subject, metric=metric).pairs()
            accuracy, doubts = _accuracy(advisor, subject, metric, cases, complete)
        if picks:
            doubts += extrapolation(advisor, picks[0], metric)
        if machine is None:
            doubts += lacking_cases(advisor, metric)
        return Advice(
            benchmark=results.benchmark,
            metric=metric,
            where=aim.where,
            best=[] if is_front else picks,
            front=picks if is_front else [],
            machines=[Pick(**_pick(row, options)) for row in _records(machines)],
            effects_on=subject,
            effects=effects,
            interactions=interactions,
            verified=[each for pick in earlier for each in _verifications(advisor, pick, aim)],
            warnings=[*warnings, *doubts, *trial_doubts(results, advisor)],
            space_warnings=space_warnings,
            metrics=aim.metrics,
            maximize=aim.maximize,
            conditions=cases,
            by_condition=by_condition,
            accuracy=accuracy,
            commands=pick_commands(results, dict(*cases[:1], **picks[0].levels)) if picks else None,
            command_needs=command_needs(results, dict(*cases[:1])),
        )


class Aim(NamedTuple):
    metrics: list[str]
    maximize: list[str]
    where: list[str]


def _aim_of(topic: Topic) -> Aim:
    names, asked = [each.name for each in topic.ranked], topic.question
    for flag, given in ("--maximize", asked.maximize), ("--minimize", asked.minimize):
        for name in (each for each in given if each not in names):
            raise InputError(f"{flag} {name}: it is not ranked; add --metric {name}")
    return Aim(names, [each.name for each in topic.ranked if each.maximize], topic.objective.where)


def _texts(given: Texts) -> list[str]:
    return [] if given is None else list(map(str, as_list(given)))


def _has_every_case(results: Results, searched: pd.DataFrame | Space) -> bool:
    """Whether `--set` has left the conditions as a search takes them."""
    if not isinstance(searched, Space) or not results.definition:
        return False
    every = results.definition.options
    return all(
        set(searched.options[name]) == set(every[name][-1:] if name == "revision" else every[name])
        for name in results.conditions
    )


def _records(rows: pd.DataFrame) -> list[dict[Any, Any]]:
    return [{key: _known(value) for key, value in row.items()} for row in rows.to_dict("records")]


def _known(value: Any) -> Any:
    return None if isinstance(value, float) and math.isnan(value) else value


def _pick(row: Mapping[str, Any], options: list[str]) -> dict[str, Any]:
    metrics = [name for name in row if f"{name}.measured" in row]
    return {
        "machine": row["machine"],
        "levels": {name: row[name] for name in options},
        "metrics": {name: _value(row, name) for name in metrics if "." not in name},
        "tied": row["pick.tied"],
        "within_limits_surely": row["pick.sure"],
        "repeats": row["pick.repeats"],
        "confirmed": row["pick.confirmed"],
    }


def _value(row: Mapping[str, Any], name: str) -> MetricValue:
    return MetricValue(row[name], row[f"{name}.low"], row[f"{name}.high"], row[f"{name}.measured"])


def _by_condition(
    advisor: Advisor, first: Pick, aim: Aim, cases: list[dict[str, str]]
) -> list[ConditionPick]:
    # One revision is what the whole answer is for, and no case of its own.
    names = [
        name
        for name in advisor.scope.conditions
        if name != "revision" or len({case[name] for case in cases}) > 1
    ]
    if not names:
        return []
    rows = advisor.by_condition(
        first.machine, first.levels, metric=aim.metrics[0], maximize=aim.maximize, where=aim.where
    )
    return [
        ConditionPick(
            **_pick(row, advisor.scope.options),
            conditions={name: row[name] for name in names},
            overall=_value(row, "pick.overall"),
            overall_cost=row["pick.overall_cost"],
        )
        for row in _records(rows)
    ]


def _accuracy(
    advisor: Advisor,
    machine: str,
    metric: str,
    cases: list[dict[str, str]],
    complete: Callable[[str], str],
) -> tuple[ExpectedError | None, list[str]]:
    """Neither the figure nor the model's warnings apply if nothing is left to predict."""
    if advisor.is_all_measured(machine, metric=metric):
        return None, []
    model = advisor.estimates(metric).cases
    known = model.cases(machine)
    asked = [case for case in known if dict(case.levels) in cases]
    found = worst(model.joint.accuracy(case.name) for case in asked or known)
    parts = _known(found.error), _known(found.noise), found.figure, complete(found.advice)
    warnings = model.joint.warnings(found.machine)
    return ExpectedError(found.machine, *parts), list(map(complete, warnings))


def _verifications(advisor: Advisor, pick: Pick, aim: Aim) -> Iterator[Verification]:
    given = pick.conditions if isinstance(pick, ConditionPick) else {}
    for name, was in pick.predicted.items():
        levels = {**given, **pick.levels}
        (row,) = _records(advisor.value(pick.machine, levels, metric=name, where=aim.where))
        measured = row[name] if row[f"{name}.measured"] else None
        yield Verification(
            pick.machine, pick.levels, name, was.value, was.low, was.high, measured, given
        )
