"""The best of the measured configurations. The search, `show` and `recommend` all name this one."""

import numpy as np
from scipy.special import ndtr

from models.arrays import Codes, Floats
from models.compare.estimates import BETTER, Estimate, Standard
from models.compare.judgement import Finding, finding, judge
from models.compare.pace import FINAL_RISK
from models.compare.pairs import Sides
from models.evidence import Evidence

FEWEST_REPEATS = 3
_CHALLENGERS = 4
_LUCK = 0.025
_ROUNDING = 1e-9


def losses(evidence: Evidence, cells: Codes, maximize: bool) -> tuple[Floats, Floats]:
    """For each row of cells, a number that is lower where it is better, and its standard error.

    `cells` has a column for each case. A loss of 0.01 is about 1%.
    """
    mean, error = evidence.mean[cells], evidence.error[cells]
    if evidence.is_positive:
        mean = np.log(mean)
    else:
        unit = np.nanmedian(abs(evidence.mean)) or np.nanmax(evidence.size)
        mean, error = mean / unit, error * evidence.size[cells] / unit
    # Equal values tie, although their means of more or fewer trials differ in the last digit.
    loss = mean.mean(axis=1).round(12) * (-1 if maximize else 1)
    return loss, np.linalg.norm(error, axis=1) / cells.shape[1]


def ranked(evidence: Evidence, cells: Codes, maximize: bool, held: int | None = None) -> Codes:
    """The positions of these choices: the best first, and then the others by their values.

    The lowest of many values is a lucky one. So the choice that a search has `held` on to stays
    first until it is clearly beaten, and so does one with twice the trials of the lowest.
    """
    loss, error = losses(evidence, cells, maximize)
    repeats = evidence.count[cells].min(axis=1)
    order = np.lexsort([-repeats, loss])
    if len(order) < 2:
        return order
    first = int(order[0])
    if held is not None and not _is_beaten(loss, error, held):
        first = held
    else:
        is_near = loss - loss[first] < 5 * np.hypot(error, error[first])
        is_surer = repeats >= max(2 * repeats[first], FEWEST_REPEATS)
        for at in order[(is_near & is_surer)[order]]:
            is_steadier = repeats[at] >= 2 * repeats[first] and error[at] < error[first]
            if is_steadier and not _is_beaten(loss, error, at):
                first = int(at)
    # Means know nothing of outliers, or of the speed of each run. `compare` has the last word.
    rivals = order[repeats[order] >= FEWEST_REPEATS][: _CHALLENGERS + 1].tolist()
    for at in dict.fromkeys([*rivals, *([] if held is None else [held])]):
        if at != first and _is_unplain(evidence, cells[[first, at]], loss[at] >= loss[first]):
            found = head_to_head(evidence, cells[first], cells[at], maximize, FINAL_RISK / 4)
            first = at if found.verdict == BETTER else first
    return np.append(first, order[order != first])


def head_to_head(
    evidence: Evidence, base: Codes, new: Codes, maximize: bool, risk: float = FINAL_RISK
) -> Finding:
    """What `compare` finds of two choices, each a cell for each case. Any real change counts."""
    standard = Standard(_ROUNDING, maximize)
    if evidence.is_positive and evidence.works[[base, new]].all() and not evidence.noise[0].any():
        # Other cells may show that the metric is exact, which single trials of these cannot.
        change = float(np.log(evidence.mean[new] / evidence.mean[base]).mean())
        return finding(Estimate(change, 0, np.inf, 0, 0, len(base)), standard, risk)
    own = [evidence.of_cell(cell) for cell in (*base, *new)]
    place, at = np.repeat(np.arange(len(own)), list(map(len, own))), np.concatenate(own)
    _, value, run, is_disturbed = evidence.trials.only(at)
    is_bound = np.zeros(len(at), dtype=bool)
    sides = Sides(place % len(base), place >= len(base), run, value, is_bound, is_disturbed)
    factors = np.column_stack([np.arange(len(base)), np.zeros(len(base), dtype=np.intp)])
    return judge(sides, factors, standard, risk, False, evidence.drift[base]).whole


def _is_unplain(evidence: Evidence, cells: Codes, is_behind: bool) -> bool:
    """Whether `compare` may see the second choice ahead where the means do not show it."""
    own, run = [evidence.of_cell(cell) for cell in cells.ravel().tolist()], evidence.trials.run
    at = np.concatenate(own)
    # Runs that each cell has equally often favour none.
    is_even = len({np.sort(run[each]).tobytes() for each in own}) == 1
    if is_behind and is_even and evidence.counts[at].all():
        return False
    return bool(evidence.outlier[at].any() or np.ptp(run[at]))


def _is_beaten(loss: Floats, error: Floats, at: int) -> bool:
    """Whether others are better by more than luck gives among so many (Simes's test)."""
    leads = (loss[at] - loss) / np.fmax(np.hypot(error, error[at]), 1e-12)
    chances = np.sort(ndtr(-leads[(np.arange(len(loss)) != at) & (leads > -3)]))
    return bool((chances * len(chances) <= _LUCK * np.arange(1, len(chances) + 1)).any())
