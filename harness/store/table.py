"""Trials as result columns, a batch at a time, for exports and for `harness.load`."""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from harness.columns import FURTHER_SPECS, MEASUREMENTS, SPECS, TRIAL_DETAILS
from harness.store.view import Row, View

Columns = dict[str, Sequence[Any]]

_DETAILS = ("exit_code", "error", "disturbance", "environment_size", "aslr")
_FIELDS = (*MEASUREMENTS, "started_at", "metrics", *_DETAILS)


def column_names(options: Sequence[str], metrics: Sequence[str]) -> list[str]:
    return [
        *("benchmark", "machine", *options, "repeat", "status", *MEASUREMENTS, *metrics),
        *("started_at", *SPECS),
        *(f"spec.{name}" for name in FURTHER_SPECS),
        *(f"trial.{name}" for name in TRIAL_DETAILS),
    ]


class Table:
    def __init__(self, view: View, everything: bool = False) -> None:
        self._view = view
        self._everything = everything
        self.name = view.definition.name
        self.options = list(view.definition.options)
        self.metrics = list(view.definition.metrics)
        self._former: dict[int, dict[str, str]] = {}
        if everything:
            self._add_former_columns()

    def __iter__(self) -> Iterator[Columns]:
        return map(self._columns, self._view.batches(_FIELDS, self._everything))

    @cached_property
    def _fingerprints(self) -> dict[int, str]:
        sql = "SELECT id, fingerprint FROM configurations WHERE benchmark = ?"
        return dict(self._view.store.query(sql, [self.name]))

    def _add_former_columns(self) -> None:
        sql = "SELECT id, levels FROM configurations WHERE benchmark = ?"
        for key, levels in self._view.store.query(sql, [self.name]):
            if key not in self._view.configurations:
                self._former[key] = json.loads(levels)
        former = (name for levels in self._former.values() for name in levels)
        self.options = list(dict.fromkeys([*self.options, *former]))
        metrics = self._view.store.query(
            "SELECT DISTINCT j.key FROM contexts c JOIN trials t ON t.context = c.id, "
            "json_each(t.metrics) j WHERE c.benchmark = ?",
            [self.name],
        )
        former = (name for (name,) in metrics if name not in self.options)
        self.metrics = list(dict.fromkeys([*self.metrics, *former]))

    def _levels(self, key: int) -> Sequence[str | None]:
        if key in self._former:
            return [self._former[key].get(name) for name in self.options]
        levels = self._view.configurations[key]
        return levels + (None,) * (len(self.options) - len(levels))

    def _columns(self, rows: list[Row]) -> Columns:
        count, context = len(rows), self._view.contexts[rows[0][1]]
        _, _, keys, repeats, statuses, *rest = zip(*rows, strict=True)
        fields = dict(zip(_FIELDS, rest, strict=True))
        metrics = json.loads("[" + ",".join(text or "{}" for text in fields["metrics"]) + "]")
        levels_of = self._levels if self._everything else self._view.configurations.__getitem__
        levels = zip(*map(levels_of, keys), strict=True)
        outdated = () if self._everything else context.outdated_metrics(self._view.definition)
        return {
            "benchmark": [self.name] * count,
            "machine": [context.machine] * count,
            **dict(zip(self.options, levels, strict=True)),
            "repeat": repeats,
            "status": statuses,
            **{name: fields[name] for name in (*MEASUREMENTS, "started_at")},
            **{name: [each.get(name) for each in metrics] for name in self.metrics},
            **{name: [None] * count for name in outdated},
            **{name: [context.specs.get(name)] * count for name in SPECS},
            **{f"spec.{name}": [context.specs.get(name)] * count for name in FURTHER_SPECS},
            **{f"trial.{name}": fields[name] for name in _DETAILS},
            "trial.disturbed": [
                None if why is None else bool(why) for why in fields["disturbance"]
            ],
            "trial.node": [context.specs.get("node")] * count,
            "trial.pass": [context.pass_number] * count,
            "trial.workload": list(map(self._fingerprints.__getitem__, keys)),
            "trial.current": list(map(self._view.is_current, rows))
            if self._everything
            else [True] * count,
        }
