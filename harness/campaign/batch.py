"""What is asked of Slurm, and what its answers mean."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from agent.names import Record
from harness.config.schema import Slurm


def sbatch_arguments(slurm: Slurm, excluded: Collection[str] = ()) -> list[str]:
    keys = ("partition", "constraint", "nodelist", "account", "time")
    words = [f"--{key}={getattr(slurm, key)}" for key in keys if getattr(slurm, key)]
    words += ["--exclusive"] * slurm.exclusive + slurm.args
    if excluded:
        # sbatch heeds only the last --exclude, so this one repeats the user's own.
        own = re.findall(r"(?:^| )(?:--exclude[= ]|-x ?)(\S+)", " ".join(slurm.args))
        words.append("--exclude=" + ",".join([*own[-1:], *sorted(excluded)]))
    return words


def describe_jobs(jobs: Iterable[Record]) -> str:
    def describe(job: Record) -> str:
        if job["state"] == "RUNNING":
            return f"job {job['id']} on {job['reason']}"
        return f"job {job['id']} {job['state'].lower()}: {job['reason'].strip('()')}"

    return "; ".join(map(describe, jobs))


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
    """From sinfo's lines of node|partition|CPUs|memory|features|resources."""
    kinds: dict[str, tuple[str, int, tuple[str, ...], str]] = {}
    partitions: dict[str, list[str]] = {}
    for line in listing.splitlines():
        node, partition, cpus, memory, features, resources = line.split("|", 5)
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
