"""`harness predict`."""

import sys
from dataclasses import asdict
from functools import partial
from typing import Annotated

import typer

from harness.cli.arguments import AsJson, BenchmarkName, Data, Seed
from harness.cli.model_arguments import (
    LevelSettings,
    MethodName,
    ModelledMetric,
    ModelMethod,
    OutputFile,
    Source,
    Target,
    one_target,
)
from harness.cli.output import print_text, say, warn
from harness.cli.stages import stages

_ROWS_ON_A_TERMINAL = 30


def register(app: typer.Typer) -> None:
    app.command()(predict)


def predict(
    data: Data,
    targets: Target,
    benchmark: BenchmarkName = None,
    source: Source = None,
    method: MethodName = ModelMethod.joint,
    metric: ModelledMetric = None,
    settings: LevelSettings = None,
    top: Annotated[
        int | None, typer.Option("--top", min=1, metavar="N", help="Only the N best.")
    ] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show what the model learnt.")] = False,
    output: OutputFile = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Predict every configuration on a machine, with a 90% interval."""
    import pandas as pd

    from harness.analysis import prediction
    from harness.analysis.model_request import ModelRequest
    from harness.cli import prediction_text
    from harness.cli.frames import check_output, emit, is_stdout
    from models.lab.grid import OTHER_BENCHMARKS

    target = one_target(targets)
    check_output(output)
    is_table = output is None and not as_json
    if is_table and top is None and sys.stdout.isatty():
        top = _ROWS_ON_A_TERMINAL
    asked = ModelRequest(
        data,
        benchmark,
        machine=target,
        metric=metric,
        settings=settings,
        seed=seed,
        method=method,
        source=source,
    )
    with stages() as stage:
        found = prediction.predicted_space(
            asked, top, is_table, explain, partial(stage, "predicting")
        )
    rows = found.rows
    if found.rests_on and as_json:
        grounds = asdict(found.rests_on)
        each = [grounds if basis == OTHER_BENCHMARKS else None for basis in rows.iloc[:, -1]]
        rows = rows.assign(rests_on=pd.Series(each, rows.index, object))
    emit(rows, "predictions", output, as_json)

    tell = say if as_json or is_stdout(output) else print_text
    if is_table:
        tell("")
    if len(found.rows) < found.total:
        end = "highest" if found.maximize else "lowest"
        tell(f"Shown: the {end} {len(found.rows):,}; --top {found.total} shows all.")
    if explain:
        tell(found.explanation + "\n")
    tell("\n".join(prediction_text.summary(found, method)))
    warn(*found.warnings)
