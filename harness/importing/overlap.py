"""Tells which rows of a file the store already holds.

A row's content is its identity, so a copy, a longer version and an export all match. Coarse times
also match by chance, though, and dropping those would bias a second day's measurements. They count
as known only where nearly all of the file, or nearly all of an earlier import, matches too.
"""

import json
from array import array
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.benchmark.columns import MEASUREMENTS
from harness.importing.staging import StagedRows
from harness.importing.values import REPEAT, STARTED_AT, STATUS, TIME, VALUES
from harness.store.view import View

NEARLY_ALL = 0.9
_TELLING_DIGITS = 7

Keys = NDArray[np.int64]
_Name = tuple[int, str]


@dataclass(frozen=True)
class Overlap:
    is_new: NDArray[np.bool_]
    chance_matches: int
    """New rows that equal a stored trial."""
    keys: Keys


class Fingerprint(NamedTuple):
    """What tells trials apart. That depends on what the file holds."""

    has_repeat: bool
    has_start: bool
    has_workload: bool
    stand_in: str
    """The measurement that tells trials without a time apart."""
    labels: tuple[str, ...]
    """The options that were set from outside the file."""

    @classmethod
    def of(cls, part: StagedRows, objective: str, labels: Sequence[str]) -> "Fingerprint":
        others = [name.casefold() for name in part.layout.measured if name != "time_s"]
        stand_in = (
            objective.casefold() if objective.casefold() in others or not others else others[0]
        )
        repeat, start, workload = (
            name in part.layout.fields for name in ("repeat", "started_at", "trial.workload")
        )
        return cls(repeat, start, workload, stand_in, tuple(labels))

    @property
    def field(self) -> str:
        return self.stand_in if self.stand_in in MEASUREMENTS else "metrics"

    def name(self, levels: Mapping[str, str], workload: str) -> _Name:
        work = (
            repr([workload, *map(levels.get, self.labels)])
            if self.has_workload and workload
            else ""
        )
        return hash(frozenset(pair for pair in levels.items() if pair[1])), work

    def key(
        self, machine: str, setting: _Name, repeat: Any, status: str, time_s: Any, start: Any
    ) -> int:
        start, repeat = start if self.has_start else None, repeat if self.has_repeat else None
        # The harness's own trials are known without the time, which a spreadsheet may round.
        if start and setting[1]:
            return hash((machine, setting[1], repeat, status, start))
        return hash((machine, setting[0], repeat, status, start, f"{time_s or 0:.15g}"))

    def value(self, cell: Any) -> Any:
        """From a measurement's own column, or from the JSON of all metrics."""
        if not isinstance(cell, str):
            return cell
        return next((v for n, v in json.loads(cell).items() if n.casefold() == self.stand_in), None)


