"""The next round of a search: new choices, then a race, trimming, and a fresh measurement."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

from harness.benchmark.objective import Objective
from harness.designs.search.evidence import SearchEvidence, TriedChoice
from harness.designs.search.goal import Case, Choice
from harness.designs.search.state import Request, SearchState, Stage
from harness.designs.search.trimming import Trimming

Propose = Callable[[int, int], list[Choice]]
"""Untried choices, given how many are wanted and how many may still be tried in all."""

_ROUND = 5
_TRIMMING_SHARE = 0.1
_HEATS = ((8, 2), (4, 3), (2, 3))
"""The most leaders in each heat of the race, and the trials that each gets."""
_CONTENDING = 2.5
_CLEARLY = 1.5
"""Both are in standard errors."""
_LEADERS_KEPT = 3
_FEWEST_FAILURES = 20
_FRESH_REPEATS = (5, 12)
_FRESH_ERROR = 0.015
_CUT_FACTOR = 4
# A shorter stall of the machine could cut a good trial, and cutting would save nothing.
_CUT_MARGIN_S = 0.25


def next_state(
    state: SearchState, evidence: SearchEvidence, budget: int, repeats: int, propose: Propose
) -> SearchState:
    """Call it when the state's round is measured. The new one has a round, or is done."""
    goal = evidence.goal
    allowed = goal.allowance(budget)
    if state.stage == "done" or allowed > state.allowed or not state.holds_for(evidence):
        state = SearchState(leaders=state.leaders)
    baseline = goal.named(goal.baseline)
    state = replace(state, goal=goal.digest, budget=budget, allowed=allowed, baseline=baseline)
    return _Decision(state, evidence, repeats, propose).make()


