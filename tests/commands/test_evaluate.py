import io
import json
from dataclasses import replace

import pandas as pd
import pytest

from harness.analysis import evaluation
from harness.analysis.choices import AnalysisKind, Validation
from harness.analysis.evaluation import EvaluationRequest
from harness.analysis.results import load
from harness.cli import evaluation_text
from harness.cli.output import say
from harness.errors import InputError
from tests.support.inline import harness
from tests.support.planted import LEVELS, lab, thinned
from tests.support.stores import make_store

PLAIN = EvaluationRequest(
    AnalysisKind.accuracy, ["cart"], [], [], [], [], None, None, "time_s", 0, None
)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return make_store(tmp_path_factory.mktemp("evaluate") / "lab.db", "toy", lab(noise=0.01))


def analyse(results, request):
    found = evaluation.analyse(results, request)
    say(*found.notes)
    return found.table


def results_of(tmp_path, table):
    return load(make_store(tmp_path / "s.db", "toy", table, space=LEVELS))


def test_two_methods_are_compared_on_the_same_draws(store):
    done = harness("evaluate", store, "--method", "cart,joint", "--draws", 2)
    lines = [line.split() for line in done.stdout.splitlines()]
    assert [line[:3] for line in lines[2:4]] == [["cart", "new", "old"], ["joint", "new", "old"]]
    cart, joint = lines[9:11]
    assert (cart[0], joint[0]) == ("cart", "joint")
    assert float(cart[4]) == pytest.approx((float(lines[2][6]) + float(lines[4][6])) / 2, abs=0.01)
    assert float(joint[4]) < float(cart[4])
    assert "evaluating (holdout): 4/4" in done.stderr


def test_csv_and_json_hold_the_same_grid(store):
    grid = ("--method", "cart", "--source", "old", "--sample", "2N,30", "--picks", 5, "--picks", 9)
    as_csv = pd.read_csv(io.StringIO(harness("evaluate", store, *grid, "--format", "csv").stdout))
    as_json = pd.DataFrame(json.loads(harness("evaluate", store, *grid, "--json").stdout))
    assert list(as_csv.columns) == list(as_json.columns)
    assert list(as_csv["mre_pct"]) == pytest.approx(list(as_json["mre_pct"]))
    cells = as_csv[["target", "sample_size", "picks", "draws"]].to_numpy().tolist()
    assert cells == [["new", size, picks, 100] for size in (18, 30) for picks in (5, 9)]


@pytest.mark.parametrize(
    ("analysis", "column", "rows"),
    [
        ("distributions", "on new", 96),
        ("correlations", "spearman", 2),
        ("options", "importance_pct", 8),
        ("fits", "loo_mre_pct", 6),
        ("curves", "source", 2 * 3 * 29),
        ("average-curves", "pairs", 3 * 29),
    ],
)
def test_each_analysis_makes_its_table(store, capsys, analysis, column, rows):
    results = load(store)
    table = analyse(results, replace(PLAIN, analysis=AnalysisKind(analysis)))
    assert len(table) == rows
    evaluation_text.show(AnalysisKind(analysis), table, results, "time_s")
    assert column in capsys.readouterr().out.splitlines()[1]


def test_a_transfer_design_is_judged_by_leaving_one_out(tmp_path, capsys):
    results = results_of(tmp_path, thinned(lab(), old=27, new=10))
    cells = analyse(results, replace(PLAIN, sources=["old"], draws=1))
    assert cells[["validation", "sample_size", "tested"]].to_numpy().tolist() == [["loo", 27, 10]]
    assert "left out in turn" in capsys.readouterr().err
    with pytest.raises(InputError, match="nothing can be evaluated"):
        analyse(results, replace(PLAIN, validation=Validation.holdout))


def test_cells_without_a_result_are_explained(tmp_path, capsys):
    results = results_of(tmp_path, thinned(lab(), new=20))
    evaluation_text.show(AnalysisKind.accuracy, analyse(results, PLAIN), results, "time_s")
    assert "1 of 2 rows: new has only 20 of 27 configurations" in capsys.readouterr().err


def test_the_table_shows_when_there_were_fewer_picks_than_asked_for(tmp_path):
    store = make_store(tmp_path / "s.db", "toy", thinned(lab(), old=27, new=6))
    lines = harness("evaluate", store, "--method", "cart", "--source", "old").stdout.splitlines()
    row = dict(zip(lines[1].split(), lines[2].split(), strict=False))
    assert (row["picks"], row["picks_used"]) == ("10", "5")


def test_a_lone_machine_is_its_own_source(tmp_path):
    cells = analyse(results_of(tmp_path, thinned(lab(), new=0)), PLAIN)
    assert cells[["source", "target", "draws"]].to_numpy().tolist() == [["old", "old", 100]]


def test_a_large_lab_has_one_source(tmp_path):
    table = lab(**{f"m{number:02}": lambda t, s: t for number in range(13)})
    cells = analyse(results_of(tmp_path, thinned(table, m00=40)), replace(PLAIN, draws=1))
    assert list(cells["source"]) == ["m01"] * 12


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"targets": ["old,nw"]}, "did you mean 'new'"),
        ({"analysis": AnalysisKind.fits, "draws": 5}, "--draws does not apply to --analysis fits"),
        ({"analysis": AnalysisKind.curves, "picks": ["3N"]}, "whole numbers"),
        ({"analysis": AnalysisKind.fits, "sources": ["old"], "targets": ["old"]}, "two machines"),
        ({"picks": ["2"], "draws": 1}, "a line needs 3"),
    ],
)
def test_mistakes_are_named(store, change, message):
    with pytest.raises(InputError, match=message):
        analyse(load(store), replace(PLAIN, **change))
