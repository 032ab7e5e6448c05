import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts/check_imports.py"
ALLOWED = {
    "agent/a.py": "import os.path, psutil\nfrom agent import names",
    "benchmarks/a.py": "import sqlite3",
    "models/joint/a.py": "import numpy\nfrom .. import errors\nclass Fit: pass\nclass _Own: pass",
    "harness/__init__.py": "from harness.cli import a",
    "harness/text.py": "from harness.errors import InputError\nclass _Own: pass",
    "harness/cli/a.py": "import agent, models, rich, typer\nfrom harness import store",
    "harness/store/__init__.py": "",
    "harness/store/a.py": "import sqlite3\nfrom . import b\nfrom ..text import some",
    "tests/a.py": "import harness, tests.support",
}


def check(project, planted):
    for name, text in (ALLOWED | planted).items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
    return subprocess.run([sys.executable, SCRIPT, project], capture_output=True, text=True)


def test_allowed_imports_pass(tmp_path):
    assert check(tmp_path, {}).returncode == 0


@pytest.mark.parametrize(
    ("folder", "text"),
    [
        ("agent", "import yaml"),
        ("agent", "from harness.errors import InputError"),
        ("agent", "import dataclasses"),
        ("agent", "from importlib import resources"),
        ("agent", "from __future__ import annotations"),
        ("benchmarks", "import psutil"),
        ("models/joint", "def f(): import agent.names"),
        ("models/joint", "importlib.import_module('harness')"),
        ("models/tuning", "from models.recommend import Advisor"),
        ("models/failures", "from models.tuning import picks"),
        ("models/cart", "from models import fit"),
        ("harness/cli", "import tests.support"),
        ("tests", "from evaluation import chaos"),
        ("harness/store", "import harness.config.machine"),
        ("harness/store", "from harness.formats import cells"),
        ("harness/store", "from ..cli import output"),
        ("harness/store", "from .. import cli"),
        ("harness/store", "def f(): from harness import analysis"),
        ("harness/store", "import_module('harness.cli')"),
        ("harness/store", "import_module('..cli', __package__)"),
        ("harness/store", "import_module('.cli', package='harness')"),
        ("harness/cli", "import harness"),
        ("harness/cli", "from harness import load"),
        ("harness/campaign", "import sqlite3"),
        ("harness/campaign", "from rich.console import Console"),
        ("harness/reporting", "import typer"),
        ("harness/reporting", "from models.cart import tree"),
    ],
)
def test_a_forbidden_import_fails(tmp_path, folder, text):
    done = check(tmp_path, {f"{folder}/a.py": text})
    assert done.returncode == 1
    assert f"{folder}/a.py:1: imports " in done.stderr


@pytest.mark.parametrize(
    ("planted", "message"),
    [
        ({"harness/loose.py": ""}, "harness/loose is in no layer"),
        ({"models/loose.py": ""}, "models/loose is in no layer"),
        ({"harness/extra/a.py": ""}, "harness/extra is in no layer"),
        ({"agent/names.py": "def f(): import agent.a"}, "agent.a -> agent.names -> agent.a"),
        ({"models/errors.py": "from .joint.a import Fit"}, "in a circle: models."),
        ({"harness/store/b.py": "from harness.store import a"}, "in a circle: harness.store."),
        ({"agent/b.py": "class Fit: pass"}, "called Fit: in agent.b, models.joint.a"),
    ],
)
def test_a_fault_of_structure_fails(tmp_path, planted, message):
    done = check(tmp_path, planted)
    assert done.returncode == 1
    assert message in done.stderr
