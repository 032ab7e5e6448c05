"""What can be done to a machine besides measuring: check it, look at it, stop it, clean it."""

import secrets
import time
from collections.abc import Sequence

from agent.names import Record
from harness.campaign import noise
from harness.campaign.batch import job_request
from harness.campaign.collector import Collector
from harness.campaign.news import News
from harness.campaign.survey import survey
from harness.campaign.tally import MachineState, Phase
from harness.config.benchmark import Benchmark
from harness.config.machine import Machine
from harness.errors import MachineError
from harness.link.session import Session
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
    state.phase, state.detail = Phase.STOPPING, ""
    deadline_s, told = time.monotonic() + _STOP_S, set[str]()
    wait_s = 0.0
    while live := {key for key, p in collector.collect(session, wait_s).items() if p["is_live"]}:
        if time.monotonic() > deadline_s:
            raise MachineError("it was told to stop but is still running; see `harness status`")
        if live - told:
            session.call("stop", ids=sorted(live - told))
        told, wait_s = told | live, 0.5
    session.call("sweep")
    state.phase = Phase.STOPPED


def look(session: Session, collector: Collector, state: MachineState, news: News) -> None:
    """Collect, and say what the machine is doing or how its last plan ended."""
    plans = list(collector.collect(session).values())
    news.take(collector.records)
    if live := [each for each in plans if each["is_live"]]:
        return news.show(live)
    state.phase = Phase.INCOMPLETE
    for each in plans:
        news.take_skips(each)
        ends = {worker.get("end") for worker in each["states"]}
        errors = [worker["error"] for worker in each["states"] if "error" in worker]
        if each["is_stopping"]:
            state.phase = Phase.STOPPED
        elif errors or "done" not in ends:
            state.detail = errors[0] if errors else "its agent or job ended early"
    return None


def clean(session: Session, collector: Collector, machine: Machine) -> Record:
    """`folder`, and whether other stores' files in it were left (`is_shared`)."""
    plans = collector.collect(session)
    if any(each["is_live"] for each in plans.values()):
        raise MachineError(
            "it is still measuring, so nothing was removed; `harness stop` ends that"
        )
    for key in plans:
        collector.drop(session, key)
    result = session.call("clean", scratch=None if machine.slurm else machine.scratch)
    collector.forget_all_but(())
    return dict(result)


def check(session: Session, machine: Machine, benchmarks: Sequence[Benchmark]) -> Record:
    """`specs`, `tools` and `noise`. Under Slurm these are empty, as only a job can see a node."""
    if machine.slurm:
        session.call("try_job", request=job_request(machine.slurm))
        return {"specs": {}, "tools": {}, "noise": {}}
    found = survey(session, machine, benchmarks, listen=True)
    return dict(found, noise=noise.findings(found["noise"], found["specs"], benchmarks))
