"""What a model says when it cannot answer, or doubts its answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral


@dataclass(frozen=True)
class MeasureMore:
    """The remedy for too small a sample. A caller may add how to choose the configurations."""

    count: int
    machine: str
    method: str = "joint"

    def __str__(self) -> str:
        return f"measure {self.count} more on {self.machine}"


@dataclass(frozen=True)
class Doubt:
    problem: str
    remedy: MeasureMore | str = ""

    def __str__(self) -> str:
        return f"{self.problem}; {self.remedy}" if self.remedy else self.problem


class ModelError(ValueError):
    """Data or arguments that a model cannot use. The message says what to measure or change."""

    def __init__(self, problem: str, remedy: MeasureMore | str = "") -> None:
        self.doubt = Doubt(problem, remedy)
        super().__init__(str(self.doubt))


def listing(names: Sequence[object], most: int = 12) -> str:
    """Names for a message."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more


def whole_number(name: str, value: object, least: int = 0) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise ModelError(f"{name} must be a whole number, {least} or more, not {value!r}")
    return int(value)
