"""A history in words, for the terminal, Markdown and the report."""

from harness.analysis.compare.records import spelled
from harness.analysis.compare.wording import share, size_text, where
from harness.analysis.history.records import History, HistoryChange
from harness.analysis.results import COMMIT_HASH
from harness.text import counted, some

_SHORT = 10


def short(revision: str) -> str:
    return revision[:_SHORT] if COMMIT_HASH.fullmatch(revision) else revision


def headline(history: History) -> str:
    span = f"From {short(history.first)} to {short(history.newest)}"
    if not history.changes and history.undecided:
        return f"{span}, no change is sure yet: {len(history.undecided):,} undecided."
    if not history.changes:
        return f"{span}, no change of over {share(history.threshold)} was found."
    count, worse = len(history.changes), history.regressions
    start = f"{span}, there {'is' if count == 1 else 'are'} {counted(count, 'change')}."
    if not worse:
        return f"{start} No change for the worse still holds."
    most = max(worse, key=lambda each: max(each.ratio, 1 / each.ratio) if each.ratio else 1e300)
    which = (
        f"{'It' if count == 1 else 'One'} is worse and still holds"
        if len(worse) == 1
        else (f"{len(worse):,} are worse and still hold, most of all")
    )
    later = history.changes[history.changes.index(most) :]
    is_eased = any(each.verdict == "better" and each.holds for each in later)
    eased = " A later gain may have taken a part of it back." if is_eased else ""
    return f"{start} {which}: {told(history, most)}.{eased}"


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
    rows = f"in {counted(change.rows, 'row')}" if change.among else ""
    return " ".join(filter(None, [rows, where(change.levels, change.machine)]))


def note_on(change: HistoryChange) -> str:
    parts = []
    if change.kind == "creep" and change.until:
        parts.append(f"a creep, until {short(change.until)}")
    elif change.kind == "fails" and change.undone_at:
        parts.append(f"works again at {short(change.undone_at)}")
    if change.undone_at and change.kind != "fails":
        parts.append(f"undone at {short(change.undone_at)}")
    if change.within:
        parts.append(f"may lie elsewhere in {'..'.join(map(short, change.within))}")
    elif change.skipped and change.kind != "creep":
        parts.append(f"or {counted(change.skipped, 'revision')} earlier")
    if change.new_specs:
        specs = some((name.removeprefix("spec.") for name in change.new_specs), prose=True)
        parts.append(f"coincides with new specs of the machine: {specs}")
    if change.may_be_machine:
        parts.append("cannot be told from a change of the machine")
    if change.among:
        levels = {name: level for name, level in change.among[0].items() if name != "machine"}
        parts.append(f"most clearly {spelled(levels) or change.among[0]['machine']}")
    return "; ".join(parts)
