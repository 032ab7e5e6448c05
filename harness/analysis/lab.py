"""The other benchmarks of the data. They are read only if an answer needs them."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from harness.store.database import Store
from harness.store.definitions import Definition
from harness.store.standings import outdated_standings
from harness.store.view import View

if TYPE_CHECKING:
    from models.lab.grid import Grid, Surroundings


class WholeLab:
    def __init__(
        self,
        path: Path,
        stored: Mapping[str, Definition],
        view_of: Callable[[Store, str], View],
        measured: list[str],
        listed: list[str],
        seed: int,
    ) -> None:
        """`view_of` gives a benchmark's current trials."""
        self._path, self._stored, self._view_of, self._seed = path, stored, view_of, seed
        self.measured, self.listed = measured, listed
        """The machines that have a trial, and those that an inventory says how to reach."""
        self._grids: dict[tuple[str, bool], Grid] = {}

    def grid(self, asking: Definition, metric: str) -> "Grid":
        from harness.store.lab import read_grid
        from models.lab.grid import Grid

        if not self._stored:
            return Grid({}, self._seed)
        key = metric, asking.metric_records({})[metric].maximize
        if key not in self._grids:
            with Store(self._path) as store:
                views = (self._view_of(store, name) for name in self._stored)
                outdated = outdated_standings(store)
                self._grids[key] = read_grid(views, metric, asking, self._seed, outdated)
        return self._grids[key]

    def around(self, definition: Definition) -> "Surroundings | None":
        """None if there is no other case."""
        from models.lab.grid import Surroundings

        if not (self._stored.keys() - {definition.name} or definition.conditions):
            return None
        return Surroundings(definition.name, self.measured, partial(self.grid, definition))
