"""Compares what a design wants on a machine with what the store holds."""

import threading
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from agent.spread import needs_repeat
from harness.campaign.tally import Tally
from harness.config.benchmark import Benchmark
from harness.config.schema import Repeats
from harness.space import Configuration
from harness.store.database import Store
from harness.store.standings import read_standing
from harness.store.view import View

# sqlite3 gives up the GIL at every row, so threads that read in turns slow each other down.
_ONE_AT_A_TIME = threading.Lock()


class Stored(NamedTuple):
    id: int
    context: int
    configuration: int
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
    by_id: dict[int, list[Stored]] = defaultdict(list)
    with _ONE_AT_A_TIME:
        for rows in view.batches(("time_s", "disturbance")):
            if is_first_pass or not view.contexts[rows[0][1]].is_imported:
                for trial in map(partial(tuple.__new__, Stored), rows):
                    by_id[trial.configuration].append(trial)
    history: History = {}
    for key, trials in by_id.items():
        earlier = history.get(configuration := view.configurations[key])
        history[configuration] = sorted(earlier + trials) if earlier else trials
    return history


def find_missing(
    wanted: Iterable[Configuration], history: History, repeats: Repeats, retry_up_to: int = 0
) -> Missing:
    """Failed trials whose row is at most `retry_up_to` count as missing."""
    missing = Missing()
    missing.has_succeeded = any(t.status == "ok" for trials in history.values() for t in trials)
    every, tally = set(range(1, repeats.max + 1)), missing.tally
    for configuration in wanted:
        trials = history.get(configuration, ())
        present = {
            trial.repeat: trial
            for trial in trials
            if trial.repeat in every and (trial.status == "ok" or trial.id > retry_up_to)
        }
        for trial in present.values():
            if trial.status == "ok" and not trial.disturbance:  # the usual case, without a call
                tally.ok += 1
                tally.seconds += trial.time_s or 0.0
                continue
            tally.add(trial.status, trial.time_s, trial.disturbance)
            if trial.status != "ok":
                missing.failure = missing.failure or (configuration, trial.id)
        if len(present) < len(every):
            retries = {t.repeat for t in trials if t.status != "ok" and t.id <= retry_up_to}
            times = [
                t.time_s for t in present.values() if t.status == "ok" and t.time_s is not None
            ]
            absent = sorted(every - present.keys())
            certain = sum(repeat <= repeats.min or repeat in retries for repeat in absent)
            if certain := certain or needs_repeat(times, repeats.spread):
                tally.planned += certain
                missing.needs.append(Need(configuration, times, {r: r in retries for r in absent}))
    tally.planned += tally.done
    return missing
