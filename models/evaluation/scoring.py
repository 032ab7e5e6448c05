"""Trains a method on a split, and measures its errors on the test rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from time import perf_counter

import numpy as np

from models.arrays import UNKNOWN, Codes, Floats
from models.cart.line import MIN_SHARED
from models.cart.model import CartModel
from models.cart.tree import MIN_SAMPLE
from models.errors import ModelError
from models.evaluation.pairs import Panel
from models.evaluation.splits import Split
from models.methods import fit

Predictor = Callable[[Codes], Floats]  # from rows of the target to their predicted values

# A model trained on the target is no fair yardstick if it lacks much of the source's sample.
_NATIVE_SHARE = 0.9


@dataclass(frozen=True)
class SplitScore:
    """Means over the test rows of one split, as fractions."""

    tested: int
    error: float
    squared_error: float
    added_error: float
    picked: int
    fit_s: float


class Scorer:
    """Scores one method within one draw, whose splits share many of their models."""

    def __init__(self, panel: Panel, method: str, seed: int) -> None:
        self._panel, self._data, self._method, self._seed = panel, panel.data, method, seed
        self._tree = lru_cache(maxsize=1024)(self._grow)
        self._alone = lru_cache(maxsize=1024)(self._train_alone)

    def score(self, split: Split) -> SplitScore:
        """Raises ModelError if the split has too little for the method."""
        target = int(self._data.machine[split.test[0]])
        truth = self._data.mean[split.test]
        unit = np.abs(truth) if self._data.is_one_sided else self._data.mean_size(target)
        if self._data.machine[split.sample[0]] == target:
            predict, fit_s = self._alone(split.sample.tobytes())
            picked = 0
        elif self._method == "cart":
            predict, fit_s, picked = self._train_cart(split)
        else:
            predict, fit_s = self._train(np.append(split.sample, split.picks))
            picked = len(split.picks)
        errors = np.abs(predict(split.test) - truth) / unit

        added = np.nan
        native = self._panel.on(target, split.sample)
        native = native[native != UNKNOWN]
        if len(native) >= max(_NATIVE_SHARE * len(split.sample), MIN_SAMPLE):
            native_errors = np.abs(self._alone(native.tobytes())[0](split.test) - truth) / unit
            added = float(np.abs(errors - native_errors).mean())
        size = len(errors)
        return SplitScore(
            size, float(errors.mean()), float(errors @ errors) / size, added, picked, fit_s
        )

    def _train_alone(self, key: bytes) -> tuple[Predictor, float]:
        rows = np.frombuffer(key, dtype=np.intp)
        if self._method != "cart":
            return self._train(rows)
        model, fit_s = self._tree(key)
        return lambda test: model.values(self._data.codes[test], model.source), fit_s

    def _grow(self, key: bytes) -> tuple[CartModel, float]:
        rows = np.frombuffer(key, dtype=np.intp)
        if len(rows) < MIN_SAMPLE:
            raise ModelError(f"a tree needs {MIN_SAMPLE} configurations on the source")
        data, start = self._data.only(rows), perf_counter()
        return CartModel(data, int(data.machine[0]), self._seed), perf_counter() - start

    def _train_cart(self, split: Split) -> tuple[Predictor, float, int]:
        tree, tree_s = self._tree(split.sample.tobytes())
        start, data, picks = perf_counter(), self._data, np.sort(split.picks)
        ours = self._panel.on(int(data.machine[split.sample[0]]), picks)
        is_shared = split.sample.take(np.searchsorted(split.sample, ours), mode="clip") == ours
        if (shared := int(is_shared.sum())) < MIN_SHARED:
            raise ModelError(f"a line needs {MIN_SHARED} training configurations on both machines")
        line = tree.line_through(data.mean[ours[is_shared]], data.mean[picks[is_shared]])
        fit_s = tree_s + perf_counter() - start
        return lambda test: line(tree.values(data.codes[test], tree.source)), fit_s, shared

    def _train(self, rows: Codes) -> tuple[Predictor, float]:
        """Fit through the public interface, on the trials behind these rows and no others."""
        data, names = self._data, self._panel.names
        trials = np.flatnonzero(np.isin(data.trial_row, rows))
        table = data.decode(data.codes[data.trial_row[trials]])
        table["machine"] = np.array(names, dtype=object)[data.machine[data.trial_row[trials]]]
        table[data.metric] = data.trial_value[trials]
        # The space is what the machines have measured: levels, which say nothing of the values.
        known = np.flatnonzero(np.isin(data.machine, data.machine[rows]))
        first = np.unique(self._panel.configuration[known], return_index=True)[1]
        space, start = data.decode(data.codes[known[first]]), perf_counter()
        model = fit(table, space, self._method, metric=data.metric, seed=self._seed)

        def predict(test: Codes) -> Floats:
            predicted = model.predict(data.decode(data.codes[test]), names[data.machine[test[0]]])
            return predicted["predicted"].to_numpy(dtype=float)

        # A model may put off a machine's share of the work until that machine is asked for.
        predict(rows[-1:])
        return predict, perf_counter() - start
