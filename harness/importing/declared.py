"""What an export's `export.*` columns say about its benchmark."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, TypeAdapter, ValidationError

from harness.benchmark.columns import EXPORT_COLUMNS, REVISION_COLUMN
from harness.benchmark.objective import Objective
from harness.errors import InputError
from harness.formats.tables import TextTable

_KINDS: dict[str, Any] = {
    "objective": Objective,
    "better": dict[str, Literal["higher", "lower", "unknown"]],
}


class _Revision(BaseModel):
    place: int
    committed: str | None = None
    measured: str | None = None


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
    values = {}
    for column, text in zip(EXPORT_COLUMNS, texts, strict=True):
        name = column.removeprefix("export.")
        values[name] = _read(table, column, text, _KINDS.get(name, list[str])) if text else None
    return Declared(**values)


def read_revision(table: TextTable, text: str) -> tuple[int, dict[str, str]]:
    """The place and the dates in a cell of `REVISION_COLUMN`."""
    found = _read(table, REVISION_COLUMN, text, _Revision)
    return found.place, found.model_dump(exclude={"place"}, exclude_none=True)


def _read(table: TextTable, column: str, text: str, kind: Any) -> Any:
    try:
        return TypeAdapter(kind).validate_json(text)
    except ValidationError as error:
        raise InputError(
            f"{table.path}: {column} is {text}, which no export holds; "
            "export again, or remove the column"
        ) from error
