import subprocess

import pytest

from tests.support.inline import InlineLab
from tests.support.programs import require, unavailable


@pytest.fixture
def lab(tmp_path):
    with InlineLab(tmp_path) as made:
        yield made


@pytest.fixture
def remote(lab):
    """A lab whose machine `a` is behind a real sshd."""
    require("sshd")
    lab.server("a")
    return lab


@pytest.fixture
def mounting():
    """Gives the words that run a command with a tmpfs of its own on a folder."""
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
        unavailable("a private mount needs root and a mount namespace")

    def prefix(folder, options):
        folder.mkdir(exist_ok=True)
        script = f'mount -t tmpfs -o {options} none "$0" && exec "$@"'
        return ["unshare", "--mount", "--propagation", "private", "sh", "-c", script, folder]

    return prefix
