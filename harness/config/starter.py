"""The text of a first inventory."""

import json
import re
from collections.abc import Iterable, Sequence

from harness.remote.slurm import NodeType

_TEXT = """\
# Which benchmarks to measure on which machines. Paths start at this file's folder.
machines:
{machines}
#  - lab1                     # an ssh alias, or user@host:port; it needs only Python 3.6
#  - node[01-12]              # a range
#  - name: pi4
#    host: pi4.example.org
#    user: pi
#    jump: gateway
#    cpus: 2-3                # pin the trials
#    init: module load x264   # runs before anything else, in a login shell

benchmarks:
  - use: xz                   # built in, as are x264 and sqlite
    design: {{random: 20}}      # or full, {{fractional: 4}}, {{adaptive: 5%}}
  - use: sqlite
    design: {{random: 20}}
#  - use: x264
#    design: {{random: 20}}
#    params: {{scale: 4}}       # a longer input
#  - name: gzip               # your own program, here or in a file: - ./gzip.yaml
#    files: [corpus.txt]
#    options: {{level: [1, 6, 9]}}
#    command: gzip -{{level}} -c corpus.txt

repeats: 3                    # or {{min: 3, max: 10, spread: 2%}}
"""


def inventory_text(entries: Iterable[str]) -> str:
    return _TEXT.format(machines="\n".join(entries))


def host_entries(hosts: Sequence[str]) -> list[str]:
    return [f"  - {_scalar(host)}" for host in hosts] or ["  - name: here\n    local: true"]


def slurm_entries(host: str | None, types: Sequence[NodeType], taken: set[str]) -> list[str]:
    """An entry for each type of node. Their names are added to `taken`."""
    entries = []
    for kind in types:
        stem = "-".join(kind.features[:2]) or kind.partition
        names = (stem if n == 1 else f"{stem}-{n}" for n in range(1, len(taken) + 2))
        taken.add(name := next(name for name in names if name not in taken))
        keys = [f"partition: {_scalar(kind.partition)}"]
        if kind.features:
            keys.append(f"constraint: {_scalar('&'.join(kind.features))}")
        if kind.others:
            keys.append(f"args: [{_scalar('--exclude=' + ','.join(kind.others))}]")
        about = f"{len(kind.nodes)} x {kind.cpus} CPUs, {kind.memory_mib:,} MiB"
        place = f"host: {_scalar(host)}" if host else "local: true"
        entries.append(
            f"  - name: {_scalar(name)}   # {about}\n    {place}\n    slurm: {{{', '.join(keys)}}}"
        )
    return entries


def _scalar(text: str) -> str:
    return text if re.fullmatch(r"\w[\w.@-]*(:\d+)?", text) else json.dumps(text)
