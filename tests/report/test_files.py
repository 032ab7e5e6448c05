"""What the command writes: the page, its figures and its JSON."""

from xml.etree import ElementTree

import pandas as pd
import pytest

from tests.report.awkward import MATH, NAME, SCRIPT
from tests.support import inline

# The first test waits for a whole report with its figures.
pytestmark = pytest.mark.timeout(600)


def test_each_figure_is_written_as_svg_pdf_and_csv(made):
    folder = made.store.with_name("figures")
    names = {path.stem for path in folder.iterdir()}
    papers = "distributions", "option-use", "transfer-fit", "learning-pair", "learning-average"
    assert {f"i_zip-{name}" for name in papers} | {"tiny-trials"} <= names
    assert len(made.json["figures"]) == 3 * len(names)
    assert made.path.read_text("utf-8").count("<svg ") == len(names)
    for name in names:
        path = folder / name
        assert ElementTree.parse(f"{path}.svg").getroot().tag.endswith("svg")
        assert "var(--" not in path.with_suffix(".svg").read_text("utf-8")
        assert path.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
        assert len(pd.read_csv(f"{path}.csv"))
    speeds = pd.read_csv(folder / "i_zip-machines.csv")
    assert list(speeds["machine"]) == [SCRIPT, MATH, "'=1+1"]
    fastest = made.json["benchmarks"][NAME]["fastest_machine"]
    assert fastest["time_s"] == pytest.approx(speeds["time_s"][0])


def test_the_json_keeps_its_keys(made):
    facts = {
        "fastest_machine": {"machine", "time_s", "tied_with"},
        "best_configuration": {"machine", "levels", "time_s", "measured"},
        "options": {"shares", "clear"},
        "trust": {"error", "inside_interval", "tested"},
        "next": {"machine", "configurations"},
    }
    for key, names in facts.items():
        assert {"headline", "detail", "caution", *names} <= made.json["benchmarks"][NAME][
            key
        ].keys()


def test_the_same_data_gives_the_same_page(made):
    folder = made.store.parent
    for name in ("first.html", "second.html"):
        done = inline.harness("report", "lab.db", "-b", "tiny", "-o", name, cwd=folder)
    assert "Typical time: 1.05 s" in done.stdout
    assert (folder / "first.html").read_bytes() == (folder / "second.html").read_bytes()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "report.pdf"], "one HTML file"),
        (["-o", "lab.db"], "is a store"),
        (["--figures", "lab.db"], "is a file"),
        (["-o", "lab.html", "-b", "tiny", "--source", "nobody"], "no successful trial on 'nobody'"),
        (["-o", "lab.html", "--metric", "rps"], "has no metric 'rps'"),
    ],
)
def test_a_mistake_is_named_and_leaves_the_old_page(made, arguments, message):
    before = made.path.read_bytes()
    done = inline.harness("report", "lab.db", *arguments, cwd=made.store.parent, expect=2)
    assert message in done.stderr
    assert made.path.read_bytes() == before
