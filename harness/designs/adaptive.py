"""`design: {adaptive: 5%}`: rounds of picks, until the predictions' error is under a target."""

from dataclasses import dataclass
from typing import Any

from harness.benchmark.space import Configuration, Space
from harness.designs.base import MODELLING, Design, Situation, Wanted, check_size
from harness.store.decisions import read_decision, write_decision
from harness.store.standings import read_standing
from harness.store.view import View
from models.errors import ModelError

_ENDINGS = {
    "reached": "reached its target",
    "budget": "used up its budget (raise 'budget' to go on)",
    "noise": "stopped, as noise puts its target out of reach,",
    "exhausted": "measured the whole space",
    "failing": "measured all but what is likely to fail",
}


@dataclass(frozen=True)
class Adaptive(Design):
    target: float
    budget: int | None

    def fixed(self, space: Space, repeats: int, seed: int) -> list[Configuration]:
        check_size(min(self.budget or 1, space.size) * repeats)
        return []

    def wanted(self, situation: Situation) -> Wanted:
        store, definition, machine = situation.store, situation.definition, situation.machine
        standing = read_standing(store, definition.name, machine)
        # A new input or commit changes the digest, and must leave the others' rounds standing.
        workload = "" if definition.conditions else definition.digest
        key = ["adaptive", definition.name, workload, machine, standing.pass_number]
        # In a batch job, the first round is chosen before any node has said what it is.
        fingerprint = standing.identity and standing.identity.fingerprint
        kept = read_decision(store, key)
        if not kept or kept["fingerprint"] not in (None, fingerprint):
            kept = {"picks": [], "memory": {}, "state": "measuring", "goal": None}
        metric, picks = definition.objective.metric, situation.recalled(kept["picks"])
        goal: list[object] = [self.target, self.budget]
        if definition.conditions or metric != "time_s":
            goal += [metric, definition.digest]
        if kept.get("metric", "time_s") != metric:
            kept.update(memory={}, metric=metric)
        is_open = kept["state"] == "measuring" or kept["goal"] != goal
        if is_open and situation.may_decide and situation.is_measured(machine, picks):
            try:
                new, kept = self._next_round(situation, kept["memory"])
            except ModelError as error:
                return Wanted(picks, problem=str(error))
            picks = list(dict.fromkeys([*picks, *new]))
            named = [situation.space.named(pick) for pick in picks]
            kept.update(picks=named, goal=goal, metric=metric, fingerprint=fingerprint)
            write_decision(store, key, kept)
            is_open = kept["state"] == "measuring"
        if is_open:
            return Wanted(picks, later="further rounds follow from the results")
        trials = len(View(store, definition, machine).current_ids())
        sweep = situation.space.size * situation.repeats
        effort = f"{trials:,} trials of the full sweep's {sweep:,} ({trials / sweep:.0%})"
        return Wanted(picks, outcome=_outcome(kept, effort))

    def _next_round(
        self, situation: Situation, memory: dict[str, Any]
    ) -> tuple[list[Configuration], dict[str, Any]]:
        with MODELLING:
            from models.adaptive import next_round

            table, space = situation.frames()
            chosen = next_round(
                table,
                space,
                machine=situation.machine,
                target=self.target,
                budget=self.budget,
                seed=situation.seed,
                memory=memory,
                metric=situation.definition.objective.metric,
                conditions=situation.definition.conditions,
                lab=situation.lab(),
            )
        kept = {"memory": chosen.memory, "state": str(chosen.state), "error": chosen.error}
        if chosen.state == "exhausted" and chosen.passed_over:
            kept["state"] = "failing"
        if accuracy := chosen.accuracy:
            # The design measures more by itself, so only the advice on noise is of use.
            advice = accuracy.advice if accuracy.is_noisy else ""
            kept.update(figure=accuracy.figure, advice=advice)
        return list(map(tuple, chosen.picks.to_numpy().tolist())), kept


def _outcome(kept: dict[str, Any], effort: str) -> str:
    parts = [f"{_ENDINGS[kept['state']]} after {effort}"]
    if kept["error"] is not None:
        parts.append("expected error " + (kept.get("figure") or f"{kept['error']:.1%}"))
    return "; ".join([*parts, *filter(None, [kept.get("advice")])])
