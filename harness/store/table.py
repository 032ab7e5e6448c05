"""Trials as result columns, a batch at a time, for exports and for `harness.load`."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from operator import truth

from pydantic_core import from_json

from harness.benchmark.columns import SPEC_COLUMNS, STORED_FIELDS, Columns
from harness.store.view import TrialContext, View


def parse_metrics(batch: Columns) -> list[dict[str, float]]:
    """Each trial's, from the field `metrics`."""
    return list(from_json("[" + ",".join([text or "{}" for text in batch["metrics"]]) + "]"))


class TrialTable:
    """With `everything`, also the former trials, and the options and metrics that they had.

    A trial that sought one of the `required` metrics, and found none, has failed. `lacking`
    counts those that have been read.
    """

    def __init__(
        self, view: View, everything: bool = False, required: Collection[str] = ()
    ) -> None:
        self._required, self.lacking = required, 0
        self._view = view
        self._everything = everything
        self.definition = view.definition
        self.options = list(view.definition.options)
        self.metrics = list(view.definition.metrics)
        self._levels: Mapping[int, Sequence[str | None]] = view.configurations
        if everything:
            self._add_former_columns()

    def __iter__(self) -> Iterator[Columns]:
        for context, batch in self._view.scan(
            *STORED_FIELDS, "metrics", "origin", everything=self._everything
        ):
            yield self._columns(context, batch)

    def _add_former_columns(self) -> None:
        named = dict(self._view.named_levels())
        former = (name for levels in named.values() for name in levels)
        self.options = list(dict.fromkeys([*self.options, *former]))
        self._levels = {key: tuple(map(each.get, self.options)) for key, each in named.items()}
        metrics = self._view.store.query(
            "SELECT DISTINCT j.key FROM contexts c JOIN trials t ON t.context = c.id, "
            "json_each(t.metrics) j WHERE c.benchmark = ?",
            [self._view.definition.name],
        )
        former = (name for (name,) in metrics if name not in self.options)
        self.metrics = list(dict.fromkeys([*self.metrics, *former]))

    def _columns(self, context: TrialContext, batch: Columns) -> Columns:
        view, keys = self._view, batch["configuration"]
        metrics = parse_metrics(batch)
        for name in context.metrics_sought(view.definition).intersection(self._required):
            statuses = batch["status"] = list(batch["status"])
            for at, own in enumerate(metrics):
                if statuses[at] == "ok" and own.get(name) is None:
                    statuses[at], self.lacking = "failed", self.lacking + 1
        levels = zip(*map(self._levels.__getitem__, keys), strict=True)
        shared = {
            "benchmark": view.definition.name,
            "machine": context.machine,
            **{name: context.specs.get(name.removeprefix("spec.")) for name in SPEC_COLUMNS},
            **dict.fromkeys(() if self._everything else context.outdated_metrics(view.definition)),
            "trial.node": context.specs.get("node"),
            "trial.pass": context.pass_number,
        }
        return {
            **dict(zip(self.options, levels, strict=True)),
            **{field.column: batch[name] for name, field in STORED_FIELDS.items()},
            **{name: [each.get(name) for each in metrics] for name in self.metrics},
            **{name: [value] * len(keys) for name, value in shared.items()},
            "trial.disturbed": [None if why is None else why != "" for why in batch["disturbance"]],
            "trial.cut_short": list(map(truth, batch["is_cut_short"])),
            "trial.run": view.run_names(batch),
            "trial.workload": list(map(view.fingerprints.__getitem__, keys)),
            "trial.current": view.are_current(context, batch)
            if self._everything
            else [True] * len(keys),
        }
