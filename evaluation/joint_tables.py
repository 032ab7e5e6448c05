"""The joint model's error, stated error and intervals on tables of large spaces and of inputs.

    python -m evaluation.joint_tables DATA [--cells alone:40,new:24] [--save FILE] [--beside FILE]

A cell is a setting from tests/support/joint_tables.py and a size. The draws depend only on the
seed, so `--beside` can compare with what another version of the model saved.
"""

import argparse
from itertools import product
from pathlib import Path

import pandas as pd

from tests.support.joint_tables import TABLES, draw, read, score

CELLS = "alone:40,alone:100,alone:400,few:0,few:100,two:12,same:24,copies:24,new:5,new:24,new:53"
KEYS = ["table", "setting", "size"]


def scores(data, tables, cells, seeds):
    for name, cell, seed in product(tables, cells, range(seeds)):
        setting, size = cell.split(":")
        if setting == "alone" or len(read(data, name)[0]) > 1:
            for found in score(*draw(data, name, setting, int(size), seed), seed):
                yield {"table": name, "setting": setting, "size": int(size), "seed": seed, **found}


def summary(rows, keys):
    groups = rows.groupby(keys, sort=False)
    # A machine with under three rows states no error.
    stating = rows.dropna(subset="stated").groupby(keys, sort=False)
    return pd.DataFrame(
        {
            "error %": 100 * groups["error"].mean(),
            "stated / true": stating["stated"].mean() / stating["error"].mean(),
            "held %": 100 * groups["held"].mean(),
        }
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder with large/, tuning/ and inputs/")
    parser.add_argument("--tables", default=",".join(TABLES))
    parser.add_argument("--cells", default=CELLS)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--save", type=Path, help="write every draw's scores as CSV")
    parser.add_argument("--beside", type=Path, help="a file that --save wrote")
    args = parser.parse_args()
    rows = pd.DataFrame(
        scores(args.data, args.tables.split(","), args.cells.split(","), args.seeds)
    )
    if args.save:
        rows.to_csv(args.save, index=False)
    by_cell = summary(rows, KEYS)
    if args.beside:
        other = pd.read_csv(args.beside).query("seed < @args.seeds")
        by_cell["error / other's"] = by_cell["error %"] / summary(other, KEYS)["error %"]
    print(by_cell.round(3).to_string(), end="\n\n")
    print(summary(rows, KEYS[:2]).round(2).to_string())


if __name__ == "__main__":
    main()
