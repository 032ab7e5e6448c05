"""Turns what a machine reports into its state on the display, and into messages, each once."""

from collections.abc import Mapping, Sequence

from agent.names import Record
from harness.campaign import noise
from harness.campaign.batch import describe_jobs
from harness.campaign.lab import Lab
from harness.campaign.tally import Phase


class News:
    def __init__(self, lab: Lab, machine: str) -> None:
        self._lab, self._state = lab, lab.states[machine]
        self._benchmarks = {benchmark.name: benchmark for benchmark in lab.inventory.benchmarks}
        self._told: set[object] = set()
        self._measuring = ""

    def tell(self, text: str) -> None:
        self._lab.tell(self._state.name, text)

    def warn(self, text: str, subject: object = None) -> None:
        if (subject or text) not in self._told:
            self._told.add(subject or text)
            self._lab.tell(self._state.name, text, is_warning=True)

    def skip(self, benchmark: str, reason: str) -> None:
        if benchmark in self._benchmarks:
            self._state.skipped.setdefault(benchmark, reason)

    def failure(self, benchmark: str, levels: Mapping[str, str], error: str | None) -> None:
        where = " ".join(f"{option}={level}" for option, level in levels.items())
        text = f"{benchmark} failed{f' at {where}' * bool(where)}: {error or 'no reason is stored'}"
        self.warn(text, ("failure", benchmark))

    def take(self, records: list[Record]) -> None:
        """Empties the list."""
        for record in records:
            name = self._measuring = record["benchmark"]
            if record["kind"] == "context":
                own = [self._benchmarks[name]] if name in self._benchmarks else []
                for text in noise.findings(record["noise"], record["specs"], own).values():
                    self.warn(text)
                continue
            self._state.new_trials += 1
            if tally := self._state.tallies.get(name):
                tally.add(record["status"], record.get("time_s"), record.get("disturbance"))
                tally.planned += record["repeat"] > self._benchmarks[name].repeats.min
            if record["status"] != "ok":
                self.failure(name, record["levels"], record["error"])
            elif record["error"]:
                self.warn(f"{name}: {record['error']}", ("metric", name))
        records.clear()

    def show(self, live: Sequence[Record]) -> None:
        """Set the machine's phase from its running plans."""
        jobs = [job for each in live for job in each["jobs"]]
        if jobs and not any(job["state"] == "RUNNING" for job in jobs):
            self._state.phase, self._state.detail = Phase.WAITING, describe_jobs(jobs)
        else:
            detail = " in ".join(filter(None, [self._measuring, describe_jobs(jobs)]))
            self._state.phase, self._state.detail = Phase.MEASURING, detail
        for each in live:
            self.take_skips(each)

    def take_skips(self, plan: Record) -> None:
        for node, hardware in plan.get("misfits", {}).items():
            kind = ", ".join(f"{key} {value}" for key, value in hardware.items())
            self.warn(f"leaves out node {node}, whose hardware differs: {kind}")
        for state in plan["states"]:
            for benchmark, reason in state.get("skipped", {}).items():
                self.skip(benchmark, reason)
