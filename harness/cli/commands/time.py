"""`harness time`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from harness.cli.arguments import AcceptNewHostKeys, AsJson
from harness.cli.comparison_arguments import FailIfWorse, Threshold
from harness.cli.output import print_json, print_table, print_text, warn
from harness.errors import InputError
from harness.text import size, timing
from models.compare.gate import CANNOT_TELL

if TYPE_CHECKING:
    from harness.campaign.timing import Timed

_ALONE: dict[str, object] = {
    **dict.fromkeys(("ratio", "low", "high", "verdict", "status", "reason")),
    "rows": [],
    "causes": [],
}


def register(app: typer.Typer) -> None:
    app.command()(time)


def time(
    commands: Annotated[
        list[str], typer.Argument(metavar="'COMMAND'...", help="Each in quotes, as one argument.")
    ],
    host: Annotated[
        str | None, typer.Option("--on", metavar="HOST", help="Run them on this SSH host.")
    ] = None,
    runs: Annotated[
        int | None,
        typer.Option(
            "--runs",
            "-r",
            min=1,
            max=100_000,
            metavar="N",
            help="Runs of each. Default: until the verdict is clear.",
        ),
    ] = None,
    warmup: Annotated[
        int,
        typer.Option("--warmup", "-w", min=0, max=1000, metavar="N", help="Untimed runs first."),
    ] = 0,
    prepare: Annotated[
        str | None,
        typer.Option("--prepare", "-p", metavar="SCRIPT", help="Run by sh before each, untimed."),
    ] = None,
    shell: Annotated[
        bool, typer.Option("--shell", help="Run each by sh, for pipes and redirections.")
    ] = False,
    store: Annotated[
        Path | None, typer.Option("--store", metavar="FILE", help="Keep the trials in this store.")
    ] = None,
    benchmark: Annotated[
        str, typer.Option("--benchmark", "-b", metavar="NAME", help="Their name in the store.")
    ] = "time",
    threshold: Threshold = "2%",
    ssh_config: Annotated[
        Path | None,
        typer.Option("--ssh-config", metavar="FILE", help="In place of ~/.ssh/config."),
    ] = None,
    accept_new_host_keys: AcceptNewHostKeys = False,
    fail_if_worse: FailIfWorse = False,
    as_json: AsJson = False,
) -> None:
    """Time commands, and compare each with the first. It needs no file."""
    from harness.analysis.compare.threshold import threshold_of
    from harness.campaign.timing import TimeRequest, time_commands
    from harness.cli.step_terminal import StepTerminal

    if fail_if_worse and not commands[1:]:
        raise InputError("--fail-if-worse compares each command with the first; give two or more")
    asked = TimeRequest(
        *(commands, host, runs, warmup, prepare, shell, store, benchmark),
        *(threshold_of(threshold), ssh_config, accept_new_host_keys),
    )
    timed = time_commands(asked, StepTerminal(tells_failures=False))
    gate = timed.comparison if fail_if_worse else None
    if as_json:
        compared = asdict(timed.comparison) if timed.comparison else _ALONE
        times = [asdict(each) for each in timed.commands]
        print_json(compared | {"warnings": timed.warnings, "commands": times})
    else:
        if gate and gate.status == CANNOT_TELL:
            print_text(gate.reason)
        _print_times(timed)
    warn(*timed.warnings)
    raise typer.Exit(timed.exit_status or (gate and gate.status) or 0)


def _print_times(timed: "Timed") -> None:
    from harness.analysis.compare.wording import command_verdict

    header = ["command", "runs", "mean", "deviation", "min", "max", "user", "system", "memory"]
    lines = [
        [
            *(each.command, f"{each.runs:,}"),
            *map(timing, (each.mean_s, each.deviation_s, each.min_s, each.max_s)),
            *(timing(each.user_s), timing(each.system_s), size(each.max_rss_bytes)),
        ]
        for each in timed.commands
    ]
    if comparison := timed.comparison:
        for row in comparison.rows:
            print_text(command_verdict(comparison, row))
        print_text()
    print_table(header, lines)
