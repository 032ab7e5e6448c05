"""Lets the figures and the machines' markers follow a light or a dark page."""

import re

import numpy as np
from matplotlib.markers import MarkerStyle
from matplotlib.transforms import Affine2D

from harness.report.drawing import BAND, FAINT, GREY, INK
from harness.report.palette import IN_THE_DARK, LOOKS, Look

_VARIABLES = {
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
        lambda found: f"var(--{_VARIABLES[found[0]]})" if found[0] in _VARIABLES else found[0],
        style,
    )


def swatch_class(look: Look) -> str:
    return f"m{LOOKS.index(look)}"


def rules() -> str:
    light = ";".join(f"--{_VARIABLES[colour]}:{colour}" for colour in IN_THE_DARK)
    dark = ";".join(f"--{_VARIABLES[colour]}:{other}" for colour, other in IN_THE_DARK.items())
    return (
        f":root{{{light}}}\n@media screen and (prefers-color-scheme: dark){{:root{{{dark}}}}}\n"
        + "".join(map(_swatch, LOOKS))
    )


def _swatch(look: Look) -> str:
    """The rule that puts a machine's marker before its name."""
    outline = MarkerStyle(look.marker)
    # Curves are flattened to within a pixel, so the shape is enlarged first.
    enlarged = outline.get_transform() + Affine2D().scale(100)
    corners = np.array(outline.get_path().to_polygons(enlarged)[0])
    corners *= 50 / abs(corners).max()
    polygon = ",".join(f"{50 + x:.0f}% {50 - y:.0f}%" for x, y in corners)
    shape = f"background:{themed(look.colour)};clip-path:polygon({polygon})"
    return f".{swatch_class(look)}::before{{{shape}}}\n"
