"""One shared connection for each gateway, replaced when it is lost."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, Protocol, TypeVar

from harness.errors import LinkError, MachineError
from harness.remote.transports.ssh_config import Host


class Gateway(Protocol):
    def answers(self) -> bool: ...

    def close(self) -> None: ...


T = TypeVar("T")
G = TypeVar("G", bound=Gateway)


@dataclass
class _Entry(Generic[G]):
    lock: threading.Lock = field(default_factory=threading.Lock)
    connection: G | None = None
    failure: MachineError | None = None
    failed_at: float = 0.0


class Gateways(Generic[G]):
    def __init__(self, connect: Callable[[Host], G]) -> None:
        self._connect = connect
        self._lock = threading.Lock()
        self._entries: dict[str, _Entry[G]] = {}

    def reach(self, host: Host, log_in: Callable[[G | None], T]) -> T:
        """Call log_in with the host's gateway, and again if that had to be replaced meanwhile."""
        if host.gateway is None:
            return log_in(None)
        gateway = self._get(host.gateway)
        try:
            return log_in(gateway)
        except LinkError:
            replacement = self._get(host.gateway)
            if replacement is gateway:
                raise
        return log_in(replacement)

    def _get(self, host: Host) -> G:
        """A live connection. All who wait for one attempt share its failure."""
        asked_at = time.monotonic()
        with self._lock:
            entry = self._entries.setdefault(host.account, _Entry())
        with entry.lock:
            if entry.connection is not None:
                if entry.connection.answers():
                    return entry.connection
                entry.connection.close()
                entry.connection = None
            if entry.failure is None or entry.failed_at < asked_at:
                try:
                    entry.connection = self._connect(host)
                    return entry.connection
                except MachineError as error:
                    entry.failure, entry.failed_at = error, time.monotonic()
            kind = LinkError if isinstance(entry.failure, LinkError) else MachineError
            raise kind(f"gateway {host.address.host}: {entry.failure}")
