"""The valid configurations of a benchmark, counted and sampled without listing them."""

import heapq
import itertools
import random
from collections.abc import Iterator, Mapping, Sequence

from harness.digest import digest

Configuration = tuple[str, ...]
"""One level for each option, in the order of the options."""

LISTABLE = 100_000

_Rules = frozenset[int]


class Space:
    def __init__(
        self,
        options: Mapping[str, Sequence[str]],
        exclude: Sequence[Mapping[str, Sequence[str]]] = (),
    ) -> None:
        self.options = {name: list(levels) for name, levels in options.items()}
        self.exclude = [{name: list(levels) for name, levels in rule.items()} for rule in exclude]
        self._levels = list(self.options.values())
        self._level_sets = [set(levels) for levels in self._levels]
        position = {name: index for index, name in enumerate(options)}
        self._rules = [
            {position[name]: set(levels) for name, levels in rule.items()} for rule in exclude
        ]
        self._last = [max(rule) for rule in self._rules]
        self._all_rules = frozenset(range(len(exclude)))
        self._counts: dict[tuple[int, _Rules], int] = {}
        self.size = self._count(0, self._all_rules)

    def __iter__(self) -> Iterator[Configuration]:
        return self._complete((), self._all_rules)

    def __contains__(self, configuration: Configuration) -> bool:
        return all(map(set.__contains__, self._level_sets, configuration)) and not any(
            all(configuration[index] in levels for index, levels in rule.items())
            for rule in self._rules
        )

    def named(self, configuration: Configuration) -> dict[str, str]:
        return dict(zip(self.options, configuration, strict=True))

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

    def _branches(self, depth: int, rules: _Rules) -> Iterator[tuple[str, _Rules]]:
        """Each level that no rule forbids here, with the rules that may still apply after it."""
        for level in self._levels[depth]:
            left = frozenset(r for r in rules if level in self._rules[r].get(depth, (level,)))
            if all(self._last[rule] > depth for rule in left):
                yield level, left

    def _count(self, depth: int, rules: _Rules) -> int:
        if depth == len(self._levels):
            return 1
        if (depth, rules) not in self._counts:
            self._counts[depth, rules] = sum(
                [self._count(depth + 1, left) for _, left in self._branches(depth, rules)]
            )
        return self._counts[depth, rules]

    def _complete(self, start: Configuration, rules: _Rules) -> Iterator[Configuration]:
        if not rules:
            yield from (start + rest for rest in itertools.product(*self._levels[len(start) :]))
            return
        for level, left in self._branches(len(start), rules):
            if self._count(len(start) + 1, left):
                yield from self._complete((*start, level), left)

    def _at(self, rank: int) -> Configuration:
        chosen, rules = [], self._all_rules
        for depth, levels in enumerate(self._levels):
            if not rules:
                index, rank = divmod(rank, self._count(depth + 1, rules))
                chosen.append(levels[index])
                continue
            for level, left in self._branches(depth, rules):
                if rank < (count := self._count(depth + 1, left)):
                    chosen.append(level)
                    rules = left
                    break
                rank -= count
        return tuple(chosen)
