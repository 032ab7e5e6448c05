"""The keys of inventory and benchmark files. Every scalar arrives as text."""

import posixpath
import re
import shlex
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from harness.benchmark.terms import value_of
from harness.config.document import is_absent
from harness.remote.sbatch import check_arguments
from harness.text import closest
from models.designs import sample_size
from models.errors import ModelError

_MOST_CPUS = 16384


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _split(value: Any) -> Any:
    return shlex.split(value) if isinstance(value, str) else value


def _percentage(value: Any) -> float:
    match = isinstance(value, str) and re.fullmatch(r"(\d*\.?\d+)\s*%", value)
    if not match or not 0 < float(match[1]) < 100:
        raise ValueError("expected a percentage between 0 and 100, such as 5%")
    return float(match[1]) / 100


def _sample_size(value: Any) -> str:
    try:
        return sample_size(value)
    except ModelError as error:
        raise ValueError(error) from error


def _cpu_list(value: Any) -> list[int]:
    cpus: set[int] = set()
    for part in ",".join(map(str, value if isinstance(value, list) else [value])).split(","):
        match = re.fullmatch(r"\s*(\d+)\s*(?:-\s*(\d+)\s*)?", part)
        if not match or not int(match[1]) <= int(match[2] or match[1]) < _MOST_CPUS:
            raise ValueError("expected CPU numbers or ranges, such as 2-3 or 0,4-7")
        cpus.update(range(int(match[1]), int(match[2] or match[1]) + 1))
    return sorted(cpus)


def _variables(env: dict[str, str]) -> dict[str, str]:
    for name in env:
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise ValueError("a variable's name has only letters, digits and _; write NAME: value")
    return env


def _name(text: str) -> str:
    if not text.strip() or not text.isprintable():
        raise ValueError("expected a name on one line, without invisible characters")
    return text


Name = Annotated[str, AfterValidator(_name)]
Texts = Annotated[list[str], BeforeValidator(_listed)]
Percentage = Annotated[float, BeforeValidator(_percentage)]
SampleSize = Annotated[str, BeforeValidator(_sample_size)]
Count = Annotated[int, Field(ge=1)]
Seconds = Annotated[float, Field(gt=0, le=1e9)]
Variables = Annotated[dict[str, str], AfterValidator(_variables)]
Factors = Annotated[list[Literal["environment_size", "aslr"]], BeforeValidator(_listed)]


