"""A study with what the page adds to it: a unit, the machines' looks, and recurring sentences."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import pandas as pd

from harness.analysis.question import Topic
from harness.analysis.results import short
from harness.analysis.study.base import REVISION, TIME, Focus, Study
from harness.analysis.study.picks import Picks, best
from harness.analysis.study.predictions import (
    Accuracies,
    accuracies,
    brief_caution,
    is_small_sample,
    roughness,
)
from harness.config.locate import is_inventory
from harness.reporting.content import Column, filled
from harness.reporting.palette import OTHERS, Look
from harness.reporting.wording import Unit, labels, sentence, settings
from harness.text import called, command, counted, percent, some

Reach = Literal["overall", "each", "newest", "one", "all"]
"""The advisor's cases together, or singly; its revision alone; `Study.case`; or all there are."""

_JUDGING = "compare", "history"


class StyledStudy(Study):
    def __init__(self, topic: Topic, focus: Focus, data: str, chosen: Sequence[str]) -> None:
        """`data` names the store or inventory, and `chosen` the benchmarks that were asked for."""
        super().__init__(topic, focus)
        self.data, self.chosen = data, chosen
        # The page may be sent on, so its commands name the data without its folder.
        asked = replace(topic.question, data=Path(data), metric=self.metric)
        self.worded = replace(topic, question=asked).worded
        self._usual_metric = topic.definition.objective.metric
        self.bisected = topic.results.trials[topic.results.is_from_bisect]
        self.warned = self.results.trials[self.results.trials["trial.warning"].fillna("") != ""]
        self.is_positive = self.cells.evidence.is_positive
        self.varied_choices = [name for name in self.varied if name in self.choices] or self.choices
        self.unit = self.unit_of(self.metric)
        self.axis_noun = labels([self.unit.noun], 20)[0]
        self.is_timed = self.metric == TIME and not self.maximize
        self.best, self.worst = ("fastest", "slowest") if self.is_timed else ("best", "worst")
        self.looks: dict[str, Look] = {}
        """Set once all the benchmarks of the page are ranked."""

    @cached_property
    def picks(self) -> Picks:
        return best(self) if self.choices and self.lab.ranking else []

    @cached_property
    def accuracy(self) -> Accuracies:
        return accuracies(self, self.shown)

    @property
    def shown(self) -> list[str]:
        """The machines that figures tell apart. Tables list all."""
        return [name for name in self.lab.ranking if name in self.looks] or self.lab.ranking[:1]

    def unit_of(self, metric: str) -> Unit:
        return Unit.of(self.metrics[metric], self.results.table[metric])

    def look(self, machine: str) -> Look:
        return self.looks.get(machine, OTHERS)

    def looks_among(self, machines: Collection[str]) -> dict[str, Look]:
        present = set(machines)
        return {name: self.look(name) for name in self.shown if name in present}

    def command(self, name: str, *arguments: str) -> str:
        return command(name, self.data, "-b", self.results.benchmark, *arguments)

    def asking(self, name: str, *arguments: str) -> str:
        """A command about the metric of this page."""
        flags = [] if self.metric == self._usual_metric else ["--metric", self.metric]
        if name in _JUDGING and self.metric in self.focus.maximize:
            flags.append("--maximize")
        return self.command(name, *flags, *arguments)

    def running(self, *arguments: str) -> str:
        """The command that measures the benchmark. A store does not name its inventory."""
        inventory = self.data if is_inventory(self.data) else "INVENTORY"
        return command("run", inventory, "-b", self.results.benchmark, *arguments)

    def on(self, machine: str) -> str:
        """For a headline: " on pi4", or nothing if there is no other machine."""
        return f" on {called(machine)}" if self.lab.everyone != [machine] else ""

    def against(self, ratio: float, other: str = "") -> str:
        """Such as "takes 12% longer than x", or "has 2.5 times the size of x"."""
        if self.is_timed and ratio >= 2:
            text, link = f"takes {ratio:,.1f} times as long", "as"
        elif self.is_timed and ratio >= 1:
            text, link = f"takes {percent(ratio - 1)} longer", "than"
        elif ratio >= 2:
            text, link = f"has {ratio:,.1f} times the {self.unit.noun}", "of"
        else:
            side = "higher" if ratio >= 1 else "lower"
            text, link = f"has {percent(abs(ratio - 1))} {side} {self.unit.noun}", "than"
        return f"{text} {link} {other}" if other else text

    def case_text(self, reach: Reach) -> str:
        """Such as "For revision 9.6, as geometric means over every input (10)."."""
        given = [name for name in self.results.conditions if name in self.varied]
        if not given or not self.lab.ranking or not self.cases:
            return ""
        if reach == "one":
            levels = self.case.levels | {REVISION: short(self.case.levels.get(REVISION, ""))}
            return f"For {' '.join(settings(levels, given))}."
        cases = self.results.space if reach == "all" else pd.DataFrame(self.cases)
        sizes = {name: f"{name} ({cases[name].nunique():,})" for name in given}
        if reach == "all":
            return f"Over every {some(sizes.values(), 9, prose=True)}."
        parts = [f"for revision {short(cases[REVISION].iloc[0])}"] if REVISION in given else []
        others = [sizes[name] for name in given if name != REVISION]
        if others and reach == "overall":
            mean = "geometric means" if self.is_positive else "means"
            parts.append(f"as {mean} over every {some(others, 9, prose=True)}")
        if others and reach == "each":
            parts.append(f"for each {some(others, 9, prose=True)} by itself")
        return sentence(", ".join(parts)) if parts else ""

    def caution(self, machine: str) -> str:
        """What `predict` warns of, for a card whose answer rests on the machine's predictions."""
        if not (accuracy := roughness(self, machine)):
            return ""
        text = f"Predictions on {called(accuracy.machine)} are rough."
        if is_small_sample(accuracy):
            few = counted(accuracy.measured, "configuration")
            text = f"This rests on only {few} measured on {called(accuracy.machine)}."
        return f"{text} The expected error is {accuracy.figure}."

    def cautions(self, machines: Iterable[str], is_measured: Iterable[bool]) -> list[Column]:
        """A column that warns of rough predictions, if there are some."""
        rows = zip(machines, is_measured, strict=True)
        cells = ["" if known else brief_caution(roughness(self, name)) for name, known in rows]
        return filled([Column("Caution", cells, "caution")])

    @property
    def sampling_note(self) -> str:
        text = f" {len(self.shown)} of the {len(self.lab.ranking):,} machines are drawn."
        return text if len(self.shown) < len(self.lab.ranking) else ""
