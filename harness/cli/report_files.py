"""Writes a report's page and figures, for `harness report` and for `harness.report`."""

import os
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from harness.analysis.study.base import Focus
from harness.cli.files import replacing
from harness.cli.frames import csv_bytes
from harness.config.locate import Data
from harness.errors import InputError
from harness.reporting import drawing
from harness.reporting.build import build
from harness.reporting.figures import charts, pdf, svg
from harness.reporting.page import render
from harness.text import some
from models.arrays import as_list
from models.errors import ModelError, whole_number

# matplotlib has one style for the whole process.
_DRAWING = threading.Lock()


@dataclass(frozen=True)
class WrittenReport:
    """The first four fields are the keys of the command's JSON."""

    report: str
    figures: list[str]
    benchmarks: dict[str, dict[str, dict[str, Any]]]
    lab: dict[str, Any] | None
    warnings: list[str]
    summary: str = field(repr=False)
    """The cards, as the command prints them."""

    def __repr__(self) -> str:
        return f"{self.report}\n{self.summary}"


def report(
    data: Data,
    output: str | os.PathLike[str] = "report.html",
    benchmarks: str | Iterable[str] = (),
    *,
    figures: str | os.PathLike[str] | None = None,
    title: str | None = None,
    metric: str | None = None,
    maximize: str | Iterable[str] = (),
    source: str | None = None,
    target: str | None = None,
    seed: int = 0,
) -> WrittenReport:
    """Write the page that `harness report` writes, and give its answers."""
    names, largest = ([*map(str, as_list(each or []))] for each in (benchmarks, maximize))
    try:
        focus = Focus(whole_number("seed", seed), source, target, largest, metric)
        return write(data, names, focus, Path(output), Path(figures) if figures else None, title)
    except ModelError as error:
        raise InputError(str(error)) from None


def write(
    data: Data,
    benchmarks: Sequence[str],
    focus: Focus,
    output: Path,
    figures: Path | None,
    title: str | None,
    progress: Callable[[int, int], None] = lambda done, total: None,
    may_fork: bool = False,
) -> WrittenReport:
    """Only a process without other threads `may_fork`."""
    _check_paths(output, figures)
    written = []
    with _DRAWING, drawing.style(), threadpool_limits(1):
        with replacing(output) as file:
            made = build(data, benchmarks, focus, progress, not figures, may_fork)
            names = [chapter.name for chapter in made.chapters or made.every_chapter]
            file.write(render(made, title or some(names, 5, prose=True)).encode(errors="replace"))
        if figures:
            figures.mkdir(parents=True, exist_ok=True)
            for name, chart in charts(made.every_chapter):
                forms = {"svg": svg(chart, name), "pdf": pdf(chart), "csv": csv_bytes(chart.data)}
                for ending, content in forms.items():
                    with replacing(path := figures / f"{name}.{ending}") as file:
                        file.write(content)
                    written.append(str(path))
    answers, lines = dict[str, Any](), []
    for chapter in made.chapters:
        answers[chapter.name] = {
            each.key: {
                name: getattr(each, name) for name in ("headline", "detail", "caution", "case")
            }
            | each.facts
            for _, each in chapter.answers
        }
    for chapter in made.every_chapter:
        lines.append(f"{chapter.name}: {chapter.extent.replace(' ·', ',')}")
        for _, answer in chapter.cards:
            lines.append(f"  {answer.question}: {' '.join([answer.headline, *answer.levels])}")
            lines += [f"    {answer.caution}"] if answer.caution else []
    lab = made.lab.answers[0][1].facts if made.lab else None
    return WrittenReport(str(output), written, answers, lab, list(made.warnings), "\n".join(lines))


def _check_paths(output: Path, figures: Path | None) -> None:
    if output.is_dir() or output.suffix.lower() in (".pdf", ".md", ".csv", ".json", ".png", ".svg"):
        raise InputError(f"-o {output}: the report is one HTML file; name one, such as report.html")
    if figures and figures.exists() and not figures.is_dir():
        raise InputError(f"--figures {figures} is a file; name a folder")
