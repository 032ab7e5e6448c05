"""Where each machine stands, as the result of `run`, `status` and `stop`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from harness.campaign.noise import REMEDIES
from harness.campaign.tally import MachineState, Phase, Tally
from harness.cli.display import overview
from harness.cli.output import print_table, print_text, warn
from harness.cli.units import counted, duration, some

_MOST_ROWS = 30


def state_record(state: MachineState) -> dict[str, Any]:
    def counts(tally: Tally) -> dict[str, int]:
        names = ("planned", "ok", "failed", "missing", "disturbed")
        return {name: getattr(tally, name) for name in names}

    return {
        "machine": state.name,
        "state": state.phase,
        "detail": state.detail or None,
        "new": state.new_trials,
        **counts(state.total),
        "left_s": state.seconds_left,
        "benchmarks": {
            name: {
                **counts(tally),
                "skipped": state.skipped.get(name),
                "design": state.outcomes.get(name) or None,
            }
            for name, tally in state.tallies.items()
        },
    }


def print_states(states: Sequence[MachineState]) -> None:
    shown = states
    if len(states) > _MOST_ROWS:
        shown = [state for state in states if state.exit_status][:_MOST_ROWS]
    header = ["machine", "state", "trials", "new", "failed", "disturbed", "left"]
    if shown:
        print_table(header, map(_row, shown))
    if len(shown) < len(states):
        print_text(f"In all: {overview(states)}. --json lists every machine.")
    print_remarks((state.name, text) for state in states for text in _remarks(state))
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
        where = f"{counted(count, 'trial')} on {some(list(machines[kind]))}"
        warn(f"{kind} disturbed {where}: {REMEDIES.get(kind, 'see `harness check`')}")
