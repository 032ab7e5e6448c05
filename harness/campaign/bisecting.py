"""`harness bisect`: measures the commits that the search asks for, until it concludes."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from harness.analysis.compare.limits import with_limit
from harness.analysis.compare.places import factors_of, levels_at, places_to_screen, readings_of
from harness.analysis.compare.question import (
    CompareRequest,
    Contrast,
    known_levels,
    levels_named,
    limits_of,
    standard_of,
)
from harness.analysis.compare.records import Change, Why
from harness.analysis.compare.why import Subject, direction_of
from harness.analysis.compare.wording import where
from harness.analysis.question import GivenLevels
from harness.analysis.results import Results, warned_trials
from harness.campaign.events import Observer, OnEvent
from harness.campaign.explaining import WhyRequest, explain
from harness.campaign.noise import disturbances
from harness.campaign.stepwise import Stepwise
from harness.config.commit_range import CommitRange, read_range
from harness.config.locate import Data
from harness.errors import InputError, MachineError
from harness.text import brief, some
from models.history.bisection import Conclusion, next_step
from models.history.ends import Probe
from models.history.locating import FOUND


@dataclass(frozen=True)
class Bisection:
    """docs/compare.md defines the fields, which are the JSON's keys."""

    commit: str | None
    ratio: float | None
    low: float | None
    high: float | None
    trials: int
    new_trials: int
    outcome: str
    verdict: str | None
    metric: str
    machine: str | None
    levels: dict[str, str]
    ends: Change | None
    share: float | None
    suspects: dict[str, str]
    """The subject of each, by its hash."""
    skipped: list[str]
    warnings: list[str] = field(default_factory=list)
    why: Why | None = None
    breaks: str | None = None

    def __repr__(self) -> str:
        size = Change(self.ratio, self.low, self.high, self.verdict or "unclear", 0)
        title = f"{self.outcome}: {self.metric} {where(self.levels, self.machine)} is {size!r}"
        return brief(title, map(" ".join, self.suspects.items()), self.warnings)


def bisect(
    data: Data,
    span: str,
    benchmark: str | None = None,
    *,
    metric: str | None = None,
    maximize: bool | None = None,
    threshold: float | str = 0.02,
    settings: GivenLevels = None,
    machines: list[str] | None = None,
    on_event: OnEvent = None,
    why: bool = False,
    why_for: float | None = None,
    stacks: Path | str | None = None,
) -> Bisection:
    """The commit in `span`, such as "v1.0..HEAD", as `harness bisect` finds it."""
    asked = CompareRequest(None, None, metric, maximize, threshold, settings)
    explaining = WhyRequest.of(why, why_for, stacks)
    return answer(data, span, benchmark, asked, machines, Observer.of(on_event), explaining)


def answer(
    data: Data,
    span: str,
    benchmark: str | None,
    asked: CompareRequest,
    machines: list[str] | None,
    observer: Observer,
    why: WhyRequest | None = None,
) -> Bisection:
    lab = Stepwise(asked.question(data, benchmark), "bisect", observer)
    if not lab.benchmark.repository:
        fix = "add revisions: {repo: ., list: [HEAD]}"
        raise InputError(f"{lab.benchmark.name} names no git repository; {fix}")
    history, results = read_range(lab.benchmark.repository, span), lab.results()
    chosen = [machine.name for machine in lab.inventory.select(machines).machines]
    while True:
        contrast = _contrast(results, asked, [name for name in chosen if name in lab.machines], lab)
        screened = places_to_screen(results, contrast, lab.inventory.seed)
        places, readings, trials = readings_of(
            results, contrast, screened, history.commits, history.good
        )
        factors, breaks = factors_of(places), None
        step = next_step(readings, factors, history, contrast.standard)
        if isinstance(step, Conclusion) and not (step.ends and step.ends.verdict == "worse"):
            for limit in limits_of(results):
                limited = with_limit(results, trials, readings, history.good, history.bad, limit)
                if limited.is_timeout.any():
                    readings, breaks = limited, str(limit)
                    step = next_step(readings, factors, history, contrast.standard)
                    break
        if isinstance(step, Conclusion):
            break
        observer.tell(_progress(step, places, history))
        if not lab.probe(step, places, history.commits):
            raise MachineError("; ".join(lab.problems) or "the machines measured nothing")
        results = lab.results()

    levels = {} if step.place is None else levels_at(places, step.place)
    own = readings.with_timeouts(history.good, history.bad, contrast.standard.maximize)
    own = own.only(own.place == step.place)
    used = trials[(readings.place == step.place) & (trials["status"] == "ok").to_numpy()]
    skipped = np.setdiff1d(own.commit, own.commit[~np.isnan(own.value)])
    suspects, shown = [history.commits[each] for each in step.suspects], step.step or step.ends
    subject = None
    if shown and shown.verdict in ("worse", "better"):
        pair = step.between if step.step else (history.good, history.bad)
        base, new = (levels | {"revision": history.commits[each]} for each in pair)
        subject = Subject(base, new, direction_of(contrast.metric, shown[0]))
    return Bisection(
        suspects[0] if step.outcome == FOUND else None,
        *(shown[:3] if shown else (None, None, None)),
        trials=int(trials["revision"].isin(history.commits).sum()),
        new_trials=lab.spent,
        outcome=step.outcome,
        verdict=shown.verdict if shown else None,
        metric=contrast.metric,
        machine=levels.pop("machine", None),
        levels=levels,
        ends=Change(*step.ends) if step.ends else None,
        share=step.share,
        suspects={each: history.subjects[each] for each in suspects},
        skipped=[history.commits[each] for each in skipped],
        warnings=[*lab.problems, *warned_trials(used), *disturbances(used)],
        why=explain(data, lab.benchmark.name, subject, why, observer) if why else None,
        breaks=breaks if own.is_timeout.any() else None,
    )


def _contrast(
    results: Results, asked: CompareRequest, machines: list[str], lab: Stepwise
) -> Contrast:
    if not machines:
        raise MachineError("; ".join(lab.problems))
    known = known_levels(results) | {"machine": machines}
    newest = {"revision": known.pop("revision")[-1]}
    within = known | levels_named("--set", asked.settings, known, results)
    return Contrast(newest, newest, *standard_of(results, asked), within)


def _progress(step: Probe, places: pd.DataFrame, history: CommitRange) -> str:
    used, commits = ({key[part] for key in step} for part in (0, 1))
    inner = sorted(commits - {history.good, history.bad})
    what = some([history.commits[each][:10] for each in inner], prose=True) or "both ends"
    if len(used) > 1:
        return f"measuring {what} in {len(used):,} configurations"
    levels = levels_at(places, min(used))
    machine, verb = levels.pop("machine"), "measuring" if len(commits) > 1 else "trying"
    return f"{verb} {what} {where(levels, machine)}"
