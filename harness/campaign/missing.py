"""Compares what a design wants on a machine with what the store holds."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from agent.spread import needs_repeat
from harness.campaign.tally import Tally
from harness.config.benchmark import Benchmark
from harness.config.schema import Repeats
from harness.space import Configuration
from harness.store.database import Store
from harness.store.standings import read_standing
from harness.store.view import View


class Stored(NamedTuple):
    id: int
    repeat: int
    status: str
    time_s: float | None
    disturbance: str | None


History = dict[Configuration, list[Stored]]


class Need(NamedTuple):
    configuration: Configuration
    times: list[float]
    repeats: dict[int, bool]
    """Whether each is a retry. Those above the least number run only if the spread calls for it."""


@dataclass
class Missing:
    needs: list[Need] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)
    has_succeeded: bool = False
    failure: tuple[Configuration, int] | None = None
    """A failed trial among the planned ones, and its row."""


def read_history(store: Store, benchmark: Benchmark, machine: str) -> History:
    """Imported trials count as measured, until `--fresh` asks for new ones."""
    view = View(store, benchmark.definition, machine)
    is_first_pass = read_standing(store, benchmark.name, machine).pass_number == 1
    history: History = defaultdict(list)
    for rows in view.batches(("time_s", "disturbance")):
        if is_first_pass or not view.contexts[rows[0][1]].is_imported:
            for row in rows:
                history[view.configurations[row[2]]].append(Stored(row[0], *row[3:]))
    return dict(history)


def find_missing(
    wanted: Iterable[Configuration], history: History, repeats: Repeats, retry_up_to: int = 0
) -> Missing:
    """Failed trials whose row is at most `retry_up_to` count as missing."""
    missing = Missing()
    missing.has_succeeded = any(t.status == "ok" for trials in history.values() for t in trials)
    for configuration in wanted:
        present: dict[int, Stored] = {}
        retries = {}
        for trial in history.get(configuration, ()):
            if trial.repeat > repeats.max:
                continue
            if trial.status != "ok" and trial.id <= retry_up_to:
                retries[trial.repeat] = True
            else:
                present[trial.repeat] = trial
        times = [t.time_s for t in present.values() if t.status == "ok" and t.time_s is not None]
        for trial in present.values():
            missing.tally.add(trial.status, trial.time_s, trial.disturbance)
            if trial.status != "ok" and not missing.failure:
                missing.failure = configuration, trial.id
        absent = [repeat for repeat in range(1, repeats.max + 1) if repeat not in present]
        certain = sum(repeat <= repeats.min or repeat in retries for repeat in absent)
        if absent and not certain:
            certain = needs_repeat(times, repeats.spread)
        missing.tally.planned += len(present) + certain
        if certain:
            missing.needs.append(Need(configuration, times, {r: r in retries for r in absent}))
    return missing
