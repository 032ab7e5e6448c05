"""The three transports give pipes that behave alike."""

import random
import subprocess
import sys
import threading

import pytest

from harness.errors import LinkError

pytestmark = pytest.mark.parametrize("transport", ["local", "paramiko", "openssh"])


@pytest.fixture
def ready(lab):
    lab.configure(a=lab.server())
    return lab.connect()


def read_all(pipes):
    return b"".join(iter(lambda: pipes.read(30), b""))


def test_bytes_pass_unchanged_in_both_directions(ready):
    data = random.Random(0).randbytes(5_000_000) + b"\n~.\n"
    pipes = ready.start(command=f"head -c {len(data)}")
    pipes.write(data)
    assert read_all(pipes) == data
    assert pipes.read(1) == b""
    assert pipes.error_output() == ""


def test_a_flood_of_errors_stalls_nothing_and_only_its_end_is_kept(ready):
    flood = "head -c 4000000 /dev/zero >&2"
    script = f"{flood}; head -c 3000000 | wc -c; {flood}; echo last >&2; sleep 0.1"
    pipes = ready.start(command=script)
    pipes.write(bytes(3_000_000))
    assert read_all(pipes).strip() == b"3000000"
    assert pipes.error_output().endswith("last\n")
    assert len(pipes.error_output()) < 100_000


def test_silence_is_a_link_error_even_amid_error_output(ready):
    with pytest.raises(LinkError, match="no answer"):
        ready.start(command="while echo x >&2; do sleep 0.02; done").read(0.2)


def test_a_write_that_nobody_reads_gives_up(ready, monkeypatch):
    pipes = ready.start(command="while echo x; do sleep 0.1; done")
    monkeypatch.setattr("harness.remote.transports.base.SILENCE_S", 0.3)
    with pytest.raises(LinkError, match="nothing could be sent"):
        pipes.write(bytes(20_000_000))


def test_a_write_to_a_command_that_has_ended_is_a_link_error(ready):
    pipes = ready.start(command="true")
    read_all(pipes)
    with pytest.raises(LinkError):
        pipes.write(bytes(20_000_000))


def test_closing_from_another_thread_ends_a_read(ready):
    pipes = ready.start()
    threading.Timer(0.1, ready.connector.close).start()
    with pytest.raises(LinkError, match=r"closed|lost"):
        pipes.read(100)
    with pytest.raises(LinkError):
        pipes.write(b"x")
    with pytest.raises(LinkError):
        ready.start()


def test_ctrl_c_reaches_only_the_controller(lab, transport):
    gateway = lab.server("gateway")
    config = lab.configure(a=lab.server(), gateway=gateway)
    program = f"""
import os, pathlib, signal, sys, time
from harness.remote.transports.base import Address
from harness.remote.transports.connector import Connector
connector = Connector(pathlib.Path(sys.argv[1]), False, lambda prompt: None)
pipes = connector.start(Address({transport!r}, "a", jump="gateway"), "sh")
signal.signal(signal.SIGINT, lambda *_: None)
os.killpg(0, signal.SIGINT)
time.sleep(0.1)
pipes.write(b"echo alive\\n")
print(pipes.read(30).decode().strip(), "paramiko" in sys.modules)
"""
    done = subprocess.run(
        [sys.executable, "-c", program, config],
        capture_output=True,
        text=True,
        start_new_session=True,
    )
    assert (done.stdout.split(), done.stderr) == (["alive", str(transport == "paramiko")], "")
