"""`harness recommend --verify`: measures the predicted picks, and asks again."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from harness.cli.advice import Advice, Check, Question, advise
from harness.cli.output import say
from harness.errors import InputError
from harness.store.locate import is_inventory


def check_verifiable(data: Path) -> None:
    if not is_inventory(data):
        raise InputError(
            f"--verify measures, and {data} does not say how to reach the machines; "
            "give the inventory in its place"
        )


def verified(question: Question, before: Advice) -> tuple[Advice, int]:
    """The advice once its top picks are measured, and the exit status of measuring them."""
    from harness.cli.measuring import measure_picks

    def predicted(row: dict[Any, Any]) -> list[str]:
        return [name for name in before.metrics if not row[f"{name}.measured"]]

    def levels(row: dict[Any, Any]) -> dict[str, str]:
        return {name: row[name] for name in before.options}

    rows = [row for row in before.picks[: question.count].to_dict("records") if predicted(row)]
    if not rows:
        say("nothing to verify: no top pick rests on a prediction")
        return before, 0
    picks = defaultdict(list)
    for row in rows:
        picks[row["machine"]].append(levels(row))
    status = measure_picks(question.data, before.benchmark, picks)

    after, checks = advise(replace(question, benchmark=before.benchmark)), []
    for row in rows:
        for name in predicted(row):
            now = after.advisor.estimates(name).of(pd.DataFrame([levels(row)]), row["machine"])
            value = float(now[name].iloc[0]) if now[f"{name}.measured"].iloc[0] else None
            expected = row[name], row[f"{name}.low"], row[f"{name}.high"]
            checks.append(Check(row["machine"], levels(row), name, *expected, value))
    return replace(after, checks=checks), status
