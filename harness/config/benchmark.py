"""A benchmark as the rest of the controller sees it, built from its file and checked."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from agent.records import PlannedStudy
from harness.benchmark.digest import digest
from harness.benchmark.objective import Objective
from harness.benchmark.recipe import Recipe
from harness.benchmark.space import Configuration, Space
from harness.benchmark.template import Template
from harness.benchmark.workload import Workload
from harness.config.conditions import read_conditions, read_objective
from harness.config.designs import read_design
from harness.config.layers import Layers, built_in_names
from harness.config.lint import lint
from harness.config.options import check_names
from harness.config.revisions import described
from harness.config.schema import DesignKeys, InventoryKeys, Repeats
from harness.config.steps import Templates
from harness.designs.base import Design
from harness.errors import InputError
from harness.store.definitions import Definition
from harness.text import closest
from models.errors import ModelError


@dataclass(frozen=True)
class Benchmark:
    name: str
    workload: Workload
    requires: list[str]
    version: str | None
    file_metrics: dict[str, Template]
    regex_metrics: dict[str, str]
    json_metrics: dict[str, str]
    time_metrics: dict[str, list[Template]]
    metrics: list[str]
    better: dict[str, str]
    conditions: list[str]
    objective: Objective
    repository: Path | None
    service_timeout_s: float
    keep_builds_bytes: int
    timeout_s: float
    uses_disk: bool
    sources: list[Path]
    design: Design
    design_keys: DesignKeys
    configurations: list[Configuration]
    """What the design fixes in advance. Transfer: the source's sample. Adaptive: nothing."""
    repeats: Repeats
    vary: list[str]
    ignore_stderr: str
    warnings: list[str]
    profile: Template | None = None
    folder: str | None = None
    """A folder of the machine in which the steps run, in place of one that the agent makes."""
    is_traced: bool = False
    """Whether the agent reports each step's command and output."""
    ignores_status: bool = False
    """Whether the timed command may end with any status."""
    study: PlannedStudy | None = None
    """With one, the design's configurations are profiled, and no trial is measured."""

    @property
    def space(self) -> Space:
        return self.workload.space

    @cached_property
    def definition(self) -> Definition:
        files = {file.name: file.sha256[:12] for file in self.workload.files}
        for name, contents in self.workload.contents.items():
            files |= {f"{name} {level}": each.digest[:12] for level, each in contents.items()}
        timed = {name: [word.text for word in words] for name, words in self.time_metrics.items()}
        return Definition(
            name=self.name,
            digest=self.workload.digest,
            options=self.space.options,
            metrics=self.metrics,
            exclude=self.space.exclude,
            sources=[str(source) for source in self.sources],
            command=" ".join(word.text for word in self.workload.command),
            params=self.workload.params,
            parts=self.workload.parts,
            metric_rules={
                **{name: digest(["file", path.text]) for name, path in self.file_metrics.items()},
                **{name: digest(["regex", text]) for name, text in self.regex_metrics.items()},
                **{name: digest(["json", path]) for name, path in self.json_metrics.items()},
                **{name: digest(["time", words]) for name, words in timed.items()},
            },
            better=self.better,
            conditions=self.conditions,
            objective=self.objective,
            constraints=self.space.constraints,
            files=files,
            recipe=Recipe.of(self.workload),
            commits=described(self.repository, self.workload.contents.get("revision", {})),
        )


def read_benchmark(
    layers: Layers, inventory: InventoryKeys, machines: Collection[str], with_design: bool
) -> Benchmark:
    keys = layers.keys
    if not keys.name:
        raise layers.error(("name",), "is missing; add 'name:'")
    check_names(layers)
    _check_scale(layers)
    steps, metrics = Templates(layers), keys.metrics.items()
    workload = steps.workload
    file_metrics = {n: steps.text(("metrics", n), m.file_size) for n, m in metrics if m.file_size}
    time_metrics = {n: steps.command(("metrics", n, "time"), m.time) for n, m in metrics if m.time}
    requires = [steps.text(("requires", index), name) for index, name in enumerate(keys.requires)]
    version = steps.script(("version",), keys.version)
    steps.check()
    conditions = read_conditions(layers, workload.space)
    design, repeats = read_design(layers), keys.repeats or inventory.repeats
    if (transfer := keys.design.transfer) and transfer.source not in machines:
        fix = closest(transfer.source, machines)
        raise layers.error(("design", "transfer", "source"), f"no such machine; {fix}")
    try:
        space, seed = workload.space, inventory.seed
        configurations = design.choose(space, conditions, repeats.max, seed) if with_design else []
    except (InputError, ModelError) as error:
        raise layers.error(("design",), str(error)) from error
    return Benchmark(
        name=keys.name,
        workload=workload,
        requires=[name.plain(workload.fixed_words) for name in requires],
        version=version.shell(workload.fixed_words) if version else None,
        file_metrics=file_metrics,
        regex_metrics={name: metric.regex for name, metric in keys.metrics.items() if metric.regex},
        json_metrics={name: metric.json_path for name, metric in metrics if metric.json_path},
        time_metrics=time_metrics,
        metrics=list(keys.metrics),
        better={name: metric.better for name, metric in metrics if metric.better},
        conditions=conditions,
        objective=read_objective(layers, workload.space),
        ignore_stderr=keys.ignore_stderr,
        repository=steps.repository,
        service_timeout_s=keys.service.timeout if keys.service else 0,
        keep_builds_bytes=round(keys.keep_builds_gib * 2**30),
        timeout_s=keys.timeout,
        uses_disk=keys.disk,
        sources=[layers.resolve("source", text).resolve() for text in keys.source],
        design=design,
        design_keys=keys.design,
        configurations=configurations,
        repeats=repeats,
        vary=sorted(set(inventory.vary if keys.vary is None else keys.vary)),
        warnings=lint(layers, workload.space),
        profile=steps.profile(),
    )


def _check_scale(layers: Layers) -> None:
    scale = layers.keys.params.get("scale", "1")
    is_positive = re.fullmatch(r"[0-9]{0,6}\.?[0-9]{1,6}", scale) and float(scale) > 0
    if layers.entry.use in built_in_names() and not is_positive:
        raise layers.error(("params", "scale"), "expected a positive number, such as 4 or 0.5")
