"""Passwords and passphrases: asked once, one question at a time, and kept only in memory."""

import re
import threading
from collections.abc import Callable
from types import TracebackType

from harness.errors import LinkError
from harness.remote.transports.ssh_config import Host

# Anything else that a server asks, such as a one-time code, must not be answered from memory.
_PASSWORD_PROMPT = re.compile(r"(\S+'s )?password( for \S+)?: *", re.IGNORECASE)


class Prompts:
    """What the user has answered so far, by subject."""

    def __init__(
        self, ask: Callable[[str], str | None], tell: Callable[[str], None] = lambda text: None
    ) -> None:
        self.tell = tell
        self._ask = ask
        self._asking = threading.Lock()
        self.turn = threading.Lock()
        self.answers: dict[str, str] = {}
        self.given_up: set[str] = set()
        self.closed = False

    def ask(self, prompt: str) -> str | None:
        # A login may time out, and pass on its turn, while its question is still on the screen.
        with self._asking:
            return None if self.closed else self._ask(prompt)

    def close(self) -> None:
        self.closed = True
        self.answers.clear()


class Dialogue:
    """The questions of one login, as a context that ends with it.

    A login that has asked keeps the turn until it ends. Others therefore use an answer only once
    it has worked, and a typing mistake is one failed login, not one on every machine.
    """

    def __init__(self, prompts: Prompts, host: Host, is_gateway: bool) -> None:
        self.host = host
        self.unanswered = False
        self._prompts = prompts
        self._is_gateway = is_gateway
        self._state = threading.Lock()
        self._has_turn = False
        self._ended = False
        self._tried: set[tuple[str, str]] = set()
        self._given: dict[str, tuple[str, str | None]] = {}

    def __enter__(self) -> "Dialogue":
        return self

    def __exit__(
        self, _: type[BaseException] | None, error: BaseException | None, __: TracebackType | None
    ) -> None:
        with self._state:
            self._ended = True
            for subject, (answer, shared) in self._given.items():
                if error is None or isinstance(error, LinkError):
                    self._prompts.answers[subject] = answer
                if error is None and shared:
                    self._prompts.answers[shared] = answer
                if error is not None and not isinstance(error, LinkError):
                    self._prompts.answers.pop(subject, None)
                    if sum(tried == subject for tried, _ in self._tried) > 1:
                        self._prompts.given_up.add(subject)
            if self._has_turn:
                self._prompts.turn.release()

    def passphrase(self, file: str) -> str | None:
        return self.secret(f"key {file}", f"Passphrase for the key {file}: ")

    def password(self) -> str | None:
        user = self.host.user
        prompt = f"Password for {user}@{self.host.address.host}"
        if self._is_gateway:
            return self.secret(self.host.account, f"{prompt} (gateway): ")
        prompt += f" (also tried for {user} on this run's other machines): "
        return self.secret(self.host.account, prompt, shared=f"user {user}")

    def challenge(self, prompt: str, instructions: str = "") -> str | None:
        """Answer a server's own question."""
        if _PASSWORD_PROMPT.fullmatch(prompt):
            return self.password()
        return self.once(f"({self.host.user}@{self.host.address.host}) {instructions}{prompt}")

    def tell(self, text: str) -> None:
        """Pass on a notice that needs no answer."""
        self._prompts.tell(_printable(f"{self.host.address.host}: {text}"))

    def once(self, prompt: str) -> str | None:
        """Ask for something that is not worth remembering."""
        return self._ask(prompt) if self._take_turn() else None

    def secret(self, subject: str, prompt: str, shared: str | None = None) -> str | None:
        """An answer that this login has not tried yet. Asking again means that it was wrong."""
        subjects = [subject, shared] if shared else [subject]
        answer = self._recall(subjects)
        if answer is None and self._take_turn():
            answer = self._recall(subjects)
            if answer is None and self._prompts.given_up.isdisjoint(subjects):
                again = "That was refused. " if subject in self._given else ""
                answer = self._ask(again + prompt)
                if not answer:  # an empty line skips one machine; the end of input skips them all
                    self._prompts.given_up.update(subjects if answer is None else [subject])
        if not answer:
            self.unanswered = True
            return None
        with self._state:
            self._tried.add((subject, answer))
            self._given[subject] = (answer, shared)
            if self._ended:  # the server stopped waiting while the user typed
                self._prompts.answers[subject] = answer
        return answer

    def _recall(self, subjects: list[str]) -> str | None:
        for subject in subjects:
            answer = self._prompts.answers.get(subject)
            if answer is not None and (subjects[0], answer) not in self._tried:
                return answer
        return None

    def _take_turn(self) -> bool:
        if not self._has_turn:
            self._prompts.turn.acquire()
            with self._state:
                self._has_turn = not self._ended
                if self._ended:
                    self._prompts.turn.release()
        return not (self._ended or self._prompts.closed)

    def _ask(self, prompt: str) -> str | None:
        answer = self._prompts.ask(_printable(prompt))
        self.unanswered |= answer is None
        return answer


def _printable(text: str) -> str:
    """Part of it may come from the server, which must not drive the terminal."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text)
