"""The model in words: what it learnt of a machine, and reasons to doubt it."""

import numpy as np

from models.accuracy import Accuracy
from models.arrays import Codes, Floats
from models.errors import Doubt, MeasureMore, listing
from models.joint.effects import Effects, OptionEffect
from models.measurements import Measurements

_PAIRS_SHOWN = 5


def doubts(data: Measurements, accuracy: Accuracy) -> list[Doubt]:
    found = accuracy.doubts
    unseen = [
        f"{option.name}={option.texts[level]}"
        for column, option in enumerate(data.options)
        for level in _unseen(data.space[:, column], data.codes[:, column], option.numbers)
    ]
    if unseen and accuracy.unmeasured:
        problem = f"no machine has a successful measurement with {listing(unseen, 6)}"
        more = MeasureMore(min(10, accuracy.unmeasured), accuracy.machine)
        found.append(Doubt(f"{problem}, so the effect is a guess", "" if found else more))
    return found


def explanation(data: Measurements, machine: int, effects: Effects) -> str:
    name, own = data.machines.texts[machine], len(data.rows(machine))
    lines = [f"Joint model of {data.metric} on {name}, from {own:,} configurations measured there"]
    if others := len(data.machines) - 1:
        plural = "s" if others > 1 else ""
        lines[0] += f" and {len(data.mean) - own:,} on {others:,} other machine{plural}"
    lines[0] += "."
    options = effects.options()
    if clear := [each for each in options if each.clear]:
        lines.append("Options (share of the variation, and highest level over lowest):")
        lines += map(_line, clear)
    if unclear := [each.option for each in options if not each.clear and not each.entangled]:
        lines.append(f"No clear effect: {listing(unclear)}")
    lines += [
        f"The data cannot part the effect of {each.option} from that of {listing(each.entangled)}."
        for each in options
        if each.entangled
    ]
    if strong := [each for each in effects.pairs() if each.clear and each.share >= 0.001]:
        lines.append("Interactions (share of the variation):")
        lines += [f"  {p.first} with {p.second}: {p.share:.1%}" for p in strong[:_PAIRS_SHOWN]]
    return "\n".join(lines)


def _line(effect: OptionEffect) -> str:
    size = f"{effect.difference:+.3g}" if effect.ratio is None else f"{effect.ratio:.3g}x"
    levels = f"{effect.highest or '(empty)'} over {effect.lowest or '(empty)'}"
    return f"  {effect.option}: {effect.share:.1%}, {size} ({levels})"


def _unseen(wanted: Codes, measured: Codes, numbers: Floats | None) -> Codes:
    """Levels without a measurement, but for numbers that lie between measured ones."""
    unseen = np.setdiff1d(wanted, measured)
    if numbers is None:
        return unseen
    beyond: Codes = unseen[(unseen < measured.min()) | (unseen > measured.max())]
    return beyond
