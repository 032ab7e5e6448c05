"""Which options matter on each machine, and which interact."""

import numpy as np
import pandas as pd

from harness.report import drawing
from harness.report.content import Answer, Block, Chart, Column, Section, Table, Text, missing
from harness.report.palette import evenly
from harness.report.study import Study
from harness.report.wording import (
    counted,
    joined,
    labels,
    level,
    longer,
    machine_column,
    number,
    percent,
    shares,
)

_FEWEST = 2
_MOST_OPTIONS, _MOST_LEVEL_ROWS, _MOST_LEVELS = 16, 32, 12
_MATTERS = 0.05
_HOLLOW = " A hollow point could be chance."
_QUESTION = "options", "Options that matter"


def section(study: Study) -> Section:
    names = [name for name in study.shown if study.measured[name] >= _FEWEST]
    if not names or study.results.space_size < _FEWEST:
        advice = "Measure two or more levels of an option on one machine."
        return Section([missing(advice)], Answer(*_QUESTION, "Not known yet", advice))
    effects = {name: study.model.effects(name) for name in names}
    options = _by_machine({name: each.options() for name, each in effects.items()})
    levels = _by_machine({name: each.levels() for name, each in effects.items()})
    pairs = _by_machine({name: each.pairs() for name, each in effects.items()})
    order = options.groupby("option")["share"].mean().sort_values(ascending=False, kind="stable")
    blocks: list[Block] = [
        _share_chart(study, options, list(order.index)),
        _level_chart(
            study, levels.merge(options[["machine", "option", "clear"]]), list(order.index)
        ),
        _table(study, options),
    ]
    if not options["clear"].any():
        doubt = "No effect is larger than its uncertainty, so the order below may be chance."
        blocks.insert(0, Text(f"{doubt} Measure more configurations or repeats.", "warning"))
    pairs = pairs[pairs["clear"] & (pairs["share"] >= 0.005)]
    if len(pairs):
        blocks.append(_pair_table(pairs.sort_values("share", ascending=False, kind="stable")))
    return Section(blocks, _answer(study, options, order, pairs))


def _by_machine(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["machine"]).reset_index("machine").reset_index(drop=True)


def _answer(
    study: Study, options: pd.DataFrame, order: "pd.Series[float]", pairs: pd.DataFrame
) -> Answer:
    machines = options["machine"].nunique()
    clear = order[options.groupby("option")["clear"].mean()[order.index] >= 0.5]
    of_all = f" of the {len(study.ranking):,}" * (machines < len(study.ranking))
    facts = {"shares": order.to_dict(), "clear": list(clear.index)}
    if clear.empty:
        detail = "No option's effect is larger than its uncertainty. Measure more to see one."
        return Answer(*_QUESTION, "None stands out", detail, facts)
    leading = clear[: int(np.clip((clear >= _MATTERS).sum(), 1, 3))]
    rows = options[options["option"] == leading.index[0]]
    # The machines need not agree on the slowest and fastest levels; the commonest pair is told.
    rows = max((group for _, group in rows.groupby(["lowest", "highest"])), key=len)
    first = rows.iloc[0]
    detail = (
        f"{'It explains' if len(leading) == 1 else 'They explain'} "
        f"{percent(min(leading.sum(), 1))} of the modelled variation"
        + f", on average over {machines}{of_all} machines"
        * (machines > 1)
        + f". {first['option']}={level(first['highest'])} takes {longer(rows['ratio'].median())} "
        f"{'than' if rows['ratio'].median() < 2 else 'as'} "
        f"{first['option']}={level(first['lowest'])}"
        + f" on {counted(len(rows), 'machine')}" * (len(rows) < machines)
        + "."
    )
    together = pairs.groupby(["first", "second"])["share"].sum().nlargest(1) / machines
    for one, other, share in together[together >= _MATTERS].reset_index().to_numpy():
        detail += f" The interaction of {one} and {other} explains {percent(share)} more."
    return Answer(*_QUESTION, joined(list(leading.index)), detail, facts)


def _share_chart(study: Study, options: pd.DataFrame, order: list[str]) -> Chart:
    looks = {name: study.look(name) for name in options["machine"].unique()}
    drawn = order[:_MOST_OPTIONS]
    values = 100 * options.pivot(index="option", columns="machine", values="share").loc[drawn]
    sure = options.pivot(index="option", columns="machine", values="clear").loc[drawn]
    figure, axes = drawing.row_canvas("Share of the variation in time (%)", labels(drawn), 0.3)
    axes.barh(range(len(drawn)), values.mean(axis=1), 0.76, color=drawing.FAINT)
    drawing.dots_by_row(axes, range(len(drawn)), values, looks, sure)
    drawing.machine_legend(axes, looks)
    caption = (
        "The share of the modelled variance of log time that each option explains by itself."
        + " Bars are means." * (len(looks) > 1)
        + _HOLLOW * (not options["clear"].all())
        + f" These are the {len(drawn)} largest of {len(order)}." * (len(drawn) < len(order))
        + study.sampling_note
    )
    return Chart("option-shares", "How much each option matters", caption, figure, options)


def _level_chart(study: Study, levels: pd.DataFrame, order: list[str]) -> Chart:
    looks = {name: study.look(name) for name in levels["machine"].unique()}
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
    figure, axes = drawing.row_canvas("Change in time (%)", names, 0.165)
    for row, label in enumerate(axes.get_yticklabels()):
        if row in rows:
            axes.axhspan(row - 0.44, row + 0.44, color="#f4f6f8", linewidth=0, zorder=0)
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
    caption = "Time at each level against the machine's typical time, other options being equal."
    caption += _HOLLOW * (not levels["clear"].all())
    if len(values) < len(levels) / len(looks):
        caption += " Only the largest effects, and some of many levels, are shown."
    caption += study.sampling_note
    return Chart("option-effects", "The effect of each level", caption, figure, levels)


def _table(study: Study, options: pd.DataFrame) -> Table:
    def ratios(title: str, name: str) -> Column:
        return Column(title, list(map(number, options[name])), "number")

    columns = [
        machine_column(options["machine"]),
        Column("Option", list(options["option"]), "level"),
        shares("Share", options["share"]),
        Column("Fastest level", list(map(level, options["lowest"])), "level"),
        Column("Slowest level", list(map(level, options["highest"])), "level"),
        ratios("Time ratio", "ratio"),
        ratios("Low", "low"),
        ratios("High", "high"),
        Column("Effect", list(np.where(options["clear"], "clear", "in doubt"))),
    ]
    note = (
        "The ratio is the slowest level over the fastest, with a 90% interval. "
        "It is in doubt if chance alone could put two of the levels that far apart."
    )
    return Table("Effects on each machine", columns, note + study.sampling_note)


def _pair_table(pairs: pd.DataFrame) -> Table:
    columns = [
        machine_column(pairs["machine"]),
        Column("Option", list(pairs["first"]), "level"),
        Column("With", list(pairs["second"]), "level"),
        shares("Share", pairs["share"]),
    ]
    note = "What two options explain beyond their separate effects, where that is 0.5% or more."
    return Table("Options that interact", columns, note, folded=True)
