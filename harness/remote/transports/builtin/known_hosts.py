"""Checks a server's key against known_hosts files, by OpenSSH's rules."""

import base64
import contextlib
import functools
import hashlib
import hmac
import os
import re
import subprocess
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization

from harness.errors import MachineError
from harness.remote.transports import refusals
from harness.remote.transports.ssh_config import Host

CERTIFICATE = "-cert-v01@openssh.com"
_SHA1_SIGNATURES = ("ssh-rsa", "ssh-dss")
_recording = threading.Lock()


@dataclass(frozen=True)
class _Line:
    marker: str
    names: str
    key: bytes
    file: Path
    number: int


def order_algorithms(host: Host, algorithms: list[str]) -> list[str]:
    """Put first what we can check: a server has several keys, and few of them may be known."""
    lines = _lines(host, host.key_name) or _lines(host, host.hostname)
    kinds = {key_kind(line.key) for line in lines if not line.marker}
    plain = sorted(algorithms, key=lambda name: re.sub("rsa-sha2.*", "ssh-rsa", name) not in kinds)
    certificates = [name + CERTIFICATE for name in plain]
    if any(line.marker == "@cert-authority" for line in lines):
        return certificates + plain
    return plain + certificates


def verify(host: Host, key: bytes, certificate: bytes | None) -> None:
    """Raise MachineError unless the key is trusted. Record a new key if that is allowed."""
    with _recording:
        lines = _lines(host, host.key_name)
        # ssh also trusts a key that is listed without the port.
        portless = host.key_name != host.hostname and not host.get("hostkeyalias")
        every = lines + (_lines(host, host.hostname) if portless else [])
        signer, problem = _read_certificate(host, certificate) if certificate else (b"", "")
        revoked = {line.key for line in every if line.marker == "@revoked"}
        shown = [each for each in (key, signer, certificate) if each]
        if revoked.intersection(shown) or any(_in_revocation_list(host, each) for each in shown):
            raise refusals.revoked_key(host, fingerprint(key))
        authorities = {line.key for line in every if line.marker == "@cert-authority"}
        if signer in authorities and not problem:
            return
        known = [line for line in lines if not line.marker]
        if any(line.key == key and not line.marker for line in known or every):
            return
        if known:
            raise refusals.changed_key(host, fingerprint(key), str(known[0].file), known[0].number)
        if host.get("knownhostscommand"):
            raise MachineError(
                f"the key of {host} must be looked up by a KnownHostsCommand. "
                "Give this machine `transport: openssh`."
            )
        if not host.accept_new_host_key:
            note = f" (its certificate {problem})" if signer in authorities else ""
            raise refusals.unknown_key(host, fingerprint(key) + note)
        _record(host, key)


def key_kind(key: bytes) -> str:
    return key[4 : 4 + int.from_bytes(key[:4])].decode(errors="replace")


def fingerprint(key: bytes) -> str:
    return f"{key_kind(key)} SHA256:{_base64(hashlib.sha256(key).digest()).rstrip('=')}"


def _lines(host: Host, name: str) -> list[_Line]:
    found: list[_Line] = []
    for setting in ("userknownhostsfile", "globalknownhostsfile"):
        for file in host.known_hosts_files(setting):
            try:
                content = file.read_bytes()
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                raise MachineError(f"cannot read {file}: {error.strerror}") from error
            found += _matching(file, content, name.lower())
    return found


@functools.lru_cache(maxsize=16)
def _matching(file: Path, content: bytes, name: str) -> list[_Line]:
    return [line for line in _parse(file, content) if _matches(line.names, name)]


@functools.lru_cache(maxsize=8)
def _parse(file: Path, content: bytes) -> list[_Line]:
    lines = []
    for number, text in enumerate(content.decode("utf-8-sig", "replace").split("\n"), 1):
        words = text.split()
        marker = words.pop(0) if words and words[0].startswith("@") else ""
        if len(words) >= 3 and not words[0].startswith("#"):
            with contextlib.suppress(ValueError):  # ssh also passes over damaged lines
                key = base64.b64decode(words[2], validate=True)
                if key_kind(key):
                    lines.append(_Line(marker, words[0], key, file, number))
    return lines


