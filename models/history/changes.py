"""Finds the changes in a history: where they are, which rows they move, and whether they hold."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from models.arrays import Codes, Floats
from models.compare.estimates import UNCLEAR, Standard
from models.history.creep import find_ramps
from models.history.edges import suspects
from models.history.ends import Readings
from models.history.failing import failing
from models.history.fit import Break, Fit
from models.history.lasting import judged_ends
from models.history.locating import ALIKE, Located, locate_shift
from models.history.moves import CLEAR, Move
from models.history.records import STEP, Shift, Timeline
from models.history.scan import Scanner
from models.history.series import Series
from models.history.undoing import mark_undone

_MOST_SCANS = 60


def find_changes(
    readings: Readings,
    factors: Codes,
    standard: Standard,
    is_machines: Callable[[Shift], bool] = lambda _: False,
    measured_from: int | None = None,
) -> Timeline:
    """`factors` has a row of codes for each place, with its machine last.

    A change that `is_machines` neither undoes a commit's, nor is undone by one.
    `measured_from` is the first revision that is asked about, if harness ran the trials. Those of
    one run were then interleaved, and they have the last word.
    """
    series = Series(readings, factors, standard.is_exact, measured_from is not None)
    _complete(fit := Fit(series))
    found = _timeline(fit, standard, is_machines)
    if measured_from is None:
        return found
    found, proven = _searched(fit, found, measured_from, is_machines)
    if not proven:
        return found
    for column, shift in proven:
        fit.add(column, Break(shift.rows, 0, proven=(int(shift.rows[0]),)))
    fit.refit()
    _complete(fit)
    return _searched(fit, _timeline(fit, standard, is_machines), measured_from, is_machines)[0]


def _searched(
    fit: Fit, found: Timeline, since: int, is_machines: Callable[[Shift], bool]
) -> tuple[Timeline, list[tuple[int, Shift]]]:
    """With what fresh trials say of the undecided steps, and with what the ends add to them.

    Also gives those that the trials prove, with their columns. They belong in the fit.
    """
    series, proven = fit.series, []

    def is_open(shift: Shift) -> bool:
        located = locate_shift(shift, found) if shift.kind == STEP else None
        if isinstance(located, Located) and located.change * shift.size > 0:
            proven.append((int(np.searchsorted(series.revisions, located.between[1])), shift))
        return located != Located(ALIKE)

    found = replace(found, undecided=list(filter(is_open, found.undecided)))
    missed, ends = judged_ends(series, series.value - fit.residual, found, since)
    if missed := list(filter(is_open, missed)):
        mark_undone([*found.changes, *missed], found.standard, is_machines)
    return replace(found, undecided=[*found.undecided, *missed], ends=ends), proven


def _timeline(fit: Fit, standard: Standard, is_machines: Callable[[Shift], bool]) -> Timeline:
    series = fit.series
    moves = [Move.of_step(fit, column, standard) for column in fit.steps]
    moves += [Move.of_ramp(fit, index, standard) for index in range(len(fit.ramps))]
    shifts = [(move, shift) for move in moves for shift in move.shifts()]
    unlisted, variance = _unlisted(fit, moves, shifts)
    for move in Move.of_small_steps(fit, unlisted, variance, standard):
        for shift in move.shifts():
            shifts.append((move, shift))
            unlisted[shift.rows] *= ~np.asarray(move.small_steps)[shift.rows]
    found = [*(shift for _, shift in shifts), *failing(series)]
    mark_undone(found, standard, is_machines)
    found.sort(key=lambda shift: (shift.revision, -len(shift.rows)))

    residual = fit.residual
    variance = 1 / np.maximum(fit.scatter.weight, 1e-300) + fit.scatter.shared[series.machine]
    strays = abs(residual) / np.sqrt(variance)
    strays *= (strays > CLEAR) & (abs(residual) > standard.limit(1))
    common, mass = fit.common(residual, False)[0], series.on_machine @ fit.scatter.weight
    together = common**2 * mass / (1 + mass * fit.scatter.shared) > CLEAR**2
    strays += (together & (abs(common) > standard.limit(1)))[series.machine] & series.is_known
    is_log = series.has_ratio[:, None]
    values, fitted = (
        np.where(series.is_known, np.where(is_log, np.exp(table * is_log), table), np.nan)
        for table in (series.value, series.value - residual)
    )
    undecided = [shift for shift in found if shift.finding.verdict == UNCLEAR]
    return Timeline(
        [shift for shift in found if shift.finding.verdict != UNCLEAR],
        [*undecided, *suspects(fit, variance, unlisted, standard)],
        *(series.revisions, values, fitted, series.ok, series.failed, strays),
        is_noisy=bool(
            (fit.scatter.weight / np.maximum(series.count, 1)).max(axis=1).mean()
            * standard.limit(1) ** 2
            < 1
        ),
        readings=series.readings,
        standard=standard,
    )


def _unlisted(
    fit: Fit, moves: list[Move], shifts: list[tuple[Move, Shift]]
) -> tuple[Floats, Floats]:
    """The size and the variance of each row's steps that are in no change, by their columns."""
    size, variance = np.zeros((2, *fit.level.shape))
    for move in (each for each in moves if each.kind == STEP):
        rows = move.rows[move.sizes.weight[move.rows] > 0]
        size[rows, move.start] = move.sizes.size[rows]
        variance[rows, move.start] = 1 / move.sizes.weight[rows]
    for move, shift in (each for each in shifts if each[0].kind == STEP):
        size[shift.rows, move.start] = 0
    return size, variance


def _complete(fit: Fit) -> None:
    """Adds the steps and ramps that it lacks."""
    scanner = Scanner(fit.series.factors)

    def settle(columns: list[int]) -> None:
        for _ in range(3):
            before = set(fit.steps)
            if not [column for column in columns if column in fit.steps and fit.settle(column)]:
                return
            fit.refit()
            columns = [column for column in fit.steps if column in columns or column not in before]

    def scan() -> bool:
        scanner.tried.clear()
        for number in range(_MOST_SCANS):
            if not (proposed := list(scanner.propose(fit))):
                return number > 0
            for column, step in proposed:
                fit.add(column, step)
            fit.refit()
            settle(list(dict.fromkeys(column for column, _ in proposed)))
        return True

    def add_steps() -> None:
        # A step that is dropped late may have stood in for another.
        for is_first in (True, False):
            if not scan() and not is_first:
                return
            fit.drop_bursts()
            before = set(fit.steps)
            settle(sorted(fit.steps, key=lambda column: len(fit.steps[column].rows)))
            if set(fit.steps) == before:
                return

    add_steps()
    for _ in range(3):
        if not find_ramps(fit):
            break
        add_steps()
