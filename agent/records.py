"""What the controller and the agent tell each other: plans, journal lines and a plan's status.

Journals and workers' states outlive a release, so a new field of theirs needs a default.
"""

# ruff: noqa: RUF012 (no default of these records is ever changed)

import functools
from typing import Any, Callable, Dict, List, NamedTuple, Optional, Type, TypeVar, cast

from agent.names import Json

Decoded = TypeVar("Decoded")


class ContextLine(NamedTuple):
    """What the trials after it have in common. The controller fills it up to `provenance`."""

    benchmark: str
    pass_: int
    settings: Dict[str, str]
    provenance: Json
    placement: Optional[str] = None
    key: str = ""
    specs: Json = {}
    version: Optional[str] = None
    noise: Dict[str, str] = {}
    kind: str = "context"


class TrialLine(NamedTuple):
    """A field that the store's row also has is copied to it by name."""

    context: str
    benchmark: str
    task: int
    configuration: int
    levels: Dict[str, str]
    fingerprint: str
    repeat: int
    is_retry: bool
    status: str
    started_at: Optional[str] = None
    exit_code: Optional[int] = None
    error: Optional[str] = None
    time_s: Optional[float] = None
    user_s: Optional[float] = None
    system_s: Optional[float] = None
    max_rss_bytes: Optional[int] = None
    metrics: Optional[Dict[str, float]] = None
    disturbance: Optional[str] = None
    environment_size: Optional[int] = None
    aslr: Optional[str] = None
    warning: Optional[str] = None
    step: Optional[str] = None
    is_cut_short: Optional[bool] = None
    build_s: Optional[float] = None
    commit_hash: Optional[str] = None
    service_cpu_s: Optional[float] = None
    service_max_rss_bytes: Optional[int] = None
    units: Optional[Dict[str, str]] = None  # what followed each metric's number, if a unit did
    kind: str = "trial"


class StepLine(NamedTuple):
    """What one step did. Only a traced benchmark writes these."""

    benchmark: str
    step: str
    command: List[str]  # words, or one script
    time_s: float
    stdout: str
    stderr: str
    exit_code: Optional[int] = None  # None for a service that runs on
    kind: str = "step"


class StudiedSide(NamedTuple):
    levels: Dict[str, str]
    runs: List[Dict[str, float]]  # the resources of each
    profiles: List[Dict[str, int]]  # for each profiled run, the samples in each function itself
    stacks: Dict[str, int]  # folded, of all of them
    profiled_s: float = 0.0  # the CPU time of what `profile` wraps, in a run without it


class StudyLine(NamedTuple):
    """All that a study found on one machine. It is never stored."""

    benchmark: str
    study: str
    sides: List[StudiedSide]
    period_s: Optional[float] = None  # the CPU time that a sample stands for, if that is known
    problem: str = ""  # failed, no_perf, perf_forbidden, perf_failed or no_stacks
    detail: str = ""
    kind: str = "study"


class SentFile(NamedTuple):
    name: str
    sha256: str
    executable: bool
    by_base_name: bool
    age_ns: int = 0  # how much older it is than the newest
    is_in_folder: bool = False
    source: str = ""  # the entry of `source` that it is sent for


class Tools(NamedTuple):
    requires: List[str]
    files: List[SentFile]
    version: Optional[str] = None


class PlannedInput(NamedTuple):
    files: List[SentFile]


class PlannedBuild(NamedTuple):
    key: str
    env: Dict[str, str]
    script: Optional[str] = None
    tree: Optional[SentFile] = None  # a revision's archive
    is_varied: bool = False  # whether options change it


class PlannedService(NamedTuple):
    start: List[str]
    timeout_s: float
    ready_port: Optional[str] = None
    ready_regex: Optional[str] = None
    ready_script: Optional[str] = None
    stop: Optional[str] = None
    profile: Optional[str] = None  # a script that runs `start` under a profiler
    profiled: List[str] = []  # the words of the server, where `start` is that script


