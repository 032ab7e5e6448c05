"""A comparison in words, for the terminal, a pull request and the report."""

import math
from collections.abc import Mapping, Sequence

from harness.analysis.compare.records import Cause, Change, Comparison, Row, spelled
from harness.text import counted, number, percent, some

_MOST_NAMED = 2
_FEW_TRIALS, _MANY_TRIALS = 1000, 10_000


def headline(comparison: Comparison) -> str:
    """The verdict in one sentence and, if the new side fails, why."""
    if not (failure := comparison.failure):
        return _verdict(comparison)
    new, base = spelled(comparison.new), spelled(comparison.base)
    step = f" at the {failure.step} step" if failure.step else ""
    error = f": {failure.error.rstrip('.')}" if failure.error else ""
    if comparison.only_fails:
        return f"{new} fails{step}, where {base} works{error}."
    return f"{_verdict(comparison)} In {counted(failure.rows, 'row')}, {new} fails{step}{error}."


def _verdict(comparison: Comparison) -> str:
    new, base = spelled(comparison.new), spelled(comparison.base)
    if broken := [row for row in comparison.measured if row.breaks and row.verdict == "worse"]:
        rest = f", and in {counted(len(broken) - 1, 'more row')}" if broken[1:] else ""
        return f"{new} is worse than {base} {place(broken[0])} ({broken[0].note}){rest}."
    for verdict in ("worse", "better"):
        causes = [each for each in comparison.causes if each.verdict == verdict]
        rows = [each for each in comparison.measured if each.verdict == verdict]
        parts: list[Cause] | list[Row] = [each for each in causes if place(each)]
        is_general = len(parts) < len(causes) or len(comparison.measured) == 1
        if comparison.verdict == verdict and (is_general or not (parts or rows)):
            most = f", and most of all {_placed(comparison, parts[0])}" if parts else ""
            return f"{new} is {verdict} than {base}: {amount(comparison, comparison)}{most}."
        if parts := parts or sorted(rows, key=lambda row: -strength(row)):
            named = some([_placed(comparison, each) for each in parts[:_MOST_NAMED]], prose=True)
            more = len(parts) - _MOST_NAMED
            rest = f", and in {counted(more, 'more case')}" if more > 0 else ""
            return f"{new} is {verdict} than {base} {named}{rest}."
    overall, open_rows = amount(comparison, comparison), _unclear(comparison)
    if comparison.verdict == "same":
        but = f", but {open_rows:,} of {len(comparison.measured):,} rows are unclear"
        return (
            f"{new} is the same as {base}, to within {share(comparison.threshold)}: "
            f"{overall}{but if open_rows else ''}."
        )
    return f"It is unclear whether {new} differs from {base}: {overall}."


def command_verdict(comparison: Comparison, row: Row) -> str:
    """The verdict on one command of `time`."""
    new, base = f"`{row.levels['command']}`", f"`{comparison.base['command']}`"
    size = f"{amount(comparison, row)} (ratio {ratio_text(row.ratio)}"
    size += f", 90% interval {interval(row)})" if row.low else ")"
    if row.verdict == "same":
        return f"{new} is the same as {base}, to within {share(comparison.threshold)}: {size}."
    if row.verdict == "unclear":
        more = _to_decide(comparison, [row], "more", "it")
        return f"It is unclear whether {new} differs from {base}: {size}. {more}"
    return f"{new} is {row.verdict} than {base}: {size}."


def advice(comparison: Comparison) -> str:
    """What would settle the unclear verdicts; empty if there are none."""
    sentences = []
    is_across_machines = "machine" in comparison.new
    trials = "interleaved" if has_drift(comparison) and not is_across_machines else "more"
    if comparison.verdict == "unclear" and comparison.rows:
        sentences.append(_to_decide(comparison, [comparison], trials, "the overall verdict"))
    rows = [row for row in comparison.measured if row.verdict == "unclear"]
    if rows and len(comparison.measured) > 1:
        sentences.append(_to_decide(comparison, rows, trials, counted(len(rows), "unclear row")))
    if sentences and has_drift(comparison) and is_across_machines:
        sentences.append("Drift stays, so a change near the threshold needs a larger --threshold.")
    return " ".join(sentences)


