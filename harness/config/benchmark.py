"""A benchmark as the rest of the controller sees it, built from its file and checked."""

import re
import shlex
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from harness.config.document import Place, closest
from harness.config.doubts import doubts
from harness.config.inputs import read_inputs
from harness.config.layers import Layers, built_in_names
from harness.config.options import check_names, read_space
from harness.config.schema import Design, InventoryKeys, Repeats
from harness.designs import choose
from harness.digest import digest
from harness.errors import InputError
from harness.space import Configuration, Space
from harness.store.definitions import Definition
from harness.template import Template
from harness.workload import Workload


@dataclass(frozen=True)
class Benchmark:
    name: str
    workload: Workload
    requires: list[str]
    version: str | None
    file_metrics: dict[str, Template]
    regex_metrics: dict[str, str]
    metrics: list[str]
    timeout_s: float
    uses_disk: bool
    sources: list[Path]
    design: Design
    configurations: list[Configuration]
    """What the design fixes in advance. Transfer: the source's sample. Adaptive: nothing."""
    repeats: Repeats
    vary: list[str]
    doubts: list[str]

    @property
    def space(self) -> Space:
        return self.workload.space

    @property
    def definition(self) -> Definition:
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
            },
        )


def read_benchmark(
    layers: Layers, inventory: InventoryKeys, machines: Collection[str], with_design: bool
) -> Benchmark:
    keys = layers.keys
    if not keys.name:
        raise layers.error(("name",), "is missing; add 'name:'")
    check_names(layers)
    _check_scale(layers)
    workload = _read_workload(layers)
    declared = [*keys.options, *workload.fixed_words]
    file_metrics = {
        name: Template(metric.file_size, declared)
        for name, metric in keys.metrics.items()
        if metric.file_size is not None
    }
    version = Template(keys.version, declared) if keys.version else None
    _check_placeholders(layers, workload, version)
    design, repeats = keys.design, keys.repeats or inventory.repeats
    if design.transfer and design.transfer.source not in machines:
        fix = closest(design.transfer.source, machines)
        raise layers.error(("design", "transfer", "source"), f"no such machine; {fix}")
    try:
        listed = layers.resolve("design", design.listed) if design.listed else None
        space, seed = workload.space, inventory.seed
        configurations = choose(design, space, repeats.max, seed, listed) if with_design else []
    except InputError as error:
        raise layers.error(("design",), str(error)) from error
    return Benchmark(
        name=keys.name,
        workload=workload,
        requires=[Template(name, declared).plain(workload.fixed_words) for name in keys.requires],
        version=version.shell(workload.fixed_words) if version else None,
        file_metrics=file_metrics,
        regex_metrics={name: metric.regex for name, metric in keys.metrics.items() if metric.regex},
        metrics=list(keys.metrics),
        timeout_s=keys.timeout,
        uses_disk=keys.disk,
        sources=[layers.resolve("source", text).resolve() for text in keys.source],
        design=design,
        configurations=configurations,
        repeats=repeats,
        vary=sorted(set(inventory.vary if keys.vary is None else keys.vary)),
        doubts=doubts(layers),
    )


def _check_scale(layers: Layers) -> None:
    scale = layers.keys.params.get("scale", "1")
    is_positive = re.fullmatch(r"[0-9]{0,6}\.?[0-9]{1,6}", scale) and float(scale) > 0
    if layers.entry.use in built_in_names() and not is_positive:
        raise layers.error(("params", "scale"), "expected a positive number, such as 4 or 0.5")


def _read_workload(layers: Layers) -> Workload:
    keys = layers.keys
    space, vocabulary = read_space(layers)
    declared = {*keys.options, *keys.params, "python"}

    def template(text: str | None) -> Template | None:
        return Template(text, declared) if text else None

    return Workload(
        space=space,
        vocabulary=vocabulary,
        params=keys.params,
        command=[Template(word, declared) for word in _command_words(layers)],
        shell=keys.shell,
        prepare=template(keys.prepare),
        setup=template(keys.setup),
        stdout=template(keys.stdout),
        env={name: Template(value, declared) for name, value in keys.env.items()},
        files=read_inputs(layers),
        warmup=keys.warmup,
    )


def _command_words(layers: Layers) -> list[str]:
    command, place = layers.keys.command, ("command",)
    if not command or not str(command).strip():
        raise layers.error(place, "is missing; add 'command:'")
    if layers.keys.shell:
        if not isinstance(command, str):
            raise layers.error(place, "with 'shell: true' it must be one string")
        return [command]
    if not isinstance(command, str):
        if isinstance(command, list) and all(isinstance(word, str) for word in command):
            return list(map(str, command))
        raise layers.error(place, 'expected text; put quotes around a word such as "{level}"')
    try:
        return shlex.split(command.replace("\\\n", ""))
    except ValueError as error:
        raise layers.error(place, f"{error}; close it, or write the command as a list") from error


def _check_placeholders(layers: Layers, workload: Workload, version: Template | None) -> None:
    keys = layers.keys
    once: dict[Place, Template | None] = {("setup",): workload.setup, ("version",): version}
    for index, text in enumerate(keys.requires):
        once["requires", index] = Template(text, [*keys.options, *keys.params])
    for place, template in once.items():
        for name in set(template.names if template else ()) & keys.options.keys():
            raise layers.error(place, f"runs once, so it cannot use {{{name}}}; use 'prepare'")

    scripts = {**once, ("prepare",): workload.prepare}
    if workload.shell:
        scripts["command",] = workload.command[0]
    choices = workload.choices
    for place, template in scripts.items():
        if template and place[0] != "requires" and (problem := template.shell_problem(choices)):
            raise layers.error(place, problem)

    if all(word.is_whole and [] in choices[word.names[0]] for word in workload.command):
        raise layers.error(("command",), "some levels leave it empty; start it with a program")
    for word in () if workload.shell else workload.command:
        for name in () if word.is_whole else word.names:
            if any(len(words) > 1 for words in workload.vocabulary.get(name, {}).values()):
                problem = f"{{{name}}} stands for several words, but is part of '{word.text}'"
                raise layers.error(("command",), f"{problem}; put spaces around it")

    templates = [*workload.command, *workload.env.values(), workload.stdout, *scripts.values()]
    used = {name for template in templates if template for name in template.names}
    for key in ("options", "params"):
        for name in getattr(keys, key):
            if name not in used:
                fix = f"put {{{name}}} in the command, or remove it"
                if layers.entry.use and name not in getattr(layers.base, key):
                    fix = f"among the benchmark's {key}, {closest(name, getattr(layers.base, key))}"
                raise layers.error((key, name), f"nothing uses it; {fix}")
