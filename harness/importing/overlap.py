"""Tells which rows of a file the store already holds.

A row's content is its identity, so a copy, a longer version and an export all match. Coarse times
also match by chance, though, and dropping those would bias a second day's measurements. They count
as known only where nearly all of the file, or nearly all of an earlier import, matches too.
"""

import json
from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.benchmark.columns import MEASUREMENTS
from harness.importing.staging import StagedRows
from harness.importing.values import REPEAT, STARTED_AT, STATUS, TIME, VALUES
from harness.store.view import View

_NEARLY_ALL = 0.9
_TELLING_DIGITS = 7

Keys = NDArray[np.int64]


@dataclass(frozen=True)
class Overlap:
    is_new: NDArray[np.bool_]
    chance_matches: int
    """New rows that equal a stored trial."""


def find_overlap(
    view: View, part: StagedRows, levels: Sequence[Mapping[str, str]], labels: Sequence[str]
) -> Overlap:
    """`levels` is by setting. `labels` is the options that were set from outside the file."""
    if not view.fingerprints:
        return Overlap(np.ones(part.count, bool), 0)
    fields = part.layout.fields
    has_repeat, has_start = "repeat" in fields, "started_at" in fields
    has_workload = "trial.workload" in fields

    def name(levels: Mapping[str, str], workload: str) -> tuple[int, str]:
        pairs = frozenset(pair for pair in levels.items() if pair[1])
        return hash(pairs), repr(
            [workload, *map(levels.get, labels)]
        ) if has_workload and workload else ""

    def key(
        machine: str, setting: tuple[int, str], repeat: Any, status: str, time_s: Any, start: Any
    ) -> int:
        start, repeat = start if has_start else None, repeat if has_repeat else None
        # The harness's own trials are known without the time, which a spreadsheet may round.
        if start and setting[1]:
            return hash((machine, setting[1], repeat, status, start))
        return hash((machine, setting[0], repeat, status, start, f"{time_s or 0:.15g}"))

    names = {n: name(each, view.fingerprints[n]) for n, each in view.named_levels()}
    old, origins = array("q"), array("q")
    compared = ("repeat", "status", "time_s", "started_at")
    stand_in = _stand_in(view, part)
    field = stand_in if stand_in in MEASUREMENTS else "metrics"
    for context, batch in view.scan("origin", *{*compared, field}, everything=True):
        if None in batch["time_s"]:
            pairs = zip(batch["time_s"], batch[field], strict=True)
            batch["time_s"] = [time_s or _value(cell, stand_in) for time_s, cell in pairs]
        settings = map(names.__getitem__, batch["configuration"])
        old.extend(map(partial(key, context.machine), settings, *map(batch.__getitem__, compared)))
        origins.extend(batch["origin"])
    names = {n: name(levels[n], each.workload) for n, each in enumerate(part.settings)}
    new, telling = array("q"), array("b")
    for group, setting, values in part:
        time_s = values[TIME] or _value(values[VALUES.index(field)], stand_in)
        start = values[STARTED_AT]
        machine = part.groups[group].machine
        new.append(key(machine, names[setting], values[REPEAT], values[STATUS], time_s, start))
        telling.append(
            bool(start or (time_s and float(f"{time_s:.{_TELLING_DIGITS - 1}g}") != time_s))
        )
    return match(np.asarray(new), np.asarray(telling, bool), np.asarray(old), np.asarray(origins))


def _stand_in(view: View, part: StagedRows) -> str:
    """The measurement that tells trials without a time apart."""
    others = [name.casefold() for name in part.layout.measured if name != "time_s"]
    objective = view.definition.objective.metric.casefold()
    return objective if objective in others or not others else others[0]


def _value(cell: Any, metric: str) -> Any:
    """From a measurement's own column, or from the JSON of all metrics."""
    if not isinstance(cell, str):
        return cell
    return next((v for name, v in json.loads(cell).items() if name.casefold() == metric), None)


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
