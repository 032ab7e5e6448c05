"""The valid configurations of a benchmark, counted and sampled without listing them."""

import heapq
import itertools
import math
import random
from collections.abc import Collection, Iterator, Mapping, Sequence

from harness.benchmark.constraint import parse_constraint
from harness.benchmark.diagram import Diagram, Rule
from harness.benchmark.digest import digest

Configuration = tuple[str, ...]
"""One level for each option, in the order of the options."""

LISTABLE = 100_000


class Space:
    """Options that rules or constraints name form a decision diagram. The others multiply it."""

    def __init__(
        self,
        options: Mapping[str, Sequence[str]],
        exclude: Sequence[Rule] = (),
        constraints: Sequence[str] = (),
    ) -> None:
        self.constraints = list(constraints)
        self.options = {name: list(levels) for name, levels in options.items()}
        self.exclude = [{name: list(levels) for name, levels in rule.items()} for rule in exclude]
        self._positions = [
            {level: index for index, level in enumerate(levels)} for levels in options.values()
        ]
        self._parsed = [parse_constraint(text, self.options) for text in constraints]
        self._diagram = Diagram(options, exclude, self._parsed)
        self.undefined = list(self._diagram.undefined.values())
        # Sorted, so that a sample does not depend on the order in the file.
        free = sorted(options.keys() - self._diagram.order)
        self._free = {name: sorted(options[name]) for name in free}
        self.size = self._diagram.size * math.prod(map(len, self._free.values()))

    def __iter__(self) -> Iterator[Configuration]:
        if not self._diagram.order:
            return itertools.product(*self.options.values())
        everything = map(self._at, range(self.size))
        if self.size > LISTABLE:
            return everything
        return iter(sorted(everything, key=lambda each: list(map(dict.get, self._positions, each))))

    def __contains__(self, configuration: Configuration) -> bool:
        if not all(map(dict.__contains__, self._positions, configuration)):
            return False
        return not self._diagram.order or self._diagram.allows(self.named(configuration))

    def named(self, configuration: Configuration) -> dict[str, str]:
        return dict(zip(self.options, configuration, strict=True))

    def narrowed(self, levels: Mapping[str, Sequence[str]]) -> "Space":
        """The same rules, with these levels for some of the options."""
        return Space({**self.options, **levels}, self.exclude, self.constraints)

    def without(self, names: Collection[str]) -> "Space":
        """The space of the other options. Rules and constraints that name these are left out."""
        if not names:
            return self
        options = {name: levels for name, levels in self.options.items() if name not in names}
        rules = [rule for rule in self.exclude if rule.keys().isdisjoint(names)]
        parsed = zip(self.constraints, self._parsed, strict=True)
        return Space(options, rules, [text for text, c in parsed if c.names.isdisjoint(names)])

    def completions(self, levels: Mapping[str, str]) -> list[Configuration]:
        """The configurations that have these levels, where few options are left to choose."""
        choices = ([levels[name]] if name in levels else own for name, own in self.options.items())
        return [each for each in itertools.product(*choices) if each in self]

    def sample(self, count: int, seed: int) -> list[Configuration]:
        """A uniform sample. A larger count keeps the picks of a smaller one."""
        if self.size <= LISTABLE:
            # Each configuration draws its own lot, so a new level displaces few earlier picks,
            # and the order of options and levels does not matter.
            varied = [name for name, levels in self.options.items() if len(levels) > 1]

            def lot(configuration: Configuration) -> str:
                levels = self.named(configuration)
                return digest([seed, {name: levels[name] for name in varied}])

            return heapq.nsmallest(count, self, key=lot)
        generator = random.Random(seed)
        ranks: dict[int, None] = {}
        while len(ranks) < min(count, self.size):
            ranks[generator.randrange(self.size)] = None
        return [self._at(rank) for rank in ranks]

    def _at(self, rank: int) -> Configuration:
        chosen = {}
        for name, levels in self._free.items():
            rank, index = divmod(rank, len(levels))
            chosen[name] = levels[index]
        chosen |= self._diagram.at(rank)
        return tuple(map(chosen.__getitem__, self.options))
