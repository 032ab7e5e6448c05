"""The status of a comparison as a gate, and the reason for it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from harness.analysis.compare.records import Comparison, spelled
from harness.analysis.compare.wording import amount, headline, place, strength, where
from harness.text import counted
from models.compare.gate import CANNOT_TELL, gate_status


def gated(comparison: Comparison, measure: str, gaps: Sequence[str] = ()) -> Comparison:
    """With its `status` and `reason`.

    `measure` names what adds trials, if anything does. Each of the `gaps` says what was not
    compared, and what to do about it.
    """
    gaps = [*gaps, *_suspicion(comparison, measure)]
    status = gate_status(comparison.is_worse, not gaps)
    if status != CANNOT_TELL:
        return replace(comparison, status=status, reason=headline(comparison))
    return cannot_tell(comparison, gaps)


def cannot_tell(comparison: Comparison, why: Sequence[str]) -> Comparison:
    return replace(comparison, status=CANNOT_TELL, reason=reason_to_doubt(why))


def reason_to_doubt(why: Sequence[str]) -> str:
    return f"Cannot tell: {'. Also, '.join(why)}."


def rows_named(keys: Sequence[Mapping[str, str]]) -> str:
    """Such as `3 rows, such as the one with mode=hash on pi4,`. Each key has its `machine`."""
    levels = dict(keys[0])
    machine = levels.pop("machine")
    first = where(levels, machine)
    return f"{len(keys):,} rows, such as the one {first}," if keys[1:] else f"the row {first}"


def _suspicion(comparison: Comparison, measure: str) -> list[str]:
    if not (rows := [row for row in comparison.measured if row.suspect]):
        return []
    row, new = max(rows, key=strength), spelled(comparison.new) or "a command"
    size = "; ".join(dict.fromkeys(filter(None, [amount(comparison, row), row.note])))
    more = f" and in {counted(len(rows) - 1, 'more row')}" if rows[1:] else ""
    fix = f"{measure} adds more" if measure else "import more repeats of both sides"
    return [f"{new} may be far worse {place(row)} ({size}){more}, but has too few trials; {fix}"]
