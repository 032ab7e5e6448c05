"""The model in words: what it learnt of a machine, and reasons to doubt it."""

import shlex

import numpy as np

from models.joint.effects import Effects
from models.levels import Codes, Floats
from models.measurements import Measurements, listing

_FEW = 5
_LARGE_ERROR = 0.1
_PAIRS_SHOWN = 5


def warnings(data: Measurements, machine: int, error: float) -> list[str]:
    name, count = data.machines.texts[machine], len(data.rows(machine))
    left, found = len(data.unmeasured(machine)), []
    if left and count < _FEW:
        found.append(
            f"small sample: {name} has {count} measured, so how it differs from other machines is "
            f"mostly assumed; {_advice(min(10 - count, left), name)}"
        )
    unseen = [
        f"{option.name}={option.texts[level]}"
        for column, option in enumerate(data.options)
        for level in _unseen(data.space[:, column], data.codes[:, column], option.numbers)
    ]
    if unseen:
        found.append(
            f"no machine has a measurement with {listing(unseen, 6)}, so the effect is a guess; "
            + _advice(min(10, left), name)
        )
    if left and error > _LARGE_ERROR:
        found.append(
            f"predictions for {name} are rough, off by about {error:.0%}; "
            + _advice(min(max(10, count // 2), left), name)
        )
    return found


def explanation(data: Measurements, machine: int, effects: Effects) -> str:
    name, own = data.machines.texts[machine], len(data.rows(machine))
    lines = [f"Joint model of {data.metric} on {name}, from {own:,} configurations measured there"]
    if others := len(data.machines) - 1:
        plural = "s" if others > 1 else ""
        lines[0] += f" and {len(data.mean) - own:,} on {others:,} other machine{plural}"
    lines[0] += "."
    options, pairs = effects.options(), effects.pairs()
    if options["clear"].any():
        lines.append("Options (share of the variation, and highest level over lowest):")
    lines += [
        f"  {row['option']}: {row['share']:.1%}, {row['ratio']:.3g}x "
        f"({row['highest'] or '(empty)'} over {row['lowest'] or '(empty)'})"
        for row in options[options["clear"]].to_dict("records")
    ]
    if len(unclear := options["option"][~options["clear"]]):
        lines.append(f"No clear effect: {listing(list(unclear))}")
    if len(strong := pairs[pairs["clear"] & (pairs["share"] >= 0.001)][:_PAIRS_SHOWN]):
        lines.append("Interactions (share of the variation):")
    lines += [
        f"  {row['first']} with {row['second']}: {row['share']:.1%}"
        for row in strong.to_dict("records")
    ]
    return "\n".join(lines)


def _unseen(wanted: Codes, measured: Codes, numbers: Floats | None) -> Codes:
    """Levels without a measurement, but for numbers that lie between measured ones."""
    unseen = np.setdiff1d(wanted, measured)
    if numbers is None:
        return unseen
    beyond: Codes = unseen[(unseen < measured.min()) | (unseen > measured.max())]
    return beyond


def _advice(count: int, machine: str) -> str:
    return (
        f"measure {count} more on {machine}, such as those from "
        f"`harness suggest DATA --target {shlex.quote(machine)} -n {count}`"
    )
