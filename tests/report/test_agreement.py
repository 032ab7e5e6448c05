"""The page in a browser, against the data behind it."""

import itertools
import json
import re
import shlex
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import harness
from tests.report.browsing import choose, numbers, rows, table
from tests.report.firefox import firefox
from tests.support import inline
from tests.support.lab import Lab

pytestmark = pytest.mark.timeout(600)

REVISIONS = ["9.3.0", "9.4.0", "9.4.26", "9.10", "10.1", "beta"]
CHECKS = ["none", "crc32", "crc64", "sha256"]
LISTING = "Every measured configuration"


def noisy(frame, noise=0.002):
    factors = np.random.default_rng(0).lognormal(0, noise, len(frame))
    return frame.assign(time_s=frame["time_s"] * factors)


def crossed(repeats=1, **levels):
    cells = itertools.product(*levels.values(), range(repeats))
    return pd.DataFrame([cell[:-1] for cell in cells], columns=list(levels))


@pytest.fixture(scope="module")
def released(imported, reported):
    """12 configurations in 6 revisions on 2 inputs, but for one that no revision has."""
    frame = crossed(revision=REVISIONS, input=["text", "video"], check=CHECKS, preset=[1, 2, 3])
    frame = frame.query("check != 'none' or preset != 3").assign(machine="a")
    frame["time_s"] = frame["preset"] * (1 + frame["check"].map(CHECKS.index))
    frame["size_of_the_output_bytes"] = 1e6 / frame["time_s"]
    flags = "--conditions", "input,revision", "--metrics", "size_of_the_output_bytes"
    only = "machines best needs conditions explorer coverage spread effects tradeoffs tree"
    return reported(imported(noisy(frame), *flags), only=only)


FILTERS = [
    ("check=crc32,crc64", "check", {"crc32", "crc64"}),
    ("check!=none,sha256", "check", {"crc32", "crc64"}),
    ("check = none , sha256 and preset=1", "check", {"none", "sha256"}),
    ("preset=1, 2", "preset", {"1", "2"}),
    ("preset=1,video", "input", {"video"}),
    ("revision >= 9.4", "revision", set(REVISIONS[1:])),
    ("revision < 9.10", "revision", set(REVISIONS[:3])),
    ("revision > 9.5", "revision", {"9.10", "10.1"}),
    ("time < 1.5", "check", {"none"}),
    ("revision = 9.4", "revision", {"9.4.0", "9.4.26"}),
]
FIT = """(() => {
  document.querySelectorAll(".tree details").forEach((each) => (each.open = true));
  const front = document.querySelector("[data-figure]").parentElement;
  return {
    "the tree has whole words": [...document.querySelectorAll(".branch code")].every(
      (each) => each.offsetWidth > 100),
    "the front is whole": front.scrollWidth <= front.clientWidth + 1,
    "the front has its levels": front.innerText.includes("crc32"),
    "the page fits": document.documentElement.scrollWidth <= innerWidth,
  };
})()"""
BELOW_THE_NUMBERS = """(row) => [...row.querySelectorAll("td:not(.caution)")].every((cell) => {
  const text = document.createRange();
  text.selectNodeContents(cell);
  const caution = row.querySelector(".caution span").getBoundingClientRect();
  return text.getBoundingClientRect().bottom <= caution.top;
})"""


def test_filters_take_several_values_and_revisions_have_their_order(released, visit):
    block = table(visit(released), LISTING)
    block.locator("summary").click()
    for text, column, kept in FILTERS:
        block.locator("input").fill(text)
        assert set(rows(block)[column]) == kept, text
    block.locator("input").fill("")
    block.get_by_role("button", name="revision", exact=True).click()
    assert list(rows(block)["revision"].unique()) == REVISIONS


def test_a_long_table_is_laid_out_as_the_reader_scrolls(released, visit):
    block = table(visit(released), LISTING)
    block.locator("summary").click()
    assert (block.locator("tbody tr:visible").count(), len(rows(block))) == (100, 132)
    block.locator(".scroll").evaluate("box => box.scrollTop = box.scrollHeight")
    block.locator("tbody tr").last.wait_for()


