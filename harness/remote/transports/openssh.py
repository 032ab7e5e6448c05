"""The transport that runs the system's ssh."""

import contextlib
import os
import re
import shlex
import shutil
import signal
import subprocess
import threading
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from harness.errors import LinkError
from harness.remote.transports import base
from harness.remote.transports.askpass import Askpass, socket_folder
from harness.remote.transports.gateways import Gateways
from harness.remote.transports.openssh_log import diagnose, without_chatter
from harness.remote.transports.process import ProcessPipes
from harness.remote.transports.prompts import Dialogue, Prompts
from harness.remote.transports.ssh_config import Host, without_remote_command
from harness.remote.transports.throttle import Throttle

T = TypeVar("T")

_SSH_FAILED = 255
_LOG_BYTES = 256 * 1024
_LOGGED_IN = re.compile(rb"^debug1: Entering interactive session", re.MULTILINE)
# Settings that suit a person at a terminal, but would break a pipe or leave something behind.
_OVERRIDES = {
    "ClearAllForwardings": "yes",
    "ControlPersist": "no",
    "FingerprintHash": "sha256",
    "ForkAfterAuthentication": "no",
    "ForwardX11": "no",
    "NoHostAuthenticationForLocalhost": "no",
    "PermitLocalCommand": "no",
    "SessionType": "default",
    "StdinNull": "no",
    "UpdateHostKeys": "no",
    "VisualHostKey": "no",
}
# A gateway's ssh runs no command and so would outlive a killed controller. This ends it, and
# removes its socket's folder ($0), as soon as our end of standard input closes.
_WHILE_WE_LIVE = (
    'exec 3<&0; { read -r _ <&3; rm -rf "$0"; kill 0; } >/dev/null 2>&1 & exec "$@" 3<&- </dev/null'
)


class _SshPipes(ProcessPipes):
    def __init__(self, command: Sequence[str], env: Mapping[str, str]) -> None:
        self.log = b""
        self._logging_in = True
        super().__init__(command, env)

    def wait_for_login(self) -> bool:
        """False if ssh ends first. Its own time-outs see to it that one of the two happens."""
        with self._using():
            while self._logging_in and self._stderr in self._readable:
                self._wait(time.monotonic() + 1)
                if self._process.poll() is not None:
                    self._take(self._stderr)
                    break
        return not self._logging_in

    def is_running(self) -> bool:
        self.error_output()  # a gateway's log must not fill its pipe
        return self._process.poll() is None

    def read(self, timeout_s: float) -> bytes:
        data = super().read(timeout_s)
        if not data:
            with contextlib.suppress(subprocess.TimeoutExpired):
                if self._process.wait(1) == _SSH_FAILED or self._process.returncode < 0:
                    raise LinkError("the connection was lost")
        return data

    def error_output(self) -> str:
        return without_chatter(super().error_output())

    def stop(self) -> None:
        if self._process.poll() is None:
            with contextlib.suppress(OSError):
                os.killpg(self._process.pid, signal.SIGTERM)

    def close(self) -> None:
        self.stop()
        super().close()

    def skip_login(self) -> None:
        self._logging_in = False

    def _note_errors(self, data: bytes) -> None:
        if self._logging_in:
            self.log = (self.log + data)[-_LOG_BYTES:]
            found = _LOGGED_IN.search(self.log)
            if found is None:
                return
            data, self.log, self._logging_in = self.log[found.start() :], b"", False
        super()._note_errors(data)


class _Master:
    """An ssh that is logged in to a gateway, and carries other connections through a socket."""

    def __init__(self, socket: Path, pipes: _SshPipes | None) -> None:
        self.socket = socket
        self._pipes = pipes  # None for one that the user started
        if pipes is not None:
            threading.Thread(target=self._drain, args=(pipes,), daemon=True).start()

    def answers(self) -> bool:
        return self._pipes.is_running() if self._pipes else _is_master(self.socket)

    def reason_for_refusing(self) -> str:
        """Its log does not say which host a reason is for, so one counts only if it is alone."""
        log = self._pipes.error_output() if self._pipes else ""
        reasons = set(re.findall(r"open failed: .*", log))
        return reasons.pop() if len(reasons) == 1 else ""

    def close(self) -> None:
        if self._pipes is not None:
            self._pipes.close()
            shutil.rmtree(self.socket.parent, ignore_errors=True)

    def _drain(self, pipes: _SshPipes) -> None:
        """It logs each connection that it carries, and would stall on a full pipe."""
        with contextlib.suppress(LinkError):
            pipes.read(float("inf"))


