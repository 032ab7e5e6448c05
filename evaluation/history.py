"""How well steps that were planted in real noise are found, beside asv's step detector.

    python -m evaluation.history DATA/revisions/lrzip-commits.csv.gz

The noise is 150 revisions of 16 configurations, less their rolling median. Half of the histories
get another 3% of heavy-tailed noise. Each has no step or three. asv is used if it is installed.
"""

import argparse
import importlib.util
from collections import Counter
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from tests.support.histories import NEAR, changes_in, factorial, heavy_noise, hits, plant

REVISIONS, OPTIONS = 150, 4


def quiet_stretches(path):
    """Tables of noise, from the stretches without a change too brief for the median to follow."""
    table = pd.read_csv(path).pivot(index="revision", columns="configuration", values="value")
    found = []
    for start in range(0, len(table) - REVISIONS, 10):
        logs = np.log(table.iloc[start : start + REVISIONS].dropna(axis=1))
        noise = (logs - logs.rolling(11, center=True, min_periods=1).median()).to_numpy().T
        is_far = abs(noise) > 0.03
        if len(noise) >= 2**OPTIONS and (is_far[:, 1:] & is_far[:, :-1]).sum(axis=0).max() < 3:
            found.append(noise)
    return found


def ours(logs, factors, is_measured):
    return [(each.revision, each.rule) for each in changes_in(logs, factors, is_measured)]


def asv(logs, factors, is_measured):
    """Each row alone. Steps of over 2% that lie close together are merged, at their median."""
    from asv.step_detect import detect_steps

    found = []
    for row, seen in zip(np.exp(logs), is_measured, strict=True):
        parts = detect_steps(
            [value if is_seen else None for value, is_seen in zip(row, seen, strict=True)]
        )
        found += [new[0] for old, new in pairwise(parts) if abs(new[2] / old[2] - 1) > 0.02]
    found = np.sort(found)
    groups = np.split(found, np.flatnonzero(np.diff(found) > NEAR) + 1)
    return [(int(np.median(group)), None) for group in groups if len(group)]


def score(detector, stretches, share, count, seed):
    tally, factors = Counter(), factorial(OPTIONS)
    for number in range(count):
        rng = np.random.default_rng([seed, number])
        logs = rng.permutation(stretches[rng.integers(len(stretches))])[: len(factors)]
        logs = logs + heavy_noise(rng, logs.shape) if number % 2 else logs
        planted = plant(rng, logs, factors, 3 if number % 4 > 1 else 0)
        found = detector(logs, factors, rng.random(logs.shape) < share)
        pairs = hits(planted, [revision for revision, _ in found])
        right = sum(step.rule == found[index][1] for step, index in pairs)
        tally.update(planted=len(planted), found=len(found), hits=len(pairs), right=right)
        tally.update(quiet=int(not planted), alarms=int(bool(found) and not planted))
    return {
        "F1": 2 * tally["hits"] / (tally["planted"] + tally["found"]),
        "recall": tally["hits"] / tally["planted"],
        "levels right": tally["right"] / tally["hits"] if detector is ours else np.nan,
        "false alarms": tally["alarms"] / tally["quiet"],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="columns: configuration, revision, value")
    parser.add_argument("--histories", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_args()
    stretches = quiet_stretches(asked.data)
    detectors = {"harness": ours} | ({"asv": asv} if importlib.util.find_spec("asv") else {})
    table = {
        (name, cells): score(detector, stretches, share, asked.histories, asked.seed)
        for name, detector in detectors.items()
        for cells, share in (("all cells", 1), ("a quarter", 0.25))
    }
    print(pd.DataFrame(table).T.to_string(float_format="{:.3f}".format, na_rep=""))


if __name__ == "__main__":
    main()
