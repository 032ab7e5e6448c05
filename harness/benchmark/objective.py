"""What decides which configuration is best."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Objective:
    metric: str = "time_s"
    maximize: bool = False
    where: list[str] = field(default_factory=list)
    """Limits, as `recommend --where` takes them."""