class Keys(BaseModel):
    """A mapping that refuses unknown keys. A key without a value counts as absent."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    @classmethod
    def expand(cls, value: Any) -> Any:
        """The mapping that a short form stands for."""
        return value

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, value: Any) -> Any:
        value = cls.expand(value)
        if not isinstance(value, dict):
            return value
        known = [field.alias or name for name, field in cls.model_fields.items()]
        problems: list[Any] = [
            {
                "type": "value_error",
                "loc": (key,),
                "input": key,
                "ctx": {"error": f"unknown key; {closest(key, known)}"},
            }
            for key in value
            if key not in known
        ]
        if problems:
            raise ValidationError.from_exception_data(cls.__name__, problems)
        return {key: item for key, item in value.items() if not is_absent(item)}


class Repeats(Keys):
    min: Count = 3
    max: Count = 10
    spread: Percentage = 0.02

    @classmethod
    def expand(cls, value: Any) -> Any:
        if isinstance(value, dict):
            return value
        if not str(value).isdecimal() or int(value) < 1:
            raise ValueError("expected a count such as 3, or {min: 3, max: 10, spread: 2%}")
        return {"min": value, "max": value}

    @model_validator(mode="after")
    def _ordered(self) -> "Repeats":
        if self.max < self.min:
            raise ValueError(f"max ({self.max}) is under min ({self.min}); raise max")
        if self.min == 1 < self.max:
            raise ValueError("a spread needs two repeats; set min to 2 or more")
        return self


class TransferKeys(Keys):
    source: str
    sample: SampleSize = "3N"
    picks: Annotated[int, Field(ge=3)] = 10


class DesignKeys(Keys):
    """Nothing set means the full factorial."""

    random: SampleSize | None = None
    fractional: Annotated[int, Field(ge=3)] | None = None
    listed: str | None = Field(None, alias="list")
    transfer: TransferKeys | None = None
    adaptive: Percentage | None = None
    budget: Count | None = None
    optimize: Count | None = None

    @classmethod
    def expand(cls, value: Any) -> Any:
        if value == "full":
            return {}
        if not isinstance(value, dict) or not value or any(map(is_absent, value.values())):
            raise ValueError(
                "expected full, {random: 30}, {fractional: 4}, {list: picks.csv}, "
                "{transfer: {source: MACHINE}}, {adaptive: 5%} or {optimize: 80}"
            )
        return value

    @model_validator(mode="after")
    def _one_kind(self) -> "DesignKeys":
        if len(self.model_fields_set - {"budget"}) > 1:
            raise ValueError("names several designs; keep one")
        if self.budget and self.optimize:
            raise ValueError(f"optimize is itself the budget; write {{optimize: {self.budget}}}")
        if self.budget and not self.adaptive:
            raise ValueError("budget belongs to the adaptive design; add adaptive: 5%")
        return self


def _decimal(value: Any) -> Decimal:
    if not isinstance(value, str) or isinstance(value_of(value), str):
        raise ValueError("expected a number without a unit, such as 32 or 0.5")
    return Decimal(value)


Exact = Annotated[Decimal, BeforeValidator(_decimal)]


class RangeKeys(Keys):
    start: Exact = Field(alias="from")
    to: Exact
    step: Exact | None = None
    times: Exact | None = None
    whole: bool = False

    @classmethod
    def expand(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            raise ValueError("expected {from: 1, to: 32}, perhaps with step: 4 or times: 2")
        return value

    @model_validator(mode="after")
    def _rises(self) -> "RangeKeys":
        if self.start > self.to:
            raise ValueError(f"from ({self.start:f}) is over to ({self.to:f}); swap them")
        if self.step is not None and self.times is not None:
            raise ValueError("has both step and times; keep one")
        if self.step is not None and self.step <= 0:
            raise ValueError("step must be over 0")
        if self.times is not None and (self.times <= 1 or self.start <= 0):
            raise ValueError("with times, from must be over 0 and times over 1")
        is_whole = all(end == end.to_integral_value() for end in (self.start, self.to))
        if not (is_whole or self.whole or self.step or self.times):
            raise ValueError("its ends are not whole numbers; add a step, such as step: 0.1")
        return self


class SwitchKeys(Keys):
    """An inventory may leave out what the benchmark's file has said."""

    names: Texts | None = None
    on: Any = None
    off: Any = None

    @classmethod
    def expand(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            raise ValueError("expected {names: [a, b], on: '-f{name}', off: '-fno-{name}'}")
        return value


def _regex(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError) as error:
        raise ValueError(f"the regex is not valid: {error}") from error
    return pattern


Regex = Annotated[str, AfterValidator(_regex)]


class MetricEntry(Keys):
    file_size: str | None = None
    regex: Regex | None = None
    json_path: str | None = Field(None, alias="json")
    time: Any = None
    better: Literal["higher", "lower"] | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> "MetricEntry":
        if sum(map(bool, (self.file_size, self.regex, self.json_path, self.time))) != 1:
            raise ValueError(
                "expected {file_size: FILE} or {regex: 'PATTERN with one group'}, "
                "{json: KEY.KEY} or {time: COMMAND}"
            )
        if (groups := re.compile(self.regex or "()").groups) != 1:
            raise ValueError(f"the regex has {groups} groups; put one (...) around the number")
        return self


class ReadyKeys(Keys):
    port: str | None = None
    regex: Regex | None = None
    command: str | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> "ReadyKeys":
        if sum(map(bool, (self.port, self.regex, self.command))) != 1:
            raise ValueError("expected {port: '{port}'}, {regex: PATTERN} or {command: SCRIPT}")
        return self


class ServiceKeys(Keys):
    start: Any
    ready: ReadyKeys | None = None
    stop: str | None = None
    timeout: Seconds = 60


class RevisionKeys(Keys):
    repo: str = "."
    names: Texts = Field(alias="list", min_length=1)


class ObjectiveKeys(Keys):
    minimize: str | None = None
    maximize: str | None = None
    where: Texts = []

    @model_validator(mode="after")
    def _one_direction(self) -> "ObjectiveKeys":
        if self.minimize and self.maximize:
            raise ValueError("has two directions; keep minimize or maximize")
        return self


def _inner_paths(paths: list[str]) -> list[str]:
    paths = sorted({posixpath.normpath(path) for path in paths})
    if any(path.partition("/")[0] in ("", "..", "~") for path in paths):
        raise ValueError("expected paths inside the trial's folder; what is outside always lasts")
    if any(re.search(r"\{[\w-]+\}", path) for path in paths):
        raise ValueError("it takes no placeholder; write * in its place")
    return ["*" if path == "." else path for path in paths]


class BenchmarkKeys(Keys):
    name: Name | None = None
    requires: Texts = []
    version: str | None = None
    files: Texts = []
    source: Texts = []
    input: str | None = None
    inputs: dict[Name, str] = {}
    revisions: RevisionKeys | None = None
    conditions: Texts = []
    setup: str | None = None
    build: str | None = None
    keep_builds_gib: Annotated[float, Field(ge=0, le=1e9)] = 10
    prepare: str | None = None
    keep: Annotated[Texts, AfterValidator(_inner_paths)] = []
    params: dict[str, str] = {}
    options: dict[str, Any] = {}
    ranges: dict[str, RangeKeys] = {}
    switches: dict[str, SwitchKeys] = {}
    constraints: Texts = []
    default_levels: dict[str, Texts] = {}
    exclude: list[dict[str, Texts]] = []
    command: Any = None
    shell: bool = False
    env: Variables = {}
    run_only: Texts = []
    stdin: str | None = None
    stdout: str | None = None
    check: str | None = None
    profile: str | None = None
    ignore_stderr: Regex = ""
    service: ServiceKeys | None = None
    objective: ObjectiveKeys = ObjectiveKeys.model_construct()
    metrics: dict[str, MetricEntry] = {}
    warmup: Annotated[int, Field(ge=0, le=1000)] = 0
    timeout: Seconds = 3600
    disk: bool = False
    design: DesignKeys = DesignKeys.model_construct()
    repeats: Repeats | None = None
    vary: Factors | None = None


class BenchmarkEntry(BenchmarkKeys):
    use: str | None = None

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"use": value} if isinstance(value, str) else value


