"""Runs the command in this process, which saves importing the models' libraries each time."""

import contextlib
import io
from types import SimpleNamespace
from unittest import mock

import pytest

from harness.cli.main import main


def harness(*arguments, cwd=".", expect=0):
    out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with (
        mock.patch("sys.argv", ["harness", *map(str, arguments)]),
        contextlib.chdir(cwd),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    stdout, stderr = (stream.buffer.getvalue().decode() for stream in (out, err))
    assert expect in (None, ended.value.code), stderr
    return SimpleNamespace(stdout=stdout, stderr=stderr, returncode=ended.value.code)
