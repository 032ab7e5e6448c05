"""What to measure next in a history. It keeps no state: the trials so far decide each run."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from models.arrays import Codes, Flags
from models.compare.ends import Probe, Readings
from models.history.records import CREEP, FAILS, STEP, Shift, Timeline

_SURVEY = 0.45
"""The share of the budget that is spread evenly, to find what the ends do not show."""
_ENOUGH, _MOST_REPEATS, _MOST_RUNS, _MOST_ROWS = 3, 16, 4, 4
_ANCHORS = 3


class Allowance(NamedTuple):
    line: range
    """The revisions that may be measured."""
    budget: int
    left: int
    rows: Codes
    """Those that can be measured."""
    needs_all: bool = False
    """Whether every row must be measured at both ends, even if that takes the whole budget."""
    settled: int = 0
    """The revision up to which an earlier search has finished."""


def next_probe(
    readings: Readings, found: Timeline | None, factors: Codes, allowance: Allowance
) -> Probe:
    """The trials of one run, or none if the search is over. `found` is what the readings show."""
    line, _, left, usable, _, settled = allowance
    stages = [_Search(readings, factors, line).survey(allowance)]
    search = _Search(readings, factors, range(max(line.start, settled), line.stop))
    if found:
        stages += [
            search.narrow(found, left),
            search.ends(found),
            search.confirm(found),
            search.fill(found),
        ]
    can_run = set(usable.tolist())
    for wishes in stages:
        probe: Probe = {}
        anchors = np.zeros(len(factors), dtype=np.intp)
        for wish in (each for each in wishes if all(row in can_run for row, _ in each)):
            more = {
                cell: count
                for cell, count in search.anchored(wish, probe, anchors).items()
                if count > probe.get(cell, 0)
            }
            if (cost := sum(count - probe.get(cell, 0) for cell, count in more.items())) <= left:
                for cell, count in more.items():
                    anchors[cell[0]] += search.works[cell] * (count - probe.get(cell, 0))
                probe |= more
                left -= cost
        if probe:
            return probe
    return {}


def resumed(
    readings: Readings, found: Timeline | None, factors: Codes, allowance: Allowance
) -> Allowance:
    """If new revisions follow a search that has finished, only those are measured."""
    line = allowance.line
    newest = int(readings.commit.max(initial=line.start))
    if not found or not line.start < newest < line[-1]:
        return allowance
    search = _Search(readings, factors, range(line.start, newest + 1))
    if any(search.survey(allowance)) or any(search.halves(found, allowance.budget, is_new=True)):
        return allowance
    return allowance._replace(settled=newest)


class _Search:
    """Each stage gives wishes, the most urgent first. A wish is granted whole or not at all."""

    def __init__(self, readings: Readings, factors: Codes, line: range) -> None:
        self._line, self._factors, self._rows = line, factors, len(factors)
        cells = list(zip(readings.place.tolist(), readings.commit.tolist(), strict=True))
        self._trials = Counter(cells)
        self._runs = Counter(
            cell for cell, _ in set(zip(cells, readings.run.tolist(), strict=True))
        )
        self._tried: Flags = np.zeros(
            (self._rows, max(line.stop, readings.commit.max(initial=0) + 1)), dtype=bool
        )
        self.works = self._tried.copy()
        self._tried[readings.place, readings.commit] = True
        is_ok = ~np.isnan(readings.value)
        self.works[readings.place[is_ok], readings.commit[is_ok]] = True

    def anchored(self, wish: Probe, probe: Probe, anchors: Codes) -> Probe:
        """With a known revision beside the new ones, which shows the machine's speed in the run.

        The newest revision gets one in every row, since a gate judges each row there.
        `anchors` counts each row's trials of known revisions in the probe.
        """
        wish, machine = dict(wish), self._factors[:, -1]
        for (row, at), count in list(wish.items()):
            peers = [row] if at == self._line[-1] else np.flatnonzero(machine == machine[row])
            beside = anchors[peers].sum() + sum(
                trials - probe.get(cell, 0)
                for cell, trials in wish.items()
                if self.works[cell] and cell[0] in peers
            )
            known = np.flatnonzero(self.works[row])
            if len(known) and beside < count * min(len(peers), _ANCHORS):
                wish.setdefault(
                    (row, int(known[max(int(np.searchsorted(known, at)) - 1, 0)])), count
                )
        return wish

    def survey(self, allowance: Allowance) -> Iterator[Probe]:
        """Both ends in all rows, and evenly spaced revisions between them, with rows in turns."""
        first, last, rows, budget = self._line[0], self._line[-1], allowance.rows, allowance.budget
        if 2 * len(rows) > _SURVEY * budget and not allowance.needs_all:
            rows = np.random.default_rng(0).permutation(rows)[: math.ceil(_SURVEY * budget / 3)]
        trials = max(min(_SURVEY * budget, 0.6 * budget - 2 * len(rows)), 0.15 * budget, 1)
        stops = min(max(math.sqrt(len(self._line)), trials / max(len(rows), 1)), trials)
        spacing = math.ceil(len(self._line) / stops)
        turns = max(math.ceil(len(rows) * (len(self._line) / spacing - 1) / trials - 1e-9), 1)
        ends, inner = [], []
        for row, turn in zip(rows.tolist(), _turns(self._factors[rows], turns), strict=True):
            ends.append([(row, at) for at in {first, last} if not self._tried[row, at]])
            known = np.union1d(np.flatnonzero(self._tried[row, first:]) + first, [first, last])
            own = np.arange(first + spacing * (turn + 1), last - spacing // 2, spacing * turns)
            gaps = np.diff(known)[np.searchsorted(known, own) - 1]
            # The slack keeps a longer line from moving the stops of the part that is done.
            inner += [(row, int(at)) for at in own[(gaps > 1.5 * spacing * turns)]]
        inner = [cell for cell in inner if not self._tried[cell]]
        cells = len(inner) + 2 * sum(map(bool, ends))
        count = min(max(int(trials // max(cells, 1)), 1), _ENOUGH)
        yield from (dict.fromkeys(each, count) for each in ends if each)
        yield from ({cell: count} for cell in sorted(inner, key=lambda cell: -cell[1]))

    def halves(self, found: Timeline, left: int, is_new: bool = False) -> Iterator[Probe]:
        """The middle of each stretch that holds a change. `is_new` leaves out repeats."""
        stretches = [(shift, *ends) for shift in _by_urgency(found) for ends in _brackets(shift)]
        halvings = sum(math.log2(max(high - low, 1)) + 2 for _, low, high in stretches)
        for shift, low, high in stretches:
            rows, count = _effort(shift, int(left / (2 * halvings)))
            is_open = np.ones(self._tried.shape[1], dtype=bool)
            if shift.kind == STEP:
                is_open = ~(self._tried & ~self.works)[rows[0]]
                for other in found.changes:
                    if other.kind == FAILS and rows[0] in other.rows and other.until:
                        is_open[other.revision : other.until + 1] = False
            inside = [
                (self._runs[rows[0], at], abs(2 * at - low - high), at)
                for at in range(max(low + 1, self._line.start), high)
                if is_open[at]
            ]
            if inside and min(inside)[0] < (1 if is_new or shift.kind != STEP else _MOST_RUNS):
                yield {(row, min(inside)[2]): count for row in rows}

    def narrow(self, found: Timeline, left: int) -> Iterator[Probe]:
        """The halves, and again each value that strays and each lone failure."""
        yield from self.halves(found, left)
        is_unsure = found.strays > 0
        is_unsure |= (found.ok == 0) & (found.failed == 1) & found.ok.any(axis=1, keepdims=True)
        for shift in found.changes:
            if shift.kind == FAILS and shift.until is not None:
                within = (found.revisions >= shift.revision) & (found.revisions <= shift.until)
                is_unsure[np.ix_(shift.rows, within)] = False
        is_unsure &= found.ok + found.failed < _ENOUGH
        for column in np.flatnonzero(is_unsure.any(axis=0))[::-1]:
            row = int(((1 + found.strays[:, column]) * is_unsure[:, column]).argmax())
            cell = row, int(found.revisions[column])
            if cell[1] in self._line:
                others = np.setdiff1d(np.flatnonzero(self.works[row]), cell[1])
                nearest = others[np.argsort(abs(others - cell[1]))[:1]].tolist()
                yield {(row, at): 2 if self.works[cell] else 1 for at in (cell[1], *nearest)}

    def ends(self, found: Timeline) -> Iterator[Probe]:
        """On a noisy machine, single trials would let a lasting change pass."""
        for row in range(self._rows if found.is_noisy else 0):
            cells = [(row, self._line[0]), (row, self._line[-1])]
            if all(self.works[cell] for cell in cells) and self._trials[cells[1]] < _ENOUGH:
                yield dict.fromkeys(cells, _ENOUGH)

    def confirm(self, found: Timeline) -> Iterator[Probe]:
        """Both sides of each change in one run."""
        for shift in _by_urgency(found):
            rows, count = _effort(shift)
            sides = shift.after, shift.until if shift.kind == CREEP else shift.revision
            cells = [(row, at) for row in rows for at in sides if at is not None]
            is_thin = min(self._trials[cell] for cell in cells[:2]) < 2
            runs = min(self._runs[cell] for cell in cells[:2])
            is_open = is_thin or not shift.is_confirmed or shift in found.undecided
            if is_open and runs < _MOST_RUNS and shift.after >= self._line.start:
                yield dict.fromkeys(cells, max(count, 2) * max(runs, 1))

    def fill(self, found: Timeline) -> Iterator[Probe]:
        """All rows on both sides of each step, which settles the levels that it takes."""
        for shift in _by_urgency(found):
            if shift.kind == STEP and shift.after >= self._line.start:
                for row in range(self._rows):
                    sides = (at for at in (shift.after, shift.revision) if not self._tried[row, at])
                    yield {(row, at): 1 for at in sides}


def _turns(factors: Codes, turns: int) -> list[int]:
    """A turn for each row, such that each turn has many different levels."""
    seen, taken = Counter[tuple[int, int, int]](), []
    for levels in factors.tolist():
        clashes = [
            sum(seen[turn, factor, level] ** 2 for factor, level in enumerate(levels))
            + seen[turn, -1, 0] * len(levels)
            for turn in range(min(turns, len(factors)))
        ]
        taken.append(turn := clashes.index(min(clashes)))
        seen.update([(turn, -1, 0), *((turn, *each) for each in enumerate(levels))])
    return taken


def _by_urgency(found: Timeline) -> list[Shift]:
    return sorted(
        [*found.undecided, *found.changes],
        key=lambda shift: (shift.undone_at is not None, -abs(math.log(shift.finding.ratio or 9))),
    )


def _brackets(shift: Shift) -> list[tuple[int, int]]:
    if shift.kind == FAILS and shift.until is not None and shift.undone_at is not None:
        return [shift.bracket, (shift.until, shift.undone_at)]
    return [] if shift.kind == CREEP else [shift.bracket]


def _effort(shift: Shift, most: int = _MOST_REPEATS) -> tuple[list[int], int]:
    """The rows, and the trials of each, that tell on which side of the change a revision is."""
    trials = max(min(math.ceil(40 * shift.noise**2), most, _MOST_REPEATS), 1)
    rows = shift.rows[: min(trials, _MOST_ROWS)].tolist()
    return rows, math.ceil(trials / len(rows))
