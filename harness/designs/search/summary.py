"""A search's result, with its summary in words."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from harness.benchmark.metric import Metric
from harness.benchmark.needs_text import NEEDS_TITLE, change, limit_line, needs_lines
from harness.designs.search.goal import Goal
from harness.designs.search.result import Measurement, Search, SearchPoint
from harness.designs.search.state import SearchState, Stage
from harness.designs.search.tried import TriedChoice, TriedChoices
from harness.text import counted, some
from models.compare.leader import head_to_head
from models.compare.needs import needs

_DOING: dict[Stage, str] = {
    "race": "; measuring the leaders again",
    "trim": "; trying which settings matter",
    "confirm": "; confirming the pick",
}
_FEW_LEVELS = 10


def describe(machine: str, state: SearchState, tried: TriedChoices) -> Search:
    goal, objective, trials = tried.goal, tried.goal.objective, tried.trials
    is_own = np.isin(trials.cell, list(tried.choice_of))
    failed, cut_short = (
        {tried.choice_of[cell] for cell in trials.cell[is_own & is_so].tolist()}
        for is_so in (~trials.is_ok & ~trials.is_cut_short, trials.is_cut_short)
    )
    search = Search(
        machine=machine,
        metric=objective.metric,
        maximize=objective.maximize,
        where=list(objective.where),
        budget=state.budget,
        configurations=len(tried),
        trials=int(is_own.sum()),
        failed=len(failed),
        cut_short=len(cut_short),
        progress=_points(tried, trials.cell[is_own].tolist()),
    )
    is_final = state.is_final(tried, state.budget)
    for pick in tried.leaders(goal.recalled(state.pick))[:1]:
        search = replace(search, **vars(_measurement(tried, pick)), limits=tried.bindings(pick))
        if is_final:
            search = _with_needs(_with_gain(search, tried, pick), state, tried, pick)
    nearest = min(tried.values(), key=lambda each: (each.breach, each.loss), default=None)
    if nearest and 0 < nearest.breach < math.inf:
        miss = _measurement(tried, nearest)
        search = replace(search, nearest_miss=miss, limits=tried.bindings(nearest))
    summary = _summary(search, tried) if is_final else _so_far(search, state.stage, goal)
    return replace(search, is_confirmed=is_final and search.levels is not None, summary=summary)


def _measurement(tried: TriedChoices, one: TriedChoice) -> Measurement:
    value, *ends = (float(each[0]) for each in tried.evidence.overall(tried.cells([one])))
    low, high = (None if math.isnan(end) else end for end in ends)
    return Measurement(tried.goal.named(one.choice), value, low, high, one.repeats)


def _points(tried: TriedChoices, cells: list[int]) -> list[SearchPoint]:
    points: list[SearchPoint] = []
    seen, least = set(), math.inf
    for count, cell in enumerate(cells, 1):
        seen.add(choice := tried.choice_of[cell])
        if (each := tried[choice]).is_eligible and each.loss < least:
            least = each.loss
            points.append(SearchPoint(len(seen), count, _measurement(tried, each).value))
    if points and points[-1].trials < len(cells):
        points.append(SearchPoint(len(seen), len(cells), points[-1].best))
    return points


def _with_gain(search: Search, tried: TriedChoices, pick: TriedChoice) -> Search:
    """The rounds that measure both come after the choice, so the pick's luck is not in its gain."""
    base = tried.get(tried.goal.baseline)
    if not base or not base.repeats:
        return search
    search = replace(search, baseline=_measurement(tried, base))
    if not tried.evidence.is_positive:
        return search
    if base is pick:
        return replace(search, ratio=1.0, ratio_low=1.0, ratio_high=1.0)
    old, new = tried.cells([base, pick])
    found = head_to_head(tried.evidence, old, new, search.maximize)
    return replace(search, ratio=found.ratio, ratio_low=found.low, ratio_high=found.high)


def _with_needs(
    search: Search, state: SearchState, tried: TriedChoices, pick: TriedChoice
) -> Search:
    goal, every = tried.goal, list(tried.values())
    columns = zip(goal.options.items(), zip(*tried, strict=True), strict=True)
    levels = {name: column for (name, offered), column in columns if offered[1:]}
    is_within = np.array([each.is_within for each in every])
    cells, at = tried.cells(every), every.index(pick)
    reached = tried.trials.reached(search.metric)
    found = needs(tried.evidence, levels, cells, at, search.maximize, is_within, reached)
    needed = {each.option for each in found if each.verdict == "needed"}

    short = tried.get(goal.recalled(state.essential) or pick.choice, pick)
    is_gain = not (search.ratio_low or 1) <= 1 <= (search.ratio_high or 1)
    is_refuted = (short.choice == goal.baseline and is_gain) or any(
        goal.named(short.choice)[name] != goal.named(pick.choice)[name] for name in needed
    )
    if is_refuted or not short.is_eligible or search.levels != state.pick:
        short = pick
    essential, first = _measurement(tried, short), goal.named(goal.baseline)
    matter = {name: level for name, level in essential.levels.items() if level != first[name]}
    unproven = [name for name in matter if name not in needed]
    return replace(search, needs=found, essential=essential, matter=matter, unproven=unproven)


