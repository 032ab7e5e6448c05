"""The verdicts of one comparison: on the whole, on each pair and on each cause."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import betaln, stdtrit

from models.arrays import Codes, Flags, Floats
from models.compare.causes import Rule, matching, rivals, single_out
from models.compare.estimates import (
    BETTER,
    LONE_FREEDOM,
    SAME,
    UNCLEAR,
    WORSE,
    Estimate,
    PairEvidence,
    Standard,
    chance_of,
)
from models.compare.gate import is_far, may_double
from models.compare.noise import estimate_noise
from models.compare.pace import FINAL_RISK
from models.compare.pairs import Sides, pair_up
from models.evidence import is_working

_WHOLE, _ROWS, _CAUSES = 0.375, 0.3125, 0.3125
"""How the risk of a false `worse` is shared out."""


class Finding(NamedTuple):
    ratio: float | None
    low: float | None
    high: float | None
    verdict: str
    more_trials: int = 0


@dataclass(frozen=True)
class Judgement:
    whole: Finding
    rows: list[Finding]
    causes: list[tuple[Rule, Finding, int]]
    """With the number of its pairs. The strongest is first."""
    evidence: PairEvidence
    is_any_worse: bool
    """Whether something measured is really worse, even if by less than the threshold."""
    suspects: Flags
    """The pairs that look far worse, with too few trials to be sure. No gate passes them."""


def judge(
    sides: Sides,
    factors: Codes,
    standard: Standard,
    risk: float = FINAL_RISK,
    causes: bool = True,
    drift: Floats | None = None,
) -> Judgement:
    """`factors` has a row of codes for each pair: its level of each option, and last its machine.

    Each pair needs a trial on both sides, and a value on at least one. `drift` is that of each
    pair's machine, where there are more trials to tell it than these.
    """
    pairs, machine = pair_up(sides, standard.maximize), factors[:, -1]
    noise = estimate_noise(sides, pairs, factors, drift, standard.is_exact)
    evidence = PairEvidence(pairs, noise, machine)
    poolable, is_alone = evidence.poolable, len(factors) == 1
    found, backed = [], np.zeros(len(factors))
    whole, is_any_worse = Finding(None, None, None, UNCLEAR), False
    if poolable.any():
        estimate, share = evidence.pooled(poolable), risk * (1 if is_alone else _WHOLE)
        whole = finding(estimate, standard, share)
        is_any_worse = estimate.chance <= share and standard.direction(estimate.change) == WORSE
    if causes and poolable.any():
        found = list(_causes(evidence, factors, standard, risk * _CAUSES, whole))
    for rule, cause, count in found:
        backed[matching(factors, rule)] += np.sign(_strength(cause)) * (count > 2)
    rows = _rows(evidence, standard, risk * (1 if is_alone else _ROWS), backed)
    rows = _with_failures(rows, pairs.count, pairs.failed, risk * _ROWS / 10)

    verdicts = np.array([row.verdict for row in rows])
    is_apart = ~poolable | np.array([row.ratio is None for row in rows])
    for verdict in (WORSE, BETTER) if causes else ():
        found += _causes_without_ratio(factors, is_apart & (verdicts == verdict), verdict)
    whole = rows[0] if is_alone else _with_those_apart(whole, set(verdicts[is_apart]))
    if whole.verdict != WORSE and not is_alone:
        whole = _with_spikes(evidence, standard, risk * _ROWS / 10) or whole
    found.sort(key=lambda each: (-abs(_strength(each[1])), each[1].verdict != WORSE))
    is_any_worse |= any(each.verdict == WORSE for each in (*rows, *(cause[1] for cause in found)))
    return Judgement(
        whole, rows, found, evidence, is_any_worse, _suspects(evidence, rows, standard)
    )


def _suspects(evidence: PairEvidence, rows: list[Finding], standard: Standard) -> Flags:
    pairs, noise = evidence.pairs, evidence.noise
    errors = np.sqrt(noise.variance + noise.drift**2).tolist()
    is_far_off = [
        is_far(abs(change), error)
        if standard.direction(change) == WORSE and standard.is_beyond(change)
        else may_double(standard.worse_way * change, error)
        for change, error in zip(pairs.change.tolist(), errors, strict=True)
    ]
    works = is_working(pairs.count + pairs.outliers, pairs.failed)
    is_failing = ~works[:, 1] & (works[:, 0] | (pairs.count[:, 1] == 0))
    is_open = np.array([row.verdict == UNCLEAR for row in rows])
    return np.asarray(is_open & (is_failing | pairs.is_bound[:, 1] | is_far_off))


def finding(estimate: Estimate, standard: Standard, risk: float) -> Finding:
    return _finding(estimate, estimate.margin, estimate.chance <= risk, standard, risk)


def _finding(
    estimate: Estimate, margin: float, is_real: bool, standard: Standard, risk: float
) -> Finding:
    change = estimate.change
    verdict = standard.verdict(change, margin, is_real)
    low, high = (math.exp(change + way * margin) if margin < 100 else None for way in (-1, 1))
    more = standard.more_trials(estimate, risk) if verdict == UNCLEAR else 0
    return Finding(math.exp(change), low, high, verdict, more)


def _strength(cause: Finding) -> float:
    return math.log(cause.ratio) if cause.ratio else math.inf


def _rows(evidence: PairEvidence, standard: Standard, risk: float, backed: Floats) -> list[Finding]:
    """`backed` is the direction in which a cause moved a pair, which shows it to be no outlier."""
    pairs, noise = evidence.pairs, evidence.noise
    error = np.sqrt(noise.variance + noise.drift**2)
    with np.errstate(divide="ignore", invalid="ignore"):
        freedom = noise.freedom * np.nan_to_num(error**2 / noise.variance, nan=1, posinf=1e3) ** 2
    is_doubted = evidence.is_lone & (backed * pairs.change <= 0)
    tails = np.where(is_doubted, np.minimum(freedom, LONE_FREEDOM), freedom)
    chance = chance_of(pairs.change, error, tails)
    is_real = np.zeros(len(chance), dtype=bool)
    for is_so in (pairs.change > 0, pairs.change < 0):
        is_real |= _holm(np.where(is_so, chance, 1), risk)
    is_real &= ~(is_doubted & _is_mirrored(pairs.change, is_doubted))
    margin = stdtrit(np.clip(freedom, 1, 1e6), 0.95) * error
    rows = []
    for index, (base, new) in enumerate(pairs.mean.tolist()):
        parts = (float(each[index]) for each in (pairs.change, error, freedom, noise.drift))
        change, own_error, own_freedom, drift = parts
        estimate = Estimate(change, own_error, own_freedom, drift, int(pairs.count[index].sum()), 1)
        row = _finding(estimate, margin[index], is_real[index], standard, risk / len(chance))
        if base == new == 0:
            row = Finding(1.0, 1.0, 1.0, SAME)
        elif not pairs.has_ratio[index]:
            row = row._replace(ratio=new / base if base and new == new else None)
            row = row._replace(low=None, high=None)
        rows.append(_bounded(row, change, *pairs.is_bound[index]))
    return rows


def _holm(chance: Floats, risk: float) -> Flags:
    order = np.argsort(chance)
    passed = np.logical_and.accumulate(chance[order] <= risk / np.arange(len(chance), 0, -1))
    return np.asarray(passed[np.argsort(order)])


def _is_mirrored(change: Floats, is_lone: Flags) -> Flags:
    """Whether a single trial strays a third as far the other way, as outliers would."""
    known = change[is_lone & ~np.isnan(change)]
    opposite = np.where(change > 0, -known.min(initial=0), known.max(initial=0))
    return np.asarray(opposite > abs(change) / 3)


def _bounded(row: Finding, change: float, is_base_cut: bool, is_new_cut: bool) -> Finding:
    """A side that was cut short is slower than it seems, by any amount."""
    if not (is_base_cut or is_new_cut):
        return row
    row = row._replace(low=None if is_base_cut else row.low, high=None if is_new_cut else row.high)
    if row.verdict in (WORSE, BETTER) and not (is_base_cut if change > 0 else is_new_cut):
        return row
    return row._replace(verdict=UNCLEAR, more_trials=max(row.more_trials, 6))


def _with_failures(rows: list[Finding], ok: Floats, failed: Floats, risk: float) -> list[Finding]:
    """A side that only fails has lost, and so has one that fails far more often.

    Pairs with too few trials to show that alone may show it together.
    """
    rate, works, undecided = failed / (ok + failed), is_working(ok, failed), []
    for index in np.flatnonzero(failed.any(axis=1)):
        good, bad, loser = ok[index], failed[index], int(rate[index].argmax())
        is_new_fault = not good[loser] and works[index, 1 - loser]
        if is_new_fault or chance_of_failures(good[None], bad[None], loser) <= risk / len(rows):
            rows[index] = Finding(None, None, None, WORSE if loser else BETTER)
            continue
        undecided.append(index)
        if not good[loser]:
            rows[index] = Finding(None, None, None, UNCLEAR, 10)
        elif (
            loser
            and (not bad[0] or works[index, 0] > works[index, 1])
            and rows[index].verdict in (SAME, BETTER)
        ):
            rows[index] = rows[index]._replace(verdict=UNCLEAR, more_trials=int(2 * good.sum()))
    if chance_of_failures(ok[undecided], failed[undecided], 1) <= risk:
        for index in undecided:
            if rate[index, 1] > rate[index, 0]:
                rows[index] = Finding(None, None, None, WORSE)
    return rows


def _with_spikes(evidence: PairEvidence, standard: Standard, risk: float) -> Finding | None:
    """The new side is worse if its pairs together have clearly more outliers, and those matter."""
    pairs, some = evidence.pairs, evidence.pairs.spikes.any(axis=1) & evidence.poolable
    if chance_of_failures(pairs.count[some], pairs.spikes[some], 1) > risk:
        return None
    change = float(pairs.whole_change[evidence.poolable].mean())
    is_worse = standard.is_beyond(change) and standard.direction(change) == WORSE
    return Finding(math.exp(change), None, None, WORSE) if is_worse else None


def _with_those_apart(whole: Finding, verdicts: set[str]) -> Finding:
    """Pairs without a ratio are not in the mean, but the verdict must not pass over them."""
    if WORSE in verdicts:
        return whole._replace(verdict=WORSE, more_trials=0)
    if whole.ratio is None and UNCLEAR not in verdicts:
        verdict = BETTER if BETTER in verdicts else SAME
        return Finding(1.0, 1.0, 1.0, SAME) if verdict == SAME else whole._replace(verdict=verdict)
    return whole


def _causes(
    evidence: PairEvidence, factors: Codes, standard: Standard, risk: float, whole: Finding
) -> Iterator[tuple[Rule, Finding, int]]:
    places = np.flatnonzero(evidence.poolable)
    factors, variance = factors[places], evidence.noise.variance[places]
    if np.isnan(variance).any():
        return

    def pooled(chosen: Flags) -> Estimate:
        among_all = np.zeros(len(evidence.machine), dtype=bool)
        among_all[places[chosen]] = True
        return evidence.pooled(among_all)

    for way in (1, -1):

        def size_of(chosen: Flags, way: int = way) -> float:
            # Drift moves all parts alike, so it has no say in which of them belong together.
            estimate = pooled(chosen)
            own = math.sqrt(max(estimate.error**2 - estimate.drift**2, 0))
            is_real = estimate._replace(error=own).chance < 0.05
            is_change = is_real and standard.is_beyond(estimate.change)
            return max(way * estimate.change, 0) if is_change else 0

        rules = single_out(factors, way * evidence.pairs.change[places], variance, size_of)
        rest = np.ones(len(places), dtype=bool)
        for rule in filter(None, rules):
            inside = matching(factors, rule)
            estimate = pooled(inside)
            cause = finding(estimate, standard, risk / rivals(factors, rule))
            if cause.verdict == standard.direction(way):
                rest &= ~inside
                yield rule, cause, estimate.pairs
        if frozenset() in rules and whole.verdict == standard.direction(way) and rest.any():
            # The causes above move the whole too, so the other pairs must show a general change.
            others = whole if rest.all() else finding(pooled(rest), standard, risk)
            if others.verdict == whole.verdict:
                yield frozenset(), whole, len(places)


def _causes_without_ratio(
    factors: Codes, is_so: Flags, verdict: str
) -> Iterator[tuple[Rule, Finding, int]]:
    if not is_so.any():
        return
    rules = single_out(
        factors, is_so.astype(float), np.zeros(len(is_so)), lambda part: float(is_so[part].all())
    )
    for rule in rules:
        yield rule, Finding(None, None, None, verdict), int((is_so & matching(factors, rule)).sum())


def chance_of_failures(ok: Floats, failed: Floats, loser: int) -> float:
    """Of this side having so many of the failures, if each pair's fall on its trials at random.

    The counts have a row for each pair, and a column for each side. With one pair, this is
    Fisher's exact test.
    """
    chances, fewest = np.ones(1), 0.0
    for tried, total in zip(ok + failed, failed.sum(axis=1), strict=True):
        own = np.arange(max(total - tried[1 - loser], 0), min(total, tried[loser]) + 1)
        logs = _ways(tried[loser], own) + _ways(tried[1 - loser], total - own)
        chances = np.convolve(chances, np.exp(logs - _ways(tried.sum(), total)))
        fewest += own[0]
    return float(chances[int(failed[:, loser].sum() - fewest) :].sum())


def _ways(among: Floats, chosen: Floats) -> Floats:
    """The logarithm of the binomial coefficient."""
    return np.asarray(-np.log(among + 1) - betaln(among - chosen + 1, chosen + 1))
