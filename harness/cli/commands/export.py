"""`harness export`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from harness.cli.arguments import BenchmarkName, Data
from harness.cli.output import data_output, say
from harness.errors import InputError
from harness.formats.export import FORMATS
from harness.text import counted

ExportFormat = StrEnum("ExportFormat", list(FORMATS))  # type: ignore[misc]


def register(app: typer.Typer) -> None:
    app.command()(export)


def export(
    data: Data,
    benchmark: BenchmarkName = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Default: standard output.")
    ] = None,
    format_: Annotated[
        ExportFormat | None, typer.Option("--format", help="Default: the file's ending, else csv.")
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Also the trials that are no longer current.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON list of all rows.")] = False,
) -> None:
    """Write a row per trial."""
    from harness.analysis.export import open_export
    from harness.cli.files import replacing

    ending = output.suffix.lower().lstrip(".") if output else ""
    kind = format_ or ("json" if as_json else ending if ending in FORMATS else "csv")
    if FORMATS[kind].is_binary and not output and sys.stdout.isatty():
        raise InputError(f"{kind.capitalize()} is binary; name a file with -o")
    with open_export(data, benchmark, everything) as rows:
        if output is None or str(output) == "-":
            rows.write(kind, data_output())
            return
        with replacing(output) as file:
            rows.write(kind, file)
        say(f"wrote {counted(rows.count, 'trial')} to {output}")
