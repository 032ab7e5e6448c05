"""The SSH cases as a user meets them, through `harness run`."""

import contextlib
import os
import pty
import subprocess
import termios
import time

from tests.support.cli import COMMAND, harness
from tests.support.programs import unavailable
from tests.support.sshd import can_set_password


def write_inventory(lab, hosts, jump="none"):
    (lab.folder / "nothing.yaml").write_text("name: nothing\ncommand: 'true'\n")
    machines = "".join(
        f"  - {{name: {host}, host: {host}, workdir: {lab.folder}/work-{host}}}\n" for host in hosts
    )
    inventory = lab.folder / "lab.yaml"
    inventory.write_text(
        f"machines:\n{machines}defaults: {{transport: {lab.transport}, jump: {jump}}}\n"
        "benchmarks: [./nothing.yaml]\nrepeats: 1\nssh_config: ./ssh_config\n"
    )
    return inventory


def test_a_new_lab_behind_a_gateway_is_refused_and_then_accepted(lab):
    server, gateway = lab.server(), lab.server("gateway")
    lab.configure(a=server, b=server, gateway=gateway, known=False)
    inventory = write_inventory(lab, "ab", jump="gateway")

    refused = harness("run", inventory, expect=1)
    assert "SHA256:" in refused.stdout + refused.stderr
    assert "--accept-new-host-keys" in refused.stdout + refused.stderr

    harness("run", inventory, "--accept-new-host-keys")
    assert (gateway.logins(), server.logins()) == (1, 2)
    assert set(lab.known_hosts.read_text().splitlines()) == {
        server.known_hosts_line(),
        gateway.known_hosts_line(),
    }


def test_a_password_is_typed_once_and_left_nowhere(lab):
    if not can_set_password():
        unavailable("a private password file needs root and a mount namespace")
    password = "tr0ub4dor-and-3"
    server = lab.server(config=["PubkeyAuthentication no"], password=password)
    lab.configure(a=server, b=server)
    command = [*COMMAND, "run", write_inventory(lab, "ab")]
    keyboard, terminal = pty.openpty()
    process = subprocess.Popen(command, preexec_fn=lambda: os.login_tty(terminal))
    os.close(terminal)
    screen, typed = b"", 0
    try:
        with contextlib.suppress(OSError):  # how a terminal ends on Linux
            while data := os.read(keyboard, 65536):
                screen += data
                if screen.count(b"Password for") > typed:
                    while termios.tcgetattr(keyboard)[3] & termios.ECHO:
                        time.sleep(0.01)
                    os.write(keyboard, password.encode() + b"\n")
                    typed += 1
        assert process.wait(30) == 0, screen.decode()
    finally:
        process.kill()
        os.close(keyboard)
    assert (typed, server.logins()) == (1, 2)
    assert (lab.folder / "lab.db").exists()
    files = [path.read_bytes() for path in lab.folder.rglob("*") if path.is_file()]
    assert not any(password.encode() in content for content in [screen, *files])
