"""Learns rules such as "fails when A is on and B is not 0" from numbered levels.

A rule is up to four clauses that must all hold. Each clause costs the information needed to name
it, so a level that only goes along with the real cause is left out. Rules are found one after
another, each among the rows that the earlier ones do not cover.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.special import betaln

from models.arrays import Codes, Flags, Floats
from models.levels import Levels

# Beta priors of the share that fails. A real cause nearly always breaks, and little else does.
_INSIDE = (1.0, 0.15)
_OUTSIDE = (0.15, 1.5)
_LONGEST = 4
_BEAM = 12
_RIVALS = 60
_MOST_RULES = 12
_MOST_CUTS = 32
# The log odds from which a rule is stated as a cause.
_CONVINCING = 2.0


@dataclass(frozen=True)
class Clause:
    column: int
    holds: Flags  # for each level, and last for an unknown one
    cost: float


@dataclass(frozen=True)
class FoundRule:
    clauses: tuple[Clause, ...]
    log_odds: float  # against failures that have nothing to do with the levels
    failed: float
    tried: float

    def covers(self, codes: Codes) -> Flags:
        return np.asarray(np.all([c.holds[codes[:, c.column]] for c in self.clauses], axis=0))


class RuleList:
    """`failed` is the share of each row's trials that failed."""

    def __init__(self, options: Sequence[Levels], codes: Codes, failed: Floats) -> None:
        self.causes: list[FoundRule] = []
        # For each cause, rules about other options that cover just the same rows.
        self.doubles: list[list[FoundRule]] = []
        # The rivals for each place in the list, each with its weight times its rate of failure.
        self._stages: list[list[tuple[FoundRule, float]]] = []
        self._background = 0.0
        if not failed.any():
            return
        clauses = [
            clause
            for column, option in enumerate(options)
            for clause in _clauses(column, option, codes[:, column], failed, len(options))
        ]
        while failed.any():
            rivals = _best_rules(clauses, codes, failed)
            odds = np.array([0.0, *(rule.log_odds for rule in rivals)])
            weights = np.exp(odds - odds.max())
            weights /= weights.sum()
            pairs = list(zip(rivals, weights[1:], strict=True))
            self._stages.append([(r, w * _rate(r.failed, r.tried)) for r, w in pairs if w > 1e-3])
            if not rivals or odds[1] < _CONVINCING or len(self.causes) == _MOST_RULES:
                left = failed.sum() - sum(weight * rule.failed for rule, weight in pairs)
                self._background = left / (len(failed) + 1)
                break
            self.causes.append(rivals[0])
            self.doubles.append(_doubles(rivals, codes))
            rest = ~rivals[0].covers(codes)
            codes, failed = codes[rest], failed[rest]

    def chance(self, codes: Codes) -> Floats:
        works = np.full(len(codes), 1 - self._background)
        codes = np.asfortranarray(codes)
        holds: dict[int, Flags] = {}
        for stage in self._stages:
            fails = np.zeros(len(codes))
            for rule, share in stage:
                for clause in rule.clauses:
                    if id(clause) not in holds:
                        holds[id(clause)] = clause.holds[codes[:, clause.column]]
                fails += share * reduce(np.logical_and, [holds[id(each)] for each in rule.clauses])
            works *= 1 - fails
        return np.asarray(np.clip(1 - works, 0, 1))


def _doubles(rivals: list[FoundRule], codes: Codes) -> list[FoundRule]:
    best, covered = rivals[0], rivals[0].covers(codes)
    by_options: dict[frozenset[int], FoundRule] = {}
    for rule in rivals:
        is_close = rule.log_odds > best.log_odds - _CONVINCING
        if (
            is_close
            and len(rule.clauses) <= len(best.clauses)
            and (rule.covers(codes) == covered).all()
        ):
            by_options.setdefault(frozenset(clause.column for clause in rule.clauses), rule)
    return list(by_options.values())[1:]


def _rate(failed: float, tried: float) -> float:
    return (failed + _INSIDE[0]) / (tried + sum(_INSIDE))


