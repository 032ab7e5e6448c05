"""Sets the chapters as one HTML page that needs nothing but itself."""

import base64
import hashlib
from pathlib import Path

import jinja2
import numpy as np
from markupsafe import Markup
from matplotlib.markers import MarkerStyle
from matplotlib.transforms import Affine2D

from harness.report.build import Report
from harness.report.figures import inline_svg
from harness.report.palette import Look
from harness.report.wording import showable
from harness.version import VERSION

_ASSETS = Path(__file__).with_name("assets")


def render(report: Report, title: str) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    script = (_ASSETS / "tables.js").read_text("utf-8")
    swatches = "".join(_swatch(*each) for each in enumerate(report.looks.values()))
    page = environment.get_template("page.html").render(
        title=title,
        chapters=report.chapters,
        swatch={name: f"m{number}" for number, name in enumerate(report.looks)},
        kind=lambda block: type(block).__name__,
        svg=lambda chart, key: Markup(inline_svg(chart, key)),
        style=Markup((_ASSETS / "page.css").read_text("utf-8") + swatches),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=VERSION,
    )
    return showable(page)


def _swatch(number: int, look: Look) -> str:
    """The rule that puts a machine's marker before its name."""
    outline = MarkerStyle(look.marker)
    # Curves are flattened to within a pixel, so the shape is enlarged first.
    enlarged = outline.get_transform() + Affine2D().scale(100)
    corners = np.array(outline.get_path().to_polygons(enlarged)[0])
    corners *= 50 / abs(corners).max()
    polygon = ",".join(f"{50 + x:.0f}% {50 - y:.0f}%" for x, y in corners)
    return f".m{number}::before{{background:{look.colour};clip-path:polygon({polygon})}}\n"
