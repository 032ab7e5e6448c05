"""Saves figures: as markup for the page, and as files for a paper."""

import io
import re
from collections.abc import Iterator, Sequence

import matplotlib
from matplotlib.figure import Figure

from harness.reporting.content import Chapter, Chart
from harness.reporting.drawing import BAND, FAINT, GREY, INK
from harness.reporting.palette import IN_THE_DARK

LISTED = "listed"
"""The gid of a line whose points are the rows of a table."""
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
# Users' text cannot match these, since its angle brackets are escaped.
_PREAMBLE = re.compile(r".*?<svg [^>]*?(viewBox=\"[^\"]*\")[^>]*>", re.DOTALL)
_UNNEEDED = re.compile(r"<style .*?</style>|(?<=<g) id=\"[^\"]*\"|(?<=>)\s*\n\s*(?=<)")
_STYLE = re.compile(r"(<\w+ (?:[^>]*? )?style=\")([^\"]*)")
_IMAGE_ID = re.compile(r"(<image [^>]*?) id=\"[^\"]*\"")
VARIABLES = {
    "#ffffff": "paper",
    INK: "ink",
    GREY: "grey",
    FAINT: "line",
    BAND: "wash",
    **{colour: f"c{colour[1:]}" for colour in IN_THE_DARK},
}
_COLOUR = re.compile("#[0-9a-f]{6}")


def themed(style: str) -> str:
    """CSS in which the colours that depend on the theme are variables."""
    return _COLOUR.sub(
        lambda found: f"var(--{VARIABLES[found[0]]})" if found[0] in VARIABLES else found[0],
        style,
    )


def inline_svg(chart: Chart, slug: str) -> str:
    """The chapter's `slug` keeps the figure's ids apart from those of the others on the page."""
    key = f"{slug}-figure-{chart.name}"
    text = svg(chart, key).decode().replace(f'<g id="{LISTED}">', '<g class="listed">')
    text = _STYLE.sub(lambda found: found[1] + themed(found[2]), _UNNEEDED.sub("", text))
    # Nothing refers to an image's id, and equal images get the same one.
    text = _IMAGE_ID.sub(r"\1", text)
    return _PREAMBLE.sub(r"<svg \1>", text, count=1)


def charts(chapters: Sequence[Chapter]) -> Iterator[tuple[str, Chart]]:
    """Each with a name for its files."""
    for chapter in chapters:
        for section in chapter.sections.values():
            for block in section.blocks:
                if isinstance(block, Chart):
                    yield f"{chapter.slug}-{block.name}", block


def svg(chart: Chart, key: str) -> bytes:
    _settle(chart.figure)
    with matplotlib.rc_context({"svg.hashsalt": key}):
        chart.figure.savefig(file := io.BytesIO(), format="svg", metadata=_NO_METADATA)
    return file.getvalue()


def pdf(chart: Chart) -> bytes:
    _settle(chart.figure)
    chart.figure.savefig(file := io.BytesIO(), format="pdf", metadata={"CreationDate": None})
    return file.getvalue()


def _settle(figure: Figure) -> None:
    """Lay it out once. While it has an engine, even the one called none, each save draws twice."""
    if engine := figure.get_layout_engine():
        engine.execute(figure)
        figure.set_layout_engine(None)
