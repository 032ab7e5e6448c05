"""The learning curves of the transfer section: how many shared configurations a line needs."""

import pandas as pd
from matplotlib.figure import Figure

import models
from harness.report import drawing
from harness.report.content import Block, Chart, missing
from harness.report.palette import Look
from harness.report.study import Study
from harness.report.wording import called, counted

_FEWEST = 5
# The curves bend below ten, and are nearly flat above.
_SIZES = (*range(2, 11), 12, 15, 20, 25, 30)
_MOST_PAIRS = 132
_DRAWS = 50
# Colours stand for machines, so the samplings get greys and dashes.
_SAMPLINGS = {
    "random": ("random", Look("#8a939f", "o"), ":"),
    "stratified": ("stratified", Look("#59626e", "s"), "--"),
    "sobol": ("Sobol", Look(drawing.INK, "^"), "-"),
}


def learning_charts(
    study: Study, table: pd.DataFrame, pairs: pd.DataFrame, target: str
) -> list[Block]:
    """`pairs` has source, target and shared."""
    source = study.source
    shared = pairs.set_index(["source", "target"])["shared"][source, target]
    if shared < _FEWEST:
        return [missing(f"For learning curves, measure {_FEWEST} or more on both machines.")]
    sizes = [size for size in _SIZES if size <= shared]

    def curves(chosen: list[tuple[str, str]]) -> pd.DataFrame:
        return models.learning_curves(
            table, study.space, pairs=chosen, sizes=sizes, draws=_DRAWS, seed=study.seed
        )

    own = curves([(source, target)])
    caption = (
        f"The error of a line through some of the {shared:,} shared configurations, over all of "
        f"them, for three ways to pick them. The median of {_DRAWS} draws."
    )
    title = f"Learning curves from {called(source)} to {called(target)}"
    # A mean over other pairs at each size would bend the curve.
    whole = pairs[pairs["shared"] >= sizes[-1]]
    chosen = study.sample(whole, _MOST_PAIRS)
    average = models.average_learning_curves(
        curves(list(zip(chosen["source"], chosen["target"], strict=True)))
    )
    return [
        Chart("learning-pair", title, caption, _figure(own), own),
        Chart(
            "learning-average",
            "Learning curves on average",
            f"The mean of those curves over {counted(len(chosen), 'pair')} of machines. "
            "Where a curve flattens, more shared configurations no longer improve the line.",
            _figure(average),
            average,
        ),
    ]


def _figure(curves: pd.DataFrame) -> Figure:
    figure, axes = drawing.canvas("Configurations measured on both", "Mean relative error (%)", 2.6)
    handles = []
    for sampling, (_, look, dashes) in _SAMPLINGS.items():
        own = curves[curves["sampling"] == sampling]
        handles.append(
            drawing.points(axes, own["size"], own["median_mre_pct"], look, linestyle=dashes, ms=3)
        )
    axes.set_ylim(0, max(1.1 * curves["median_mre_pct"].max(), 0.01))
    axes.locator_params("x", integer=True)
    drawing.legend(axes, handles, [name for name, _, _ in _SAMPLINGS.values()])
    return figure
