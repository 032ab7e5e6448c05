"""The paper's regression tree: indicator columns, grown in full to a depth of ten."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor

from models.arrays import Codes, Floats
from models.levels import Levels

MIN_SAMPLE = 5
_DEPTH = 10
_CELLS_AT_ONCE = 4_000_000
_LEAVE_ONE_OUT_UP_TO = 200
_FOLDS = 10


class Indicators:
    """The N_f columns that a tree sees: one for an option with two levels, else one a level."""

    def __init__(self, options: Sequence[Levels]) -> None:
        self.options = options
        pairs = [
            (position, level)
            for position, option in enumerate(options)
            for level in range(0 if len(option) > 2 else 1, len(option))
        ]
        self.option, self.level = np.array(pairs, dtype=np.intp).reshape(-1, 2).T

    def __len__(self) -> int:
        return len(self.option)

    def matrix(self, codes: Codes) -> NDArray[np.float32]:
        if not len(self):
            return np.zeros((len(codes), 1), dtype=np.float32)
        return np.ascontiguousarray(codes[:, self.option] == self.level, dtype=np.float32)

    def condition(self, column: int, holds: bool) -> str:
        option, level = self.options[self.option[column]], self.level[column]
        if len(option) == 2 and not holds:
            level, holds = 0, True
        return f"{option.name} {'=' if holds else '!='} {option.texts[level] or '(empty)'}"


class RegressionTree:
    def __init__(self, indicators: Indicators, codes: Codes, values: Floats, seed: int) -> None:
        self._indicators = indicators
        self._codes, self._values, self._seed = codes, values, seed
        # scikit-learn takes a variance under 2e-16 for none, which is a lot for tiny values.
        self._scale = 2.0 ** np.floor(
            np.log2(np.abs(values[values != 0]).min(initial=np.abs(values).max() or 1))
        )
        self._tree = _grow(indicators.matrix(codes), values / self._scale, _generator(seed))

    def predict(self, codes: Codes) -> Floats:
        step = _CELLS_AT_ONCE // max(len(self._indicators), 1)
        predicted = np.empty(len(codes))
        for start in range(0, len(codes), step):
            matrix = self._indicators.matrix(codes[start : start + step])
            predicted[start : start + step] = self._tree.tree_.predict(matrix).ravel()
        return predicted * float(self._scale)

    def cross_validated(self) -> Floats:
        """Each training value, as predicted by a tree that did not see it."""
        size, random = len(self._values), _generator(self._seed)
        folds = size if size <= _LEAVE_ONE_OUT_UP_TO else _FOLDS
        fold = random.permutation(size) % folds
        matrix, predicted = self._indicators.matrix(self._codes), np.empty(size)
        for number in range(folds):
            held = fold == number
            tree = _grow(matrix[~held], self._values[~held] / self._scale, random)
            predicted[held] = tree.tree_.predict(matrix[held]).ravel()
        return predicted * float(self._scale)

    def usage(self) -> tuple[Floats, Floats]:
        """For each option, the splits on it and its share of the variance that they remove."""
        split_on, owner = self._tree.tree_.feature, self._indicators.option
        size = len(self._indicators.options)
        splits = np.bincount(owner[split_on[split_on >= 0]], minlength=size)
        shares = np.bincount(owner, self._tree.feature_importances_[: len(owner)], minlength=size)
        return splits.astype(float), shares.astype(float)

    def nodes(self) -> pd.DataFrame:
        """A row per node, each followed by its descendants. The root's parent is -1."""
        tree, rows = self._tree.tree_, []
        waiting = [(0, -1, 0, "all")]
        while waiting:
            node, parent, depth, condition = waiting.pop()
            leaf = bool(tree.children_left[node] < 0)
            value = tree.value[node].item() * self._scale
            rows.append((node, parent, depth, condition, tree.n_node_samples[node], value, leaf))
            if not leaf:
                for children, holds in ((tree.children_left, False), (tree.children_right, True)):
                    text = self._indicators.condition(tree.feature[node], holds)
                    waiting.append((int(children[node]), node, depth + 1, text))
        columns = ["node", "parent", "depth", "condition", "configurations", "value", "leaf"]
        return pd.DataFrame(rows, columns=columns)


def _generator(seed: int) -> np.random.RandomState:
    return np.random.RandomState(np.random.PCG64(seed))


def _grow(
    matrix: NDArray[np.float32], values: Floats, random: np.random.RandomState
) -> DecisionTreeRegressor:
    # Checking the arguments would take several times as long as growing a small tree.
    with config_context(skip_parameter_validation=True):
        tree = DecisionTreeRegressor(max_depth=_DEPTH, random_state=random)
        return tree.fit(matrix, values, check_input=False)
