"""`harness suggest`."""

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
from harness.cli.output import say, warn


def register(app: typer.Typer) -> None:
    app.command()(suggest)


def suggest(
    data: Data,
    targets: Target,
    benchmark: BenchmarkName = None,
    count: Annotated[
        int, typer.Option("--count", "-n", min=1, metavar="N", help="How many configurations.")
    ] = 10,
    source: Source = None,
    method: MethodName = Method.joint,
    metric: Metric = "time_s",
    output: OutputFile = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """List the configurations most worth measuring next on a machine, the best first."""
    import json
    import shlex

    import models
    from harness.cli.frames import check_output, emit, is_stdout
    from harness.cli.model_inputs import advising, check_metric, check_source, only_failed
    from harness.cli.units import counted
    from harness.errors import InputError
    from harness.results import load_planned
    from models.measurements import listing

    target = one_target(targets)
    check_output(output)
    results = load_planned(data, benchmark)
    if not results.options:
        raise InputError(f"{results.benchmark} has no options, so there is nothing to choose")
    check_metric(results, metric)
    if source != target:
        check_source(results, source, method)
    known = list(results.machines.index)
    if known and target not in known:
        say(f"{target} is taken as a new machine; there are trials on {listing(known)}")
    failed = only_failed(results, results.space, target)
    if failed.any():
        passed = counted(int(failed.sum()), "configuration")
        warn(f"passed over {passed} that only ever failed on {target}")
    with advising(data, results, metric):
        space = results.space[~failed]
        picks = models.suggest(results.trials, space, target, count, method, source, metric, seed)

    if len(picks) or output or as_json:
        emit(picks, "configurations", output, as_json)
    if len(picks) < count:
        left = f"only {len(picks):,} configurations are" if len(picks) else "no configuration is"
        say(f"{left} left to measure on {target}")
    if len(picks) and output and not is_stdout(output) and output.suffix.lower() != ".json":
        path = json.dumps(str(output), ensure_ascii=False)
        say(
            f"to measure them, give {results.benchmark} `design: {{list: {path}}}`, "
            f"and run the inventory with --machine {shlex.quote(target)}"
        )
