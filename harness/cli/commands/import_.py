"""`harness import`."""

import codecs
import dataclasses
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from harness.cli.arguments import AsJson
from harness.cli.output import print_json, print_text, warn


class TimeUnit(StrEnum):
    s = "s"
    ms = "ms"
    us = "us"
    ns = "ns"


class Decimal(StrEnum):
    point = "point"
    comma = "comma"


def register(app: typer.Typer) -> None:
    app.command("import")(import_)


def import_(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="CSV, TSV, an export, or hyperfine's JSON.")
    ],
    store: Annotated[
        Path, typer.Option("--store", metavar="DATA", help="A store, new or old, or an inventory.")
    ],
    benchmark: Annotated[
        str | None, typer.Option("--benchmark", "-b", help="Its name; an export has its own.")
    ] = None,
    machine: Annotated[
        str | None, typer.Option("--machine", help="The machine, if the file names none.")
    ] = None,
    machine_column: Annotated[
        str | None, typer.Option("--machine-column", help="Default: machine.")
    ] = None,
    time_column: Annotated[
        str | None, typer.Option("--time-column", help="Default: time_s.")
    ] = None,
    time_unit: Annotated[
        TimeUnit, typer.Option("--time-unit", help="The unit of that column.")
    ] = TimeUnit.s,
    options: Annotated[
        list[str] | None,
        typer.Option("--options", metavar="A,B", help="Default: all columns with no other use."),
    ] = None,
    metrics: Annotated[
        list[str] | None,
        typer.Option("--metrics", metavar="A,B", help="Columns of further measured numbers."),
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            "--column",
            metavar="NAME=COLUMN",
            help="The file's column for a spec or another field, such as arch=hw_arch. Repeatable.",
        ),
    ] = None,
    rename: Annotated[
        list[str] | None,
        typer.Option("--rename", metavar="OLD=NEW", help="Rename a machine. Repeatable."),
    ] = None,
    decimal: Annotated[
        Decimal | None,
        typer.Option("--decimal", help="The decimal mark, if the file leaves doubt."),
    ] = None,
    encoding: Annotated[
        str, typer.Option("--encoding", help="Such as cp1252 or utf-16.")
    ] = "utf-8",
    as_json: AsJson = False,
) -> None:
    """Take measurements into a store. What it already holds is not added again."""
    from harness.importing.importer import import_file
    from harness.importing.request import Request

    for flag, name in ("--benchmark", benchmark), ("--machine", machine):
        if name is not None and not name.strip():
            raise typer.BadParameter("the name is empty", param_hint=flag)
    named = {"machine": machine_column, "time_s": time_column}
    request = Request(
        file=file,
        benchmark=benchmark,
        machine=machine,
        options=_names(options),
        metrics=_names(metrics),
        columns=_pairs(_names(column), "--column") | {k: v for k, v in named.items() if v},
        renames=_pairs(rename, "--rename"),
        time_unit=time_unit,
        encoding=_codec(encoding),
        decimal={Decimal.point: ".", Decimal.comma: ",", None: None}[decimal],
    )
    outcomes = import_file(request, store)
    for outcome in outcomes:
        for warning in outcome.warnings:
            warn(f"{outcome.benchmark}: {warning}")
    if as_json:
        print_json([dataclasses.asdict(outcome) for outcome in outcomes])
        return
    for outcome in outcomes:
        print_text(
            f"{outcome.benchmark}: added {outcome.added:,} trial{'s' * (outcome.added != 1)}"
            + f", {outcome.not_current:,} of them not current" * bool(outcome.not_current)
            + f"; {outcome.already_stored:,} already stored" * bool(outcome.already_stored)
        )
        for label in ("machines", "options", "metrics"):
            if names := getattr(outcome, label):
                more = f" and {len(names) - 20:,} more" * (len(names) > 20)
                print_text(f"  {label}: {', '.join(names[:20])}{more}")


def _names(given: list[str] | None) -> list[str] | None:
    if given is None:
        return None
    return [name.strip() for text in given for name in text.split(",") if name.strip()]


def _pairs(given: list[str] | None, flag: str) -> dict[str, str]:
    pairs = [text.partition("=") for text in given or ()]
    if not all(left and right for left, _, right in pairs):
        raise typer.BadParameter("expected two names with = between them", param_hint=flag)
    return {left: right for left, _, right in pairs}


def _codec(encoding: str) -> str:
    try:
        "".encode(encoding)
        name = codecs.lookup(encoding).name
    except LookupError as error:
        raise typer.BadParameter(f"unknown: {encoding}", param_hint="--encoding") from error
    return "utf-8-sig" if name == "utf-8" else name
