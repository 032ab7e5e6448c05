"""Programs that tests need."""

import os
import shutil
from pathlib import Path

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


def oldest_python():
    """The path of a real Python 3.6 with no packages."""
    path = Path(__file__).parents[2] / ".tools/python36/bin/python"
    if not path.exists():
        unavailable("Python 3.6 is not set up; run `make python36`")
    return str(path)
