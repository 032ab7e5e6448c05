"""What a store holds of one benchmark, read without the columns that only an export needs."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from harness.space import Configuration
from harness.store.view import View
from harness.summary import by_configuration

_CODE = "configuration.code"


@dataclass(frozen=True)
class Overview:
    name: str
    options: list[str]
    space_size: int
    not_current: int
    specs: dict[str, dict[str, Any]]
    errors: Counter[str]
    rows: pd.DataFrame
    """harness.summary.by_configuration, with a code in place of the levels."""
    configurations: list[Configuration]

    def records(self, rows: pd.DataFrame) -> list[dict[str, Any]]:
        """Some of `rows`, with their levels."""
        return [
            {
                "machine": row.pop("machine"),
                **dict(zip(self.options, self.configurations[row.pop(_CODE)], strict=True)),
                **{str(key): value for key, value in row.items()},
            }
            for row in rows.to_dict("records")
        ]

    def coverage(self) -> list[dict[str, Any]]:
        """A record per machine, without the levels that have since been removed."""
        columns = {
            "configurations": ("time.median_s", "count"),
            **{
                name: (f"trials.{name}", "sum")
                for name in ("ok", "failed", "disturbed", "outliers")
            },
            "fastest_s": ("time.median_s", "min"),
            "median_s": ("time.median_s", "median"),
            "slowest_s": ("time.median_s", "max"),
            "spread": ("time.spread", "median"),
        }
        inside = self.rows[self.rows["space.member"]]
        table = inside.groupby("machine", observed=True).agg(**columns).reset_index()
        return [{str(key): value for key, value in row.items()} for row in table.to_dict("records")]


def read_overview(view: View, machines: list[str] | None) -> Overview:
    codes: dict[Configuration, int] = {}
    code_of = {key: codes.setdefault(each, len(codes)) for key, each in view.configurations.items()}
    specs: dict[str, dict[str, Any]] = {}
    errors: Counter[str] = Counter()
    columns: list[list[np.ndarray]] = [
        [np.empty(0, kind)] for kind in (int, int, bool, float, bool)
    ]
    current = 0
    for rows in view.batches(("time_s", "disturbance", "error")):
        context = view.contexts[rows[0][1]]
        current += len(rows)
        if machines and context.machine not in machines:
            continue
        specs.setdefault(context.machine, {}).update(context.specs)
        errors.update(row[7] or row[4] for row in rows if row[4] != "ok")
        _, _, keys, _, statuses, times, disturbances, _ = zip(*rows, strict=True)
        batch = (
            np.full(len(rows), list(specs).index(context.machine)),
            np.array([code_of[key] for key in keys]),
            np.array([status == "ok" for status in statuses]),
            np.array(times, float),
            np.array([bool(each) for each in disturbances]),
        )
        for column, values in zip(columns, batch, strict=True):
            column.append(values)
    machine, code, is_ok, time_s, is_disturbed = map(np.concatenate, columns)
    trials = {
        "machine": pd.Categorical.from_codes(machine, pd.Index(list(specs))),
        _CODE: code,
        "status": pd.Categorical.from_codes(is_ok.astype(int), pd.Index(["failed", "ok"])),
        "time_s": time_s,
        "trial.disturbed": is_disturbed,
    }
    space = view.definition.space
    summary = by_configuration(pd.DataFrame(trials), [_CODE])
    is_member = np.array([not space or each in space for each in codes], dtype=bool)
    summary["space.member"] = is_member[summary[_CODE]]
    return Overview(
        name=view.definition.name,
        options=list(view.definition.options),
        space_size=space.size if space else len(codes),
        not_current=view.count_all() - current,
        specs=specs,
        errors=errors,
        rows=summary,
        configurations=list(codes),
    )
