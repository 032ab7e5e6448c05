"""What the user's ssh would do for an address. `ssh -G` reads the configuration for us."""

import functools
import hashlib
import os
import pwd
import re
import shutil
import socket
import subprocess
import sys
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from harness.errors import InputError, MachineError
from harness.remote.transports import base
from harness.remote.transports.base import Address

_MAX_HOPS = 10
_RESOLVE_TIMEOUT_S = 60
# ssh puts these names into ProxyCommand and `Match exec` unquoted.
_HOST_NAME = re.compile(r"[\w.:][\w.:%+@/=-]*")
_USER_NAME = re.compile(r"[\w.][\w.:%+@/=\\-]*(?<!\\)")
_HOP = re.compile(
    r"(?:ssh://)?(?:(?P<user>.+)@)?(?:\[(?P<bracketed>.+)\]|(?P<host>[^:]+))(?::(?P<port>\d+))?"
)


@dataclass(frozen=True, eq=False)
class Host:
    """An address with everything that the configuration says about it."""

    address: Address
    arguments: tuple[str, ...]  # the options that make ssh choose this host as we did
    settings: Mapping[str, list[str]]
    gateway: "Host | None"
    accept_new_host_key: bool

    def get(self, name: str) -> str:
        """A setting by its lower-case name; empty if it is unset or `none`."""
        value = self.settings.get(name, [""])[0]
        return "" if value == "none" else value

    def enabled(self, name: str) -> bool:
        return self.get(name) not in ("", "no", "false")

    @property
    def hostname(self) -> str:
        return self.get("hostname")

    @property
    def port(self) -> int:
        return int(self.get("port"))

    @property
    def user(self) -> str:
        return self.get("user")

    @property
    def connect_timeout_s(self) -> float:
        return float(self.get("connecttimeout") or 0) or base.SILENCE_S

    @property
    def least_rsa_bits(self) -> int:
        return int(self.get("requiredrsasize") or 1024)

    @property
    def proxy_command(self) -> str:
        return "" if self.gateway else self.expand(self.get("proxycommand"))

    @property
    def key_name(self) -> str:
        """The name that its key has in known_hosts."""
        with_port = self.hostname if self.port == 22 else f"[{self.hostname}]:{self.port}"
        return self.get("hostkeyalias") or with_port

    @property
    def server(self) -> str:
        """The same for all hosts that one sshd serves."""
        route = self.gateway.account if self.gateway else self.proxy_command
        return f"{self.hostname}:{self.port} {route}"

    @property
    def account(self) -> str:
        """The same for all hosts that are one user on one sshd."""
        return f"{self.user}@{self.server}"

    def __str__(self) -> str:
        where = self.hostname if self.port == 22 else f"{self.hostname} port {self.port}"
        name = self.address.host
        return where if name == self.hostname else f"{name} ({where})"

    def paths(self, name: str) -> list[Path]:
        """The files of a setting that has one on each line."""
        values = [value for value in self.settings.get(name, []) if value != "none"]
        return [_path(self.expand(_expand_variables(value))) for value in values]

    def known_hosts_files(self, name: str) -> list[Path]:
        """ssh prints these on one line and unquoted, so a space may be part of a name."""
        files = []
        for piece in filter(None, re.split(r" (?=[/~]|\.\.?/)", self.get(name))):
            words = piece.split(" ")
            several = not _path(piece).exists() and any(_path(word).is_file() for word in words)
            files += [_path(word) for word in (words if several else [piece])]
        return files

    def expand(self, text: str) -> str:
        """Fill in ssh's % tokens."""
        if "%" not in text:
            return text
        me, here = pwd.getpwuid(os.getuid()), socket.gethostname()
        jump = self.gateway.address.host if self.gateway else ""
        hashed_jump = jump if _ssh_version() >= (9, 6) else ""
        connection = f"{here}{self.hostname}{self.port}{self.user}{hashed_jump}"
        tokens = {
            "%": "%",
            "C": hashlib.sha1(connection.encode(), usedforsecurity=False).hexdigest(),
            "d": me.pw_dir,
            "h": self.hostname,
            "i": str(me.pw_uid),
            "j": jump,
            "k": self.get("hostkeyalias") or self.address.host,
            "L": here.partition(".")[0],
            "l": here,
            "n": self.address.host,
            "p": str(self.port),
            "r": self.user,
            "u": me.pw_name,
        }
        return re.sub("%(.)", lambda token: tokens.get(token[1], token[0]), text)


