"""The pipes of a process on the controller: a local command, or the system's ssh."""

import contextlib
import os
import select
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence

from harness.errors import LinkError
from harness.remote.transports import base

ERROR_TAIL_BYTES = 16384
_CHUNK_BYTES = 65536


class ProcessPipes:
    """A process in a session of its own, so that the terminal's Ctrl-C does not reach it."""

    def __init__(self, command: Sequence[str], env: Mapping[str, str] | None = None) -> None:
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=env,
            bufsize=0,
            start_new_session=True,
        )
        streams = (self._process.stdin, self._process.stdout, self._process.stderr)
        self._streams = [stream for stream in streams if stream is not None]
        self._stdin, self._stdout, self._stderr = (stream.fileno() for stream in self._streams)
        for stream in self._streams:
            os.set_blocking(stream.fileno(), False)
        self._readable = {self._stdout, self._stderr}
        self._output = bytearray()
        self._errors = b""
        # Descriptors are closed only under this lock: their numbers are reused at once.
        self._in_use = threading.Lock()
        self._wake_read, self._wake_write = os.pipe()
        self._closing = threading.Lock()
        self._closed = False

    def write(self, data: bytes) -> None:
        rest = memoryview(data)
        with self._using():
            deadline = time.monotonic() + base.SILENCE_S
            while rest:
                try:
                    rest = rest[os.write(self._stdin, rest[:_CHUNK_BYTES]) :]
                    deadline = time.monotonic() + base.SILENCE_S
                except BlockingIOError:
                    if time.monotonic() >= deadline:
                        raise LinkError(f"nothing could be sent for {base.SILENCE_S:g} s") from None
                    self._wait(deadline, to_write=True)
                except OSError as error:
                    self._take(self._stderr)
                    raise LinkError("the connection was lost") from error

    def read(self, timeout_s: float) -> bytes:
        deadline = time.monotonic() + timeout_s
        with self._using():
            while not self._output and self._stdout in self._readable:
                self._wait(deadline)
                if time.monotonic() >= deadline and not self._output:
                    raise LinkError(f"no answer for {timeout_s:g} s")
            data = bytes(self._output)
            self._output.clear()
            if not data:
                self._take(self._stderr)
            return data

    def error_output(self) -> str:
        if self._in_use.acquire(blocking=False):
            try:
                if not self._closed:
                    self._take(self._stderr)
            finally:
                self._in_use.release()
        return self._errors.decode(errors="replace")

    def close(self) -> None:
        with self._closing:
            if self._closed:
                return
            self._closed = True
            os.close(self._wake_write)
            with self._in_use:
                self._take(self._stderr)
                os.close(self._wake_read)
                for stream in self._streams:
                    stream.close()
        threading.Thread(target=self._process.wait, daemon=True).start()

    @contextlib.contextmanager
    def _using(self) -> Iterator[None]:
        with self._in_use:
            if self._closed:
                raise LinkError("the connection was closed")
            yield

    def _wait(self, deadline: float, to_write: bool = False) -> None:
        """Sleep until something happens. Both outputs are always read, so neither can stall."""
        poll = select.poll()
        for descriptor in (*self._readable, self._wake_read):
            poll.register(descriptor, select.POLLIN)
        if to_write:
            poll.register(self._stdin, select.POLLOUT)
        ready = poll.poll(min(max(deadline - time.monotonic(), 0), 3600) * 1000)
        if self._closed:
            raise LinkError("the connection was closed")
        for descriptor, _ in ready:
            self._take(descriptor)

    def _take(self, descriptor: int) -> None:
        if descriptor not in self._readable:
            return
        with contextlib.suppress(BlockingIOError):
            data = os.read(descriptor, _CHUNK_BYTES)
            if not data:
                self._readable.remove(descriptor)
            elif descriptor == self._stdout:
                self._output += data
            else:
                self._note_errors(data)

    def _note_errors(self, data: bytes) -> None:
        self._errors = (self._errors + data)[-ERROR_TAIL_BYTES:]
