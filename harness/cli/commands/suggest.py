"""`harness suggest`."""

import json
import shlex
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
from harness.cli.output import say, warn
from harness.cli.stages import stages


def register(app: typer.Typer) -> None:
    app.command()(suggest)


def suggest(
    data: Data,
    targets: Target,
    benchmark: BenchmarkName = None,
    count: Annotated[
        int, typer.Option("--count", "-n", min=1, metavar="N", help="How many configurations.")
    ] = 10,
    optimize: Annotated[
        bool, typer.Option("--optimize", help="Look for the best configuration, not for accuracy.")
    ] = False,
    settings: LevelSettings = None,
    source: Source = None,
    method: MethodName = ModelMethod.joint,
    metric: ModelledMetric = None,
    output: OutputFile = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """List the configurations most worth measuring next on a machine, the best first."""
    from harness.analysis import suggestion
    from harness.analysis.model_request import ModelRequest
    from harness.cli.frames import check_output, emit, is_stdout

    target = one_target(targets)
    check_output(output)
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
        found = suggestion.suggest(asked, count, optimize, partial(stage, "choosing"))
    warn(*found.warnings)
    say(*found.notes)
    picks = found.picks
    if len(picks) or output or as_json:
        emit(picks, "configurations", output, as_json)
    if len(picks) < count:
        left = f"only {len(picks):,} configurations are" if len(picks) else "no configuration is"
        say(f"{left} left to measure on {target}")
    if len(picks) and output and not is_stdout(output) and output.suffix.lower() != ".json":
        path = json.dumps(str(output), ensure_ascii=False)
        say(
            f"to measure them, give {found.benchmark} `design: {{list: {path}}}`, "
            f"and run an inventory that lists the machine with --machine "
            f"{shlex.quote(found.machine)}"
        )
