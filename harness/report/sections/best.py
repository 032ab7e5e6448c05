"""The fastest configurations."""

import numpy as np
import pandas as pd

from harness.report.content import Answer, Block, Column, Section, Table, missing
from harness.report.study import TIME, Study
from harness.report.wording import (
    called,
    counted,
    level_columns,
    longer,
    machine_column,
    settings,
    shares,
)

_LISTED = 10
_MOST_PREDICTIONS = 200_000


def section(study: Study) -> Section:
    if not study.options:
        return Section(
            [missing("This benchmark has no options. Give it some to compare configurations.")]
        )
    # The machine that is fastest on average need not have the fastest configuration.
    holder = study.means["machine"].iloc[int(study.means[TIME].argmin())]
    names = list(dict.fromkeys([holder, study.ranking[0], *study.shown]))
    names = names[: max(_MOST_PREDICTIONS // len(study.space), 1)]
    tops = {name: study.advisor.best(name, count=_LISTED) for name in names}
    rows = pd.concat(top[:1] for top in tops.values()).sort_values(TIME, kind="stable")
    if rows.empty:
        return Section([missing("Every configuration of the space has failed; mend that first.")])
    machine = rows["machine"].iloc[0]
    top = tops[machine]
    note = "The margin spans a 90% interval. A tied row is too close to the best to call."
    if len(study.table) == len(study.means):
        note += " With no repeats, the noise is judged by the scatter about the model."
    if len(study.space) < study.results.space_size:
        note += f" The search covers {len(study.space):,} configurations, a sample of the space."
    verdicts = ["best", *("tied" if tie else "slower" for tie in top["pick.tied"][1:])]
    columns = _columns(study, top)
    columns.insert(3, Column("Rank", verdicts))
    blocks: list[Block] = [Table(f"The fastest on {called(machine)}", columns, note)]
    if len(rows) > 1:
        rest = f"For the other machines: {study.command('recommend')}"
        blocks.append(
            Table(
                "The fastest on each machine",
                [machine_column(rows["machine"]), *_columns(study, rows)],
                rest * (len(rows) < len(study.ranking)),
            )
        )
    return Section(blocks, _answer(study, machine, top))


def _columns(study: Study, rows: pd.DataFrame) -> list[Column]:
    return [
        study.unit.column("Time", rows[TIME]),
        shares("Margin", rows[f"{TIME}.high"] / rows[TIME] - 1),
        Column("Basis", list(np.where(rows[f"{TIME}.measured"], "measured", "predicted"))),
        *level_columns(rows, study.varied),
    ]


def _answer(study: Study, machine: str, top: pd.DataFrame) -> Answer:
    first, ties = top.iloc[0], int(top["pick.tied"].sum())
    is_measured = bool(first[f"{TIME}.measured"])
    low, high = (study.unit.text(first[f"{TIME}.{end}"]) for end in ("low", "high"))
    detail = "Measured." if is_measured else f"Likely {low} to {high}; measure it to be sure."
    if ties:
        least = "At least " * (ties == _LISTED - 1)
        verb = "is" if ties == 1 else "are"
        detail += f" {least}{counted(ties, 'other')} {verb} too close to call."
    slowest = study.means.loc[study.means["machine"] == machine, TIME].max()
    if slowest > first[TIME]:
        detail += f" The slowest measured there takes {longer(slowest / first[TIME])}."
    facts = {
        "machine": machine,
        "levels": first[study.options].to_dict(),
        TIME: first[TIME],
        "measured": is_measured,
    }
    headline = f"{study.unit.text(first[TIME])} on {called(machine)}"
    headline += "" if is_measured else " (predicted)"
    levels, caution = settings(first, study.varied), "" if is_measured else study.caution(machine)
    return Answer(
        "best_configuration", "Best configuration", headline, detail, facts, levels, caution
    )
