"""Writes out what an agent is to do, in the form that agent.runner reads."""

import itertools
import random
import secrets
from collections.abc import Iterator, Sequence
from pathlib import Path

from agent.names import Record
from harness.campaign.currency import placement_of, settings_of
from harness.campaign.missing import Missing, Need
from harness.config.benchmark import Benchmark
from harness.config.machine import Machine
from harness.digest import digest
from harness.store.standings import Standing
from harness.version import VERSION
from harness.workload import InputFile

_MOST_PADDING = 4096

Part = tuple[Benchmark, Standing, Missing]


def make_plan(store_id: str, machine: Machine, seed: int, parts: Sequence[Part]) -> Record:
    ids = itertools.count()
    benchmarks = [_benchmark(machine, seed, part, ids) for part in parts]
    return {
        "id": secrets.token_hex(8),
        "store": store_id,
        "machine": machine.name,
        "slurm": machine.slurm is not None,
        "workers": max(1, min(machine.slurm.nodes, next(ids))) if machine.slurm else 1,
        "cpus": machine.cpus,
        "scratch": machine.scratch,
        "benchmarks": benchmarks,
    }


def intent(benchmark: Benchmark, machine: Machine, standing: Standing) -> str:
    """A hash of all that shapes a plan. A running plan with another one is out of date."""
    return digest(
        [
            [benchmark.workload.digest, benchmark.space.exclude, benchmark.version],
            [benchmark.design.model_dump(), benchmark.repeats.model_dump(), benchmark.vary],
            benchmark.configurations[:1]
            if not benchmark.design.listed
            else benchmark.configurations,
            [benchmark.timeout_s, benchmark.regex_metrics],
            {name: path.text for name, path in benchmark.file_metrics.items()},
            [settings_of(machine), machine.scratch, machine.slurm and machine.slurm.model_dump()],
            standing.pass_number,
        ]
    )


def environments(machine: Machine, benchmarks: Sequence[Benchmark]) -> Record:
    """These travel beside the plan and are never written to disk, since they may hold secrets."""
    own = {benchmark.name: benchmark.workload.fixed_env for benchmark in benchmarks}
    return {"machine": machine.env, "benchmarks": own}


def tool_files(benchmark: Benchmark) -> list[InputFile]:
    """The files that `version` and `requires` see: all, if they name one."""
    text = " ".join([benchmark.version or "", *benchmark.requires])
    files = benchmark.workload.files
    return files if any(Path(file.name).name in text for file in files) else []


def tools(benchmark: Benchmark) -> Record:
    files = _files(tool_files(benchmark))
    return {"requires": benchmark.requires, "version": benchmark.version, "files": files}


def _files(files: Sequence[InputFile]) -> list[Record]:
    short = [Path(file.name).name for file in files]
    once = {name for name, group in itertools.groupby(sorted(short)) if len(list(group)) == 1}
    return [
        {"name": f.name, "sha256": f.sha256, "executable": f.executable, "by_base_name": n in once}
        for f, n in zip(files, short, strict=True)
    ]


def _benchmark(machine: Machine, seed: int, part: Part, ids: Iterator[int]) -> Record:
    benchmark, standing, missing = part
    workload, files = benchmark.workload, _files(benchmark.workload.files)
    provenance = {
        "harness": VERSION,
        "seed": seed,
        "design": benchmark.design.model_dump(by_alias=True, exclude_none=True) or "full",
        "repeats": benchmark.repeats.model_dump(),
        "vary": benchmark.vary,
        "definition": workload.digest,
        "metric_rules": benchmark.definition.metric_rules,
    }
    return {
        "name": benchmark.name,
        "intent": intent(benchmark, machine, standing),
        "context": {
            "benchmark": benchmark.name,
            "pass": standing.pass_number,
            "settings": settings_of(machine),
            "placement": placement_of(machine),
            "provenance": provenance,
        },
        "tools": tools(benchmark),
        "files": files,
        "setup": workload.setup_script,
        "setup_key": digest(
            [
                files,
                workload.setup_script,
                workload.fixed_env,
                settings_of(machine),
                standing.pass_number,
            ]
        ),
        "regex_metrics": benchmark.regex_metrics,
        "timeout_s": benchmark.timeout_s,
        "warmup": workload.warmup,
        "spread": benchmark.repeats.spread,
        "least_repeats": benchmark.repeats.min,
        "has_succeeded": missing.has_succeeded,
        "configurations": [_configuration(benchmark, need) for need in missing.needs],
        "tasks": list(_tasks(benchmark, missing.needs, f"{seed}/{machine.name}", ids)),
    }


def _configuration(benchmark: Benchmark, need: Need) -> Record:
    workload = benchmark.workload
    rendered, words = workload.render(need.configuration), workload.words(need.configuration)
    return {
        **rendered,
        "env": {
            key: text for key, text in rendered["env"].items() if key not in workload.fixed_env
        },
        "levels": benchmark.space.named(need.configuration),
        "fingerprint": workload.fingerprint(rendered),
        "file_metrics": {name: path.plain(words) for name, path in benchmark.file_metrics.items()},
        "times": need.times,
    }


def _tasks(
    benchmark: Benchmark, needs: Sequence[Need], seed: str, ids: Iterator[int]
) -> Iterator[Record]:
    """A round for each repeat, each in an order of its own, so that drift favours nothing."""
    rounds: dict[int, list[int]] = {}
    for index, need in enumerate(needs):
        for repeat in need.repeats:
            rounds.setdefault(repeat, []).append(index)
    for repeat, indices in sorted(rounds.items()):
        generator = random.Random(f"{seed}/{benchmark.name}/{repeat}")
        generator.shuffle(indices)
        for index in indices:
            task: Record = {"id": next(ids), "configuration": index, "repeat": repeat}
            if needs[index].repeats[repeat]:
                task["is_retry"] = True
            if "environment_size" in benchmark.vary:
                task["environment_size"] = generator.randrange(_MOST_PADDING)
            if "aslr" in benchmark.vary:
                task["aslr"] = repeat % 2 == 1
            yield task
