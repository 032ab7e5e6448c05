"""`harness run`."""

import shlex
from typing import TYPE_CHECKING, Annotated, Any

import typer

from agent.names import PYTHON_MARK
from harness.cli.arguments import (
    AcceptNewHostKeys,
    AsJson,
    BenchmarkNames,
    InventoryPath,
    MachineNames,
)
from harness.cli.output import print_json, print_table, print_text, say, warn
from harness.cli.units import command, counted, duration

if TYPE_CHECKING:
    from harness.campaign.tally import MachineState
    from harness.config.benchmark import Benchmark
    from harness.config.inventory import Inventory


def register(app: typer.Typer) -> None:
    app.command()(run)


def run(
    path: InventoryPath,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what is missing, and connect to nothing.")
    ] = False,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Measure all again; the old trials stay in the store.")
    ] = False,
    detach: Annotated[
        bool, typer.Option("--detach", help="Start the machines, and leave them to it.")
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
    from harness.cli.measuring import measure
    from harness.cli.summary import print_states, state_record
    from harness.config.inventory import read_inventory

    inventory = read_inventory(path).select(machines, benchmarks)
    for doubt in inventory.doubts:
        warn(doubt)
    if dry_run:
        return _show_plan(inventory, fresh, retry_failed, as_json)
    states, status = measure(
        inventory,
        fresh=fresh,
        detach=detach,
        retry_failed=retry_failed,
        accept_new_host_keys=accept_new_host_keys,
    )
    if as_json:
        print_json([state_record(state) for state in states])
    else:
        print_states(states)
    say(f"next: {_next_step(inventory, states, status)}")
    raise typer.Exit(status)


def _show_plan(inventory: "Inventory", fresh: bool, retry_failed: bool, as_json: bool) -> None:
    from harness.campaign.preview import preview
    from harness.campaign.tally import MachineState
    from harness.cli.summary import print_remarks
    from harness.cli.visiting import open_store

    states = {machine.name: MachineState(machine.name) for machine in inventory.machines}
    with open_store(inventory) as store:
        preview(store, inventory, states, say, fresh, retry_failed)
    rows: list[dict[str, Any]] = [
        {
            "machine": state.name,
            "benchmark": name,
            "planned": tally.planned,
            "stored": tally.done,
            "missing": tally.missing,
            "left_s": tally.missing * tally.seconds / tally.done if tally.done else None,
            "design": state.outcomes[name] or None,
        }
        for state in states.values()
        for name, tally in state.tallies.items()
    ]
    if as_json:
        return print_json(rows)
    print_table(
        ["machine", "benchmark", "planned", "stored", "missing", "time"],
        ([*list(row.values())[:5], duration(row["left_s"] or None)] for row in rows),
    )
    outcomes = ((s.name, name, text) for s in states.values() for name, text in s.outcomes.items())
    print_remarks((machine, f"{name}: {text}") for machine, name, text in outcomes if text)
    for benchmark in inventory.benchmarks:
        for configuration in benchmark.configurations[:1]:
            print_text(f"{benchmark.name} runs, for example: {_example(benchmark, configuration)}")
    missing = sum(state.total.missing for state in states.values())
    may_repeat = missing and any(b.repeats.max > b.repeats.min for b in inventory.benchmarks)
    more = ["the later rounds"] * any(state.rounds_follow for state in states.values())
    more += ["the repeats that the spread calls for"] * bool(may_repeat)
    then = f", and then {' and '.join(more)}" * bool(more)
    return print_text(f"A run would measure {counted(missing, 'trial')}{then}.")


def _example(benchmark: "Benchmark", configuration: tuple[str, ...]) -> str:
    words = benchmark.workload.render(configuration)["command"]
    return shlex.join(word.replace(PYTHON_MARK, "python3") for word in words)


def _next_step(inventory: "Inventory", states: list["MachineState"], status: int) -> str:
    from harness.campaign.tally import Phase

    path, phases = inventory.path, {state.phase for state in states}
    if Phase.STARTED in phases:
        return f"`{command('status', path)}` collects; `{command('run', path)}` follows to the end"
    if status == 130:
        left = phases & {Phase.MEASURING, Phase.RECONNECTING, Phase.UNREACHABLE, Phase.CONNECTING}
        stop = f"; `{command('stop', path)}` ends what may still be running" * bool(left)
        return f"`{command('run', path)}` goes on from here{stop}"
    if any(state.error or state.total.missing for state in states):
        again = ["--retry-failed"] * any(state.total.failed for state in states)
        return f"mend what is named above, then `{command('run', path, *again)}`"
    if any(state.total.failed for state in states):
        return f"`{command('show', path)}`, or `{command('run', path, '--retry-failed')}`"
    for benchmark in inventory.benchmarks:
        for state in reversed(states):
            if 5 * benchmark.repeats.min <= state.total.ok and (
                state.tallies[benchmark.name].ok < benchmark.space.size * benchmark.repeats.min
            ):
                words = ("predict", path, "-b", benchmark.name, "--target", state.name)
                return f"`{command('show', path)}`, or `{command(*words)}`"
    return f"`{command('show', path)}`, or `{command('report', path, '-o', 'report.html')}`"
