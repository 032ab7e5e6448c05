"""A machine: how to reach it, and what starts its trials."""

from dataclasses import dataclass, field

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
