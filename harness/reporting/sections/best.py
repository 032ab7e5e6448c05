"""The best configurations, and what the very best needs."""

from collections.abc import Mapping
from dataclasses import asdict, replace

import pandas as pd

from harness.analysis.commands import command_needs, pick_commands, preparations
from harness.analysis.pick_doubts import lacking_cases
from harness.analysis.pick_text import carrying_lines, limits_text
from harness.analysis.recommendation import rests_on
from harness.analysis.study.picks import LISTED, Picks, nearest_misses
from harness.benchmark.needs_text import NEEDS_TITLE, needs_lines
from harness.reporting.content import (
    Answer,
    Block,
    Column,
    Points,
    Section,
    Snippet,
    Table,
    Text,
    missing,
)
from harness.reporting.styled import StyledStudy
from harness.reporting.wording import (
    level,
    level_columns,
    machine_column,
    sentence,
    settings,
    shares,
)
from harness.text import counted, some


def section(study: StyledStudy) -> Section | None:
    if not study.choices:
        return None
    top, limits = study.picks, some(study.results.objective.where, 9, prose=True)
    if not top:
        if limits:
            return _nothing_within(study, limits)
        return Section([missing("Every configuration of the space has failed; mend that first.")])
    note = "The margin spans a 90% interval. A tied row is too close to the best to call."
    if not study.cells.has_repeats:
        note += " With no repeats, the noise is judged by the scatter about the model."
    if len(study.results.space) < study.results.space_size:
        note += " The space is too large to list, so a better configuration may exist."
    behind = "slower" if study.is_timed else "worse"
    verdicts = ["best", *("tied" if pick.tied else behind for pick in top[1:])]
    blocks: list[Block] = [Text(f"Only what meets {limits} is ranked.")] if limits else []
    carried = study.carry_over
    columns = [Column("Rank", verdicts, "key"), *_columns(study, top)]
    blocks.append(Table(f"The {study.best}{study.on(top[0].machine)}", columns, note))
    picks = study.advisor.machine_picks(**study.goal)
    if max(len(study.lab.ranking), len(picks)) > 1:
        blocks += map(Text, [" ".join(carrying_lines(carried, behind))] if carried else [])
        names = [pick.machine for pick in picks]
        columns = [machine_column(names), *_columns(study, picks)]
        lacking = [name for name in study.lab.everyone if name not in names]
        note = f"No configuration qualifies on {some(lacking, 12, prose=True)}." if lacking else ""
        blocks.append(Table(f"The {study.best} on each machine", columns, note))
    blocks += [
        Text(f"The values for {each.machine} rest on {each}.")
        for each in rests_on(study.advisor, picks, study.metric)[:LISTED]
    ]
    blocks += [
        Text(f"Caution: this {doubt}.", "warning")
        for doubt in lacking_cases(study.advisor, study.metric, study.results.objective.where)
    ]
    if not study.results.searches:
        blocks += pasteable(study, top[0].levels)
    return Section(blocks, _answer(study, top))


def _nothing_within(study: StyledStudy, limits: str) -> Section:
    text, misses = f"No configuration that runs is known to meet {limits}.", nearest_misses(study)
    answer = Answer("best_configuration", "Best configuration", "None within the limits", text)
    if not misses:
        text += " Each case has one that does, but no single one does in all of them."
        return Section([missing(text)], replace(answer, detail=text))
    given = [name for name in misses[0].conditions if name in study.varied]
    columns = [
        machine_column(each.machine for each in misses),
        *level_columns(pd.DataFrame([each.conditions for each in misses]), given),
        *_columns(study, misses),
    ]
    first = misses[0]
    place = f" with {' '.join(settings(first.conditions, given))}" if given else ""
    bound = limits_text(study.results.objective.where, first)
    answer = replace(
        answer,
        detail=f"{text} This comes nearest{study.on(first.machine)}{place}. {bound}",
        facts={"nearest_misses": list(map(asdict, misses))},
        levels=settings(first.levels, study.varied_choices),
        caution=study.caution(first.machine) if first.predicted else "",
    )
    table = Table("What comes nearest to the limits", columns)
    return Section([missing(text), table], answer, study.case_text("each"))


