"""`harness compare`."""

from dataclasses import asdict
from typing import Annotated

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


def register(app: typer.Typer) -> None:
    app.command()(compare)


def compare(
    data: Data,
    benchmark: BenchmarkName = None,
    base: Annotated[
        list[str] | None,
        typer.Option("--base", metavar="OPTION=LEVEL", help="Default: the last revision but one."),
    ] = None,
    new: Annotated[
        list[str] | None,
        typer.Option("--new", metavar="OPTION=LEVEL", help="Default: the last revision."),
    ] = None,
    threshold: Threshold = "2%",
    metric: ComparedMetric = None,
    maximize: Direction = None,
    settings: LevelSettings = None,
    measure: Annotated[
        bool,
        typer.Option("--measure", help="Add interleaved trials until the verdicts are clear."),
    ] = False,
    budget: Annotated[
        int | None,
        typer.Option(
            "--budget",
            metavar="N",
            help="The most trials that --measure adds. Default: 20 a row, and at least 200.",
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
    """Say whether a revision, a level or a machine is worse than another, and where."""
    from harness.analysis.compare.question import CompareRequest
    from harness.campaign.explaining import WhyRequest
    from harness.campaign.pairing import answer
    from harness.campaign.running import INTERRUPTED
    from harness.cli.comparison_text import as_markdown, print_comparison
    from harness.cli.step_terminal import StepTerminal

    asked = CompareRequest(
        base, new, metric, maximize, threshold, settings, fail_if_worse, allow_missing
    )
    explaining = WhyRequest.of(why, why_for, stacks)
    with summary_file(markdown) as write:
        comparison, fixes, status = answer(
            data, benchmark, asked, measure, budget, StepTerminal(), explaining
        )
        write(as_markdown(comparison, fail_if_worse))
    if as_json:
        print_json(asdict(comparison))
    else:
        print_comparison(comparison, fixes.measure, fail_if_worse)
    warn(*comparison.warnings)
    gate = comparison.status if fail_if_worse and status != INTERRUPTED else None
    raise typer.Exit(gate or status)
