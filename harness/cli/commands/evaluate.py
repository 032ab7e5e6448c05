"""`harness evaluate`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from harness.cli.arguments import AsJson, BenchmarkName, Data, Seed
from harness.cli.model_arguments import Analysis, Metric, OutputFile, Validation


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


def register(app: typer.Typer) -> None:
    app.command()(evaluate)


def _list_option(name: str, metavar: str, description: str) -> object:
    return typer.Option(name, metavar=f"{metavar},...", help=description)


Texts = list[str] | None


def evaluate(
    data: Data,
    benchmark: BenchmarkName = None,
    methods: Annotated[
        Texts, _list_option("--method", "NAME", "joint (default), cart, or both on the same draws.")
    ] = None,
    sources: Annotated[Texts, _list_option("--source", "M", "Default: every machine.")] = None,
    targets: Annotated[Texts, _list_option("--target", "M", "Default: all the others.")] = None,
    samples: Annotated[
        Texts, _list_option("--sample", "SIZE", "On the source: 30, 3N (default) or all.")
    ] = None,
    picks: Annotated[Texts, _list_option("--picks", "SIZE", "On the target. Default: 10.")] = None,
    draws: Annotated[
        int | None,
        typer.Option(min=1, max=100_000, metavar="N", help="Default: 100 for cart, 10 with joint."),
    ] = None,
    validation: Annotated[
        Validation | None,
        typer.Option(help="Default: holdout, or leave-one-out if too little is measured for it."),
    ] = None,
    analysis: Annotated[
        Analysis, typer.Option(help="The table to make; the others show why a transfer works.")
    ] = Analysis.accuracy,
    metric: Metric = "time_s",
    jobs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Processes. Default: one a core.")
    ] = None,
    format_: Annotated[Format, typer.Option("--format")] = Format.table,
    output: OutputFile = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Measure how well a method predicts trials that it was not shown."""
    from harness.cli import evaluation_text
    from harness.cli.evaluations import Request, analyse
    from harness.cli.frames import check_output, emit
    from harness.cli.model_inputs import load_measured

    check_output(output)
    results = load_measured(data, benchmark, metric)
    request = Request(
        *(analysis, methods or [], sources or [], targets or [], samples or [], picks or []),
        *(draws, validation, metric, seed, jobs),
    )
    table = analyse(results, request)
    as_json = as_json or format_ is Format.json
    if output is None and format_ is Format.csv:
        output = Path("-")
    if output is None and not as_json:
        evaluation_text.show(analysis, table, results, metric)
    else:
        emit(table, "rows", output, as_json)
