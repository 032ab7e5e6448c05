"""What a search may choose, and under which conditions its answer has to hold."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import TYPE_CHECKING

from harness.benchmark.digest import digest
from harness.benchmark.objective import Objective
from harness.benchmark.space import LISTABLE, Configuration, Space
from harness.errors import InputError, refuse_if_hidden

if TYPE_CHECKING:
    from models.limits import Limit

Choice = tuple[str, ...]
"""A level for each option that is not a condition."""

Case = tuple[str, ...]
"""A level for each condition."""


class Goal:
    """It is also the space of the choices that are valid in every case that counts."""

    def __init__(self, space: Space, conditions: Sequence[str], objective: Objective) -> None:
        self.space, self.objective = space, objective
        self.conditions = [name for name in space.options if name in conditions]
        self._choices = space.without(conditions)
        self.options = self._choices.options
        self._given = space.without(self.options)
        self.counted = {name: self._allowed(name) for name in self.conditions}
        """The levels of each condition that the answer is for."""
        if "revision" in self.counted:
            self.counted["revision"] = self.counted["revision"][-1:]
        self.cases: list[Case] = list(self._given.narrowed(self.counted))
        self._is_tied = space.size != self._choices.size * self._given.size
        # A search takes a space that is as large as its product to have no rules.
        self.size = self._choices.size - self._is_tied
        self.digest = digest([asdict(objective), sorted(self.options), sorted(self.cases)])

    @cached_property
    def limits(self) -> "list[Limit]":
        if not self.objective.where:
            return []
        refuse_if_hidden("models")
        from models.limits import parse_limits

        return parse_limits(self.objective.where, None)

    @cached_property
    def metric_limits(self) -> "list[Limit]":
        return [limit for limit in self.limits if limit.name not in self.space.options]

    @property
    def metrics(self) -> list[str]:
        return [self.objective.metric, *(limit.name for limit in self.metric_limits)]

    @cached_property
    def every_case(self) -> list[Case]:
        """Also those that do not count, such as the older revisions."""
        return list(self._given)

    @cached_property
    def baseline(self) -> Choice:
        """The first level of every option, or as near to that as the rules allow."""
        if (first := tuple(levels[0] for levels in self.options.values())) in self:
            return first
        places = [{level: at for at, level in enumerate(own)} for own in self.options.values()]

        def distance(choice: Choice) -> tuple[int, list[int]]:
            steps = list(map(dict.__getitem__, places, choice))
            return sum(map(bool, steps)), steps

        found = self if self.size <= LISTABLE // 10 else self.sample(200, 0)
        if (nearest := min(found, key=distance, default=None)) is None:
            raise InputError("no configuration is valid under every condition; remove a rule")
        while True:
            nearer = (
                (*nearest[:column], level, *nearest[column + 1 :])
                for column, levels in enumerate(self.options.values())
                for level in levels[: places[column][nearest[column]]]
            )
            if (step := next(filter(self.__contains__, nearer), None)) is None:
                return nearest
            nearest = step

    def __contains__(self, choice: Choice) -> bool:
        if not self._is_tied:
            return choice in self._choices
        return all(self.joined(choice, case) in self.space for case in self.cases)

    def __iter__(self) -> Iterator[Choice]:
        return filter(self.__contains__, self._choices) if self._is_tied else iter(self._choices)

    def sample(self, count: int, seed: int) -> list[Choice]:
        return list(filter(self.__contains__, self._choices.sample(count, seed)))

    def allowance(self, budget: int) -> int:
        return min(budget, self._choices.size)

    def named(self, choice: Choice) -> dict[str, str]:
        return self._choices.named(choice)

    def recalled(self, levels: Mapping[str, str] | None) -> Choice | None:
        """The choice that a stored decision names, if it is still valid."""
        if levels is None or levels.keys() != self.options.keys():
            return None
        choice = tuple(levels[name] for name in self.options)
        return choice if choice in self else None

    def joined(self, choice: Choice, case: Case) -> Configuration:
        levels = dict(zip([*self.options, *self.conditions], [*choice, *case], strict=True))
        return tuple(levels[name] for name in self.space.options)

    def parted(self, configuration: Configuration) -> tuple[Choice, Case]:
        levels = self.space.named(configuration)
        return tuple(levels[n] for n in self.options), tuple(levels[n] for n in self.conditions)

    def permits(self, choice: Choice) -> bool:
        """Whether it meets the objective's limits on options."""
        levels = self.named(choice)
        return all(levels[name] in allowed for name, allowed in self._limited.items())

    @cached_property
    def _limited(self) -> dict[str, set[str]]:
        names = (limit.name for limit in self.limits if limit.name in self.options)
        return {name: set(self._allowed(name)) for name in names}

    def _allowed(self, name: str) -> list[str]:
        levels = self.space.options[name]
        if not (limits := [limit for limit in self.limits if limit.name == name]):
            return levels
        import pandas as pd

        verdicts = [limit.allows(pd.Series(levels, name=name)) for limit in limits]
        return [level for level, *met in zip(levels, *verdicts, strict=True) if all(met)]
