"""What to measure next."""

import numpy as np
import pandas as pd

from harness.report.content import Answer, Block, Section, Table, Text
from harness.report.study import Study
from harness.report.wording import called, counted, level_columns, machine_column, percent, several

_MACHINES, _PICKS = 3, 10
_DISTURBED, _NOISY = 0.2, 0.1
_IDLE = "The same, on idle machines"
_QUESTION = "next", "What to measure next"


def section(study: Study) -> Section:
    if not study.ranking:
        headline, detail = "The first trials", "There is no trial yet; harness run measures them."
        if study.results.left_out:
            headline = "Mend the failures first"
            detail = "Every trial failed. Their errors are listed under coverage and failures."
        return Section([Text(detail)], Answer(*_QUESTION, headline, detail))
    picks = _picks(study)
    repairs = _repairs(study)
    notes: list[Block] = [Text(detail, "warning") for _, detail in repairs]
    if picks:
        more = _more(study, picks, notes)
        # More of the same noise would teach little.
        if idle := dict(repairs).get(_IDLE):
            return Section(more.blocks, Answer(*_QUESTION, _IDLE, idle))
        return more
    done = f"Every configuration has been tried on {counted(len(study.everyone), 'machine')}."
    if len(study.ranking) < len(study.everyone) or not study.options:
        done = ""
    headline, detail = repairs[0] if repairs else ("Nothing is missing", "")
    blocks: list[Block] = [Text(done)] * bool(done) + notes
    if study.results.space_size > _PICKS:
        # No machine has an empty name.
        rows = study.space.iloc[study.model.suggest("", _PICKS)]
        columns = level_columns(rows, study.varied)
        blocks.append(Table(f"On a new machine, start with these {len(rows)}", columns))
        detail = detail or f"For a new machine, start with the {len(rows)} listed below."
    return Section(blocks, Answer(*_QUESTION, headline, f"{done} {detail}".strip()))


def _picks(study: Study) -> dict[str, pd.DataFrame]:
    """For the machines that are known least well. What has failed there is not offered again."""
    wanting = [name for name in study.ranking if study.unmeasured[name]]
    wanting.sort(key=lambda name: -np.nan_to_num(study.standings[name].error, nan=np.inf))
    trials, picks = study.results.trials, {}
    for name in wanting:
        tried = trials.loc[trials["machine"] == name, study.options].drop_duplicates()
        failed = len(tried) - study.measured[name]
        if failed >= study.unmeasured[name]:
            continue
        rows = study.space.iloc[study.model.suggest(name, _PICKS + failed)]
        is_tried = pd.MultiIndex.from_frame(rows).isin(pd.MultiIndex.from_frame(tried))
        if len(rows := rows[~is_tried][:_PICKS]):
            picks[name] = rows
        if len(picks) == _MACHINES:
            break
    return picks


def _more(study: Study, picks: dict[str, pd.DataFrame], notes: list[Block]) -> Section:
    name, first = next(iter(picks.items()))
    error = study.standings[name].error
    detail = (
        f"{study.unmeasured[name]:,} of {study.results.space_size:,} are unmeasured there, and "
    )
    if np.isnan(error):
        detail += "too few are measured to tell the error of their predictions."
    else:
        detail += f"the model expects to miss them by {percent(error)}"
        detail += ", the most of any machine" * (len(picks) > 1) + "."
    rows = pd.concat(picks.values())
    machines = [machine for machine, own in picks.items() for _ in range(len(own))]
    blocks: list[Block] = [
        Table(
            "The configurations that would teach the most",
            [machine_column(machines), *level_columns(rows, study.varied)],
            "The best pick is first."
            + " These are the machines that are known least well." * (len(picks) > 1),
        ),
        Text("To measure such picks, save them and set the design to {list: picks.csv}:"),
        Text(study.command("suggest", "--target", name, "-o", "picks.csv"), "command"),
        *notes,
    ]
    facts = {"machine": name, "configurations": first.to_dict("records")}
    headline = f"{counted(len(first), 'configuration')} on {called(name)}"
    return Section(blocks, Answer(*_QUESTION, headline, detail, facts))


def _repairs(study: Study) -> list[tuple[str, str]]:
    """Headlines and details, the most pressing first."""
    found, trials = [], study.results.trials
    if left_out := study.results.left_out:
        machines = several(trials.loc[trials["status"] != "ok", "machine"].unique())
        detail = f"{counted(left_out, 'trial')} failed or timed out on {machines}."
        found.append(("Look into the failures", detail))
    if (disturbed := trials["trial.disturbed"].sum() / len(trials)) > _DISTURBED:
        detail = (
            f"Other activity disturbed {percent(disturbed)} of the trials. "
            "Measure again with harness run --fresh when the machines are idle."
        )
        found.append((_IDLE, detail))
    if study.spread > _NOISY:
        detail = (
            f"Repeats differ by {percent(study.spread)}, which hides small effects. "
            "Raise repeats, or look for sources of noise with harness check."
        )
        found.append(("More repeats", detail))
    if len(study.table) == len(study.means):
        detail = "Each time is a single value, so its noise is unknown; 3 repeats would show it."
        found.append(("Repeats", detail))
    if len(study.everyone) == 1:
        found.append(
            ("A second machine", "A second machine would show whether the results carry over.")
        )
    return found
