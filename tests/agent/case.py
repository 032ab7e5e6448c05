"""Runs the real agent, as a process of its own, on a plan with one benchmark."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from agent import journal
from agent.layout import PlanFolder
from agent.names import ENV_VARIABLE

PROJECT = str(Path(__file__).resolve().parents[2])


def sh(script):
    return ["sh", "-c", script]


def python(code):
    return [sys.executable, "-S", "-c", code]


class FolderCase(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.path = Path(scratch.name)

    def write(self, files):
        """Returns the folder, as a root for /proc and /sys."""
        for name, text in files.items():
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.path / name).write_text(text)
        return f"{self.path}/"


class AgentCase(FolderCase):
    """Commands find the test's folder in $OUT."""

    def plan(self, *commands, repeats=1, cpus=(), task=None, **keys):
        self.folder = PlanFolder(str(self.path / "stores/s/m" / os.urandom(4).hex()))
        os.makedirs(self.folder.path)
        shared = {
            "prepare": None,
            "stdout": None,
            "env": {},
            "file_metrics": {},
            "check": None,
            "service": None,
            "cut_after_s": None,
        }
        shared = {key: keys.pop(key, default) for key, default in shared.items()}
        configurations = [
            dict(shared, command=command, levels={}, fingerprint="", times=[])
            for command in commands
        ]
        tasks = [
            dict(task or {}, id=n, configuration=n % len(commands), repeat=1 + n // len(commands))
            for n in range(repeats * len(commands))
        ]
        benchmark = {
            "name": "b",
            "intent": "",
            "context": {
                "benchmark": "b",
                "pass": 1,
                "settings": {},
                "provenance": {"definition": ""},
            },
            "tools": {"requires": [], "version": None, "files": []},
            "files": [],
            "setup": None,
            "setup_key": "",
            "regex_metrics": {},
            "timeout_s": 60,
            "warmup": 0,
            "spread": 0.02,
            "least_repeats": repeats,
            "has_succeeded": False,
            "configurations": configurations,
            "tasks": tasks,
        }
        plan = {"store": "s", "machine": "m", "is_batch": False, "workers": 1, "id": "p"}
        plan.update(cpus=list(cpus), benchmarks=[dict(benchmark, **keys)])
        Path(self.folder.plan).write_text(json.dumps(plan))

    def run_agent(self, before=""):
        """The plan's trials so far. `before` is Python code for the agent's process."""
        code = f"{before}\nfrom agent.runner import main\nmain({self.folder.path!r}, 0)"
        layers = {"machine": {"OUT": str(self.path)}, "benchmarks": {"b": {}}}
        env = dict(os.environ, **{ENV_VARIABLE: json.dumps(layers)})
        subprocess.run([sys.executable, "-B", "-c", code], cwd=PROJECT, env=env, check=True)
        self.state = self.folder.states()[0]._asdict()
        self.journals = [Path(path) for path in self.folder.files(journal.ENDING)]
        self.records = [
            each._asdict() for path in self.journals for each in journal.records(path.read_text())
        ]
        trials = [record for record in self.records if record["kind"] == "trial"]
        return sorted(trials, key=lambda trial: trial["task"])

    def trials(self, *commands, before="", **keys):
        self.plan(*commands, **keys)
        return self.run_agent(before)

    def trial(self, command, **keys):
        (only,) = self.trials(command, **keys)
        return only

    def noted(self, name="log"):
        return (self.path / name).read_text().split()
