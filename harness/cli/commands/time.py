"""`harness time`."""

from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from harness.cli.arguments import AcceptNewHostKeys, AsJson
from harness.cli.comparison_arguments import AskWhy, FailIfWorse, Stacks, Threshold, WhyFor
from harness.cli.output import print_json, print_table, print_text, warn
from harness.errors import InputError
from harness.text import size, timing
from models.compare.gate import CANNOT_TELL

if TYPE_CHECKING:
    from harness.campaign.timing import Timed

_ALONE: dict[str, object] = {
    **dict.fromkeys(("ratio", "low", "high", "verdict", "status", "reason", "why")),
    "rows": [],
    "causes": [],
}


_ARITIES = {"-L": 2, "--parameter-list": 2, "-P": 3, "--parameter-scan": 3}


class WithSeveralValues(TyperCommand):
    """typer cannot repeat a flag that takes several values, so those are joined into one."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        joined, rest = [], iter(args)
        for word in rest:
            joined += [word, *rest] if word == "--" else [word]
            if count := _ARITIES.get(word):
                joined.append("\0".join(islice(rest, count)))
        return super().parse_args(ctx, joined)


def register(app: typer.Typer) -> None:
    app.command(cls=WithSeveralValues)(time)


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
    lists: Annotated[
        list[str] | None,
        typer.Option(
            "--parameter-list", "-L", metavar="NAME A,B", help="Put each value in place of {NAME}."
        ),
    ] = None,
    scans: Annotated[
        list[str] | None,
        typer.Option(
            "--parameter-scan", "-P", metavar="NAME FROM TO", help="The same, for a range."
        ),
    ] = None,
    step: Annotated[
        str | None,
        typer.Option("--parameter-step-size", "-D", metavar="STEP", help="That of -P. Default: 1."),
    ] = None,
    ignores_status: Annotated[
        bool, typer.Option("--ignore-failure", "-i", help="Accept a status other than 0.")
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
    why: AskWhy = False,
    why_for: WhyFor = None,
    stacks: Stacks = None,
    as_json: AsJson = False,
) -> None:
    """Time commands, and compare each with the first. It needs no file."""
    from harness.analysis.compare.threshold import threshold_of
    from harness.campaign.explaining import WhyRequest
    from harness.campaign.timing import TimeRequest, time_commands
    from harness.cli.step_terminal import StepTerminal
    from harness.cli.why_text import print_why

    parameters = _parameters(lists or [], scans or [], step)
    is_alone = not commands[1:] and all(len(values) == 1 for _, values in parameters)
    if fail_if_worse and is_alone:
        raise InputError("--fail-if-worse compares each command with the first; give two or more")
    explaining = WhyRequest.of(why, why_for, stacks)
    if explaining and is_alone:
        raise InputError("--why compares a command with the first; give two or more")
    asked = TimeRequest(
        *(commands, host, runs, warmup, prepare, shell, store, benchmark),
        *(threshold_of(threshold), ssh_config, accept_new_host_keys),
        parameters=parameters,
        ignores_status=ignores_status,
        why=explaining,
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
        print_why(timed.comparison.why if timed.comparison else None)
    warn(*timed.warnings)
    raise typer.Exit(timed.exit_status or (gate and gate.status) or 0)


def _parameters(
    lists: list[str], scans: list[str], step: str | None
) -> list[tuple[str, list[str]]]:
    from harness.benchmark.sweep import listed, scanned

    if any(each.count("\0") != 1 for each in lists):
        raise InputError("-L takes a name and its values, as in -L level 1,5,9")
    if any(each.count("\0") != 2 for each in scans):
        raise InputError("-P takes a name and two ends, as in -P threads 1 8")
    if step is not None and not scans:
        raise InputError("-D is the step of a range; add one, as in -P delay 0.3 0.7")
    ranges, given = ([each.split("\0") for each in own] for own in (scans, lists))
    return [
        *((name, scanned(name, first, last, step)) for name, first, last in ranges),
        *((name, listed(values)) for name, values in given),
    ]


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