class PlannedConfiguration(NamedTuple):
    command: List[str]
    env: Dict[str, str]
    levels: Dict[str, str]
    fingerprint: str
    file_metrics: Dict[str, str]
    times: List[float]  # of its stored repeats
    prepare: Optional[str] = None
    stdout: Optional[str] = None
    stdin: Optional[str] = None
    check: Optional[str] = None
    service: Optional[PlannedService] = None
    time_metrics: Dict[str, List[str]] = {}
    build: Optional[int] = None  # its place in the benchmark's `builds`
    input: Optional[int] = None
    commit: Optional[str] = None
    cut_after_s: Optional[float] = None
    profile: Optional[str] = None  # a script that runs `command` under a profiler


class Task(NamedTuple):
    id: int
    configuration: int
    repeat: int
    is_retry: bool = False
    is_certain: bool = False  # whether it runs whatever the spread of the earlier repeats
    environment_size: Optional[int] = None
    aslr: Optional[bool] = None


class PlannedStudy(NamedTuple):
    """In place of trials, the configurations run in turns under a profiler."""

    id: str
    seconds: float


class PlannedBenchmark(NamedTuple):
    name: str
    intent: str
    context: ContextLine
    tools: Tools
    files: List[SentFile]
    setup_key: str
    regex_metrics: Dict[str, str]
    timeout_s: float
    warmup: int
    spread: float
    least_repeats: int
    has_succeeded: bool
    configurations: List[PlannedConfiguration]
    tasks: List[Task]
    setup: Optional[str] = None
    json_metrics: Dict[str, str] = {}
    builds: List[PlannedBuild] = []
    inputs: List[PlannedInput] = []
    keep_builds_bytes: int = 10 << 30
    keep: List[str] = []
    required_metrics: List[str] = []  # a trial without one of them fails
    ignore_stderr: str = ""
    warnings: List[str] = []
    folder: Optional[str] = None  # the user's own, in place of one that the agent makes
    is_traced: bool = False
    ignores_status: bool = False  # of the timed command, if it ran and was not killed
    study: Optional[PlannedStudy] = None


class Plan(NamedTuple):
    id: str
    store: str
    machine: str
    is_batch: bool
    workers: int
    cpus: List[int]
    benchmarks: List[PlannedBenchmark]
    scratch: Optional[str] = None
    hardware: Optional[Json] = None  # the kind of node that a batch job must be on


class WorkerState(NamedTuple):
    node: Optional[str] = None  # None until the worker has started
    job: Optional[str] = None
    end: Optional[str] = None  # done, stopped, terminated, other_hardware, machine or full
    error: str = ""
    skipped: Dict[str, str] = {}


class QueuedJob(NamedTuple):
    id: str
    state: str
    reason: str


class PlanStatus(NamedTuple):
    is_live: bool
    is_stopping: bool
    intents: Dict[str, str]
    jobs: List[QueuedJob]
    misfits: Dict[str, Json]
    states: List[WorkerState]
    log: str


def encode(value: Any) -> Any:
    """Records become JSON objects, without the fields that are None."""
    if hasattr(value, "_fields"):
        pairs = zip(value._fields, value)
        return {
            name.rstrip("_"): encode(item) if isinstance(item, (list, tuple)) else item
            for name, item in pairs
            if item is not None
        }
    return [encode(item) for item in value] if isinstance(value, list) else value


def decode(kind: Type[Decoded], value: Json) -> Decoded:
    """The reverse of `encode`. Raises TypeError if a field without a default is missing."""
    return cast(Decoded, _decoder(cast(Any, kind))(value))


@functools.lru_cache(None)
def _decoder(kind: Any) -> Callable[[Any], Any]:
    if hasattr(kind, "_fields"):
        fields = [(n, n.rstrip("_"), _decoder(inner)) for n, inner in kind.__annotations__.items()]
        return lambda value: kind(
            **{name: read(value[key]) for name, key, read in fields if value.get(key) is not None}
        )
    inner = (getattr(kind, "__args__", None) or [None])[0]
    if not hasattr(inner, "_fields"):
        return lambda value: value
    read = _decoder(inner)
    return lambda value: list(map(read, value)) if isinstance(value, list) else read(value)


def warning_kinds(warning: Optional[str]) -> Dict[str, str]:
    """A trial's warnings by kind. Each is a line, and its first two words name its kind.

    Journals and stores hold only the lines, so warnings of different kinds must start differently.
    """
    lines = filter(str.strip, (warning or "").split("\n"))
    return {" ".join(line.split()[:2]): line for line in lines}