def needed_trials(comparison: Comparison) -> int:
    """The most that `advice` asks for."""
    return max(_within_reach(comparison, parts) for parts in ([comparison], comparison.measured))


def _within_reach(comparison: Comparison, parts: Sequence[Change]) -> int:
    """About how many more would decide these, or 0 if nobody would wait for so many."""
    had = sum(row.base_trials + row.new_trials for row in comparison.measured)
    needed = roughly(sum(each.more_trials for each in parts))
    return needed if needed <= min(max(10 * had, _FEW_TRIALS), _MANY_TRIALS) else 0


def _to_decide(comparison: Comparison, parts: Sequence[Change], kind: str, what: str) -> str:
    if needed := _within_reach(comparison, parts):
        return f"About {needed:,} {kind} trials would decide {what}."
    widest = max((abs(end - 1) for e in parts for end in (e.low, e.high) if end), default=0)
    if not 0 < widest < 1:
        return f"There are far too few trials to decide {what}."
    return (
        f"At {share(comparison.threshold)}, too many trials would be needed to decide {what}: "
        f"use a quieter machine, longer trials, or --threshold {math.floor(100 * widest) + 1}%."
    )


def has_drift(comparison: Comparison) -> bool:
    """Whether the sides of some row come from different runs, which more such runs do not mend."""
    return any(row.ratio and not row.interleaved for row in comparison.measured)


def amount(comparison: Comparison, change: Change) -> str:
    """Such as `15% slower`, or `size_bytes 3.0% lower`."""
    if change.ratio is None:
        return getattr(change, "note", "") or _without_ratio(comparison, change)
    return size_text(comparison.metric, change.ratio)


def size_text(metric: str, ratio: float) -> str:
    is_time = metric == "time_s"
    if ratio <= 0:
        return f"{metric} {'is 0' if ratio == 0 else 'changed its sign'}"
    if ratio == 1:
        return "no change"
    if is_time and not 0.5 < ratio < 2:
        size = f"{number(max(ratio, 1 / ratio))} times"
        return f"{size} as {'slow' if ratio > 1 else 'fast'}"
    if is_time:
        return f"{percent(ratio - 1)} slower" if ratio > 1 else f"{percent(1 - ratio)} less time"
    return f"{metric} {percent(abs(ratio - 1))} {'higher' if ratio > 1 else 'lower'}"


def place(part: Row | Cause) -> str:
    """Such as `with mode=hash on pi4`; empty for a general change."""
    return where(part.levels, part.machine)


def where(levels: Mapping[str, str], machine: str | None) -> str:
    parts = [f"with {spelled(levels)}" if levels else "", f"on {machine}" if machine else ""]
    return " ".join(filter(None, parts))


def ratio_text(ratio: float | None) -> str:
    return "-" if ratio is None else f"{ratio:.3f}" if 0.1 <= ratio < 10 else number(ratio)


def interval(change: Change) -> str:
    if change.low is None:
        return "-" if change.high is None else f"under {ratio_text(change.high)}"
    if change.high is None:
        return f"over {ratio_text(change.low)}"
    return f"{ratio_text(change.low)} to {ratio_text(change.high)}"


def share(threshold: float) -> str:
    return f"{100 * threshold:g}%"


def strength(change: Change) -> float:
    """For sorting. A change without a ratio is the strongest."""
    return max(change.ratio, 1 / change.ratio) if change.ratio else float("inf")


def _placed(comparison: Comparison, part: Row | Cause) -> str:
    return f"{place(part)} ({amount(comparison, part)})"


def _without_ratio(comparison: Comparison, change: Change) -> str:
    rows = [change] if isinstance(change, Row) else comparison.measured
    for row in rows:
        if row.ratio is None and row.verdict == change.verdict:
            return row.note or f"{comparison.metric} was 0"
    return "there is no ratio"


def _unclear(comparison: Comparison) -> int:
    return sum(row.verdict == "unclear" for row in comparison.measured)


def roughly(count: int) -> int:
    return int(float(f"{count:.2g}"))
