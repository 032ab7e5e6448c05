"""Classifiers of single functions, and the vote that makes one answer per program."""

import warnings
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from models.errors import ModelError
from models.platform.dataset import Cleaning, Floats, Functions, Indices
from models.platform.trees import LEAF, Features, Tree, grow_forest, grow_tree

METHODS = ("tree", "forest")
RIVALS = ("svm", "network")
VOTES = ("majority", "calls")

# The cost of a support vector machine grows with the square of its rows.
_MOST_RIVAL_ROWS = 2000


class Classifier(Protocol):
    def shares(self, functions: Functions) -> Floats:
        """A row per function, with its support for each platform."""


@dataclass(frozen=True)
class Trees:
    """One tree, or a forest."""

    cleaning: Cleaning
    trees: list[Tree]

    def shares(self, functions: Functions) -> Floats:
        features = self.cleaning.apply(functions)
        return np.asarray(np.mean([tree.predict(features) for tree in self.trees], axis=0))

    def prominence(self) -> dict[str, float]:
        """How often each metric is tested near a root: a test counts half of the one above it."""
        scores = np.zeros(len(self.cleaning.medians))
        for tree in self.trees:
            for depth, nodes in enumerate(tree.levels()):
                tested = tree.metric[nodes]
                np.add.at(scores, tested[tested != LEAF], 0.5**depth)
        return dict(zip(self.cleaning.medians, scores.tolist(), strict=True))

    def contributions(self, functions: Functions, weights: Floats, platform: int) -> Floats:
        """How far the tests of each metric moved the functions towards the platform."""
        features = self.cleaning.apply(functions)
        moved = np.zeros(features.shape[1])
        for tree in self.trees:
            for rows, nodes, children in tree.steps(features):
                change = tree.shares[children, platform] - tree.shares[nodes, platform]
                np.add.at(moved, tree.metric[nodes], change * weights[rows])
        return np.asarray(moved / weights.sum() / len(self.trees))


@dataclass(frozen=True)
class _Rival:
    cleaning: Cleaning
    estimator: Any
    platforms: int

    def shares(self, functions: Functions) -> Floats:
        chosen = self.estimator.predict(_compressed(self.cleaning.apply(functions)))
        return np.asarray(np.eye(self.platforms)[chosen])


def fit_trees(
    functions: Functions, winners: Indices, platforms: int, method: str, seed: int
) -> Trees:
    """Each function takes its program's fastest platform as its label."""
    if method not in METHODS:
        raise ModelError(f"no method {method}; use {' or '.join(METHODS)}")
    cleaning = Cleaning.learn(functions)
    features, labels = cleaning.apply(functions), winners[functions.program]
    if method == "tree":
        return Trees(cleaning, [grow_tree(features, labels, platforms, seed)])
    return Trees(cleaning, grow_forest(features, labels, functions.program, platforms, seed))


def fit(
    functions: Functions, winners: Indices, platforms: int, method: str, seed: int
) -> Classifier:
    if method not in RIVALS:
        return fit_trees(functions, winners, platforms, method, seed)

    from sklearn.dummy import DummyClassifier
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    cleaning = Cleaning.learn(functions)
    rows = np.random.default_rng(seed).permutation(len(functions.program))[:_MOST_RIVAL_ROWS]
    labels = winners[functions.program[rows]]
    network = MLPClassifier((20,), solver="lbfgs", alpha=1.0, max_iter=100, random_state=seed)
    estimator = make_pipeline(StandardScaler(), SVC() if method == "svm" else network)
    if len(set(labels)) == 1 or not cleaning.medians:
        estimator = DummyClassifier()
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        estimator.fit(_compressed(cleaning.apply(functions)[rows]), labels)
    return _Rival(cleaning, estimator, platforms)


def _compressed(features: Features) -> Floats:
    """Counts span orders of magnitude, which only trees do not mind."""
    return np.asarray(np.log1p(np.abs(features)), dtype=float)


def vote_weights(functions: Functions, vote: str) -> Floats:
    if vote not in VOTES:
        raise ModelError(f"no vote {vote}; use {' or '.join(VOTES)}")
    # A program whose functions are all estimated never to run still needs an answer.
    return np.maximum(functions.calls, 1e-9) if vote == "calls" else np.ones(len(functions.calls))


def count_votes(
    shares: Floats, weights: Floats, program: Indices, programs: int
) -> tuple[Indices, Floats]:
    """Each program's platform and its votes. A tie goes to the platform with the surer voters."""
    votes, support = np.zeros((2, programs, shares.shape[1]))
    np.add.at(votes, (program, shares.argmax(axis=1)), weights)
    np.add.at(support, program, shares * weights[:, None])
    leading = votes == votes.max(axis=1, keepdims=True)
    return np.where(leading, support, -1).argmax(axis=1), votes
