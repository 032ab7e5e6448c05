"""`harness report`."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from harness.cli.arguments import AsJson, BenchmarkNames, Data, Seed
from harness.cli.output import print_json, print_text, progress, say, warn


def register(app: typer.Typer) -> None:
    app.command()(report)


def report(
    data: Data,
    benchmarks: BenchmarkNames = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The page.")] = Path("report.html"),
    figures: Annotated[
        Path | None,
        typer.Option(
            "--figures", metavar="DIR", help="Also write each figure as SVG, PDF and CSV."
        ),
    ] = None,
    title: Annotated[
        str | None, typer.Option("--title", help="Default: the benchmarks' names.")
    ] = None,
    source: Annotated[
        str | None,
        typer.Option("--source", help="The machine of the tree. Default: the most measured."),
    ] = None,
    target: Annotated[
        str | None,
        typer.Option(
            "--target", help="Its partner in the transfer figures. Default: a typical one."
        ),
    ] = None,
    maximize: Annotated[
        list[str] | None,
        typer.Option("--maximize", metavar="METRIC", help="More of it is better. Repeatable."),
    ] = None,
    metric: Annotated[
        str | None, typer.Option("--metric", help="What to rank by. Default: the objective.")
    ] = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Write one page of answers, tables and figures that works offline."""
    with _never_collected():
        from harness.analysis.study.base import Focus
        from harness.cli.report_files import write

    focus = Focus(seed, source, target, maximize or [], metric)
    with progress("report") as advance:
        made = write(data, benchmarks or [], focus, output, figures, title, advance, may_fork=True)
    warn(*made.warnings)
    drawn = f", and {len(made.figures) // 3} figures to {figures}" if figures else ""
    say(f"wrote {output}{drawn}")
    if as_json:
        print_json({key: getattr(made, key) for key in ("report", "figures", "benchmarks", "lab")})
    else:
        print_text(made.summary)


@contextmanager
def _never_collected() -> Iterator[None]:
    """Libraries make many objects and no garbage, so searching them again and again is waste."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
