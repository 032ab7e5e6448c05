"""A campaign with builds and a service that meets faults at random, and its audit."""

import contextlib
import os
import random
import subprocess
import sys
import time
from collections import Counter

import psutil

from agent import journal
from agent.layout import remove_tree
from tests.support.lab import every_slot, wait_until

REPEATS = 4
BUILDS = 4
KINDS = ("controller", "agent", "connection", "wipe", "journal")


class Chaos:
    """`own_disks` lets it fill the machines' disks, and needs a private mount namespace."""

    def __init__(self, lab, trials, machines, seed, trial_s, own_disks=False):
        self.lab, self.random = lab, random.Random(seed)
        self.names = [f"m{number}" for number in range(machines)]
        self.levels = trials // machines // REPEATS // BUILDS
        self.kinds = (*KINDS, "full") if own_disks else KINDS
        self.delivered, self.journalled, self.killed_agents = Counter(), set(), set()
        self.destroyed, self.orphaned_agents, self.tracebacks = set(), set(), 0
        for name in self.names:
            lab.server(name)
            if own_disks:
                lab.enter(_tmpfs(lab.workdir(name)))
        # Each execution draws a number, logs it and reports it, so the audit can follow it.
        # Process ids come round again in a long run, so an agent's name has its start time too.
        script = (
            'test "$(cat built)" = "half {b} whole" || exit\n'
            "id=$(od -An -N6 -tu2 /dev/urandom | tr -d ' '); "
            "agent=$PPID$(cut -d' ' -f22 /proc/$PPID/stat 2>/dev/null); "
            f'echo $agent $id {{n}} >> "{lab.log}"; sleep {trial_s}; echo $id'
        )
        benchmark = lab.logged(
            command=script,
            options={"n": list(range(1, self.levels + 1)), "b": list(range(BUILDS))},
            build="printf 'half {b}' >> built; sleep 0.1; printf ' whole' >> built",
            service={"start": "echo up; exec env -i sleep 9999", "ready": {"regex": "up"}},
            metrics={"id": {"regex": r"(\d+)"}},
        )
        lab.write(benchmark, self.names, repeats=REPEATS, seed=seed)
        self.controller = lab.start()

    def run(self, faults):
        planned = len(self.names) * self.levels * REPEATS * BUILDS
        kinds = [self.kinds[number % len(self.kinds)] for number in range(faults)]
        self.random.shuffle(kinds)
        dues = sorted(self.random.randrange(1, int(0.7 * planned)) for _ in range(faults))
        for kind, due in zip(kinds, dues, strict=True):
            wait_until(lambda due=due: self._keep_running() and len(self.lab.executions()) >= due)
            wait_until(lambda kind=kind: self._keep_running() and getattr(self, f"_hit_{kind}")())
            self.delivered[kind] += 1
        # A full disk, or five lost starts in a row, takes a machine out of the run that met it.
        if self.controller.wait(600):
            self._hit_controller()
        self.lab.finish(self.controller)

    def audit(self):
        """What went wrong, by kind."""
        rows = self.lab.rows("--all")
        stored = Counter((r["machine"], int(r["n"]), int(r["repeat"]), int(r["b"])) for r in rows)
        planned = every_slot(self.names, self.levels, REPEATS)
        ids = {int(float(row["id"] or -1)) for row in rows}
        executions = self._executions()
        # An agent's last execution may have been under way when a fault ended that agent.
        cut_short = set(dict(executions).values())
        excused = self.destroyed | {
            key for agent, key in executions if agent in self.orphaned_agents
        }
        unstored = {key for _, key in executions} - ids - excused
        endings = sum(self.delivered[kind] for kind in ("agent", "wipe", "full"))
        time.sleep(0.5)
        return {
            "planned trials that are missing": len(
                {(*slot, build) for slot in planned for build in range(BUILDS)} - stored.keys()
            ),
            "trials stored twice": sum(stored.values()) - len(stored),
            "trials that failed, as on a half-made build": sum(r["status"] != "ok" for r in rows),
            "stored values that no trial gave": len(ids - {key for _, key in executions}),
            "journalled trials that were lost": len(self.journalled - ids - excused),
            "finished trials that ran again": max(
                len(unstored - cut_short), len(unstored) - endings
            ),
            "tracebacks": self.tracebacks,
            "processes left": len(self.lab.processes()),
        }

    def _executions(self):
        return [tuple(map(int, line.split()[:2])) for line in self.lab.executions()]

    def _keep_running(self):
        if self.controller.poll() == 0:
            sys.exit(f"the run ended before all faults were dealt:\n{self.controller.output()}")
        return self.controller.poll() is None or self._hit_controller()

    def _hit_controller(self):
        self.controller.kill()
        self.controller.wait()
        self.tracebacks += "Traceback" in self.controller.output()
        self.controller = self.lab.start()
        return True

    def _hit_wipe(self):
        """What was journalled and not yet collected goes with it, and must be measured again."""
        name = self.random.choice(self.names)
        root = self.lab.root(name)
        runners = [each for each in self.lab.runners() if str(root) in each.info["cmdline"][1]]
        if not runners:
            return False
        with contextlib.suppress(psutil.NoSuchProcess):
            runners[0].suspend()
        self.destroyed |= self._ids_in(self.lab.journals(name))
        while root.exists():
            with contextlib.suppress(OSError):
                remove_tree(root)
                break
        with contextlib.suppress(psutil.NoSuchProcess):
            runners[0].resume()
        return True

    def _hit_full(self):
        filler = self.lab.workdir(self.random.choice(self.names)) / "filler"
        with contextlib.suppress(OSError), filler.open("wb", buffering=0) as file:
            while file.write(bytes(1 << 16)):
                pass
        time.sleep(self.random.uniform(0.05, 0.5))
        filler.unlink()
        return True

    def _hit_journal(self):
        """Change one byte, mostly in the last line, which is the likeliest not to be collected."""
        paths = self.lab.journals(self.random.choice(self.names))
        with contextlib.suppress(FileNotFoundError, IndexError), paths[-1].open("r+b", 0) as file:
            lines = file.read().splitlines(keepends=True)
            lines = lines if lines[-1].endswith(b"\n") else lines[:-1]
            number = 0 if self.random.random() < 0.1 else len(lines) - 1
            if not (ids := _ids(b"".join(lines[number:]).decode())):
                return False
            self.destroyed |= ids
            if not number:
                self.orphaned_agents |= {agent for agent, key in self._executions() if key in ids}
            at = self.random.randrange(len(lines[number]) - 1)
            damaged = b"7" if lines[number][at : at + 1] != b"7" else b"3"
            os.pwrite(file.fileno(), damaged, sum(map(len, lines[:number])) + at)
            return True
        return False

    def _hit_agent(self):
        runners = [each for each in self.lab.runners() if each.pid not in self.killed_agents]
        for runner in self.random.sample(runners, min(1, len(runners))):
            with contextlib.suppress(psutil.NoSuchProcess):
                runner.suspend()
                self.journalled |= self._ids_in(
                    p for name in self.names for p in self.lab.journals(name)
                )
                runner.kill()
                self.killed_agents.add(runner.pid)
                return True
        return False

    def _hit_connection(self):
        servers = [server for server in self.lab.hosts.values() if server.connections()]
        if servers:
            self.random.choice(servers).drop_connections()
        return bool(servers)

    def _ids_in(self, paths):
        ids = set()
        for path in paths:
            with contextlib.suppress(FileNotFoundError):
                ids |= _ids(path.read_text())
        return ids


def _ids(text):
    return {record["metrics"]["id"] for record in journal.parse(text) if record.get("metrics")}


@contextlib.contextmanager
def _tmpfs(folder):
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=24m,mode=755", "none", folder], check=True)
    yield
    subprocess.run(["umount", "--lazy", folder], check=True)
