"""The answer of `time`: each command's times, and its change against the first."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harness.analysis.compare.findings import doubts, measured_rows
from harness.analysis.compare.records import Cause, Comparison
from harness.analysis.compare.wording import strength
from harness.store.repeats import Repeat
from models.compare.estimates import Estimate, Standard, with_common_base
from models.compare.judgement import finding, judge
from models.compare.pairs import Sides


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


def times_of(command: str, trials: Sequence[Repeat]) -> CommandTimes:
    times = np.array([trial.time_s for trial in trials], dtype=float)
    usage = np.array([(trial.user_s, trial.system_s) for trial in trials], dtype=float)
    user_s, system_s = (None if math.isnan(mean) else mean for mean in usage.mean(axis=0).tolist())
    return CommandTimes(
        command=command,
        runs=len(times),
        mean_s=float(times.mean()),
        deviation_s=float(times.std(ddof=1)) if len(times) > 1 else None,
        median_s=float(np.median(times)),
        min_s=float(times.min()),
        max_s=float(times.max()),
        user_s=user_s,
        system_s=system_s,
        max_rss_bytes=max(trial.max_rss_bytes or 0 for trial in trials) or None,
    )


def against_first(
    trials: dict[str, list[Repeat]], machine: str, threshold: float, risk: float
) -> Comparison:
    """`trials` has the successful ones of two or more commands."""
    (first, *others), standard = trials, Standard(threshold)
    share = risk / (len(others) + 1) if others[1:] else risk
    rows, warnings, estimates = [], [], list[Estimate]()
    for command in others:
        both = [*trials[first], *trials[command]]
        sides = Sides(
            pair=np.zeros(len(both), dtype=np.intp),
            is_new=np.arange(len(both)) >= len(trials[first]),
            run=np.array([trial.run for trial in both]),
            value=np.array([trial.time_s for trial in both], dtype=float),
            is_bound=np.zeros(len(both), dtype=bool),
            is_disturbed=np.array([bool(trial.disturbance) for trial in both]),
        )
        judgement = judge(sides, np.zeros((1, 1), dtype=np.intp), standard, share, causes=False)
        rows += measured_rows(judgement, [{"command": command, "machine": machine}])
        warnings += [f"{command}: {text}" if others[1:] else text for text in doubts(judgement)]
        estimates.append(judgement.evidence.pooled(np.ones(1, dtype=bool)))
    changed = sorted((r for r in rows if r.verdict in ("worse", "better")), key=strength)
    return Comparison(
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
