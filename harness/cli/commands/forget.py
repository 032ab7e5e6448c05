"""`harness forget`."""

import dataclasses
from typing import Annotated

import typer

from harness.cli.arguments import AsJson, Data
from harness.cli.output import print_json, print_table, print_text
from harness.text import command, counted, some


def register(app: typer.Typer) -> None:
    app.command()(forget)


def forget(
    data: Data,
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[RUN]...", help="Without any, the runs and imports are listed."),
    ] = None,
    restore: Annotated[bool, typer.Option("--restore", help="Undo forgetting them.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the runs and imports, or take some back. Nothing is deleted."""
    from harness.importing import forgetting

    if restore and not names:
        raise typer.BadParameter("name the runs to restore", param_hint="--restore")
    runs = forgetting.forget(data, names, restore) if names else forgetting.list_runs(data)
    if as_json:
        print_json([dataclasses.asdict(each) for each in runs])
        return
    print_table(
        ["run", "file", "started", "benchmark", "machine", "revision", "trials", "current"],
        (
            [
                *(each.run, each.file or "-", (each.started_at or "-")[:16]),
                *(some(each.benchmarks, 2), some(each.machines, 2)),
                some(each.revisions, 2) or "-",
                f"{each.trials:,}",
                "forgotten" if each.forgotten else f"{each.current:,}",
            ]
            for each in runs
        ),
    )
    if names and not restore:
        undo = command("forget", data, *names, "--restore")
        print_text(
            f"forgot {counted(sum(each.trials for each in runs), 'trial')}; `{undo}` undoes it"
        )
