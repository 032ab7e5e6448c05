import contextlib
import os

import pytest

from harness.errors import LinkError, MachineError
from harness.remote.transports import base
from harness.remote.transports.base import Address
from harness.remote.transports.connector import Connector
from tests.support.programs import require
from tests.support.sshd import Sshd, write_ssh_config


class Lab:
    """Servers and connectors in one folder, all ended with the test."""

    def __init__(self, folder, transport, stack):
        self.folder = folder
        self.transport = transport
        self.known_hosts = folder / "known_hosts"
        self.enter = stack.enter_context
        self.prompts = []
        self.on_notice = lambda text: None
        self._stack = stack

    def server(self, name="a", config=(), **options):
        return self.enter(Sshd(self.folder, name, config, **options))

    def configure(self, extra="", known=True, **hosts):
        return write_ssh_config(self.folder, hosts, extra=extra, known=known)

    def connect(self, accept_new=False, answers=()):
        """Make the connector that start() and run() use. It gives the answers in turn."""
        left = iter(answers)

        def ask(prompt):
            self.prompts.append(prompt)
            return next(left, None)

        self.connector = Connector(self.folder / "ssh_config", accept_new, ask, self.on_notice)
        self._stack.callback(self.connector.close)
        return self

    def start(self, host="a", command="sh", **address):
        return self.connector.start(Address(self.transport, host, **address), command)

    def run(self, host="a", command="echo $HOME", **address):
        """The output of a command."""
        with contextlib.closing(self.start(host, command, **address)) as pipes:
            return b"".join(iter(lambda: pipes.read(30), b"")).decode().strip()

    def refusal(self, **address):
        """The message of a failure that trying again would not mend."""
        with pytest.raises(MachineError) as caught:
            self.run(**address)
        assert not isinstance(caught.value, LinkError), caught.value
        return str(caught.value)


@pytest.fixture(params=["paramiko", "openssh"])
def transport(request):
    return request.param


@pytest.fixture
def lab(tmp_path, transport, monkeypatch):
    require("sshd")
    monkeypatch.delitem(os.environ, "SSH_AUTH_SOCK", raising=False)
    with contextlib.ExitStack() as stack:
        yield Lab(tmp_path, transport, stack)


@pytest.fixture
def impatient(monkeypatch):
    """Give up on a silent link after 2 s."""
    monkeypatch.setattr(base, "SILENCE_S", 2.0)
