"""A history in words, for the terminal, Markdown and the report."""

import math

from harness.analysis.compare.records import spelled
from harness.analysis.compare.wording import share, size_text, where
from harness.analysis.history.records import History, HistoryChange
from harness.analysis.results import short
from harness.text import counted, some

_NOTABLE = 0.1


def headline(history: History) -> str:
    span = f"From {short(history.first)} to {short(history.newest)}"
    count, worse = len(history.changes), history.regressions
    start = f"{span}, there {'is' if count == 1 else 'are'} {counted(count, 'change')}."
    if not count and history.undecided:
        return f"{span}, no change is sure yet: {len(history.undecided):,} undecided."
    if not count:
        return f"{span}, no change of over {share(history.threshold)} was found.{_blur(history)}"
    if not worse:
        return f"{start} No change for the worse still holds.{_blur(history)}"
    which = (
        f"{'It' if count == 1 else 'One'} is worse and still holds"
        if len(worse) == 1
        else (f"{len(worse):,} are worse and still hold, most of all")
    )
    most = max(worse, key=strength)
    rest = _rest(history.metric, most)
    eased = f" Later changes took a part back: {rest}." if rest else ""
    doubt = " It cannot be told from a change of the machine." if most.may_be_machine else ""
    return f"{start} {which}: {told(history, most)}.{doubt}{eased}"


def _blur(history: History) -> str:
    unseen = history.unseen or 1
    if abs(unseen - 1) < max(_NOTABLE, 2 * history.threshold):
        return ""
    return f" Noise may hide a change in one row, up to {size_text(history.metric, unseen)}."


def _rest(metric: str, change: HistoryChange) -> str:
    if not change.remaining_ratio or not (rows := change.remaining_rows):
        return ""
    which = f" in {counted(rows, 'row')}" if rows < change.rows else ""
    if which and strength(change) >= abs(math.log(change.ratio or 1)):
        return f"now only{which}"
    return f"now {size_text(metric, change.remaining_ratio)}{which}"


def strength(change: HistoryChange) -> float:
    """The size of what is left of it. A failure outweighs any ratio."""
    ratio = change.remaining_ratio or change.ratio
    return abs(math.log(ratio)) if ratio else math.inf


def told(history: History, change: HistoryChange) -> str:
    """Such as `15% slower with mode=hash since 3a6bf9ce9a`."""
    parts = amount(history, change), place(change), f"since {short(change.revision)}"
    return " ".join(filter(None, parts))


def extent(history: History) -> str:
    metric = history.metric + (", where more is better" if history.maximize else "")
    return (
        f"{history.benchmark}, {metric}: {counted(history.trials, 'trial')} of "
        f"{counted(history.rows, 'row')}, in {history.measured_revisions:,} of "
        f"{counted(history.revisions, 'revision')}."
    )


def amount(history: History, change: HistoryChange) -> str:
    if change.ratio is not None:
        return size_text(history.metric, change.ratio)
    is_higher = (change.verdict == "worse") != history.maximize
    other = "changed" if change.verdict == "unclear" else "rose" if is_higher else "fell"
    return {"fails": "fails", "works": "works"}.get(change.kind, f"{history.metric} {other}")


def place(change: HistoryChange) -> str:
    """Empty for a change of all rows."""
    is_few = change.among or change.unmeasured_rows >= change.rows
    rows = f"in {counted(change.rows, 'row')}" if is_few else ""
    return " ".join(filter(None, [rows, where(change.levels, change.machine)]))


def note_on(metric: str, change: HistoryChange) -> str:
    parts = []
    if change.kind == "creep" and change.until:
        parts.append(f"a creep, until {short(change.until)}")
    elif change.kind == "fails" and change.undone_at:
        parts.append(f"works again at {short(change.undone_at)}")
    if change.undone_at and change.kind != "fails":
        parts.append(f"undone at {short(change.undone_at)}")
    if rest := _rest(metric, change):
        parts.append(f"partly undone: {rest}")
    if change.within:
        parts.append(f"may lie elsewhere in {'..'.join(map(short, change.within))}")
    elif change.skipped and change.kind != "creep":
        parts.append(f"or {counted(change.skipped, 'revision')} earlier")
    if change.unmeasured_rows >= change.rows:
        parts.append(f"not measured in {counted(change.unmeasured_rows, 'other row')}")
    if change.new_specs:
        specs = some((name.removeprefix("spec.") for name in change.new_specs), prose=True)
        parts.append(f"coincides with new specs of the machine: {specs}")
    if change.may_be_machine:
        parts.append("cannot be told from a change of the machine")
    if change.among:
        levels = {name: level for name, level in change.among[0].items() if name != "machine"}
        parts.append(f"most clearly {spelled(levels) or change.among[0]['machine']}")
    return "; ".join(parts)
