"""The set-up scripts on a machine that offers them nothing."""

import shutil
import subprocess
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[2] / "scripts"


@pytest.mark.parametrize(("ci", "status"), [("", 0), ("true", 1)])
@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (["install-programs.sh", "id:coreutils", "absent:its-package"], "recommends its-package\n"),
        (["set-up-python36.sh", "python36"], "pyenv install 3.6"),
    ],
)
def test_what_is_missing_gets_its_install_line_and_fails_only_ci(
    tmp_path, arguments, advice, ci, status
):
    (tmp_path / "id").symlink_to(shutil.which("id"))
    done = subprocess.run(
        ["/bin/sh", SCRIPTS / arguments[0], *arguments[1:]],
        cwd=tmp_path,
        env={"PATH": str(tmp_path), "HOME": str(tmp_path), "CI": ci},
        capture_output=True,
        text=True,
    )
    assert done.returncode == status
    assert advice in done.stdout
