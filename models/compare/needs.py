"""What a pick needs: the settings without which it was measured to be worse."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from models.arrays import Codes, Flags, Floats
from models.compare.estimates import BETTER, WORSE
from models.compare.judgement import Finding
from models.compare.leader import head_to_head, losses
from models.compare.pace import FINAL_RISK
from models.evidence import Evidence

NEGLIGIBLE = 0.02
"""A setting is not needed for less: a program's place in memory moves its time as much."""
_AS_GOOD = 0.05
_STEADY = 0.01
_MOST_STAND_INS = 8
_MOST_TESTS = 3
_FAR = 3


@dataclass(frozen=True)
class SettingNeed:
    option: str
    level: str
    verdict: Literal["needed", "not needed", "unclear", "untested"]
    """`not needed` if another level is within 5%, and none is clearly worse."""
    other: str | None = None
    """The level that it was compared with."""
    ratio: float | None = None
    """The value with that level over the value with the pick's, and its 90% interval."""
    low: float | None = None
    high: float | None = None
    fault: Literal["fails", "breaks a limit", "is cut short"] | None = None
    """What happens with that level, if that is why the setting is needed."""
    alike: list[str] = field(default_factory=list)
    """Of a needed setting, the other levels that were measured to be about as good."""


def needs(
    evidence: Evidence,
    levels: Mapping[str, Sequence[str]],
    cells: Codes,
    pick: int,
    maximize: bool,
    is_within: Flags | None = None,
    reached: Floats | None = None,
) -> list[SettingNeed]:
    """A record for each option. Those that are needed come first, the most needed at the top.

    `cells` has a row for each measured choice of one machine, and a column for each case, with
    -1 where there is no cell. `levels` has each option's level in every row, `pick` is a row,
    and `is_within` tells the rows that meet the limits. `reached` has for each cell the value
    at which a trial was cut short, or 0.
    """
    if not levels:
        return []
    table = np.column_stack([np.asarray(own, dtype=object) for own in levels.values()])
    is_within = np.ones(len(cells), dtype=bool) if is_within is None else is_within
    kept = np.asarray(((cells >= 0) & (evidence.ok + evidence.failed > 0)[cells]).all(axis=1))
    if not kept[pick]:
        return [SettingNeed(name, own[pick], "untested") for name, own in levels.items()]
    is_slow = np.zeros(len(cells), dtype=bool)
    if reached is not None and not maximize and evidence.is_positive:
        is_stopped = (cells >= 0) & (evidence.ok == 0)[cells]
        is_slow = (is_stopped & (reached[cells] > _FAR * evidence.mean[cells[pick]])).any(axis=1)
    pick = int(kept[:pick].sum())
    around = _Neighbourhood(evidence, table[kept], cells[kept], pick, maximize, is_within[kept])
    found = [around.need(name, column, table[is_slow]) for column, name in enumerate(levels)]
    return sorted(found, key=_rank)


def _rank(need: SettingNeed) -> tuple[bool, float]:
    is_needed = need.verdict == "needed"
    return not is_needed, -abs(np.log(abs(need.ratio or 1))) if is_needed else 0


