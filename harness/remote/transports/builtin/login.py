"""Proves who we are, by the methods that both the server and the configuration allow."""

import contextlib
from collections.abc import Callable

import paramiko

from harness.errors import MachineError
from harness.remote.transports import refusals
from harness.remote.transports.builtin import agent_login
from harness.remote.transports.builtin.connection import FAILURES, Connection
from harness.remote.transports.builtin.identities import Identities
from harness.remote.transports.prompts import Dialogue

_SWITCHES = {
    "publickey": "pubkeyauthentication",
    "keyboard-interactive": "kbdinteractiveauthentication",
    "password": "passwordauthentication",
}


class Login:
    def __init__(self, connection: Connection, identities: Identities, dialogue: Dialogue) -> None:
        self._connection = connection
        self._transport = connection.transport
        self._host = connection.host
        self._dialogue = dialogue
        self._tried: list[str] = []
        self._keys = identities.offers(dialogue, self._tried)
        self._methods: list[str] = []
        self._questions = 0
        self._gave_up = False

    def run(self) -> None:
        """Raises MachineError if the server refuses, and LinkError if it is lost."""
        steps = {
            "publickey": self._try_key,
            "keyboard-interactive": self._try_challenge,
            "password": self._try_password,
        }
        wanted = self._wanted_methods()
        with contextlib.closing(self._keys):
            self._attempt(lambda: self._transport.auth_none(self._host.user))
            while not self._transport.is_authenticated():
                # A server may want several methods in turn, so its list can change.
                method = next((each for each in wanted if each in self._methods), None)
                if method is None:
                    raise self._refused(refusals.TRY_OPENSSH)
                if not steps[method]():
                    wanted.remove(method)

    def _wanted_methods(self) -> list[str]:
        order = self._host.get("preferredauthentications") or ",".join(_SWITCHES)
        return [
            method
            for method in order.split(",")
            if method in _SWITCHES
            and self._host.enabled(_SWITCHES[method])
            and (method == "publickey" or not self._host.enabled("batchmode"))
        ]

    def _try_key(self) -> bool:
        offer = next(self._keys, None)
        if offer is None:
            return False
        name, key = offer
        self._tried.append(name)
        if isinstance(key, paramiko.AgentKey):
            self._attempt(lambda: agent_login.offer(self._connection, key))
        else:
            self._attempt(lambda: self._transport.auth_publickey(self._host.user, key))
        return True

    def _try_password(self) -> bool:
        password = self._dialogue.password() if self._may_ask() else None
        if password is None:
            return False
        self._questions += 1
        self._tried.append("a password")
        self._attempt(lambda: self._transport.auth_password(self._host.user, password, None, False))
        return True

    def _try_challenge(self) -> bool:
        if not self._may_ask():
            return False
        asked = False

        def answer(title: str, instructions: str, prompts: list[tuple[str, bool]]) -> list[str]:
            nonlocal asked
            heading = "".join(f"{text}\n" for text in (title, instructions) if text)
            answers = []
            for prompt, _ in prompts:
                asked = True
                with self._connection.waiting_for_user():
                    reply = self._dialogue.challenge(prompt, heading)
                if reply is None:
                    # An empty answer would count towards locking the account.
                    self._gave_up = True
                    raise paramiko.AuthenticationException
                self._tried.append("a password")
                answers.append(reply)
            return answers

        self._attempt(lambda: self._transport.auth_interactive(self._host.user, answer))
        self._questions += asked
        return asked

    def _may_ask(self) -> bool:
        return self._questions < int(self._host.get("numberofpasswordprompts"))

    def _attempt(self, send: Callable[[], list[str]]) -> None:
        try:
            with self._connection.deadline():
                self._methods = send()
        except paramiko.BadAuthenticationType as error:
            self._methods = list(error.allowed_types)
        except agent_login.UnsignedError:
            self._tried[-1] += " (ssh-agent refused to sign with it)"
        except FAILURES as error:
            if self._gave_up:
                raise self._refused() from error
            if "authentication failures" in self._transport.farewell:
                raise self._refused(refusals.TOO_MANY_KEYS) from error
            if not self._transport.is_active():
                raise self._connection.lost() from error

    def _refused(self, advice: str = "") -> MachineError:
        tried = list(dict.fromkeys(self._tried))
        return refusals.login_refused(
            self._host, tried, self._methods, self._dialogue.unanswered, advice
        )
