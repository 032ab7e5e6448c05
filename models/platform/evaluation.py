"""Cross-validation by program, beside the baseline and a permutation test."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from statistics import fmean, pstdev

import numpy as np
from joblib import Parallel, cpu_count, delayed

from models.errors import ModelError
from models.platform import metrics
from models.platform.classifiers import VOTES, Trees, count_votes, fit, vote_weights
from models.platform.dataset import Dataset, Floats, Indices

REPEATS = 20
PERMUTATIONS = 99
SIGNIFICANCE = 0.05
_ROUNDING = 1e-12
# Besag and Clifford's sequential test: this many lucky shuffles settle that p is not small.
_ENOUGH_LUCKY = 10
# Below this, single trees are grown sooner than worker processes start.
_ROWS_WORTH_WORKERS = 3000

Report = Callable[[int, int], None]


def _silent(done: int, total: int) -> None:
    pass


@dataclass(frozen=True)
class Score:
    """Means over the repeats. `accuracy_sdev` is the spread between them."""

    accuracy: float
    speedup: float
    accuracy_sdev: float = 0.0


@dataclass(frozen=True)
class Evaluation:
    score: Score
    baseline: Score
    baseline_platform: str
    best_speedup: float
    p_value: float
    permutations: int
    ranking: dict[str, float]

    @property
    def skill(self) -> bool:
        beats_baseline = self.score.accuracy > self.baseline.accuracy + _ROUNDING
        return beats_baseline and self.p_value <= SIGNIFICANCE


@dataclass(frozen=True)
class Variant:
    method: str
    vote: str
    metrics: str
    score: Score


@dataclass(frozen=True)
class ValidationRound:
    """One pass over the folds: the score of each vote, and the prominence of each metric."""

    scores: dict[str, Score]
    prominence: Counter[str]


def score(seconds: Floats, choices: Indices) -> Score:
    """Speedup is the sum of the programs' mean times over the sum of the chosen times."""
    chosen = seconds[np.arange(len(seconds)), choices]
    accuracy = (chosen == seconds.min(axis=1)).mean()
    return Score(float(accuracy), float(seconds.mean(axis=1).sum() / chosen.sum()))


def best_speedup(seconds: Floats) -> float:
    return score(seconds, seconds.argmin(axis=1)).speedup


def split(winners: Indices, group: Indices, random: np.random.Generator) -> Indices:
    """Each program's fold, 0 or 1: groups stay whole, and each platform's wins are halved."""
    wins = np.zeros((group.max() + 1, winners.max() + 1), dtype=np.intp)
    np.add.at(wins, (group, winners), 1)
    order = random.permutation(len(wins))
    folds = np.zeros(len(wins), dtype=np.intp)
    surplus = np.zeros_like(wins[0])
    for number in order[np.argsort(-wins[order].sum(axis=1), kind="stable")]:
        folds[number] = (surplus @ wins[number], surplus.sum()) > (0, 0)
        surplus += -wins[number] if folds[number] else wins[number]
    return folds[group]


def shuffle_programs(group: Indices, random: np.random.Generator) -> Indices:
    """A permutation that moves groups as blocks, since versions of a program win together."""
    ranks = random.permutation(group.max() + 1)
    order = np.empty_like(group)
    order[np.argsort(group, kind="stable")] = np.argsort(ranks[group], kind="stable")
    return order


def hold_out(
    data: Dataset, folds: Indices, method: str, seed: int, rank: bool = False
) -> ValidationRound:
    """Predict each fold from the others."""
    functions = data.functions
    shares = np.zeros((len(functions.program), len(data.platforms)))
    prominence: Counter[str] = Counter()
    for fold in np.unique(folds):
        training = functions.of_programs(folds != fold)
        classifier = fit(training, data.winners, len(data.platforms), method, seed)
        tested = functions.of_programs(folds == fold)
        shares[(folds == fold)[functions.program]] = classifier.shares(tested)
        if rank and isinstance(classifier, Trees):
            prominence.update(classifier.prominence())
    choices = {
        vote: count_votes(shares, vote_weights(functions, vote), functions.program, len(folds))[0]
        for vote in VOTES
    }
    scores = {vote: score(data.seconds, chosen) for vote, chosen in choices.items()}
    return ValidationRound(scores, prominence)


def _round(data: Dataset, method: str, shuffled: bool, seed: int, number: int) -> ValidationRound:
    random = np.random.default_rng([seed, shuffled, number])
    if shuffled:
        data = replace(data, seconds=data.seconds[shuffle_programs(data.group, random)])
    folds = split(data.winners, data.group, random)
    return hold_out(data, folds, method, int(random.integers(2**31)), rank=not shuffled)


