"""`harness time`: times commands that come with no file. It imports little until trials exist."""

import math
import os
import re
import shlex
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from harness.analysis.compare.records import Comparison
from harness.benchmark.shell_syntax import bare_operator
from harness.benchmark.sweep import combinations, filled_in
from harness.campaign.events import Observer
from harness.campaign.explaining import WhyRequest, explain
from harness.campaign.noise import disturbance_warning
from harness.campaign.running import INTERRUPTED, measure
from harness.config.inventory import Inventory, read_inventory
from harness.designs.further import Counts, Further
from harness.errors import InputError, MachineError
from harness.store.database import Store
from harness.store.view import View
from harness.text import counted
from models.compare.pace import FINAL_RISK, FIRST_RUNS, is_precise, more_runs, risk_of_look

if TYPE_CHECKING:
    from harness.analysis.compare.commands import CommandTimes
    from models.evidence import Observations

_ASSIGNMENT = re.compile(r"\s*[A-Za-z_]\w*=", re.ASCII)


@dataclass(frozen=True)
class TimeRequest:
    commands: Sequence[str]
    host: str | None = None
    runs: int | None = None
    warmup: int = 0
    prepare: str | None = None
    shell: bool = False
    store: Path | None = None
    benchmark: str = "time"
    threshold: float = 0.02
    ssh_config: Path | None = None
    accept_new_host_keys: bool = False
    parameters: Sequence[tuple[str, Sequence[str]]] = ()
    """Each name with its values."""
    ignores_status: bool = False
    why: WhyRequest | None = None


class TimedCommand(NamedTuple):
    words: list[str]
    prepare: str


@dataclass(frozen=True)
class Timed:
    machine: str
    commands: list["CommandTimes"]
    comparison: Comparison | None
    """None for a single command."""
    exit_status: int
    warnings: list[str]
    """Those of the comparison too."""


def time_commands(asked: TimeRequest, observer: Observer) -> Timed:
    commands = _commands(asked)
    with tempfile.TemporaryDirectory(prefix="harness-time-") as folder:
        inventory = _inventory(asked, commands, Path(folder))
        benchmark = replace(inventory.benchmarks[0], folder="~" if asked.host else os.getcwd())
        benchmark = replace(benchmark, ignores_status=asked.ignores_status)
        inventory = replace(inventory, benchmarks=[benchmark])
        timed = _timed(inventory, asked, commands, observer)
        if not (asked.why and timed.comparison) or timed.exit_status:
            return timed
        from harness.analysis.compare.why import most_changed

        subject = most_changed(timed.comparison)
        if subject and (scripts := _scripts(commands)):
            base, new = (s | {"script": scripts[s["command"]]} for s in (subject.base, subject.new))
            subject = replace(subject, base=base, new=new)
        why = explain(inventory, benchmark.name, subject, asked.why, observer)
    if why:
        base, new = ({k: v for k, v in s.items() if k != "script"} for s in (why.base, why.new))
        why = replace(why, levels={}, base=base, new=new)
    return replace(timed, comparison=replace(timed.comparison, why=why))


def _timed(
    inventory: Inventory, asked: TimeRequest, commands: dict[str, TimedCommand], observer: Observer
) -> Timed:
    pace, names = Pace(asked, list(commands), _scripts(commands)), list(commands)
    benchmark = replace(inventory.benchmarks[0], design=Further(pace.next_round))
    outcome = measure(replace(inventory, benchmarks=[benchmark]), observer)
    (state,) = outcome.states
    from harness.analysis.compare.commands import USAGE, against_first, runs_of, times_of
    from harness.store.trials import read_trials

    with Store(inventory.store) as store:
        view = View(store, benchmark.definition, state.name)
        trials = read_trials(view, *USAGE)
        is_new = trials.id > pace.start
        runs = runs_of(trials, names, is_new)
        remarks = view.details(
            trials.id[is_new].tolist(), "status", "error", "exit_code", "disturbance"
        )
    for cell, (status, error, *_) in zip(runs.cell, remarks, strict=True):
        if status != "ok":
            raise MachineError(f"`{names[cell]}` failed: {error or status}")
    if state.error:
        raise type(state.error)(f"{state.name}: {state.error}")
    if state.skipped:
        raise MachineError(f"{state.name}: {'; '.join(state.skipped.values())}")
    if len(set(runs.cell.tolist())) < len(names):
        raise KeyboardInterrupt
    comparison = (
        against_first(runs, names, state.name, asked.threshold, FINAL_RISK) if names[1:] else None
    )
    marks = filter(None, (disturbance for *_, disturbance in remarks))
    kinds = Counter(kind for mark in marks for kind in mark.split(",")).most_common()
    warnings = [disturbance_warning(kind, count, [state.name]) for kind, count in kinds]
    ignored = Counter(names[cell] for cell, each in zip(runs.cell, remarks, strict=True) if each[2])
    warnings += [
        f"`{name}` failed in {counted(count, 'run')}, which -i ignores"
        for name, count in ignored.items()
    ]
    return Timed(
        machine=state.name,
        commands=times_of(trials, names, is_new),
        comparison=comparison,
        warnings=[*warnings, *(comparison.warnings if comparison else ())],
        exit_status=INTERRUPTED if outcome.exit_status == INTERRUPTED else 0,
    )


