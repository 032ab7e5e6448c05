"""One connection to the agent on a machine: starts it, and passes requests to it."""

import contextlib
import functools
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import agent
from agent.masking import masking, secrets_of
from agent.output import complaint
from harness.benchmark.digest import digest
from harness.benchmark.workload import CHUNK_BYTES, InputFile
from harness.errors import DiskFullError, LinkError, MachineError
from harness.remote import scripts
from harness.remote.machine import Machine
from harness.remote.transports import base
from harness.remote.transports.base import Pipes

_START_S = 90.0
_ERRORS = {"machine": MachineError, "full": DiskFullError, "wiped": LinkError}


@functools.cache
def _agent_files() -> dict[str, str]:
    """The agent as a folder that Python can run."""
    return {
        path.name if path.stem == "__main__" else f"agent/{path.name}": path.read_text("utf-8")
        for path in sorted(Path(agent.__file__).parent.glob("*.py"))
    }


@functools.cache
def _agent_request() -> dict[str, Any]:
    files = _agent_files()
    sizes = [(name, len(text.encode())) for name, text in files.items()]
    return {"source": files["agent/boot.py"], "hash": digest(files), "sizes": sizes}


def agent_error(kind: str, message: str) -> MachineError:
    if kind == "full":
        message += "; free some space there and run again. Finished trials are kept"
    return _ERRORS[kind](message)


class Session:
    def __init__(self, pipes: Pipes, machine: Machine, store_id: str) -> None:
        """`pipes` belong to a new `sh`."""
        self._pipes = pipes
        self._received = bytearray()
        self._has_init = bool(machine.init)
        self._mask = masking(secrets_of(machine.init or "", {}), machine.env)
        self.warnings: list[str] = []
        """What `init` had to say, though it ended well."""
        self._reach_python(machine)
        workdir = machine.workdir or machine.scheduler.default_workdir
        self._send(dict(_agent_request(), workdir=workdir, store=store_id, machine=machine.name))
        if not self._reply()["ready"]:
            self._send(_agent_files())
            self._reply()

    def call(self, name: str, /, **arguments: Any) -> Any:
        """Call a method of agent.link.Requests."""
        self._send({"call": name, "arguments": arguments})
        return self._reply()["result"]

    def leave(self) -> None:
        """End what `init` left running, unless a plan or another login still needs it."""
        if self._has_init:
            with contextlib.suppress(MachineError):
                self.call("leave")

    def send_files(self, files: Iterable[InputFile], on_chunk: Callable[[str], None]) -> None:
        """Send those that the machine lacks. `on_chunk` gets the file's name, and may raise."""
        by_hash = {file.sha256: file for file in files}
        if not by_hash:
            return
        try:
            sizes = {key: file.size() for key, file in by_hash.items()}
            for key in self.call("lacking", sizes=sizes):
                self._put(by_hash[key], sizes[key], on_chunk)
        except OSError as error:
            raise MachineError(f"cannot send {error.filename}: {error.strerror}") from error

    def _put(self, file: InputFile, size: int, on_chunk: Callable[[str], None]) -> None:
        arguments = {"sha256": file.sha256, "size": size, "name": file.name}
        chunks = file.chunks()
        chunk = next(chunks, b"")
        self._send({"call": "put", "arguments": arguments})
        for start in range(0, size, CHUNK_BYTES):
            on_chunk(file.name)
            # A file that shrank is padded: the agent then finds that its hash is wrong.
            wanted = min(CHUNK_BYTES, size - start)
            self._pipes.write(chunk[:wanted].ljust(wanted))
            chunk = next(chunks, b"")
        self._reply()

    def _reach_python(self, machine: Machine) -> None:
        self._pipes.write(scripts.login_script(machine).encode())
        step, chatter = "", ""
        while step != "python":
            line = self._line(_START_S if step else base.SILENCE_S)
            if line is None:
                said = chatter + self._text(self._received)
                if step in ("shell", "errors") and machine.init:
                    raise MachineError(
                        self._with_output(
                            "'init' or a login script failed", said if step == "errors" else ""
                        )
                    )
                raise LinkError(self._with_output("the login ended before the agent started", said))
            if (text := self._text(line)).startswith(scripts.MARKER):
                if step == "errors" and (said := complaint(chatter, mask=self._mask)):
                    self.warnings.append(f"init: exited with status 0, but said: {said}")
                step = text.removeprefix(scripts.MARKER).strip()
                chatter = "" if step in ("errors", "init") and machine.init else chatter
            elif text:
                chatter = f"{chatter}{text}\n"[-4000:]
            if step == "nothing":
                raise MachineError(scripts.no_python(machine))

    def _send(self, request: object) -> None:
        self._pipes.write(json.dumps(request, separators=(",", ":")).encode() + b"\n")

    def _reply(self) -> Any:
        while (line := self._line(base.SILENCE_S)) is not None:
            # Heartbeats are empty, and a job that a login script left behind may print anything.
            if line.startswith(b'{"'):
                reply = json.loads(line)
                if "error" in reply:
                    raise agent_error(reply["kind"], reply["error"])
                return reply
        raise LinkError(self._with_output("the agent's connection ended", ""))

    def _line(self, timeout_s: float) -> bytes | None:
        """None at the end of the output."""
        searched = 0
        while (end := self._received.find(b"\n", searched)) < 0:
            searched = len(self._received)
            if not (data := self._pipes.read(timeout_s)):
                return None
            self._received += data
        line = bytes(self._received[:end])
        del self._received[: end + 1]
        return line

    def _with_output(self, problem: str, output: str) -> str:
        lines = self._mask(output + self._pipes.error_output()).strip().splitlines()
        return f"{problem}: {' / '.join(lines[-3:])[-500:]}" if lines else problem

    @staticmethod
    def _text(data: bytes | bytearray) -> str:
        return data.decode(errors="replace")
