"""Turns what a machine reports into its state, and into events. It warns of each thing once."""

from collections.abc import Mapping, Sequence

from agent.journal import Line
from agent.records import ContextLine, PlanStatus, StepLine, StudyLine, warning_kinds
from harness.campaign import noise
from harness.campaign.events import Event
from harness.campaign.lab import Lab
from harness.campaign.tally import Phase
from harness.remote.slurm import describe_jobs


class Tracker:
    def __init__(self, lab: Lab, machine: str) -> None:
        self._lab, self._state = lab, lab.states[machine]
        self._benchmarks = {benchmark.name: benchmark for benchmark in lab.inventory.benchmarks}
        self._told: set[object] = set()
        self._measuring = ""
        self.counted: set[str] = set()
        """The benchmarks whose design sets the repeats, so that the tally foresees them all."""

    def tell(self, text: str) -> None:
        self._lab.tell(self._state.name, text)

    def warn(self, text: str, subject: object = None) -> None:
        if (subject or text) not in self._told:
            self._told.add(subject or text)
            self._lab.tell(self._state.name, text, is_warning=True)

    def skip(self, benchmark: str, reason: str) -> None:
        if benchmark in self._benchmarks:
            self._state.skipped.setdefault(benchmark, reason)

    def failure(
        self, benchmark: str, levels: Mapping[str, str], error: str | None, step: str | None = None
    ) -> None:
        where = " ".join(f"{option}={level}" for option, level in levels.items())
        text = f"{benchmark} failed{where and ' at ' + where}: {error or 'no reason is stored'}"
        self.warn(text, ("failure", benchmark, None if step == "command" else step))

    def take(self, records: list[Line]) -> None:
        """Empties the list."""
        for record in records:
            name = self._measuring = record.benchmark
            if isinstance(record, ContextLine):
                own = [self._benchmarks[name]] if name in self._benchmarks else []
                for text in noise.findings(record.noise, record.specs, own).values():
                    self.warn(text)
                continue
            if isinstance(record, StepLine):
                self._lab.events.put(
                    Event("step", record.step, self._state.name, name, line=record)
                )
                continue
            if isinstance(record, StudyLine):
                self._state.studies[record.study] = record
                continue
            self._state.new_trials += 1
            trial = Event(
                "trial", record.status, self._state.name, name, record.levels, record.time_s, record
            )
            self._lab.events.put(trial)
            if tally := self._state.tallies.get(name):
                tally.add(record)
                tally.unbuilt.discard(self._benchmarks[name].workload.build_of(record.levels))
                tally.build_s = tally.build_s or record.build_s or 0.0
                tally.planned += (
                    record.repeat > self._benchmarks[name].repeats.min and name not in self.counted
                )
            for kind, text in warning_kinds(record.warning).items():
                self.warn(f"{name}: {text}", (name, kind))
            if record.is_cut_short:
                continue
            if record.status != "ok":
                self.failure(name, record.levels, record.error, record.step)
            elif record.error:
                self.warn(f"{name}: {record.error}", ("metric", name))
        records.clear()

    def show(self, live: Sequence[PlanStatus]) -> None:
        """Set the machine's phase from its running plans."""
        jobs = [job for each in live for job in each.jobs]
        if jobs and not any(job.state == "RUNNING" for job in jobs):
            self._state.phase, self._state.detail = Phase.WAITING, describe_jobs(jobs)
        else:
            detail = " in ".join(filter(None, [self._measuring, describe_jobs(jobs)]))
            self._state.phase, self._state.detail = Phase.MEASURING, detail
        for each in live:
            self.take_skips(each)

    def take_skips(self, plan: PlanStatus) -> None:
        for node, hardware in plan.misfits.items():
            kind = ", ".join(f"{key} {value}" for key, value in hardware.items())
            self.warn(f"leaves out node {node}, whose hardware differs: {kind}")
        for state in plan.states:
            for benchmark, reason in state.skipped.items():
                self.skip(benchmark, reason)
