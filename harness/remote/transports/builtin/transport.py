"""Finds the way to a host, logs in and starts the command."""

import contextlib
import threading
import weakref

from harness.errors import LinkError, MachineError
from harness.remote.transports.askpass import Askpass
from harness.remote.transports.base import Pipes
from harness.remote.transports.builtin.connection import Connection
from harness.remote.transports.builtin.identities import Identities
from harness.remote.transports.builtin.login import Login
from harness.remote.transports.builtin.pipes import ChannelPipes
from harness.remote.transports.builtin.wire import ProxyWire, dial
from harness.remote.transports.gateways import Gateways
from harness.remote.transports.prompts import Dialogue, Prompts
from harness.remote.transports.ssh_config import Host
from harness.remote.transports.throttle import Throttle


class ParamikoTransport:
    def __init__(self, prompts: Prompts, throttle: Throttle) -> None:
        self._prompts = prompts
        self._throttle = throttle
        self._identities = Identities()
        self._gateways = Gateways(lambda host: self._connect(host, is_gateway=True))
        self._lock = threading.Lock()
        self._connections: weakref.WeakSet[Connection] = weakref.WeakSet()
        self._closed = False

    def start(self, host: Host, command: str) -> Pipes:
        return ChannelPipes(self._connect(host, is_gateway=False), command)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            connections = list(self._connections)
        for connection in connections:
            connection.close()

    def _connect(self, host: Host, is_gateway: bool) -> Connection:
        for setting in ("BindInterface", "ProxyUseFdpass"):
            if host.enabled(setting.lower()):
                raise MachineError(
                    f"paramiko has no {setting}, which the ssh configuration sets for {host}. "
                    "Give this machine `transport: openssh`."
                )

        def through(gateway: Connection | None) -> Connection:
            return self._throttle.run(host, lambda: self._log_in(host, gateway, is_gateway))

        return self._gateways.reach(host, through)

    def _log_in(self, host: Host, gateway: Connection | None, is_gateway: bool) -> Connection:
        with Dialogue(self._prompts, host, is_gateway) as dialogue, contextlib.ExitStack() as stack:
            askpass = stack.enter_context(Askpass(dialogue)) if host.proxy_command else None
            if askpass:
                connection = Connection(host, ProxyWire(host.proxy_command, askpass.environment))
                askpass.on_no_answer = connection.close
            else:
                connection = Connection(host, gateway.forward(host) if gateway else dial(host))
            try:
                with self._lock:
                    if self._closed:
                        raise LinkError("the connection was closed")
                    self._connections.add(connection)
                connection.shake_hands()
                Login(connection, self._identities, dialogue).run()
            except BaseException as error:
                connection.close()
                if askpass and isinstance(error, LinkError):
                    askpass.explain_proxy_failure(str(error))
                raise
            return connection
