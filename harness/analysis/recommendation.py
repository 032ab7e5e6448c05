"""Which configuration and machine are best: puts that question to the advisor."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from harness.analysis.advice import Advice, ExpectedError, Verification
from harness.analysis.commands import command_needs, pick_commands, preparations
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
from models.joint.cases import CaseModel
from models.lab.grid import OTHER_BENCHMARKS, Grounds
from models.recommend import Advisor
from models.recommend.advisor import Confirmed, Stages, unreported
from models.recommend.picks import ConditionPick, Pick

REVISION = "revision"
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
    models: Sequence[CaseModel] = (),
) -> Advisor:
    """By default for the benchmark's whole space, in its newest revision."""
    overall = searched is None
    if searched is None:
        searched = searched_space(results, {}, results.objective.metric, None)[0]
    confirmed = {
        machine: Confirmed(found.levels, found.metric, found.maximize, found.where)
        for machine, found in results.searches.items()
        if found.is_confirmed and found.levels is not None
        if overall or _has_every_case(results, searched)
    }
    marks = "status", "trial.run", "trial.disturbed", "trial.cut_short"
    return Advisor(
        results.trials[["machine", *results.options, *marks, *MEASUREMENTS, *results.metrics]],
        results.space,
        seed,
        conditions=results.conditions,
        searched=searched,
        confirmed=confirmed,
        models=models,
        progress=progress,
        lab=results.lab,
    )


def advise(
    question: Question, earlier: Sequence[Pick] = (), progress: Stages = unreported
) -> Advice:
    """The predictions in the `earlier` picks are held against what is measured now."""
    progress("reading the trials", 0, 1)
    topic, machine = ask(question), question.machine
    aim, results, warnings = _aim_of(topic), topic.measured(), topic.warnings
    if machine is not None:
        check_machine(results, machine, results.lab.machines if results.lab else ())
    metric, is_front = aim.metrics[0], len(aim.metrics) > 1
    with topic.advising():
        lent = _borrowed_cases(results, machine, metric, REVISION in topic.settings)
    searched, space_warnings = searched_space(results, topic.settings, metric, machine, lent)
    goal: dict[str, Any] = {"maximize": aim.maximize, "where": aim.where}

    with topic.advising():
        advisor = advisor_for(results, question.seed, searched, progress)
        cases, machines, needs = advisor.cases(aim.where), [], []
        if is_front:
            picks = advisor.front_picks(aim.metrics, machine, **goal)
        else:
            picks = advisor.picks(machine, metric=metric, count=question.count, **goal)
            needs = advisor.needs(picks[0], metric=metric, **goal) if picks else []
            if machine is None and len(results.machines) > 1:
                machines = advisor.machine_picks(metric=metric, **goal)
        subject = picks[0].machine if picks else machine
        effects, interactions, accuracy, doubts = [], [], None, list[str]()
        by_condition, misses = [], []
        # One revision is what the whole answer is for, and no case of its own.
        if not is_front and (len(cases) > 1 or set(results.conditions) - {"revision"}):
            overall = picks[0].levels if picks else None
            by_condition = advisor.by_condition(subject, overall, metric=metric, **goal)
        if aim.where and not picks:
            misses = advisor.by_condition(subject, None, metric=metric, misses=True, **goal)
        effects_on = subject
        if subject is not None:
            data = advisor.model(metric).data
            if subject not in data.machines.texts:
                effects_on = data.machines.texts[data.most_measured()]
            progress("comparing options", 0, 2)
            effects = advisor.effects(effects_on, metric=metric).options()
            progress("comparing options", 1, 2)
            interactions = advisor.effects(effects_on, metric=metric).pairs()
            accuracy, doubts = _accuracy(advisor, subject, cases, topic)
        if picks:
            doubts += extrapolation(advisor, picks[0], metric)
        if machine is None:
            doubts += lacking_cases(advisor, metric, aim.where)
        return Advice(
            benchmark=results.benchmark,
            metric=metric,
            where=aim.where,
            best=[] if is_front else picks,
            front=picks if is_front else [],
            machines=machines,
            effects_on=effects_on,
            effects=effects,
            interactions=interactions,
            verified=[each for pick in earlier for each in _verifications(advisor, pick, aim)],
            warnings=[*warnings, *doubts, *trial_doubts(results, advisor)],
            space_warnings=space_warnings,
            metrics=aim.metrics,
            maximize=aim.maximize,
            conditions=cases,
            by_condition=[_in_what_varies(pick, cases) for pick in by_condition],
            nearest_misses=[_in_what_varies(pick, cases) for pick in misses],
            needs=needs,
            accuracy=accuracy,
            commands=pick_commands(results, dict(*cases[:1], **picks[0].levels)) if picks else None,
            command_needs=[
                *command_needs(
                    results, given := dict(*cases[:1], **picks[0].levels if picks else {})
                ),
                *(f"{when}: {script}" for when, script in preparations(results, given).items()),
            ],
            carry_over=advisor.carry_over(metric=metric, **goal) if machines else None,
            rests_on=rests_on(advisor, [*picks, *machines, *by_condition], metric),
        )


