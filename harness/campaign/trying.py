"""`check --try`: one configuration through every step, with a store that is thrown away."""

import re
import tempfile
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path

from agent.records import StepLine
from harness.benchmark.settings import narrowed, parse_settings
from harness.benchmark.space import Configuration
from harness.campaign.cleaning import clean
from harness.campaign.events import Event, Observer
from harness.campaign.outcome import Outcome
from harness.campaign.running import measure
from harness.campaign.tally import MachineState
from harness.config.benchmark import Benchmark
from harness.config.inventory import Inventory
from harness.config.revisions import commit_of
from harness.config.schema import Repeats
from harness.designs.given import Given
from harness.text import command


@dataclass
class Tryout:
    machine: str
    benchmark: str
    levels: dict[str, str]
    steps: list[dict[str, object]] = field(default_factory=list)
    status: str = "skipped"
    error: str | None = None
    warnings: list[str] = field(default_factory=list)
    metrics: dict[str, float | None] = field(default_factory=dict)


def try_one(inventory: Inventory, settings: Sequence[str], observer: Observer) -> Outcome[Tryout]:
    """On the first machine, for each benchmark: its first levels, apart from those that are set."""
    for warning in inventory.warnings:
        observer.warn(warning)
    machine, once = inventory.machines[0], Repeats.model_construct(min=1, max=1)
    picks = {each.name: _configuration(each, settings) for each in inventory.benchmarks}
    benchmarks = [
        replace(
            each, design=Given({machine.name: [picks[each.name]]}), repeats=once, is_traced=True
        )
        for each in inventory.benchmarks
    ]
    rows = {b.name: Tryout(machine.name, b.name, b.space.named(picks[b.name])) for b in benchmarks}
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "try.db")
        trial = replace(inventory, machines=[machine], benchmarks=benchmarks, store=store)
        outcome = measure(trial, _Notebook(rows, observer))
        (state,) = outcome.states
        if not state.error:
            clean(trial, _Notebook(rows, observer))
    for name, row in rows.items():
        row.error = (
            row.error or state.skipped.get(name) or (state.error and str(state.error)) or None
        )
    status = max(outcome.exit_status, *(bool(row.error) for row in rows.values()))
    next_step = "" if status else f"`{command('run', inventory.path)}`"
    return Outcome(rows.values(), outcome.states, int(status), next_step)


def _configuration(benchmark: Benchmark, settings: Sequence[str]) -> Configuration:
    options = benchmark.space.options
    chosen = {"revision": options["revision"][-1:]} if benchmark.repository else {}
    if benchmark.repository:
        # Any commit can be tried, such as one that `bisect` has named.
        hashes = (e[1] for text in settings if (e := re.fullmatch("revision=([0-9a-f]{7,})", text)))
        unlisted = set(hashes).difference(options["revision"])
        commits = [commit_of(benchmark.repository, each) for each in unlisted]
        options = {**options, "revision": [*options["revision"], *commits]}
    space = narrowed(benchmark.name, benchmark.space, chosen | parse_settings(settings, options))
    first = tuple(levels[0] for levels in space.options.values())
    return first if first in space else next(iter(space))


class _Notebook(Observer):
    """Notes what each step and trial did. Questions and Ctrl-C go to the caller's observer."""

    def __init__(self, rows: dict[str, Tryout], observer: Observer) -> None:
        self._rows, self._observer = rows, observer

    def __call__(self, event: Event) -> None:
        if isinstance(line := event.line, StepLine):
            step = line._asdict()
            del step["benchmark"], step["kind"]
            self._rows[line.benchmark].steps.append(step)
        elif line:
            row = self._rows[line.benchmark]
            row.status, row.error = line.status, line.error
            row.warnings = line.warning.split("\n") if line.warning else []
            row.metrics = {"time_s": line.time_s, **(line.metrics or {})} if line.time_s else {}

    def ask(self, prompt: str) -> str | None:
        return self._observer.ask(prompt)

    def interrupted(self) -> None:
        self._observer.interrupted()

    def watching(
        self, states: Sequence[MachineState], is_run: bool
    ) -> AbstractContextManager[Callable[[], None]]:
        return self._observer.watching(states, is_run)
