"""What `compare --measure` should measure next."""

from collections.abc import Sequence

from harness.analysis.compare.coverage import Named, can_run, lacking_rows
from harness.analysis.compare.failures import with_lost_metrics
from harness.analysis.compare.matching import match
from harness.analysis.compare.question import CompareRequest, Contrast
from harness.analysis.compare.records import Change, Comparison, Row
from harness.analysis.compare.stored import compare_results
from harness.analysis.results import Results
from models.compare.pace import FIRST_REPEATS, risk_of_look, share_out

_LEAST_BUDGET = 200
_BUDGET_A_ROW = 20


def default_budget(rows: int) -> int:
    return max(_BUDGET_A_ROW * rows, _LEAST_BUDGET)


def next_pairs(
    results: Results,
    contrast: Contrast,
    asked: CompareRequest,
    expected: Sequence[Named],
    machines: Sequence[str],
    look: int,
    budget: int,
) -> list[tuple[Named, int]]:
    """Levels with their `machine`, and how many trials each is to get; none once all is clear."""
    if budget < 2:
        return []
    matched = match(with_lost_metrics(results.trials, contrast), contrast)
    missing, unmeasured = lacking_rows(expected, matched)
    # Rows that have no trial come first, so that the budget reaches them all.
    wishes = [(key, FIRST_REPEATS) for key in (*unmeasured, *missing)]
    if len(matched.keys):
        # Stopping at the first look that says `worse` would find one too often at the usual risk.
        comparison = compare_results(results, contrast, risk_of_look(look))
        if asked.is_gate and _has_failed(comparison):
            return []
        room = max(budget // (4 * FIRST_REPEATS), 1)
        predicted = [row for row in comparison.predicted if look == 1 or row.verdict == "worse"]
        wishes += [(row.key, FIRST_REPEATS) for row in predicted[:room]]
        wishes += _open_rows(comparison, asked.is_gate)
    distinct = {tuple(key.values()): (key, wish) for key, wish in wishes}.values()
    usable = [(key, wish) for key, wish in distinct if can_run(results, contrast, key, machines)]
    counts = share_out([wish for _, wish in usable], budget)
    return [
        ({**key, **side}, count)
        for (key, _), count in zip(usable, counts, strict=True)
        for side in (contrast.base, contrast.new)
        if count
    ]


def _has_failed(comparison: Comparison) -> bool:
    """Whether something is worse, by trials that measuring would not replace."""
    rows = [row for row in comparison.measured if row.verdict == "worse"]
    is_final = any(row.interleaved for row in rows) or not _drifting(comparison)
    return comparison.is_worse and is_final


def _drifting(comparison: Comparison) -> list[Row]:
    can_interleave = "machine" not in comparison.new
    return [row for row in comparison.measured if can_interleave and not row.interleaved]


def _open_rows(comparison: Comparison, is_gate: bool) -> list[tuple[Named, int]]:
    """Those that are unclear or not interleaved, the worst first. Their repeats are doubled."""

    def is_open(change: Change) -> bool:
        """A gate need not tell `better` from `same`."""
        end = change.low if comparison.maximize else change.high
        may_be_worse = end is None or sign * (1 - end) > comparison.threshold
        return change.verdict == "unclear" and (may_be_worse or not is_gate)

    sign, fresh = 1 if comparison.maximize else -1, _drifting(comparison)
    replaced = set(map(id, fresh))
    kept = [row for row in comparison.measured if id(row) not in replaced]
    again = [row for row in kept if row.suspect] or [row for row in kept if is_open(row)]
    if is_open(comparison) and not (fresh or again):
        again = [row for row in kept if row.ratio]
    fresh, again = (
        sorted(each, key=lambda row: sign * (row.ratio or 1)) for each in (fresh, again)
    )
    wishes: list[tuple[Named, int]] = [(row.key, FIRST_REPEATS) for row in fresh]
    wishes += [(row.key, max(min(row.base_trials, row.new_trials), FIRST_REPEATS)) for row in again]
    return wishes
