import csv
import io
import json

import pytest

from models.platform import metrics
from tests.support import cli
from tests.support.inline import harness

LOOP = "int get(void);\nvoid f(void) { while (get()) get(); }\n"
QUICK = ("--repeats", 3, "--permutations", 19)


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_a_listing_is_read_in_parallel_and_in_order(write, gcc):
    listing = "program,file,group\n" + "".join(f"=p{n},{n}.c,g{n % 2}\n" for n in range(6))
    folder = write({"sources.csv": listing} | {f"src/{n}.c": LOOP for n in range(6)})
    arguments = ("--sources", "sources.csv", "--root", "src", "-o", "m.csv", "-j", 2)
    done = cli.harness("platform", "metrics", *arguments, cwd=folder)
    rows = rows_of((folder / "m.csv").read_text())
    assert [(row["program"], row["group"]) for row in rows] == [
        (f"'=p{n}", f"g{n % 2}") for n in range(6)
    ]
    assert all(row[name] for row in rows for name in metrics.ALL)
    assert "reading files: 6/6" in done.stderr
    assert "6 (100%) have graph metrics" in done.stderr


def test_nothing_of_the_project_is_run_or_written(write, gcc, tmp_path):
    script = f"#!/bin/sh\ntouch {tmp_path}/ran\n"
    command = "./cc -wrapper ./cc -B. -MD -MF deps -o a.o -DWANTED -c a.c"
    entry = {"directory": str(tmp_path), "file": "a.c", "command": command}
    files = {"a.c": f"#ifdef WANTED\n{LOOP}#endif\n", "cc": script, "cc1": script}
    write(files | {"compile_commands.json": json.dumps([entry])})
    for name in ("cc", "cc1"):
        (tmp_path / name).chmod(0o755)
    before = set(tmp_path.iterdir())
    done = harness("platform", "metrics", "compile_commands.json", "--cflags=-B.", cwd=tmp_path)
    assert rows_of(done.stdout)[0]["loops_sum"] == "1"
    assert "not passed to gcc: -B." in done.stderr
    assert set(tmp_path.iterdir()) == before


def test_without_gcc_source_metrics_remain(write):
    folder = write({"a.c": LOOP})
    done = cli.harness(
        "platform", "metrics", "a.c", "--json", cwd=folder, env={"PATH": str(folder)}
    )
    (row,) = json.loads(done.stdout)["rows"]
    assert (row["while_count"], row["nodes"]) == (1, None)
    assert "source metrics only" in done.stderr


@pytest.fixture
def tables(made_up, tmp_path):
    def tables(**how):
        for name, table in zip(("m.csv", "t.csv"), made_up(**how), strict=True):
            table.to_csv(tmp_path / name, index=False)
        return "--metrics", tmp_path / "m.csv", "--runtimes", tmp_path / "t.csv", *QUICK

    return tables


def test_evaluate_gives_the_figures_of_the_chosen_platforms(tables):
    arguments = (*tables(programs=24, platforms=3), "--platforms", "b,c", "--json")
    result = json.loads(harness("platform", "evaluate", *arguments).stdout)
    assert result["platforms"] == ["b", "c"]
    # A third of the programs tie, which any choice gets right.
    assert (result["accuracy"], result["baseline_accuracy"]) == pytest.approx((1, 2 / 3))
    assert (result["speedup"], result["best_speedup"]) == pytest.approx((7 / 5, 7 / 5))
    assert (result["baseline_speedup"], result["p_value"]) == pytest.approx((1, 0.05))


def test_a_model_without_skill_says_so_whenever_it_is_used(tables, write):
    folder = write({"a.c": LOOP})
    trained = harness("platform", "train", *tables(signal=False), cwd=folder)
    predicted = harness("platform", "predict", "a.c", "--no-gcc", cwd=folder)
    assert "No evidence of skill" in trained.stdout
    assert "No evidence of skill" in predicted.stdout
    assert "baseline 50%" in predicted.stdout
    assert "source-only part" in predicted.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("metrics gone.c", "no such file"),
        ("metrics empty.c --no-gcc", "no function definitions"),
        ("metrics a.c -o a.c", "is an input or source code"),
        ("evaluate --metrics m.csv --runtimes t.csv --platforms a,z", "the platforms are a, b"),
        ("train --runtimes t.csv", "add --metrics"),
        ("predict a.c --model m.csv", "not a platform model"),
    ],
)
def test_mistakes_are_explained(tables, write, arguments, cause):
    tables()
    folder = write({"a.c": LOOP, "empty.c": ""})
    assert cause in harness("platform", *arguments.split(), cwd=folder, expect=2).stderr
    assert (folder / "a.c").read_text() == LOOP
