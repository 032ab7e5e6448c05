"""Runs a function in a fork, which can be killed, and which leaves no process behind."""

import os
import pickle
from typing import Callable, TypeVar, cast

from agent import processes
from agent.names import Wiped

Result = TypeVar("Result")


def in_child(function: Callable[[], Result]) -> Result:
    """Returns what it returns, and raises what it raises. A signal handler that raises ends it."""
    reading, writing = os.pipe()
    pid = os.fork()
    if not pid:
        try:
            # It finishes and tidies up even if the connection's processes are killed.
            os.setsid()
            processes.adopt_orphans()
            try:
                answer: object = function()
            except Exception as error:
                answer = error
            processes.end_children()
            with open(writing, "wb") as file:
                pickle.dump(answer, file)
        finally:
            os._exit(0)
    os.close(writing)
    try:
        with open(reading, "rb") as pipe:
            data = pipe.read()
    finally:
        processes.kill(pid)
        os.waitpid(pid, 0)
    answer = pickle.loads(data) if data else Wiped()
    if isinstance(answer, Exception):
        raise answer
    return cast(Result, answer)
