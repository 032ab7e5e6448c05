"""`design: {transfer: ...}`: a sample on the source, then the same few picks on the others."""

from dataclasses import dataclass, replace

import models
from harness.benchmark.space import Configuration, Space
from harness.designs.base import MODELLING, Situation, Wanted
from harness.designs.sample import RandomSample
from harness.store.decisions import read_decision, write_decision


@dataclass(frozen=True)
class Transfer(RandomSample):
    source: str
    picks: int

    def waits_for(self, machine: str) -> str | None:
        return None if machine == self.source else self.source

    def wanted(self, situation: Situation) -> Wanted:
        if situation.machine == self.source:
            return Wanted(situation.fixed)
        with MODELLING:
            return self._on_target(situation)

    def _on_target(self, situation: Situation) -> Wanted:
        source, seed = self.source, situation.seed
        key = ["transfer", situation.definition.name, source, seed]
        choices = situation.space.without(situation.definition.conditions)
        kept = read_decision(situation.store, key) or []
        picks = replace(situation, space=choices).recalled(kept)
        sample = {_choice(situation, choices, each) for each in situation.fixed}
        count = min(self.picks, len(sample))

        def everywhere() -> list[Configuration]:
            named = map(choices.named, picks[:count])
            return [each for pick in named for each in situation.space.completions(pick)]

        if len(picks) >= count:
            return Wanted(everywhere())
        if not situation.may_decide:
            return Wanted(everywhere(), later=f"{count} picks follow the sample on {source}")
        if not situation.is_measured(source, situation.fixed):
            return Wanted(everywhere(), problem=f"its source {source} has not measured its sample")
        try:
            picks = list(dict.fromkeys([*picks, *self._ranked(situation, count)]))[:count]
        except models.ModelError as error:
            return Wanted(everywhere(), problem=str(error))
        write_decision(situation.store, key, [choices.named(pick) for pick in picks])
        return Wanted(everywhere())

    def _ranked(self, situation: Situation, count: int) -> list[Configuration]:
        """Spread over the source's values. With conditions, over its mean under all of them."""
        from models.conditions import without

        table, space = situation.frames(self.source)
        rows = models.suggest(
            *(table, without(space, situation.definition.conditions), situation.machine, count),
            *("cart", self.source, situation.definition.objective.metric, situation.seed),
        )
        return list(map(tuple, rows.to_numpy().tolist()))


def _choice(situation: Situation, choices: Space, configuration: Configuration) -> Configuration:
    levels = situation.space.named(configuration)
    return tuple(levels[name] for name in choices.options)
