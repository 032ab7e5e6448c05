import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts/check_imports.py"
ALLOWED = {
    "agent": "import os.path, psutil\nfrom agent import names",
    "benchmarks": "import sqlite3",
    "models": "import numpy\nfrom . import errors",
    "harness": "import agent, models, paramiko",
}


def check(project, folder=None, extra=""):
    for name, text in ALLOWED.items():
        (project / name).mkdir()
        (project / name / "a.py").write_text(extra if name == folder else text)
    return subprocess.run([sys.executable, SCRIPT, project], capture_output=True, text=True)


def test_allowed_imports_pass(tmp_path):
    assert check(tmp_path).returncode == 0


@pytest.mark.parametrize(
    ("folder", "text"),
    [
        ("agent", "import yaml"),
        ("agent", "from harness.errors import InputError"),
        ("agent", "import dataclasses"),
        ("agent", "from importlib import resources"),
        ("agent", "from __future__ import annotations"),
        ("benchmarks", "import psutil"),
        ("models", "def f(): import agent.names"),
        ("models", "importlib.import_module('harness')"),
        ("harness", "import tests.support"),
    ],
)
def test_a_forbidden_import_fails(tmp_path, folder, text):
    done = check(tmp_path, folder, text)
    assert done.returncode == 1
    assert f"{folder}/a.py:1: imports " in done.stderr
