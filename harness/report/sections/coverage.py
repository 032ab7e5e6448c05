"""What was measured, what failed, and what was disturbed."""

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from harness.report import drawing
from harness.report.content import Block, Chart, Column, Section, Table, Text, filled, missing
from harness.report.palette import evenly
from harness.report.study import Study
from harness.report.wording import (
    counted,
    counts,
    joined,
    labels,
    machine_column,
    percent,
    settings,
    shares,
)

_STATES = {
    "not tried": "#eef0f3",
    "measured": "#8fa3bb",
    "some failed": "#f0c24b",
    "all failed": "#7a1420",
}
_MOST_ROWS, _MOST_COLUMNS = 20, 300
_MOST_FAILURES, _LONGEST_OUTPUT = 100, 600


def section(study: Study) -> Section:
    trials = study.results.trials
    if trials.empty:
        return Section([missing("There is no trial yet. Measure some with harness run.")])
    blocks: list[Block] = [Text(_summary(study))]
    if study.results.left_out or len(study.means) < study.numbers(trials).nunique() * len(
        study.everyone
    ):
        blocks.append(_chart(study))
    blocks.append(_table(study))
    if study.results.left_out:
        blocks.append(_failures(study))
    return Section(blocks)


def _summary(study: Study) -> str:
    trials, left_out = study.results.trials, study.results.left_out
    cells = study.results.space_size * len(study.everyone)
    known = int(sum(study.results.space_size - int(each) for each in study.unmeasured))
    text = (
        f"Of {counted(cells, 'combination')} of a machine and a configuration, {known:,} "
        f"({percent(known / cells)}) {'has' if known == 1 else 'have'} a time. "
    )
    if left_out:
        text += f"{counted(left_out, 'trial')} of {len(trials):,} failed or timed out, and "
        text += "no time or model on this page includes them. "
    else:
        text += "No trial failed. "
    if trials["trial.disturbed"].isna().all():
        return text + "The data does not say whether any was disturbed."
    if disturbed := int(trials["trial.disturbed"].sum()):
        return text + (
            f"Other activity on the machine disturbed {counted(disturbed, 'trial')} "
            f"({percent(disturbed / len(trials))}); the means include them."
        )
    return text + "No disturbance was seen."


def _table(study: Study) -> Table:
    trials, names, size = study.results.trials, study.everyone, study.results.space_size
    statuses = pd.crosstab(trials["machine"], trials["status"])
    statuses = statuses.reindex(index=names, columns=["ok", "failed", "timeout"], fill_value=0)
    groups = trials.groupby("machine")
    reasons = groups["trial.disturbance"].agg(
        lambda texts: ", ".join(sorted(set(",".join(texts.dropna()).replace(",", " ").split())))
    )
    columns = [
        machine_column(names),
        counts("Configurations", study.measured.reindex(names, fill_value=0)),
        shares("Of the space", [(size - study.unmeasured.get(n, size)) / size for n in names]),
        counts("Trials", statuses.sum(axis=1)),
        counts("Failed", statuses["failed"]),
        counts("Timed out", statuses["timeout"]),
        counts("Disturbed", groups["trial.disturbed"].sum(min_count=1)[names]),
        Column("By", list(reasons[names])),
    ]
    return Table("Trials on each machine", filled(columns))


def _chart(study: Study) -> Chart:
    trials = study.results.trials
    failing = trials.loc[trials["status"] != "ok", "machine"].value_counts().index
    chosen = {*study.shown, *failing[: _MOST_ROWS // 3]}
    chosen.update(evenly([n for n in study.everyone if n not in chosen], _MOST_ROWS - len(chosen)))
    names = [name for name in study.everyone if name in chosen]
    numbers = study.numbers(trials).rename("configuration")
    rates = (trials["status"] == "ok").groupby([trials["machine"], numbers]).mean()
    ok = rates.loc[names].unstack("machine")
    caption = f"The {counted(len(ok), 'configuration')} tried on any of these machines"
    if len(ok) > _MOST_COLUMNS:
        caption = f"{_MOST_COLUMNS} of the {len(ok):,} configurations tried, drawn at random"
    ok = study.sample(ok, _MOST_COLUMNS)[names]
    states = pd.DataFrame(np.select([ok == 1, ok > 0, ok == 0], [1, 2, 3]), ok.index, names)
    order = np.lexsort([*(states == 0).to_numpy().T[::-1], (states == 0).sum(axis=1)])
    states = states.iloc[order]

    figure, axes = drawing.row_canvas("Configurations, the most widely tried first", labels(names))
    for row, name in enumerate(names):
        axes.imshow(
            [states[name]],
            ListedColormap(list(_STATES.values())),
            vmin=0,
            vmax=3,
            extent=(0, len(states), row + 0.4, row - 0.4),
            aspect="auto",
            interpolation="none",
        )
    axes.grid(False)
    axes.locator_params("x", integer=True)
    present = [list(_STATES)[state] for state in np.unique(states)]
    drawing.legend(axes, [Patch(color=_STATES[name]) for name in present], present)
    if len(names) < len(study.everyone):
        caption += f". {len(names)} of the {len(study.everyone):,} machines are shown"
        caption += ", among them those with the most failures" * bool(len(failing))
    cells = states.melt(var_name="machine", value_name="status", ignore_index=False)
    cells["status"] = np.array(list(_STATES))[cells["status"]]
    levels = trials[study.options].groupby(numbers).first()
    data = cells.join(levels)[["machine", *study.options, "status"]]
    return Chart("coverage", "What has been tried where", caption + ".", figure, data)


def _failures(study: Study) -> Table:
    failed = study.results.trials[study.results.trials["status"] != "ok"]
    groups = failed.groupby(["status", "trial.exit_code", "trial.error"], dropna=False, sort=False)
    kinds = sorted((rows for _, rows in groups), key=len, reverse=True)[:_MOST_FAILURES]
    firsts = pd.concat([rows[:1] for rows in kinds])
    outputs = [
        "…" * (len(text) > _LONGEST_OUTPUT) + text[-_LONGEST_OUTPUT:]
        for text in firsts["trial.error"].fillna("").str.strip()
    ]
    examples = [" ".join(settings(row, study.varied)) for row in firsts.to_dict("records")]
    columns = [
        counts("Trials", map(len, kinds)),
        Column("Status", list(firsts["status"])),
        counts("Exit code", firsts["trial.exit_code"]),
        Column("Error output", outputs, "output"),
        Column("Machines", [joined(list(rows["machine"].unique())) for rows in kinds], "prose"),
        Column("For example", examples, "prose"),
    ]
    note = f"The {len(kinds)} commonest of {groups.ngroups:,} kinds; harness export has them all."
    return Table("Failures", filled(columns), note * (groups.ngroups > len(kinds)))
