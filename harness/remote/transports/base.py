"""What every transport offers: it starts a command and gives its pipes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

SILENCE_S = 20.0
"""How long a link may carry nothing before it counts as lost."""


@dataclass(frozen=True)
class Address:
    """How to reach a machine. A field left as None comes from the user's ssh configuration."""

    transport: str  # "local", "paramiko" or "openssh"
    host: str = ""
    user: str | None = None
    port: int | None = None
    key: Path | None = None
    jump: str | None = None


class Pipes(Protocol):
    """A running command. One thread uses it; any thread may close it."""

    def write(self, data: bytes) -> None:
        """Send all the bytes. Raises LinkError if the link is lost or stalls for SILENCE_S."""

    def read(self, timeout_s: float) -> bytes:
        """The next output, or b"" at its end. Raises LinkError after timeout_s of silence."""

    def error_output(self) -> str:
        """The end of the command's standard error so far."""

    def close(self) -> None:
        """Let go of the command and its connection, without waiting for the other side."""
