"""What `predict` and `suggest` are both asked."""

import itertools
from dataclasses import dataclass

from harness.analysis.question import Question, check_machine
from harness.analysis.results import Results
from harness.benchmark.settings import Settings
from models.conditions import Case


@dataclass(frozen=True, kw_only=True)
class ModelRequest(Question):
    method: str
    source: str | None


def split_target(results: Results, target: str) -> tuple[str, Settings]:
    """A machine and settings. Advice names both at once, as in "pi4 (input=text)"."""
    if results.definition and results.conditions and target not in results.machines.index:
        levels = [[(c, lv) for lv in results.definition.options[c]] for c in results.conditions]
        for given in itertools.product(*levels):
            if target.endswith(ending := Case("", given).name):
                return target.removesuffix(ending), {name: [level] for name, level in given}
    return target, {}


def check_source(results: Results, asked: ModelRequest) -> list[str]:
    """Refuses an unknown source, and returns the warning for one that is not used."""
    if asked.source is None or results.trials.empty:
        return []
    check_machine(results, split_target(results, asked.source)[0])
    unused = f"--source matters only to --method cart; {asked.method} learns from every machine"
    return [] if asked.method == "cart" else [unused]