@pytest.mark.parametrize("width", [360, 800, 1280])
def test_the_tree_and_the_front_are_readable(released, visit, width):
    fit = visit(released, width=width).evaluate(FIT)
    assert all(fit.values()), fit


def test_firefox_filters_looks_up_and_fits_a_phone(released, tmp_path):
    # No window of Firefox is as narrow as a phone.
    frame = f'<iframe src="{released.path.as_uri()}" width="360" height="600"></iframe>'
    (tmp_path / "phone.html").write_text(frame)
    with firefox(tmp_path) as send:

        def value(script):
            return send("ExecuteScript", script=f"return {script}", args=[])

        def act(command, selector, **parameters):
            (element,) = send("FindElement", using="css selector", value=selector).values()
            send(f"Element{command}", id=element, **parameters)

        def shown(block):
            every = f"[...document.querySelectorAll('{block} tr:not([hidden])')]"
            names, *cells = value(f"{every}.map(row => [...row.cells].map(x => x.textContent))")
            return pd.DataFrame(cells, columns=names)

        send("Navigate", url=(tmp_path / "phone.html").as_uri())
        send("SwitchToFrame", id=0)
        assert value("innerWidth") == 360 and all((fit := value(FIT)).values()), fit
        act("Click", ".choices label:nth-child(3) option:nth-child(3)")
        assert numbers(shown(".explorer")["Time (s)"]) == pytest.approx([3], rel=0.01)
        act("Click", "#zip-spread summary")
        for text, column, kept in FILTERS:
            act("Clear", "#zip-spread input")
            act("SendKeys", "#zip-spread input", text=text)
            assert set(shown("#zip-spread details")[column]) == kept, text


def test_every_card_and_section_names_its_case(released, visit):
    page = visit(released)
    for selector in ".answer", "section":
        assert page.locator(selector).count() == page.locator(f"{selector} > .case").count() > 3
    overall = "For revision beta, as geometric means over every input (2)."
    assert page.locator(".options .case").inner_text() == overall
    assert page.locator("#zip-effects > .case").inner_text() == overall
    assert page.locator("#zip-tree > .case").inner_text() == "For revision=beta input=text."
    assert "every revision (6)" in page.locator("#zip-spread > .case").inner_text()


def test_a_look_up_that_the_data_lacks_gives_a_command_that_works(released, visit):
    page = visit(released)
    choose(page, {"check": "none", "preset": 3})
    _, *words = shlex.split(page.locator(".absent .command").inner_text())
    (row,) = json.loads(inline.harness(*words, "--json", cwd=released.store.parent).stdout)
    assert row["predicted"] == pytest.approx(3, rel=0.2)


def test_a_filter_takes_the_metric_in_its_own_unit(imported, reported, visit):
    frame = crossed(machine=["m"], x=range(1, 9)).assign(time_s=lambda f: f["x"] / 100)
    block = table(visit(reported(imported(frame), only="spread")), LISTING)
    for text in "mean <= 30", "time <= 30", "time_s <= 0.03":
        block.locator("input").fill(text)
        assert list(rows(block)["Mean (ms)"]) == ["10.00", "20.00", "30.00"], text
    block.locator("input").fill("x=9 tme < 30")
    assert "no column “tme”. Its columns are Machine, Mean (ms), x." in block.inner_text()


def test_the_pages_commands_keep_its_direction_and_its_names(imported, reported, visit):
    frame = crossed(4, machine=["a`b`'c"], x=[1, 2, 3], revision=["v1", "v2", "v3"])[4:]
    frame = noisy(frame.assign(time_s=frame["x"] * np.where(frame["revision"] == "v3", 2, 1)))
    report = reported(imported(frame), "--maximize", "time_s", only="revisions next")
    offered = visit(report).locator("code", has_text="harness ").all_text_contents()
    commands = {words[1]: words[1:] for words in map(shlex.split, offered)}
    said = {
        name: inline.harness(*words, cwd=report.store.parent) for name, words in commands.items()
    }
    assert "suggest" in said and "better" in said["history"].stdout


def test_the_command_to_measure_again_names_the_inventory(tmp_path):
    with Lab(tmp_path) as lab:
        lab.write({"name": "nap", "command": "true"})
        page = tmp_path / "page.html"
        inline.harness("report", lab.inventory, "-o", page)
        (offered,) = set(re.findall("<code>harness (run.*?)</code>", page.read_text()))
        inline.harness(*offered.split(), "--dry-run", cwd=lab.inventory.parent)


