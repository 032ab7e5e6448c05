"""The section on revisions, where there are many of them."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest

from tests.report.test_cards import NUMBER, checks
from tests.support import inline
from tests.support.stores import make_store

REVISIONS = [*"abcdefghijkl"]


@pytest.fixture(scope="module")
def report(tmp_path_factory, reported):
    """Of 30 rows, those with mode=rich are slower from revision e on."""
    cells = itertools.product(["m"], REVISIONS, ["lean", "rich"], "ABCDEFGHIJKLMNO", range(2))
    rows = pd.DataFrame(cells).iloc[:, :4].set_axis(["machine", "revision", "mode", "kind"], axis=1)
    rows["time_s"] = np.where((rows["mode"] == "rich") & (rows["revision"] >= "e"), 1.5, 1)
    rows["time_s"] *= np.random.default_rng(0).lognormal(0, 0.005, len(rows))
    path = tmp_path_factory.mktemp("history") / "lab.db"
    return reported(make_store(path, "zip", rows, conditions=["revision"]), only="revisions")


def test_every_row_has_its_series_with_its_steps(report, visit):
    rows = visit(report).get_by_role("region", name="Each row's series").locator("tbody tr")
    assert rows.count() == 30
    for row in rows.all():
        line, marks = (each.get_attribute("d") for each in row.locator("path").all())
        heights = np.array(re.findall(r"-?\d+", line)[1:-1:2], dtype=int)
        is_slower = "rich" in row.text_content()
        assert len(heights) == len(REVISIONS) and marks == ("M73 0v30" if is_slower else "")
        assert (heights[:4].min() - heights[4:].max() > 20) == is_slower


@checks("revisions")
def test_the_card_names_an_older_slowdown_that_still_holds(report, visit):
    page = visit(report)
    assert page.locator(".revisions strong").inner_text() == "Worse in places since e"
    history = inline.harness("history", report.store).stdout.splitlines()[0]
    verdict = inline.harness("compare", report.store).stdout.splitlines()[0]
    assert "50%" in NUMBER.findall(history)
    return page, {"revisions": [history, verdict, len(REVISIONS)]}


@pytest.mark.parametrize(
    ("before", "newest", "title"),
    [
        ({"B": None}, {"B": 2}, "Worse in places since l"),
        ({"A": None}, {"A": 3, "B": None, "C": None}, "Worse in places since l"),
        ({}, dict.fromkeys("ABC", np.nan), "l fails"),
    ],
)
def test_the_card_has_the_gravest_news(tmp_path, reported, visit, before, newest, title):
    """Row C is slower from revision e on. `before` and `newest` have the last two, by row."""
    times = {
        (at, kind): 1.08 if kind == "C" and at >= "e" else 1 for at in REVISIONS for kind in "ABC"
    }
    for at, own in ("k", before), ("l", newest):
        times |= {(at, kind): time for kind, time in own.items()}
    cells = [("m", *key, time) for key, time in times.items() if time is not None]
    rows = pd.DataFrame(cells * 3, columns=["machine", "revision", "kind", "time_s"])
    rows["time_s"] *= np.random.default_rng(0).lognormal(0, 0.005, len(rows))
    rows["status"] = np.where(rows["time_s"].isna(), "failed", "ok")
    store = make_store(tmp_path / "lab.db", "zip", rows, conditions=["revision"])
    page = visit(reported(store, only="revisions"))
    assert page.locator(".revisions strong").inner_text() == title
