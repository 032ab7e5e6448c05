"""`harness predict`."""

import math
import sys
from typing import Annotated

import typer

from harness.cli.arguments import AsJson, BenchmarkName, Data, Seed
from harness.cli.model_arguments import (
    Method,
    MethodName,
    Metric,
    OutputFile,
    Source,
    Target,
    one_target,
)
from harness.cli.output import print_text, say, warn

_ROWS_ON_A_TERMINAL = 30


def register(app: typer.Typer) -> None:
    app.command()(predict)


def predict(
    data: Data,
    targets: Target,
    benchmark: BenchmarkName = None,
    source: Source = None,
    method: MethodName = Method.joint,
    metric: Metric = "time_s",
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="OPTION=LEVEL", help="Only this level. Repeatable."),
    ] = None,
    top: Annotated[
        int | None, typer.Option("--top", min=1, metavar="N", help="Only the N lowest.")
    ] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show what the model learnt.")] = False,
    output: OutputFile = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Predict every configuration on a machine, with a 90% interval."""
    import models
    from harness.cli.frames import check_output, emit, is_stdout
    from harness.cli.model_inputs import advising, check_source, load_measured, only_failed
    from harness.cli.settings import with_settings
    from models.measurements import measured

    target = one_target(targets)
    check_output(output)
    results = load_measured(data, benchmark, metric)
    check_source(results, source, method)
    chosen = with_settings(data, results, settings or [])
    with advising(data, results, metric) as complete:
        model = models.fit(results.trials, results.space, method, source, metric, seed)
        rows = chosen.join(model.predict(chosen, target))
        rows["measured"] = measured(results.trials, chosen, target, metric)
        doubts = list(map(complete, model.warnings(target)))

    is_table = output is None and not as_json
    if is_table and top is None and sys.stdout.isatty():
        top = _ROWS_ON_A_TERMINAL
    shown = rows.sort_values("predicted", kind="stable")[:top] if is_table or top else rows
    emit(shown, "predictions", output, as_json)

    tell = say if as_json or is_stdout(output) else print_text
    if is_table:
        tell("")
    if len(shown) < len(rows):
        tell(f"Shown: the lowest {len(shown):,}; --top {len(rows)} shows all.")
    if explain:
        tell(model.explain(target) + "\n")
    origin = f" from {model.source}" if hasattr(model, "source") else ""
    tell(
        f"{results.benchmark}: {metric} on {target}, by {method}{origin}; "
        f"{rows['measured'].count():,} of {len(rows):,} configurations are measured there.\n"
        + _accuracy(model.error(target))
    )
    if model.left_out:
        warn(f"left out {model.left_out:,} trials that failed, timed out or have no {metric}")
    if failed := only_failed(results, shown, target).sum():
        warn(f"{failed:,} of these have only failed on {target}; they are predicted as if they ran")
    for doubt in doubts:
        warn(doubt)


def _accuracy(error: float) -> str:
    figure = "unknown, as too little is measured" if math.isnan(error) else f"{error:.1%}"
    return f"Cross-validated error: {figure}. low and high bound a 90% interval."
