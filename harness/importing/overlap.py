"""Tells which rows of a file the store already holds.

A row's content is its identity, so a copy, a longer version and an export all match. Coarse times
also match by chance, though, and dropping those would bias a second day's measurements. They count
as known only where nearly all of the file, or nearly all of an earlier import, matches too.
"""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.importing.staging import Part
from harness.importing.values import STARTED_AT, STATUS, TIME
from harness.store.database import Store

_NEARLY_ALL = 0.9
_TELLING_DIGITS = 7

Keys = NDArray[np.int64]


@dataclass(frozen=True)
class Overlap:
    is_new: NDArray[np.bool_]
    chance_matches: int
    """New rows that equal a stored trial."""


def find_overlap(
    store: Store,
    benchmark: str,
    part: Part,
    levels: Sequence[Mapping[str, str]],
    stored: Mapping[int, tuple[Mapping[str, str], str]],
) -> Overlap:
    """`levels` is by setting; `stored` has each stored configuration's levels and workload."""
    if not stored:
        return Overlap(np.ones(part.count, bool), 0)
    fields = part.layout.fields
    has_repeat, has_start = "repeat" in fields, "started_at" in fields
    has_workload = "trial.workload" in fields

    def name(levels: Mapping[str, str], workload: str) -> tuple[int, str]:
        pairs = frozenset(pair for pair in levels.items() if pair[1])
        return hash(pairs), workload * has_workload

    def key(
        machine: str, setting: tuple[int, str], repeat: Any, status: str, time_s: Any, start: Any
    ) -> int:
        start, repeat = start if has_start else None, repeat if has_repeat else None
        # The harness's own trials are known without the time, which a spreadsheet may round.
        if start and setting[1]:
            return hash((machine, setting[1], repeat, status, start))
        return hash((machine, setting[0], repeat, status, start, f"{time_s or 0:.15g}"))

    names = {number: name(*each) for number, each in stored.items()}
    old, origins = array("q"), array("q")
    with store.transaction() as connection:
        for origin, machine, configuration, *rest in connection.execute(
            "SELECT origin, machine, configuration, repeat, status, time_s, started_at "
            "FROM contexts c JOIN trials t ON t.context = c.id WHERE benchmark = ?",
            [benchmark],
        ):
            old.append(key(machine, names[configuration], *rest))
            origins.append(origin)
    names = {n: name(levels[n], each.workload) for n, each in enumerate(part.settings)}
    new, telling = array("q"), array("b")
    for group, setting, values in part:
        time_s, start = values[TIME], values[STARTED_AT]
        machine = part.groups[group].machine
        new.append(key(machine, names[setting], values[0], values[STATUS], time_s, start))
        telling.append(
            bool(start or (time_s and float(f"{time_s:.{_TELLING_DIGITS - 1}g}") != time_s))
        )
    return match(np.asarray(new), np.asarray(telling, bool), np.asarray(old), np.asarray(origins))


def match(new: Keys, telling: NDArray[np.bool_], old: Keys, origins: Keys) -> Overlap:
    """Each stored trial accounts for one row at most, so equal rows of a file stay separate."""
    order = np.argsort(new, kind="stable")
    ranked = new[order]
    occurrence = np.arange(len(new)) - np.searchsorted(ranked, ranked)
    matches = occurrence < _counts(np.sort(old), ranked)
    known = matches
    if matches.sum() < _NEARLY_ALL * len(new) and (matches & ~telling[order]).any():
        copies = [keys for keys in _by_origin(old, origins) if _is_copied(keys, ranked)]
        copied = np.sort(np.concatenate([old[:0], *copies]))
        known = np.where(telling[order], matches, occurrence < _counts(copied, ranked))
    is_new = np.empty(len(new), bool)
    is_new[order] = ~known
    return Overlap(is_new, int(matches.sum() - known.sum()))


def _counts(ranked: Keys, wanted: Keys) -> Keys:
    return np.searchsorted(ranked, wanted, "right") - np.searchsorted(ranked, wanted)


def _by_origin(old: Keys, origins: Keys) -> Iterable[Keys]:
    order = np.argsort(origins)
    return np.split(old[order], np.flatnonzero(np.diff(origins[order])) + 1)


def _is_copied(keys: Keys, ranked: Keys) -> bool:
    distinct, counts = np.unique(keys, return_counts=True)
    return bool(np.minimum(counts, _counts(ranked, distinct)).sum() >= _NEARLY_ALL * len(keys))
