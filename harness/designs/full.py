"""`design: full`."""

from harness.benchmark.space import Configuration, Space
from harness.designs.base import Design, check_size


class Full(Design):
    def fixed(self, space: Space, repeats: int, seed: int) -> list[Configuration]:
        check_size(space.size * repeats)
        return list(space)
