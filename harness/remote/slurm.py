"""What is asked of Slurm, and what its answers mean."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import ClassVar

from agent.names import Json
from agent.records import PlanStatus, QueuedJob
from harness.remote.sbatch import excluded_nodes
from harness.remote.scheduler import Scheduler
from harness.text import some

_MEANINGS = {
    "None": "just submitted",
    "Resources": "the nodes are busy",
    "Priority": "other jobs come first",
    "BeginTime": "it may not start yet",
    "PartitionTimeLimit": "'time:' is more than the partition allows",
    "PartitionConfig": "the partition's limits rule it out",
    "JobHeldUser": "`scontrol release` frees it",
}
_PASSING = (
    # The controller is down, restarting, or handing over to its backup.
    *("Unable to contact slurm controller", "Zero Bytes were transmitted", "standby mode"),
    *(r"Communication \w+ failure", "Connection (refused|reset|timed out)", "is shutting down"),
    # It is overloaded.
    *("Socket timed out", "(sbatch|scontrol) did not answer", "Rate limit exceeded"),
    *("Slurm.*(temporarily (unavailable|unable|disabled)|try again)", "job queue full"),
    # The queue has no room until other jobs end.
    r"(Assoc|QOS)\w*Submit\w*Limit",
)


@dataclass(frozen=True)
class Slurm(Scheduler):
    is_batch: ClassVar[bool] = True
    default_workdir: ClassVar[str] = "~"
    worker: ClassVar[str] = "its job"
    restarting: ClassVar[str] = "resubmitting"

    partition: str | None = None
    constraint: str | None = None
    nodelist: str | None = None
    account: str | None = None
    time: str | None = None
    exclusive: bool = True
    args: list[str] = field(default_factory=list)

    def placement(self) -> list[object]:
        return [self.partition, self.constraint, self.nodelist, self.exclusive, self.args]

    def request(self, excluded: Collection[str] = ()) -> Json:
        keys = ("partition", "constraint", "account", "time")
        words = [f"--{key}={getattr(self, key)}" for key in keys if getattr(self, key)]
        return {
            "arguments": [*words, *(["--exclusive"] if self.exclusive else []), *self.args],
            "nodelist": self.nodelist,
            # The agent's --exclude replaces the user's own, so it must repeat it.
            "excluded": [*excluded_nodes(self.args), *sorted(excluded)],
        }

    def is_outage(self, problem: str) -> bool:
        return bool(re.search("|".join(_PASSING), problem, re.IGNORECASE))

    def why_no_trial(self, ended: PlanStatus) -> str:
        if ended.misfits:
            return "the nodes that it gets have other hardware; narrow 'constraint:'"
        if "DUE TO TIME LIMIT" in ended.log:
            return "it reached its time limit; raise 'time:'"
        unseen = "no job wrote to the workdir; is 'workdir:' on a filesystem that the nodes share?"
        silent = "it was killed" if any(state.node for state in ended.states) else unseen
        return " / ".join(ended.log.splitlines()[-3:]) or silent


def describe_jobs(jobs: Iterable[QueuedJob]) -> str:
    """Jobs that are in the same plight share a phrase."""
    numbers: dict[str, list[str]] = {}
    nodes, refusals = [], []
    for job in jobs:
        if job.state == "REFUSED":
            refusals.append(f"the other jobs were refused. {job.reason}")
            continue
        reason = re.sub(r"^\((.*)\)$", r"\1", job.reason)
        if job.state == "UNKNOWN":
            return f"its jobs cannot be seen, and may be running. {reason}"
        if job.state == "RUNNING":
            nodes.append(reason)
            plight = ""
        elif reason in _MEANINGS:
            plight = f"{job.state.lower()}: {_MEANINGS[reason]}"
            plight += "" if reason == "None" else f" ({reason})"
        else:
            plight = f"{job.state.lower()}: {reason}"
        numbers.setdefault(plight, []).append(job.id)
    phrases = [
        f"job{'s' if ids[1:] else ''} {_first_few(ids)} {plight or 'on ' + _first_few(nodes)}"
        for plight, ids in numbers.items()
    ]
    return "; ".join(phrases + refusals[:1])


def _first_few(names: list[str]) -> str:
    return some(names, 3, comma=",")


@dataclass(frozen=True)
class NodeType:
    partition: str
    cpus: str
    memory_mib: int
    features: tuple[str, ...]
    nodes: tuple[str, ...]
    others: tuple[str, ...]
    """Nodes of other types that the partition and the features would also allow."""


def node_types(listing: str) -> list[NodeType]:
    """From sinfo's lines of node|partition|availability|CPUs|memory|features|resources."""
    kinds: dict[str, tuple[str, int, tuple[str, ...], str]] = {}
    partitions: dict[str, list[str]] = {}
    for line in listing.splitlines():
        node, partition, availability, cpus, memory, features, resources = line.split("|", 6)
        if availability != "up":
            continue
        names = () if features == "(null)" else tuple(sorted(features.split(",")))
        kinds[node] = cpus, round(int(memory) / 1024) * 1024 or int(memory), names, resources
        partitions.setdefault(partition, []).append(node)
    # The default partition, which sinfo marks with a star, is the likeliest to be open to all.
    ranked = sorted(partitions, key=lambda name: not name.endswith("*"))
    types = []
    for kind in dict.fromkeys(kinds.values()):
        partition = next(p for p in ranked if any(kinds[node] == kind for node in partitions[p]))
        allowed = [node for node in partitions[partition] if set(kind[2]) <= set(kinds[node][2])]
        nodes = tuple(node for node in allowed if kinds[node] == kind)
        others = tuple(node for node in allowed if kinds[node] != kind)
        types.append(NodeType(partition.rstrip("*"), kind[0], kind[1], kind[2], nodes, others))
    return types
