"""Does a part of the work on a second core."""

import contextlib
import gc
import multiprocessing
import os
import sys
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from typing import TypeVar

Result = TypeVar("Result")


@contextlib.contextmanager
def in_background(work: Callable[[], Result]) -> Iterator[Callable[[], Result]]:
    """Starts `work` in a forked process, and yields a function that waits for its result.

    If that process fails, the function does the work itself, so an error is raised as usual.
    """
    # A process that is not forked would spend what it saves on importing the libraries again.
    if sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2:
        yield work
        return
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(
        target=_serve, args=(work, receiver, sender)
    )

    def wait() -> Result:
        try:
            result: Result = receiver.recv()
        except (EOFError, OSError):
            return work()
        return result

    with receiver:
        with sender, contextlib.suppress(OSError):
            child.start()
        try:
            yield wait
        finally:
            if child.pid:
                child.kill()
                child.join()


def _serve(work: Callable[[], object], receiver: Connection, sender: Connection) -> None:
    # With this end open, sending would block for ever if the parent were killed.
    receiver.close()
    # This process is short-lived, and a collection would copy the memory that it shares.
    gc.disable()
    with contextlib.suppress(BaseException):
        sender.send(work())
    # Streams and exit handlers belong to the parent.
    os._exit(0)
