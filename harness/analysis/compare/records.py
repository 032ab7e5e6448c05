"""The answer of `compare` and `time`. docs/compare.md defines the fields, its JSON's keys."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from models.why.functions import FunctionChange
    from models.why.resources import ResourceChange

from harness.text import brief


@dataclass(frozen=True)
class Change:
    ratio: float | None
    """New over base. None where there is none, as when a side fails."""
    low: float | None
    high: float | None
    verdict: str
    """`worse`, `better`, `same` or `unclear`."""
    more_trials: int
    """About how many would decide an `unclear`."""

    def __repr__(self) -> str:
        ratio, low, high = self.ratio, self.low, self.high
        ends = "" if low is None or high is None else f" ({low:.3f} to {high:.3f})"
        return self.verdict + ("" if ratio is None else f", ratio {ratio:.3f}{ends}")


@dataclass(frozen=True)
class Row(Change):
    machine: str
    levels: dict[str, str]
    """Without the options that are compared."""
    measured: bool
    base_mean: float | None = None
    new_mean: float | None = None
    base_trials: int = 0
    new_trials: int = 0
    interleaved: bool = False
    note: str = ""
    suspect: bool = False
    """Whether it looks far worse, with too few trials to be sure."""
    breaks: str | None = None
    """A limit of the objective that only the base keeps."""

    @property
    def key(self) -> dict[str, str]:
        return self.levels | {"machine": self.machine}

    def __repr__(self) -> str:
        return f"{spelled(self.key)}: {super().__repr__()}"


@dataclass(frozen=True)
class Cause(Change):
    machine: str | None
    levels: dict[str, str]
    """With no machine either, the change is general."""
    rows: int
    note: str = ""

    def __repr__(self) -> str:
        place = spelled(self.levels | ({"machine": self.machine} if self.machine else {}))
        return f"{place or 'everywhere'}: {super().__repr__()}"


@dataclass(frozen=True)
class NewFailure:
    """The most common way in which the new side fails, in the rows that are worse for it."""

    rows: int
    step: str | None
    error: str


@dataclass(frozen=True)
class Why:
    """What clearly changed when one row ran again, the largest first."""

    machine: str
    levels: dict[str, str]
    note: str
    resources: list["ResourceChange"]
    functions: list["FunctionChange"]
    base: dict[str, str]
    new: dict[str, str]
    """All the levels of each side, and its `machine`."""
    runs: int = 0
    """Of each side."""


@dataclass(frozen=True)
class Comparison(Change):
    benchmark: str
    metric: str
    maximize: bool
    threshold: float
    base: dict[str, str]
    new: dict[str, str]
    rows: list[Row]
    """The measured ones, and then those that are predicted to be worse."""
    causes: list[Cause]
    warnings: list[str] = field(default_factory=list)
    failure: NewFailure | None = None
    status: int | None = None
    """That of `--fail-if-worse`."""
    reason: str = ""
    """The gate's first line."""
    why: Why | None = None

    def __repr__(self) -> str:
        sides = f"{spelled(self.new)} against {spelled(self.base)}"
        title = f"{self.benchmark}, {self.metric}, {sides}: {super().__repr__()}"
        return brief(title, [*filter(None, [self.reason]), *self.causes], self.warnings)

    @property
    def measured(self) -> list[Row]:
        return [row for row in self.rows if row.measured]

    @property
    def predicted(self) -> list[Row]:
        return [row for row in self.rows if not row.measured]

    @property
    def only_fails(self) -> bool:
        """Whether the new side has no successful trial in any row."""
        return self.failure is not None and not any(row.new_trials for row in self.measured)

    @property
    def is_worse(self) -> bool:
        """Whether the whole, a row or a cause is worse by measurement."""
        return any(each.verdict == "worse" for each in (self, *self.measured, *self.causes))


def spelled(levels: Mapping[str, str]) -> str:
    return " ".join(f"{name}={level}" for name, level in levels.items())
