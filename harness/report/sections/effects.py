"""Which options matter on each machine, and which interact."""

import numpy as np
import pandas as pd

from harness.analysis.study.base import evenly
from harness.analysis.study.effects import OptionEffects, leaders, option_effects
from harness.report import drawing
from harness.report.content import Answer, Block, Chart, Column, Section, Table, Text, missing
from harness.report.styled import StyledStudy
from harness.report.wording import counts, labels, level, machine_column, numbers, several, shares
from harness.text import counted, percent, some

_MOST_OPTIONS, _MOST_LEVEL_ROWS, _MOST_LEVELS = 16, 32, 12
_HOLLOW = " A hollow point could be chance."
_QUESTION = "options", "Options that matter"


def section(study: StyledStudy) -> Section:
    found = option_effects(study)
    if found is None:
        advice = "Measure two or more levels of an option on one machine."
        answer = Answer(*_QUESTION, "Not known yet", advice, is_telling=False)
        return Section([missing(advice)] if study.choices else [], answer)
    options, order = found.options, list(found.shares.index)
    blocks: list[Block] = [_table(study, options)]
    if study.looks_among(options["machine"]):
        levels = [_level_chart(study, found.levels, order)] if study.is_positive else []
        blocks = [_share_chart(study, options, order), *levels, *blocks]
    if not options["clear"].any():
        doubt = "No effect is larger than its uncertainty, so the order below may be chance."
        blocks.insert(0, Text(f"{doubt} Measure more configurations or repeats.", "warning"))
    if len(found.pairs):
        blocks.append(_pair_table(found.pairs))
    return Section(blocks, _answer(study, found))


def _answer(study: StyledStudy, found: OptionEffects) -> Answer:
    facts = {"shares": found.shares.to_dict(), "clear": found.clear}
    if not found.clear:
        detail = "No option's effect is larger than its uncertainty. Measure more to see one."
        return Answer(*_QUESTION, "None stands out", detail, facts)
    top, machines = leaders(found), found.machines
    detail = "It explains" if len(top.options) == 1 else "They explain"
    detail += f" {percent(top.share) if top.share < 0.995 else 'nearly all'} of the variation"
    if machines > 1:
        of_all = f" of the {len(study.ranking):,}" if machines < len(study.ranking) else ""
        detail += f", on average over {machines}{of_all} machines"
    highest, lowest = (f"{top.options[0]}={level(each)}" for each in (top.highest, top.lowest))
    if study.is_positive:
        detail += f". {highest} {study.against(top.ratio, lowest)}"
        detail += f" on {counted(top.machines, 'machine')}" if top.machines < machines else ""
    detail += "."
    for (one, other), share in top.interaction.items():
        detail += f" The interaction of {one} and {other} explains {percent(share)} more."
    return Answer(*_QUESTION, some(top.options, prose=True), detail, facts)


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


def _table(study: StyledStudy, options: pd.DataFrame) -> Table:
    best, worst = ("highest", "lowest") if study.maximize else ("lowest", "highest")
    titles = {"ratio": f"{study.unit.name} ratio", "low": "Low", "high": "High"}
    columns = [
        machine_column(options["machine"]),
        Column("Option", list(options["option"]), "level"),
        shares("Share", options["share"]),
        Column(f"{study.best.capitalize()} level", list(map(level, options[best])), "level"),
        Column(f"{study.worst.capitalize()} level", list(map(level, options[worst])), "level"),
        *(numbers(title, options[name]) for name, title in titles.items() if study.is_positive),
        *([] if study.is_positive else [study.unit.column("Difference", options["difference"])]),
        Column("Effect", list(np.where(options["clear"], "clear", "in doubt"))),
        Column("Basis", list(options["basis"])),
        counts("Measured pairs", options["pairs"]),
    ]
    note = (
        "An effect compares configurations that differ only in that option: measured pairs "
        "where there are some, and predictions for the rest. "
        "It is in doubt if chance alone could put two of the levels that far apart."
    )
    if study.is_positive:
        note += " The ratio is the highest level over the lowest, with a 90% interval."
    if lacking := [name for name in study.ranking if name not in set(options["machine"])]:
        note += f" Too little is measured on {several(lacking)}."
    return Table("Effects on each machine", columns, note)


def _pair_table(pairs: pd.DataFrame) -> Table:
    pairs = pairs.sort_values("share", ascending=False, kind="stable")
    columns = [
        machine_column(pairs["machine"]),
        Column("Option", list(pairs["first"]), "level"),
        Column("With", list(pairs["second"]), "level"),
        shares("Share", pairs["share"]),
        Column("Basis", list(pairs["basis"])),
    ]
    note = "What two options explain beyond their separate effects, where that is 0.5% or more."
    return Table("Options that interact", columns, note, folded=True)
