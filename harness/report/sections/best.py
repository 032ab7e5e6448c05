"""The best configurations."""

from collections.abc import Mapping

import pandas as pd

from harness.analysis.commands import command_needs, pick_commands
from harness.analysis.pick_doubts import lacking_cases
from harness.analysis.study.picks import LISTED, Best
from harness.report.content import Answer, Block, Column, Section, Snippet, Table, Text, missing
from harness.report.styled import StyledStudy
from harness.report.wording import bases, level_columns, machine_column, margins, sentence, settings
from harness.text import counted, some


def section(study: StyledStudy) -> Section | None:
    if not study.choices:
        return None
    found, limits = study.picks, some(study.results.objective.where, 9, prose=True)
    if found is None:
        if limits:
            text = f"No configuration that runs is known to meet {limits}."
            answer = Answer(
                "best_configuration", "Best configuration", "None within the limits", text
            )
            return Section([missing(text)], answer)
        return Section([missing("Every configuration of the space has failed; mend that first.")])
    machine, top, rows = found.machine, found.top, found.by_machine
    note = "The margin spans a 90% interval. A tied row is too close to the best to call."
    if not study.cells.has_repeats:
        note += " With no repeats, the noise is judged by the scatter about the model."
    if len(study.results.space) < study.results.space_size:
        note += " The space is too large to list, so a better configuration may exist."
    behind = "slower" if study.is_timed else "worse"
    verdicts = ["best", *("tied" if tie else behind for tie in top["pick.tied"][1:])]
    blocks: list[Block] = [Text(scope)] if (scope := _scope(study, limits)) else []
    columns = [Column("Rank", verdicts, "key"), *_columns(study, top)]
    blocks.append(Table(f"The {study.best}{study.on(machine)}", columns, note))
    if len(study.lab.ranking) > 1:
        columns = [machine_column(rows["machine"]), *_columns(study, rows)]
        lacking = [name for name in study.lab.everyone if name not in set(rows["machine"])]
        note = f"No configuration qualifies on {some(lacking, 12, prose=True)}." if lacking else ""
        blocks.append(Table(f"The {study.best} on each machine", columns, note))
    blocks += [
        Text(f"Caution: this {doubt}.", "warning")
        for doubt in lacking_cases(study.advisor, study.metric)
    ]
    if not study.results.searches:
        blocks += pasteable(study, found.levels)
    return Section(blocks, _answer(study, found, scope))


def pasteable(study: StyledStudy, levels: Mapping[str, str]) -> list[Block]:
    """What builds and runs a configuration. Imported data does not say."""
    found = pick_commands(study.results, levels)
    lines = [line for line in (found.build, found.service, found.command) if line] if found else []
    if not lines:
        return []
    needs = "; ".join(command_needs(study.results, {}))
    return [Snippet("The command to paste", "\n".join(lines), sentence(needs) if needs else "")]


def _scope(study: StyledStudy, limits: str) -> str:
    return " ".join(
        filter(None, [f"Only what meets {limits} is ranked." if limits else "", study.overall_note])
    )


def _columns(study: StyledStudy, rows: pd.DataFrame) -> list[Column]:
    metric = study.metric
    limited = [str(name) for name in rows if f"{name}.measured" in rows and name != metric]
    return [
        study.unit.column("", rows[metric]),
        *([margins(rows, metric)] if study.is_positive else study.unit.interval(rows, metric)),
        bases(rows[f"{metric}.measured"]),
        *(study.unit_of(name).column("", rows[name]) for name in limited),
        *level_columns(rows, study.varied_choices),
    ]


def _answer(study: StyledStudy, found: Best, scope: str) -> Answer:
    machine, first, metric = found.machine, found.top.iloc[0], study.metric
    is_measured, ties = bool(first[f"{metric}.measured"]), int(found.top["pick.tied"].sum())
    low, high = (study.unit.text(first[f"{metric}.{end}"]) for end in ("low", "high"))
    detail = "Measured." if is_measured else f"Likely {low} to {high}; measure it to be sure."
    if ties:
        least = "At least " if ties == LISTED - 1 else ""
        verb = "is" if ties == 1 else "are"
        detail += f" {least}{counted(ties, 'other')} {verb} too close to call."
    detail += _against_worst(study, machine, first[metric])
    facts = {
        "machine": machine,
        "levels": found.levels,
        metric: first[metric],
        "measured": is_measured,
    }
    headline = f"{study.unit.amount(first[metric])}{study.on(machine)}"
    headline += "" if is_measured else " (predicted)"
    warned = study.warned.merge(found.top[:1][["machine", *study.choices]])
    cautions = [
        "" if is_measured else study.caution(machine),
        "" if first["pick.sure"] else "It may break a limit, within the uncertainty.",
        *(f"Its trials gave a warning: {text}" for text in warned["trial.warning"][:1]),
    ]
    return Answer(
        *("best_configuration", "Best configuration", headline, f"{detail} {scope}".strip(), facts),
        levels=settings(first, study.varied_choices),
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
