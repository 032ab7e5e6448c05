"""A lab on one host: an inventory, a workdir for each machine, and the commands run on them."""

import contextlib
import csv
import glob
import io
import json
import os
import subprocess
import time
from pathlib import Path

import psutil

from tests.support.cli import COMMAND
from tests.support.sshd import Sshd, write_ssh_config


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


class Lab:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.inventory = self.folder / "lab.yaml"
        self.store = self.folder / "lab.db"
        self.log = self.folder / "executions"
        self.hosts = {}
        self._stack = contextlib.ExitStack()
        self._stack.callback(self._end_processes)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stack.close()

    def enter(self, context):
        return self._stack.enter_context(context)

    def server(self, name, config=(), **options):
        self.hosts[name] = self.enter(Sshd(self.folder, name, config, **options))
        return self.hosts[name]

    def workdir(self, machine):
        return self.folder / f"work-{machine}"

    def root(self, machine):
        return self.workdir(machine) / f"harness-{os.getuid()}"

    def machine(self, name, **keys):
        """An entry: over SSH if the lab has a host of that name, else local."""
        place = {} if name in self.hosts or "host" in keys else {"local": True}
        return {"name": name, "workdir": str(self.workdir(name)), **place, **keys}

    def logged(self, script="true", levels=3, **keys):
        """A benchmark that notes each execution as `FOLDER LEVEL`, and then runs the script."""
        return {
            "name": "work",
            "options": {"n": list(range(1, levels + 1))},
            "shell": True,
            "command": f'echo "$PWD" {{n}} >> "{self.log}"; {script}',
            **keys,
        }

    def write(self, benchmarks, machines=("a",), **keys):
        entries = [self.machine(each) if isinstance(each, str) else each for each in machines]
        if self.hosts:
            keys["ssh_config"] = str(write_ssh_config(self.folder, self.hosts))
        listed = benchmarks if isinstance(benchmarks, list) else [benchmarks]
        self.inventory.write_text(json.dumps({"machines": entries, "benchmarks": listed, **keys}))

    def start(self, name="run", *arguments, prefix=()):
        """A command in the background. `finish` gives its output."""
        command = [*prefix, *COMMAND, name, self.inventory, *arguments]
        output = self.enter((self.folder / f"output-{time.monotonic_ns()}").open("w+"))
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        )
        process.output = lambda: Path(output.name).read_text()
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)
        return process

    def finish(self, process, expect=0):
        status = process.wait(150)
        assert status == expect and "Traceback" not in process.output(), process.output()
        return process.output()

    def do(self, name="run", *arguments, expect=0):
        """Both outputs of a command."""
        return self.finish(self.start(name, *arguments), expect)

    def json(self, name, *arguments):
        return json.loads(self._result(name, "--json", *arguments))

    def rows(self, *arguments):
        return list(csv.DictReader(io.StringIO(self._result("export", *arguments))))

    def slots(self, *arguments):
        return sorted((r["machine"], int(r["n"]), int(r["repeat"])) for r in self.rows(*arguments))

    def executions(self):
        return self.log.read_text().splitlines() if self.log.exists() else []

    def wait_for_executions(self, count):
        wait_until(lambda: len(self.executions()) >= count)

    def journals(self, machine):
        return sorted(map(Path, glob.glob(f"{self.root(machine)}/stores/*/*/*/*.jsonl")))

    def processes(self):
        """The runners and trials of this lab, found by its folder in their arguments or cwd."""
        found, inside = [], f"{self.folder}/work-"
        for process in psutil.process_iter(["cmdline", "cwd", "status"]):
            process.info["cmdline"] = process.info["cmdline"] or []  # one that is ending has none
            words = [process.info["cwd"] or "", *process.info["cmdline"][1:2]]
            if any(word.startswith(inside) for word in words):
                found.append(process)
        return found

    def runners(self):
        return [p for p in self.processes() if "/agents/" in "".join(p.info["cmdline"][1:2])]

    def _result(self, name, *arguments):
        command = [*COMMAND, name, self.inventory, *arguments]
        done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
        assert done.returncode in (0, 1) and "Traceback" not in done.stderr, done.stderr
        return done.stdout

    def _end_processes(self):
        for process in self.processes():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


def every_slot(machines="a", levels=3, repeats=3):
    return [
        (machine, level, repeat)
        for machine in machines
        for level in range(1, levels + 1)
        for repeat in range(1, repeats + 1)
    ]
