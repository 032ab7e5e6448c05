"""What every design offers, and what it may know of a campaign."""

import math
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any

from harness.benchmark.columns import MEASUREMENTS
from harness.benchmark.space import Configuration, Space
from harness.errors import InputError
from harness.store.database import Store
from harness.store.definitions import Definition, read_definitions
from harness.store.standings import outdated_standings, read_standing
from harness.store.table import TrialTable
from harness.store.view import View, lab_machines

if TYPE_CHECKING:
    import pandas as pd

    from models.lab.grid import Grid, Surroundings

MOST_TRIALS = 1_000_000

MODELLING = threading.Lock()
"""Held around a fit, so that a large lab's threads do not all fit at once."""


def check_size(trials: int) -> None:
    if trials > MOST_TRIALS:
        raise InputError(
            f"the plan has {trials:,} trials a machine, over the limit of {MOST_TRIALS:,}; "
            "measure a part, as with design: {random: 100}"
        )


@dataclass(frozen=True)
class Wanted:
    configurations: Sequence[Configuration]
    later: str = ""
    """What a later round depends on, if one will follow."""
    outcome: str = ""
    problem: str = ""
    """Why no round can follow in this run."""
    repeats: Mapping[Configuration, int] = field(default_factory=dict)
    """How many trials these are to have in all, in place of the benchmark's `repeats`."""
    cut_after_s: Mapping[Configuration, float] = field(default_factory=dict)
    """A trial that takes longer is cut short. It is stored as a timeout, but is no failure."""
    found: Any = None
    """The design's own record of what it has found, if it keeps one."""


@dataclass(frozen=True)
class Situation:
    """One benchmark's campaign, as one machine sees it now."""

    store: Store
    definition: Definition
    space: Space
    machine: str
    seed: int
    repeats: int
    fixed: Sequence[Configuration]
    may_decide: bool
    """If not, a design says only what it has decided before."""
    is_measured: Callable[[str, Wanted | Sequence[Configuration]], bool]
    """Whether a machine has every repeat of these."""

    def recalled(self, picks: Sequence[Mapping[str, str]]) -> list[Configuration]:
        """Those of a stored decision that are still in the space."""
        names = self.space.options
        alike = (tuple(p[name] for name in names) for p in picks if p.keys() == names.keys())
        return [each for each in alike if each in self.space]

    def table(self, machine: str | None = None) -> "pd.DataFrame":
        """For models: the trials of one machine or of all, with every metric."""
        import pandas as pd

        metrics = [*MEASUREMENTS, *self.definition.metrics]
        marks = ["status", "trial.cut_short", "trial.disturbed", "trial.run"]
        columns: dict[str, list[object]] = {
            name: [] for name in ("machine", *self.space.options, *marks, *metrics)
        }
        for batch in TrialTable(View(self.store, self.definition, machine)):
            for name, cells in columns.items():
                cells += batch[name]
        return pd.DataFrame(columns).astype(dict.fromkeys(metrics, float))

    def lab(self) -> "Surroundings | None":
        """The store's other benchmarks. They never stand in for trials that `--fresh` asks for."""
        from harness.store.lab import read_grid
        from models.lab.grid import Surroundings

        store, own = self.store, self.definition
        every = read_definitions(store) | {own.name: own}
        if len(every) == 1 or read_standing(store, own.name, self.machine).pass_number > 1:
            return None

        @cache
        def grid(metric: str) -> "Grid":
            views = (View(store, each) for each in every.values())
            return read_grid(views, metric, own, self.seed, outdated_standings(store, own.name))

        return Surroundings(own.name, lab_machines(store), grid)

    def frames(self, machine: str | None = None) -> tuple["pd.DataFrame", "pd.DataFrame"]:
        """The table, and the space as a frame."""
        from harness.benchmark.space_frame import configurations_in, space_frame

        table = self.table(machine)
        measured = configurations_in(table[table["status"] == "ok"], self.space.options)
        return table, space_frame(self.space, measured, self.seed)


class Design:
    """A fixed design overrides `fixed`. One that goes in rounds overrides `wanted`."""

    def fixed(self, space: Space, repeats: int, seed: int) -> list[Configuration]:
        """What is chosen before anything is measured. It checks the plan's size."""
        return []

    def choose(
        self, space: Space, conditions: Sequence[str], repeats: int, seed: int
    ) -> list[Configuration]:
        """`fixed` among the other options, with each pick under every condition."""
        if not conditions:
            return self.fixed(space, repeats, seed)
        others = space.without(conditions)
        each = math.prod(len(space.options[name]) for name in conditions)
        picks = self.fixed(others, repeats * each, seed)
        return [found for pick in picks for found in space.completions(others.named(pick))]

    def wanted(self, situation: Situation) -> Wanted:
        """All that the machine is to measure so far. It is asked again when that is done."""
        return Wanted(situation.fixed)

    def has_pick(self, found: Any) -> bool:
        """Whether what it has `found` is a configuration to use."""
        return False

    def waits_for(self, machine: str) -> str | None:
        """Another machine that must finish before this one's round is decided."""
        return None
