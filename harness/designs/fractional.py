"""`design: {fractional: 4}`."""

from dataclasses import dataclass

from harness.benchmark.space import Configuration, Space
from harness.designs.base import Design, check_size
from models.designs import fractional


@dataclass(frozen=True)
class Fractional(Design):
    resolution: int

    def fixed(self, space: Space, repeats: int, seed: int) -> list[Configuration]:
        def ordered(levels: dict[str, str]) -> Configuration:
            return tuple(levels[name] for name in space.options)

        runs = fractional(space.options, self.resolution, lambda run: ordered(run) in space)
        chosen = list(dict.fromkeys(map(ordered, runs)))
        check_size(len(chosen) * repeats)
        return chosen
