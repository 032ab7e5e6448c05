"""Where configurations fail, and which levels explain it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from models.arrays import UNKNOWN, Flags, Floats, match_rows, row_ids, stacked
from models.errors import listing
from models.failures.rules import FoundRule, RuleList
from models.levels import Levels, distinct
from models.outcomes import row_outcomes, with_columns


@dataclass(frozen=True)
class FailureCause:
    """Configurations fail when each of these options has one of these levels."""

    levels: dict[str, list[str]]  # `machine` is among them if only some machines fail
    text: str  # such as "fast-math=on and O other than 0"; it names every equal suspect
    failed: int  # configurations, counted once on each machine, whatever their conditions
    tried: int


class FailureModel:
    """Learnt from a table with `machine`, the options and the metric, and perhaps `status`.

    A row has failed if its status says so or its metric is empty. A timeout is slow and not
    broken, so it counts only with `timeouts`.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        options: Sequence[str],
        metric: str = "time_s",
        *,
        timeouts: bool = False,
        conditions: Sequence[str] = (),
    ) -> None:
        names = [*options, "machine"]
        self._chosen = [at for at, name in enumerate(names) if name not in conditions]
        table = with_columns(table, [*names, metric])
        outcomes = row_outcomes(table, options, metric)
        failed = outcomes.failed | (outcomes.timed_out & timeouts)
        self._levels = [Levels(name, distinct(table[name])[1]) for name in names]
        codes = stacked([each.encode(table[each.name]) for each in self._levels], len(table))
        # A trial that was stopped never reached its check, so it clears no level.
        told = failed | ~outcomes.timed_out
        _, first, group = np.unique(row_ids(codes[told]), return_index=True, return_inverse=True)
        self._codes = codes[told][first]
        self._failed = np.bincount(group, failed[told]) / np.bincount(group)
        self._rules = RuleList(self._levels, self._codes, self._failed)
        self.causes = list(map(self._cause, self._rules.causes, self._rules.doubles))
        """The strongest first. Failures that no levels explain have none."""
        covered = np.any([rule.covers(self._codes) for rule in self._rules.causes], axis=0)
        self.unexplained = self._count((self._failed > 0) & ~covered)
        """How many configurations failed outside every cause."""

    def chance(self, configurations: pd.DataFrame, machine: object) -> Floats:
        """The chance that each fails. For one that was tried there, the share that did."""
        if not self._failed.any():
            return np.zeros(len(configurations))
        *options, machines = self._levels
        exact = [option.encode(configurations[option.name]) for option in options]
        columns = [column.copy() for column in exact]
        for option, column in zip(options, columns, strict=True):
            if option.numbers is not None and (column == UNKNOWN).any():
                numbers = option.as_numbers(configurations[option.name])
                nearest = np.searchsorted((option.numbers[1:] + option.numbers[:-1]) / 2, numbers)
                column[:] = np.where((column == UNKNOWN) & ~np.isnan(numbers), nearest, column)
        here = np.full(len(configurations), machines.code(machine))
        chance = self._rules.chance(np.column_stack([*columns, here]))
        own = np.flatnonzero(self._codes[:, -1] == machines.code(machine))
        rows = match_rows(np.column_stack([*exact, here]), self._codes[own])
        chance[rows != UNKNOWN] = self._failed[own[rows[rows != UNKNOWN]]]
        return chance

    def _cause(self, rule: FoundRule, doubles: list[FoundRule]) -> FailureCause:
        levels, text = self._described(rule)
        if doubles:
            texts = sorted([text, *(self._described(each)[1] for each in doubles)])
            text = f"{', or '.join(texts)} (the trials cannot tell which)"
        covered = rule.covers(self._codes)
        failed = self._count(covered & (self._failed > 0))
        return FailureCause(levels, text, failed, self._count(covered))

    def _count(self, rows: Flags) -> int:
        return len(np.unique(self._codes[rows][:, self._chosen], axis=0))

    def _described(self, rule: FoundRule) -> tuple[dict[str, list[str]], str]:
        allowed: dict[int, Flags] = {}
        for clause in rule.clauses:
            allowed[clause.column] = allowed.get(clause.column, True) & clause.holds[:-1]
        levels, words = {}, []
        for column in sorted(allowed, key=lambda each: (allowed[each].sum(), each)):
            option = self._levels[column]
            levels[option.name] = [option.texts[code] for code in np.flatnonzero(allowed[column])]
            words.append(_in_words(option, levels[option.name]))
        return levels, " and ".join(words)


def _in_words(option: Levels, levels: list[str]) -> str:
    others = [text for text in option.texts if text not in levels]
    if len(levels) == 1:
        return f"{option.name}={levels[0]}"
    if len(others) > 1 and option.numbers is not None:
        if tuple(levels) == option.texts[: len(levels)]:
            return f"{option.name} up to {levels[-1]}"
        if tuple(levels) == option.texts[-len(levels) :]:
            return f"{option.name} from {levels[0]} up"
    if len(others) < len(levels):
        return f"{option.name} other than {listing(others)}"
    return f"{option.name}={listing(levels[:-1])} or {levels[-1]}"
