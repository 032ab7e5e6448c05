import itertools
import re

import numpy as np
import pandas as pd
import pytest

from harness.report import drawing
from harness.report.build import build
from harness.report.page import render
from harness.report.study import Request
from tests.support.stores import make_store

LEVELS = {"level": [1, 2, 4, 10], "mode": ["lean", "rich"], "idle": ["a", "b", "c"]}


@pytest.fixture(scope="session")
def planted():
    """Trials whose time is the machine's factor, times `level`, times 1.5 in mode rich."""

    def planted(factors, repeats=2, noise=0.01):
        random = np.random.default_rng(0)
        cells = itertools.product(factors, *LEVELS.values(), range(repeats))
        rows = pd.DataFrame(cells, columns=["machine", *LEVELS, "repeat"]).drop(columns="repeat")
        work = rows["level"] * np.where(rows["mode"] == "rich", 1.5, 1)
        times = rows["machine"].map(factors) * work * random.lognormal(0, noise, len(rows))
        return rows.assign(time_s=times)

    return planted


@pytest.fixture
def chapter_of(tmp_path):
    """The chapter of some trials. With `drawn`, its page is made too, which draws each figure."""
    numbers = itertools.count()

    def chapter_of(frame, metrics=(), space=None, drawn=False, **request):
        store = make_store(tmp_path / f"{next(numbers)}.db", "zip", frame, metrics, space)
        with drawing.style():
            report = build(store, [], Request(store.name, **request))
            if drawn:
                assert not re.search(r"\b(nan|inf|None)\b(?! stands)|NA&gt;", render(report, "zip"))
        return Reader(report.chapters[0])

    return chapter_of


class Reader:
    def __init__(self, chapter):
        self.answers = {answer.key: answer for _, answer in chapter.answers}
        self.blocks = {anchor: each.blocks for (anchor, _), each in chapter.sections.items()}
        everything = list(itertools.chain(*self.blocks.values()))
        self.charts = {each.name: each for each in everything if hasattr(each, "figure")}
        self.tables = {
            each.title: {column.name: column.cells for column in each.columns}
            for each in everything
            if hasattr(each, "columns")
        }

    def text(self, anchor):
        return " ".join(each.text for each in self.blocks[anchor] if hasattr(each, "text"))
