"""Follows a page as a reader would: saves its files and runs its commands, on this machine only."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from unittest import mock

from harness.config.inventory import read_inventory
from harness.remote.scheduler import Scheduler
from tests.support.inline import harness
from tests.support.pages import ROOT, blocks

_SAVED = re.compile(r"[Ss]ave this as `([^`]+)`")


class Reader:
    """Works in a copy of the project. `smaller` replaces text in its YAML, to save time."""

    def __init__(self, folder, smaller=None):
        self._home, self._smaller = folder, smaller or {}
        self.folder = folder / "clone"
        ignored = shutil.ignore_patterns("__pycache__", "*.db*", "platform-model.json", "repo")
        for name in ("benchmarks", "docs", "harness", "inventories", "scripts"):
            shutil.copytree(ROOT / name, self.folder / name, ignore=ignored)

    def follow(self, page, until=None):
        """Yields each block and command, with the output that is shown and the real result."""
        for block in blocks(page):
            if block.heading == until:
                return
            if name := _SAVED.search(block.introduction):
                (self.folder / name[1]).write_text(block.text)
            for command, shown in block.commands():
                if done := self.type(command):
                    yield block, command, shown, done

    def type(self, command):
        program, *words = shlex.split(command, comments=True)
        if program == "cd":
            self.folder /= words[0]
            return None
        if program != "harness":
            return subprocess.run(
                command, shell=True, cwd=self.folder, capture_output=True, text=True
            )
        self.shrink()
        self._refuse_other_hosts(words)
        with (
            mock.patch.object(Scheduler, "default_workdir", str(self._home)),
            mock.patch.dict(os.environ, HOME=str(self._home)),
        ):
            return harness(*words, cwd=self.folder, expect=None)

    def shrink(self):
        for path in self.folder.rglob("*.yaml"):
            text = original = path.read_text()
            for large, small in self._smaller.items():
                text = text.replace(large, small)
            if text != original:
                path.write_text(text)

    def _refuse_other_hosts(self, words):
        assert not any(word.startswith(("--on", "--slurm")) for word in words), words
        for path in (self.folder / word for word in words if Path(word).suffix == ".yaml"):
            for machine in read_inventory(path, with_benchmarks=False).machines:
                is_here = machine.address.transport == "local" and not machine.scheduler.is_batch
                assert is_here, f"{machine.name} is another host"
