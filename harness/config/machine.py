"""Builds machines from an inventory's entries."""

import itertools
import math
import os
import re
from dataclasses import replace
from pathlib import Path

from harness.config.document import Document, Place
from harness.config.schema import MachineKeys
from harness.remote.machine import Machine
from harness.remote.scheduler import Scheduler
from harness.remote.slurm import Slurm
from harness.remote.transports.base import Address

MOST_MACHINES = 5000

_RANGE = re.compile(r"\[(\d+(?:-\d+)?(?:,\s*\d+(?:-\d+)?)*)\]")
_HOST = re.compile(
    r"(?:(?P<user>.+)@)?(?:\[(?P<v6>[^]]+)\]|(?P<host>[^:@]+|[^@]*:[^@]*:[^@]*))(?::(?P<port>\d+))?"
)
_SSH_KEYS = ("host", "user", "port", "key", "jump", "transport")


def read_machines(
    document: Document, place: Place, entry: MachineKeys, defaults: MachineKeys | None
) -> list[Machine]:
    """The machines of one entry: several if it has a range."""
    for key in _SSH_KEYS:
        if entry.local and key in entry.model_fields_set:
            raise document.error((*place, key), "a local machine has no login; remove one of them")
    keys = _with_defaults(entry, defaults)
    label = keys.name or ("local" if keys.local else keys.host)
    if label is None:
        raise document.error(place, "needs 'host:' or 'local: true'")
    if keys.nodes and not keys.slurm:
        raise document.error((*place, "nodes"), "only a Slurm machine has nodes; add 'slurm:'")
    try:
        names, hosts = _expand(label), _expand(label if keys.local else keys.host or label)
        if len(hosts) not in (1, len(names)):
            raise ValueError("name and host stand for different counts; give both the same range")
        addresses = [_address(document, host, keys, entry) for host in hosts]
    except ValueError as error:
        raise document.error(place, str(error)) from error
    if (key_file := addresses[0].key) and not os.path.isfile(key_file):
        origin = place if entry.key else ("defaults",)
        raise document.error((*origin, "key"), f"there is no file {key_file}; correct the path")
    scheduler = Scheduler()
    if keys.slurm:
        scheduler = replace(Slurm(**keys.slurm.model_dump()), nodes=keys.nodes or keys.slurm.nodes)

    def folder(text: str | None) -> str | None:
        is_ours = keys.local and text and not text.startswith(("~", "$"))
        return str(document.resolve(text)) if is_ours and text else text

    python = folder(keys.python) if keys.python and "/" in keys.python else keys.python
    workdir, scratch = folder(keys.workdir), folder(keys.scratch)
    return [
        Machine(name, address, python, workdir, scratch, keys.cpus, keys.init, keys.env, scheduler)
        for name, address in zip(names, itertools.cycle(addresses), strict=False)
    ]


def _with_defaults(entry: MachineKeys, defaults: MachineKeys | None) -> MachineKeys:
    if defaults is None:
        return entry
    own = {key: getattr(entry, key) for key in entry.model_fields_set}
    own["env"] = defaults.env | entry.env
    if entry.host:
        own["local"] = False
    if entry.slurm and defaults.slurm:
        changed = entry.slurm.model_dump(exclude_unset=True)
        own["slurm"] = defaults.slurm.model_copy(update=changed)
    return defaults.model_copy(update=own)


def _address(document: Document, text: str, keys: MachineKeys, entry: MachineKeys) -> Address:
    if keys.local:
        return Address("local")
    match = _HOST.fullmatch(text)
    parts = match.groupdict() if match else {}
    host = parts.get("v6") or parts.get("host") or text
    if not re.fullmatch(r"[\w:][\w.:%+-]*", host) or host.count(":") == 1:
        raise ValueError(f"'{text}' is not a host; write an ssh alias or user@host:port")
    port = int(parts["port"]) if parts.get("port") else None
    if port is not None and not 0 < port < 65536:
        raise ValueError(f"'{text}' has no valid port; use 1 to 65535")
    key: Path | None = document.resolve(keys.key) if keys.key else None
    user = entry.user or parts.get("user") or keys.user
    return Address(keys.transport, host, user, entry.port or port or keys.port, key, keys.jump)


def _expand(pattern: str) -> list[str]:
    """`node[01-03,7]` stands for node01, node02, node03 and node7."""
    pieces = _RANGE.split(pattern)
    choices: list[list[str]] = []
    for index, piece in enumerate(pieces):
        choices.append([] if index % 2 else [piece])
        for part in piece.split(",") if index % 2 else ():
            first, _, last = part.strip().partition("-")
            numbers = range(int(first), int(last or first) + 1)
            if not numbers:
                raise ValueError(f"the range {part} runs backwards; write {last}-{first}")
            choices[-1] += [str(n).zfill(len(first)) for n in numbers[: MOST_MACHINES + 1]]
            if math.prod(map(len, choices)) > MOST_MACHINES:
                limit = f"the limit of {MOST_MACHINES:,} machines"
                raise ValueError(f"the range is over {limit}; narrow it")
    return ["".join(parts) for parts in itertools.product(*choices)]
