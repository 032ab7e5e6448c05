"""The figures of docs/compare-method.md: python -m evaluation.comparing [PART...].

Exits with 1 if one misses its target.
dealt, sampled and go read published data from HARNESS_DATA. made-up, gate, stopping and bisect
simulate. gates and time run live, and time needs a quiet machine and hyperfine.
"""

import argparse
import itertools
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

import harness
from evaluation import comparing_live
from harness.analysis.compare.commands import against_first
from harness.analysis.compare.gate import gated
from harness.campaign.timing import Pace, TimeRequest
from harness.importing.importer import import_files
from harness.importing.request import ImportRequest
from models.compare.pace import FINAL_RISK, FIRST_RUNS
from models.evidence import Observations
from tests.support.comparisons import compared, planted, simulated_bisect

DATA = Path(os.environ.get("HARNESS_DATA", Path(__file__).parents[2] / "shared" / "data"))
RAW_OPTIONS = {
    "xz": ["check", "preset", "extreme", "sparse"],
    "x264": [
        *("NO_ASM", "NO_8X8DCT", "NO_CABAC", "NO_DEBLOCK", "NO_FAST_PSKIP", "NO_MBTREE"),
        *("NO_MIXED_REFS", "NO_WEIGHTB", "RC_LOOKAHEAD", "REF"),
    ],
    "sqlite": ["-bail", "-stats", "journal_mode", "mmap_size", "page_size", "synchronous"],
}


def has_worse(comparison):
    """Predicted rows count too."""
    return comparison.is_worse or any(row.verdict == "worse" for row in comparison.rows)


def dealt_out(trials, options, rng):
    """Each configuration's repeats go to the two revisions in turn, in a random order."""
    trials = trials.sample(frac=1, random_state=rng)
    cells = trials.groupby(["machine", *options])
    turn = cells.cumcount() + rng.integers(2, size=cells.ngroups)[cells.ngroup()]
    trials = trials.assign(revision=np.where(turn % 2, "new", "old"))
    return trials.sort_values("revision", ascending=False)


def dealt(rounds=200):
    """Every second comparison has all machines, and the others one."""
    is_met = True
    for name, options in RAW_OPTIONS.items():
        raw = pd.read_csv(DATA / f"icpe2017/raw/{name}.csv", dtype=str, keep_default_na=False)
        raw = raw[options].assign(machine=raw["worker_id"], time_s=raw["time"].astype(float))
        repeated = raw.loc[raw.duplicated(["machine", *options]), "machine"].unique()
        rng, false, first = np.random.default_rng(0), 0, 0
        for number in range(rounds):
            own = raw[raw["machine"] == rng.choice(repeated)] if number % 2 else raw
            trials = dealt_out(own, options, rng)
            false += has_worse(compared(trials))
            option = rng.choice([each for each in options if own[each].nunique() > 1])
            level = rng.choice(own[option].unique())
            trials.loc[(trials[option] == level) & (trials["revision"] == "new"), "time_s"] *= 1.1
            causes = compared(trials, predict=False).causes[:1]
            named = [(each.levels, each.machine, each.verdict) for each in causes]
            first += named == [({option: level}, None, "worse")]
        print(f"dealt, {name}: {false} of {rounds} falsely worse; the level first in {first}")
        is_met &= false <= 0.08 * rounds and first >= 0.95 * rounds
    return is_met


def made_up(rounds=200):
    """Harder cases for a false `worse`. The last has rows that did change, which do not count."""
    many = {"mode": ["a", "b", "c"], "size": ["1", "2", "3", "4"], "machine": ["m", "n"]}

    def outliers(trials, rng):
        slow = np.where(rng.random(len(trials)) < 0.1, rng.uniform(1.2, 3, len(trials)), 1)
        return trials.assign(time_s=trials["time_s"] * slow)

    def drift(trials, rng):
        pace = {name: np.exp(rng.normal(0, 0.025)) for name in many["machine"]}
        slow = np.where(trials["revision"] == "new", trials["machine"].map(pace), 1)
        return trials.assign(time_s=trials["time_s"] * slow, **{"trial.run": trials["revision"]})

    def beside(trials, rng):
        is_hit = (trials["revision"] == "new") & (trials["mode"] == "a")
        return trials.assign(time_s=trials["time_s"] * np.where(is_hit, 1.15, 1))

    cases = {
        "one row, 3 repeats": ({}, None),
        "24 rows, 3 repeats": (many, None),
        "24 rows, 1 trial a side": (many | {"repeats": 1}, None),
        "one row, 5 repeats, outliers": ({"repeats": 5}, outliers),
        "24 rows, 3 repeats, outliers": (many, outliers),
        "24 rows, 2 repeats, outliers": (many | {"repeats": 2}, outliers),
        "24 rows, 1 trial a side, outliers": (many | {"repeats": 1}, outliers),
        "24 rows, 3 repeats, drift": (many, drift),
        "16 rows beside 8 that changed": (many, beside),
    }
    is_met = True
    for name, (shape, spoil) in cases.items():
        false = 0
        for seed in range(rounds):
            trials = planted(noise=0.05, seed=seed, **shape)
            found = compared(spoil(trials, np.random.default_rng([seed, 1])) if spoil else trials)
            if spoil is beside:
                parts = [*found.rows, *(cause for cause in found.causes if "mode" in cause.levels)]
                false += any(p.verdict == "worse" and p.levels["mode"] != "a" for p in parts)
            else:
                false += has_worse(found)
        print(f"made up, {name}: {false} of {rounds} falsely worse")
        is_met &= false <= 0.08 * rounds
    return is_met


