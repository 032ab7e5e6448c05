"""The look that all figures share. Each is as wide as a paper's column, or a phone."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, cast

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib import colormaps, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from harness.reporting.palette import Look
from harness.reporting.wording import labels

INK, GREY, FAINT, BAND = "#1c2430", "#66707d", "#e6e9ed", "#f4f6f8"
# A cell of a map has one colour in both themes, so its text must not follow the page's.
_ON_LIGHT, _ON_DARK = "#111111", "#fefefe"
_WIDTH_IN = 4.3
_MOST_WRITTEN_CELLS = 12
_STYLE = {
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "font.size": 8.5,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.linewidth": 0.6,
    "axes.edgecolor": GREY,
    "axes.formatter.useoffset": False,
    "grid.color": FAINT,
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "lines.markeredgewidth": 0,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
    **dict.fromkeys(("xtick.color", "ytick.color"), GREY),
    **dict.fromkeys(("xtick.labelsize", "ytick.labelsize"), 8),
}


@contextmanager
def style() -> Iterator[None]:
    """Figures are both made and saved within it, whatever the user's matplotlibrc says."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # A browser finds another font for these.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        warnings.filterwarnings("ignore", "Matplotlib currently does not support")
        yield


def canvas(x: str, y: str = "", height_in: float = 2.9) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(_WIDTH_IN, height_in), layout="constrained")
    axes = figure.add_subplot(xlabel=x, ylabel=y)
    return figure, axes


def row_canvas(x: str, names: Sequence[str], row_in: float = 0.21) -> tuple[Figure, Axes]:
    """A row for each name, the first on top, at y = 0, 1 and so on."""
    figure, axes = canvas(x, height_in=max(0.65 + row_in * len(names), 1.3))
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0, pad=6)
    axes.grid(False, axis="y")
    axes.spines["left"].set_visible(False)
    return figure, axes


def points(axes: Axes, x: ArrayLike, y: ArrayLike, look: Look, **keys: Any) -> Line2D:
    keys = {"linestyle": "", "marker": look.marker, "color": look.colour} | keys
    return axes.plot(np.asarray(x, dtype=float), np.asarray(y, dtype=float), **keys)[0]


def intervals(axes: Axes, x: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str) -> None:
    """Upright lines, as one path: a path for each would be slow to draw and large to keep."""
    gaps = np.full(np.shape(x), np.nan)
    xs, ys = (np.column_stack([*ends, gaps]).ravel() for ends in ((x, x), (low, high)))
    axes.plot(xs, ys, color=colour, linewidth=0.7, alpha=0.4, solid_capstyle="butt")


def scale(axes: Axes, which: str, values: ArrayLike, above: float = 12) -> None:
    """Make the axes in `which` logarithmic, and say so, if the values span more than `above`."""
    least, most = np.nanmin(values), np.nanmax(values)
    is_wide = least > 0 and most > above * least
    for name in which:
        axis: Axis = axes.xaxis if name == "x" else axes.yaxis
        if is_wide:
            axes.set(**{f"{name}scale": "log"})
            steps = (1, 2, 5) if most < 150 * least else (1,)
            axis.set_major_locator(ticker.LogLocator(subs=steps, numticks=7))
            axis.set_minor_locator(ticker.NullLocator())
            axis.set_label_text(f"{axis.get_label_text()}, log scale")
        else:
            axis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 2.5, 5, 10], min_n_ticks=3))
        axis.set_major_formatter(_tick)


def _tick(value: float, _: float) -> str:
    return f"{value:,.9g}".replace("-", "\u2212")


def legend(axes: Axes, handles: Sequence[Artist], names: Sequence[str]) -> None:
    """Below the axes, which keep their size."""
    figure = cast(Figure, axes.figure)
    most = max(1, int(_WIDTH_IN / (0.36 + 0.07 * max(map(len, names)))))
    rows = -(-len(names) // most)
    figure.set_figheight(figure.get_figheight() + 0.1 + 0.17 * rows)
    drawn = figure.legend(
        handles,
        ["-"] * len(names),
        loc="outside lower center",
        ncols=-(-len(names) // rows),
        handlelength=1.6,
        handletextpad=0.4,
        columnspacing=1,
    )
    # Given as labels, names that start with an underscore would be dropped.
    for text, name in zip(drawn.get_texts(), names, strict=True):
        text.set_text(name)


def machine_legend(axes: Axes, looks: Mapping[str, Look]) -> None:
    handles = [
        Line2D([], [], linestyle="", marker=look.marker, color=look.colour, markersize=6)
        for look in looks.values()
    ]
    legend(axes, handles, labels(looks))


def dots_by_row(
    axes: Axes,
    rows: Sequence[int],
    values: pd.DataFrame,
    looks: Mapping[str, Look],
    sure: pd.DataFrame | None = None,
) -> None:
    """`values` has a column per machine, and `rows` says where each of its lines goes.

    Machines fan out within a row. What is not `sure` is hollow.
    """
    offsets = np.linspace(-0.3, 0.3, len(looks) + 2)[1:-1]
    for (machine, look), offset in zip(looks.items(), offsets, strict=True):
        x, y = values[machine].to_numpy(), np.add(rows, offset)
        solid = np.ones(len(x), bool) if sure is None else sure[machine].to_numpy(bool)
        points(axes, x[solid], y[solid], look, ms=4.5, clip_on=False, in_layout=False)
        hollow = {"mfc": "white", "mec": look.colour, "mew": 0.7, "clip_on": False}
        points(axes, x[~solid], y[~solid], look, ms=4, in_layout=False, **hollow)


def pair_map(cells: pd.DataFrame, label: str, span: tuple[float, float], colours: str) -> Figure:
    """Sources down, targets across. Empty cells stay white, and are dotted."""
    names, size = labels(cells.index, 14), len(cells)
    is_turned = max(map(len, names)) * size > 36
    height_in = min(1.3 + 0.4 * size, 3.7) + 0.05 * max(map(len, names)) * is_turned
    figure, axes = canvas("Target", "Source", height_in)
    norm, colour_of = Normalize(*span), colormaps[colours]
    edges = np.arange(size + 1) - 0.5
    mesh = axes.pcolormesh(
        edges, edges, cells.to_numpy(float), norm=norm, cmap=colour_of, ec="white", lw=0.5
    )
    axes.set_xticks(range(size), names, rotation=90 * is_turned, fontsize=7.5)
    axes.set_yticks(range(size), names, fontsize=7.5)
    axes.invert_yaxis()
    axes.grid(False)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    for (row, column), value in np.ndenumerate(cells.to_numpy(float)):
        if np.isnan(value):
            axes.text(column, row, "·", ha="center", va="center", color=GREY)
        elif size <= _MOST_WRITTEN_CELLS:
            is_dark = np.dot(colour_of(norm(value))[:3], (0.3, 0.59, 0.11)) < 0.5
            text = f"{value:.{2 if span[1] == 1 else 1 if value < 9.95 else 0}f}"
            axes.text(
                *(column, row, text),
                ha="center",
                va="center",
                fontsize=6.3 if size > 7 else 8,
                color=_ON_DARK if is_dark else _ON_LIGHT,
                in_layout=False,
            )
    beyond = "max" if np.nanmax(cells.to_numpy(float)) > span[1] + 1e-9 else "neither"
    bar = figure.colorbar(mesh, location="top", label=label, aspect=45, pad=0.02, extend=beyond)
    bar.ax.locator_params(nbins=5)
    bar.ax.spines[:].set_visible(False)
    if bar.solids:
        bar.solids.set_rasterized(False)
        bar.solids.set_edgecolor("face")
    return figure
