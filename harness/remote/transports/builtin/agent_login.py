"""Logs in with a key of ssh-agent as OpenSSH does, which paramiko by itself does not.

paramiko has every key sign, wanted or not, and ends the connection if the agent refuses. But a
signature may cost the user a confirmation or a touch, and the next key may still work.
"""

import threading
from typing import Any

import paramiko
from paramiko.auth_handler import AuthHandler
from paramiko.common import cMSG_USERAUTH_REQUEST

from harness.remote.transports.builtin.connection import Connection


class UnsignedError(paramiko.AuthenticationException):
    """The server would take the key, but ssh-agent did not sign with it."""


def offer(connection: Connection, key: paramiko.PKey) -> list[str]:
    """Like Transport.auth_publickey."""
    if not connection.transport.is_active():
        raise EOFError
    handler, answered = _AskingFirst(connection), threading.Event()
    connection.transport.auth_handler = handler
    handler.auth_publickey(connection.host.user, key, answered)
    return handler.wait_for_response(answered)


class _AskingFirst(AuthHandler):
    def __init__(self, connection: Connection) -> None:
        super().__init__(connection.transport)
        self._connection = connection

    def _parse_service_accept(self: Any, accepted: paramiko.Message) -> None:
        """Ask whether the server would take the key (RFC 4252, section 7)."""
        self._accepted = accepted
        kind, blob = self._get_key_type_and_bits(self.private_key)
        question = paramiko.Message()
        question.add_byte(cMSG_USERAUTH_REQUEST)
        question.add(self.username, "ssh-connection", "publickey", False)
        question.add_string(self._finalize_pubkey_algorithm(kind))
        question.add_string(blob)
        self.transport._send_message(question)

    def _parse_userauth_info_request(self: Any, _: paramiko.Message) -> None:
        """The server's yes has the same message number as this request."""
        try:
            with self._connection.waiting_for_user():
                super()._parse_service_accept(self._accepted)  # type: ignore[misc]
        except (OSError, paramiko.SSHException):
            self.transport.saved_exception = UnsignedError()
            self.auth_event.set()