def gate(rounds=200):
    """Each trial has 10% of noise."""

    def statuses(effect, repeats, rows, count):
        levels = list(map(str, range(rows)))
        made = (planted(effect, 0.1, repeats, seed, n=levels) for seed in range(count))
        return Counter(gated(compared(each, predict=False), "").status for each in made)

    ends = statuses(lambda row: 1, 5, 30, 2 * rounds)
    print(f"gate, unchanged: of {2 * rounds}, {ends[4]} exit with 4 and {ends[5]} with 5")
    is_met = ends[4] + ends[5] <= 0.05 * 2 * rounds
    for rows, repeats in itertools.product((1, 30), (1, 2, 3, 5)):
        ends = statuses(lambda row: 2 if row.n == "0" else 1, repeats, rows, rounds // 2)
        print(f"gate, one of {rows} rows doubles, {repeats} a side: {dict(sorted(ends.items()))}")
        is_met &= not ends[0]
    return is_met


def stopping(rounds=200):
    """The rounds of `time`, on two commands that are alike and have 20% of noise."""
    false = 0
    for seed in range(rounds):
        rng, rows, count = np.random.default_rng(seed), [], FIRST_RUNS
        pace = Pace(TimeRequest(["a", "b"]), ["a", "b"])
        for run in itertools.count():
            rows += [(at, t, run, False) for at in (0, 1) for t in rng.lognormal(-3, 0.2, count)]
            runs = Observations(*map(np.array, zip(*rows, strict=True)))
            if not (count := pace.more("m", runs)):
                break
        false += against_first(runs, ["a", "b"], "m", 0.02, FINAL_RISK).is_worse
    print(f"stopping: {false} of {rounds} falsely worse")
    return false <= 0.08 * rounds


def sampled(draws=5):
    """Counts are summed over all pairs of neighbouring releases, for the unmeasured rest."""
    is_met = True
    for name, target in (("lrzip", 0.85), ("postgresql", 0.9)):
        table = pd.read_csv(DATA / f"revisions/{name}.csv.gz", dtype=str, keep_default_na=False)
        table = table.drop(columns=["value", "spread"]).assign(time_s=table["value"].astype(float))
        options, releases = list(table.columns[:-2]), list(table["revision"].unique())
        times = table.pivot(index=options, columns="revision", values="time_s")
        rng, (hits, slow, listed) = np.random.default_rng(0), np.zeros(3)
        for pair in list(itertools.pairwise(releases)) * draws:
            both = table[table["revision"].isin(pair)]
            picks = times.index[rng.choice(len(times), 40, replace=False)]
            trials = both[pd.MultiIndex.from_frame(both[options]).isin(picks)].assign(machine="m")
            rows = compared(trials, both, threshold=0.1).predicted
            found = {tuple(row.levels.values()) for row in rows if row.verdict == "worse"}
            truth = set(times.index[times[pair[1]] > 1.1 * times[pair[0]]]) - set(picks)
            hits, slow, listed = hits + len(found & truth), slow + len(truth), listed + len(found)
        print(f"sampled, {name}: recall {hits / slow:.3f}, precision {hits / listed:.3f}")
        is_met &= min(hits / slow, hits / listed) >= target
    return is_met


def bisect(rounds=200):
    is_met = True
    for places in (6, 24):
        right, costs = 0, []
        for seed in range(rounds):
            culprit = 1 + seed % 32

            def time_of(place, commit, culprit=culprit):
                return 1.15 if place % 3 == 1 and commit >= culprit else 1

            conclusion, cost = simulated_bisect(time_of, places=places, seed=seed)
            right += conclusion.suspects == [culprit] and cost <= 150
            costs.append(cost)
        cost = f"median {np.median(costs):.0f} trials, most {max(costs)}"
        print(f"bisect, {places} configurations: right in {right} of {rounds}; {cost}")
        is_met &= right >= 0.95 * rounds
    others = {
        "alike": lambda place, commit: 1,
        "gradual": lambda place, commit: 1.15 ** (commit / 32),
    }
    for outcome, time_of in others.items():
        ends = [simulated_bisect(time_of, seed=seed)[0].outcome for seed in range(rounds)]
        print(f"bisect, {outcome}: said so in {ends.count(outcome)}, blamed {ends.count('found')}")
    return is_met


def go():
    means = {}
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder) / "go.db"
        for side in ("old", "new"):
            path = DATA / f"formats/go-{side}.txt"
            import_files([path], ImportRequest("go", machine="m", labels={"revision": side}), store)
            lines = [line.split() for line in path.read_text().splitlines()]
            times = [(each[0], float(each[2])) for each in lines if each[3:4] == ["ns/op"]]
            means[side] = pd.DataFrame(times).groupby(0)[1].mean()
        ours = sorted(row.ratio for row in harness.compare(store).rows)
    gap = abs(ours / np.sort(means["new"] / means["old"]) - 1).max()
    print(f"go: {len(ours)} ratios, at most {gap:.1e} from those of the files' means")
    return gap < 1e-9


PARTS = {
    "dealt": dealt,
    "made-up": made_up,
    "gate": gate,
    "stopping": stopping,
    "sampled": sampled,
    "bisect": bisect,
    "go": go,
    "gates": comparing_live.gates,
    "time": comparing_live.against_hyperfine,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--rounds", type=int, help="fewer or more than the manual's")
    arguments = parser.parse_args()
    size = [arguments.rounds] if arguments.rounds else []
    missed = [
        part
        for part in arguments.parts or PARTS
        if not PARTS[part](*([] if part == "go" else size))
    ]
    print(f"MISSED: {', '.join(missed)}" if missed else "Met")
    sys.exit(bool(missed))
