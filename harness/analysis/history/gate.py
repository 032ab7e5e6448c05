"""The status of a history as a gate, and the reason for it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from harness.analysis.compare.coverage import cannot_be_judged
from harness.analysis.compare.gate import reason_to_doubt, rows_named
from harness.analysis.compare.question import CompareRequest, contrast_of, unknown_direction
from harness.analysis.compare.records import Comparison
from harness.analysis.compare.stored import compare_results
from harness.analysis.compare.wording import headline as comparison_headline
from harness.analysis.compare.wording import place, size_text
from harness.analysis.history.course import Course
from harness.analysis.history.records import History, HistoryChange
from harness.analysis.history.wording import amount, headline, told
from harness.analysis.history.wording import place as rows_of
from harness.analysis.question import setting_texts
from harness.analysis.results import short
from harness.errors import NotMeasuredError
from models.compare.gate import CANNOT_TELL, FAILED, gate_status, is_far
from models.history.edges import lasting_losses


def gated(
    history: History, course: Course, measure: str, asked: CompareRequest, gaps: Sequence[str]
) -> History:
    """`measure` names what adds trials, if anything does. `gaps` are further reasons to doubt."""
    if doubt := unknown_direction(course.results):
        return replace(history, status=CANNOT_TELL, reason=reason_to_doubt([doubt]))
    gaps = [*gaps, *_unmeasured(history, course, measure, asked.allows_missing)]
    timeline = course.timeline
    for shift in timeline.undecided if timeline and not history.regressions else ():
        if shift.is_of_ends and shift.stays_worse(course.standard):
            change = course.change(shift)
            size = " ".join(filter(None, [amount(history, change), rows_of(change)]))
            sides = f"{short(change.revision)} is worse than {short(change.after)}"
            accept = f"To accept it, add --since {short(change.revision)}"
            reason = f"{sides}: {size}. No one commit is known to cause that. {accept}."
            return replace(history, status=FAILED, reason=reason)
    if timeline and (noisy := [each for each in timeline.ends if len(each.suspects)]):
        rows, end = rows_named(list(map(course.levels, noisy[0].suspects))), noisy[0].high
        fix = f"{measure} adds trials, or use" if measure else "use"
        gaps.append(
            f"noise may hide that {rows} is far worse at {short(course.revisions[end].name)}; "
            f"{fix} a quieter machine"
        )
    if doubts := [
        each for each in (*history.changes, *history.undecided) if is_in_doubt(history, each)
    ]:
        last, fix = doubts[-1], f"{measure} decides it" if measure else "import more results"
        why = "may be the machine's doing" if last.may_be_machine else "has too few trials"
        if last.may_be_machine and not measure:
            fix = f"if so, add --since {short(last.until or last.revision)}"
        gaps.append(f"a change ({told(history, last)}) {why}; {fix}")
    if course.results.is_imported and not (gaps or history.regressions):
        gaps += _added_up(history, course)
    if not history.regressions and (ends := _ends_under_limits(history, course, asked)):
        broken = [row for row in ends.measured if row.breaks]
        if row := min(broken, key=lambda row: row.verdict != "worse", default=None):
            breach = f"{short(history.newest)} breaks the limit {row.breaks} {place(row)}"
            if row.verdict == "worse":
                return replace(history, status=FAILED, reason=f"{breach}.")
            gaps.append(f"{breach}, but noise may explain that; `compare` it with more trials")
        if ends.failure:
            return replace(history, status=FAILED, reason=comparison_headline(ends))
    status = gate_status(bool(history.regressions), not gaps)
    if status != CANNOT_TELL:
        return replace(history, status=status, reason=headline(history))
    return replace(history, status=status, reason=reason_to_doubt(gaps))


def _added_up(history: History, course: Course) -> list[str]:
    """A gap if small steps, and what is left of undone ones, together exceed the threshold."""
    if not course.timeline or not (rows := lasting_losses(course.timeline, course.since)):
        return []
    size, newest = size_text(history.metric, next(iter(rows.values()))), short(history.newest)
    which = rows_named(list(map(course.levels, rows)))
    return [
        f"{which} got worse since {short(history.first)} ({size}), in no one change; "
        f"to accept that, add --since {newest}"
    ]


def _ends_under_limits(
    history: History, course: Course, asked: CompareRequest
) -> Comparison | None:
    """The newest revision against the first, if the objective has limits."""
    if not course.results.objective.where or history.revisions < 2:
        return None
    kept = [text for text in setting_texts(asked.settings, {}) if not text.startswith("revision=")]
    ends = {"revision": history.first}, {"revision": history.newest}
    asked = replace(asked, base=ends[0], new=ends[1], settings=kept)
    contrast = contrast_of(course.results, asked, list(course.places["machine"].unique()))
    try:
        return compare_results(course.results, contrast, predict=False)
    except NotMeasuredError:
        return None


def is_in_doubt(history: History, change: HistoryChange) -> bool:
    """Whether a gate may not pass it, although it is not known to be worse."""
    if change.verdict != "unclear" or not change.holds:
        return False
    if not change.ratio:
        return True
    is_clear = change.low is not None and change.high and not change.low < 1 < change.high
    is_clear = is_clear and abs(change.ratio - 1) > history.threshold
    is_large = is_clear or is_far(abs(math.log(change.ratio)), 0)
    return bool(is_large and (change.ratio > 1) != history.maximize)


def _unmeasured(
    history: History, course: Course, measure: str, allows_missing: bool
) -> Iterator[str]:
    at, commit = course.readings.place, course.readings.commit
    last, newest = len(course.revisions) - 1, short(course.revisions[-1].name)
    fix = f"{measure} measures that" if measure else "import that"
    # Nothing comes after a newest revision that is accepted, and `--measure` takes nothing older.
    earlier, has_newest = (
        (commit < last) | (0 < course.since == last),
        np.unique(at[commit == last]),
    )
    if not np.isin(has_newest, at[earlier]).any():
        yield f"no row is measured both at {newest} and before it; {fix}"
        return
    if (course.readings.is_timeout | np.isnan(course.readings.value))[commit == last].all():
        yield f"no trial of {newest} gives {history.metric}; mend what makes them fail"
    is_first, has_value = commit == course.since, ~np.isnan(course.readings.value)
    if 0 < course.since < last and is_first.any() and not has_value[commit <= course.since].any():
        remedy = "give --since a revision that works"
        yield f"no trial of {short(history.first)} gives {history.metric}; {remedy}"
    is_new = ~np.isin(has_newest, at[commit <= max(course.since, commit.min())])
    broken = has_newest[is_new & course.never_works[has_newest]]
    for gap in cannot_be_judged(list(map(course.levels, broken))):
        yield f"{gap}. To accept that, add --since {newest}"
    planned = np.arange(course.planned)
    lacking = np.setdiff1d(planned, np.intersect1d(has_newest, at[commit <= course.since]))
    if len(lacking):
        rows = rows_named(list(map(course.levels, lacking)))
        yield f"{rows} must be measured at {short(history.first)} and at {newest}; {fix}"
    previous = at[commit >= min(last + 1 - history.revisions, commit[earlier].max())]
    if (
        len(missing := np.setdiff1d(previous, np.append(has_newest, planned)))
        and not allows_missing
    ):
        rows = rows_named(list(map(course.levels, missing)))
        yield f"{newest} lacks {rows.rstrip(',')}; {fix}, or add --allow-missing"
