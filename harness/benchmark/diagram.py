"""A decision diagram of the options that exclusions and constraints name."""

import bisect
import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from harness.benchmark.constraint import Constraint
from harness.benchmark.terms import Bounds, Term, bounds, is_undefined, length, substitute, value_of
from harness.errors import InputError

_MOST_STEPS = 300_000
_TERMS_A_STEP = 8
_SHORT_RUN = 4

Rule = Mapping[str, Sequence[str]]

_Open = tuple[tuple[int, Term], ...]
"""What is left of each constraint that has begun and is not yet met, with its number."""


class Undefined(NamedTuple):
    """A configuration that was left out only because a constraint has no value for it."""

    constraint: int
    reason: str
    levels: dict[str, str]


class _Node(NamedTuple):
    """The ways to go on from a partial configuration. A run of levels shares one child."""

    size: int
    runs: list[range]
    children: list["_Node"]
    first_ranks: list[int]


_LEAF, _DEAD_END = _Node(1, [], [], []), _Node(0, [], [], [])


class Diagram:
    """A set of rules is a number with a bit for each."""

    def __init__(
        self,
        options: Mapping[str, Sequence[str]],
        rules: Sequence[Rule],
        constraints: Sequence[Constraint],
    ) -> None:
        counted = {name: len(options[name]) for each in constraints for name in each.names}
        self.order = _neighbours_together([*rules, *(each.names for each in constraints)], counted)
        self.undefined: dict[tuple[int, str], Undefined] = {}
        # Sorted, so that a sample does not depend on the order in the file.
        self._levels = [
            sorted(options[name], key=_by_value if name in counted else None) for name in self.order
        ]
        self._places = [{level: at for at, level in enumerate(own)} for own in self._levels]
        self._values: list[list[Any]] = [list(map(value_of, own)) for own in self._levels]
        self._spans = {
            name: _span(values, range(len(values)))
            for name, values in zip(self.order, self._values, strict=True)
        }
        self._constraints = constraints
        self._beginning: list[_Open] = [() for _ in self.order]
        for index, each in enumerate(constraints):
            self._beginning[min(map(self.order.index, each.names))] += ((index, each.term),)
        self._read(rules)
        self._steps = 0.0
        self._path: dict[str, str] = {}
        self._nodes: dict[tuple[int, int, _Open], _Node] = {}
        self._root = self._node(0, (1 << len(rules)) - 1, ())
        self._nodes.clear()
        self.size = self._root.size

    def allows(self, levels: Mapping[str, str]) -> bool:
        node = self._root
        for name, places in zip(self.order, self._places, strict=True):
            place = places[levels[name]]
            index = bisect.bisect(node.runs, place, key=_start) - 1
            if index < 0 or place not in node.runs[index]:
                return False
            node = node.children[index]
        return True

    def at(self, rank: int) -> dict[str, str]:
        chosen, node = {}, self._root
        for name, levels in zip(self.order, self._levels, strict=True):
            index = bisect.bisect(node.first_ranks, rank) - 1
            offset, rank = divmod(rank - node.first_ranks[index], node.children[index].size)
            chosen[name], node = levels[node.runs[index][offset]], node.children[index]
        return chosen

    def _read(self, rules: Sequence[Rule]) -> None:
        depths = {name: depth for depth, name in enumerate(self.order)}
        self._decided, naming = [0] * len(depths), [0] * len(depths)
        matching = [dict.fromkeys(levels, 0) for levels in self._levels]
        for index, rule in enumerate(rules):
            self._decided[max(map(depths.__getitem__, rule))] |= 1 << index
            for name, levels in rule.items():
                naming[depths[name]] |= 1 << index
                for level in matching[depths[name]].keys() & levels:
                    matching[depths[name]][level] |= 1 << index
        self._alike = [
            list(_runs(bits | ~named for bits in own.values()))
            for own, named in zip(matching, naming, strict=True)
        ]
        """For each option, the runs of levels that leave the same rules standing."""

    def _node(self, depth: int, rules: int, begun: _Open) -> _Node:
        """`rules` are those that every level chosen so far has matched."""
        if depth == len(self.order):
            return self._end(begun)
        if known := self._nodes.get(key := (depth, rules, begun)):
            return known
        self._spend(len(self._alike[depth]))
        begun += self._beginning[depth]
        size, runs, children, first_ranks = 0, [], [], []
        for alike, standing in self._alike[depth]:
            if (left := rules & standing) & self._decided[depth]:
                continue
            for run, rest in self._split(depth, alike, begun):
                self._path[self.order[depth]] = self._levels[depth][run.start]
                if (child := self._node(depth + 1, left, rest)).size:
                    runs.append(run)
                    children.append(child)
                    first_ranks.append(size)
                    size += len(run) * child.size
        node = self._nodes[key] = _Node(size, runs, children, first_ranks)
        return node

    def _split(self, depth: int, whole: range, begun: _Open) -> Iterator[tuple[range, _Open]]:
        """The levels that may meet the constraints, with what they leave of them.

        Long runs are halved until their bounds decide, so `a * b <= 4096` tries few pairs.
        """
        name = self.order[depth]
        own = [each for each in begun if name in self._constraints[each[0]].names]
        others = tuple(each for each in begun if name not in self._constraints[each[0]].names)
        if not own:
            yield whole, others
            return
        cost = 1 + (sum(length(term) for _, term in own) + len(others)) / _TERMS_A_STEP
        waiting = [whole]
        while waiting:
            if len(run := waiting.pop()) <= _SHORT_RUN:
                self._spend(cost * len(run))
                for place in run:
                    if (rest := self._after(depth, place, own)) is not None:
                        yield range(place, place + 1), others + rest
                continue
            self._spend(cost)
            spans = {**self._spans, name: _span(self._values[depth], run)}
            verdicts = {bounds(term, spans) for _, term in own}
            if verdicts == {(1, 1)}:
                yield run, others
            elif (0, 0) not in verdicts:
                waiting += run[len(run) // 2 :], run[: len(run) // 2]

    def _after(self, depth: int, place: int, own: Iterable[tuple[int, Term]]) -> _Open | None:
        """None if this level breaks a constraint."""
        chosen = self.order[depth], self._levels[depth][place], self._values[depth][place]
        rest = []
        for index, term in own:
            verdict = bounds(term := substitute(term, *chosen), self._spans)
            if verdict == (0, 0):
                return None
            if verdict != (1, 1):
                rest.append((index, term))
        return tuple(rest)

    def _end(self, begun: _Open) -> _Node:
        for index, term in filter(lambda each: is_undefined(each[1]), begun):
            levels = {name: self._path[name] for name in sorted(self._constraints[index].names)}
            self.undefined.setdefault((index, term[1]), Undefined(index, term[1], levels))
        return _DEAD_END if begun else _LEAF

    def _spend(self, steps: float) -> None:
        self._steps += steps
        if self._steps <= _MOST_STEPS:
            return
        if self._constraints:
            raise InputError(
                "the constraints tie too many levels together to count the configurations; "
                "give the ranges fewer levels, with 'step' or 'times', or remove a constraint"
            )
        raise InputError(
            "the rules tie too many options together to count the configurations; "
            "remove some, or join tied options into one whose levels stand for words"
        )


def _start(run: range) -> int:
    return run.start


def _by_value(level: str) -> tuple[bool, Any, str]:
    return isinstance(value := value_of(level), str), value, level


def _span(values: Sequence[Any], run: range) -> Bounds:
    """Text is sorted after the numbers."""
    return (
        None if not run or isinstance(values[run[-1]], str) else (values[run[0]], values[run[-1]])
    )


def _runs(values: Iterable[int]) -> Iterator[tuple[range, int]]:
    start = 0
    for value, alike in itertools.groupby(values):
        yield range(start, start := start + len(list(alike))), value


def _neighbours_together(ties: Sequence[Collection[str]], sizes: Mapping[str, int]) -> list[str]:
    """The options that are tied. The diagram doubles with each that waits for a later one."""
    waiting: dict[str, set[str]] = {}
    for names in ties:
        for name in names:
            waiting.setdefault(name, set()).update(set(names) - {name})
    order: list[str] = []
    neighbours = {name: set(others) for name, others in waiting.items()}

    def cost(name: str) -> tuple[int, int, int, str]:
        placed = neighbours[name] - waiting[name]
        released = len(placed & nearly_done)
        opened = len(waiting[name]) - len(placed)
        return bool(waiting[name]) - released, opened, sizes.get(name, 0), name

    while left := waiting.keys() - order:
        nearly_done = {name for name, others in waiting.items() if len(others) == 1}
        order.append(min(left, key=cost))
        for others in waiting.values():
            others.discard(order[-1])
    return order
