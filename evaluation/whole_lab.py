"""The model of the whole lab on published tables: its error, its stated error and its intervals.

    python -m evaluation.whole_lab DATA [new] [gaps] [options] [speed]

DATA has labs/ and icpe2017/.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import models
from tests.support.cli import harness
from tests.support.labs import made_up, newcomer, plain_error, score, with_gaps

LABS = "pitot", "spec2006"
# Machines, benchmarks at most, and draws.
SMALL_LABS = (3, 3, 40), (4, 6, 30), (8, 8, 20), (4, 239, 10), (8, 239, 6)


def read_labs(data):
    return {name: pd.read_csv(data / "labs" / f"{name}.csv.gz") for name in LABS}


def read_tidy(data, name):
    return pd.read_csv(
        next((data / "icpe2017" / "tidy").glob(f"{name}.csv*")), keep_default_na=False
    )


def new(data):
    """A machine runs 5 picked benchmarks, or a benchmark runs on 3 picked machines."""
    for lab, table in read_labs(data).items():
        for column, count in ("machine", 5), ("benchmark", 3):
            names = table[column].unique()
            for at in np.linspace(0, len(names) - 1, min(len(names), 29)).round().astype(int):
                split = newcomer(table, column, names[at], count)
                found = score(*split) | {"plain": plain_error(*split)}
                yield {"setting": f"{lab}: new {column} from {count}", **found}


def gaps(data):
    for lab, table in read_labs(data).items():
        for machines, benchmarks, draws in SMALL_LABS:
            rng, size = np.random.default_rng(0), min(benchmarks, table["benchmark"].nunique())
            for _ in range(draws):
                split = with_gaps(table, machines, benchmarks, rng)
                found = score(*split) | {"plain": plain_error(*split)}
                yield {"setting": f"{lab}: {machines} machines, {size} benchmarks", **found}


def options(data):
    """A machine has a few rows of one benchmark. Here `plain` is that benchmark's table alone."""
    tables = [read_tidy(data, name).assign(benchmark=name) for name in ("xz", "x264", "sqlite")]
    whole = pd.concat(tables, ignore_index=True).sample(frac=1, random_state=0)
    lab = whole.groupby(["machine", "benchmark"]).head(30)
    is_shared = lab.groupby("machine")["benchmark"].transform("nunique") > 1
    for (machine, benchmark), rows in lab[is_shared].groupby(["machine", "benchmark"]):
        hidden = whole[(whole["machine"] == machine) & (whole["benchmark"] == benchmark)][4:]
        for count in 0, 1, 3:
            shown = lab.drop(rows.index[count:])
            found = score(shown, hidden)
            if count:
                found["plain"] = score(shown[shown["benchmark"] == benchmark], hidden)["error"]
            yield {"setting": f"icpe2017: {count} rows of the benchmark", **found}


def speed(data):
    """Processor time to fit a lab that lacks a third of its cells, and to predict them."""
    seconds = {}
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder) / "x264.db"
        harness("import", data / "icpe2017" / "tidy" / "x264.csv", "--store", store, "-b", "x264")
        start = os.times().children_user
        harness("recommend", store)
        seconds["harness recommend on x264's table"] = os.times().children_user - start
    for size in (3, 3), (23, 239), (230, 239), (23, 2390):
        lab = made_up(*size, traits=5)
        hidden, start = lab.sample(frac=1 / 3, random_state=0), time.process_time()
        models.fit_lab(lab.drop(hidden.index)).predict(hidden)
        seconds["{} machines, {} benchmarks".format(*size)] = time.process_time() - start
    # It only paid for the imports.
    del seconds["3 machines, 3 benchmarks"]
    for name, took in seconds.items():
        print(f"{name}: {took:.2f} s")


def summary(rows):
    means = pd.DataFrame(rows).groupby("setting", sort=False).mean()
    return pd.DataFrame(
        {
            "error %": 100 * means["error"],
            "plain %": 100 * means["plain"],
            "stated / true": means["stated"] / means["error"],
            "held %": 100 * means["held"],
        }
    )


def main():
    parts = {part.__name__: part for part in (new, gaps, options, speed)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    args = parser.parse_args()
    for name in args.parts:
        if rows := parts[name](args.data):
            print(summary(rows).round(2).to_string(), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
