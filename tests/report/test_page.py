"""The real command's page in a real browser, and its figure files."""

import json
from xml.etree import ElementTree

import pandas as pd
import pytest

from tests.support import programs
from tests.support.cli import harness
from tests.support.stores import make_store

SCRIPT = "</script><script>alert(1)</script>"
IMAGE = '"><img src=x onerror=alert(2)>'
MATH = r"_$\frac{$ 東京"
FLAGS = [
    *("--disable-gpu", "--disable-quic", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
]


@pytest.fixture(scope="module")
def made(tmp_path_factory, planted):
    """A folder with a report of two benchmarks whose names are awkward, and the JSON result."""
    folder = tmp_path_factory.mktemp("report")
    frame = planted({SCRIPT: 1, MATH: 2, "=1+1": 400}).rename(columns={"mode": IMAGE})
    frame = frame.assign(status="ok", **{"trial.error": "", "<b>": frame["level"]})
    frame.loc[0, ["status", "trial.error"]] = "failed", f"\x1b[31m{SCRIPT} {{{{ 7 * 7 }}}}"
    make_store(folder / "lab.db", "../<i>zip", frame, ["<b>"])
    make_store(folder / "lab.db", "tiny", pd.DataFrame({"machine": MATH, "time_s": [1, 1.1]}))
    done = harness("report", "lab.db", "--figures", "figures", "--json", cwd=folder)
    assert "Warning" not in done.stderr
    return folder, json.loads(done.stdout)


def test_the_page_works_in_a_browser(made):
    chromium = programs.require("chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=FLAGS).new_page()
        problems, requests = [], []
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda problem: problems.append(problem))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address := (made[0] / "report.html").as_uri())

        block = page.locator("#i_zip-spread details.table")
        block.locator("summary").click()

        def column(number):
            return block.locator(f"tbody tr:visible td:nth-child({number})").all_text_contents()

        block.get_by_role("button", name="Mean (s)").click()
        block.get_by_role("button", name="Mean (s)").click()
        times = [float(text.replace(",", "")) for text in column(2)]
        assert len(times) == 72 and times[0] > 1000 and times == sorted(times, reverse=True)
        block.get_by_role("button", name="level", exact=True).click()
        assert list(dict.fromkeys(column(7))) == ["1", "2", "4", "10"]
        block.get_by_role("searchbox").fill("東京 LEVEL=1")
        assert (set(column(1)), set(column(7))) == ({MATH}, {"1"})
        assert block.locator("output").text_content() == "6 of 72 rows"

        assert page.locator(".fastest_machine strong").first.text_content() == SCRIPT
        assert f"{SCRIPT} {{{{ 7 * 7 }}}}" in page.locator("#i_zip-coverage").text_content()
        assert MATH in page.locator("#i_zip-figure-distributions svg").text_content()
        assert (page.locator("script").count(), page.locator("img, b").count()) == (1, 0)
        links = page.eval_on_selector_all("a", "all => all.map(a => a.hash.slice(1))")
        ids = page.eval_on_selector_all("[id]", "all => all.map(each => each.id)")
        assert set(links) <= set(ids) and len(ids) == len(set(ids))

        page.set_viewport_size({"width": 360, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        assert (problems, requests) == ([], [address])


def test_each_figure_is_written_as_svg_pdf_and_csv(made):
    folder, result = made
    names = {path.stem for path in (folder / "figures").iterdir()}
    papers = "distributions", "option-use", "transfer-fit", "learning-pair", "learning-average"
    assert {f"i_zip-{name}" for name in papers} | {"tiny-trials"} <= names
    assert len(result["figures"]) == 3 * len(names)
    assert (folder / "report.html").read_text("utf-8").count("<svg ") == len(names)
    for name in names:
        path = folder / "figures" / name
        assert ElementTree.parse(f"{path}.svg").getroot().tag.endswith("svg")
        assert path.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
        assert len(pd.read_csv(f"{path}.csv"))
    speeds = pd.read_csv(folder / "figures/i_zip-machines.csv")
    assert list(speeds["machine"]) == [SCRIPT, MATH, "'=1+1"]
    assert result["benchmarks"]["../<i>zip"]["fastest_machine"]["time_s"] == pytest.approx(
        speeds["time_s"][0]
    )


def test_the_same_data_gives_the_same_page(made):
    for name in ("first.html", "second.html"):
        done = harness("report", "lab.db", "-b", "tiny", "-o", name, cwd=made[0])
    assert f"Fastest machine: {MATH}" in done.stdout
    assert (made[0] / "first.html").read_bytes() == (made[0] / "second.html").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "report.pdf"], "one HTML file"),
        (["-o", "lab.db"], "is a store"),
        (["--figures", "lab.db"], "is a file"),
        (["-b", "tiny", "--source", "nobody"], "no successful trial on 'nobody'"),
    ],
)
def test_a_mistake_is_named_and_leaves_the_old_page(made, arguments, message):
    before = (made[0] / "report.html").read_bytes()
    assert message in harness("report", "lab.db", *arguments, cwd=made[0], expect=2).stderr
    assert (made[0] / "report.html").read_bytes() == before
