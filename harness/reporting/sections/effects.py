"""The average effect of each option on each machine, and which options interact."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from harness.analysis.pick_text import dependence, pair_range, verdict
from harness.analysis.study.base import evenly
from harness.reporting import drawing
from harness.reporting.content import (
    Answer,
    Block,
    Chart,
    Column,
    Section,
    Table,
    Text,
    filled,
    missing,
)
from harness.reporting.styled import StyledStudy
from harness.reporting.wording import (
    counts,
    labels,
    level,
    machine_column,
    numbers,
    several,
    shares,
)
from harness.text import counted, percent, some

_MOST_OPTIONS, _MOST_LEVEL_ROWS, _MOST_LEVELS = 16, 32, 12
_MATTERS, _INTERACTS = 0.05, 0.005
_HOLLOW = " A hollow point could be chance."
_MEANING = (
    "An option's average effect is taken over the whole space. "
    "The best configuration may need a setting that does little on average."
)
_QUESTION = "options", "Average effect"


def section(study: StyledStudy) -> Section:
    names = [name for name in study.lab.ranking if study.lab.measured[name] > 1]
    names = names if study.choices and len(study.case.space) > 1 else []
    found = {name: study.advisor.effects(name, metric=study.metric) for name in names}
    effects = {name: each.options() for name, each in found.items()}
    options = _rows(effects)
    if options.empty:
        advice = "Measure two or more levels of an option on one machine."
        answer = Answer(*_QUESTION, "Not known yet", advice, is_telling=False)
        return Section([missing(advice)] if study.choices else [], answer)
    # Interactions take as long again, so of a large lab only the coloured machines get theirs.
    paired = [name for name in names if name in study.shown and effects[name]]
    pairs = _rows(
        {
            name: [pair for pair in found[name].pairs() if pair.clear and pair.share >= _INTERACTS]
            for name in paired
        }
    )
    records = [each for own in effects.values() for each in own]
    options["verdict"] = list(map(verdict, records))
    options["depends_on"] = options["depends_on"].map(", ".join)
    by_option = options.groupby("option")[["share", "clear"]].mean()
    by_option = by_option.sort_values("share", ascending=False, kind="stable")
    order, doubt = list(by_option.index), _entangled(options)
    options["entangled"] = options["entangled"].map(", ".join)
    blocks: list[Block] = [Text(_MEANING), *([Text(doubt, "warning")] if doubt else [])]
    if not options["clear"].any() and not any(options["depends_on"]):
        text = "No effect is larger than its uncertainty, so the order below may be chance."
        blocks.append(Text(f"{text} Measure more configurations or repeats.", "warning"))
    if study.looks_among(options["machine"]):
        blocks.append(_share_chart(study, options, order))
        if study.is_positive:
            levels = _rows({name: each.levels() for name, each in found.items()})
            levels = levels.merge(options[["machine", "option", "clear"]])
            blocks.append(_level_chart(study, levels, order))
    blocks += [
        _table(study, options, list(map(pair_range, records))),
        *([_pair_table(study, pairs)] if len(pairs) else []),
    ]
    clear = by_option["share"][by_option["clear"] >= 0.5]
    facts = {"shares": by_option["share"].to_dict(), "clear": list(clear.index)}
    headline, detail = _leaders(study, clear, options, pairs, len(paired))
    detail += _hidden(study, options, list(map(dependence, records)))
    answer = Answer(*_QUESTION, headline, detail, facts, caution=doubt)
    return Section(blocks, answer)


def _rows(records: Mapping[str, Sequence[object]]) -> pd.DataFrame:
    return pd.DataFrame({"machine": name} | vars(x) for name, own in records.items() for x in own)


def _entangled(options: pd.DataFrame) -> str:
    rows = options[options["entangled"].map(len) > 0]
    groups = {tuple(sorted({row["option"], *row["entangled"]})) for _, row in rows.iterrows()}
    if not groups:
        return ""
    named = some((some(each, 4, prose=True) for each in sorted(groups)), 3)
    return (
        f"The data cannot part the effects of options that go together in it: {named}. "
        "Measure configurations in which they differ."
    )


def _hidden(study: StyledStudy, options: pd.DataFrame, told: list[str]) -> str:
    """The widest effect that goes both ways, which its average hides."""
    if (rows := options[options["verdict"] == "varies"]).empty:
        return ""
    at = rows.index[int((rows["most"] - rows["least"]).astype(float).argmax())]
    return f" An average can hide an effect{study.on(options['machine'][at])}: {told[at]}."


def _leaders(
    study: StyledStudy,
    clear: "pd.Series[float]",
    options: pd.DataFrame,
    pairs: pd.DataFrame,
    paired: int,
) -> tuple[str, str]:
    """A headline and its detail, from the shares of the options whose effect is mostly clear."""
    if clear.empty:
        detail = "No option's average effect is larger than its uncertainty."
        return "None stands out", f"{detail} Measure more to see one."
    leading = clear[: int(np.clip((clear >= _MATTERS).sum(), 1, 3))]
    machines, share, first = options["machine"].nunique(), leading.sum(), leading.index[0]
    detail = "It explains" if len(leading) == 1 else "They explain"
    detail += f" {percent(share) if share < 0.995 else 'nearly all'} of the variation"
    if machines > 1:
        of_all = f" of the {len(study.lab.ranking):,}" if machines < len(study.lab.ranking) else ""
        detail += f", on average over {machines}{of_all} machines"
    # The machines need not agree on the highest and lowest levels; the commonest pair is told.
    groups = options[options["option"] == first].groupby(["highest", "lowest"])
    ends, rows = max(groups, key=lambda each: len(each[1]))
    if study.is_positive:
        highest, lowest = (f"{first}={level(each)}" for each in ends)
        detail += f". {highest} {study.against(rows['ratio'].median(), lowest)}"
        detail += f" on {counted(len(rows), 'machine')}" if len(rows) < machines else ""
    if len(pairs):
        largest = pairs.groupby(["first", "second"])["share"].sum().nlargest(1) / paired
        for (one, other), more in dict(largest[largest >= _MATTERS]).items():
            detail += f". The interaction of {one} and {other} explains {percent(more)} more"
    return some(leading.index, prose=True), f"{detail}."


def _share_chart(study: StyledStudy, options: pd.DataFrame, order: list[str]) -> Chart:
    looks = study.looks_among(options["machine"])
    drawn = order[:_MOST_OPTIONS]
    values = 100 * options.pivot(index="option", columns="machine", values="share").loc[drawn]
    sure = options.pivot(index="option", columns="machine", values="clear").loc[drawn]
    figure, axes = drawing.row_canvas(
        f"Share of the variation in {study.axis_noun} (%)", labels(drawn), 0.3
    )
    axes.barh(range(len(drawn)), values.mean(axis=1), 0.76, color=drawing.FAINT)
    drawing.dots_by_row(axes, range(len(drawn)), values, looks, sure)
    drawing.machine_legend(axes, looks)
    caption = (
        f"The share of the variation in {study.unit.noun} that each option explains by itself."
    )
    caption += " Bars are means." if len(looks) > 1 else ""
    caption += "" if options["clear"].all() else _HOLLOW
    if len(drawn) < len(order):
        caption += f" These are the {len(drawn)} largest of {len(order)}."
    caption += study.sampling_note
    return Chart("option-shares", "How much each option matters", caption, figure, options)


def _level_chart(study: StyledStudy, levels: pd.DataFrame, order: list[str]) -> Chart:
    looks = study.looks_among(levels["machine"])
    parts: list[pd.DataFrame] = []
    for option in order:
        own = levels[levels["option"] == option]
        part = own.pivot(index="level", columns="machine", values=["ratio", "clear"])
        part = part.loc[evenly(list(own["level"].unique()), _MOST_LEVELS)]
        if sum(len(each) + 1 for each in [*parts, part]) > _MOST_LEVEL_ROWS:
            break
        parts.append(part)
    rows: list[int] = []
    names: list[str] = []
    for title, part in zip(labels(order, 20), parts, strict=False):
        rows += range(len(names) + 1, len(names) + 1 + len(part))
        names += [title, *labels(map(level, part.index), 20)]
    figure, axes = drawing.row_canvas(f"Change in {study.axis_noun} (%)", names, 0.165)
    for row, label in enumerate(axes.get_yticklabels()):
        if row in rows:
            axes.axhspan(row - 0.44, row + 0.44, color=drawing.BAND, linewidth=0, zorder=0)
        else:
            label.set_fontweight("bold")
    axes.locator_params("x", nbins=6)
    axes.axvline(0, color=drawing.GREY, linewidth=0.8)
    values = pd.concat(parts)
    drawing.dots_by_row(
        axes,
        rows,
        100 * (values[["ratio"]].droplevel(0, axis=1) - 1),
        looks,
        values[["clear"]].droplevel(0, axis=1),
    )
    drawing.machine_legend(axes, looks)
    caption = f"{study.unit.name} at each level against the machine's typical {study.unit.noun}, "
    caption += "other options being equal."
    caption += "" if levels["clear"].all() else _HOLLOW
    if len(values) < len(levels.drop_duplicates(["option", "level"])):
        caption += " Only the largest effects, and some of many levels, are shown."
    caption += study.sampling_note
    return Chart("option-effects", "The effect of each level", caption, figure, levels)


def _table(study: StyledStudy, options: pd.DataFrame, ranges: list[str]) -> Table:
    best, worst = ("highest", "lowest") if study.maximize else ("lowest", "highest")
    # A machine's accuracy takes long to work out, and an effect has an interval of its own.
    is_told = options["machine"].isin(study.shown) | options["machine"].map(study.lab.has_too_few)
    titles = {"ratio": f"{study.unit.name} ratio", "low": "Low", "high": "High"}
    columns = [
        machine_column(options["machine"]),
        Column("Option", list(options["option"]), "level"),
        shares("Share", options["share"]),
        Column(f"{study.best.capitalize()} level", list(map(level, options[best])), "level"),
        Column(f"{study.worst.capitalize()} level", list(map(level, options[worst])), "level"),
        *(numbers(title, options[name]) for name, title in titles.items() if study.is_positive),
        *([] if study.is_positive else [study.unit.column("Difference", options["difference"])]),
        Column("Effect", list(options["verdict"])),
        *filled([Column("Single pairs", ranges)]),
        *filled([Column("Depends on", list(options["depends_on"]), "level")]),
        Column("Basis", list(options["basis"])),
        *study.cautions(options["machine"], (options["basis"] == "measured") | ~is_told),
        counts("Measured pairs", options["pairs"]),
        *filled([Column("Cannot be parted from", list(options["entangled"]), "prose")]),
    ]
    note = (
        "An effect compares configurations that differ only in that option: measured pairs "
        "where there are some, and predictions for the rest. "
        "It is in doubt if chance alone could put two of the levels that far apart. "
        "It varies if its measured pairs go both ways, depending on other options."
    )
    if study.is_positive:
        over, under = (study.best, study.worst) if study.maximize else (study.worst, study.best)
        note += f" The ratio is the {over} level over the {under}, with a 90% interval."
    listed = set(options["machine"])
    if lacking := [name for name in study.lab.ranking if name not in listed]:
        note += f" Too little is measured on {several(lacking)}."
    return Table("Effects on each machine", columns, note)


def _pair_table(study: StyledStudy, pairs: pd.DataFrame) -> Table:
    pairs = pairs.sort_values("share", ascending=False, kind="stable")
    columns = [
        machine_column(pairs["machine"]),
        Column("Option", list(pairs["first"]), "level"),
        Column("With", list(pairs["second"]), "level"),
        shares("Share", pairs["share"]),
        Column("Basis", list(pairs["basis"])),
    ]
    note = "What two options explain beyond their separate effects, where that is 0.5% or more."
    note += " Only the coloured machines are listed." if study.sampling_note else ""
    return Table("Options that interact", columns, note, folded=True)
