"""The rows of an export: one or more benchmarks, under the union of their columns."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import IO

from harness.benchmark.columns import EXPORT_COLUMNS, Columns, column_types
from harness.benchmark.objective import Objective
from harness.config.locate import pick, store_path
from harness.errors import InputError
from harness.formats.export import FORMATS
from harness.store.database import open_verified
from harness.store.definitions import read_definitions
from harness.store.table import TrialTable
from harness.store.view import View


class Export:
    def __init__(self, tables: list[TrialTable]) -> None:
        self._tables = tables
        options = dict.fromkeys(name for table in tables for name in table.options)
        metrics = dict.fromkeys(name for table in tables for name in table.metrics)
        for name in options.keys() & metrics.keys():
            raise InputError(f"'{name}' is an option here and a metric there; name one with -b")
        self.types = column_types(options, metrics) | dict.fromkeys(EXPORT_COLUMNS, str)
        self.count = 0
        """How many rows have been written."""

    def write(self, format_name: str, file: IO[bytes]) -> None:
        FORMATS[format_name].write(self.types, self._batches(), file)

    def _batches(self) -> Iterator[Columns]:
        for table in self._tables:
            listed = _declarations(table)
            for batch in table:
                count = len(batch["machine"])
                self.count += count
                yield {name: batch.get(name) or [listed.get(name)] * count for name in self.types}


def _declarations(table: TrialTable) -> dict[str, str]:
    """What an import needs to know beside the trials. Defaults are left out."""
    definition = table.definition
    values = (
        table.options,
        table.metrics,
        definition.conditions or None,
        definition.options.get("revision") if "revision" in definition.conditions else None,
        asdict(definition.objective) if definition.objective != Objective() else None,
        definition.better or None,
        definition.exact or None,
    )
    return {
        column: json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        for column, value in zip(EXPORT_COLUMNS, values, strict=True)
        if value is not None
    }


@contextmanager
def open_export(data: Path, benchmark: str | None, everything: bool) -> Iterator[Export]:
    """Without `benchmark`, all of them."""
    with open_verified(store_path(data)) as store:
        stored = read_definitions(store)
        chosen = [pick(stored, benchmark, data)] if benchmark else stored.values()
        yield Export([TrialTable(View(store, definition), everything) for definition in chosen])