class OpenSshTransport:
    def __init__(self, prompts: Prompts, throttle: Throttle) -> None:
        self._prompts = prompts
        self._throttle = throttle
        self._gateways = Gateways(self._start_master)
        self._lock = threading.Lock()
        self._running: weakref.WeakSet[_SshPipes | _Master] = weakref.WeakSet()
        self._closed = False

    def start(self, host: Host, command: str) -> base.Pipes:
        options = ["-oControlMaster=no"]
        if _users_master(host):
            pipes = _SshPipes(_command(host, options, None, command), os.environ)
            pipes.skip_login()
            return pipes

        def log_in(gateway: _Master | None) -> _SshPipes:
            ssh = _command(host, [*options, "-oControlPath=none"], gateway, command)
            return self._log_in(host, ssh, gateway, is_gateway=False)

        return self._reach(host, log_in)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            running = list(self._running)
        for each in running:
            each.close()

    def _start_master(self, host: Host) -> _Master:
        if socket := _users_master(host):
            return _Master(socket, None)

        def log_in(gateway: _Master | None) -> _Master:
            socket = socket_folder() / "master"
            ssh = _command(host, ["-N", "-oControlMaster=yes", "-S", str(socket)], gateway)
            guarded = ["/bin/sh", "-c", _WHILE_WE_LIVE, str(socket.parent), *ssh]
            try:
                return _Master(socket, self._log_in(host, guarded, gateway, is_gateway=True))
            except BaseException:
                shutil.rmtree(socket.parent, ignore_errors=True)
                raise

        master = self._reach(host, log_in)
        self._keep(master)
        return master

    def _reach(self, host: Host, log_in: Callable[[_Master | None], T]) -> T:
        return self._gateways.reach(
            host, lambda gateway: self._throttle.run(host, lambda: log_in(gateway))
        )

    def _log_in(
        self, host: Host, ssh: list[str], gateway: _Master | None, is_gateway: bool
    ) -> _SshPipes:
        with Dialogue(self._prompts, host, is_gateway) as dialogue, Askpass(dialogue) as askpass:
            pipes = _SshPipes(ssh, askpass.environment)
            askpass.on_no_answer = pipes.stop
            self._keep(pipes)
            if pipes.wait_for_login():
                return pipes
            pipes.close()
            log = pipes.log.decode(errors="replace")
            if gateway and "Stdio forwarding request failed" in log:
                log += gateway.reason_for_refusing()
            error = diagnose(host, log, dialogue.unanswered)
            if host.proxy_command and isinstance(error, LinkError):
                askpass.explain_proxy_failure(str(error))
            raise error

    def _keep(self, started: _SshPipes | _Master) -> None:
        with self._lock:
            self._running.add(started)
            if self._closed:
                started.close()
                raise LinkError("the connection was closed")


def _command(host: Host, options: list[str], gateway: _Master | None, *command: str) -> list[str]:
    """The first value that ssh gets for a setting wins, so these win over the configuration."""
    # Older versions reject the settings that they do not list.
    settings = {name: value for name, value in _OVERRIDES.items() if name.lower() in host.settings}
    if not command:
        settings.pop("SessionType", None)
    settings |= {
        # `no` would let a changed key through.
        "StrictHostKeyChecking": "accept-new" if host.accept_new_host_key else "yes",
        "ConnectTimeout": str(max(round(host.connect_timeout_s), 1)),
        "ServerAliveInterval": str(max(round(base.SILENCE_S / 4), 1)),
        "ServerAliveCountMax": "3",
        # The log is the only sign that the login is over, and it names the keys on both sides.
        "LogLevel": "DEBUG1",
    }
    if gateway is not None:
        # ssh's own ProxyJump would pass none of these settings on, and log in once per machine.
        hop = ["ssh", "-F", os.devnull, "-oProxyCommand=false", "-S", str(gateway.socket)]
        hop += ["-W", f"[{host.hostname}]:{host.port}", "gateway"]
        settings |= {"ProxyCommand": shlex.join(hop).replace("%", "%%"), "ProxyUseFdpass": "no"}
    elif host.address.jump == "none":
        settings["ProxyCommand"] = "none"
    flags = [f"-o{name}={value}" for name, value in settings.items()] + without_remote_command()
    return ["ssh", "-T", *options, *flags, *host.arguments, "--", host.address.host, *command]


def _users_master(host: Host) -> Path | None:
    """A connection that the user has opened for sharing, perhaps to get past a second factor."""
    socket = Path(host.get("controlpath"))
    return socket if socket.is_socket() and _is_master(socket) else None


def _is_master(socket: Path) -> bool:
    check = ["ssh", "-F", os.devnull, "-S", str(socket).replace("%", "%%"), "-O", "check", "master"]
    try:
        done = subprocess.run(
            check, stdin=subprocess.DEVNULL, capture_output=True, timeout=base.SILENCE_S
        )
    except subprocess.TimeoutExpired:
        return False
    return done.returncode == 0
