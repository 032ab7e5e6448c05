"""The answer of `time`: each command's times, and its change against the first."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harness.analysis.compare.findings import doubts, measured_rows
from harness.analysis.compare.gate import gated
from harness.analysis.compare.records import Cause, Comparison
from harness.analysis.compare.wording import strength
from harness.store.trials import StoredTrials
from models.arrays import UNKNOWN, Flags
from models.compare.estimates import Estimate, Standard, with_common_base
from models.compare.judgement import finding, judge
from models.compare.pairs import Sides
from models.evidence import Evidence, Observations

USAGE = ("time_s", "user_s", "system_s", "max_rss_bytes")


@dataclass(frozen=True)
class CommandTimes:
    command: str
    runs: int
    mean_s: float
    deviation_s: float | None
    median_s: float
    min_s: float
    max_s: float
    user_s: float | None
    system_s: float | None
    max_rss_bytes: int | None


def runs_of(trials: StoredTrials, commands: Sequence[str], which: Flags) -> Observations:
    """These trials, with each command's position as its cell."""
    places = {name: at for at, name in enumerate(commands)}
    cell = np.array([places.get(name, UNKNOWN) for _, (name, *_) in trials.cells], dtype=np.intp)
    runs = Observations(cell[trials.cell], trials.values["time_s"], trials.run, trials.is_disturbed)
    return runs.only(which)


def times_of(trials: StoredTrials, commands: Sequence[str], which: Flags) -> list[CommandTimes]:
    """The means and the deviation are of the runs that count, and all else is of every run."""
    runs, found = runs_of(trials, commands, which), []
    evidence = Evidence(runs, np.zeros(len(commands), dtype=np.intp))
    for cell, command in enumerate(commands):
        times, user, system, memory = (
            trials.values[name][which][runs.cell == cell] for name in USAGE
        )
        counted, user, system = (
            each[evidence.counts[runs.cell == cell]] for each in (times, user, system)
        )
        found.append(
            CommandTimes(
                command=command,
                runs=len(times),
                mean_s=float(evidence.mean[cell]),
                deviation_s=float(counted.std(ddof=1)) if len(counted) > 1 else None,
                median_s=float(np.median(times)),
                min_s=float(times.min()),
                max_s=float(times.max()),
                user_s=None if np.isnan(user).any() else float(user.mean()),
                system_s=None if np.isnan(system).any() else float(system.mean()),
                max_rss_bytes=int(np.nan_to_num(memory).max()) or None,
            )
        )
    return found


def against_first(
    runs: Observations, commands: Sequence[str], machine: str, threshold: float, risk: float
) -> Comparison:
    """`runs` has the successful ones of two or more commands."""
    (first, *others), standard = commands, Standard(threshold)
    share = risk / (len(others) + 1) if others[1:] else risk
    rows, warnings, estimates = [], [], list[Estimate]()
    for at, command in enumerate(others, 1):
        cell, value, run, is_disturbed = runs.only((runs.cell == 0) | (runs.cell == at))
        is_bound = np.zeros(len(cell), dtype=bool)
        sides = Sides(np.zeros_like(cell), cell > 0, run, value, is_bound, is_disturbed)
        judgement = judge(sides, np.zeros((1, 1), dtype=np.intp), standard, share, causes=False)
        rows += measured_rows(judgement, [{"command": command, "machine": machine}])
        warnings += [f"{command}: {text}" if others[1:] else text for text in doubts(judgement)]
        estimates.append(judgement.evidence.pooled(np.ones(1, dtype=bool)))
    changed = sorted((r for r in rows if r.verdict in ("worse", "better")), key=strength)
    comparison = Comparison(
        *finding(with_common_base(estimates), standard, share),
        benchmark="time",
        metric="time_s",
        maximize=False,
        threshold=threshold,
        base={"command": first},
        new={} if others[1:] else {"command": others[0]},
        rows=rows,
        causes=[
            Cause(row.ratio, row.low, row.high, row.verdict, 0, None, row.levels, 1)
            for row in reversed(changed)
        ],
        warnings=warnings,
    )
    return gated(comparison, "a larger --runs")
