"""The one door to all transports."""

import contextlib
import resource
import threading
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from harness.errors import LinkError, MachineError
from harness.remote.transports.base import Address, Pipes
from harness.remote.transports.process import ProcessPipes
from harness.remote.transports.prompts import Prompts
from harness.remote.transports.ssh_config import Host, SshConfig
from harness.remote.transports.throttle import Throttle

_FILES_PER_MACHINE = 8


class _SshTransport(Protocol):
    def start(self, host: Host, command: str) -> Pipes: ...

    def close(self) -> None: ...


def _paramiko(prompts: Prompts, throttle: Throttle) -> _SshTransport:
    from harness.remote.transports.builtin.transport import ParamikoTransport

    return ParamikoTransport(prompts, throttle)


def _openssh(prompts: Prompts, throttle: Throttle) -> _SshTransport:
    from harness.remote.transports.openssh import OpenSshTransport

    return OpenSshTransport(prompts, throttle)


_SSH_TRANSPORTS = {"paramiko": _paramiko, "openssh": _openssh}


class Connector:
    """Starts commands on machines, from any number of threads.

    `ask` reads a secret, or returns None when nobody can be asked. Its calls never overlap.
    `tell` shows what a login waits for, such as a touch of a security key.
    Raises InputError if `ssh_config` is missing or has a mistake.
    """

    def __init__(
        self,
        ssh_config: Path | None,
        accept_new_host_keys: bool,
        ask: Callable[[str], str | None],
        tell: Callable[[str], None] = lambda text: None,
    ) -> None:
        self._config = SshConfig(ssh_config, accept_new_host_keys)
        self._prompts = Prompts(ask, tell)
        self._throttle = Throttle()
        self._lock = threading.Lock()
        self._transports: dict[str, _SshTransport] = {}
        self._started: weakref.WeakSet[Pipes] = weakref.WeakSet()
        self._starting = 0
        self._closed = False

    def start(self, address: Address, command: str) -> Pipes:
        """Run a shell command, on a connection of its own.

        Raises LinkError for a failure that may pass, and MachineError for one that will not.
        """
        with self._lock:
            self._refuse_if_closed()
            self._starting += 1
            _allow_open_files(_FILES_PER_MACHINE * (self._starting + len(self._started)) + 128)
        try:
            pipes = self._start(address, command)
        except OSError as error:
            raise MachineError(f"the controller cannot start a connection: {error}") from error
        finally:
            with self._lock:
                self._starting -= 1
        with self._lock:
            self._started.add(pipes)
            if self._closed:
                pipes.close()
            self._refuse_if_closed()
        return pipes

    def close(self) -> None:
        """Let go of every connection, also those that are still logging in."""
        with self._lock:
            self._closed = True
            everything: list[Pipes | _SshTransport] = [*self._started, *self._transports.values()]
        self._throttle.close()
        self._prompts.close()
        for each in everything:
            each.close()

    def _start(self, address: Address, command: str) -> Pipes:
        if address.transport == "local":
            # A second shell in between would drop bash's exported functions.
            return ProcessPipes(["/bin/sh"] if command == "sh" else ["/bin/sh", "-c", command])
        host = self._config.resolve(address, command)
        with self._lock:
            self._refuse_if_closed()
            if address.transport not in self._transports:
                make = _SSH_TRANSPORTS[address.transport]
                self._transports[address.transport] = make(self._prompts, self._throttle)
        return self._transports[address.transport].start(host, command)

    def _refuse_if_closed(self) -> None:
        if self._closed:
            raise LinkError("the connection was closed")


def _allow_open_files(count: int) -> None:
    """The usual soft limits, 256 and 1024, are too low for hundreds of machines."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < count:
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(
                resource.RLIMIT_NOFILE, (count if hard < 0 else min(count, hard), hard)
            )
