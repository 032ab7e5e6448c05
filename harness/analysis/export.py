"""The rows of an export: one or more benchmarks, under the union of their columns."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import IO

from harness.benchmark.columns import EXPORT_COLUMNS, REVISION_COLUMN, Columns, column_types
from harness.benchmark.objective import Objective
from harness.config.locate import pick, store_path
from harness.errors import InputError
from harness.formats.export import FORMATS
from harness.store.database import open_verified
from harness.store.definitions import read_definitions
from harness.store.table import TrialTable
from harness.store.view import View

_MOST_LISTED = 20
"""Every row repeats the list of revisions, so a long history would grow with its square."""


class Export:
    def __init__(self, tables: list[TrialTable]) -> None:
        self._tables = tables
        options = dict.fromkeys(name for table in tables for name in table.options)
        metrics = dict.fromkeys(name for table in tables for name in table.metrics)
        for name in options.keys() & metrics.keys():
            raise InputError(f"'{name}' is an option here and a metric there; name one with -b")
        self.types = column_types(options, metrics) | dict.fromkeys(EXPORT_COLUMNS, str)
        if any(map(_revisions, tables)):
            self.types[REVISION_COLUMN] = str
        self.count = 0
        """How many rows have been written."""

    def write(self, format_name: str, file: IO[bytes]) -> None:
        FORMATS[format_name].write(self.types, self._batches(), file)

    def _batches(self) -> Iterator[Columns]:
        for table in self._tables:
            listed, dates = _declarations(table), table.definition.revision_dates
            places = {
                name: _json({"place": at, **dates.get(name, {})})
                for at, name in enumerate(_revisions(table))
            }
            for batch in table:
                count = len(batch["machine"])
                self.count += count
                if places:
                    batch = {**batch, REVISION_COLUMN: list(map(places.get, batch["revision"]))}
                yield {name: batch.get(name) or [listed.get(name)] * count for name in self.types}


def _declarations(table: TrialTable) -> dict[str, str]:
    """What an import needs to know beside the trials. Defaults are left out."""
    definition, revisions = table.definition, _revisions(table)
    values = (
        table.options,
        table.metrics,
        definition.conditions or None,
        revisions if 0 < len(revisions) <= _MOST_LISTED else None,
        asdict(definition.objective) if definition.objective != Objective() else None,
        definition.better or None,
        definition.exact or None,
    )
    return {
        column: _json(value)
        for column, value in zip(EXPORT_COLUMNS, values, strict=True)
        if value is not None
    }


def _revisions(table: TrialTable) -> list[str]:
    definition = table.definition
    return definition.options["revision"] if "revision" in definition.conditions else []


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


@contextmanager
def open_export(data: Path, benchmark: str | None, everything: bool) -> Iterator[Export]:
    """Without `benchmark`, all of them."""
    with open_verified(store_path(data)) as store:
        stored = read_definitions(store)
        chosen = [pick(stored, benchmark, data)] if benchmark else stored.values()
        yield Export([TrialTable(View(store, definition), everything) for definition in chosen])
