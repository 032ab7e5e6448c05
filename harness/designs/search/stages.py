"""The next round of a search: new choices, then a race, trimming, and a fresh measurement."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np

from harness.benchmark.objective import Objective
from harness.designs.search.goal import Case, Choice
from harness.designs.search.state import Request, SearchState, Stage
from harness.designs.search.tried import TriedChoice, TriedChoices
from harness.designs.search.trimming import CLEARLY, Trimming
from models.compare.leader import FEWEST_REPEATS, losses

Propose = Callable[[int, int], list[Choice]]
"""Untried choices, given how many are wanted and how many may still be tried in all."""

_ROUND = 5
_TRIMMING_SHARE = 0.15
_FEWEST_TRIMMED = 4
_MOST_NEIGHBOURS = 12
_MOST_CONFIRMATIONS = 3
_HEATS = ((8, 2), (4, 3), (2, 3))
"""The most leaders in each heat of the race, and the trials that each gets."""
_CONTENDING = 2.5
"""In standard errors."""
_LEADERS_KEPT = 3
_FEWEST_FAILURES = 20
_FRESH_REPEATS = (5, 12)
_FRESH_ERROR = 0.015
_CUT_FACTOR = 4
# A shorter stall of the machine could cut a good trial, and cutting would save nothing.
_CUT_MARGIN_S = 0.25


def next_state(
    state: SearchState, tried: TriedChoices, budget: int, repeats: int, propose: Propose
) -> SearchState:
    """Call it when the state's round is measured. The new one has a round, or is done."""
    goal = tried.goal
    allowed = goal.allowance(budget)
    if state.stage == "done" or allowed > state.allowed or not state.holds_for(tried):
        state = SearchState(leaders=state.leaders)
    baseline = goal.named(goal.baseline)
    state = replace(state, goal=goal.digest, budget=budget, allowed=allowed, baseline=baseline)
    return _Decision(state, tried, repeats, propose).make()