class Pace:
    """Gives all commands the same number of runs, until enough is known."""

    def __init__(
        self, asked: TimeRequest, names: list[str], scripts: Mapping[str, str] | None = None
    ) -> None:
        self._scripts = scripts or {}
        self._asked, self._names, self._looks = asked, names, 0
        self.start = math.inf
        """The id of the last trial that the store held before."""

    def next_round(self, machine: str, view: View) -> Counts:
        if self.start == math.inf:
            self.start, count = view.last_id, self._asked.runs or FIRST_RUNS
        elif self._asked.runs:
            count = 0
        else:
            from harness.analysis.compare.commands import runs_of
            from harness.store.trials import read_trials

            trials = read_trials(view, "time_s")
            is_new = trials.id > self.start
            runs = runs_of(trials, self._names, is_new)
            count = self.more(machine, runs) if trials.is_ok[is_new].all() else 0
        return {
            (name, self._scripts[name]) if self._scripts else (name,): count
            for name in self._names
            if count
        }

    def more(self, machine: str, runs: "Observations") -> int:
        times = [runs.value[runs.cell == at].tolist() for at in range(len(self._names))]
        return more_runs(times, lambda: self._is_clear(machine, runs, times[0]))

    def _is_clear(self, machine: str, runs: "Observations", first: list[float]) -> bool:
        if len(self._names) == 1:
            return is_precise(first)
        from harness.analysis.compare.commands import against_first

        self._looks += 1
        risk = risk_of_look(self._looks)
        so_far = against_first(runs, self._names, machine, self._asked.threshold, risk)
        return all(row.verdict != "unclear" for row in so_far.rows)


def _commands(asked: TimeRequest) -> dict[str, TimedCommand]:
    """By each one's name, which is its text unless that is taken."""
    found: dict[str, TimedCommand] = {}
    sets_variables = False
    for values in combinations(asked.parameters, len(asked.commands)):
        for number, template in enumerate(asked.commands, 1):
            text = filled_in(template, values)
            sets_variables |= not asked.shell and bool(_ASSIGNMENT.match(text))
            unseen = ", ".join(
                f"{k} = {v}" for k, v in values.items() if f"{{{k}}}" not in template
            )
            name = _one_line(f"{text} ({unseen})" if unseen else text)
            command = TimedCommand(
                _words(text, number, asked.shell), filled_in(asked.prepare or "", values)
            )
            found[f"{name} (#{len(found) + 1})" if name in found else name] = command
    if not sets_variables:
        return found
    # All start through env, so that its cost falls on none alone.
    return {name: each._replace(words=["env", *each.words]) for name, each in found.items()}


def _words(text: str, number: int, shell: bool) -> list[str]:
    try:
        words = ["sh", "-c", text] if shell else shlex.split(text)
    except ValueError as error:
        raise InputError(f"`{text}`: {str(error).lower()}; check its quotes") from error
    if not text.strip() or not words or not words[0] or all(map(_ASSIGNMENT.match, words)):
        raise InputError(f"command {number} is empty; name a program")
    if operator := None if shell else bare_operator(text):
        problem = f"no shell runs it, so '{operator}' is plain text"
        raise InputError(f"`{text}`: {problem}; add --shell, or quote it")
    return words


def _one_line(text: str) -> str:
    return text if text.isprintable() else " ".join(text.split())


def _scripts(commands: Mapping[str, TimedCommand]) -> dict[str, str]:
    """If a parameter changes the script of --prepare, that is an option: each command's level."""
    scripts = list(dict.fromkeys(each.prepare for each in commands.values()))
    levels = {name: str(scripts.index(each.prepare) + 1) for name, each in commands.items()}
    return levels if scripts[1:] else {}


def _inventory(asked: TimeRequest, commands: dict[str, TimedCommand], folder: Path) -> Inventory:
    # Levels and parameters are never searched for placeholders, so a user's braces stay text.
    benchmark: dict[str, Any] = {
        "name": asked.benchmark,
        "options": {"command": {name: each.words for name, each in commands.items()}},
        "command": ["{command}"],
        "warmup": asked.warmup,
        "timeout": 10**9,
        "ignore_stderr": ".",
        **({"prepare": "eval {script}"} if asked.prepare else {}),
    }
    if levels := _scripts(commands):
        scripts = {levels[name]: [each.prepare] for name, each in commands.items()}
        benchmark["options"]["script"] = scripts
        benchmark["exclude"] = [
            {"script": [level], "command": [name for name, own in levels.items() if own != level]}
            for level in scripts
        ]
    elif asked.prepare:
        benchmark["params"] = {"script": next(iter(commands.values())).prepare}
    keys = {
        "machines": [{"host": asked.host} if asked.host else {"local": True}],
        "benchmarks": [benchmark],
        "store": str(asked.store or folder / "time.db"),
        "seed": int.from_bytes(os.urandom(4)),
        "reconnect_for": 30,
        **({"ssh_config": str(asked.ssh_config)} if asked.ssh_config else {}),
    }
    inventory = read_inventory(keys).select(None, None, asked.accept_new_host_keys)
    if len(inventory.machines) > 1:
        raise InputError(f"--on {asked.host}: name one host; an inventory can have several")
    return inventory
