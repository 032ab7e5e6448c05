"""Sources of noise, each with its remedy. The product never changes a machine's settings."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from agent.names import Json
from harness.config.benchmark import Benchmark
from harness.text import counted, some

if TYPE_CHECKING:
    import pandas as pd

REMEDIES = {
    "load": "other programs use the CPU; end them, or measure when the machine is free",
    "steal": "the hypervisor gives CPU time to other guests; use a dedicated instance",
    "swap": "the machine is swapping; free memory, or scale the input down",
    "throttling": "the CPU is throttled by heat or a quota; improve the cooling, or lift the quota",
    "suspend": "the machine slept during a trial; turn off automatic suspend",
    "governor": "the CPU governor is {}, so the clock follows the load; "
    "run `sudo cpupower frequency-set -g performance`",
    "turbo": "turbo is on, so the clock follows the temperature; as root, write {}",
    "battery": "it runs on battery, which may lower the clock; plug it in",
    "throttled_before": "the CPU has been throttled by heat since it booted; check the cooling",
    "logout": "systemd ends your processes at logout, so trials stop when the link is lost; "
    "stay connected, or ask the administrator to add you to KillExcludeUsers in logind.conf",
    "noexec": "{} is mounted noexec, so a benchmark's own programs cannot start there; "
    "set 'scratch:' to another folder",
    "tmpfs": "{} measures the disk, but its folder is in memory (tmpfs); "
    "set 'workdir:' or 'scratch:' to a folder on a disk",
}


def disturbance_warning(kind: str, trials: int, machines: Iterable[str]) -> str:
    where = f"{counted(trials, 'trial')} on {some(machines)}"
    return f"{kind} disturbed {where}: {REMEDIES.get(kind, 'see `harness check`')}"


def disturbances(trials: "pd.DataFrame") -> list[str]:
    """A warning for each kind that these trials met."""
    kinds = trials["trial.disturbance"].dropna().str.split(",").explode()
    machines = trials.loc[kinds.index, "machine"].groupby(kinds.to_numpy())
    return [
        disturbance_warning(str(kind), len(own), own.unique()) for kind, own in machines if kind
    ]


def findings(noise: Json, specs: Json, benchmarks: Iterable[Benchmark]) -> dict[str, str]:
    """A sentence for each kind of noise that an agent saw."""
    on_disk = [benchmark.name for benchmark in benchmarks if benchmark.uses_disk]
    if on_disk and specs.get("filesystem") in ("tmpfs", "ramfs"):
        noise = dict(noise, tmpfs=", ".join(on_disk))
    return {kind: REMEDIES[kind].format(detail) for kind, detail in noise.items()}
