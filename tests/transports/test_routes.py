"""Gateways, proxies, crowds and broken links."""

import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from harness.errors import LinkError
from harness.remote.transports.askpass import socket_folder
from harness.remote.transports.throttle import LOGINS_AT_ONCE
from tests.support.relay import Relay


def at_once(count, action):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(lambda _: action(), range(count)))


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def echoes(pipes):
    pipes.write(b"echo here\n")
    return pipes.read(30) == b"here\n"


@pytest.mark.parametrize("way", ["jump", "ProxyJump", "nested"])
def test_a_chain_of_gateways_is_logged_in_to_once(lab, way):
    a = lab.server()
    inner = lab.server("inner", [f"PermitOpen 127.0.0.1:{a.port}"])
    outer = lab.server("outer", [f"PermitOpen 127.0.0.1:{inner.port}"])
    chain = f"outer,{a.user}@127.0.0.1:{inner.port}"
    settings = {
        "jump": "Host a\nProxyJump wrong.invalid",
        "ProxyJump": f"Host a\nProxyJump {chain}",
        "nested": "Host outer\nProxyJump none\nHost inner\nProxyJump outer\n"
        "Host *\nProxyJump inner",
    }
    lab.configure(settings[way], a=a, inner=inner, outer=outer)
    lab.connect()
    jump = chain if way == "jump" else None
    assert at_once(3, lambda: lab.run(jump=jump)) == [str(a.home)] * 3
    assert (outer.logins(), inner.logins(), a.logins()) == (1, 1, 3)


@pytest.mark.parametrize("settings", ["ProxyJump b", "Host a\nProxyJump b\nHost b\nProxyJump a"])
def test_a_loop_of_gateways_is_named(lab, settings):
    server = lab.server()
    lab.configure(settings, a=server, b=server)
    assert "loop" in lab.connect().refusal()


def test_a_gateway_that_does_not_forward_is_named(lab):
    lab.configure(a=lab.server(), gateway=lab.server("gateway", ["AllowTcpForwarding no"]))
    assert "AllowTcpForwarding" in lab.connect().refusal(jump="gateway")


def test_a_machine_that_is_down_may_come_back_and_costs_no_gateway(lab):
    a, gateway = lab.server(), lab.server("gateway")
    lab.configure(a=a, gateway=gateway)
    a.stop()
    with pytest.raises(LinkError, match="refused"):
        lab.connect().run()
    with pytest.raises(LinkError, match="through gateway"):
        lab.run(jump="gateway")
    a.start()
    assert lab.run(jump="gateway")
    assert gateway.logins() == 1


@pytest.mark.parametrize("transport", ["paramiko"])
def test_closing_a_busy_connection_spares_its_gateway(lab, monkeypatch):
    from harness.remote.transports.builtin.connection import _NothingAfterClose

    gateway = lab.server("gateway")
    lab.configure(a=lab.server(), gateway=gateway)
    lab.connect()
    leaving, staying = lab.start(jump="gateway"), lab.start(jump="gateway")
    send = _NothingAfterClose._send_user_message

    def close_first(self, message):
        monkeypatch.undo()
        leaving.close()
        eventually(lambda: self._closed)
        time.sleep(0.2)  # for sshd to free the channel
        send(self, message)

    monkeypatch.setattr(_NothingAfterClose, "_send_user_message", close_first)
    with pytest.raises(LinkError):
        leaving.write(b"late")
    assert echoes(staying)


def test_proxy_command(lab):
    a, gateway = lab.server(), lab.server("gateway")
    proxy = f"Host a\nProxyCommand ssh -F {lab.folder}/ssh_config -W %h:%p gateway"
    lab.configure(proxy, a=a, gateway=gateway)
    lab.known_hosts.write_text(a.known_hosts_line() + "\n")
    assert "SHA256:" in lab.connect().refusal()
    assert lab.connect(accept_new=True).run() == str(a.home)
    assert gateway.logins() == 1
    eventually(lambda: not gateway.connections())


def test_a_proxy_command_that_is_not_installed_is_named(lab):
    lab.configure("ProxyCommand no-such-proxy %h", a=lab.server())
    assert "no-such-proxy" in lab.connect().refusal()


@pytest.mark.parametrize("jump", [None, "gateway"])
def test_a_crowd_gets_past_default_limits(lab, jump):
    a, gateway = lab.server(), lab.server("gateway")
    lab.configure(a=a, gateway=gateway)
    lab.connect()
    assert all(map(echoes, at_once(24, lambda: lab.start(jump=jump))))
    assert "MaxStartups" not in a.log()
    assert (a.logins(), gateway.logins()) == (24, 1 if jump else 0)


