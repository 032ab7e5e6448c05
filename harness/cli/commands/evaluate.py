"""`harness evaluate`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from harness.analysis.choices import AnalysisKind, Validation
from harness.cli.arguments import AsJson, BenchmarkName, Data, Seed
from harness.cli.model_arguments import ModelledMetric, OutputFile
from harness.cli.output import progress, say, warn


class EvaluationFormat(StrEnum):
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
    sources: Annotated[
        Texts, _list_option("--source", "M", "Machines, or input=LEVEL. Default: all.")
    ] = None,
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
        AnalysisKind, typer.Option(help="The table to make; the others show why a transfer works.")
    ] = AnalysisKind.accuracy,
    metric: ModelledMetric = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Processes. Default: one a core.")
    ] = None,
    format_: Annotated[EvaluationFormat, typer.Option("--format")] = EvaluationFormat.table,
    output: OutputFile = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Measure how well a method predicts trials that it was not shown."""
    from harness.analysis.evaluation import EvaluationRequest, analyse
    from harness.analysis.question import Question, ask
    from harness.analysis.results import warned_trials
    from harness.cli import evaluation_text
    from harness.cli.frames import check_output, emit

    check_output(output)
    topic = ask(Question(data, benchmark, metric=metric))
    results, metric = topic.measured(), topic.metric.name
    request = EvaluationRequest(
        *(analysis, methods or [], sources or [], targets or [], samples or [], picks or []),
        *(draws, validation, metric, seed, jobs),
    )
    found = analyse(results, request, progress)
    warn(*topic.warnings, *warned_trials(results.table), *found.warnings)
    say(*found.notes)
    as_json = as_json or format_ is EvaluationFormat.json
    if output is None and format_ is EvaluationFormat.csv:
        output = Path("-")
    if output is None and not as_json:
        evaluation_text.show(analysis, found.table, results, metric)
    else:
        emit(found.table, "rows", output, as_json)
