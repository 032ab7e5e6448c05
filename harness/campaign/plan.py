"""Writes out what an agent is to do, as the records of agent.records."""

import itertools
import random
import secrets
from collections.abc import Iterator, Sequence
from pathlib import Path

from agent.names import Json
from agent.records import (
    ContextLine,
    Plan,
    PlannedBenchmark,
    PlannedBuild,
    PlannedConfiguration,
    PlannedInput,
    PlannedService,
    SentFile,
    Task,
    Tools,
    encode,
)
from harness.benchmark.digest import digest
from harness.benchmark.workload import Content, InputFile
from harness.campaign.invalidation import placement_of
from harness.campaign.missing import Missing, Need
from harness.config.benchmark import Benchmark
from harness.errors import InputError
from harness.remote.machine import Machine
from harness.store.earlier_rules import TRIAL_RULES
from harness.store.standings import Standing
from harness.version import VERSION

_MOST_PADDING = 4096

Shortfall = tuple[Benchmark, Standing, Missing]


def make_plan(
    store_id: str, machine: Machine, seed: int, parts: Sequence[Shortfall], warnings: list[str]
) -> Plan:
    """`warnings` are kept with each of its trials."""
    ids = itertools.count()
    benchmarks = [
        _benchmark(machine, seed, part, ids)._replace(warnings=warnings) for part in parts
    ]
    return Plan(
        id=secrets.token_hex(8),
        store=store_id,
        machine=machine.name,
        is_batch=machine.scheduler.is_batch,
        workers=max(1, min(machine.scheduler.nodes, next(ids))),
        cpus=machine.cpus,
        scratch=machine.scratch,
        benchmarks=benchmarks,
    )


def intent(benchmark: Benchmark, machine: Machine, standing: Standing) -> str:
    """A hash of all that shapes a plan. A running plan with another one is out of date."""
    rules = benchmark.definition.metric_rules
    # These are left out where unused, so that an upgrade stops no running plan.
    keys = benchmark.design_keys
    design = keys.model_dump(exclude=None if keys.optimize else {"optimize"})
    newer = [
        *(rules[name] for name in (*benchmark.json_metrics, *benchmark.time_metrics)),
        *benchmark.space.constraints,
    ]
    return digest(
        [
            [benchmark.workload.digest, benchmark.space.exclude, benchmark.version],
            [design, benchmark.repeats.model_dump(), benchmark.vary],
            benchmark.configurations[:1]
            if not benchmark.design_keys.listed
            else benchmark.configurations,
            [benchmark.timeout_s, benchmark.regex_metrics, *newer],
            {name: path.text for name, path in benchmark.file_metrics.items()},
            [machine.settings, machine.scratch, machine.scheduler.settings()],
            standing.pass_number,
        ]
    )


def environments(machine: Machine, benchmarks: Sequence[Benchmark]) -> Json:
    """These travel beside the plan and are never written to disk, since they may hold secrets."""
    own = {benchmark.name: benchmark.workload.fixed_env for benchmark in benchmarks}
    return {"machine": machine.env, "benchmarks": own}


def tool_files(benchmark: Benchmark) -> list[InputFile]:
    """The files that `version` and `requires` see: all, if they name one."""
    text = " ".join([benchmark.version or "", *benchmark.requires])
    files = benchmark.workload.files
    return files if any(Path(file.name).name in text for file in files) else []


def tools(benchmark: Benchmark) -> Tools:
    return Tools(benchmark.requires, _files(tool_files(benchmark)), benchmark.version)


def _files(files: Sequence[InputFile]) -> list[SentFile]:
    short = [Path(file.name).name for file in files]
    once = {name for name, group in itertools.groupby(sorted(short)) if len(list(group)) == 1}
    return [
        SentFile(f.name, f.sha256, f.executable, n in once, f.age_ns, f.is_in_folder, f.source)
        for f, n in zip(files, short, strict=True)
    ]


def _benchmark(
    machine: Machine, seed: int, part: Shortfall, ids: Iterator[int]
) -> PlannedBenchmark:
    benchmark, standing, missing = part
    workload, files = benchmark.workload, _files(benchmark.workload.files)
    provenance = {
        "harness": VERSION,
        "trial_rules": TRIAL_RULES,
        "seed": seed,
        "design": benchmark.design_keys.model_dump(by_alias=True, exclude_none=True) or "full",
        "repeats": benchmark.repeats.model_dump(),
        "vary": benchmark.vary,
        "definition": workload.digest,
        "metric_rules": benchmark.definition.metric_rules,
        **({"disk": True} if benchmark.uses_disk else {}),
    }
    settings, number = machine.settings, standing.pass_number
    setup = [encode(files), workload.setup_script, workload.fixed_env, settings, number]
    shared = _Shared(benchmark)
    tasks = _tasks(benchmark, missing.needs, f"{seed}/{machine.name}", ids)
    return PlannedBenchmark(
        name=benchmark.name,
        intent=intent(benchmark, machine, standing),
        context=ContextLine(benchmark.name, number, settings, provenance, placement_of(machine)),
        tools=tools(benchmark),
        files=files,
        setup=workload.setup_script,
        setup_key=digest(setup),
        regex_metrics=benchmark.regex_metrics,
        timeout_s=benchmark.timeout_s,
        warmup=workload.warmup,
        spread=benchmark.repeats.spread,
        least_repeats=benchmark.repeats.min,
        has_succeeded=missing.has_succeeded,
        configurations=[shared.configuration(need) for need in missing.needs],
        builds=shared.builds,
        inputs=shared.inputs,
        json_metrics=benchmark.json_metrics,
        keep_builds_bytes=benchmark.keep_builds_bytes,
        keep=workload.keep,
        required_metrics=[name for name in benchmark.metrics if benchmark.objective.needs(name)],
        ignore_stderr=benchmark.ignore_stderr,
        folder=benchmark.folder,
        is_traced=benchmark.is_traced,
        ignores_status=benchmark.ignores_status,
        study=benchmark.study,
        tasks=[] if benchmark.study else list(tasks),
    )


