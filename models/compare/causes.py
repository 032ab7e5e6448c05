"""Finds the fewest levels that single out the pairs that changed."""

import math
from collections.abc import Callable

import numpy as np

from models.arrays import Codes, Flags, Floats

Rule = frozenset[tuple[int, int]]
"""Factors, each with a level. A factor is an option or the machine. The empty rule holds always."""

_DEEPEST = 4
_BEAM = 3
_MOST_PARTS = 16


def matching(factors: Codes, rule: Rule) -> Flags:
    found = np.ones(len(factors), dtype=bool)
    for factor, level in rule:
        found &= factors[:, factor] == level
    return found


def rivals(factors: Codes, rule: Rule) -> float:
    """Among how many rules this one was chosen. The shorter a rule, the larger its share."""
    counts = [levels for column in factors.T if (levels := len(np.unique(column))) > 1]
    of_length = np.poly(-np.array(counts, dtype=float)) if counts else [1.0]
    return float(of_length[len(rule)] * 2 ** len(rule))


def single_out(
    factors: Codes, rise: Floats, variance: Floats, size_of: Callable[[Flags], float]
) -> list[Rule]:
    """Rules for the pairs in which `rise` is high.

    `size_of` gives the rise of some pairs together, or 0 if that is no real change.
    """
    # A fall elsewhere would make the pairs that stayed look like a rise.
    rise = np.maximum(rise, -2 * np.sqrt(variance))
    weight = 1 / np.maximum(variance, max(float(np.median(variance)), 1e-12))
    left, risen = np.ones(len(rise), dtype=bool), np.zeros(len(rise))
    parts: dict[Rule, float] = {}
    misses = 0
    while left.any() and len(parts) < _MOST_PARTS and misses < 3:
        rule = _best_rule(factors[left], rise[left], weight[left])
        part = left & matching(factors, rule)
        if size := size_of(part):
            parts[rule] = risen[part] = size
        misses += not size
        left &= ~part
    if left.any():
        risen[left] = size_of(left)
    rules = dict.fromkeys(_widened(factors, rule, size, risen) for rule, size in parts.items())
    return [rule for rule in rules if not any(other and other < rule for other in rules)]


def _best_rule(factors: Codes, rise: Floats, weight: Floats) -> Rule:
    """The rule whose pairs stand highest above the rest, at a price for each level in it."""
    total = weight.sum()
    excess = weight * (rise - weight @ rise / total)
    price = 4 + 2 * math.log(max(sum(len(np.unique(column)) for column in factors.T), 1))
    best: tuple[float, Rule] = (0.0, frozenset())
    beam = [best[1]]
    for length in range(1, _DEEPEST + 1):
        scores: dict[Rule, float] = {}
        for rule in beam:
            inside = matching(factors, rule)
            for factor, column in enumerate(factors[inside].T):
                mass, sums = (np.bincount(column, each[inside]) for each in (weight, excess))
                if np.count_nonzero(mass) < 2:
                    continue
                score = np.maximum(sums, 0) ** 2 / np.maximum(mass * (1 - mass / total), 1e-30)
                for level in np.argsort(-score, kind="stable")[:_BEAM]:
                    if score[level] > 0:
                        scores[rule | {(factor, int(level))}] = float(score[level])
        beam = sorted(scores, key=lambda rule: -scores[rule])[:_BEAM]
        # An exact metric has scores so large that rounding would outweigh the price.
        if beam and (score := scores[beam[0]] * 0.999**length - price * length) > best[0]:
            best = score, beam[0]
    return best[1]


def _widened(factors: Codes, rule: Rule, size: float, risen: Floats) -> Rule:
    """Without each level that only keeps out pairs that changed too."""
    while rule:
        inside = matching(factors, rule)
        # The last level stays if its pairs changed clearly more than all others.
        alike = risen >= size * (1 / 3 if len(rule) > 1 else 2 / 3)
        shares = {}
        for item in sorted(rule):
            added = matching(factors, rule - {item}) & ~inside
            shares[item] = alike[added].mean() if added.any() else 1.0
        needless = max(shares, key=shares.__getitem__)
        if shares[needless] < 0.9:
            break
        rule -= {needless}
    return rule