class KnownTrials:
    """The keys of a benchmark's trials, in a few sorted runs, so that adding files stays cheap."""

    def __init__(self, view: View, fingerprint: Fingerprint) -> None:
        self.fingerprint = fingerprint
        self._runs: list[tuple[Keys, Keys]] = []
        self._sizes: Counter[int] = Counter()
        names = {n: fingerprint.name(each, view.fingerprints[n]) for n, each in view.named_levels()}
        keys, origins, is_void = array("q"), array("q"), array("b")
        compared, field = ("repeat", "status", "time_s", "started_at"), fingerprint.field
        for context, batch in view.scan("origin", *{*compared, field}, everything=True):
            if None in batch["time_s"]:
                pairs = zip(batch["time_s"], batch[field], strict=True)
                batch["time_s"] = [time_s or fingerprint.value(cell) for time_s, cell in pairs]
            settings = map(names.__getitem__, batch["configuration"])
            key = partial(fingerprint.key, context.machine)
            keys.extend(map(key, settings, *map(batch.__getitem__, compared)))
            origins.extend(batch["origin"])
            # An old export must not bring back what --fresh has superseded since it was measured.
            if context.is_imported or context.is_forgotten:
                is_void.extend(not each for each in view.are_current(context, batch))
            else:
                is_void.extend(map(view.void_ids.__contains__, batch["id"]))
        void = np.asarray(is_void, bool)
        self._void = np.asarray(keys)[void]
        """Of the trials that may be imported again."""
        self.add(np.asarray(keys)[~void], np.asarray(origins)[~void])

    def add(self, keys: Keys, origins: Keys) -> None:
        distinct, counts = np.unique(origins, return_counts=True)
        self._sizes.update(dict(zip(distinct.tolist(), counts.tolist(), strict=True)))
        while self._runs and len(self._runs[-1][0]) <= 2 * len(keys):
            more, theirs = self._runs.pop()
            keys, origins = np.append(more, keys), np.append(theirs, origins)
        order = np.argsort(keys, kind="stable")
        self._runs.append((keys[order], origins[order]))

    def find(self, part: StagedRows, levels: Sequence[Mapping[str, str]]) -> Overlap:
        """`levels` is by setting."""
        fingerprint, field = self.fingerprint, VALUES.index(self.fingerprint.field)
        names = [fingerprint.name(levels[n], each.workload) for n, each in enumerate(part.settings)]
        new, undated, telling, former = array("q"), array("q"), array("b"), array("b")
        for group, setting, values in part:
            time_s, start = values[TIME] or fingerprint.value(values[field]), values[STARTED_AT]
            row = part.groups[group].machine, names[setting], values[REPEAT], values[STATUS], time_s
            new.append(fingerprint.key(*row, start))
            if part.tool and start:
                undated.append(fingerprint.key(*row, None))
            telling.append(not part.tool and _is_telling(time_s, start))
            former.append(not part.groups[group].is_current)
        keys = np.asarray(new)
        is_new, by_chance = self._match(keys, np.asarray(telling, bool))
        if len(undated) == len(keys):  # Releases that took no date from such a file stored none.
            is_new &= self._match(np.asarray(undated), np.zeros(len(keys), bool))[0]
        if any(former):
            is_new &= ~(np.asarray(former, bool) & np.isin(keys, self._void))
        return Overlap(is_new, 0 if part.tool else by_chance, keys)

    def _match(self, new: Keys, telling: NDArray[np.bool_]) -> tuple[NDArray[np.bool_], int]:
        """Each stored trial accounts for one row at most, so equal rows of a file stay separate."""
        order = np.argsort(new, kind="stable")
        ranked = new[order]
        old, origins = self._equal_to(np.unique(ranked))
        occurrence = np.arange(len(new)) - np.searchsorted(ranked, ranked)
        known = matches = occurrence < _counts(np.sort(old), ranked)
        if matches.sum() < NEARLY_ALL * len(new) and (matches & ~telling[order]).any():
            by_origin = np.argsort(origins)
            cuts = np.flatnonzero(np.diff(origins[by_origin])) + 1
            copies = [
                old[own]
                for own in np.split(by_origin, cuts)
                if _shared(old[own], ranked) >= NEARLY_ALL * self._sizes[origins[own[0]]]
            ]
            copied = np.sort(np.concatenate([old[:0], *copies]))
            known = np.where(telling[order], matches, occurrence < _counts(copied, ranked))
        is_new = np.empty(len(new), bool)
        is_new[order] = ~known
        return is_new, int(matches.sum() - known.sum())

    def _equal_to(self, wanted: Keys) -> tuple[Keys, Keys]:
        found = []
        for keys, origins in self._runs:
            first, counts = np.searchsorted(keys, wanted), _counts(keys, wanted)
            places = np.repeat(first + counts - np.cumsum(counts), counts) + np.arange(counts.sum())
            found.append((keys[places], origins[places]))
        return np.concatenate([keys for keys, _ in found]), np.concatenate([o for _, o in found])


def _is_telling(value: float | None, start: str | None) -> bool:
    """A clock has no digits below a nanosecond, whatever a subtraction of floats leaves there."""
    if start and ":" in start:
        return True
    value = round(value or 0, 9)
    return float(f"{value:.{_TELLING_DIGITS - 1}g}") != value


def _counts(ranked: Keys, wanted: Keys) -> Keys:
    return np.searchsorted(ranked, wanted, "right") - np.searchsorted(ranked, wanted)


def _shared(keys: Keys, ranked: Keys) -> int:
    distinct, counts = np.unique(keys, return_counts=True)
    return int(np.minimum(counts, _counts(ranked, distinct)).sum())
