"""The configurations that a design fixes before anything is measured."""

import math
from pathlib import Path

from harness.config.schema import Design
from harness.errors import InputError
from harness.space import Configuration, Space
from models import designs
from models.errors import ModelError

MOST_TRIALS = 1_000_000


def check_size(trials: int) -> None:
    if trials > MOST_TRIALS:
        raise InputError(
            f"the plan has {trials:,} trials a machine, over the limit of {MOST_TRIALS:,}; "
            "measure a part, as with design: {random: 100}"
        )


def choose(
    design: Design, space: Space, repeats: int, seed: int, listed: Path | None
) -> list[Configuration]:
    sample = design.transfer.sample if design.transfer else design.random
    if sample:
        count = min(_sample_count(sample, space), space.size)
        check_size(count * repeats)
        return space.sample(count, seed)
    if design.adaptive:
        check_size(min(design.budget or 1, space.size) * repeats)
        return []
    if listed:
        from harness.config.picks import read_picks

        chosen = read_picks(listed, space)
    elif design.fractional:
        chosen = _fractional(space, design.fractional)
    else:
        check_size(space.size * repeats)
        return list(space)
    check_size(len(chosen) * repeats)
    return chosen


def _sample_count(sample: str, space: Space) -> int:
    if not sample.endswith("N"):
        return int(sample)
    features = designs.feature_count([len(levels) for levels in space.options.values()])
    return max(1, math.ceil(float(sample[:-1] or 1) * features))


def _fractional(space: Space, resolution: int) -> list[Configuration]:
    def ordered(levels: dict[str, str]) -> Configuration:
        return tuple(levels[name] for name in space.options)

    try:
        runs = designs.fractional(space.options, resolution, lambda run: ordered(run) in space)
    except ModelError as error:
        raise InputError(str(error)) from error
    return list(dict.fromkeys(map(ordered, runs)))
