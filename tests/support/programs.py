"""Programs that tests need."""

import os
import shutil

import pytest


def unavailable(reason):
    """Skip the test, except in CI, where everything must be there."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def require(name):
    """The path of a program."""
    path = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin:/sbin")
    if path is None:
        unavailable(f"{name} is not installed")
    return path
