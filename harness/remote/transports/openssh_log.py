"""Reads the cause of a failed login from the log of the system's ssh."""

import re

from harness.errors import MachineError
from harness.remote.transports import refusals
from harness.remote.transports.ssh_config import Host

_CHATTER = ("debug1: ", "OpenSSH_", "Authenticated to ", "Transferred: ", "Bytes per second: ")


def without_chatter(log: str) -> str:
    return "".join(line for line in log.splitlines(True) if not line.startswith(_CHATTER))


def diagnose(host: Host, log: str, unanswered: bool) -> MachineError:
    said = without_chatter(log)
    last_words = " ".join(line.strip() for line in said.strip().splitlines()[-3:])
    if key := re.search(r"Server host (?:key|certificate): (\S+ SHA256:[\w+/]+)", log):
        error = _key_error(host, said, key[1]) or _login_error(host, log, unanswered)
        if error:
            return error
    if "Bad server host key: Invalid key length" in said:
        return refusals.short_key(host)
    if "Unable to negotiate" in said:
        return MachineError(
            f"{last_words}. Allow one of these for {host.address.host} in your ssh configuration."
        )
    if host.gateway and "administratively prohibited" in said:
        return refusals.forwarding_refused(host)
    if host.gateway and (reason := re.search(r"open failed: (.*\w)", said)):
        return refusals.unreachable(host, reason[1])
    if "timed out" in said:
        return refusals.silent(host)
    if "Stdio forwarding request failed" in said:
        return refusals.unreachable(
            host, "the gateway cannot reach it, or does not forward (AllowTcpForwarding)"
        )
    if "exchange_identification" in said:
        return refusals.dropped(
            host, f"its ProxyCommand ended: {last_words}" * bool(host.proxy_command)
        )
    return refusals.unreachable(host, last_words or "ssh ended")


def _key_error(host: Host, said: str, fingerprint: str) -> MachineError | None:
    if re.search("REVOKED HOST KEY|revoked by file", said):
        return refusals.revoked_key(host, fingerprint)
    if "Host key verification failed" not in said:
        return None
    if old := re.search(r"Offending \S+ key in (.+):(\d+)", said):
        return refusals.changed_key(host, fingerprint, old[1], int(old[2]))
    if "host key is known for" in said:
        note = re.search(r"Certificate (?:invalid:|lacks|signed|contains) .*\w", said)
        return refusals.unknown_key(host, fingerprint + (f" ({note[0]})" if note else ""))
    return MachineError(f"ssh does not trust the host key of {host}: {' '.join(said.split())}")


def _login_error(host: Host, log: str, unanswered: bool) -> MachineError | None:
    too_many = "Too many authentication failures" in log
    if not (too_many or unanswered or "Permission denied (" in log):
        return None
    tried = re.findall(r"Offering public key: (.*?) \S+ SHA256:", log)
    if not unanswered and re.search("Next authentication method: (password|keyboard)", log):
        tried.append("a password")
    methods = re.findall(r"Authentications that can continue: (\S+)", log)
    advice = (
        re.findall(
            r"^(?:sign_and_send_pubkey: )?((?:Load key|signing failed) .*\w)", log, re.MULTILINE
        )
        + [refusals.TOO_MANY_KEYS] * too_many
    )
    return refusals.login_refused(
        host, tried, methods[-1].split(",") if methods else [], unanswered, " ".join(advice)
    )
