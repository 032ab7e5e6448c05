"""Which rows a comparison should have, and which of them it lacks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from harness.analysis.compare.gate import rows_named
from harness.analysis.compare.matching import Matched, having
from harness.analysis.compare.places import covering
from harness.analysis.compare.predicted import as_listed, candidates
from harness.analysis.compare.question import Contrast
from harness.analysis.compare.records import spelled
from harness.analysis.results import Results
from harness.benchmark.columns import HARDWARE

Named = Mapping[str, str]
"""A row's levels, and last its `machine`."""


@dataclass(frozen=True)
class Demand:
    """What an inventory asks for. Imported data has none."""

    configurations: Sequence[Named] = ()
    """Empty for a design that goes in rounds."""
    machines: Sequence[str] = ()


def expected_rows(results: Results, contrast: Contrast, demand: Demand) -> list[Named]:
    """Those that the design calls for. If it goes in rounds, those it has tried on the new side."""
    within = {name: contrast.within[name] for name in contrast.options}

    def picks(frame: pd.DataFrame) -> list[Named]:
        if not within:
            return [{}]
        frame = frame.loc[having(frame, within), contrast.options]
        frame = frame if len(frame) else covering(candidates(results, contrast), 0)
        return _named(frame.drop_duplicates())

    wanted = contrast.within.get("machine") or [contrast.new["machine"]]
    planned, trials = (
        pd.DataFrame(demand.configurations, columns=results.options),
        results.trials[having(results.trials, contrast.new)],
    )
    rows = [
        {**pick, "machine": machine}
        for machine in wanted
        if machine in demand.machines
        for pick in picks(planned if len(planned) else trials[trials["machine"] == machine])
    ]
    return [row for row in rows if can_run(results, contrast, row, demand.machines)]


def can_run(results: Results, contrast: Contrast, row: Named, machines: Sequence[str]) -> bool:
    space = results.definition.space if results.definition else None
    return all(
        side["machine"] in machines
        and (space is None or tuple(as_listed(space, side).values()) in space)
        for side in ({**row, **contrast.base}, {**row, **contrast.new})
    )


def lacking_rows(expected: Sequence[Named], matched: Matched) -> tuple[list[Named], list[Named]]:
    """The rows that only the base has, and the expected ones that were not compared.

    A row that is both is among the second: it was not removed on purpose.
    """
    seen = set(pd.concat([matched.keys, matched.hopeless]).itertuples(index=False, name=None))
    wanted = {tuple(row.values()): row for row in expected}
    missing = [row for row in _named(matched.missing) if tuple(row.values()) not in wanted]
    return missing, [row for key, row in wanted.items() if key not in seen]


def gaps_in(
    contrast: Contrast, missing: Sequence[Named], unmeasured: Sequence[Named], measure: str
) -> list[str]:
    """What keeps a gate from passing, each with its remedy."""
    gaps = []
    if unmeasured:
        verb = "are" if unmeasured[1:] else "is"
        gaps.append(f"{rows_named(unmeasured)} {verb} not measured; {measure} measures the rest")
    if missing:
        verb, fix = "are" if missing[1:] else "is", f"{measure} measures" if measure else "import"
        gaps.append(
            f"{rows_named(missing)} {verb} missing from {spelled(contrast.new)}; "
            f"{fix} the rest, or give --allow-missing if that is meant"
        )
    return gaps


def broken_newcomers(matched: Matched) -> list[str]:
    return cannot_be_judged(_named(matched.broken))


def cannot_be_judged(rows: Sequence[Named]) -> list[str]:
    """A gap if rows were added that do not work."""
    remark = "cannot be judged: new, and failing; `harness show` says why"
    return [f"{rows_named(rows)} {remark}"] if rows else []


def other_hardware(results: Results, contrast: Contrast) -> list[str]:
    """A gap if a machine changed between the sides, as it may in an imported history."""
    trials = results.table[having(results.table, contrast.within)]
    for spec in () if "machine" in contrast.new else HARDWARE:
        known = trials[trials[spec].notna()]
        base, new = (
            known[having(known, side)].groupby("machine")[spec].unique()
            for side in (contrast.base, contrast.new)
        )
        for machine in base.index.intersection(new.index):
            if set(base[machine]) != set(new[machine]):
                return [
                    f"{machine} had another {spec} for {spelled(contrast.new)} than for "
                    f"{spelled(contrast.base)}; import both sides from the same hardware"
                ]
    return []


def pooled_commits(results: Results, contrast: Contrast) -> list[str]:
    """A gap if imports gave the new side's name to several commits: the others dilute the last."""
    trials = results.trials[having(results.trials, contrast.within)]
    # Commits that share a fingerprint have the same files.
    trials = trials[having(trials, contrast.new) & trials["trial.workload"].eq("")]
    counts = trials.groupby(["machine", *results.options])["trial.commit"].nunique()
    if "revision" not in contrast.new or not (counts > 1).any():
        return []
    return [
        f"{spelled(contrast.new)} has the imports of {counts.max()} commits; take the older ones "
        "back with `harness forget`, or give each commit a name of its own"
    ]


def _named(keys: pd.DataFrame) -> list[Named]:
    names = list(map(str, keys.columns))
    return [dict(zip(names, row, strict=True)) for row in keys.itertuples(index=False, name=None)]
