"""The whole lab: every machine in every benchmark, with measured and predicted cells told apart."""

import re
import textwrap
from collections.abc import Iterable
from dataclasses import asdict

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.colors import LogNorm

from harness.analysis.results import short
from harness.analysis.study.base import TIME
from harness.analysis.study.lab import PARTLY, PREDICTED, LabTable
from harness.benchmark.metric import Metric
from harness.reporting import drawing
from harness.reporting.content import Answer, Block, Chart, Column, Section, Table, Text
from harness.reporting.wording import counts, labels, machine_column, numbers, shares
from harness.text import command, counted, number, some

TITLE = "Machines against benchmarks"
_MOST_NAMED_ROWS, _MOST_NAMED_COLUMNS = 40, 25
_MOST_CELLS = 20_000
_LABEL_WIDTH = 24
_REVISION = re.compile(r"(?<=revision=)\w+")
_MARKS = {PREDICTED: " ~", PARTLY: " *"}


def section(lab: LabTable, metric: Metric, data: str) -> Section:
    cells = lab.cells.assign(case=(lab.cells["benchmark"] + " " + lab.cells["given"]).str.strip())
    relative, bases = (
        cells.pivot(index="case", columns="machine", values=name).loc[cells["case"].unique()]
        for name in ("relative", "basis")
    )
    typical = relative.map(np.log).mean()
    order = typical.sort_values(ascending=not metric.maximize, kind="stable").index
    relative, bases = relative[order], bases[order]
    meaning = f"Each cell is a machine's {metric.name} over the best that was measured in its row."
    blocks: list[Block] = [
        Text(f"{meaning} A benchmark with options counts by its average configuration."),
        _chart(relative, bases.isin(_MARKS.keys()), metric, lab.cells),
        _table(
            relative,
            bases,
            (cells["value"] / cells["relative"]).groupby(cells["case"]).max().rename(metric.name),
        ),
    ]
    if lab.rests_on:
        blocks.append(_grounds(lab, bases))
    if unknown := [name for name in order if (bases[name] == "unknown").any()]:
        flags = () if metric.name == TIME else ("--metric", metric.name)
        suggest = command("suggest", data, *flags, "--target", unknown[0])
        text = f"Nothing links {some(unknown, 6, prose=True)} to some benchmarks."
        blocks.append(Text(f"{text} `{suggest}` says what to measure.", "missing"))
    return Section(blocks, _answer(lab, bases))


def _answer(lab: LabTable, bases: pd.DataFrame) -> Answer:
    kinds = lab.cells["basis"].value_counts()
    headline = f"{kinds.get('measured', 0):,} of {counted(bases.size, 'cell')} measured"
    detail = f"{counted(len(bases), 'case')} on {counted(bases.shape[1], 'machine')}."
    if PARTLY in kinds:
        detail += f" {kinds[PARTLY]:,} {PARTLY}."
    if lab.rests_on:
        detail += f" {kinds[PREDICTED]:,} predicted from other benchmarks."
    records = lab.cells.astype(object).where(lab.cells.notna(), None).to_dict("records")
    facts = {"cells": records, "rests_on": list(map(asdict, lab.rests_on))}
    return Answer("lab", TITLE, headline, detail, facts)


def _table(relative: pd.DataFrame, bases: pd.DataFrame, best: "pd.Series[float]") -> Table:
    shown = relative.index[: _MOST_CELLS // relative.shape[1]]
    columns = [Column("Benchmark", list(shown), "key"), numbers(f"Best {best.name}", best[shown])]
    for machine in relative:
        texts = map(_cell, relative[machine][shown], bases[machine][shown])
        columns.append(Column(str(machine), list(texts), "number"))
    note = (
        "A value with ~ is predicted from other benchmarks, and one with * from fewer "
        "configurations than another machine ran. The others are measured."
    )
    if len(shown) < len(relative):
        note += f" These are the first {len(shown):,} rows; the JSON has all."
    return Table("Each machine in each case", columns, note, len(shown) > _MOST_NAMED_ROWS)


def _cell(value: float, basis: str) -> str:
    if np.isnan(value):
        return basis
    return number(value, 3, table=True) + _MARKS.get(basis, "")


def _grounds(lab: LabTable, bases: pd.DataFrame) -> Table:
    every = lab.rests_on
    columns = [
        machine_column(each.machine for each in every),
        counts("Predicted", ((bases[each.machine] == PREDICTED).sum() for each in every)),
        shares("Expected error", (each.error for each in every)),
        counts("Left-out machines", (each.checked_on for each in every)),
        Column("From its trials of", [some(each.benchmarks, 8) for each in every], "prose"),
    ]
    note = (
        "The error was found by hiding as much from other machines, and predicting them. "
        "Where no such machine could be left out, it is assumed."
    )
    return Table("What the predictions rest on", columns, note)


def _wrapped(cases: Iterable[str]) -> list[str]:
    """A case's name is told from the next by its middle, so it is wrapped before it is cut."""
    names = (_REVISION.sub(lambda found: short(found[0]), each) for each in cases)
    return [textwrap.fill(each, _LABEL_WIDTH) for each in labels(names, 3 * _LABEL_WIDTH)]


def _chart(
    relative: pd.DataFrame, is_predicted: pd.DataFrame, metric: Metric, data: pd.DataFrame
) -> Chart:
    (height, width), values = relative.shape, relative.to_numpy(float)
    cases = _wrapped(relative.index) if height <= _MOST_NAMED_ROWS else []
    machines = labels(relative.columns, 24) if width <= _MOST_NAMED_COLUMNS else []
    longest = max(map(len, machines), default=0)
    is_turned = longest * width > 30
    lines = 1 + max((each.count("\n") for each in cases), default=0)
    rows_in = (0.04 + 0.13 * lines) * height if cases else 6
    figure, axes = drawing.canvas(
        "Machine",
        "" if cases else "Benchmark",
        1.5 + rows_in + (0.06 * longest if is_turned else 0),
    )
    # With the usual margin, a browser sets the rows' labels a little over the edge.
    figure.set_layout_engine("constrained", w_pad=0.1)
    norm = LogNorm(min(np.nanmin(values), 1 / 1.05), max(np.nanmax(values), 1.05))
    colours = "Oranges_r" if metric.maximize else "Oranges"
    image = axes.imshow(values, colours, norm, aspect="auto", interpolation="nearest")
    rows, columns = np.nonzero(is_predicted.to_numpy())
    size = min(4, 300 / height, 120 / width)
    axes.plot(columns, rows, "o", ms=size, mfc="#fefefe", mec="#111111", mew=size / 6)
    rows, columns = np.nonzero(np.isnan(values))
    axes.plot(columns, rows, "x", ms=size, color=drawing.GREY, mew=size / 4)
    axes.set_yticks(range(len(cases)), cases, fontsize=7.5)
    axes.set_xticks(range(len(machines)), machines, rotation=90 if is_turned else 0, fontsize=7.5)
    axes.grid(False)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    label = labels([f"{metric.name} over the row's best"], 50)[0]
    bar = figure.colorbar(image, location="top", label=label, aspect=45, pad=0.02)
    ticks = np.geomspace(values[values > 0].min(), np.nanmax(values), 4).tolist()
    bar.set_ticks(ticks, labels=[number(each, 3, table=True) for each in ticks])
    bar.ax.xaxis.set_minor_locator(ticker.NullLocator())
    caption = "Lighter is better. A cell with a dot is predicted, and an unmarked one is measured."
    caption += " One with a cross has no value; the table says why." if len(rows) else ""
    return Chart("lab", TITLE, caption, figure, data)
