"""Which configurations a machine is to measure, also where that depends on earlier results."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from harness.campaign.missing import History, find_missing, read_history
from harness.config.benchmark import Benchmark
from harness.config.inventory import Inventory
from harness.config.schema import Transfer
from harness.space import Configuration
from harness.store.database import Store
from harness.store.decisions import read_decision, write_decision
from harness.store.standings import read_standing
from harness.store.view import View
from models.errors import ModelError

if TYPE_CHECKING:
    import pandas as pd

_ENDINGS = {
    "reached": "reached its target",
    "budget": "used up its budget (raise 'budget' to go on)",
    "noise": "stopped, as noise puts its target out of reach (raise 'repeats', or quieten it)",
    "exhausted": "measured the whole space",
}


@dataclass(frozen=True)
class Wanted:
    configurations: Sequence[Configuration]
    later: str = ""
    """What a later round depends on, if one will follow."""
    outcome: str = ""
    problem: str = ""
    """Why no round can follow in this run."""


class Rounds:
    def __init__(
        self,
        store: Store,
        inventory: Inventory,
        picks: Mapping[str, Sequence[Configuration]] | None = None,
    ) -> None:
        """`picks` takes the place of the designs, machine by machine."""
        self._store, self._seed, self._picks = store, inventory.seed, picks
        self._modelling = threading.Lock()
        selected = {machine.name for machine in inventory.machines}
        self._busy_sources = {
            (benchmark.name, benchmark.design.transfer.source)
            for benchmark in inventory.benchmarks
            if benchmark.design.transfer and benchmark.design.transfer.source in selected
        }

    def settle(self, benchmark: Benchmark, machine: str) -> None:
        """The machine will add nothing more to this benchmark."""
        self._busy_sources.discard((benchmark.name, machine))

    def awaits_source(self, benchmark: Benchmark, machine: str) -> bool:
        transfer = benchmark.design.transfer
        if not transfer or transfer.source == machine or self._picks is not None:
            return False
        return (benchmark.name, transfer.source) in self._busy_sources

    def wanted(self, benchmark: Benchmark, machine: str, history: History, decide: bool) -> Wanted:
        """Without `decide`, only what has been decided before."""
        design = benchmark.design
        if self._picks is not None:
            return Wanted(self._picks[machine])
        if design.transfer and design.transfer.source != machine:
            with self._modelling:
                return self._transfer(benchmark, design.transfer, machine, decide)
        if design.adaptive:
            return self._adaptive(benchmark, design.adaptive, machine, history, decide)
        return Wanted(benchmark.configurations)

    def _transfer(
        self, benchmark: Benchmark, transfer: Transfer, machine: str, decide: bool
    ) -> Wanted:
        key = ["transfer", benchmark.name, transfer.source, self._seed]
        picks = _in_space(benchmark, read_decision(self._store, key) or [])
        count = min(transfer.picks, len(benchmark.configurations))
        if len(picks) >= count:
            return Wanted(picks[:count])
        if not decide or self.awaits_source(benchmark, machine):
            return Wanted(picks, later=f"{count} picks follow the sample on {transfer.source}")
        on_source = read_history(self._store, benchmark, transfer.source)
        if find_missing(benchmark.configurations, on_source, benchmark.repeats).needs:
            return Wanted(
                picks, problem=f"its source {transfer.source} has not measured its sample"
            )
        import models

        table, space = self._frames(benchmark, transfer.source, ())
        try:
            rows = models.suggest(
                table, space, machine, count, "cart", transfer.source, seed=self._seed
            )
        except ModelError as error:
            return Wanted(picks, problem=str(error))
        picks = list(dict.fromkeys([*picks, *_configurations(rows)]))[:count]
        write_decision(self._store, key, [benchmark.space.named(pick) for pick in picks])
        return Wanted(picks)

    def _adaptive(
        self, benchmark: Benchmark, target: float, machine: str, history: History, decide: bool
    ) -> Wanted:
        standing = read_standing(self._store, benchmark.name, machine)
        key = ["adaptive", benchmark.name, benchmark.workload.digest, machine, standing.pass_number]
        # Under Slurm the first round is chosen before any node has said what it is.
        fingerprint = standing.identity and standing.identity.fingerprint
        kept = read_decision(self._store, key)
        if not kept or kept["fingerprint"] not in (None, fingerprint):
            kept = {"picks": [], "memory": {}, "state": "measuring", "goal": None}
        goal = [target, benchmark.design.budget]
        picks = _in_space(benchmark, kept["picks"])
        is_open = kept["state"] == "measuring" or kept["goal"] != goal
        if is_open and decide and not find_missing(picks, history, benchmark.repeats).needs:
            failed = [each for each, ts in history.items() if all(t.status != "ok" for t in ts)]
            try:
                new, kept = self._next_round(benchmark, target, machine, failed, kept["memory"])
            except ModelError as error:
                return Wanted(picks, problem=str(error))
            picks = list(dict.fromkeys([*picks, *new]))
            named = [benchmark.space.named(pick) for pick in picks]
            kept.update(picks=named, goal=goal, fingerprint=fingerprint)
            write_decision(self._store, key, kept)
            is_open = kept["state"] == "measuring"
        if is_open:
            return Wanted(picks, later="further rounds follow from the results")
        trials, sweep = (
            sum(map(len, history.values())),
            benchmark.space.size * benchmark.repeats.min,
        )
        estimate = "" if kept["error"] is None else f"; estimated error {kept['error']:.1%}"
        effort = f"{trials:,} trials of the full sweep's {sweep:,} ({trials / sweep:.0%})"
        return Wanted(picks, outcome=f"{_ENDINGS[kept['state']]} after {effort}{estimate}")

    def _next_round(
        self,
        benchmark: Benchmark,
        target: float,
        machine: str,
        failed: Sequence[Configuration],
        memory: dict[str, Any],
    ) -> tuple[list[Configuration], dict[str, Any]]:
        with self._modelling:
            from models.adaptive import next_round

            table, space = self._frames(benchmark, None, failed)
            chosen = next_round(
                table,
                space,
                machine=machine,
                target=target,
                budget=benchmark.design.budget,
                seed=self._seed,
                memory=memory,
            )
        kept = {"memory": chosen.memory, "state": str(chosen.state), "error": chosen.error}
        return _configurations(chosen.picks), kept

    def _frames(
        self, benchmark: Benchmark, machine: str | None, barred: Sequence[Configuration]
    ) -> tuple["pd.DataFrame", "pd.DataFrame"]:
        """The ok trials of one machine or of all, and the space without the barred ones."""
        import pandas as pd

        from harness.results import space_frame

        view, options = View(self._store, benchmark.definition, machine), benchmark.space.options
        rows = [
            (view.contexts[row[1]].machine, *view.configurations[row[2]], row[5])
            for batch in view.batches(("time_s",))
            for row in batch
            if row[4] == "ok"
        ]
        space = space_frame(benchmark.space, (row[1:-1] for row in rows), self._seed)
        unusable = set(barred)
        allowed = [each not in unusable for each in _configurations(space)]
        return pd.DataFrame(rows, columns=["machine", *options, "time_s"]), space[allowed]


def _configurations(frame: "pd.DataFrame") -> list[Configuration]:
    return [tuple(row) for row in frame.to_numpy().tolist()]


def _in_space(benchmark: Benchmark, picks: Sequence[Mapping[str, str]]) -> list[Configuration]:
    options = benchmark.space.options
    alike = (
        tuple(pick[name] for name in options) for pick in picks if pick.keys() == options.keys()
    )
    return [each for each in alike if each in benchmark.space]
