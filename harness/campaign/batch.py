"""What is asked of Slurm, and what its answers mean."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from agent.names import Record
from harness.config.schema import Slurm

_MEANINGS = {
    "None": "just submitted",
    "Resources": "the nodes are busy",
    "Priority": "other jobs come first",
    "BeginTime": "it may not start yet",
    "PartitionTimeLimit": "'time:' is more than the partition allows",
    "PartitionConfig": "the partition's limits rule it out",
    "JobHeldUser": "`scontrol release` frees it",
}
_MOST_NAMED = 3


def job_request(slurm: Slurm, excluded: Collection[str] = ()) -> Record:
    """In the form that agent.slurm reads."""
    keys = ("partition", "constraint", "account", "time")
    words = [f"--{key}={getattr(slurm, key)}" for key in keys if getattr(slurm, key)]
    # sbatch heeds only the last --exclude, so the agent's must repeat the user's own.
    own = re.findall(r"(?:^| )(?:--exclude[= ]|-x ?)(\S+)", " ".join(slurm.args))
    return {
        "arguments": words + ["--exclusive"] * slurm.exclusive + slurm.args,
        "nodelist": slurm.nodelist,
        "excluded": [*own[-1:], *sorted(excluded)],
    }


def describe_jobs(jobs: Iterable[Record]) -> str:
    """Jobs that are in the same plight share a phrase."""
    numbers: dict[str, list[str]] = {}
    nodes = []
    for job in jobs:
        reason = re.sub(r"^\((.*)\)$", r"\1", job["reason"])
        if job["state"] == "UNKNOWN":
            return f"its jobs cannot be seen, and may be running. {reason}"
        if job["state"] == "RUNNING":
            nodes.append(reason)
            plight = ""
        elif reason in _MEANINGS:
            plight = f"{job['state'].lower()}: {_MEANINGS[reason]}"
            plight += f" ({reason})" * (reason != "None")
        else:
            plight = f"{job['state'].lower()}: {reason}"
        numbers.setdefault(plight, []).append(job["id"])
    return "; ".join(
        f"job{'s' * (len(ids) > 1)} {_first_few(ids)} {plight or 'on ' + _first_few(nodes)}"
        for plight, ids in numbers.items()
    )


def is_outage(problem: str) -> bool:
    """Whether Slurm did not answer, as opposed to refusing."""
    signs = "Unable to contact slurm controller|Socket timed out|sbatch did not answer"
    return bool(re.search(signs, problem))


def why_no_trial(ended: Record) -> str:
    """The likeliest reason that a plan's jobs ended and measured nothing."""
    lines = ended["log"].splitlines()
    if ended.get("misfits"):
        return "the nodes that it gets have other hardware; narrow 'constraint:'"
    if any("DUE TO TIME LIMIT" in line for line in lines):
        return "it reached its time limit; raise 'time:'"
    unseen = "no job wrote to the workdir; is 'workdir:' on a filesystem that the nodes share?"
    return " / ".join(lines[-3:]) or ("it was killed" if any(ended["states"]) else unseen)


def _first_few(names: list[str]) -> str:
    rest = len(names) - _MOST_NAMED
    return ",".join(names[:_MOST_NAMED]) + f" and {rest} more" * (rest > 0)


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