def is_hopeless(evidence: SearchEvidence, budget: int) -> bool:
    enough = min(max(_FEWEST_FAILURES, budget // 4), evidence.goal.allowance(budget))
    return not evidence.has_values and len(evidence.tried) >= enough


class _Decision:
    def __init__(
        self, state: SearchState, evidence: SearchEvidence, repeats: int, propose: Propose
    ) -> None:
        self._state, self._evidence, self._goal = state, evidence, evidence.goal
        self._repeats, self._propose = repeats, propose
        self._left = state.allowed - len(evidence.tried)
        self._may_cut = replace(self._goal.objective, where=[]) == Objective()
        self._few = min(max(math.ceil((evidence.noise / 0.02) ** 2), 2), 6)
        """The repeats that can tell two choices some percent apart."""

    def make(self) -> SearchState:
        state, evidence = self._state, self._evidence
        chosen = self._goal.recalled(state.pick)
        pick = None if chosen is None else evidence.tried.get(chosen)
        if state.stage == "search" and (requests := self._completions() or self._search()):
            return self._then("search", requests)
        if not evidence.leaders:
            requests = self._new(self._left)
            return self._then("search" if requests else "done", requests, pick=None)
        if not (pick and pick.is_eligible):
            return self._race(state.heat if state.stage == "race" else 0)
        return replace(state, stage="done") if state.stage == "confirm" else self._trim(pick)

    def _completions(self) -> list[Request]:
        """Choices from before an input was added get a trial under it."""
        evidence, cases = self._evidence, self._goal.cases
        working = [each for each in evidence.tried.values() if all(each.values.values())]
        losses = {
            each.choice: {case: evidence.loss(fmean(own)) for case, own in each.values.items()}
            for each in working
        }
        usual = {c: fmean([own[c] for own in losses.values() if c in own] or [0]) for c in cases}
        ranked = sorted(losses, key=lambda x: fmean(v - usual[c] for c, v in losses[x].items()))
        return [
            request
            for choice in ranked[: self._state.allowed]
            for request in self._more(choice, 1, [c for c in cases if c not in losses[choice]])
        ]

    def _search(self) -> list[Request]:
        varied = sum(len(levels) > 1 for levels in self._goal.options.values())
        is_whole = self._state.allowed >= self._goal.size
        kept = 0 if is_whole else min(int(_TRIMMING_SHARE * self._state.allowed), varied - 1)
        requests = self._new(self._left - kept)
        # A lucky trial would lead the search astray, and set the time at which others are cut.
        for each in self._contenders(2) if requests else ():
            requests += self._more(each.choice, int(each.repeats < self._few))
        return requests

    def _new(self, left: int) -> list[Request]:
        goal, tried = self._goal, self._evidence.tried
        count = min(max(_ROUND, len(tried) // 20), left)
        known = [goal.baseline, *map(goal.recalled, self._state.leaders)]
        choices = dict.fromkeys(each for each in known if each is not None and each not in tried)
        # The first times say when to cut the others short.
        if count > len(choices) and (tried or not self._may_cut):
            choices |= dict.fromkeys(x for x in self._propose(count, left) if x not in tried)
        # The baseline is measured even if earlier trials have used up the budget.
        count = max(count, goal.baseline not in tried)
        return [r for choice in list(choices)[:count] for r in self._more(choice, 1, is_new=True)]

    def _contenders(self, most: int) -> list[TriedChoice]:
        leaders, doubt = self._evidence.leaders, self._evidence.doubt
        close = (
            x for x in leaders[1:] if x.loss - leaders[0].loss < _CONTENDING * doubt(x, leaders[0])
        )
        return [*leaders[:1], *close][:most]

    def _race(self, heat: int) -> SearchState:
        evidence = self._evidence
        for most, trials in _HEATS[heat : heat + 1]:
            racers = self._contenders(min(most, max(len(evidence.tried) // 4, 2)))
            if not heat and evidence.noise:
                racers = racers if racers[1:] else evidence.leaders[:2]
            if racers[1:]:
                requests = [r for each in racers for r in self._more(each.choice, trials)]
                return self._then("race", requests, heat=heat + 1, pick=None)
        # One that has not raced leads by luck more often than by merit.
        return self._trim(min(evidence.leaders, key=self._at_worst))

    def _at_worst(self, tried: TriedChoice) -> float:
        return tried.loss + self._evidence.noise / math.sqrt(tried.repeats)

    def _trim(self, pick: TriedChoice) -> SearchState:
        evidence = self._evidence
        better = [
            x for x in evidence.leaders if pick.loss - x.loss > _CLEARLY * evidence.doubt(x, pick)
        ]
        pick = next((each for each in better if each.repeats >= self._few), pick)
        trimming = Trimming(evidence, pick, self._few)
        unsure = [each for each in better if each.loss < pick.loss][:2] + trimming.unsure
        more = {each.choice: self._few - each.repeats for each in unsure}
        if not any(count > 0 for count in more.values()) and self._left > 0:
            more = dict.fromkeys(trimming.next_choices()[: self._left], self._few)
        requests = [r for choice, count in more.items() for r in self._more(choice, count)]
        named = self._goal.named(pick.choice)
        if requests:
            # The pick is measured alongside, since the machine's speed drifts.
            return self._then("trim", requests + self._more(pick.choice, 1), pick=named)
        if requests := self._new(self._left):
            return self._then("trim", requests, pick=named)
        essential = self._goal.named(trimming.essential)
        requests = self._fresh(pick, trimming.essential)
        found = {"pick": named, "essential": essential, "unproven": trimming.unproven()}
        return self._then("confirm", requests, **found)

    def _fresh(self, pick: TriedChoice, essential: Choice) -> list[Request]:
        """How many is fixed before they run, so that no luck decides when to stop."""
        evidence, goal = self._evidence, self._goal
        wanted = math.ceil((evidence.noise / _FRESH_ERROR) ** 2)
        count = max(min(max(wanted, _FRESH_REPEATS[0]), _FRESH_REPEATS[1]), self._repeats)
        requests = self._more(pick.choice, count, goal.every_case)
        if essential not in (pick.choice, goal.baseline):
            requests += self._more(essential, count)
        baseline = evidence.tried.get(goal.baseline)
        if baseline and baseline is not pick and baseline.repeats:
            is_far = baseline.loss - pick.loss > math.log(_CUT_FACTOR)
            requests += self._more(goal.baseline, 3 if is_far else count, goal.every_case)
        return requests

    def _more(
        self, choice: Choice, count: int, cases: Iterable[Case] | None = None, is_new: bool = False
    ) -> list[Request]:
        goal, requests = self._goal, []
        cuts = self._cuts() if is_new and choice != goal.baseline else {}
        for case in goal.cases if cases is None else cases:
            if count > 0 and (configuration := goal.joined(choice, case)) in goal.space:
                before = self._evidence.last_repeat(configuration)
                levels = goal.space.named(configuration)
                requests.append(Request(levels, before, before + count, cuts.get(case)))
        return requests

    def _cuts(self) -> Mapping[Case, float]:
        leaders = self._evidence.leaders
        if not (self._may_cut and leaders):
            return {}
        best = {case: fmean(values) for case, values in leaders[0].values.items()}
        return {case: max(_CUT_FACTOR * s, s + _CUT_MARGIN_S) for case, s in best.items()}

    def _then(self, stage: Stage, requests: Sequence[Request], **changes: Any) -> SearchState:
        leaders = [self._goal.named(x.choice) for x in self._evidence.leaders[:_LEADERS_KEPT]]
        leaders = leaders or self._state.leaders
        return replace(
            self._state, stage=stage, requests=list(requests), leaders=leaders, **changes
        )
