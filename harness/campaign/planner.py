"""Decides what one machine still has to measure, and hands it the plan."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from agent.names import Json
from agent.records import encode
from agent.specs import hardware
from harness.campaign import plan
from harness.campaign.invalidation import (
    adopt_identity,
    is_still_defined,
    placement_of,
)
from harness.campaign.lab import Lab
from harness.campaign.missing import Missing, Need, find_missing
from harness.campaign.rounds import Rounds
from harness.campaign.sites import open_site
from harness.campaign.survey import survey
from harness.campaign.tally import Phase, Tally
from harness.campaign.tracker import Tracker
from harness.config.benchmark import Benchmark
from harness.errors import MachineError
from harness.remote.machine import Machine
from harness.remote.scripts import job_script
from harness.remote.session import Session
from harness.store.database import Store
from harness.store.rows import last_trial_id
from harness.store.standings import Identity, read_standing, with_late_facts


class Abandoned(Exception):
    """Ctrl-C came in the middle of a file, so the connection is of no more use."""


@dataclass(frozen=True)
class Campaign:
    """What the machines of one run share."""

    lab: Lab
    store: Store
    rounds: Rounds
    detach: bool = False
    retry_failed: bool = False


class Planner:
    def __init__(self, campaign: Campaign, machine: Machine, tracker: Tracker) -> None:
        self._campaign, self._machine, self._tracker = campaign, machine, tracker
        self._store, self._state = campaign.store, campaign.lab.states[machine.name]
        self._surveyed: set[str] = set()
        self._retry_up_to: int | None = None if campaign.retry_failed else 0
        self.awaited: list[Benchmark] = []
        """The benchmarks that wait for their source."""
        self.excluded_nodes: set[str] = set()

    def start_missing(self, session: Session, running: Collection[str]) -> str | None:
        """Start a plan if the benchmarks that are not running need one. Returns its id."""
        if self._retry_up_to is None:
            self._retry_up_to = last_trial_id(self._store)
        benchmarks = self._campaign.lab.inventory.benchmarks
        free = [each for each in benchmarks if each.name not in {*running, *self._state.skipped}]
        if unknown := [each for each in free if each.name not in self._surveyed]:
            self._identify(session, unknown)
            self._surveyed.update(each.name for each in unknown)
        self.awaited, parts = [], []
        for benchmark in benchmarks:
            is_free = benchmark in free and benchmark.name not in self._state.skipped
            missing = self._assess(benchmark, decide=is_free)
            standing = read_standing(self._store, benchmark.name, self._machine.name)
            # Only a job can tell whether a changed request leads to other hardware.
            placement = placement_of(self._machine)
            is_moved = standing.identity and standing.identity.placement != placement
            is_free &= benchmark.name not in self._state.skipped
            if is_free and (missing.needs or (is_moved and not benchmark.study)):
                parts.append((benchmark, standing, missing))
            elif benchmark.name not in running:
                self._campaign.rounds.settle(benchmark, self._machine.name)
        return self._start(session, parts) if parts else None

    def is_source_ready(self) -> bool:
        rounds, name = self._campaign.rounds, self._machine.name
        return any(not rounds.awaits_source(benchmark, name) for benchmark in self.awaited)

    def _assess(self, benchmark: Benchmark, decide: bool) -> Missing:
        """Bring the benchmark's tally up to date."""
        name, rounds = self._machine.name, self._campaign.rounds
        if not is_still_defined(self._store, benchmark):
            self._tracker.skip(benchmark.name, "skipped: another run has changed its definition")
            return Missing()
        wanted = rounds.wanted(benchmark, name, decide)
        if benchmark.study:
            self._state.tallies[benchmark.name] = Tally()
            is_done = benchmark.study.id in self._state.studies
            return Missing([] if is_done else [Need(c, [], {}) for c in wanted.configurations])
        retry_up_to = (self._retry_up_to or 0) if decide else 0
        missing = find_missing(
            self._store, benchmark, name, wanted, retry_up_to, not self._machine.scheduler.is_batch
        )
        self._state.tallies[benchmark.name] = missing.tally
        if wanted.repeats:
            self._tracker.counted.add(benchmark.name)
        self._state.outcomes[benchmark.name] = wanted.outcome or wanted.later
        self._state.found[benchmark.name] = wanted.found
        if wanted.problem:
            self._tracker.skip(benchmark.name, f"skipped: {wanted.problem}")
        if decide and wanted.later and benchmark.design.waits_for(name):
            self.awaited.append(benchmark)
        if missing.failure:
            configuration, error = missing.failure
            self._tracker.failure(benchmark.name, benchmark.space.named(configuration), error)
        return missing

    def _identify(self, session: Session, benchmarks: Sequence[Benchmark]) -> None:
        machine, settings = self._machine, self._machine.settings
        found = (
            None
            if machine.scheduler.is_batch
            else survey(session, machine, benchmarks, False, self._sending)
        )
        for benchmark in benchmarks:
            name = benchmark.name
            known = read_standing(self._store, name, machine.name).identity
            if not found:
                # A login host says nothing about the nodes, so the last job's word stands.
                identity = known and replace(known, settings=settings)
            elif lacking := found["tools"][name]["missing"]:
                identity = None
                self._tracker.skip(name, f"skipped: it needs {', '.join(lacking)}")
            else:
                identity = Identity(
                    hardware(found["specs"]), found["tools"][name]["version"], settings
                )
                # Only a plan can tell the version of what `setup` makes.
                is_same = known and replace(known, late={}).fingerprint == identity.fingerprint
                late = dict(known.late) if known and is_same else {}
                late |= {"filesystem": found["specs"]["filesystem"]} if benchmark.uses_disk else {}
                identity = with_late_facts(self._store, name, machine.name, identity, late)
            if identity and benchmark.study:
                # It explains the stored trials, so it may neither outdate them nor run other code.
                if known and known.fingerprint != identity.fingerprint:
                    changes = ", ".join(identity.changes_from(known))
                    self._tracker.skip(name, f"{changes}; measure both sides again")
            elif identity:
                adopt_identity(self._store, name, machine.name, identity, self._tracker.tell)

    def _start(self, session: Session, parts: Sequence[plan.Shortfall]) -> str:
        machine, benchmarks = self._machine, [benchmark for benchmark, _, _ in parts]
        files = [f for each, _, missing in parts for f in plan.needed_files(each, missing.needs)]
        session.send_files(files, self._sending)
        seed = self._campaign.lab.inventory.seed
        made = plan.make_plan(self._store.id, machine, seed, parts, session.warnings)
        made = made._replace(hardware=self._known_hardware())
        request = machine.scheduler.request(self.excluded_nodes)
        batch = request and {"script": job_script(machine), **request}
        self._campaign.lab.await_logins()
        open_site(self._store, self._campaign.lab.inventory, machine)
        try:
            session.call(
                "start", plan=encode(made), env=plan.environments(machine, benchmarks), batch=batch
            )
        except MachineError as error:
            if self.excluded_nodes and type(error) is MachineError:
                fix = "narrow 'constraint:', or use --fresh to start over on the new hardware"
                raise MachineError(f"{error}. The other nodes' hardware differs; {fix}") from error
            raise
        self._state.workers = made.workers
        return made.id

    def _known_hardware(self) -> Json | None:
        """The kind of node that this request has led to before, for any of the benchmarks."""
        for benchmark in self._campaign.lab.inventory.benchmarks:
            known = read_standing(self._store, benchmark.name, self._machine.name).identity
            if known and known.placement == placement_of(self._machine):
                return known.hardware
        return None

    def _sending(self, name: str) -> None:
        if self._campaign.lab.interrupted.is_set():
            raise Abandoned
        self._state.phase, self._state.detail = Phase.PREPARING, f"sending {name}"