def _clauses(column: int, option: Levels, codes: Codes, failed: Floats, among: int) -> list[Clause]:
    size = len(option)
    tried = np.bincount(codes, minlength=size)
    seen = np.flatnonzero(tried)
    if len(seen) < 2:
        return []
    levels = np.arange(size + 1)
    failures = np.bincount(codes, failed, size)
    suspects = seen[np.argsort(-failures[seen] / (tried[seen] + 0.5), kind="stable")]
    found = [(levels == level, np.log(size)) for level in suspects[:_MOST_CUTS]]
    if size > 2:
        found += [(levels != level, np.log(size) + 0.3) for level in suspects[-_MOST_CUTS:]]
    if size > 3 and option.numbers is not None:
        cuts = (seen[:-1] + seen[1:]) // 2
        if len(cuts) > _MOST_CUTS:
            # The best cut lies beside a level that fails, and the extreme ones come first.
            at = np.searchsorted(seen, np.flatnonzero(failures))
            at = at[np.linspace(0, len(at) - 1, _MOST_CUTS).astype(int)]
            cuts = np.unique(cuts.take(np.concatenate([at - 1, at]), mode="clip"))
        for cut in cuts:
            cost = np.log(len(cuts)) + 0.1
            found += [(levels <= cut, cost), ((levels > cut) & (levels < size), cost)]
    for count in range(2, min(len(seen) - 1, _MOST_CUTS)):
        cost = -betaln(count + 1, len(seen) - count + 1) - 1
        found.append((np.isin(levels, suspects[:count]), cost))
    cheapest: dict[bytes, Clause] = {}
    for holds, cost in sorted(found, key=lambda each: each[1]):
        cheapest.setdefault(holds[:-1].tobytes(), Clause(column, holds, cost + np.log(among)))
    return list(cheapest.values())


def _best_rules(clauses: list[Clause], codes: Codes, failed: Floats) -> list[FoundRule]:
    """The most probable rules, best first, by a beam search."""
    if not clauses:
        return []
    holds = np.array([each.holds[codes[:, each.column]] for each in clauses], dtype=np.float32)
    costs = np.array([each.cost for each in clauses])
    total, rows = failed.sum(), len(failed)
    unexplained = np.logaddexp(_evidence(total, rows, _OUTSIDE), _evidence(total, rows, (1, 1)))
    found: dict[tuple[int, ...], FoundRule] = {}
    beam: list[tuple[int, ...]] = [()]
    for length in range(1, _LONGEST + 1):
        covers = np.array([holds[list(rule)].prod(axis=0) for rule in beam])
        tried = (covers @ holds.T).astype(float)
        hits = np.minimum((covers * failed.astype(np.float32)) @ holds.T, tried)
        missed = np.clip(total - hits, 0, rows - tried)
        odds = _evidence(hits, tried, _INSIDE) + _evidence(missed, rows - tried, _OUTSIDE)
        odds -= unexplained + costs + np.array([costs[list(rule)].sum() for rule in beam])[:, None]
        # The clauses of a rule can be named in any order.
        odds += np.log(np.arange(1, length + 1)).sum() / 2
        useful = (hits * rows > total * tried) & (tried < covers.sum(axis=1)[:, None])
        longer = []
        for at in np.argsort(np.where(useful, -odds, np.inf), axis=None)[: 2 * _RIVALS]:
            row, last = divmod(int(at), len(clauses))
            rule = tuple(sorted((*beam[row], last)))
            if useful[row, last] and rule not in found:
                figures = (float(each[row, last]) for each in (odds, hits, tried))
                found[rule] = FoundRule(tuple(clauses[each] for each in rule), *figures)
                if hits[row, last] < tried[row, last]:
                    longer.append(rule)
        if not (beam := longer[:_BEAM]):
            break
    return sorted(found.values(), key=lambda rule: -rule.log_odds)[:_RIVALS]


def _evidence(failed: Floats | float, tried: Floats | float, prior: tuple[float, float]) -> Floats:
    return np.asarray(betaln(failed + prior[0], tried - failed + prior[1]) - betaln(*prior))
