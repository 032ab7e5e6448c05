"""`harness import`."""

import codecs
import dataclasses
import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from harness.cli.arguments import AsJson
from harness.cli.output import print_json, print_text, warn
from harness.text import counted, some


class TimeUnit(StrEnum):
    min = "min"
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
    files: Annotated[
        list[Path],
        typer.Argument(
            metavar="FILE...",
            help="Tables, exports, or the results of hyperfine, Google Benchmark, "
            "pytest-benchmark, JMH, pyperf or go test.",
        ),
    ],
    store: Annotated[
        Path, typer.Option("--store", metavar="DATA", help="A store, new or old, or an inventory.")
    ],
    benchmark: Annotated[
        str | None, typer.Option("--benchmark", "-b", help="Its name; an export has its own.")
    ] = None,
    machine: Annotated[
        str | None, typer.Option("--machine", help="The machine, unless a column names it.")
    ] = None,
    machine_column: Annotated[
        str | None, typer.Option("--machine-column", help="Default: machine.")
    ] = None,
    time_column: Annotated[
        str | None, typer.Option("--time-column", help="Default: time_s.")
    ] = None,
    time_unit: Annotated[
        TimeUnit | None,
        typer.Option("--time-unit", help="Default: the unit that the file states, else s."),
    ] = None,
    options: Annotated[
        list[str] | None,
        typer.Option("--options", metavar="A,B", help="Default: all columns with no other use."),
    ] = None,
    metrics: Annotated[
        list[str] | None,
        typer.Option("--metrics", metavar="A,B", help="Columns of further measured numbers."),
    ] = None,
    labels: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="OPTION=LEVEL",
            help="Give all rows this level, such as revision=v1.0. Repeatable.",
        ),
    ] = None,
    conditions: Annotated[
        list[str] | None,
        typer.Option("--conditions", metavar="A,B", help="Options that are given, never chosen."),
    ] = None,
    maximize: Annotated[
        str | None, typer.Option("--maximize", metavar="METRIC", help="The objective.")
    ] = None,
    minimize: Annotated[
        str | None,
        typer.Option("--minimize", metavar="METRIC", help="The objective. Default: time_s."),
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
    failed: Annotated[
        list[float] | None,
        typer.Option("--failed", metavar="VALUE", help="It stands for a failure. Repeatable."),
    ] = None,
    skip: Annotated[
        list[str] | None,
        typer.Option(
            "--skip", metavar="LEVEL", help="Leave its rows out; * matches any text. Repeatable."
        ),
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(
            "--keep", metavar="TEXT", help="This doubtful value or level was measured. Repeatable."
        ),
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
    from harness.benchmark.objective import Objective
    from harness.importing.importer import import_files
    from harness.importing.request import ImportRequest

    for flag, name in ("--benchmark", benchmark), ("--machine", machine):
        if name is not None and not name.strip():
            raise typer.BadParameter("the name is empty", param_hint=flag)
    if maximize and minimize:
        raise typer.BadParameter("give it or --minimize, not both", param_hint="--maximize")
    metric = maximize or minimize
    named = {"machine": machine_column, "time_s": time_column}
    request = ImportRequest(
        benchmark=benchmark,
        machine=machine,
        options=options,
        metrics=metrics,
        columns=_pairs(_assignments(column), "--column") | {k: v for k, v in named.items() if v},
        renames=_pairs(rename, "--rename"),
        time_unit=time_unit,
        encoding=_codec(encoding),
        decimal={Decimal.point: ".", Decimal.comma: ",", None: None}[decimal],
        labels=_pairs(labels, "--set"),
        conditions=_names(conditions),
        objective=Objective(metric, bool(maximize)) if metric else None,
        failed=failed or [],
        skip=skip or [],
        keep=keep or [],
    )
    outcomes = import_files(files, request, store)
    for outcome in outcomes:
        for warning in outcome.warnings:
            warn(f"{outcome.benchmark}: {warning}")
    if as_json:
        print_json([dataclasses.asdict(outcome) for outcome in outcomes])
        return
    for outcome in outcomes:
        former = f", {outcome.not_current:,} of them not current" if outcome.not_current else ""
        known = f"; {outcome.already_stored:,} already stored" if outcome.already_stored else ""
        print_text(f"{outcome.benchmark}: added {counted(outcome.added, 'trial')}{former}{known}")
        for label in ("machines", "options", "conditions", "metrics"):
            if names := getattr(outcome, label):
                print_text(f"  {label}: {some(names, 20)}")
        if outcome.objective != "minimize time_s":
            print_text(f"  objective: {outcome.objective}")


def _names(given: list[str] | None) -> list[str]:
    return [name.strip() for text in given or () for name in text.split(",") if name.strip()]


def _assignments(given: list[str] | None) -> list[str]:
    """A comma that no NAME= follows is a part of a column's name."""
    parts = (part for text in given or () for part in re.split(r",(?=\s*[\w.]+=)", text))
    return [part.strip(" ,") for part in parts if part.strip(" ,")]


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
