"""How often the platform is chosen rightly, on Pitot's and SPEC's published run times.

    python -m evaluation.platform_accuracy STUDY DATA METRICS [--method M] [--permutations 99]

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

from harness.platform.tables import read_metrics, read_runtimes
from models.platform import evaluation, metrics
from models.platform.classifiers import METHODS, VOTES
from models.platform.dataset import Dataset, Indices, join, mean_times
from models.platform.evaluation import Score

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
    methods: list[str]
    permutations: int
    jobs: int

    def on(self, platforms: tuple[str, ...]) -> Dataset:
        return join(self.functions, self.times, platforms)

    def each_pair(self) -> Iterator[tuple[str, Dataset]]:
        for pair in combinations(sorted(set(self.times["platform"])), 2):
            yield ", ".join(pair), self.on(pair)

    def scores(self, data: Dataset, method: str) -> dict[str, Score]:
        return evaluation.cross_validate(data, method, jobs=self.jobs)[0]

    def print_method(self, name: str, data: Dataset, method: str) -> dict[str, Score]:
        """A row under METHOD_COLUMNS. Gives the score of each vote."""
        scores = self.scores(data, method)
        result = evaluation.judge(
            data, method, "majority", scores["majority"], self.permutations, jobs=self.jobs
        )
        speedups = (result.baseline.speedup, result.score.speedup, result.best_speedup)
        row(
            name,
            result.baseline.accuracy,
            result.score.accuracy,
            f"{result.p_value:.2f}",
            "yes" if result.skill else "no",
            scores["calls"].accuracy,
            " / ".join(f"{speedup:.3f}" for speedup in speedups),
        )
        return scores


METHOD_COLUMNS = (
    *("baseline", "accuracy", "p", "skill"),
    *("with `--vote calls`", "speedup: baseline / method / best"),
)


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
    for method in study.methods:
        header(f"machines, by {method}", *METHOD_COLUMNS)
        found = [study.print_method(name, data, method) for name, data in study.each_pair()]
        for vote in VOTES:
            print(f"mean, {vote} vote: {fmean(scores[vote].accuracy for scores in found):.1%}")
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


def spec(study: Study) -> bool:
    met = True
    for number, (platforms, expected) in enumerate(EXPERIMENTS.items(), 1):
        best = evaluation.best_speedup(mean_times(study.times, platforms).to_numpy())
        met &= round(best, 3) == expected
        print(f"experiment {number}: the best speedup over all programs is {best:.3f}")
    sets = {str(number): study.on(each) for number, each in enumerate(EXPERIMENTS, 1)}
    sample = sets["1"]
    print(f"{len(sample.programs)} programs, {len(sample.functions.program):,} functions")
    for method in study.methods:
        header(f"experiment, by {method}", *METHOD_COLUMNS)
        for name, data in sets.items():
            study.print_method(name, data, method)
    return met


def quality(study: Study) -> bool:
    header("experiment", *(f"{method}, no quality metrics" for method in study.methods))
    for number, platforms in enumerate(EXPERIMENTS, 1):
        data = study.on(platforms).without(metrics.QUALITY)
        row(str(number), *(study.scores(data, m)["majority"].accuracy for m in study.methods))
    return True


def main() -> None:
    studies = {each.__name__: each for each in (headline, shuffled, pairs, suites, spec, quality)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("data", type=Path)
    parser.add_argument("metrics", type=Path)
    parser.add_argument("--method", choices=METHODS, help="for pairs, spec and quality")
    parser.add_argument("--permutations", type=int, default=evaluation.PERMUTATIONS)
    parser.add_argument("--jobs", type=int, default=1)
    given = parser.parse_args()
    folder = "spec" if given.study in ("spec", "quality") else "pitot"
    times = read_runtimes(given.data / folder / "runtimes.csv")
    methods = [given.method] if given.method else list(METHODS)
    study = Study(read_metrics(given.metrics), times, methods, given.permutations, given.jobs)
    sys.exit(not studies[given.study](study))


if __name__ == "__main__":
    main()
