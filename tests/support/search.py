"""Replays the optimize design's own decisions on a made-up machine."""

import random
from collections import namedtuple

import numpy as np
import pandas as pd

from harness.benchmark.objective import Objective
from harness.designs.optimize import proposer
from harness.designs.search.goal import Goal
from harness.designs.search.stages import next_state
from harness.designs.search.state import SearchState
from harness.designs.search.summary import describe
from harness.designs.search.tried import TriedChoices
from harness.store.trials import StoredTrials

Trial = namedtuple("Trial", "configuration repeat status metrics is_cut_short run")


class Replay:
    """`measure(levels)` gives a time, a dict of metrics, or None for a failure."""

    def __init__(self, measure, seed=0, is_guided=True):
        self.measure, self.seed, self.is_guided = measure, seed, is_guided
        self.state, self.trials, self.rounds = SearchState(), [], []
        self._generator = random.Random(seed)

    def run(self, space, budget, conditions=(), objective=None):
        goal = Goal(space, conditions, objective or Objective())
        tried = self._tried(goal)
        while not self.state.is_final(tried, budget):
            self.state = next_state(self.state, tried, budget, 3, self._proposer(tried))
            if self.state.stage != "done":
                self.rounds.append(self.state)
                self._measure_round(goal)
            tried = self._tried(goal)
        return describe("m", self.state, tried)

    def _tried(self, goal):
        trials = self.trials
        cells = {each: at for at, each in enumerate({t.configuration: 0 for t in trials})}
        never = np.zeros(len(trials), dtype=bool)
        values = {
            name: np.array([t.metrics.get(name) for t in trials], dtype=float)
            for name in goal.metrics
        }
        stored = StoredTrials(
            specs={"m": {}},
            configurations=list(cells),
            machine=np.zeros(len(cells), dtype=int),
            configuration=np.arange(len(cells)),
            id=np.arange(len(trials)),
            cell=np.array([cells[t.configuration] for t in trials], dtype=int),
            run=np.array([t.run for t in trials], dtype=int),
            is_ok=np.array([t.status == "ok" for t in trials], dtype=bool),
            is_cut_short=np.array([t.is_cut_short for t in trials], dtype=bool),
            is_disturbed=never,
            has_remark=never,
            values=values | {"repeat": np.array([t.repeat for t in trials], dtype=float)},
        )
        return TriedChoices(goal, stored)

    def _proposer(self, tried):
        goal = tried.goal
        if self.is_guided:
            return proposer(goal, lambda: self._table(goal), "m", self.seed)

        def at_random(count, _):
            untried = [each for each in goal if each not in tried]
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
                    Trial(configuration, repeat, status, metrics, bool(is_cut), len(self.rounds))
                )
