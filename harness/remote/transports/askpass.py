"""Brings the questions of an ssh process, which has no terminal, to the user."""

import contextlib
import os
import re
import shutil
import socket
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path

from harness.errors import MachineError
from harness.remote.transports.prompts import Dialogue

_PASSPHRASE = re.compile(r"Enter passphrase for (?:key )?'?(.+?)'?: *")
_PASSWORD = re.compile(r"(\S+@\S+)'s password: *")
_CHALLENGE = re.compile(r"\((\S+@\S+)\) (.*)", re.DOTALL)
_NEW_HOST = re.compile(r"The authenticity of host '(\S+).*?(SHA256:[\w+/]+)", re.DOTALL)


def socket_folder() -> Path:
    """A new private folder whose path is short and plain enough for ssh's sockets."""
    plain = re.fullmatch(r"[\w/.-]{1,50}", tempfile.gettempdir())
    return Path(tempfile.mkdtemp(prefix="harness-", dir=None if plain else "/tmp"))


class Askpass:
    """Answers for the processes that have its `environment`, for the length of one login."""

    def __init__(self, dialogue: Dialogue) -> None:
        self._unknown_key = ""
        self.on_no_answer: Callable[[], None] = lambda: None
        self._dialogue = dialogue
        self._folder = socket_folder()
        self._path = str(self._folder / "ask")
        self._ended = False
        self.environment = {
            "DISPLAY": "none",  # before version 8.4, ssh uses SSH_ASKPASS only if this is set
            **os.environ,
            "SSH_ASKPASS_PROMPT": "",
            "SSH_ASKPASS": str(Path(__file__).with_suffix(".sh")),
            "SSH_ASKPASS_REQUIRE": "force",
            "HARNESS_ASKPASS_PYTHON": sys.executable,
            "HARNESS_ASKPASS_SOCKET": self._path,
        }

    def __enter__(self) -> "Askpass":
        listener = socket.create_server(self._path, family=socket.AF_UNIX)
        threading.Thread(target=self._serve, args=(listener,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended = True
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX) as wake:
            wake.connect(self._path)
        shutil.rmtree(self._folder, ignore_errors=True)

    def explain_proxy_failure(self, said: str) -> None:
        """Raise MachineError if an ssh inside the ProxyCommand failed in a way that will last."""
        host = self._dialogue.host
        if self._unknown_key:
            raise MachineError(
                f"the ProxyCommand of {host} met a host key that is not known: "
                f"{self._unknown_key}. If that is the right fingerprint, run again with "
                "--accept-new-host-keys, or log in once with ssh."
            )
        if self._dialogue.unanswered:
            raise MachineError(
                f"the ProxyCommand of {host} needs a password or passphrase, and none was given"
            )
        if re.search(r"Permission denied \(|Host key verification failed|not found", said):
            raise MachineError(said)

    def _serve(self, listener: socket.socket) -> None:
        with listener, contextlib.suppress(OSError):
            while not self._ended:
                link = listener.accept()[0]
                with link, link.makefile("rb") as question:
                    kind, _, prompt = os.fsdecode(question.read()).partition("\n")
                    if kind == "none":  # such as "Confirm user presence"
                        self._dialogue.tell(prompt)
                    if kind == "none" or not prompt:
                        continue
                    answer = None if self._ended else self._answer(prompt)
                    if answer is not None:
                        link.sendall(os.fsencode(answer) + b"\n")

    def _answer(self, prompt: str) -> str | None:
        dialogue, host = self._dialogue, self._dialogue.host
        account = f"{host.user}@{host.get('hostkeyalias') or host.hostname}"
        if found := _NEW_HOST.match(prompt):
            if host.accept_new_host_key:
                return "yes"
            self._unknown_key = f"{found[1]}, {found[2]}"
            return "no"
        if found := _PASSPHRASE.fullmatch(prompt):
            return dialogue.passphrase(found[1])
        if found := _PASSWORD.fullmatch(prompt):
            answer = dialogue.password() if found[1] == account else dialogue.secret(prompt, prompt)
        elif (found := _CHALLENGE.fullmatch(prompt)) and found[1] == account:
            answer = dialogue.challenge(found[2])
        elif found and found[2].strip().lower() == "password:":
            answer = dialogue.secret(prompt, prompt)
        else:
            answer = dialogue.once(prompt)
        if answer is None:
            # ssh would send an empty password, and those count towards locking the account.
            self.on_no_answer()
        return answer
