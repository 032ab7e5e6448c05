"""The errors that both SSH transports give in the same words."""

import shlex
from collections.abc import Sequence

from harness.errors import LinkError, MachineError
from harness.remote.transports.ssh_config import Host
from harness.remote.transports.throttle import DroppedError, SilentError

TRY_OPENSSH = "If your own ssh can log in there, give this machine `transport: openssh`."
TOO_MANY_KEYS = "The server allows no more attempts: name the right key, with `IdentitiesOnly yes`."


def unknown_key(host: Host, fingerprint: str) -> MachineError:
    return MachineError(
        f"the host key of {host} is not known: {fingerprint}. If that is the machine's "
        "fingerprint, run again with --accept-new-host-keys, or log in once with ssh."
    )


def changed_key(host: Host, fingerprint: str, file: str, line: int) -> MachineError:
    remove = shlex.join(["ssh-keygen", "-R", host.key_name, "-f", file])
    return MachineError(
        f"the host key of {host} has changed: it is now {fingerprint}, which is not the key in "
        f"{file}:{line}. Someone may be intercepting the connection. If the machine's "
        f"administrator confirms the new key, remove the old one: {remove}"
    )


def revoked_key(host: Host, fingerprint: str) -> MachineError:
    return MachineError(
        f"the host key of {host} is revoked: {fingerprint}. "
        "Ask the machine's administrator for a new one."
    )


def short_key(host: Host) -> MachineError:
    return MachineError(
        f"the RSA host key of {host} has fewer than {host.least_rsa_bits} bits (RequiredRSASize). "
        "Ask the machine's administrator for a longer one."
    )


def login_refused(
    host: Host, tried: Sequence[str], methods: Sequence[str], unanswered: bool, advice: str = ""
) -> MachineError:
    parts = [f"{host} refused the login of user {host.user}."]
    parts.append(f"Tried: {', '.join(tried)}." if tried else "There was no key to try.")
    if methods:
        parts.append(f"The server takes: {', '.join(methods)}.")
    if unanswered:
        parts.append(
            "A password or passphrase was needed and none was given: "
            "run in a terminal, or put a key into ssh-agent with ssh-add."
        )
    else:
        parts.append("Check `user` and `key`, or install a key with ssh-copy-id.")
    return MachineError(" ".join([*parts, advice]).strip())


def forwarding_refused(host: Host) -> MachineError:
    return MachineError(
        f"the gateway {host.gateway} does not forward connections to {host}. "
        "Ask its administrator about AllowTcpForwarding and PermitOpen."
    )


def unreachable(host: Host, reason: str) -> LinkError:
    route = f" through {host.gateway.address.host}" if host.gateway else ""
    return LinkError(f"cannot connect to {host}{route}: {reason}")


def dropped(host: Host, detail: str = "") -> DroppedError:
    reason = detail or "it hung up before the login; it may be overloaded (MaxStartups)"
    return DroppedError(str(unreachable(host, reason)))


def silent(host: Host) -> SilentError:
    return SilentError(str(unreachable(host, "timed out")))
