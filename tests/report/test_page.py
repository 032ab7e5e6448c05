"""The command's pages in a real browser, and on paper."""

import itertools
import json
import re
import shlex
import subprocess

import numpy as np
import pandas as pd
import pytest

import harness
from harness.reporting.sections import explorer
from tests.report.awkward import IMAGE, MATH, NAME, SCRIPT
from tests.report.browsing import choose, numbers, rows, table
from tests.support import inline, programs
from tests.support.lab import Lab
from tests.support.stores import make_store

# The first test waits for a whole report with its figures, and for the browser to start.
pytestmark = pytest.mark.timeout(600)


def test_names_stay_text_and_every_link_leads_somewhere(made, visit):
    page = visit(made)
    assert page.locator(".fastest_machine strong").first.text_content() == SCRIPT
    assert f"{SCRIPT} {{{{ 7 * 7 }}}}" in page.locator("#i_zip-coverage").text_content()
    assert MATH in page.locator("#i_zip-figure-distributions svg").text_content()
    assert (page.locator("script").count(), page.locator("img, b").count()) == (1, 0)
    links = page.eval_on_selector_all("a", "all => all.map(a => a.hash.slice(1))")
    ids = page.eval_on_selector_all("[id]", "all => all.map(each => each.id)")
    assert set(links) <= set(ids) and len(ids) == len(set(ids))
    assert not [each for each in ids if each.endswith(("-revisions", "-conditions", "-search"))]
    assert "`" not in page.locator("body").inner_text()


def test_the_explorer_agrees_with_predict(made, visit):
    page = visit(made)
    block = page.locator(".explorer")
    said = inline.harness("predict", made.store, "-b", NAME, "--target", MATH, "--json").stdout
    predictions = json.loads(said)
    assert {each["measured"] is None for each in predictions[::5]} == {True, False}
    for expected in predictions[::5]:
        choose(page, {name: expected[name] for name in ("level", IMAGE, "idle")})
        row = rows(block).set_index("Machine").loc[MATH]
        shown = numbers(row[["Time (s)", "Low", "High"]])
        if expected["measured"] is None:
            wanted = [expected[name] for name in ("predicted", "low", "high")]
            assert (row["Basis"], shown) == ("predicted", pytest.approx(wanted, rel=1e-3))
        else:
            wanted = pytest.approx(expected["measured"], rel=1e-3)
            assert (row["Basis"], shown[0]) == ("measured", wanted)
    choose(page, {"level": 10, IMAGE: "rich", "idle": "c"})
    assert list(rows(block)["Basis"]) == ["failed", "predicted", "measured"]


def test_the_explorer_says_what_it_leaves_out_of_a_huge_space(tmp_path, reported, visit):
    space = {f"s{n}": ["off", "it's on"] for n in range(24)}
    random = np.random.default_rng(0)
    frame = pd.DataFrame({name: random.choice(levels, 12) for name, levels in space.items()})
    frame = frame.assign(machine="a", time_s=1 + (frame["s0"] == "off"))
    store = make_store(tmp_path / "huge.db", "zip", frame, space=space)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(explorer, "_MOST_VALUES", 200)
        patch.setattr("harness.benchmark.space_frame.LISTABLE", 500)
        page = visit(reported(store, only="best explorer"))
    assert "holds 200 of the 16,777,216" in page.locator("#zip-explorer").inner_text()
    levels = dict(zip(space, itertools.cycle(["off", "off", "it's on"]), strict=False))
    choose(page, levels)
    command = shlex.split(page.locator(".absent .command").inner_text())
    assert command[-48:] == [word for pair in levels.items() for word in ("--set", "=".join(pair))]
    assert not page.locator(".explorer table").is_visible()
    page.get_by_role("button", name="nearest").click()
    assert page.locator(".explorer table").is_visible()
    assert page.locator(".explorer select").last.input_value() == "it's on"
    assert all(f"s{n}=" in printed(page, tmp_path)[0] for n in (0, 23))


def test_tables_sort_by_number(made, visit):
    page = visit(made)
    block = table(page, "Every measured configuration")
    block.locator("summary").click()
    block.get_by_role("button", name="Mean (s)").dblclick()
    times = numbers(rows(block)["Mean (s)"])
    assert len(times) == 55 and times[0] > 1000 and times == sorted(times, reverse=True)
    block.get_by_role("button", name="level", exact=True).click()
    assert list(rows(block)["level"].unique()) == ["1", "2", "4", "10"]

    block = table(page, "Effects on each machine")
    shares = ["0.1%", "<0.1%", "0.1%", "0%", "<0.1%", "12%", "", "2.0%", "0.1%"]
    cells = block.locator("td:nth-child(3)")
    cells.evaluate_all("(all, texts) => all.map((td, n) => td.textContent = texts[n])", shares)
    block.get_by_role("button", name="Share").click()
    assert list(rows(block)["Share"]) == ["0%", *["<0.1%"] * 2, *["0.1%"] * 3, "2.0%", "12%", ""]


