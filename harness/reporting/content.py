"""What a section is made of. All text is plain; only the page's template makes markup."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd
from matplotlib.figure import Figure

from harness.reporting.palette import Look

_PRINTED_CHARACTERS = 100
SERIES_WIDTH, SERIES_HEIGHT = 200, 30


@dataclass(frozen=True)
class Text:
    text: str
    tone: Literal["plain", "missing", "warning"] = "plain"


@dataclass(frozen=True)
class Snippet:
    title: str
    text: str
    note: str


@dataclass(frozen=True)
class Points:
    title: str
    lines: list[str]


@dataclass(frozen=True)
class Column:
    name: str
    cells: list[str]
    kind: Literal[
        "text",
        "number",
        "machine",
        "key",
        "option",
        "level",
        "prose",
        "output",
        "bar",
        "verdict",
        "caution",
        "series",
    ] = "text"
    """A `key` names its row. An `option` has that option's levels, and a `level` any option's.

    A cell of a `series` has two SVG paths, its values and its marks, with a `|` between them.
    """
    aliases: dict[str, float] = field(default_factory=dict)
    """Its other names in a filter, each with what a cell's 1 is under that name."""


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[Column]
    note: str = ""
    folded: bool = False
    figure: str = ""
    """The name of the chart whose listed points are these rows, in order."""

    @property
    def is_wide(self) -> bool:
        """Whether its options would run off a sheet of paper."""
        widths = (
            max(
                *map(len, re.split("[ _]", column.name)),
                min(max(map(len, column.cells), default=0), 24),
            )
            + 2
            for column in self.columns
        )
        return sum(widths) > _PRINTED_CHARACTERS and any(c.kind == "option" for c in self.columns)


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    caption: str
    figure: Figure
    data: pd.DataFrame
    """What is drawn, unrounded and in the store's units."""
    markup: str = ""
    """Its SVG for the page, if that has been drawn already."""


@dataclass(frozen=True)
class Branch:
    condition: str
    value: str
    share: float
    """Of the largest value in the tree."""
    configurations: int
    children: list["Branch"] = field(default_factory=list)


@dataclass(frozen=True)
class Facts:
    title: str
    values: dict[str, str]


@dataclass(frozen=True)
class Explorer:
    values: dict[str, Any]
    """What assets/explorer.js reads."""
    table: Table
    """Of the first configuration."""
    absence: str
    """Why a choice of levels may have no values."""


Block = Text | Snippet | Points | Table | Chart | Branch | Facts | Explorer


@dataclass(frozen=True)
class Answer:
    key: str
    question: str
    headline: str
    detail: str
    facts: dict[str, Any] = field(default_factory=dict)
    levels: list[str] = field(default_factory=list)
    caution: str = ""
    is_telling: bool = True
    """If not, it gets no card, and only the JSON has it."""
    case: str = ""


@dataclass(frozen=True)
class Section:
    blocks: list[Block]
    answer: Answer | None = None
    case: str = ""
    """The revisions and inputs that it is about."""


@dataclass(frozen=True)
class Chapter:
    """All that the page says of one benchmark."""

    name: str
    slug: str
    extent: str
    sections: dict[tuple[str, str], Section]
    """By anchor and title."""
    answers: list[tuple[str, Answer]]
    """Each with the anchor of the section that backs it."""
    looks: dict[str, Look]
    revisions: list[str]
    """The oldest first."""

    @property
    def cards(self) -> list[tuple[str, Answer]]:
        return [(anchor, answer) for anchor, answer in self.answers if answer.is_telling]


def missing(text: str) -> Text:
    return Text(text, "missing")


def filled(columns: Iterable[Column]) -> list[Column]:
    return [column for column in columns if any(column.cells)]
