"""`harness report`."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from harness.cli.arguments import AsJson, BenchmarkNames, Data, Seed
from harness.cli.output import print_json, print_text, progress, say, warn
from harness.errors import InputError
from harness.text import some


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
    _check_paths(output, figures)

    with _never_collected():
        from threadpoolctl import threadpool_limits

        from harness.analysis.study.base import Focus
        from harness.cli.files import replacing
        from harness.cli.frames import csv_bytes
        from harness.report import drawing
        from harness.report.build import build
        from harness.report.figures import charts, pdf, svg
        from harness.report.page import render

    focus = Focus(seed, source, target, maximize or [], metric)
    written = []
    with drawing.style(), threadpool_limits(1):
        with replacing(output) as file, progress("report") as advance:
            made = build(data, benchmarks or [], focus, advance, is_page_only=not figures)
            names = [chapter.name for chapter in made.chapters]
            file.write(render(made, title or some(names, 5, prose=True)).encode(errors="replace"))
        if figures:
            figures.mkdir(parents=True, exist_ok=True)
            for name, chart in charts(made.chapters):
                forms = {"svg": svg(chart, name), "pdf": pdf(chart), "csv": csv_bytes(chart.data)}
                for ending, content in forms.items():
                    with replacing(path := figures / f"{name}.{ending}") as file:
                        file.write(content)
                    written.append(str(path))
    warn(*made.warnings)
    say(f"wrote {output}" + (f", and {len(written) // 3} figures to {figures}" if figures else ""))
    if as_json:
        answers = {
            chapter.name: {
                answer.key: {
                    "headline": answer.headline,
                    "detail": answer.detail,
                    "caution": answer.caution,
                    "case": answer.case,
                    **answer.facts,
                }
                for _, answer in chapter.answers
            }
            for chapter in made.chapters
        }
        print_json({"report": str(output), "figures": written, "benchmarks": answers})
        return
    for chapter in made.chapters:
        print_text(f"{chapter.name}: {chapter.extent.replace(' ·', ',')}")
        for _, answer in chapter.cards:
            print_text(f"  {answer.question}: {' '.join([answer.headline, *answer.levels])}")
            if answer.caution:
                print_text(f"    {answer.caution}")


@contextmanager
def _never_collected() -> Iterator[None]:
    """Libraries make many objects and no garbage, so searching them again and again is waste."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _check_paths(output: Path, figures: Path | None) -> None:
    if output.is_dir() or output.suffix.lower() in (".pdf", ".md", ".csv", ".json", ".png", ".svg"):
        raise InputError(f"-o {output}: the report is one HTML file; name one, such as report.html")
    if figures and figures.exists() and not figures.is_dir():
        raise InputError(f"--figures {figures} is a file; name a folder")