def test_logins_that_a_busy_server_drops_are_tried_again(lab):
    server = lab.server(config=["MaxStartups 2"])
    lab.configure(a=server)
    assert all(at_once(8, lab.connect().run))
    assert "MaxStartups" in server.log()


def test_a_broken_link_is_a_link_error(lab):
    relay = lab.enter(Relay(lab.server()))
    lab.configure(a=relay)
    pipes = lab.connect().start()
    relay.drop()
    with pytest.raises(LinkError, match="lost"):
        pipes.read(30)
    assert lab.run()


def test_a_silent_link_ends_reads_and_writes(lab):
    relay = lab.enter(Relay(lab.server()))
    lab.configure(a=relay)
    pipes = lab.connect().start()
    relay.silence()
    with pytest.raises(LinkError):
        pipes.read(0.1)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(LinkError):
        patch.setattr("harness.remote.transports.base.SILENCE_S", 0.3)
        pipes.write(bytes(50_000_000))
    pipes.close()
    relay.resume()
    assert lab.run()


def test_those_who_queue_for_a_silent_server_share_one_time_out(lab):
    relay = lab.enter(Relay(lab.server()))
    lab.configure("ConnectTimeout 1", a=relay)
    lab.connect()
    relay.silence()

    def fail():
        with pytest.raises(LinkError, match="timed out"):
            lab.start()

    at_once(3 * LOGINS_AT_ONCE, fail)
    assert relay.accepted < 2 * LOGINS_AT_ONCE
    relay.resume()
    assert lab.run()


@pytest.mark.parametrize("fault", ["drop", "forget"])
def test_a_lost_or_silent_gateway_is_replaced_once(lab, fault, impatient):
    gateway = lab.server("gateway")
    relay = lab.enter(Relay(gateway))
    lab.configure(a=lab.server(), gateway=relay)
    pipes = lab.connect().start(jump="gateway")
    getattr(relay, fault)()
    with pytest.raises(LinkError):
        pipes.read(2)
    assert all(at_once(3, lambda: lab.run(jump="gateway")))
    assert gateway.logins() == 2


def test_a_gateway_that_is_only_quiet_is_kept(lab, impatient):
    gateway = lab.server("gateway")
    lab.configure(a=lab.server(), gateway=gateway)
    pipes = lab.connect().start(jump="gateway")
    time.sleep(0.4)
    assert lab.run(jump="gateway")
    assert echoes(pipes)
    assert gateway.logins() == 1


def test_closing_ends_a_login_that_hangs(lab):
    relay = lab.enter(Relay(lab.server()))
    lab.configure("ConnectTimeout 1000", a=relay)
    relay.silence()
    with ThreadPoolExecutor(1) as pool:
        login = pool.submit(lab.connect().start)
        eventually(lambda: relay.accepted)
        lab.connector.close()
        assert isinstance(login.exception(30), LinkError)


def test_a_killed_controller_leaves_no_connection_or_process(lab):
    a, gateway = lab.server(), lab.server("gateway")
    config = lab.configure(a=a, gateway=gateway)
    program = f"""
import pathlib
from harness.remote.transports.base import Address
from harness.remote.transports.connector import Connector
connector = Connector(pathlib.Path("{config}"), False, input)
pipes = connector.start(Address("{lab.transport}", "a", jump="gateway"), "sh")
input("started\\n")
"""
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", program], stdin=pipe, stdout=pipe) as controller:
        assert controller.stdout.readline() == b"started\n"
        helpers = psutil.Process(controller.pid).children(recursive=True)
        controller.kill()
    eventually(lambda: not a.connections() and not gateway.connections())
    eventually(lambda: not any(map(is_alive, helpers)))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("transport", ["openssh"])
def test_a_connection_that_the_user_shares_is_used_and_left_open(lab, request):
    a, gateway, sockets = lab.server(), lab.server("gateway"), socket_folder()
    request.addfinalizer(lambda: shutil.rmtree(sockets))
    config = lab.configure(f"ControlPath {sockets}/%n", a=a, gateway=gateway)
    master = lab.enter(subprocess.Popen(["ssh", "-F", config, "-MNn", "gateway"]))
    try:
        eventually((sockets / "gateway").exists)
        assert lab.connect().run("gateway") == str(gateway.home)
        assert lab.run(jump="gateway") == str(a.home)
        lab.connector.close()
        assert (gateway.logins(), master.poll()) == (1, None)
    finally:
        master.terminate()
