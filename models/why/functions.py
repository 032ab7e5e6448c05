"""Which functions' own time clearly changed. Time that only moved between names is no change."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from models.arrays import Floats
from models.why.differences import LEAST_SHARE, RISK, Differences, differences, usual_rounds

Profiles = Sequence[Mapping[str, float]]
"""For each run, the samples in each function itself."""

_DECORATION = re.compile(
    r"(\.(constprop|isra|part|cold|lto_priv|llvm|localalias)(\.\d+)*)+$"  # compilers' copies
    r"| \[clone [^]]*\]|::h[0-9a-f]{16}$"  # the same in C++, and Rust's hash
    r"|:\d+(?=\)?$)"  # a line number
)
_SMALLEST = 0.002
"""Functions with less of the time are judged together, as the rest."""
_LEAST_OF_OWN, _LEAST_OF_MOVED, _LEAST_OF_ADJUSTED = 0.03, 0.05, 0.08
_ABSENT, _CANCELS, _LEAST_MATCH = 0.1, 0.15, 0.2
_LEAST_STEADY, _LEAST_STEADY_SAMPLES = 0.1, 10


@dataclass(frozen=True)
class FunctionChange:
    name: str
    base_s: float
    new_s: float
    low: float
    high: float
    """The 90% interval of the difference, in seconds."""
    includes: list[str]
    """Functions that are counted with it, since their time moved to it or from it."""


@cache
def plain_name(name: str) -> str:
    """Without what changes from build to build."""
    return _DECORATION.sub("", name) or name


def changed_functions(
    base: Profiles,
    new: Profiles,
    sample_s: float,
    stacks: Iterable[str],
    is_interleaved: bool,
    direction: int = 0,
) -> list[FunctionChange]:
    """The largest change first. `direction` is 1 if `new` is known to be slower, -1 if faster."""
    names, counts = _table(base, new)
    if not counts.any():
        return []
    counts = counts[:, usual_rounds(*counts.sum(axis=2))]
    calls = {pair for stack in stacks for pair in pairwise(map(plain_name, stack.split(";")[-2:]))}
    each = _sampled(counts, is_interleaved)
    groups = _moves(counts, each, names, calls)
    counts = np.stack([counts[:, :, group].sum(axis=2) for group in groups], axis=2)
    found, whole = _sampled(counts, is_interleaved), counts.sum(axis=2).mean()
    moved = [(abs(each.change[g]).sum() - abs(each.change[g].sum())) / 2 for g in groups]
    least = np.maximum(LEAST_SHARE * whole, _LEAST_OF_MOVED * np.array(moved))
    # A function's part of the risk is its part of the time, so thousands of small ones cost little.
    risk = RISK / 4 * counts.mean(axis=(0, 1)) / whole
    is_clear = found.is_clear(risk, np.maximum(least, _LEAST_OF_OWN * found.base))
    if is_interleaved and direction and (steadied := _without_drift(counts, found, direction)):
        is_surer = steadied.is_clear(risk, np.maximum(least, _LEAST_OF_ADJUSTED * found.base))
        is_surer &= (steadied.change * direction > 0) & (found.change * direction > 0) & ~is_clear
        is_clear |= is_surer
        base_mean, new_mean, error = np.where(is_surer, steadied[:3], found[:3])
        found = Differences(base_mean, new_mean, error, found.freedom)

    changes = []
    for at in np.argsort(-abs(found.change), kind="stable"):
        change, margin = found.change[at], found.margin[at]
        name, *others = (
            names[n] for n in sorted(groups[at], key=lambda n: -each.change[n] * np.sign(change))
        )
        if is_clear[at] and name:
            figures = found.base[at], found.new[at], change - margin, change + margin
            base_s, new_s, low, high = (float(figure * sample_s) for figure in figures)
            changes.append(FunctionChange(name, base_s, new_s, low, high, others))
    return changes


def _table(base: Profiles, new: Profiles) -> tuple[list[str], Floats]:
    """The names, of which the last is empty and holds the rest; samples by side, round and name."""
    rounds, totals = min(len(base), len(new)), defaultdict[str, float](float)
    runs = [*base[:rounds], *new[:rounds]]
    for run in runs:
        for name, count in run.items():
            totals[plain_name(name)] += count
    least = _SMALLEST * sum(totals.values()) / 2
    names = [name for name, count in sorted(totals.items()) if count >= least]
    places, counts = {n: at for at, n in enumerate(names)}, np.zeros((len(runs), len(names) + 1))
    for row, run in zip(counts, runs, strict=True):
        for name, count in run.items():
            row[places.get(plain_name(name), -1)] += count
    return [*names, ""], counts.reshape(2, rounds, len(names) + 1)


def _sampled(counts: Floats, is_interleaved: bool) -> Differences:
    """A count of samples is never taken to be steadier than chance allows."""
    return differences(counts[0], counts[1], is_interleaved, counts.mean(axis=1).sum(axis=0))


def _moves(
    counts: Floats, each: Differences, names: list[str], calls: set[tuple[str, str]]
) -> list[list[int]]:
    """Groups of functions between which time has moved, as by renaming, inlining or splitting.

    Two join if their changes cancel. One that only one side has joins the likeliest other, and
    then more, until its time is accounted for.
    """
    is_lone = np.minimum(each.base, each.new) < _ABSENT * np.maximum(each.base, each.new)
    is_moving = (abs(each.score) > 1.5) & (abs(each.change) > _SMALLEST * each.base.sum())
    is_moving[-1] = False
    groups = {at: [at] for at in range(len(names))}
    change, error, is_sure = each.change.copy(), each.error.copy(), abs(each.score) > 3
    is_open = is_lone & is_sure
    is_linked = np.array([[(a, b) in calls or (b, a) in calls for b in names] for a in names])
    while True:
        left, size = abs(change[:, None] + change), np.maximum(abs(change[:, None]), abs(change))
        cancels = left < _CANCELS * size + np.minimum(np.hypot(error[:, None], error), size / 3)
        # A function that is new may well be new work, unless another clearly gave up time.
        lone = change[is_open & is_moving]
        gone, added = -lone[lone < 0].sum(), lone[lone > 0].sum()
        is_matched = _LEAST_MATCH * abs(change) < np.where(change > 0, gone, added)
        gives = is_open[:, None] & ((is_sure & is_matched) | cancels | (is_linked & (change > 0)))
        may_join = (change[:, None] * change < 0) & is_moving[:, None] & is_moving
        may_join &= gives | (cancels & is_sure[:, None] & is_sure)
        if not may_join.any():
            return list(groups.values())
        misfit = left / (size + 1e-30) - 0.25 * (is_linked | (is_lone[:, None] & is_lone))
        first = max(
            map(int, np.flatnonzero(may_join.any(axis=1))),
            key=lambda n: (is_open[n], abs(change[n])),
        )
        second = int(np.where(may_join[first], misfit[first], np.inf).argmin())
        if abs(change[second]) > abs(change[first]):
            first, second = second, first
        groups[first] += groups.pop(second)
        joined = _sampled(counts[:, :, groups[first]].sum(axis=2, keepdims=True), True)
        change[first], error[first], score = joined.change[0], joined.error[0], abs(joined.score[0])
        is_moving[second], is_moving[first], is_sure[first] = False, score > 1.5, score > 3
        is_open[first] &= not cancels[first, second]


def _without_drift(counts: Floats, found: Differences, direction: int) -> Differences | None:
    """Each run at the machine's usual speed, as the functions that did not change show it.

    The machine's speed moves all functions alike, and often by more than the change.
    """
    totals = counts.sum(axis=2, keepdims=True)
    shares = _sampled(counts * totals.mean() / np.maximum(totals, 1), True)
    is_steady = (abs(found.score) < 3) & (shares.score * direction < 2)
    steady = counts[:, :, is_steady].sum(axis=2, keepdims=True)
    if steady.min() < _LEAST_STEADY_SAMPLES or steady.mean() < _LEAST_STEADY * totals.mean():
        return None
    if abs(_sampled(steady, True).score[0]) > 2.5:
        return None
    scaled = counts * steady.mean() / steady
    means = scaled.mean(axis=1)
    return differences(scaled[0], scaled[1], True, (means + means**2 / steady.mean()).sum(axis=0))