def needs_section(study: StyledStudy) -> Section | None:
    if not study.picks:
        return None
    pick = study.picks[0]
    needs = study.advisor.needs(pick, **study.goal)
    needed = {each.option: each.level for each in needs if each.verdict == "needed"}
    lines, levels = needs_lines(needs), settings(pick.levels, study.varied_choices)
    text = (
        "A setting is needed if the best configuration was measured to be worse without it. "
        "That can differ from the option's average effect over the whole space."
    )
    alike = {each.option: each.alike for each in needs}
    named = (" or ".join([f"{x}={level(own)}", *map(level, alike[x])]) for x, own in needed.items())
    headline = some(named, 4) or "No setting is shown to be needed"
    answer = Answer(
        *("needs", NEEDS_TITLE, headline, f"{lines[0]}." if needed else text),
        facts={"machine": pick.machine, "needs": list(map(asdict, needs))},
        is_telling=any(each.verdict != "untested" for each in needs),
    )
    return Section([Text(text), Points(some(levels, 8) + study.on(pick.machine), lines)], answer)


def pasteable(study: StyledStudy, levels: Mapping[str, str]) -> list[Block]:
    """What builds and runs a configuration. Imported data does not say."""
    found = pick_commands(study.results, levels)
    lines = [line for line in (found.build, found.service, found.command) if line] if found else []
    if not lines:
        return []
    needs, before = command_needs(study.results, levels), preparations(study.results, levels)
    return [
        *([Points("What the command needs", list(map(sentence, needs)))] if needs else []),
        *(Snippet(when.capitalize(), script, "") for when, script in before.items()),
        Snippet("The command to paste", "\n".join(lines), ""),
    ]


def _columns(study: StyledStudy, picks: Picks) -> list[Column]:
    own, unit = [pick.metrics[study.metric] for pick in picks], study.unit
    if study.is_positive:
        doubt = [shares("Margin", (each.high / each.value - 1 for each in own))]
    else:
        ends = {"Low": [each.low for each in own], "High": [each.high for each in own]}
        doubt = [Column(title, unit.cells(values), "number") for title, values in ends.items()]
    limited = [
        study.unit_of(name).column("", (pick.metrics[name].value for pick in picks))
        for name in picks[0].metrics
        if name != study.metric
    ]
    return [
        *(unit.column("", (each.value for each in own)), *doubt),
        Column("Basis", [each.basis for each in own]),
        *study.cautions((pick.machine for pick in picks), (each.measured for each in own)),
        *limited,
        *level_columns(pd.DataFrame(pick.levels for pick in picks), study.varied_choices),
    ]


def _answer(study: StyledStudy, top: Picks) -> Answer:
    machine, levels, own = top[0].machine, top[0].levels, top[0].metrics[study.metric]
    low, high = map(study.unit.text, (own.low, own.high))
    detail = "Measured." if own.measured else f"Likely {low} to {high}; measure it to be sure."
    grounds = rests_on(study.advisor, top[:1], study.metric)
    detail += "".join(f" It rests on {each}." for each in grounds)
    if ties := sum(pick.tied for pick in top):
        least = "At least " if ties == LISTED - 1 else ""
        verb = "is" if ties == 1 else "are"
        detail += f" {least}{counted(ties, 'other')} {verb} too close to call."
    detail += _against_worst(study, machine, own.value)
    detail = f"{detail} {limits_text(study.results.objective.where, top[0])}".rstrip()
    carried = study.carry_over
    if carried:
        detail = " ".join(
            [detail, *carrying_lines(carried, "slower" if study.is_timed else "worse")]
        )
    headline = f"{study.unit.amount(own.value)}{study.on(machine)}"
    headline += "" if own.measured else " (predicted)"
    warned = study.warned.merge(pd.DataFrame([{"machine": machine, **levels}]))
    cautions = [
        "" if own.measured else study.caution(machine),
        "" if top[0].within_limits_surely else "It may break a limit, within the uncertainty.",
        *(f"Its trials gave a warning: {text}" for text in warned["trial.warning"][:1]),
    ]
    return Answer(
        *("best_configuration", "Best configuration", headline, detail),
        {"machine": machine, "levels": levels, "measured": own.measured}
        | {name: each.value for name, each in top[0].metrics.items()}
        | {"carry_over": carried and asdict(carried)}
        | {"basis": own.basis, "rests_on": list(map(asdict, grounds))},
        levels=settings(levels, study.varied_choices),
        caution=" ".join(filter(None, cautions)),
    )


def _against_worst(study: StyledStudy, machine: str, value: float) -> str:
    """It would say nothing among too few measurements, or across inputs."""
    cells = study.cells
    values = cells.evidence.mean[cells.evidence.works & (cells.keys["machine"] == machine)]
    if len(values) < 2 or study.lab.has_too_few(machine) or not study.is_positive:
        return ""
    ratio = (values.min() if study.maximize else values.max()) / value
    is_worse = ratio < 1 if study.maximize else ratio > 1
    if not is_worse or set(study.results.conditions) & set(study.varied):
        return ""
    there = " there" if study.on(machine) else ""
    return f" The {study.worst} measured{there} {study.against(ratio)}."
