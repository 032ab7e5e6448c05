"""The pipes of a command on a paramiko connection."""

import fnmatch
import os
import threading
import time

from harness.errors import LinkError, MachineError
from harness.remote.transports import base
from harness.remote.transports.builtin.connection import FAILURES, Connection
from harness.remote.transports.process import ERROR_TAIL_BYTES
from harness.remote.transports.ssh_config import Host

# paramiko copies what is left after each packet, so one large send is slow.
_CHUNK_BYTES = 32768
_STALL_CHECK_S = 0.05


class _Arrival(threading.Event):
    """Shared by both outputs, so the one that runs empty must not clear it."""

    def clear(self) -> None:
        pass

    def reset(self) -> None:
        super().clear()


class ChannelPipes:
    def __init__(self, connection: Connection, command: str) -> None:
        self._connection = connection
        self._output = bytearray()
        self._errors = b""
        self._taking = threading.Lock()
        self._closed = False
        try:
            with connection.deadline():
                self._channel = connection.transport.open_session()
                self._channel.update_environment(_environment(connection.host))
                self._channel.exec_command(command)
        except FAILURES as error:
            alive = connection.transport.is_active()
            connection.close()
            if alive and not connection.timed_out:
                raise MachineError(
                    f"{connection.host} accepts the login but runs no commands for this account"
                ) from error
            raise connection.lost() from error
        self._channel.settimeout(_STALL_CHECK_S)
        self._arrival = _Arrival()
        self._channel.in_buffer.set_event(self._arrival)
        self._channel.in_stderr_buffer.set_event(self._arrival)

    def write(self, data: bytes) -> None:
        sent, deadline = 0, time.monotonic() + base.SILENCE_S
        while sent < len(data):
            try:
                count = self._channel.send(data[sent : sent + _CHUNK_BYTES])
            except TimeoutError:
                if time.monotonic() >= deadline:
                    raise LinkError(f"nothing could be sent for {base.SILENCE_S:g} s") from None
                self._take()
                continue
            except FAILURES:
                count = 0
            if count == 0 or self._closed:
                raise LinkError("the connection was lost")
            sent, deadline = sent + count, time.monotonic() + base.SILENCE_S

    def read(self, timeout_s: float) -> bytes:
        deadline = time.monotonic() + timeout_s
        while not self._closed:
            self._arrival.reset()
            ended = self._channel.eof_received or self._channel.closed
            self._take()
            with self._taking:
                data = bytes(self._output)
                self._output.clear()
            if data or (ended and self._channel.eof_received):
                return data
            if ended:
                raise LinkError("the connection was lost")
            left_s = deadline - time.monotonic()
            if left_s <= 0:
                raise LinkError(f"no answer for {timeout_s:g} s")
            self._arrival.wait(min(left_s, 3600))
        raise LinkError("the connection was closed")

    def error_output(self) -> str:
        self._take()
        return self._errors.decode(errors="replace")

    def close(self) -> None:
        self._closed = True
        self._connection.close()
        self._arrival.set()

    def _take(self) -> None:
        """Both outputs share one window, so unread errors would stall the output."""
        with self._taking:
            try:
                if self._channel.recv_stderr_ready():
                    self._errors += self._channel.recv_stderr(1 << 30)
                    self._errors = self._errors[-ERROR_TAIL_BYTES:]
                if self._channel.recv_ready():
                    self._output += self._channel.recv(1 << 30)
            except FAILURES:
                self._connection.close()


def _environment(host: Host) -> dict[str | bytes, str | bytes]:
    """What ssh would pass on, so that trials see the same on either transport."""
    patterns = host.settings.get("sendenv", [])
    chosen = {
        name: value
        for name, value in os.environ.items()
        if any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)
    }
    chosen.update(setting.partition("=")[::2] for setting in host.settings.get("setenv", []))
    return {os.fsencode(name): os.fsencode(value) for name, value in chosen.items()}
