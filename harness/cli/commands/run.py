"""`harness run`."""

import contextlib
import shlex
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent.names import PYTHON_MARK
from harness.cli.arguments import (
    AcceptNewHostKeys,
    AsJson,
    BenchmarkNames,
    InventoryPath,
    MachineNames,
)
from harness.cli.output import print_table, print_text, say, warn
from harness.errors import InputError
from harness.text import command, counted, duration

if TYPE_CHECKING:
    from harness.campaign.outcome import MachineStatus, Outcome
    from harness.campaign.preview import Forecast
    from harness.config.benchmark import Benchmark
    from harness.config.inventory import Inventory

_MOST_FITTED = 3


def register(app: typer.Typer) -> None:
    app.command()(run)


def run(
    path: InventoryPath,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what is missing, and connect to nothing.")
    ] = False,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Measure everything again. Old trials are kept.")
    ] = False,
    detach: Annotated[
        bool, typer.Option("--detach", help="Start the machines, and return at once.")
    ] = False,
    retry_failed: Annotated[
        bool, typer.Option("--retry-failed", help="Try the failed trials again.")
    ] = False,
    machines: MachineNames = None,
    benchmarks: BenchmarkNames = None,
    accept_new_host_keys: AcceptNewHostKeys = False,
    as_json: AsJson = False,
) -> None:
    """Measure what is missing, on all machines at once."""
    from harness.campaign import preview, running
    from harness.cli.status_text import finish, print_states
    from harness.cli.terminal import Terminal
    from harness.config.inventory import read_inventory

    if dry_run:
        inventory = read_inventory(path, only=benchmarks).select(machines, benchmarks)
        for warning in inventory.warnings:
            warn(warning)
        rows = preview.dry_run(inventory, say, fresh, retry_failed)
        finish(rows, as_json, lambda: _print_plan(inventory, rows))
    outcome = running.run(
        *(path, machines, benchmarks, fresh, detach, Terminal()),
        retry_failed=retry_failed,
        accept_new_host_keys=accept_new_host_keys,
    )
    effects = partial(_print_searched, path, outcome)
    finish(outcome, as_json, lambda: print_states(outcome.states, effects))


def _print_searched(path: Path, outcome: "Outcome[MachineStatus]") -> None:
    picked: dict[str, list[str]] = {}
    for row in outcome if outcome.exit_status <= 1 else ():
        for name, status in row.benchmarks.items():
            if status.search and status.search.is_confirmed:
                picked.setdefault(name, []).append(row.machine)
    for name, machines in picked.items():
        _print_average_effects(path, name, machines)


def _print_average_effects(path: Path, benchmark: str, machines: list[str]) -> None:
    """A fit for a whole lab would keep the user waiting, and `run` must not fail for one."""
    from harness.analysis.question import Question, ask
    from harness.analysis.recommendation import advisor_for
    from harness.cli.recommendation_text import print_effects
    from models.errors import ModelError

    with contextlib.suppress(InputError, ModelError):
        results = ask(Question(path, benchmark)).measured()
        if len(results.machines) <= _MOST_FITTED:
            advisor, metric = advisor_for(results), results.objective.metric
            for machine in machines:
                effects = advisor.effects(machine, metric=metric).options()
                print_effects(f"{metric} of {benchmark}, on {machine}", effects)
            return
    words = command("recommend", path, "-b", benchmark, "--machine", machines[0])
    print_text(f"{benchmark}: Average effect, over the whole space: see `{words}`")


def _print_plan(inventory: "Inventory", rows: "Outcome[Forecast]") -> None:
    from harness.cli.status_text import print_remarks

    header = ["machine", "benchmark", "planned", "stored", "missing"]
    cells = ([*(getattr(r, name) for name in header), duration(r.left_s or None)] for r in rows)
    print_table([*header, "time"], cells)
    print_remarks((row.machine, f"{row.benchmark}: {row.design}") for row in rows if row.design)
    for benchmark in inventory.benchmarks:
        for configuration in benchmark.configurations[:1]:
            print_text(f"{benchmark.name} runs, for example: {_example(benchmark, configuration)}")
    missing = sum(row.missing for row in rows)
    more = ["the later rounds"] if any(state.rounds_follow for state in rows.states) else []
    if missing and any(each.repeats.max > each.repeats.min for each in inventory.benchmarks):
        more.append("more repeats where the times vary")
    then = f", and then {' and '.join(more)}" if more else ""
    builds = sum(row.builds for row in rows)
    built = f" with {counted(builds, 'build')}" if builds else ""
    print_text(f"A run would measure {counted(missing, 'trial')}{built}{then}.")


def _example(benchmark: "Benchmark", configuration: tuple[str, ...]) -> str:
    words = benchmark.workload.render(configuration)["command"]
    return shlex.join(word.replace(PYTHON_MARK, "python3") for word in words)
