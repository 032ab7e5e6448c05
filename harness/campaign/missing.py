"""Compares what a design wants on a machine with what the store holds."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from agent.spread import needs_repeat
from harness.benchmark.space import Configuration
from harness.campaign.tally import Tally
from harness.config.benchmark import Benchmark
from harness.designs.base import Wanted
from harness.store.database import Store
from harness.store.measured import read_measured, recent_build_s
from harness.store.view import View

# sqlite3 gives up the GIL at every row, so threads that read in turns slow each other down.
_ONE_AT_A_TIME = threading.Lock()


class Need(NamedTuple):
    configuration: Configuration
    times: list[float]
    repeats: dict[int, bool]
    """Whether each is a retry. Those above the least number run only if the spread calls for it."""
    is_certain: bool = False
    """Whether all run, since the design has asked for this many."""
    cut_after_s: float | None = None


@dataclass
class Missing:
    needs: list[Need] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)
    has_succeeded: bool = False
    failure: tuple[Configuration, str] | None = None
    """A failed trial among the planned ones, and its error."""


def find_missing(
    store: Store,
    benchmark: Benchmark,
    machine: str,
    wanted: Wanted | Iterable[Configuration],
    retry_up_to: int = 0,
    keeps_builds: bool = True,
) -> Missing:
    """Failed trials whose id is at most `retry_up_to` count as missing."""
    view, repeats = View(store, benchmark.definition, machine), benchmark.repeats
    wanted = wanted if isinstance(wanted, Wanted) else Wanted(list(wanted))
    with _ONE_AT_A_TIME:
        # No configuration has 0 trials, so all are read where the design sets their number.
        usual = 0 if wanted.repeats else repeats.max
        complete, others = read_measured(view, usual)
    statuses = (trial.status for trials in others.values() for trial in trials)
    missing = Missing(has_succeeded=bool(complete) or "ok" in statuses)
    tally, usual_repeats = missing.tally, set(range(1, repeats.max + 1))
    for configuration in wanted.configurations:
        if (seconds := complete.get(configuration)) is not None:
            tally.ok += repeats.max
            tally.seconds += seconds
            continue
        trials, asked = others.get(configuration, ()), wanted.repeats.get(configuration)
        every = usual_repeats if asked is None else set(range(1, asked + 1))
        retried = {
            t.id for t in trials if t.status != "ok" and not t.is_cut_short and t.id <= retry_up_to
        }
        present = {t.repeat: t for t in trials if t.repeat in every and t.id not in retried}
        for trial in present.values():
            tally.add(trial)
            if trial.status != "ok" and not trial.is_cut_short:
                missing.failure = missing.failure or (configuration, trial.error or "")
        if len(present) < len(every):
            retries = {t.repeat for t in trials if t.id in retried}
            times = [
                t.time_s for t in present.values() if t.status == "ok" and t.time_s is not None
            ]
            absent = {repeat: repeat in retries for repeat in sorted(every - present.keys())}
            certain = sum(repeat <= (asked or repeats.min) or absent[repeat] for repeat in absent)
            if certain := certain or needs_repeat(times, repeats.spread):
                tally.planned += certain
                limit_s = wanted.cut_after_s.get(configuration)
                missing.needs.append(Need(configuration, times, absent, bool(asked), limit_s))
    tally.planned += tally.done
    if (workload := benchmark.workload).build and missing.needs:

        def builds(configurations: Iterable[Configuration]) -> set[object]:
            return {workload.build_of(workload.space.named(each)) for each in configurations}

        made = builds([*complete, *others]) if keeps_builds else set()
        tally.unbuilt = builds(need.configuration for need in missing.needs) - made
        tally.build_s = recent_build_s(view)
    return missing
