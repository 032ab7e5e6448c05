"""The joint model's error on the demo's two inputs, from the configurations that the demo picks.

    python -m evaluation.joint_inputs DATA/inputs

The model takes each input for a machine of its own. The error is over the rest of the space.
"""

import argparse
from pathlib import Path

import pandas as pd

from tests.support.joint_tables import score


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder with xz-two-inputs.csv and its picks")
    data = parser.parse_args().data
    trials, picks = (
        pd.read_csv(data / name).assign(machine=lambda rows: rows["input"]).drop(columns="input")
        for name in ("xz-two-inputs.csv", "xz-two-inputs-picks.csv")
    )
    means = trials.groupby(list(picks), as_index=False)["time_s"].mean()
    test = means[means.merge(picks, how="left", indicator=True)["_merge"] == "left_only"]
    space = means[picks.columns.drop("machine")].drop_duplicates()
    scores = score(trials.merge(picks), space, test, seed=0)
    table = pd.DataFrame(scores, index=sorted(set(test["machine"])))
    print(table.to_string(float_format="{:.1%}".format))


if __name__ == "__main__":
    main()