def is_hopeless(tried: TriedChoices, budget: int) -> bool:
    enough = min(max(_FEWEST_FAILURES, budget // 4), tried.goal.allowance(budget))
    return len(tried) >= enough and not tried.evidence.count[list(tried.choice_of)].any()


class _Decision:
    def __init__(
        self, state: SearchState, tried: TriedChoices, repeats: int, propose: Propose
    ) -> None:
        self._state, self._tried, self._goal = state, tried, tried.goal
        self._repeats, self._propose = repeats, propose
        self._held = self._goal.recalled(state.pick)
        self._leaders = tried.leaders(self._held)
        self._left = state.allowed - len(tried)
        self._may_cut = replace(self._goal.objective, where=[]) == Objective()
        self._few = min(max(math.ceil((tried.noise / 0.02) ** 2), 2), 6)
        """The repeats that can tell two choices some percent apart."""

    def make(self) -> SearchState:
        state = self._state
        pick = None if self._held is None else self._tried.get(self._held)
        if state.stage == "search" and (requests := self._completions() or self._search()):
            return self._then("search", requests)
        if not self._leaders:
            requests = self._new(self._left)
            return self._then("search" if requests else "done", requests, pick=None)
        if not (pick and pick.is_eligible):
            return self._race(state.heat if state.stage == "race" else 0)
        if state.stage != "confirm":
            return self._trim(pick)
        # On a machine that gets ever slower, each new pick would lose to those measured earlier.
        if pick is self._leaders[0] or state.confirmations >= _MOST_CONFIRMATIONS:
            return replace(state, stage="done")
        return self._trim(self._leaders[0])

    def _completions(self) -> list[Request]:
        """Choices from before an input was added get a trial under it."""
        evidence, cases = self._tried.evidence, self._goal.cases
        every = list(self._tried.values())
        working = [x for x in every if evidence.count[list(x.cells.values())].all()]
        if all(len(each.cells) == len(cases) for each in working):
            return []
        cells = np.arange(len(evidence.count))[:, None]
        loss = losses(evidence, cells, self._goal.objective.maximize)[0]
        usual = {
            c: fmean([loss[x.cells[c]] for x in working if c in x.cells] or [0]) for c in cases
        }
        working.sort(key=lambda x: fmean(loss[at] - usual[c] for c, at in x.cells.items()))
        return [
            request
            for each in working[: self._state.allowed]
            for request in self._more(each.choice, 1, [c for c in cases if c not in each.cells])
        ]

    def _search(self) -> list[Request]:
        varied = sum(len(levels) > 1 for levels in self._goal.options.values())
        allowed = self._state.allowed
        kept = max(int(_TRIMMING_SHARE * allowed), min(allowed // 4, _FEWEST_TRIMMED))
        # With one option, every choice is a neighbour of the pick.
        is_needless = allowed >= self._goal.size or varied < 2
        requests = self._new(self._left - (0 if is_needless else min(kept, varied)))
        # A lucky trial would lead the search astray, and set the time at which others are cut.
        for each in self._contenders(2) if requests else ():
            requests += self._more(each.choice, int(each.repeats < self._few))
        return requests

    def _new(self, left: int) -> list[Request]:
        goal, tried = self._goal, self._tried
        count = min(max(_ROUND, len(tried) // 20), left)
        known = [goal.baseline, *map(goal.recalled, self._state.leaders)]
        choices = dict.fromkeys(each for each in known if each is not None and each not in tried)
        # The first times say when to cut the others short.
        if count > len(choices) and (tried or not self._may_cut):
            choices |= dict.fromkeys(x for x in self._propose(count, left) if x not in tried)
        # The baseline is measured even if earlier trials have used up the budget.
        count = max(count, goal.baseline not in tried)
        return [r for choice in list(choices)[:count] for r in self._more(choice, 1, may_cut=True)]

    def _contenders(self, most: int) -> list[TriedChoice]:
        first, others = self._leaders[:1], self._leaders[1:]
        close = (x for x in others if x.loss - first[0].loss < _CONTENDING * x.doubt(first[0]))
        return [*first, *close][:most]

    def _race(self, heat: int) -> SearchState:
        for most, trials in _HEATS[heat : heat + 1]:
            racers = self._contenders(min(most, max(len(self._tried) // 4, 2)))
            if not heat and self._tried.noise:
                racers = racers if racers[1:] else self._leaders[:2]
            if racers[1:]:
                requests = [r for each in racers for r in self._more(each.choice, trials)]
                return self._then("race", requests, heat=heat + 1, pick=None)
        return self._trim(self._leaders[0])

    def _trim(self, pick: TriedChoice) -> SearchState:
        better = [x for x in self._leaders if pick.loss - x.loss > CLEARLY * x.doubt(pick)]
        # The pick that has just given way would otherwise be taken up again.
        if self._state.stage != "confirm":
            pick = next((each for each in better if each.repeats >= self._few), pick)
        trimming = Trimming(self._tried, pick, self._few)
        dropped, changed = trimming.neighbours()
        unsure = [each for each in better if each.loss < pick.loss][:2] + trimming.unsure
        more = {x.choice: self._few - x.repeats for x in unsure if x.repeats < self._few}
        if not more and self._left > 0:
            untried = [each for each in dropped + changed if each not in self._tried]
            # Among many options, those that the pick leaves alone are not worth the budget.
            wanted = untried if len(untried) <= self._left else [x for x in untried if x in dropped]
            # The last of the budget shows what the pick needs, before what it can do without.
            telling = trimming.telling()[: self._left]
            shorter = trimming.next_choices()[: self._left - len(telling)]
            more = dict.fromkeys(shorter or telling, self._few)
            more = more or dict.fromkeys(wanted[: self._left], 1)
        named = self._goal.named(pick.choice)
        if more:
            cut = {choice for choice in changed if choice not in self._tried}
            requests = [r for x, n in more.items() for r in self._more(x, n, may_cut=x in cut)]
            # The pick is measured alongside, since the machine's speed drifts.
            return self._then("trim", requests + self._more(pick.choice, 1), pick=named)
        if requests := self._new(self._left):
            return self._then("trim", requests, pick=named)
        return self._then(
            "confirm",
            self._fresh(pick, trimming.essential, dropped, changed),
            pick=named,
            essential=self._goal.named(trimming.essential),
            confirmations=self._state.confirmations + 1,
        )

    def _fresh(
        self, pick: TriedChoice, essential: Choice, dropped: list[Choice], changed: list[Choice]
    ) -> list[Request]:
        """How many is fixed before they run, so that no luck decides when to stop."""
        tried, goal = self._tried, self._goal
        wanted = math.ceil((tried.noise / _FRESH_ERROR) ** 2)
        count = max(min(max(wanted, _FRESH_REPEATS[0]), _FRESH_REPEATS[1]), self._repeats)
        known = [tried[each] for each in dropped + changed if each in tried]
        # One that was cut short may take any time, unless it is only a step towards the baseline.
        known = [
            each
            for each in known
            if each.is_eligible
            or (each.choice in dropped and not tried.evidence.failed[[*each.cells.values()]].any())
        ]
        counts = {x.choice: max(self._few, FEWEST_REPEATS) for x in known[:_MOST_NEIGHBOURS]}
        counts[essential] = count
        if (baseline := tried.get(goal.baseline)) and baseline.repeats:
            is_far = baseline.loss - pick.loss > math.log(_CUT_FACTOR)
            counts[goal.baseline] = FEWEST_REPEATS if is_far else count
        counts[pick.choice] = count
        cases = dict.fromkeys([pick.choice, goal.baseline], goal.every_case)
        return [r for x, n in reversed(counts.items()) for r in self._more(x, n, cases.get(x))]

    def _more(
        self, choice: Choice, count: int, cases: Iterable[Case] | None = None, may_cut: bool = False
    ) -> list[Request]:
        goal, requests = self._goal, []
        cuts = self._cuts() if may_cut and choice != goal.baseline else {}
        for case in goal.cases if cases is None else cases:
            if count > 0 and (configuration := goal.joined(choice, case)) in goal.space:
                before = self._tried.last_repeat(configuration)
                levels = goal.space.named(configuration)
                requests.append(Request(levels, before, before + count, cuts.get(case)))
        return requests

    def _cuts(self) -> Mapping[Case, float]:
        if not (self._may_cut and self._leaders):
            return {}
        mean = self._tried.evidence.mean
        best = {case: float(mean[cell]) for case, cell in self._leaders[0].cells.items()}
        return {case: max(_CUT_FACTOR * s, s + _CUT_MARGIN_S) for case, s in best.items()}

    def _then(self, stage: Stage, requests: Sequence[Request], **changes: Any) -> SearchState:
        leaders = [self._goal.named(x.choice) for x in self._leaders[:_LEADERS_KEPT]]
        leaders = leaders or self._state.leaders
        return replace(
            self._state, stage=stage, requests=list(requests), leaders=leaders, **changes
        )