def test_coverage_counts_configurations_by_cases(imported, reported, visit):
    frame = crossed(input=[*"abcde"], x=range(10)).assign(machine="m", time_s=lambda f: 1 + f["x"])
    frame = frame[(frame["x"] + frame["input"].map(ord)) % 5 < 2]
    store = imported(frame, "--conditions", "input")
    shown = inline.harness("show", store).stdout
    assert "a space of 10 configurations in 5 inputs\n" in shown and " 20/50 " in shown
    (shown,) = json.loads(inline.harness("show", store, "--json").stdout)["benchmarks"]
    assert (shown["space"], shown["space_size"]) == ({"configurations": 10, "cases": 5}, 50)
    page = visit(reported(store, only="explorer coverage"))
    assert page.locator(".extent").inner_text().endswith("10 configurations in 5 inputs")
    assert "20 (40%) have a value" in page.locator("#zip-coverage").inner_text()
    (own,) = rows(table(page, "Trials on each machine")).to_dict("records")
    assert (own["Configurations"], own["Inputs"], own["Of the space"]) == ("10", "5", "40%")
    choose(page, {"input": "a", "x": 0})
    assert list(rows(page.locator(".explorer"))["Basis"]) == ["predicted"]


def test_the_pick_that_carries_over_stands_beside_the_best(imported, reported, visit):
    times = {"quick": [1, 1.03, 2], "b": [5, 4, 6], "c": [7.5, 6, 9]}
    frame = crossed(3, machine=times, x=[0, 1, 2])
    frame["time_s"] = [times[machine][x] for machine, x in frame.to_numpy()]
    card = visit(reported(imported(frame), only="best")).locator(".best_configuration")
    assert card.locator(".levels").inner_text().strip() == "x=0"
    assert re.search(r"2 other machines, .* 25% slower .* on average, and 25%", card.inner_text())
    assert "carries over is x=1. On all 3 machines, it is 1.0% slower" in card.inner_text()
    assert "on average, and 3.0% slower on quick" in card.inner_text()


def test_what_timed_out_is_no_value_and_wins_nothing(imported, reported, visit):
    frame = crossed(3, machine="abc", level=[1, 2, 3, 6, 9])
    frame["time_s"] = frame["level"] * frame["machine"].map({"a": 1, "b": 1.5, "c": 0.8})
    frame = noisy(frame).eval("score = 100 / time_s").assign(status="ok")
    is_stopped = frame.eval("machine == 'c' and level > 2")
    frame.loc[is_stopped, ["status", "time_s", "score"]] = "timeout", 20, np.nan
    store = imported(frame, "--metrics", "score")
    page = visit(
        reported(store, "--metric", "score", "--maximize", "score", only="machines coverage")
    )
    assert page.locator(".fastest_machine strong").inner_text() == "a"
    assert "leaves out c, where most" in page.locator(".fastest_machine").inner_text()
    assert "12 (80%) have a value" in page.locator("body").inner_text()


def test_the_best_machine_is_as_clear_as_recommend_has_it(tmp_path):
    """Single trials of programs without options, whose noise only the other programs tell."""
    frame = crossed(machine="abcdef", benchmark="vwxyz")
    frame["time_s"] = 1.3 ** frame["machine"].map("abcdef".index)
    noisy(frame, 0.02).to_csv(tmp_path / "lab.csv", index=False)
    inline.harness("import", "lab.csv", "--store", "lab.db", cwd=tmp_path)
    told = inline.harness("report", "lab.db", "-b", "v", "--json", cwd=tmp_path).stdout
    assert json.loads(told)["benchmarks"]["v"]["fastest_machine"]["headline"] == "a"


