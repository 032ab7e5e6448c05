"""What an export's `export.*` columns say about its benchmark."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from harness.benchmark.columns import EXPORT_COLUMNS
from harness.benchmark.objective import Objective
from harness.errors import InputError
from harness.formats.tables import TextTable

_KINDS: dict[str, Any] = {
    "objective": Objective,
    "better": dict[str, Literal["higher", "lower", "unknown"]],
}


@dataclass(frozen=True)
class Declared:
    """None where the file does not say."""

    options: list[str] | None = None
    metrics: list[str] | None = None
    conditions: list[str] | None = None
    revisions: list[str] | None = None
    objective: Objective | None = None
    better: dict[str, str] | None = None
    exact: list[str] | None = None


def read_declared(table: TextTable, texts: list[str]) -> Declared:
    """`texts` is a row's cells in `EXPORT_COLUMNS`."""
    values: dict[str, Any] = {}
    for column, text in zip(EXPORT_COLUMNS, texts, strict=True):
        name = column.removeprefix("export.")
        kind = _KINDS.get(name, list[str])
        try:
            values[name] = TypeAdapter(kind).validate_json(text) if text else None
        except ValidationError as error:
            raise InputError(
                f"{table.path}: {column} is {text}, which no export holds; "
                "export again, or remove the column"
            ) from error
    return Declared(**values)
