"""What to measure next in a history. It keeps no state: the trials so far decide each run."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from models.arrays import Codes, Flags
from models.history.ends import Probe, Readings
from models.history.locating import MOST_REPEATS, locate_shift
from models.history.records import CREEP, FAILS, STEP, Shift, Timeline

_SURVEY = 0.45
"""The share of the budget that is spread evenly, to find what the ends do not show."""
_ENOUGH, _MOST_RUNS, _MOST_ROWS, _MOST_AT_ENDS = 3, 4, 4, 48
_ANCHORS = 3
_LONGEST_CHAIN = 4
"""Searches that each start where the last one ended. Their errors add up."""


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
    whole = _Search(readings, factors, line)
    stages = [whole.survey(allowance)]
    search = _Search(readings, factors, range(max(line.start, settled), line.stop))
    if found:
        worse = [each for each in _by_urgency(found) if each.stays_worse(found.standard)]
        doubts = [each for each in worse if each in found.undecided or whole.is_lone(each)]
        doubts += [each for each in found.changes if each.is_rest_open]
        # An undecided gain may be what undoes one of those.
        doubts += [each for each in found.undecided if worse and each not in doubts]
        stages += [
            search.narrow(found, left),
            search.confirm(found, _by_urgency(found)),
            search.fill(found),
            search.unsure(found),
            search.ends(found),
            # However old they are, these may keep a gate from passing.
            whole.locate(found, doubts, left),
            whole.confirm(found, doubts),
            whole.unplaced(found, left),
            whole.rebase(found, left),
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
    is_done = is_finished(
        readings, found, factors, allowance._replace(line=range(line.start, newest + 1))
    )
    return allowance._replace(settled=newest) if is_done else allowance


def is_finished(readings: Readings, found: Timeline, factors: Codes, allowance: Allowance) -> bool:
    """Whether it has looked at every commit that it wants to. More repeats may still help."""
    search = _Search(readings, factors, allowance.line)
    return not (any(search.survey(allowance)) or any(search.unplaced(found, allowance.budget)))


class _Search:
    """Each stage gives wishes, the most urgent first. A wish is granted whole or not at all."""

    def __init__(self, readings: Readings, factors: Codes, line: range) -> None:
        self._line, self._factors, self._rows = line, factors, len(factors)
        self._readings = readings
        cells = list(zip(readings.place.tolist(), readings.commit.tolist(), strict=True))
        self._trials = Counter(cells)
        self._runs = defaultdict[tuple[int, int], set[int]](set)
        for cell, run in zip(cells, readings.run.tolist(), strict=True):
            self._runs[cell].add(run)
        self._tried: Flags = np.zeros(
            (self._rows, max(line.stop, readings.commit.max(initial=0) + 1)), dtype=bool
        )
        self.works = self._tried.copy()
        self._tried[readings.place, readings.commit] = True
        is_ok = ~np.isnan(readings.value)
        self.works[readings.place[is_ok], readings.commit[is_ok]] = True

    def unplaced(self, found: Timeline, left: int) -> Iterator[Probe]:
        """The wishes for commits that are not yet tried, of changes whose commit is open."""
        shifts = [x for x in found.changes if any(high > low + 1 for low, high in _brackets(x))]
        wishes = self.locate(found, shifts, left)
        return (wish for wish in wishes if not all(self._tried[cell] for cell in wish))

    def is_lone(self, shift: Shift) -> bool:
        """Whether at most one run has both sides. A jump in speed may have fallen between them."""
        readings = self._readings.only(np.isin(self._readings.place, shift.rows))
        is_after = readings.commit >= (shift.until or shift.revision)
        runs = np.intersect1d(readings.run[is_after], readings.run[~is_after])
        return shift.kind != FAILS and len(runs) < 2

    def anchored(self, wish: Probe, probe: Probe, anchors: Codes) -> Probe:
        """With a known revision beside the new ones, which shows the machine's speed in the run.

        The newest revision gets one in every row, since a gate judges each row there.
        `anchors` counts each row's trials of known revisions in the probe.
        """
        wish, machine = dict(wish), self._factors[:, -1]
        for (row, at), count in [each for each in wish.items() if not self.works[each[0]]]:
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

    def locate(self, found: Timeline, shifts: Sequence[Shift], left: int) -> Iterator[Probe]:
        """The next trials of each change's own search, in its clearest row."""
        shifts = [each for each in shifts if each.bracket[1] > self._line.start]
        halvings = sum(
            math.log2(high - low) + 2 for each in shifts for low, high in _brackets(each)
        )
        for shift in shifts:
            row = int(shift.rows[0])
            if shift.kind == STEP:
                wanted = locate_shift(shift, found, self._line.start)
                if isinstance(wanted, dict):
                    most = max(int(left / (2 * halvings)), _ENOUGH)
                    yield {(row, at): min(count, most) for at, count in wanted.items()}
                continue
            # Failures have no noise to allow for.
            for low, high in _brackets(shift):
                at = np.arange(max(low + 1, self._line.start), high)
                if len(at := at[~self._tried[row, at]]):
                    yield {(row, int(at[abs(2 * at - low - high).argmin()])): 1}

    def narrow(self, found: Timeline, left: int) -> Iterator[Probe]:
        """Each change's search, and again each value that strays and each lone failure."""
        yield from self.locate(found, _by_urgency(found), left)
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
        """If noise is large or unknown, the survey alone would let a lasting change pass."""
        is_unsure = found.is_noisy or found.ok.max() < 2
        for row in range(self._rows if is_unsure and self._line[1:] else 0):
            cells = [(row, self._line[0]), (row, self._line[-1])]
            if all(self.works[cell] for cell in cells) and self._shared_runs(cells) < 2:
                yield dict.fromkeys(cells, _ENOUGH)

    def rebase(self, found: Timeline, left: int) -> Iterator[Probe]:
        """The first revision beside the newest, which shows what the nights have added up to.

        It stands for all searches in between, so it needs every row that works.
        """
        start, last = self._line.start, self._line[-1]
        rows = np.flatnonzero(self.works[:, last]).tolist()
        first = start + int(self.works[rows, start:].all(axis=0).argmax())
        pairs = [[(row, first), (row, last)] for row in rows]
        if _may_add_up(found) and not all(map(self._shared_runs, pairs)):
            count = min(max(left // (2 * len(pairs)), 1), _ENOUGH)
            yield {cell: count for pair in pairs for cell in pair}

    def _shared_runs(self, cells: list[tuple[int, int]]) -> int:
        return len(set.intersection(*(self._runs[cell] for cell in cells)))

    def unsure(self, found: Timeline) -> Iterator[Probe]:
        """More repeats of both ends, where they may differ by more than the changes explain."""
        for ends in found.ends:
            for row in (ends.unsure if ends is found.ends[0] else ends.suspects).tolist():
                yield from self._doubled([(row, ends.low), (row, ends.high)])

    def _doubled(self, cells: list[tuple[int, int]]) -> Iterator[Probe]:
        """As many trials again, up to a limit."""
        if (count := min(self._trials[cell] for cell in cells)) < _MOST_AT_ENDS:
            yield dict.fromkeys(cells, min(max(count, _ENOUGH), MOST_REPEATS))

    def confirm(self, found: Timeline, shifts: Sequence[Shift]) -> Iterator[Probe]:
        """Both sides of each change in one run."""
        for shift in shifts:
            rows, count = _effort(shift)
            low = max(shift.after, self._line.start)
            if shift.kind == FAILS and shift.undone_at is None and shift in found.undecided:
                # Failures that come and go take many trials, both to prove and to rule out.
                for at in (low, self._line[-1]):
                    yield from self._doubled([(rows[0], at)])
            high = shift.until if shift.kind == CREEP and shift.until else shift.revision
            cells = [(row, at) for row in rows for at in (low, high)]
            is_thin = min(self._trials[cell] for cell in cells[:2]) < 2
            is_thin |= shift.stays_worse(found.standard) and self.is_lone(shift)
            runs = min(len(self._runs[cell]) for cell in cells[:2])
            is_open = is_thin or not shift.is_confirmed or shift in found.undecided
            if is_open and runs < _MOST_RUNS and low < high:
                yield dict.fromkeys(cells, max(count, 2) * max(runs, 1))
            elif shift.is_rest_open and low < high:
                yield from self._doubled(cells)

    def fill(self, found: Timeline) -> Iterator[Probe]:
        """All rows on both sides of each step, which settles the levels that it takes."""
        for shift in _by_urgency(found):
            if shift.kind == STEP and shift.after >= self._line.start:
                for row in range(self._rows):
                    sides = (at for at in (shift.after, shift.revision) if not self._tried[row, at])
                    yield {(row, at): 1 for at in sides}


def _may_add_up(found: Timeline) -> bool:
    """Whether the searches since the first revision last ran may together hide a change."""
    if len(found.ends) < 2:
        return False
    size, weight = np.transpose([each.rest for each in found.ends], (1, 0, 2))
    error = np.sqrt(((weight > 0) / np.maximum(weight, 1e-300)).sum(axis=0))
    loss = size.sum(axis=0) * found.standard.worse_way
    is_clear = loss > np.maximum(found.standard.limit(1), 3 * error)
    return len(found.ends) > _LONGEST_CHAIN or bool(is_clear.any())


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
        key=lambda shift: (shift.undone_at is not None, -shift.magnitude),
    )


def _brackets(shift: Shift) -> list[tuple[int, int]]:
    if shift.kind == FAILS and shift.until is not None and shift.undone_at is not None:
        return [shift.bracket, (shift.until, shift.undone_at)]
    return [] if shift.kind == CREEP else [shift.bracket]


def _effort(shift: Shift) -> tuple[list[int], int]:
    """The rows, and the trials of each, that tell the two sides of a change apart."""
    trials = max(min(math.ceil(40 * shift.noise**2), MOST_REPEATS), 1)
    rows = shift.rows[: min(trials, _MOST_ROWS)].tolist()
    return rows, math.ceil(trials / len(rows))
