"""One SSH connection, on which no wait is endless."""

import contextlib
import logging
import threading
import time
from collections.abc import Iterator, Sequence
from typing import Any

import paramiko
from paramiko.common import MSG_CHANNEL_CLOSE, OPEN_FAILED_ADMINISTRATIVELY_PROHIBITED
from paramiko.ssh_exception import IncompatiblePeer

from harness.errors import LinkError, MachineError
from harness.remote.transports import base, refusals
from harness.remote.transports.builtin import known_hosts
from harness.remote.transports.builtin.wire import Wire
from harness.remote.transports.ssh_config import Host

FAILURES = (OSError, EOFError, paramiko.SSHException)
# The most that a machine can send unread. paramiko's 2 MiB would be 400 MiB for 200 machines.
_WINDOW_BYTES = 512 * 1024

logging.getLogger("paramiko").addHandler(logging.NullHandler())
logging.getLogger("paramiko").propagate = False


class _Transport(paramiko.Transport):
    host_key_algorithms: Sequence[str] = ()
    farewell = ""

    @property
    def preferred_keys(self) -> Sequence[str]:
        """paramiko would always put certificates last, where no server chooses them."""
        return self.host_key_algorithms

    def _parse_disconnect(self, message: paramiko.Message) -> None:
        """paramiko would only log the server's reason for hanging up."""
        message.get_int()
        self.farewell = message.get_binary().decode(errors="replace")

    def run(self) -> None:
        with contextlib.suppress(Exception):  # a thread's traceback would land on the display
            super().run()


class _NothingAfterClose:
    """Stands between a gateway's channel and its transport.

    One thread's data can otherwise overtake another's closing of the channel, and sshd then ends
    the whole connection, with every machine behind it.
    """

    def __init__(self, transport: paramiko.Transport) -> None:
        self._transport: Any = transport
        self._lock = threading.Lock()
        self._closed = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def _send_user_message(self, message: paramiko.Message) -> None:
        with self._lock:
            if not self._closed:
                self._closed = message.asbytes()[0] == MSG_CHANNEL_CLOSE
                self._transport._send_user_message(message)


class Connection:
    def __init__(self, host: Host, wire: Wire) -> None:
        self.host = host
        self.wire = wire
        self.timed_out = False
        self.transport = _Transport(wire, default_window_size=_WINDOW_BYTES)  # type: ignore[arg-type]
        # deadline() stands in for all of these.
        self.transport.banner_timeout = self.transport.handshake_timeout = 3600
        self.transport.auth_timeout = 24 * 3600
        self._timer: threading.Timer | None = None

    def shake_hands(self) -> None:
        """Agree on keys, and make sure that the server is the one that we mean."""
        self._choose_algorithms()
        try:
            with self.deadline(self.host.connect_timeout_s):
                self.transport.start_client()
                key = self.transport.get_remote_server_key()
        except IncompatiblePeer as error:
            raise MachineError(
                f"{self.host} has no algorithms in common with paramiko ({error}). "
                + refusals.TRY_OPENSSH
            ) from error
        except Exception as error:  # paramiko passes on whatever its parsers raise
            if self.timed_out or self.transport.remote_version:
                raise self.lost() from error
            raise refusals.dropped(self.host, self.wire.complaint()) from error
        if isinstance(key, paramiko.RSAKey) and key.get_bits() < self.host.least_rsa_bits:
            raise refusals.short_key(self.host)
        certificate = key.public_blob.key_blob if key.public_blob else None
        known_hosts.verify(self.host, key.asbytes(), certificate)

    def forward(self, target: Host) -> Wire:
        """A stream to a host behind this one."""
        try:
            channel = self.transport.open_channel(
                "direct-tcpip",
                (target.hostname, target.port),
                ("127.0.0.1", 0),
                timeout=target.connect_timeout_s,
            )
        except paramiko.ChannelException as error:
            if error.code == OPEN_FAILED_ADMINISTRATIVELY_PROHIBITED:
                raise refusals.forwarding_refused(target) from error
            raise refusals.unreachable(target, error.text) from error
        except FAILURES as error:
            if not self.transport.is_active():
                raise refusals.unreachable(target, "the gateway was lost") from error
            if "Timeout" in str(error):
                raise refusals.silent(target) from error
            raise refusals.unreachable(target, "Connect failed") from error
        channel.transport = _NothingAfterClose(self.transport)  # type: ignore[assignment]
        return Wire(channel)

    def answers(self) -> bool:
        """Whether it is alive. One that has been quiet for a while is asked."""
        patience_s = base.SILENCE_S / 4
        if time.monotonic() - (self.wire.heard_at or 0) > patience_s / 2:
            with contextlib.suppress(*FAILURES), self.deadline(patience_s):
                self.transport.global_request("keepalive@openssh.com")
        return self.transport.is_active()

    def lost(self) -> LinkError:
        if self.timed_out:
            return refusals.silent(self.host)
        return refusals.unreachable(self.host, self.transport.farewell or "the connection was lost")

    @contextlib.contextmanager
    def deadline(self, seconds: float | None = None) -> Iterator[None]:
        """Close the connection if the block takes too long, which ends any wait in paramiko."""
        self._arm(seconds or base.SILENCE_S)
        try:
            yield
        finally:
            self._disarm()

    @contextlib.contextmanager
    def waiting_for_user(self) -> Iterator[None]:
        """Suspend the deadline."""
        self._disarm()
        try:
            yield
        finally:
            self._arm(base.SILENCE_S)

    def close(self) -> None:
        self.wire.close()
        self.transport.close()

    def _arm(self, seconds: float) -> None:
        self._timer = threading.Timer(seconds, self._time_out)
        self._timer.daemon = True
        self._timer.start()

    def _disarm(self) -> None:
        if self._timer is not None:
            self._timer.cancel()

    def _time_out(self) -> None:
        self.timed_out = True
        self.close()

    def _choose_algorithms(self) -> None:
        def allowed(setting: str, supported: Sequence[str]) -> list[str]:
            names = self.host.get(setting).split(",")
            if "curve25519-sha256" in names:  # paramiko knows only its older name
                names.insert(names.index("curve25519-sha256"), "curve25519-sha256@libssh.org")
            return [name for name in dict.fromkeys(names) if name in supported]

        options = self.transport.get_security_options()
        options.kex = allowed("kexalgorithms", options.kex)
        options.ciphers = allowed("ciphers", options.ciphers)
        options.digests = allowed("macs", options.digests)
        keys = known_hosts.order_algorithms(self.host, list(options.key_types))
        permitted = self.host.get("hostkeyalgorithms").split(",")
        self.transport.host_key_algorithms = [name for name in keys if name in permitted]
        self.transport.use_compression(self.host.enabled("compression"))
