"""`harness export`."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from harness.cli.arguments import BenchmarkName, Data
from harness.cli.output import say


class Format(StrEnum):
    csv = "csv"
    jsonl = "jsonl"
    parquet = "parquet"


def register(app: typer.Typer) -> None:
    app.command()(export)


def export(
    data: Data,
    benchmark: BenchmarkName = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Default: standard output.")
    ] = None,
    format_: Annotated[
        Format | None, typer.Option("--format", help="Default: the file's ending, else csv.")
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Also the trials that are no longer current.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="One JSON list of all rows.")] = False,
) -> None:
    """Write a row per trial."""
    from harness.cli.files import replacing
    from harness.errors import InputError
    from harness.formats.export import WRITERS, Export
    from harness.store.database import Store
    from harness.store.definitions import read_definitions
    from harness.store.locate import pick, store_path
    from harness.store.table import Table
    from harness.store.view import View

    ending = output.suffix.lower().lstrip(".") if output else ""
    kind = format_ or ("json" if as_json else ending if ending in WRITERS else "csv")
    if kind == "parquet" and not output and sys.stdout.isatty():
        raise InputError("Parquet is binary; name a file with -o")
    with Store(store_path(data)) as store:
        stored = read_definitions(store)
        chosen = [pick(stored, benchmark, data)] if benchmark else stored.values()
        rows = Export([Table(View(store, definition), everything) for definition in chosen])
        if output is None or str(output) == "-":
            WRITERS[kind](rows, sys.stdout.buffer)
            sys.stdout.buffer.flush()
            return
        with replacing(output) as file:
            WRITERS[kind](rows, file)
        say(f"wrote {rows.count:,} trials to {output}")
