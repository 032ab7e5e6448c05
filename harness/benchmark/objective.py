"""What decides which configuration is best."""

import re
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Objective:
    metric: str = "time_s"
    maximize: bool = False
    where: list[str] = field(default_factory=list)
    """Limits, as `recommend --where` takes them."""

    def needs(self, metric: str) -> bool:
        """Whether it ranks by that metric, or has a limit on it."""
        named = re.compile(rf"(?<![\w-]){re.escape(metric)}\s*[<>=!]")
        return metric == self.metric or any(map(named.search, self.where))
