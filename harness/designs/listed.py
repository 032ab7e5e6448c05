"""The CSV file of a `list` design: a configuration a row, as `harness suggest` writes them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from harness.benchmark.space import Configuration, Space
from harness.designs.base import Design, check_size
from harness.errors import InputError
from harness.formats.numbers import readings
from harness.formats.tables import TextTable, open_table
from harness.text import closest


@dataclass(frozen=True)
class PickList(Design):
    """Other columns are ignored, and an option with one level needs no column."""

    path: Path

    def choose(
        self, space: Space, conditions: Sequence[str], repeats: int, seed: int
    ) -> list[Configuration]:
        """A pick is measured under every level of a condition that the list has no column for."""
        if conditions and self.path.suffix.lower() != ".json":
            with suppress(OSError), open_table(self.path, list(space.options)) as table:
                conditions = [name for name in conditions if table.find(name) is None]
        return super().choose(space, conditions, repeats, seed)

    def fixed(self, space: Space, repeats: int, seed: int) -> list[Configuration]:
        path = self.path
        if path.suffix.lower() == ".json":
            raise InputError(
                f"{path}: the list must be CSV, as from `harness suggest -o picks.csv`"
            )
        try:
            with open_table(path, list(space.options)) as table:
                picks = _configurations(table, space)
        except OSError as error:
            fix = "paths start at the folder of the file that names them"
            raise InputError(f"{path} cannot be read: {error.strerror}; {fix}") from error
        if not picks:
            raise InputError(f"{path} has no rows; add a row for each configuration")
        check_size(len(picks) * repeats)
        return picks


def _configurations(table: TextTable, space: Space) -> list[Configuration]:
    columns = {
        name: _Column(table, name, levels)
        for name, levels in space.options.items()
        if len(levels) > 1 or table.find(name) is not None
    }
    table.least_cells = 1 + max((column.index for column in columns.values()), default=0)
    table.verbatim = any(lv != lv.strip() for levels in space.options.values() for lv in levels)
    picks: dict[Configuration, None] = {}
    for line, cells in table:
        pick = tuple(
            columns[name].level(line, cells) if name in columns else levels[0]
            for name, levels in space.options.items()
        )
        if pick not in space:
            rule = "'exclude' or a constraint" if space.constraints else "'exclude'"
            raise table.error(line, f"{rule} rules this configuration out; remove the row")
        picks[pick] = None
    return list(picks)


class _Column:
    def __init__(self, table: TextTable, option: str, levels: list[str]) -> None:
        self._table, self._option, self._levels = table, option, levels
        self.index = table.column(option, "Add a column for each option with several levels")
        self._known = {level: level for level in levels}

    def level(self, line: int, cells: list[str]) -> str:
        cell = cells[self.index]
        if cell not in self._known:
            self._known[cell] = self._respelled(line, cell)
        return self._known[cell]

    def _respelled(self, line: int, cell: str) -> str:
        """A spreadsheet saves 010 as 10, 1.10 as 1,1 and true as TRUE."""
        meanings = {cell.strip().casefold(), *readings(cell.strip()).values()}
        alike = [
            level
            for level in self._levels
            if meanings & {level.casefold(), readings(level).get(".")}
        ]
        if len(alike) == 1:
            return alike[0]
        if alike:
            problem = f"could be {' or '.join(alike)}; write it as the benchmark does"
        else:
            problem = f"is not among the levels to measure; {closest(cell, self._levels)}"
        raise self._table.error(line, f"{self._option} '{cell[:60]}' {problem}")
