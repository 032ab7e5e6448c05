"""How a search by the optimize design went, and what it picked."""

import pandas as pd

from harness.benchmark.needs_text import NEEDS_TITLE
from harness.designs.search.result import Search
from harness.reporting import drawing
from harness.reporting.content import Answer, Block, Chart, Column, Points, Section, Table, filled
from harness.reporting.sections.best import pasteable
from harness.reporting.styled import StyledStudy
from harness.reporting.wording import (
    counts,
    labels,
    level_columns,
    machine_column,
    numbers,
    sentence,
    settings,
)
from harness.text import counted, percent

_QUESTION = "search", "The search"


def section(study: StyledStudy) -> Section | None:
    searches = [
        study.results.searches[name]
        for name in study.lab.everyone
        if name in study.results.searches
    ]
    if not searches:
        return None
    machine = study.picks[0].machine if study.picks else None
    lead = min(searches, key=lambda each: (each.levels is None, each.machine != machine))
    found = lead.summary.partition(f"\n  {NEEDS_TITLE}")[0]
    lines = [sentence(line.strip()) for line in found.splitlines()]
    title = f"What it found{study.on(lead.machine)}"
    blocks: list[Block] = [*_chart(study, searches), Points(title, lines)]
    blocks += pasteable(study, lead.levels) if lead.levels else []
    if len(searches) > 1:
        blocks.append(_table(study, searches))
    return Section(blocks, _answer(study, lead))


def _answer(study: StyledStudy, search: Search) -> Answer:
    unit, on = study.unit_of(search.metric), study.on(search.machine)
    effort = (
        f"{counted(search.configurations, 'configuration')} in {counted(search.trials, 'trial')}"
    )
    facts = {
        name: getattr(search, name)
        for name in (
            "machine",
            "is_confirmed",
            "levels",
            "value",
            "ratio",
            "configurations",
            "trials",
        )
    }
    if search.value is None:
        return Answer(*_QUESTION, f"Nothing has worked{on}", f"It tried {effort}.", facts)
    if not search.is_confirmed:
        detail = f"The best so far is {unit.amount(search.value)}, after {effort}."
        run = study.running()
        caution = f"The best of many trials is partly luck. `{run}` goes on, and confirms it."
        return Answer(*_QUESTION, f"Not finished{on}", detail, facts, caution=caution)
    detail = f"It tried {effort}. Its pick gives {unit.amount(search.value)}"
    detail += (
        f", and the baseline {unit.amount(search.baseline.value)}." if search.baseline else "."
    )
    ratio, low, high = search.ratio, search.ratio_low, search.ratio_high
    if ratio is None or low is None or high is None:
        headline = unit.amount(search.value)
    elif low <= 1 <= high:
        headline = "No clear gain over the baseline"
    elif ratio >= 2:
        headline = f"{ratio:,.1f} times the baseline's {unit.noun}"
    else:
        side = "more" if ratio > 1 else "less"
        headline = f"{percent(abs(ratio - 1))} {side} {unit.noun} than the baseline"
    if needed := {each.option: each.level for each in search.needs if each.verdict == "needed"}:
        detail += f" The pick needs {' '.join(settings(needed, list(needed)))}."
    return Answer(*_QUESTION, headline + on, detail, facts)


def _chart(study: StyledStudy, searches: list[Search]) -> list[Chart]:
    points = [
        {
            "machine": each.machine,
            "trials": at.trials,
            "configurations": at.configurations,
            each.metric: at.best,
        }
        for each in searches
        for at in each.progress
    ]
    if not points:
        return []
    data, metric = pd.DataFrame(points), searches[0].metric
    unit = study.unit_of(metric)
    figure, axes = drawing.canvas("Trials", unit.label(f"Best {labels([unit.noun], 16)[0]} so far"))
    looks = study.looks_among(data["machine"])
    for search in searches:
        own, look = data[data["machine"] == search.machine], study.look(search.machine)
        keys = {
            "linestyle": "-",
            "drawstyle": "steps-post",
            "zorder": 2 + (search.machine in looks),
        }
        drawing.points(axes, own["trials"], own[metric] / unit.size, look, ms=3, **keys)
        if search.is_confirmed and search.value is not None:
            ring = {"mfc": "white", "mec": look.colour, "mew": 1.2, "ms": 7, "zorder": 4}
            drawing.points(axes, [search.trials], [search.value / unit.size], look, **ring)
    drawing.scale(axes, "y", data[metric], above=6)
    axes.set_xlim(left=0)
    axes.locator_params("x", integer=True)
    if len(searches) > 1 and looks:
        drawing.machine_legend(axes, looks)
    caption = "The best configuration found by each trial. The best of many is partly luck."
    if any(each.is_confirmed for each in searches):
        caption += (
            " The hollow point is the pick, with all its repeats, which is the figure to quote."
        )
    return [Chart("search", "The best so far", caption, figure, data)]


def _table(study: StyledStudy, searches: list[Search]) -> Table:
    unit = study.unit_of(searches[0].metric)
    rows = pd.DataFrame(map(vars, searches)).astype(
        dict.fromkeys(("value", "low", "high", "ratio"), float)
    )
    picks = pd.DataFrame([each.levels or {} for each in searches], columns=study.choices)
    columns = [
        machine_column(rows["machine"]),
        Column(
            "State", ["confirmed" if each.is_confirmed else "not confirmed" for each in searches]
        ),
        unit.column("", rows["value"]),
        *(Column(end.capitalize(), unit.cells(rows[end]), "number") for end in ("low", "high")),
        numbers("Over the baseline", rows["ratio"]),
        counts("Configurations", rows["configurations"]),
        counts("Trials", rows["trials"]),
        *level_columns(picks.fillna("-"), study.varied_choices),
    ]
    return Table("The pick on each machine", filled(columns), "Low and high bound a 90% interval.")
