"""What was measured, what failed, and what was disturbed."""

import numpy as np
import pandas as pd
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from harness.analysis.study.base import evenly, numbered
from harness.reporting import drawing
from harness.reporting.content import Block, Chart, Column, Section, Table, Text, filled, missing
from harness.reporting.styled import StyledStudy
from harness.reporting.wording import counts, labels, machine_column, settings, shares
from harness.text import counted, percent, some

_STATES = ("not tried", "measured", "some failed", "all failed")
_COLOURS = ("#8a939f22", "#8fa3bb", "#f0c24b", "#b3202f")
_MOST_MACHINES, _MOST_CONFIGURATIONS = 20, 300
_MOST_KINDS, _LONGEST_OUTPUT = 100, 600


def section(study: StyledStudy) -> Section:
    trials = study.results.trials
    if trials.empty:
        return Section([missing(f"There is no trial yet. Measure some with `{study.running()}`.")])
    blocks: list[Block] = [Text(_summary(study))]
    failed, tried = study.cells.failed, numbered(study.cells.keys, study.results.options).nunique()
    if len(failed) or len(study.cells.means) < tried * len(study.lab.everyone):
        blocks.append(_chart(study))
    blocks.append(_table(study))
    if failed["trial.step"].notna().any():
        blocks.append(_steps(study))
    if len(failed):
        blocks += [*_causes(study), _failures(study)]
    if len(study.warned):
        blocks.append(_warnings(study))
    return Section(blocks)


def extent(study: StyledStudy) -> str:
    """The line under a chapter's title."""
    results, configurations = study.results, str(study.extent)
    tried = numbered(study.cells.keys, study.extent.chosen).nunique()
    if tried < study.extent.configurations:
        configurations = f"{tried:,} of {configurations}"
    flawed = {
        "failed": len(study.cells.failed),
        "disturbed": results.trials["trial.disturbed"].sum(),
        "with a warning": len(study.warned),
    }
    trials = counted(len(results.trials), "trial")
    if flaws := ", ".join(f"{count:,} {flaw}" for flaw, count in flawed.items() if count):
        trials += f" ({flaws})"
    return f"{trials} · {counted(len(study.lab.everyone), 'machine')} · {configurations}"


