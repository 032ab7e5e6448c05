"""Decision trees as plain arrays, which can be pruned, saved and explained."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from models.platform.dataset import Floats, Indices

Features = NDArray[np.float32]

LEAF = -1
TREES_IN_FOREST = 100
# C5.0's defaults.
_SMALLEST_LEAF = 2
_CONFIDENCE = 0.25
# Keeps a forest quick and its file small, however large the programs are.
_MOST_DRAWS = 2000


@dataclass(frozen=True)
class Tree:
    """Node 0 is the root, and children come after their parent. Low values go left."""

    metric: Indices
    threshold: Floats
    left: Indices
    right: Indices
    shares: Floats

    def steps(self, features: Features) -> Iterator[tuple[Indices, Indices, Indices]]:
        """Level by level: the rows that are still descending, their nodes and their next nodes."""
        rows = np.arange(len(features))
        nodes = np.zeros_like(rows)
        while (inner := self.metric[nodes] != LEAF).any():
            rows, nodes = rows[inner], nodes[inner]
            low = features[rows, self.metric[nodes]] <= self.threshold[nodes]
            children = np.where(low, self.left[nodes], self.right[nodes])
            yield rows, nodes, children
            nodes = children

    def predict(self, features: Features) -> Floats:
        leaves = np.zeros(len(features), dtype=np.intp)
        for rows, _, children in self.steps(features):
            leaves[rows] = children
        return self.shares[leaves]

    def levels(self) -> Iterator[Indices]:
        """The nodes at each depth."""
        nodes = np.zeros(1, dtype=np.intp)
        while len(nodes):
            yield nodes
            inner = nodes[self.metric[nodes] != LEAF]
            nodes = np.concatenate([self.left[inner], self.right[inner]])


def grow_tree(features: Features, labels: Indices, platforms: int, seed: int) -> Tree:
    """An entropy tree over all functions, with the error-based pruning of C4.5 and C5.0."""
    tree, sizes = _grow(features, labels, platforms, np.random.RandomState(seed), None)
    return prune(tree, sizes)


def grow_forest(
    features: Features, labels: Indices, program: Indices, platforms: int, seed: int
) -> list[Tree]:
    """Each tree draws its functions so that every program is equally likely."""
    random = np.random.RandomState(seed)
    chances = 1 / np.bincount(program)[program]
    shape = (TREES_IN_FOREST, min(len(labels), _MOST_DRAWS))
    draws = random.choice(len(labels), shape, p=chances / chances.sum())
    return [_grow(features[rows], labels[rows], platforms, random, "sqrt")[0] for rows in draws]


def _grow(
    features: Features,
    labels: Indices,
    platforms: int,
    random: np.random.RandomState,
    metrics_tried: str | None,
) -> tuple[Tree, Floats]:
    # Imported here because predicting from a saved model does not need it.
    from sklearn import config_context
    from sklearn.tree import DecisionTreeClassifier

    if features.shape[1] == 0:
        features = np.zeros((len(labels), 1), dtype=np.float32)
    grower = DecisionTreeClassifier(
        criterion="entropy",
        min_samples_leaf=_SMALLEST_LEAF,
        max_features=metrics_tried,
        random_state=random,
    )
    with config_context(skip_parameter_validation=True, assume_finite=True):
        grown = grower.fit(features, labels, check_input=False).tree_
    shares = np.zeros((grown.node_count, platforms))
    shares[:, grower.classes_] = grown.value[:, 0]
    metric = np.where(grown.children_left == LEAF, LEAF, grown.feature)
    tree = Tree(metric, grown.threshold, grown.children_left, grown.children_right, shares)
    return tree, grown.weighted_n_node_samples


def prune(tree: Tree, sizes: Floats) -> Tree:
    """Make a leaf of each subtree that a pessimistic estimate of its errors does not justify."""
    from scipy.special import betaincinv

    wrong = np.round(sizes * (1 - tree.shares.max(axis=1)))
    errors = sizes * betaincinv(wrong + 1, sizes - wrong, 1 - _CONFIDENCE)
    metric = tree.metric.copy()
    for node in np.flatnonzero(metric != LEAF)[::-1]:
        below = errors[tree.left[node]] + errors[tree.right[node]]
        if below < errors[node]:
            errors[node] = below
        else:
            metric[node] = LEAF
    cut = Tree(metric, tree.threshold, tree.left, tree.right, tree.shares)
    kept = np.sort(np.concatenate(list(cut.levels())))
    left, right = (
        np.where(metric[kept] == LEAF, LEAF, np.searchsorted(kept, side[kept]))
        for side in (tree.left, tree.right)
    )
    return Tree(metric[kept], tree.threshold[kept], left, right, tree.shares[kept])
