"""What the user says about a file, and what became of it."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Request:
    file: Path
    benchmark: str | None = None
    machine: str | None = None
    options: list[str] | None = None
    """Each is a column, or NAME=COLUMN. None takes all columns that have no other use."""
    metrics: list[str] | None = None
    columns: dict[str, str] = field(default_factory=dict)
    """The file's name for a result column, such as `arch`."""
    renames: dict[str, str] = field(default_factory=dict)
    time_unit: str = "s"
    encoding: str = "utf-8-sig"
    decimal: str | None = None


@dataclass(frozen=True)
class Outcome:
    benchmark: str
    added: int
    already_stored: int
    not_current: int
    """How many of those added were superseded where they came from."""
    machines: list[str]
    options: list[str]
    metrics: list[str]
    warnings: list[str]