def _summary(study: StyledStudy) -> str:
    trials, left_out = study.results.trials, len(study.cells.failed)
    size, evidence = study.results.space_size, study.cells.evidence
    known = sum(study.lab.covered.values())
    cells = size * len(study.lab.everyone)
    parts = ["a machine", f"a {study.extent.noun}"]
    if study.extent.given:
        noun = study.extent.case_noun
        parts.append("an input" if noun == "input" else f"a {noun}")
    text = (
        f"Of {counted(cells, 'combination')} of {some(parts, prose=True)}, {known:,} "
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
    if disturbed := int(trials["trial.disturbed"].sum()):
        kept = int((evidence.counts & evidence.trials.is_disturbed).sum())
        return text + (
            f"Other activity on the machine disturbed {counted(disturbed, 'trial')} "
            f"({percent(disturbed / len(trials))}). "
            f"The means include {kept:,} of them, where a configuration has too few others."
        )
    return text + "No disturbance was seen."


def _table(study: StyledStudy) -> Table:
    trials, lab, size = study.results.trials, study.lab, study.results.space_size
    is_cut = trials["trial.cut_short"].fillna(False).astype(bool)
    ends = pd.crosstab(trials["machine"], trials["status"].mask(is_cut, "cut"))
    ends = ends.reindex(lab.everyone, columns=["ok", "failed", "timeout", "cut"], fill_value=0)
    groups = trials.groupby("machine")
    causes = groups["trial.disturbance"].agg(
        lambda texts: ", ".join(sorted(set(",".join(texts.dropna()).replace(",", " ").split())))
    )
    means = study.cells.means

    def seen(noun: str, names: list[str]) -> Column:
        sizes = numbered(means, names).groupby(means["machine"]).nunique()
        return counts(f"{noun.capitalize()}s", sizes.reindex(lab.everyone, fill_value=0))

    columns = [
        machine_column(lab.everyone),
        seen(study.extent.noun, study.extent.chosen),
        *([seen(study.extent.case_noun, study.extent.given)] if study.extent.given else []),
        *([counts("Combinations", lab.measured.values())] if study.extent.given else []),
        shares("Of the space", (lab.covered[name] / size for name in lab.everyone)),
        counts("Trials", ends.sum(axis=1)),
        counts("Failed", ends["failed"]),
        counts("Timed out", ends["timeout"]),
        *([counts("Cut short", ends["cut"])] if is_cut.any() else []),
        counts("Disturbed", groups["trial.disturbed"].sum(min_count=1)[lab.everyone]),
        Column("By", list(causes[lab.everyone])),
    ]
    return Table("Trials on each machine", filled(columns))


def _states(study: StyledStudy) -> pd.DataFrame:
    """Positions in `_STATES`: a row for each configuration, and a column for each machine.

    Of a large lab, it has a few machines of every speed and those with the most failures.
    """
    everyone, keys, evidence = study.lab.everyone, study.cells.keys, study.cells.evidence
    failing = study.cells.failed["machine"].value_counts().index
    chosen = {*study.shown, *failing[: _MOST_MACHINES // 3]}
    chosen.update(evenly([x for x in everyone if x not in chosen], _MOST_MACHINES - len(chosen)))
    names = [name for name in everyone if name in chosen]
    states = np.select([evidence.failed == 0, evidence.ok > 0], [1, 2], 3)
    places = pd.MultiIndex.from_arrays([keys["machine"], numbered(keys, study.results.options)])
    return pd.Series(states, places).loc[names].unstack("machine", fill_value=0)[names]


def _chart(study: StyledStudy) -> Chart:
    every, keys = _states(study), study.cells.keys
    states, names = study.sample(every, _MOST_CONFIGURATIONS), list(every.columns)
    is_untried = (states == 0).to_numpy()
    states = states.iloc[np.lexsort([*is_untried.T[::-1], is_untried.sum(axis=1)])]
    noun = "combination" if study.extent.given else study.extent.noun
    caption = f"The {counted(len(every), noun)} tried on any of these machines"
    if len(every) > len(states):
        caption = f"{len(states)} of the {len(every):,} {noun}s tried, drawn at random"
    figure, axes = drawing.row_canvas(
        f"{noun.title()}s, the most widely tried first", labels(names)
    )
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
    drawing.legend(axes, patches, [_STATES[state] for state in present])
    if len(names) < len(study.lab.everyone):
        caption += f". {len(names)} of the {len(study.lab.everyone):,} machines are shown"
        caption += ", among them those with the most failures" if len(study.cells.failed) else ""
    data = states.melt(var_name="machine", value_name="status", ignore_index=False)
    data["status"] = np.array(_STATES)[data["status"]]
    levels = keys[study.results.options].groupby(numbered(keys, study.results.options)).first()
    data = data.join(levels)[[*keys, "status"]]
    return Chart("coverage", "What has been tried where", caption + ".", figure, data)


def _steps(study: StyledStudy) -> Table:
    steps = _kinds(study.cells.failed, ["trial.step"])
    columns = [
        Column("Step", [rows["trial.step"].fillna("unknown").iloc[0] for rows in steps], "key"),
        counts("Trials", map(len, steps)),
        counts("Configurations", (numbered(rows, study.extent.chosen).nunique() for rows in steps)),
        _machines(steps),
    ]
    return Table("Failures by step", columns)


def _causes(study: StyledStudy) -> list[Table]:
    causes = study.advisor.risks.causes
    columns = [
        Column("Levels", [cause.text for cause in causes], "prose"),
        counts("Failed", (cause.failed for cause in causes)),
        counts("Tried", (cause.tried for cause in causes)),
    ]
    note = "A configuration counts once for each machine that tried it."
    return [Table("Where configurations fail", columns, note)] if causes else []


def _failures(study: StyledStudy) -> Table:
    every = _kinds(study.cells.failed, ["trial.step", "status", "trial.exit_code", "trial.error"])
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
    return Table("Failures", filled(columns), _rest(study, every))


def _warnings(study: StyledStudy) -> Table:
    every = _kinds(study.warned, ["trial.warning"])
    kinds = every[:_MOST_KINDS]
    firsts = pd.concat([rows[:1] for rows in kinds])
    columns = [
        counts("Trials", map(len, kinds)),
        Column("Warning", _endings(firsts["trial.warning"]), "output"),
        _machines(kinds),
        _examples(study, firsts),
    ]
    note = f"A warning does not fail a trial, so the means include these. {_rest(study, every)}"
    return Table("Trials with a warning", filled(columns), note.strip())


def _kinds(trials: pd.DataFrame, columns: list[str]) -> list[pd.DataFrame]:
    """The trials that are alike in these columns, the commonest first."""
    groups = trials.groupby(columns, dropna=False, sort=False)
    return sorted((rows for _, rows in groups), key=len, reverse=True)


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


def _rest(study: StyledStudy, kinds: list[pd.DataFrame]) -> str:
    export = study.command("export")
    text = f"The {_MOST_KINDS} commonest of {len(kinds):,} kinds; `{export}` has them all."
    return text if len(kinds) > _MOST_KINDS else ""
