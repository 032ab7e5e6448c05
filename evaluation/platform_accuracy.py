"""How often the platform is chosen rightly, on Pitot's and SPEC's published run times.

    python evaluation/platform_accuracy.py STUDY DATA METRICS [--jobs 1]

DATA holds pitot/runtimes.csv and spec/runtimes.csv. METRICS is what `harness platform metrics`
wrote for the programs of the study. The exit status is 1 if a figure misses its target.
"""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from statistics import fmean

import numpy as np
import pandas as pd

from harness.platforms.tables import read_metrics, read_runtimes
from models.platform import evaluation, metrics
from models.platform.dataset import Dataset, Indices, join, mean_times

HEADLINE = ("hc-12-skylake", "hc-13-znver2")
TARGETS = {"tree": 0.67, "best": 0.75}
SHUFFLES = 100
EXPERIMENTS = {
    ("opteron-256", "pentium4-670"): 1.132,
    ("opteron-2220", "pentium-ee-965"): 1.110,
    ("opteron-2220", "xeon-e5335"): 1.125,
    ("opteron-2220", "xeon-e5335", "pentium-ee-965"): 1.169,
}


@dataclass(frozen=True)
class Study:
    functions: pd.DataFrame
    times: pd.DataFrame
    jobs: int

    def on(self, platforms: tuple[str, ...]) -> Dataset:
        return join(self.functions, self.times, platforms)

    def each_pair(self) -> Iterator[tuple[str, Dataset]]:
        for pair in combinations(sorted(set(self.times["platform"])), 2):
            yield ", ".join(pair), self.on(pair)

    def accuracy(self, data: Dataset, method: str) -> float:
        return evaluation.cross_validate(data, method, jobs=self.jobs)[0]["majority"].accuracy

    def both_methods(self, data: Dataset) -> list[str]:
        """The cells under METHOD_COLUMNS."""
        tree, forest = (evaluation.evaluate(data, m, jobs=self.jobs) for m in ("tree", "forest"))
        speedups = (tree.baseline.speedup, tree.score.speedup, forest.score.speedup)
        return [
            f"{tree.baseline.accuracy:.0%}",
            *(
                f"{each.score.accuracy:.0%}{'*' * each.skill} ({each.p_value:.2f})"
                for each in (tree, forest)
            ),
            " / ".join(f"{speedup:.3f}" for speedup in (*speedups, tree.best_speedup)),
        ]


METHOD_COLUMNS = ("baseline", "tree (p)", "forest (p)", "speedup: baseline / tree / forest / best")


def row(*cells: str | float) -> None:
    texts = (cell if isinstance(cell, str) else f"{cell:.0%}" for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


def header(*names: str) -> None:
    row(*names)
    row(*["---"] * len(names))


def commonest(winners: Indices) -> int:
    return int(np.bincount(winners).argmax())


def headline(study: Study) -> bool:
    data = study.on(HEADLINE)
    variants = evaluation.compare(data, jobs=study.jobs)
    header("method", "vote", "metrics", "accuracy", "speedup")
    for each in variants:
        figures = f"{each.score.accuracy:.1%}", f"{each.score.speedup:.3f}"
        row(each.method, each.vote, each.metrics, *figures)
    reached = {
        each.method: each.score.accuracy
        for each in variants
        if (each.vote, each.metrics) == ("majority", "all")
    }
    return reached["tree"] >= TARGETS["tree"] and reached["forest"] >= TARGETS["best"]


def shuffled(study: Study) -> bool:
    data = study.on(HEADLINE)
    results = [
        evaluation.evaluate(
            replace(data, seconds=np.random.default_rng(seed).permutation(data.seconds)), seed=seed
        )
        for seed in range(SHUFFLES)
    ]
    claims = sum(result.skill for result in results)
    accuracy = fmean(result.score.accuracy for result in results)
    print(f"{claims} of {SHUFFLES} shuffles claim skill; their mean accuracy is {accuracy:.0%}")
    return claims <= evaluation.SIGNIFICANCE * SHUFFLES


def pairs(study: Study) -> bool:
    header("machines", *METHOD_COLUMNS)
    for name, data in study.each_pair():
        row(name, *study.both_methods(data))
    return True


def suite_alone(data: Dataset, suite: Indices) -> float:
    """The accuracy of picking what most training programs of the same suite prefer."""
    random, right = np.random.default_rng(0), []
    for _ in range(evaluation.REPEATS):
        folds = evaluation.split(data.winners, data.group, random)
        for program, winner in enumerate(data.winners):
            training = folds != folds[program]
            alike = training & (suite == suite[program])
            right.append(commonest(data.winners[alike if alike.any() else training]) == winner)
    return fmean(right)


def suites(study: Study) -> bool:
    header("machines", "suite alone", "new suite: baseline", "tree", "forest")
    for name, data in study.each_pair():
        suite = np.unique([each.split("/")[0] for each in data.programs], return_inverse=True)[1]
        guesses = np.array([commonest(data.winners[suite != own]) for own in suite])
        held_out = (
            fmean(
                evaluation.hold_out(data, suite, method, seed).scores["majority"].accuracy
                for seed in range(5)
            )
            for method in ("tree", "forest")
        )
        row(name, suite_alone(data, suite), fmean(guesses == data.winners), *held_out)
    return True


def gains(study: Study) -> bool:
    found = []
    for _, data in study.each_pair():
        found.append(
            {
                f"{method}, {vote} vote": score.accuracy
                for method in ("tree", "forest")
                for vote, score in evaluation.cross_validate(data, method, jobs=study.jobs)[
                    0
                ].items()
            }
        )
    table = pd.DataFrame(found)
    header("method", "mean accuracy", "pairs where it beats the paper's method")
    for name, column in table.items():
        wins = (column > table["tree, majority vote"]).sum()
        row(str(name), f"{column.mean():.1%}", f"{wins} of {len(table)}")
    return True


def spec(study: Study) -> bool:
    header("experiment", "best speedup, all programs", *METHOD_COLUMNS, "tree, no quality")
    met = True
    for number, (platforms, expected) in enumerate(EXPERIMENTS.items(), 1):
        best = evaluation.best_speedup(mean_times(study.times, platforms).to_numpy())
        met &= round(best, 3) == expected
        data = study.on(platforms)
        no_quality = study.accuracy(data.without(metrics.QUALITY), "tree")
        row(str(number), f"{best:.3f}", *study.both_methods(data), no_quality)
    print(f"{len(data.programs)} programs with source, {len(data.functions.program):,} functions")
    return met


def main() -> None:
    studies = {each.__name__: each for each in (headline, shuffled, pairs, suites, gains, spec)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("data", type=Path)
    parser.add_argument("metrics", type=Path)
    parser.add_argument("--jobs", type=int, default=1)
    given = parser.parse_args()
    times = read_runtimes(
        given.data / ("spec" if given.study == "spec" else "pitot") / "runtimes.csv"
    )
    sys.exit(not studies[given.study](Study(read_metrics(given.metrics), times, given.jobs)))


if __name__ == "__main__":
    main()
