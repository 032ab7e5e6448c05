import itertools
import json
import re
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pandas as pd
import pytest

from harness.analysis.study.base import Focus
from harness.reporting import build, drawing
from harness.reporting.page import render
from tests.report.awkward import IMAGE, MATH, NAME, SCRIPT
from tests.support import inline, programs
from tests.support.stores import make_store

LEVELS = {"level": [1, 2, 4, 10], "mode": ["lean", "rich"], "idle": ["a", "b", "c"]}
FLAGS = [
    *("--disable-gpu", "--disable-quic", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
]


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
    """The chapter of some trials, or `only` those sections, named by their anchors.

    With `drawn`, its page is made too, which draws each figure.
    """
    numbers = itertools.count()

    def chapter_of(frame, only="", metrics=(), space=None, drawn=False, **focus):
        store = make_store(tmp_path / f"{next(numbers)}.db", "zip", frame, metrics, space)
        with drawing.style(), _sections(only):
            report = build.build(store, [], Focus(**focus))
            if drawn:
                shown = render(report, "zip").partition("<script>")[0]
                assert not re.search(r"\b(nan|inf|None)\b(?! stands)|NA&gt;", shown)
        return Reader(report.chapters[0])

    return chapter_of


def _sections(only):
    wanted = [each for each in build.SECTIONS if not only or each[0] in only.split()]
    return mock.patch.object(build, "SECTIONS", wanted)


@pytest.fixture(scope="session")
def reported():
    """Runs `harness report --json` on a store, with all sections or `only` those named."""

    def reported(store, *flags, only=""):
        path = store.with_suffix(".html")
        with _sections(only):
            done = inline.harness("report", store, "-o", path, "--json", *flags)
        assert "Warning" not in done.stderr
        return SimpleNamespace(store=store, path=path, json=json.loads(done.stdout))

    return reported


@pytest.fixture(scope="session")
def imported(tmp_path_factory):
    """A new store with a DataFrame's rows as the benchmark `zip`."""

    def imported(frame, *flags, name="zip"):
        folder = tmp_path_factory.mktemp("report")
        frame.to_csv(folder / "rows.csv", index=False)
        inline.harness("import", "rows.csv", "--store", "lab.db", "-b", name, *flags, cwd=folder)
        return folder / "lab.db"

    return imported


@pytest.fixture(scope="module")
def tab():
    """For one module only: while Playwright runs, its event loop holds this thread."""
    chromium = programs.require("chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=FLAGS).new_page()
        problems = []
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda problem: problems.append(problem))
        page.on("request", lambda sent: sent.url.endswith(".html") or problems.append(sent.url))
        yield page, problems


@pytest.fixture
def visit(tab):
    """Opens a report. Any error, dialog or request for something else fails the test."""
    page, problems = tab
    problems.clear()

    def visit(report, width=1280, scheme="light"):
        page.goto("about:blank")
        page.set_viewport_size({"width": width, "height": 700})
        page.emulate_media(media="null", color_scheme=scheme)
        page.goto(report.path.as_uri())
        return page

    yield visit
    assert not problems


class Reader:
    def __init__(self, chapter):
        self.answers = {answer.key: answer for _, answer in chapter.answers}
        self.blocks = {anchor: each.blocks for (anchor, _), each in chapter.sections.items()}
        everything = list(itertools.chain(*self.blocks.values()))
        self.charts = {each.name: each for each in everything if hasattr(each, "caption")}
        self.tables = {
            each.title: {column.name: column.cells for column in each.columns}
            for each in everything
            if hasattr(each, "columns")
        }

    def text(self, anchor):
        return " ".join(each.text for each in self.blocks[anchor] if hasattr(each, "text"))


@pytest.fixture(scope="session")
def made(planted, imported, reported):
    """Two benchmarks with awkward names, gaps, and failed, disturbed and doubtful trials."""
    frame = planted({SCRIPT: 1, MATH: 2, "=1+1": 400})
    frame = frame.query("machine != @MATH or idle == 'a'").rename(columns={"mode": IMAGE})
    notes = dict.fromkeys(("trial.error", "trial.step", "trial.warning", "trial.disturbance"), "")
    frame = frame.assign(status="ok", **notes, **{"<b>": 100 / frame["level"]})
    failure = ["status", "trial.step", "trial.error"]
    frame.loc[0, failure] = "failed", "check", f"\x1b[31m{SCRIPT} {{{{ 7 * 7 }}}}"
    frame.loc[[46, 47], failure] = "failed", "build", "cc: no such flag"
    frame.loc[[10, 11, 12], "trial.disturbance"] = "load"
    frame.loc[20, "trial.warning"] = "command: wrote to standard error"
    store = imported(frame, "--metrics", "<b>", name=NAME)
    make_store(store, "tiny", pd.DataFrame({"machine": MATH, "time_s": [1, 1.1]}))
    return reported(store, "--figures", store.with_name("figures"))
