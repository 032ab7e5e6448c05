"""The trials of a line of commits, and the place at which its two ends differ most clearly."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from models.arrays import UNKNOWN, Codes, Flags, Floats
from models.compare.estimates import BETTER, SAME, WORSE, Standard
from models.compare.judgement import Finding, Judgement, judge
from models.compare.pace import FINAL_RISK, risk_of_look
from models.compare.pairs import Sides

Probe = dict[tuple[int, int], int]
"""The trials to interleave next: how many, by place and commit."""

_MANY_PLACES = 12
_MOST_FOLLOWED = 4
_MOST_REPEATS = 32


class Readings(NamedTuple):
    """An entry for each trial. A place is a configuration on a machine."""

    place: Codes
    commit: Codes
    """Its number in the history."""
    run: Codes
    value: Floats
    """NaN for a trial that failed. For a timeout, the time it reached, if that is the metric."""
    is_disturbed: Flags
    is_timeout: Flags

    def only(self, kept: Flags) -> "Readings":
        columns: list[Any] = [column[kept] for column in self]
        return Readings(*columns)

    def along(self, line: Sequence[int]) -> "Readings":
        """With each commit's position in a line, whose numbers rise. Others are `UNKNOWN`."""
        position = np.searchsorted(line, self.commit)
        return self._replace(commit=np.where(np.isin(self.commit, line), position, UNKNOWN))

    def with_timeouts(self, good: int, bad: int, maximize: bool) -> "Readings":
        """Where one end times out, a timeout is a very bad value. Elsewhere it is a failure."""
        value, is_end = self.value.copy(), np.isin(self.commit, (good, bad))
        for place in np.unique(self.place[self.is_timeout]):
            here = self.place == place
            is_cut, is_ok = here & self.is_timeout, here & ~self.is_timeout & ~np.isnan(value)
            if not ((is_cut & is_end).any() and (is_ok & is_end).any()):
                value[is_cut] = np.nan
                continue
            worst = value[is_ok].min() if maximize else value[is_ok].max()
            beyond = worst + (-0.9 if maximize else 9) * (abs(worst) or 1)
            value[is_cut & np.isnan(value)] = beyond
        return self._replace(value=value)

    def between(self, base: int, new: int) -> tuple[Codes, Sides]:
        """The places at which both commits have a value, and those values."""
        own = self.only(np.isin(self.commit, (base, new)) & ~np.isnan(self.value))
        places = np.intersect1d(own.place[own.commit == base], own.place[own.commit == new])
        own = own.only(np.isin(own.place, places))
        pair, is_bound = np.searchsorted(places, own.place), np.zeros(len(own.run), dtype=bool)
        return places, Sides(
            pair, own.commit == new, own.run, own.value, is_bound, own.is_disturbed
        )


class Screening(NamedTuple):
    place: int | None
    """The clearest, or None if the ends ran together nowhere."""
    ends: Finding | None


def screen(
    readings: Readings, factors: Codes, good: int, bad: int, standard: Standard
) -> Probe | Screening:
    """`factors` has a row of codes for each place, with its machine last."""
    places, sides = readings.between(good, bad)
    tried = (set(readings.place[readings.commit == end].tolist()) for end in (good, bad))
    untried = sorted(set(range(len(factors))) - set.intersection(*tried))
    opening = _both_ends(dict.fromkeys(untried, 1 if len(untried) > _MANY_PLACES else 2), good, bad)
    if not len(places):
        return opening or Screening(None, None)
    repeats = np.bincount(sides.cell).reshape(-1, 2).min(axis=1)
    look = max(int(repeats.max()).bit_length() - 1, 1)
    judgement = judge(sides, factors[places], standard, risk_of_look(look, FINAL_RISK), False)
    rows, order = judgement.rows, _clearest_first(judgement, standard)
    if clear := [index for index in order if rows[index].verdict in (WORSE, BETTER)]:
        # A change for the worse comes first. Of equals, a search that has begun goes on.
        inner = readings.place[~np.isin(readings.commit, (good, bad))]
        begun = np.bincount(inner, minlength=len(factors))[places]
        best = max(clear, key=lambda index: (rows[index].verdict == WORSE, begun[index]))
        return Screening(int(places[best]), rows[best])
    if opening:
        return opening
    unclear = [index for index in order if rows[index].verdict != SAME or repeats[index] < 2]
    # Each look doubles the repeats of fewer places.
    followed = unclear[: max(min(math.ceil(len(places) / 3), _MOST_FOLLOWED) >> (look - 1), 1)]
    if not followed or repeats.max() >= _MOST_REPEATS:
        best = (unclear or order)[0]
        return Screening(int(places[best]), rows[best])
    return _both_ends(
        {int(places[each]): max(int(repeats[each]), 3) for each in followed}, good, bad
    )


def _both_ends(counts: dict[int, int], *ends: int) -> Probe:
    return {(place, end): count for place, count in counts.items() for end in ends}


def _clearest_first(judgement: Judgement, standard: Standard) -> list[int]:
    """By the change against the noise of one trial. A change for the better counts half."""
    pairs, noise = judgement.evidence.pairs, judgement.evidence.noise
    deviation = np.sqrt(np.nan_to_num(noise.variance / pairs.dilution, nan=1))
    is_worse = (pairs.change > 0) != standard.maximize
    clarity = abs(pairs.change) / np.maximum(deviation, 1e-3) * np.where(is_worse, 1, 0.5)
    return [int(index) for index in np.argsort(-clarity, kind="stable")]
