"""`harness history`."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.arguments import AsJson, BenchmarkName, Data
from harness.cli.comparison_arguments import (
    AllowMissing,
    AskWhy,
    ComparedMetric,
    Direction,
    FailIfWorse,
    Markdown,
    Stacks,
    Threshold,
    WhyFor,
    summary_file,
)
from harness.cli.model_arguments import LevelSettings
from harness.cli.output import print_json, warn

if TYPE_CHECKING:
    from harness.analysis.history.records import History, HistoryChange
    from harness.cli.comparison_text import TitledTable

_MOST_CHANGES, _LONGEST_SUBJECT = 200, 50


def register(app: typer.Typer) -> None:
    app.command()(history)


def history(
    data: Data,
    benchmark: BenchmarkName = None,
    since: Annotated[
        str | None,
        typer.Option("--since", metavar="REVISION", help="Only the changes after this revision."),
    ] = None,
    threshold: Threshold = "2%",
    metric: ComparedMetric = None,
    maximize: Direction = None,
    settings: LevelSettings = None,
    measure: Annotated[
        bool,
        typer.Option("--measure", help="Measure the commits and rows that locate the changes."),
    ] = False,
    budget: Annotated[
        int | None,
        typer.Option(
            "--budget",
            metavar="N",
            help="The most trials that --measure adds. Default: 30 a row, and at least 300.",
        ),
    ] = None,
    markdown: Markdown = None,
    fail_if_worse: FailIfWorse = False,
    allow_missing: AllowMissing = False,
    why: AskWhy = False,
    why_for: WhyFor = None,
    stacks: Stacks = None,
    as_json: AsJson = False,
) -> None:
    """List every change over the revisions, with the levels and the machine that have it."""
    from harness.analysis.compare.question import CompareRequest
    from harness.analysis.history.wording import extent, headline
    from harness.campaign.explaining import WhyRequest
    from harness.campaign.history import answer
    from harness.cli.comparison_text import markdown_of, print_listings, why_as_markdown
    from harness.cli.step_terminal import StepTerminal
    from harness.cli.why_text import print_why

    asked = CompareRequest(
        None, None, metric, maximize, threshold, settings, fail_if_worse, allow_missing
    )
    explaining = WhyRequest.of(why, why_for, stacks)
    with summary_file(markdown) as write:
        found, status = answer(
            data, benchmark, asked, since, measure, budget, StepTerminal(), explaining
        )
        opening = [found.reason if fail_if_worse else headline(found), extent(found)]
        parts = {"Changes": found.changes, "Undecided": found.undecided}
        listings = [_listing(found, title, each) for title, each in parts.items() if each]
        gate = found.status if fail_if_worse else None
        write(markdown_of(opening, listings, why_as_markdown(found.why), gate, found.warnings))
    if as_json:
        print_json(asdict(found))
    else:
        print_listings(opening, listings)
        print_why(found.why)
    warn(*found.warnings)
    raise typer.Exit(gate or status)


def _listing(found: "History", title: str, changes: "list[HistoryChange]") -> "TitledTable":
    from harness.analysis.compare.records import Change
    from harness.analysis.compare.wording import interval
    from harness.analysis.history.wording import amount, place
    from harness.analysis.results import short
    from harness.cli.comparison_text import TitledTable

    def cut(text: str) -> str:
        return text if len(text) <= _LONGEST_SUBJECT else f"{text[: _LONGEST_SUBJECT - 1]}…"

    lines = [
        {
            "revision": short(each.revision),
            "date": (each.date or "")[:10],
            "where": place(each).removeprefix("with ") or "all rows",
            "rows": f"{each.rows:,}",
            "change": amount(found, each),
            "verdict": each.verdict,
            "ratio's 90% interval": interval(Change(each.ratio, each.low, each.high, "", 0)),
            "subject": cut(each.subject or ""),
            "note": each.note,
        }
        for each in changes[-_MOST_CHANGES:]
    ]
    header = [name for name in lines[0] if any(line[name] for line in lines)]
    rows = [[line[name] for name in header] for line in lines]
    return TitledTable(title, header, rows, len(changes) - len(lines))
