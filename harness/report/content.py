"""What a section is made of. All text is plain; only the page's template makes markup."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd
from matplotlib.figure import Figure


@dataclass(frozen=True)
class Text:
    text: str
    tone: Literal["plain", "missing", "warning", "command"] = "plain"


@dataclass(frozen=True)
class Column:
    name: str
    cells: list[str]
    kind: Literal["text", "number", "machine", "level", "prose", "output"] = "text"


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[Column]
    note: str = ""
    folded: bool = False

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    caption: str
    figure: Figure
    data: pd.DataFrame
    """What is drawn, unrounded and in the store's units."""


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


Block = Text | Table | Chart | Branch | Facts


@dataclass(frozen=True)
class Answer:
    key: str
    question: str
    headline: str
    detail: str
    facts: dict[str, Any] = field(default_factory=dict)
    levels: list[str] = field(default_factory=list)
    caution: str = ""


@dataclass(frozen=True)
class Section:
    blocks: list[Block]
    answer: Answer | None = None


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


def missing(text: str) -> Text:
    return Text(text, "missing")


def filled(columns: Iterable[Column]) -> list[Column]:
    return [column for column in columns if any(column.cells)]
