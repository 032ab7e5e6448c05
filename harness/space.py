"""The valid configurations of a benchmark, counted and sampled without listing them."""

import bisect
import heapq
import itertools
import math
import random
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from harness.digest import digest
from harness.errors import InputError

Configuration = tuple[str, ...]
"""One level for each option, in the order of the options."""

LISTABLE = 100_000

_MOST_STEPS = 300_000

Rule = Mapping[str, Sequence[str]]


class _Node(NamedTuple):
    """The ways to go on from a partial configuration."""

    size: int
    levels: list[str]
    children: list["_Node"]
    first_ranks: list[int]


_LEAF = _Node(1, [], [], [])


class Space:
    """The options that rules name form a decision diagram. The others multiply it."""

    def __init__(self, options: Mapping[str, Sequence[str]], exclude: Sequence[Rule] = ()) -> None:
        self.options = {name: list(levels) for name, levels in options.items()}
        self.exclude = [{name: list(levels) for name, levels in rule.items()} for rule in exclude]
        self._positions = [
            {level: index for index, level in enumerate(levels)} for levels in options.values()
        ]
        self._bound = _neighbours_together(exclude)
        # Sorted, so that a sample does not depend on the order in the file.
        self._free = {name: sorted(options[name]) for name in sorted(options.keys() - self._bound)}
        self._root = _Diagram(options, exclude, self._bound).root
        self.size = self._root.size * math.prod(map(len, self._free.values()))

    def __iter__(self) -> Iterator[Configuration]:
        if not self.exclude:
            return itertools.product(*self.options.values())
        everything = map(self._at, range(self.size))
        if self.size > LISTABLE:
            return everything
        return iter(sorted(everything, key=lambda each: list(map(dict.get, self._positions, each))))

    def __contains__(self, configuration: Configuration) -> bool:
        if not all(map(dict.__contains__, self._positions, configuration)):
            return False
        levels, node = self.named(configuration), self._root
        for name in self._bound:
            if levels[name] not in node.levels:
                return False
            node = node.children[node.levels.index(levels[name])]
        return True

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

    def _at(self, rank: int) -> Configuration:
        chosen, node = {}, self._root
        for name, levels in self._free.items():
            rank, index = divmod(rank, len(levels))
            chosen[name] = levels[index]
        for name in self._bound:
            index = bisect.bisect(node.first_ranks, rank) - 1
            chosen[name] = node.levels[index]
            rank, node = rank - node.first_ranks[index], node.children[index]
        return tuple(map(chosen.__getitem__, self.options))


class _Diagram:
    """A set of rules is a number with a bit for each."""

    def __init__(
        self, options: Mapping[str, Sequence[str]], rules: Sequence[Rule], order: list[str]
    ) -> None:
        self._steps = 0
        self._nodes: dict[tuple[int, int], _Node] = {}
        depths = {name: depth for depth, name in enumerate(order)}
        self._decided = [0] * len(order)
        naming = [0] * len(order)
        self._matching = [dict.fromkeys(sorted(options[name]), 0) for name in order]
        for index, rule in enumerate(rules):
            self._decided[max(map(depths.__getitem__, rule))] |= 1 << index
            for name, levels in rule.items():
                naming[depths[name]] |= 1 << index
                for level in self._matching[depths[name]].keys() & levels:
                    self._matching[depths[name]][level] |= 1 << index
        self._silent = [~bits for bits in naming]
        self.root = self._node(0, (1 << len(rules)) - 1)

    def _node(self, depth: int, rules: int) -> _Node:
        """`rules` are those that every level chosen so far has matched."""
        if depth == len(self._matching):
            return _LEAF
        if known := self._nodes.get((depth, rules)):
            return known
        self._steps += len(self._matching[depth])
        if self._steps > _MOST_STEPS:
            raise InputError(
                "the rules tie too many options together to count the configurations; "
                "remove some, or join tied options into one whose levels stand for words"
            )
        size, levels, children, first_ranks = 0, [], [], []
        for level, matching in self._matching[depth].items():
            left = rules & (matching | self._silent[depth])
            if not left & self._decided[depth] and (child := self._node(depth + 1, left)).size:
                levels.append(level)
                children.append(child)
                first_ranks.append(size)
                size += child.size
        node = self._nodes[depth, rules] = _Node(size, levels, children, first_ranks)
        return node


def _neighbours_together(rules: Sequence[Rule]) -> list[str]:
    """The options that rules name. The diagram doubles with each that waits for a later one."""
    waiting: dict[str, set[str]] = {}
    for rule in rules:
        for name in rule:
            waiting.setdefault(name, set()).update(rule.keys() - {name})
    order: list[str] = []
    neighbours = {name: set(others) for name, others in waiting.items()}

    def cost(name: str) -> tuple[int, int, str]:
        placed = neighbours[name] - waiting[name]
        released = sum(len(waiting[other]) == 1 for other in placed)
        return bool(waiting[name]) - released, len(waiting[name]) - len(placed), name

    while left := waiting.keys() - order:
        order.append(min(left, key=cost))
        for others in waiting.values():
            others.discard(order[-1])
    return order
