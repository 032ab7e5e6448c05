"""A judgement as rows, and the reasons to doubt it. `time` uses this, so it needs no pandas."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from harness.analysis.compare.records import Row
from harness.text import counted, percent
from models.compare.judgement import Judgement
from models.compare.pairs import PairTable

_VISIBLE = 0.01


def measured_rows(judgement: Judgement, keys: Sequence[Mapping[str, str]]) -> list[Row]:
    """`keys` has each pair's levels and `machine`."""
    pairs, rows = judgement.evidence.pairs, []
    for index, (found, key) in enumerate(zip(judgement.rows, keys, strict=True)):
        base, new = (None if math.isnan(mean) else mean for mean in pairs.value[index].tolist())
        rows.append(
            Row(
                *found,
                machine=key["machine"],
                levels={name: level for name, level in key.items() if name != "machine"},
                measured=True,
                base_mean=base,
                new_mean=new,
                base_trials=int(pairs.count[index, 0]),
                new_trials=int(pairs.count[index, 1]),
                interleaved=bool(pairs.is_interleaved[index]),
                note=_note(pairs, index),
                suspect=bool(judgement.suspects[index]),
            )
        )
    return rows


def _note(pairs: PairTable, index: int) -> str:
    notes = []
    for side, name in enumerate(("base", "new")):
        ok, failed = int(pairs.count[index, side]), int(pairs.failed[index, side])
        if failed:
            notes.append(f"{name} fails" + (f" in {failed} of {ok + failed} trials" if ok else ""))
        if pairs.is_bound[index, side]:
            notes.append(f"{name} was cut short")
    (base, new), change = pairs.value[index], pairs.change[index]
    if base > 0 and new > 0 and abs(math.log(new / base) - change) > _VISIBLE:
        notes.append("the ratio is of the comparable trials, not of the two means")
    return "; ".join(notes)


def doubts(judgement: Judgement, measure: str = "") -> list[str]:
    """`measure` names what would interleave the two sides, if anything would."""
    pairs, noise, found = judgement.evidence.pairs, judgement.evidence.noise, []
    if drifting := int(np.count_nonzero(noise.drift)):
        where = "" if drifting == len(noise.drift) else f"in {counted(drifting, 'row')}, "
        fix = f"; {measure} interleaves them" if measure else ""
        found.append(
            f"{where}the two sides were measured in different runs, and a machine's speed drifts "
            f"between runs. The intervals allow for {percent(noise.drift.max())} of drift{fix}"
        )
    if outliers := int(pairs.outliers.sum()):
        found.append(
            f"the means and ratios leave out {counted(outliers, 'outlier')}, far from their "
            f"repeats; {int(pairs.outliers[:, 1].sum()):,} of them on the new side"
        )
    if not pairs.freedom.any() and (noise.variance > 0).any():
        found.append("there are no repeats, so the noise is judged from how the rows differ")
    if apart := int((~pairs.has_ratio & ~np.isnan(pairs.change)).sum()):
        found.append(
            f"the overall ratio leaves out {counted(apart, 'row')} with a mean of 0 or less"
        )
    return found
