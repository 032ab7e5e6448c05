"""Keeps simultaneous logins under what a default sshd allows."""

import random
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from harness.errors import LinkError
from harness.remote.transports.ssh_config import Host

T = TypeVar("T")

# By default sshd starts to drop connections when 10 have not yet logged in (MaxStartups).
LOGINS_AT_ONCE = 8
_RETRY_PAUSES_S = (0.05, 0.1, 0.2, 0.4, 0.8)


class DroppedError(LinkError):
    """The server hung up before it said anything, as a busy sshd does."""


class SilentError(LinkError):
    """The server did not answer in time."""


@dataclass
class _Queue:
    slots: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(LOGINS_AT_ONCE))
    succeeded_at: float = float("-inf")
    failed_at: float = float("-inf")
    failure: str = ""


class Throttle:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._queues: dict[str, _Queue] = {}
        self._closed = threading.Event()

    def run(self, host: Host, log_in: Callable[[], T]) -> T:
        """Call log_in when the server has room, and again if the server drops it."""
        # Hosts with the same ProxyCommand probably pass through the same sshd.
        shared_proxy = host.get("proxycommand") if host.proxy_command else ""
        with self._lock:
            proxy = self._queues.setdefault(shared_proxy or host.server, _Queue())
            queue = self._queues.setdefault(host.server, proxy if not shared_proxy else _Queue())
        queued_at = time.monotonic()
        with proxy.slots:
            # Otherwise 200 entries on a dead server would wait out its time-out 8 at a time.
            if queue.failed_at > max(queued_at, queue.succeeded_at):
                raise LinkError(queue.failure)
            started_at = time.monotonic()
            try:
                result = self._retry(queue, log_in)
            except (SilentError, DroppedError) as error:
                if queue.succeeded_at < started_at:
                    queue.failure, queue.failed_at = str(error), time.monotonic()
                raise
            queue.succeeded_at = time.monotonic()
            return result

    def close(self) -> None:
        self._closed.set()

    def _retry(self, queue: _Queue, log_in: Callable[[], T]) -> T:
        drops = 0
        while not self._closed.is_set():
            progress = queue.succeeded_at
            try:
                return log_in()
            except DroppedError:
                if drops == len(_RETRY_PAUSES_S):
                    raise
            self._closed.wait(_RETRY_PAUSES_S[drops] * random.uniform(0.5, 1.5))
            # A server that lets others in is only busy, so our turn will come.
            drops = min(drops + 1, 3) if queue.succeeded_at > progress else drops + 1
        raise LinkError("the connection was closed")