class _Neighbourhood:
    """A neighbour differs in one option from the pick, or from a choice that is as good.

    Such a stand-in is needed because few neighbours of a pick with many idle settings are known.
    """

    def __init__(
        self,
        evidence: Evidence,
        table: np.ndarray,
        cells: Codes,
        pick: int,
        maximize: bool,
        is_within: Flags,
    ) -> None:
        self._evidence, self._table, self._cells = evidence, table, cells
        self._pick, self._maximize, self._is_within = pick, maximize, is_within
        self._loss, error = losses(evidence, cells, maximize)
        self._repeats = repeats = evidence.count[cells].min(axis=1)
        self._works = np.asarray(evidence.works[cells].all(axis=1))
        behind, doubt = self._loss - self._loss[pick], np.nan_to_num(np.hypot(error, error[pick]))
        self._is_usable = self._works & is_within
        is_rival = self._is_usable & (np.arange(len(cells)) != pick)
        self._is_close = is_rival & (behind <= np.clip(3 * doubt, NEGLIGIBLE, _AS_GOOD))
        close = np.flatnonzero(self._is_close & (repeats > 1))
        self._stand_ins = close[np.lexsort([behind[close], -repeats[close]])][:_MOST_STAND_INS]

        self._pairs: dict[int, list[tuple[int, int]]] = {}
        for anchor in (pick, *self._stand_ins.tolist()):
            differs = table != table[anchor]
            for row in np.flatnonzero(differs.sum(axis=1) == 1).tolist():
                column = int(differs[row].argmax())
                if table[anchor, column] == table[pick, column]:
                    self._pairs.setdefault(column, []).append((anchor, row))
        # The best of many equals beats its neighbours by luck, so they all share the risk.
        equals = 1 + (is_rival & (behind < 3 * doubt) & (2 * repeats > repeats[pick])).sum()
        self._risk = FINAL_RISK / max(len(self._pairs), 1) / equals

    def need(self, option: str, column: int, slow: np.ndarray) -> SettingNeed:
        """`slow` has the levels of the choices that were cut short, far behind the pick."""
        level, repeats = self._table[:, column], self._repeats
        # Of each other level, the pair that was measured most. The pick's own wins a tie.
        known = sorted(self._pairs.get(column, ()), key=lambda pair: -repeats[list(pair)].min())
        pairs = {level[row]: (anchor, row) for anchor, row in reversed(known)}
        direct = {level[row]: row for anchor, row in known if anchor == self._pick}
        for other, row in direct.items():
            if self._are_unlike(row, pairs[other][1]):
                pairs[other] = self._pick, row
        own = SettingNeed(option, level[self._pick], "unclear" if pairs else "untested")
        alike = sorted(other for other, (_, row) in pairs.items() if self._is_close[row])

        worse = [
            (anchor, row)
            for anchor, row in pairs.values()
            if self._works[row] and self._loss[row] > self._loss[anchor] and not self._is_close[row]
        ]
        worse.sort(key=lambda pair: (-repeats[pair[1]], self._loss[pair[1]]))
        # The nearest tells the least that a change costs. If it is unclear, the farthest may tell.
        for anchor, row in dict.fromkeys([*worse[:_MOST_TESTS], *worse[-_MOST_TESTS:]]):
            found = self._test(anchor, row, len(pairs))
            size = abs(np.log(found.ratio)) if found.ratio and found.ratio > 0 else np.inf
            if found.verdict == WORSE and size > self._least_change(anchor, row):
                return replace(own, verdict="needed", other=level[row], **_ends(found), alike=alike)

        others = [row for _, row in pairs.values() if self._is_close[row]][:_MOST_TESTS]
        barred = {own.level, *(other for other, row in direct.items() if not self._is_usable[row])}
        others += [row for row in self._stand_ins.tolist() if level[row] not in barred][:1]
        for row in others:
            found = self._test(self._pick, row)
            end = found.low if self._maximize else found.high
            if end is not None and (1 - end if self._maximize else end - 1) <= _AS_GOOD:
                return replace(own, verdict="not needed", other=level[row], **_ends(found))
        has_way_out = others or any(self._is_usable[row] for _, row in pairs.values())
        for anchor, row in () if has_way_out else pairs.values():
            if not self._works[row] and self._test(anchor, row, len(pairs)).verdict == WORSE:
                return replace(own, verdict="needed", other=level[row], fault="fails")
            if self._works[row] and not self._is_within[row]:
                return replace(own, verdict="needed", other=level[row], fault="breaks a limit")
        for anchor in () if others or pairs else self._table[[self._pick, *self._stand_ins]]:
            differs = slow != anchor
            for each in slow[differs[:, column] & (differs.sum(axis=1) == 1)]:
                if anchor[column] == own.level:
                    return replace(own, verdict="needed", other=each[column], fault="is cut short")
        return replace(own, verdict="unclear") if others else own

    def _are_unlike(self, one: int, other: int) -> bool:
        """Whether the pick's own neighbour was measured to behave unlike a stand-in's."""
        if self._is_usable[one] != self._is_usable[other]:
            return True
        is_split = self._is_close[one] != self._is_close[other]
        return bool(is_split) and self._test(one, other).verdict in (WORSE, BETTER)

    def _least_change(self, *rows: int) -> float:
        """A shared machine's speed can move by half between two runs, with no sign of it."""
        evidence, cells = self._evidence, self._cells[list(rows)]
        runs = [[set(evidence.trials.run[evidence.of_cell(at)]) for at in own] for own in cells]
        is_side_by_side = all(first & second for first, second in zip(*runs, strict=True))
        is_steady = (evidence.noise[0][cells] < _STEADY**2).all()
        return NEGLIGIBLE if is_side_by_side or is_steady else float(np.log(2))

    def _test(self, base: int, new: int, among: int = 1) -> Finding:
        sides = self._cells[base], self._cells[new]
        return head_to_head(self._evidence, *sides, self._maximize, self._risk / among)


def _ends(found: Finding) -> dict[str, Any]:
    return {"ratio": found.ratio, "low": found.low, "high": found.high}
