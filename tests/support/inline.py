"""Runs the command in this process, which saves importing its libraries each time."""

import contextlib
import io
import sys
import threading
from types import SimpleNamespace
from unittest import mock

import pytest

from harness.cli.main import main
from tests.support.lab import Lab


def harness(*arguments, cwd=".", expect=0):
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with (
        mock.patch("sys.argv", ["harness", *map(str, arguments)]),
        # pytest would turn into mere warnings what a user sees as tracebacks.
        mock.patch("threading.excepthook", threading.__excepthook__),
        mock.patch("sys.unraisablehook", sys.__unraisablehook__),
        contextlib.chdir(cwd),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    stdout, stderr = (stream.buffer.getvalue().decode() for stream in (out, err))
    assert "Traceback" not in stderr, stderr
    assert expect in (None, ended.value.code), stdout + stderr
    return SimpleNamespace(stdout=stdout, stderr=stderr, returncode=ended.value.code)


class InlineLab(Lab):
    """Only `start` and `--detach` get a process, since they are about its life and its end."""

    def do(self, name="run", *arguments, expect=0):
        if "--detach" in arguments:
            return super().do(name, *arguments, expect=expect)
        done = harness(name, self.inventory, *arguments, expect=expect)
        return done.stderr + done.stdout

    def _result(self, name, *arguments):
        done = harness(name, self.inventory, *arguments, expect=None)
        assert done.returncode in (0, 1), done.stderr
        return done.stdout
