"""Replays searches for the best configuration, beside random search and Optuna's TPE.

    python -m evaluation.tuning DATA [--seeds 24] [--parts tables,new,planted,...] [--cache DIR]

Excess is the best value found over the optimum, less 1. A table's machines, inputs or revisions
take the seeds in turn. Tables are searched through `models.suggest` alone, five picks a round.
"""

import argparse
import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Memory

import models
from evaluation.tuning_peers import (
    OTHERS,
    TUNING,
    problem_for,
    random_search,
    table_problems,
    tpe_search,
)
from harness.benchmark.space import Space
from harness.benchmark.space_frame import configuration_frame
from models.recommend import Advisor
from models.tuning.picks import next_picks
from tests.support.tuning_spaces import PLANTED, additive, search


def suggested(problem, machine, seed, budget, known=()):
    rounds = []
    for _ in range(budget // 5):
        table = pd.concat([*known, *rounds]) if known or rounds else pd.DataFrame()
        picks = models.suggest(table, problem.space, machine, 5, aim="minimize", seed=seed)
        rounds.append(picks.assign(machine=machine, time_s=problem.cost(picks)))
    return pd.concat(rounds)


@cache
def our_trials(data, name, seed, budget):
    machine, problem = problem_for(data, name, seed)
    if name in PLANTED:
        return search(problem, budget, seed)
    return suggested(problem, machine, seed, budget)


def our_search(data, name, seed, budget):
    optimum = problem_for(data, name, seed)[1].optimum
    return our_trials(data, name, seed, budget)["time_s"].to_numpy() / optimum


def excess(runs, after):
    return np.array([np.nanmin(run[:after]) - 1 for run in runs])


def figure(values):
    return f"{np.mean(values):.3f} ± {np.std(values, ddof=1) / np.sqrt(len(values)):.3f}"


class Evaluation:
    def __init__(self, data, seeds, folder):
        self.data, self.seeds = data, range(seeds)
        tpe = Memory(folder, verbose=0).cache(tpe_search, ignore=["data"])
        self.searches = {"ours": our_search, "TPE": tpe, "random": random_search}

    def runs(self, search, name, budget):
        return [self.searches[search](self.data, name, seed, budget) for seed in self.seeds]

    def compared(self, names, budgets):
        shares = {after: [] for after in budgets}
        for name in names:
            runs = {search: self.runs(search, name, max(budgets)) for search in self.searches}
            for after in budgets:
                found = {search: excess(own, after) for search, own in runs.items()}
                shares[after].append(found["ours"].mean() / found["TPE"].mean())
                cells = [f"{search} {figure(values)}" for search, values in found.items()]
                yield f"{name} at {after}: {', '.join(cells)}; {shares[after][-1]:.2f} of TPE's"
        for after, own in shares.items():
            yield f"on average at {after}: {np.mean(own):.2f} of TPE's"

    def tables(self):
        return self.compared(TUNING, (50, 100))

    def others(self):
        return self.compared(OTHERS, (50,))

    def planted(self):
        return self.compared(PLANTED, (50,))

    def new(self):
        """20 configurations on a GPU, after a search of 50 on each other one."""
        for name in TUNING[:2]:
            size = len(table_problems(self.data, name))
            rows = []
            for seed, tpe in zip(self.seeds, excess(self.runs("TPE", name, 100), 50), strict=True):
                machine, problem = problem_for(self.data, name, seed)
                lab = range(seed - seed % size, seed - seed % size + size)
                known = [
                    our_trials(self.data, name, each, 100)[:50] for each in lab if each != seed
                ]
                found = suggested(problem, machine, seed, 20, known)["time_s"].min()
                alone = excess([our_search(self.data, name, seed, 100)], 20)[0]
                rows.append((machine, found / problem.optimum - 1, alone, tpe))
            frame = pd.DataFrame(rows, columns=["GPU", "ours at 20", "alone at 20", "TPE at 50"])
            yield f"{name}: " + ", ".join(f"{c} {figure(frame[c])}" for c in frame.columns[1:])
            yield frame.groupby("GPU").mean().round(3).to_string()

    def failures(self):
        runs = self.runs("ours", "switches", 80)
        found, failed = excess(runs, 80), np.isnan(runs).sum(axis=1)
        yield f"30 switches at 80: excess {figure(found)}, at most {found.max():.3f}"
        yield f"within 5% in {(found <= 0.05).sum()} of {len(found)} runs"
        yield f"failed picks: {failed.mean():.1f} on average, at most {failed.max()}"

    def recommend(self):
        costs = []
        for seed in self.seeds:
            problem = additive(seed)
            rows = configuration_frame(problem.space.sample(200, seed), list(problem.space.options))
            table = rows.assign(machine="m", time_s=problem.cost(rows))
            best = Advisor(table, rows, seed, searched=problem.space).best("m", count=1)
            costs.append(problem.cost(best)[0])
        yield f"from 200 random ones, recommend's pick costs {figure(costs)}; the optimum is 12"
        yield f"it is the optimum in {costs.count(12)} of {len(costs)} runs"

    def speed(self):
        def levels(count):
            return [str(level) for level in range(1, count + 1)]

        spaces = {
            "12 options of 10 levels": additive(0).space,
            "250 switches": Space({f"s{at}": ["off", "on"] for at in range(250)}),
            "6 ranges of 10,000": Space({f"n{at}": levels(10_000) for at in range(6)}),
            "a tight constraint": Space(
                {name: levels(64) for name in "abcd"}, constraints=["a * b * c <= 64"]
            ),
        }
        for name, space in spaces.items():
            for machines in (1, 10):
                rng = np.random.default_rng(0)
                rows = configuration_frame(space.sample(200 * machines, 0), list(space.options))
                rows["time_s"] = np.where(
                    rng.random(len(rows)) < 0.1, np.nan, rng.random(len(rows))
                )
                rows["machine"] = np.arange(len(rows)) % machines
                start = time.process_time()
                next_picks(rows, space, 0)
                took = time.process_time() - start
                yield f"{name} ({space.size:.0e}), 200 on each of {machines}: {took:.2f} CPU s"


PARTS = ["tables", "new", "planted", "failures", "recommend", "others", "speed"]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds tuning/")
    parser.add_argument("--seeds", type=int, default=24)
    parser.add_argument("--parts", default=",".join(PARTS))
    parser.add_argument("--cache", type=Path, help="a folder that keeps TPE's results")
    args = parser.parse_args()
    evaluation = Evaluation(args.data, args.seeds, args.cache)
    for part in args.parts.split(","):
        print(f"\n{part}, {args.seeds} seeds")
        for line in getattr(evaluation, part)():
            print(line, flush=True)


if __name__ == "__main__":
    main()