def _rounds(
    data: Dataset, method: str, shuffled: bool, seed: int, count: int, jobs: int | None
) -> Iterator[ValidationRound]:
    """In batches, so that a caller who stops early wastes little. `jobs` changes no result."""
    jobs = jobs or cpu_count()
    if method == "tree" and len(data.functions.program) < _ROWS_WORTH_WORKERS:
        jobs = 1
    batch = 1 if jobs == 1 else 3 * jobs
    for start in range(0, count, batch):
        numbers = range(start, min(start + batch, count))
        yield from Parallel(jobs)(delayed(_round)(data, method, shuffled, seed, n) for n in numbers)


def cross_validate(
    data: Dataset,
    method: str,
    repeats: int = REPEATS,
    seed: int = 0,
    jobs: int | None = 1,
    report: Report = _silent,
) -> tuple[dict[str, Score], dict[str, float]]:
    """The score of each vote, and the ranking of metrics. One seed gives all methods one split."""
    if data.group.max() == 0:
        raise ModelError("cross-validation needs two programs or more, in different groups")
    if repeats < 1:
        raise ModelError("cross-validation needs at least one repeat")
    rounds = []
    for result in _rounds(data, method, False, seed, repeats, jobs):
        rounds.append(result)
        report(len(rounds), repeats)
    scores = {vote: _mean([result.scores[vote] for result in rounds]) for vote in VOTES}
    prominence = sum((result.prominence for result in rounds), Counter[str]())
    return scores, {name: value / prominence.total() for name, value in prominence.most_common()}


def _mean(scores: list[Score]) -> Score:
    accuracies = [each.accuracy for each in scores]
    speedups = [each.speedup for each in scores]
    return Score(fmean(accuracies), fmean(speedups), pstdev(accuracies))


def evaluate(
    data: Dataset,
    method: str = "tree",
    vote: str = "majority",
    repeats: int = REPEATS,
    permutations: int = PERMUTATIONS,
    seed: int = 0,
    jobs: int | None = 1,
    report: Report = _silent,
) -> Evaluation:
    vote_weights(data.functions, vote)
    steps = repeats + permutations
    scores, ranking = cross_validate(
        data, method, repeats, seed, jobs, lambda done, _: report(done, steps)
    )

    def shuffling(done: int, _: int) -> None:
        report(repeats + done, steps)

    result = judge(data, method, vote, scores[vote], permutations, seed, jobs, shuffling)
    return replace(result, ranking=ranking)


def judge(
    data: Dataset,
    method: str,
    vote: str,
    validated: Score,
    permutations: int = PERMUTATIONS,
    seed: int = 0,
    jobs: int | None = 1,
    report: Report = _silent,
) -> Evaluation:
    """Set a score from `cross_validate` against the baseline and against shuffled run times.

    Each shuffle is validated once, without repeats, which makes the p-value cautious.
    """
    lucky = tried = 0
    for shuffled in _rounds(data, method, True, seed, permutations, jobs):
        lucky += shuffled.scores[vote].accuracy >= validated.accuracy - _ROUNDING
        tried += 1
        if lucky == _ENOUGH_LUCKY:
            break
        report(tried, permutations)
    report(permutations, permutations)
    commonest = int((data.seconds == data.seconds.min(axis=1, keepdims=True)).sum(axis=0).argmax())
    return Evaluation(
        score=validated,
        baseline=score(data.seconds, np.full(len(data.programs), commonest)),
        baseline_platform=data.platforms[commonest],
        best_speedup=best_speedup(data.seconds),
        p_value=lucky / tried if lucky == _ENOUGH_LUCKY else (lucky + 1) / (tried + 1),
        permutations=tried,
        ranking={},
    )


def compare(
    data: Dataset,
    repeats: int = REPEATS,
    seed: int = 0,
    jobs: int | None = 1,
    report: Report = _silent,
) -> list[Variant]:
    """Every classifier and vote, and the trees without quality or graph metrics, on one split."""
    subsets = {"all": (), "no quality": metrics.QUALITY, "no graph": metrics.GRAPH}
    runs = [(method, subset) for method in ("tree", "forest") for subset in subsets]
    runs += [("svm", "all"), ("network", "all")]
    variants = []
    for done, (method, subset) in enumerate(runs, 1):
        scores, _ = cross_validate(data.without(subsets[subset]), method, repeats, seed, jobs)
        votes = VOTES if subset == "all" else VOTES[:1]
        variants += [Variant(method, vote, subset, scores[vote]) for vote in votes]
        report(done, len(runs))
    return variants
