"""The status of a history as a gate, and the reason for it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from harness.analysis.compare.gate import rows_named
from harness.analysis.compare.question import unknown_direction
from harness.analysis.history.course import Course
from harness.analysis.history.records import History, HistoryChange
from harness.analysis.history.wording import headline, short, told
from models.compare.gate import CANNOT_TELL, gate_status, is_far


def gated(
    history: History, course: Course, measure: str, allows_missing: bool, gaps: Sequence[str]
) -> History:
    """`measure` names what adds trials, if anything does. `gaps` are further reasons to doubt."""
    if doubt := unknown_direction(course.results):
        return replace(history, status=CANNOT_TELL, reason=f"Cannot tell: {doubt}.")
    gaps = [*gaps, *_unmeasured(course, measure, allows_missing)]
    if doubts := [
        each for each in (*history.changes, *history.undecided) if _is_open(history, each)
    ]:
        last, fix = doubts[-1], f"{measure} decides it" if measure else "import more results"
        why = "may be the machine's doing" if last.may_be_machine else "has too few trials"
        if last.may_be_machine and not measure:
            fix = f"if so, add --since {short(last.until or last.revision)}"
        gaps.append(f"a change ({told(history, last)}) {why}; {fix}")
    status = gate_status(bool(history.regressions), not gaps)
    if status != CANNOT_TELL:
        return replace(history, status=status, reason=headline(history))
    return replace(history, status=status, reason=f"Cannot tell: {'. Also, '.join(gaps)}.")


def _is_open(history: History, change: HistoryChange) -> bool:
    """Whether a gate may not pass it, although it is not known to be worse."""
    if change.verdict != "unclear" or not change.holds:
        return False
    if not change.ratio:
        return True
    is_clear = change.low is not None and change.high and not change.low < 1 < change.high
    is_large = is_far(abs(math.log(change.ratio)), 0) or (is_clear and change.may_be_machine)
    return bool(is_large and (change.ratio > 1) != history.maximize)


def _unmeasured(course: Course, measure: str, allows_missing: bool) -> Iterator[str]:
    place, commit = course.readings.place, course.readings.commit
    last, newest = len(course.revisions) - 1, short(course.revisions[-1].name)
    fix = f"{measure} measures that" if measure else "import that"
    earlier, has_newest = commit < last, np.unique(place[commit == last])
    if not np.isin(has_newest, place[earlier]).any():
        yield f"no row is measured both at {newest} and before it; {fix}"
        return
    planned = np.arange(course.planned)
    lacking = np.setdiff1d(planned, np.intersect1d(has_newest, place[earlier]))
    if len(lacking):
        rows = rows_named(list(map(course.levels, lacking)))
        yield f"{rows} must be measured at {newest} and before it; {fix}"
    previous = place[commit == commit[earlier].max()]
    if (
        len(missing := np.setdiff1d(previous, np.append(has_newest, planned)))
        and not allows_missing
    ):
        rows = rows_named(list(map(course.levels, missing)))
        yield f"{newest} lacks {rows.rstrip(',')}; {fix}, or add --allow-missing"
