"""`design: {optimize: 80}`: a search for the objective's best. search/ makes its decisions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from harness.benchmark.space import Configuration, Space
from harness.designs.base import MODELLING, Design, Situation, Wanted, check_size
from harness.designs.search.evidence import SearchEvidence
from harness.designs.search.goal import Choice, Goal
from harness.designs.search.stages import Propose, is_hopeless, next_state
from harness.designs.search.state import SearchState
from harness.designs.search.stored import read_evidence, read_state, write_state
from harness.designs.search.wording import describe
from harness.errors import InputError
from harness.text import counted
from models.errors import ModelError

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Optimize(Design):
    budget: int

    def fixed(self, space: Space, repeats: int, seed: int) -> list[Configuration]:
        check_size(min(self.budget, space.size) * repeats)
        return []

    def wanted(self, situation: Situation) -> Wanted:
        store, definition, machine = situation.store, situation.definition, situation.machine
        goal = Goal(situation.space, definition.conditions, definition.objective)
        evidence = read_evidence(store, definition, goal, machine)
        state = read_state(store, definition.name, machine)
        try:
            if situation.may_decide and self._is_due(situation, state, evidence):
                if is_hopeless(evidence, self.budget):
                    return _given_up(state, evidence)
                with MODELLING:
                    propose = proposer(goal, situation.table, machine, situation.seed)
                    state = next_state(state, evidence, self.budget, situation.repeats, propose)
                write_state(store, definition.name, machine, state)
            search = describe(machine, replace(state, budget=self.budget), evidence)
        except (InputError, ModelError) as error:
            return Wanted([], problem=str(error))
        wanted = replace(_wanted(state, evidence), search=search)
        if state.is_final(evidence, self.budget):
            return replace(wanted, outcome=search.summary)
        return replace(wanted, later=search.summary)

    def _is_due(self, situation: Situation, state: SearchState, evidence: SearchEvidence) -> bool:
        is_open = not state.is_final(evidence, self.budget)
        return is_open and situation.is_measured(situation.machine, _wanted(state, evidence))


def proposer(goal: Goal, table: Callable[[], "pd.DataFrame"], machine: str, seed: int) -> Propose:
    """`table` gives the trials of every machine, so that each learns from the others."""

    def propose(count: int, remaining: int) -> list[Choice]:
        from models.tuning.picks import next_picks

        objective = goal.objective
        picks = next_picks(
            *(table(), goal, machine, count),
            aim="maximize" if objective.maximize else "minimize",
            metric=objective.metric,
            where=objective.where,
            conditions=goal.counted,
            remaining=remaining,
            seed=seed,
        )
        return list(map(tuple, picks[list(goal.options)].to_numpy().tolist()))

    return propose


def _wanted(state: SearchState, evidence: SearchEvidence) -> Wanted:
    """All that was tried keeps the trials that it has, and the round adds to them."""
    goal = evidence.goal
    tried = (goal.joined(x.choice, case) for x in evidence.tried.values() for case in x.values)
    repeats = {each: evidence.last_repeat(each) for each in tried}
    round_ = state.round(goal) if state.holds_for(evidence) else {}
    repeats |= {key: max(each.total, repeats.get(key, 0)) for key, each in round_.items()}
    cuts = {key: each.cut_after_s for key, each in round_.items() if each.cut_after_s}
    return Wanted(list(repeats), repeats=repeats, cut_after_s=cuts)


def _given_up(state: SearchState, evidence: SearchEvidence) -> Wanted:
    metric, tried = evidence.goal.objective.metric, counted(len(evidence.tried), "configuration")
    text, wanted = (
        f"gave up after {tried}, since none gave a value for {metric}",
        _wanted(state, evidence),
    )
    trials = (trial for own in evidence.by_configuration.values() for trial in own)
    # Failures already set the exit status, and a problem would keep them from being retried.
    if any(trial.status != "ok" for trial in trials):
        return replace(wanted, outcome=text)
    return replace(wanted, problem=f"{text}; use --fresh to measure it")