def test_filters_take_what_people_type_and_say_why_nothing_is_left(made, visit):
    page = visit(made)
    effects, every = (table(page, t) for t in ("Effects on each", "Every measured configuration"))
    every.locator("summary").click()
    for block, text, count, hint in [
        (every, "東京 LEVEL=1", 2, ""),
        (every, f"Machine = {MATH}", 8, ""),
        (every, "machine==1+1, level=2", 0, "No row has Machine = 1+1"),
        (every, 'machine="=1+1",level=2 and idle != a', 4, ""),
        (every, "level=1 level=2 idle=b", 8, ""),
        (every, "level=1,2 mean > 1,000", 3, ""),
        (effects, "Slowest level=10", 3, ""),
        (every, "level=7", 0, "No row has level = 7. That column has 1, 2, 4, 10."),
        (every, "preset = 7", 0, "no column “preset”. Its columns are Machine, Mean (s)"),
        (every, "東京 idle=b", 0, "no row matches them all"),
        (every, '(pi4 = "', 0, "no column"),
    ]:
        block.locator("input").fill(text)
        assert block.locator("output").text_content().startswith(f"{count} of "), text
        assert len(rows(block)) == count
        said = block.locator(".hint").text_content()
        assert hint in said and bool(said) == bool(hint), text


def test_after_back_the_filter_and_the_explorer_still_act(made, visit):
    page = visit(made)
    block = table(page, "Effects on each machine")
    block.locator("input").fill("option=idle")
    choose(page, {"level": 4})
    before = rows(page.locator(".explorer"))
    page.goto("about:blank")
    page.go_back()
    block.get_by_text("3 of 9 rows", exact=True).wait_for()
    assert rows(page.locator(".explorer")).equals(before)


def test_the_contents_follow_the_reader_into_another_benchmark(made, visit):
    page = visit(made)
    page.locator("#tiny-coverage").evaluate("section => section.scrollIntoView()")
    page.locator("nav [aria-current][href='#tiny-coverage']").wait_for()
    links = page.locator("nav a:visible").evaluate_all("all => all.map(a => a.hash)")
    assert all(link.startswith("#tiny-") for link in links)


def test_a_phone_has_the_contents_at_hand_and_keeps_the_machine_in_sight(made, visit):
    page = visit(made, width=360)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    menu = page.get_by_role("button", name="Contents")
    menu.click()
    page.locator("nav a[href='#i_zip-effects']").click()
    menu.get_by_text("Average effect").wait_for()
    assert menu.bounding_box()["y"] == 0 and not page.locator("nav a:visible").count()
    assert 40 < page.locator("#i_zip-effects h2").bounding_box()["y"] < 100
    block = table(page, "Effects on each machine")
    assert block.locator(".scroll").evaluate("box => (box.scrollLeft = 999, box.scrollLeft)") > 200
    assert 0 < block.locator("td.machine").first.bounding_box()["x"] < 20


@pytest.mark.parametrize(("scheme", "is_dark"), [("light", False), ("dark", True)])
def test_the_page_and_its_figures_follow_the_theme(made, visit, scheme, is_dark):
    page = visit(made, scheme=scheme)

    def is_bright(selector, name):
        colour = page.locator(selector).first.evaluate(f"each => getComputedStyle(each).{name}")
        return min(map(int, re.findall(r"\d+", colour))) > 180

    assert is_bright("body", "color") == is_bright("figure text", "fill") == is_dark
    assert is_bright("body", "backgroundColor") == is_bright("figure path", "fill") != is_dark
    page.emulate_media(media="print")
    assert is_bright("body", "backgroundColor") and not is_bright("figure text", "fill")


def printed(page, folder):
    """The text of each sheet."""
    page.pdf(path=folder / "page.pdf", format="A4")
    command = [programs.require("pdftotext"), "-layout", folder / "page.pdf", "-"]
    return subprocess.check_output(command, text=True).split("\f")[:-1]


def test_on_paper_tables_keep_their_headings_and_show_their_filters(made, visit, tmp_path):
    page = visit(made)
    table(page, "Effects on each machine").locator("input").fill("option=idle")
    block = table(page, "Every measured configuration")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert "The first 25 of 55 rows." in block.inner_text() and len(rows(block)) == 25
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    assert not block.locator("table").is_visible()

    block.locator("summary").click()
    assert len(rows(block)) == 55
    sheets = printed(page, tmp_path)
    assert "Filtered by “option=idle”: 3 of 9 rows." in "".join(sheets)
    assert "bootstrap interval" in " ".join("".join(sheets).split()), "the note of a folded table"
    with_rows = [sheet for sheet in sheets if re.search(r"% +2 +0 +level=\d+", sheet)]
    assert len(with_rows) > 1 and all(re.search("Spread +Trials", sheet) for sheet in with_rows)
    headings = set(page.locator("h2, h3").all_text_contents())
    assert not [sheet for sheet in sheets if sheet.strip().splitlines()[-1].strip() in headings]
    page.emulate_media(media="print")
    sizes = page.locator("td").evaluate_all("all => all.map(td => getComputedStyle(td).fontSize)")
    assert min(float(size.removesuffix("px")) for size in sizes) >= 8 * 96 / 72