def _matches(names: str, name: str) -> bool:
    if names.startswith("|1|"):
        try:
            return names == _hashed(name, base64.b64decode(names.split("|")[2]))
        except ValueError:
            return False
    hits = [each for each in names.lower().split(",") if _fits(each.removeprefix("!"), name)]
    return bool(hits) and not any(each.startswith("!") for each in hits)


def _fits(pattern: str, name: str) -> bool:
    if "*" not in pattern and "?" not in pattern:
        return pattern == name
    return bool(re.fullmatch(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."), name))


def _hashed(name: str, salt: bytes) -> str:
    return f"|1|{_base64(salt)}|{_base64(hmac.digest(salt, name.encode(), 'sha1'))}"


def _read_certificate(host: Host, blob: bytes) -> tuple[bytes, str]:
    """The key that signed a host certificate, and what is wrong with the certificate."""
    try:
        certificate = serialization.load_ssh_public_identity(_text(blob).encode())
        if not isinstance(certificate, serialization.SSHCertificate):
            return b"", "is not one"
        certificate.verify_cert_signature()
    except (ValueError, InvalidSignature, UnsupportedAlgorithm):
        return b"", "cannot be verified"
    signer_text = certificate.signature_key().public_bytes(
        serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH
    )
    signer = base64.b64decode(signer_text.split()[1])
    name = (host.get("hostkeyalias") or host.hostname).lower()
    if certificate.type != serialization.SSHCertificateType.HOST or certificate.critical_options:
        return signer, "is not a plain host certificate"
    if not certificate.valid_after <= time.time() < certificate.valid_before:
        return signer, "has expired or is not yet valid"
    if not certificate.valid_principals:
        return signer, "names no host"
    if not any(_fits(each.decode(errors="replace"), name) for each in certificate.valid_principals):
        return signer, "is for another host name"
    # The signature follows the signer's key, and begins with the name of its algorithm.
    algorithm = key_kind(blob.rpartition(signer)[2][4:])
    allowed = host.get("casignaturealgorithms")
    if algorithm not in allowed.split(",") if allowed else algorithm in _SHA1_SIGNATURES:
        return signer, f"is signed with {algorithm}, which CASignatureAlgorithms does not allow"
    return signer, ""


def _in_revocation_list(host: Host, key: bytes) -> bool:
    for file in host.paths("revokedhostkeys"):
        try:
            content = file.read_bytes()
        except OSError as error:
            raise MachineError(f"cannot read RevokedHostKeys {file}: {error.strerror}") from error
        if content.startswith(b"SSHKRL"):
            query = ["ssh-keygen", "-Q", "-f", str(file), "/dev/stdin"]
            if subprocess.run(query, input=_text(key), text=True, capture_output=True).returncode:
                return True
        elif base64.b64encode(key) in content.split():
            return True
    return False


def _record(host: Host, key: bytes) -> None:
    name = host.key_name.lower()
    if host.enabled("hashknownhosts"):
        name = _hashed(name, os.urandom(20))
    for file in host.known_hosts_files("userknownhostsfile")[:1]:
        try:
            file.parent.mkdir(mode=0o700, exist_ok=True)
            unfinished = file.exists() and file.read_bytes()[-1:] not in (b"", b"\n")
            with file.open("a") as stream:
                stream.write("\n" * unfinished + f"{name} {_text(key)}\n")
        except OSError as error:
            raise MachineError(
                f"cannot record the host key of {host} in {file}: {error.strerror}. "
                "Set UserKnownHostsFile to a file that you can write."
            ) from error


def _text(key: bytes) -> str:
    return f"{key_kind(key)} {_base64(key)}"


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
