"""The keys of inventory and benchmark files. Every scalar arrives as text."""

import re
import shlex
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

from harness.config.document import closest, is_absent

_MOST_CPUS = 16384


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _split(value: Any) -> Any:
    return shlex.split(value) if isinstance(value, str) else value


def _one_job(args: list[str]) -> list[str]:
    """Jobs that the agent did not expect, or cannot see, would run trials twice."""
    for word in args:
        if re.match(r"(--(array|clusters?|wait|wrap|test-only)|:)(=|$)|-[aMW]", word):
            raise ValueError(f"{word} would not submit one plain job to this cluster; remove it")
        if re.match(r"--(nodes|nodelist)(=|$)|-[Nw]", word):
            raise ValueError(f"each job has one node; use 'nodes:' or 'nodelist:' for {word}")
    return args


def _percentage(value: Any) -> float:
    match = isinstance(value, str) and re.fullmatch(r"(\d*\.?\d+)\s*%", value)
    if not match or not 0 < float(match[1]) < 100:
        raise ValueError("expected a percentage between 0 and 100, such as 5%")
    return float(match[1]) / 100


def _sample_size(value: Any) -> str:
    text = re.sub(r"[\s*]|_?F$", "", str(value).upper())
    if not re.fullmatch(r"[1-9]\d{0,30}|(\d{0,9}\.?\d{1,9})?N", text) or re.fullmatch(
        r"[0.]+N", text
    ):
        raise ValueError("expected a count such as 30, or a multiple of N_f such as 3N")
    return text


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


class Transfer(Keys):
    source: str
    sample: SampleSize = "3N"
    picks: Annotated[int, Field(ge=3)] = 10


class Design(Keys):
    """Nothing set means the full factorial."""

    random: SampleSize | None = None
    fractional: Annotated[int, Field(ge=3)] | None = None
    listed: str | None = Field(None, alias="list")
    transfer: Transfer | None = None
    adaptive: Percentage | None = None
    budget: Count | None = None

    @classmethod
    def expand(cls, value: Any) -> Any:
        if value == "full":
            return {}
        if not isinstance(value, dict) or not value or any(map(is_absent, value.values())):
            raise ValueError(
                "expected full, {random: 30}, {fractional: 4}, {list: picks.csv}, "
                "{transfer: {source: MACHINE}} or {adaptive: 5%}"
            )
        return value

    @model_validator(mode="after")
    def _one_kind(self) -> "Design":
        if len(self.model_fields_set - {"budget"}) > 1:
            raise ValueError("names several designs; keep one")
        if self.budget and not self.adaptive:
            raise ValueError("budget belongs to the adaptive design; add adaptive: 5%")
        return self


class Metric(Keys):
    file_size: str | None = None
    regex: str | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> "Metric":
        if bool(self.file_size) == bool(self.regex):
            raise ValueError("expected {file_size: FILE} or {regex: 'PATTERN with one group'}")
        try:
            groups = re.compile(self.regex or "()").groups
        except (re.error, OverflowError) as error:
            raise ValueError(f"the regex is not valid: {error}") from error
        if groups != 1:
            raise ValueError(f"the regex has {groups} groups; put one (...) around the number")
        return self


class BenchmarkKeys(Keys):
    name: Name | None = None
    requires: Texts = []
    version: str | None = None
    files: Texts = []
    source: Texts = []
    input: str | None = None
    setup: str | None = None
    prepare: str | None = None
    params: dict[str, str] = {}
    options: dict[str, Any] = {}
    default_levels: dict[str, Texts] = {}
    exclude: list[dict[str, Texts]] = []
    command: Any = None
    shell: bool = False
    env: Variables = {}
    stdout: str | None = None
    metrics: dict[str, Metric] = {}
    warmup: Annotated[int, Field(ge=0, le=1000)] = 0
    timeout: Seconds = 3600
    disk: bool = False
    design: Design = Design.model_construct()
    repeats: Repeats | None = None
    vary: Factors | None = None


class BenchmarkEntry(BenchmarkKeys):
    use: str | None = None

    @classmethod
    def expand(cls, value: Any) -> Any:
        return {"use": value} if isinstance(value, str) else value


class Slurm(Keys):
    partition: str | None = None
    constraint: str | None = None
    nodelist: str | None = None
    account: str | None = None
    time: str | None = None
    nodes: Annotated[int, Field(ge=1, le=1000)] = 1
    exclusive: bool = True
    args: Annotated[list[str], BeforeValidator(_split), AfterValidator(_one_job)] = []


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
    slurm: Slurm | None = None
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
