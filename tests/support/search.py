"""Replays the optimize design's own decisions on a made-up machine."""

import random

import pandas as pd

from harness.benchmark.objective import Objective
from harness.designs.optimize import proposer
from harness.designs.search.evidence import SearchEvidence, SearchTrial
from harness.designs.search.goal import Goal
from harness.designs.search.stages import next_state
from harness.designs.search.state import SearchState
from harness.designs.search.wording import describe


class Replay:
    """`measure(levels)` gives a time, a dict of metrics, or None for a failure."""

    def __init__(self, measure, seed=0, is_guided=True):
        self.measure, self.seed, self.is_guided = measure, seed, is_guided
        self.state, self.trials, self.rounds = SearchState(), [], []
        self._generator = random.Random(seed)

    def run(self, space, budget, conditions=(), objective=None):
        goal = Goal(space, conditions, objective or Objective())
        evidence = SearchEvidence(goal, self.trials)
        while not self.state.is_final(evidence, budget):
            self.state = next_state(self.state, evidence, budget, 3, self._proposer(evidence))
            if self.state.stage != "done":
                self.rounds.append(self.state)
                self._measure_round(goal)
            evidence = SearchEvidence(goal, self.trials)
        return describe("m", self.state, evidence)

    def _proposer(self, evidence):
        goal = evidence.goal
        if self.is_guided:
            return proposer(goal, lambda: self._table(goal), "m", self.seed)

        def at_random(count, _):
            untried = [each for each in goal if each not in evidence.tried]
            return self._generator.sample(untried, min(count, len(untried)))

        return at_random

    def _table(self, goal):
        return pd.DataFrame(
            {"machine": "m", **goal.space.named(t.configuration), "status": t.status, **t.metrics}
            for t in self.trials
        )

    def _measure_round(self, goal):
        for configuration, request in self.state.round(goal).items():
            for repeat in range(request.before + 1, request.total + 1):
                found = self.measure(request.levels)
                metrics = found if isinstance(found, dict) else {"time_s": found}
                status = "failed" if found is None else "ok"
                if (
                    is_cut := found
                    and request.cut_after_s
                    and metrics["time_s"] > request.cut_after_s
                ):
                    status, metrics = "timeout", {"time_s": request.cut_after_s}
                self.trials.append(
                    SearchTrial(configuration, repeat, status, metrics, bool(is_cut))
                )
