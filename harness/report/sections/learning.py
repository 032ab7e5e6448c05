"""The learning curves of the transfer section: how many shared configurations a line needs."""

import pandas as pd
from matplotlib.figure import Figure

from harness.analysis.study.learning import DRAWS, FEWEST, learning_curves
from harness.analysis.study.transfer import Pairing
from harness.report import drawing
from harness.report.content import Block, Chart, missing
from harness.report.palette import Look
from harness.report.styled import StyledStudy
from harness.report.wording import called
from harness.text import counted

# Colours stand for machines, so the samplings get greys and dashes.
_SAMPLINGS = {
    "random": ("random", Look("#8a939f", "o"), ":"),
    "stratified": ("stratified", Look(drawing.GREY, "s"), "--"),
    "sobol": ("Sobol", Look(drawing.INK, "^"), "-"),
}


def learning_charts(study: StyledStudy, pairing: Pairing) -> list[Block]:
    found = learning_curves(study, pairing)
    if found is None:
        return [missing(f"Learning curves need {FEWEST} configurations measured on both machines.")]
    caption = (
        f"The error of a line through some of the {found.shared:,} shared configurations, over all "
        f"of them, for three ways to pick them. The median of {DRAWS} draws."
    )
    title = f"Learning curves from {called(study.source)} to {called(pairing.target)}"
    own = Chart("learning-pair", title, caption, _figure(found.own), found.own)
    caption = (
        f"The mean of those curves over {counted(found.pairs, 'pair')} of machines. "
        "Where a curve flattens, more shared configurations no longer improve the line."
    )
    title = "Learning curves on average"
    return [own, Chart("learning-average", title, caption, _figure(found.average), found.average)]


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
