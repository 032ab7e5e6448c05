"""The byte stream under a connection: TCP, a gateway's channel, or a ProxyCommand."""

import contextlib
import os
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Mapping

import paramiko

from harness.remote.transports import base, refusals
from harness.remote.transports.process import ERROR_TAIL_BYTES
from harness.remote.transports.ssh_config import Host

_FAMILIES = {"inet": socket.AF_INET, "inet6": socket.AF_INET6}


class Wire:
    """What paramiko takes for a socket.

    Left to itself, paramiko wakes ten times a second to see whether it was closed, and retries
    a stalled send for ever. Here closing wakes it, and a stalled send ends the connection.
    """

    def __init__(self, stream: socket.socket | paramiko.Channel) -> None:
        self.heard_at: float | None = None
        self._stream = stream
        self._closed = False  # paramiko reads this
        stream.settimeout(base.SILENCE_S)

    def settimeout(self, _: float) -> None:
        pass

    def recv(self, count: int) -> bytes:
        try:
            data = self._stream.recv(count)
        except TimeoutError:
            raise
        except (OSError, EOFError):
            return b""
        if data:
            self.heard_at = time.monotonic()
        return data

    def send(self, data: bytes) -> int:
        try:
            return self._stream.send(data)
        except OSError:
            self.close()
            raise EOFError from None

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        if isinstance(self._stream, socket.socket):
            with contextlib.suppress(OSError):
                self._stream.shutdown(socket.SHUT_RDWR)
            self._stream.close()
        else:  # closing a channel sends a message, and the gateway may have stalled
            threading.Thread(target=self._close_channel, daemon=True).start()

    def complaint(self) -> str:
        """What the program behind the stream has said, if there is one."""
        return ""

    def _close_channel(self) -> None:
        with contextlib.suppress(OSError, EOFError, paramiko.SSHException):
            self._stream.close()


class ProxyWire(Wire):
    """A ProxyCommand, run by a shell as ssh runs it."""

    def __init__(self, command: str, environment: Mapping[str, str]) -> None:
        ours, theirs = socket.socketpair()
        super().__init__(ours)
        with theirs:
            self._process = subprocess.Popen(
                [os.environ.get("SHELL") or "/bin/sh", "-c", f"exec {command}"],
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=subprocess.PIPE,
                env=environment,
                bufsize=0,
                start_new_session=True,
            )
        self._errors = b""
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def close(self) -> None:
        if not self._closed and self._process.returncode is None:
            with contextlib.suppress(OSError):
                os.killpg(self._process.pid, signal.SIGHUP)
        super().close()

    def complaint(self) -> str:
        self._listener.join(1)
        said = " ".join(self._errors.decode(errors="replace").split())[-500:]
        return f"its ProxyCommand ended: {said}" if said else "its ProxyCommand ended"

    def _listen(self) -> None:
        assert self._process.stderr is not None
        with self._process.stderr as stream:
            while data := stream.read(ERROR_TAIL_BYTES):
                self._errors = (self._errors + data)[-ERROR_TAIL_BYTES:]
        self._process.wait()


def dial(host: Host) -> Wire:
    """A TCP connection to the first of the host's addresses that takes one."""
    family = _FAMILIES.get(host.get("addressfamily"), socket.AF_UNSPEC)
    source = (host.get("bindaddress"), 0) if host.get("bindaddress") else None
    try:
        found = socket.getaddrinfo(host.hostname, host.port, family, socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", error)
        raise refusals.unreachable(host, f"cannot resolve the name: {reason}") from error
    for *_, address in found:
        try:
            stream = socket.create_connection(
                (str(address[0]), host.port), host.connect_timeout_s, source
            )
            stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return Wire(stream)
        except TimeoutError:
            failure: Exception = refusals.silent(host)
        except OSError as error:
            failure = refusals.unreachable(host, str(error.strerror))
    raise failure
