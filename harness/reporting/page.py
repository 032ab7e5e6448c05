"""Sets the chapters as one HTML page that needs nothing but itself."""

import base64
import hashlib
import re
from collections.abc import Mapping
from html import escape
from pathlib import Path

import jinja2
import numpy as np
from markupsafe import Markup
from matplotlib.markers import MarkerStyle
from matplotlib.transforms import Affine2D

from harness.reporting.build import Report
from harness.reporting.content import SERIES_HEIGHT, SERIES_WIDTH, Column, Table
from harness.reporting.figures import VARIABLES, inline_svg, themed
from harness.reporting.palette import IN_THE_DARK, LOOKS, Look
from harness.reporting.wording import level, showable
from harness.version import VERSION

_ASSETS = Path(__file__).with_name("assets")
_SCRIPTS = ("tables.js", "filters.js", "explorer.js", "navigation.js", "printing.js")
# A name may have backticks of its own: within a word, or within a command's quotes.
_QUOTED = re.compile(r"""(?<![^\s(])`(harness (?:'[^'\n]*'|"'"|[^`'"\n])+|[^`\n]+)`""")
_LONG = 24


def render(report: Report, title: str) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"prose": _prose, "level": level}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    script = '"use strict";\n' + "".join((_ASSETS / name).read_text("utf-8") for name in _SCRIPTS)
    page = environment.get_template("page.html").render(
        title=title,
        chapters=report.every_chapter,
        kind=lambda block: type(block).__name__,
        body=_body,
        svg=lambda chart, slug: Markup(chart.markup or inline_svg(chart, slug)),
        style=Markup((_ASSETS / "page.css").read_text("utf-8") + _theme()),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=VERSION,
    )
    return showable(page)


def _prose(text: str) -> Markup:
    """Messages quote a command in backticks, which a page shows as code."""
    parts = enumerate(map(escape, _QUOTED.split(text)))
    return Markup("".join(f"<code>{part}</code>" if at % 2 else part for at, part in parts))


def _body(table: Table, looks: Mapping[str, Look]) -> Markup:
    """A table's rows. Each different cell is set once, since most are a few levels repeated."""
    columns = []
    for column in table.columns:
        cells = {text: _cell(column, text, looks) for text in set(column.cells)}
        columns.append([cells[text] for text in column.cells])
    return Markup("\n".join(f"<tr>{''.join(row)}</tr>" for row in zip(*columns, strict=True)))


def _cell(column: Column, text: str, looks: Mapping[str, Look]) -> str:
    if column.kind == "series":
        paths = "".join(f'<path d="{escape(each)}"/>' for each in text.split("|"))
        box = f"-2 -2 {SERIES_WIDTH + 4} {SERIES_HEIGHT + 4}"
        return f'<td class="series"><svg viewBox="{box}" aria-hidden="true">{paths}</svg></td>'
    classes: list[str] = [column.kind]
    if column.kind == "machine" and text in looks:
        classes.append(f"m{LOOKS.index(looks[text])}")
    if column.kind == "verdict":
        classes.append(escape(text))
    if column.kind in ("machine", "key", "option", "level") and len(text) > _LONG:
        classes.append("long")
    shown = f"<span>{escape(text)}</span>" if column.kind == "caution" and text else escape(text)
    return f'<td class="{" ".join(classes)}">{shown}</td>'


def _theme() -> str:
    """Lets the figures and the machines' markers follow a light or a dark page."""
    light = ";".join(f"--{VARIABLES[colour]}:{colour}" for colour in IN_THE_DARK)
    dark = ";".join(f"--{VARIABLES[colour]}:{other}" for colour, other in IN_THE_DARK.items())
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
    return f".m{LOOKS.index(look)}::before{{{shape}}}\n"
