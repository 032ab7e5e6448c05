"""Comparisons on one machine: measured where both sides are, and from the model elsewhere."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.special import chdtri, ndtri, stdtrit

from models.arrays import UNKNOWN, Codes, Floats
from models.joint.response import Response

NEGLIGIBLE = 1e-3
"""In logarithms: a smaller difference is not worth telling."""
_FIRST_PREDICTED, _MOST_PREDICTED = 96, 1024
_MOST_COVARIED, _TOGETHER = 80, 4


class MatchedMean:
    """The mean, over sets of configurations, of a signed sum of each set's logarithms.

    A set is a pair for an effect, and four for an interaction. `sets` has the shape (sets, members,
    options), in a random order. Unless `is_whole`, they are a sample of all that there are.
    """

    def __init__(
        self,
        response: Response,
        sets: Codes,
        signs: Floats,
        is_whole: bool,
        predicted: int = _FIRST_PREDICTED,
    ) -> None:
        """`predicted` is how many configurations the model is asked for."""
        self._response, self._signs = response, signs
        found = response.find(sets)
        is_measured = (found != UNKNOWN).all(axis=1)
        self._rows, self._left = found[is_measured], int((~is_measured).sum())
        self._rest = sets[
            np.flatnonzero(~is_measured)[: max(_MOST_PREDICTED, predicted) // len(signs)]
        ]
        self._known = sets[np.flatnonzero(is_measured)[: _MOST_COVARIED // len(signs) // 2]]
        self.differences = response.known[self._rows] @ signs
        """Of the measured sets."""
        self.measured = len(self._rows)
        self.measured_share = self.measured / len(sets)
        self._population = self._left if is_whole else np.inf
        self._doubt: tuple[float, float, float] | None = None if self._left else (0, 0, 0)
        self._ask(predicted)

    @property
    def contexts(self) -> Codes:
        """The first configuration of each measured set."""
        return np.asarray(self._response.codes[self._rows[:, 0]])

    @property
    def basis(self) -> str:
        if not self.measured:
            return "predicted"
        return "mixed" if len(self._rest) else "measured"

    @property
    def value(self) -> float:
        measured = self.differences.sum() / max(self.measured, 1)
        guessed = self._guesses.sum() / max(len(self._guesses), 1)
        return float(self.measured_share * measured + (1 - self.measured_share) * guessed)

    def refine(self) -> None:
        """Predict more of the sets, if leaving them out is much of the doubt."""
        if self._sampling > max(NEGLIGIBLE**2 / 4, self._modelled[0] / 2):
            self._ask(_MOST_PREDICTED)

    def margin(self, confidence: float = 0.9, rivals: float = 1) -> float:
        """Half an interval's width. It may be the largest of `rivals` such contrasts."""
        tail = (1 + confidence) / 2
        noise, freedom = self._noise
        by_noise = stdtrit(freedom, (1 + confidence ** (1 / rivals)) / 2)
        square = by_noise**2 * noise
        if len(self._rest):
            own, shared, reach = self._modelled
            freedom = max(2 * len(self._response.known) - 6, 3)
            by_model = reach * stdtrit(freedom, tail) / stdtrit(freedom, 0.95)
            square += by_model**2 * own + ndtri(tail) ** 2 * self._sampling
            square += 2 * by_noise * by_model * np.clip(shared, 0, np.sqrt(noise * own))
        return float(np.sqrt(square))

    def _ask(self, configurations: int) -> None:
        self._asked = self._rest[: configurations // len(self._signs)]
        self._response.expect(self._asked)
        vars(self).pop("_guesses", None)

    @cached_property
    def _guesses(self) -> Floats:
        return np.asarray(self._response.predict(self._asked) @ self._signs)

    @property
    def _sampling(self) -> float:
        count = len(self._guesses)
        if count < 2:
            return 0.0
        variance = self._guesses.var(ddof=1) * (1 / count - 1 / self._population)
        return float((1 - self.measured_share) ** 2 * variance)

    @cached_property
    def _noise(self) -> tuple[float, float]:
        """The variance that the measured sets bring, and its degrees of freedom."""
        count, response = self.measured, self._response
        if not count:
            return 0.0, 1.0
        variances, freedoms = (each[self._rows] for each in response.noise)
        variance = variances.sum() / count**2
        if response.has_repeats:
            freedom = min(freedoms.sum(), (response.count - 1).sum())
        else:
            freedom = freedoms.max()
            if count > 1:
                # However noisy the model takes a trial to be, sets that agree prove it less so.
                squares = count * self.differences.var()
                variance = min(variance, squares / chdtri(count - 1, 0.9) / count)
        return float(self.measured_share**2 * variance), float(freedom)

    @property
    def _modelled(self) -> tuple[float, float, float]:
        """The variance that the predicted sets bring, its covariance with the noise, and its reach.

        The model learnt from the measured sets, so it repeats a part of their noise.
        """
        self.prepare([self])
        assert self._doubt is not None
        return self._doubt

    @staticmethod
    def prepare(means: Sequence["MatchedMean"]) -> None:
        """Works out the doubt of several of one response at once, which is quicker."""
        waiting = [each for each in means if each._doubt is None]
        for start in range(0, len(waiting), _TOGETHER):
            batch = waiting[start : start + _TOGETHER]
            parts = [np.concatenate(each._covaried) for each in batch]
            covariance, reach = batch[0]._response.doubt(np.concatenate(parts))
            ends = np.cumsum([len(part) for part in parts])
            for each, part, end in zip(batch, parts, ends, strict=True):
                own = slice(end - len(part), end)
                each._doubt = *each._variances(covariance[own, own]), reach

    @property
    def _covaried(self) -> Codes:
        return np.concatenate([self._rest[: _MOST_COVARIED // len(self._signs)], self._known])

    def _variances(self, covariance: Floats) -> tuple[float, float]:
        sets, members = len(covariance) // len(self._signs), len(self._signs)
        shape = sets, members, sets, members
        between = np.einsum("aibj,i,j->ab", covariance.reshape(shape), self._signs, self._signs)
        count, share = sets - len(self._known), self.measured_share
        own = between[:count, :count].mean()
        if count > 1:
            # What each set has to itself averages out further over the sets that are left out.
            alone = (between.diagonal()[:count].mean() - own) / (count - 1)
            own = max(own - alone * (1 - count / self._population), own / 8)
        shared = between[:count, count:].mean() if self.measured else 0
        return (1 - share) ** 2 * max(float(own), 0), share * (1 - share) * float(shared)
