"""What was measured, what failed, and what was disturbed."""

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from harness.analysis.study import coverage
from harness.report import drawing
from harness.report.content import Block, Chart, Column, Section, Table, Text, filled, missing
from harness.report.styled import StyledStudy
from harness.report.wording import counts, labels, machine_column, settings, shares
from harness.text import counted, percent, some

_COLOURS = ("#8a939f22", "#8fa3bb", "#f0c24b", "#b3202f")
_MOST_KINDS, _LONGEST_OUTPUT = 100, 600


def section(study: StyledStudy) -> Section:
    trials = study.results.trials
    if trials.empty:
        return Section([missing("There is no trial yet. Measure some with `harness run`.")])
    blocks: list[Block] = [Text(_summary(study))]
    if coverage.has_gaps(study):
        blocks.append(_chart(study))
    blocks.append(_table(study))
    if steps := coverage.failures_by_step(study):
        blocks.append(_steps(study, steps))
    if len(study.failed):
        blocks += [*_causes(study), _failures(study)]
    if len(study.warned):
        blocks.append(_warnings(study))
    return Section(blocks)


def _summary(study: StyledStudy) -> str:
    trials, left_out = study.results.trials, len(study.failed)
    known, cells = coverage.combinations(study)
    text = (
        f"Of {counted(cells, 'combination')} of a machine and a configuration, {known:,} "
        f"({percent(known / cells)}) {'has' if known == 1 else 'have'} a value. "
    )
    if left_out:
        text += f"{counted(left_out, 'trial')} of {len(trials):,} failed or timed out, and "
        text += "no mean on this page includes them. "
    else:
        text += "No trial failed. "
    if cut := study.results.left_out - left_out:
        text += f"The search cut {counted(cut, 'slow trial')} short. "
    if trials["trial.disturbed"].isna().all():
        return text + "The data does not say whether any was disturbed."
    if disturbed := study.disturbed:
        return text + (
            f"Other activity on the machine disturbed {counted(disturbed, 'trial')} "
            f"({percent(disturbed / len(trials))}); the means include them."
        )
    return text + "No disturbance was seen."


def _table(study: StyledStudy) -> Table:
    rows = coverage.by_machine(study)
    columns = [
        machine_column(rows.index),
        counts("Configurations", rows["configurations"]),
        shares("Of the space", rows["share"]),
        counts("Trials", rows["trials"]),
        counts("Failed", rows["failed"]),
        counts("Timed out", rows["timeout"]),
        *([counts("Cut short", rows["cut"])] if rows["cut"].any() else []),
        counts("Disturbed", rows["disturbed"]),
        Column("By", list(rows["disturbances"])),
    ]
    return Table("Trials on each machine", filled(columns))


def _chart(study: StyledStudy) -> Chart:
    found = coverage.attempts(study)
    states, names = found.states, list(found.states.columns)
    caption = f"The {counted(found.tried, 'configuration')} tried on any of these machines"
    if found.tried > len(states):
        caption = f"{len(states)} of the {found.tried:,} configurations tried, drawn at random"
    figure, axes = drawing.row_canvas("Configurations, the most widely tried first", labels(names))
    for row, name in enumerate(names):
        axes.imshow(
            [states[name]],
            ListedColormap(_COLOURS),
            vmin=0,
            vmax=3,
            extent=(0, len(states), row + 0.4, row - 0.4),
            aspect="auto",
            interpolation="none",
        )
    axes.grid(False)
    axes.locator_params("x", integer=True)
    present = np.unique(states)
    patches = [Patch(facecolor=_COLOURS[state]) for state in present]
    drawing.legend(axes, patches, [coverage.STATES[state] for state in present])
    if len(names) < len(study.everyone):
        caption += f". {len(names)} of the {len(study.everyone):,} machines are shown"
        caption += ", among them those with the most failures" if len(study.failed) else ""
    return Chart("coverage", "What has been tried where", caption + ".", figure, found.cells)


def _steps(study: StyledStudy, steps: list[pd.DataFrame]) -> Table:
    columns = [
        Column("Step", [rows["trial.step"].fillna("unknown").iloc[0] for rows in steps], "key"),
        counts("Trials", map(len, steps)),
        counts("Configurations", (study.numbers(rows).nunique() for rows in steps)),
        _machines(steps),
    ]
    return Table("Failures by step", columns)


def _causes(study: StyledStudy) -> list[Table]:
    causes = coverage.failure_causes(study)
    columns = [
        Column("Levels", [cause.text for cause in causes], "prose"),
        counts("Failed", (cause.failed for cause in causes)),
        counts("Tried", (cause.tried for cause in causes)),
    ]
    note = "A configuration counts once for each machine that tried it."
    return [Table("Where configurations fail", columns, note)] if causes else []


def _failures(study: StyledStudy) -> Table:
    every = coverage.failures(study)
    kinds = every[:_MOST_KINDS]
    firsts = pd.concat([rows[:1] for rows in kinds])
    columns = [
        counts("Trials", map(len, kinds)),
        Column("Step", list(firsts["trial.step"].fillna(""))),
        Column("Status", list(firsts["status"])),
        counts("Exit code", firsts["trial.exit_code"]),
        Column("Error output", _endings(firsts["trial.error"]), "output"),
        _machines(kinds),
        _examples(study, firsts),
    ]
    return Table("Failures", filled(columns), _rest(every))


def _warnings(study: StyledStudy) -> Table:
    every = coverage.warnings(study)
    kinds = every[:_MOST_KINDS]
    firsts = pd.concat([rows[:1] for rows in kinds])
    columns = [
        counts("Trials", map(len, kinds)),
        Column("Warning", _endings(firsts["trial.warning"]), "output"),
        _machines(kinds),
        _examples(study, firsts),
    ]
    note = f"A warning does not fail a trial, so the means include these. {_rest(every)}"
    return Table("Trials with a warning", filled(columns), note.strip())


def _endings(texts: "pd.Series[str]") -> list[str]:
    return [
        ("…" if len(text) > _LONGEST_OUTPUT else "") + text[-_LONGEST_OUTPUT:]
        for text in texts.fillna("").str.strip()
    ]


def _machines(groups: list[pd.DataFrame]) -> Column:
    names = [some(rows["machine"].unique(), 3, prose=True) for rows in groups]
    return Column("Machines", names, "prose")


def _examples(study: StyledStudy, trials: pd.DataFrame) -> Column:
    texts = [" ".join(settings(row, study.varied)) for row in trials.to_dict("records")]
    return Column("For example", texts, "prose")


def _rest(kinds: list[pd.DataFrame]) -> str:
    text = f"The {_MOST_KINDS} commonest of {len(kinds):,} kinds; `harness export` has them all."
    return text if len(kinds) > _MOST_KINDS else ""
