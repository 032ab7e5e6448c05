"""Finds which of a pick's settings matter, by measuring it with some back at the baseline."""

import math

import numpy as np

from harness.designs.search.goal import Choice
from harness.designs.search.tried import TriedChoice, TriedChoices
from models.compare.needs import NEGLIGIBLE

Settings = frozenset[int]
"""The options, by position, in which a choice has the pick's level and not the baseline's."""

CLEARLY = 1.5
"""In standard errors."""
_MOST_UNSURE = 3
_RIDGE = 0.3


class Trimming:
    def __init__(self, tried: TriedChoices, pick: TriedChoice, repeats: int) -> None:
        """A shorter form of the pick is believed once it has so many `repeats`."""
        self._tried, self._pick, self._baseline = tried, pick.choice, tried.goal.baseline
        good, worse = [], []
        # Fewer settings may work where some fail, so only those that work say anything.
        for each in tried.eligible:
            if (settings := self._settings(each.choice)) is None:
                continue
            if each.loss - pick.loss <= max(NEGLIGIBLE, CLEARLY * each.doubt(pick)):
                good.append((len(settings), each.loss, settings, each))
            else:
                worse.append(settings)
        good.sort(key=lambda row: row[:2])
        at = next(at for at, row in enumerate(good) if row[3] is pick or row[3].repeats >= repeats)
        self._kept, self.essential = good[at][2], good[at][3].choice
        # A form that has all that is kept was worse by chance, and says nothing of any setting.
        self._bad = [each for each in worse if not each >= self._kept]
        self.unsure = [row[3] for row in good[:at] if row[0] < len(self._kept)][:_MOST_UNSURE]
        """Shorter forms that look as good, on too few trials."""

    def next_choices(self) -> list[Choice]:
        """The form without all that looks idle, or half of that, or else without single ones."""
        doubtful = [each for each in self._kept if not self._is_worse(self._kept - {each})]
        if not doubtful:
            return []
        costs = self._costs(doubtful)
        order = sorted(doubtful, key=lambda each: costs[each][0])
        count = sum(cost < max(NEGLIGIBLE, error) for cost, error in costs.values())
        while count > 1:
            if self._is_open(fewer := self._kept - set(order[:count])):
                return [self._choice(fewer)]
            count //= 2
        singles = (self._kept - {each} for each in order)
        return [self._choice(fewer) for fewer in singles if self._is_open(fewer)][:2]

    def telling(self) -> list[Choice]:
        """The untried forms that lack one setting which seems to matter, the weightiest first."""
        costs = self._costs(sorted(self._kept)) if self._kept else {}
        weighty = [each for each, (cost, error) in costs.items() if cost >= max(NEGLIGIBLE, error)]
        weighty.sort(key=lambda each: -costs[each][0])
        forms = (self._choice(self._kept - {each}) for each in weighty)
        return [each for each in forms if each not in self._tried and self._is_valid(each)]

    def neighbours(self) -> tuple[list[Choice], list[Choice]]:
        """The short form with one option changed, which shows whether its level is needed.

        The first list has each kept setting back at the baseline. The second has the next best
        level of each other option, or an untried one.
        """
        tried, goal, short = self._tried, self._tried.goal, self.essential
        dropped = [self._choice(self._kept - {each}) for each in sorted(self._kept)]
        changed = []
        for at, levels in enumerate(goal.options.values()):
            if self._pick[at] == self._baseline[at]:
                others = [(*short[:at], x, *short[at + 1 :]) for x in levels if x != short[at]]
                known = sorted(filter(tried.__contains__, others), key=lambda x: tried[x].loss)
                changed += (known or others)[:1]
        return list(filter(self._is_valid, dropped)), list(filter(self._is_valid, changed))

    def _settings(self, choice: Choice) -> Settings | None:
        """None if it has a level that neither the pick nor the baseline has."""
        changed = frozenset(at for at, level in enumerate(choice) if level != self._baseline[at])
        return changed if all(choice[at] == self._pick[at] for at in changed) else None

    def _choice(self, settings: Settings) -> Choice:
        pairs = enumerate(zip(self._baseline, self._pick, strict=True))
        return tuple(pair[at in settings] for at, pair in pairs)

    def _is_worse(self, settings: Settings) -> bool:
        return any(settings <= each for each in self._bad)

    def _is_open(self, settings: Settings) -> bool:
        choice = self._choice(settings)
        return choice not in self._tried and not self._is_worse(settings) and self._is_valid(choice)

    def _is_valid(self, choice: Choice) -> bool:
        return choice in self._tried.goal and self._tried.goal.permits(choice)

    def _costs(self, settings: list[int]) -> dict[int, tuple[float, float]]:
        """What dropping each may cost, and the error of that, by an additive fit.

        It only orders the attempts. What is reported is measured.
        """
        rows = [each for each in self._tried.values() if math.isfinite(each.loss)]
        dropped = [self._choice(self._kept - {each}) for each in settings]
        choices = [*(each.choice for each in rows), self.essential, *dropped]
        columns = []
        for at, levels in enumerate(self._tried.goal.options.values()):
            places = {level: place for place, level in enumerate(levels)}
            own = np.array([places[choice[at]] for choice in choices])
            apart = np.abs(own - places[self._pick[at]])
            columns += [apart > 0, own == places[self._baseline[at]], apart / len(levels)]
        features = np.array(columns, dtype=float).T
        known = features[: len(rows)] - features[: len(rows)].mean(axis=0)
        steps = features[len(rows) + 1 :] - features[len(rows)]
        losses = np.array([each.loss for each in rows])
        # Far from the pick, effects are of another size.
        losses = np.minimum(losses, np.quantile(losses, 0.8))
        losses -= losses.mean()
        inverse = np.linalg.inv(known.T @ known + _RIDGE * np.eye(known.shape[1]))
        weights = inverse @ known.T @ losses
        freedom = max(len(rows) - np.trace(inverse @ known.T @ known), 1)
        variance = ((losses - known @ weights) ** 2).sum() / freedom
        errors = np.sqrt(variance * ((steps @ inverse) * steps).sum(axis=1))
        return dict(zip(settings, zip(steps @ weights, errors, strict=True), strict=True))