def rests_on(advisor: Advisor, picks: Sequence[Pick], metric: str) -> list[Grounds]:
    names = (pick.machine for pick in picks if pick.metrics[metric].basis == OTHER_BENCHMARKS)
    found = (advisor.model(metric).grounds(advisor.scope.cases, m) for m in dict.fromkeys(names))
    return list(filter(None, found))


def _borrowed_cases(
    results: Results, machine: str | None, metric: str, any_revision: bool
) -> list[dict[str, str]]:
    """Unless one is named, a machine's answer is for a revision that it has measured."""
    own = results.table[results.table["machine"] == machine]
    if machine is None or (len(own) and not results.conditions):
        return []
    model = CaseModel(
        results.trials, results.space, results.conditions, metric=metric, lab=results.lab
    )
    model.cases(machine)
    found = [dict(case.levels) for case in model.borrowed.cases(machine)]
    if REVISION in results.conditions and len(own) and not any_revision:
        return [case for case in found if case[REVISION] in set(own[REVISION])]
    return found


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
    if not results.definition:
        return False
    every = results.definition.options
    levels = searched.options if isinstance(searched, Space) else searched
    return all(
        set(levels[name]) == set(every[name][-1:] if name == "revision" else every[name])
        for name in results.conditions
    )


def _in_what_varies(pick: ConditionPick, cases: list[dict[str, str]]) -> ConditionPick:
    if len({case.get("revision") for case in cases}) > 1:
        return pick
    return replace(pick, conditions={k: v for k, v in pick.conditions.items() if k != "revision"})


def _accuracy(
    advisor: Advisor, machine: str, cases: list[dict[str, str]], topic: Topic
) -> tuple[ExpectedError | None, list[str]]:
    """Neither the figure nor the model's warnings apply if nothing is left to predict."""
    model = advisor.model(topic.metric.name)
    lent = list(filter(model.is_borrowed, (model.folded.case(machine, each) for each in cases)))
    if not lent and advisor.is_all_measured(machine, metric=topic.metric.name):
        return None, []
    known = model.cases(machine)
    asked = [*(case for case in known if dict(case.levels) in cases), *lent]
    found = worst(map(model.accuracy_of, asked or known))
    error, noise = (None if math.isnan(each) else each for each in (found.error, found.noise))
    expected = ExpectedError(found.machine, error, noise, found.figure, topic.worded(found.fix))
    return expected, list(map(topic.worded, model.doubts(found)))


def _verifications(advisor: Advisor, pick: Pick, aim: Aim) -> Iterator[Verification]:
    given = pick.conditions if isinstance(pick, ConditionPick) else {}
    for name, was in pick.predicted.items():
        now = advisor.value(pick.machine, given | pick.levels, metric=name, where=aim.where)
        measured = now.value if now.measured else None
        yield Verification(
            pick.machine, pick.levels, name, was.value, was.low, was.high, measured, given
        )
