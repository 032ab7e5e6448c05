"""The keys and certificates to offer a server, from ssh-agent and from files."""

import base64
import contextlib
import copy
import io
import os
import re
import socket
import threading
from collections.abc import Generator, Iterator
from pathlib import Path

import paramiko
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from paramiko.agent import AgentKey, AgentSSH
from paramiko.pkey import PublicBlob

from harness.remote.transports import base
from harness.remote.transports.builtin.known_hosts import CERTIFICATE, fingerprint, key_kind
from harness.remote.transports.prompts import Dialogue
from harness.remote.transports.ssh_config import Host

_PASSPHRASE_ATTEMPTS = 3
# The agent may ask its user before it signs. A default sshd waits this long for a login.
_SIGNING_S = 120


class _LockedError(Exception):
    """The key needs a passphrase, or another one."""


class Identities:
    """Reads each key file once: unlocking one takes a good part of a second."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._keys: dict[Path, paramiko.PKey] = {}

    def offers(
        self, dialogue: Dialogue, notes: list[str]
    ) -> Generator[tuple[str, paramiko.PKey], None, None]:
        """Named keys, best first. Those that cannot be used are explained in `notes`."""
        host = dialogue.host
        files = [file for file in dict.fromkeys(host.paths("identityfile")) if file.is_file()]
        with _agent_keys(host) as in_agent:
            locked = []
            for file in files:
                key: paramiko.PKey | None = in_agent.pop(_public_key(file), None)
                try:
                    key = key or self._load(file, None)
                except _LockedError:
                    if file != host.address.key:
                        locked.append(file)  # another key may spare the user the question
                        continue
                    key = self._unlock(file, dialogue, notes)
                except (OSError, ValueError, UnsupportedAlgorithm, paramiko.SSHException) as error:
                    notes.append(f"{file} (skipped: {_why_unusable(error)})")
                if key is not None:
                    yield from _with_certificates(host, str(file), key, in_agent, file)
            if not host.enabled("identitiesonly"):
                for blob, key in list(in_agent.items()):
                    yield from _with_certificates(
                        host, f"{fingerprint(blob)} in ssh-agent", key, {}
                    )
            for file in locked:
                if key := self._unlock(file, dialogue, notes):
                    yield from _with_certificates(host, str(file), key, {}, file)

    def _unlock(self, file: Path, dialogue: Dialogue, notes: list[str]) -> paramiko.PKey | None:
        reason = "it needs a passphrase"
        for _ in range(0 if dialogue.host.enabled("batchmode") else _PASSPHRASE_ATTEMPTS):
            passphrase = dialogue.passphrase(str(file))
            if passphrase is None:
                break
            try:
                return self._load(file, passphrase)
            except (_LockedError, ValueError):
                reason = "wrong passphrase"
            except (OSError, UnsupportedAlgorithm, paramiko.SSHException) as error:
                reason = _why_unusable(error)
                break
        notes.append(f"{file} (skipped: {reason})")
        return None

    def _load(self, file: Path, passphrase: str | None) -> paramiko.PKey:
        with self._lock:
            if file not in self._keys:
                self._keys[file] = _read_key(file.read_bytes(), passphrase)
            return self._keys[file]


def _read_key(content: bytes, passphrase: str | None) -> paramiko.PKey:
    """cryptography reads more formats than paramiko, and tells a locked key from a bad one."""
    password = None if passphrase is None else os.fsencode(passphrase)
    try:
        key = (
            serialization.load_ssh_private_key(content, password)
            if b"OPENSSH PRIVATE KEY" in content
            else serialization.load_pem_private_key(content, password)
        )
    except TypeError:
        raise _LockedError from None
    if isinstance(key, rsa.RSAPrivateKey):
        return paramiko.RSAKey(key=key)
    if isinstance(key, ec.EllipticCurvePrivateKey):
        return paramiko.ECDSAKey(vals=(key, key.public_key()))
    if not isinstance(key, ed25519.Ed25519PrivateKey):
        raise UnsupportedAlgorithm("unknown kind of key")
    plain = key.private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.OpenSSH,
        serialization.NoEncryption(),
    )
    return paramiko.Ed25519Key.from_private_key(io.StringIO(plain.decode()))


def _why_unusable(error: Exception) -> str:
    if isinstance(error, OSError):
        return str(error.strerror)
    return "not a private key that paramiko can use"


def _with_certificates(
    host: Host,
    name: str,
    key: paramiko.PKey,
    in_agent: dict[bytes, AgentKey],
    file: Path | None = None,
) -> Iterator[tuple[str, paramiko.PKey]]:
    plain = key.asbytes()
    for blob in [blob for blob in in_agent if _certifies(blob, plain)]:
        yield f"the certificate of {name} in ssh-agent", in_agent.pop(blob)
    for path in host.paths("certificatefile") + ([Path(f"{file}-cert.pub")] if file else []):
        blob = _read_public(path)
        if _certifies(blob, plain):
            certified = copy.copy(key)
            certified.public_blob = PublicBlob(key_kind(blob), blob)
            yield str(path), certified
    yield name, key


def _certifies(certificate: bytes, key: bytes) -> bool:
    """A certificate is its kind, a nonce, and then the fields of its key."""
    kind = key_kind(certificate)
    if not kind.endswith(CERTIFICATE):
        return False
    after_kind = certificate[4 + len(kind) :]
    fields = after_kind[4 + int.from_bytes(after_kind[:4]) :]
    return fields.startswith(key[4 + len(key_kind(key)) :])


def _public_key(file: Path) -> bytes:
    """The public half of an IdentityFile, which may itself be a public key."""
    if found := _read_public(Path(f"{file}.pub")) or _read_public(file):
        return found
    with contextlib.suppress(OSError, ValueError, IndexError):
        # OpenSSH's own format has it in the clear, after the cipher and the count of keys.
        message = paramiko.Message(base64.b64decode(file.read_text().split("-----")[2]))
        if message.get_bytes(15) == b"openssh-key-v1\0":
            for _ in range(3):
                message.get_binary()
            message.get_int()
            return message.get_binary()
    return b""


def _read_public(file: Path) -> bytes:
    with contextlib.suppress(OSError, ValueError, IndexError):
        kind, text = file.read_text().split()[:2]
        blob = base64.b64decode(text)
        if key_kind(blob) == kind:
            return blob
    return b""


@contextlib.contextmanager
def _agent_keys(host: Host) -> Iterator[dict[bytes, AgentKey]]:
    """paramiko's own Agent knows only $SSH_AUTH_SOCK, and not IdentityAgent."""
    setting = host.settings.get("identityagent", ["SSH_AUTH_SOCK"])[0]
    variable = re.fullmatch(r"(SSH_AUTH_SOCK)|\$(\w+)", setting)
    paths = (
        [os.environ.get(variable[1] or variable[2], "")]
        if variable
        else [str(path) for path in host.paths("identityagent")]
    )
    agent = AgentSSH()
    with socket.socket(socket.AF_UNIX) as link:
        link.settimeout(base.SILENCE_S)
        with contextlib.suppress(OSError, paramiko.SSHException):  # ssh goes on without it too
            for path in filter(None, paths):
                link.connect(path)
                agent._connect(link)  # type: ignore[attr-defined]
        link.settimeout(_SIGNING_S)
        for key in agent.get_keys():
            # Otherwise paramiko would offer a certificate's bare key.
            key.inner_key = None  # type: ignore[attr-defined]
            key.public_blob = None  # paramiko 4 would look for it in the bare key
        yield {key.blob: key for key in agent.get_keys()}
