"""`harness suggest`."""

import json
import shlex
from functools import partial
from typing import Annotated

import typer

from harness.cli.arguments import AcceptNewHostKeys, AsJson, BenchmarkName, Data, Seed
from harness.cli.model_arguments import (
    LevelSettings,
    MethodName,
    ModelledMetric,
    ModelMethod,
    OutputFile,
    Source,
    one_target,
)
from harness.cli.output import say, warn
from harness.cli.stages import stages
from harness.errors import InputError
from harness.text import closest, counted


def register(app: typer.Typer) -> None:
    app.command()(suggest)


def suggest(
    data: Data,
    targets: Annotated[
        list[str] | None,
        typer.Option("--target", metavar="M", help="The machine. Default: pick the machines too."),
    ] = None,
    benchmark: BenchmarkName = None,
    count: Annotated[
        int, typer.Option("--count", "-n", min=1, metavar="N", help="How many configurations.")
    ] = 10,
    optimize: Annotated[
        bool, typer.Option("--optimize", help="Look for the best configuration, not for accuracy.")
    ] = False,
    measure: Annotated[
        bool, typer.Option("--measure", help="Measure the picks; DATA must be an inventory.")
    ] = False,
    accept_new_host_keys: AcceptNewHostKeys = False,
    settings: LevelSettings = None,
    source: Source = None,
    method: MethodName = ModelMethod.joint,
    metric: ModelledMetric = None,
    output: OutputFile = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """List the configurations most worth measuring next, in one benchmark or in all."""
    from harness.analysis import suggestion
    from harness.analysis.model_request import ModelRequest
    from harness.cli.frames import check_output, emit, is_stdout
    from harness.config.locate import is_inventory

    target = one_target(targets) if targets else None
    if measure and not is_inventory(data):
        raise InputError(
            f"--measure measures, and {data} does not say how to reach the machines; "
            "give the inventory in its place"
        )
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
    if measure and target and picks and picks[0].machine not in found.listed:
        raise InputError(f"{data} has no machine '{target}'; {closest(target, found.listed)}")
    if picks or output or as_json:
        # A benchmark without options has one configuration, which needs no column to name it.
        table = found.table
        table = table if len(table.columns) else table.assign(machine=target)
        emit(table, "configurations", output, as_json)
    if len(picks) < count:
        left = f"only {counted(len(picks), 'configuration')}" if picks else "no configuration"
        verb = "are" if len(picks) > 1 else "is"
        say(f"{left} {verb} left to measure" + (f" on {target}" if target else ""))
    if picks and measure:
        from harness.campaign.running import measure_picks
        from harness.cli.terminal import Terminal

        raise typer.Exit(measure_picks(data, found.by_place, Terminal(), accept_new_host_keys))
    if picks and {"benchmark", "machine"} & set(found.table):
        say("to measure them, ask the same of an inventory with --measure")
    elif picks and output and not is_stdout(output) and output.suffix.lower() != ".json":
        path = json.dumps(str(output), ensure_ascii=False)
        say(
            f"to measure them, give {picks[0].benchmark} `design: {{list: {path}}}`, "
            f"and run an inventory that lists the machine with --machine "
            f"{shlex.quote(picks[0].machine)}"
        )
