"""What `compare --measure` should measure next."""

from collections.abc import Mapping, Sequence

import pandas as pd

from harness.analysis.compare.matching import having, match
from harness.analysis.compare.places import covering
from harness.analysis.compare.predicted import as_listed, candidates
from harness.analysis.compare.question import Contrast
from harness.analysis.compare.records import Comparison, Row
from harness.analysis.compare.stored import compare_results
from harness.analysis.results import Results
from harness.benchmark.space import Space
from models.compare.pace import FIRST_REPEATS, risk_of_look, share_out

Named = Mapping[str, str]

_LEAST_BUDGET = 200
_BUDGET_A_ROW = 20


def default_budget(
    results: Results, contrast: Contrast, planned: Sequence[Named], machines: Sequence[str]
) -> int:
    return max(_BUDGET_A_ROW * len(_expected(results, contrast, planned, machines)), _LEAST_BUDGET)


def next_pairs(
    results: Results,
    contrast: Contrast,
    planned: Sequence[Named],
    machines: Sequence[str],
    look: int,
    budget: int,
) -> list[tuple[Named, int]]:
    """Levels with their `machine`, and how many trials each is to get; none once all is clear.

    `planned` has the configurations of the benchmark's design.
    """
    if budget < 2:
        return []
    matched, wishes = match(results.trials, contrast), list[tuple[Named, int]]()
    unclear: list[tuple[Named, int]] = []
    if len(matched.keys):
        # Stopping at the first look that says `worse` would find one too often at the usual risk.
        comparison = compare_results(results, contrast, risk_of_look(look))
        room = max(budget // (4 * FIRST_REPEATS), 1)
        suspects = [row for row in comparison.predicted if look == 1 or row.verdict == "worse"]
        wishes += [(_key(row), FIRST_REPEATS) for row in suspects[:room]]
        unclear = _open_rows(comparison)
    known = pd.concat([matched.keys, matched.hopeless]).itertuples(index=False, name=None)
    settled = {*known, *(tuple(key.values()) for key, _ in wishes)}
    lacking = _expected(results, contrast, planned, machines)
    wishes += [(key, FIRST_REPEATS) for key in lacking if tuple(key.values()) not in settled]
    space, usable = results.definition.space if results.definition else None, []
    for key, wish in [*wishes, *unclear]:
        both = [{**key, **contrast.base}, {**key, **contrast.new}]
        if all(_can_run(space, machines, side) for side in both):
            usable.append((both, wish))
    counts = share_out([wish for _, wish in usable], budget)
    return [
        (side, count)
        for (both, _), count in zip(usable, counts, strict=True)
        for side in both
        if count
    ]


def _open_rows(comparison: Comparison) -> list[tuple[Named, int]]:
    """Those that are unclear or not interleaved, the worst first. Their repeats are doubled."""
    sign, can_interleave = 1 if comparison.maximize else -1, "machine" not in comparison.new
    rows = sorted(comparison.measured, key=lambda row: sign * (row.ratio or 1))
    fresh = [row for row in rows if can_interleave and not row.interleaved]
    kept = [row for row in rows if row.interleaved or not can_interleave]
    again = [row for row in kept if row.verdict == "unclear"]
    if comparison.verdict == "unclear" and not (fresh or again):
        again = [row for row in kept if row.ratio]
    return [(_key(row), FIRST_REPEATS) for row in fresh] + [
        (_key(row), max(min(row.base_trials, row.new_trials), FIRST_REPEATS)) for row in again
    ]


def _key(row: Row) -> Named:
    return row.levels | {"machine": row.machine}


def _expected(
    results: Results, contrast: Contrast, planned: Sequence[Named], machines: Sequence[str]
) -> list[Named]:
    """The rows that the design calls for. For one that goes in rounds, those it has tried."""
    within = {name: contrast.within[name] for name in contrast.options}
    frame = pd.DataFrame(planned, columns=results.options) if planned else results.trials
    frame = frame.loc[having(frame, within), contrast.options]
    if not within:
        picks: list[Named] = [{}]
    else:
        frame = frame if len(frame) else covering(candidates(results, contrast), 0)
        rows = frame.drop_duplicates().itertuples(index=False, name=None)
        picks = [dict(zip(within, row, strict=True)) for row in rows]
    wanted = contrast.within.get("machine") or [contrast.new["machine"]]
    return [{**pick, "machine": each} for pick in picks for each in wanted if each in machines]


def _can_run(space: Space | None, machines: Sequence[str], side: Named) -> bool:
    return side["machine"] in machines and (
        space is None or tuple(as_listed(space, side).values()) in space
    )