def _so_far(search: Search, stage: Stage, goal: Goal) -> str:
    best = "" if search.value is None else f"best so far {_value(search, search.value)}, "
    budget = max(goal.allowance(search.budget), search.configurations)
    count = f"{search.configurations:,} of {counted(budget, 'configuration')}"
    return best + count + _DOING.get(stage, "")


def _summary(search: Search, tried: TriedChoices) -> str:
    """A line for each thing that a finished search has to say."""
    goal = tried.goal
    counts = {"failed": search.failed, "cut short": search.cut_short}
    stopped = some(f"{count:,} {what}" for what, count in counts.items() if count)
    effort = counted(search.configurations, "configuration") + (f" ({stopped})" if stopped else "")
    effort += f" in {counted(search.trials, 'trial')}"
    more = (
        "; raise 'optimize' to go on" if search.budget <= search.configurations < goal.size else ""
    )
    if search.levels is None or search.value is None:
        wanted = f"met {' and '.join(search.where)}" if search.where else "worked every time"
        lines = [f"tried {effort}, and none {wanted}{more}"]
        if miss := search.nearest_miss:
            lines.append(f"nearest miss: {_levels(miss.levels)}, with {_figure(search, miss)}")
        return "\n  ".join([*lines, *map(limit_line, search.limits)])
    first = goal.named(goal.baseline)
    changed = {name: level for name, level in search.levels.items() if level != first[name]}
    rest = " (the rest as in the baseline)" if len(changed) < len(first) else ""
    own = Measurement(search.levels, search.value, search.low, search.high, search.repeats)
    over = (
        f", over {len(goal.cases)} cases of {some(_varied(goal), prose=True)}"
        if goal.cases[1:]
        else ""
    )
    lines = [
        f"tried {effort}{more}",
        f"pick: {_levels(changed)}{rest}" if changed else "pick: the baseline; nothing beat it",
        f"measured: {_figure(search, own)} in {counted(own.repeats, 'repeat')}{over}",
        *map(limit_line, search.limits),
        *([_gain(search, tried), *_short_form(search, changed)] if changed else []),
        *_untried(tried),
        f"{NEEDS_TITLE}:",
        *(f"  {line}" for line in needs_lines(search.needs)),
    ]
    return "\n  ".join(lines)


def _untried(tried: TriedChoices) -> list[str]:
    """Such as a level that was added when the budget was spent. A long range always has some."""
    goal, names = tried.goal, []
    for (name, levels), seen in zip(goal.options.items(), zip(*tried, strict=True), strict=True):
        if len(levels) <= _FEW_LEVELS:
            names += [f"{name}={level}" for level in levels if level not in seen]
    has_more = len(tried) < goal.size and not goal.objective.where
    return [f"never tried: {some(names)}"] if names and has_more else []


def _varied(goal: Goal) -> list[str]:
    return [name for name, levels in goal.counted.items() if levels[1:]]


def _gain(search: Search, tried: TriedChoices) -> str:
    goal = tried.goal
    levels = goal.named(goal.baseline)
    moved = {name: level for name, level in levels.items() if level != goal.options[name][0]}
    name = f"baseline (the first level of every option{f', but {_levels(moved)}' if moved else ''})"
    if not search.baseline:
        return f"{name}: it fails, so there is no gain to state"
    text = f"{name}: {_value(search, search.baseline.value)}"
    text += "" if tried[goal.baseline].is_within else ", which breaks a limit"
    ratio, low, high = search.ratio, search.ratio_low, search.ratio_high
    if ratio is None or low is None or high is None:
        return text
    if low <= 1 <= high:
        return f"{text}; the pick may be no better"
    return f"{text}; side by side, the pick's is {change(ratio, low, high)}"


def _short_form(search: Search, changed: Mapping[str, str]) -> list[str]:
    if not search.essential or not search.matter or len(search.matter) == len(changed):
        return []
    return [f"with only {_levels(search.matter)}: {_figure(search, search.essential)}"]


def _figure(search: Search, measured: Measurement) -> str:
    text = _value(search, measured.value)
    if measured.low is None or measured.high is None or measured.low == measured.high:
        return text
    low, high = (Metric.named(search.metric).text(end) for end in (measured.low, measured.high))
    return f"{text} ({low} to {high})"


def _value(search: Search, value: float) -> str:
    name = "" if search.metric == "time_s" else f"{search.metric} "
    return name + Metric.named(search.metric).text(value)


def _levels(levels: Mapping[str, str]) -> str:
    return " ".join(f"{name}={level}" for name, level in levels.items())
