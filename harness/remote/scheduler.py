"""What starts a plan's agent on a machine."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from typing import ClassVar

from agent.names import Json
from agent.records import PlanStatus


@dataclass(frozen=True)
class Scheduler:
    """A process on the login's own host, detached from the login. `slurm.Slurm` submits jobs."""

    is_batch: ClassVar[bool] = False
    """Whether trials run on other hosts than the login's, so that only a job can see them."""
    default_workdir: ClassVar[str] = "/var/tmp"
    worker: ClassVar[str] = "its agent"
    restarting: ClassVar[str] = "starting it again for"

    nodes: int = 1

    def settings(self) -> Json | None:
        """A running plan with others is out of date."""
        return asdict(self) if self.is_batch else None

    def placement(self) -> list[object] | None:
        """The settings that decide which hardware a plan gets."""
        return None

    def request(self, excluded: Collection[str] = ()) -> Json | None:
        """The job that the agent is to submit, on none of the excluded nodes."""
        return None

    def is_outage(self, problem: str) -> bool:
        """Whether a failure to start a plan will pass."""
        return False

    def why_no_trial(self, ended: PlanStatus) -> str:
        """The likeliest reason that a plan ended and measured nothing."""
        return " / ".join(ended.log.splitlines()[-3:]) or "does one kill it?"