def test_a_guess_has_the_caution_of_predict_beside_it(planted, imported, reported, visit):
    frame = planted({"known": 5, "stray": 1})
    frame = pd.concat([frame.query("machine == 'known'"), frame.query("machine == 'stray'")[-1:]])
    report = reported(imported(frame), only="machines best explorer")
    said = inline.harness("predict", report.store, "--target", "stray")
    assert "unknown" in said.stdout + said.stderr and "small sample" in said.stderr
    page = visit(report)
    for title in "their specs", "fastest on each", "On each machine":
        cautions = rows(table(page, re.compile(title))).set_index("Machine")["Caution"].to_dict()
        assert cautions == {"known": "", "stray": "small sample: 1 measured, error unknown"}
    page = visit(report, width=360)
    warned = page.locator("tr:has(.caution span)").all()
    assert len(warned) > 2
    for row in warned:
        box = row.locator(".caution span").bounding_box()
        assert box["x"] < 20 and row.evaluate(BELOW_THE_NUMBERS)
    choose(page, {"level": 10, "mode": "rich", "idle": "c"})
    assert not rows(page.locator(".explorer"))["Caution"].any()


def test_an_effect_that_averages_out_has_its_range(imported, reported, visit):
    frame = crossed(2, machine=["m"], flip=[0, 1], mode=[*"ab"], size=[1, 2, 4], idle=[*"xy"])
    flipped = frame["mode"].map({"a": 0.8, "b": 1.26}) ** frame["flip"]
    report = reported(
        imported(noisy(frame.assign(time_s=frame["size"] * flipped), 1e-4)), only="effects"
    )
    block = table(page := visit(report), "Effects on each machine")
    effects = rows(block).set_index("Option")[["Effect", "Single pairs", "Depends on"]]
    assert list(effects.loc["flip"]) == ["varies", "-20% to +26%", "mode"]
    assert list(effects.loc[["size", "idle"], "Depends on"]) == ["", ""]
    assert "the slowest level over the fastest" in block.inner_text()
    told = "flip=1 against flip=0 runs from -20% to +26%, depending on mode"
    assert told in inline.harness("recommend", report.store).stdout
    assert "An average can hide an effect: " in page.locator(".options").inner_text()


def test_the_commands_work_with_what_the_page_says_they_need(tmp_path, reported, visit):
    options = {"synchronous": ["OFF"], "journal_mode": ["MEMORY"], "mmap_size": [0]}
    options |= {"page_size": [4096], "cache_size": [10, 2000]}
    with Lab(tmp_path) as lab:
        lab.write({"use": "sqlite", "options": options, "repeats": 1, "warmup": 0})
        harness.run(lab.inventory)
    page = visit(reported(lab.store, only="best"))
    names, origin = re.search(
        r"a copy of (.*), from (.*)\.", page.locator(".points").inner_text()
    ).groups()
    (folder := tmp_path / "by-hand").mkdir()
    for name in names.split(" and "):
        shutil.copy(f"{origin}/{name}", folder)
    script = "\n".join(page.locator("#sqlite-best .command").all_inner_texts())
    subprocess.run(["sh", "-ec", script], cwd=folder, check=True)
    assert (folder / "output.db").exists()


def test_a_suite_is_shown_with_its_tests_and_their_changes(tmp_path, reported, visit):
    for revision, slowed in ("v1", 1), ("v2", 1.5):
        times = {"Init": 3000, "Parse": 2000 * slowed, "Write": 900 / slowed}
        times["Zip"] = 4000 * slowed**2
        lines = (f"Benchmark{x}-2 1000 {t + n} ns/op\n" for x, t in times.items() for n in range(6))
        (tmp_path / "go.txt").write_text("".join(lines))
        flags = "--store", "lab.db", "-b", "go", "--machine", "m", "--set", f"revision={revision}"
        inline.harness("import", "go.txt", *flags, cwd=tmp_path)
    page = visit(reported(tmp_path / "lab.db"))
    # One run of each revision leaves room for drift between them.
    assert page.locator(".suite strong").inner_text() == "4 tests: 2 worse, 1 better, 1 unclear"
    assert "4 tests in 2 revisions" in page.locator(".extent").inner_text()
    assert "4 tests in 2 revisions" in inline.harness("show", tmp_path / "lab.db").stdout
    tests = rows(table(page, "Each test"))
    assert list(tests["name"].str.removeprefix("Benchmark")) == ["Zip", "Parse", "Write", "Init"]
    assert numbers(tests["Change"]) == pytest.approx([125, 50, -33, 0], abs=0.5)
    assert not re.search("Best configuration|Average effect", page.locator("body").inner_text())
