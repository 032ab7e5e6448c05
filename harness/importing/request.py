"""What the user says about some files, and what became of them."""

from dataclasses import dataclass, field

from harness.benchmark.objective import Objective


@dataclass(frozen=True)
class ImportRequest:
    benchmark: str | None = None
    machine: str | None = None
    options: list[str] | None = None
    """Lists of COLUMN or NAME=COLUMN, with commas. None takes all that have no other use."""
    metrics: list[str] | None = None
    columns: dict[str, str] = field(default_factory=dict)
    """The file's name for a result column, such as `arch`."""
    renames: dict[str, str] = field(default_factory=dict)
    time_unit: str | None = None
    encoding: str = "utf-8-sig"
    decimal: str | None = None
    labels: dict[str, str] = field(default_factory=dict)
    """Options that the file lacks, with the level that all of its rows have."""
    conditions: list[str] = field(default_factory=list)
    objective: Objective | None = None
    failed: list[float] = field(default_factory=list)
    """Values that stand for a failure."""
    skip: list[str] = field(default_factory=list)
    """Patterns for the levels of rows that are no trials."""
    keep: list[str] = field(default_factory=list)
    """Values, and patterns for levels, that were measured though they do not look it."""
    settled: set[str] = field(default_factory=set)
    """Names, in lower case, that are known to be options."""


@dataclass(frozen=True)
class ImportOutcome:
    benchmark: str
    added: int
    already_stored: int
    not_current: int
    """How many of those added were superseded where they came from."""
    machines: list[str]
    options: list[str]
    metrics: list[str]
    warnings: list[str]
    conditions: list[str]
    objective: str
    """Such as `minimize time_s`."""
