"""Kills controllers, agents and connections at random during a campaign, then audits the store.

python -m evaluation.chaos [--trials 2000] [--machines 5] [--faults 100] [--seed 0]
"""

import argparse
import contextlib
import random
import sys
import tempfile
import time
from collections import Counter

import psutil

from agent import journal
from tests.support.lab import Lab, every_slot, wait_until

REPEATS = 4


class Chaos:
    def __init__(self, lab, trials, machines, seed, trial_s):
        self.lab, self.random = lab, random.Random(seed)
        self.names = [f"m{number}" for number in range(machines)]
        self.levels = trials // machines // REPEATS
        self.delivered, self.journalled, self.killed_agents = Counter(), set(), set()
        for name in self.names:
            lab.server(name)
        # Each execution draws a number, logs it and reports it, so the audit can follow it.
        script = (
            "id=$(od -An -N6 -tu2 /dev/urandom | tr -d ' '); "
            f'echo $PPID $id {{n}} >> "{lab.log}"; sleep {trial_s}; echo $id'
        )
        benchmark = lab.logged(levels=self.levels, metrics={"id": {"regex": r"(\d+)"}})
        lab.write(benchmark | {"command": script}, self.names, repeats=REPEATS, seed=seed)
        self.controller = lab.start()

    def run(self, faults):
        planned = len(self.names) * self.levels * REPEATS
        for due in sorted(self.random.randrange(1, int(0.8 * planned)) for _ in range(faults)):
            wait_until(lambda due=due: self._keep_running() and len(self.lab.executions()) >= due)
            kind = self.random.choice(["controller", "agent", "connection"])
            wait_until(lambda kind=kind: self._keep_running() and getattr(self, f"_kill_{kind}")())
            self.delivered[kind] += 1
        self.lab.finish(self.controller)

    def audit(self):
        """What went wrong, by kind."""
        stored = Counter(self.lab.slots("--all"))
        ids = {int(float(row["id"] or -1)) for row in self.lab.rows("--all")}
        executions = [tuple(map(int, line.split()[:2])) for line in self.lab.executions()]
        last_of = dict(executions)
        cut_short = {last_of[pid] for pid in self.killed_agents if pid in last_of}
        # A trial whose agent died before its shell started logs another parent.
        agents = self.killed_agents | {pid for pid, key in executions if key in ids}
        cut_short |= {key for pid, key in executions if pid not in agents}
        unstored = {key for _, key in executions} - ids
        time.sleep(0.5)
        return {
            "planned trials that are missing": len(
                set(every_slot(self.names, self.levels, REPEATS)) - stored.keys()
            ),
            "trials stored twice": sum(stored.values()) - len(stored),
            "journalled trials that were lost": len(self.journalled - ids),
            "finished trials that ran again": max(
                len(unstored - cut_short), len(unstored) - len(self.killed_agents), 0
            ),
            "processes left": len(self.lab.processes()),
        }

    def _keep_running(self):
        if self.controller.poll() is not None:
            sys.exit(f"the run ended before all faults were dealt:\n{self.controller.output()}")
        return True

    def _kill_controller(self):
        self.controller.kill()
        self.controller.wait()
        self.controller = self.lab.start()
        return True

    def _kill_agent(self):
        runners = [each for each in self.lab.runners() if each.pid not in self.killed_agents]
        for runner in self.random.sample(runners, min(1, len(runners))):
            with contextlib.suppress(psutil.NoSuchProcess):
                runner.suspend()
                self._note_journals()
                runner.kill()
                self.killed_agents.add(runner.pid)
                return True
        return False

    def _kill_connection(self):
        servers = [server for server in self.lab.hosts.values() if server.connections()]
        if servers:
            self.random.choice(servers).drop_connections()
        return bool(servers)

    def _note_journals(self):
        for name in self.names:
            with contextlib.suppress(FileNotFoundError):
                for path in self.lab.journals(name):
                    records = journal.parse(path.read_text())
                    self.journalled |= {r["metrics"]["id"] for r in records if "metrics" in r}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"trials": 2000, "machines": 5, "faults": 100, "seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    parser.add_argument("--trial-s", type=float, default=0.2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Lab(folder) as lab:
        chaos = Chaos(lab, options.trials, options.machines, options.seed, options.trial_s)
        chaos.run(options.faults)
        findings = chaos.audit()
        print("kill -9:", ", ".join(f"{count} {kind}s" for kind, count in chaos.delivered.items()))
        print(f"{len(lab.rows('--all'))} trials stored, of {len(lab.executions())} started")
    for finding, count in findings.items():
        print(f"{finding}: {count}")
    sys.exit(any(findings.values()))


if __name__ == "__main__":
    main()