class SlurmKeys(Keys):
    partition: str | None = None
    constraint: str | None = None
    nodelist: str | None = None
    account: str | None = None
    time: str | None = None
    nodes: Annotated[int, Field(ge=1, le=1000)] = 1
    exclusive: bool = True
    args: Annotated[list[str], BeforeValidator(_split), AfterValidator(check_arguments)] = []


class MachineKeys(Keys):
    name: Name | None = None
    local: bool = False
    host: Name | None = None
    user: Name | None = None
    port: Annotated[int, Field(ge=1, le=65535)] | None = None
    key: str | None = None
    jump: str | None = None
    transport: Literal["paramiko", "openssh"] = "paramiko"
    python: str | None = None
    workdir: str | None = None
    scratch: str | None = None
    cpus: Annotated[list[int], BeforeValidator(_cpu_list)] = []
    init: str | None = None
    env: Variables = {}
    slurm: SlurmKeys | None = None
    nodes: Annotated[int, Field(ge=1, le=1000)] | None = None

    @classmethod
    def expand(cls, value: Any) -> Any:
        if isinstance(value, dict) and value.get("slurm", "") is None:
            return value | {"slurm": {}}
        return {"host": value} if isinstance(value, str) else value


class InventoryKeys(Keys):
    machines: Annotated[list[MachineKeys], BeforeValidator(_listed)]
    benchmarks: Annotated[list[BenchmarkEntry], BeforeValidator(_listed)]
    defaults: MachineKeys | None = None
    repeats: Repeats = Repeats.model_construct(min=3, max=3)
    vary: Factors = []
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0
    store: str | None = None
    ssh_config: str | None = None
    reconnect_for: Annotated[float, Field(ge=0)] = 900
