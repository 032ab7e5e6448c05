"""The answer of `harness compare`, for a terminal or as Markdown."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from harness.analysis.compare.records import Change, Comparison, Row, Why, spelled
from harness.analysis.compare.wording import (
    advice,
    has_drift,
    headline,
    interval,
    needed_trials,
    ratio_text,
    share,
    strength,
)
from harness.benchmark.metric import Metric
from harness.cli.output import print_table, print_text, printable
from harness.cli.why_text import (
    FUNCTION_HEADER,
    function_rows,
    print_why,
    why_remarks,
    why_sentences,
    why_title,
)
from harness.text import counted

_MOST_CAUSES, _MOST_ROWS, _MOST_PREDICTED = 8, 20, 5
_ORDER = ("worse", "better", "unclear", "same")
_FIGURES = ["ratio", "90% interval", "verdict"]
# Markup, and what a forge would turn into a link.
_MARKUP = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|:(?=[/\w])|(?<=www)\.")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@&#8203;", "\n": " ", "\t": " "}


class TitledTable(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    left_out: int


def print_comparison(comparison: Comparison, measure: str, is_gate: bool) -> None:
    """`measure` names what adds trials, if anything does."""
    print_listings(_opening(comparison, is_gate), _listings(comparison))
    if text := advice(comparison):
        fix = f"{measure[:1].upper()}{measure[1:]} adds more." if measure else "Import more."
        if not measure and has_drift(comparison):
            fix = "Separate files may have drifted: import both in one, or raise --threshold."
        print_text(f"\n{text} {fix}" if needed_trials(comparison) else f"\n{text}")
    print_why(comparison.why)


def print_listings(opening: Sequence[str], listings: Iterable[TitledTable]) -> None:
    for line in opening:
        print_text(line)
    for listing in listings:
        print_text()
        print_table(listing.header, listing.rows, listing.title)
        if listing.left_out:
            print_text(f"--json has {listing.left_out:,} more.")


def as_markdown(comparison: Comparison, is_gate: bool) -> str:
    opening, status = _opening(comparison, is_gate), comparison.status if is_gate else None
    closing = [advice(comparison), *why_as_markdown(comparison.why)]
    return markdown_of(opening, _listings(comparison), closing, status, comparison.warnings)


def markdown_of(
    opening: Sequence[str],
    listings: Iterable[TitledTable],
    closing: Sequence[str],
    status: int | None,
    warnings: Sequence[str],
) -> str:
    first, *parts = map(_literal, opening)
    parts.insert(0, f"**{first}**")
    for title, header, rows, left_out in listings:
        parts += [f"#### {title}", _markdown_table(header, rows)]
        parts += [f"And {left_out:,} more."] if left_out else []
    parts += filter(None, closing)
    parts += [] if status is None else [f"The gate's status is {status}."]
    parts += [f"> Warning: {_literal(text)}" for text in warnings]
    return "\n\n".join(parts) + "\n"


def why_as_markdown(why: Why | None) -> list[str]:
    """Its paragraphs."""
    if not why:
        return []
    rows = function_rows(why)
    return [
        f"#### {_literal(why_title(why))}",
        *map(_literal, why_sentences(why)),
        *([_markdown_table(FUNCTION_HEADER, rows)] if rows else []),
        *map(_literal, why_remarks(why)),
    ]


def _markdown_table(header: list[str], rows: list[list[str]]) -> str:
    lines = [map(_literal, header), ["---"] * len(header), *(map(_literal, r) for r in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def refusal_as_markdown(reason: str) -> str:
    return f"**Nothing was compared.**\n\nError: {_literal(reason)}\n"


def figures(change: Change) -> list[str]:
    return [ratio_text(change.ratio), interval(change), change.verdict]


def _literal(text: str) -> str:
    escaped = _MARKUP.sub(r"\\\g<0>", printable(text))
    return "".join(_ENTITIES.get(character, character) for character in escaped)


def _opening(comparison: Comparison, is_gate: bool) -> list[str]:
    first = comparison.reason if is_gate else headline(comparison)
    return [first, _summary(comparison)] if comparison.rows else [first]


def _summary(comparison: Comparison) -> str:
    rows = comparison.measured
    counts = {verdict: sum(row.verdict == verdict for row in rows) for verdict in _ORDER}
    tally = ", ".join(f"{count:,} {verdict}" for verdict, count in counts.items() if count)
    ratio = "" if comparison.ratio is None else f"the ratio is {ratio_text(comparison.ratio)}"
    ratio += f" ({interval(comparison)})" if comparison.low or comparison.high else ""
    metric = comparison.metric + (", where more is better" if comparison.maximize else "")
    return (
        f"{comparison.benchmark}, {metric}: overall {ratio or 'there is no ratio'}. "
        f"At a threshold of {share(comparison.threshold)}, of {counted(len(rows), 'row')}: {tally}."
    )


def _listings(comparison: Comparison) -> Iterator[TitledTable]:
    if not comparison.rows:
        return
    causes = comparison.causes
    if any(cause.levels or cause.machine for cause in causes):
        lines = [
            [spelled(each.levels) or "any", each.machine or "any", f"{each.rows:,}", *figures(each)]
            for each in causes[:_MOST_CAUSES]
        ]
        header = ["levels", "machine", "rows", *_FIGURES]
        yield TitledTable("Where it changed", header, lines, len(causes) - len(lines))
    rows = sorted(
        comparison.measured,
        key=lambda row: (_ORDER.index(row.verdict), not row.suspect, -strength(row)),
    )
    shown, options = rows[:_MOST_ROWS], _varied(comparison.rows)
    has_notes = any(row.note for row in shown)
    lines = [
        [
            *_place(row, options),
            *(_mean(each, comparison.metric) for each in (row.base_mean, row.new_mean)),
            *(f"{row.base_trials}/{row.new_trials}", *figures(row), *[row.note][:has_notes]),
        ]
        for row in shown
    ]
    header = ["machine", *options, "base", "new", "trials", *_FIGURES, *([""] if has_notes else [])]
    yield TitledTable("Measured", header, lines, len(rows) - len(shown))
    if rows := comparison.predicted:
        lines = [[*_place(row, options), *figures(row)] for row in rows[:_MOST_PREDICTED]]
        title = "Predicted to be worse, and not measured"
        yield TitledTable(title, ["machine", *options, *_FIGURES], lines, len(rows) - len(lines))


def _varied(rows: Sequence[Row]) -> list[str]:
    """An option with the same level in every row would only widen the table."""
    first = rows[0].levels
    return [name for name in first if any(row.levels[name] != first[name] for row in rows)]


def _place(row: Row, options: Sequence[str]) -> list[str]:
    return [row.machine, *(row.levels[name] for name in options)]


def _mean(value: float | None, metric: str) -> str:
    return "-" if value is None else Metric.named(metric).text(value)
