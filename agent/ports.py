"""TCP ports of this machine, and who holds them."""

import contextlib
import os
import socket
from typing import Iterable, List, NamedTuple, Set

from agent.layout import read_text


class Socket(NamedTuple):
    port: int
    peer_port: int  # 0 if it listens
    inode: str


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def is_open(port: str) -> bool:
    for host in ("127.0.0.1", "::1"):
        refusals = contextlib.suppress(OSError, OverflowError, ValueError)
        with refusals, socket.create_connection((host, int(port)), 1) as link:
            # A free port can be given to the connection itself, which then reaches itself.
            if link.getsockname() != link.getpeername():
                return True
    return False


def sockets() -> List[Socket]:
    """Also those of connections that were closed in the last minute."""
    tables = (read_text(f"/proc/net/{name}").split("\n")[1:] for name in ("tcp", "tcp6"))
    rows = (line.split() for table in tables for line in table)
    return [Socket(int(row[1][-4:], 16), int(row[2][-4:], 16), row[9]) for row in rows]


def inodes_of(pids: Iterable[int]) -> Set[str]:
    """Of the sockets that these processes hold."""
    found = set()
    for pid in pids:
        with contextlib.suppress(OSError):
            for name in os.listdir(f"/proc/{pid}/fd"):
                with contextlib.suppress(OSError):
                    found.add(os.readlink(f"/proc/{pid}/fd/{name}"))
    return {text[len("socket:[") : -1] for text in found if text.startswith("socket:[")}
