"""`check`: each machine's specs, tools and sources of noise. It measures nothing."""

from dataclasses import dataclass, field
from functools import partial

from agent.names import Json
from harness.campaign import noise
from harness.campaign.events import Observer
from harness.campaign.lab import Lab
from harness.campaign.outcome import Outcome
from harness.campaign.supervisor import supervise
from harness.campaign.survey import survey
from harness.config.inventory import Inventory
from harness.remote.machine import Machine
from harness.remote.session import Session
from harness.text import command


@dataclass
class Checked:
    """For a batch machine the findings are empty, as only a job can see a node."""

    machine: str
    specs: Json = field(default_factory=dict)
    tools: Json = field(default_factory=dict)
    noise: dict[str, str] = field(default_factory=dict)
    error: str | None = None


def check(inventory: Inventory, observer: Observer) -> Outcome[Checked]:
    def work(machine: Machine, session: Session) -> None:
        for text in session.warnings:
            lab.tell(machine.name, text, is_warning=True)
        if request := machine.scheduler.request():
            session.call("try_job", request=request)
            return
        found = survey(session, machine, inventory.benchmarks, listen=True)
        findings = noise.findings(found["noise"], found["specs"], inventory.benchmarks)
        rows[machine.name] = Checked(machine.name, found["specs"], found["tools"], findings)

    for warning in inventory.warnings:
        observer.warn(warning)
    rows = {machine.name: Checked(machine.name) for machine in inventory.machines}
    lab = Lab(inventory, "check")
    supervise(lab, observer, lambda machine: partial(work, machine))
    states = list(lab.states.values())
    for state in states:
        rows[state.name].error = str(state.error) if state.error else None
    lacking = any(tool["missing"] for row in rows.values() for tool in row.tools.values())
    status = max(int(lacking), *(state.exit_status for state in states))
    next_step = "" if status else f"`{command('run', inventory.path)}`"
    return Outcome(rows.values(), states, status, next_step)
