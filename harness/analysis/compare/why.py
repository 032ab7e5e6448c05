"""The answer of `--why`: which row to run again, and what its runs say."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from agent.records import StudiedSide, StudyLine
from harness.analysis.compare.records import Comparison, Why
from harness.analysis.compare.wording import strength
from harness.text import counted, percent, some
from models.why.functions import FunctionChange, changed_functions
from models.why.resources import Usage

_UNNAMED = re.compile(r"\[.*\]")
_MUCH_UNNAMED, _MUCH_QUEUED = 0.25, 0.1
_ENOUGH_ROUNDS = 5
_PROBLEMS = {
    "failed": "A run on {machine} failed: {detail}",
    "no_perf": "To see functions, install perf on {machine} (Debian's linux-perf), "
    "or give the benchmark a `profile`.",
    "perf_forbidden": "perf is forbidden on {machine}, where kernel.perf_event_paranoid is "
    "{detail}. To see functions, have it set to 2 or less, allow perf_event_open in a container, "
    "or give the benchmark a `profile`.",
    "perf_failed": "There are no functions, because perf failed on {machine}: {detail}",
    "no_stacks": "There are no functions, because `profile` printed no folded stacks on {machine}. "
    "{detail}",
}


@dataclass(frozen=True)
class Subject:
    """The two sides to run again. Each has all its levels, and its `machine`."""

    base: dict[str, str]
    new: dict[str, str]
    direction: int = 0
    """1 if `new` is known to take longer, -1 if less long, and 0 if another metric changed."""
    measured_s: float = 0.0
    """How long the first few of the trials took that showed the change."""
    problem: str = ""
    """Why running it again would show nothing."""

    def answer(self, note: str) -> Why:
        """One that has found nothing."""
        levels = {k: v for k, v in self.new.items() if k != "machine" and self.base[k] == v}
        return Why(self.new["machine"], levels, note, [], [], self.base, self.new)


def direction_of(metric: str, ratio: float | None) -> int:
    return (1 if ratio > 1 else -1) if metric == "time_s" and ratio else 0


def most_changed(comparison: Comparison) -> Subject | None:
    """A row that is worse comes before one that is better. None if nothing changed."""
    rows = comparison.measured
    for verdict in ("worse", "better"):
        chosen = [row for row in rows if row.verdict == verdict]
        wholes = [each for each in (comparison, *comparison.causes) if each.verdict == verdict]
        if not chosen and wholes:
            # Rows that are unclear alone have changed together.
            is_up = (verdict == "worse") != comparison.maximize
            chosen = [row for row in rows if row.ratio and (row.ratio > 1) == is_up]
        if chosen:
            row = max(
                chosen, key=lambda row: (None not in (row.base_mean, row.new_mean), strength(row))
            )
            means = row.base_mean or 0, row.new_mean or 0
            measured_s = sum(means) * min(row.base_trials, row.new_trials, _ENOUGH_ROUNDS)
            fails = "One side fails, so there is nothing to profile."
            return Subject(
                row.key | comparison.base,
                row.key | comparison.new,
                direction_of(comparison.metric, row.ratio),
                measured_s if comparison.metric == "time_s" else 0.0,
                fails if None in (row.base_mean, row.new_mean) else "",
            )
    return None


def sides_of(subject: Subject, lines: Mapping[str, StudyLine]) -> list[StudiedSide]:
    """`lines` has each machine's."""
    return [
        next(each for each in lines[side["machine"]].sides if each.levels.items() <= side.items())
        for side in (subject.base, subject.new)
    ]


def explained(subject: Subject, lines: Mapping[str, StudyLine]) -> Why:
    base, new = sides_of(subject, lines)
    notes = [
        _PROBLEMS[line.problem].format(machine=machine, detail=line.detail).strip()
        for machine, line in lines.items()
        if line.problem
    ]
    if not (rounds := min(len(base.runs), len(new.runs))):
        return subject.answer(" ".join(notes))
    is_interleaved = len(lines) == 1
    usage, found = Usage(base.runs, new.runs, is_interleaved), list[FunctionChange]()
    if base.profiles and new.profiles:
        periods = [lines[side["machine"]].period_s for side in (subject.base, subject.new)]
        sample_s = max(filter(None, periods), default=0) or _sample_s(base, new, usage)
        profiles = [
            [{name: n * (period or sample_s) / sample_s for name, n in run.items()} for run in runs]
            for runs, period in zip((base.profiles, new.profiles), periods, strict=True)
        ]
        stacks = [*base.stacks, *new.stacks]
        found = changed_functions(
            profiles[0], profiles[1], sample_s, stacks, is_interleaved, subject.direction
        )
        notes += _unnamed(found, [*base.profiles, *new.profiles])
    resources = usage.changes(sum(each.new_s - each.base_s for each in found))
    if not resources and not found:
        notes.append(
            f"Nothing changed clearly in {counted(rounds, 'run')} of each side; "
            "a larger --why-for adds more."
        )
    sides = zip((subject.base, subject.new), usage.queued_share.tolist(), strict=True)
    for machine, share in {side["machine"]: share for side, share in sides}.items():
        if share > _MUCH_QUEUED:
            notes.append(
                f"On {machine}, the runs spent {percent(share)} of their time in the queue "
                "for a CPU, which is left out."
            )
    empty = subject.answer(" ".join(notes))
    functions = [each for each in found if not _UNNAMED.fullmatch(each.name)]
    return replace(empty, resources=resources, functions=functions, runs=rounds)


def _sample_s(base: StudiedSide, new: StudiedSide, usage: Usage) -> float:
    """Folded stacks name no unit. Their counts follow the CPU time, or else the whole time."""
    counts = [
        max(sum(sum(run.values()) for run in side.profiles) / len(side.profiles), 1)
        for side in (base, new)
    ]

    def misfit(times: Sequence[float]) -> float:
        return abs(math.log((times[1] + 1e-9) / (times[0] + 1e-9) * counts[0] / counts[1]))

    cpu_s, time_s = [base.profiled_s, new.profiled_s], usage.time_s.mean(axis=1).tolist()
    is_whole = misfit(time_s) < misfit(cpu_s) / 2 or not sum(cpu_s)
    return float(sum(time_s if is_whole else cpu_s) / sum(counts))


def _unnamed(found: Sequence[FunctionChange], profiles: Sequence[Mapping[str, int]]) -> list[str]:
    """What to say of code without symbols, which is named after its file."""
    totals = Counter[str]()
    for profile in profiles:
        totals.update(profile)
    changed = [each.name for each in found if _UNNAMED.fullmatch(each.name)]
    large = [name for name, count in totals.items() if count > _MUCH_UNNAMED * totals.total()]
    files = [n[1:-1] for n in changed or large if _UNNAMED.fullmatch(n) and n != "[unknown]"]
    if not files:
        return []
    what = "The time changed" if changed else "Much of the time is"
    return [
        f"{what} in code without symbols, in {some(files, prose=True)}. To see its functions, "
        "build it without stripping, or install its debug symbols. "
        "An interpreter needs a `profile`."
    ]