def test_failed_disturbed_and_doubtful_trials_are_accounted_for(made, visit):
    page = visit(made)
    assert "(3 failed, 3 disturbed, 1 with a warning)" in page.locator(".extent").first.inner_text()
    steps = rows(table(page, "Failures by step"))
    assert steps[["Step", "Trials"]].to_numpy().tolist() == [["build", "2"], ["check", "1"]]
    assert "load" in set(rows(table(page, "Trials on each machine"))["By"])
    assert list(rows(table(page, "with a warning"))["Warning"]) == [
        "command: wrote to standard error"
    ]


def test_a_row_of_the_front_can_be_matched_to_its_point(made, visit):
    page = visit(made)
    block, figure = table(page, "the front on"), page.locator("#i_zip-figure-tradeoff-b")
    assert list(rows(block)["Point"]) == [*"1234"]
    block.locator("tbody tr").nth(2).hover()
    point = figure.locator("use.pointed")
    assert "level: 4" in point.text_content()
    labels = [each.bounding_box() for each in figure.get_by_text("3", exact=True).all()]
    at = point.bounding_box()
    assert any(abs(box["x"] - at["x"]) + abs(box["y"] - at["y"]) < 35 for box in labels)


def test_each_of_100_machines_has_its_rows(imported, reported, visit):
    cells = pd.DataFrame(itertools.product(range(100), [1, 2], [1, 1.01]), columns=[*"nxr"])
    frame = cells[["x"]].assign(machine="node" + cells["n"].astype(str))
    frame["time_s"] = (1 + cells["n"]) * cells["x"] * cells["r"]
    page = visit(reported(imported(frame), only="machines best explorer effects"), width=360)
    for title in ("their specs", "fastest on each", "Effects on each"):
        assert list(rows(table(page, title))["Machine"]) == [f"node{n}" for n in range(100)]
    block = page.locator(".explorer")
    block.locator("input").fill("time > 150")
    assert rows(block).empty
    choose(page, {"x": 2})
    assert list(rows(block)["Machine"]) == [f"node{n}" for n in range(74, 100)]
    assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.parametrize("order", [["revision", "input", "mode"], ["mode", "input", "revision"]])
def test_inputs_and_revisions_have_their_sections(imported, reported, visit, order):
    """Mode b is best on text and overall, but takes twice as long on video. v3 slows mode c."""
    names = ["revision", "input", "mode"]
    cells = itertools.product(["v1", "v2", "v3"], ["text", "video"], "abc", range(5))
    frame = pd.DataFrame([cell[:3] for cell in cells], columns=names).assign(machine="a")
    work = {"text": {"a": 4, "b": 1, "c": 5}, "video": {"a": 10, "b": 20, "c": 30}}
    frame["time_s"] = [
        work[i][m] * (1.5 if (r, m) == ("v3", "c") else 1) for r, i, m, _ in frame.to_numpy()
    ]
    frame["time_s"] *= np.random.default_rng(0).lognormal(0, 0.002, len(frame))
    report = reported(
        imported(frame[[*order, "machine", "time_s"]], "--conditions", "input,revision")
    )
    page = visit(report)

    assert report.json["benchmarks"]["zip"]["best_configuration"]["levels"] == {"mode": "b"}
    inputs = rows(table(page, "The best for each input")).set_index("input")
    assert inputs["mode"].to_dict() == {"text": "b", "video": "a"}
    assert numbers(inputs["Cost"]) == pytest.approx([0, 100], abs=2)

    assert "worse" in page.locator(".revisions strong").inner_text()
    (cause,) = rows(table(page, "Causes")).to_dict("records")
    assert (cause["Where"], cause["Verdict"]) == ("with mode=c", "worse")
    assert numbers([cause["Change"]]) == pytest.approx([50], abs=1)
    assert page.locator("#zip-figure-revisions").get_by_text("v2").count() == 1
    choose(page, {"revision": "v2", "input": "video", "mode": "c"})
    assert numbers(rows(page.locator(".explorer"))["Time (s)"]) == pytest.approx([30], rel=0.01)


def test_a_search_is_shown_with_the_command_to_paste(tmp_path, reported, visit):
    benchmark = {
        "name": "work",
        "ranges": {"n": {"from": 1, "to": 5}},
        "command": "echo score {n}",
        "metrics": {"score": {"regex": r"score (\d+)"}},
        "objective": {"maximize": "score"},
        "design": {"optimize": 5},
    }
    with Lab(tmp_path) as lab:
        lab.write(benchmark)
        harness.run(lab.inventory)
    page = visit(reported(lab.store, only="search best"))
    assert page.locator(".search strong").inner_text() == "5.0 times the baseline's score"
    assert page.locator("#work-search .command").inner_text() == "echo score 5"
    assert "Best score so far" in page.locator("#work-figure-search").text_content()
