"""From no trial to a large lab."""

import itertools
import os

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex, to_rgb

from harness.reporting import build
from harness.reporting.background import in_background
from harness.reporting.palette import IN_THE_DARK, LOOKS, OTHERS, assign
from harness.reporting.wording import labels, slugs
from harness.text import number, percent
from tests.support.stores import make_store

FIVE = [1.0, 1.1, 0.9, 1.0, 1.05]


def test_five_trials_are_shown_without_the_sections_on_options(chapter_of):
    page = chapter_of(pd.DataFrame({"machine": "a", "time_s": FIVE}), drawn=True)
    assert page.answers["fastest_machine"].headline == "1.01 s"
    assert list(page.charts["trials"].data["time_s"]) == FIVE
    assert page.tables["Spread by machine"]["Median spread"] == ["7.3%"]
    assert list(page.blocks) == ["machines", "coverage", "spread", "next", "provenance"]


@pytest.mark.parametrize(
    ("columns", "space"),
    [
        ({"machine": "a", "x": [1], "time_s": 1e-7}, {"x": [1, 2]}),
        ({"machine": "a", "x": range(5), "time_s": FIVE}, {"x": range(9)}),
        ({"machine": "a", "x": 1, "time_s": FIVE}, None),
        ({"machine": [*"abcde"], "time_s": FIVE}, None),
        ({"machine": [*"aabbc"], "x": range(5), "time_s": FIVE}, None),
        ({"machine": [*"a" * 8, *"b" * 8], "x": [*range(8)] * 2, "time_s": 2.0}, None),
        ({"machine": "a", "x": [7, 8, 1], "time_s": FIVE[:3]}, {"x": [1, 2]}),
        ({"machine": [*"ab"], "x": 1, "time_s": 1, "status": ["ok", "timeout"]}, None),
    ],
    ids=["one", "five", "repeats", "machines", "disjoint", "constant", "outside", "one-fails"],
)
def test_scant_data_still_gives_every_answer_and_section(chapter_of, columns, space):
    page = chapter_of(pd.DataFrame(columns), space=space, drawn=True)
    assert all(page.blocks.values())
    assert {"fastest_machine", "options", "trust", "next"} <= page.answers.keys()


def test_a_space_of_more_configurations_than_a_machine_word_counts(chapter_of, monkeypatch):
    monkeypatch.setattr("harness.benchmark.space_frame.LISTABLE", 500)
    space = {f"s{n}": [0, 1] for n in range(70)}
    frame = pd.DataFrame(np.random.default_rng(0).integers(2, size=(4, 70)), columns=list(space))
    page = chapter_of(frame.assign(machine="a", time_s=FIVE[:4]), space=space, drawn=True)
    assert page.tables["Errors on each machine"]["Unmeasured"] == [f"{2**70 - 4:,}"]


def test_a_run_in_which_everything_failed_shows_why(chapter_of):
    failure = {"machine": "a", "x": [1], "time_s": 1, "status": "failed", "trial.error": "no zip"}
    page = chapter_of(pd.DataFrame(failure), drawn=True)
    assert page.tables["Failures"]["Error output"] == ["no zip"]
    assert list(page.answers) == ["next"]


def test_a_large_lab_is_listed_whole_and_drawn_in_part_in_constant_colours(planted, chapter_of):
    frame = planted({f"node{n}": 1 + n / 10 for n in range(18)}).query("idle == 'a'")
    page = chapter_of(
        frame, "machines best spread effects transfer", source="node7", target="node12"
    )
    for title in (
        "Machines and their specs",
        "The fastest on each machine",
        "Effects on each machine",
    ):
        assert len(set(page.tables[title]["Machine"])) == 18
    assert page.charts["transfer-map"].data["source"].nunique() == 16
    assert page.charts["transfer-fit"].title == "From node7 to node12"
    colours = {
        (text.get_text(), to_hex(handle.get_color()), handle.get_marker())
        for chart in page.charts.values()
        for legend in chart.figure.legends
        for text, handle in zip(legend.get_texts(), legend.legend_handles, strict=True)
        if text.get_text().startswith("node")
    }
    names, shades, _ = map(set, zip(*colours, strict=True))
    assert len(names) == len(shades) == len(colours) < 12
    assert {"node0", "node7", "node12", "node17"} <= names


# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISIONS = {
    "usual": np.eye(3),
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


@pytest.mark.parametrize("vision", VISIONS)
@pytest.mark.parametrize("swaps", [{}, IN_THE_DARK], ids=["light", "dark"])
def test_the_colours_differ_for_colour_blind_readers(vision, swaps):
    rgb = np.array([to_rgb(swaps.get(look.colour, look.colour)) for look in (*LOOKS, OTHERS)])
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    seen = np.clip(linear @ np.transpose(VISIONS[vision]), 0, 1)
    x, y, z = np.cbrt(seen @ TO_XYZ.T / TO_XYZ.sum(axis=1)).T
    lab = np.column_stack([116 * y, 500 * (x - y), 200 * (y - z)])
    assert min(np.linalg.norm(a - b) for a, b in itertools.combinations(lab, 2)) > 15
    assert len({look.marker for look in LOOKS}) == len(LOOKS)


def test_a_second_process_draws_the_same_page(planted, tmp_path, reported, monkeypatch):
    store = make_store(tmp_path / "lab.db", "zip", planted({"a": 1}).query("idle == 'a'"))
    make_store(store, "other", planted({"a": 2}).query("idle == 'a' and level == 1"))
    alone = reported(store, only="coverage tree").path.read_bytes()
    monkeypatch.setattr(build, "_WORTH_A_PROCESS", 0)
    monkeypatch.setattr(build, "_MANY_FIGURES", 2)
    assert reported(store, only="coverage tree").path.read_bytes() == alone
    made = reported(store, "--figures", tmp_path / "figures", only="coverage tree")
    assert made.path.read_bytes() == alone and len(made.json["figures"]) == 6


def test_work_that_fails_in_the_background_raises_its_error_here():
    with in_background(os.getpid) as wait:
        assert (wait() != os.getpid()) == (len(os.sched_getaffinity(0)) > 1)
    with in_background(lambda: 1 / 0) as wait, pytest.raises(ZeroDivisionError):
        wait()


def test_another_benchmark_takes_no_machine_its_colour():
    first, second = [f"m{n}" for n in range(7)], [f"m{n}" for n in range(4, 15)]
    looks = assign([first, second], [])
    assert (set(looks[1]), len(set(looks[1].values()))) == (set(second), 11)
    assert all(looks[0][name] == looks[1][name] for name in ("m4", "m5", "m6"))


def test_shortened_names_stay_apart():
    names = [f"a-very-long-{n}-name-of-a-machine" for n in "12"]
    assert len(set(labels(names))) == 2
    assert slugs(["../A", "a", "é"]) == ["a", "a_", "unnamed"]


def test_a_part_is_never_rounded_to_none_or_all():
    assert list(map(percent, [0, 1e-5, 0.9999, 1])) == ["0%", "<0.1%", "99.9%", "100%"]


def test_a_number_that_rounds_up_gains_no_digit():
    assert list(map(number, [0.9999, 0.999, 99.96, 1234.5])) == ["1.00", "0.999", "100", "1,234"]


def test_a_long_condition_of_the_tree_keeps_its_sign(chapter_of):
    levels = [f"--rc-lookahead-{n}" for n in range(5)]
    page = chapter_of(
        pd.DataFrame({"machine": "a", "RC_LOOKAHEAD_FRAMES": levels, "time_s": FIVE}), "tree"
    )
    _, *conditions = (text.get_text() for text in page.charts["tree"].figure.axes[1].texts)
    assert {text.split()[1] for text in conditions} == {"=", "!="}


def test_few_configurations_get_the_same_answers_all_at_once(planted, chapter_of, monkeypatch):
    frame = planted({"a": 1, "b": 2, "c": 3}).query("machine == 'a' or idle != machine")
    at_once = chapter_of(frame, "machines best explorer effects")
    monkeypatch.setattr("models.joint.lab._MOST_TABLED", 0)
    singly = chapter_of(frame, "machines best explorer effects")
    assert "Predicted" in singly.tables["Machines and their specs"]
    assert at_once.tables == singly.tables
    cells = [each.blocks["explorer"][1].values["cells"] for each in (at_once, singly)]
    assert cells[0] == cells[1]
