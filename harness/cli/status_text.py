"""Where each machine stands, as the result of `run`, `status` and `stop`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from typing import Any, NoReturn

import typer

from harness.campaign.noise import disturbance_warning
from harness.campaign.outcome import Outcome
from harness.campaign.tally import MachineState, Phase
from harness.cli.display import overview
from harness.cli.output import print_json, print_table, print_text, say, warn
from harness.text import duration, some

_MOST_ROWS = 30


def finish(
    outcome: Outcome[Any], as_json: bool, print_as_text: Callable[[], None] | None = None
) -> NoReturn:
    """Print the result and the next step, and exit. The text is by default the machines' states."""
    if as_json:
        print_json(list(map(asdict, outcome)))
    else:
        print_as_text() if print_as_text else print_states(outcome.states)
    if outcome.next_step:
        say(f"next: {outcome.next_step}")
    raise typer.Exit(outcome.exit_status)


def print_states(states: Sequence[MachineState], more: Callable[[], None] = lambda: None) -> None:
    """`more` adds to the results, before the warnings."""
    shown = states
    if len(states) > _MOST_ROWS:
        shown = [state for state in states if state.exit_status][:_MOST_ROWS]
    header = ["machine", "state", "trials", "new", "failed", "disturbed", "left"]
    if shown:
        print_table(header, map(_row, shown))
    if len(shown) < len(states):
        print_text(f"In all: {overview(states)}. --json lists every machine.")
    print_remarks((state.name, text) for state in states for text in _remarks(state))
    more()
    _warn_of_disturbance(states)


def print_remarks(remarks: Iterable[tuple[str, str]]) -> None:
    """Each text once, after the machines that it is about."""
    machines = defaultdict(list)
    for machine, text in remarks:
        machines[text].append(machine)
    for text, names in list(machines.items())[:_MOST_ROWS]:
        print_text(f"{some(names)}: {text}")
    if len(machines) > _MOST_ROWS:
        print_text(f"--json has {len(machines) - _MOST_ROWS:,} more remarks.")


def _row(state: MachineState) -> list[str]:
    total = state.total
    has_time_left = total.missing and state.phase != Phase.UNREACHABLE
    return [
        state.name,
        state.phase,
        f"{total.done:,}/{total.planned:,}" if state.tallies else "-",
        *(f"{count:,}" for count in (state.new_trials, total.failed, total.disturbed)),
        duration((state.seconds_left or None) if has_time_left else None),
    ]


def _remarks(state: MachineState) -> list[str]:
    remarks = [f"{name} {reason}" for name, reason in state.skipped.items()]
    remarks += [f"{name}: {text}" for name, text in state.outcomes.items() if text]
    is_telling = state.detail and state.detail not in state.tallies
    return [state.detail, *remarks] if is_telling else remarks


def _warn_of_disturbance(states: Sequence[MachineState]) -> None:
    trials: Counter[str] = Counter()
    machines: dict[str, dict[str, None]] = defaultdict(dict)
    for state in states:
        for tally in state.tallies.values():
            trials.update(tally.disturbances)
            for kind in tally.disturbances:
                machines[kind][state.name] = None
    for kind, count in trials.most_common():
        warn(disturbance_warning(kind, count, machines[kind]))