class SshConfig:
    """The user's configuration, or the one file given in its place."""

    def __init__(self, file: Path | None, accept_new_host_keys: bool) -> None:
        self._file_arguments = () if file is None else ("-F", str(file.absolute()))
        self._accept_new_host_keys = accept_new_host_keys
        self._few_at_once = threading.Semaphore(8)
        self._lock = threading.Lock()
        self._locks: dict[Address, threading.Lock] = {}
        self._settings = functools.cache(self._read)
        if file is not None:
            self._check(file)

    def resolve(self, address: Address, command: str | None = "sh", hops: int = 0) -> Host:
        """`Match` can ask for the command and the type of session. A gateway runs no command."""
        _check_names(address)
        if hops > _MAX_HOPS:
            raise MachineError(_loop_message(address.host))
        with self._lock:
            lock = self._locks.setdefault(address, threading.Lock())
        with lock:
            settings = self._settings(address, command)
        accept = self._accept_new_host_keys or _accepts_new_keys(settings)
        arguments = self._arguments(address)
        host = Host(address, arguments, settings, None, accept)
        jump = address.jump or host.expand(host.get("proxyjump"))
        if jump in ("", "none"):
            return host
        gateway = self.resolve(_last_hop(jump), None, hops + 1)
        return Host(address, arguments, settings, gateway, accept)

    def _check(self, file: Path) -> None:
        if not file.exists() or file.is_dir():
            raise InputError(f"ssh_config: there is no file {file}")
        if shutil.which("ssh"):
            done = _run_ssh([*self._file_arguments, "-oCanonicalizeHostname=no", "localhost"])
            if done.returncode != 0 and "jumphost loop" not in done.stderr:
                raise InputError(f"ssh cannot use {file}:\n{done.stderr.strip()}")

    def _arguments(self, address: Address) -> tuple[str, ...]:
        arguments = list(self._file_arguments)
        if address.user is not None:
            arguments += ["-l", address.user]
        if address.port is not None:
            arguments += ["-p", str(address.port)]
        if address.key is not None:
            quoted = re.sub(r'["\\]', r"\\\g<0>", str(address.key)).replace("%", "%%")
            arguments += ["-o", f'IdentityFile="{quoted}"']
        return tuple(arguments)

    def _read(self, address: Address, command: str | None) -> dict[str, list[str]]:
        if not shutil.which("ssh"):
            raise MachineError(
                "the controller has no `ssh` program, which both SSH transports need. "
                "Install it: sudo apt install openssh-client (or: sudo dnf install openssh-clients)"
            )
        if address.key is not None and not address.key.is_file():
            raise MachineError(f"there is no key file {address.key}")
        options = ["-oProxyCommand=none"] if address.jump else []
        options += without_remote_command()
        target = ["-N", "--", address.host] if command is None else ["--", address.host, command]
        with self._few_at_once:
            done = _run_ssh([*options, *self._arguments(address), *target])
        if "jumphost loop" in done.stderr:
            raise MachineError(_loop_message(address.host))
        if done.returncode != 0:
            raise MachineError(
                f"ssh cannot work out its settings for {address.host}: {done.stderr.strip()}"
            )
        settings: dict[str, list[str]] = {}
        for line in done.stdout.splitlines():
            name, _, value = line.partition(" ")
            settings.setdefault(name, []).append(value)
        return settings


def without_remote_command() -> list[str]:
    """ssh refuses a command beside a configured one. Older versions refuse this setting."""
    return ["-oRemoteCommand=none"] if _ssh_version() >= (7, 6) else []


def _ssh_version() -> tuple[int, ...]:
    return _version_of(shutil.which("ssh") or "ssh")


@functools.cache
def _version_of(ssh: str) -> tuple[int, ...]:
    """A version that cannot be read is taken for a new one."""
    said = subprocess.run([ssh, "-V"], stdin=subprocess.DEVNULL, capture_output=True).stderr
    found = re.search(rb"OpenSSH\D*(\d+)\.(\d+)", said)
    return tuple(map(int, found.groups())) if found else (sys.maxsize,)


def _run_ssh(arguments: list[str]) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            ["ssh", "-G", "-T", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="surrogateescape",
            timeout=_RESOLVE_TIMEOUT_S,
            start_new_session=True,
        )
    except subprocess.TimeoutExpired:
        raise MachineError(
            f"`ssh -G` took over {_RESOLVE_TIMEOUT_S} s. Look for a `Match exec` that hangs."
        ) from None


def _check_names(address: Address) -> None:
    if not _HOST_NAME.fullmatch(address.host):
        raise MachineError(f"{address.host!r} is not a host name, an address or an ssh alias")
    if address.user is not None and not _USER_NAME.fullmatch(address.user):
        raise MachineError(f"{address.user!r} is not a user name")


def _last_hop(jump: str) -> Address:
    """As in ssh, only the first hop of a chain follows a ProxyJump of its own."""
    earlier, _, last = jump.rpartition(",")
    hop = _HOP.fullmatch(last.strip())
    if hop is None:
        raise MachineError(f"the jump {jump!r} is not of the form [user@]host[:port][,...]")
    port = int(hop["port"]) if hop["port"] else None
    return Address("", hop["bracketed"] or hop["host"], hop["user"], port, jump=earlier or None)


def _accepts_new_keys(settings: Mapping[str, list[str]]) -> bool:
    if settings["stricthostkeychecking"][0] in ("accept-new", "false", "no", "off"):
        return True
    loopback = settings["hostname"][0] in ("localhost", "127.0.0.1", "::1")
    return loopback and settings.get("nohostauthenticationforlocalhost") == ["yes"]


def _loop_message(name: str) -> str:
    return (
        f"the ProxyJump settings form a loop through {name}. "
        "Give the gateway `ProxyJump none`, above any wildcard block."
    )


def _expand_variables(text: str) -> str:
    return re.sub(r"\$\{(\w+)\}", lambda name: os.environ.get(name[1], name[0]), text)


def _path(text: str) -> Path:
    """ssh takes ~ from the password file, not from $HOME."""
    if text.startswith("~/"):
        return Path(pwd.getpwuid(os.getuid()).pw_dir, text[2:])
    return Path(os.path.expanduser(text))
