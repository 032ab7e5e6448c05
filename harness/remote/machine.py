"""A machine: how to reach it, and what starts its trials."""

from dataclasses import dataclass, field

from harness.benchmark.digest import digest
from harness.remote.scheduler import Scheduler
from harness.remote.transports.base import Address


@dataclass(frozen=True)
class Machine:
    name: str
    address: Address
    python: str | None = None
    workdir: str | None = None
    scratch: str | None = None
    cpus: list[int] = field(default_factory=list)
    init: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    scheduler: Scheduler = field(default_factory=Scheduler)

    @property
    def settings(self) -> dict[str, str]:
        """Hashes of what it sets for its trials, since the values may be secret."""
        return {"cpus": digest(self.cpus), "init": digest(self.init), "env": digest(self.env)}
