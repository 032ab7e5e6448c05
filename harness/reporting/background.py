"""Does a part of the work on another core."""

import contextlib
import gc
import multiprocessing
import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from multiprocessing.connection import Connection
from typing import ParamSpec, TypeVar

Given = ParamSpec("Given")
Result = TypeVar("Result")


@contextlib.contextmanager
def in_background(work: Callable[[], Result]) -> Iterator[Callable[[], Result]]:
    """Starts `work` in a forked process, and yields a function that waits for its result.

    If that process fails, the function does the work itself, so an error is raised as usual.
    """
    with standing_by(work) as start:
        yield start()


@contextlib.contextmanager
def standing_by(
    work: Callable[Given, Result], prepare: Callable[[], object] = lambda: None
) -> Iterator[Callable[Given, Callable[[], Result]]]:
    """The same, but the process will `prepare` until the yielded function gives the arguments."""
    # A process that is not forked would spend what it saves on importing the libraries again.
    if sys.platform != "linux" or len(os.sched_getaffinity(0)) < 2:
        yield lambda *given, **named: partial(work, *given, **named)
        return
    ours, theirs = multiprocessing.Pipe()
    child = multiprocessing.get_context("fork").Process(
        target=_serve, args=(work, prepare, ours, theirs)
    )

    def start(*given: Given.args, **named: Given.kwargs) -> Callable[[], Result]:
        def wait() -> Result:
            try:
                result: Result = ours.recv()
            except (EOFError, OSError):
                return work(*given, **named)
            return result

        with contextlib.suppress(OSError):
            ours.send((given, named))
        return wait

    with ours:
        with theirs, contextlib.suppress(OSError):
            child.start()
        try:
            yield start
        finally:
            if child.pid:
                child.kill()
                child.join()


def _serve(
    work: Callable[..., object], prepare: Callable[[], object], parent: Connection, own: Connection
) -> None:
    # With this end open, the other would block for ever if the parent were killed.
    parent.close()
    # This process is short-lived, and a collection would copy the memory that it shares.
    gc.disable()
    with contextlib.suppress(BaseException):
        prepare()
        given, named = own.recv()
        own.send(work(*given, **named))
    # Streams and exit handlers belong to the parent.
    os._exit(0)
