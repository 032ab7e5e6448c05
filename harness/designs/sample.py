"""`design: {random: 30}`."""

from dataclasses import dataclass

from harness.benchmark.space import Configuration, Space
from harness.designs.base import Design, check_size
from models.designs import sample_count


@dataclass(frozen=True)
class RandomSample(Design):
    size: str

    def fixed(self, space: Space, repeats: int, seed: int) -> list[Configuration]:
        count = min(sample_count(self.size, map(len, space.options.values())), space.size)
        check_size(count * repeats)
        return space.sample(count, seed)