def needed_files(benchmark: Benchmark, needs: Sequence[Need]) -> list[InputFile]:
    """Of the inputs and revisions, only those that these trials have."""
    files = list(benchmark.workload.files)
    for name in benchmark.workload.contents:
        place = list(benchmark.space.options).index(name)
        for level in dict.fromkeys(need.configuration[place] for need in needs):
            files += _content(benchmark, name, level).files()
    return files


def _content(benchmark: Benchmark, name: str, level: str) -> Content:
    workload = benchmark.workload
    if not (content := workload.contents[name].get(level) or workload.find_commit(level)):
        raise InputError(f"{benchmark.repository} has no commit {level}; fetch it")
    return content


class _Shared:
    """The builds and inputs of one benchmark's plan, each listed once."""

    def __init__(self, benchmark: Benchmark) -> None:
        self._benchmark = benchmark
        self.builds: list[PlannedBuild] = []
        self.inputs: list[PlannedInput] = []
        self._places: dict[str, int] = {}

    def configuration(self, need: Need) -> PlannedConfiguration:
        benchmark, workload = self._benchmark, self._benchmark.workload
        rendered, words = workload.render(need.configuration), workload.words(need.configuration)
        levels, service = benchmark.space.named(need.configuration), rendered.get("service")
        held = {name: _content(benchmark, name, levels[name]) for name in workload.contents}
        build_env = {name: rendered["env"][name] for name in workload.build_variables}

        def profile(command: list[str]) -> str | None:
            template = benchmark.profile if benchmark.study else None
            return template.shell({**words, "command": command}) if template else None

        if service:
            service = service | {"profile": profile(service["start"])}
        return PlannedConfiguration(
            **{key: rendered.get(key) for key in ("prepare", "stdin", "stdout", "check")},
            command=rendered["command"],
            env={k: text for k, text in rendered["env"].items() if k not in workload.fixed_env},
            levels=levels,
            fingerprint=workload.fingerprint(rendered),
            file_metrics={n: path.plain(words) for n, path in benchmark.file_metrics.items()},
            time_metrics={
                n: workload.command_words(c, words) for n, c in benchmark.time_metrics.items()
            },
            service=service and PlannedService(timeout_s=benchmark.service_timeout_s, **service),
            build=self._build(rendered.get("build"), build_env, held.get("revision")),
            input=self._input(held["input"]) if "input" in held else None,
            commit=held["revision"].commit if "revision" in held else None,
            times=need.times,
            cut_after_s=need.cut_after_s,
            profile=profile(rendered["command"]),
        )

    def _build(self, script: str | None, env: dict[str, str], tree: Content | None) -> int | None:
        if script is None and tree is None:
            return None
        archive = _files(tree.files())[0] if tree else None
        if (key := digest([script, env, archive and archive.sha256])) not in self._places:
            self._places[key] = len(self.builds)
            is_varied = bool(set(self._benchmark.workload.build_options) - {"revision"})
            self.builds.append(PlannedBuild(key, env, script, archive, is_varied))
        return self._places[key]

    def _input(self, content: Content) -> int:
        if content.digest not in self._places:
            self._places[content.digest] = len(self.inputs)
            files = [file._replace(by_base_name=False) for file in _files(content.files())]
            self.inputs.append(PlannedInput(files))
        return self._places[content.digest]


def _tasks(
    benchmark: Benchmark, needs: Sequence[Need], seed: str, ids: Iterator[int]
) -> Iterator[Task]:
    """Rounds over the configurations, each in an order of its own, so that drift favours nothing.

    A round has each one's next missing repeat, however many are stored.
    """
    rounds: dict[int, list[tuple[int, int]]] = {}
    first = min((min(need.repeats) for need in needs), default=1)
    for index, need in enumerate(needs):
        for number, repeat in enumerate(sorted(need.repeats), first):
            rounds.setdefault(number, []).append((index, repeat))
    for number, slots in sorted(rounds.items()):
        generator = random.Random(f"{seed}/{benchmark.name}/{number}")
        generator.shuffle(slots)
        for index, repeat in slots:
            is_padded, need = "environment_size" in benchmark.vary, needs[index]
            padding = generator.randrange(_MOST_PADDING) if is_padded else None
            aslr = repeat % 2 == 1 if "aslr" in benchmark.vary else None
            yield Task(
                next(ids), index, repeat, need.repeats[repeat], need.is_certain, padding, aslr
            )
