"""`harness.history`, and its `--measure`: the revisions and rows that show where changes lie."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from harness.analysis.compare.places import planned_places
from harness.analysis.compare.question import CompareRequest
from harness.analysis.compare.remedies import inventory_of, remedies_for
from harness.analysis.compare.why import Subject, direction_of
from harness.analysis.history.course import Course
from harness.analysis.history.gate import gated
from harness.analysis.history.records import History, Revision
from harness.analysis.history.wording import strength
from harness.analysis.question import GivenLevels, ask
from harness.analysis.results import Results, short, warned_trials
from harness.campaign.events import Observer, OnEvent
from harness.campaign.explaining import WhyRequest, explain
from harness.campaign.noise import disturbances
from harness.campaign.stepwise import Stepwise
from harness.config.benchmark import Benchmark
from harness.config.inventory import read_inventory
from harness.config.locate import Data, is_inventory, label
from harness.config.revisions import commit_of, descendants
from harness.errors import InputError, NotMeasuredError
from harness.text import closest, counted
from models.history.probes import Allowance, is_finished, next_probe, resumed

_FEWEST_TRIALS, _TRIALS_A_ROW = 300, 30


def history(
    data: Data,
    benchmark: str | None = None,
    *,
    metric: str | None = None,
    maximize: bool | None = None,
    threshold: float | str = 0.02,
    settings: GivenLevels = None,
    since: str | None = None,
    measure: bool = False,
    budget: int | None = None,
    fail_if_worse: bool = False,
    allow_missing: bool = False,
    on_event: OnEvent = None,
    why: bool = False,
    why_for: float | None = None,
    stacks: Path | str | None = None,
) -> History:
    """The changes over all revisions, as `harness history` finds them.

    The arguments are those of `compare`. `since` leaves out what that revision already has.
    """
    asked = CompareRequest(
        None, None, metric, maximize, threshold, settings, fail_if_worse, allow_missing
    )
    observer, explaining = Observer.of(on_event), WhyRequest.of(why, why_for, stacks)
    since = None if since is None else str(since)
    return answer(data, benchmark, asked, since, measure, budget, observer, explaining)[0]


def answer(
    data: Data,
    benchmark: str | None,
    asked: CompareRequest,
    since: str | None,
    measure: bool,
    budget: int | None,
    observer: Observer,
    why: WhyRequest | None = None,
) -> tuple[History, int]:
    """The history, and the exit status of measuring for it."""
    asked.check_budget(measure, budget)
    spent = status = 0
    if measure:
        lab = Stepwise(asked.question(data, benchmark), "--measure", observer)
        course, warnings, gaps = _measured(lab, asked, since, budget, observer)
        spent, status = lab.spent, lab.exit_status
    else:
        topic = ask(asked.question(data, benchmark), by_plan=True)
        plan, planned, gaps = _as_planned(data, topic.results)
        machines = [] if planned is None else list(planned["machine"].unique())
        course = Course(topic.results, asked, planned, machines, partial(_position, since, plan))
        warnings = topic.warnings
    found = course.history()
    fix = remedies_for(data, course.results, asked, command_name="history", since=since).measure
    if fix and not measure and course.timeline and not _is_searched(course):
        gaps.append(f"the search is not finished; {fix} goes on with it")
    if not asked.is_gate and (not course.timeline or len(course.timeline.revisions) < 2):
        problem = f"{found.benchmark} does not have {found.metric} in two revisions"
        remedy = f"{fix} measures them" if fix else "import more of them"
        raise NotMeasuredError("\n".join([f"{problem}; {remedy}", *warnings]))
    warnings += [*warned_trials(course.trials), *disturbances(course.trials)]
    found = replace(found, new_trials=spent, warnings=warnings)
    if why:
        found = replace(found, why=explain(data, found.benchmark, _largest(found), why, observer))
    return gated(found, course, fix, asked, gaps), status


def _is_searched(course: Course, allowance: Allowance | None = None) -> bool:
    """Whether the search would look at no further commit, by default with the least of budgets."""
    line, timeline = range(course.since, len(course.revisions)), course.timeline
    # Without a single repeat, nothing tells a change between a few commits from noise.
    if not timeline or (timeline.ok.max() < 2 and (allowance or set(line) - {*timeline.revisions})):
        return False
    allowance = allowance or Allowance(line, 1, 1, np.zeros(0, dtype=np.intp))
    return is_finished(course.readings, timeline, course.factors, allowance)


def _largest(found: History) -> Subject | None:
    """The clearest row of the largest change. Those that are worse and still hold come first."""
    if not (changes := found.regressions or found.changes):
        return None
    change = max(changes, key=lambda each: strength(each) if each.ratio else -1)
    base, new = (change.clearest | {"revision": each} for each in (change.after, change.revision))
    problem = "" if change.ratio else "The change has no ratio, so there is nothing to profile."
    return Subject(base, new, direction_of(found.metric, change.ratio), problem=problem)


def _measured(
    lab: Stepwise, asked: CompareRequest, since: str | None, budget: int | None, observer: Observer
) -> tuple[Course, list[str], list[str]]:
    """With warnings, and with what keeps a gate from passing."""
    machines = list(lab.machines)
    planned = planned_places(lab.benchmark, machines)
    position = partial(_position, since, lab.benchmark)
    course = Course(lab.results(), asked, planned, machines, position)
    line = range(course.since, len(course.revisions))
    budget = budget or max(_TRIALS_A_ROW * len(course.places), _FEWEST_TRIALS)
    allowance = Allowance(line, budget, budget, np.arange(len(course.places)), asked.is_gate)
    allowance = resumed(course.readings, course.timeline, course.factors, allowance)
    while True:
        known = course.readings, course.timeline, course.factors
        rows = np.flatnonzero(course.places["machine"].isin(lab.machines))
        allowance = allowance._replace(left=budget - lab.spent, rows=rows)
        if not (probe := next_probe(*known, allowance)):
            break
        names = [each.name for each in course.revisions]
        revisions = counted(len({at for _, at in probe}), "revision")
        observer.tell(f"measuring {counted(sum(probe.values()), 'trial')} in {revisions}")
        goes_on = lab.probe(probe, course.places, names)
        course = Course(lab.results(), asked, planned, machines, position)
        if not goes_on:
            break
    lab.refuse_if_idle(course.results)
    if lab.problems or not next_probe(*known, allowance._replace(left=budget + 100)):
        return course, list(lab.problems), []
    spent = f"spent the budget of {counted(budget, 'trial')}; the same command goes on"
    changes = course.timeline.changes if course.timeline else []
    if _is_searched(course, allowance) and not any(each.is_rest_open for each in changes):
        return course, [spent], []
    return course, [spent], [f"the search is not finished, since it {spent}"]


def _as_planned(
    data: Data, results: Results
) -> tuple[Benchmark | None, pd.DataFrame | None, list[str]]:
    """The inventory's benchmark, its rows, and why the stored trials may not be its newest."""
    if results.is_imported or not results.definition or not (path := inventory_of(data)):
        return None, None, []
    try:
        inventory = read_inventory(path, only=[results.benchmark])
    except InputError as error:
        gap = f"the trials may be out of date, because of {error}"
        return None, None, [gap] if is_inventory(data) else []
    for each in inventory.benchmarks:
        if each.name != results.benchmark or not each.repository:
            continue
        now, then = each.definition, results.definition
        newest, stored = (f"revision {d.options.get('revision', [''])[-1]}" for d in (now, then))
        if now.files[newest] != then.files.get(stored):
            return each, None, [f"the newest revision has moved; give {label(path)} and --measure"]
        machines = [machine.name for machine in inventory.machines]
        is_same = now.options == then.options
        return each, planned_places(each, machines) if is_same else None, []
    return None, None, []


def _position(since: str | None, plan: Benchmark | None, revisions: list[Revision]) -> int:
    """A name of the history, the start of a hash, or whatever git takes for a commit."""
    names = [each.name for each in revisions]
    if since is None or since in names:
        return 0 if since is None else names.index(since)
    commits = [each.commit or each.name for each in revisions]
    wanted = commit_of(plan.repository, since) if plan and plan.repository else since
    found = [at for at, each in enumerate(commits) if len(wanted) > 3 and each.startswith(wanted)]
    if not found and plan and plan.repository:
        # A commit of a merged branch stands for the revision that brought it in.
        tips = [each.commit for each in revisions if each.commit][-1:]
        later = descendants(plan.repository, wanted, tips)
        found = [at for at, each in enumerate(commits) if each in later][:1]
    if len({commits[at] for at in found}) != 1:
        fix = closest(since, map(short, names[-8:]))
        raise InputError(f"--since {since}: not one of the history's revisions; {fix}")
    return found[0]
