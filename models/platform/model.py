"""A trained model, which carries its own validation, and its prediction for a new program."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from models.errors import ModelError
from models.platform import metrics
from models.platform.classifiers import Trees, count_votes, fit_trees, vote_weights
from models.platform.dataset import Dataset, Functions
from models.platform.evaluation import PERMUTATIONS, REPEATS, Evaluation, Report, evaluate

_REASONS = 5


@dataclass(frozen=True)
class Validated:
    classifier: Trees
    vote: str
    evaluation: Evaluation

    @property
    def needs_graphs(self) -> bool:
        return self.vote == "calls" or not set(metrics.GRAPH).isdisjoint(self.metrics)

    @property
    def metrics(self) -> list[str]:
        return list(self.classifier.cleaning.medians)


@dataclass(frozen=True)
class PlatformModel:
    """`source_only` answers for a program that gcc cannot compile, with an accuracy of its own."""

    method: str
    platforms: tuple[str, ...]
    programs: int
    usual: Validated
    source_only: Validated | None


@dataclass(frozen=True)
class Reason:
    """`effect` is how far the metric moved the functions' support for the platform, from 0 to 1."""

    metric: str
    effect: float
    program_median: float
    training_median: float


@dataclass(frozen=True)
class Prediction:
    platform: str
    votes: dict[str, float]
    reasons: list[Reason]
    used: Validated


def train(
    data: Dataset,
    method: str = "tree",
    vote: str = "majority",
    repeats: int = REPEATS,
    permutations: int = PERMUTATIONS,
    seed: int = 0,
    jobs: int | None = 1,
    report: Report = lambda done, total: None,
) -> PlatformModel:
    def validated(data: Dataset, vote: str, stage: int) -> Validated:
        def step(done: int, total: int) -> None:
            report(stage * total + done, 2 * total)

        evaluation = evaluate(data, method, vote, repeats, permutations, seed, jobs, step)
        classifier = fit_trees(data.functions, data.winners, len(data.platforms), method, seed)
        return Validated(classifier, vote, evaluation)

    usual = validated(data, vote, 0)
    fallback = validated(data.without(metrics.GRAPH), "majority", 1) if usual.needs_graphs else None
    report(1, 1)
    return PlatformModel(method, data.platforms, len(data.programs), usual, fallback)


def predict(model: PlatformModel, table: pd.DataFrame) -> Prediction:
    """The platform for the one program whose functions are the table's rows."""
    if table.empty:
        raise ModelError("the program has no functions")
    mostly_compiled = "nodes" in table.columns and table["nodes"].notna().mean() >= 0.5
    used = model.usual if mostly_compiled or model.source_only is None else model.source_only
    functions = Functions.from_table(table, used.metrics, np.zeros(len(table), dtype=np.intp))
    weights = vote_weights(functions, used.vote)
    chosen, votes = count_votes(used.classifier.shares(functions), weights, functions.program, 1)
    effects = used.classifier.contributions(functions, weights, int(chosen[0]))
    medians = np.median(used.classifier.cleaning.apply(functions), axis=0)
    reasons = [
        Reason(name, float(effect), float(median), usual)
        for (name, usual), effect, median in zip(
            used.classifier.cleaning.medians.items(), effects, medians, strict=True
        )
        if effect > 1e-9
    ]
    return Prediction(
        platform=model.platforms[chosen[0]],
        votes=dict(zip(model.platforms, (votes[0] / votes.sum()).tolist(), strict=True)),
        reasons=sorted(reasons, key=lambda reason: -reason.effect)[:_REASONS],
        used=used,
    )
