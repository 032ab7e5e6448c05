"""What can be done to a machine besides measuring: look at it, stop it, clean it."""

import secrets
import time
from collections.abc import Callable, Sequence
from functools import partial

from agent.names import Json
from agent.records import PlanStatus, decode
from harness.campaign.collector import Collector
from harness.campaign.tally import MachineState, Phase
from harness.campaign.tracker import Tracker
from harness.errors import MachineError
from harness.remote.machine import Machine
from harness.remote.session import Session
from harness.store.database import Store
from harness.store.decisions import read_decision, write_decision

# Slurm gives a cancelled job 30 s by default before it kills it.
_STOP_S = 45


def last_stop(store: Store, machine: str) -> object:
    """Changes with each `harness stop`, so that a run in another terminal does not start anew."""
    return read_decision(store, ["stop", machine])


def announce_stop(store: Store, machines: Sequence[Machine]) -> None:
    with store.transaction():
        for machine in machines:
            write_decision(store, ["stop", machine.name], secrets.token_hex(8))


def stop_plans(session: Session, collector: Collector, state: MachineState) -> None:
    """End the store's work on a machine, and collect what it finished."""
    _stop(session, state, partial(collector.collect, session))


def stop_uncollected(state: MachineState, session: Session) -> None:
    def statuses(wait_s: float) -> dict[str, PlanStatus]:
        plans = session.call("poll", positions={}, wait_s=wait_s)["plans"]
        return {key: decode(PlanStatus, each) for key, each in plans.items()}

    _stop(session, state, statuses)


def _stop(
    session: Session, state: MachineState, poll: Callable[[float], dict[str, PlanStatus]]
) -> None:
    state.phase, state.detail = Phase.STOPPING, ""
    deadline_s, told = time.monotonic() + _STOP_S, set[str]()
    wait_s = 0.0
    while live := {key for key, plan in poll(wait_s).items() if plan.is_live}:
        if time.monotonic() > deadline_s:
            raise MachineError("it was told to stop but is still running; see `harness status`")
        if live - told:
            session.call("stop", ids=sorted(live - told))
        told, wait_s = told | live, 0.5
    session.call("sweep")
    state.phase = Phase.STOPPED


def look(session: Session, collector: Collector, state: MachineState, tracker: Tracker) -> None:
    """Collect, and say what the machine is doing or how its last plan ended."""
    plans = list(collector.collect(session).values())
    tracker.take(collector.records)
    if live := [each for each in plans if each.is_live]:
        return tracker.show(live)
    state.phase = Phase.INCOMPLETE
    for each in plans:
        tracker.take_skips(each)
        ends = {worker.end for worker in each.states}
        errors = [worker.error for worker in each.states if worker.error]
        if each.is_stopping:
            state.phase = Phase.STOPPED
        elif errors or "done" not in ends:
            state.detail = errors[0] if errors else "its agent or job ended early"
    return None


def clean(session: Session, collector: Collector, machine: Machine) -> Json:
    """`folder`, and whether other stores' files in it were left (`is_shared`)."""
    plans = collector.collect(session)
    if any(each.is_live for each in plans.values()):
        raise MachineError(
            "it is still measuring, so nothing was removed; `harness stop` ends that"
        )
    for key in plans:
        collector.drop(session, key)
    result = session.call("clean", scratch=None if machine.scheduler.is_batch else machine.scratch)
    collector.forget_all_but(())
    return dict(result)
