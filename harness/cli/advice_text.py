"""The answer of `harness recommend`, as tables or as JSON."""

from dataclasses import asdict
from typing import Any

import pandas as pd

from harness.cli.advice import Advice, Check, Question
from harness.cli.output import print_table, print_text
from harness.cli.units import counted, some

_MOST_MACHINES = 30
_MOST_PAIRS = 5
_LEAST_SHARE = 0.001


def advice_record(question: Question, advice: Advice) -> dict[str, Any]:
    def picks(rows: pd.DataFrame | None) -> list[dict[str, Any]]:
        return [
            {
                "machine": row["machine"],
                "levels": {name: row[name] for name in advice.options},
                "metrics": {
                    name: {
                        "value": row[name],
                        **{part: row[f"{name}.{part}"] for part in ("low", "high", "measured")},
                    }
                    for name in advice.metrics
                },
                "tied": row["pick.tied"],
                "within_limits_surely": row["pick.sure"],
            }
            for row in _records(rows)
        ]

    return {
        "benchmark": advice.benchmark,
        "metric": question.metric,
        "where": question.where,
        "best" if question.against is None else "front": picks(advice.picks),
        "machines": picks(advice.machines),
        "effects_on": advice.subject,
        "effects": _records(advice.effects),
        "interactions": _records(advice.interactions),
        "verified": list(map(asdict, advice.checks)),
        "warnings": advice.warnings,
    }


def print_advice(question: Question, advice: Advice) -> None:
    if advice.checks:
        _print_checks(advice)
    place = "in the lab" if question.machine is None else f"on {question.machine}"
    limits = " and ".join([*question.settings, *question.where])
    scope = f"{place}, with {limits}" if limits else place
    if advice.picks.empty:
        verb = f"meets {limits}" if question.where else "runs"
        print_text(
            f"{advice.benchmark}: no configuration {verb} {place if question.where else scope}, "
            "as measured or as predicted."
        )
    elif question.against is None:
        end = "highest" if question.metric in question.maximize else "lowest"
        _print_picks(advice, advice.picks, f"{advice.benchmark}: {end} {question.metric} {scope}")
        print_text(_verdict(advice))
    else:
        title = f"{advice.benchmark}: {question.metric} against {question.against} {scope}"
        _print_picks(advice, advice.picks, title, "gain within the uncertainty")
    if advice.machines is not None and len(advice.machines):
        print_text()
        _print_picks(advice, advice.machines[:_MOST_MACHINES], "Each machine at its best")
        if len(advice.machines) > _MOST_MACHINES:
            print_text(f"--json lists all {len(advice.machines):,} machines.")
    if advice.effects is not None:
        print_text()
        _print_effects(advice, f"What matters to {question.metric} on {advice.subject}")


def _print_picks(
    advice: Advice, rows: pd.DataFrame, title: str, tie: str = "within the uncertainty of the first"
) -> None:
    header = ["machine", *advice.options]
    for name in advice.metrics:
        header += [name, "90% interval", "basis"]
    lines = []
    for row in _records(rows):
        line = [row["machine"], *(row[name] for name in advice.options)]
        for name in advice.metrics:
            basis = "measured" if row[f"{name}.measured"] else "predicted"
            line += [_number(row[name]), _interval(row[f"{name}.low"], row[f"{name}.high"]), basis]
        notes = [tie] * row["pick.tied"] + ["may break a limit"] * (not row["pick.sure"])
        lines.append([*line, "; ".join(notes)])
    print_table([*header, "note"], lines, title)


def _verdict(advice: Advice) -> str:
    first, ties = advice.picks.iloc[0], int(advice.picks["pick.tied"].sum())
    if all(first[f"{name}.measured"] for name in advice.metrics):
        verdict = "The first is measured."
    else:
        verdict = "The first is predicted; --verify measures it."
    if ties:
        verdict += f" Too close to call against {counted(ties, 'other')} listed here."
    return verdict


def _print_effects(advice: Advice, title: str) -> None:
    effects = _records(advice.effects)
    clear = [
        [
            row["option"],
            f"{row['share']:.1%}",
            f"{row['ratio']:.3f}x",
            _interval(row["low"], row["high"]),
            row["highest"],
            row["lowest"],
        ]
        for row in effects
        if row["clear"]
    ]
    if clear:
        header = ["option", "share", "ratio", "90% interval", "highest at", "lowest at"]
        print_table(header, clear, f"{title} (from the model)")
    if unclear := [row["option"] for row in effects if not row["clear"]]:
        print_text(f"No effect beyond the uncertainty: {some(unclear, 12)}")
    pairs = [
        f"{row['first']} with {row['second']} ({row['share']:.1%})"
        for row in _records(advice.interactions)
        if row["clear"] and row["share"] >= _LEAST_SHARE
    ]
    print_text(f"Interactions: {some(pairs, _MOST_PAIRS) or 'none beyond the uncertainty'}")


def _print_checks(advice: Advice) -> None:
    def line(check: Check) -> list[str]:
        if check.measured is None:
            outcome = ["-", "no successful trial"]
        else:
            held = check.low <= check.measured <= check.high
            outcome = [_number(check.measured), f"{'in' if held else 'out'}side the interval"]
        expected = [_number(check.predicted), _interval(check.low, check.high)]
        return [check.machine, *check.levels.values(), check.metric, *expected, *outcome]

    header = ["machine", *advice.options, "metric", "predicted", "90% interval", "measured", "note"]
    print_table(header, map(line, advice.checks), "Verified")
    print_text()


def _records(rows: pd.DataFrame | None) -> list[dict[Any, Any]]:
    return [] if rows is None else rows.to_dict("records")


def _number(value: float) -> str:
    return format(value, ",.0f" if abs(value) >= 1000 else "#.4g")


def _interval(low: float, high: float) -> str:
    return f"{_number(low)} to {_number(high)}"
