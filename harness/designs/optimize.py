"""`design: {optimize: 80}`: a search for the objective's best. search/ makes its decisions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from harness.benchmark.space import Configuration, Space
from harness.designs.base import MODELLING, Design, Situation, Wanted, check_size
from harness.designs.search.goal import Choice, Goal
from harness.errors import InputError, refuse_if_hidden
from harness.store.view import View
from harness.text import counted
from models.errors import ModelError

if TYPE_CHECKING:
    import pandas as pd

    from harness.designs.search.result import Search
    from harness.designs.search.stages import Propose
    from harness.designs.search.state import SearchState
    from harness.designs.search.tried import TriedChoices


@dataclass(frozen=True)
class Optimize(Design):
    budget: int

    def fixed(self, space: Space, repeats: int, seed: int) -> list[Configuration]:
        check_size(min(self.budget, space.size) * repeats)
        return []

    def wanted(self, situation: Situation) -> Wanted:
        # Every command reads the inventory's designs, and most do without numpy.
        refuse_if_hidden("models")
        from harness.designs.search.stages import is_hopeless, next_state
        from harness.designs.search.state import SearchState
        from harness.designs.search.summary import describe
        from harness.designs.search.tried import TriedChoices

        store, definition, machine = situation.store, situation.definition, situation.machine
        goal = Goal(situation.space, definition.conditions, definition.objective)
        state = SearchState.read(store, definition.name, machine)
        try:
            tried = TriedChoices.read(view := View(store, definition, machine), goal)
            is_open = situation.may_decide and not state.is_final(tried, self.budget)
            if is_open and situation.is_measured(machine, _wanted(state, tried)):
                if is_hopeless(tried, self.budget):
                    return _given_up(state, tried, view)
                with MODELLING:
                    propose = proposer(goal, situation.table, machine, situation.seed)
                    state = next_state(state, tried, self.budget, situation.repeats, propose)
                state.write(store, definition.name, machine)
            search = describe(machine, replace(state, budget=self.budget), tried)
        except (InputError, ModelError) as error:
            return Wanted([], problem=str(error))
        wanted = replace(_wanted(state, tried), found=search)
        if state.is_final(tried, self.budget):
            return replace(wanted, outcome=search.summary)
        return replace(wanted, later=search.summary)

    def has_pick(self, found: "Search | None") -> bool:
        return bool(found and found.is_confirmed)


def proposer(goal: Goal, table: Callable[[], "pd.DataFrame"], machine: str, seed: int) -> "Propose":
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


def _wanted(state: "SearchState", tried: "TriedChoices") -> Wanted:
    """All that was tried keeps the trials that it has, and the round adds to them."""
    known = (tried.trials.cells[cell][1] for cell in tried.choice_of)
    repeats = {each: tried.last_repeat(each) for each in known}
    round_ = state.round(tried.goal) if state.holds_for(tried) else {}
    repeats |= {key: max(each.total, repeats.get(key, 0)) for key, each in round_.items()}
    cuts = {key: each.cut_after_s for key, each in round_.items() if each.cut_after_s}
    return Wanted(list(repeats), repeats=repeats, cut_after_s=cuts)


def _given_up(state: "SearchState", tried: "TriedChoices", view: View) -> Wanted:
    from harness.store.trials import read_trials

    metric, count = tried.goal.objective.metric, counted(len(tried), "configuration")
    text = f"gave up after {count}, since none gave a value for {metric}"
    # Failures already set the exit status, and a problem would keep them from being retried.
    if not read_trials(view).is_ok.all():
        return replace(_wanted(state, tried), outcome=text)
    return replace(_wanted(state, tried), problem=f"{text}; use --fresh to measure it")
