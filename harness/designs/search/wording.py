"""A search's result, with its summary in words."""

from collections.abc import Mapping
from dataclasses import replace

from harness.benchmark.metric import Metric
from harness.designs.search.evidence import SearchEvidence
from harness.designs.search.goal import Goal
from harness.designs.search.result import Measurement, Search, search_result
from harness.designs.search.state import SearchState, Stage
from harness.text import counted, percent, some

_DOING: dict[Stage, str] = {
    "race": "; measuring the leaders again",
    "trim": "; trying which settings matter",
    "confirm": "; confirming the pick",
}
_NOTABLE_LOSS = 0.02
_FEW_LEVELS = 10


def describe(machine: str, state: SearchState, evidence: SearchEvidence) -> Search:
    is_final = state.is_final(evidence, state.budget)
    search, goal = search_result(machine, state, evidence, is_final), evidence.goal
    summary = _summary(search, evidence) if is_final else _progress(search, state.stage, goal)
    return replace(search, summary=summary)


def _progress(search: Search, stage: Stage, goal: Goal) -> str:
    best = "" if search.value is None else f"best so far {_value(search, search.value)}, "
    budget = max(goal.allowance(search.budget), search.configurations)
    count = f"{search.configurations:,} of {counted(budget, 'configuration')}"
    return best + count + _DOING.get(stage, "")


def _summary(search: Search, evidence: SearchEvidence) -> str:
    """A line for each thing that a finished search has to say."""
    goal = evidence.goal
    counts = {"failed": search.failed, "cut short": search.cut_short}
    stopped = some(f"{count:,} {what}" for what, count in counts.items() if count)
    effort = counted(search.configurations, "configuration") + (f" ({stopped})" if stopped else "")
    effort += f" in {counted(search.trials, 'trial')}"
    more = (
        "; raise 'optimize' to go on" if search.budget <= search.configurations < goal.size else ""
    )
    if search.levels is None or search.value is None:
        wanted = f"met {' and '.join(search.where)}" if search.where else "worked every time"
        return f"tried {effort}, and none {wanted}{more}"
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
        f"measured afresh: {_figure(search, own)} in {counted(own.repeats, 'repeat')}{over}",
        *([_gain(search, goal), *_matter(search, changed)] if changed else []),
        *_untried(evidence),
    ]
    return "\n  ".join(lines)


def _untried(evidence: SearchEvidence) -> list[str]:
    """Such as a level that was added when the budget was spent. A long range always has some."""
    goal, names = evidence.goal, []
    for (name, levels), seen in zip(
        goal.options.items(), zip(*evidence.tried, strict=True), strict=True
    ):
        if len(levels) <= _FEW_LEVELS:
            names += [f"{name}={level}" for level in levels if level not in seen]
    has_more = len(evidence.tried) < goal.size and not goal.objective.where
    return [f"never tried: {some(names)}"] if names and has_more else []


def _varied(goal: Goal) -> list[str]:
    return [name for name, levels in goal.counted.items() if levels[1:]]


def _gain(search: Search, goal: Goal) -> str:
    levels = goal.named(goal.baseline)
    moved = {name: level for name, level in levels.items() if level != goal.options[name][0]}
    name = f"baseline (the first level of every option{f', but {_levels(moved)}' if moved else ''})"
    if not search.baseline:
        return f"{name}: it fails, so there is no gain to state"
    text = f"{name}: {_value(search, search.baseline.value)}"
    ratio, low, high = search.ratio, search.ratio_low, search.ratio_high
    if ratio is None or low is None or high is None:
        return text
    if low <= 1 <= high:
        return f"{text}; the pick may be no better"
    near, far = sorted((abs(low - 1), abs(high - 1)))
    spread = f" ({percent(near)} to {percent(far)})" if percent(near) != percent(far) else ""
    return f"{text}; the pick's is {_change(ratio)}{spread}"


def _matter(search: Search, changed: Mapping[str, str]) -> list[str]:
    matter, short = search.matter or {}, search.essential
    if not short or search.value is None:
        return []
    if not matter:
        return ["no setting matters: during the search, the baseline was about as good"]
    doubtful = {name: matter[name] for name in search.unproven}
    shown = _levels({name: level for name, level in matter.items() if name not in doubtful})
    text = some(
        filter(None, [shown, f"perhaps {_levels(doubtful)}" if doubtful else ""]), comma=", and "
    )
    text = f"what matters: {text}"
    if len(matter) == len(changed):
        return [text]
    text += f"\n  with the other settings dropped: {_figure(search, short)}"
    worse = (short.value - search.value) * (-1 if search.maximize else 1)
    if search.value > 0 and worse > _NOTABLE_LOSS * search.value:
        text += f", which is {_change(short.value / search.value)} than the pick's"
    return [text]


def _change(ratio: float) -> str:
    return f"{percent(abs(ratio - 1))} {'higher' if ratio > 1 else 'lower'}"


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
